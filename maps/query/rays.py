"""Kernels for rays against terrain, floors and shapes: picking and line of sight.

These use floats, in centimetres, but only the operations that IEEE 754 defines exactly, so they too
agree on every platform. A direction has unit length. A ray is stopped by any surface that it
crosses, from either side.
"""

import math
from typing import TypeAlias

from ...kernel import I32, kernel
from ...kernel.intmath import SUB
from ..terrain import (
    BUCKET_CM,
    NO_SLOT,
    SHAPE_BOX,
    SHAPE_PLANE,
    SHAPE_SPHERE,
    TILE_CM,
    Terrain,
    bucket_entries,
    record_at,
    slot_at,
)
from .ground import terrain_z_in_slot

Vector: TypeAlias = tuple[float, float, float]

MISS = 1e30
PICK_LENGTH_MAX_CM = 100_000.0
GRAZE_CM = 1.0
"""A line of sight may dip this far under the terrain, and ignores surfaces this near its ends."""

_EDGE_SLACK = 1e-9  # so that no ray slips between two triangles that share an edge


@kernel
def _along(origin: Vector, direction: Vector, distance: float) -> Vector:
    return (
        origin[0] + direction[0] * distance,
        origin[1] + direction[1] * distance,
        origin[2] + direction[2] * distance,
    )


@kernel
def _vector(words: I32, at: int) -> Vector:
    return words[at] / SUB, words[at + 1] / SUB, words[at + 2] / SUB


@kernel
def _volume(a: Vector, b: Vector, c: Vector) -> float:
    """The scalar triple product."""
    return (
        a[0] * (b[1] * c[2] - b[2] * c[1])
        + a[1] * (b[2] * c[0] - b[0] * c[2])
        + a[2] * (b[0] * c[1] - b[1] * c[0])
    )


@kernel
def _plane_crossing(offset: Vector, direction: Vector, first: Vector, second: Vector) -> Vector:
    """Where a ray from ``offset`` meets the plane of two edges: the distance, and their weights."""
    volume = _volume(direction, first, second)
    if volume == 0:
        return MISS, 0.0, 0.0
    distance = -_volume(offset, first, second) / volume
    return (
        distance if distance >= 0 else MISS,
        _volume(direction, offset, second) / volume,
        _volume(direction, first, offset) / volume,
    )


@kernel
def _triangle_hit(words: I32, at: int, origin: Vector, direction: Vector) -> float:
    corner = _vector(words, at)
    first = _along(_vector(words, at + 3), corner, -1.0)
    second = _along(_vector(words, at + 6), corner, -1.0)
    distance, u, v = _plane_crossing(_along(origin, corner, -1.0), direction, first, second)
    return distance if min(u, v, 1 - u - v) >= -_EDGE_SLACK else MISS


@kernel
def _rectangle_hit(offset: Vector, direction: Vector, first: Vector, second: Vector) -> float:
    distance, u, v = _plane_crossing(offset, direction, first, second)
    return distance if max(abs(u), abs(v)) <= 1 + _EDGE_SLACK else MISS


@kernel
def _within(offset: Vector, direction: Vector, radius: float) -> tuple[float, float]:
    """From what distance to what distance a ray is within a radius of the zero point."""
    a = direction[0] * direction[0] + direction[1] * direction[1] + direction[2] * direction[2]
    b = offset[0] * direction[0] + offset[1] * direction[1] + offset[2] * direction[2]
    c = offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2] - radius * radius
    if a == 0:
        return (-MISS, MISS) if c < 0 else (MISS, -MISS)
    if b * b - a * c <= 0:
        return MISS, -MISS
    root = math.sqrt(b * b - a * c)
    return (-b - root) / a, (-b + root) / a


@kernel
def _shape_hit(words: I32, at: int, origin: Vector, direction: Vector) -> float:
    kind, offset = words[at], _along(origin, _vector(words, at + 1), -1.0)
    first, second, third = _vector(words, at + 4), _vector(words, at + 7), _vector(words, at + 10)
    if kind == SHAPE_PLANE:
        return _rectangle_hit(offset, direction, first, second)
    if kind == SHAPE_BOX:
        nearest = MISS
        for face in range(6):
            from_face = _along(offset, third, 1.0 if face < 3 else -1.0)
            nearest = min(nearest, _rectangle_hit(from_face, direction, first, second))
            first, second, third = second, third, first
        return nearest
    if kind == SHAPE_SPHERE:
        enters, leaves = _within(offset, direction, first[0])
    else:  # a cylinder is where an upright tube and a level slab overlap
        tube = _within((offset[0], offset[1], 0.0), (direction[0], direction[1], 0.0), first[0])
        slab = _within((0.0, 0.0, offset[2]), (0.0, 0.0, direction[2]), third[2])
        enters, leaves = max(tube[0], slab[0]), min(tube[1], slab[1])
    if enters > leaves or leaves < 0:
        return MISS
    return enters if enters >= 0 else leaves


