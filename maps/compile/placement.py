"""Putting a model where an object stands: from model space to map-local fixed point.

Only IEEE addition and multiplication are used, one element at a time, and sines come from a table
made with integers. So every platform rounds to the same whole numbers.
"""

import functools
from collections.abc import Sequence

import numpy as np

from ...kernel import F64, I32
from ...kernel.intmath import SUB
from ..formats.object_files import Model, Placement, ShapeType
from ..oddities import Oddities
from ..terrain import (
    CHUNK_CM,
    CHUNKS_PER_SIDE_MAX,
    FLOOR_GRAIN_BITS,
    OBJECT_SPAN_MAX_CM,
    SHAPE_BOX,
    SHAPE_CYLINDER,
    SHAPE_PLANE,
    SHAPE_SPHERE,
)
from .object_index import Mask

COORDINATE_MAX_CM = CHUNKS_PER_SIDE_MAX * CHUNK_CM + 2 * OBJECT_SPAN_MAX_CM

_PI_Q60 = 0x3243F6A8885A308D
_KINDS = np.array([SHAPE_PLANE, -1, SHAPE_SPHERE, SHAPE_CYLINDER, SHAPE_BOX, SHAPE_BOX])
_TO_MAP_LOCAL = np.array([1.0, -1.0, 1.0])
_OUT_OF_RANGE = (
    "geometry that is not finite, lies far outside any map or spans over "
    f"{OBJECT_SPAN_MAX_CM:,} cm is left out"
)


@functools.cache
def sine_and_cosine(turn_parts: int, parts_in_turn: int) -> tuple[float, float]:
    """Of a fraction of a turn, by Taylor series on Python's integers, to 40 binary places."""
    radians = 2 * _PI_Q60 * (turn_parts % parts_in_turn) // parts_in_turn
    sums, term = [0, 0, 0, 0], 1 << 60
    for power in range(48):
        sums[power % 4] += term
        term = (term * radians >> 60) // (power + 1)
    sine, cosine = (((sums[at] - sums[at + 2] + (1 << 19)) >> 20) / (1 << 40) for at in (1, 0))
    return sine, cosine


def dot(first: F64, second: F64) -> F64:
    """Along the last axis, in a fixed order: a library's product may fuse or reorder its steps."""
    products = first * second
    return products[..., 0] + products[..., 1] + products[..., 2]


def _turn(matrices: F64, vectors: F64) -> F64:
    """Each of n matrices times each of some vectors, which have the shape ``[n or 1, ..., 3]``."""
    rows = matrices.reshape(len(matrices), *(1,) * (vectors.ndim - 2), 3, 3)
    return dot(rows, vectors[..., None, :])


@functools.lru_cache(1024)
def _rotation(degrees: tuple[int, int, int]) -> F64:
    """Roll about z, then pitch about x, then yaw about y."""
    (sy, cy), (sp, cp), (sr, cr) = (sine_and_cosine(angle, 360) for angle in degrees)
    return np.array(
        [
            [cy * cr + sy * sp * sr, sy * sp * cr - cy * sr, sy * cp],
            [cp * sr, cp * cr, -sp],
            [cy * sp * sr - sy * cr, sy * sr + cy * sp * cr, cy * cp],
        ]
    )


def _half_axes(model: Model) -> F64:
    """Each shape's three half axes in model space, before any turn by the object."""
    x, y, z, w = model.quaternions.T
    across = np.stack([1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)], 1)
    along = np.stack([2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)], 1)
    first, second, _ = model.dimensions.T
    planes = np.stack([across * first[:, None], along * second[:, None], np.zeros_like(along)], 1)
    kinds, sizes = model.types[:, None], model.dimensions
    sizes = np.where(kinds == ShapeType.SPHERE, first[:, None], sizes)
    sizes = np.where(kinds == ShapeType.CYLINDER, np.stack([first, first, second / 2], 1), sizes)
    return np.where(kinds[:, None] == ShapeType.PLANE, planes / 2, sizes[:, :, None] * np.eye(3))


def _in_range(low_cm: F64, high_cm: F64, oddities: Oddities, name: str) -> Mask:
    within = (low_cm > -COORDINATE_MAX_CM) & (high_cm < COORDINATE_MAX_CM)
    sound = np.asarray((within & (high_cm - low_cm < OBJECT_SPAN_MAX_CM - 1)).all(-1))
    oddities.note(_OUT_OF_RANGE, name, int(np.count_nonzero(~sound)))
    return sound


def _place_floors(model: Model, turns: F64, origins: F64, oddities: Oddities, name: str) -> I32:
    corners = (_turn(turns, model.triangles[None]) + origins[:, None, None]) * _TO_MAP_LOCAL
    corners = corners[_in_range(corners.min(2), corners.max(2), oddities, name)]
    grains: I32 = np.rint(corners * (SUB >> FLOOR_GRAIN_BITS)).astype(np.int32)
    return grains.ravel() << FLOOR_GRAIN_BITS


def _place_shapes(model: Model, turns: F64, origins: F64, oddities: Oddities, name: str) -> I32:
    types = model.types.astype(np.int64)
    centres = _turn(turns, model.positions[None]) + origins[:, None]
    unturned = _half_axes(model)
    axes = _turn(turns, unturned[None])
    # An aligned box is the box around its two placed corners; round shapes never tilt.
    diagonals = (axes[:, :, 0] + axes[:, :, 1] + axes[:, :, 2])[..., None] * np.eye(3)
    axes = np.where((types == ShapeType.ALIGNED_BOX)[:, None, None], np.abs(diagonals), axes)
    is_round = (types == ShapeType.SPHERE) | (types == ShapeType.CYLINDER)
    axes = np.where(is_round[:, None, None], unturned, axes * _TO_MAP_LOCAL)
    centres[..., 2] += np.where(types == ShapeType.CYLINDER, unturned[:, 2, 2], 0)
    centres *= _TO_MAP_LOCAL

    negative = is_round & (model.dimensions < 0).any(1)
    oddities.note("a shape with a negative size blocks nothing", name, int(negative.sum()))
    reach = np.abs(axes[:, :, 0]) + np.abs(axes[:, :, 1]) + np.abs(axes[:, :, 2])
    kept = _in_range(centres - reach, centres + reach, oddities, name)
    kept &= ~negative & (types != ShapeType.UNUSED_BOX)
    kinds = np.broadcast_to(_KINDS[types], kept.shape)[kept]
    geometry = np.rint(np.hstack([centres[kept], axes[kept].reshape(-1, 9)]) * SUB)
    return np.column_stack([kinds, geometry]).astype(np.int32).ravel()


def place(
    model: Model, placements: Sequence[Placement], oddities: Oddities, name: str
) -> tuple[I32, I32]:
    """The floor records and the shape records of a model at each of its placements."""
    turns = np.array([_rotation(item.degrees) for item in placements])
    origins = np.array([item.position for item in placements])
    with np.errstate(all="ignore"):  # what overflows or is not a number fails the range test
        return (
            _place_floors(model, turns, origins, oddities, name),
            _place_shapes(model, turns, origins, oddities, name),
        )
