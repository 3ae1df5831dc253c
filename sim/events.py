"""Events: what a tick reports. Each names an actor and a point in map-local centimetres."""

from dataclasses import dataclass
from functools import cached_property

from ..kernel import I64, U8, kernel
from ..kernel.intmath import SUB
from .codes import Cause, EventKind, Verdict
from .commands import heading_to_degrees

_KINDS_MAX = 63


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened to an actor in a tick."""

    actor: int
    """The actor's id."""
    x: int
    """Where it happened, in map-local centimetres."""
    y: int
    """The other coordinate of that point."""


@dataclass(frozen=True, slots=True)
class Spawned(Event):
    """An actor has appeared."""


@dataclass(frozen=True, slots=True)
class Removed(Event):
    """An actor has left the world."""

    debt_cm: int
    """How far a player's credit was below 1,200 cm, so that coming back does not renew it."""


@dataclass(frozen=True, slots=True)
class Arrived(Event):
    """An actor has stopped moving toward its destination."""

    blocked: bool
    """Whether something stopped it short of its destination."""


@dataclass(frozen=True, slots=True)
class NoWay(Event):
    """A walker or a follower has no route, and has stopped."""

    gave_up: bool
    """Whether a limit ended the attempt, so that there may be a way after all."""


@dataclass(frozen=True, slots=True)
class Aggroed(Event):
    """A guard has seen a player, and begins to chase it."""

    target: int
    """The id of the player that it chases."""


@dataclass(frozen=True, slots=True)
class Leashed(Event):
    """A guard's chase is over, and it sets out for home."""


@dataclass(frozen=True, slots=True)
class Changed(Event):
    """A numbered change, which the actor's client must be told."""

    number: int
    """What the client acknowledges it by. Each player's count from 1, modulo 65,536."""
    cause: Cause
    """What changed. From ``JOIN`` up, the change also puts the player at x, y."""
    speed_sub_s: int
    """The speed from now on, in 256ths of a centimetre a second."""
    gates: int
    """A bit for each gate that is on from now."""
    reason: Verdict
    """For a correction, the refusal behind it; otherwise ACCEPTED."""
    measured: int
    """For a correction, the refusal's ``measured``."""
    limit: int
    """For a correction, the refusal's ``limit``."""

    @property
    def places(self) -> bool:
        """Whether the client must go to the event's point."""
        return self.cause >= Cause.JOIN

    @property
    def speed_cm_s(self) -> float:
        """The speed from now on."""
        return self.speed_sub_s / SUB


@dataclass(frozen=True, slots=True)
class Refused(Event):
    """A packet was refused. The point is the one that it claimed."""

    reason: Verdict
    """Why, as the log and the client are told it."""
    rule: Verdict
    """The rule that was broken. The reason differs where lag or a fast clock is behind it.

    STALE is for a packet that ignores a placement for too long.
    """
    measured: int
    """What the packet came to under that rule, such as the centimetres that it needed."""
    limit: int
    """What the rule allowed, in the same unit."""
    track_x: int
    track_y: int
    command: int
    """The packet's index among the tick's commands."""
    clock_ahead_ms: int

    @property
    def is_violation(self) -> bool:
        """Whether it counts against the player, as all do that lag cannot explain."""
        return self.reason != Verdict.LAG

    @property
    def unit(self) -> str:
        """Of ``measured`` and ``limit``."""
        return {Verdict.CLOCK: "ms", Verdict.LAG: "ms", Verdict.BAD_ACK: ""}.get(self.rule, "cm")

    def explain(self) -> str:
        """The refusal in one sentence."""
        sentence = _RULE_SENTENCES[self.rule].format(self.measured, self.limit)
        if self.reason == Verdict.LAG and self.rule != Verdict.SLIP:
            return f"{sentence}, which is put down to lag"
        if self.reason == Verdict.CLOCK and self.rule != Verdict.CLOCK:
            return f"{sentence}, with a clock {self.clock_ahead_ms} ms ahead"
        return sentence


_RULE_SENTENCES = {
    Verdict.STALE: "had not acknowledged a placement in time, and named a point {} cm from it",
    Verdict.TOO_FAST: "named a point {} cm away where {} cm was allowed",
    Verdict.BLOCKED: "ran into an obstacle: its point takes {} cm to reach, and {} cm was possible",
    Verdict.GATED: "moved {} cm while gated where {} cm counts as standing",
    Verdict.CLOCK: "had a clock {} ms ahead where {} ms was allowed",
    Verdict.LAG: "sent an input {} ms late where {} ms was allowed",
    Verdict.BAD_ACK: "acknowledged change {} where the latest was {}",
    Verdict.SLIP: "slipped through a diagonal gap to closed ground, {} cm from its track",
}


@dataclass(frozen=True, slots=True)
class Fought(Event):
    """An attack, combo or skill: a packet, at the position that was accepted, or an ``ACT``."""

    func: int
    """A ``Func``, or from 128 up a skill."""
    arg: int
    """The number that came with it, such as the index of a combo's motion."""
    heading_degrees: float
    """Which way the attacker faced: 0 is along +y, and 90 along +x."""


def decode_event(row: list[int]) -> Event:
    kind, actor, x, y, a, b, c, d, e, f, g, h = row
    match kind:
        case EventKind.SPAWNED:
            return Spawned(actor, x, y)
        case EventKind.REMOVED:
            return Removed(actor, x, y, a)
        case EventKind.ARRIVED:
            return Arrived(actor, x, y, bool(a))
        case EventKind.NO_WAY:
            return NoWay(actor, x, y, bool(a))
        case EventKind.AGGROED:
            return Aggroed(actor, x, y, a)
        case EventKind.LEASHED:
            return Leashed(actor, x, y)
        case EventKind.CHANGED:
            return Changed(actor, x, y, a, Cause(b), c, d, Verdict(e), f, g)
        case EventKind.REFUSED:
            return Refused(actor, x, y, Verdict(a), Verdict(b), c, d, e, f, g, h)
        case EventKind.FOUGHT:
            return Fought(actor, x, y, a, b, heading_to_degrees(c))
    raise AssertionError(f"no event has the kind {kind}")


@kernel
def has_kinds(words: I64, width: int, kinds_mask: int) -> bool:
    found = False
    for at in range(0, len(words), width):
        found |= 0 <= words[at] < _KINDS_MAX and kinds_mask >> words[at] & 1 != 0
    return found


def rows_of_kinds(rows: I64, kinds_mask: int) -> list[list[int]]:
    """Those commands or events whose kind has a bit in a mask. It is quick to find none."""
    if not (len(rows) and has_kinds(rows.ravel(), rows.shape[1], kinds_mask)):
        return []
    found: list[list[int]] = rows[kinds_mask >> rows[:, 0] & 1 != 0].tolist()
    return found


@dataclass(frozen=True)
class Tick:
    """What went into one step, and what came out."""

    number: int
    now_ms: int
    commands: I64
    """One row for each command."""
    verdicts: U8
    """One ``Verdict`` for each command."""
    event_rows: I64

    @cached_property
    def events(self) -> list[Event]:
        """All the events, in the order in which they happened."""
        return [decode_event(row) for row in self.event_rows.tolist()]

    def events_of(self, *kinds: EventKind) -> list[Event]:
        """The events of some kinds, without the cost of decoding the others."""
        if not len(self.event_rows):
            return []
        wanted = sum(1 << kind for kind in kinds)
        return [decode_event(row) for row in rows_of_kinds(self.event_rows, wanted)]
