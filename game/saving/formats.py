"""The formats of a saved game and of the game's part of a character.

A saved game belongs with the world's snapshot of the same tick. A character's part stands alone.
Reading either never runs code from it. A value that `values.prune` lets through comes back as it
was, except that members of number and text enumerations, and numpy's numbers, come back as the
plain values that they equal.
"""

import contextlib
import enum
import functools
import math
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import msgpack
import msgspec
import numpy as np
import xxhash

from ...errors import InputError
from ..scene.actors import Actor
from ..scene.frozen import FrozenDict, FrozenList
from ..scene.roster import Roster
from ..schedule.timers import Timer, Timers
from .characters import prune_baggage
from .values import DEPTH_MAX, HOLDER_BYTES_MAX, Holders, Report, prune, require_dicts

FORMAT_VERSION = 2
CHARACTER_FORMAT_VERSION = 1

# The codes of msgpack's extension types.
_ACTOR, _GONE_ACTOR, _TIMER, _BIG_INTEGER = range(4)
_CONTAINERS: dict[int, type] = {4: tuple, 5: set, 6: frozenset}
_CODES = {kind: code for code, kind in _CONTAINERS.items()}
_READ_DEPTH_MAX = 2 * DEPTH_MAX
"""Format 1 had no limit. Tuples and sets below this many others are read as empty."""
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    msgpack.UnpackException,
)

_encode = msgspec.msgpack.Encoder().encode
_unchecked_extension = functools.partial(tuple.__new__, msgpack.ExtType)
"""Faster than the constructor, which a save would call for every player."""

Revive = Callable[[int, Any], Any]
"""Makes a handle from its extension's code and content."""


class Saved(NamedTuple):
    version: int
    """The game's own."""
    actors: list[Actor]
    """The handles of the actors that existed."""
    content: dict[str, Any]


class SavedCharacter(NamedTuple):
    version: int
    """The game's own."""
    tick_hz: int
    baggage: dict[str, Any]


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn whatever damaged content causes into InputError."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{what} is damaged: {error!r}") from None


def _seal(format_version: int, version: int, time: int, body: bytes) -> bytes:
    return _encode([format_version, version, time, xxhash.xxh3_64_intdigest(body), body])


def _unseal(what: str, saved: bytes, format_max: int, version_max: float) -> tuple[int, int, bytes]:
    format_version, *rest = msgpack.unpackb(saved)
    if format_version > format_max:
        raise InputError(
            f"{what} was saved in format {format_version}; this Truestep reads {format_max}"
        )
    version, time, digest, body = rest
    if digest != xxhash.xxh3_64_intdigest(body):
        raise InputError(f"{what}'s saved state is damaged: its checksum is wrong")
    if version > version_max:
        raise InputError(f"{what} was saved by its version {version}, and is now {version_max}")
    return version, time, body


def prune_content(content: dict[str, Any], timers: Timers, report: Report) -> None:
    """Leave out of a game's content, and report, whatever would not come back."""
    machines, calls = content["machines"]["machines"], content["timers"]
    states = [row["machine"] for row in machines]
    odd_states = [
        state
        for state in states
        if not all(type(change[2]) in (str, type(None)) for change in state["transitions"])
    ]
    dicts = [
        Holders([content], "data", "game.data", [None]),
        Holders(states, "data", "the machine {0[spec]!r}: data", states),
    ]
    for holders in dicts:
        require_dicts(holders, report)
    actors, before = list(content["actors"]), list(content["actors"].values())
    scratch = [{"data": data} for data in before]
    for holders in (
        *dicts,
        Holders(scratch, "data", "{!r}.data", actors),
        Holders(calls, "args", "a timer for {0[task]}: args", calls),
        Holders(odd_states, "transitions", "the machine {0[spec]!r}: history", odd_states),
    ):
        prune(holders, HOLDER_BYTES_MAX, timers, report)
    for actor, row, data in zip(actors, scratch, before, strict=True):
        if row["data"] is not data:
            content["actors"][actor] = row["data"]
    prune_baggage(content["characters"], timers, report)
    _drop_rows(machines, ("name", "owner"), "a machine", timers, report)
    _drop_rows(content["areas"], ("name", "shape", "around"), "an area", timers, report)


