"""Rails along the edges of the classic ground that no wall or blocked cell closes.

A classic walker takes the height of whatever ground it is on, so at an open edge it would drop, or
rise onto a bridge from below. A rail is a thin plane at the bottom of its body. It stands on the
higher side, where a platformer can jump it, and leaves the way below a bridge free.

A walker from below would still rise onto the rim outside that rail, so a second one hangs just past
the edge. The compiler takes a plane for a barrier only where it is just above the ground, so that
rail has a speck of floor, under 2 cm wide, at each point where the compiler looks.
"""

from typing import Any

import numpy as np
import shapely
from scipy import ndimage

from ....kernel import F64, I64
from ...compile.footprints import BODY_HIGH_CM, BODY_LOW_CM, SAMPLE_CM, ground_under
from ...compile.object_index import repeat_each
from ...query.blocking import segment_clear
from ...terrain import Terrain
from ..files import Scenery, upright_planes
from ..walls import cut_up
from .columns import Columns
from .faces import STANDOFF_CM

_MARGIN_CM = STANDOFF_CM + 2
_PIECES_CM = (800, 200, 50)
"""A rail is cut to the next of these lengths while the ground under it is uneven."""
_TOLERANCE = 0.75
"""How far a straightened line may stray, in columns."""
_UNEVEN_CM = 30
_GROUND_SAMPLES = 33
_ROUNDING_CM = 0.1
_AROUND = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def rails_for(terrain: Terrain, columns: Columns, ground_cm: F64, open_ways: list[I64]) -> Scenery:
    """``open_ways`` has, for each axis, the columns from which the next may be walked to."""
    leaks = [_leaks(terrain, columns, ground_cm, open_ways, axis) for axis in (0, 1)]
    sides, drops_cm = (np.concatenate(parts) for parts in zip(*leaks, strict=True))
    if not len(sides):
        return Scenery()
    heights = np.nan_to_num(ground_cm, nan=-np.inf)
    scenery = _in_the_air(*_outer_lines(columns, sides[drops_cm >= BODY_LOW_CM], heights))
    scenery.add_planes(_on_the_ground(terrain, *_inner_lines(columns, sides, heights)))
    return scenery


def _chains(sides: F64) -> Any:
    return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(sides)))


def _segments(lines: Any) -> tuple[F64, F64]:
    points, line = shapely.get_coordinates(lines, return_index=True)
    joined = line[:-1] == line[1:]
    return points[:-1][joined], points[1:][joined]


