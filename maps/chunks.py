"""One chunk as bytes, and a terrain that a client builds from such chunks as they arrive.

A blob is complete in itself, so queries on a streamed terrain equal those on the whole map wherever
the chunk is present. docs/reference/clients/map-chunks.md gives the layout.
"""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..kernel import I32
from ..kernel.intmath import SUB
from .compile.layout import (
    LAYERS,
    empty_layer,
    grid_sizes,
    make_terrain,
    mark_cells,
    put_attributes,
    put_water,
    slot_grid,
)
from .compile.object_index import EMPTY_BLOCK, EXPANSION_MAX, block_of, records_of, split_barriers
from .compile.placement import COORDINATE_MAX_CM
from .formats.setting import HEIGHT_SCALE_MAX
from .navigation.building import unlinked_graph
from .navigation.graph import Graph
from .oddities import blaming
from .query.queries import Queries
from .terrain import (
    BARRIER_CORNERS_MAX,
    CHUNKS_PER_SIDE_MAX,
    CLIENT_CELL_CM,
    FLOOR_GRAIN_BITS,
    FLOOR_WORDS,
    HEIGHT_SCALE_BITS,
    NO_SLOT,
    NO_WATER,
    OBJECT_SPAN_MAX_CM,
    SERVER_CELL_CM,
    SHAPE_BOX,
    SHAPE_WORDS,
    Layer,
    Terrain,
)

BLOB_VERSION = 1

_MAGIC = b"TSCH"
# Magic, version, column, row, cell size, height scale; then the counts of the four i32 sections.
_HEADER = struct.Struct("<4sHHHHIIIII")
_GRIDS = {"heights": "<u2", "attributes": "u1", "water_layers": "u1"}
_BARRIER_SPAN_MAX_CM = 2 * OBJECT_SPAN_MAX_CM


@dataclass(frozen=True)
class Chunk:
    """A decoded blob. ``parts`` has the flat grids, the water levels and each layer's words."""

    column: int
    row: int
    cell_cm: int
    height_scale: int
    parts: dict[str, NDArray[Any]]


def _table_index(terrain: Terrain, column: int, row: int) -> int | None:
    index = row * terrain.columns + column
    return index if 0 <= column < terrain.columns and 0 <= index < len(terrain.slots) else None


def encode_chunk(terrain: Terrain, column: int, row: int) -> bytes | None:
    """A chunk's blob, or None if the chunk is absent."""
    index = _table_index(terrain, column, row)
    if index is None or (slot := int(terrain.slots[index])) == NO_SLOT:
        return None
    grids = {name: slot_grid(terrain, name, slot).astype(dtype) for name, dtype in _GRIDS.items()}
    wet = grids["water_layers"][grids["water_layers"] != NO_WATER]
    sections = [slot_grid(terrain, "water_levels", slot)[: int(wet.max()) + 1 if len(wet) else 0]]
    sections += [records_of(getattr(terrain, name), slot) for name in LAYERS]
    facts = BLOB_VERSION, column, row, terrain.cell_cm, terrain.height_scale
    parts = [section.astype("<i4") for section in sections] + list(grids.values())
    return _HEADER.pack(_MAGIC, *facts, *map(len, sections)) + b"".join(p.tobytes() for p in parts)


