"""Pull-backs that are no refusal: a stun, a push or a resync puts a client where the server has it.

The packets that were under way are then dropped as stale, and they say how far it had got.
"""

import collections
import math
from dataclasses import dataclass, field

from ...sim import Cause, Changed, Func
from ...sim.codes import ABSENT, EventKind
from ..replayer import Replayer
from .links import LoggedCommand, Stall

PULL_BACK_CM_MIN = 50
_PLACING = ("apply_gate", "knock_back", "resync")
_CAUSES_MAX = 4  # a gate places nobody if another is on, so an earlier action may be the cause


@dataclass
class PullBack:
    """Points are map-local centimetres."""

    action: LoggedCommand
    put_at: tuple[int, int]
    client: tuple[int, int]
    """The point in the last packet that was dropped."""
    is_destination: bool
    """Whether the client was only heading for that point, as a classic MOVE says."""
    distance_cm: int
    dropped: int
    stall: Stall | None

    @property
    def utc_ms(self) -> int:
        return self.action.utc_ms


@dataclass
class Overtaken:
    """The server's latest actions on an actor, and the stale packets that came after them."""

    actor: int
    actions: collections.deque[LoggedCommand] = field(
        default_factory=lambda: collections.deque(maxlen=_CAUSES_MAX)
    )
    last: LoggedCommand | None = None
    dropped: int = 0
    stall: Stall | None = None

    def take(self, command: LoggedCommand, stall: Stall | None) -> bool:
        """Returns False for a command that ends the matter, and so belongs to the next."""
        if command.command in _PLACING and self.last is None:
            if command.verdict == "accepted":
                self.actions.append(command)
        elif command.claim is not None and command.verdict == "stale" and self.actions:
            self.last, self.dropped = command, self.dropped + 1
            self.stall = stall if stall and stall.ended_ms >= self.actions[0].arrival_ms else None
        elif command.claim is not None or command.command in (*_PLACING, "spawn", "teleport"):
            return False
        return True

    def measure(self, replayer: Replayer) -> PullBack | None:
        """None if the client was put about where it was, or where the push would have taken it."""
        if self.last is None or (client := self.last.claim) is None:
            return None
        for action in reversed(self.actions):
            if put_at := _placement(replayer, action.tick, self.actor):
                push = action.arguments.get("dx", 0), action.arguments.get("dy", 0)
                pushed = client[0] + push[0], client[1] + push[1]
                if math.dist(pushed, put_at) < PULL_BACK_CM_MIN:
                    return None
                values, distance_cm = self.last.arguments, round(math.dist(client, put_at))
                heading = values.get("func") == Func.MOVE and values["exact_x"] == ABSENT
                return PullBack(
                    action, put_at, client, heading, distance_cm, self.dropped, self.stall
                )
        return None


def _placement(replayer: Replayer, number: int, actor: int) -> tuple[int, int] | None:
    replayer.seek(number - 1)
    tick = replayer.step()
    changes = tick.events_of(EventKind.CHANGED) if tick and tick.number == number else []
    for change in reversed(changes):
        own = isinstance(change, Changed) and change.cause in (Cause.STOP, Cause.PUSH)
        if own and change.actor == actor:
            return change.x, change.y
    return None
