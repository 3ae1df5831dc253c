"""Plain TCP sockets that the server polls itself, a batch at a time, instead of the event loop.

A packet waits for the next tick in any case, so nothing is gained by waking for each one. TLS and
WebSocket clients, and all clients where there is no epoll, stay with the event loop.
"""

import asyncio
import contextlib
import select
import socket

import numpy as np

from ...kernel.compiler import prepare
from ...kernel.intrinsics import SOCKET_KERNELS_WORK
from ...protocol.native.batch import BATCHED_FRAME_BYTES_MIN
from ..intake import Intake
from ..logs import logger
from .interface import CLOSE_WAIT_S, KERNEL_BUFFER_BYTES, Acceptor, Receiver
from .socket_batches import (
    READ_BYTES_MAX,
    Reads,
    Sockets,
    collect_frames,
    read_sockets,
    send_frames,
)

NEWCOMERS_PER_TICK = 64
"""Sockets of clients not yet in a zone that are read in one tick. The rest wait their turn."""
FAST_PATH_BYTES = 1_024
"""A connection checks its flood limit at least once for this many bytes."""
_BATCH_READS = 1_024
_BATCH_BYTES = 4 * READ_BYTES_MAX


class DirectSocket:
    """A ``Transport`` and its ``FastPath``."""

    __slots__ = ("_poller", "_pool", "_socket", "_unsent", "connection", "fd", "intake")
    connection: Receiver

    def __init__(self, pool: "DirectSockets", client: socket.socket) -> None:
        self._pool = pool
        self._socket = client
        self._unsent = bytearray()
        self._poller = pool.newcomers
        self.fd = client.fileno()
        """Its file descriptor; 0 once it is closed."""
        self.intake: Intake | None = None
        self._poller.register(self.fd, select.EPOLLIN)

    @property
    def idle_descriptor(self) -> int:
        return 0 if self._unsent else self.fd

    def promote(self) -> None:
        if self._poller is not self._pool.players:
            self._poller.unregister(self.fd)
            self._poller = self._pool.players
            self._poller.register(self.fd, self._interests())

    def start_fast_reads(self, intake: Intake, actor: int) -> None:
        table, fd = self._pool.table, self.fd
        self.intake = intake
        table.intake[fd], table.actor[fd] = id(intake), actor
        table.credit_bytes[fd] = FAST_PATH_BYTES

    def stop_fast_reads(self) -> int:
        if self.intake is None:
            return 0
        credits = self._pool.table.credit_bytes
        read_bytes = FAST_PATH_BYTES - int(credits[self.fd])
        self.intake, credits[self.fd] = None, 0
        return read_bytes

    @property
    def fast_read_ms(self) -> int:
        return int(self._pool.table.heard_ms[self.fd])

    def _interests(self) -> int:
        return select.EPOLLIN | (select.EPOLLOUT if self._unsent else 0)

    def write(self, data: bytes) -> None:
        if not (data and self.fd):
            return
        if self._unsent:
            self._unsent += data
        elif (sent := self._send(data)) < len(data):
            self._unsent += data[sent:]
            self._poller.modify(self.fd, self._interests())
        if len(self._unsent) > (limit := self._pool.unsent_bytes_max):
            self._unsent.clear()
            self.connection.drop("slow_reader", f"{limit} bytes were left unread")

    def _send(self, data: bytes | bytearray) -> int:
        """Bytes for a broken socket count as sent: the next read reports its end."""
        try:
            return self._socket.send(data)
        except BlockingIOError:
            return 0
        except OSError:
            return len(data)

    def send_backlog(self) -> None:
        del self._unsent[: self._send(self._unsent)]
        if not self._unsent:
            self._poller.modify(self.fd, self._interests())

    def deliver(self, data: bytes | None) -> None:
        """Pass on a read: empty at the end of the stream, None if it failed."""
        try:
            data = self._socket.recv(READ_BYTES_MAX) if data is None else data
        except BlockingIOError:
            return
        except OSError:
            data = b""
        try:
            if data:
                self.connection.receive(data)
            else:
                self.connection.drop("closed")
        except Exception:
            logger.exception("a client's message could not be handled")
            self.connection.drop("closed")

    def close(self) -> None:
        if not self.fd:
            return
        self.stop_fast_reads()
        self._poller.unregister(self.fd)
        del self._pool.sockets[self.fd]
        del self.connection  # so that neither waits for the garbage collector
        self.fd = 0
        if self._unsent:
            self._pool.linger(self._socket, bytes(self._unsent))
        else:
            _hang_up(self._socket)


def _hang_up(client: socket.socket) -> None:
    # Closing with bytes unread resets the connection, which could cost the client its goodbye.
    with client, contextlib.suppress(OSError):
        client.recv(READ_BYTES_MAX)


