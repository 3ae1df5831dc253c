"""What 3D shapes are to a walker: barriers, where they overlap its body on the ground.

The classic client tests a sphere around the character's middle. The walker here is a vertical
line from ``BODY_LOW_CM`` to ``BODY_HIGH_CM`` above the ground, meant to lie within that sphere, so
kerbs, roofs and whatever is under a bridge's deck stop nobody. The ground is sampled along each
outline, and every doubt is settled toward not blocking. Arithmetic is as in ``placement``.
"""

from collections.abc import Iterator

import numpy as np

from ...kernel import F64, I32, I64
from ...kernel.intmath import SUB
from ..query.ground import ground_heights_sub
from ..terrain import SHAPE_BOX, SHAPE_CYLINDER, SHAPE_PLANE, SHAPE_SPHERE, SHAPE_WORDS, Terrain
from .object_index import Mask, repeat_each
from .placement import dot, sine_and_cosine
from .slits import seals_across, seals_between, seals_to_cells

BODY_LOW_CM = 60
BODY_HIGH_CM = 120

SAMPLE_CM = 25  # the spacing of ground samples along a wall
_LEAN_MAX_CM = 20  # how far beside its barrier a leaning plane may be and still count
_UPRIGHTNESS_MIN = 0.7  # the sine of a plane's slope; flatter ones are floors, ramps and roofs
_JOINT_CM = 2  # walls are longer by this at each end, so that rounding cannot open a joint
_RADIUS_MIN_CM = 4
_SPHERE_RINGS = 12
_TINY = 1e-9


def barriers_of(terrain: Terrain, shape_words: I32) -> I32:
    """The barrier records for some shapes, given the cells, heights and floors under them."""
    shapes = shape_words.reshape(-1, SHAPE_WORDS)
    kinds = shapes[:, 0]
    frames = shapes[:, 1:].reshape(-1, 4, 3) / SUB  # the centre, then the half axes
    faces = [frames[kinds == SHAPE_PLANE, :3]]
    solids = []
    for frame in frames[kinds == SHAPE_SPHERE]:
        solids += list(_sphere_outline(terrain, frame[0], frame[1, 0]))
    for chosen, outline_of in ((SHAPE_CYLINDER, _cylinder_outline), (SHAPE_BOX, _box_outline)):
        for frame in frames[kinds == chosen]:
            outline, sides = outline_of(frame)
            if len(outline) and _blocks_all_round(terrain, outline, frame[0, 2], frame[3, 2]):
                solids.append(outline)
            else:  # it can be stepped onto or passed under somewhere, so it has no inside
                faces.append(sides)
    walls = _walls(terrain, np.concatenate(faces))
    records = [np.insert(np.rint(outline).ravel(), 0, len(outline)) for outline in solids]
    words = np.concatenate([_wall_records(walls), *records]).astype(np.int32)
    seals = np.vstack([seals_between(words), seals_to_cells(terrain, walls)])
    return np.concatenate([words, _wall_records(seals)]).astype(np.int32)


def sealed_across(barriers: dict[str, I32], rows: int) -> dict[str, I32]:
    """Each file's barriers, with seals for the slits that they leave to those of other files."""
    if not barriers:
        return barriers
    seals = seals_across(list(barriers.values()), rows)
    return {
        name: np.concatenate([words, _wall_records(walls)]).astype(np.int32)
        for (name, words), walls in zip(barriers.items(), seals, strict=True)
    }


def _wall_records(walls: I64) -> I64:
    # Walls in line must agree on which side a point exactly on them is, or it could change sides.
    backward = (walls[:, 0] - walls[:, 2]) * (1 << 32) + walls[:, 1] - walls[:, 3] > 0
    ordered = np.where(backward[:, None], np.roll(walls, 2, 1), walls)
    return np.insert(ordered, 0, 2, axis=1).ravel()


def ground_under(terrain: Terrain, points: F64) -> F64:
    """The ground under points whose last axis begins with x and y."""
    xs, ys = (np.floor(points[..., axis]).astype(np.int64).ravel() for axis in (0, 1))
    heights = np.empty(len(xs), np.int64)
    ground_heights_sub(terrain, xs, ys, heights)
    return heights.reshape(points.shape[:-1]) / SUB


def _overlaps_body(ground: F64, low: F64, high: F64) -> Mask:
    return (low <= ground + BODY_HIGH_CM) & (high >= ground + BODY_LOW_CM) & (low <= high)


def _circle(radius_cm: float) -> F64:
    """Unit vectors to a polygon's corners: as many as stay convex when rounded to centimetres."""
    corners = 8 if radius_cm < 40 else 16 if radius_cm < 200 else 32
    return np.array([sine_and_cosine(corner, corners)[::-1] for corner in range(corners)])


def _sphere_outline(terrain: Terrain, centre: F64, radius: float) -> Iterator[F64]:
    """The widest circle that lies within the sphere at body height all the way round, if any."""
    rings = radius * np.arange(1, _SPHERE_RINGS + 1) / _SPHERE_RINGS
    above = centre[2] - ground_under(terrain, centre[:2] + rings[:, None, None] * _circle(radius))
    gaps = np.maximum(above - BODY_HIGH_CM, BODY_LOW_CM - above).clip(0, radius).max(1)
    widest = np.minimum(rings, np.sqrt(radius * radius - gaps * gaps)).max()
    if widest >= _RADIUS_MIN_CM:
        yield centre[:2] + widest * _circle(widest)


