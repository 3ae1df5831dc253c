"""Pictures of a map from above: its terrain and objects, with trees, spawns and a grid on top.

A terrain pixel's colour depends on its place and the scale alone, so pictures of neighbouring
regions join without a seam. They are painted a tile at a time, and memory follows the picture's
size rather than the map's. Nothing here needs a compiled kernel.
"""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ...errors import InputError
from ...kernel.intmath import SUB
from ..compile.layout import slot_grid
from ..compile.object_index import records_of, split_barriers
from ..formats.assets import AssetIndex
from ..formats.client_files import chunk_folders, chunk_name
from ..formats.object_files import read_placements
from ..formats.spawn_files import SpawnType, spawn_files_of
from ..formats.text import find_file
from ..game_map import GameMap
from ..oddities import Oddities
from ..terrain import (
    ATTR_SAFE,
    ATTR_WATER,
    CHUNK_CM,
    HEIGHT_SCALE_BITS,
    MARK_BLOCKED,
    NO_SLOT,
    NO_WATER,
    SERVER_CELL_CM,
    TILE_CM,
    TILES,
    VERTICES,
    Terrain,
)

SIDE_PIXELS_MAX = 8_192
SIDE_PIXELS_DEFAULT = 1_536

Colour = tuple[int, int, int]
Floats = NDArray[np.float32]

UNKNOWN: Colour = (24, 26, 32)
SAFE: Colour = (214, 200, 160)
FLOOR: Colour = (226, 164, 92)
BLOCKED_FLOOR: Colour = (140, 96, 60)
SHAPE: Colour = (112, 34, 34)
_LOW_GRASS, _HIGH_GRASS = (112, 158, 88), (184, 190, 118)
_LOW_ROCK, _HIGH_ROCK = (104, 96, 92), (176, 168, 160)
_SHALLOW, _DEEP, _WADEABLE = (84, 150, 196), (36, 84, 146), (134, 200, 208)
_DEEP_CM = 600
_SUNKEN_FLOOR_CM = 50  # dungeons lay their floors just under the terrain

_TILE_PIXELS = 256
_OVERSAMPLING = 2
_CHUNKS_KEPT = 16
_HEIGHT_SAMPLES_MAX = 100_000

SPAWN_COLOURS: dict[str, Colour] = {
    "regen.txt": (240, 120, 40),
    "boss.txt": (226, 36, 60),
    "stone.txt": (176, 92, 236),
    "npc.txt": (255, 226, 70),
}
TOWN_SPAWN: Colour = (255, 255, 255)
_OUTLINE: Colour = (30, 26, 30)
_CROWN_CM = 230
_LABEL_PIXELS_MIN = 60


class Region(NamedTuple):
    """A rectangle in map-local centimetres. It may reach beyond the map."""

    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True)
class View:
    """Where a picture lies on the map: its top left corner, its scale and its size in pixels."""

    left: float
    top: float
    cm_per_pixel: float
    size: tuple[int, int]

    @classmethod
    def of(
        cls,
        region: Region,
        cm_per_pixel: float | None = None,
        side_pixels: int = SIDE_PIXELS_DEFAULT,
    ) -> "View":
        """A region at a given scale, or else with its longer side ``side_pixels`` long.

        Raises InputError for an empty region, or a side over ``SIDE_PIXELS_MAX``.
        """
        width, height = region.right - region.left, region.bottom - region.top
        if not (width >= 1 and height >= 1 and all(abs(edge) < 2**31 for edge in region)):
            raise InputError("a region runs from its left and top to a larger right and bottom")
        scale = max(width, height) / max(side_pixels, 1) if cm_per_pixel is None else cm_per_pixel
        if not (0 < scale < 2**31 and max(width, height) / scale < SIDE_PIXELS_MAX + 0.5):
            raise InputError(
                f"{scale:g} cm to the pixel does not give 1 to {SIDE_PIXELS_MAX:,} pixels a side"
            )
        size = max(1, round(width / scale)), max(1, round(height / scale))
        return cls(region.left, region.top, scale, size)

    def pixel(self, x: float, y: float) -> tuple[float, float]:
        """Where a map-local point falls in the picture."""
        return (x - self.left) / self.cm_per_pixel, (y - self.top) / self.cm_per_pixel


