"""A map in figures."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..compile.layout import slot_grid
from ..compile.object_index import records_of
from ..formats.spawn_files import spawn_files_of
from ..game_map import GameMap
from ..terrain import (
    ATTR_SAFE,
    ATTR_WATER,
    FLOOR_WORDS,
    HEIGHT_SCALE_BITS,
    MARK_BLOCKED,
    NO_SLOT,
    NO_WATER,
    SHAPE_WORDS,
)


@dataclass(frozen=True)
class MapSummary:
    """Lengths are centimetres. Shares are of the chunks that are present."""

    name: str
    digest: str
    client_folder: str | None
    server_folder: str | None
    columns: int
    rows: int
    chunks: int
    base_cm: tuple[int, int]
    cell_cm: int
    height_range_cm: tuple[float, float] | None
    blocked_percent: float
    water_percent: float
    safe_percent: float
    water_levels_cm: list[float]
    objects: int
    floor_triangles: int
    shapes: int
    spawn_cm: tuple[int, int]
    spawn_records: dict[str, int]
    warnings: list[str]


def summarise(game_map: GameMap) -> MapSummary:
    """Count what a map holds, a chunk at a time."""
    terrain = game_map.terrain
    cm_per_raw = terrain.height_scale / (1 << HEIGHT_SCALE_BITS)
    slots = [slot for slot in terrain.slots.tolist() if slot != NO_SLOT]

    def percent(grid: str, bit: int) -> float:
        shares = [np.mean(slot_grid(terrain, grid, slot) & bit != 0) for slot in slots]
        return round(100 * float(sum(shares)) / max(len(slots), 1), 1)

    def distinct(layer: str, words: int) -> int:
        """A record that reaches into several chunks is stored in each."""
        blocks = (records_of(getattr(terrain, layer), slot).reshape(-1, words) for slot in slots)
        return len({record.tobytes() for block in blocks for record in block})

    extremes, levels = [], set()
    for slot in slots:
        heights = slot_grid(terrain, "heights", slot)
        extremes += [int(heights.min()) * cm_per_raw, int(heights.max()) * cm_per_raw]
        layers = np.unique(slot_grid(terrain, "water_layers", slot))
        levels.update(slot_grid(terrain, "water_levels", slot)[layers[layers != NO_WATER]].tolist())
    spawn_files = spawn_files_of(game_map)
    return MapSummary(
        name=game_map.name,
        digest=game_map.digest,
        client_folder=str(game_map.client_folder) if game_map.client_folder else None,
        server_folder=str(game_map.server_folder) if game_map.server_folder else None,
        columns=game_map.columns,
        rows=game_map.rows,
        chunks=len(slots),
        base_cm=game_map.base_cm,
        cell_cm=terrain.cell_cm,
        height_range_cm=(min(extremes), max(extremes)) if extremes else None,
        blocked_percent=percent("marks", MARK_BLOCKED),
        water_percent=percent("attributes", ATTR_WATER),
        safe_percent=percent("attributes", ATTR_SAFE),
        water_levels_cm=[level * cm_per_raw for level in sorted(levels)],
        objects=game_map.object_count,
        floor_triangles=distinct("floors", FLOOR_WORDS),
        shapes=distinct("shapes", SHAPE_WORDS),
        spawn_cm=game_map.spawn_cm,
        spawn_records=dict(Counter(Path(spawn.file).name for spawn in spawn_files.spawns)),
        warnings=list(game_map.warnings),
    )
