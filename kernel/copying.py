"""Copying bytes from one column to another, within a kernel."""

import numpy as np

from .columns import U8
from .compiler import unchecked_kernel
from .jit import JIT_IS_ON


def _copy_each(source: U8, start: int, size: int, out: U8, at: int) -> int:
    for byte in range(size):
        out[np.uint64(at + byte)] = source[np.uint64(start + byte)]  # no test for a negative index
    return at + size


def _copy_slice(source: U8, start: int, size: int, out: U8, at: int) -> int:
    out[at : at + size] = source[start : start + size]
    return at + size


copy_bytes = unchecked_kernel(_copy_each if JIT_IS_ON else _copy_slice)
"""Returns the offset in ``out`` of the next byte. The caller has made sure of the room."""
