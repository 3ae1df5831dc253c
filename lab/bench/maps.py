"""What a map costs to load and to query.

Each load runs in a fresh process with a private map cache, after the kernels are ready. Times are
CPU time, and the least of a few runs.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...kernel import I64, kernel
from ...kernel.compiler import prepare
from ...maps.formats import writers
from ...maps.formats.client_files import chunk_folders, chunk_name
from ...maps.formats.object_files import read_placements
from ...maps.formats.text import list_folder
from ...maps.game_map import GameMap, load_map
from ...maps.oddities import Oddities
from ...maps.query.blocking import segment_clear
from ...maps.query.ground import ground_heights_sub, ground_z_sub
from ...maps.terrain import CHUNK_CM, CHUNKS_PER_SIDE_MAX, HEIGHT_SCALE_BITS, Terrain

RUNS = 3
_COPIES = 5, 2  # the larger map is the given one, this many times across and down
_WALKERS = 1_000
_STEPS = 200
_STEP_CM = 13, 12
_PATHS = 50
_CHILD = f"from {__name__} import _report_load; _report_load()"


@dataclass(frozen=True)
class LoadCost:
    """``memory_mb`` is the peak beyond the interpreter with its imports; None except on Linux."""

    cold_s: float
    cached_s: float
    memory_mb: float | None


@dataclass(frozen=True)
class MapCosts:
    """``larger`` is for ten times the chunks, and None for a map that cannot be repeated so."""

    name: str
    chunks: int
    load: LoadCost
    larger: LoadCost | None
    ground_ns: float
    step_ns: float
    path_median_ms: float
    path_worst_ms: float


def measure_map(folder: Path | None, assets: Sequence[Path] = ()) -> MapCosts:
    with load_map(folder, assets=assets) as world, tempfile.TemporaryDirectory() as scratch:
        source = world.client_folder or world.server_folder
        assert source is not None
        load, larger = _load_cost(source, assets), None
        sides = world.columns * _COPIES[0], world.rows * _COPIES[1]
        if world.client_folder and max(sides) <= CHUNKS_PER_SIDE_MAX:
            writers.write_files(Path(scratch), _repeated(world, source))
            larger = _load_cost(Path(scratch), world.asset_folders)
        points = _free_points(world)
        paths_ms = [_path_ms(world, goal) for goal in points[:_PATHS]]
        return MapCosts(
            world.name,
            world.columns * world.rows,
            load,
            larger,
            _walk_ns(world, points, heights=True),
            _walk_ns(world, points, heights=False),
            statistics.median(paths_ms),
            max(paths_ms),
        )


def _load_cost(folder: Path, assets: Sequence[Path]) -> LoadCost:
    command = [sys.executable, "-c", _CHILD, str(folder), *map(str, assets)]
    cold, cached = [], []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"TRUESTEP_MAP_CACHE": cache}
            cold.append(json.loads(subprocess.check_output(command, env=environment)))
            cached.append(json.loads(subprocess.check_output(command, env=environment)))
    memory = [run["memory_mb"] for run in cold + cached if run["memory_mb"] is not None]
    cold_s, cached_s = (min(run["seconds"] for run in runs) for runs in (cold, cached))
    return LoadCost(cold_s, cached_s, max(memory, default=None))


def _report_load() -> None:
    prepare(ground_heights_sub)
    before_mb, started = process_memory_mb("VmRSS"), time.process_time()
    load_map(sys.argv[1], assets=sys.argv[2:])
    seconds, peak_mb = time.process_time() - started, process_memory_mb("VmHWM")
    memory_mb = peak_mb - before_mb if peak_mb and before_mb else None
    print(json.dumps({"seconds": seconds, "memory_mb": memory_mb}))


def process_memory_mb(field: str) -> float | None:
    status = Path("/proc/self/status")
    words = status.read_text().split() if status.exists() else []
    return int(words[words.index(f"{field}:") + 1]) / 1024 if f"{field}:" in words else None


def _repeated(world: GameMap, folder: Path) -> Iterator[tuple[str, bytes]]:
    """The files of a map that holds ten copies of a client's, objects and all."""
    across, down = _COPIES
    scale = world.terrain.height_scale / (1 << HEIGHT_SCALE_BITS)
    size = world.columns * across, world.rows * down
    yield "setting.txt", writers.setting_file(*size, height_scale=scale)
    for (column, row), path in chunk_folders(folder).items():
        files = list_folder(path)
        for copy in range(across * down if column < world.columns and row < world.rows else 0):
            right, lower = copy % across * world.columns, copy // across * world.rows
            prefix = chunk_name(column + right, row + lower)
            for name in files.keys() & {"height.raw", "attr.atr", "water.wtr"}:
                yield f"{prefix}/{name}", files[name].read_bytes()
            if "areadata.txt" in files:
                moved = _moved_objects(files["areadata.txt"], right * CHUNK_CM, lower * CHUNK_CM)
                yield f"{prefix}/areadata.txt", writers.area_data_file(moved)


def _moved_objects(path: Path, dx: int, dy: int) -> list[writers.Placement]:
    try:
        placements = read_placements(path, Oddities(), path.name)
    except InputError:
        return []
    return [
        writers.Placement(key, x + dx, dy - y, z, roll, 0, yaw, pitch)
        for key, (x, y, z), (yaw, pitch, roll) in placements
    ]


def _free_points(world: GameMap) -> list[tuple[int, int]]:
    chance, terrain = random.Random(0), world.terrain
    tried = (
        (chance.randrange(terrain.width_cm), chance.randrange(terrain.height_cm))
        for _ in range(20 * _WALKERS)
    )
    return [point for point in tried if not world.blocked(*point)][:_WALKERS] or [world.spawn_cm]


def _path_ms(world: GameMap, goal: tuple[int, int]) -> float:
    world.find_path(world.spawn_cm, world.spawn_cm)
    started = time.process_time()
    world.find_path(world.spawn_cm, goal)
    return (time.process_time() - started) * 1e3


@kernel
def _walk(terrain: Terrain, points: I64, heights: bool) -> int:
    """Every walker takes a step in turn, as in a tick. The sum keeps the work from being elided."""
    total = 0
    for step in range(_STEPS):
        for at in range(0, len(points), 2):
            x, y = points[at] + step * _STEP_CM[0], points[at + 1] + step * _STEP_CM[1]
            if heights:
                total += ground_z_sub(terrain, x, y)
            else:
                total += segment_clear(terrain, x, y, x + _STEP_CM[0], y + _STEP_CM[1])
    return total


def _walk_ns(world: GameMap, points: list[tuple[int, int]], heights: bool) -> float:
    prepare(_walk)
    flat, times = np.array(points, np.int64).ravel(), []
    for _ in range(RUNS):
        started = time.process_time()
        _walk(world.terrain, flat, heights)
        times.append(time.process_time() - started)
    return min(times) * 1e9 / (_STEPS * len(points))
