"""Looking at triangles along a grid of vertical lines, which are called columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....errors import InputError
from ....kernel import F64, I64
from ....limits import Limit
from ...terrain import TILE_CM
from .faces import normals_of

SPACINGS_CM = {10: 1_000_000, 20: 2_000_000, 25: 2_000_000, 50: 2_000_000, 100: 4_300_000}
"""The finest spacing serves that needs no more than its count of columns."""
CROSSINGS = Limit(16_000_000, "crossings of the lines along which they are sampled", 400)

_OFF_GRID_CM = np.array([0.013, 0.007])  # so that no column runs along an edge of tidy geometry
_KEY_CM = float(1 << 21)


class Hits(NamedTuple):
    """Where columns pass through triangles."""

    column: I64
    z: F64
    triangle: I64


def keyed(column: I64, z: F64) -> F64:
    """One number that sorts by column, and then by height."""
    return column * _KEY_CM + z


def _ranges(firsts: F64, ends: F64, count: int) -> tuple[I64, I64]:
    """Each whole number from each first up to its end, within a count; and whose it is."""
    first, end = (at.clip(0, count).astype(np.int64) for at in (firsts, ends))
    counts = (end - first).clip(0)
    CROSSINGS.check("the level's triangles", int(counts.sum()))
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first + counts - np.cumsum(counts))[owner]


@dataclass(frozen=True)
class Columns:
    """A grid over whole tiles. Columns are numbered in reading order."""

    corner_cm: I64
    spacing_cm: int
    width: int
    depth: int

    @classmethod
    def over(cls, triangles: F64, map_size_cm: I64) -> "Columns":
        points = triangles[..., :2].reshape(-1, 2)
        low = (points.min(0) // TILE_CM - 1).clip(0).astype(np.int64) * TILE_CM
        high = np.minimum((points.max(0) // TILE_CM + 2).astype(np.int64) * TILE_CM, map_size_cm)
        area = max(float((high - low).prod()), np.abs(normals_of(triangles)[:, 2]).sum() / 6)
        for spacing, count_max in SPACINGS_CM.items():
            if area <= count_max * spacing**2:
                return cls(low, spacing, *((high - low) // spacing).tolist())
        raise InputError(
            f"the level's triangles cover {area / 1e10:,.1f} square kilometres, over the limit of"
            f" {count_max * spacing**2 / 1e10}; check their units, or give wide land as heights"
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.depth, self.width

    def position(self, column: I64) -> F64:
        """The x and y of columns."""
        steps = np.stack([column % self.width, column // self.width], -1)
        return np.asarray(self.corner_cm + (steps + 0.5) * self.spacing_cm + _OFF_GRID_CM)

    def nearest(self, points: F64) -> I64:
        steps = (points[..., :2] - self.corner_cm) // self.spacing_cm
        inside = steps.clip(0, (self.width - 1, self.depth - 1)).astype(np.int64)
        return np.asarray(inside @ (1, self.width))

    def under(self, side_cm: int) -> tuple[slice, slice]:
        """The part of a map's grid of cells or tiles that the columns cover."""
        left, top = self.corner_cm // side_cm
        across, down = (count * self.spacing_cm // side_cm for count in (self.width, self.depth))
        return slice(top, top + down), slice(left, left + across)

    def _sections(self, triangles: F64, axis: int) -> tuple[I64, I64, F64, F64]:
        """Cut triangles along each row of columns, or with axis 1 along each line down the map.

        Gives the triangle, the line, and both ends as a number of columns along it and a height.
        """
        steps = (triangles[..., :2] - self.position(np.array(0))) / self.spacing_cm
        corners = np.stack([steps[..., axis], triangles[..., 2], steps[..., 1 - axis]], 2)
        corners = np.take_along_axis(corners, corners[..., 2:].argsort(1), 1)
        owner, line = _ranges(
            np.ceil(corners[:, 0, 2]), np.ceil(corners[:, 2, 2]), self.shape[axis]
        )
        first, middle, last = corners[owner].transpose(1, 0, 2)

        def cut(start: F64, end: F64) -> F64:
            part = (line - start[:, 2]) / (end[:, 2] - start[:, 2])
            return np.asarray((start + (end - start) * part[:, None])[:, :2])

        early = (line < middle[:, 2])[:, None]
        one = cut(first, last)
        other = cut(np.where(early, first, middle), np.where(early, middle, last))
        in_order = one[:, :1] <= other[:, :1]
        return owner, line, np.where(in_order, one, other), np.where(in_order, other, one)

    def hits(self, triangles: F64) -> Hits:
        triangle, row, start, end = self._sections(triangles, 0)
        owner, at = _ranges(np.ceil(start[:, 0]), np.ceil(end[:, 0]), self.width)
        rise = (end[:, 1] - start[:, 1]) / (end[:, 0] - start[:, 0]).clip(1e-12)
        z = start[owner, 1] + (at - start[owner, 0]) * rise[owner]
        return Hits(row[owner] * self.width + at, z, triangle[owner])

    def between(self, triangles: F64, axis: int) -> tuple[I64, F64, F64]:
        """Where triangles lie between a column and the next along an axis: how low and how high."""
        _, line, start, end = self._sections(triangles, axis)
        owner, at = _ranges(np.floor(start[:, 0]), np.floor(end[:, 0]) + 1, self.shape[1 - axis])
        start, end, line = start[owner], end[owner], line[owner]
        length = (end[:, 0] - start[:, 0]).clip(1e-12)
        parts = ((at + np.array([[0], [1]]) - start[:, 0]) / length).clip(0, 1)
        heights = start[:, 1] + parts * (end[:, 1] - start[:, 1])
        column = at * self.width + line if axis else line * self.width + at
        return column, heights.min(0), heights.max(0)
