"""Free spots near a point: out of an obstacle, over a thin wall, or back from one."""

from ...kernel import kernel
from ...kernel.intmath import TURN, heading_of, length, toward
from ...maps.query.blocking import cell_blocked, nearest_free
from ..state import State
from ..tables import has_row
from .obstacles import spot_blocked, terrain_for, way_clear
from .solids import covers, next_covering, solid_at

_RIM_POINTS = 16
_RIMS_MAX = 4
_ROUNDING_CM = 2
_SIDES = (1, 1), (-1, -1), (1, -1), (-1, 1), (1, 0), (-1, 0), (0, 1), (0, -1)
_DIAGONALS = 4
_NEARBY_CM = 4
_STAND_OFF_CM = 3
_STAND_OFF_CM_MAX = 15
"""Only the tip of a narrow corner needs this much."""


@kernel
def across_wall(state: State, actor: int, x: int, y: int) -> tuple[bool, int, int]:
    """A free point just across a thin wall from this one, within a client's rounding error."""
    for index in range(len(_SIDES) if state.limits.differences.room_for_a_body else _DIAGONALS):
        dx, dy = _SIDES[index]
        to_x, to_y = x + dx * _ROUNDING_CM, y + dy * _ROUNDING_CM
        hidden = not way_clear(state, actor, x, y, to_x, to_y)
        if hidden and not spot_blocked(state, actor, to_x, to_y):
            return True, to_x, to_y
    return False, x, y


