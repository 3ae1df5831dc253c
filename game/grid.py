"""Compiled searches over all actors: who is near a point, and who entered or left each area.

These only read the world. Results come in an order that depends on nothing but its state.
"""

import enum

from ..kernel import I32, I64, Struct, kernel
from ..kernel.intmath import SUB_BITS, clamp, scale
from ..maps.query.blocking import segment_clear
from ..sim.state import State, position_cm
from ..sim.tables import has_row

GRID_SIDE = 128
CROSSING_CM_MAX = 2_000
"""A longer move in one tick is a jump, and crosses no area on its way."""
NOBODY = 0


class Passage(enum.IntEnum):
    """How an actor met an area in one tick, in the order in which the game is told."""

    EXIT = 0
    THROUGH = 1
    ENTRY = 2


class Grid(Struct):
    """A list of actors for each square cell, and where each was a tick ago."""

    cell_bits: int
    first: I32
    following: I32
    found: I64
    seen_serial: I64
    """Who held the id a tick ago."""
    seen_x: I32
    seen_y: I32
    seen_z: I32
    jumped_tick: I64
    mark: I64
    marks_used: int = 0


class AreaTable(Struct):
    """A column per field of the areas. A circle is the square round it, with a radius."""

    left: I64
    top: I64
    right: I64
    bottom: I64
    radius: I64
    low_z: I64
    high_z: I64
    kinds_mask: I64
    around: I64
    """The actor that the coordinates are relative to, or NOBODY."""


class Members(Struct):
    """Area ``a`` holds ``actors[starts[a]:starts[a + 1]]``."""

    starts: I64
    actors: I32


class Watch(Struct):
    """One pass over the areas. Counts run past a full buffer, to say how much room is needed."""

    areas: AreaTable
    before: Members
    now: Members
    member_count: int = 0
    passages: I64
    """Rows of a Passage, an area and an actor."""
    passage_count: int = 0
    margin_cm: int = 0


@kernel
def _cell(grid: Grid, coordinate_cm: int) -> int:
    return clamp(coordinate_cm >> grid.cell_bits, 0, GRID_SIDE - 1)


@kernel
def _is_of(state: State, actor: int, kinds_mask: int) -> bool:
    actors = state.actors
    return bool(kinds_mask >> actors.kind[actor] & 1 != 0 and actors.rows.live[actor] != 0)


@kernel
def fill_grid(state: State, grid: Grid, kinds_mask: int) -> None:
    for cell in range(len(grid.first)):
        grid.first[cell] = NOBODY
    for actor in range(state.actors.rows.top - 1, 0, -1):
        if _is_of(state, actor, kinds_mask):
            x, y = position_cm(state, actor)
            cell = _cell(grid, y) * GRID_SIDE + _cell(grid, x)
            grid.following[actor] = grid.first[cell]
            grid.first[cell] = actor


@kernel
def _gather(state: State, grid: Grid, box: tuple[int, int, int, int], kinds_mask: int) -> int:
    """Put into ``grid.found`` the actors of some kinds in the cells that a box touches."""
    left, top, right, bottom = box
    count = 0
    for row in range(_cell(grid, top), _cell(grid, bottom) + 1):
        for column in range(_cell(grid, left), _cell(grid, right) + 1):
            actor = grid.first[row * GRID_SIDE + column]
            while actor != NOBODY:
                if _is_of(state, actor, kinds_mask):
                    grid.found[count] = actor
                    count += 1
                actor = grid.following[actor]
    return count


@kernel
def find_near(state: State, grid: Grid, x: int, y: int, radius: int, kinds_mask: int) -> int:
    """Put into ``grid.found`` the actors within a distance, and return how many there are."""
    count = 0
    box = (x - radius, y - radius, x + radius, y + radius)
    for at in range(_gather(state, grid, box, kinds_mask)):
        actor_x, actor_y = position_cm(state, grid.found[at])
        dx, dy = actor_x - x, actor_y - y
        if dx * dx + dy * dy <= radius * radius:
            grid.found[count] = grid.found[at]
            count += 1
    return count


@kernel
def remember_positions(state: State, grid: Grid, kinds_mask: int) -> None:
    actors = state.actors
    for actor in range(actors.rows.top):
        if _is_of(state, actor, kinds_mask):
            grid.seen_serial[actor] = actors.serial[actor]
            grid.seen_x[actor], grid.seen_y[actor] = position_cm(state, actor)
            grid.seen_z[actor] = actors.z_sub[actor] >> SUB_BITS


@kernel
def _stride_cm(state: State, grid: Grid, actor: int) -> int:
    """The larger part of the way that an actor has come in this tick; 0 for a jump."""
    x, y = position_cm(state, actor)
    stride = max(abs(x - grid.seen_x[actor]), abs(y - grid.seen_y[actor]))
    new = grid.seen_serial[actor] != state.actors.serial[actor]
    jumped = stride > CROSSING_CM_MAX or grid.jumped_tick[actor] == state.totals.tick
    return 0 if new or jumped else stride


