"""Kernels for where a walker may be and go: blocked cells, and the barriers made from shapes.

A point stands for the centre of its centimetre square, so it is never on a cell's border. All tests
are exact for coordinates below 2**31 in size. Unknown terrain blocks, so a walk along a segment
ends at the map's edge at the latest.
"""

from ...kernel import inlined_kernel, kernel
from ...kernel.intmath import UNIT, isqrt, scale
from ..terrain import (
    BUCKET_CM,
    CHUNK_CM,
    MARK_BARRIER,
    MARK_BLOCKED,
    NO_SLOT,
    SERVER_CELL_CM,
    Terrain,
    bucket_entries,
    marks_at,
    record_at,
    slot_at,
    unsigned,
)
from .barriers import barrier_contains, barrier_hit

NEAREST_RADIUS_MAX_CM = 2 * CHUNK_CM
"""``nearest_free`` looks no farther than this, whatever it is asked."""
_LATTICE_CM = 10  # the spacing of the points that it tries in a cell with barriers
_NORMAL_BITS = 10  # extra precision while an edge's normal is brought to unit length


@kernel
def cell_blocked(terrain: Terrain, x: int, y: int) -> bool:
    """Whether the grid blocks a point."""
    return marks_at(terrain, x, y) & MARK_BLOCKED != 0


@kernel
def cell_has_shapes(terrain: Terrain, x: int, y: int) -> bool:
    """Whether a barrier may touch a point's cell. If not, the grid alone decides there."""
    return marks_at(terrain, x, y) & MARK_BARRIER != 0


@kernel
def inside_shape(terrain: Terrain, x: int, y: int) -> bool:
    """Whether a walker at a point would stand inside a solid shape."""
    slot = slot_at(terrain, x, y)
    if slot == NO_SLOT:
        return False
    first, end = bucket_entries(terrain.barriers, slot, x, y)
    for entry in range(first, end):
        if barrier_contains(terrain.barriers.words, record_at(terrain.barriers, entry), x, y):
            return True
    return False


@kernel
def point_blocked(terrain: Terrain, x: int, y: int) -> bool:
    """Whether a point is in a blocked cell or inside a shape."""
    marks = marks_at(terrain, x, y)
    return marks & MARK_BLOCKED != 0 or (marks & MARK_BARRIER != 0 and inside_shape(terrain, x, y))


@kernel
def _bucket_hit(
    terrain: Terrain, x: int, y: int, x0: int, y0: int, x1: int, y1: int
) -> tuple[int, int, int]:
    """A segment's first hit on the barriers of the bucket that holds ``x, y``."""
    best = UNIT, 0, 0
    first, end = bucket_entries(terrain.barriers, slot_at(terrain, x, y), x, y)
    for entry in range(first, end):
        record = record_at(terrain.barriers, entry)
        hit = barrier_hit(terrain.barriers.words, record, x0, y0, x1, y1)
        if hit[0] < best[0]:
            best = hit
    return best


@kernel
def to_border(position: int, change: int, cell_cm: int) -> int:
    """Half centimetres from a point to the border by which it will leave its cell."""
    within = 2 * (position % cell_cm) + 1
    return 2 * cell_cm - within if change > 0 else within


@kernel
def _step_refused(terrain: Terrain, x: int, y: int, step_x: int, step_y: int) -> tuple[int, int]:
    """The normal of what stops a step to a neighbouring cell, or zeros if nothing does."""
    target = cell_blocked(terrain, x + step_x, y + step_y)
    if step_x == 0 or step_y == 0:
        return (-step_x, -step_y) if target else (0, 0)
    beside_x, beside_y = cell_blocked(terrain, x + step_x, y), cell_blocked(terrain, x, y + step_y)
    if not (target or (beside_x and beside_y)):
        return 0, 0
    if beside_x == beside_y:  # an inner corner, or an outer one met on its point
        return -step_x, -step_y
    return (-step_x, 0) if beside_x else (0, -step_y)


@kernel
def _trace(terrain: Terrain, x0: int, y0: int, x1: int, y1: int) -> tuple[int, int, int]:
    """``first_hit`` with a normal of any length: visit the segment's cells in order."""
    if cell_blocked(terrain, x0, y0):
        return 0, x0 - x1, y0 - y1
    cell_cm = terrain.cell_cm
    span_x, span_y = 2 * abs(x1 - x0), 2 * abs(y1 - y0)
    reach_x, reach_y = to_border(x0, x1 - x0, cell_cm), to_border(y0, y1 - y0, cell_cm)
    x, y, tested_bucket, best = x0, y0, (-1, -1), (UNIT, 0, 0)
    while True:
        bucket = x // BUCKET_CM, y // BUCKET_CM
        if bucket != tested_bucket and cell_has_shapes(terrain, x, y):
            tested_bucket = bucket
            hit = _bucket_hit(terrain, x, y, x0, y0, x1, y1)
            best = hit if hit[0] < best[0] else best
        if reach_x > span_x and reach_y > span_y:
            return best
        x_sooner_by = reach_y * span_x - reach_x * span_y
        step_x = (cell_cm if x1 > x0 else -cell_cm) if x_sooner_by >= 0 else 0
        step_y = (cell_cm if y1 > y0 else -cell_cm) if x_sooner_by <= 0 else 0
        normal_x, normal_y = _step_refused(terrain, x, y, step_x, step_y)
        if normal_x or normal_y or best[0] < UNIT:
            fraction = reach_x * UNIT // span_x if step_x else reach_y * UNIT // span_y
            if best[0] < fraction:
                return best
            if normal_x or normal_y:
                return fraction, normal_x, normal_y
        x, reach_x = x + step_x, reach_x + 2 * abs(step_x)
        y, reach_y = y + step_y, reach_y + 2 * abs(step_y)


