"""The sweep: the only thing that moves an actor, a server teleport aside.

Each leg of a sweep has passed ``way_clear`` from end to end, so no speed can tunnel. A refused
leg leaves the actor on a free spot, from which the way back is clear, so it cannot wedge.
"""

from ...kernel import inlined_kernel, kernel
from ...kernel.intmath import SUB, UNIT, length, scale
from ..state import State, to_cm
from .obstacles import first_obstacle, way_clear

SLIDES_MAX = 2
"""Walls that one sweep may slide along; at the next it stops."""
_BACK_OFFS_MAX = 4
_STAND_OFF_SUB = 3 * SUB // 2

SLOWEST_SLIDE = 8
"""An actor whose slide makes less than one part in this of its step has been stopped."""
LIP_CM = 6
"""Walls overshoot their joints, and seals their slits, by less than this. Each leaves a lip."""
_PAST_LIP_CM = 8
_BACK_FROM_LIP_CM = 2  # or rounding could take the way out across the lip
_OPEN_CM = 40  # clear for this far beyond, it is a lip and not a shallow corner

Pair = tuple[int, int]


@inlined_kernel
def _leg_clear(state: State, actor: int, x: int, y: int, dx: int, dy: int) -> bool:
    return way_clear(state, actor, to_cm(x), to_cm(y), to_cm(x + dx), to_cm(y + dy))


@kernel
def _until_contact(
    state: State, actor: int, x: int, y: int, dx: int, dy: int
) -> tuple[int, int, int, int]:
    """The part of a refused leg that can be walked, and the normal of what refused it."""
    fraction, normal_x, normal_y = first_obstacle(
        state, actor, to_cm(x), to_cm(y), to_cm(x + dx), to_cm(y + dy)
    )
    whole = max(length(dx, dy), 1)
    for attempt in range(_BACK_OFFS_MAX):
        part = whole * fraction // UNIT - (SUB // 2 << 2 * attempt)
        if part <= 0:
            break
        part_x, part_y = scale(dx, part, whole), scale(dy, part, whole)
        if _leg_clear(state, actor, x, y, part_x, part_y):
            return part_x, part_y, normal_x, normal_y
    return 0, 0, normal_x, normal_y


@kernel
def _along_wall(dx: int, dy: int, normal_x: int, normal_y: int) -> tuple[int, int]:
    """What is left of a displacement once its part into a wall is taken out. Never longer."""
    into = scale(dx, normal_x, UNIT) + scale(dy, normal_y, UNIT)
    if normal_x != 0 and normal_y != 0:
        # Whole centimetres zigzag across a slanted wall, so lean a little away from it.
        into -= _STAND_OFF_SUB
    slide_x, slide_y = dx - scale(normal_x, into, UNIT), dy - scale(normal_y, into, UNIT)
    before, after = length(dx, dy), length(slide_x, slide_y)
    if after > before:
        return scale(slide_x, before, after), scale(slide_y, before, after)
    return slide_x, slide_y


@inlined_kernel
def sweep(
    state: State, actor: int, start_sub: tuple[int, int], delta_sub: tuple[int, int], slides: int
) -> tuple[int, int, bool]:
    """Where a displacement ends, sliding along up to ``slides`` walls, and whether it hit any."""
    x, y = start_sub
    dx, dy = delta_sub
    for hits in range(slides + 1):
        if _leg_clear(state, actor, x, y, dx, dy):
            return x + dx, y + dy, hits > 0
        part_x, part_y, normal_x, normal_y = _until_contact(state, actor, x, y, dx, dy)
        x, y = x + part_x, y + part_y
        dx, dy = _along_wall(dx - part_x, dy - part_y, normal_x, normal_y)
        if dx * delta_sub[0] + dy * delta_sub[1] <= 0:
            break  # a corner: sliding on would turn the actor back
    return x, y, True


@kernel
def resized(vector: Pair, size_cm: int) -> Pair:
    """A displacement of some length along a vector."""
    size = max(length(vector[0], vector[1]), 1)
    return scale(vector[0], size_cm * SUB, size), scale(vector[1], size_cm * SUB, size)


@kernel
def _wall_ahead(state: State, actor: int, start_sub: Pair, way_sub: Pair) -> Pair:
    """The normal of what is just ahead, or zeros."""
    (x, y), (dx, dy) = start_sub, resized(way_sub, _PAST_LIP_CM)
    hit = first_obstacle(state, actor, to_cm(x), to_cm(y), to_cm(x + dx), to_cm(y + dy))
    return (hit[1], hit[2]) if hit[0] < UNIT else (0, 0)


@kernel
def _step_aside(
    state: State, actor: int, start_sub: Pair, way_sub: Pair, normal: Pair
) -> tuple[int, int, bool]:
    """Out from a wall and on along it, if the way leads along it and the ground there is open."""
    (x, y), (out_x, out_y) = start_sub, resized(normal, LIP_CM)
    along = scale(way_sub[0], normal[1], UNIT) - scale(way_sub[1], normal[0], UNIT)
    if abs(along) < max(length(way_sub[0], way_sub[1]) // SLOWEST_SLIDE, _OPEN_CM * SUB):
        return x, y, False
    tangent = (normal[1], -normal[0]) if along > 0 else (-normal[1], normal[0])
    (far_x, far_y), (dx, dy) = resized(tangent, _OPEN_CM), resized(tangent, _PAST_LIP_CM)
    back_x, back_y = resized(tangent, _BACK_FROM_LIP_CM)
    out_x, out_y = out_x - back_x, out_y - back_y
    clear = (
        _leg_clear(state, actor, x, y, out_x, out_y)
        and _leg_clear(state, actor, x + out_x, y + out_y, far_x, far_y)
        and _leg_clear(state, actor, x + out_x, y + out_y, dx, dy)
    )
    return (x + out_x + dx, y + out_y + dy, True) if clear else (x, y, False)


@kernel
def round_lip(state: State, actor: int, start_sub: Pair, way_sub: Pair) -> tuple[int, int, bool]:
    """Where a slide that is caught between a wall and a lip on it goes on, and whether it can.

    ``way_sub`` leads to the destination. Either of the two surfaces may be the wall.
    """
    first = _wall_ahead(state, actor, start_sub, way_sub)
    slide = _along_wall(way_sub[0], way_sub[1], first[0], first[1])
    second = _wall_ahead(state, actor, start_sub, slide)
    if second == first or second == (0, 0):
        return start_sub[0], start_sub[1], False
    beyond = _step_aside(state, actor, start_sub, way_sub, first)
    return beyond if beyond[2] else _step_aside(state, actor, start_sub, way_sub, second)
