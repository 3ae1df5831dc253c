"""TCP, with or without TLS, read and written by the event loop."""

import asyncio
import contextlib
import socket
from collections.abc import Callable
from typing import cast

from .interface import CLOSE_WAIT_S, KERNEL_BUFFER_BYTES, Accept, Acceptor, Transport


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


def stream_protocol(server: Acceptor, accept: Accept) -> Callable[[], asyncio.Protocol]:
    """What a listener needs to serve a TCP wire whose connections ``accept`` makes."""
    return lambda: _Stream(accept, server.settings.unsent_bytes_max)