def _drop_rows(
    rows: list[dict[str, Any]], keys: tuple[str, ...], label: str, timers: Timers, report: Report
) -> None:
    """Remove the rows that mean nothing without a field that cannot be saved."""
    before = [{key: row[key] for key in keys} for row in rows]
    after = [{"fields": fields} for fields in before]
    prune(Holders(after, "fields", label, rows), HOLDER_BYTES_MAX, timers, report)
    rows[:] = [
        row for row, new, old in zip(rows, after, before, strict=True) if new["fields"] is old
    ]


def encode_game(
    version: int, tick: int, actors: Collection[Actor], content: dict[str, Any]
) -> bytes:
    records = [actor._record() for actor in actors]
    content = content | {
        "random": _pack_dice(*content["random"]),
        "actor_props": _pack_props(actors),
    }
    body = _encode((records, _pack(content, lambda actor: actor.exists)))
    return _seal(FORMAT_VERSION, version, tick, body)


def _pack_dice(version: int, words: tuple[int, ...], gauss: float | None) -> msgpack.ExtType:
    """The same bytes as `_pack` gives, in a fraction of the time."""
    inner = msgspec.msgpack.Ext(_CODES[tuple], _encode(words))
    return msgpack.ExtType(_CODES[tuple], _encode((version, inner, gauss)))


def _pack_props(actors: Collection[Actor]) -> bytes:
    """They were checked when they were set, and hold only what plain msgpack does."""
    return _encode(
        [
            (actor._key, both[0]._values, both[1]._values)
            for actor in actors
            if (both := actor._props)
        ]
    )


def _unpack_props(content: dict[str, Any], handles: dict[int, Actor]) -> None:
    """Put each actor's with the rest of its baggage."""
    for key, props, own_props in msgspec.msgpack.decode(content.pop("actor_props", _encode([]))):
        empty: dict[str, Any] = {"character": {}, "timers": [], "speed": None}
        baggage = content["characters"].setdefault(handles[key], empty)
        baggage.update(props=props, own_props=own_props)


def digest_of(value: Any) -> int:
    """Raises if the value cannot be saved."""
    return xxhash.xxh3_64_intdigest(_pack(value, lambda actor: actor.exists))


def decode_game(
    saved: bytes, version_max: int, world_tick: int, roster: Roster, timers: Timers
) -> Saved:
    """Its actors' handles are made by `roster`, and its timers' handles refer to `timers`."""
    version, tick, body = _unseal("the game", saved, FORMAT_VERSION, version_max)
    if tick != world_tick:
        raise InputError(f"the game was saved at tick {tick}, but the world is at {world_tick}")
    records, packed = msgpack.unpackb(body)
    actors = [roster.from_record(record) for record in records]
    handles = {actor._key: actor for actor in actors}

    def revive(code: int, content: Any) -> Any:
        if code == _TIMER:
            return Timer(timers, content)
        if code == _ACTOR:
            return handles[content]
        actor = roster.from_record(content)
        return handles.setdefault(actor._key, actor)

    new_in_format_2: dict[str, Any] = {
        "characters": {},
        "with_character": [],
        "away": {},
        "props": {},
    }
    content = new_in_format_2 | _unpack(packed, revive)
    _unpack_props(content, handles)
    return Saved(version, actors, content)


def encode_character(owner: Actor, saved: SavedCharacter) -> bytes:
    body = _pack(saved.baggage, lambda actor: actor is owner)
    return _seal(CHARACTER_FORMAT_VERSION, saved.version, saved.tick_hz, body)


