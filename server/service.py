"""The server under asyncio: native clients over TCP, with no configuration."""

import asyncio
import contextlib
import ipaddress
import socket
from collections.abc import AsyncIterator, Callable
from typing import cast

from ..kernel.sockets import SOCKET_KERNELS_WORK
from .connection import CLOSE_WAIT_S, KERNEL_BUFFER_BYTES, Connection, Transport
from .loop.ticking import run_ticks
from .server import Server, anonymous_door, open_door
from .transport.direct import DirectSockets
from .transport.listening import Listener

DEFAULT_PORT = 13_500

Accept = Callable[[Transport, str], Connection]


class _Socket:
    """A TCP transport whose close cannot be held up by a client that has stopped reading."""

    __slots__ = ("_transport", "write")

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self.write: Callable[[bytes], object] = transport.write

    @property
    def local_address(self) -> str:
        """The server's own address, as this client reached it."""
        return str((self._transport.get_extra_info("sockname") or ("",))[0])

    def close(self) -> None:
        self._transport.close()
        if self._transport.get_write_buffer_size():
            asyncio.get_running_loop().call_later(CLOSE_WAIT_S, self._transport.abort)


def limit_stream(stream: asyncio.Transport, unsent_bytes_max: int) -> str:
    """Bound what a new stream may leave unread. Returns its client's address."""
    stream.set_write_buffer_limits(high=unsent_bytes_max)
    with contextlib.suppress(OSError):  # the client may be gone already
        raw = stream.get_extra_info("socket")
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, KERNEL_BUFFER_BYTES)
    return str((stream.get_extra_info("peername") or ("",))[0])


class _Stream(asyncio.Protocol):
    def __init__(self, accept: Accept, unsent_bytes_max: int) -> None:
        self._accept = accept
        self._unsent_bytes_max = unsent_bytes_max

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        stream = cast(asyncio.Transport, transport)
        address = limit_stream(stream, self._unsent_bytes_max)
        self._connection = self._accept(cast(Transport, _Socket(stream)), address)

    def data_received(self, data: bytes) -> None:
        self._connection.receive(data)

    def pause_writing(self) -> None:
        self._connection.drop("slow_reader", f"{self._unsent_bytes_max} bytes were left unread")

    def eof_received(self) -> None:
        self._connection.drop("closed")

    def connection_lost(self, _error: Exception | None) -> None:
        self._connection.drop("closed")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def stream_protocol(server: Server, accept: Accept) -> Callable[[], asyncio.Protocol]:
    """What a listener needs to serve a TCP wire whose connections ``accept`` makes."""
    return lambda: _Stream(accept, server.settings.unsent_bytes_max)


def direct_sockets(server: Server) -> DirectSockets | None:
    """The quick way to serve native clients over plain TCP, on systems that have it."""
    if not SOCKET_KERNELS_WORK:
        return None
    return DirectSockets(server.connect, server.clock, server.settings.unsent_bytes_max)


async def _accept_and_tick(
    server: Server, listener: Listener, sockets: DirectSockets | None
) -> None:
    accepting = asyncio.create_task(listener.accept_forever())
    try:
        await run_ticks(server, sockets)
    finally:
        accepting.cancel()
        await asyncio.wait([accepting])


@contextlib.asynccontextmanager
async def serve(
    server: Server, host: str = "127.0.0.1", port: int = DEFAULT_PORT
) -> AsyncIterator[int]:
    """Listen and tick while the block runs, giving it the port; then close the server.

    On loopback, a server that checks no tokens also grants the load-test right.
    """
    if server.identify is anonymous_door and is_loopback(host):
        server.identify = open_door
    sockets = direct_sockets(server)
    try:
        listener = await Listener.open(host, port, stream_protocol(server, server.connect))
        listener.adopt = sockets.adopt if sockets else None
        with contextlib.closing(listener):
            ticking = asyncio.create_task(_accept_and_tick(server, listener, sockets))
            body = asyncio.current_task()
            assert body is not None
            # A server that has stopped ticking must not go on looking alive.
            ticking.add_done_callback(lambda task: task.cancelled() or body.cancel())
            try:
                yield listener.port
            finally:
                ticking.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await ticking
    finally:
        server.close()
        await asyncio.sleep(0)  # lets the last messages leave
        if sockets:
            sockets.close()
