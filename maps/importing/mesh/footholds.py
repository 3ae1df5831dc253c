"""Where among triangles a walker can stand, and from where to where it can step."""

import math

import numpy as np
from scipy import ndimage, sparse

from ....kernel import F64, I64
from ...compile.footprints import BODY_HIGH_CM, BODY_LOW_CM
from ...compile.object_index import Mask
from ..level import SLOPE_DEGREES_DEFAULT, Level
from .columns import Columns, Hits, keyed
from .faces import normals_of, unit

STEP_CM = BODY_LOW_CM - 1
"""The classic model steps over whatever is below its body."""
OVERLAPS_MAX = 12
"""The largest places with two storeys at which both are tried. At the others the upper serves."""
TERRAIN = -1
"""In place of a triangle."""

_BEVEL_CM_MAX = 25


class Footholds:
    """Points of surfaces with headroom, in order of column and height.

    Attributes:
        is_top: nothing is above it.
        is_outside: it is on top or faces up, so it is not the inside of a solid's bottom.
        is_floor: it is outside, and flat enough to stand on.
        links: for each axis, the pairs between which a walker steps.
    """

    def __init__(self, columns: Columns, triangles: F64, hits: Hits, level: Level) -> None:
        self._columns = columns
        slope = math.radians(level.slope_degrees or SLOPE_DEGREES_DEFAULT)
        rises = np.append(unit(normals_of(triangles))[:, 2], 1)  # the last is the terrain's
        is_gentle = np.abs(rises) >= math.cos(slope) - 1e-6
        # Of surfaces that coincide, one that faces down is the bottom of what stands there.
        order = np.argsort(keyed(hits.column, hits.z + (rises[hits.triangle] < 0)), kind="stable")
        column, z, triangle = hits.column[order], hits.z[order], hits.triangle[order]
        ceiling = np.where(np.diff(column, append=-1) == 0, np.roll(z, -1), np.inf)
        kept = ceiling - z >= level.clearance_cm
        self.column, self.z, self.triangle = column[kept], z[kept], triangle[kept]
        self._ceiling = ceiling[kept]
        self.is_top: Mask = np.isinf(self._ceiling)
        self.is_outside: Mask = self.is_top | (rises[self.triangle] > 0)
        rise_cm = max(STEP_CM, columns.spacing_cm * math.tan(slope))
        steep = triangles[~is_gentle[:-1]]
        links = [self._links(axis, steep, rise_cm, level.clearance_cm) for axis in (0, 1)]
        self.is_walkable: Mask = is_gentle[self.triangle]
        if columns.spacing_cm <= _BEVEL_CM_MAX:  # one steep sample beside a floor is its edge
            pairs = np.hstack(links)
            self.is_walkable[pairs[:, self.is_walkable[pairs].any(0)]] = True
        self.is_floor: Mask = self.is_walkable & self.is_outside
        self.links = [pairs[:, self.is_walkable[pairs].all(0)] for pairs in links]

    def _links(self, axis: int, steep: F64, rise_cm: float, clearance_cm: float) -> I64:
        column, z, width = self.column, self.z, self._columns.width
        beside = column + (width if axis else 1)
        other = np.searchsorted(keyed(column, z), keyed(beside, z - rise_cm)).clip(0, len(z) - 1)
        feet = np.maximum(z, z[other])
        linked = (column[other] == beside) & (np.abs(z[other] - z) <= rise_cm)
        linked &= np.minimum(self._ceiling, self._ceiling[other]) - feet >= BODY_HIGH_CM
        one = np.flatnonzero(linked & (True if axis else beside % width != 0))
        at, low, high = self._columns.between(steep, axis)
        keys = keyed(column[one], feet[one])
        first = np.searchsorted(keys, keyed(at, low - clearance_cm), "right")
        end = np.maximum(first, np.searchsorted(keys, keyed(at, high - STEP_CM)))
        begun, ended = (np.bincount(edge, minlength=len(one) + 1) for edge in (first, end))
        one = one[np.cumsum(begun - ended)[:-1] == 0]
        return np.stack([one, other[one]])

    def areas(self, allowed: Mask) -> I64:
        """A label for each foothold, which is the same for those that allowed ones join."""
        pairs = np.hstack([pairs[:, allowed[pairs].all(0)] for pairs in self.links])
        graph = sparse.coo_array((np.ones(pairs.shape[1], bool), pairs), (len(self.z),) * 2)
        return np.asarray(sparse.csgraph.connected_components(graph, directed=False)[1])

    def reached(self, seeds: I64, allowed: Mask) -> Mask:
        labels = self.areas(allowed)
        is_seeded = np.zeros(len(labels), bool)
        is_seeded[labels[seeds]] = True
        return allowed & is_seeded[labels]

    def one_storey(self, seeds: I64, reached: Mask) -> Mask:
        """One foothold for each column. Of two it is the upper, unless the lower opens more."""
        numbers = np.flatnonzero(reached)
        column = self.column[numbers]
        upper, lower = np.diff(column, append=-1) != 0, np.diff(column, prepend=-1) != 0
        doubled = np.zeros(self._columns.shape, bool)
        doubled.flat[column[~upper]] = True
        overlap = ndimage.label(doubled)[0].flat[column]
        sizes = np.bincount(overlap)[1:]
        chosen = np.zeros(len(reached), bool)
        chosen[numbers] = upper
        best = self.reached(seeds, chosen).sum() if len(sizes) else 0
        for label in np.argsort(-sizes, kind="stable")[:OVERLAPS_MAX] + 1:
            if best == upper.sum():
                break
            tried, here = chosen.copy(), overlap == label
            tried[numbers[here]] = lower[here]
            # A few samples more are no reason to give up a bridge.
            if (count := self.reached(seeds, tried).sum()) > best + sizes[label - 1] // 20:
                chosen, best = tried, count
        return chosen
