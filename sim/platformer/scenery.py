"""Pieces: the floors, shapes and steep terrain within a body's reach, as convex solids.

A piece is ``PIECE_WORDS`` integers: its kind, its owner, its grip, its bounding box, its rise (a
platform's vertical speed), and then

- a triangle: three corners and the upward unit normal;
- a box: the centre, three unit axes and three half sizes (a plane is a very thin box);
- a sphere or an upright cylinder: the centre, the radius and the half height.

Gentler terrain cannot touch the capsule while the feet are on or above it, so on most of a map
nothing is gathered and a step costs only its ground traces.
"""

from ...kernel import I32, I64, kernel
from ...kernel.intmath import SUB, SUB_BITS, clamp, isqrt, length, scale
from ...maps.query.ground import NO_HEIGHT
from ...maps.terrain import (
    BUCKET_CM,
    HEIGHT_SCALE_BITS,
    NO_SLOT,
    SHAPE_CYLINDER,
    SHAPE_SPHERE,
    TILE_CM,
    TILES,
    VERTICES,
    Terrain,
    bucket_entries,
    cell_index,
    record_at,
    slot_at,
)
from .body import PIECE_WORDS, PIECES_MAX, Mover, snap_sub_max
from .settings import STRIDE_SUB_MAX
from .vectors import ONE, ONE_BITS, Vector, cross, dot, minus, moved, unit

TILE_SUB = TILE_CM * SUB
RAW_TO_SUB = HEIGHT_SCALE_BITS - SUB_BITS
NO_PIECE = -1

KIND, OWNER, GRIP, LOW, HIGH, RISE, SHAPE = 0, 1, 2, 3, 6, 9, 10
TRIANGLE, BOX, SPHERE, CYLINDER = 0, 1, 2, 3
MAP_OWNER, DISC_OWNER = 0, -1
"""Any other owner is a platform's id."""
NORMAL = SHAPE + 9
AXES = SHAPE + 3
HALVES = SHAPE + 12
RADIUS = SHAPE + 3
HALF_HEIGHT = SHAPE + 4

_BUCKET_SUB = BUCKET_CM * SUB
_MARGIN_SUB = 4 * SUB  # room for a small push sideways without gathering again
_PLANE_HALF_SUB = 4
_SECANTS = 4
_LEVEL_SUB = 2
_FAR = 1 << 60


@kernel
def read(words: I64, at: int) -> Vector:
    return words[at], words[at + 1], words[at + 2]


@kernel
def write(words: I64, at: int, vector: Vector) -> None:
    words[at], words[at + 1], words[at + 2] = vector


