"""Closing the slits between walls and blocked cells, as ``slits`` does between barriers.

A rail that runs beside a row of cells leaves a gutter a few centimetres wide. A client that was
pushed into one can leave it on either side of the rail, for all that whole centimetres tell.
"""

import numpy as np

from ...kernel import I64, kernel
from ...kernel.intmath import clamp, length, scale
from ..query.blocking import cell_blocked
from ..terrain import Terrain
from .slits import OVERHANG_CM, Seal

END_SLIT_CM_MAX = 10
"""Between a wall's end and a cell. Cells stop only a body's middle, so this is half of a slit."""
MOUTH_CM_MAX = 4
"""Between a wall's side and a cell's corner. A search can follow a client into a wider gutter."""
_SEALS_PER_WALL = 8
"""On average, at the most. Further slits stay open."""

Wall = tuple[int, int, int, int]


@kernel
def _seal_end(terrain: Terrain, x: int, y: int) -> Seal:
    """The shortest wall from a point into a blocked cell that is near it."""
    best, size_cm = (END_SLIT_CM_MAX + 1, 0, 0, 0, 0), terrain.cell_cm
    for near_y in (y - END_SLIT_CM_MAX, y + END_SLIT_CM_MAX):
        for near_x in (x - END_SLIT_CM_MAX, x + END_SLIT_CM_MAX):
            left, top = near_x - near_x % size_cm, near_y - near_y % size_cm
            width_cm = length(x - clamp(x, left, left + size_cm), y - clamp(y, top, top + size_cm))
            if width_cm < best[0] and cell_blocked(terrain, left, top):
                to_x = clamp(x, left + OVERHANG_CM, left + size_cm - OVERHANG_CM)
                to_y = clamp(y, top + OVERHANG_CM, top + size_cm - OVERHANG_CM)
                best = width_cm, x, y, to_x, to_y
    return best


@kernel
def _inside_corner(terrain: Terrain, x: int, y: int) -> tuple[bool, int, int]:
    """Whether just one of the cells that meet at a point is blocked, and a point just inside it."""
    blocked, inside = 0, (x, y)
    for near_y in (y - OVERHANG_CM, y + OVERHANG_CM):
        for near_x in (x - OVERHANG_CM, x + OVERHANG_CM):
            if cell_blocked(terrain, near_x, near_y):
                blocked, inside = blocked + 1, (near_x, near_y)
    return blocked == 1, inside[0], inside[1]


@kernel
def _seal_mouth(terrain: Terrain, wall: Wall, x: int, y: int) -> Seal:
    """A wall from a cell's corner across one that passes it. Its width is 0 if none is needed."""
    run_x, run_y, dx, dy = wall[2] - wall[0], wall[3] - wall[1], x - wall[0], y - wall[1]
    run_cm, side = max(1, length(run_x, run_y)), run_x * dy - run_y * dx
    beside = 0 < dx * run_x + dy * run_y < run_cm * run_cm and abs(side) <= MOUTH_CM_MAX * run_cm
    is_corner, from_x, from_y = _inside_corner(terrain, x, y)
    inner_side = run_x * (from_y - wall[1]) - run_y * (from_x - wall[0])
    if not (beside and is_corner) or side == 0 or (side > 0) != (inner_side > 0):
        return 0, 0, 0, 0, 0
    width_cm = abs(side) // run_cm + 1
    reach_cm = (width_cm + OVERHANG_CM - 1) * (1 if side > 0 else -1)
    to_x, to_y = x + scale(run_y, reach_cm, run_cm), y - scale(run_x, reach_cm, run_cm)
    return width_cm, from_x, from_y, to_x, to_y


@kernel
def _keep(seals: I64, at: int, seal: Seal) -> int:
    """Put a seal in its place, if it is needed and there is room. Returns the next place."""
    if not 0 < seal[0] <= END_SLIT_CM_MAX or at == len(seals):
        return at
    seals[at], seals[at + 1], seals[at + 2], seals[at + 3] = seal[1], seal[2], seal[3], seal[4]
    return at + 4


@kernel
def _seal_wall(terrain: Terrain, wall: Wall, seals: I64, at: int) -> int:
    at = _keep(seals, at, _seal_end(terrain, wall[0], wall[1]))
    at = _keep(seals, at, _seal_end(terrain, wall[2], wall[3]))
    run_x, run_y, size_cm = wall[2] - wall[0], wall[3] - wall[1], terrain.cell_cm
    steps, last = 2 * length(run_x, run_y) // size_cm + 1, (-1, -1)
    for step in range(steps + 1):
        column = (wall[0] + scale(run_x, step, steps) + size_cm // 2) // size_cm
        row = (wall[1] + scale(run_y, step, steps) + size_cm // 2) // size_cm
        if (column, row) != last:
            at = _keep(seals, at, _seal_mouth(terrain, wall, column * size_cm, row * size_cm))
        last = column, row
    return at


@kernel
def _seal_walls(terrain: Terrain, walls: I64, seals: I64) -> int:
    at = 0
    for first in range(0, len(walls), 4):
        wall = walls[first], walls[first + 1], walls[first + 2], walls[first + 3]
        at = _seal_wall(terrain, wall, seals, at)
    return at


def seals_to_cells(terrain: Terrain, walls: I64) -> I64:
    """Rows of x0, y0, x1, y1 that join some walls to blocked cells that they just miss."""
    seals = np.empty(_SEALS_PER_WALL * walls.size, np.int64)
    return seals[: _seal_walls(terrain, walls.ravel(), seals)].reshape(-1, 4)
