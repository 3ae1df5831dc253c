"""A batch of writes: how frames get into it, and how any number of threads send it."""

import errno
from typing import Self

import numpy as np

from ....kernel import I32, I64, U8, Struct, kernel, threaded_kernel
from ....kernel.columns import untouched
from ....kernel.intrinsics import address_of, copy_memory, send, take_number
from .framing import HEADER_BYTES_MAX, put_header
from .table import Sockets

BATCH_WRITES = 1 << 15
BATCH_BYTES = 1 << 23
"""More than an encoder gives one client in a tick. A full batch is sent before the tick ends."""
DESCRIPTOR_BITS = 32
"""The low bits of an outlet."""
_SHARES = 16
"""A socket's writes are all in one share, which one thread sends, so they keep their order."""
_EAGAIN = errno.EAGAIN


class Writes(Struct):
    """Spans of ``data``, each for a socket. Sending moves ``start`` on."""

    data: U8
    used_bytes: int = 0
    count: int = 0
    descriptor: I32
    start: I32
    end: I32
    next_share: I64

    @classmethod
    def empty(cls, data_bytes: int) -> Self:
        spans = {name: untouched(BATCH_WRITES, np.int32) for name in ("descriptor", "start", "end")}
        data, next_share = untouched(data_bytes, np.uint8), np.zeros(1, np.int64)
        return cls(data=data, next_share=next_share, **spans)  # type: ignore[arg-type]


@kernel
def _add_frame(writes: Writes, fd: int, is_message: bool, source: int, size: int) -> None:
    index, start = writes.count, writes.used_bytes
    at = put_header(writes.data, start, size) if is_message else start
    copy_memory(address_of(writes.data, at), source, size)
    writes.descriptor[index], writes.start[index], writes.end[index] = fd, start, at + size
    writes.count, writes.used_bytes = index + 1, at + size


@kernel
def add_frames(
    sockets: Sockets, writes: Writes, data: U8, ends: I32, outlets: I64, first: int
) -> int:
    """Add frames that lie end to end, from ``first`` on. Returns the first that found no room.

    A frame whose outlet is 0, or is that of a closed socket, is passed over.
    """
    for frame in range(first, len(ends)):
        start, end = ends[frame - 1] if frame else 0, ends[frame]
        fd = outlets[frame] & (1 << DESCRIPTOR_BITS) - 1
        if (
            outlets[frame]
            and sockets.outlet[fd] == outlets[frame]
            and 0 <= start < end <= len(data)
        ):
            room = BATCH_BYTES - writes.used_bytes - HEADER_BYTES_MAX
            if writes.count == BATCH_WRITES or end - start > room:
                return frame
            is_message = sockets.is_websocket[fd] != 0
            _add_frame(writes, fd, is_message, address_of(data, start), end - start)
    return len(ends)


@kernel
def _send_write(sockets: Sockets, writes: Writes, index: int) -> None:
    """Bytes for a broken socket count as sent: the next read reports its end."""
    fd, start, end = writes.descriptor[index], writes.start[index], writes.end[index]
    if start < end and not sockets.is_behind[fd]:
        sent = send(fd, writes.data, start, end - start)
        start = start + max(sent, 0) if sent >= 0 or sent == -_EAGAIN else end
        writes.start[index] = start
        if start < end:
            sockets.is_behind[fd] = 1


@threaded_kernel
def send_writes(sockets: Sockets, writes: Writes) -> None:
    """Send shares of a batch until none is left. Any number of threads may do so at once."""
    share = take_number(writes.next_share)
    while share < _SHARES:
        for index in range(writes.count):
            if writes.descriptor[index] // _SHARES % _SHARES == share:
                _send_write(sockets, writes, index)
        share = take_number(writes.next_share)