@kernel
def _nearest_on_edge(start: Vector, edge: Vector, point: Vector) -> Vector:
    squared = max(dot(edge, edge), 1)
    along = clamp(dot(minus(point, start), edge), 0, squared)
    if squared < 1 << 2 * ONE_BITS:
        return moved(start, edge, along * ONE // squared)
    return moved(start, edge, along // (squared >> ONE_BITS))


@kernel
def _nearest_on_triangle(pieces: I64, at: int, point: Vector) -> Vector:
    normal, start = read(pieces, at + NORMAL), read(pieces, at + SHAPE + 6)
    best, best_squared = moved(point, normal, -dot(minus(point, start), normal) >> ONE_BITS), _FAR
    for corner in range(3):
        end = read(pieces, at + SHAPE + 3 * corner)
        edge = minus(end, start)
        inward = moved((0, 0, 0), cross(normal, edge), 1)
        if dot(inward, minus(point, start)) < 0:
            nearest = _nearest_on_edge(start, edge, point)
            apart = minus(point, nearest)
            if dot(apart, apart) < best_squared:
                best, best_squared = nearest, dot(apart, apart)
        start = end
    return best


@kernel
def _away_from(pieces: I64, at: int, point: Vector) -> Vector:
    """The vector to a point from the nearest point of a piece; zero from inside it."""
    kind = pieces[at + KIND]
    if kind == TRIANGLE:
        return minus(point, _nearest_on_triangle(pieces, at, point))
    x, y, z = offset = minus(point, read(pieces, at + SHAPE))
    if kind == BOX:
        away = (0, 0, 0)
        for side in range(3):
            axis, half = read(pieces, at + AXES + 3 * side), pieces[at + HALVES + side]
            along = dot(offset, axis) >> ONE_BITS
            away = moved(away, axis, along - clamp(along, -half, half))
        return away
    half = pieces[at + HALF_HEIGHT]
    size = max(isqrt(dot(offset, offset)) if kind == SPHERE else length(x, y), 1)
    gap = max(size - pieces[at + RADIUS], 0)
    above = scale(z, gap, size) if kind == SPHERE else z - clamp(z, -half, half)
    return scale(x, gap, size), scale(y, gap, size), above


@kernel
def away_from_core(pieces: I64, at: int, low: Vector, high_z: int) -> Vector:
    """The shortest vector from a piece to an upright segment: the core of a capsule.

    Distance to a convex piece is convex along the segment, so the nearest point is an end, or
    else where the vector is level, which secants find.
    """
    x, y, low_z = low
    z, below, above, away = low_z, 0, 0, (0, 0, 0)
    for attempt in range(2 + _SECANTS):
        away = _away_from(pieces, at, (x, y, z))
        rise = away[2]
        if abs(rise) <= _LEVEL_SUB or (attempt == 0 and rise > 0) or (attempt == 1 and rise < 0):
            break
        if rise < 0:
            low_z, below = z, -rise
        else:
            high_z, above = z, rise
        z = high_z if attempt == 0 else low_z + (high_z - low_z) * below // (below + above)
    return away


@kernel
def _triangle_top(pieces: I64, at: int, x: int, y: int) -> tuple[int, Vector]:
    normal, start = read(pieces, at + NORMAL), read(pieces, at + SHAPE + 6)
    for corner in range(3):
        end = read(pieces, at + SHAPE + 3 * corner)
        # Exact, and edges count, so that no ray slips between two triangles.
        if (end[0] - start[0]) * (y - start[1]) < (end[1] - start[1]) * (x - start[0]):
            return NO_HEIGHT, normal
        start = end
    fall = normal[0] * (x - start[0]) + normal[1] * (y - start[1])
    return start[2] - fall // max(normal[2], 1), normal


@kernel
def _box_top(pieces: I64, at: int, x: int, y: int) -> tuple[int, Vector]:
    centre = read(pieces, at + SHAPE)
    bottom, top, normal = -_FAR, _FAR, (0, 0, ONE)
    for side in range(3):
        axis, half = read(pieces, at + AXES + 3 * side), pieces[at + HALVES + side] * ONE
        along = (x - centre[0]) * axis[0] + (y - centre[1]) * axis[1]
        if axis[2] == 0:
            if abs(along) > half:
                return NO_HEIGHT, normal
            continue
        bottom = max(bottom, (-half - along) // axis[2])
        if (half - along) // axis[2] < top:
            top, normal = (half - along) // axis[2], axis
    return (centre[2] + top if bottom <= top else NO_HEIGHT), normal


@kernel
def top_at(pieces: I64, at: int, x: int, y: int) -> tuple[int, Vector]:
    """Where a ray from above meets a piece, or ``NO_HEIGHT``; and the unit normal there."""
    kind = pieces[at + KIND]
    if kind == TRIANGLE:
        return _triangle_top(pieces, at, x, y)
    if kind == BOX:
        return _box_top(pieces, at, x, y)
    dx, dy, centre_z = x - pieces[at + SHAPE], y - pieces[at + SHAPE + 1], pieces[at + SHAPE + 2]
    rise_squared = pieces[at + RADIUS] * pieces[at + RADIUS] - dx * dx - dy * dy
    if rise_squared < 0:
        return NO_HEIGHT, (0, 0, ONE)
    if kind == CYLINDER:
        return centre_z + pieces[at + HALF_HEIGHT], (0, 0, ONE)
    rise = isqrt(rise_squared)
    return centre_z + rise, unit((dx, dy, rise))


@kernel
def open_piece(mover: Mover, kind: int, low: Vector, high: Vector) -> int:
    """Begin a piece with its bounding box. Returns where it lies, or ``NO_PIECE`` if none fits."""
    if mover.piece_count == PIECES_MAX:
        mover.crowded = 1
        return NO_PIECE
    pieces, at = mover.pieces, mover.piece_count * PIECE_WORDS
    mover.piece_count += 1
    pieces[at + KIND], pieces[at + OWNER] = kind, MAP_OWNER
    pieces[at + GRIP], pieces[at + RISE] = mover.tuning.object_grip, 0
    write(pieces, at + LOW, low)
    write(pieces, at + HIGH, high)
    return at


@kernel
def _within_reach(mover: Mover, low: Vector, high: Vector) -> bool:
    tuning, box = mover.tuning, mover.covered
    radius = tuning.radius_sub
    if low[0] > box[3] + radius or high[0] < box[0] - radius:
        return False
    if low[1] > box[4] + radius or high[1] < box[1] - radius:
        return False
    return bool(low[2] <= box[5] + tuning.height_sub and high[2] >= box[2])


@kernel
def _add_triangle(mover: Mover, a: Vector, b: Vector, c: Vector) -> None:
    low = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
    high = max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2])
    if not _within_reach(mover, low, high):
        return
    normal = cross(minus(b, a), minus(c, a))
    if normal[2] < 0:
        b, c, normal = c, b, minus((0, 0, 0), normal)
    if normal[0] == 0 and normal[1] == 0 and normal[2] == 0:
        return
    at = open_piece(mover, TRIANGLE, low, high)
    if at != NO_PIECE:
        write(mover.pieces, at + SHAPE, a)
        write(mover.pieces, at + SHAPE + 3, b)
        write(mover.pieces, at + SHAPE + 6, c)
        write(mover.pieces, at + NORMAL, unit(normal))


@kernel
def _vector(words: I32, at: int) -> Vector:
    return words[at], words[at + 1], words[at + 2]


@kernel
def _add_shape(mover: Mover, words: I32, record: int) -> None:
    kind, centre = words[record], _vector(words, record + 1)
    a, b, c = _vector(words, record + 4), _vector(words, record + 7), _vector(words, record + 10)
    x = abs(a[0]) + abs(b[0]) + abs(c[0]) + _PLANE_HALF_SUB
    y = abs(a[1]) + abs(b[1]) + abs(c[1]) + _PLANE_HALF_SUB
    z = abs(a[2]) + abs(b[2]) + abs(c[2]) + _PLANE_HALF_SUB
    low, high = minus(centre, (x, y, z)), minus(centre, (-x, -y, -z))
    if not _within_reach(mover, low, high):
        return
    pieces, at = mover.pieces, open_piece(mover, BOX, low, high)
    if at == NO_PIECE:
        return
    write(pieces, at + SHAPE, centre)
    if SHAPE_SPHERE <= kind <= SHAPE_CYLINDER:
        pieces[at + KIND] = SPHERE if kind == SHAPE_SPHERE else CYLINDER
        pieces[at + RADIUS], pieces[at + HALF_HEIGHT] = abs(a[0]), abs(c[2])
        return
    for side in range(3):
        half = _vector(words, record + 4 + 3 * side)
        axis = unit(half if dot(half, half) > 0 else _normal_to(words, record + 4, side))
        write(pieces, at + AXES + 3 * side, axis if axis[2] >= 0 else minus((0, 0, 0), axis))
        pieces[at + HALVES + side] = max(dot(half, axis) >> ONE_BITS, _PLANE_HALF_SUB)


@kernel
def _normal_to(words: I32, axes: int, side: int) -> Vector:
    """The direction of a half axis that has no length, as a plane's third has not."""
    return cross(
        _vector(words, axes + (side + 1) % 3 * 3), _vector(words, axes + (side + 2) % 3 * 3)
    )


@kernel
def _add_bucket(mover: Mover, terrain: Terrain, x_cm: int, y_cm: int) -> None:
    """An object that reaches into two buckets is added twice, which changes no answer."""
    slot = slot_at(terrain, x_cm, y_cm)
    if slot == NO_SLOT:
        return
    words = terrain.floors.words
    first, end = bucket_entries(terrain.floors, slot, x_cm, y_cm)
    for entry in range(first, end):
        at = record_at(terrain.floors, entry)
        _add_triangle(mover, _vector(words, at), _vector(words, at + 3), _vector(words, at + 6))
    first, end = bucket_entries(terrain.shapes, slot, x_cm, y_cm)
    for entry in range(first, end):
        _add_shape(mover, terrain.shapes.words, record_at(terrain.shapes, entry))


@kernel
def _add_tile(mover: Mover, terrain: Terrain, column: int, row: int) -> None:
    slot = slot_at(terrain, column * TILE_CM, row * TILE_CM)
    if slot == NO_SLOT:
        return
    heights, factor = terrain.heights, terrain.height_scale
    at = (slot * VERTICES + row % TILES) * VERTICES + column % TILES
    near_z = heights[at] * factor >> RAW_TO_SUB
    far_z = heights[at + VERTICES + 1] * factor >> RAW_TO_SUB
    rise_max = mover.tuning.clear_slope * TILE_SUB >> ONE_BITS
    x, y = column * TILE_SUB, row * TILE_SUB
    for below in range(2):
        side_z = heights[at + (VERTICES if below else 1)] * factor >> RAW_TO_SUB
        if (side_z - near_z) ** 2 + (far_z - side_z) ** 2 > rise_max * rise_max:
            side = (x, y + TILE_SUB, side_z) if below else (x + TILE_SUB, y, side_z)
            _add_triangle(mover, (x, y, near_z), side, (x + TILE_SUB, y + TILE_SUB, far_z))


@kernel
def _gather(mover: Mover, terrain: Terrain, start: Vector, end: Vector) -> None:
    tuning, box = mover.tuning, mover.covered
    for axis in range(3):
        # On the way the feet may climb a step, or follow the ground down.
        margin = 2 * snap_sub_max(mover) + tuning.legs_sub if axis == 2 else _MARGIN_SUB
        box[axis] = min(start[axis], end[axis]) - margin
        box[3 + axis] = max(start[axis], end[axis]) + margin
    mover.piece_count, mover.crowded = mover.actor_pieces, 0
    left, top, _ = minus(read(box, 0), (tuning.radius_sub, tuning.radius_sub, 0))
    right, bottom = box[3] + tuning.radius_sub, box[4] + tuning.radius_sub
    for row in range(top // TILE_SUB, bottom // TILE_SUB + 1):
        for column in range(left // TILE_SUB, right // TILE_SUB + 1):
            _add_tile(mover, terrain, column, row)
    for row in range(top // _BUCKET_SUB, bottom // _BUCKET_SUB + 1):
        for column in range(left // _BUCKET_SUB, right // _BUCKET_SUB + 1):
            _add_bucket(mover, terrain, column * BUCKET_CM, row * BUCKET_CM)


@kernel
def touch_ground(terrain: Terrain, x_cm: int, y_cm: int) -> int:
    """Read what a step at a point will read. The result means nothing."""
    slot = slot_at(terrain, x_cm, y_cm)
    if slot == NO_SLOT:
        return 0
    cell = cell_index(terrain, slot, x_cm, y_cm)
    at = (slot * VERTICES + y_cm // TILE_CM % TILES) * VERTICES + x_cm // TILE_CM % TILES
    return int(
        terrain.marks[cell]
        + terrain.attributes[cell]
        + terrain.heights[at]
        + terrain.heights[at + VERTICES]
        + bucket_entries(terrain.floors, slot, x_cm, y_cm)[0]
        + bucket_entries(terrain.shapes, slot, x_cm, y_cm)[0]
    )


@kernel
def forget_scenery(mover: Mover) -> None:
    """Begin a step with no pieces, so that nothing of another body's step can bear on it."""
    mover.piece_count, mover.actor_pieces, mover.crowded = 0, 0, 0
    mover.covered[0], mover.covered[3] = 1, 0


@kernel
def _covers(mover: Mover, feet: Vector) -> bool:
    """Whether the pieces are complete for feet here, and for the trace above and below them."""
    tuning, box = mover.tuning, mover.covered
    within = box[0] <= feet[0] <= box[3] and box[1] <= feet[1] <= box[4]
    return bool(within and box[2] + snap_sub_max(mover) <= feet[2] <= box[5] - tuning.legs_sub)


@kernel
def look_around(mover: Mover, terrain: Terrain, feet: Vector) -> None:
    """Make the pieces complete for feet at a point."""
    if not _covers(mover, feet):
        _gather(mover, terrain, feet, feet)


@kernel
def look_ahead(mover: Mover, terrain: Terrain, feet: Vector, move: Vector) -> None:
    """Make the pieces complete for a move, or for as much of it as the longest probe covers."""
    end = (
        feet[0] + clamp(move[0], -STRIDE_SUB_MAX, STRIDE_SUB_MAX),
        feet[1] + clamp(move[1], -STRIDE_SUB_MAX, STRIDE_SUB_MAX),
        feet[2] + clamp(move[2], -STRIDE_SUB_MAX, STRIDE_SUB_MAX),
    )
    if not (_covers(mover, feet) and _covers(mover, end)):
        _gather(mover, terrain, feet, end)
