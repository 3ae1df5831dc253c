"""Walking the track: straight, or by a way round, and never farther than the credit pays for.

The track remembers the corners of its latest walks as waypoints. A guess can lead it through a
narrow gap or down the wrong side of a fence, and the waypoints lead back where no search would.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB, clamp, length, scale
from ..codes import Trait
from ..collision.sweep import sweep
from ..state import State, to_cm, to_sub
from . import tuning
from .budget import pay_for_search, search_nodes_left
from .client import has_trait
from .credit import available_sub, set_trail, spend, tolerated_sub
from .search import (
    find_way,
    path_length_cm,
    reverse_path,
    set_straight_path,
    slide_toward,
    straighten,
    waypoint_at,
)
from .slips import gap_on_way, other_side, way_open
from .tables import WAYPOINTS_MAX


@kernel
def from_track_sub(state: State, actor: int, x_cm: int, y_cm: int) -> int:
    """The straight distance from the track to a point."""
    dx, dy = x_cm - state.tracks.x_cm[actor], y_cm - state.tracks.y_cm[actor]
    near = max(abs(dx), abs(dy)) < 1 << 22
    return length(dx * SUB, dy * SUB) if near else length(dx, dy) * SUB


@kernel
def track_sees(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    return way_open(state, actor, state.tracks.x_cm[actor], state.tracks.y_cm[actor], x_cm, y_cm)


@kernel
def put_track(state: State, actor: int, x_cm: int, y_cm: int) -> None:
    """Set the track without a walk, so with no way back."""
    tracks = state.tracks
    tracks.x_cm[actor], tracks.y_cm[actor], tracks.waypoints[actor] = x_cm, y_cm, 0
    tracks.detouring[actor] = 0


@kernel
def keep_waypoints(state: State, actor: int, count: int) -> None:
    state.tracks.waypoints[actor] = min(state.tracks.waypoints[actor], count)


@kernel
def _move_track(state: State, actor: int, x_cm: int, y_cm: int) -> None:
    """Take the track to a point that it sees, leaving a waypoint unless the last one will serve."""
    tracks, first = state.tracks, actor * WAYPOINTS_MAX
    last_x, last_y = tracks.waypoint_x_cm[first], tracks.waypoint_y_cm[first]
    served = (
        tracks.waypoints[actor] > 0
        and length(x_cm - last_x, y_cm - last_y) <= tuning.WAYPOINT_SPACING_CM
        and way_open(state, actor, x_cm, y_cm, last_x, last_y)
    )
    if not served and (x_cm != tracks.x_cm[actor] or y_cm != tracks.y_cm[actor]):
        tracks.waypoints[actor] = min(tracks.waypoints[actor] + 1, WAYPOINTS_MAX)
        for at in range(first + tracks.waypoints[actor] - 1, first, -1):
            tracks.waypoint_x_cm[at] = tracks.waypoint_x_cm[at - 1]
            tracks.waypoint_y_cm[at] = tracks.waypoint_y_cm[at - 1]
        tracks.waypoint_x_cm[first], tracks.waypoint_y_cm[first] = waypoint_at(state, actor, 0)
    tracks.x_cm[actor], tracks.y_cm[actor], tracks.detouring[actor] = x_cm, y_cm, 0


@kernel
def waypoints_ahead(state: State, actor: int) -> int:
    """How many waypoints the track has yet to walk to."""
    return int(state.tracks.waypoints[actor]) if state.tracks.detouring[actor] != 0 else 0


@kernel
def track_end(state: State, actor: int) -> tuple[int, int]:
    """Where the track is, or will be when it has finished its way round."""
    return waypoint_at(state, actor, waypoints_ahead(state, actor))


@kernel
def reach_toward(state: State, actor: int, x_cm: int, y_cm: int, most_sub: int) -> tuple[int, int]:
    """Where a straight walk from the track toward a point ends, at a wall or after a distance."""
    tracks = state.tracks
    dx, dy = (x_cm - tracks.x_cm[actor]) * SUB, (y_cm - tracks.y_cm[actor]) * SUB
    whole = from_track_sub(state, actor, x_cm, y_cm)
    if whole > most_sub:
        # Whole centimetres can add one to the length, which must not exceed the distance.
        part = max(0, most_sub - SUB)
        dx, dy = scale(dx, part, whole), scale(dy, part, whole)
    start = (to_sub(tracks.x_cm[actor]), to_sub(tracks.y_cm[actor]))
    end_x, end_y, _ = sweep(state, actor, start, (dx, dy), 0)
    return to_cm(end_x), to_cm(end_y)


@kernel
def _spare_sub(state: State, actor: int, reserve_sub: int) -> int:
    return clamp(tolerated_sub(state, actor) - reserve_sub, 0, available_sub(state, actor))


@kernel
def _pay_and_move(state: State, actor: int, x_cm: int, y_cm: int) -> None:
    spend(state, actor, from_track_sub(state, actor, x_cm, y_cm))
    _move_track(state, actor, x_cm, y_cm)


@kernel
def _slip_toward(state: State, actor: int, x_cm: int, y_cm: int, spare_sub: int) -> bool:
    """Take the track through an open gap on its way to a point, if it can afford that."""
    found, near_x, near_y = gap_on_way(state, actor, waypoint_at(state, actor, 0), (x_cm, y_cm))
    if not found or from_track_sub(state, actor, near_x, near_y) + 2 * SUB > spare_sub:
        return False
    far_x, far_y = other_side(state, near_x, near_y)
    _pay_and_move(state, actor, near_x, near_y)
    _pay_and_move(state, actor, far_x, far_y)
    return True


@kernel
def walk_leg(state: State, actor: int, x_cm: int, y_cm: int, reserve_sub: int) -> bool:
    """Walk the track straight toward a point, sparing the reserve. False if the credit ran out."""
    spare = _spare_sub(state, actor, reserve_sub)
    end_x, end_y = reach_toward(state, actor, x_cm, y_cm, spare)
    if (end_x != x_cm or end_y != y_cm) and _slip_toward(state, actor, x_cm, y_cm, spare):
        spare = _spare_sub(state, actor, reserve_sub)
        end_x, end_y = reach_toward(state, actor, x_cm, y_cm, spare)
    affordable = from_track_sub(state, actor, x_cm, y_cm) <= spare
    _pay_and_move(state, actor, end_x, end_y)
    return affordable


@kernel
def walk_toward_client(state: State, actor: int, x_cm: int, y_cm: int) -> None:
    """Walk straight as far as walls and credit allow, and trail the client by the rest."""
    walk_leg(state, actor, x_cm, y_cm, 0)
    set_trail(state, actor, from_track_sub(state, actor, x_cm, y_cm))


@kernel
def walk_path(state: State, actor: int, reserve_sub: int) -> bool:
    """As ``walk_leg``, along the path that is in ``state.search``."""
    search = state.search
    for at in range(1, search.path_size):
        if not walk_leg(state, actor, search.path_x_cm[at], search.path_y_cm[at], reserve_sub):
            return False
    return True


@kernel
def trail_along_path(state: State, actor: int) -> None:
    """Walk as much of the path as the credit pays for, and keep the rest of it as waypoints."""
    search, tracks = state.search, state.tracks
    xs, ys, base = search.path_x_cm, search.path_y_cm, actor * WAYPOINTS_MAX
    for at in range(1, search.path_size):
        if not walk_leg(state, actor, xs[at], ys[at], 0):
            # Rounding can leave the track where a corner hides the point that it was making for.
            first = at if track_sees(state, actor, xs[at], ys[at]) else at - 1
            tracks.waypoints[actor] = min(search.path_size - first, WAYPOINTS_MAX)
            for index in range(tracks.waypoints[actor]):
                tracks.waypoint_x_cm[base + index] = xs[first + index]
                tracks.waypoint_y_cm[base + index] = ys[first + index]
            tracks.detouring[actor] = state.limits.differences.keeps_detours
            return


@kernel
def leads_astray(state: State, actor: int) -> bool:
    """Whether the search's path goes far round, for a packet that may be from an earlier place."""
    search, last = state.search, state.search.path_size - 1
    if state.limits.differences.keeps_detours == 0 or state.tracks.placement_unsure[actor] == 0:
        return False
    straight_sub = from_track_sub(state, actor, search.path_x_cm[last], search.path_y_cm[last])
    return path_length_cm(search) > straight_sub // SUB + tuning.ASTRAY_CM


