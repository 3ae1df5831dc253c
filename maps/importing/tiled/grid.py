"""Where Tiled draws tiles and objects, in pixels, and where that is on the map.

Orthogonal and isometric tiles become squares, with columns along x and rows along y. Staggered and
hexagonal maps stay as they are drawn, the first stretched so that its diamonds are square.
"""

import math

import numpy as np
from pytiled_parser import Tileset
from pytiled_parser import tiled_object as objects

from ....errors import InputError
from ....kernel import F64, I64
from .document import Raw, TileRef

_FLIP_X, _FLIP_Y, _FLIP_DIAGONAL, _TURN_120 = (1 << bit for bit in (31, 30, 29, 28))
_SQUARE = np.array([(0.0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
_ANGLES = np.arange(17) % 16 * np.pi / 8
_ELLIPSE = (np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1) + 1) / 2


def _isometric(width: float, height: float) -> F64:
    """From columns and rows to pixels."""
    return np.array([[width / 2, height / 2], [-width / 2, height / 2]])


def _turned(points: F64, degrees: float) -> F64:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]).round(12))


class Grid:
    """``outline_px`` is a cell, from the top left of the box around it."""

    def __init__(self, root: Raw, cm_per_tile: float) -> None:
        self._orientation = orientation = root.get("orientation")
        self._size = size = np.array([float(root.get(key)) for key in ("tilewidth", "tileheight")])
        if not (size >= 1).all():
            raise InputError(f"has tiles of {size[0]:g} by {size[1]:g} pixels")
        self.is_square = orientation in ("orthogonal", "oblique", "isometric")
        self._from_object = np.eye(2)
        self._axis = int(root.get("staggeraxis") != "x")
        self._parity = int(root.get("staggerindex") != "even")
        side = np.zeros(2)
        if orientation == "isometric":
            self._steps = _isometric(*size)
            self._from_object = self._steps / size[1]
            self._to_cm = np.linalg.inv(self._steps) * cm_per_tile
        elif self.is_square:
            side, self._steps, self._to_cm = size, np.diag(size), np.diag(cm_per_tile / size)
        elif orientation in ("staggered", "hexagonal"):
            self._to_cm = np.diag(cm_per_tile * math.sqrt(2) / size)
            if orientation == "hexagonal":
                size -= size % 2  # as Tiled does
                side[self._axis] = float(root.get("hexsidelength", 0))
                self._to_cm = np.eye(2) * cm_per_tile / size[1 - self._axis]
            self._steps = np.diag(np.where(np.arange(2) == self._axis, (size + side) / 2, size))
        else:
            raise InputError(f"has the orientation {orientation!r}, which is unknown")
        (x, y), (w, h) = (size - side) / 2, size
        corners = [(0, y), (x, 0), (w - x, 0), (w, y), (w, h - y), (w - x, h), (x, h), (0, h - y)]
        self.outline_px = np.array([*dict.fromkeys(corners)])

    def cm(self, points_px: F64) -> F64:
        return np.asarray(points_px @ self._to_cm).round(3)

    def corners_px(self, cells: I64) -> F64:
        """The top left of the box around each cell, given as its column and row."""
        corners = cells @ self._steps
        if self._orientation == "isometric":
            corners[:, 0] -= self._size[0] / 2
        elif not self.is_square:
            across = 1 - self._axis
            corners[:, across] += (
                (cells[:, self._axis] % 2 == self._parity) * self._size[across] / 2
            )
        return corners

    def whole_tiles(self, offset_px: tuple[float, float]) -> I64:
        """The columns and rows that are nearest to a layer's offset."""
        steps = np.rint(offset_px @ np.linalg.inv(self._steps)) * self.is_square
        return np.asarray(steps.clip(-(1 << 40), 1 << 40), np.int64)

    def outline_of(self, thing: objects.TiledObject) -> F64:
        """An object's points. A closed outline ends with its first."""
        return _outline(thing, self._from_object)

    def shapes_in_cell(self, tileset: Tileset, tile: TileRef) -> list[F64]:
        """A tile's collision shapes, from the top left of its cell's box."""
        shapes, size = _collision_shapes(tileset, tile.id)
        drawn, scale = size, 1.0
        if tileset.tile_render_size == "grid":
            drawn, scale = self._size, self._size / size
        shapes = [(shape - size / 2) * scale for shape in shapes]
        degrees = 0
        if self._orientation == "hexagonal":
            degrees = 60 * bool(tile.flips & _FLIP_DIAGONAL) + 120 * bool(tile.flips & _TURN_120)
        elif tile.flips & _FLIP_DIAGONAL:
            shapes, drawn = [shape[:, ::-1] for shape in shapes], drawn[::-1]
        middle = drawn * (0.5, -0.5) + (0, self._size[1]) + (tileset.tile_offset or (0, 0))
        return [_turned(shape * _mirror(tile), degrees) + middle for shape in shapes]

    def tile_object(
        self, thing: objects.TiledObject, tileset: Tileset, tile: TileRef
    ) -> tuple[F64, list[F64]]:
        """The outline and the collision shapes of a tile that is placed as an object."""
        shapes, size = _collision_shapes(tileset, tile.id)
        drawn = np.array(thing.size, float) if all(thing.size) else size
        usual = "bottom" if self._orientation == "isometric" else "bottomleft"
        at = usual if tileset.alignment in (None, "unspecified") else str(tileset.alignment)
        anchor = np.array([("right" in at) - ("left" in at), ("bottom" in at) - ("top" in at)]) / 2
        middle = (tileset.tile_offset or (0, 0)) / size - anchor
        origin = thing.coordinates @ self._from_object
        outline, *shapes = (
            _turned(((shape / size - 0.5) * _mirror(tile) + middle) * drawn, thing.rotation or 0)
            + origin
            for shape in (_SQUARE * size, *shapes)
        )
        return outline, shapes


def _mirror(tile: TileRef) -> F64:
    return np.array([-1.0 if tile.flips & flip else 1.0 for flip in (_FLIP_X, _FLIP_Y)])


def _outline(thing: objects.TiledObject, to_px: F64) -> F64:
    if isinstance(thing, objects.Polygon):
        points = np.array([*thing.points, thing.points[0]], float)
    elif isinstance(thing, objects.Polyline):
        points = np.array(thing.points, float)
    elif any(thing.size):
        points = (_ELLIPSE if isinstance(thing, objects.Ellipse) else _SQUARE) * thing.size
    else:
        points = np.zeros((1, 2))
    return np.asarray(_turned(points @ to_px, thing.rotation or 0) + thing.coordinates @ to_px)


def _collision_shapes(tileset: Tileset, number: int) -> tuple[list[F64], F64]:
    """In the pixels of a tile's picture, and that picture's size."""
    tile = (tileset.tiles or {}).get(number)
    own = (tile.width, tile.height) if tile and tile.width and tile.height else None
    size = np.array(own or (tileset.tile_width, tileset.tile_height), float)
    to_px, origin = np.eye(2), np.zeros(2)
    if (grid := tileset.grid) and grid.orientation == "isometric":
        to_px = _isometric(grid.width, grid.height) / grid.height
        origin = np.array([grid.width / 2, size[1] - grid.height])
    drawn = getattr(tile and tile.objects, "tiled_objects", ())
    outlines = (_outline(thing, to_px) + origin for thing in drawn)
    return [outline for outline in outlines if len(outline) > 1], size
