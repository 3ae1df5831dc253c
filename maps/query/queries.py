"""The questions that game logic, bots and tools ask of a terrain.

Positions are map-local centimetres, with z up. As in the original client, a position is rounded
down to whole centimetres before the lookup. Answers are in centimetres too, and None where the
terrain is unknown: outside the map, or in a chunk that is missing or has not arrived.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import InputError
from ...kernel.compiler import prepare
from ...kernel.intmath import SUB, TURN, UNIT, cosine, sine
from ..navigation.graph import Graph
from ..navigation.search import Outcome, find_route
from ..navigation.workspace import Workspace, make_workspace
from ..terrain import ATTR_WATER, HEIGHT_SCALE_BITS, NO_SLOT, TILE_CM, Terrain, slot_at
from . import blocking, ground, rays
from .rays import Vector

EYE_HEIGHT_CM = 150
FISHING_REACH_CM = 600
NEAREST_FREE_RADIUS_CM = 5_000
CELLS_PER_NODE = 16
"""Against ``cells_max``, each node of the graph that a search expands counts as this many."""

_FISHING_TURN_DEGREES = 10
_FAR_CM = 1 << 30  # far outside any map, and within what the kernels compute exactly
_HIGH_NIBBLE = 0xF0


class SearchGaveUp(Exception):
    """A path search reached its limit, so there may be a way or not."""


@dataclass(frozen=True)
class Pick:
    """Where a picking ray ends, how far that is from its origin, and whether it is on an object."""

    x: float
    y: float
    z: float
    distance: float
    on_object: bool


@dataclass(frozen=True)
class FishingSpot:
    """Where a float lands, and the heading in degrees that faces it."""

    x: int
    y: int
    z: float
    heading: float


def _bounded(*values: float) -> list[float]:
    if any(value != value or abs(value) == math.inf for value in values):
        raise InputError(f"coordinates must be finite, and {values} are not")
    return [float(max(-_FAR_CM, min(value, _FAR_CM))) for value in values]


def _whole(x: float, y: float) -> tuple[int, int]:
    if not (-_FAR_CM < x < _FAR_CM and -_FAR_CM < y < _FAR_CM):
        x, y = _bounded(x, y)
    return math.floor(x), math.floor(y)


def _vector(values: Sequence[float]) -> Vector:
    if len(values) != 3:
        raise InputError(f"expected x, y and z, not {tuple(values)}")
    x, y, z = _bounded(*values)
    return x, y, z


def _unit(x: float, y: float, z: float) -> tuple[Vector, float]:
    """A vector's direction and length. The zero vector points up."""
    size = math.sqrt(x * x + y * y + z * z)
    return ((x / size, y / size, z / size) if size else (0.0, 0.0, 1.0)), size


def _floor_normal(corners: list[int]) -> Vector:
    ax, ay, az, bx, by, bz = (corners[3 + at] - corners[at % 3] for at in range(6))
    up = 1 if ax * by > ay * bx else -1
    return _unit(up * (ay * bz - az * by), up * (az * bx - ax * bz), up * (ax * by - ay * bx))[0]


def compile_queries() -> None:
    """Compile every query, or load it from the cache, so that no tick has to."""
    prepare(blocking.cell_blocked, blocking.point_blocked, blocking.inside_shape, slot_at)
    prepare(blocking.nearest_free, blocking.segment_clear, find_route, sine, cosine)
    prepare(ground.attribute_at, ground.highest_floor, ground.terrain_triangle)
    prepare(ground.ground_z_sub, ground.terrain_z_sub, ground.water_z_sub)
    prepare(rays.above_terrain, rays.object_hit, rays.terrain_hit)


