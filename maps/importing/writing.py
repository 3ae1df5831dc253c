"""From a level to a map folder, which appears whole or not at all."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from ...errors import InputError
from ...kernel import F64
from ...limits import within_memory
from ..formats import writers
from ..game_map import GameMap, load_map
from ..places import PLACES_FILE, Place, PlacesFile, check_places
from ..query.regions import find_regions
from ..terrain import CLIENT_CELL_CM, TILE_CM
from ..tools.checks import UNREACHABLE_M2_MIN
from .files import Scenery, ground_files, scenery_files
from .ground import Ground, Lattice
from .level import (
    RELIEF_CM_MAX,
    SAMPLES,
    SIDE_CM_MAX,
    TRIANGLES,
    Level,
    Report,
    check_number,
    check_size,
    needing_extra,
    numbers,
)
from .preview import draw_preview
from .walls import add_walls

if TYPE_CHECKING:
    from .mesh.survey import Survey

PREVIEW_FILE = "preview.png"
HEIGHT_ERROR_CM_MAX = 10
"""Terrain that is farther than this from a sample is reported."""
MOVE_CM_MAX = 1_000
"""A spawn or a warp's end moves this far at most, to open ground."""
_ROUNDING_CM_MAX = 150


def write_level(folder: str | Path, level: Level) -> Report:
    """Write a level as a map, with a preview, into a new or empty folder.

    Raises InputError, and leaves the folder as it was, if the level cannot be used.
    """
    report = Report(Path(folder))
    with writers.new_folder(report.folder) as scratch, within_memory("the level"):
        ground, scenery, survey = _build(level, report)
        writers.write_files(scratch, ground_files(ground))
        writers.write_files(scratch, scenery_files(scenery, ground.chunks))
        if survey and level.rails:
            with _load(scratch) as unfenced:
                survey.add_rails(unfenced)
            writers.write_files(scratch, scenery_files(scenery, ground.chunks))
        with _load(scratch) as game_map:
            report.spawn_cm = _spawn(
                game_map, report, (survey and survey.roomiest_cm) or ground.middle_cm()
            )
            _check_warps(game_map, report)
            places = PlacesFile(places=report.places, islands=_islands(ground, report))
            walked = survey.classic_ground if survey else None
            draw_preview(game_map, ground, report, walked).save(scratch / PREVIEW_FILE)
        town = writers.town_file([report.spawn_cm])
        writers.write_files(scratch, [("Town.txt", town), (PLACES_FILE, _encoded(places))])
    report.columns, report.rows = ground.chunks
    report.open_m2 = int((~ground.blocked).sum())
    report.floors, report.shapes = len(scenery.floors), len(scenery.planes) + len(scenery.boxes)
    report.preview = report.folder / PREVIEW_FILE
    return report


def _load(scratch: Path) -> GameMap:
    try:
        return load_map(scratch)
    except InputError as error:
        cause = str(error).replace(str(scratch), "the level")
        raise InputError(f"{cause}; use simpler collision geometry") from None


def _encoded(places: PlacesFile) -> bytes:
    try:
        return places.encode()
    except (TypeError, ValueError) as error:
        raise InputError(f"places: cannot be stored as JSON: {error}") from None


def _grids(level: Level) -> dict[str, F64]:
    given = {"heights_cm": level.heights_cm, "blocked": level.blocked, "water": level.water}
    grids = {
        name: numbers(name, grid, (None, None)) for name, grid in given.items() if grid is not None
    }
    if len({grid.shape for grid in grids.values()}) > 1:
        shapes = ", ".join(f"{name} {list(grid.shape)}" for name, grid in grids.items())
        raise InputError(f"the grids must have one shape, but have {shapes}")
    for name, grid in grids.items():
        SAMPLES.check(name, grid.size)
        size_cm = (np.array(grid.shape[::-1]) - 1) * level.cm_per_sample
        check_size(name, size_cm.tolist(), "check cm_per_sample")
    return grids


