"""Following a claim: a packet that names where its player is.

The track must get there, or be within its slack of doing so. If not, the packet is refused, and
the track stays where it was.
"""

import enum

from ...kernel import kernel
from ...kernel.intmath import SUB, length
from ..codes import Verdict
from ..collision.obstacles import terrain_for
from ..collision.spots import across_wall, free_spot
from ..state import State
from . import tuning
from .anchor import mark_off_course
from .budget import pay_for_obstacle
from .client import is_guessed
from .credit import available_sub, forgive, set_trail, tolerated_sub
from .pockets import claims_pocket
from .search import path_length_cm
from .speeds import peak_speed_sub_s
from .track import (
    aim_search,
    from_track_sub,
    keep_waypoints,
    leads_astray,
    reach_toward,
    recent_waypoints,
    retrace,
    search_from,
    slide_from_track,
    track_sees,
    trail_along_path,
    walk_leg,
    walk_toward_client,
    wasted_cm,
)


class _Method(enum.IntEnum):
    """The ways of finding a path, in the order in which they are tried."""

    SLIDE_AS_AIMED = 0
    CELLS = 1
    RETRACE = 2
    FINE = 3
    SLIDE_TO_CLAIM = 4
    SLIDE_FROM_CLAIM = 5
    FINE_FROM_NEAR_WAYPOINT = 6
    CELLS_FROM_FAR_WAYPOINT = 7
    SLIDE_AS_NOW_AIMED = 8
    FINEST = 9


_METHODS = len(_Method)
_SLIDES = tuple(method.value for method in _Method if method.name.startswith("SLIDE"))


@kernel
def refusal(state: State, reason: int, measured_cm: int, limit_cm: int) -> int:
    state.packet.measured, state.packet.limit = measured_cm, limit_cm
    return reason


@kernel
def _find_path(state: State, actor: int, method: int) -> bool:
    tracks, search, cell_cm = state.tracks, state.search, terrain_for(state, actor).cell_cm
    recent, nodes = recent_waypoints(state, actor), tuning.NODES_MAX
    if method == _Method.SLIDE_AS_AIMED:
        return slide_from_track(state, actor, tracks.aim_x_cm[actor], tracks.aim_y_cm[actor])
    if method == _Method.SLIDE_AS_NOW_AIMED:
        return slide_from_track(state, actor, state.packet.x_cm, state.packet.y_cm)
    if method == _Method.SLIDE_TO_CLAIM:
        return slide_from_track(state, actor, search.goal_x_cm, search.goal_y_cm)
    if method == _Method.SLIDE_FROM_CLAIM:
        return slide_from_track(state, actor, tracks.x_cm[actor], tracks.y_cm[actor])
    if method == _Method.CELLS:
        return search_from(state, actor, 0, cell_cm, nodes)
    if method == _Method.RETRACE:
        return retrace(state, actor)
    if method == _Method.FINE_FROM_NEAR_WAYPOINT:
        return recent > 0 and search_from(state, actor, min(2, recent), tuning.FINE_STEP_CM, nodes)
    if method == _Method.CELLS_FROM_FAR_WAYPOINT:
        return recent > 0 and search_from(state, actor, recent, cell_cm, nodes)
    step_cm = tuning.FINE_STEP_CM if method == _Method.FINE else tuning.FINEST_STEP_CM
    return search_from(state, actor, 0, step_cm, nodes)


@kernel
def _keep_if_better(state: State, tolerated_cm: int) -> None:
    """Of two paths, one that is tolerated is the better, and otherwise the shorter."""
    search, found_cm = state.search, path_length_cm(state.search)
    fits, best_fits = search.counted_cm <= tolerated_cm, search.best_counted_cm <= tolerated_cm
    if search.best_size == 0 or (fits if fits != best_fits else found_cm < search.best_cm):
        search.best_size, search.best_cm = search.path_size, found_cm
        search.best_counted_cm = search.counted_cm
        for at in range(search.path_size):
            search.best_x_cm[at], search.best_y_cm[at] = search.path_x_cm[at], search.path_y_cm[at]


@kernel
def _has_way(state: State, tolerated_cm: int) -> bool:
    return state.search.best_size > 0 and state.search.best_counted_cm <= tolerated_cm


@kernel
def _seek_way(state: State, actor: int, x_cm: int, y_cm: int, tolerated_cm: int) -> None:
    """Try one method after another, until the search's best path to a point is good enough."""
    aim_search(state, x_cm, y_cm, tolerated_cm)
    # No other method can improve much on a detour this short.
    good_cm = from_track_sub(state, actor, x_cm, y_cm) // SUB + 3 * tuning.FINE_STEP_CM
    for method in range(_METHODS):
        if _find_path(state, actor, method):
            _keep_if_better(state, tolerated_cm)
        if _has_way(state, tolerated_cm) and (
            method >= _Method.FINE or state.search.best_cm <= good_cm
        ):
            return