def decode_chunk(blob: bytes) -> Chunk:
    """Read a blob. Raises InputError unless kernels can safely use all that it holds."""
    if len(blob) < _HEADER.size or blob[: len(_MAGIC)] != _MAGIC:
        raise InputError("does not begin with a TSCH header")
    _, version, column, row, cell_cm, height_scale, *counts = _HEADER.unpack_from(blob)
    if version != BLOB_VERSION:
        raise InputError(f"has version {version}, and this reads {BLOB_VERSION}")
    if cell_cm not in (CLIENT_CELL_CM, SERVER_CELL_CM):
        raise InputError(f"has cells of {cell_cm} cm")
    if not 0 < height_scale <= HEIGHT_SCALE_MAX << HEIGHT_SCALE_BITS:
        raise InputError(f"has a height scale outside 0 to {HEIGHT_SCALE_MAX}")
    if counts[0] > NO_WATER or max(counts) > EXPANSION_MAX:
        raise InputError(f"has over {NO_WATER} water levels or {EXPANSION_MAX:,} words in a layer")
    layout = [(name, "<i4", n) for name, n in zip(("water_levels", *LAYERS), counts, strict=True)]
    layout += [(name, dtype, grid_sizes(cell_cm)[name]) for name, dtype in _GRIDS.items()]
    size = _HEADER.size + sum(np.dtype(dtype).itemsize * count for _, dtype, count in layout)
    if len(blob) != size:
        raise InputError(f"has {len(blob):,} bytes where its header needs {size:,}")
    parts, at = {}, _HEADER.size
    for name, dtype, count in layout:
        parts[name] = np.frombuffer(blob, dtype, count, at)
        at += parts[name].nbytes
    checks = {"floors": _floors_sound, "shapes": _shapes_sound, "barriers": _barriers_sound}
    for name, sound in checks.items():
        if not sound(parts[name]):
            raise InputError(f"has malformed {name}")
    return Chunk(column, row, cell_cm, height_scale, parts)


def _floors_sound(words: I32) -> bool:
    if len(words) % FLOOR_WORDS or (words % (1 << FLOOR_GRAIN_BITS)).any():
        return False
    spans = np.ptp(words.reshape(-1, 3, 3).astype(np.int64), axis=1)
    return bool((spans <= OBJECT_SPAN_MAX_CM * SUB).all())


def _shapes_sound(words: I32) -> bool:
    if len(words) % SHAPE_WORDS:
        return False
    shapes = words.reshape(-1, SHAPE_WORDS).astype(np.int64)
    known = (shapes[:, 0] >= 0) & (shapes[:, 0] <= SHAPE_BOX)
    return bool(known.all() and (np.abs(shapes[:, 4:]) <= OBJECT_SPAN_MAX_CM * SUB).all())


def _barriers_sound(words: I32) -> bool:
    at = 0
    for outline in split_barriers(words):
        if not 2 <= words[at] <= BARRIER_CORNERS_MAX or len(outline) != 2 * words[at]:
            return False
        for axis in (outline[::2], outline[1::2]):
            low, high = min(axis), max(axis)
            if high - low > _BARRIER_SPAN_MAX_CM or max(-low, high) > 2 * COORDINATE_MAX_CM:
                return False
        at += 1 + len(outline)
    return True


