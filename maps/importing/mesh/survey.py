"""From triangles to a map's floors, planes, terrain and cells.

The platformer model meets all of the geometry. The classic model has one ground at each point,
so one storey is chosen for it, and what is above that storey becomes planes, which it ignores.
"""

import numpy as np
from scipy import ndimage

from ....errors import InputError
from ....kernel import F64, I64
from ...compile.object_index import Mask
from ...game_map import GameMap
from ...places import Place
from ...terrain import CHUNK_CM, CLIENT_CELL_CM, OBJECT_SPAN_MAX_CM, TILE_CM
from ...tools.checks import UNREACHABLE_M2_MIN
from ..files import Scenery
from ..ground import Ground, blocks
from ..level import TRIANGLES, Level, Report
from .columns import Columns, Hits
from .faces import edges_cm, halved, is_upright, normals_of, planes_of
from .footholds import STEP_CM, TERRAIN, Footholds
from .rails import rails_for

JUMP_UP_CM, JUMP_ACROSS_CELLS, JUMPS_MAX = 170, 8, 64
"""Cells stay open where a platformer with the default settings might land."""
CUTS_MAX = 24
"""How often a triangle is halved to part its walked share from its share that is overhead."""
SNAP_CM = 200
"""How far from a place its foothold may be."""
ISLANDS_MAX = 64
"""The largest get a classic ground and rails. Any others are open to platformers alone."""
_ISLAND_M2_MIN = 10
_TERRAIN_BELOW_CM = 2
_AREA_CM2_MIN = 0.01


