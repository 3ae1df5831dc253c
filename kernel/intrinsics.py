"""What kernels can do beyond arithmetic: hint at memory, use sockets, and call C.

Only ``prefetch`` works with the JIT off. The rest are for use where ``SOCKET_KERNELS_WORK``, and
check no index or size: their callers must.

- ``prefetch(column, index)`` says that an element will soon be read. It changes no result, and any
  index is safe.
- ``send`` and ``receive`` are the C library's. Each takes a file descriptor, a byte column, and the
  start and size of a span. Neither waits. The result is the number of bytes moved, or -errno.
- ``address_of(column, index)`` is where an element lies, and ``copy_memory(target, source, size)``
  copies bytes between two such addresses.
- ``call(function, first, second, third)`` calls the C function at an address. It may take up to
  three integers or pointers, and return an int.
- ``take_number(counter)`` adds 1 to ``counter[0]`` and returns what it was, atomically.
"""

import sys
from collections.abc import Callable
from typing import Any

from .columns import I64, U8
from .jit import JIT_IS_ON

SOCKET_KERNELS_WORK = sys.platform == "linux" and JIT_IS_ON

prefetch: Callable[[Any, int], None]
send: Callable[[int, U8, int, int], int]
receive: Callable[[int, U8, int, int], int]
address_of: Callable[[Any, int], int]
copy_memory: Callable[[int, int, int], None]
call: Callable[[int, int, int, int], int]
take_number: Callable[[I64], int]


def _needs_the_jit(*_arguments: Any) -> Any:
    raise NotImplementedError("this works only in compiled code")


if JIT_IS_ON:
    from .jit import intrinsics

    prefetch, send, receive = intrinsics.prefetch, intrinsics.send, intrinsics.receive
    address_of, copy_memory = intrinsics.address_of, intrinsics.copy_memory
    call, take_number = intrinsics.call, intrinsics.take_number
else:
    prefetch = lambda *_: None  # noqa: E731
    send = receive = address_of = copy_memory = call = take_number = _needs_the_jit
