"""Judging an exact trace, which gives each tick's commands and time just as a server had them."""

from ...maps import GameMap
from ...maps.oddities import blaming
from ...replay.tools.exact_trace import ExactTrace, TracedTick
from ...replay.tools.roster import Roster
from ...sim import Cause, Changed, Refused, Removed, Spawned, World
from ...sim.codes import CommandKind, EventKind
from .reports import Checker, PlayerReport
from .timeline import Source, Timeline
from .traces import TraceRow

_EVENTS = (EventKind.SPAWNED, EventKind.REMOVED, EventKind.CHANGED, EventKind.REFUSED)


class _ExactChecker(Checker):
    def __init__(self, world: World, timeline: Timeline | None) -> None:
        super().__init__(world, timeline)
        self._roster = Roster(world)

    def _tally(self, actor: int) -> None:
        self.tally(self._roster.label(actor), actor)

    def restore(self, snapshot: bytes) -> None:
        for actor in self.counted_cm:
            self._tally(actor)
        self.world.restore(snapshot)
        self._roster.reset(self.world)
        tracks = {actor: self.world.actor(actor).track for actor in sorted(self._roster.clients)}
        self.counted_cm = {actor: track.distance_cm for actor, track in tracks.items() if track}

    def replay(self, traced: TracedTick) -> None:
        commands = traced.commands
        for actor in commands[commands[:, 0] == CommandKind.REMOVE, 1].tolist():
            if actor in self.counted_cm:
                self._tally(actor)
        tick = self.world.step(commands, traced.now_ms)
        self._roster.apply(commands, tick.verdicts.tobytes())
        self.note_rows(tick, lambda: self._sources(traced))
        for event in tick.events_of(*_EVENTS):
            if event.actor not in self._roster.clients:
                continue
            report = self.report_of(self._roster.label(event.actor))
            if isinstance(event, Spawned):
                self.counted_cm[event.actor] = 0
            elif isinstance(event, Removed):
                self.counted_cm.pop(event.actor, None)
                report.x, report.y = event.x, event.y
            elif isinstance(event, Changed):
                report.corrections += event.cause == Cause.CORRECTION
            elif isinstance(event, Refused):
                report.violations += event.is_violation
                report.refusals.append((self._row(traced, event), event))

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

    def step(self) -> None:
        self.world.step()

    def is_quiet(self) -> bool:
        return self.is_at_rest(list(self.counted_cm))  # monsters never stop

    def finish(self) -> dict[str, PlayerReport]:
        self.play_out()
        for actor in self.counted_cm:
            self._tally(actor)
        return self.reports


def check_exact_trace(
    trace: ExactTrace, game_map: GameMap, timeline: Timeline | None = None
) -> dict[str, PlayerReport]:
    """As ``check_trace``. Raises InputError unless the map is the one that was recorded on."""
    trace.header.map.check(game_map)
    checker = _ExactChecker(World(game_map, trace.rules, defers=False), timeline)
    for item in trace:
        if isinstance(item, bytes):
            with blaming(trace.path):
                checker.restore(item)
        else:
            checker.replay(item)
    return {name: report for name, report in checker.finish().items() if trace.concerns(name)}
