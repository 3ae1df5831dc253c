"""Metin2's map files as bytes, for generated worlds, imported levels and tests.

Each ``_file`` function is pure, and but for ``server_attr_file``, whose packing belongs to a
library, gives the same bytes on every platform. Grids are indexed ``[y, x]``. Objects take
map-local coordinates; models keep the client's frame, in which y is negated.
"""

import contextlib
import shutil
import struct
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lzallright
import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..terrain import NO_WATER as NO_WATER
from .client_files import chunk_name as chunk_name
from .server_files import SECTOR_CELLS, Point
from .spawn_files import Spawn

Vector = tuple[float, float, float]
PLANE, BOX, SPHERE, CYLINDER, ALIGNED_BOX, ORIENTED_BOX = range(6)


@dataclass(frozen=True)
class Placement:
    """An object on the map. ``roll`` turns it about the vertical; angles are degrees."""

    property_id: int
    x: float
    y: float
    z: float
    roll: int = 0
    bias: float = 0
    yaw: int = 0
    pitch: int = 0


@dataclass(frozen=True)
class ModelShape:
    """A collision shape of a model, with as many ``dimensions`` as its type has."""

    type: int
    position: Vector
    dimensions: tuple[float, ...]
    quaternion: tuple[float, float, float, float] = (0, 0, 0, 1)


