"""Triangles as a map's planes, which are rectangles.

A map's own triangles are floors, and the highest floor is the classic model's ground. So walls,
and whatever is over a walker's head, must be rectangles instead.
"""

import numpy as np

from ....kernel import F64
from ...compile.object_index import Mask, repeat_each

UPRIGHT_MAX = 0.1
"""A face is a wall if its unit normal rises less than this."""
STANDOFF_CM = 2
"""A wall stands this far out, so that the ground at its line is that of its foot, not its top."""
OVERSHOOT_CM = 20
"""How far a rectangle may reach past a slanting edge, unless that takes over ``STRIPS_MAX``."""
STRIPS_MAX = 64
_SMALL_CM = 25


def normals_of(triangles: F64) -> F64:
    """As long as twice the area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def unit(vectors: F64) -> F64:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))


def is_upright(triangles: F64) -> Mask:
    return np.abs(unit(normals_of(triangles))[:, 2]) < UPRIGHT_MAX


def edges_cm(triangles: F64) -> F64:
    """The length of the edge opposite each corner."""
    return np.asarray(np.linalg.norm(np.roll(triangles, 1, 1) - np.roll(triangles, 2, 1), axis=2))


def _apex_first(triangles: F64) -> F64:
    """Turned so that the longest edge is opposite the first corner."""
    order = (edges_cm(triangles).argmax(1)[:, None] + np.arange(3)) % 3
    return np.take_along_axis(triangles, order[..., None], 1)


def halved(triangles: F64) -> F64:
    apex, left, right = _apex_first(triangles).transpose(1, 0, 2)
    middle = (left + right) / 2
    return np.concatenate([np.stack([apex, left, middle], 1), np.stack([apex, middle, right], 1)])


def planes_of(triangles: F64) -> F64:
    """Rectangles that cover triangles, each as its centre and two half axes."""
    standoff = STANDOFF_CM * unit(normals_of(triangles)) * is_upright(triangles)[:, None]
    triangles = _apex_first(triangles + standoff[:, None])
    paired, rectangles = _pairs(triangles)
    return _thinned(np.concatenate([rectangles, _strips(triangles[~paired])]))


def _pairs(triangles: F64) -> tuple[Mask, F64]:
    """Which triangles are halves of rectangles, and those rectangles."""
    middles = (triangles[:, 1] + triangles[:, 2]) / 2
    legs = triangles[:, 1:] - triangles[:, :1]
    square = np.flatnonzero(np.abs((unit(legs[:, 0]) * unit(legs[:, 1])).sum(1)) < 1e-3)
    # Both halves have one middle, and their apexes are opposite about it.
    toward = np.rint((triangles[square, 0] - middles[square]) * 2)
    side = np.sign(toward @ (1 << 40, 1 << 20, 1))
    keys = np.hstack([np.rint(middles[square] * 2 + 0.01), toward * side[:, None]]) + 0.0
    _, firsts, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    whole = np.abs(np.bincount(group.ravel(), side)) < np.bincount(group.ravel())
    paired = np.zeros(len(triangles), bool)
    paired[square] = whole[group.ravel()]
    chosen = square[firsts[whole]]
    return paired, np.concatenate([middles[chosen, None], legs[chosen] / 2], 1)


def _strips(triangles: F64) -> F64:
    """Each triangle is cut across at its middle corner, and each part into strips."""
    normals = unit(normals_of(triangles))
    level = unit(np.cross(normals, (0, 0, 1)))
    across = np.where(
        is_upright(triangles)[:, None], level, unit(triangles[:, 2] - triangles[:, 1])
    )
    up = np.cross(normals, across)
    offsets = triangles - triangles[:, :1]
    flat = np.stack([(offsets * axis[:, None]).sum(2) for axis in (across, up)], 2)
    first, middle, last = np.take_along_axis(flat, flat[..., :1].argsort(1), 1).transpose(1, 0, 2)
    part = (middle[:, :1] - first[:, :1]) / (last[:, :1] - first[:, :1]).clip(1e-9)
    # Each part is a tip, and a base of two points that are equally far across.
    tips = np.concatenate([first, last])
    bases = np.tile(np.stack([middle, first + (last - first) * part], 1), (2, 1, 1))
    reach = bases - tips[:, None]
    width, rise = np.abs(reach[:, 0, 0]), np.abs(reach[..., 1]).max(1)
    counts = np.ceil(np.minimum(rise, width) / OVERSHOOT_CM).clip(1, STRIPS_MAX) * (width > 0.1)
    owner, strip = repeat_each(counts.astype(np.int64))
    ends = (strip[:, None] + (0, 1)) / counts[owner, None]
    corners = tips[owner, None, None] + reach[owner, :, None] * ends[:, None, :, None]
    low, high = corners.min((1, 2)), corners.max((1, 2))
    owner %= max(len(triangles), 1)
    axes = np.stack([across[owner], up[owner]], 1)
    centres = triangles[owner, 0] + (axes * (low + high)[..., None] / 2).sum(1)
    return np.concatenate([centres[:, None], axes * (high - low).clip(0.1)[..., None] / 2], 1)


def _thinned(planes: F64) -> F64:
    """Of small rectangles that lie together and face alike, one is kept, and grown to stand in."""
    halves = np.linalg.norm(planes[:, 1:], axis=2)
    is_small = halves.max(1) < _SMALL_CM / 2
    small = planes[is_small]
    facing = np.abs(np.cross(small[:, 1], small[:, 2])).argmax(1)
    keys = np.column_stack([small[:, 0] // _SMALL_CM, facing])
    _, firsts, counts = np.unique(keys, axis=0, return_index=True, return_counts=True)
    kept, stands_in = small[firsts], counts > 2
    kept[stands_in, 1:] = unit(kept[stands_in, 1:]) * _SMALL_CM / 2
    _, group = np.unique(keys, axis=0, return_inverse=True)
    return np.concatenate([planes[~is_small], kept[stands_in], small[~stands_in[group.ravel()]]])
