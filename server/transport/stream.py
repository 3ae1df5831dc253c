"""TCP, with or without TLS: on direct sockets, or else read and written by the event loop."""

import asyncio
import contextlib
import functools
import socket
from collections.abc import Callable
from typing import cast

from .direct.sockets import DirectSocket, Wire
from .interface import CLOSE_WAIT_S, KERNEL_BUFFER_BYTES, Accept, Acceptor, Receiver, Transport
from .listening import Peer


class _Socket:
    """A TCP transport whose close cannot be held up by a client that has stopped reading."""

    __slots__ = ("_transport", "local_address", "write")

    def __init__(self, transport: asyncio.Transport, peer: Peer) -> None:
        self._transport = transport
        self.write: Callable[[bytes], object] = transport.write
        self.local_address = peer.local_address
        """The server's own address, as this client reached it."""

    def close(self) -> None:
        self._transport.close()
        if self._transport.get_write_buffer_size():
            asyncio.get_running_loop().call_later(CLOSE_WAIT_S, self._transport.abort)


def limit_stream(stream: asyncio.Transport, unsent_bytes_max: int) -> None:
    """Bound what a new stream may leave unread."""
    stream.set_write_buffer_limits(high=unsent_bytes_max)
    with contextlib.suppress(OSError):  # the client may be gone already
        raw = stream.get_extra_info("socket")
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, KERNEL_BUFFER_BYTES)


class _Stream(asyncio.Protocol):
    def __init__(self, accept: Accept, unsent_bytes_max: int, peer: Peer) -> None:
        self._accept, self._peer = accept, peer
        self._unsent_bytes_max = unsent_bytes_max

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        stream = cast(asyncio.Transport, transport)
        limit_stream(stream, self._unsent_bytes_max)
        peer = self._peer
        self._connection = self._accept(cast(Transport, _Socket(stream, peer)), peer.address)

    def data_received(self, data: bytes) -> None:
        self._connection.receive(data)

    def pause_writing(self) -> None:
        self._connection.drop("slow_reader", f"{self._unsent_bytes_max} bytes were left unread")

    def eof_received(self) -> None:
        self._connection.drop("closed")

    def connection_lost(self, _error: Exception | None) -> None:
        self._connection.drop("closed")


def stream_protocol(server: Acceptor, accept: Accept) -> Wire:
    """What a listener needs to serve a TCP wire whose connections ``accept`` makes."""

    def attach(direct: DirectSocket, peer: Peer) -> Receiver:
        connection = accept(direct, peer.address)
        connection.fast_path = direct
        return connection

    return Wire(functools.partial(_Stream, accept, server.settings.unsent_bytes_max), attach)