@kernel
def aim_search(state: State, x_cm: int, y_cm: int, length_cm_max: int) -> None:
    """Set the goal of the searches that follow, and the longest way that is of any use."""
    search = state.search
    search.goal_x_cm, search.goal_y_cm, search.useful_cm = x_cm, y_cm, length_cm_max


@kernel
def recent_waypoints(state: State, actor: int) -> int:
    return min(int(state.tracks.waypoints[actor]), tuning.RECENT_WAYPOINTS)


@kernel
def drop_barred_waypoints(state: State, actor: int) -> None:
    """Forget the waypoints that the track can no longer walk back to."""
    for back in range(state.tracks.waypoints[actor]):
        (x0, y0), (x1, y1) = waypoint_at(state, actor, back), waypoint_at(state, actor, back + 1)
        if not way_open(state, actor, x0, y0, x1, y1):
            state.tracks.waypoints[actor] = back
            return


@kernel
def lead_back(state: State, actor: int, back: int) -> bool:
    """Prepend the way back to a waypoint to a path that starts there. False if a door bars it."""
    search = state.search
    xs, ys, onward_cm = search.path_x_cm, search.path_y_cm, path_length_cm(search)
    for at in range(search.path_size - 1, -1, -1):
        xs[at + back], ys[at + back] = xs[at], ys[at]
    search.path_size += back
    for at in range(back - 1, -1, -1):
        xs[at], ys[at] = waypoint_at(state, actor, at)
        if not way_open(state, actor, xs[at], ys[at], xs[at + 1], ys[at + 1]):
            return False
    guessing = state.tracks.placement_unsure[actor] != 0 or not has_trait(state, actor, Trait.EXACT)
    undone_cm = path_length_cm(search) - onward_cm
    if back > 0:
        straighten(state, actor)
    search.counted_cm = path_length_cm(search)
    if guessing:
        search.counted_cm = min(search.counted_cm, onward_cm - undone_cm)
    return True