def _cylinder_outline(frame: F64) -> tuple[F64, F64]:
    """The polygon inside a cylinder, and its sides as planes."""
    centre, radius = frame[0], frame[1, 0]
    if radius < _RADIUS_MIN_CM:
        return np.empty((0, 2)), np.empty((0, 3, 3))
    outline = centre[:2] + radius * _circle(radius)
    following = np.roll(outline, -1, 0)
    sides = np.zeros((len(outline), 3, 3))
    sides[:, 0, :2], sides[:, 0, 2] = (outline + following) / 2, centre[2]
    sides[:, 1, :2], sides[:, 2] = (following - outline) / 2, frame[3]
    return outline, sides


def _box_outline(frame: F64) -> tuple[F64, F64]:
    """A box's outline, if it is upright and thick enough to have an inside; and its six faces."""
    centre, axes = frame[0], frame[1:]
    faces = np.array(
        [
            [centre + sign * axes[axis], axes[axis - 1], axes[axis - 2]]
            for axis in range(3)
            for sign in (-1, 1)
        ]
    )
    first, second = axes[:2, :2]
    upright = not axes[2, :2].any() and not axes[:2, 2].any()
    if not upright or np.abs(axes[:2]).max(1).min() < _RADIUS_MIN_CM:
        return np.empty((0, 2)), faces
    if first[0] * second[1] < first[1] * second[0]:
        first, second = second, first
    corners = np.array([first + second, second - first, -first - second, first - second])
    return centre[:2] + corners, faces


def _blocks_all_round(terrain: Terrain, outline: F64, middle_z: float, half_height: float) -> bool:
    edges = np.roll(outline, -1, 0) - outline
    counts = (np.abs(edges).max(1) // SAMPLE_CM).astype(np.int64) + 1
    edge, step = repeat_each(counts)
    ground = ground_under(terrain, outline[edge] + edges[edge] * (step / counts[edge])[:, None])
    low, high = np.array(middle_z - abs(half_height)), np.array(middle_z + abs(half_height))
    return bool(_overlaps_body(ground, low, high).all())


def _steep_planes(planes: F64) -> tuple[F64, F64, F64]:
    """The planes that can be walls, with unit vectors along its level line and up its slope."""
    normals = np.cross(planes[:, 1], planes[:, 2])
    level = np.stack([-normals[:, 1], normals[:, 0], np.zeros(len(planes))], 1)
    level_size, size = np.sqrt(dot(level, level)), np.sqrt(dot(normals, normals))
    steep = (level_size >= _UPRIGHTNESS_MIN * size) & (size > _TINY)
    level = level[steep] / level_size[steep, None]
    return planes[steep], level, np.cross(normals[steep] / size[steep, None], level)


def _cross_section(planes: F64, level: F64, upward: F64, along: F64) -> tuple[F64, F64]:
    """From where to where up its slope each plane reaches, at a distance along its level line."""
    low, high = np.full(len(planes), -np.inf), np.full(len(planes), np.inf)
    for axis in (planes[:, 1], planes[:, 2]):
        extent, rate = dot(axis, axis), dot(axis, upward)
        rate = np.where(np.abs(rate) < _TINY, _TINY, rate)
        one, other = ((sign * extent - along * dot(axis, level)) / rate for sign in (-1, 1))
        low, high = (
            np.maximum(low, np.minimum(one, other)),
            np.minimum(high, np.maximum(one, other)),
        )
    return low, high


def _walls(terrain: Terrain, all_planes: F64) -> I64:
    """Rows of x0, y0, x1, y1 for each stretch along which a plane meets the body."""
    planes, level, upward = _steep_planes(all_planes)
    half_length = np.abs(dot(planes[:, 1], level)) + np.abs(dot(planes[:, 2], level))
    half_slope = np.abs(dot(planes[:, 1], upward)) + np.abs(dot(planes[:, 2], upward))
    # A leaning plane's barrier is the level line at which it passes the body's middle.
    middle_z = ground_under(terrain, planes[:, 0]) + (BODY_LOW_CM + BODY_HIGH_CM) / 2
    line_at = ((middle_z - planes[:, 0, 2]) / upward[:, 2]).clip(-half_slope, half_slope)
    origins = planes[:, 0] + line_at[:, None] * upward
    lean = np.sqrt(upward[:, 0] * upward[:, 0] + upward[:, 1] * upward[:, 1])
    slack = _LEAN_MAX_CM / np.maximum(lean, _TINY)

    counts = (2 * half_length // SAMPLE_CM).astype(np.int64) + 1
    plane, step = repeat_each(counts)
    half_piece = (half_length / counts)[plane]
    along = (2 * step + 1) * half_piece - half_length[plane]
    low, high = _cross_section(planes[plane], level[plane], upward[plane], along)
    low, high = (
        np.maximum(low, (line_at - slack)[plane]),
        np.minimum(high, (line_at + slack)[plane]),
    )
    low, high = (planes[plane, 0, 2] + reach * upward[plane, 2] for reach in (low, high))
    points = origins[plane] + along[:, None] * level[plane]
    blocks = _overlaps_body(ground_under(terrain, points), low, high)

    joined = blocks[1:] & blocks[:-1] & (step[1:] > 0)
    firsts = np.flatnonzero(blocks & ~np.append(False, joined)[: len(blocks)])
    lasts = np.flatnonzero(blocks & ~np.append(joined, False)[: len(blocks)])
    overhang = (half_piece[firsts, None] + _JOINT_CM) * level[plane[firsts]]
    starts, ends = (points[firsts] - overhang)[:, :2], (points[lasts] + overhang)[:, :2]
    walls: I64 = np.rint(np.hstack([starts, ends])).astype(np.int64)
    return walls
