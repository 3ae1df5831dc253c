"""Closing the slits between barriers that all but touch, and between walls and blocked cells.

Scenery was built for a round body, so its walls often miss each other by a centimetre or two. A
walker is a point, and would slide along one wall and out through the corner. Each slit therefore
gets a short wall of its own, at its narrowest.

A rail that runs beside a row of blocked cells leaves a slit too. In whole centimetres, nobody can
tell on which side of the rail a client that was pushed into it will come out.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from ...kernel import I32, I64, kernel
from ...kernel.intmath import clamp, length, scale
from ..query.blocking import cell_blocked
from ..terrain import CHUNK_CM, Terrain
from .object_index import box_of, split_barriers

SLIT_CM_MAX = 20
"""Far narrower than any body."""
END_SLIT_CM_MAX = 10
"""Between a wall's end and a cell. Cells stop only a body's middle, so this is half of a slit."""
MOUTH_CM_MAX = 4
"""Between a wall's side and a cell's corner. A search can follow a client into a wider slit."""
OVERHANG_CM = 3
"""A seal goes this far past the edge that it meets, so that rounding cannot leave it short."""
_NEIGHBOURS_MAX = 1_000
"""Each barrier is compared with at most this many of those that follow it from west to east."""
_SEALS_PER_BARRIER, _SEALS_PER_WALL = 4, 8
"""On average, at the most. Further slits stay open."""
_SEALS_ACROSS_MAX = 4_096
"""Slits between files that are looked at in one map. Further ones stay open."""
_NEARBY_MAX = 16
_BOX_WORDS = _SEAL_WORDS = 6

Wall = tuple[int, int, int, int]
Seal = tuple[int, int, int, int, int]
"""The slit's width, and the two ends of the wall that closes it."""


@kernel
def _side(words: I32, start: int, end: int, corner: int) -> int:
    """A corner's signed distance from the line through an edge, times the edge's length."""
    x, y = int(words[start]), int(words[start + 1])
    edge_x, edge_y = words[end] - x, words[end + 1] - y
    return int(edge_x * (words[corner + 1] - y) - edge_y * (words[corner] - x))


@kernel
def _straddles(words: I32, edge: tuple[int, int], other: tuple[int, int]) -> bool:
    """Whether the line through an edge meets another edge, and does not run along it."""
    one, two = _side(words, edge[0], edge[1], other[0]), _side(words, edge[0], edge[1], other[1])
    return one != two and min(one, two) <= 0 <= max(one, two)


@kernel
def _edge(words: I32, at: int, index: int) -> tuple[int, int]:
    return at + 1 + 2 * index, at + 1 + 2 * ((index + 1) % words[at])


@kernel
def _outlines_meet(words: I32, first: int, second: int) -> bool:
    for one in range(words[first]):
        for two in range(words[second]):
            edge, other = _edge(words, first, one), _edge(words, second, two)
            if _straddles(words, edge, other) and _straddles(words, other, edge):
                return True
    return False


@kernel
def _seal_to_edge(words: I32, corner: int, start: int, end: int) -> Seal:
    """The shortest wall from a corner to an edge. Near an end of the edge, it joins that end."""
    x, y = int(words[corner]), int(words[corner + 1])
    edge_x, edge_y = int(words[end]) - words[start], int(words[end + 1]) - words[start + 1]
    edge_cm = max(1, length(edge_x, edge_y))
    along_cm = ((x - words[start]) * edge_x + (y - words[start + 1]) * edge_y) // edge_cm
    if not OVERHANG_CM <= along_cm < edge_cm - OVERHANG_CM:
        near = start if 2 * along_cm < edge_cm else end
        to_x, to_y = int(words[near]), int(words[near + 1])
        return length(to_x - x, to_y - y), x, y, to_x, to_y
    side = _side(words, start, end, corner)
    width_cm = abs(side) // edge_cm
    reach_cm = (width_cm + OVERHANG_CM) * ((side > 0) - (side < 0))
    return (
        width_cm,
        x,
        y,
        x + scale(edge_y, reach_cm, edge_cm),
        y - scale(edge_x, reach_cm, edge_cm),
    )


@kernel
def _narrowest(words: I32, first: int, second: int) -> Seal:
    best = SLIT_CM_MAX + 1, 0, 0, 0, 0
    for cornered, edged in ((first, second), (second, first)):
        for corner in range(cornered + 1, cornered + 2 * words[cornered], 2):
            for index in range(words[edged]):
                start, end = _edge(words, edged, index)
                seal = _seal_to_edge(words, corner, start, end)
                best = seal if seal[0] < best[0] else best
    return best


