"""What kernels can do beyond arithmetic: hint at memory, and use sockets.

``prefetch(column, index)`` says that an element will soon be read. It changes no result, and any
index is safe.

``send`` and ``receive`` are the C library's, for kernels that serve many sockets in one call. Each
takes a file descriptor, a byte column, and the start and size of a span that the caller has
checked. Neither waits. The result is the number of bytes moved, or -1 for any error; Python finds
out which by trying again.
"""

import sys
from collections.abc import Callable
from typing import Any

from .columns import U8
from .jit import JIT_IS_ON

SOCKET_KERNELS_WORK = sys.platform == "linux" and JIT_IS_ON

prefetch: Callable[[Any, int], None]
send: Callable[[int, U8, int, int], int]
receive: Callable[[int, U8, int, int], int]

if JIT_IS_ON:
    from .jit import intrinsics

    prefetch, send, receive = intrinsics.prefetch, intrinsics.send, intrinsics.receive
else:
    prefetch, send, receive = lambda *_: None, lambda *_: -1, lambda *_: -1