def _text(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\r\n" for line in lines).encode()


def _grid(cells: NDArray[Any], side: int, dtype: str) -> bytes:
    stored = cells.astype(dtype)
    if cells.shape != (side, side) or not np.array_equal(stored, cells):
        raise ValueError(f"expected {side} by {side} values that fit {dtype}")
    return stored.tobytes()


def setting_file(columns: int, rows: int, base: Point = (0, 0), height_scale: float = 0.5) -> bytes:
    return _text(
        [
            "ScriptType\tMapSetting",
            "CellScale\t200",
            f"HeightScale\t{height_scale:.6f}",
            "ViewRadius\t128",
            f"MapSize\t{columns}\t{rows}",
            f"BasePosition\t{base[0]}\t{base[1]}",
        ]
    )


def map_property_file() -> bytes:
    return _text(["ScriptType MapProperty", 'MapType "Outdoor"'])


def area_property_file(water_layers: int) -> bytes:
    return _text(["ScriptType AreaProperty", 'AreaName ""', f"NumWater {water_layers}"])


def height_file(samples: NDArray[Any]) -> bytes:
    """height.raw from 131 by 131 raw heights: 129 vertices a side, and a border of one."""
    return _grid(samples, 131, "<u2")


def attr_file(cells: NDArray[Any]) -> bytes:
    return struct.pack("<3H", 2634, 256, 256) + _grid(cells, 256, "u1")


def water_file(layers: NDArray[Any], levels: Sequence[int]) -> bytes:
    """water.wtr from 128 by 128 indexes into ``levels``, which are raw heights."""
    header = struct.pack("<3HB", 5426, 128, 128, len(levels))
    return header + _grid(layers, 128, "u1") + struct.pack(f"<{len(levels)}i", *levels)


def area_data_file(objects: Sequence[Placement]) -> bytes:
    lines = ["AreaDataFile", ""]
    for index, item in enumerate(objects):
        lines += [
            f"Start Object{index:03}",
            f"    {item.x:.6f} {-item.y:.6f} {item.z:.6f}",
            f"    {item.property_id}",
            f"    {item.yaw:.6f}#{item.pitch:.6f}#{item.roll:.6f}",
            f"    {item.bias:.6f}",
            "End Object",
        ]
    return _text([*lines, "", f"ObjectCount {len(objects)}"])


def property_file(property_id: int, name: str, model: str, kind: str = "Building") -> bytes:
    """A property of the kind Building, DungeonBlock or Tree. ``model`` is a path from ``d:/``."""
    values = {f"{kind.lower()}file": model, "propertyname": name, "propertytype": kind}
    return _text(["YPRT", str(property_id), *(f'{key}\t\t"{values[key]}"' for key in values)])


def mdatr_file(shapes: Sequence[ModelShape], floor: Sequence[Vector] = ()) -> bytes:
    """A model's collision shapes and its floor, of which every three vertices are a triangle."""
    parts = [b"AttributeData\0", struct.pack("<2I", len(shapes), bool(floor))]
    for shape in shapes:
        numbers = (*shape.position, *shape.dimensions, *shape.quaternion)
        parts.append(struct.pack(f"<I32s{len(numbers)}f", shape.type, b"collision", *numbers))
    if floor:
        parts.append(struct.pack("<32sI", b"height", len(floor)))
        parts += [struct.pack("<3f", *vertex) for vertex in floor]
    return b"".join(parts)


def server_attr_file(cells: NDArray[Any]) -> bytes:
    """server_attr from a whole map's 50 cm cells, a multiple of 128 each way."""
    rows, columns = (side // SECTOR_CELLS for side in cells.shape)
    compressor = lzallright.LZOCompressor()
    parts = [struct.pack("<2i", columns, rows)]
    for band in np.split(cells, rows):
        for sector in np.split(band, columns, axis=1):
            packed = compressor.compress(_grid(sector, SECTOR_CELLS, "<u4"))
            parts += [struct.pack("<I", len(packed)), packed]
    return b"".join(parts)


def town_file(spawns: Sequence[Point]) -> bytes:
    """Town.txt from the spawn point and, optionally, those of the three empires."""
    return _text(f"{x // 100} {y // 100}" for x, y in spawns)


def spawn_file(spawns: Iterable[Spawn]) -> bytes:
    lines = ["//type\tcx\tcy\tsx\tsy\tz\tdir\ttime\tpercent\tcount\tvnum"]
    for spawn in spawns:
        metres = [cm // 100 for cm in (spawn.x, spawn.y, spawn.half_width, spawn.half_height)]
        words: list[object] = [spawn.type.value + "a" * spawn.aggressive, *metres, 0]
        if spawn.type.value != "e":
            direction = 0 if spawn.heading_degrees is None else spawn.heading_degrees // 45 + 1
            words += [direction, f"{spawn.respawn_s}s", 100, spawn.count, spawn.vnum]
        lines.append("\t".join(map(str, words)))
    return _text(lines)


def _group_blocks(blocks: Mapping[int, list[str]]) -> bytes:
    lines = []
    for vnum, body in blocks.items():
        lines += [f"Group\tgroup_{vnum}", "{", f"\tVnum\t{vnum}", *body, "}"]
    return _text(lines)


def group_file(groups: Mapping[int, Sequence[int]]) -> bytes:
    """group.txt from each group's mobs, the leader first."""
    return _group_blocks(
        {
            vnum: [f"\t{index or 'Leader'}\tmob_{mob}\t{mob}" for index, mob in enumerate(mobs)]
            for vnum, mobs in groups.items()
        }
    )


def group_choices_file(choices: Mapping[int, Sequence[int]]) -> bytes:
    """group_group.txt from the groups among which each entry picks."""
    return _group_blocks(
        {
            vnum: [f"\t{index}\t{group}\t1" for index, group in enumerate(groups, 1)]
            for vnum, groups in choices.items()
        }
    )


def motion_file(duration_s: float, distance_cm: float) -> bytes:
    return _text(
        [
            "ScriptType\tMotionData",
            f"MotionDuration\t{duration_s:.6f}",
            f"Accumulation\t0.00\t{-distance_cm:.2f}\t0.00",
        ]
    )


def write_files(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Write each relative name's content under a folder, making folders as needed."""
    for name, content in files:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def check_new_folder(folder: Path) -> None:
    """Raise InputError unless a folder is absent or empty."""
    if (folder.exists() or folder.is_symlink()) and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: is already there; name a new or empty folder")


@contextlib.contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A scratch folder, whose content becomes that of a new or empty one if the block succeeds."""
    try:
        check_new_folder(folder)
        # One that is there may be somebody's working folder, so it is filled, not replaced.
        home = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=home) as scratch:
            content = Path(scratch, "map")
            content.mkdir()
            yield content
            if home == folder:
                _move_all(content, folder)
            else:
                folder.parent.mkdir(parents=True, exist_ok=True)
                content.rename(folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None


def _move_all(source: Path, folder: Path) -> None:
    with contextlib.ExitStack() as undo:
        for path in sorted(source.iterdir()):
            if (target := folder / path.name).exists():
                raise InputError(f"{target}: appeared while the map was being made")
            undo.callback(shutil.move, path.rename(target), path)
        undo.pop_all()
