"""Choosing where players appear on a map that does not say, or says a place that is blocked."""

import numpy as np
from numpy.typing import NDArray

from ..query.regions import find_regions
from ..terrain import CHUNK_CM, MARK_BARRIER, MARK_BLOCKED, NO_SLOT, Terrain
from .layout import blocked_cells, slot_grid
from .object_index import Mask

WINDOW_CHUNKS = 8
"""Only a square of this many chunks a side, near the map's centre, is searched."""
POCKET_RATIO = 10
"""A free area is a pocket if another near it is more than this many times as large."""

_POCKET_REACH_CHUNKS = 1
_SQUARE_CM = 200
_SQUARES = CHUNK_CM // _SQUARE_CM
_CLEARANCE_SQUARES = 3


def open_point(terrain: Terrain) -> tuple[int, int] | None:
    """A free point with room around it, as near the centre as the largest open area comes.

    Where the window has no open area it is any free cell, and None if the map has not even that.
    """
    table = np.asarray(terrain.slots).reshape(-1, terrain.columns)
    if (table == NO_SLOT).all():
        return None
    middle = _nearest(table != NO_SLOT, (table.shape[0] / 2, table.shape[1] / 2))
    top, left = (
        max(0, min(at - WINDOW_CHUNKS // 2, size - WINDOW_CHUNKS))
        for at, size in zip(middle, table.shape, strict=True)
    )
    window = table[top : top + WINDOW_CHUNKS, left : left + WINDOW_CHUNKS]
    area = roomy_area(np.block([[_open_squares(terrain, s) for s in row] for row in window]))
    if not area.any():
        return _any_free_cell(terrain, table)
    centre = (table.shape[0] / 2 - top) * _SQUARES, (table.shape[1] / 2 - left) * _SQUARES
    row, column = _nearest(area, centre)
    inset = (_SQUARE_CM + terrain.cell_cm) // 2
    return left * CHUNK_CM + column * _SQUARE_CM + inset, top * CHUNK_CM + row * _SQUARE_CM + inset


def is_pocket(terrain: Terrain, x: int, y: int) -> bool:
    """Whether a free point is in a scrap of ground, such as a peak that nobody painted blocked."""
    columns, rows = (
        range(
            max(0, at // CHUNK_CM - _POCKET_REACH_CHUNKS),
            min(at // CHUNK_CM + _POCKET_REACH_CHUNKS + 1, size // CHUNK_CM),
        )
        for at, size in ((x, terrain.width_cm), (y, terrain.height_cm))
    )
    regions = find_regions(
        ~np.hstack([blocked_cells(terrain, column, row) for column in columns]) for row in rows
    )
    left, top = columns[0] * CHUNK_CM, rows[0] * CHUNK_CM
    label = regions.label_at((x - left) // terrain.cell_cm, (y - top) // terrain.cell_cm)
    sizes = regions.sizes()
    return label is not None and POCKET_RATIO * sizes[label] < max(sizes.values())


def _free_cells(terrain: Terrain, slot: int) -> Mask:
    marks = slot_grid(terrain, "marks", slot).reshape(CHUNK_CM // terrain.cell_cm, -1)
    free: Mask = marks & (MARK_BLOCKED | MARK_BARRIER) == 0
    return free


def _open_squares(terrain: Terrain, slot: int) -> Mask:
    if slot == NO_SLOT:
        return np.zeros((_SQUARES, _SQUARES), np.bool_)
    free = _free_cells(terrain, int(slot))
    while len(free) > _SQUARES:
        free = free[::2, ::2] & free[::2, 1::2] & free[1::2, ::2] & free[1::2, 1::2]
    return free


def _any_free_cell(terrain: Terrain, table: NDArray[np.int32]) -> tuple[int, int] | None:
    for row, column in np.argwhere(table != NO_SLOT).tolist():
        cells = np.argwhere(_free_cells(terrain, int(table[row, column])))
        if len(cells):
            y, x = (cells[0] * terrain.cell_cm + terrain.cell_cm // 2).tolist()
            return column * CHUNK_CM + x, row * CHUNK_CM + y
    return None


def _nearest(mask: Mask, point: tuple[float, float]) -> tuple[int, int]:
    rows, columns = np.nonzero(mask)
    down, across = rows + 0.5 - point[0], columns + 0.5 - point[1]
    best = np.argmin(down * down + across * across)
    return int(rows[best]), int(columns[best])


def roomy_area(mask: Mask) -> Mask:
    """The largest joined part of a grid, less its edges as far as that leaves anything."""
    regions = find_regions([mask])
    sizes, area = regions.sizes(), mask.copy()
    for row, first, end in regions.runs_outside(max(sizes, key=sizes.__getitem__, default=0)):
        area[row, first:end] = False
    for _ in range(_CLEARANCE_SQUARES):
        edged = np.pad(area, 1)
        inner = area & edged[:-2, 1:-1] & edged[2:, 1:-1] & edged[1:-1, :-2] & edged[1:-1, 2:]
        area = inner if inner.any() else area
    return area