@kernel
def _bucket_hit(
    terrain: Terrain, x: int, y: int, origin: Vector, direction: Vector, with_shapes: bool
) -> float:
    slot, nearest = slot_at(terrain, x, y), MISS
    if slot == NO_SLOT:
        return nearest
    floors, shapes = terrain.floors, terrain.shapes
    first, end = bucket_entries(floors, slot, x, y)
    for entry in range(first, end):
        record = record_at(floors, entry)
        nearest = min(nearest, _triangle_hit(floors.words, record, origin, direction))
    first, end = bucket_entries(shapes, slot, x, y)
    for entry in range(first, end if with_shapes else first):
        nearest = min(
            nearest, _shape_hit(shapes.words, record_at(shapes, entry), origin, direction)
        )
    return nearest


@kernel
def _bucket_exit(corner: int, origin: float, direction: float) -> float:
    if direction == 0:
        return MISS
    return (corner + (BUCKET_CM if direction > 0 else 0) - origin) / direction


@kernel
def object_hit(
    terrain: Terrain, origin: Vector, direction: Vector, length: float, with_shapes: bool
) -> float:
    """The distance to the first floor, or floor or shape, within a length; otherwise ``MISS``."""
    x = math.floor(origin[0]) // BUCKET_CM * BUCKET_CM
    y = math.floor(origin[1]) // BUCKET_CM * BUCKET_CM
    nearest = MISS
    while True:
        nearest = min(nearest, _bucket_hit(terrain, x, y, origin, direction, with_shapes))
        exit_x = _bucket_exit(x, origin[0], direction[0])
        exit_y = _bucket_exit(y, origin[1], direction[1])
        if min(exit_x, exit_y) > min(nearest, length):
            return nearest if nearest <= length else MISS
        if exit_x < exit_y:
            x += BUCKET_CM if direction[0] > 0 else -BUCKET_CM
        else:
            y += BUCKET_CM if direction[1] > 0 else -BUCKET_CM


@kernel
def _clearance(terrain: Terrain, point: Vector) -> float:
    """How far a point is above the bare terrain, or ``-MISS`` where that is unknown."""
    x, y = math.floor(point[0]), math.floor(point[1])
    slot = slot_at(terrain, x, y)
    return -MISS if slot == NO_SLOT else point[2] - terrain_z_in_slot(terrain, slot, x, y) / SUB


@kernel
def terrain_hit(terrain: Terrain, origin: Vector, direction: Vector, length: float) -> float:
    """March as the original client does: the distance to the first point on or under terrain."""
    distance = 0.0
    while distance < min(length, PICK_LENGTH_MAX_CM):
        clearance = _clearance(terrain, _along(origin, direction, distance))
        if -MISS < clearance <= 0:
            return distance
        step = 5.0 if distance < 5_000 else 10.0 if distance < 10_000 else 100.0
        distance += step * max(1.0, clearance / 100)
    return MISS


@kernel
def above_terrain(terrain: Terrain, origin: Vector, direction: Vector, length: float) -> bool:
    """Whether a segment stays over known terrain and does not dip into it.

    The terrain is flat between the lines of its triangles, so the segment is tested where it
    crosses those: on both sides, since chunks may disagree at their seam.
    """
    ends = _clearance(terrain, origin), _clearance(terrain, _along(origin, direction, length))
    if min(ends) < -GRAZE_CM:
        return False
    for per_x, per_y in ((1.0, 0.0), (0.0, 1.0), (1.0, -1.0)):
        start = per_x * origin[0] + per_y * origin[1]
        rate = per_x * direction[0] + per_y * direction[1]
        low, high = min(start, start + rate * length), max(start, start + rate * length)
        for line in range(math.floor(low / TILE_CM) + 1, math.floor(high / TILE_CM) + 1):
            for side in (-0.5, 0.5):
                distance = max(0.0, min((line * TILE_CM - start) / rate + side, length))
                if _clearance(terrain, _along(origin, direction, distance)) < -GRAZE_CM:
                    return False
    return True