class Survey:
    """Makes ``scenery`` of triangles, and opens and raises the ground that lies under them."""

    def __init__(self, triangles: F64, level: Level, ground: Ground, report: Report) -> None:
        self._warnings = report.warnings
        triangles = _tidied(triangles)
        self._columns = columns = Columns.over(triangles, np.array(ground.chunks) * CHUNK_CM)
        hits = columns.hits(triangles)
        if level.heights_cm is not None:
            hits = self._with_terrain(hits, ground)
        self._holds = holds = Footholds(columns, triangles, hits, level)
        if not holds.is_floor.any():
            raise InputError("the level has no surface that is flat enough to stand on")
        labels = holds.areas(holds.is_walkable)
        starts = self._seeds(report.places, labels)
        seeds = np.append(starts, self._island_seeds(starts, labels))
        reached = np.isin(labels, labels[seeds])
        is_island = reached & ~np.isin(labels, labels[starts])
        self._chosen = holds.one_storey(seeds, reached)
        self._ground_cm = self._grid(self._chosen)
        joined = holds.reached(starts, self._chosen)
        self._joined_cm = self._grid(joined)
        self._note(reached & ~self._chosen, "have a second storey, which only platformers use")
        cut_off = self._chosen & ~holds.reached(seeds, self._chosen)
        self._note(cut_off, "are cut off from the classic model by that storey")
        self._note(self._chosen & is_island, "lie on islands that have no spawn or warp's end")
        self.scenery = self._scenery(triangles, hits)
        self._open_cells(ground, reached, labels)
        if level.heights_cm is None:
            self._raise_terrain(ground)
        self.roomiest_cm = None if level.heights_cm is not None else self._roomiest(joined)
        if columns.spacing_cm > TILE_CM // 8:
            self._warnings.append(
                f"a level this large is sampled every {columns.spacing_cm} cm,"
                " so narrow ways may be closed"
            )

    def add_rails(self, unfenced: GameMap) -> None:
        """Fence the edges of the classic ground that the map does not close by itself."""
        holds = self._holds
        open_ways = [holds.column[pairs[0, self._chosen[pairs].all(0)]] for pairs in holds.links]
        rails = rails_for(unfenced.terrain, self._columns, self._ground_cm, open_ways)
        self.scenery.add_planes(rails.planes)
        self.scenery.floors = np.concatenate([self.scenery.floors, rails.floors])
        if length_m := round(2 * np.linalg.norm(rails.planes[:, 1], axis=1).sum() / 100):
            self._warnings.append(
                f"the classic model cannot fall, so edges and slopes have {length_m:,} m of"
                " unseen rails, which a platformer must jump; --no-rails leaves them out"
            )

    def classic_ground(self, x: F64, y: F64) -> F64:
        """The height of the ground that classic walkers reach, or NaN."""
        return np.asarray(self._joined_cm.flat[self._columns.nearest(np.stack([x, y], -1))])

    def _with_terrain(self, hits: Hits, ground: Ground) -> Hits:
        """Add the open terrain as a surface, and leave out what it buries."""
        every = np.arange(self._columns.width * self._columns.depth)
        x, y = self._columns.position(every).T
        z = ground.height_at(x, y)
        is_open = ~ground.blocked[y.astype(int) // CLIENT_CELL_CM, x.astype(int) // CLIENT_CELL_CM]
        kept = ~is_open[hits.column] | (hits.z > z[hits.column] - 1)
        added = Hits(every, z, np.full(len(z), TERRAIN))
        return Hits(*(np.append(a[kept], b[is_open]) for a, b in zip(hits, added, strict=True)))

    def _seeds(self, places: list[Place], labels: I64) -> I64:
        """Where walkers begin: spawns, warps' ends and open terrain; or else the main floor."""
        holds = self._holds
        ends = {place.to for place in places if not place.zone}
        starts = [place for place in places if place.kind == "spawn" or place.name in ends]
        seeds = [*np.flatnonzero((holds.triangle == TERRAIN) & holds.is_top)]
        for place in starts:
            seeds += self._foothold_of(place)
        if not seeds or all(place.kind != "spawn" for place in starts):
            seeds.append(self._main_floor(np.flatnonzero(holds.is_floor), labels))
        return np.array(seeds, np.int64)

    def _main_floor(self, among: I64, labels: I64) -> np.int64:
        """A foothold of the lowest large area, since a roof is larger than the floor under it."""
        _, firsts, area = np.unique(labels[among], return_index=True, return_inverse=True)
        sizes = np.bincount(area)
        metres = np.rint(np.bincount(area, self._holds.z[among]) / sizes / 100)
        return np.int64(among[firsts[np.lexsort((-sizes, metres, 2 * sizes < sizes.max()))[0]]])

    def _island_seeds(self, starts: I64, labels: I64) -> I64:
        """The main floor of each piece of land where nobody starts. A game may move them there."""
        holds, land = self._holds, np.zeros(self._columns.shape, bool)
        land.flat[holds.column] = True
        pieces = ndimage.label(land)[0].flat[holds.column]
        floors = np.flatnonzero(holds.is_floor & ~np.isin(pieces, pieces[starts]))
        areas_m2 = np.bincount(pieces[floors]) * self._columns.spacing_cm**2 / 1e4
        largest = np.argsort(-areas_m2, kind="stable")[:ISLANDS_MAX]
        islands = largest[areas_m2[largest] >= _ISLAND_M2_MIN]
        seeds = [self._main_floor(floors[pieces[floors] == one], labels) for one in islands]
        return np.array(seeds, np.int64)

    def _foothold_of(self, place: Place) -> list[np.int64]:
        """The nearest one, by preference below the place. With no z, the highest."""
        holds, columns, at = self._holds, self._columns, np.array([place.x, place.y])
        first, end = np.searchsorted(
            holds.column, columns.nearest(np.add(at, [[-SNAP_CM], [SNAP_CM]]))
        )
        near = np.flatnonzero(holds.is_floor[first:end]) + first
        apart = np.linalg.norm(columns.position(holds.column[near]) - at, axis=1)
        near, apart = near[apart <= SNAP_CM], apart[apart <= SNAP_CM]
        if not len(near):
            return []
        above = holds.z[near] - (holds.z[near].max() if place.z is None else place.z)
        return [near[np.argmin(apart + np.maximum(above, -above / 10))]]

    def _grid(self, chosen: Mask) -> F64:
        """The highest of some footholds in each column, or NaN."""
        grid = np.full(self._columns.shape, np.nan)
        np.fmax.at(grid.reshape(-1), self._holds.column[chosen], self._holds.z[chosen])
        return grid

    def _note(self, lost: Mask, what: str) -> None:
        column = self._holds.column[lost]
        if area_m2 := len(column) * self._columns.spacing_cm**2 // 10_000:
            x, y = self._columns.position(column[len(column) // 2])
            self._warnings.append(f"{area_m2:,} square metres {what}, as at {x:.0f}, {y:.0f}")

    def _scenery(self, triangles: F64, hits: Hits) -> Scenery:
        upright = is_upright(triangles)
        overhead, walked = self._relations(triangles, hits)
        floors = [triangles[~overhead & (walked | ~upright)]]
        both = triangles[overhead & walked & ~upright]
        for _ in range(CUTS_MAX):
            pieces = halved(both)
            is_over, is_walked = self._relations(pieces, self._columns.hits(pieces))
            floors.append(pieces[~is_over])
            both = pieces[is_over & is_walked]
        return Scenery(np.concatenate(floors), planes_of(triangles[upright | overhead]))

    def _relations(self, triangles: F64, hits: Hits) -> tuple[Mask, Mask]:
        """Which triangles are somewhere over the classic ground, and which are somewhere it."""
        column, z, triangle = (values[hits.triangle != TERRAIN] for values in hits)
        missed = np.flatnonzero(np.bincount(triangle, minlength=len(triangles)) == 0)
        middles = triangles[missed].mean(1)
        column = np.append(column, self._columns.nearest(middles))
        above = np.append(z, middles[:, 2]) - self._ground_cm.flat[column]
        overhead, walked = np.zeros((2, len(triangles)), bool)
        overhead[np.append(triangle, missed)[above > STEP_CM]] = True
        walked[triangle[np.abs(above[: len(triangle)]) < 1]] = True
        return overhead, walked

    def _open_cells(self, ground: Ground, reached: Mask, labels: I64) -> None:
        """Open the cells in which anybody can stand: by walking, by jumping, or on an island."""
        holds, side = self._holds, CLIENT_CELL_CM // self._columns.spacing_cm

        def by_cell(chosen: Mask) -> F64:
            return np.asarray(
                blocks(np.nan_to_num(self._grid(chosen), nan=-np.inf), side).max((1, 3))
            )

        alone = holds.is_floor & (np.bincount(holds.column, holds.is_floor)[holds.column] == 1)
        large = np.bincount(labels, alone) * self._columns.spacing_cm**2 >= UNREACHABLE_M2_MIN * 1e4
        raised = np.isfinite(by_cell(reached))
        near = ndimage.maximum_filter(raised, 3).repeat(side, 0).repeat(side, 1).flat[holds.column]
        is_island = large & (np.bincount(labels, near) == 0)
        stood, tops = (
            by_cell(reached | is_island[labels]),
            by_cell(holds.is_top & holds.is_walkable),
        )
        for _ in range(JUMPS_MAX):
            reach = ndimage.maximum_filter(stood, 2 * JUMP_ACROSS_CELLS + 1) + JUMP_UP_CM
            if not (landed := (tops > stood) & (tops <= reach)).any():
                break
            stood = np.where(landed, tops, stood)
        # A steep slope is slid down, so it must not stop a platformer in the air.
        slopes = by_cell(holds.is_top & ~holds.is_walkable)
        is_open = np.isfinite(stood) | (np.isfinite(slopes) & (slopes <= reach - JUMP_UP_CM))
        ground.blocked[self._columns.under(CLIENT_CELL_CM)] = ~is_open
        cell_m2 = int((np.isfinite(stood) & ~raised).sum())
        if cell_m2:
            self._warnings.append(
                f"{cell_m2:,} square metres are open, but only a jump or a teleport gets there"
            )

    def _raise_terrain(self, ground: Ground) -> None:
        """Terrain follows the lowest floors from just below, for whatever reads terrain alone."""
        holds, lowest = self._holds, np.full(self._columns.shape, np.inf)
        np.minimum.at(lowest.reshape(-1), holds.column[holds.is_outside], holds.z[holds.is_outside])
        tiles = np.full(ground.water_cm.shape, np.inf)
        side = TILE_CM // self._columns.spacing_cm
        tiles[self._columns.under(TILE_CM)] = blocks(lowest, side).min((1, 3))
        corners = ndimage.minimum_filter(np.pad(tiles, (0, 1), "edge"), 2, mode="nearest")
        ground.heights_cm = (np.nan_to_num(corners, posinf=0) - _TERRAIN_BELOW_CM).clip(0)

    def _roomiest(self, joined: Mask) -> tuple[int, int]:
        """The point of the ground that is farthest from any edge."""
        holds, inner = self._holds, np.zeros(self._columns.shape, bool)
        steps = np.bincount(np.hstack(holds.links).ravel(), minlength=len(joined))
        inner.flat[holds.column[joined & (steps == 4)]] = True
        room = ndimage.distance_transform_cdt(np.pad(inner, 1))[1:-1, 1:-1]
        column = holds.column[joined]
        x, y = self._columns.position(column[room.flat[column].argmax()])
        return int(x), int(y)


def _tidied(triangles: F64) -> F64:
    """Without those that have no area, and with none too long for a map."""
    triangles = triangles[np.linalg.norm(normals_of(triangles), axis=1) > _AREA_CM2_MIN]
    if not len(triangles):
        raise InputError("the level's triangles have no area")
    while (is_long := edges_cm(triangles).max(1) > OBJECT_SPAN_MAX_CM / 2).any():
        triangles = np.concatenate([triangles[~is_long], halved(triangles[is_long])])
        TRIANGLES.check("the level, with its long triangles cut up", len(triangles))
    return triangles