class DirectSockets:
    """Give it accepted sockets with ``adopt``; ``run_ticks`` polls it."""

    def __init__(self, server: Acceptor) -> None:
        prepare(read_sockets, collect_frames, send_frames)
        self._server = server
        self.unsent_bytes_max = server.settings.unsent_bytes_max
        self.sockets: dict[int, DirectSocket] = {}
        self.newcomers, self.players = select.epoll(), select.epoll()
        columns = Sockets.column_dtypes().items()
        self.table = Sockets(**{name: np.zeros(1_024, dtype) for name, dtype in columns})
        self._lingering: set[asyncio.Task[None]] = set()
        self._reads = Reads(
            data=np.zeros(_BATCH_BYTES, np.uint8),
            descriptor=np.zeros(_BATCH_READS, np.int32),
            start=np.zeros(_BATCH_READS, np.int32),
            size=np.zeros(_BATCH_READS, np.int32),
            intake=np.zeros(_BATCH_READS, np.int64),
            frames=np.zeros(_BATCH_BYTES, np.uint8),
            sources=np.zeros(3 * (_BATCH_BYTES // BATCHED_FRAME_BYTES_MIN), np.int64),
        )

    def adopt(self, client: socket.socket, address: str) -> None:
        client.setblocking(False)
        with contextlib.suppress(OSError):  # the client may be gone already
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, KERNEL_BUFFER_BYTES)
        if client.fileno() == 0:  # which stands for no socket; free only if stdin was closed
            with client as first:
                client = first.dup()
        self._make_room(client.fileno())
        direct = self.sockets[client.fileno()] = DirectSocket(self, client)
        self.table.heard_ms[direct.fd] = 0
        direct.connection = self._server.connect(direct, address)
        direct.connection.fast_path = direct

    def _make_room(self, fd: int) -> None:
        if fd >= len(self.table.intake):
            for name in Sockets.column_dtypes():
                setattr(self.table, name, np.pad(getattr(self.table, name), (0, fd + 1)))

    def poll_players(self) -> None:
        self._serve(self.players.poll(0, len(self.sockets) + 1))

    def poll_newcomers(self) -> None:
        self._serve(self.newcomers.poll(0, NEWCOMERS_PER_TICK))

    def _serve(self, events: list[tuple[int, int]]) -> None:
        readable = [fd for fd, event in events if event == select.EPOLLIN]
        if len(readable) < len(events):
            readable = [fd for fd, event in events if event != select.EPOLLOUT]
            for fd, event in events:
                if event & select.EPOLLOUT:
                    self.sockets[fd].send_backlog()
        ready = np.array(readable, np.int32)
        while len(ready):
            now_ms = self._server.clock()
            ready = ready[read_sockets(self.table, ready, self._reads, now_ms) :]
            self._pass_on_fast_reads(now_ms)
            if self._pass_on_rest() and len(ready):  # which may have closed any socket
                ready = ready[[fd in self.sockets for fd in ready.tolist()]]

    def _pass_on_fast_reads(self, now_ms: int) -> None:
        reads = self._reads
        first = int((reads.intake[: reads.count] > 0).argmax())
        while first >= 0 and reads.intake[first] > 0:
            intake = self.sockets[int(reads.descriptor[first])].intake
            assert intake is not None
            first = collect_frames(self.table, reads, first, now_ms)
            intake.extend(reads.frames[: reads.frame_bytes], reads.sources[: reads.source_words])

    def _pass_on_rest(self) -> bool:
        """Returns whether any socket was closed."""
        reads, before = self._reads, len(self.sockets)
        for read in (reads.intake[: reads.count] == 0).nonzero()[0].tolist():
            if direct := self.sockets.get(int(reads.descriptor[read])):
                start, size = int(reads.start[read]), int(reads.size[read])
                direct.deliver(reads.data[start : start + size].tobytes() if size >= 0 else None)
        return len(self.sockets) < before

    def linger(self, client: socket.socket, unsent: bytes) -> None:
        """Give a closing socket a little time to take its last bytes."""

        async def finish() -> None:
            with contextlib.suppress(OSError):  # a time-out is one too
                async with asyncio.timeout(CLOSE_WAIT_S):
                    await asyncio.get_running_loop().sock_sendall(client, unsent)

        task = asyncio.create_task(finish())
        self._lingering.add(task)
        task.add_done_callback(self._lingering.discard)
        task.add_done_callback(lambda _task: _hang_up(client))

    def close(self) -> None:
        for direct in list(self.sockets.values()):
            direct.connection.drop("shutdown")
        for task in self._lingering:
            task.cancel()
        self.newcomers.close()
        self.players.close()


def direct_sockets(server: Acceptor) -> DirectSockets | None:
    """The quick way to serve native clients over plain TCP, on systems that have it."""
    return DirectSockets(server) if SOCKET_KERNELS_WORK else None
