"""The server's side of a trace, row by row, beside what each client claimed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ...errors import InputError
from ...sim import Tick, Verdict, World
from ...sim.codes import ABSENT, CommandKind, Func

MOMENTS_MAX = 1_000_000
_FIRST_ARGUMENT = 3


@dataclass(frozen=True, slots=True)
class Source:
    """The row of a trace that a command came from."""

    line: int
    player: str
    event: str


@dataclass(frozen=True, slots=True)
class Held:
    """What the server held on a player at the end of a tick."""

    track: tuple[int, int]
    position: tuple[int, int]
    credit_cm: int
    speed_cm_s: int
    gates: list[str]
    change: int
    """The number of its latest change."""


@dataclass(frozen=True, slots=True)
class Moment:
    line: int
    arrival_ms: int
    player: str
    event: str
    claim: tuple[int, int] | None
    """The point in a packet, or its exact position if it has one."""
    is_destination: bool
    """Whether that is a classic MOVE's point, which may lie ahead of its player."""
    verdict: str
    server: Held | None
    """None for all but the last of a player's rows in one tick."""

    @property
    def gap_cm(self) -> int | None:
        """From the track to the claim."""
        if self.claim is None or self.server is None:
            return None
        return round(math.dist(self.claim, self.server.track))


class Timeline:
    """Collects the moments of all players, or of one."""

    def __init__(self, player: str | None = None) -> None:
        self.moments: list[Moment] = []
        self._player = player

    def note(self, world: World, tick: Tick, sources: Mapping[int, Source]) -> None:
        """Take in a tick. ``sources`` is by index among its commands."""
        wanted = {at: row for at, row in sources.items() if self._player in (None, row.player)}
        last = {source.player: at for at, source in wanted.items()}
        if len(self.moments) + len(wanted) > MOMENTS_MAX:
            raise InputError(f"a timeline holds {MOMENTS_MAX:,} rows at most: choose one player")
        for at, source in wanted.items():
            command = tick.commands[at].tolist()
            _, actor, arrival_ms = command[:_FIRST_ARGUMENT]
            self.moments.append(
                Moment(
                    *(source.line, arrival_ms, source.player, source.event),
                    *_claim(command),
                    Verdict(tick.verdicts[at]).name.lower(),
                    _held(world, actor) if last[source.player] == at else None,
                )
            )


def _claim(command: list[int]) -> tuple[tuple[int, int] | None, bool]:
    if command[0] != CommandKind.PACKET:
        return None, False
    func, _, _, x, y, _, _, exact_x, exact_y = command[_FIRST_ARGUMENT:]
    if func == Func.MOVE and exact_x != ABSENT:
        return (exact_x, exact_y), False
    return (x, y), func == Func.MOVE


def _held(world: World, actor: int) -> Held | None:
    view = world.actor(actor) if actor in world else None
    if view is None or view.track is None:
        return None
    return Held(
        track=(view.track.x, view.track.y),
        position=(view.x, view.y),
        credit_cm=round(view.track.credit_cm),
        speed_cm_s=round(view.speed_cm_s),
        gates=[gate.name.lower() for gate in view.gates],
        change=view.track.change_number,
    )
