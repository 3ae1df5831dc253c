"""The server's direct sockets, and each of them as its connection sees it."""

import asyncio
import collections
import contextlib
import functools
import itertools
import logging
import select
import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass

from ....kernel import I32
from ....kernel.compiler import prepare
from ....kernel.intrinsics import SOCKET_KERNELS_WORK
from ...logs import log, logger
from ..interface import KERNEL_BUFFER_BYTES, Acceptor, Receiver, Sink
from ..listening import Listener, MakeProtocol, Peer
from .framing import unmask_reads
from .reading import BATCH_BYTES, READ_BYTES_MAX, Batch, Poller, next_offer, read_sockets
from .table import Sockets
from .tls import OPENED_BYTES_MAX, Sessions, open_reads, seal_writes
from .writer import Writer
from .writes import DESCRIPTOR_BITS, add_frames, send_writes

NEWCOMERS_PER_TICK = 64
"""Sockets of clients not yet in a zone that are read in one tick. The rest wait their turn."""
ENDS_PER_POLL = 128
"""Once a poll has ended this many connections, the reads that need Python wait for the next."""
FAST_PATH_BYTES = 1_024
"""A connection checks its flood limit at least once for this many bytes."""


class DirectSocket:
    """A ``Transport`` and its ``FastPath``."""

    __slots__ = (
        *("_poller", "_pool", "_unframed_to", "fd", "local_address"),
        *("outlet", "receiver", "sink", "socket", "writer"),
    )
    receiver: Receiver

    def __init__(self, pool: "DirectSockets", peer: Peer, serial: int) -> None:
        self._pool, self.writer, self.socket = pool, pool.writer, peer.socket
        self.fd = peer.socket.fileno()
        self.outlet = pool.table.outlet[self.fd] = serial << DESCRIPTOR_BITS | self.fd
        """0 once it is closed."""
        self.local_address = peer.local_address
        """The server's own address, as this client reached it."""
        self.sink: Sink | None = None
        self._unframed_to: Receiver | None = None
        self._poller = pool.newcomers.set
        self._poller.register(self.fd, select.EPOLLIN)

    def promote(self) -> None:
        if self.outlet and self._poller is not self._pool.players.set:
            self._poller.unregister(self.fd)
            self._poller = self._pool.players.set
            self._poller.register(self.fd, select.EPOLLIN)

    def start_fast_reads(self, sink: Sink, actor: int) -> None:
        if self.outlet:
            table, fd, self.sink = self._pool.table, self.fd, sink
            table.sink[fd], table.actor[fd] = id(sink), actor
            table.credit_bytes[fd] = FAST_PATH_BYTES

    def stop_fast_reads(self) -> int:
        if self.sink is None:
            return 0
        credits = self._pool.table.credit_bytes
        read_bytes = FAST_PATH_BYTES - int(credits[self.fd])
        self.sink, credits[self.fd] = None, 0
        return read_bytes

    @property
    def fast_read_ms(self) -> int:
        return int(self._pool.table.heard_ms[self.fd])

    def start_websocket(self, connection: Receiver) -> None:
        """What compiled code has unmasked will go to the connection, past the receiver."""
        self._unframed_to, self._pool.table.is_websocket[self.fd] = connection, 1

    def note_websocket_state(self, between_messages: bool) -> None:
        if self.outlet:
            self._pool.table.between_messages[self.fd] = between_messages

    def write(self, data: bytes) -> None:
        if data and self.outlet:
            self.writer.write(self.fd, data)

    def deliver(self, data: bytes, is_framed: bool, has_ended: bool) -> None:
        """Pass on a read, or what a sink has left of it."""
        try:
            if data and self.outlet:
                (self.receiver if is_framed else self._unframed_to or self.receiver).receive(data)
        except Exception:
            logger.exception("a client's message could not be handled")
            has_ended = True
        if has_ended and self.outlet:
            self.receiver.drop("closed")

    def close(self) -> None:
        if not self.outlet:
            return
        self.stop_fast_reads()
        self._poller.unregister(self.fd)
        del self._pool.sockets[self.fd]
        self.outlet = self._pool.table.outlet[self.fd] = 0
        del self.receiver  # so that neither waits for the garbage collector
        self._unframed_to = None
        self.writer.close(self.fd)


@dataclass(frozen=True, slots=True)
class Wire:
    """How a port's clients are served, on the event loop and on direct sockets."""

    protocol: MakeProtocol
    attach: Callable[[DirectSocket, Peer], Receiver]
    is_websocket: bool = False

    def __call__(self, peer: Peer) -> asyncio.BaseProtocol:
        return self.protocol(peer)