def _extent(level: Level, grids: dict[str, F64], triangles: F64) -> tuple[F64, F64]:
    """The lowest and the highest x, y and z of a level."""
    corners = [triangles.reshape(-1, 3)]
    for grid in list(grids.values())[:1]:
        heights = grids.get("heights_cm", np.zeros(1))
        near = numbers("origin_cm", level.origin_cm, (2,))
        far = near + (np.array(grid.shape[::-1]) - 1) * level.cm_per_sample
        corners.append(np.array([[*near, heights.min()], [*far, heights.max()]]))
    points = np.concatenate(corners)
    if not len(points):
        raise InputError("a level needs heights, a mask or triangles")
    low, high = points.min(0), points.max(0)
    check_size("the level", (high - low)[:2].tolist(), "check its units")
    if (high[:2] - np.minimum(low[:2], 0)).max() > SIDE_CM_MAX or high[2] > RELIEF_CM_MAX:
        raise InputError(
            f"the level reaches to {high[0] / 100:,.0f}, {high[1] / 100:,.0f} m and is"
            f" {high[2] / 100:,.0f} m high, past the limits of {SIDE_CM_MAX // 100:,} m and"
            f" {RELIEF_CM_MAX // 100:,} m; move it nearer the origin, or check its units"
        )
    check_number("the level's depth in cm", low[2], -RELIEF_CM_MAX, RELIEF_CM_MAX)
    return low, high


def _build(level: Level, report: Report) -> tuple[Ground, Scenery, "Survey | None"]:
    check_number("cm_per_sample", level.cm_per_sample, 1, 100_000)
    check_number("slope_degrees", level.slope_degrees, 1, 85)
    check_number("clearance_cm", level.clearance_cm, 120, 1_000)
    check_number("water_cm", level.water_cm, -RELIEF_CM_MAX, RELIEF_CM_MAX)
    check_places(list(level.places))
    grids, triangles = _grids(level), np.empty((0, 3, 3))
    if level.triangles is not None:
        triangles = numbers("triangles", level.triangles, (None, 3, 3))
        TRIANGLES.check("triangles", len(triangles))
    low, high = _extent(level, grids, triangles)
    grain = np.array([TILE_CM, TILE_CM, CLIENT_CELL_CM])
    shift = np.ceil(np.maximum(-low - 0.01, 0) / grain) * grain
    report.shift_cm = int(shift[0]), int(shift[1]), int(shift[2])
    report.places = [_shifted(place, report.shift_cm) for place in level.places]
    ground, scenery, survey = Ground.void(high[:2] + shift[:2]), Scenery(), None
    lattice = Lattice(tuple(shift[:2] + level.origin_cm), level.cm_per_sample)
    if "heights_cm" in grids or not len(triangles):
        heights = grids.get("heights_cm", np.zeros(next(iter(grids.values())).shape))
        _lay_heights(lattice, heights + shift[2], ground, report)
        if level.slope_degrees is not None:
            ground.block_slopes(level.slope_degrees)
    if len(triangles):
        with needing_extra("a level with triangles"):
            from .mesh.survey import Survey
        survey = Survey(triangles + shift, level, ground, report)
        scenery = survey.scenery
    _lay_masks(
        lattice, grids, ground, None if level.water_cm is None else level.water_cm + shift[2]
    )
    lines = [numbers("walls", line, (None, 2)) + shift[:2] for line in level.walls]
    if any(np.abs(line).max(initial=0) > 2 * SIDE_CM_MAX for line in lines):
        raise InputError("walls: a point lies far outside the level")
    add_walls(lines, ground, scenery)
    if ground.blocked.all():
        raise InputError("the level has no open ground: all of it is blocked")
    return ground, scenery, survey


def _shifted(place: Place, shift: Sequence[int]) -> Place:
    x, y = round(place.x + shift[0]), round(place.y + shift[1])
    z = None if place.z is None else round(place.z + shift[2])
    return msgspec.structs.replace(place, x=x, y=y, z=z)


