"""Judging an exact trace, which gives each tick's commands and time just as a server had them."""

import numpy as np

from ...maps import GameMap
from ...replay.tools.exact_trace import ExactTrace, TracedTick
from ...replay.tools.roster import Roster
from ...sim import Cause, Changed, Refused, Removed, Spawned, Tick, World
from ...sim.codes import CommandKind, EventKind
from .checking import PLAY_OUT_TICKS_MAX, PlayerReport
from .ignored import any_ignored, ignored_rows
from .timeline import Source, Timeline
from .traces import TraceRow

_EVENTS = (EventKind.SPAWNED, EventKind.REMOVED, EventKind.CHANGED, EventKind.REFUSED)


class _Checker:
    def __init__(self, world: World, timeline: Timeline | None) -> None:
        self._timeline = timeline
        self._world, self._roster = world, Roster(world)
        self._reports: dict[str, PlayerReport] = {}
        self._counted_cm: dict[int, float] = {}
        """For each player that is present, how much of its track its report already has."""

    def _report(self, actor: int) -> PlayerReport:
        return self._reports.setdefault(self._roster.label(actor), PlayerReport())

    def _tally(self, actor: int) -> None:
        view, report = self._world.actor(actor), self._report(actor)
        distance_cm = view.track.distance_cm if view.track else 0
        report.x, report.y = view.x, view.y
        report.distance_cm += distance_cm - self._counted_cm[actor]
        self._counted_cm[actor] = distance_cm

    def restore(self, snapshot: bytes) -> None:
        for actor in self._counted_cm:
            self._tally(actor)
        self._world.restore(snapshot)
        self._roster.reset(self._world)
        tracks = {actor: self._world.actor(actor).track for actor in sorted(self._roster.clients)}
        self._counted_cm = {actor: track.distance_cm for actor, track in tracks.items() if track}

    def step(self, traced: TracedTick) -> None:
        commands = traced.commands
        for actor in commands[commands[:, 0] == CommandKind.REMOVE, 1].tolist():
            if actor in self._counted_cm:
                self._tally(actor)
        tick = self._world.step(commands, traced.now_ms)
        self._roster.apply(commands, tick.verdicts.tobytes())
        self._note_rows(traced, tick)
        for event in tick.events_of(*_EVENTS):
            if event.actor not in self._roster.clients:
                continue
            report = self._report(event.actor)
            if isinstance(event, Spawned):
                self._counted_cm[event.actor] = 0
            elif isinstance(event, Removed):
                self._counted_cm.pop(event.actor, None)
                report.x, report.y = event.x, event.y
            elif isinstance(event, Changed):
                report.corrections += event.cause == Cause.CORRECTION
            elif isinstance(event, Refused):
                report.violations += event.is_violation
                report.refusals.append((self._row(traced, event), event))

    def _note_rows(self, traced: TracedTick, tick: Tick) -> None:
        if self._timeline is None and not any_ignored(tick):
            return
        sources = self._sources(traced)
        for ignored in ignored_rows(self._world, tick, sources):
            self._reports.setdefault(ignored.player, PlayerReport()).ignored.append(ignored)
        if self._timeline is not None:
            self._timeline.note(self._world, tick, sources)

    def _sources(self, traced: TracedTick) -> dict[int, Source]:
        commanded = zip(traced.commands[:, 1].tolist(), traced.rows, strict=True)
        return {
            at: Source(row.line, self._roster.label(actor), row.text("event"))
            for at, (actor, row) in enumerate(commanded)
            if actor in self._roster.clients
        }

    def _row(self, traced: TracedTick, refusal: Refused) -> TraceRow:
        row, name = traced.rows[refusal.command], self._roster.label(refusal.actor)
        arrival_ms = int(traced.commands[refusal.command, 2])
        return TraceRow(arrival_ms, name, row.text("event"), refusal.x, refusal.y, line=row.line)

    def finish(self) -> dict[str, PlayerReport]:
        players, actors = list(self._counted_cm), self._world.state.actors
        for _ in range(PLAY_OUT_TICKS_MAX):
            travelling = np.logical_and(actors.has_goal[players], actors.speed_sub_s[players])
            if not travelling.any() and not (np.asarray(actors.gate_ticks) > 0).any():
                break
            self._world.step()
        for actor in players:
            self._tally(actor)
        return self._reports


def check_exact_trace(
    trace: ExactTrace, game_map: GameMap, timeline: Timeline | None = None
) -> dict[str, PlayerReport]:
    """As ``check_trace``. Raises InputError unless the map is the one that was recorded on."""
    trace.header.map.check(game_map)
    checker = _Checker(World(game_map, trace.rules), timeline)
    for item in trace:
        if isinstance(item, bytes):
            checker.restore(item)
        else:
            checker.step(item)
    return {name: report for name, report in checker.finish().items() if trace.concerns(name)}
