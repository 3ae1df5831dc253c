"""The classic movement model: toward a destination, on the ground, at the root motion's speed.

The server, the bots, client prediction and replay all move actors with ``travel``.
"""

from ...kernel import inlined_kernel, kernel
from ...kernel.intmath import SUB, heading_of, length, scale
from ...maps.query.ground import ground_z_sub, prefetch_ground
from ..codes import DESTINATION_CM_MAX, EventKind
from ..collision.obstacles import terrain_for
from ..collision.spots import stand_off
from ..collision.sweep import SLIDES_MAX, SLOWEST_SLIDE, round_lip, sweep
from ..npc.tables import ROUTE_POINTS_MAX
from ..state import State, emit, mark_motion, position_cm, to_cm, to_sub
from ..tables import close_row, has_row

Stride = tuple[int, int, bool]
"""A displacement, and whether it is the last one to the destination."""

_SLIDE_REPORT_TICKS = 4
"""Observers expect a straight line, so they are told of a slide this often."""
_BODY_REACH_CM = 100
"""A platformer is too wide to reach a point by a corner, so stopping this near it will do."""


@inlined_kernel
def put(state: State, actor: int, x_sub: int, y_sub: int) -> None:
    """Set the position to a point that a sweep reached, or to a free one, and stand on it."""
    actors = state.actors
    actors.x_sub[actor], actors.y_sub[actor] = x_sub, y_sub
    actors.z_sub[actor] = ground_z_sub(terrain_for(state, actor), to_cm(x_sub), to_cm(y_sub))


@kernel
def stand_clear(state: State, actor: int) -> None:
    """Before a client is told its position: move that a few centimetres back from a thin wall."""
    if has_row(state.bodies.rows, actor):
        return  # a platformer's client shares the server's arithmetic
    actors, (x_cm, y_cm) = state.actors, position_cm(state, actor)
    to_x, to_y = stand_off(state, actor, x_cm, y_cm)
    dx_sub, dy_sub = (to_x - x_cm) * SUB, (to_y - y_cm) * SUB
    put(state, actor, actors.x_sub[actor] + dx_sub, actors.y_sub[actor] + dy_sub)


@kernel
def set_goal(state: State, actor: int, x_cm: int, y_cm: int) -> None:
    """Face a destination and start toward it."""
    actors = state.actors
    dx, dy = to_sub(x_cm) - actors.x_sub[actor], to_sub(y_cm) - actors.y_sub[actor]
    if dx != 0 or dy != 0:
        actors.heading[actor] = heading_of(dx, dy)
    actors.has_goal[actor] = 1
    actors.goal_x_cm[actor], actors.goal_y_cm[actor] = x_cm, y_cm
    mark_motion(state, actor)


@kernel
def halt(state: State, actor: int) -> None:
    actors = state.actors
    actors.has_goal[actor] = 0
    actors.goal_x_cm[actor], actors.goal_y_cm[actor] = 0, 0
    mark_motion(state, actor)


@kernel
def continue_route(state: State, actor: int, blocked: bool) -> bool:
    """At the end of a leg, take a route's next one or wait for a plan. False if it has arrived."""
    routes = state.routes
    if not has_row(routes.rows, actor):
        return False
    x_cm, y_cm = position_cm(state, actor)
    end = state.actors.goal_x_cm[actor], state.actors.goal_y_cm[actor]
    if blocked and has_row(state.bodies.rows, actor):
        blocked = length(end[0] - x_cm, end[1] - y_cm) > _BODY_REACH_CM
    if not blocked and end == (routes.goal_x_cm[actor], routes.goal_y_cm[actor]):
        close_row(routes.rows, actor)
        return False
    routes.stalled[actor], routes.leg_left_cm[actor] = blocked, 0
    if blocked or routes.leg[actor] + 1 >= routes.size[actor]:
        halt(state, actor)
    else:
        routes.leg[actor] += 1
        at = actor * ROUTE_POINTS_MAX + routes.leg[actor]
        set_goal(state, actor, routes.x_cm[at], routes.y_cm[at])
    return True


@kernel
def _arrive(state: State, actor: int, blocked: bool) -> None:
    if continue_route(state, actor, blocked):
        return
    actors = state.actors
    actors.has_goal[actor] = 0
    actors.goal_x_cm[actor], actors.goal_y_cm[actor] = 0, 0
    if blocked:  # observers foresee an ordinary arrival
        mark_motion(state, actor)
    x_cm, y_cm = position_cm(state, actor)
    state.events[emit(state, EventKind.ARRIVED, actor, x_cm, y_cm)] = blocked


