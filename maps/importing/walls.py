"""Walls drawn as lines on the map, stood on the ground."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ...kernel import F64
from ...limits import Limit
from ..compile.object_index import repeat_each
from ..terrain import CLIENT_CELL_CM
from .files import Scenery, upright_planes
from .ground import Ground

WALL_HEIGHT_CM = 300
WALLS = Limit(1_000_000, "metres", 1_000)
_PIECE_CM_MAX = 800


def cut_up(starts: F64, ends: F64, length_cm_max: float) -> tuple[F64, F64]:
    """Segments in equal pieces, none longer than a length. One of no length is left out."""
    counts = np.ceil(np.linalg.norm(ends - starts, axis=1) / length_cm_max).astype(np.int64)
    owner, piece = repeat_each(counts)
    stride = (ends - starts)[owner] / counts[owner, None]
    firsts = starts[owner] + stride * piece[:, None]
    return firsts, firsts + stride


def add_walls(lines: Sequence[F64], ground: Ground, scenery: Scenery) -> None:
    """An upright rectangle becomes a box, and any other line a row of planes."""
    boxes, segments = [scenery.boxes], [np.empty((0, 2, 2))]
    _mark_cells(np.concatenate([*segments, *map(_segments, lines)]), ground)
    for line in lines:
        is_closed = len(line) > 3 and (line[0] == line[-1]).all()
        if is_closed and np.ptp(line, axis=0).min() >= CLIENT_CELL_CM:
            _block_inside(line, ground)
        if is_closed and _is_small_rectangle(line):
            heights = ground.height_at(*line.T)
            low = np.append(line.min(0), heights.min())
            high = np.append(line.max(0), heights.max() + WALL_HEIGHT_CM)
            boxes.append(np.array([[(low + high) / 2, (high - low) / 2]]))
        else:
            segments.append(_segments(line))
    scenery.boxes = np.concatenate(boxes)
    pairs = np.concatenate(segments)
    starts, ends = cut_up(pairs[:, 0], pairs[:, 1], _PIECE_CM_MAX)
    heights = np.array([ground.height_at(*(starts + (ends - starts) * t / 8).T) for t in range(9)])
    scenery.add_planes(
        upright_planes(starts, ends, heights.min(0), heights.max(0) + WALL_HEIGHT_CM)
    )


def _segments(line: F64) -> F64:
    return np.stack([line[:-1], line[1:]], 1)


def _mark_cells(segments: F64, ground: Ground) -> None:
    length_m = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1).sum() / 100
    WALLS.check("walls", int(length_m))
    points, _ = cut_up(segments[:, 0], segments[:, 1], CLIENT_CELL_CM / 2)
    cells = (points[:, ::-1] // CLIENT_CELL_CM).clip(0, np.array(ground.walled.shape) - 1)
    ground.walled[*cells.astype(np.int64).T] = True


def _is_small_rectangle(line: F64) -> bool:
    moves = np.diff(line, axis=0) != 0
    turns = len(moves) == 4 and (moves.sum(1) == 1).all() and (moves[1:] != moves[:-1]).all()
    return bool(turns and np.ptp(line, axis=0).max() <= _PIECE_CM_MAX)


def _block_inside(outline: F64, ground: Ground) -> None:
    """Block the cells that lie inside an outline which crosses none of them."""
    left, top = np.maximum(outline.min(0) // CLIENT_CELL_CM, 0).astype(int)
    right, bottom = np.maximum(outline.max(0) // CLIENT_CELL_CM + 1, 0).astype(int)
    cells = ground.blocked[top:bottom, left:right]
    if cells.size:
        # Drawn at four pixels to a cell, so that the outline's own pixels decide nothing.
        picture = Image.new("1", (4 * cells.shape[1], 4 * cells.shape[0]))
        corners = (outline / CLIENT_CELL_CM - (left, top)) * 4
        ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), fill=1)
        cells |= np.asarray(picture).reshape(len(cells), 4, -1, 4).all((1, 3))
