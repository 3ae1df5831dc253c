"""The order to follow, and how rules without ``routes`` carry it out: by a short search."""

from ...kernel import kernel
from ...kernel.intmath import TURN, heading_of, length, mix32, toward
from ..codes import FOLLOW_CM_MAX, Verdict
from ..collision.obstacles import way_clear
from ..state import State, position_cm
from ..tables import close_row, has_row, open_row
from ..validator.search import CELLS_MAX, find_way
from ..walking.classic import halt, set_goal
from .thinking import drop_if_idle, pause, rest, travel_ms

SEARCHES_PER_ROUND_MAX = 4
"""Path searches in one round. Further followers head straight on, and try again later."""

_SEARCH_STEP_CM = 100
_RETRY_MS = 2_000
_FANNING = TURN // 8  # followers come to rest within this angle of their line of approach


@kernel
def follow(state: State, actor: int, target: int, far_cm: int, near_cm: int) -> int:
    """Start to follow a target or, if it is 0, stop."""
    brains = state.brains
    known = target != actor and has_row(state.actors.rows, target)
    if target != 0 and not (known and 0 <= near_cm <= far_cm <= FOLLOW_CM_MAX):
        return Verdict.IGNORED
    open_row(brains.rows, actor)
    ends_walk = target != 0 and has_row(state.routes.rows, actor)
    if brains.closing_in[actor] != 0 or ends_walk:
        halt(state, actor)
        close_row(state.routes.rows, actor)
        close_row(state.chases.rows, actor)
    brains.target[actor], brains.target_serial[actor] = target, state.actors.serial[target]
    brains.far_cm[actor], brains.near_cm[actor] = (far_cm, near_cm) if known else (0, 0)
    brains.closing_in[actor], brains.think_tick[actor] = 0, 0
    drop_if_idle(state, actor)
    return Verdict.ACCEPTED


@kernel
def has_target(state: State, actor: int) -> bool:
    """Whether it follows an actor that is still there."""
    target = state.brains.target[actor]
    is_there = has_row(state.actors.rows, target)
    return bool(is_there and state.actors.serial[target] == state.brains.target_serial[actor])


@kernel
def _place_beside(state: State, actor: int, target: int) -> tuple[int, int]:
    """Where a follower aims: on its own side of the target, and within sight of it."""
    x, y = position_cm(state, actor)
    target_x, target_y = position_cm(state, target)
    # The choice is by serial alone, so that a follower does not zigzag from round to round.
    own, near_cm = mix32(state.actors.serial[actor]), state.brains.near_cm[actor]
    distance_cm = near_cm * 3 // 8 + own % (near_cm * 5 // 8 + 1)
    heading = heading_of(x - target_x, y - target_y) + (own >> 16) % (2 * _FANNING) - _FANNING
    to_x, to_y = toward(target_x, target_y, heading, distance_cm)
    if way_clear(state, actor, target_x, target_y, to_x, to_y):
        return to_x, to_y
    return target_x, target_y


@kernel
def _head_for(state: State, actor: int, to_x: int, to_y: int) -> None:
    """Go straight for a point or, if something is in the way, for the first corner of a path."""
    search = state.search
    x, y = position_cm(state, actor)
    if state.watch.searches < SEARCHES_PER_ROUND_MAX and not way_clear(
        state, actor, x, y, to_x, to_y
    ):
        state.watch.searches += 1
        search.start_x_cm, search.start_y_cm = x, y
        search.goal_x_cm, search.goal_y_cm = to_x, to_y
        search.length_cm_max, search.cells_max = 1 << 30, CELLS_MAX
        find_way(state, actor, _SEARCH_STEP_CM)
        if search.path_size < 2:
            pause(state, actor, _RETRY_MS)
            return
        to_x, to_y = search.path_x_cm[1], search.path_y_cm[1]
        pause(state, actor, min(travel_ms(state, actor, length(to_x - x, to_y - y)), _RETRY_MS))
    actors = state.actors
    if actors.has_goal[actor] == 0 or (actors.goal_x_cm[actor], actors.goal_y_cm[actor]) != (
        to_x,
        to_y,
    ):
        set_goal(state, actor, to_x, to_y)


@kernel
def keep_up(state: State, actor: int) -> bool:
    """One round for a follower. Returns whether it is busy following."""
    brains, target = state.brains, state.brains.target[actor]
    if not has_target(state, actor):
        follow(state, actor, 0, 0, 0)
        return True
    x, y = position_cm(state, actor)
    target_x, target_y = position_cm(state, target)
    apart_cm = length(target_x - x, target_y - y)
    if brains.closing_in[actor] == 0 and apart_cm > brains.far_cm[actor]:
        brains.closing_in[actor], brains.think_tick[actor] = 1, 0
    if brains.closing_in[actor] == 0:
        return False
    if apart_cm <= brains.near_cm[actor]:
        brains.closing_in[actor] = 0
        rest(state, actor, 0)
    elif state.totals.tick >= brains.think_tick[actor]:
        to_x, to_y = _place_beside(state, actor, target)
        _head_for(state, actor, to_x, to_y)
    return True
