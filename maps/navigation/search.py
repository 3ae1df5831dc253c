"""The search: A* over the graph, guided by landmarks, in integers, with ties in a fixed order.

Two points that see no region in common have no route, which takes no search to tell. Where a disc
cuts a link, and in a graph without links, a node tries every node within reach instead.
"""

from enum import IntEnum

from ...kernel import inlined_kernel, kernel
from ...kernel.heap import heap_pop, heap_push
from ...kernel.intmath import length
from ..query.blocking import cell_blocked, point_blocked
from .graph import LANDMARKS, REACH_CM, Graph, has_links, list_near, sees
from .straightening import straighten
from .workspace import FIRST_RING, GOAL, RING_NODES, START, Workspace, leg_clear, misses_discs

_NODE_BITS = 28
_NO_REGION = 1 << 40
_FAR_CM = 1 << 40
_HASTE_BITS = 5  # estimates count a 32nd more: routes at most that much longer, found far sooner
_SHORT_SEARCH_NODES = 512
_LEGS_PER_NODE = 6


class Outcome(IntEnum):
    FOUND = 0
    NO_WAY = 1
    GAVE_UP = 2


@inlined_kernel
def _point(graph: Graph, space: Workspace, node: int) -> tuple[int, int]:
    own = node - len(graph.x_cm)
    if own < 0:
        return graph.x_cm[node], graph.y_cm[node]
    return space.own_x_cm[own], space.own_y_cm[own]


@inlined_kernel
def _estimate_cm(graph: Graph, space: Workspace, node: int) -> int:
    """No route to the goal is shorter than the straight line, or than a landmark's difference."""
    x, y = _point(graph, space, node)
    least = length(space.own_x_cm[GOAL] - x, space.own_y_cm[GOAL] - y)
    if node < len(graph.region) and graph.region[node] == space.region:
        ours, goals = graph.landmark_cm, space.goal_landmark_cm
        for landmark in range(LANDMARKS):
            least = max(least, abs(ours[node * LANDMARKS + landmark] - goals[landmark]))
    return least + (least >> _HASTE_BITS)


@inlined_kernel
def _improves(graph: Graph, space: Workspace, node: int, cost_cm: int) -> bool:
    """A ring's node may be opened again: with no landmarks, it is often closed too early."""
    if space.visited[node] < space.visit:
        return True
    may_open = space.visited[node] == space.visit or node >= len(graph.x_cm)
    return bool(may_open and cost_cm < space.cost_cm[node])


@kernel
def _open(graph: Graph, space: Workspace, node: int, parent: int, cost_cm: int) -> None:
    if space.heap_size == len(space.heap):
        space.is_full = 1
        return
    space.visited[node], space.cost_cm[node], space.parent[node] = space.visit, cost_cm, parent
    total_cm = cost_cm + _estimate_cm(graph, space, node)
    heap_push(space.heap, space.heap_size, total_cm << _NODE_BITS | node)
    space.heap_size += 1


@kernel
def _grazes(graph: Graph, space: Workspace, node: int, dx: int, dy: int) -> bool:
    """A taut route meets a ring only along it: within about 22 degrees. Other nodes all pass."""
    own = node - len(graph.x_cm)
    if own < FIRST_RING:
        return True
    disc = (own - FIRST_RING) // RING_NODES
    out_x = space.own_x_cm[own] - space.disc_x_cm[disc]
    out_y = space.own_y_cm[own] - space.disc_y_cm[disc]
    return bool(7 * (out_x * dx + out_y * dy) ** 2 <= (out_x**2 + out_y**2) * (dx * dx + dy * dy))


@kernel
def _try_leg(graph: Graph, space: Workspace, node: int, other: int) -> None:
    (x, y), (to_x, to_y) = _point(graph, space, node), _point(graph, space, other)
    dx, dy = to_x - x, to_y - y
    if dx * dx + dy * dy > REACH_CM**2:
        return
    is_end = node == len(graph.x_cm) + START or other == len(graph.x_cm) + GOAL  # may be in a ring
    if not (
        is_end or (_grazes(graph, space, node, dx, dy) and _grazes(graph, space, other, dx, dy))
    ):
        return
    cost_cm = space.cost_cm[node] + length(dx, dy) + 1
    if _improves(graph, space, other, cost_cm) and leg_clear(graph, space, x, y, to_x, to_y):
        _open(graph, space, other, node, cost_cm)