@dataclass(frozen=True)
class _Chunk:
    """What is worked out once for a chunk. ``relief`` is each vertex's height and brightness."""

    slot: int
    relief: Floats
    floors: list[list[float]]
    barriers: list[list[int]]


def whole_map(terrain: Terrain) -> Region:
    return Region(0, 0, terrain.width_cm, terrain.height_cm)


def render_terrain(terrain: Terrain, view: View | None = None) -> Image.Image:
    """An RGB picture of a view; by default of the whole map. Use ``View.pixel`` to draw on it."""
    view = view or View.of(whole_map(terrain))
    painter = _Painter(terrain)
    picture = Image.new("RGB", view.size)
    for left, top in itertools.product(*(range(0, side, _TILE_PIXELS) for side in view.size)):
        width, height = (
            min(_TILE_PIXELS, end - at) for end, at in zip(view.size, (left, top), strict=True)
        )
        tile = View(
            view.left + left * view.cm_per_pixel,
            view.top + top * view.cm_per_pixel,
            view.cm_per_pixel / _OVERSAMPLING,
            (width * _OVERSAMPLING, height * _OVERSAMPLING),
        )
        picture.paste(painter.paint(tile).reduce(_OVERSAMPLING), (left, top))
    return picture


def _mix(first: Colour | Floats, second: Colour | Floats, part: Floats) -> Floats:
    start, end = np.asarray(first, np.float32), np.asarray(second, np.float32)
    mixed: Floats = start + (end - start) * np.clip(part, 0, 1)[..., None]
    return mixed


def _stretched(grid: Floats, along_cm: Floats, axis: int) -> Floats:
    """A chunk's vertices, interpolated along one axis."""
    tile, within = np.divmod(along_cm, np.float32(TILE_CM))
    index = np.minimum(tile.astype(np.intp), TILES - 1)
    near, far = grid.take(index, axis), grid.take(index + 1, axis)
    part = (within / TILE_CM).reshape((-1, 1, 1) if axis == 0 else (-1, 1))
    stretched: Floats = near + (far - near) * part
    return stretched


def _spans(
    start_cm: float, scale: float, pixels: int, chunks: int
) -> Iterator[tuple[int, slice, Floats]]:
    """Along one axis: each chunk, the pixels on it, and their middles measured from its edge."""
    middles = start_cm + (np.arange(pixels) + 0.5) * scale
    owners = np.floor(middles / CHUNK_CM)
    for chunk in np.unique(owners[(owners >= 0) & (owners < chunks)]):
        span = slice(*np.searchsorted(owners, [chunk, chunk + 1]).tolist())
        along = np.minimum(middles[span] - chunk * CHUNK_CM, CHUNK_CM - 0.01)
        yield int(chunk), span, along.astype(np.float32)


