"""Telling that a client has slipped through a closed gap, to where its track may not follow.

That is its client's doing and not the player's, so it is corrected without a violation. It may
have passed several gaps between two packets, into one pocket after another or out again.
"""

from ...kernel import kernel
from ...kernel.intmath import length
from ..codes import Verdict
from ..collision.spots import free_spot
from ..npc.routes import are_connected
from ..state import State
from . import tuning
from .budget import is_crowded, pay_for_regions
from .client import claimed_point, is_hint
from .search import waypoint_at
from .slips import gap_at, is_open, may_slip, other_side


@kernel
def _connected(state: State, actor: int, x0: int, y0: int, x1: int, y1: int) -> bool:
    pay_for_regions(state, actor)
    return are_connected(state, actor, x0, y0, x1, y1)


@kernel
def _list_gaps(state: State, actor: int) -> int:
    """Put the gaps near the track and its waypoints in the search's path, and count them."""
    search, cell_cm, reach_cm = state.search, state.terrain.cell_cm, tuning.GAP_REACH_CM
    count, last_x, last_y = 0, -4 * reach_cm, -4 * reach_cm
    for back in range(state.tracks.waypoints[actor] + 1):
        x, y = waypoint_at(state, actor, back)
        x, y = x - x % cell_cm, y - y % cell_cm
        for corner_y in range(y - reach_cm, y + reach_cm + 1, cell_cm):
            for corner_x in range(x - reach_cm, x + reach_cm + 1, cell_cm):
                seen = max(abs(corner_x - last_x), abs(corner_y - last_y)) <= reach_cm
                if not seen and count < tuning.GAPS_MAX:
                    found, gap_x, gap_y = gap_at(state, actor, corner_x, corner_y)
                    search.path_x_cm[count], search.path_y_cm[count] = gap_x, gap_y
                    count += found
        last_x, last_y = x, y
    return count


@kernel
def _reaches_side(state: State, actor: int, point: tuple[int, int], x: int, y: int) -> bool:
    """Whether a point is connected with one side of a gap, whose very tip a barrier may cut off."""
    far_x, far_y = other_side(state, x, y)
    before_x, before_y = x + (x - far_x) * tuning.GAP_TIP_CM, y + (y - far_y) * tuning.GAP_TIP_CM
    if _connected(state, actor, point[0], point[1], before_x, before_y):
        return True
    return _connected(state, actor, point[0], point[1], x, y)


@kernel
def _closed_gaps_of(state: State, actor: int, count: int, x_cm: int, y_cm: int) -> int:
    """How many sides of the listed gaps are closed, and on the same ground as a point."""
    closed = 0
    for at in range(count):
        x, y = state.search.path_x_cm[at], state.search.path_y_cm[at]
        far_x, far_y = other_side(state, x, y)
        if not is_open(state, actor, x, y):
            closed += _reaches_side(state, actor, (x_cm, y_cm), x, y)
            closed += _reaches_side(state, actor, (x_cm, y_cm), far_x, far_y)
    return closed


@kernel
def _is_past_gap(state: State, actor: int, count: int, x_cm: int, y_cm: int) -> bool:
    """Whether a point is on other ground than the track, and closed gaps lead off both."""
    track_x, track_y = waypoint_at(state, actor, 0)
    if count == 0 or _connected(state, actor, track_x, track_y, x_cm, y_cm):
        return False
    if _closed_gaps_of(state, actor, count, x_cm, y_cm) == 0:
        return False
    return _closed_gaps_of(state, actor, count, track_x, track_y) > 0


@kernel
def claims_pocket(state: State, actor: int) -> bool:
    """Whether the packet's own point is past a closed gap, and not merely by rounding."""
    if not may_slip(state, actor) or is_crowded(state):
        return False
    (x_cm, y_cm), count = claimed_point(state), _list_gaps(state, actor)
    for at in range(count):
        gap_x, gap_y = state.search.path_x_cm[at], state.search.path_y_cm[at]
        if length(x_cm - gap_x, y_cm - gap_y) <= tuning.SLIPPED_CM_MIN:
            return False
    return _is_past_gap(state, actor, count, x_cm, y_cm)


@kernel
def slip_explains(state: State, actor: int, rule: int) -> bool:
    """Whether a slip may be why a packet broke a rule."""
    if not may_slip(state, actor) or is_crowded(state):
        return False
    (x_cm, y_cm), count = claimed_point(state), _list_gaps(state, actor)
    free, x_cm, y_cm = free_spot(state, actor, x_cm, y_cm, tuning.GRAZE_CM)
    if _is_past_gap(state, actor, count, x_cm, y_cm):
        return True
    if rule != Verdict.BLOCKED:
        return False
    track_x, track_y = waypoint_at(state, actor, 0)
    gaps = _closed_gaps_of(state, actor, count, track_x, track_y)
    if is_hint(state):  # its sender may be anywhere near
        return gaps > 0
    return gaps > 1 and free and _connected(state, actor, track_x, track_y, x_cm, y_cm)
