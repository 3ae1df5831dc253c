"""A picture of an imported level, cut to its open ground, with its places named."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...kernel import F64
from ..game_map import GameMap
from ..terrain import CLIENT_CELL_CM
from ..tools.render import FLOOR, SHAPE, TOWN_SPAWN, Region, View, render_terrain
from .ground import Ground
from .level import Report

SIDE_PIXELS = 1_024
_MARGIN_CELLS = 2
_LABEL_PIXELS = 15
_LOW, _HIGH = np.array([(204, 140, 72), (255, 244, 200)])
_UNWALKED_BRIGHTNESS = 0.45
_COLOURS = {"spawn": TOWN_SPAWN, "point": (255, 226, 70), "area": (120, 230, 255)}
_WARP = (236, 130, 255)


def draw_preview(
    game_map: GameMap, ground: Ground, report: Report, walked: Callable[[F64, F64], F64] | None
) -> Image.Image:
    """``walked`` gives the height of a scene's classic ground at x and y."""
    used = ~ground.blocked | ground.wet
    (left, right), (top, bottom) = (
        (np.flatnonzero(used.any(axis))[[0, -1]] + (-_MARGIN_CELLS, _MARGIN_CELLS + 1)).tolist()
        for axis in (0, 1)
    )
    region = Region(*(edge * CLIENT_CELL_CM for edge in (left, top, right, bottom)))
    view = View.of(region, side_pixels=SIDE_PIXELS)
    picture = render_terrain(game_map.terrain, view)
    if walked:
        picture = _shaded(picture, view, walked)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(_LABEL_PIXELS)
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
        draw.text(
            (middle[0] + 7, middle[1] - 9), label, colour, font, stroke_width=2, stroke_fill=0
        )
    draw.circle(view.pixel(*report.spawn_cm), 5, TOWN_SPAWN, "black")
    return picture


def _shaded(picture: Image.Image, view: View, walked: Callable[[F64, F64], F64]) -> Image.Image:
    """Floors are paler the higher they are, and what no classic walker reaches is dark."""
    across, down = ((np.arange(side) + 0.5) * view.cm_per_pixel for side in view.size)
    heights = walked(*np.meshgrid(view.left + across, view.top + down))
    pixels, is_walked = np.array(picture), ~np.isnan(heights)
    if (is_floor := is_walked & (pixels == FLOOR).all(2)).any():
        rise = heights[is_floor] - heights[is_floor].min()
        pixels[is_floor] = _LOW + (_HIGH - _LOW) * rise[:, None] / max(rise.max(), 100)
    dark = ~is_walked & (pixels != SHAPE).any(2)
    pixels[dark] = pixels[dark] * _UNWALKED_BRIGHTNESS
    return Image.fromarray(pixels)
