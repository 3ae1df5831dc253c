"""Floors, shapes and barriers as arrays of records, and the index that lets kernels find them.

An index may list a record in a bucket or mark it in a cell that it does not quite touch, but never
misses one that it does. The layouts are described in ``terrain``.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...kernel import I32, I64
from ...kernel.intmath import SUB_BITS
from ..terrain import BUCKET_CM, BUCKETS, CHUNK_CM, FLOOR_WORDS, SHAPE_WORDS, Layer

EXPANSION_MAX = 2_000_000
"""The most index entries, pieces or samples made from one chunk's objects. More are refused."""

_PIECE_CM = (
    50  # a wall is indexed in pieces this long, since a slanting one fills little of its box
)
_BLOCK_HEADER = BUCKETS**2 + 2  # each bucket's start, the records' start, and the block's size
EMPTY_BLOCK = np.full(_BLOCK_HEADER, _BLOCK_HEADER, np.int32)

Mask = NDArray[np.bool_]


def repeat_each(counts: I64) -> tuple[I64, I64]:
    """For counts of 2 and 3: whose each repeat is (0 0 1 1 1), and its number (0 1 0 1 2)."""
    if counts.sum() > EXPANSION_MAX:
        raise InputError(f"objects too many or too large for the limit of {EXPANSION_MAX:,} parts")
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


@dataclass(frozen=True)
class Records:
    """Records end to end, and boxes that together cover each when seen from above.

    ``boxes`` has rows of left, top, right and bottom in whole centimetres, all included, and
    ``owners`` says whose each box is.
    """

    words: I32
    sizes: I64
    owners: I64
    boxes: I64

    def by_chunk(self, columns: int, rows: int) -> Iterator[tuple[int, I32]]:
        """The words of the records that touch each chunk, after its place in the chunk table."""
        owners, chunks = self._squares((0, 0), CHUNK_CM, columns, rows)
        starts = np.cumsum(self.sizes) - self.sizes
        for chunk in np.unique(chunks):
            chosen = owners[chunks == chunk]
            record, word = repeat_each(self.sizes[chosen])
            yield int(chunk), self.words[starts[chosen][record] + word]

    def block(self, column: int, row: int) -> I32:
        """These records behind their index, as one chunk's block of a ``Layer``."""
        if len(self.words) > EXPANSION_MAX:
            raise InputError(f"objects over the limit of {EXPANSION_MAX:,} words in a chunk")
        corner = column * CHUNK_CM, row * CHUNK_CM
        owners, buckets = self._squares(corner, BUCKET_CM, BUCKETS, BUCKETS)
        entries = len(owners)
        bucket_starts = _BLOCK_HEADER + np.searchsorted(buckets, np.arange(BUCKETS**2 + 1))
        to_record = entries - np.arange(entries) + (np.cumsum(self.sizes) - self.sizes)[owners]
        size = _BLOCK_HEADER + entries + len(self.words)
        return np.concatenate([bucket_starts, [size], to_record, self.words]).astype(np.int32)

    def cells(self, column: int, row: int, cell_cm: int) -> Mask:
        """Which of a chunk's cells these records touch, as ``[y, x]``."""
        side = CHUNK_CM // cell_cm
        _, spans = self._spans((column * CHUNK_CM, row * CHUNK_CM), cell_cm, side, side)
        left, top, right, bottom = (spans + np.array([0, 0, 1, 1])).T
        edges = np.zeros((side + 1, side + 1), np.int32)
        for y, x, sign in (
            (top, left, 1),
            (top, right, -1),
            (bottom, left, -1),
            (bottom, right, 1),
        ):
            np.add.at(edges, (y, x), sign)
        return edges.cumsum(0, np.int32).cumsum(1, np.int32)[:side, :side] > 0

    def _spans(self, corner: tuple[int, int], cm: int, columns: int, rows: int) -> tuple[I64, I64]:
        """The boxes in squares of a grid, cut to it, and their owners."""
        spans = (self.boxes - np.array(corner * 2)) // cm
        last = np.array([columns - 1, rows - 1])
        inside = ((spans[:, 2:] >= 0) & (spans[:, :2] <= last)).all(1)
        return self.owners[inside], spans[inside].clip(0, np.tile(last, 2))

    def _squares(
        self, corner: tuple[int, int], cm: int, columns: int, rows: int
    ) -> tuple[I64, I64]:
        """Each record with each square of a grid that it touches, in order of square."""
        owners, spans = self._spans(corner, cm, columns, rows)
        left, top, right, bottom = spans.T
        width = right - left + 1
        box, step = repeat_each(width * (bottom - top + 1))
        squares = (top[box] + step // width[box]) * columns + left[box] + step % width[box]
        pairs = np.unique(squares << 32 | owners[box])
        return pairs & 0xFFFFFFFF, pairs >> 32


def _fixed_records(words: I32, size: int, low_sub: I64, high_sub: I64) -> Records:
    boxes = np.hstack([low_sub[:, :2], high_sub[:, :2]]) >> SUB_BITS
    return Records(words, np.full(len(boxes), size), np.arange(len(boxes)), boxes)


def floor_records(words: I32) -> Records:
    corners = words.reshape(-1, 3, FLOOR_WORDS // 3).astype(np.int64)
    return _fixed_records(words, FLOOR_WORDS, corners.min(1), corners.max(1))


def shape_records(words: I32) -> Records:
    shapes = words.reshape(-1, SHAPE_WORDS).astype(np.int64)
    centres, reach = shapes[:, 1:4], np.abs(shapes[:, 4:]).reshape(-1, 3, 3).sum(1)
    return _fixed_records(words, SHAPE_WORDS, centres - reach, centres + reach)


def split_barriers(words: I32) -> Iterator[list[int]]:
    """Each barrier's coordinates. One that the words cut short is given as far as it goes."""
    values, at = words.tolist(), 0
    while at < len(values):
        end = at + 1 + 2 * max(values[at], 0)
        yield values[at + 1 : end]
        at = end


def barrier_records(words: I32) -> Records:
    outlines = list(split_barriers(words))
    sizes = np.array([len(outline) + 1 for outline in outlines], np.int64)
    walls, solids = np.flatnonzero(sizes == 5), np.flatnonzero(sizes > 5)
    ends = np.array([outlines[wall] for wall in walls], np.int64).reshape(-1, 4)
    run = ends[:, 2:] - ends[:, :2]
    counts = np.abs(run).max(1) // _PIECE_CM + 1
    wall, piece = repeat_each(counts)
    near, far = (
        ends[wall, :2] + run[wall] * (piece + step)[:, None] // counts[wall, None]
        for step in (0, 1)
    )
    pieces = np.hstack([np.minimum(near, far), np.maximum(near, far)])
    whole = np.array([box_of(outlines[solid]) for solid in solids], np.int64).reshape(-1, 4)
    # The margin covers the rounding above, and a walker's point being half a centimetre further on.
    boxes = np.vstack([pieces, whole]) + np.array([-1, -1, 1, 1])
    return Records(words, sizes, np.concatenate([walls[wall], solids]), boxes)


def box_of(outline: Sequence[int]) -> tuple[int, int, int, int]:
    xs, ys = outline[::2], outline[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def block_of(layer: Layer, slot: int) -> NDArray[Any]:
    """A slot's whole block."""
    start = int(layer.blocks[slot])
    return np.asarray(layer.words[start : start + int(layer.words[start + _BLOCK_HEADER - 1])])


def records_of(layer: Layer, slot: int) -> I32:
    """The words of a slot's records."""
    block = block_of(layer, slot)
    return block[block[_BLOCK_HEADER - 2] :]
