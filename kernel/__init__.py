"""What compiled code is built from. Internal: nothing here is public.

A kernel is a plain, typed, scalar Python function under ``@kernel``. It takes integers, columns
and structs, allocates nothing, and gives the same results with ``NUMBA_DISABLE_JIT=1``, provided
that no intermediate value leaves the signed 64-bit range.
"""

from .columns import F64, I8, I16, I32, I64, U8, U16, U32
from .compiler import inlined_kernel, kernel, threaded_kernel, unchecked_kernel
from .structs import Struct

__all__ = [
    "F64",
    "I8",
    "I16",
    "I32",
    "I64",
    "U8",
    "U16",
    "U32",
    "Struct",
    "inlined_kernel",
    "kernel",
    "threaded_kernel",
    "unchecked_kernel",
]
