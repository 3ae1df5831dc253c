"""Where two recordings diverge, and how other rules would have judged one."""

import collections
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from ...errors import InputError
from ...sim import Refused, Rules, Tick, Verdict, World
from ...sim.codes import EventKind
from ..format.blocks import RecordedTick, Snapshot
from ..format.header import dotted, parse_rules
from ..replayer import Replayer, restored
from ..verification import StateDifference, compare_worlds, name_in
from .roster import Roster, argument_names, arguments_of, kind_name, verdict_name
from .spans import WHOLE, Span


@dataclass(frozen=True)
class InputDifference:
    """The first input that differs: a command's field, a whole command, or a tick's time."""

    tick: int
    index: int | None
    actor: int | None
    name: str
    field: str
    a: Any
    b: Any


@dataclass
class Comparison:
    ticks_a: tuple[int, int]
    ticks_b: tuple[int, int]
    """Within the span, the tick that each file starts from and its last."""
    settings: dict[str, tuple[Any, Any]]
    """The rules, and the map, where they differ."""
    ticks: int = 0
    """How many were compared."""
    missing_ticks: int = 0
    """How many could not be, since a file has lost them. Counted if the states never differ."""
    command: InputDifference | None = None
    state_tick: int | None = None
    """The first tick after which the states differ."""
    state: StateDifference | None = None
    """The fields that differ then or, if only the servers' hashes differ, at the next snapshot."""

    @property
    def first_tick(self) -> int | None:
        return self.command.tick if self.command else self.state_tick

    @property
    def same(self) -> bool:
        whole = self.ticks_a == self.ticks_b and not self.missing_ticks
        return whole and self.first_tick is None and not self.settings


def _differing_settings(a: Replayer, b: Replayer) -> dict[str, tuple[Any, Any]]:
    ours, theirs = (
        {**dotted(header.rules), "map_digest": header.map.digest}
        for header in (a.recording.header, b.recording.header)
    )
    pairs = {name: (ours.get(name), theirs.get(name)) for name in ours | theirs}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _input_difference(a: RecordedTick, b: RecordedTick, *worlds: World) -> InputDifference | None:
    if a.now_ms != b.now_ms:
        return InputDifference(a.number, None, None, "", "now_ms", a.now_ms, b.now_ms)
    if np.array_equal(a.commands, b.commands):
        return None
    shared = min(len(a.commands), len(b.commands))
    unequal = np.flatnonzero((a.commands[:shared] != b.commands[:shared]).any(axis=1))
    index = int(unequal[0]) if len(unequal) else shared
    ours, theirs = (one.commands[index : index + 1].reshape(-1).tolist() for one in (a, b))
    actor = (ours or theirs)[1]
    place = a.number, index, actor, name_in(actor, *worlds)
    if ours[:2] != theirs[:2]:
        return InputDifference(*place, "command", _described(ours), _described(theirs))
    names = ("kind", "actor", "arrival_ms", *argument_names(ours[0]))
    name, *values = next(t for t in zip(names, ours, theirs, strict=True) if t[1] != t[2])
    return InputDifference(*place, f"{kind_name(ours[0])}.{name}", *values)


def _described(row: list[int]) -> dict[str, Any] | None:
    return {"command": kind_name(row[0]), "actor": row[1], **arguments_of(row)} if row else None


def _stored_world(replayer: Replayer, tick: int) -> World | None:
    """The server's own state at a tick, if a sound snapshot holds it."""
    mark = replayer.recording.mark_before(tick)
    snapshot = next(replayer.recording.records(mark)) if mark and mark.tick == tick else None
    if not isinstance(snapshot, Snapshot):
        return None
    return restored(replayer.recording, snapshot, World(replayer.game_map, replayer.world.rules))


def _stored_difference(a: Replayer, b: Replayer, tick: int) -> StateDifference | None:
    ours, theirs = _stored_world(a, tick), _stored_world(b, tick)
    if ours and theirs and ours.hash() != theirs.hash():
        return compare_worlds(ours, theirs)
    return None


def _step_together(a: Replayer, b: Replayer) -> bool:
    """Go on to the next tick that both files hold."""
    going = a.step() is not None and b.step() is not None
    while going and a.tick != b.tick:
        going = (a if a.tick < b.tick else b).step() is not None
    return going


