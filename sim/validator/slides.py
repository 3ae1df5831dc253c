"""Finding a path by sliding, as a client that shares the server's step does.

Such a client is a point, and walls funnel it through slits that no lattice would find.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB, length, scale
from ..collision.obstacles import way_clear
from ..collision.sweep import SLIDES_MAX, sweep
from ..state import State, to_cm, to_sub
from .search import pull_taut

_STEPS_MAX = 80
_STEP_CM_MIN = 8
_STEP_MS = 40
_SLOWEST_SLIDE = 16
"""A slide that makes less than one part in this of its step has ended."""


@kernel
def _add_waypoint(state: State, actor: int, x_cm: int, y_cm: int) -> bool:
    """Extend the search's path, if its end sees the point."""
    search, last = state.search, state.search.path_size - 1
    if not way_clear(state, actor, search.path_x_cm[last], search.path_y_cm[last], x_cm, y_cm):
        return False
    search.path_x_cm[last + 1], search.path_y_cm[last + 1] = x_cm, y_cm
    search.path_size += 1
    return True


@kernel
def _step(
    state: State, actor: int, start_sub: tuple[int, int], delta_sub: tuple[int, int]
) -> tuple[int, int]:
    """Sweep one step, and put each of its corners on the path. Returns where the path now ends."""
    x, y = start_sub
    for slides in range(SLIDES_MAX + 1):
        to_x, to_y, hit = sweep(state, actor, start_sub, delta_sub, slides)
        if not _add_waypoint(state, actor, to_cm(to_x), to_cm(to_y)):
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
    search.path_size, search.cells_used = 1, 0
    step_sub = max(_STEP_CM_MIN * SUB, state.actors.speed_sub_s[actor] * _STEP_MS // 1000)
    x, y = to_sub(start[0]), to_sub(start[1])
    reached = False
    while search.cells_used < min(_STEPS_MAX, search.cells_max):
        search.cells_used += 1
        dx, dy = to_sub(aim[0]) - x, to_sub(aim[1]) - y
        left = max(length(dx, dy), step_sub)
        delta = scale(dx, step_sub, left), scale(dy, step_sub, left)
        to_x, to_y = _step(state, actor, (x, y), delta)
        reached = _add_waypoint(state, actor, goal[0], goal[1])
        if reached or length(to_x - x, to_y - y) * _SLOWEST_SLIDE < step_sub:
            break
        x, y = to_x, to_y
    pull_taut(state, actor)
    return reached


@kernel
def reverse_path(state: State) -> None:
    xs, ys, size = state.search.path_x_cm, state.search.path_y_cm, state.search.path_size
    for at in range(size // 2):
        other = size - 1 - at
        xs[at], xs[other] = xs[other], xs[at]
        ys[at], ys[other] = ys[other], ys[at]