def decode_character(
    part: bytes, version_max: int, owner: Actor, roster: Roster, timers: Timers
) -> SavedCharacter:
    """Handles to the player become `owner`, and those to anyone else have gone.

    Timers get new numbers among `timers`, in their rows and in their handles alike.
    """
    version, tick_hz, body = _unseal("the character", part, CHARACTER_FORMAT_VERSION, version_max)
    others, numbers = dict[int, Actor](), dict[int, int]()

    def renumber(old: int) -> int:
        return numbers.get(old) or numbers.setdefault(old, timers.new_number())

    def revive(code: int, content: Any) -> Any:
        if code == _TIMER:
            return Timer(timers, renumber(content))
        if code == _ACTOR:
            return owner
        return others.get(content[0]) or others.setdefault(content[0], roster.stranger(content))

    baggage = _unpack(body, revive)
    for row in baggage["timers"]:
        row["number"] = renumber(row["number"])
    return SavedCharacter(version, tick_hz, baggage)


def character_json(part: bytes) -> dict[str, Any] | None:
    """The game's part of a character as values that JSON can hold; None if it is empty.

    It is for people to read, and needs none of the game's code. Raises InputError if it is damaged.
    """
    if not part:
        return None

    def describe(code: int, content: Any) -> str:
        if code == _GONE_ACTOR:
            return f"<Actor {content[3]!r}>"
        return "<Actor: this player>" if code == _ACTOR else f"<Timer {content}>"

    with reading("the game's part of the character"):
        version, tick_hz, body = _unseal("the character", part, CHARACTER_FORMAT_VERSION, math.inf)
        shown: dict[str, Any] = _as_json(_unpack(body, describe))
        return {"version": version, "tick_hz": tick_hz} | shown


def _as_json(value: Any) -> Any:
    """Sets and tuples become lists. Other keys, and values that JSON lacks, become text."""
    match value:
        case dict():
            return {
                key if isinstance(key, str) else str(_as_json(key)): _as_json(item)
                for key, item in value.items()
            }
        case list() | tuple():
            return list(map(_as_json, value))
        case set() | frozenset():
            return sorted(map(_as_json, value), key=repr)
        case int() if not -(2**63) <= value < 2**64:
            return hex(value)
        case float() if not math.isfinite(value):
            return repr(value)
        case bytes():
            return repr(value)
    return value


def _pack(value: Any, is_known: Callable[[Actor], bool]) -> bytes:
    """`is_known` says whether the reader will have an actor's handle already."""

    def pack(value: Any) -> bytes:
        return bytes(msgpack.packb(value, default=extension, strict_types=True))

    def extension(value: Any) -> Any:
        if isinstance(value, Actor):
            if is_known(value):
                return _unchecked_extension((_ACTOR, _encode(value._key)))
            return msgpack.ExtType(_GONE_ACTOR, _encode(value._record()))
        if isinstance(value, Timer):
            return msgpack.ExtType(_TIMER, _encode(value._number))
        if type(value) in _CODES:
            return msgpack.ExtType(_CODES[type(value)], pack(list(value)))
        if isinstance(value, FrozenList | FrozenDict):
            return value.copy()
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, enum.Enum) and isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, int):  # a member of an enumeration, or too large for msgpack
            number = int.__int__(value)
            fits = -(2**63) <= number < 2**64
            return number if fits else msgpack.ExtType(_BIG_INTEGER, _encode(hex(number)))
        raise TypeError(f"a {type(value).__name__} cannot be saved")

    return pack(value)


def _unpack(packed: bytes, revive: Revive, depth: int = 0) -> Any:
    def extension(code: int, data: bytes) -> Any:
        if code in _CONTAINERS:
            too_deep = depth >= _READ_DEPTH_MAX
            return _CONTAINERS[code](() if too_deep else _unpack(data, revive, depth + 1))
        content = msgspec.msgpack.decode(data)
        return int(content, 16) if code == _BIG_INTEGER else revive(code, content)

    # Not unpackb, which takes 40 kB of the C stack for each level of nesting.
    unpacker = msgpack.Unpacker(
        ext_hook=extension, strict_map_key=False, max_buffer_size=len(packed)
    )
    unpacker.feed(packed)
    return unpacker.unpack()
