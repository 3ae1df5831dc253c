"""Pieces: the convex things that a capsule meets, in one format, and the two questions put to them.

A piece is ``PIECE_WORDS`` integers: its kind, its owner, its grip, its bounding box, and then

- a triangle: three corners and the upward unit normal;
- a box: the centre, three unit axes and three half sizes (a plane is a very thin box);
- a sphere or an upright cylinder: the centre, the radius and the half height.
"""

from ...kernel import I64, kernel
from ...kernel.intmath import clamp, isqrt, length, scale
from ...maps.query.ground import NO_HEIGHT
from .vectors import ONE, ONE_BITS, Vector, cross, dot, minus, moved, unit

KIND, OWNER, GRIP, LOW, HIGH, SHAPE = 0, 1, 2, 3, 6, 9
TRIANGLE, BOX, SPHERE, CYLINDER = 0, 1, 2, 3
MAP_OWNER, DISC_OWNER = 0, -1
"""Any other owner is a platform's id."""
NORMAL = SHAPE + 9
AXES = SHAPE + 3
HALVES = SHAPE + 12
RADIUS = SHAPE + 3
HALF_HEIGHT = SHAPE + 4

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
