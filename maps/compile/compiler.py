"""From a map's sources to its arrays, one chunk at a time.

The result depends on the sources' content and the rules version alone. Even its warnings name files
by their standard names, since a cached map serves every folder that holds the same files. Replays
compile their maps again, so any change to the result must be named in ``MapDifferences``.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...errors import InputError
from ...kernel import I32
from ...limits import Limit, LimitError
from ...versions import MapDifferences
from ..extent import Extent, read_extent
from ..formats.client_files import chunk_name, read_attributes, read_heights, read_water
from ..formats.object_files import Model, Placement, read_model, read_placements
from ..formats.server_files import CHUNK_SECTORS
from ..oddities import Oddities, blaming
from ..packing import compress_sources
from ..sources import Sources
from ..store import Array, Store
from ..terrain import (
    CHUNKS_PER_SIDE_MAX,
    CLIENT_CELL_CM,
    FLOOR_WORDS,
    NO_SLOT,
    NO_WATER,
    SERVER_CELL_CM,
    SHAPE_WORDS,
    VERTICES,
    Layer,
    Terrain,
)
from .footprints import barriers_of, sealed_across
from .layout import (
    LAYERS,
    empty_layer,
    grid_sizes,
    make_terrain,
    mark_cells,
    put_attributes,
    put_water,
    slot_grid,
)
from .object_index import EMPTY_BLOCK, EXPANSION_MAX
from .placement import place

MAP_WORDS = Limit(1 << 27, "words in a map", 64)
"""The most 32-bit words of floors, shapes and barriers in one map. A larger one is refused."""
CLIENT_CHUNKS = Limit(CHUNKS_PER_SIDE_MAX**2, "chunks", 400_000)
SERVER_CHUNKS = Limit(CHUNKS_PER_SIDE_MAX**2, "chunks", 1_500_000)
"""The compiled map is mapped whole: 0.2 MB a chunk, and 0.5 MB more with a server's grid."""

_PER_GRID = ("attributes", "marks")  # what a client's and a server's terrain do not share


def open_terrains(store: Store) -> list[Terrain]:
    """The client's terrain, then the server's, of those that a compiled map has."""
    arrays, facts = store.arrays, store.facts
    shared: dict[str, Any] = {name: arrays.get(name) for name in Terrain.column_dtypes()}
    for name in LAYERS:
        shared[name] = empty_layer(facts["slots"])
        if f"{name}_blocks" in arrays:
            shared[name] = Layer(blocks=arrays[f"{name}_blocks"], words=arrays[f"{name}_words"])
    return [
        make_terrain(
            facts["columns"],
            facts["rows"],
            cell_cm,
            facts["height_scale"],
            shared | {name: arrays[f"{name}_{cell_cm}"] for name in _PER_GRID},
        )
        for cell_cm in facts["cells_cm"]
    ]


def compile_map(sources: Sources, digest: str, differences: MapDifferences, store: Store) -> None:
    """Fill a store. Damaged chunks are left out, and listed in its facts for the caller."""
    _Compilation(sources, differences, store).run()
    frame = (np.frombuffer(piece, np.uint8) for piece in compress_sources(sources))
    store.add("sources", "uint8", frame)
    sources.require_digest(digest)


