"""A picture of an imported level, cut to its open ground, with its places named."""

import numpy as np
from PIL import Image, ImageDraw

from ..game_map import GameMap
from ..terrain import CLIENT_CELL_CM
from ..tools.render import TOWN_SPAWN, Region, View, render_terrain
from .ground import Ground
from .level import Report

SIDE_PIXELS = 1_024
_MARGIN_CELLS = 2
_COLOURS = {"spawn": TOWN_SPAWN, "point": (255, 226, 70), "area": (120, 230, 255)}
_WARP = (236, 130, 255)


def draw_preview(game_map: GameMap, ground: Ground, report: Report) -> Image.Image:
    used = ~ground.blocked | ground.wet
    (left, right), (top, bottom) = (
        (np.flatnonzero(used.any(axis))[[0, -1]] + (-_MARGIN_CELLS, _MARGIN_CELLS + 1)).tolist()
        for axis in (0, 1)
    )
    region = Region(*(edge * CLIENT_CELL_CM for edge in (left, top, right, bottom)))
    view = View.of(region, side_pixels=SIDE_PIXELS)
    picture = render_terrain(game_map.terrain, view)
    draw = ImageDraw.Draw(picture)
    by_name = {place.name: place for place in report.places}
    for place in report.places:
        colour, middle = _COLOURS.get(place.kind, _WARP), view.pixel(place.x, place.y)
        if place.kind in ("area", "warp"):
            box = [view.pixel(*place.bounds[:2]), view.pixel(*place.bounds[2:])]
            (draw.ellipse if place.radius_cm else draw.rectangle)(box, outline=colour, width=2)
        if not place.zone and (end := by_name.get(place.to or "")):
            draw.line([middle, view.pixel(end.x, end.y)], _WARP)
        draw.circle(middle, 3, colour, "black")
        label = place.name[:40].replace("\n", " ")
        draw.text((middle[0] + 7, middle[1] - 7), label, colour, stroke_width=1, stroke_fill=0)
    draw.circle(view.pixel(*report.spawn_cm), 5, TOWN_SPAWN, "black")
    return picture
