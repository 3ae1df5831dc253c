"""Three ways to find a short path round an obstacle. Every leg of each has passed ``way_open``.

Clients report every 300 ms, so an honest one often turns up where no straight line leads. A* on a
lattice finds a way round, and straightening it gives a length that the client cannot have beaten
by much. Sliding along walls, as a client does, finds gaps that no lattice would. The map's
navigation graph leads out of a narrow place to one that is too far for a fine lattice.
"""

import numpy as np

from ...kernel import kernel
from ...kernel.heap import heap_pop, heap_push
from ...kernel.intmath import SUB, length, scale
from ...maps.navigation.search import Outcome
from ..collision.sweep import SLIDES_MAX, sweep
from ..npc.routes import search_route, search_work
from ..state import Search, State, to_cm, to_sub
from . import tuning
from .slips import way_open
from .tables import WAYPOINTS_MAX

RADIUS_NODES = 32
CELLS_MAX = tuning.NODES_MAX
"""The limit of one search, for monsters too."""
NOWHERE, AT_GOAL = -1, -2
"""Where a search for a waypoint can end, other than at one."""
_SIDE = 2 * RADIUS_NODES + 1
_START = RADIUS_NODES * _SIDE + RADIUS_NODES
_NODE_BITS = 13
_KNOWN_GAPS = 1_024
_PATH_MAX = tuning.APPEAL_NODES_MAX + WAYPOINTS_MAX + 2


def make_search() -> Search:
    return Search(
        visited=np.zeros(_SIDE * _SIDE, np.int64),
        cost_cm=np.zeros(_SIDE * _SIDE, np.int32),
        parent=np.zeros(_SIDE * _SIDE, np.int32),
        heap=np.zeros(8 * tuning.APPEAL_NODES_MAX + 1, np.int64),
        path_x_cm=np.zeros(_PATH_MAX, np.int32),
        path_y_cm=np.zeros(_PATH_MAX, np.int32),
        best_x_cm=np.zeros(_PATH_MAX, np.int32),
        best_y_cm=np.zeros(_PATH_MAX, np.int32),
        known_gaps=np.zeros(_KNOWN_GAPS, np.int64),
    )


@kernel
def _node_point(search: Search, node: int) -> tuple[int, int]:
    if node == _START:
        return search.start_x_cm, search.start_y_cm
    row, column = divmod(node, _SIDE)
    return search.origin_x_cm + column * search.step_cm, search.origin_y_cm + row * search.step_cm


@kernel
def _expand(state: State, actor: int, node: int) -> None:
    """Open a node's neighbours. ``visited`` is ``visit`` when open, and one more when closed."""
    search = state.search
    row, column = divmod(node, _SIDE)
    x, y = _node_point(search, node)
    for next_row in range(max(row - 1, 0), min(row + 2, _SIDE)):
        for next_column in range(max(column - 1, 0), min(column + 2, _SIDE)):
            near = next_row * _SIDE + next_column
            if search.visited[near] > search.visit:
                continue
            near_x, near_y = _node_point(search, near)
            cost = search.cost_cm[node] + length(near_x - x, near_y - y)
            if search.visited[near] == search.visit and search.cost_cm[near] <= cost:
                continue
            estimate = cost + length(search.goal_x_cm - near_x, search.goal_y_cm - near_y)
            if estimate <= search.length_cm_max and way_open(state, actor, x, y, near_x, near_y):
                search.visited[near], search.cost_cm[near] = search.visit, cost
                search.parent[near] = node
                heap_push(search.heap, search.heap_size, estimate << _NODE_BITS | near)
                search.heap_size += 1


