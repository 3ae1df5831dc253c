"""A Tiled map's tile layers, flattened into masks and collision shapes."""

import numpy as np
import shapely
from numpy.typing import NDArray

from ....errors import InputError
from ....kernel import F64, I64
from ....limits import Limit
from ...compile.object_index import Mask
from ..level import SAMPLES, check_size
from .document import GID_MASK, TILES, Document, Layer, Patch
from .grid import Grid
from .roles import Role, Roles

SHAPE_POINTS = Limit(1_000_000, "corners of collision shapes", 1_000)
_WHOLE_SHARE_MIN = 0.95


class Tiles:
    """Masks are indexed ``[row, column]``, from the column and row ``first``.

    Attributes:
        filled: some layer has a tile there.
        has_floor: the lowest layer has a tile that does not block.
        shapes_cm: collision shapes, each as an array of its copies.
        bounds_cm: the lowest and the highest x and y.
    """

    def __init__(self, document: Document, layers: list[Layer], grid: Grid, roles: Roles) -> None:
        self._document, self._grid, self._roles = document, grid, roles
        placed = [(layer, self._moved(layer)) for layer in layers if layer.patches]
        self.first, size = self._extent([patch for _, patches in placed for patch in patches])
        rim = self.first + np.array([(x, y) for x in _ends(size[0]) for y in _ends(size[1])])
        outlines = grid.cm(grid.corners_px(rim)[:, None] + grid.outline_px)
        self.bounds_cm = np.array([outlines.min((0, 1)), outlines.max((0, 1))])
        check_size("its ground", np.ptp(self.bounds_cm, axis=0).tolist(), "check --cm-per-tile")
        SAMPLES.check(f"{size[0]:,} by {size[1]:,} tiles", int(size.prod()))
        TILES.check(f"{len(placed):,} layers", len(placed) * int(size.prod()))
        self.filled: Mask = np.zeros((size[1], size[0]), bool)
        self.solid: Mask = self.filled.copy()
        self.water: Mask = self.filled.copy()
        self.has_floor = False
        self.shapes_cm: list[F64] = []
        self._points = 0
        for layer, patches in placed:
            gids = np.zeros(self.filled.shape, np.uint32)
            for corner, part in patches:
                _paste(gids, part, corner - self.first)
            self._lay(gids, roles.of(layer.labels, layer.properties))

    def add_shape(self, copies_cm: F64) -> None:
        self._points += copies_cm.size // 2
        SHAPE_POINTS.check("its tiles and objects", self._points)
        self.shapes_cm.append(copies_cm)

    def corners_px(self, mask: Mask) -> F64:
        return self._grid.corners_px(np.argwhere(mask)[:, ::-1] + self.first)

    def _moved(self, layer: Layer) -> list[Patch]:
        x, y = self._grid.whole_tiles(layer.offset_px).tolist()
        return [Patch((left + x, top + y), gids) for (left, top), gids in layer.patches]

    def _extent(self, patches: list[Patch]) -> tuple[I64, I64]:
        """The first column and row, and their counts. An infinite map ends where its tiles do."""
        root = self._document.root
        if not self._document.is_infinite or not patches:
            size = np.array([int(root.get("width")), int(root.get("height"))], np.int64)
            if size.min() < 1:
                raise InputError(f"is {size[0]} by {size[1]} tiles")
            return np.zeros(2, np.int64), size
        used = [np.argwhere(gids)[:, ::-1] + corner for corner, gids in patches if gids.any()]
        if not used:
            raise InputError("has no tiles")
        ends = np.array([end for cells in used for end in (cells.min(0), cells.max(0))])
        return ends.min(0), np.ptp(ends, axis=0) + 1

    def _lay(self, gids: NDArray[np.uint32], layer: Role) -> None:
        kinds = np.unique(gids)
        index = np.searchsorted(kinds, gids)
        solid, water, bridge = np.zeros((3, len(kinds)), bool)
        shaped: dict[int, list[F64]] = {}
        for at, gid in enumerate(kinds.tolist()):
            if not gid & GID_MASK:
                continue
            tile = self._document.tile(gid)
            role = self._roles.of_tile(tile.tileset, tile.id)
            water[at], bridge[at] = role.is_water | layer.is_water, role.is_bridge | layer.is_bridge
            if layer.is_solid or False not in (layer.is_solid, role.is_solid):
                shapes = self._grid.shapes_in_cell(self._document.tilesets[tile.tileset], tile)
                if shapes and not self._fill_cell(shapes):
                    shaped[at] = shapes
                else:
                    solid[at] = bool(shapes or layer.is_solid or role.is_solid)
        present, kept = (kinds & GID_MASK) != 0, ~bridge[index]
        self.has_floor |= not self.filled.any() and bool((present & ~solid).any())
        self.filled |= present[index]
        self.solid = self.solid & kept | solid[index]
        self.water = self.water & kept | water[index]
        cells = np.argwhere(np.isin(index, list(shaped)))
        owners = index[*cells.T]
        for at, shapes in shaped.items():
            corners = self._grid.corners_px(cells[owners == at, ::-1] + self.first)
            for shape in shapes:
                SHAPE_POINTS.check("its tiles", len(corners) * len(shape))
                self.add_shape(self._grid.cm(corners[:, None] + shape))

    def _fill_cell(self, shapes: list[F64]) -> bool:
        """Whether shapes are their cell, as nearly as one draws by hand."""
        if not all(is_closed(shape) for shape in shapes):
            return False
        drawn = shapely.union_all(shapely.make_valid([shapely.Polygon(one) for one in shapes]))
        cell = shapely.Polygon(self._grid.outline_px)
        return bool((drawn & cell).area >= _WHOLE_SHARE_MIN * (drawn | cell).area)


def is_closed(outline: F64) -> bool:
    return len(outline) > 3 and bool((outline[0] == outline[-1]).all())


def _ends(count: int) -> list[int]:
    """The first two and the last two of a row, since every other one may be staggered."""
    return [0, min(1, count - 1), max(count - 2, 0), count - 1]


def _paste(grid: NDArray[np.uint32], part: NDArray[np.uint32], corner: I64) -> None:
    (left, top), (skip_x, skip_y) = corner.clip(0), (-corner).clip(0)
    part = part[skip_y:, skip_x:]
    window = grid[top:, left:][: part.shape[0], : part.shape[1]]
    window[:] = part[: window.shape[0], : window.shape[1]]