class _Painter:
    def __init__(self, terrain: Terrain) -> None:
        self._terrain = terrain
        self._cm_per_raw = terrain.height_scale / (1 << HEIGHT_SCALE_BITS)
        heights = np.asarray(terrain.heights)
        sample = heights[:: len(heights) // _HEIGHT_SAMPLES_MAX + 1] if len(heights) else [0]
        low, high = np.percentile(sample, [5, 99]) * self._cm_per_raw
        self._low_cm, self._range_cm = float(low), max(float(high - low), 1_000)
        self._chunk = functools.lru_cache(_CHUNKS_KEPT)(self._prepare)

    def paint(self, tile: View) -> Image.Image:
        terrain = self._terrain
        picture = Image.new("RGB", tile.size, UNKNOWN)
        scale, rows = tile.cm_per_pixel, terrain.height_cm // CHUNK_CM
        for (column, across, x), (row, down, y) in itertools.product(
            _spans(tile.left, scale, tile.size[0], terrain.columns),
            _spans(tile.top, scale, tile.size[1], rows),
        ):
            slot = int(terrain.slots[row * terrain.columns + column])
            if slot != NO_SLOT:
                corner = tile.left + across.start * scale, tile.top + down.start * scale
                part = View(*corner, scale, (len(x), len(y)))
                painted = self._paint_part(self._chunk(slot, column, row), part, x, y)
                picture.paste(painted, (across.start, down.start))
        return picture

    def _prepare(self, slot: int, column: int, row: int) -> _Chunk:
        terrain = self._terrain
        z = slot_grid(terrain, "heights", slot).reshape(VERTICES, VERTICES) * self._cm_per_raw
        south, east = np.gradient(z, TILE_CM, edge_order=2)
        # Lit from the north-west; level ground comes out at 1.
        lit = (1 + 0.8 * (east + south)) / np.sqrt(1 + east * east + south * south)
        brightness = np.clip(0.45 + 0.55 * lit, 0.35, 1.3)
        floors = records_of(terrain.floors, slot).reshape(-1, 3, 3) / SUB
        under = (floors[:, :, :2].mean(1) / TILE_CM - np.array([column, row]) * TILES).round()
        x, y = under.clip(0, TILES).astype(np.intp).T
        showing = floors[floors[:, :, 2].max(1) > z[y, x] - _SUNKEN_FLOOR_CM]
        return _Chunk(
            slot,
            np.dstack([z, brightness]).astype(np.float32),
            showing[:, :, :2].reshape(-1, 6).tolist(),
            list(split_barriers(records_of(terrain.barriers, slot))),
        )

    def _paint_part(self, chunk: _Chunk, part: View, x: Floats, y: Floats) -> Image.Image:
        """The pixels of a tile that lie on one chunk."""
        terrain = self._terrain

        def cells(grid: str, cell_cm: int) -> NDArray[np.uint8]:
            values = slot_grid(terrain, grid, chunk.slot).reshape(CHUNK_CM // cell_cm, -1)
            return values[(y // cell_cm).astype(np.intp)][:, (x // cell_cm).astype(np.intp)]

        relief = _stretched(_stretched(chunk.relief, y, 0), x, 1)
        z, brightness = relief[..., 0], relief[..., 1:]
        blocked = cells("marks", terrain.cell_cm) & MARK_BLOCKED != 0
        altitude = ((z - self._low_cm) / self._range_cm).astype(np.float32)
        colours = _mix(_LOW_GRASS, _HIGH_GRASS, altitude * np.float32(1.5))
        attributes = cells("attributes", terrain.cell_cm)
        colours[attributes & ATTR_SAFE != 0] = SAFE
        colours[blocked] = _mix(_LOW_ROCK, _HIGH_ROCK, altitude[blocked])
        colours *= brightness

        layers = cells("water_layers", TILE_CM)
        levels = slot_grid(terrain, "water_levels", chunk.slot) * self._cm_per_raw
        depth = levels.astype(np.float32)[layers] - z
        wet = (layers != NO_WATER) & (depth > 0)
        if (
            terrain.cell_cm == SERVER_CELL_CM
        ):  # a server's grid flags water but has no levels for it
            wet |= (layers == NO_WATER) & (attributes & ATTR_WATER != 0)
        deepness = (depth[wet & blocked] / _DEEP_CM).astype(np.float32)
        colours[wet & blocked] = _mix(_SHALLOW, _DEEP, deepness)
        colours[wet & ~blocked] = _WADEABLE

        if chunk.floors:
            mask = Image.new("1", part.size)
            draw = ImageDraw.Draw(mask)
            for corners in _in_view(chunk.floors, part):
                draw.polygon(corners, fill=1)
            floored = np.asarray(mask)
            colours[floored & blocked], colours[floored & ~blocked] = BLOCKED_FLOOR, FLOOR
        picture = Image.fromarray(colours.clip(0, 255).astype(np.uint8))
        draw = ImageDraw.Draw(picture)
        width = min(max(1, round(25 / part.cm_per_pixel)), 4)
        for corners in _in_view(chunk.barriers, part):
            draw.line([*corners, corners[0]], SHAPE, width)
        return picture


def _in_view(
    outlines: list[list[int]] | list[list[float]], view: View
) -> Iterator[list[tuple[int, int]]]:
    """The outlines that may show, in pixels."""
    right, bottom = (
        edge + side * view.cm_per_pixel
        for edge, side in zip((view.left, view.top), view.size, strict=True)
    )
    for outline in outlines:
        xs, ys = outline[::2], outline[1::2]
        if max(xs) >= view.left and min(xs) <= right and max(ys) >= view.top and min(ys) <= bottom:
            corners = map(view.pixel, xs, ys)
            yield [(math.floor(x), math.floor(y)) for x, y in corners]


def render_map(
    game_map: GameMap, view: View | None = None, *, spawns: bool = True, grid: bool = False
) -> Image.Image:
    """A picture of a map with its trees and, if wanted, its spawns and its chunks' names."""
    view = view or View.of(whole_map(game_map.terrain))
    picture = render_terrain(game_map.terrain, view)
    draw = ImageDraw.Draw(picture, "RGBA")
    crown = min(_CROWN_CM / view.cm_per_pixel, 12)
    for x, y in itertools.starmap(view.pixel, _trees(game_map) if crown >= 1 else ()):
        draw.circle((x + crown / 3, y + crown / 3), crown, (10, 24, 10, 50))
        draw.circle((x, y), crown, (52, 104, 56, 190))
        draw.circle((x - crown / 3, y - crown / 3), crown / 2.5, (96, 148, 78, 150))
    if grid:
        _draw_grid(draw, game_map, view)
    if spawns:
        _draw_spawns(draw, game_map, view)
    return picture


def _trees(game_map: GameMap) -> Iterator[tuple[float, float]]:
    if not (game_map.client_folder and game_map.asset_folders):
        return
    index = AssetIndex(game_map.asset_folders, Oddities())
    is_tree: dict[int, bool] = {}
    for folder in chunk_folders(game_map.client_folder).values():
        path = find_file(folder, "areadata.txt")
        with contextlib.suppress(InputError):  # loading has warned of it
            for item in read_placements(path, Oddities(), "") if path else ():
                if item.property_id not in is_tree:
                    found = index.find_property(item.property_id)
                    is_tree[item.property_id] = bool(found and found.path.suffix.lower() == ".prt")
                if is_tree[item.property_id]:
                    yield item.position[0], -item.position[1]


def _draw_spawns(draw: ImageDraw.ImageDraw, game_map: GameMap, view: View) -> None:
    size = min(max(200 / view.cm_per_pixel, 2), 5)
    for spawn in reversed(spawn_files_of(game_map).spawns):
        if spawn.type not in (SpawnType.EXCLUDED, SpawnType.ANYWHERE):
            file = Path(spawn.file).name.lower()
            radius = size * (1 if file in ("regen.txt", "npc.txt") else 1.7)
            draw.circle(view.pixel(spawn.x, spawn.y), radius, SPAWN_COLOURS[file], _OUTLINE)
    for point in (*game_map.empire_spawns_cm, game_map.spawn_cm):
        x, y = view.pixel(*point)
        reach = 3 * size + 2
        diamond = [(x - reach, y), (x, y - reach), (x + reach, y), (x, y + reach)]
        draw.polygon(diamond, TOWN_SPAWN, _OUTLINE)


def _draw_grid(draw: ImageDraw.ImageDraw, game_map: GameMap, view: View) -> None:
    side = CHUNK_CM / view.cm_per_pixel
    for column, row in itertools.product(range(game_map.columns), range(game_map.rows)):
        x, y = view.pixel(column * CHUNK_CM, row * CHUNK_CM)
        if -side < x < view.size[0] and -side < y < view.size[1]:
            draw.rectangle((x, y, x + side, y + side), outline=(255, 255, 255, 90))
            if side >= _LABEL_PIXELS_MIN:
                name = chunk_name(column, row)
                draw.text((x + 5, y + 3), name, TOWN_SPAWN, stroke_width=1, stroke_fill=_OUTLINE)
