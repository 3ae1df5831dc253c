"""What checking a trace reports on each player, and the part that both kinds of trace share."""

import abc
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...maps import GameMap
from ...sim import ActorView, Gate, Refused, Tick, Verdict, World
from ...sim.actions import KNOCK_BACK_CM_MAX, LANDING_RADIUS_CM
from ...sim.codes import CommandKind
from ...sim.status.gates import BLOCKS_PUSH, gates_in
from .advice import Adviser
from .timeline import Source, Timeline
from .traces import TraceRow

PLAY_OUT_TICKS_MAX = 100_000
"""After the last row, players finish their moves and their timed gates end, for at most this."""
_UNPUSHED = " or ".join(gate.name.lower() for gate in sorted(gates_in(BLOCKS_PUSH)))


@dataclass(frozen=True, slots=True)
class Ignored:
    """A row of a trace that could not apply."""

    line: int
    arrival_ms: int
    player: str
    event: str
    why: str


@dataclass
class PlayerReport:
    corrections: int = 0
    violations: int = 0
    x: int = 0
    y: int = 0
    distance_cm: float = 0
    refusals: list[tuple[TraceRow, Refused]] = field(default_factory=list)
    ignored: list[Ignored] = field(default_factory=list)


@dataclass(frozen=True)
class Watchers:
    """Those that are shown every tick, and change no verdict."""

    timeline: Timeline | None = None
    adviser: Adviser = field(default_factory=Adviser)


class Checker(abc.ABC):
    """Keeps the reports while a subclass feeds a trace's commands to the world."""

    def __init__(self, world: World, game_map: GameMap, watchers: Watchers) -> None:
        self.world = world
        self.reports: dict[str, PlayerReport] = {}
        self.counted_cm: dict[int, float] = {}
        """By actor, how much of its track's distance its player's report already has."""
        self._timeline, self.adviser = watchers.timeline, watchers.adviser
        self.base_cm = game_map.base_cm
        self.adviser.begin(world, self.base_cm)

    @abc.abstractmethod
    def step(self) -> None:
        """Take one tick, without reading further in the trace."""

    @abc.abstractmethod
    def is_quiet(self) -> bool:
        """Whether further ticks would change no report."""

    def is_at_rest(self, players: slice | list[int]) -> bool:
        """Whether none of these actors is on its way anywhere, and no timed gate is on."""
        actors = self.world.state.actors
        travelling = np.logical_and(actors.has_goal[players], actors.speed_sub_s[players])
        return not (travelling.any() or (np.asarray(actors.gate_ticks) > 0).any())

    def play_out(self) -> None:
        for _ in range(PLAY_OUT_TICKS_MAX):
            if self.is_quiet():
                return
            self.step()

    def report_of(self, player: str) -> PlayerReport:
        return self.reports.setdefault(player, PlayerReport())

    def tally(self, player: str, actor: int) -> ActorView:
        """Bring the position and distance in a player's report up to date."""
        view, report = self.world.actor(actor), self.report_of(player)
        distance_cm = view.track.distance_cm if view.track else 0
        report.x, report.y = view.x, view.y
        report.distance_cm += distance_cm - self.counted_cm[actor]
        self.counted_cm[actor] = distance_cm
        return view

    def note_rows(self, tick: Tick, sources: Mapping[int, Source]) -> None:
        """Note a tick's ignored rows, and show it to the watchers. Sources are by command."""
        self.adviser.note(self.world, tick, sources)
        for at in np.flatnonzero(tick.verdicts == Verdict.IGNORED).tolist():
            kind, actor, arrival_ms, first, second, *_ = tick.commands[at].tolist()
            if at in sources and actor in self.world:
                row, why = sources[at], _why(kind, first, second)
                ignored = Ignored(row.line, arrival_ms, row.player, row.event, why)
                self.report_of(row.player).ignored.append(ignored)
        if self._timeline is not None:
            self._timeline.note(self.world, tick, sources)


def _why(kind: int, first: int, second: int) -> str:
    """From a command's kind and its first two arguments."""
    match kind:
        case CommandKind.TELEPORT:
            return f"there is no open ground within {LANDING_RADIUS_CM} cm of {first},{second}"
        case CommandKind.KNOCK_BACK if max(abs(first), abs(second)) > KNOCK_BACK_CM_MAX:
            return f"{first},{second} is over the limit of {KNOCK_BACK_CM_MAX} cm along an axis"
        case CommandKind.KNOCK_BACK:
            return f"a player under the gate {_UNPUSHED} cannot be pushed"
        case CommandKind.APPLY_GATE if second == 0:
            return "a gate of 0 ms holds nobody; without a value it lasts until it is cleared"
        case CommandKind.CLEAR_GATE if first in list(Gate):
            return f"the gate {Gate(first).name.lower()} was not on"
        case CommandKind.ACK:
            return f"change {first} had not been issued; --timeline shows the latest number"
    return "it cannot apply to this player now"