@kernel
def _try_own_nodes(graph: Graph, space: Workspace, node: int) -> None:
    (x, y), nodes = _point(graph, space, node), len(graph.x_cm)
    _try_leg(graph, space, node, nodes + GOAL)
    for disc in range(space.disc_count):
        away_cm = max(abs(space.disc_x_cm[disc] - x), abs(space.disc_y_cm[disc] - y))
        if away_cm <= REACH_CM + space.disc_radius_cm[disc]:
            for step in range(RING_NODES):
                _try_leg(graph, space, node, nodes + FIRST_RING + disc * RING_NODES + step)


@kernel
def _try_all_near(graph: Graph, space: Workspace, node: int) -> None:
    x, y = _point(graph, space, node)
    for at in range(list_near(graph, x, y, space.near)):
        _try_leg(graph, space, node, space.near[at])
    _try_own_nodes(graph, space, node)


@kernel
def _is_near_disc(space: Workspace, x: int, y: int) -> bool:
    for disc in range(space.disc_count):
        away_cm = max(abs(space.disc_x_cm[disc] - x), abs(space.disc_y_cm[disc] - y))
        if away_cm <= REACH_CM + space.disc_radius_cm[disc]:
            return True
    return False


@kernel
def _links_hold(graph: Graph, space: Workspace, node: int) -> bool:
    """Whether a node has links, and no disc cuts any of them."""
    if node >= len(graph.first_link) - 1:
        return False
    x, y = graph.x_cm[node], graph.y_cm[node]
    if _is_near_disc(space, x, y):
        for link in range(graph.first_link[node], graph.first_link[node + 1]):
            other = graph.links[link]
            if not misses_discs(space, x, y, graph.x_cm[other], graph.y_cm[other]):
                return False
    return True


@kernel
def _expand(graph: Graph, space: Workspace, node: int) -> None:
    if not _links_hold(graph, space, node):
        _try_all_near(graph, space, node)
        return
    cost_cm = space.cost_cm[node]
    for link in range(graph.first_link[node], graph.first_link[node + 1]):
        if _improves(graph, space, graph.links[link], cost_cm + graph.link_cm[link]):
            _open(graph, space, graph.links[link], node, cost_cm + graph.link_cm[link])
    if space.sees_goal[node] == space.visit:
        _try_own_nodes(graph, space, node)


@kernel
def _list_seen(graph: Graph, space: Workspace, own: int) -> int:
    """List the nodes that the start sees in ``near``, or the goal in ``by_goal``; count them."""
    x, y, found = space.own_x_cm[own], space.own_y_cm[own], 0
    nodes = space.near if own == START else space.by_goal
    count = list_near(graph, x, y, nodes)
    space.legs_tested += count
    for at in range(count):
        if sees(graph, x, y, graph.x_cm[nodes[at]], graph.y_cm[nodes[at]]):
            nodes[found] = nodes[at]
            found += 1
    return found


@kernel
def _measure_goal(graph: Graph, space: Workspace, count: int) -> None:
    """Find the goal's distance from each landmark, by the nodes that it sees."""
    goals = space.goal_landmark_cm
    for landmark in range(LANDMARKS):
        goals[landmark] = _FAR_CM
    for at in range(count):
        node = space.by_goal[at]
        if graph.region[node] == space.region:
            dx, dy = (
                space.own_x_cm[GOAL] - graph.x_cm[node],
                space.own_y_cm[GOAL] - graph.y_cm[node],
            )
            leg_cm = length(dx, dy)
            for landmark in range(LANDMARKS):
                by_node_cm = graph.landmark_cm[node * LANDMARKS + landmark] + leg_cm
                goals[landmark] = min(goals[landmark], by_node_cm)


@kernel
def _join_ends(graph: Graph, space: Workspace) -> None:
    """Choose the largest region that both ends see, and open the start's nodes in it."""
    by_goal, by_start = _list_seen(graph, space, GOAL), _list_seen(graph, space, START)
    for at in range(by_goal):
        node = space.by_goal[at]
        space.sees_goal[node] = space.region_sees_goal[graph.region[node]] = space.visit
    for at in range(by_start):
        if space.region_sees_goal[graph.region[space.near[at]]] == space.visit:
            space.region = min(space.region, graph.region[space.near[at]])
    _measure_goal(graph, space, by_goal)
    x, y = space.own_x_cm[START], space.own_y_cm[START]
    for at in range(by_start):
        node = space.near[at]
        to_x, to_y = graph.x_cm[node], graph.y_cm[node]
        if graph.region[node] == space.region and misses_discs(space, x, y, to_x, to_y):
            _open(graph, space, node, len(graph.x_cm) + START, length(to_x - x, to_y - y) + 1)


