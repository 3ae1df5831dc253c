"""What one connection sent and was sent, and the advice that comes of it."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....protocol.stamps import STAMPS
from ....sim import Func, Verdict

Point = tuple[int, int]


class Spot(NamedTuple):
    """Where a command is in the input."""

    where: str
    """Such as ``line 12``."""
    arrival_ms: int


class Told(NamedTuple):
    """A player's latest change."""

    number: int
    issued_ms: int
    speed_cm_s: float
    """0 under a gate."""
    place: Point | None
    """Where it put the player, if it did."""


class Packet(NamedTuple):
    spot: Spot
    func: int
    rot: int
    point: Point
    exact: Point | None
    stamp_ms: int
    verdict: int
    told: Told
    """The same object for all packets between two changes of place or speed."""

    @property
    def is_move(self) -> bool:
        return self.func == Func.MOVE

    @property
    def is_wait(self) -> bool:
        return self.func == Func.WAIT

    @property
    def claim(self) -> Point:
        """The nearest thing to a position that it holds."""
        return self.exact or self.point

    @property
    def is_current(self) -> bool:
        """Whether its player was free to move, and knew where the server had put it."""
        return self.told.speed_cm_s > 0 and self.verdict not in (Verdict.STALE, Verdict.LAG)


class Ack(NamedTuple):
    spot: Spot
    number: int
    was_issued: bool


@dataclass
class Conduct:
    """One connection, or a stretch of a long one."""

    traits: int
    told: Told
    on_server_clock: bool
    """Whether arrival times are the server's own, so that stamps can be compared with them."""
    player: str = ""
    joined_at: Point | None = None
    """None unless the stretch begins with the connection."""
    packets: list[Packet] = field(default_factory=list)
    acks: list[Ack] = field(default_factory=list)
    changes: list[Told] = field(default_factory=list)

    def steps(self) -> Iterator[tuple[Packet, Packet]]:
        """Each packet with the next, unless a change came between them or was in flight."""
        for first, then in itertools.pairwise(self.packets):
            if first.told is then.told and first.is_current and then.is_current:
                yield first, then


@dataclass(frozen=True)
class Advice:
    code: str
    first: Spot
    count: int
    """How many packets or changes show it."""
    what: str
    fix: str


def stamp_difference_ms(later: int, earlier: int) -> int:
    """Stamps wrap, so this is the nearer way round."""
    return (later - earlier + STAMPS // 2) % STAMPS - STAMPS // 2


def is_habit(cases: Sequence[object], chances: int, cases_min: int, share: float = 0.5) -> bool:
    """Whether something happened often enough, and in enough of its chances."""
    return len(cases) >= max(cases_min, share * chances)


def median(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return ordered[len(ordered) // 2]


def advise(code: str, cases: Sequence[Packet | Ack], what: str, fix: str) -> Advice:
    return Advice(code, cases[0].spot, len(cases), what, fix)