def _inner_lines(columns: Columns, sides: F64, heights: F64) -> tuple[F64, F64]:
    """The starts and ends of lines that follow sides of columns, on the higher ground."""
    heights = np.pad(heights, 1, constant_values=-np.inf)
    reach_cm = columns.spacing_cm / 2 + _MARGIN_CM

    def squares(corners: F64) -> F64:
        """Around each corner, the four columns that meet at it, and a margin."""
        middles = columns.corner_cm + corners[:, None] * columns.spacing_cm
        return np.asarray(middles + _AROUND * reach_cm)

    def onto_highest(corners: F64) -> F64:
        x, y = (corners[:, None] + (_AROUND + 1) // 2).astype(np.int64).transpose(2, 0, 1)
        around = heights[y, x]
        away = np.sign((around > around.max(1, keepdims=True) - BODY_LOW_CM) @ _AROUND)
        away = np.where(away.any(1)[:, None], away, _AROUND[around.argmax(1)])
        return np.asarray(columns.corner_cm + corners * columns.spacing_cm + away * reach_cm)

    lines = shapely.simplify(
        shapely.transform(_chains(sides), onto_highest), _TOLERANCE * columns.spacing_cm
    )
    starts, ends = _segments(lines)
    # Where a rail ends, a wall passes between two of the four columns, so a post joins the two.
    corners, counts = np.unique(sides.reshape(-1, 2), axis=0, return_counts=True)
    posts = squares(corners[counts % 2 == 1])
    starts = np.concatenate([starts, posts.reshape(-1, 2)])
    return starts, np.concatenate([ends, np.roll(posts, 1, 1).reshape(-1, 2)])


def _outer_lines(columns: Columns, sides: F64, heights: F64) -> tuple[F64, F64, F64]:
    """The starts and ends of lines round some drops, on the lower side, and the upper's height."""
    if not len(sides):
        return np.empty((0, 2)), np.empty((0, 2)), np.empty(0)
    spacing_cm = columns.spacing_cm
    chains = shapely.simplify(
        _chains(columns.corner_cm + sides * spacing_cm), _TOLERANCE * spacing_cm
    )
    reach_cm = spacing_cm + _MARGIN_CM + 0.7  # so that specks round to behind a straight barrier
    bands = shapely.buffer(
        chains, reach_cm, cap_style="square", join_style="mitre", mitre_limit=1.5
    )
    rings = shapely.get_rings(shapely.get_parts(shapely.union_all(bands)))
    starts, ends = cut_up(*_segments(rings), _PIECES_CM[1])
    under = columns.nearest(np.linspace(starts, ends, _GROUND_SAMPLES))
    upper, lower = ndimage.maximum_filter(heights, 7).flat[under], heights.flat[under]
    kept = (np.isfinite(lower) & (upper >= lower + BODY_LOW_CM)).any(0)
    return starts[kept], ends[kept], upper.max(0)[kept]


def _in_the_air(starts: F64, ends: F64, z: F64) -> Scenery:
    """Rails over specks of floor, which are at the heights ``z``."""
    lengths = np.linalg.norm(ends - starts, axis=1)
    counts = (lengths // SAMPLE_CM).astype(np.int64) + 1
    # Rounding must not change how many samples the compiler takes.
    safe = lengths.clip((counts - 1) * SAMPLE_CM + 0.5, counts * SAMPLE_CM - 0.5)
    ends = starts + (ends - starts) * (safe / lengths)[:, None]
    rail, sample = repeat_each(counts)
    points = starts[rail] + (ends - starts)[rail] * ((sample + 0.5) / counts[rail])[:, None]
    low, high = np.floor(points - _ROUNDING_CM) - 0.25, np.floor(points + _ROUNDING_CM) + 0.25
    corners = np.where(_AROUND[[0, 1, 2, 0, 2, 3]] < 0, low[:, None], high[:, None])
    specks = np.dstack([corners, z[rail, None].repeat(6, 1)]).reshape(-1, 3, 3)
    middle = z + BODY_LOW_CM
    return Scenery(specks, upright_planes(starts, ends, middle, middle + _MARGIN_CM))


def _leaks(
    terrain: Terrain, columns: Columns, ground_cm: F64, ways: list[I64], axis: int
) -> tuple[F64, F64]:
    """The sides of columns that a walker can cross but must not, as pairs of the grid's corners.

    With each comes the difference in height, or NaN if no walker can come from below.
    """
    is_ground, along = ~np.isnan(ground_cm), np.eye(2)[axis]
    closed = is_ground | np.roll(is_ground, -1, 1 - axis)
    closed[(slice(None), -1) if axis == 0 else -1] = False
    closed.flat[ways[axis]] = False
    column = np.flatnonzero(closed)
    start = columns.position(column) - along * _MARGIN_CM
    end = start + along * (columns.spacing_cm + 2 * _MARGIN_CM)
    # From the walker's side, since a solid may be left but not entered.
    trips = np.where(
        is_ground.flat[column][:, None], np.hstack([start, end]), np.hstack([end, start])
    )
    is_clear = np.array(
        [segment_clear(terrain, *trip) for trip in trips.astype(int).tolist()], bool
    )
    # A wall stands a little out from its top, so from above it is reached too late.
    middles = columns.position(column), columns.position(column) + along * columns.spacing_cm
    rise_cm = ground_under(terrain, middles[1]) - ground_under(terrain, middles[0])
    on_top = np.where(
        rise_cm > 0, np.roll(is_ground, -1, 1 - axis).flat[column], is_ground.flat[column]
    )
    is_leak = is_clear | (on_top & (np.abs(rise_cm) >= BODY_LOW_CM))
    column, is_clear = column[is_leak], is_clear[is_leak]
    first = np.stack([column % columns.width, column // columns.width], 1) + along
    drops_cm = np.abs(ground_cm - np.roll(ground_cm, -1, 1 - axis)).flat[column]
    return np.stack([first, first + along[::-1]], 1), np.where(is_clear, drops_cm, np.nan)


def _on_the_ground(terrain: Terrain, starts: F64, ends: F64) -> F64:
    planes = []
    for length_cm in _PIECES_CM:
        starts, ends = cut_up(starts, ends, length_cm)
        points = np.linspace(starts, ends, _GROUND_SAMPLES)
        under = ground_under(terrain, points)
        lowest, highest = under.min(0), under.max(0)
        top = highest + BODY_LOW_CM + _MARGIN_CM
        bottom = np.minimum(lowest + BODY_HIGH_CM - 2 * _MARGIN_CM, top - _MARGIN_CM)
        done = (highest - lowest <= _UNEVEN_CM) | (length_cm == _PIECES_CM[-1])
        planes.append(upright_planes(starts, ends, bottom, top)[done])
        starts, ends = starts[~done], ends[~done]
    return np.concatenate(planes)
