"""Verifying: simulate a recording again, and report any hash, verdict or snapshot that differs."""

import heapq
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..maps import GameMap
from ..sim import Tick, World
from ..sim.world import compile_kernels
from .format.blocks import Block, RecordedTick, Snapshot
from .format.codec import compile_decoder
from .format.reader import Damage, Recording
from .replayer import restored
from .tools.roster import kind_name, verdict_name
from .tools.spans import WHOLE, Span

LISTED_MAX = 100
"""A report lists at most this many differing fields or verdicts, and counts the rest."""

Fault = Literal["desync", "snapshot", "unsaved_state", "corrupt"]


@dataclass(frozen=True)
class FieldDifference:
    """``actor`` is None for a field of the world itself."""

    actor: int | None
    name: str
    field: str
    a: int | list[int]
    b: int | list[int]


@dataclass(frozen=True)
class StateDifference:
    """Two states of one tick."""

    tick: int
    count: int
    fields: list[FieldDifference]


@dataclass(frozen=True)
class VerdictDifference:
    index: int
    """The command's place in its tick."""
    actor: int
    name: str
    command: str
    recorded: str
    replayed: str

    @classmethod
    def of(
        cls, world: World, index: int, row: list[int], recorded: int, replayed: int
    ) -> "VerdictDifference":
        verdicts = verdict_name(recorded), verdict_name(replayed)
        return cls(index, row[1], name_in(row[1], world), kind_name(row[0]), *verdicts)


def name_in(actor: int | None, *worlds: World) -> str:
    """An actor's name in the first of these worlds that has it."""
    if actor is None:
        return ""
    return next((world.name(actor) for world in worlds if actor in world), "")


def compare_worlds(a: World, b: World, suspects: Collection[int] = ()) -> StateDifference:
    """The fields that differ, by actor, with the suspects first."""
    found = list(a.differences(b))
    listed = heapq.nsmallest(
        LISTED_MAX, found, lambda one: (one.actor not in suspects, one.actor is None, one.actor)
    )
    fields = [FieldDifference(actor, name_in(actor, a, b), *rest) for actor, *rest in listed]  # type: ignore[arg-type]
    return StateDifference(a.tick, len(found), fields)


@dataclass
class Verification:
    """The outcome for one file. Checking stops at the first fault."""

    file: str
    ticks: int = 0
    """How many were replayed and matched."""
    last_good_tick: int | None = None
    truncated: bool = False
    """Whether the file lacks its end mark. That is no fault: what it holds is still checked."""
    gaps: list[tuple[int, int]] = field(default_factory=list)
    """The first and last of each run of ticks that the server could not write."""
    fault: Fault | None = None
    """``desync``: a tick came out differently. ``snapshot``: a snapshot is not the state that its
    ticks lead to. ``unsaved_state``: a restored world behaves differently. ``corrupt``: bad bytes.
    """
    first_bad_tick: int | None = None
    """The tick at which the fault showed, if there is one."""
    damage: str | None = None
    """What is wrong with the bytes, for the fault ``corrupt``."""
    verdicts: list[VerdictDifference] = field(default_factory=list)
    """Those that differ on the first bad tick."""
    commanded: list[int] = field(default_factory=list)
    """After a desync, the actors that had a command on the first bad tick."""
    state: StateDifference | None = None
    """The recorded state (a) against the replayed one (b), on the first tick that allows it."""
    played_seconds: float = 0
    took_seconds: float = 0

    @property
    def ok(self) -> bool:
        """Whether no fault was found."""
        return self.fault is None

    @property
    def speedup(self) -> float:
        """How many times faster than real time the check ran."""
        return self.played_seconds / self.took_seconds if self.took_seconds else 0


