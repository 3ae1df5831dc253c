"""Assembling a world: the land and its props become cells, and the cells become files."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..formats import writers
from ..formats.client_files import chunk_name
from ..query.regions import find_regions
from ..terrain import ATTR_BLOCKED, ATTR_SAFE, ATTR_WATER, CHUNK_CM, NO_WATER
from . import models
from .creatures import creature_files
from .landscape import BANK_CM, WATER_CM, Landscape
from .noise import Field
from .scenery import Prop, built_props, wild_props

DEFAULT_SEED = 1
DEFAULT_SIZE = (3, 3)
SIDE_CHUNKS_MAX = 24

_WADING_DEPTH_CM = 70
_RAW_PER_CM = 2
_SINES = (0, 1060, 2048, 2896, 3547, 3956, 4096)  # in 4096ths, every 15 degrees up to 90

Cells = NDArray[np.uint8]


def generate_world(
    folder: Path, seed: int = DEFAULT_SEED, size: tuple[int, int] = DEFAULT_SIZE
) -> None:
    """Write a world of ``size`` columns and rows of chunks into a new or empty folder.

    A new folder appears whole or not at all. Raises InputError rather than overwrite anything.
    """
    with writers.new_folder(folder) as scratch:
        writers.write_files(scratch, world_files(seed, size))


def world_files(seed: int, size: tuple[int, int]) -> Iterator[tuple[str, bytes]]:
    """Each file of a world, as its relative name and its content."""
    if not all(1 <= side <= SIDE_CHUNKS_MAX for side in size):
        raise InputError(f"size {size[0]}x{size[1]}: a side is 1 to {SIDE_CHUNKS_MAX} chunks")
    land = Landscape(seed, *size)
    chunks = list(itertools.product(range(land.columns), range(land.rows)))
    cells = np.zeros((land.rows * 256, land.columns * 256), np.uint8)
    for column, row in chunks:
        yield from _ground_files(land, column, row, _cells_of(cells, column, row))
    props = built_props(land) + wild_props(land)
    _mark_cells(land, props, cells)
    objects = _placements(land, props)
    for chunk in chunks:
        name = chunk_name(*chunk)
        yield f"{name}/attr.atr", writers.attr_file(_cells_of(cells, *chunk))
        yield f"{name}/areadata.txt", writers.area_data_file(objects.get(chunk, []))
    yield "setting.txt", writers.setting_file(*size)
    yield "mapproperty.txt", writers.map_property_file()
    yield "Town.txt", writers.town_file([land.town])
    yield from creature_files(land, (cells & (ATTR_BLOCKED | ATTR_WATER)) == 0)
    for model in models.MODELS:
        yield from ((f"assets/{name}", content) for name, content in model.files())


def _cells_of(cells: Cells, column: int, row: int) -> Cells:
    return cells[row * 256 : (row + 1) * 256, column * 256 : (column + 1) * 256]


def _at_cell_middles(samples: Field) -> Field:
    """Interpolate a chunk's 131 by 131 samples to the middles of its 256 by 256 cells."""
    values = samples[1:-1, 1:-1]
    for _ in range(2):
        near, far = values[:-1], values[1:]
        values = np.stack([3 * near + far, near + 3 * far], axis=1).reshape(256, -1).T
    return values // 16


def _ground_files(
    land: Landscape, column: int, row: int, cells: Cells
) -> Iterator[tuple[str, bytes]]:
    """A chunk's heights and water. Marks its rock and its water in ``cells`` on the way."""
    along = np.arange(-1, 130, dtype=np.int64) * 200
    heights, rock = land.sample(column * CHUNK_CM + along, row * CHUNK_CM + along[:, None])
    depth = WATER_CM - _at_cell_middles(heights)
    cells[(depth > _WADING_DEPTH_CM) | (_at_cell_middles(rock) > 0)] |= ATTR_BLOCKED
    cells[depth > 0] |= ATTR_WATER
    # As in real maps, the sheet of water reaches a little way under its banks.
    sheet = (depth > -100).reshape(128, 2, 128, 2).any(axis=(1, 3))
    levels = [WATER_CM * _RAW_PER_CM] if sheet.any() else []
    name = chunk_name(column, row)
    yield f"{name}/height.raw", writers.height_file(heights * _RAW_PER_CM)
    yield f"{name}/water.wtr", writers.water_file(np.where(sheet, 0, NO_WATER), levels)
    yield f"{name}/areaproperty.txt", writers.area_property_file(len(levels))


def _mark_cells(land: Landscape, props: list[Prop], cells: Cells) -> None:
    for prop in props:
        if prop.model is models.BRIDGE:
            deck = models.BRIDGE_HALF_LENGTH_CM, models.BRIDGE_HALF_WIDTH_CM
            _around(cells, prop.x, prop.y, *deck)[:] &= ~np.uint8(ATTR_BLOCKED)
        elif prop.model.radius or prop.model.half_size != (0, 0):
            _block_under(prop, cells)
    _around(cells, *land.town, land.town_half_cm, land.town_half_cm)[:] |= ATTR_SAFE
    regions = find_regions([(cells & ATTR_BLOCKED) == 0])
    reachable = regions.label_at(land.town[0] // 100, land.town[1] // 100)
    assert reachable is not None, "nothing stands in the middle of the square"
    for row, first, end in regions.runs_outside(reachable):
        cells[row, first:end] |= ATTR_BLOCKED


def _around(cells: Cells, x: int, y: int, half_x: int, half_y: int) -> Cells:
    return cells[
        (y - half_y) // 100 : (y + half_y) // 100, (x - half_x) // 100 : (x + half_x) // 100
    ]


def _sine(degrees: int) -> int:
    folded = degrees % 180
    return _SINES[min(folded, 180 - folded) // 15] * (1 if degrees % 360 < 180 else -1)


def _block_under(prop: Prop, cells: Cells) -> None:
    half_x, half_y = prop.model.half_size
    reach = (half_x + half_y + prop.model.radius) // 100 + 1
    middles = np.arange(-reach, reach + 1, dtype=np.int64) * 100 + 50
    dx, dy = middles - prop.x % 100, middles[:, None] - prop.y % 100
    if prop.model.radius:
        covered = dx * dx + dy * dy <= prop.model.radius**2
    else:
        sine, cosine = _sine(prop.roll), _sine(prop.roll + 90)
        along, across = dx * cosine - dy * sine, dx * sine + dy * cosine
        covered = (abs(along) <= half_x * _SINES[-1]) & (abs(across) <= half_y * _SINES[-1])
    rows, columns = np.nonzero(covered)
    cells[rows + prop.y // 100 - reach, columns + prop.x // 100 - reach] |= ATTR_BLOCKED


def _placements(
    land: Landscape, props: list[Prop]
) -> dict[tuple[int, int], list[writers.Placement]]:
    """The objects of each chunk. A bridge is lifted from the river bed to its banks."""
    x, y = np.array([(prop.x, prop.y) for prop in props], np.int64).T
    objects: dict[tuple[int, int], list[writers.Placement]] = {}
    for prop, z in zip(props, land.sample(x, y)[0].tolist(), strict=True):
        bias = BANK_CM - z if prop.model is models.BRIDGE else 0
        placed = writers.Placement(prop.model.property_id, prop.x, prop.y, z, prop.roll, bias)
        objects.setdefault((prop.x // CHUNK_CM, prop.y // CHUNK_CM), []).append(placed)
    return objects
