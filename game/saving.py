"""The format of a saved game, which belongs with the world's snapshot of the same tick.

Reading it never runs code from the file. A value comes back as it was, or is refused when it is
saved. The one exception is that members of number and text enumerations, and numpy's numbers, come
back as the plain values that they equal.
"""

import enum
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgpack
import msgspec
import numpy as np
import xxhash

from ..errors import InputError
from .actors import Actor, Roster
from .timers import Timer, Timers

FORMAT_VERSION = 1

# The codes of msgpack's extension types.
_ACTOR, _GONE_ACTOR, _TIMER, _BIG_INTEGER = range(4)
_CONTAINERS: dict[int, type] = {4: tuple, 5: set, 6: frozenset}
_CODES = {kind: code for code, kind in _CONTAINERS.items()}

_encode = msgspec.msgpack.Encoder().encode


class Saved(NamedTuple):
    version: int
    """The game's own."""
    actors: list[Actor]
    """The handles of the actors that existed."""
    content: dict[str, Any]


def encode_game(version: int, tick: int, actors: Iterable[Actor], content: dict[str, Any]) -> bytes:
    records = [actor._record() for actor in actors]
    body = _encode((records, pack_value("the game's state", content)))
    return bytes(
        msgpack.packb([FORMAT_VERSION, version, tick, xxhash.xxh3_64_intdigest(body), body])
    )


def decode_game(
    saved: bytes, version_max: int, world_tick: int, roster: Roster, timers: Timers
) -> Saved:
    """Its actors' handles are made by `roster`, and its timers' handles refer to `timers`."""
    format_version, *rest = msgpack.unpackb(saved)
    if format_version > FORMAT_VERSION:
        raise InputError(
            f"the game was saved in format {format_version}; this Truestep reads {FORMAT_VERSION}"
        )
    version, tick, digest, body = rest
    if digest != xxhash.xxh3_64_intdigest(body):
        raise InputError("the game's saved state is damaged: its checksum is wrong")
    if version > version_max:
        raise InputError(f"the game was saved by its version {version}, and is now {version_max}")
    if tick != world_tick:
        raise InputError(f"the game was saved at tick {tick}, but the world is at {world_tick}")
    records, packed = msgpack.unpackb(body)
    actors = [roster.from_record(record) for record in records]
    return Saved(version, actors, _unpack_value(packed, actors, roster, timers))


def _pack(value: Any) -> bytes:
    return bytes(msgpack.packb(value, default=_extension, strict_types=True))


def _extension(value: Any) -> Any:
    if isinstance(value, Actor):
        if value.exists:
            return msgpack.ExtType(_ACTOR, _encode(value._key))
        return msgpack.ExtType(_GONE_ACTOR, _encode(value._record()))
    if isinstance(value, Timer):
        return msgpack.ExtType(_TIMER, _pack(value._number))
    if type(value) in _CODES:
        return msgpack.ExtType(_CODES[type(value)], _pack(list(value)))
    if isinstance(value, enum.Enum) and isinstance(value, int | str):
        return value.value
    if isinstance(value, np.generic):
        return value.item()
    if type(value) is int:
        return msgpack.ExtType(_BIG_INTEGER, _pack(hex(value)))
    raise TypeError(
        f"a {type(value).__name__} is not None, a number, text, bytes, a list, tuple, set or dict,"
        " an Actor or a Timer"
    )


def pack_value(what: str, value: Any) -> bytes:
    try:
        return _pack(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{what} cannot be saved: {error}") from None


def _unpack_value(packed: bytes, existing: list[Actor], roster: Roster, timers: Timers) -> Any:
    """The value, with one handle for each actor. Those that have not gone are in `existing`."""
    handles = {actor._key: actor for actor in existing}

    def unpack(data: bytes) -> Any:
        return msgpack.unpackb(data, ext_hook=revive, strict_map_key=False)

    def revive(code: int, data: bytes) -> Any:
        content = unpack(data)
        if code == _ACTOR:
            return handles[content]
        if code == _GONE_ACTOR:
            actor = roster.from_record(content)
            return handles.setdefault(actor._key, actor)
        if code == _TIMER:
            return Timer(timers, content)
        return int(content, 16) if code == _BIG_INTEGER else _CONTAINERS[code](content)

    return unpack(packed)
