"""The way out of every direct socket: one batch fills while threads send the one before.

- A client's bytes keep their order, since only one batch is ever being sent, and a socket that
  takes part of a write gets nothing more from a thread until its backlog has gone.
- Backlogs are touched, and descriptors closed, only while no batch is being sent. So no write can
  reach a descriptor that has been given to another socket.
"""

import asyncio
import collections
import contextlib
import os
import select
import socket
import ssl
from concurrent.futures import Future, ThreadPoolExecutor

from ....kernel import I32, I64, U8
from ..interface import CLOSE_WAIT_S
from .reading import READ_BYTES_MAX
from .table import Sockets
from .tls import SEALED_BYTES_MAX, OpenSsl, seal_writes
from .writes import BATCH_BYTES, BATCH_WRITES, Writes, add_frames, send_writes

THREADS_MAX = 3
"""Besides the tick's own, and never more than there are other cores."""
WRITES_PER_THREAD = 128
"""Fewer are sent sooner than a thread can be woken."""
HANG_UPS_PER_FLUSH = 128


def _threads_for(writes: int) -> int:
    wanted = min(writes // WRITES_PER_THREAD, THREADS_MAX)
    return wanted and min(wanted, len(os.sched_getaffinity(0)) - 1)


def _hang_up(client: socket.socket) -> None:
    # Closing with bytes unread resets the connection, which could cost the client its goodbye.
    with client, contextlib.suppress(OSError):
        client.recv(READ_BYTES_MAX)


class Writer:
    """It owns each socket from ``open`` until it has hung up."""

    def __init__(self, table: Sockets, unsent_bytes_max: int) -> None:
        self._table, self._unsent_bytes_max = table, unsent_bytes_max
        self.openssl: OpenSsl | None = None
        """Set before any socket has TLS."""
        self.slow_readers: list[int] = []
        """Sockets whose backlog has passed the limit, for the caller to close."""
        self._clients: dict[int, tuple[socket.socket, ssl.SSLObject | None]] = {}
        self._filling, self._sent = (Writes.empty(BATCH_BYTES + SEALED_BYTES_MAX) for _ in "ab")
        self._threads = ThreadPoolExecutor(THREADS_MAX, "truestep-writer")
        self._sending: list[Future[None]] = []
        self._backlogs: dict[int, bytearray] = {}
        self._given_up: set[int] = set()
        self._writable = select.epoll()
        self._closing: list[int] = []
        """Sockets whose last writes are in the batch that is filling..."""
        self._closing_when_sent: list[int] = []
        """...or in the one that is being sent..."""
        self._finished: collections.deque[int] = collections.deque()
        """...or in neither."""
        self._lingering: set[asyncio.Task[None]] = set()

    def open(self, client: socket.socket, session: ssl.SSLObject | None) -> None:
        if client.fileno() >= len(self._table.outlet):
            self._finish_sending()
            self._table.grow(client.fileno())
        self._clients[client.fileno()] = client, session

    def write_frames(self, data: U8, ends: I32, outlets: I64) -> None:
        done = 0
        while (done := add_frames(self._table, self._filling, data, ends, outlets, done)) < len(
            ends
        ):
            if not self._filling.count:
                raise ValueError(f"a frame is over {BATCH_BYTES} bytes")
            self._send_batch()

    def write(self, fd: int, data: bytes) -> None:
        """Add bytes that need no WebSocket header. No bytes at all end a TLS session."""
        if len(data) > BATCH_BYTES:
            for at in range(0, len(data), BATCH_BYTES):
                self.write(fd, data[at : at + BATCH_BYTES])
            return
        writes = self._filling
        if writes.count == BATCH_WRITES or writes.used_bytes + len(data) > BATCH_BYTES:
            self._send_batch()
            writes = self._filling
        index, start = writes.count, writes.used_bytes
        if data and index and writes.descriptor[index - 1] == fd:
            index -= 1
        else:
            writes.descriptor[index], writes.start[index], writes.count = fd, start, index + 1
        writes.end[index] = writes.used_bytes = end = start + len(data)
        writes.data.data[start:end] = data

    def close(self, fd: int) -> None:
        """Send what has been written, if that is soon done, and hang up."""
        if self._table.tls[fd]:
            self.write(fd, b"")
        self._closing.append(fd)

    @property
    def is_sending(self) -> bool:
        return not all(thread.done() for thread in self._sending)

    def flush(self) -> None:
        """Begin to send all that has been written, once the last batch has gone."""
        if (
            self._filling.count
            or self._closing
            or self._sending
            or self._backlogs
            or self._finished
        ):
            self._send_batch(HANG_UPS_PER_FLUSH)

    def drain(self) -> None:
        """Return with nothing left to send but backlogs."""
        self._send_batch()
        self._finish_sending()
        self._hang_up_finished(len(self._finished))

    def stop(self) -> None:
        self.drain()
        for task in self._lingering:
            task.cancel()
        self._threads.shutdown()
        self._writable.close()

    def _send_batch(self, hang_ups_max: int = 0) -> None:
        writes = self._filling
        if self.openssl and seal_writes(self.openssl, self._table, writes):
            self._break_off_unsealed(writes)
        self._finish_sending()
        self._send_backlogs()
        self._filling, self._sent = self._sent, writes
        self._closing, self._closing_when_sent = [], self._closing
        writes.next_share[0] = 0
        if not (threads := _threads_for(writes.count)):
            self._finish_sending()
        self._hang_up_finished(hang_ups_max)
        self._sending = [
            self._threads.submit(send_writes, self._table, writes) for _ in range(threads)
        ]

    def _break_off_unsealed(self, writes: Writes) -> None:
        """A stream with a gap cannot go on. The next read reports its end."""
        for fd in writes.descriptor[: writes.count][writes.end[: writes.count] < 0].tolist():
            with contextlib.suppress(OSError):
                self._clients[fd][0].shutdown(socket.SHUT_RDWR)

    def _finish_sending(self) -> None:
        """Rather than only wait for the threads, this one takes the shares that are left."""
        writes = self._sent
        if count := writes.count:
            send_writes(self._table, writes)
            for thread in self._sending:
                if not thread.cancel():
                    thread.result()
            for index in (writes.start[:count] < writes.end[:count]).nonzero()[0].tolist():
                unsent = writes.data[writes.start[index] : writes.end[index]]
                self._add_to_backlog(int(writes.descriptor[index]), unsent.data)
            writes.count = writes.used_bytes = 0
        self._finished += self._closing_when_sent
        self._sending, self._closing_when_sent = [], []

    def _add_to_backlog(self, fd: int, unsent: memoryview) -> None:
        if fd in self._given_up:
            return
        if fd not in self._backlogs:
            self._backlogs[fd] = bytearray()
            self._writable.register(fd, select.EPOLLOUT)
        self._backlogs[fd] += unsent
        if len(self._backlogs[fd]) > self._unsent_bytes_max:
            self._take_backlog(fd)
            self._given_up.add(fd)
            self.slow_readers.append(fd)

    def _take_backlog(self, fd: int) -> bytearray:
        self._writable.unregister(fd)
        return self._backlogs.pop(fd)

    def _send_backlogs(self) -> None:
        for fd, _ in self._writable.poll(0, len(self._backlogs)) if self._backlogs else ():
            backlog = self._backlogs[fd]
            try:
                del backlog[: self._clients[fd][0].send(backlog)]
            except BlockingIOError:
                pass
            except OSError:  # the next read reports its end
                backlog.clear()
            if not backlog:
                self._take_backlog(fd)
                self._table.is_behind[fd] = 0

    def _hang_up_finished(self, count_max: int) -> None:
        for _ in range(min(count_max, len(self._finished))):
            client, _session = self._clients.pop(fd := self._finished.popleft())
            self._table.clear(fd)
            self._given_up.discard(fd)
            if fd in self._backlogs:
                self._linger(client, self._take_backlog(fd))
            else:
                _hang_up(client)

    def _linger(self, client: socket.socket, unsent: bytearray) -> None:
        """Give a closing socket a little time to take its last bytes."""

        async def finish() -> None:
            with contextlib.suppress(OSError):  # a time-out is one too
                async with asyncio.timeout(CLOSE_WAIT_S):
                    await asyncio.get_running_loop().sock_sendall(client, unsent)

        task = asyncio.create_task(finish())
        self._lingering.add(task)
        task.add_done_callback(self._lingering.discard)
        task.add_done_callback(lambda _task: _hang_up(client))