@inlined_kernel
def _within_open_cell(terrain: Terrain, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Whether a segment stays in one cell that has nothing in it: most steps do."""
    apart = unsigned(x0) // SERVER_CELL_CM ^ unsigned(x1) // SERVER_CELL_CM
    apart |= unsigned(y0) // SERVER_CELL_CM ^ unsigned(y1) // SERVER_CELL_CM
    return (
        apart >> (9 - terrain.cell_bits) == 0
        and marks_at(terrain, x0, y0) & (MARK_BLOCKED | MARK_BARRIER) == 0
    )


@kernel
def _among_open_cells(terrain: Terrain, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Whether a segment is too short to skip a cell, and all the cells around it are empty."""
    if max(abs(x1 - x0), abs(y1 - y0)) > terrain.cell_cm:
        return False
    marks = marks_at(terrain, x0, y0) | marks_at(terrain, x1, y0)
    marks |= marks_at(terrain, x0, y1) | marks_at(terrain, x1, y1)
    return marks & (MARK_BLOCKED | MARK_BARRIER) == 0


@inlined_kernel
def segment_clear(terrain: Terrain, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Whether a walker can go straight from one point to another.

    Not if it touches a blocked cell, passes between two that meet at a corner, crosses a wall or
    enters a solid. It may pass through the corner of a single blocked cell, and leave a solid.
    """
    if _within_open_cell(terrain, x0, y0, x1, y1) or _among_open_cells(terrain, x0, y0, x1, y1):
        return True
    return _trace(terrain, x0, y0, x1, y1)[0] == UNIT


@kernel
def first_hit(terrain: Terrain, x0: int, y0: int, x1: int, y1: int) -> tuple[int, int, int]:
    """How much of a segment is clear, rounded down, and the unit normal of what ends it.

    The fraction is ``UNIT`` exactly when ``segment_clear`` holds. The normal faces the mover; from
    inside a blocked cell it opposes the motion.
    """
    if _within_open_cell(terrain, x0, y0, x1, y1):
        return UNIT, 0, 0
    fraction, normal_x, normal_y = _trace(terrain, x0, y0, x1, y1)
    largest = max(abs(normal_x), abs(normal_y))
    if largest == 0:
        return fraction, 0, 0
    normal_x = scale(normal_x, UNIT << _NORMAL_BITS, largest)
    normal_y = scale(normal_y, UNIT << _NORMAL_BITS, largest)
    size = isqrt(normal_x * normal_x + normal_y * normal_y)
    return fraction, scale(normal_x, UNIT, size), scale(normal_y, UNIT, size)


@kernel
def _nearest_in_cell(terrain: Terrain, x: int, y: int, left: int, top: int) -> tuple[int, int, int]:
    """A cell's free point nearest to ``x, y``, after its squared distance; or a distance of -1."""
    best = -1, 0, 0
    if cell_blocked(terrain, left, top):
        return best
    cell_cm = terrain.cell_cm
    near_x, near_y = max(left, min(x, left + cell_cm - 1)), max(top, min(y, top + cell_cm - 1))
    if not point_blocked(terrain, near_x, near_y):
        return (near_x - x) ** 2 + (near_y - y) ** 2, near_x, near_y
    for near_y in range(top + _LATTICE_CM // 2, top + cell_cm, _LATTICE_CM):
        for near_x in range(left + _LATTICE_CM // 2, left + cell_cm, _LATTICE_CM):
            squared = (near_x - x) ** 2 + (near_y - y) ** 2
            if (best[0] < 0 or squared < best[0]) and not inside_shape(terrain, near_x, near_y):
                best = squared, near_x, near_y
    return best


@kernel
def nearest_free(terrain: Terrain, x: int, y: int, radius_cm: int) -> tuple[bool, int, int]:
    """The nearest point within a radius that is not blocked, or False and the point itself.

    It is the very nearest where only cells block, and within 10 cm of that beside a shape.
    """
    if not point_blocked(terrain, x, y):
        return True, x, y
    cell_cm = terrain.cell_cm
    radius_cm = max(0, min(radius_cm, NEAREST_RADIUS_MAX_CM))
    left, top = x - x % cell_cm, y - y % cell_cm
    best_squared, found = radius_cm * radius_cm + 1, (False, x, y)
    for ring in range(radius_cm // cell_cm + 2):
        if ring > 0 and ((ring - 1) * cell_cm) ** 2 >= best_squared:
            break
        for row in range(-ring, ring + 1):
            for column in range(-ring, ring + 1, 1 if abs(row) == ring else 2 * ring):
                squared, near_x, near_y = _nearest_in_cell(
                    terrain, x, y, left + column * cell_cm, top + row * cell_cm
                )
                if 0 <= squared < best_squared:
                    best_squared, found = squared, (True, near_x, near_y)
    return found
