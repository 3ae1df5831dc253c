"""Laying chunks out in a ``Terrain``'s arrays: shared by the map compiler and by streaming."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernel import I32, U8
from ..terrain import (
    ATTR_BLOCKED,
    CHUNK_CM,
    MARK_BARRIER,
    MARK_BLOCKED,
    MARK_FLOOR,
    NO_SLOT,
    NO_WATER,
    SERVER_CELL_CM,
    TILES,
    VERTICES,
    WATER_LAYERS,
    Layer,
    Terrain,
)
from .object_index import EMPTY_BLOCK, Mask, Records, barrier_records, floor_records, shape_records

LAYERS = {
    "floors": (floor_records, MARK_FLOOR),
    "shapes": (shape_records, 0),
    "barriers": (barrier_records, MARK_BARRIER),
}
"""For each layer, what makes records of its words, and the mark that they leave on cells."""

_OCCUPIED = 0x80
_EDITOR_MARKS = 0xC0
_HIDDEN_LEVEL = -1


def grid_sizes(cell_cm: int) -> dict[str, int]:
    """How many elements of each of a terrain's grids belong to one slot."""
    cells = (CHUNK_CM // cell_cm) ** 2
    return {
        "heights": VERTICES**2,
        "attributes": cells,
        "marks": cells,
        "water_layers": TILES**2,
        "water_levels": WATER_LAYERS,
    }


def slot_grid(terrain: Terrain, name: str, slot: int) -> NDArray[Any]:
    """A view of one slot's part of a grid, flat."""
    size = grid_sizes(terrain.cell_cm)[name]
    return np.asarray(getattr(terrain, name)[slot * size : (slot + 1) * size])


def empty_layer(slots: int) -> Layer:
    return Layer(blocks=np.zeros(slots, np.int64), words=EMPTY_BLOCK)


def make_terrain(
    columns: int, rows: int, cell_cm: int, height_scale: int, members: Mapping[str, Any]
) -> Terrain:
    """A terrain over the given chunk table, grids and layers."""
    return Terrain(
        width_cm=columns * CHUNK_CM,
        height_cm=rows * CHUNK_CM,
        columns=columns,
        cell_cm=cell_cm,
        cell_bits=(CHUNK_CM // cell_cm).bit_length() - 1,
        height_scale=height_scale,
        **members,
    )


def release(terrain: Terrain) -> None:
    """Let go of a terrain's arrays. Whoever still holds it finds everything blocked."""
    terrain.width_cm = terrain.height_cm = 0
    for name, dtype in Terrain.column_dtypes().items():
        setattr(terrain, name, np.empty(0, dtype))
    for name in LAYERS:
        setattr(terrain, name, empty_layer(0))


def put_attributes(terrain: Terrain, slot: int, attributes: U8) -> None:
    """Store a chunk's cells, and start its marks afresh.

    On a server's grid bit 7 means "occupied". With bit 6 it is the editor's mark for ordinary
    ground instead, copied from a client's file, and blocks no more than it does there.
    """
    cells = attributes.ravel()
    blocked = cells & ATTR_BLOCKED != 0
    if terrain.cell_cm == SERVER_CELL_CM:
        blocked |= cells & _EDITOR_MARKS == _OCCUPIED
    slot_grid(terrain, "attributes", slot)[:] = cells
    slot_grid(terrain, "marks", slot)[:] = blocked * np.uint8(MARK_BLOCKED)


def put_water(terrain: Terrain, slot: int, layers: U8, levels: I32) -> None:
    """Store a chunk's water. A layer with no level, or one that is not drawn, is no water."""
    meaning = np.full(WATER_LAYERS, NO_WATER, np.uint8)
    drawn = np.flatnonzero(levels != _HIDDEN_LEVEL)
    meaning[drawn] = drawn
    slot_grid(terrain, "water_layers", slot)[:] = meaning[layers.ravel()]
    slot_grid(terrain, "water_levels", slot)[: len(levels)] = levels


def mark_cells(terrain: Terrain, column: int, row: int, records: Records, mark: int) -> None:
    """Set a mark on each cell of a chunk that the records touch."""
    if mark and len(records.words):
        marks = slot_grid(terrain, "marks", terrain.slots[row * terrain.columns + column])
        marks[records.cells(column, row, terrain.cell_cm).ravel()] |= mark


def blocked_cells(terrain: Terrain, column: int, row: int) -> Mask:
    """Which of a chunk's cells block, as ``[y, x]``: all of them if it is absent."""
    side = CHUNK_CM // terrain.cell_cm
    slot = terrain.slots[row * terrain.columns + column]
    if slot == NO_SLOT:
        return np.ones((side, side), np.bool_)
    blocked: Mask = slot_grid(terrain, "marks", slot) & MARK_BLOCKED != 0
    return blocked.reshape(side, side)