@kernel
def _begin(search: Search, step_cm: int) -> None:
    """Lay a lattice round the start, and open the start."""
    assert search.cells_max <= tuning.APPEAL_NODES_MAX, "the heap has no room for so long a search"
    search.step_cm = step_cm
    search.origin_x_cm = (search.start_x_cm // step_cm - RADIUS_NODES) * step_cm + step_cm // 2
    search.origin_y_cm = (search.start_y_cm // step_cm - RADIUS_NODES) * step_cm + step_cm // 2
    search.visit += 2
    search.heap[0], search.heap_size, search.nodes_used, search.cost_cm[_START] = _START, 1, 0, 0


@kernel
def _close_next(search: Search) -> int:
    """The most promising open node, or -1 if there is none."""
    while search.heap_size > 0:
        node = heap_pop(search.heap, search.heap_size) & ((1 << _NODE_BITS) - 1)
        search.heap_size -= 1
        if search.visited[node] <= search.visit:
            search.visited[node] = search.visit + 1
            search.nodes_used += 1
            return node
    return -1


@kernel
def _explore(state: State, actor: int) -> tuple[bool, int]:
    """A*. Whether the goal was reached, and the node that sees it or else is closest to it."""
    search = state.search
    closest, closest_cm = _START, 1 << 40
    for _ in range(search.cells_max):
        node = _close_next(search)
        if node < 0:
            break
        x, y = _node_point(search, node)
        goal_x, goal_y = search.goal_x_cm, search.goal_y_cm
        left_cm = length(goal_x - x, goal_y - y)
        if left_cm <= 2 * search.step_cm and way_open(state, actor, x, y, goal_x, goal_y):
            return True, node
        if left_cm < closest_cm:
            closest, closest_cm = node, left_cm
        _expand(state, actor, node)
    return False, closest


@kernel
def _trace_back(search: Search, last: int) -> None:
    size, node = 1, last
    while node != _START:
        size, node = size + 1, search.parent[node]
    search.path_size, node = size, last
    for at in range(size - 1, -1, -1):
        search.path_x_cm[at], search.path_y_cm[at] = _node_point(search, node)
        node = search.parent[node]


@kernel
def _append(search: Search, x_cm: int, y_cm: int) -> None:
    search.path_x_cm[search.path_size], search.path_y_cm[search.path_size] = x_cm, y_cm
    search.path_size += 1


@kernel
def set_straight_path(search: Search, x0: int, y0: int, x1: int, y1: int) -> None:
    search.path_x_cm[0], search.path_y_cm[0], search.path_size = x0, y0, 1
    _append(search, x1, y1)


@kernel
def _sees(state: State, actor: int, first: int, second: int) -> bool:
    xs, ys = state.search.path_x_cm, state.search.path_y_cm
    return way_open(state, actor, xs[first], ys[first], xs[second], ys[second])


@kernel
def _skip_corners(state: State, actor: int) -> None:
    """Drop each corner whose neighbours see each other."""
    search = state.search
    kept = 0
    for at in range(1, search.path_size):
        if at == search.path_size - 1 or not _sees(state, actor, kept, at + 1):
            kept += 1
            search.path_x_cm[kept] = search.path_x_cm[at]
            search.path_y_cm[kept] = search.path_y_cm[at]
    search.path_size = kept + 1


@kernel
def _pull(state: State, actor: int, at: int, toward: int) -> None:
    """Slide a corner along one of its legs for as long as both legs stay clear."""
    xs, ys = state.search.path_x_cm, state.search.path_y_cm
    dx, dy = xs[toward] - xs[at], ys[toward] - ys[at]
    for halvings in range(1, tuning.TIGHTEN_STEPS + 1):
        x, y = xs[at], ys[at]
        xs[at], ys[at] = x + scale(dx, 1, 1 << halvings), y + scale(dy, 1, 1 << halvings)
        if not (_sees(state, actor, at - 1, at) and _sees(state, actor, at, at + 1)):
            xs[at], ys[at] = x, y


@kernel
def _tighten(state: State, actor: int) -> None:
    for at in range(1, min(state.search.path_size - 1, tuning.TIGHTENED_CORNERS_MAX + 1)):
        _pull(state, actor, at, at + 1)
        _pull(state, actor, at, at - 1)


@kernel
def straighten(state: State, actor: int) -> None:
    """Shorten the search's path, keeping its ends and every leg clear."""
    for _ in range(2):
        _skip_corners(state, actor)
        _tighten(state, actor)


@kernel
def find_way(state: State, actor: int, step_cm: int) -> bool:
    """Search from the search's start to its goal, and leave the path in it.

    Returns whether the path reaches the goal; if not, it leads as close as was found.
    """
    search = state.search
    _begin(search, step_cm)
    reached, last = _explore(state, actor)
    _trace_back(search, last)
    if reached:
        _append(search, search.goal_x_cm, search.goal_y_cm)
    straighten(state, actor)
    return reached


@kernel
def waypoint_at(state: State, actor: int, back: int) -> tuple[int, int]:
    """The point so many waypoints back; 0 is the track itself."""
    tracks, at = state.tracks, actor * WAYPOINTS_MAX + back - 1
    assert 0 <= back <= tracks.waypoints[actor], "the track has no such waypoint"
    if back == 0:
        return tracks.x_cm[actor], tracks.y_cm[actor]
    return tracks.waypoint_x_cm[at], tracks.waypoint_y_cm[at]


@kernel
def _waypoint_in_sight(state: State, actor: int, node: int) -> int:
    """How far back a waypoint is that a node sees, or -1. Nodes but the start try only two."""
    search, count = state.search, state.tracks.waypoints[actor] + 1
    x, y = _node_point(search, node)
    nearest, nearest_cm = -1, 1 << 40
    for back in range(count):
        to_x, to_y = waypoint_at(state, actor, back)
        away_cm = length(to_x - x, to_y - y)
        onward_cm = length(search.goal_x_cm - to_x, search.goal_y_cm - to_y)
        if search.cost_cm[node] + away_cm + onward_cm <= search.useful_cm:
            if away_cm < nearest_cm:
                nearest, nearest_cm = back, away_cm
            its_turn = node == _START or back == search.nodes_used % count
            if its_turn and way_open(state, actor, x, y, to_x, to_y):
                return back
    to_x, to_y = waypoint_at(state, actor, max(0, nearest))
    return nearest if nearest >= 0 and way_open(state, actor, x, y, to_x, to_y) else -1


@kernel
def find_way_to_waypoint(state: State, actor: int, step_cm: int, goal_counts: bool) -> int:
    """Search from the start toward the goal, as far as any waypoint that is usefully on the way.

    Returns how far back that waypoint is, leaving the path to it in the search. Otherwise NOWHERE
    or, if the goal counts and has come in sight first, AT_GOAL.
    """
    search = state.search
    _begin(search, step_cm)
    for _ in range(search.cells_max):
        node = _close_next(search)
        if node < 0:
            break
        back = _waypoint_in_sight(state, actor, node)
        if back >= 0:
            _trace_back(search, node)
            to_x, to_y = waypoint_at(state, actor, back)
            _append(search, to_x, to_y)
            straighten(state, actor)
            return back
        x, y = _node_point(search, node)
        if goal_counts and way_open(state, actor, x, y, search.goal_x_cm, search.goal_y_cm):
            return AT_GOAL
        _expand(state, actor, node)
    return NOWHERE


@kernel
def path_length_cm(search: Search) -> int:
    xs, ys = search.path_x_cm, search.path_y_cm
    total = 0
    for at in range(1, search.path_size):
        total += length(xs[at] - xs[at - 1], ys[at] - ys[at - 1])
    return total


@kernel
def _append_if_seen(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Extend the search's path, if its end sees the point."""
    search, last = state.search, state.search.path_size - 1
    if not way_open(state, actor, search.path_x_cm[last], search.path_y_cm[last], x_cm, y_cm):
        return False
    _append(search, x_cm, y_cm)
    return True


@kernel
def _slide_step(
    state: State, actor: int, start_sub: tuple[int, int], delta_sub: tuple[int, int]
) -> tuple[int, int]:
    """Sweep one step, and put each of its corners on the path. Returns where the path now ends."""
    x, y = start_sub
    for slides in range(SLIDES_MAX + 1):
        to_x, to_y, hit = sweep(state, actor, start_sub, delta_sub, slides)
        if not _append_if_seen(state, actor, to_cm(to_x), to_cm(to_y)):
            break
        x, y = to_x, to_y
        if not hit:
            break
    return x, y


@kernel
def slide_toward(
    state: State, actor: int, start: tuple[int, int], aim: tuple[int, int], goal: tuple[int, int]
) -> bool:
    """Run from a start toward an aim until a goal is in sight, leaving the path in the search."""
    search = state.search
    search.path_x_cm[0], search.path_y_cm[0] = start
    search.path_size, search.nodes_used = 1, 0
    step_sub = state.actors.speed_sub_s[actor] * tuning.SLIDE_STEP_MS // 1000
    step_sub = max(step_sub, tuning.SLIDE_STEP_CM_MIN * SUB)
    x, y = to_sub(start[0]), to_sub(start[1])
    reached = False
    while search.nodes_used < min(tuning.SLIDE_STEPS_MAX, search.cells_max):
        search.nodes_used += 1
        dx, dy = to_sub(aim[0]) - x, to_sub(aim[1]) - y
        left = max(length(dx, dy), step_sub)
        delta = scale(dx, step_sub, left), scale(dy, step_sub, left)
        to_x, to_y = _slide_step(state, actor, (x, y), delta)
        reached = _append_if_seen(state, actor, goal[0], goal[1])
        if reached or length(to_x - x, to_y - y) * tuning.SLOWEST_SLIDE < step_sub:
            break
        x, y = to_x, to_y
    straighten(state, actor)
    return reached


@kernel
def find_way_by_graph(state: State, actor: int, start: tuple[int, int]) -> bool:
    """Search from a point to the search's goal, and leave the path in it."""
    search, space = state.search, state.router.space
    goal = search.goal_x_cm, search.goal_y_cm
    outcome = search_route(state, actor, start, goal, search.cells_max)
    search.nodes_used = search_work(state)
    if outcome != Outcome.FOUND or space.path_size > WAYPOINTS_MAX:
        return False
    search.path_x_cm[0], search.path_y_cm[0] = start
    search.path_size = 1
    for at in range(1, space.path_size):
        if not _append_if_seen(state, actor, space.path_x_cm[at], space.path_y_cm[at]):
            break
    return search.path_size == space.path_size


@kernel
def reverse_path(state: State) -> None:
    xs, ys, size = state.search.path_x_cm, state.search.path_y_cm, state.search.path_size
    for at in range(size // 2):
        other = size - 1 - at
        xs[at], xs[other] = xs[other], xs[at]
        ys[at], ys[other] = ys[other], ys[at]