class Queries:
    """What a ``GameMap`` and a ``StreamedTerrain`` can both answer. For one thread at a time."""

    terrain: Terrain
    _workspaces: dict[Graph, Workspace]

    def height(self, x: float, y: float, *, terrain_only: bool = False) -> float | None:
        """The ground's height: the higher of the terrain and any object's floor."""
        x, y = _whole(x, y)
        if slot_at(self.terrain, x, y) == NO_SLOT:
            return None
        z_sub = ground.terrain_z_sub if terrain_only else ground.ground_z_sub
        return z_sub(self.terrain, x, y) / SUB

    def normal(self, x: float, y: float, *, terrain_only: bool = False) -> Vector | None:
        """The upward unit normal of the triangle that gives ``height``."""
        terrain, (x, y) = self.terrain, _whole(x, y)
        if (slot := slot_at(terrain, x, y)) == NO_SLOT:
            return None
        floor_z, record = ground.highest_floor(terrain, slot, x, y)
        if not terrain_only and floor_z > ground.terrain_z_sub(terrain, x, y):
            return _floor_normal(terrain.floors.words[record : record + 9].tolist())
        _, rise_x, rise_y = ground.terrain_triangle(terrain, slot, x, y)
        scale = terrain.height_scale
        return _unit(-rise_x * scale, -rise_y * scale, TILE_CM << HEIGHT_SCALE_BITS)[0]

    def attribute(self, x: float, y: float) -> int | None:
        """The cell's attribute byte, as in the file."""
        value = ground.attribute_at(self.terrain, *_whole(x, y))
        return None if value == ground.NO_ATTRIBUTE else value

    def has_flag(self, x: float, y: float, flag: int) -> bool:
        """The client's flag test: below 16 any shared bit, from 16 an equal high nibble."""
        value = self.attribute(x, y)
        if value is None:
            return False
        return bool(value & flag) if flag < 16 else value & _HIGH_NIBBLE == flag & _HIGH_NIBBLE

    def blocked(self, x: float, y: float, *, grid_only: bool = False) -> bool:
        """Whether nobody can stand here: a blocked cell, a solid shape, or unknown terrain."""
        test = blocking.cell_blocked if grid_only else blocking.point_blocked
        return bool(test(self.terrain, *_whole(x, y)))

    def inside_shape(self, x: float, y: float) -> bool:
        """Whether a walker here would stand inside a solid shape, whatever the cell says."""
        return blocking.inside_shape(self.terrain, *_whole(x, y))

    def water_height(self, x: float, y: float) -> float | None:
        """The height of the water layer here, if there is one. It may lie under the ground."""
        z_sub = ground.water_z_sub(self.terrain, *_whole(x, y))
        return None if z_sub == ground.NO_HEIGHT else z_sub / SUB

    def water_depth(self, x: float, y: float, *, terrain_only: bool = False) -> float | None:
        """How deep the water is over the ground: 0 on dry land and on a bridge."""
        bed, surface = self.height(x, y, terrain_only=terrain_only), self.water_height(x, y)
        if bed is None:
            return None
        return 0.0 if surface is None else max(0.0, surface - bed)

    def can_walk(self, start: Sequence[float], end: Sequence[float]) -> bool:
        """Whether the straight line between two points is free, by the test that movement uses."""
        return blocking.segment_clear(self.terrain, *_whole(*start[:2]), *_whole(*end[:2]))

    def nearest_free(
        self, x: float, y: float, radius_cm: int = NEAREST_FREE_RADIUS_CM
    ) -> tuple[int, int] | None:
        """The point itself if it is free, or else the nearest that is, within a radius."""
        radius_cm = int(min(radius_cm, blocking.NEAREST_RADIUS_MAX_CM))
        found, x, y = blocking.nearest_free(self.terrain, *_whole(x, y), radius_cm)
        return (x, y) if found else None

    def find_path(
        self,
        start: Sequence[float],
        goal: Sequence[float],
        *,
        cells_max: int | None = None,
        monster: bool = False,
        must_finish: bool = False,
    ) -> list[tuple[int, int]] | None:
        """The points to walk to in turn, ending with the goal; ``can_walk`` holds for each leg.

        None if there is no way, or if the search gave up after about ``cells_max`` cells. With
        ``must_finish``, giving up raises ``SearchGaveUp`` instead. With ``monster``, the path is
        for an actor that is not a player, and so collides with the server's grid.
        """
        graph = self._graph(monster)
        if graph not in self._workspaces:
            self._workspaces[graph] = make_workspace(graph)
        space, ends = self._workspaces[graph], (_whole(*start[:2]), _whole(*goal[:2]))
        cells = _FAR_CM if cells_max is None else max(0, min(cells_max, _FAR_CM))
        outcome = find_route(graph, space, *ends, int(cells) // CELLS_PER_NODE)
        if outcome == Outcome.GAVE_UP and must_finish:
            raise SearchGaveUp(f"no path from {ends[0]} to {ends[1]} within {cells:,} cells")
        if outcome != Outcome.FOUND:
            return None
        xs, ys = (axis[1 : space.path_size].tolist() for axis in (space.path_x_cm, space.path_y_cm))
        return list(zip(xs, ys, strict=True))

    def _graph(self, monster: bool) -> Graph:
        raise NotImplementedError

    def pick(
        self,
        origin: Sequence[float],
        direction: Sequence[float],
        length_cm: float = rays.PICK_LENGTH_MAX_CM,
        *,
        shapes: bool = False,
    ) -> Pick | None:
        """What a click along a ray selects: a floor or the terrain, whichever is nearer.

        The terrain is marched as in the original client, so its hit may lie up to one step under
        the surface. With ``shapes``, walls and solids stop the ray too.
        """
        start, (way, size) = _vector(origin), _unit(*_vector(direction))
        if size == 0:
            raise InputError("a picking ray needs a direction")
        length_cm = _bounded(min(length_cm, rays.PICK_LENGTH_MAX_CM))[0]
        to_terrain = rays.terrain_hit(self.terrain, start, way, length_cm)
        to_object = rays.object_hit(self.terrain, start, way, min(length_cm, to_terrain), shapes)
        distance = min(to_terrain, to_object)
        if distance == rays.MISS:
            return None
        x, y, z = (at + step * distance for at, step in zip(start, way, strict=True))
        return Pick(x, y, z, distance, to_object < to_terrain)

    def line_of_sight(self, start: Sequence[float], end: Sequence[float]) -> bool:
        """Whether no terrain, floor or shape lies between two points, and no unknown terrain.

        A point is x, y and z, or x and y for eyes 150 cm above the ground there.
        """
        (x0, y0, z0), (x1, y1, z1) = self._eye(start), self._eye(end)
        way, length = _unit(x1 - x0, y1 - y0, z1 - z0)
        if not rays.above_terrain(self.terrain, (x0, y0, z0), way, length):
            return False
        graze = rays.GRAZE_CM
        origin = x0 + way[0] * graze, y0 + way[1] * graze, z0 + way[2] * graze
        return rays.object_hit(self.terrain, origin, way, length - 2 * graze, True) == rays.MISS

    def _eye(self, point: Sequence[float]) -> Vector:
        if len(point) == 2:
            point = (*point, (self.height(*point) or 0) + EYE_HEIGHT_CM)
        x, y, z = _vector(point)
        # As for a walker, the centre of the centimetre square, which is never on a chunk's border.
        return math.floor(x) + 0.5, math.floor(y) + 0.5, z

    def fishing_spot(self, x: float, y: float, heading: float) -> FishingSpot | None:
        """Where an angler's float lands: the water cell 600 cm away that needs the least turn.

        ``heading`` is in degrees, with 0 along +y and 90 along +x. The float lies on the water's
        surface, or at the angler's own height in a water cell that has none.
        """
        x, y, heading = _bounded(x, y, heading)
        if (own_z := self.height(x, y)) is None:
            return None
        for turn in range(0, 181, _FISHING_TURN_DEGREES):
            for degrees in (heading + turn, heading - turn):
                angle = round(degrees * TURN / 360)
                at = _whole(
                    x + FISHING_REACH_CM * sine(angle) / UNIT,
                    y + FISHING_REACH_CM * cosine(angle) / UNIT,
                )
                if self.has_flag(*at, ATTR_WATER):
                    surface = self.water_height(*at)
                    return FishingSpot(*at, own_z if surface is None else surface, degrees % 360)
        return None