class _Compilation:
    def __init__(self, sources: Sources, differences: MapDifferences, store: Store) -> None:
        self._files = sources.files
        self._differences = differences
        self._store = store
        self._oddities = Oddities()
        self._damage: list[tuple[str, str]] = []
        self._words = 0
        self._extent = read_extent(sources, self._oddities)
        present = list(self._chunks_present(self._extent))
        limit = SERVER_CHUNKS if self._extent.server_grid else CLIENT_CHUNKS
        where = self._files.get("server/server_attr") or sources.client_folder or "packed map"
        limit.check(f"{where}: a map of {len(present):,} chunks", len(present))
        self._chunks = [at for at in present if self._is_sound(*at)]
        self._terrains = self._allocate(self._extent)

    def run(self) -> None:
        for slot, (column, row) in enumerate(self._chunks):
            self._put_chunk(slot, column, row)
        self._note_seams()
        objects = self._add_objects()
        town = self._extent.town
        self._store.facts |= {
            "base_cm": self._extent.base_cm,
            "spawns_cm": [town.spawn, *town.empire_spawns] if town else [],
            "objects": objects,
            "oddities": self._oddities.listing(),
            "damage": self._damage,
        }

    def _chunks_present(self, extent: Extent) -> Iterator[tuple[int, int]]:
        everywhere = [(x, y) for y in range(extent.rows) for x in range(extent.columns)]
        if extent.client_chunks is None and (grid := extent.server_grid):
            for x, y in everywhere:
                if x * CHUNK_SECTORS < grid.sector_columns and y * CHUNK_SECTORS < grid.sector_rows:
                    yield x, y
            return
        found = set(extent.client_chunks or ())
        for chunk in sorted(found.difference(everywhere)):
            self._oddities.note("a chunk outside MapSize is ignored", chunk_name(*chunk))
        for chunk in everywhere:
            name = chunk_name(*chunk)
            lacking = [
                file
                for file in ("height.raw", "attr.atr")
                if f"client/{name}/{file}" not in self._files
            ]
            if chunk not in found:
                self._oddities.note("a missing chunk is blocked", name)
            elif lacking:
                self._oddities.note("a chunk that lacks a file is blocked", f"{name}/{lacking[0]}")
            else:
                yield chunk

    def _allocate(self, extent: Extent) -> list[Terrain]:
        store, dtypes, count = self._store, Terrain.column_dtypes(), len(self._chunks)
        cells_cm = [CLIENT_CELL_CM] if extent.client_chunks is not None else []
        cells_cm += [SERVER_CELL_CM] if extent.server_grid else []
        store.add("slots", dtypes["slots"], [np.full(extent.columns * extent.rows, NO_SLOT)])
        for cell_cm in cells_cm:
            for grid, size in grid_sizes(cell_cm).items():
                name = f"{grid}_{cell_cm}" if grid in _PER_GRID else grid
                if name not in store.arrays:
                    store.zeros(name, dtypes[grid], size * count)
        store.facts |= {
            "columns": extent.columns,
            "rows": extent.rows,
            "slots": count,
            "cells_cm": cells_cm,
            "height_scale": extent.height_scale,
        }
        return open_terrains(store)

    def _cause(self, name: str, error: InputError) -> str:
        """An error's message without the path that it begins with."""
        return str(error).removeprefix(f"{self._files[name]}: ")

    def _grid_readers(self, column: int, row: int) -> dict[str, Callable[[], Array]]:
        """By source: the client's heights and cells, then the server's cells, as there are any."""
        readers: dict[str, Callable[[], Array]] = {}
        if self._extent.client_chunks is not None:
            for file, read in (("height.raw", read_heights), ("attr.atr", read_attributes)):
                name = f"client/{chunk_name(column, row)}/{file}"
                readers[name] = functools.partial(read, self._files[name])
        if grid := self._extent.server_grid:
            readers["server/server_attr"] = functools.partial(grid.chunk, column, row)
        return readers

    def _is_sound(self, column: int, row: int) -> bool:
        """Read a chunk once to see, so that no room is made for what files merely claim."""
        damaged = len(self._damage)
        for name, read in self._grid_readers(column, row).items():
            try:
                read()
            except LimitError:
                raise
            except InputError as error:
                self._damage.append((name, self._cause(name, error)))
        return len(self._damage) == damaged

    def _put_chunk(self, slot: int, column: int, row: int) -> None:
        first = self._terrains[0]
        grids = [read() for read in self._grid_readers(column, row).values()]
        first.slots[row * first.columns + column] = slot
        slot_grid(first, "water_layers", slot)[:] = NO_WATER
        if self._extent.client_chunks is not None:
            slot_grid(first, "heights", slot)[:] = grids.pop(0).ravel()
            self._read_water(slot, f"client/{chunk_name(column, row)}/water.wtr")
        for terrain, cells in zip(self._terrains, grids, strict=True):
            put_attributes(terrain, slot, cells)

    def _read_water(self, slot: int, name: str) -> None:
        short_name = name.removeprefix("client/")
        if name not in self._files:
            self._oddities.note("a chunk without a water file has no water", short_name)
            return
        try:
            water = read_water(self._files[name])
        except InputError as error:
            problem = f"{short_name}: {self._cause(name, error)}"
            self._oddities.note("a damaged water file means no water in its chunk", problem)
            return
        if ((water.layers >= len(water.levels)) & (water.layers != NO_WATER)).any():
            self._oddities.note("a water layer that has no level is dry", short_name)
        put_water(self._terrains[0], slot, water.layers, water.levels)

    def _note_seams(self) -> None:
        grids = np.asarray(self._terrains[0].heights).reshape(-1, VERTICES, VERTICES)
        slots = {chunk: slot for slot, chunk in enumerate(self._chunks)}
        for (x, y), slot in slots.items():
            for other, turned in (((x, y + 1), grids), ((x + 1, y), grids.transpose(0, 2, 1))):
                if other in slots and (turned[slot, -1] != turned[slots[other], 0]).any():
                    self._oddities.note(
                        "heights differ across a seam, and each chunk keeps its own",
                        f"{chunk_name(x, y)} and {chunk_name(*other)}",
                    )

    def _add_objects(self) -> int:
        """Floors go in first, since what a shape blocks depends on the ground beside it."""
        models = dict(self._read_models())
        floors: dict[str, I32] = {}
        shapes: dict[str, I32] = {}
        objects = 0
        for chunk in self._extent.client_chunks or ():
            name = f"client/{chunk_name(*chunk)}/areadata.txt"
            if (
                name in self._files
                and chunk[0] < self._extent.columns
                and chunk[1] < self._extent.rows
            ):
                placements = read_placements(self._files[name], Oddities(), name)
                objects += len(placements)
                floors[name], shapes[name] = self._place(name, placements, models)
        self._add_layer("floors", floors)
        self._add_layer("shapes", shapes)
        barriers = {}
        for name, words in shapes.items():
            if len(words):
                with blaming(self._files[name]):
                    barriers[name] = barriers_of(self._terrains[0], words)
        if self._differences.seals_across_files:
            barriers = sealed_across(barriers, self._extent.rows)
        self._add_layer("barriers", barriers)
        return objects

    def _read_models(self) -> Iterator[tuple[int, Model]]:
        for name, path in sorted(self._files.items()):
            if name.startswith("models/"):
                try:
                    yield int(name.removeprefix("models/").removesuffix(".mdatr")), read_model(path)
                except InputError as error:
                    problem = f"{name}: {self._cause(name, error)}"
                    self._oddities.note("a damaged .mdatr gives no floors or shapes", problem)

    def _place(
        self, name: str, placements: list[Placement], models: dict[int, Model]
    ) -> tuple[I32, I32]:
        by_model = defaultdict(list)
        for placement in dict.fromkeys(placements):  # an object recorded twice is placed once
            if placement.property_id in models:
                by_model[placement.property_id].append(placement)
        words = sum(
            len(group) * (len(model.triangles) * FLOOR_WORDS + len(model.types) * SHAPE_WORDS)
            for model, group in ((models[key], group) for key, group in by_model.items())
        )
        with blaming(self._files[name]):
            if words > EXPANSION_MAX:
                raise InputError(f"objects over the limit of {EXPANSION_MAX:,} words in a chunk")
            self._count_words(words)
        placed = [
            place(models[key], group, self._oddities, f"models/{key}.mdatr")
            for key, group in sorted(by_model.items())
        ]
        return _joined([floors for floors, _ in placed]), _joined([shapes for _, shapes in placed])

    def _count_words(self, words: int) -> None:
        self._words += words
        MAP_WORDS.check("objects", self._words)

    def _add_layer(self, layer: str, words_by_source: dict[str, I32]) -> None:
        """Hand each record to every chunk that it touches, and index it there."""
        first, (records_from, mark) = self._terrains[0], LAYERS[layer]
        by_chunk = defaultdict(list)
        for name, words in words_by_source.items():
            with blaming(self._files[name]):
                for chunk, part in records_from(words).by_chunk(first.columns, self._extent.rows):
                    if first.slots[chunk] != NO_SLOT:
                        self._count_words(len(part))
                        by_chunk[chunk].append(part)
        starts = np.zeros(len(self._chunks), np.int64)

        def blocks() -> Iterator[I32]:
            yield EMPTY_BLOCK
            end = len(EMPTY_BLOCK)
            for chunk, parts in sorted(by_chunk.items()):
                row, column = divmod(chunk, first.columns)
                with blaming(f"chunk {chunk_name(column, row)}"):
                    records = records_from(_joined(parts))
                    block = records.block(column, row)
                for terrain in self._terrains:
                    mark_cells(terrain, column, row, records, mark)
                starts[first.slots[chunk]], end = end, end + len(block)
                yield block

        self._store.add(f"{layer}_words", "int32", blocks())
        self._store.add(f"{layer}_blocks", "int64", [starts])
        self._terrains = open_terrains(self._store)


def _joined(parts: list[I32]) -> I32:
    return np.concatenate([np.empty(0, np.int32), *parts])
