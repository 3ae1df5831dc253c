"""A Tiled map as a flat level: blocked cells, walls where an edge crosses a cell, and places."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pytiled_parser import tiled_object as objects

from ....kernel import F64
from ....limits import Limit
from ...compile.object_index import Mask
from ...places import Place
from ...terrain import CLIENT_CELL_CM
from ..level import Level, blaming_file
from ..naming import Kind, Places, kind_of, warp_end
from .document import Document, Layer, TileRef
from .grid import Grid
from .roles import Roles
from .tiles import Tiles, is_closed

OUTLINED_TILES = Limit(250_000, "tiles that are not whole metres square", 4_000)
_SPOTS_CM = (50, 1, 99)
"""Across and down a cell, where it is tested against a shape."""
_BOX_SHARE_MIN = 0.99


def add_tiled(
    level: Level, path: Path, cm_per_tile: float, solid: Sequence[str], notes: list[str]
) -> Level:
    """The level's settings, with the ground and places of a map. Adds to ``notes`` what is lost."""
    with blaming_file(path), np.errstate(all="ignore"):
        try:
            return _Reader(Document(path), cm_per_tile, solid, notes).read(level)
        except shapely.errors.GEOSException as error:
            raise ValueError(str(error)) from None


class _Reader:
    def __init__(
        self, document: Document, cm_per_tile: float, solid: Sequence[str], notes: list[str]
    ) -> None:
        self._document, self._notes = document, notes
        self._grid, self._roles = Grid(document.root, cm_per_tile), Roles(solid, document.tilesets)
        self._layers = document.layers()
        self._tiles = Tiles(document, self._layers, self._grid, self._roles)
        self._places = Places(notes)
        self._ponds: list[F64] = []
        self._inexact: list[str] = []
        self._targets = {
            warp_end("", thing.properties)[0] for one in self._layers for thing, _ in one.objects
        }
        is_aligned = self._grid.is_square and cm_per_tile % CLIENT_CELL_CM == 0
        self._cells_per_tile = int(cm_per_tile // CLIENT_CELL_CM) if is_aligned else 0
        low, high = self._tiles.bounds_cm / CLIENT_CELL_CM
        self._origin_cm = np.floor(low) * CLIENT_CELL_CM
        self._shape = tuple((np.ceil(high) - np.floor(low)).astype(int)[::-1])

    def read(self, level: Level) -> Level:
        for layer in self._layers:
            for thing, tile in layer.objects:
                self._take(thing, tile, layer)
        self._roles.check_all_were_found()
        tiles, places = self._tiles, self._places.finish()
        is_open, walls = self._cells_of(self._ground(places) & ~tiles.solid)
        solids = _union([copies for copies in tiles.shapes_cm if is_closed(copies[0])])
        solids &= shapely.box(*tiles.bounds_cm.ravel())
        is_open &= ~self._cells_within(solids, is_open)
        walls += _walls_around(solids, are_solid=True)
        walls += [line for copies in tiles.shapes_cm if not is_closed(copies[0]) for line in copies]
        water = self._cells_of(tiles.water)[0]
        water |= self._cells_within(_union([pond[None] for pond in self._ponds]), ~water)
        self._note_losses()
        # A level ends at its last sample, so one more stands at the far edge of the last cell.
        return dataclasses.replace(
            level,
            origin_cm=(self._origin_cm[0], self._origin_cm[1]),
            cm_per_sample=CLIENT_CELL_CM,
            blocked=~np.pad(is_open, (0, 1)),
            water=np.pad(water, (0, 1)),
            walls=walls,
            places=places,
        )

    def _note_losses(self) -> None:
        if not (self._tiles.solid.any() or self._tiles.shapes_cm):
            self._notes.append(
                f"no tile or object is marked as blocking; --solid takes {self._roles.names()}"
            )
        if self._inexact:
            self._notes.append(
                "a place is a point, a circle or an upright box, so the outline of"
                f" {self._inexact[0]!r} is not kept; such places number {len(self._inexact):,}"
            )
        if any(one.patches and any(one.offset_px) for one in self._layers):
            kept = "rounded to whole tiles" if self._grid.is_square else "left out"
            self._notes.append(f"the offsets of tile layers are {kept}")

    def _ground(self, places: list[Place]) -> Mask:
        """The tiles; or the whole map, if its ground is evidently not made of tiles."""
        tiles = self._tiles
        if tiles.filled.all():
            return tiles.filled
        filled = self._cells_of(tiles.filled)[0]
        spawns = [place.position for place in places if place.kind == "spawn"]
        cells = ((np.reshape(spawns, (-1, 2)) - self._origin_cm) // CLIENT_CELL_CM).astype(int)
        on_tiles = filled[*cells[:, ::-1].clip(0, np.array(self._shape) - 1).T]
        has_picture = any(layer.is_image for layer in self._layers)
        if not tiles.has_floor or not (on_tiles.any() if spawns else not has_picture):
            return np.ones_like(tiles.filled)
        if not self._document.is_infinite:
            self._notes.append(f"cells with no tile in any layer block ({(~tiles.filled).sum():,})")
        return tiles.filled

    def _cells_of(self, tiles: Mask) -> tuple[Mask, list[F64]]:
        """The map's cells that some tiles reach into, and their edge unless it is those cells'."""
        if side := self._cells_per_tile:
            return tiles.repeat(side, 0).repeat(side, 1), []
        OUTLINED_TILES.check("its ground", int(tiles.sum()))
        outlines = self._tiles.corners_px(tiles)[:, None] + self._grid.outline_px
        area = shapely.coverage_union_all(shapely.polygons(outlines))
        area = shapely.transform(area, self._grid.cm)
        missed = self._cells_within(area, np.ones(self._shape, bool), inside=False)
        return ~missed, _walls_around(area, are_solid=False)

    def _cells_within(self, area: Any, among: Mask, inside: bool = True) -> Mask:
        """Those of some cells that lie wholly inside an area, or wholly outside it."""
        if area.is_empty:
            return among & (not inside)
        shapely.prepare(area)
        rows, columns = np.nonzero(among)
        for spot in itertools.product(_SPOTS_CM, repeat=2):
            x, y = self._origin_cm + spot
            found = shapely.contains_xy(
                area, x + columns * CLIENT_CELL_CM, y + rows * CLIENT_CELL_CM
            )
            rows, columns = rows[found == inside], columns[found == inside]
        within = np.zeros_like(among)
        within[rows, columns] = True
        return within

    def _take(self, thing: objects.TiledObject, tile: TileRef | None, layer: Layer) -> None:
        """An object is a place if it says so, else scenery if it says so, else a place if named."""
        if isinstance(thing, objects.Text):
            return
        outline = self._grid.outline_of(thing)
        shapes: list[F64] = []
        own_class, properties = thing.class_ or "", dict(thing.properties)
        if tile:
            tileset = self._document.tilesets[tile.tileset]
            outline, shapes = self._grid.tile_object(thing, tileset, tile)
            if model := (tileset.tiles or {}).get(tile.id):
                own_class = own_class or model.class_ or ""
                properties = (model.properties or {}) | properties
        outline, *shapes = (self._grid.cm(one + layer.offset_px) for one in (outline, *shapes))
        labels, name = [own_class, thing.name or ""], thing.name or own_class
        role = self._roles.of([*labels, *layer.labels], layer.properties | properties)
        kind = kind_of([*labels, *(() if own_class else layer.labels)], properties)
        if kind is None and f"#{thing.id}" in self._targets:
            kind = "point"
        if kind is None and len(outline) > 1:
            if role.is_solid or (shapes and role.is_solid is None):
                for shape in shapes or [outline]:
                    self._tiles.add_shape(shape[None])
                return
            if role.is_water and is_closed(outline):
                self._ponds.append(outline)
        if kind or name:
            kind = kind or ("area" if is_closed(outline) and not tile else "point")
            properties |= {"class": own_class} if own_class else {}
            place = self._place(thing, outline, kind)
            self._places.add(Place(name, **place, properties=properties), kind, f"#{thing.id}")

    def _place(self, thing: objects.TiledObject, outline: F64, kind: Kind) -> dict[str, Any]:
        """Where a place is, and its size. A line that is a point lies at its start."""
        is_line = len(outline) > 1 and not is_closed(outline)
        (x, y), size = (outline.min(0) + outline.max(0)) / 2, np.ptp(outline, axis=0)
        if kind in ("point", "spawn") or len(outline) == 1:
            self._inexact += [thing.name or kind] * is_line
            x, y = outline[0] if is_line else (x, y)
            return {"x": float(x), "y": float(y)}
        middle = {"x": float(x), "y": float(y)}
        if isinstance(thing, objects.Ellipse) and size.min() >= 0.9 * size.max():
            return middle | {"radius_cm": round(size.mean() / 2)}
        if is_line or shapely.Polygon(outline).area < _BOX_SHARE_MIN * size.prod():
            self._inexact.append(thing.name or kind)
        return middle | {"size_cm": (round(size[0]), round(size[1]))}


def _union(shapes: list[F64]) -> Any:
    """Of closed outlines, each given as an array of its copies. They may cross themselves."""
    polygons = [one for copies in shapes for one in shapely.make_valid(shapely.polygons(copies))]
    return shapely.union_all(polygons)


def _walls_around(area: Any, are_solid: bool) -> list[F64]:
    """A closed wall is filled in, so any ring but that of a plain solid is given in two parts."""
    walls = []
    for part in shapely.get_parts(shapely.get_parts(shapely.simplify(area, 0.5))):
        rings = shapely.get_rings(part) if part.geom_type == "Polygon" else [part]
        for points in map(shapely.get_coordinates, rings):
            walls += [points] if are_solid and len(rings) == 1 else [points[:2], points[1:]]
    return walls
