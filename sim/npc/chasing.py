"""Following by routes: each follower goes to a place of its own beside its target."""

from ...kernel import kernel
from ...kernel.intmath import length
from ..collision.obstacles import spot_blocked
from ..sights import can_follow
from ..state import State, position_cm
from ..tables import close_row, has_row, open_row
from ..walking.classic import halt, set_goal
from .following import follow, has_target
from .places import PLACE_CM, claim, find_place, footing, keep_place, place_of, reach_cm
from .routes import is_straight, request_route
from .tables import Purpose
from .thinking import THINKS_PER_S, rest

STRAIGHT_CM_MAX = 5_000
"""From farther than this, even a straight chase waits its turn at the search."""
DRIFT_CM_MIN = 150
"""A route is planned again when the place has moved this far, and a quarter of its distance."""

_AT_PLACE_CM = 15  # a platformer stops a little short
_WAITING_CM = 2_000  # a follower that has no place comes no nearer


@kernel
def _has_arrived(state: State, actor: int) -> bool:
    (x, y), (to_x, to_y) = position_cm(state, actor), place_of(state, actor)
    return state.actors.has_goal[actor] == 0 and length(to_x - x, to_y - y) <= _AT_PLACE_CM


@kernel
def _is_turn_to_move_up(state: State, actor: int) -> bool:
    """Once a second, a follower that is queueing looks for a nearer place."""
    rounds = state.totals.tick // (state.limits.tick_hz // THINKS_PER_S)
    return (rounds + actor) % THINKS_PER_S == 0


@kernel
def claim_place(state: State, actor: int) -> None:
    """For a follower whose turn it is not: claim the place that it is going to, or stands on."""
    x, y = place_of(state, actor) if state.chases.has_place[actor] else position_cm(state, actor)
    claim(state, x, y)


@kernel
def hold_place(state: State, actor: int) -> None:
    """Before any chaser looks for a place: rest on the one that this one has, or keep it."""
    if state.chases.has_place[actor] == 0:
        return
    (x, y), target = position_cm(state, actor), position_cm(state, state.brains.target[actor])
    is_near = PLACE_CM <= length(target[0] - x, target[1] - y) <= reach_cm(state, actor)
    if is_near and _has_arrived(state, actor):
        close_row(state.chases.rows, actor)
        close_row(state.routes.rows, actor)
        state.brains.closing_in[actor] = 0
        rest(state, actor, 0)
        claim(state, x, y)
    else:
        keep_place(state, actor, target)


@kernel
def _move_up(state: State, actor: int, target: tuple[int, int]) -> None:
    """Trade a place beyond reach for a vacant one, if that is clearly nearer."""
    chases, (x, y) = state.chases, place_of(state, actor)
    held_cm = length(x - target[0], y - target[1])
    if held_cm <= reach_cm(state, actor) or not _is_turn_to_move_up(state, actor):
        return
    held = chases.offset_x_cm[actor], chases.offset_y_cm[actor]
    if find_place(state, actor, target):
        x, y = place_of(state, actor)
        if length(x - target[0], y - target[1]) > max(reach_cm(state, actor), held_cm - PLACE_CM):
            chases.offset_x_cm[actor], chases.offset_y_cm[actor] = held


@kernel
def _head_for(state: State, actor: int, to_x: int, to_y: int) -> None:
    """One that is under way steers straight if it can. One that stands may be caught: it plans."""
    actors, routes, (x, y) = state.actors, state.routes, position_cm(state, actor)
    apart_cm, is_moving = length(to_x - x, to_y - y), actors.has_goal[actor] != 0
    if is_moving and (actors.goal_x_cm[actor], actors.goal_y_cm[actor]) == (to_x, to_y):
        return
    if is_moving and apart_cm <= STRAIGHT_CM_MAX and is_straight(state, actor, x, y, to_x, to_y):
        close_row(routes.rows, actor)
        state.chases.has_no_way[actor] = 0
        set_goal(state, actor, to_x, to_y)
    elif has_row(routes.rows, actor):
        drift_cm = length(to_x - routes.goal_x_cm[actor], to_y - routes.goal_y_cm[actor])
        if drift_cm > max(DRIFT_CM_MIN, apart_cm // 4):
            request_route(state, actor, Purpose.CHASE.value, to_x, to_y)
    elif is_moving or apart_cm > _AT_PLACE_CM:
        request_route(state, actor, Purpose.CHASE.value, to_x, to_y)


@kernel
def close_in(state: State, actor: int) -> None:
    """A chaser's turn: head for its place, finding one first if need be."""
    if state.totals.tick < state.brains.think_tick[actor]:
        return
    (x, y), target = position_cm(state, actor), position_cm(state, state.brains.target[actor])
    if state.chases.has_place[actor] != 0:
        _move_up(state, actor, target)
    if state.chases.has_place[actor] != 0 or find_place(state, actor, target):
        to_x, to_y = place_of(state, actor)
        _head_for(state, actor, to_x, to_y)
        return
    to_x, to_y = footing(state, actor, target)
    if length(to_x - x, to_y - y) > _WAITING_CM or spot_blocked(state, actor, to_x, to_y):
        _head_for(state, actor, to_x, to_y)
    elif state.actors.has_goal[actor] != 0:
        close_row(state.routes.rows, actor)
        halt(state, actor)


@kernel
def start_chase(state: State, actor: int) -> bool:
    """Set a follower going if it is too far off, or too near. Returns whether it is busy."""
    brains, target = state.brains, state.brains.target[actor]
    if not has_target(state, actor):
        follow(state, actor, 0, 0, 0)
        return True
    if not can_follow(state, actor, target):
        if brains.closing_in[actor] != 0:  # the same order again ends the chase, and it waits
            follow(state, actor, target, brains.far_cm[actor], brains.near_cm[actor])
        return False
    (x, y), (target_x, target_y) = position_cm(state, actor), position_cm(state, target)
    apart_cm = length(target_x - x, target_y - y)
    if brains.closing_in[actor] == 0:
        is_underfoot = apart_cm < PLACE_CM and state.actors.has_goal[target] == 0
        if apart_cm <= max(brains.far_cm[actor], reach_cm(state, actor)) and not is_underfoot:
            return False
        brains.closing_in[actor], brains.think_tick[actor] = 1, 0
        open_row(state.chases.rows, actor)
    return True
