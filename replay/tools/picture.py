"""Refusals drawn over the map, one panel each."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from ...maps import GameMap
from ...maps.tools.render import Region, View, render_terrain
from .explaining import Incident
from .spans import format_time

PANELS_MAX = 6
"""Further refusals are left out of the picture."""

_COLUMNS = 3
_SIDE, _CAPTION, _LEGEND, _GAP = 520, 50, 34, 10
_OVERSAMPLING = 2
_EXTENT_CM_MIN = 2_400
_PAPER, _INK, _FAINT = (24, 26, 32), (240, 240, 236), (168, 172, 180)
_SERVER, _ACCEPTED, _REFUSED = (255, 255, 255), (255, 208, 64), (255, 72, 88)
_ALLOWED, _SOLID, _UNUSED = (64, 200, 255), (150, 96, 200), (150, 40, 56)
_KEY = (
    (_SERVER, "server"),
    (_ACCEPTED, "accepted"),
    (_PAPER, "track"),
    (_UNUSED, "not accepted"),
    (_REFUSED, "claim"),
    (_ALLOWED, "reach"),
    (_SOLID, "door, stone"),
)

Point = tuple[float, float]
Colour = tuple[int, int, int]


def _frame(incident: Incident) -> Region:
    """A square round the claim and the track, with room for the last of the path."""
    (track_x, track_y), (claim_x, claim_y) = incident.track, incident.claim
    reach = max(abs(claim_x - track_x), abs(claim_y - track_y))
    half = max(reach * 1.1, _EXTENT_CM_MIN / 2)
    x, y = (track_x + claim_x) / 2, (track_y + claim_y) / 2
    return Region(x - half, y - half, x + half, y + half)


def _dot(draw: ImageDraw.ImageDraw, point: Point, radius: float, fill: Colour) -> None:
    outline = _INK if fill == _PAPER else _PAPER
    draw.circle(point, radius, fill, outline, max(1, round(radius / 4)))


def _line(draw: ImageDraw.ImageDraw, points: Sequence[Point], colour: Colour) -> None:
    for ink, width in ((_PAPER, 9), (colour, 5)):
        draw.line(points, ink, width, "curve")


def _scale_bar(draw: ImageDraw.ImageDraw, view: View) -> None:
    side = view.size[0]
    metres = 10 ** math.floor(math.log10(side * view.cm_per_pixel / 300))
    left, bottom = 30, side - 30
    _line(draw, [(left, bottom), (left + metres * 100 / view.cm_per_pixel, bottom)], _INK)
    font = ImageFont.load_default(26)
    draw.text(
        (left, bottom - 12), f"{metres} m", _INK, font, "ls", stroke_width=3, stroke_fill=_PAPER
    )


def _panel(game_map: GameMap, incident: Incident) -> Image.Image:
    region = _frame(incident)
    view = View.of(region, side_pixels=_SIDE * _OVERSAMPLING)
    picture = render_terrain(game_map.terrain, View.of(region, side_pixels=_SIDE)).resize(view.size)
    draw = ImageDraw.Draw(picture)
    track, claim = view.pixel(*incident.track), view.pixel(*incident.claim)
    for x, y, radius_cm in incident.solids:
        draw.circle(view.pixel(x, y), radius_cm / view.cm_per_pixel, _SOLID, _PAPER, 3)
    if incident.rule == "too_fast":
        reach = incident.limit / view.cm_per_pixel
        draw.circle(track, min(reach, 2 * view.size[0]), None, _ALLOWED, 5)
    _line(draw, [view.pixel(*point) for point in (*incident.trail, incident.position)], _SERVER)
    _line(draw, [track, claim], _REFUSED)
    for command in incident.before:
        point = view.pixel(*command.claim) if command.claim else (-1, -1)
        if min(point) >= 0 and max(point) < view.size[0]:
            _dot(draw, point, 9, _ACCEPTED if command.verdict == "accepted" else _UNUSED)
    _dot(draw, track, 12, _PAPER)
    _dot(draw, claim, 14, _REFUSED)
    _scale_bar(draw, view)
    return picture.reduce(_OVERSAMPLING)


def draw_incidents(incidents: Sequence[tuple[GameMap, Incident]]) -> Image.Image:
    """The first ``PANELS_MAX`` of some refusals, of which there must be at least one."""
    shown = incidents[:PANELS_MAX]
    columns = 2 if len(shown) == 4 else min(len(shown), _COLUMNS)
    rows = math.ceil(len(shown) / columns)
    width, height = _SIDE + _GAP, _SIDE + _CAPTION + _GAP
    sheet = Image.new("RGB", (columns * width + _GAP, rows * height + _LEGEND), _PAPER)
    draw = ImageDraw.Draw(sheet)
    large, small = ImageFont.load_default(16), ImageFont.load_default(13)
    for number, (game_map, incident) in enumerate(shown):
        left, top = _GAP + number % columns * width, _GAP + number // columns * height
        who = incident.name if incident.name.isascii() else ""  # the font covers little else
        title = f"{who[:16] or f'#{incident.actor}'}: {incident.reason.replace('_', ' ')}"
        draw.text((left, top + 2), title, _INK, large)
        when = f"tick {incident.tick}, {format_time(incident.utc_ms)[:19]}"
        draw.text((left + _SIDE, top + 4), when, _FAINT, small, "ra")
        draw.text((left, top + 26), incident.explanation, _FAINT, small)
        sheet.paste(_panel(game_map, incident), (left, top + _CAPTION))
    x, y = _GAP + 8.0, sheet.height - _LEGEND / 2
    for colour, meaning in _KEY:
        _dot(draw, (x, y), 6, colour)
        draw.text((x + 12, y), meaning, _INK, small, "lm")
        x += draw.textlength(meaning, small) + 28
    return sheet
