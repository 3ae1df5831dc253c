"""When a moving client sends, and what its packets name. Kernels, shared with the bots."""

import enum

from ..kernel import kernel
from ..kernel.intmath import SUB, TURN, length, scale
from ..sim.codes import DESTINATION_CM_MAX

MOVING_MS = 300
"""While it moves, a client sends its destination this often."""
WAITING_MS = 100
"""While it is blocked it sends its position at most this often, and only if it has changed."""
_ROT_STEPS = 72
_ROUNDING_CM = 2


class Progress(enum.IntEnum):
    """What a frame did."""

    STANDING = 0
    MOVING = 1
    BLOCKED = 2
    ARRIVED = 3


class Due(enum.IntEnum):
    NOTHING = 0
    OPENING = 1
    """A run has begun: a MOVE from where, and when, the frame started."""
    MOVE = 2
    WAIT = 3


@kernel
def packet_due(progress: int, running: bool, quiet_ms: int, displaced: bool) -> int:
    """What to send after a frame.

    ``running`` is whether the last packet was a MOVE, ``quiet_ms`` how long ago it was sent, and
    ``displaced`` whether the position has changed since.
    """
    if progress == Progress.MOVING:
        if not running:
            return Due.OPENING
        return Due.MOVE if quiet_ms >= MOVING_MS else Due.NOTHING
    if progress == Progress.BLOCKED and quiet_ms < WAITING_MS:
        return Due.NOTHING
    return Due.WAIT if running or displaced else Due.NOTHING


@kernel
def is_deflected(moved_cm: int, step_sub: int) -> bool:
    """Whether a wall took enough of a step that a destination alone would mislead the server."""
    return 10 * (moved_cm + _ROUNDING_CM) * SUB < 9 * step_sub


@kernel
def cut_destination(x_cm: int, y_cm: int, goal_x_cm: int, goal_y_cm: int) -> tuple[int, int]:
    """The goal, or the point on the way to it that is as far ahead as a packet may name."""
    dx, dy = goal_x_cm - x_cm, goal_y_cm - y_cm
    distance_cm = length(dx, dy)
    if distance_cm < DESTINATION_CM_MAX:
        return goal_x_cm, goal_y_cm
    return (
        x_cm + scale(dx, DESTINATION_CM_MAX, distance_cm + 1),
        y_cm + scale(dy, DESTINATION_CM_MAX, distance_cm + 1),
    )


@kernel
def rot_of(heading: int) -> int:
    """A heading in the packet's unit of five degrees."""
    return heading * _ROT_STEPS // TURN
