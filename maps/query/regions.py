"""Which free cells are joined to which, worked out on runs of cells rather than on cells.

Cells join across sides only, as an actor cannot slip between two that touch at a corner. Memory
grows with the number of runs, so a large map can be fed in a band of rows at a time.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Regions:
    """Runs of free cells in reading order, as offsets into rows of ``stride`` cells.

    A region is named by the index of its first run.
    """

    stride: int
    starts: Integers
    ends: Integers
    labels: Integers

    def label_at(self, column: int, row: int) -> int | None:
        """The region of a cell, or None if it is not free."""
        offset = row * self.stride + column
        run = int(np.searchsorted(self.starts, offset, "right")) - 1
        inside = 0 <= column < self.stride and run >= 0 and offset < self.ends[run]
        return int(self.labels[run]) if inside else None

    def sizes(self) -> dict[int, int]:
        """The number of cells in each region."""
        sizes = np.zeros(len(self.labels), np.int64)
        np.add.at(sizes, self.labels, self.ends - self.starts)
        return {int(label): int(sizes[label]) for label in np.flatnonzero(sizes)}

    def cell_in(self, label: int) -> tuple[int, int]:
        """The column and row of a cell well inside a region: the middle of its longest run."""
        run = np.argmax(np.where(self.labels == label, self.ends - self.starts, 0))
        row, column = divmod(int(self.starts[run] + self.ends[run]) // 2, self.stride)
        return column, row

    def runs_outside(self, label: int) -> Iterable[tuple[int, int, int]]:
        """The row, first column and end column of each run of the other regions."""
        others = self.labels != label
        for start, end in zip(
            self.starts[others].tolist(), self.ends[others].tolist(), strict=True
        ):
            row, column = divmod(start, self.stride)
            yield row, column, column + end - start


def find_regions(bands: Iterable[NDArray[np.bool_]]) -> Regions:
    """Label a grid of free cells, given as one or more bands of whole rows from the top."""
    edges = []
    stride = offset = 0
    for band in bands:
        padded = np.pad(band, ((0, 0), (0, 1)))  # so that no run carries on into the next row
        edges.append(np.flatnonzero(np.diff(padded.ravel(), prepend=False)) + offset)
        stride, offset = padded.shape[1], offset + padded.size
    starts, ends = np.concatenate(edges).astype(np.int64).reshape(-1, 2).T.copy()
    first_above = np.searchsorted(ends, starts - stride, "right").tolist()
    end_above = np.searchsorted(starts, ends - stride, "left").tolist()
    parents = list(range(len(starts)))

    def root(run: int) -> int:
        while parents[run] != run:
            parents[run] = run = parents[parents[run]]
        return run

    for run, (first, end) in enumerate(zip(first_above, end_above, strict=True)):
        for above in range(first, end):
            low, high = sorted((root(run), root(above)))
            parents[high] = low
    labels = np.array([root(run) for run in range(len(parents))], np.int64)
    return Regions(stride, starts, ends, labels)
