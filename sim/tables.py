"""Tables: one array per field, with a row per actor id.

A row that is not in use is all zeros, and ``top`` is one past the highest row in use. The columns
up to ``top`` are therefore a canonical form of the table, whatever its capacity.
"""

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
        dtypes = {"live": "uint8"} | cls.column_dtypes()
        row_bytes = np.array(
            [np.dtype(dtype).itemsize * cls.WIDTHS.get(name, 1) for name, dtype in dtypes.items()]
        )
        spans = (row_bytes * capacity + 63) // 64 * 64 + _COLUMN_GAP_BYTES
        offsets = np.cumsum(spans) - spans
        storage = untouched(spans.sum(), np.uint8)
        columns: dict[str, Any] = {
            name: storage[offset : offset + size * capacity].view(dtype)
            for (name, dtype), offset, size in zip(dtypes.items(), offsets, row_bytes, strict=True)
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