def _lay_heights(lattice: Lattice, heights: F64, ground: Ground, report: Report) -> None:
    ground.heights_cm = lattice.heights(heights, ground.heights_cm.shape)
    error_cm, x, y = lattice.worst_error(heights, ground)
    if error_cm > HEIGHT_ERROR_CM_MAX:
        report.warnings.append(
            f"terrain has a height every {TILE_CM} cm, so finer detail is lost:"
            f" it is off by {error_cm:,.0f} cm at {x:.0f}, {y:.0f}"
        )
    ground.blocked = ~lattice.cells(np.ones(heights.shape, bool), ground.blocked.shape)


def _lay_masks(
    lattice: Lattice, grids: dict[str, F64], ground: Ground, water_cm: float | None
) -> None:
    cells = ground.blocked.shape
    if "water" in grids:
        ground.wet = lattice.cells(grids["water"] != 0, cells)
    elif water_cm is not None:
        y, x = ((at + 0.5) * CLIENT_CELL_CM for at in np.nonzero(~ground.blocked))
        ground.wet[~ground.blocked] = ground.height_at(x, y) < water_cm
    ground.flood(water_cm)
    if "blocked" in grids:
        ground.blocked |= lattice.cells(grids["blocked"] != 0, cells)


def _open_near(game_map: GameMap, place: Place, report: Report) -> tuple[int, int]:
    found = game_map.nearest_free(*place.position, MOVE_CM_MAX)
    if found is None:
        raise InputError(
            f"the place {place.name!r} at {place.x}, {place.y} has no open ground"
            f" within {MOVE_CM_MAX // 100} m"
        )
    if found != place.position:
        report.warnings.append(f"{place.name!r} is blocked, so players appear at {found}")
    return found


def _spawn(game_map: GameMap, report: Report, otherwise: tuple[int, int]) -> tuple[int, int]:
    """Town.txt holds whole metres: the nearest such point with no wall between."""
    named = next((place for place in report.places if place.kind == "spawn"), None)
    x, y = _open_near(game_map, named or Place("spawn", *otherwise), report)
    xs, ys = (range(at // 100 * 100 - 100, at + 201, 100) for at in (x, y))
    near = itertools.product(xs, ys)
    free = [point for point in near if not game_map.blocked(*point)]
    if not free:
        raise InputError(f"the spawn at {x}, {y} has no room around it")

    def remoteness(point: tuple[int, int]) -> tuple[bool, float]:
        distance_cm = math.dist(point, (x, y))
        return distance_cm > _ROUNDING_CM_MAX or not game_map.can_walk((x, y), point), distance_cm

    return min(free, key=remoteness)


def _check_warps(game_map: GameMap, report: Report) -> None:
    ends = {place.to for place in report.places if place.kind == "warp" and not place.zone}
    for place in report.places:
        if place.name in ends:
            _open_near(game_map, place, report)
        elif game_map.height(*place.position) is None:
            report.warnings.append(f"the {place.kind} {place.name!r} lies outside the map")


def _islands(ground: Ground, report: Report) -> list[tuple[int, int]]:
    """A point in each open area that no place is in. They stay open, as their author drew them."""
    regions = find_regions([~ground.blocked])
    points = [report.spawn_cm, *(place.position for place in report.places)]
    known = {regions.label_at(x // CLIENT_CELL_CM, y // CLIENT_CELL_CM) for x, y in points}
    sizes = {
        label: size
        for label, size in regions.sizes().items()
        if label not in known and size >= UNREACHABLE_M2_MIN
    }
    # A region's label is its first run, so this is its first cell.
    cells = (divmod(int(regions.starts[label]), regions.stride) for label in sizes)
    islands = [(column * 100 + 50, row * 100 + 50) for row, column in cells]
    if islands:
        report.warnings.append(
            f"{sum(sizes.values()):,} square metres of open ground cannot be reached from any"
            f" place; its areas number {len(islands):,}, and the first is at {islands[0]}"
        )
    return islands
