"""The map's own grids, and how a level's samples are laid on them.

Heights lie at the corners of 200 cm tiles, water on those tiles, and attributes on 100 cm cells.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernel import F64
from ..compile.object_index import Mask
from ..compile.spawn import roomy_area
from ..query.regions import find_regions
from ..terrain import CHUNK_CM, CLIENT_CELL_CM, TILE_CM, TILES

WATER_DEPTH_CM_MIN = 10
_COMPARED_MAX = 1_000
"""Samples a side that are compared with the terrain that was made of them."""


@dataclass
class Ground:
    """Grids over whole chunks, indexed ``[y, x]``. ``water_cm`` is NaN on a dry tile.

    ``walled`` has the cells through which a wall passes.
    """

    heights_cm: F64
    blocked: Mask
    wet: Mask
    walled: Mask
    water_cm: F64

    @classmethod
    def void(cls, size_cm: F64) -> "Ground":
        """Flat, blocked chunks that cover a width and a height."""
        columns, rows = (max(1, math.ceil(side / CHUNK_CM)) * TILES for side in size_cm)
        cells = 2 * rows, 2 * columns
        dry = np.full((rows, columns), np.nan)
        wet, walled = np.zeros((2, *cells), bool)
        return cls(np.zeros((rows + 1, columns + 1)), np.ones(cells, bool), wet, walled, dry)

    @property
    def chunks(self) -> tuple[int, int]:
        """Columns and rows."""
        return self.water_cm.shape[1] // TILES, self.water_cm.shape[0] // TILES

    def height_at(self, x: F64, y: F64) -> F64:
        """The terrain as the map will have it, each tile being two triangles."""
        heights = self.heights_cm
        (row, down), (column, across) = (
            _between(at / TILE_CM, side) for at, side in zip((y, x), heights.shape, strict=True)
        )
        near, far = heights[row, column], heights[row + 1, column + 1]
        side = np.where(across <= down, heights[row + 1, column], heights[row, column + 1])
        rise = np.maximum(across, down) * (side - near) + np.minimum(across, down) * (far - side)
        return np.asarray(near + rise)

    def middle_cm(self) -> tuple[int, int]:
        """A dry cell with room around it, near the middle of the largest open area."""
        clear = ~(self.blocked | self.walled | self.wet)
        rows, columns = np.nonzero(roomy_area(clear if clear.any() else ~self.blocked))
        best = np.hypot(rows - rows.mean(), columns - columns.mean()).argmin()
        return int(columns[best]) * CLIENT_CELL_CM, int(rows[best]) * CLIENT_CELL_CM

    def block_slopes(self, degrees: float) -> None:
        """Block the cells that lie mostly on a terrain triangle steeper than this."""
        along_x, along_y = np.diff(self.heights_cm, axis=1), np.diff(self.heights_cm, axis=0)
        rise_max = TILE_CM * math.tan(math.radians(degrees)) + 1e-6
        above = np.hypot(along_x[:-1], along_y[:, 1:]) > rise_max
        below = np.hypot(along_x[1:], along_y[:, :-1]) > rise_max
        self.blocked[::2, 1::2] |= above
        self.blocked[1::2, ::2] |= below
        self.blocked[::2, ::2] |= above | below
        self.blocked[1::2, 1::2] |= above | below

    def flood(self, level_cm: float | None) -> None:
        """Put water over the wet cells: at one level, or each body up to its highest ground."""
        tiles = np.asarray(blocks(self.wet, 2).any((1, 3)))
        if level_cm is not None or not tiles.any():
            self.water_cm[tiles] = level_cm
            return
        bodies = find_regions([tiles])
        body = np.repeat(bodies.labels, bodies.ends - bodies.starts)
        row, column = np.nonzero(tiles)
        beds = self.height_at((column + 0.5) * TILE_CM, (row + 0.5) * TILE_CM)
        levels = np.full(len(bodies.labels), -np.inf)
        np.maximum.at(levels, body, beds + WATER_DEPTH_CM_MIN)
        self.water_cm[tiles] = levels[body]


def blocks(grid: NDArray[Any], side: int) -> NDArray[Any]:
    """A grid as squares of ``side`` elements, to be reduced over the axes 1 and 3."""
    return grid.reshape(grid.shape[0] // side, side, -1, side)


def _between(at: F64, count: int) -> tuple[NDArray[np.int64], F64]:
    """The sample before each position, and how far it is toward the next. Ends are held."""
    at = np.clip(at, 0, count - 1)
    before = np.minimum(at.astype(np.int64), count - 2)
    return before, at - before


@dataclass(frozen=True)
class Lattice:
    """Where a level's samples lie on the map: the first one's x and y, and their spacing."""

    origin_cm: tuple[float, float]
    spacing_cm: float

    def heights(self, samples: F64, shape: tuple[int, ...]) -> F64:
        """Samples interpolated to the corners of tiles."""
        for origin, count in zip(self.origin_cm[::-1], shape, strict=True):
            at = (np.arange(count) * TILE_CM - origin) / self.spacing_cm
            before, part = _between(at, len(samples))
            samples = samples[before].T * (1 - part) + samples[before + 1].T * part
        return samples

    def cells(self, mask: Mask, shape: tuple[int, ...]) -> Mask:
        """The cells that hold a true sample, or whose middle is nearest to one.

        So a line one sample wide is never lost. Cells beyond the samples are false.
        """
        for origin, count in zip(self.origin_cm[::-1], shape, strict=True):
            edges = (np.arange(count + 1) * CLIENT_CELL_CM - origin) / self.spacing_cm
            nearest = np.ceil((edges[:-1] + edges[1:]) / 2 - 0.5 - 1e-9)
            firsts = np.ceil(edges - 1e-9)
            holds = firsts[1:] > firsts[:-1]
            first, end = (
                np.where(holds, held, nearest + extra).clip(0, len(mask)).astype(np.int64)
                for held, extra in ((firsts[:-1], 0), (firsts[1:], 1))
            )
            sums = np.pad(np.cumsum(mask, 0, np.int32), ((1, 0), (0, 0)))
            mask = (sums[end] > sums[first]).T
        return mask

    def worst_error(self, samples: F64, ground: Ground) -> tuple[float, float, float]:
        """How far the terrain is from the samples at the most, and at which x and y."""
        rows, columns = (np.arange(0, n, math.ceil(n / _COMPARED_MAX) | 1) for n in samples.shape)
        x, y = np.meshgrid(columns * self.spacing_cm, rows * self.spacing_cm)
        x, y = x + self.origin_cm[0], y + self.origin_cm[1]
        errors = np.abs(ground.height_at(x, y) - samples[np.ix_(rows, columns)])
        worst = errors.argmax()
        return errors.flat[worst], x.flat[worst], y.flat[worst]
