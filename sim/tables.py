"""Tables: one array per field, with a row per actor id.

A row that is not in use is all zeros, and ``top`` is one past the highest row in use. The columns
up to ``top`` are therefore a canonical form of the table, whatever its capacity.
"""

import functools
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..kernel import I64, U8, Struct, kernel
from ..kernel.columns import untouched

_COLUMN_GAP_BYTES = 64  # keeps equal rows of different columns out of one cache set


class Rows(Struct):
    """Which rows of a table are in use, and where its columns lie in its one allocation."""

    top: int = 0
    live: U8
    storage: U8
    offsets: I64
    row_bytes: I64


class Table(Struct):
    """Subclass with columns. ``WIDTHS`` names those that hold several values per row."""

    WIDTHS: ClassVar[dict[str, int]] = {}
    rows: Rows

    @classmethod
    def allocate(cls, capacity: int) -> Self:
        kind: type = cls
        shapes, offsets, row_bytes, size = _layout(kind, capacity)
        storage = untouched(size, np.uint8)
        columns: dict[str, Any] = {
            name: np.ndarray(length, dtype, storage, offset)
            for name, length, dtype, offset in shapes
        }
        rows = Rows(live=columns.pop("live"), storage=storage, offsets=offsets, row_bytes=row_bytes)
        return cls(rows=rows, **columns)

    def fields(self) -> Iterator[tuple[str, NDArray[Any]]]:
        """Each column up to ``top``, by its Python name, as a writable view."""
        for name in ("live", *self.column_dtypes()):
            column = self.rows.live if name == "live" else getattr(self, name)
            yield name, np.asarray(column)[: self.rows.top * self.WIDTHS.get(name, 1)]

    def grown(self, capacity: int) -> Self:
        """A copy with room for more rows."""
        table = self.allocate(capacity)
        table.rows.top = self.rows.top
        for (_, new), (_, old) in zip(table.fields(), self.fields(), strict=True):
            new[:] = old
        return table


@functools.lru_cache(256)
def _layout(
    kind: type[Table], capacity: int
) -> tuple[list[tuple[str, int, Any, int]], I64, I64, int]:
    """Each column's name, length, type and offset; ``offsets``; ``row_bytes``; the whole size."""
    dtypes = {n: np.dtype(dtype) for n, dtype in ({"live": "uint8"} | kind.column_dtypes()).items()}
    widths = [kind.WIDTHS.get(name, 1) for name in dtypes]
    row_bytes = np.array([dtype.itemsize for dtype in dtypes.values()]) * widths
    spans = (row_bytes * capacity + 63) // 64 * 64 + _COLUMN_GAP_BYTES
    offsets, lengths = np.cumsum(spans) - spans, [width * capacity for width in widths]
    shapes = list(zip(dtypes, lengths, dtypes.values(), offsets.tolist(), strict=True))
    return shapes, offsets, row_bytes, int(spans.sum())


@kernel
def has_row(rows: Rows, row: int) -> bool:
    return 0 <= row < rows.top and rows.live[row] != 0


@kernel
def open_row(rows: Rows, row: int) -> None:
    rows.live[row] = 1
    rows.top = max(rows.top, row + 1)


@kernel
def close_row(rows: Rows, row: int) -> None:
    if not has_row(rows, row):
        return
    for column in range(len(rows.offsets)):
        start = rows.offsets[column] + row * rows.row_bytes[column]
        for at in range(start, start + rows.row_bytes[column]):
            rows.storage[at] = 0
    while rows.top > 0 and rows.live[rows.top - 1] == 0:
        rows.top -= 1
