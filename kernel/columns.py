"""Columns: flat numpy arrays as kernels see them.

In a kernel a column has only ``column[i]``, ``column[i] = value`` and ``len(column)``. Every
integer read is widened to a signed 64-bit value, so arithmetic never depends on the storage type.
An index outside ``0 <= i < len`` raises IndexError, except in an ``unchecked_kernel``.
"""

import contextlib
import mmap
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

I8: TypeAlias = NDArray[np.int8]
U8: TypeAlias = NDArray[np.uint8]
I16: TypeAlias = NDArray[np.int16]
U16: TypeAlias = NDArray[np.uint16]
I32: TypeAlias = NDArray[np.int32]
U32: TypeAlias = NDArray[np.uint32]
I64: TypeAlias = NDArray[np.int64]
F64: TypeAlias = NDArray[np.float64]

COLUMN_DTYPES: dict[object, str] = {
    I8: "int8",
    U8: "uint8",
    I16: "int16",
    U16: "uint16",
    I32: "int32",
    U32: "uint32",
    I64: "int64",
    F64: "float64",
}
_OWN_PAGES_BYTES_MIN = 32_768


def untouched(count: int, dtype: Any) -> NDArray[Any]:
    """Zeros that cost no memory until they are written, which ``np.zeros`` does not promise."""
    size = int(count) * np.dtype(dtype).itemsize
    if size >= _OWN_PAGES_BYTES_MIN:
        with contextlib.suppress(OSError):  # the system limits the number of mappings
            return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype)
    return np.zeros(count, dtype)


class WideningArray(np.ndarray[Any, Any]):
    """A column for interpreted kernels: elements come out as Python numbers, which never wrap."""

    def __getitem__(self, index: Any) -> Any:
        value = super().__getitem__(index)
        return value.item() if isinstance(value, np.generic) else value