@kernel
def touches_obstacle(state: State, actor: int, x: int, y: int) -> bool:
    """Whether anything is so near a point that a client's floats could put it on either side."""
    for heading in range(0, TURN, TURN // 8):
        to_x, to_y = toward(x, y, heading, _NEARBY_CM)
        if not way_clear(state, actor, x, y, to_x, to_y):
            return True
    return False


@kernel
def _most_open_heading(state: State, actor: int, x: int, y: int) -> int:
    """The mean of the headings that lead away from a point: off a wall, or out of a corner."""
    sum_x = sum_y = 0
    for heading in range(0, TURN, TURN // (2 * _RIM_POINTS)):
        to_x, to_y = toward(x, y, heading, _STAND_OFF_CM_MAX)
        if way_clear(state, actor, x, y, to_x, to_y):
            sum_x, sum_y = sum_x + to_x - x, sum_y + to_y - y
    return heading_of(sum_x, sum_y)


@kernel
def _step_back(state: State, actor: int, x: int, y: int, most_cm: int) -> tuple[bool, int, int]:
    """The nearest point along the most open heading that is clear of thin walls."""
    heading = _most_open_heading(state, actor, x, y)
    for back_cm in range(_STAND_OFF_CM, most_cm + 1, _STAND_OFF_CM):
        to_x, to_y = toward(x, y, heading, back_cm)
        is_clear = not across_wall(state, actor, to_x, to_y)[0]
        if is_clear and way_clear(state, actor, x, y, to_x, to_y):
            return True, to_x, to_y
    return False, x, y


@kernel
def _step_out_of_tip(state: State, actor: int, x: int, y: int) -> tuple[int, int]:
    """The way out of a corner's very tip runs along a wall, so step back from a little way on."""
    for along_cm in range(_STAND_OFF_CM, _STAND_OFF_CM_MAX, _STAND_OFF_CM):
        for heading in range(0, TURN, TURN // (2 * _RIM_POINTS)):
            by_x, by_y = toward(x, y, heading, along_cm)
            if way_clear(state, actor, x, y, by_x, by_y):
                left_cm = _STAND_OFF_CM_MAX - along_cm
                found, to_x, to_y = _step_back(state, actor, by_x, by_y, left_cm)
                if found:
                    return to_x, to_y
    return x, y


@kernel
def _step_off_rim(state: State, actor: int, x: int, y: int) -> tuple[int, int]:
    """A client that is put on a solid's rim runs along it, past corners that shut a track out."""
    if state.limits.differences.room_for_a_body == 0 or not has_row(state.tracks.rows, actor):
        return x, y
    solid = next_covering(state, 0, x, y, _NEARBY_CM)
    if solid == 0 or covers(state, solid, x, y, 0):
        return x, y
    outward = heading_of(x - state.solids.x_cm[solid], y - state.solids.y_cm[solid])
    to_x, to_y = toward(x, y, outward, _STAND_OFF_CM_MAX)
    is_clear = way_clear(state, actor, x, y, to_x, to_y)
    return (to_x, to_y) if is_clear and not across_wall(state, actor, to_x, to_y)[0] else (x, y)


@kernel
def stand_off(state: State, actor: int, x: int, y: int) -> tuple[int, int]:
    """Move a point back from a thin wall, so that a client's floats put it on the same side."""
    if not across_wall(state, actor, x, y)[0]:
        return _step_off_rim(state, actor, x, y)
    found, to_x, to_y = _step_back(state, actor, x, y, _STAND_OFF_CM_MAX)
    if found or state.limits.differences.room_for_a_body == 0:
        return to_x, to_y
    return _step_out_of_tip(state, actor, x, y)


@kernel
def out_of_gap(state: State, actor: int, x: int, y: int) -> tuple[int, int]:
    """Move a point out of a gap between a blocked cell and a thin wall, which may be closed."""
    for heading in range(0, TURN, TURN // 4):
        behind_x, behind_y = toward(x, y, heading, -_NEARBY_CM)
        to_x, to_y = toward(x, y, heading, 2 * _NEARBY_CM)
        trapped = cell_blocked(terrain_for(state, actor), behind_x, behind_y)
        trapped = trapped and not way_clear(state, actor, x, y, to_x, to_y)
        if trapped and not spot_blocked(state, actor, to_x, to_y):
            return to_x, to_y
    return x, y


@kernel
def _just_outside(state: State, actor: int, x: int, y: int) -> tuple[bool, int, int]:
    """A free point next to one that only rounding has put inside a solid."""
    for heading in range(0, TURN, TURN // _RIM_POINTS):
        to_x, to_y = toward(x, y, heading, _NEARBY_CM)
        if not spot_blocked(state, actor, to_x, to_y):
            return True, to_x, to_y
    return False, x, y


@kernel
def _beside_solid(
    state: State, actor: int, solid: int, x: int, y: int, radius_cm: int
) -> tuple[bool, int, int]:
    """A free point on a solid's rim, as near a point inside it as may be, or on a wider ring."""
    centre_x, centre_y = state.solids.x_cm[solid], state.solids.y_cm[solid]
    outward = heading_of(x - centre_x, y - centre_y)
    for attempt in range(_RIMS_MAX * _RIM_POINTS):
        ring, point = divmod(attempt, _RIM_POINTS)
        turn = (point + 1) // 2 * (TURN // _RIM_POINTS)
        heading = outward + (turn if point % 2 == 0 else -turn)
        reach_cm = (state.solids.radius_cm[solid] + 2) * (ring + 1)
        to_x, to_y = toward(centre_x, centre_y, heading, reach_cm)
        if length(to_x - x, to_y - y) <= radius_cm and not spot_blocked(state, actor, to_x, to_y):
            return True, to_x, to_y
    return False, x, y


@kernel
def free_spot(state: State, actor: int, x: int, y: int, radius_cm: int) -> tuple[bool, int, int]:
    """The point itself if it is free, or else the nearest free one, if any is near enough."""
    found, x, y = nearest_free(terrain_for(state, actor), x, y, radius_cm)
    solid = solid_at(state, actor, x, y) if found else 0
    if solid == 0:
        return found, x, y
    spot = _just_outside(state, actor, x, y)
    return spot if spot[0] else _beside_solid(state, actor, solid, x, y, radius_cm)