def compare(a: Replayer, b: Replayer, span: Span = WHOLE) -> Comparison:
    """Replay two files side by side, each on its own map and rules, until their states differ."""
    ours, theirs = (
        (max(one.first_tick, span.first - 1), min(one.last_tick, span.last)) for one in (a, b)
    )
    result = Comparison(ours, theirs, _differing_settings(a, b))
    start, end = max(ours[0], theirs[0]), min(ours[1], theirs[1])
    if start > end:
        raise InputError(
            f"{a.recording.path} holds ticks {a.first_tick} to {a.last_tick} and"
            f" {b.recording.path} {b.first_tick} to {b.last_tick}: none can be compared"
        )
    a.seek(start)
    b.seek(start)
    shared_marks = {m.tick for m in a.recording.marks} & {m.tick for m in b.recording.marks}
    going = a.tick == b.tick or _step_together(a, b)
    while going and a.tick <= span.last:
        if a.tick > start and a.recorded and b.recorded:
            result.ticks += 1
            result.command = result.command or _input_difference(
                a.recorded, b.recorded, a.world, b.world
            )
        if _find_state_difference(a, b, shared_marks, result):
            result.state_tick = a.tick
            return result
        going = _step_together(a, b)
    result.missing_ticks = end - start - result.ticks
    return result


def _find_state_difference(a: Replayer, b: Replayer, marks: set[int], result: Comparison) -> bool:
    if a.world.hash() != b.world.hash():
        suspects = [result.command.actor] if result.command and result.command.actor else []
        result.state = compare_worlds(a.world, b.world, suspects)
        return True
    hashes = {one.recorded.hash for one in (a, b) if one.recorded} - {None}
    if len(hashes) > 1:
        later = min((tick for tick in marks if tick >= a.tick), default=None)
        result.state = None if later is None else _stored_difference(a, b, later)
        return True
    result.state = _stored_difference(a, b, a.tick) if a.tick in marks else None
    return result.state is not None


@dataclass(frozen=True)
class ChangedPlayer:
    """A player's first packet that other rules refuse and these did not, or the reverse.

    Only the first is reliable: from then on a real client would have sent something else.
    """

    name: str
    actor: int
    tick: int
    utc_ms: int
    recorded: str
    replayed: str
    explanation: str
    """Of the new refusal; empty if the packet is no longer refused."""


@dataclass
class Rejudgement:
    ticks: int = 0
    players: dict[str, ChangedPlayer] = field(default_factory=dict)
    recorded_refusals: collections.Counter[str] = field(default_factory=collections.Counter)
    replayed_refusals: collections.Counter[str] = field(default_factory=collections.Counter)


def changed_rules(rules: Rules, changes: Iterable[str]) -> Rules:
    """Rules with some changed, each given as ``name=value`` with the value in JSON."""
    settings = msgspec.json.decode(msgspec.json.encode(rules))
    for change in changes:
        name, equals, value = (part.strip() for part in change.partition("="))
        group, _, name = name.replace("-", "_").removeprefix("rules.").rpartition(".")
        table = settings.get(group) if group else settings
        if not (equals and isinstance(table, dict) and name in table):
            known = ", ".join(table if isinstance(table, dict) else settings)
            raise InputError(f"{change!r} is not RULE=VALUE; the rules are {known}")
        try:
            table[name] = msgspec.json.decode(value)
        except msgspec.DecodeError:
            table[name] = value
    changed = parse_rules(settings)
    if changed.tick_hz != rules.tick_hz:
        raise InputError("tick_hz cannot be changed: a recording's commands belong to its ticks")
    return changed


def rejudge(replayer: Replayer, span: Span = WHOLE) -> Rejudgement:
    """Play a recording through a replayer that has other rules, and list changed verdicts."""
    result = Rejudgement()
    # The state in a later snapshot depends on the recorded rules, so start as early as possible.
    for tick, roster in replayer.play(0, span.last, skip_sleep=True):
        assert replayer.recorded is not None
        if tick.number >= span.first:
            result.ticks += tick.number - max(replayer.recorded.follows, span.first - 1)
            _tally(result, tick, replayer.recorded.verdicts, roster, replayer.utc_ms)
    return result


def _tally(result: Rejudgement, tick: Tick, recorded: bytes, roster: Roster, utc_ms: int) -> None:
    before = np.frombuffer(recorded, np.uint8)
    for index in np.flatnonzero(np.maximum(before, tick.verdicts) >= Verdict.TOO_FAST).tolist():
        was, now, actor = recorded[index], int(tick.verdicts[index]), int(tick.commands[index, 1])
        name = roster.label(actor)
        result.recorded_refusals[name] += was >= Verdict.TOO_FAST
        result.replayed_refusals[name] += now >= Verdict.TOO_FAST
        if was != now and name not in result.players:
            events = tick.events_of(EventKind.REFUSED)
            why = [e.explain() for e in events if isinstance(e, Refused) and e.command == index]
            result.players[name] = ChangedPlayer(
                name, actor, tick.number, utc_ms, verdict_name(was), verdict_name(now), "".join(why)
            )