@kernel
def _find_seals(words: I32, boxes: I64, seals: I64) -> int:
    """Fill ``seals`` with the offsets of two barriers and the wall between, and count them."""
    at, span = 0, _BOX_WORDS * (_NEIGHBOURS_MAX + 1)
    for one in range(0, len(boxes), _BOX_WORDS):
        for two in range(one + _BOX_WORDS, min(len(boxes), one + span), _BOX_WORDS):
            if boxes[two + 1] > boxes[one + 3] + SLIT_CM_MAX or at == len(seals):
                break
            apart_cm = max(boxes[two + 2] - boxes[one + 4], boxes[one + 2] - boxes[two + 4])
            if apart_cm > SLIT_CM_MAX or boxes[one + 5] == boxes[two + 5]:
                continue
            if _outlines_meet(words, boxes[one], boxes[two]):
                continue
            width_cm, x0, y0, x1, y1 = _narrowest(words, boxes[one], boxes[two])
            if width_cm <= SLIT_CM_MAX and (x0 != x1 or y0 != y1):
                seals[at], seals[at + 1] = boxes[one], boxes[two]
                seals[at + 2], seals[at + 3], seals[at + 4], seals[at + 5] = x0, y0, x1, y1
                at += _SEAL_WORDS
    return at // _SEAL_WORDS


def _boxes(words: I32) -> I64:
    """For each barrier: its offset, west, north, east, south, and a group of its own."""
    boxes, at = [], 0
    for outline in split_barriers(words):
        boxes.append((at, *box_of(outline), at))
        at += 1 + len(outline)
    return np.array(boxes, np.int64).reshape(-1, _BOX_WORDS)


def _seals_between_groups(words: I32, boxes: I64) -> I64:
    seals = np.empty(_SEAL_WORDS * _SEALS_PER_BARRIER * len(boxes), np.int64)
    count = _find_seals(words, boxes[np.argsort(boxes[:, 1], kind="stable")].ravel(), seals)
    return seals[: _SEAL_WORDS * count].reshape(-1, _SEAL_WORDS)


def seals_between(words: I32) -> I64:
    """Rows of x0, y0, x1, y1 for the walls that close the slits between some barriers."""
    return _seals_between_groups(words, _boxes(words))[:, 2:]


@kernel
def _are_joined(words: I32, first: int, second: int, same_file: bool) -> bool:
    """Whether two barriers meet, or their file has sealed the slit between them."""
    sealed = same_file and _narrowest(words, first, second)[0] <= SLIT_CM_MAX
    return sealed or _outlines_meet(words, first, second)


def _is_closed(words: I32, boxes: I64, seal: I64, sealed: set[frozenset[int]]) -> bool:
    """Whether barriers near a slit join its two sides. Sealing it would only shut off a pocket."""
    low, high = np.sort(seal[2:].reshape(2, 2), axis=0)
    apart_cm = np.maximum(boxes[:, 1:3] - high, low - boxes[:, 3:5]).max(1)
    files = dict(boxes[apart_cm <= SLIT_CM_MAX][:_NEARBY_MAX, ::5].tolist())
    reached = [int(seal[0])]
    for one in reached:
        reached += [
            two
            for two, file in files.items()
            if two not in reached
            and ({one, two} in sealed or _are_joined(words, one, two, file == files.get(one)))
        ]
    return seal[1] in reached