@kernel
def _holds(areas: AreaTable, area: int, x: int, y: int) -> bool:
    radius = areas.radius[area]
    if radius == 0:
        across = areas.left[area] <= x <= areas.right[area]
        return bool(across and areas.top[area] <= y <= areas.bottom[area])
    dx, dy = x - areas.left[area] - radius, y - areas.top[area] - radius
    return bool(dx * dx + dy * dy <= radius * radius)


@kernel
def _touches(areas: AreaTable, area: int, x: int, y: int, dx: int, dy: int) -> bool:
    """Whether a segment from a point meets an area, seen from above."""
    left, right = areas.left[area] - x, areas.right[area] - x
    top, bottom = areas.top[area] - y, areas.bottom[area] - y
    if max(dx, 0) < left or min(dx, 0) > right or max(dy, 0) < top or min(dy, 0) > bottom:
        return False
    radius = areas.radius[area]
    if radius == 0:  # unless all four corners lie to one side of its line
        lowest = min(left * dy, right * dy) - max(top * dx, bottom * dx)
        highest = max(left * dy, right * dy) - min(top * dx, bottom * dx)
        return bool(lowest <= 0 <= highest)
    whole = dx * dx + dy * dy
    part = clamp((left + radius) * dx + (top + radius) * dy, 0, whole)
    return _holds(areas, area, x + scale(dx, part, whole), y + scale(dy, part, whole))


@kernel
def _passed_through(state: State, grid: Grid, areas: AreaTable, area: int, actor: int) -> bool:
    """Whether an actor that was outside and is outside has come by way of the area."""
    if areas.around[area] != NOBODY or _stride_cm(state, grid, actor) == 0:
        return False
    x, y = position_cm(state, actor)
    from_x, from_y, from_z = grid.seen_x[actor], grid.seen_y[actor], grid.seen_z[actor]
    z = state.actors.z_sub[actor] >> SUB_BITS
    if max(z, from_z) < areas.low_z[area] or min(z, from_z) > areas.high_z[area]:
        return False
    if not _touches(areas, area, from_x, from_y, x - from_x, y - from_y):
        return False
    # A burst of late packets can take a player round a corner, and the chord cuts through it.
    return segment_clear(state.terrain, from_x, from_y, x, y)


@kernel
def _report(watch: Watch, passage: int, area: int, actor: int) -> None:
    at = 3 * watch.passage_count
    watch.passage_count += 1
    if at < len(watch.passages):
        watch.passages[at], watch.passages[at + 1], watch.passages[at + 2] = passage, area, actor


@kernel
def _find_members(state: State, grid: Grid, watch: Watch, area: int, was_inside: int) -> None:
    """List an area's members. The mark of each that stays goes up by one."""
    areas, margin, around = watch.areas, watch.margin_cm, watch.areas.around[area]
    if around != NOBODY and not has_row(state.actors.rows, around):
        return  # it has yet to spawn
    origin_x, origin_y = position_cm(state, around) if around != NOBODY else (0, 0)
    left, right = origin_x + areas.left[area] - margin, origin_x + areas.right[area] + margin
    top, bottom = origin_y + areas.top[area] - margin, origin_y + areas.bottom[area] + margin
    for at in range(_gather(state, grid, (left, top, right, bottom), areas.kinds_mask[area])):
        actor = grid.found[at]
        x, y = position_cm(state, actor)
        level = areas.low_z[area] <= state.actors.z_sub[actor] >> SUB_BITS <= areas.high_z[area]
        same = grid.seen_serial[actor] == state.actors.serial[actor]
        stays = same and grid.mark[actor] == was_inside
        if level and actor != around and _holds(areas, area, x - origin_x, y - origin_y):
            if watch.member_count < len(watch.now.actors):
                watch.now.actors[watch.member_count] = actor
            watch.member_count += 1
            if stays:
                grid.mark[actor] += 1
            else:
                _report(watch, Passage.ENTRY, area, actor)
        elif not stays and _passed_through(state, grid, areas, area, actor):
            _report(watch, Passage.THROUGH, area, actor)


@kernel
def watch_areas(state: State, grid: Grid, watch: Watch, kinds_mask: int) -> None:
    """Fill ``watch.now``, and report how it differs from ``watch.before``."""
    before = watch.before
    watch.member_count, watch.passage_count, margin_cm = 0, 0, 0
    for actor in range(state.actors.rows.top):
        if _is_of(state, actor, kinds_mask):
            margin_cm = max(margin_cm, _stride_cm(state, grid, actor))
    watch.margin_cm = margin_cm
    for area in range(len(watch.areas.left)):
        grid.marks_used += 2
        for at in range(before.starts[area], before.starts[area + 1]):
            grid.mark[before.actors[at]] = grid.marks_used
        _find_members(state, grid, watch, area, grid.marks_used)
        watch.now.starts[area + 1] = watch.member_count
        for at in range(before.starts[area], before.starts[area + 1]):
            if grid.mark[before.actors[at]] == grid.marks_used:
                _report(watch, Passage.EXIT, area, before.actors[at])
