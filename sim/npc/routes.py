"""Routes: actors that go round walls, doors and stones, and their turns at the search.

A search runs to its end within one tick, so only the routes and the queues are state. There is a
queue for each size of search, with a budget of its own, and a route that needs a larger search
moves on to the next. So no number of hard requests can hold up an easy one for long.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB, heading_of, length, scale, toward
from ...maps.navigation.graph import Graph, sees
from ...maps.navigation.search import Outcome, find_route, share_region
from ...maps.navigation.workspace import add_disc
from ..codes import EventKind, Kind, Verdict
from ..collision.obstacles import spot_blocked, way_clear
from ..collision.solids import first_solid, list_solids
from ..state import State, emit, position_cm
from ..tables import close_row, has_row, open_row
from ..walking.classic import continue_route, halt, set_goal
from .tables import JAMS_MAX, ROUTE_POINTS_MAX, Purpose

SEARCH_NODES = (0, 96, 2_048, 65_536)
"""For each queue, counted from 1, the most nodes that its search expands. The last gives up."""
WORK_PER_S = (0, 100_000, 60_000, 40_000)
"""Each queue's budget. Testing a leg is one unit of work, and expanding a node is three."""
SETBACKS_MAX = 16
"""A route is given up once it has been planned again this often without getting shorter."""
RETRY_MS = 1_000
"""A follower that found no way waits this long before it searches again, or longer by its cost."""

_FIRST_QUEUE, _LAST_QUEUE = 1, len(SEARCH_NODES) - 1
_NODE_WORK = 3
_PLAN_WORK = 4
_SOLID_ROUNDS_MAX = 8
_SOLIDS_WITHIN_CM = 800  # of one that is in the way; doubled in each round
_SIDESTEP_CM = 10
_PROGRESS_CM = 20
_JAM_AHEAD_CM, _JAM_RADIUS_CM = 50, 40
_CRAWL_SUB_S = 4 * SUB
_RETRY_WORK_PER_MS = 2
_PLANNED_CM_MAX = (1 << 31) - 1
_FOUND, _NO_WAY, _GAVE_UP = int(Outcome.FOUND), int(Outcome.NO_WAY), int(Outcome.GAVE_UP)


@kernel
def _graph_for(state: State, actor: int) -> Graph:
    return (
        state.router.players if state.actors.kind[actor] == Kind.PLAYER else state.router.monsters
    )


@kernel
def is_straight(state: State, actor: int, x0: int, y0: int, x1: int, y1: int) -> bool:
    """``way_clear``, at less cost over many metres of open ground."""
    if not sees(_graph_for(state, actor), x0, y0, x1, y1):
        return False
    return state.solid_index.size == 0 or first_solid(state, actor, x0, y0, x1, y1)[1] == 0


