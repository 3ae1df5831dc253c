"""Reading many sockets in one call of compiled code, and offering the bytes to their sinks."""

import ctypes
import errno
import platform
import select
from typing import Self

import numpy as np

from ....kernel import I32, U8, Struct, kernel
from ....kernel.columns import untouched
from ....kernel.intrinsics import receive
from ..interface import Reads
from .table import Sockets

READ_BYTES_MAX = 1 << 16
"""From one socket at a time."""
BATCH_READS = 512
BATCH_BYTES = 4 * READ_BYTES_MAX
_EAGAIN = errno.EAGAIN
_EVENT_WORDS, _FD_WORD = (3, 1) if platform.machine() == "x86_64" else (4, 2)
"""``struct epoll_event`` is packed on that machine alone."""


class Poller:
    """An epoll set whose ready sockets come as an array, with no Python object for each."""

    def __init__(self) -> None:
        self.set = select.epoll()
        self._wait = ctypes.CDLL(None).epoll_wait
        self._events = (ctypes.c_int32 * 0)()

    def ready(self, count_max: int) -> I32:
        """If more are ready, the others come first the next time."""
        if len(self._events) < count_max * _EVENT_WORDS:
            self._events = (ctypes.c_int32 * (2 * count_max * _EVENT_WORDS))()
        count = max(0, self._wait(self.set.fileno(), self._events, count_max, 0))
        words = np.frombuffer(memoryview(self._events), np.int32, count * _EVENT_WORDS)
        return words[_FD_WORD::_EVENT_WORDS].copy()


class Batch(Struct):
    """Reads of different sockets. Each stage narrows or moves a read's span of ``data``."""

    data: U8
    count: int = 0
    descriptor: I32
    start: I32
    end: I32
    has_ended: U8
    """Whether nothing will follow these bytes."""
    is_framed: U8
    """Whether they still have WebSocket's framing."""
    was_offered: U8
    offer: Reads
    chosen: I32
    """For each read of ``offer``, its place in the batch."""

    @classmethod
    def empty(cls, data_bytes: int) -> Self:
        data = untouched(data_bytes, np.uint8)
        actor, start, end = np.zeros((3, BATCH_READS), np.int32)
        columns = {name: np.zeros(BATCH_READS, kind) for name, kind in cls.column_dtypes().items()}
        offer = Reads(data=data, actor=actor, start=start, end=end)
        return cls(**columns | {"data": data, "offer": offer})  # type: ignore[arg-type]


@kernel
def read_sockets(sockets: Sockets, ready: I32, batch: Batch) -> int:
    """Read from the first of some sockets until the batch is full. Returns how many are done."""
    done = count = at = 0
    while done < len(ready) and count < BATCH_READS and at + READ_BYTES_MAX <= BATCH_BYTES:
        fd, size = ready[done], -_EAGAIN
        if sockets.outlet[fd] and not sockets.is_held[fd]:
            size = receive(fd, batch.data, at, READ_BYTES_MAX)
        if size != -_EAGAIN:
            batch.descriptor[count], batch.has_ended[count] = fd, size <= 0
            batch.is_framed[count], batch.was_offered[count] = sockets.is_websocket[fd], 0
            batch.start[count], batch.end[count] = at, at + max(size, 0)
            count, at = count + 1, at + max(size, 0)
        done += 1
    batch.count = count
    return done


@kernel
def _note_what_was_taken(sockets: Sockets, batch: Batch) -> None:
    offer = batch.offer
    for index in range(offer.count):
        read = batch.chosen[index]
        fd = batch.descriptor[read]
        sockets.credit_bytes[fd] -= offer.start[index] - batch.start[read]
        sockets.heard_ms[fd], batch.start[read] = offer.arrival_ms, offer.start[index]
    offer.count = offer.size_bytes = 0


@kernel
def _add_to_offer(batch: Batch, read: int, actor: int) -> None:
    offer, index = batch.offer, batch.offer.count
    offer.start[index], offer.end[index] = batch.start[read], batch.end[read]
    offer.actor[index], batch.chosen[index], batch.was_offered[read] = actor, read, 1
    offer.count += 1
    offer.size_bytes += batch.end[read] - batch.start[read]


@kernel
def _keep_the_rest(batch: Batch) -> None:
    count = 0
    for read in range(batch.count):
        if batch.start[read] < batch.end[read] or batch.has_ended[read]:
            batch.chosen[count] = read
            count += 1
    batch.count = count


@kernel
def next_offer(sockets: Sockets, batch: Batch) -> int:
    """Fill ``batch.offer`` for another sink, and return one of its sockets.

    When every sink has had its turn, returns -1. The first ``batch.count`` of ``batch.chosen``
    are then the reads that are left for Python.
    """
    _note_what_was_taken(sockets, batch)
    first = -1
    for read in range(batch.count):
        fd, size = batch.descriptor[read], batch.end[read] - batch.start[read]
        may_go = not (batch.was_offered[read] or batch.is_framed[read])
        if may_go and 0 < size <= sockets.credit_bytes[fd]:
            first = fd if first < 0 else first
            if sockets.sink[fd] == sockets.sink[first]:
                _add_to_offer(batch, read, sockets.actor[fd])
    if first < 0:
        _keep_the_rest(batch)
    return first