class DirectSockets:
    """Give it listeners with ``serve``; ``run_ticks`` polls and flushes it."""

    def __init__(self, server: Acceptor) -> None:
        prepare(read_sockets, next_offer, add_frames, send_writes)
        self._server = server
        self.sockets: dict[int, DirectSocket] = {}
        self.newcomers, self.players = Poller(), Poller()
        self.table = Sockets.empty()
        self.writer = Writer(self.table, server.settings.unsent_bytes_max)
        self._batch = Batch.empty(BATCH_BYTES + OPENED_BYTES_MAX + READ_BYTES_MAX)
        self._held: collections.deque[tuple[DirectSocket, bytes, bool, bool]] = collections.deque()
        """Reads that wait for Python: at most one for each socket."""
        self._serials = itertools.count(1)
        self._sessions: Sessions | None = None
        self._has_websockets = False

    def serve(self, listener: Listener, wire: Wire) -> None:
        """Take a port's sockets in place of the event loop. Its ``entry`` must be set."""
        if listener.entry.tls and not self._start_tls():
            return
        if wire.is_websocket:
            prepare(unmask_reads)
            self._has_websockets = True
        listener.adopt = functools.partial(self.adopt, wire)
        listener.adopt_with_tls = functools.partial(self.adopt_with_tls, wire)

    def _start_tls(self) -> bool:
        try:
            self._sessions = self._sessions or Sessions()
        except (OSError, AttributeError) as error:
            log(logging.WARNING, "tls_not_batched", cause=str(error))
            return False
        prepare(open_reads, seal_writes)
        self.writer.openssl = self._sessions.openssl
        return True

    def adopt(self, wire: Wire, peer: Peer, session: ssl.SSLObject | None = None) -> DirectSocket:
        client = peer.socket
        client.setblocking(False)
        with contextlib.suppress(OSError):  # the client may be gone already
            client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, KERNEL_BUFFER_BYTES)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.writer.open(client, session)
        direct = self.sockets[client.fileno()] = DirectSocket(self, peer, next(self._serials))
        if session and self._sessions:
            self.table.tls[direct.fd] = self._sessions.take_over(session)
        direct.receiver = wire.attach(direct, peer)
        return direct

    async def adopt_with_tls(self, wire: Wire, peer: Peer) -> None:
        """Raises OSError if the handshake fails, or takes too long."""
        assert self._sessions and peer.entry.tls
        try:
            async with asyncio.timeout(peer.entry.handshake_s):
                session, said = await self._sessions.shake_hands(peer.socket, peer.entry.tls)
        except asyncio.CancelledError:
            peer.socket.close()
            raise
        direct = self.adopt(wire, peer, session)
        if said:
            self._hold(direct, said, is_framed=True, has_ended=False)

    def poll_players(self) -> None:
        self._serve(self.players.ready(len(self.sockets) + 1))

    def poll_newcomers(self) -> None:
        self._serve(self.newcomers.ready(NEWCOMERS_PER_TICK))

    def _serve(self, ready: I32) -> None:
        table, batch = self.table, self._batch
        while len(ready):
            batch.offer.arrival_ms = self._server.clock()
            ready = ready[read_sockets(table, ready, batch) :]
            if self._sessions:
                open_reads(self._sessions.openssl, table, batch)
            if self._has_websockets:
                unmask_reads(table, batch)
            while (fd := next_offer(table, batch)) >= 0:
                sink = self.sockets[fd].sink
                assert sink is not None
                sink.take_reads(batch.offer)
            for read in batch.chosen[: batch.count].tolist():
                direct = self.sockets[int(batch.descriptor[read])]
                data = batch.data[batch.start[read] : batch.end[read]].tobytes()
                self._hold(direct, data, batch.is_framed[read], batch.has_ended[read])
        self._deliver_held()

    def _hold(self, direct: DirectSocket, data: bytes, is_framed: bool, has_ended: bool) -> None:
        self.table.is_held[direct.fd] = 1
        self._held.append((direct, data, is_framed, has_ended))

    def _deliver_held(self) -> None:
        fewest = len(self.sockets) - ENDS_PER_POLL
        while self._held and len(self.sockets) > fewest:
            direct, data, is_framed, has_ended = self._held.popleft()
            if direct.outlet:
                self.table.is_held[direct.fd] = 0
                direct.deliver(data, is_framed, has_ended)

    def flush(self) -> None:
        """Begin to send what has been written, and drop those who have left too much unread."""
        self.writer.flush()
        while self.writer.slow_readers:
            if direct := self.sockets.get(self.writer.slow_readers.pop()):
                limit = self._server.settings.unsent_bytes_max
                direct.receiver.drop("slow_reader", f"{limit} bytes were left unread")

    def close(self) -> None:
        for direct in list(self.sockets.values()):
            direct.receiver.drop("shutdown")
        self.writer.stop()
        self.newcomers.set.close()
        self.players.set.close()
        if self._sessions:
            self._sessions.close()


def direct_sockets(server: Acceptor) -> DirectSockets | None:
    """The quick way to serve players, on systems that have it."""
    return DirectSockets(server) if SOCKET_KERNELS_WORK else None