@kernel
def _begin(graph: Graph, space: Workspace, start: tuple[int, int], goal: tuple[int, int]) -> None:
    space.own_x_cm[START], space.own_y_cm[START] = start
    space.own_x_cm[GOAL], space.own_y_cm[GOAL] = goal
    space.visit += 2
    space.heap_size, space.is_full, space.region = 0, 0, _NO_REGION
    first = len(graph.x_cm) + START
    space.visited[first], space.cost_cm[first] = space.visit + 1, 0
    if has_links(graph):
        _join_ends(graph, space)
        _try_own_nodes(graph, space, first)
    else:
        _try_all_near(graph, space, first)


@kernel
def _search(
    graph: Graph, space: Workspace, start: tuple[int, int], goal: tuple[int, int], nodes_max: int
) -> int:
    _begin(graph, space, start, goal)
    nodes_left = nodes_max
    while space.heap_size > 0 and space.is_full == 0:
        node = heap_pop(space.heap, space.heap_size) & ((1 << _NODE_BITS) - 1)
        space.heap_size -= 1
        if node == len(graph.x_cm) + GOAL:
            return Outcome.FOUND.value
        if space.visited[node] == space.visit:
            if nodes_left <= 0:
                return Outcome.GAVE_UP.value
            space.visited[node] = space.visit + 1
            legs_before = space.legs_tested
            _expand(graph, space, node)
            # Among shapes, a node whose links a disc cuts can cost hundreds of times the usual.
            cost = 1 + (space.legs_tested - legs_before) // _LEGS_PER_NODE * has_links(graph)
            nodes_left, space.nodes_used = nodes_left - cost, space.nodes_used + cost
    return Outcome.GAVE_UP.value if space.is_full != 0 else Outcome.NO_WAY.value


@kernel
def _search_both_ways(
    graph: Graph, space: Workspace, start: tuple[int, int], goal: tuple[int, int], nodes_max: int
) -> int:
    """Where regions cannot tell that the goal is shut in, a short search from it can."""
    short = min(nodes_max // 2, _SHORT_SEARCH_NODES)
    outcome = _search(graph, space, start, goal, short)
    if outcome != Outcome.GAVE_UP.value:
        return outcome
    may_reverse = not point_blocked(graph.terrain, start[0], start[1])  # a solid can only be left
    if may_reverse and _search(graph, space, goal, start, short) == Outcome.NO_WAY.value:
        return Outcome.NO_WAY.value
    return _search(graph, space, start, goal, nodes_max)


@kernel
def _trace_back(graph: Graph, space: Workspace) -> None:
    nodes = len(graph.x_cm)
    size, node = 1, nodes + GOAL
    while node != nodes + START:
        size, node = size + 1, space.parent[node]
    space.path_size, node = size, nodes + GOAL
    for at in range(size - 1, -1, -1):
        space.path_x_cm[at], space.path_y_cm[at] = _point(graph, space, node)
        node = space.parent[node]


@kernel
def share_region(
    graph: Graph, space: Workspace, start: tuple[int, int], goal: tuple[int, int]
) -> bool:
    """Whether the terrain has a way between two points. Without links, only a straight one."""
    if sees(graph, start[0], start[1], goal[0], goal[1]):
        return True
    _begin(graph, space, start, goal)
    return space.region != _NO_REGION


@kernel
def find_route(
    graph: Graph, space: Workspace, start: tuple[int, int], goal: tuple[int, int], nodes_max: int
) -> int:
    """Search round the terrain and the workspace's discs, and give the ``Outcome``.

    It expands at most ``nodes_max`` nodes, and up to as many again where regions cannot help.
    """
    (x0, y0), (x1, y1) = start, goal
    if cell_blocked(graph.terrain, x0, y0) or point_blocked(graph.terrain, x1, y1):
        return Outcome.NO_WAY.value
    if leg_clear(graph, space, x0, y0, x1, y1):
        space.path_x_cm[0], space.path_y_cm[0] = start
        space.path_x_cm[1], space.path_y_cm[1] = goal
        space.path_size = 2
        return Outcome.FOUND.value
    if has_links(graph) and space.disc_count == 0:
        outcome = _search(graph, space, start, goal, nodes_max)
    else:
        outcome = _search_both_ways(graph, space, start, goal, nodes_max)
    if outcome == Outcome.FOUND.value:
        _trace_back(graph, space)
        straighten(graph, space)
    return outcome