class Verifier:
    """Checks the records that a file holds so far, and can go on when it has grown."""

    def __init__(
        self, recording: Recording, game_map: GameMap, span: Span = WHOLE, sync_test: bool = False
    ) -> None:
        self._rules = recording.rules
        recording.check_map(game_map)
        self.result = Verification(str(recording.path))
        self.finished = False
        """Whether further records could add nothing to the result."""
        self._recording, self._map, self._span = recording, game_map, span
        self._sync_test = sync_test
        start = recording.mark_before(span.first - 1)
        self._cursor = recording.records(start if span.first > recording.first_tick + 1 else None)
        self._world: World | None = None
        self._twin: World | None = None
        """In a sync test, a fresh world restored from the latest snapshot."""

    def advance(self, on_progress: Callable[[float], None] | None = None) -> None:
        """Check up to the file's present end. ``on_progress`` is given the part done."""
        result = self.result
        while not self.finished:
            began = time.perf_counter()
            record = next(self._cursor, None)
            if record is None:
                break
            if isinstance(record, Damage):
                self._take_damage(record)
            elif isinstance(record, Snapshot):
                self._take_snapshot(record)
            else:
                self._take_block(record)
            result.took_seconds += time.perf_counter() - began
            if on_progress:
                first = max(self._span.first - 1, self._recording.first_tick)
                last = min(self._span.last, self._recording.last_tick)
                on_progress(result.ticks / max(1, last - first))
        result.truncated = self._recording.truncated
        result.played_seconds = result.ticks / self._rules.tick_hz

    def _fail(self, fault: Fault, tick: int, state: StateDifference | None = None) -> None:
        self.result.fault, self.result.first_bad_tick, self.result.state = fault, tick, state
        self.finished = fault != "desync"  # a desync runs on to a snapshot, to name the fields

    def _is_past_span(self) -> bool:
        return self._world is not None and self._world.tick >= self._span.last

    def _take_damage(self, damage: Damage) -> None:
        if self.result.ok and not self._is_past_span():
            self._fail("corrupt", (self._world.tick if self._world else self._first_tick()) + 1)
            self.result.damage = str(damage)
        self.finished = True

    def _first_tick(self) -> int:
        start = self._recording.mark_before(self._span.first - 1)
        return start.tick if start else self._recording.first_tick

    def _fresh(self, snapshot: Snapshot) -> World:
        return restored(self._recording, snapshot, World(self._map, self._rules))

    def _take_snapshot(self, snapshot: Snapshot) -> None:
        result, world = self.result, self._world
        if world is not None and not result.ok:
            if not snapshot.after_gap:
                suspects = {one.actor for one in result.verdicts} or set(result.commanded)
                result.state = compare_worlds(self._fresh(snapshot), world, suspects)
            self.finished = True
        elif world is None or snapshot.after_gap:
            self._restart(snapshot)
        elif self._sync_test or world.snapshot() != snapshot.state:
            fresh = self._fresh(snapshot)
            if fresh.hash() != world.hash():
                unsaved = world.snapshot() == snapshot.state
                state = compare_worlds(*((world, fresh) if unsaved else (fresh, world)))
                self._fail("unsaved_state" if unsaved else "snapshot", snapshot.tick, state)
            self._twin = fresh if self._sync_test else None

    def _restart(self, snapshot: Snapshot) -> None:
        if self._is_past_span():
            self.finished = True
            return
        if self._world is not None and snapshot.tick > self._world.tick:
            self.result.gaps.append((self._world.tick + 1, snapshot.tick))
        self._world, self._twin = self._fresh(snapshot), None
        if self._world.hash() != snapshot.hash:
            self._fail("snapshot", snapshot.tick)
        else:
            self.result.last_good_tick = snapshot.tick

    def _take_block(self, block: Block) -> None:
        world, result = self._world, self.result
        assert world is not None  # a cursor gives no block without its snapshot
        first, last = self._span
        for recorded in block.ticks:
            if self.finished or (result.ok and recorded.follows >= last):
                self.finished = True
                return
            tick = recorded.replay(world)
            if not result.ok:
                continue
            if not recorded.matches(world) or tick.verdicts.tobytes() != recorded.verdicts:
                self._note_desync(world, recorded, tick)
            elif self._twin_agrees(world, recorded):
                result.last_good_tick = good = min(recorded.number, last)
                result.ticks += max(0, good - max(recorded.follows, first - 1))

    def _twin_agrees(self, world: World, recorded: RecordedTick) -> bool:
        if self._twin is not None:
            recorded.replay(self._twin)
            if not recorded.matches(self._twin):
                self._fail("unsaved_state", recorded.number, compare_worlds(world, self._twin))
        return self.result.ok

    def _note_desync(self, world: World, recorded: RecordedTick, tick: Tick) -> None:
        self._fail("desync", recorded.number)
        rows = recorded.commands.tolist()
        self.result.commanded = sorted({row[1] for row in rows})
        pairs = enumerate(zip(recorded.verdicts, tick.verdicts.tolist(), strict=True))
        self.result.verdicts = [
            VerdictDifference.of(world, index, rows[index], was, now)
            for index, (was, now) in pairs
            if was != now
        ][:LISTED_MAX]


def verify(
    path: str | Path,
    game_map: GameMap | None = None,
    *,
    span: Span = WHOLE,
    sync_test: bool = False,
    on_progress: Callable[[float], None] | None = None,
) -> Verification:
    """Check one file. Raises InputError, before any tick, for another map or an unknown version.

    With ``sync_test``, every snapshot is also restored into a fresh world, which must keep in step.
    """
    with Recording(path) as recording:
        verifier = Verifier(recording, game_map or recording.load_map(), span, sync_test)
        compile_for_replay()
        verifier.advance(on_progress)
        return verifier.result


def compile_for_replay() -> None:
    """So that loading kernels does not count as replaying."""
    compile_kernels()
    compile_decoder()
