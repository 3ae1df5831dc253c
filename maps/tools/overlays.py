"""What a map maker wants to see on a picture of the terrain: trees, spawns and the chunk grid."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw

from ...errors import InputError
from ..formats.assets import AssetIndex
from ..formats.client_files import chunk_folders, chunk_name
from ..formats.object_files import read_placements
from ..formats.spawn_files import SpawnType, spawn_files_of
from ..formats.text import find_file
from ..game_map import GameMap
from ..oddities import Oddities
from ..terrain import CHUNK_CM
from .render import Colour, View, render_terrain, whole_map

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