@inlined_kernel
def _aim(state: State, actor: int, step_sub: int) -> Stride:
    actors = state.actors
    dx = to_sub(actors.goal_x_cm[actor]) - actors.x_sub[actor]
    dy = to_sub(actors.goal_y_cm[actor]) - actors.y_sub[actor]
    left = length(dx, dy)
    if left <= step_sub:
        return dx, dy, True
    return scale(dx, step_sub, left), scale(dy, step_sub, left), False


@kernel
def travel(state: State, actor: int, step_sub: int) -> bool:
    """Move an actor up to ``step_sub`` toward its destination, and stop it there. True on a hit."""
    return _take_stride(state, actor, _aim(state, actor, step_sub))


@inlined_kernel
def _take_stride(state: State, actor: int, stride: Stride) -> bool:
    x, y = state.actors.x_sub[actor], state.actors.y_sub[actor]
    dx, dy, last_step = stride
    new_x, new_y, hit = sweep(state, actor, (x, y), (dx, dy), SLIDES_MAX)
    put(state, actor, new_x, new_y)
    if not hit:
        if last_step:
            _arrive(state, actor, False)
    elif last_step or (_stalled(new_x - x, new_y - y, dx, dy) and not _pass_lip(state, actor)):
        _arrive(state, actor, True)
    elif state.totals.tick - state.marks.motion_tick[actor] >= _SLIDE_REPORT_TICKS:
        mark_motion(state, actor)
    return hit


@kernel
def _pass_lip(state: State, actor: int) -> bool:
    """Take an actor that has been stopped round the lip that did it, if one did."""
    if not state.limits.differences.rounds_lips:
        return False
    actors = state.actors
    x, y = actors.x_sub[actor], actors.y_sub[actor]
    way = to_sub(actors.goal_x_cm[actor]) - x, to_sub(actors.goal_y_cm[actor]) - y
    x, y, passed = round_lip(state, actor, (x, y), way)
    put(state, actor, x, y)
    return passed


@kernel
def _stalled(moved_x: int, moved_y: int, wanted_x: int, wanted_y: int) -> bool:
    # A slide at angle a to the step covers cos(a) of it, and cos(a) of that is progress.
    progress = moved_x * wanted_x + moved_y * wanted_y
    wanted = wanted_x * wanted_x + wanted_y * wanted_y
    return progress * SLOWEST_SLIDE * SLOWEST_SLIDE <= wanted


@inlined_kernel
def prefetch_step(state: State, actor: int) -> None:
    """Actors lie scattered over the map, so a step mostly waits for memory unless it asks ahead."""
    if state.actors.has_goal[actor] != 0:
        x_cm, y_cm = position_cm(state, actor)
        prefetch_ground(terrain_for(state, actor), x_cm, y_cm)


@kernel
def _slid_off_track(state: State, actor: int) -> bool:
    """A slide round a wide curve can lead a player farther from its track than its destination."""
    tracks = state.tracks
    if tracks.rows.live[actor] == 0:
        return False
    x_cm, y_cm = position_cm(state, actor)
    return length(x_cm - tracks.x_cm[actor], y_cm - tracks.y_cm[actor]) > DESTINATION_CM_MAX


@kernel
def _is_under_way(state: State, actor: int) -> bool:
    return bool(state.actors.has_goal[actor] != 0 and state.actors.gates[actor] == 0)


@inlined_kernel
def plan_classic(state: State, actor: int) -> Stride:
    """This tick's stride. It depends on no other actor, so it can be worked out ahead."""
    if not _is_under_way(state, actor):
        return 0, 0, False
    return _aim(state, actor, state.actors.speed_sub_s[actor] // state.limits.tick_hz)


@inlined_kernel
def step_classic(state: State, actor: int, stride: Stride) -> None:
    """One tick of movement."""
    if _is_under_way(state, actor):
        x_sub, y_sub = state.actors.x_sub[actor], state.actors.y_sub[actor]
        if _take_stride(state, actor, stride) and _slid_off_track(state, actor):
            put(state, actor, x_sub, y_sub)
            halt(state, actor)