@kernel
def are_connected(state: State, actor: int, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Whether an actor's terrain has a way between two points, doors and stones aside."""
    return share_region(_graph_for(state, actor), state.router.space, (x0, y0), (x1, y1))


@kernel
def request_route(state: State, actor: int, purpose: int, x_cm: int, y_cm: int) -> None:
    """Ask for a route. Until it comes, the actor keeps to any that it has."""
    routes = state.routes
    open_row(routes.rows, actor)
    routes.purpose[actor], routes.goal_x_cm[actor], routes.goal_y_cm[actor] = purpose, x_cm, y_cm
    routes.planned_cm[actor], routes.setbacks[actor] = 0, 0
    routes.queue[actor] = max(routes.queue[actor], _FIRST_QUEUE)


@kernel
def walk(state: State, actor: int, purpose: int, x_cm: int, y_cm: int) -> int:
    """Stop, and set out for a point. Following waits until the walk is over."""
    halt(state, actor)
    close_row(state.routes.rows, actor)
    close_row(state.chases.rows, actor)
    state.brains.closing_in[actor] = 0
    request_route(state, actor, purpose, x_cm, y_cm)
    return Verdict.ACCEPTED


@kernel
def is_walking(state: State, actor: int) -> bool:
    """Whether it is on a route to a fixed point."""
    return has_row(state.routes.rows, actor) and bool(state.routes.purpose[actor] != Purpose.CHASE)


@kernel
def _learn_solids_near(state: State, actor: int, solid: int, within_cm: int) -> None:
    discs, (x, y) = state.crowd.discs, position_cm(state, actor)
    count = list_solids(state, state.solids.x_cm[solid], state.solids.y_cm[solid], within_cm, discs)
    for at in range(0, 3 * count, 3):
        if length(discs[at] - x, discs[at + 1] - y) >= discs[at + 2]:  # it may leave one it is in
            add_disc(state.router.space, discs[at], discs[at + 1], discs[at + 2])


@kernel
def _solid_on_leg(state: State, actor: int, leg: int) -> int:
    xs, ys = state.router.space.path_x_cm, state.router.space.path_y_cm
    return first_solid(state, actor, xs[leg], ys[leg], xs[leg + 1], ys[leg + 1])[1]


@kernel
def _learn_solids(state: State, actor: int, within_cm: int) -> bool:
    """Tell the search of the solids on its path, and of their neighbours. False if none is new."""
    space, solids = state.router.space, state.solids
    known = space.disc_count
    for leg in range(space.path_size - 1):
        solid = _solid_on_leg(state, actor, leg)
        if solid != 0:
            add_disc(space, solids.x_cm[solid], solids.y_cm[solid], solids.radius_cm[solid])
            _learn_solids_near(state, actor, solid, within_cm)
    return space.disc_count > known


@kernel
def search_route(
    state: State, actor: int, start: tuple[int, int], goal: tuple[int, int], nodes_max: int
) -> int:
    """Leave a route in the router's workspace, and give the ``Outcome``.

    Most routes meet no solid, so a search hears only of those that its last answer ran into.
    """
    space = state.router.space
    space.disc_count = space.nodes_used = space.legs_tested = 0
    if spot_blocked(state, actor, goal[0], goal[1]):
        return _NO_WAY
    for jam in range(actor * JAMS_MAX, actor * JAMS_MAX + state.routes.jams[actor]):
        add_disc(space, state.routes.jam_x_cm[jam], state.routes.jam_y_cm[jam], _JAM_RADIUS_CM)
    for doublings in range(_SOLID_ROUNDS_MAX):
        nodes_left = nodes_max - space.nodes_used
        outcome = find_route(_graph_for(state, actor), space, start, goal, nodes_left)
        if outcome != _FOUND or state.solid_index.size == 0:
            return outcome
        if not _learn_solids(state, actor, _SOLIDS_WITHIN_CM << doublings):
            break
    # Past the limits, a route that starts clear will do: it is planned again where it is stopped.
    return _FOUND if _solid_on_leg(state, actor, 0) == 0 else _GAVE_UP


@kernel
def search_work(state: State) -> int:
    """What the latest search cost."""
    space = state.router.space
    return _PLAN_WORK + _NODE_WORK * space.nodes_used + space.legs_tested


@kernel
def _append(state: State, actor: int, x_cm: int, y_cm: int) -> None:
    routes = state.routes
    if routes.size[actor] < ROUTE_POINTS_MAX:
        at = actor * ROUTE_POINTS_MAX + routes.size[actor]
        routes.x_cm[at], routes.y_cm[at] = x_cm, y_cm
        routes.size[actor] += 1


@kernel
def _sidestep(state: State, actor: int, to_x: int, to_y: int) -> None:
    """A clear leg can pass a corner so closely that rounded steps catch on it."""
    x, y = position_cm(state, actor)
    apart_cm = length(to_x - x, to_y - y) + 1
    for turn in range(2):
        aside_cm = _SIDESTEP_CM if (turn + state.routes.setbacks[actor]) % 2 else -_SIDESTEP_CM
        by_x, by_y = (
            x + scale(to_y - y, aside_cm, apart_cm),
            y - scale(to_x - x, aside_cm, apart_cm),
        )
        can_step = way_clear(state, actor, x, y, by_x, by_y)
        if can_step and way_clear(state, actor, by_x, by_y, to_x, to_y):
            _append(state, actor, by_x, by_y)
            return


@kernel
def _set_out(state: State, actor: int) -> None:
    routes, space = state.routes, state.router.space
    routes.size[actor], routes.leg[actor], routes.queue[actor] = 0, 0, 0
    routes.leg_left_cm[actor] = 0
    if routes.stalled[actor] != 0 and not has_row(state.bodies.rows, actor):
        _sidestep(state, actor, space.path_x_cm[1], space.path_y_cm[1])
    routes.stalled[actor] = 0
    for at in range(1, space.path_size):
        _append(state, actor, space.path_x_cm[at], space.path_y_cm[at])
    first = actor * ROUTE_POINTS_MAX
    set_goal(state, actor, routes.x_cm[first], routes.y_cm[first])
    if has_row(state.chases.rows, actor):
        state.chases.has_no_way[actor] = 0


@kernel
def _makes_headway(state: State, actor: int) -> bool:
    """Note the length of the plan just found. False once too many have been no shorter."""
    routes, space, total_cm = state.routes, state.router.space, 1
    xs, ys = space.path_x_cm, space.path_y_cm
    for at in range(1, space.path_size):
        total_cm += length(xs[at] - xs[at - 1], ys[at] - ys[at - 1])
    routes.setbacks[actor] += 0 < routes.planned_cm[actor] < total_cm + _PROGRESS_CM
    routes.planned_cm[actor] = min(total_cm, _PLANNED_CM_MAX)
    return bool(routes.setbacks[actor] < SETBACKS_MAX)


@kernel
def _report_no_way(state: State, actor: int, gave_up: bool, wait_ms: int) -> None:
    """Stop, and tell the game. A follower tells it once, until it has found a way again."""
    close_row(state.routes.rows, actor)
    if state.actors.has_goal[actor] != 0:
        halt(state, actor)
    if has_row(state.brains.rows, actor):
        state.brains.think_tick[actor] = state.totals.tick + wait_ms * state.limits.tick_hz // 1000
    if has_row(state.chases.rows, actor):
        if state.chases.has_no_way[actor] != 0:
            return
        state.chases.has_no_way[actor] = 1
    x_cm, y_cm = position_cm(state, actor)
    state.events[emit(state, EventKind.NO_WAY, actor, x_cm, y_cm)] = gave_up


@kernel
def _plan(state: State, actor: int) -> int:
    """Run the search that a route waits for, and return the work that it took."""
    routes, queue = state.routes, state.routes.queue[actor]
    goal = routes.goal_x_cm[actor], routes.goal_y_cm[actor]
    outcome = search_route(state, actor, position_cm(state, actor), goal, SEARCH_NODES[queue])
    work = search_work(state)
    if outcome == _FOUND and _makes_headway(state, actor):
        _set_out(state, actor)
    elif outcome == _GAVE_UP and queue < _LAST_QUEUE:
        state.routes.queue[actor] = queue + 1
    else:
        gave_up = outcome != _NO_WAY or state.routes.jams[actor] > 0
        _report_no_way(state, actor, gave_up, max(RETRY_MS, work // _RETRY_WORK_PER_MS))
    return work


@kernel
def _check_progress(state: State, actor: int) -> None:
    """Once a second: end a leg that is getting no shorter, as when a body is wedged."""
    actors, routes, (x, y) = state.actors, state.routes, position_cm(state, actor)
    left_cm = length(actors.goal_x_cm[actor] - x, actors.goal_y_cm[actor] - y) + 1
    is_stuck = 0 < routes.leg_left_cm[actor] <= left_cm and actors.speed_sub_s[actor] > _CRAWL_SUB_S
    routes.leg_left_cm[actor] = left_cm
    if is_stuck and not continue_route(state, actor, True):
        halt(state, actor)
        state.events[emit(state, EventKind.ARRIVED, actor, x, y)] = True


@kernel
def _is_running_out(state: State, actor: int) -> bool:
    """Whether it is on the last leg that it has room for, and the route is longer."""
    routes, last = state.routes, (actor + 1) * ROUTE_POINTS_MAX - 1
    if routes.leg[actor] < ROUTE_POINTS_MAX - 1:
        return False
    goal = routes.goal_x_cm[actor], routes.goal_y_cm[actor]
    return (routes.x_cm[last], routes.y_cm[last]) != goal


@kernel
def _note_jam(state: State, actor: int) -> None:
    """The graph is for a point. Where a body is stopped twice, its plans take the gap as closed."""
    routes, (x, y) = state.routes, position_cm(state, actor)
    if routes.setbacks[actor] == 0 or routes.jams[actor] == JAMS_MAX:
        return
    point = actor * ROUTE_POINTS_MAX + routes.leg[actor]
    heading = heading_of(routes.x_cm[point] - x, routes.y_cm[point] - y)
    jam = actor * JAMS_MAX + routes.jams[actor]
    routes.jam_x_cm[jam], routes.jam_y_cm[jam] = toward(x, y, heading, _JAM_AHEAD_CM)
    routes.jams[actor] += 1


@kernel
def _renew(state: State, actor: int) -> None:
    """Ask again for a route that was cut short: by its room, an obstacle, a gate or a push."""
    routes, has_stopped = state.routes, state.actors.has_goal[actor] == 0
    if has_stopped and routes.stalled[actor] == 0:
        routes.planned_cm[actor] = 0  # a push is no setback
    elif has_stopped and has_row(state.bodies.rows, actor):
        _note_jam(state, actor)
    if has_stopped or _is_running_out(state, actor):
        routes.queue[actor] = _FIRST_QUEUE
    elif (state.totals.tick + actor) % state.limits.tick_hz == 0:
        _check_progress(state, actor)


@kernel
def _serve(state: State, queue: int) -> int:
    """Spend a queue's budget, in turn by id. A search may overdraw it, and later ticks repay.

    Returns a bit for each queue that its routes have gone on to.
    """
    routes, searches = state.routes, state.searches
    debt, top = searches.debt[queue] - WORK_PER_S[queue] // state.limits.tick_hz, routes.rows.top
    first = turn = min(searches.turn[queue], top)
    waiting = 0
    for step in range(top):
        actor = first + step if first + step < top else first + step - top
        if debt >= 0:
            break
        if routes.queue[actor] == queue and state.actors.gates[actor] == 0:
            debt, turn = debt + _plan(state, actor), actor + 1
            waiting |= 1 << routes.queue[actor]
    if debt < 0:
        close_row(searches.rows, queue)
    else:
        open_row(searches.rows, queue)
        searches.debt[queue], searches.turn[queue] = debt, turn
    return waiting


@kernel
def plan_routes(state: State) -> None:
    """Renew the routes that need it, and run this tick's searches."""
    routes = state.routes
    if routes.rows.top + state.searches.rows.top == 0:
        return
    waiting = 0  # a bit for each queue that has a route in it
    for actor in range(routes.rows.top):
        if routes.rows.live[actor] != 0 and state.actors.gates[actor] == 0:
            if routes.queue[actor] == 0:
                _renew(state, actor)
            waiting |= 1 << routes.queue[actor]
    for queue in range(_FIRST_QUEUE, _LAST_QUEUE + 1):
        if waiting >> queue & 1 != 0 or has_row(state.searches.rows, queue):
            waiting |= _serve(state, queue)
