"""Placing a player where its client's body has room.

The server moves a point, and a client a round body. One that is put in a gap narrower than that
works its way out by a way that no search finds, and its track would be lost.
"""

from ...kernel import kernel
from ...kernel.intmath import TURN, length, scale, toward
from ..codes import Cause
from ..collision.obstacles import spot_blocked, way_clear
from ..npc.routes import are_connected
from ..state import State, position_cm, to_sub
from ..tables import has_row
from ..validator import tuning
from ..walking.classic import put, stand_clear

_HEADINGS = 8
_RING_POINTS = 16


@kernel
def _fits(state: State, actor: int, x: int, y: int) -> bool:
    for heading in range(0, TURN, TURN // _HEADINGS):
        to_x, to_y = toward(x, y, heading, tuning.BODY_RADIUS_CM)
        if not way_clear(state, actor, x, y, to_x, to_y):
            return False
    return True


@kernel
def _has_room(state: State, actor: int, x: int, y: int) -> bool:
    """Whether a body fits at a point, or one step from it, as beside a wall or in a corner."""
    if _fits(state, actor, x, y):
        return True
    for heading in range(0, TURN, TURN // _RING_POINTS):
        to_x, to_y = toward(x, y, heading, tuning.ROOM_STEP_CM)
        if way_clear(state, actor, x, y, to_x, to_y) and _fits(state, actor, to_x, to_y):
            return True
    return False


@kernel
def _short_of_gap(state: State, actor: int, x: int, y: int) -> tuple[int, int]:
    """A step before the last point with room on a push's way from the track, or else its end."""
    from_x, from_y = state.tracks.x_cm[actor], state.tracks.y_cm[actor]
    whole_cm, had_room = length(x - from_x, y - from_y), False
    for back_cm in range(tuning.ROOM_STEP_CM, whole_cm + tuning.ROOM_STEP_CM, tuning.ROOM_STEP_CM):
        part_cm = max(0, whole_cm - back_cm)
        to_x = from_x + scale(x - from_x, part_cm, whole_cm)
        to_y = from_y + scale(y - from_y, part_cm, whole_cm)
        reached = way_clear(state, actor, from_x, from_y, to_x, to_y)
        has_room = reached and _has_room(state, actor, to_x, to_y)
        if has_room and (had_room or part_cm == 0):
            return to_x, to_y
        had_room = has_room
    return x, y


@kernel
def _beside_gap(state: State, actor: int, x: int, y: int) -> tuple[int, int]:
    """The nearest point at which a body fits and is not shut in, or else the point itself."""
    from_x, from_y = state.tracks.x_cm[actor], state.tracks.y_cm[actor]
    for reach_cm in range(tuning.ROOM_STEP_CM, tuning.ROOM_REACH_CM + 1, tuning.ROOM_STEP_CM):
        for heading in range(0, TURN, TURN // _RING_POINTS):
            to_x, to_y = toward(x, y, heading, reach_cm)
            if spot_blocked(state, actor, to_x, to_y) or not _fits(state, actor, to_x, to_y):
                continue
            joined = are_connected(state, actor, x, y, to_x, to_y)
            if joined or are_connected(state, actor, from_x, from_y, to_x, to_y):
                return to_x, to_y
    return x, y


@kernel
def make_room(state: State, actor: int, cause: int) -> None:
    """After a push or a teleport, and before the track follows: leave a gap that is too narrow."""
    moved = cause == Cause.PUSH or cause == Cause.TELEPORT
    if not moved or state.limits.differences.room_for_a_body == 0:
        return
    x, y = position_cm(state, actor)
    if has_row(state.bodies.rows, actor) or _has_room(state, actor, x, y):
        return
    x, y = (
        _short_of_gap(state, actor, x, y)
        if cause == Cause.PUSH
        else _beside_gap(state, actor, x, y)
    )
    put(state, actor, to_sub(x), to_sub(y))
    stand_clear(state, actor)