@kernel
def _find_detour(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Leave the best way round to a claim in the search. False if none is tolerated."""
    search = state.search
    tolerated_cm = tolerated_sub(state, actor) // SUB + tuning.DETOUR_SLACK_CM
    search.best_size = 0
    if not pay_for_obstacle(state, actor):
        return False
    found, x_cm, y_cm = free_spot(state, actor, x_cm, y_cm, tuning.GRAZE_CM)
    if not found:
        return False
    _seek_way(state, actor, x_cm, y_cm, tolerated_cm)
    travel_cm = peak_speed_sub_s(state, actor) * state.packet.elapsed_ms // 1000 // SUB
    if not _has_way(state, tolerated_cm) or search.best_cm > travel_cm + tuning.DETOUR_SLACK_CM:
        found, x_cm, y_cm = across_wall(state, actor, x_cm, y_cm)
        if found:
            _seek_way(state, actor, x_cm, y_cm, tolerated_cm)
    search.path_size = search.best_size
    for at in range(search.path_size):
        search.path_x_cm[at], search.path_y_cm[at] = search.best_x_cm[at], search.best_y_cm[at]
    return _has_way(state, tolerated_cm) and not leads_astray(state, actor)


@kernel
def _take_detour(state: State, actor: int) -> None:
    search, last = state.search, state.search.path_size - 1
    assert last >= 0, "there is no path to take"
    x_cm, y_cm = search.path_x_cm[last], search.path_y_cm[last]
    mark_off_course(state, actor)
    round_cm = max(0, search.best_cm - from_track_sub(state, actor, x_cm, y_cm) // SUB)
    unpaid = search.best_cm * SUB - available_sub(state, actor)
    trail_along_path(state, actor)
    set_trail(state, actor, max(unpaid, from_track_sub(state, actor, x_cm, y_cm)))
    undone_cm = search.best_cm - search.best_counted_cm
    forgive(state, actor, undone_cm + min(round_cm, tuning.DETOUR_SLACK_CM))


@kernel
def go_round(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Walk the track round whatever hides a point, if a tolerated way is found."""
    found = _find_detour(state, actor, x_cm, y_cm)
    if found:
        _take_detour(state, actor)
    return found


@kernel
def _go_up_to(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Walk the track straight at a point, if it is very near or only its last bit is barred."""
    whole_sub = from_track_sub(state, actor, x_cm, y_cm)
    wall_x, wall_y = reach_toward(state, actor, x_cm, y_cm, whole_sub)
    barred_cm = length(x_cm - wall_x, y_cm - wall_y)
    near = barred_cm <= tuning.BARRED_CM_MAX or whole_sub <= tuning.GRAZE_CM * SUB
    if near:
        walk_toward_client(state, actor, x_cm, y_cm)
    return near


@kernel
def _follow_hidden(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Go round to a claim, or up to it. A client just behind a wall may be in a long, narrow gap.

    The track might not find its way out again, so it follows only once the client has stayed.
    """
    found = _find_detour(state, actor, x_cm, y_cm)
    beside = from_track_sub(state, actor, x_cm, y_cm) <= tuning.GRAZE_CM * SUB
    stayed = state.packet.elapsed_ms >= tuning.STAY_MS
    if not found or (beside and state.search.best_cm > tuning.LONG_WAY_CM and not stayed):
        return _go_up_to(state, actor, x_cm, y_cm)
    _take_detour(state, actor)
    return True


@kernel
def _slides_to(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Regions miss a slit of a centimetre or two, through which a client with no body can slide."""
    aim_search(state, x_cm, y_cm, tolerated_sub(state, actor) // SUB)
    for method in _SLIDES:  # noqa: SIM110, as a kernel can have no generator
        if _find_path(state, actor, method):
            return True
    return False


@kernel
def _refuse_blocked(state: State, actor: int, x_cm: int, y_cm: int) -> int:
    if state.search.best_size > 0:
        tolerated_cm = tolerated_sub(state, actor) // SUB
        return refusal(state, Verdict.BLOCKED, state.search.best_counted_cm, tolerated_cm)
    straight_sub = from_track_sub(state, actor, x_cm, y_cm)
    wall_x, wall_y = reach_toward(state, actor, x_cm, y_cm, straight_sub)
    open_cm = from_track_sub(state, actor, wall_x, wall_y) // SUB
    return refusal(state, Verdict.BLOCKED, (straight_sub + SUB - 1) // SUB, open_cm)


@kernel
def follow_claim(state: State, actor: int, x_cm: int, y_cm: int) -> int:
    """Walk the track to a point and pay, or give the reason why not."""
    tracks = state.tracks
    cost, tolerated = from_track_sub(state, actor, x_cm, y_cm), tolerated_sub(state, actor)
    if cost > tolerated:
        guessed = is_guessed(state, actor)
        excused_cm = min(wasted_cm(state, actor, x_cm, y_cm), tuning.WASTE_CM_MAX) if guessed else 0
        if cost > tolerated + excused_cm * SUB:
            return refusal(state, Verdict.TOO_FAST, (cost + SUB - 1) // SUB, tolerated // SUB)
        set_trail(state, actor, tracks.trail_sub[actor] + excused_cm * SUB)
        forgive(state, actor, excused_cm)
    if track_sees(state, actor, x_cm, y_cm):
        set_trail(state, actor, max(0, cost - available_sub(state, actor)))
        walk_leg(state, actor, x_cm, y_cm, 0)
    elif claims_pocket(state, actor) and not _slides_to(state, actor, x_cm, y_cm):
        return Verdict.SLIP
    elif not _follow_hidden(state, actor, x_cm, y_cm):
        return _refuse_blocked(state, actor, x_cm, y_cm)
    # A claim that was taken for a point beside it may yet turn out to be behind a thin wall.
    if from_track_sub(state, actor, x_cm, y_cm) == 0 and tracks.placement_unsure[actor] == 0:
        keep_waypoints(state, actor, tuning.SURE_WAYPOINTS)
    return Verdict.ACCEPTED