@kernel
def slide_from_track(state: State, actor: int, aim_x_cm: int, aim_y_cm: int) -> bool:
    """Seek a path by sliding toward some point. One whose aim is the track starts from the goal."""
    search, track = state.search, waypoint_at(state, actor, 0)
    aim, goal = (aim_x_cm, aim_y_cm), (search.goal_x_cm, search.goal_y_cm)
    search.cells_max = min(tuning.NODES_MAX, search_nodes_left(state, actor))
    backward = aim_x_cm == track[0] and aim_y_cm == track[1]
    start, end = (goal, track) if backward else (track, goal)
    reached = slide_toward(state, actor, start, aim, end)
    pay_for_search(state, actor)
    if backward:
        reverse_path(state)
    search.counted_cm = path_length_cm(search)
    return reached


@kernel
def search_from(state: State, actor: int, back: int, step_cm: int, nodes: int) -> bool:
    """Seek a path from the track, by way of the point so many waypoints back. The budget pays.

    ``search.counted_cm`` is then what the path would have cost had guesses never led past it.
    """
    search = state.search
    search.start_x_cm, search.start_y_cm = waypoint_at(state, actor, back)
    aside_cm = from_track_sub(state, actor, search.start_x_cm, search.start_y_cm) // SUB
    # A lattice path is longer than the straightened one, by its corners and its ends.
    search.length_cm_max = (search.useful_cm + aside_cm) * 5 // 4 + 4 * step_cm
    search.cells_max = min(nodes, search_nodes_left(state, actor))
    reached = find_way(state, actor, step_cm)
    pay_for_search(state, actor)
    return reached and lead_back(state, actor, back)


@kernel
def wasted_cm(state: State, actor: int, x_cm: int, y_cm: int) -> int:
    """How much a straight walk from some waypoint to a point would have saved, at the most."""
    last_x, last_y = waypoint_at(state, actor, 0)
    walked_cm, wasted = length(x_cm - last_x, y_cm - last_y), 0
    for back in range(1, recent_waypoints(state, actor) + 1):
        x, y = waypoint_at(state, actor, back)
        walked_cm += length(x - last_x, y - last_y)
        wasted, last_x, last_y = max(wasted, walked_cm - length(x_cm - x, y_cm - y)), x, y
    return wasted


@kernel
def retrace(state: State, actor: int) -> bool:
    """Make a path back along the waypoints to the first that sees the goal, if one does."""
    search = state.search
    for back in range(1, recent_waypoints(state, actor) + 1):
        x_cm, y_cm = waypoint_at(state, actor, back)
        if way_open(state, actor, x_cm, y_cm, search.goal_x_cm, search.goal_y_cm):
            set_straight_path(search, x_cm, y_cm, search.goal_x_cm, search.goal_y_cm)
            return lead_back(state, actor, back)
    return False
