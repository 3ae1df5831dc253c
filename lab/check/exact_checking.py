"""Judging an exact trace, which gives each tick's commands and time just as a server had them."""

from collections.abc import Callable, Mapping

from ...kernel import I64
from ...maps import GameMap
from ...maps.oddities import blaming
from ...replay.tools.exact_trace import ExactTrace, TracedState, TracedTick
from ...replay.tools.roster import Roster
from ...sim import Cause, Changed, Refused, Removed, Spawned, World
from ...sim.codes import CommandKind, EventKind
from .advice import Adviser
from .reports import Checker, PlayerReport, Watchers
from .timeline import Source, Timeline
from .traces import TraceRow

_EVENTS = (EventKind.SPAWNED, EventKind.REMOVED, EventKind.CHANGED, EventKind.REFUSED)
RowAt = Callable[[int], tuple[int, str]]
"""Gives the line and the event's name for an index among a tick's commands."""


class ExactChecker(Checker):
    def __init__(self, world: World, game_map: GameMap, watchers: Watchers) -> None:
        super().__init__(world, game_map, watchers)
        self.adviser.on_server_clock = True
        self._roster = Roster(world)

    def _tally(self, actor: int) -> None:
        self.tally(self._roster.label(actor), actor)

    def restore(self, snapshot: bytes, logins: Mapping[int, str]) -> None:
        self.tally_all()
        self.world.restore(snapshot)
        self._roster.reset(self.world, logins)
        tracks = {actor: self.world.actor(actor).track for actor in sorted(self._roster.clients)}
        self.counted_cm = {actor: track.distance_cm for actor, track in tracks.items() if track}
        self.adviser.begin(self.world, self.base_cm)

    def replay(self, commands: I64, now_ms: int, row_at: RowAt) -> None:
        for actor in commands[commands[:, 0] == CommandKind.REMOVE, 1].tolist():
            if actor in self.counted_cm:
                self._tally(actor)
        tick = self.world.step(commands, now_ms)
        self._roster.apply(commands, tick.verdicts.tobytes())
        sources = self._sources(commands, row_at)
        self.note_rows(tick, sources)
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
                source, arrival_ms = sources[event.command], int(commands[event.command, 2])
                row = TraceRow(
                    arrival_ms, source.player, source.event, event.x, event.y, line=source.line
                )
                report.refusals.append((row, event))

    def _sources(self, commands: I64, row_at: RowAt) -> dict[int, Source]:
        actors = enumerate(commands[:, 1].tolist())
        rows = ((at, actor, *row_at(at)) for at, actor in actors if actor in self._roster.clients)
        return {
            at: Source(line, self._roster.label(actor), event) for at, actor, line, event in rows
        }

    def step(self) -> None:
        self.world.step()

    def is_quiet(self) -> bool:
        return self.is_at_rest(list(self.counted_cm))  # monsters never stop

    def finish(self) -> dict[str, PlayerReport]:
        self.play_out()
        self.tally_all()
        return self.reports

    def tally_all(self) -> None:
        for actor in self.counted_cm:
            self._tally(actor)
        self.adviser.end_all()


def _rows_of(traced: TracedTick) -> RowAt:
    return lambda at: (traced.rows[at].line, traced.rows[at].text("event"))


def check_exact_trace(
    trace: ExactTrace,
    game_map: GameMap,
    timeline: Timeline | None = None,
    adviser: Adviser | None = None,
) -> dict[str, PlayerReport]:
    """As ``check_trace``. Raises InputError unless the map is the one that was recorded on."""
    trace.header.map.check(game_map)
    checker = ExactChecker(
        World(game_map, trace.rules, defers=False),
        game_map,
        Watchers(timeline, adviser or Adviser()),
    )
    for item in trace:
        if isinstance(item, TracedState):
            with blaming(trace.path):
                checker.restore(item.snapshot, item.logins)
        else:
            checker.replay(item.commands, item.now_ms, _rows_of(item))
    return {name: report for name, report in checker.finish().items() if trace.concerns(name)}
