"""A level's grids and scenery as the files of a client's map folder."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ...errors import InputError
from ...kernel import F64
from ..compile.object_index import EXPANSION_MAX
from ..formats import writers
from ..formats.client_files import chunk_name
from ..terrain import (
    ATTR_BLOCKED,
    ATTR_WATER,
    CHUNK_CM,
    FLOOR_WORDS,
    NO_WATER,
    SHAPE_WORDS,
    TILES,
)
from .ground import Ground

Files = Iterator[tuple[str, bytes]]

_RAW_MAX = 65_535
_FIRST_PROPERTY_ID = 3_000_000_000
_TO_MODEL = np.array([1, -1, 1])
_FLOOR_GRAINS_PER_CM = 16


@dataclass
class Scenery:
    """Map-local geometry. A plane is its centre and two half axes; a box, its centre and half."""

    floors: F64 = field(default_factory=lambda: np.empty((0, 3, 3)))
    planes: F64 = field(default_factory=lambda: np.empty((0, 3, 3)))
    boxes: F64 = field(default_factory=lambda: np.empty((0, 2, 3)))

    def add_planes(self, planes: F64) -> None:
        self.planes = np.concatenate([self.planes, planes])


def upright_planes(starts: F64, ends: F64, low: F64, high: F64) -> F64:
    """A plane over each segment on the map, between two heights."""
    planes = np.zeros((len(starts), 3, 3))
    planes[:, 0, :2], planes[:, 1, :2] = (starts + ends) / 2, (ends - starts) / 2
    planes[:, 0, 2], planes[:, 2, 2] = (low + high) / 2, (high - low) / 2
    return planes


def ground_files(ground: Ground) -> Files:
    top_cm = max(ground.heights_cm.max(), np.nan_to_num(ground.water_cm).max(), 1)
    scale = 2.0 ** max(-4, math.ceil(math.log2(top_cm / _RAW_MAX)))
    raw = np.pad(np.rint(ground.heights_cm / scale), 1, "edge")
    cells = ground.blocked * np.uint8(ATTR_BLOCKED) | ground.wet * np.uint8(ATTR_WATER)
    yield "setting.txt", writers.setting_file(*ground.chunks, height_scale=scale)
    yield "mapproperty.txt", writers.map_property_file()
    for column, row in itertools.product(*map(range, ground.chunks)):
        name, left, top = chunk_name(column, row), column * TILES, row * TILES
        yield f"{name}/height.raw", writers.height_file(raw[top:, left:][:131, :131])
        yield f"{name}/attr.atr", writers.attr_file(cells[2 * top :, 2 * left :][:256, :256])
        yield from _water_files(name, ground.water_cm[top:, left:][:TILES, :TILES] / scale)


def _water_files(name: str, raw: F64) -> Files:
    """A chunk holds 255 levels, so where it has more the nearest ones are made one."""
    wet, grain = ~np.isnan(raw), 1
    while len(levels := np.unique(rounded := np.ceil(raw[wet] / grain) * grain)) > NO_WATER:
        grain *= 2
    layers = np.full(raw.shape, NO_WATER)
    layers[wet] = np.searchsorted(levels, rounded)
    yield f"{name}/water.wtr", writers.water_file(layers, levels.astype(int).tolist())
    yield f"{name}/areaproperty.txt", writers.area_property_file(len(levels))


def scenery_files(scenery: Scenery, chunks: tuple[int, int]) -> Files:
    """One object for each chunk, with all the geometry whose middle lies in it."""
    # On the compiler's own grain, a corner that two chunks share is the same in both.
    floors = np.rint(scenery.floors * _FLOOR_GRAINS_PER_CM) / _FLOOR_GRAINS_PER_CM
    owners = [
        (middles[:, :2] // CHUNK_CM).clip(0, np.array(chunks) - 1) @ (chunks[1], 1)
        for middles in (floors.mean(1), scenery.planes[:, 0], scenery.boxes[:, 0])
    ]
    for number, (column, row) in enumerate(itertools.product(*map(range, chunks))):
        name = chunk_name(column, row)
        own = Scenery(
            *(
                records[owner == number]
                for records, owner in zip(
                    (floors, scenery.planes, scenery.boxes), owners, strict=True
                )
            )
        )
        placed = []
        if len(own.floors) or len(own.planes) or len(own.boxes):
            corner, key = (column * CHUNK_CM, row * CHUNK_CM, 0), _FIRST_PROPERTY_ID + number
            yield f"assets/level/{name}.mdatr", _model_file(name, own, np.array(corner))
            yield f"assets/level/{name}.prb", writers.property_file(key, name, f"level/{name}.gr2")
            placed.append(writers.Placement(key, *corner))
        yield f"{name}/areadata.txt", writers.area_data_file(placed)


def _model_file(name: str, scenery: Scenery, corner: F64) -> bytes:
    floors, planes, boxes = scenery.floors, scenery.planes, scenery.boxes
    if len(floors) * FLOOR_WORDS + (len(planes) + len(boxes)) * SHAPE_WORDS > EXPANSION_MAX:
        raise InputError(
            f"the chunk {name} would have {len(floors):,} floors and {len(planes) + len(boxes):,}"
            f" shapes, over the limit of {EXPANSION_MAX:,} words; use simpler collision geometry"
        )
    sides = np.linalg.norm(planes[:, 1:], axis=2)
    turns = _quaternions(planes[:, 1:] * _TO_MODEL / sides[..., None])
    centres = (planes[:, 0] - corner) * _TO_MODEL
    shapes = [
        writers.ModelShape(writers.PLANE, *row)
        for row in zip(centres.tolist(), (2 * sides).tolist(), turns.tolist(), strict=True)
    ]
    shapes += [
        writers.ModelShape(writers.ALIGNED_BOX, tuple((centre - corner) * _TO_MODEL), tuple(half))
        for centre, half in boxes
    ]
    return writers.mdatr_file(shapes, ((floors - corner) * _TO_MODEL).reshape(-1, 3).tolist())


def _quaternions(axes: F64) -> F64:
    """The x, y, z, w that turn the x and y axes onto each pair of unit vectors."""
    (a, d, g), (b, e, h) = axes[:, 0].T, axes[:, 1].T
    c, f, i = np.cross(axes[:, 0], axes[:, 1]).T
    # Each row is the quaternion times four of one of its parts. The longest is the most exact.
    rows = np.array(
        [
            [1 + a - e - i, b + d, c + g, h - f],
            [b + d, 1 - a + e - i, f + h, c - g],
            [c + g, f + h, 1 - a - e + i, d - b],
            [h - f, c - g, d - b, 1 + a + e + i],
        ]
    ).transpose(2, 0, 1)
    best = rows[np.arange(len(rows)), np.linalg.norm(rows, axis=2).argmax(1)]
    return np.asarray(best / np.linalg.norm(best, axis=1, keepdims=True))