class StreamedTerrain(Queries):
    """The part of a map that a client holds. A chunk that it lacks blocks.

    ``terrain`` stays the same object throughout. Memory follows the most chunks held at once.
    """

    def __init__(self, columns: int, rows: int, cell_cm: int = CLIENT_CELL_CM) -> None:
        if not (0 < columns <= CHUNKS_PER_SIDE_MAX and 0 < rows <= CHUNKS_PER_SIDE_MAX):
            raise InputError(f"{columns} by {rows} chunks is outside 1 to {CHUNKS_PER_SIDE_MAX}")
        if cell_cm not in (CLIENT_CELL_CM, SERVER_CELL_CM):
            raise InputError(f"cells are {CLIENT_CELL_CM} or {SERVER_CELL_CM} cm, not {cell_cm}")
        members: dict[str, Any] = {name: empty_layer(0) for name in LAYERS}
        members |= {name: np.empty(0, dtype) for name, dtype in Terrain.column_dtypes().items()}
        members["slots"] = np.full(columns * rows, NO_SLOT, np.int32)
        self.terrain = make_terrain(columns, rows, cell_cm, 0, members)
        self.columns, self.rows = columns, rows
        self._slots: dict[tuple[int, int], int] = {}
        self._free_slots: list[int] = []
        self._workspaces = {}

    def __contains__(self, chunk: tuple[int, int]) -> bool:
        """Whether the chunk at a column and row is held."""
        return chunk in self._slots

    @property
    def chunks(self) -> list[tuple[int, int]]:
        """The column and row of each chunk held."""
        return sorted(self._slots)

    def add(self, column: int, row: int, blob: bytes) -> None:
        """Take in a chunk, or replace it. A bad blob raises InputError and changes nothing."""
        terrain = self.terrain
        with blaming(f"chunk {column}, {row}"):
            chunk = decode_chunk(blob)
            self._check_fits(column, row, chunk)
            records = {name: make(chunk.parts[name]) for name, (make, _) in LAYERS.items()}
            blocks = {
                name: found.block(column, row)
                for name, found in records.items()
                if len(found.words)
            }
        self.remove(column, row)
        slot = self._take_slot()
        terrain.height_scale = chunk.height_scale
        terrain.slots[row * self.columns + column] = slot
        slot_grid(terrain, "heights", slot)[:] = chunk.parts["heights"]
        put_attributes(terrain, slot, chunk.parts["attributes"])
        put_water(terrain, slot, chunk.parts["water_layers"], chunk.parts["water_levels"])
        for name, (_, mark) in LAYERS.items():
            self._put_block(getattr(terrain, name), slot, blocks.get(name))
            mark_cells(terrain, column, row, records[name], mark)
        self._slots[column, row] = slot

    def remove(self, column: int, row: int) -> None:
        """Drop a chunk, if it is held."""
        self._workspaces.clear()
        if (column, row) in self._slots:
            self._free_slots.append(self._slots.pop((column, row)))
            self.terrain.slots[row * self.columns + column] = NO_SLOT

    def _graph(self, monster: bool) -> Graph:
        """A client has one grid. Its graph goes with its workspace whenever the chunks change."""
        return next(iter(self._workspaces), None) or unlinked_graph(self.terrain)

    def _check_fits(self, column: int, row: int, chunk: Chunk) -> None:
        if _table_index(self.terrain, column, row) is None:
            raise InputError(f"lies outside the map's {self.columns} by {self.rows} chunks")
        if (chunk.column, chunk.row) != (column, row):
            raise InputError(f"the blob is that of chunk {chunk.column}, {chunk.row}")
        if chunk.cell_cm != self.terrain.cell_cm:
            raise InputError(f"has cells of {chunk.cell_cm} cm, not {self.terrain.cell_cm}")
        if self._slots and chunk.height_scale != self.terrain.height_scale:
            raise InputError("has another height scale than the chunks already held")

    def _take_slot(self) -> int:
        if not self._free_slots:
            terrain, held = self.terrain, len(self._slots)
            more = min(held // 2 + 1, len(terrain.slots) - held)
            for name, size in grid_sizes(terrain.cell_cm).items():
                setattr(terrain, name, np.pad(np.asarray(getattr(terrain, name)), (0, more * size)))
            for layer in (getattr(terrain, name) for name in LAYERS):
                layer.blocks = np.pad(np.asarray(layer.blocks), (0, more))
            self._free_slots += range(held + more - 1, held - 1, -1)
        return self._free_slots.pop()

    def _put_block(self, layer: Layer, slot: int, block: I32 | None) -> None:
        """Pack the blocks in use anew with one more, which also frees those of dropped chunks."""
        layer.blocks[slot] = 0
        if block is None:
            return
        blocks = {
            held: block_of(layer, held) for held in self._slots.values() if layer.blocks[held]
        }
        blocks[slot] = block
        starts, end = np.zeros(len(layer.blocks), np.int64), len(EMPTY_BLOCK)
        for held, words in blocks.items():
            starts[held], end = end, end + len(words)
        layer.blocks, layer.words = starts, np.concatenate([EMPTY_BLOCK, *blocks.values()])