def seals_across(files: Sequence[I32], rows: int) -> list[I64]:
    """For each file of barriers, the walls that close the slits between it and the others.

    Each of the map's rows of chunks is searched by itself, so that neighbours stay few.
    """
    words = np.concatenate(files)
    boxes = _boxes(words)
    ends = np.cumsum([len(file) for file in files])
    boxes[:, 5] = np.searchsorted(ends, boxes[:, 0], "right")
    north, south = boxes[:, 2], boxes[:, 4] + SLIT_CM_MAX
    first, last = ((edge // CHUNK_CM).clip(0, rows - 1) for edge in (north, south))
    bands = (boxes[(first <= row) & (row <= last)] for row in range(rows))
    slits = ((band, seal) for band in bands for seal in _seals_between_groups(words, band))
    walls: list[list[I64]] = [[] for _ in files]
    sealed: set[frozenset[int]] = set()
    for band, seal in itertools.islice(slits, _SEALS_ACROSS_MAX):
        if not _is_closed(words, band, seal, sealed):
            sealed.add(frozenset(seal[:2].tolist()))
            walls[np.searchsorted(ends, seal[0], "right")].append(seal[2:])
    return [np.array(some, np.int64).reshape(-1, 4) for some in walls]


@kernel
def _seal_end(terrain: Terrain, x: int, y: int) -> Seal:
    """The shortest wall from a point into a blocked cell that is near it."""
    best, size_cm = (END_SLIT_CM_MAX + 1, 0, 0, 0, 0), terrain.cell_cm
    for near_y in (y - END_SLIT_CM_MAX, y + END_SLIT_CM_MAX):
        for near_x in (x - END_SLIT_CM_MAX, x + END_SLIT_CM_MAX):
            left, top = near_x - near_x % size_cm, near_y - near_y % size_cm
            width_cm = length(x - clamp(x, left, left + size_cm), y - clamp(y, top, top + size_cm))
            if width_cm < best[0] and cell_blocked(terrain, left, top):
                to_x = clamp(x, left + OVERHANG_CM, left + size_cm - OVERHANG_CM)
                to_y = clamp(y, top + OVERHANG_CM, top + size_cm - OVERHANG_CM)
                best = width_cm, x, y, to_x, to_y
    return best


@kernel
def _inside_corner(terrain: Terrain, x: int, y: int) -> tuple[bool, int, int]:
    """Whether just one of the cells that meet at a point is blocked, and a point just inside it."""
    blocked, inside = 0, (x, y)
    for near_y in (y - OVERHANG_CM, y + OVERHANG_CM):
        for near_x in (x - OVERHANG_CM, x + OVERHANG_CM):
            if cell_blocked(terrain, near_x, near_y):
                blocked, inside = blocked + 1, (near_x, near_y)
    return blocked == 1, inside[0], inside[1]


@kernel
def _seal_mouth(terrain: Terrain, wall: Wall, x: int, y: int) -> Seal:
    """A wall from a cell's corner across one that passes it. Its width is 0 if none is needed."""
    run_x, run_y, dx, dy = wall[2] - wall[0], wall[3] - wall[1], x - wall[0], y - wall[1]
    run_cm, side = max(1, length(run_x, run_y)), run_x * dy - run_y * dx
    beside = 0 < dx * run_x + dy * run_y < run_cm * run_cm and abs(side) <= MOUTH_CM_MAX * run_cm
    is_corner, from_x, from_y = _inside_corner(terrain, x, y)
    inner_side = run_x * (from_y - wall[1]) - run_y * (from_x - wall[0])
    if not (beside and is_corner) or side == 0 or (side > 0) != (inner_side > 0):
        return 0, 0, 0, 0, 0
    width_cm = abs(side) // run_cm + 1
    reach_cm = (width_cm + OVERHANG_CM - 1) * (1 if side > 0 else -1)
    to_x, to_y = x + scale(run_y, reach_cm, run_cm), y - scale(run_x, reach_cm, run_cm)
    return width_cm, from_x, from_y, to_x, to_y


@kernel
def _keep(seals: I64, at: int, seal: Seal) -> int:
    """Put a seal in its place, if it is needed and there is room. Returns the next place."""
    if not 0 < seal[0] <= END_SLIT_CM_MAX or at == len(seals):
        return at
    seals[at], seals[at + 1], seals[at + 2], seals[at + 3] = seal[1], seal[2], seal[3], seal[4]
    return at + 4


@kernel
def _seal_wall(terrain: Terrain, wall: Wall, seals: I64, at: int) -> int:
    at = _keep(seals, at, _seal_end(terrain, wall[0], wall[1]))
    at = _keep(seals, at, _seal_end(terrain, wall[2], wall[3]))
    run_x, run_y, size_cm = wall[2] - wall[0], wall[3] - wall[1], terrain.cell_cm
    steps, last = 2 * length(run_x, run_y) // size_cm + 1, (-1, -1)
    for step in range(steps + 1):
        column = (wall[0] + scale(run_x, step, steps) + size_cm // 2) // size_cm
        row = (wall[1] + scale(run_y, step, steps) + size_cm // 2) // size_cm
        if (column, row) != last:
            at = _keep(seals, at, _seal_mouth(terrain, wall, column * size_cm, row * size_cm))
        last = column, row
    return at


@kernel
def _seal_walls(terrain: Terrain, walls: I64, seals: I64) -> int:
    at = 0
    for first in range(0, len(walls), 4):
        wall = walls[first], walls[first + 1], walls[first + 2], walls[first + 3]
        at = _seal_wall(terrain, wall, seals, at)
    return at


def seals_to_cells(terrain: Terrain, walls: I64) -> I64:
    """Rows of x0, y0, x1, y1 that join some walls to blocked cells that they just miss."""
    seals = np.empty(_SEALS_PER_WALL * walls.size, np.int64)
    return seals[: _seal_walls(terrain, walls.ravel(), seals)].reshape(-1, 4)
