"""The native protocol over WebSocket: the same bytes as over TCP, in binary messages.

A client may cut its stream into messages anywhere. Each of the server's holds whole frames.
"""

import asyncio
import functools
import logging
from collections.abc import Callable, Collection
from http import HTTPStatus
from typing import cast
from urllib.parse import urlsplit

from picows import (
    WSAutoPingStrategy,
    WSCloseCode,
    WSFrame,
    WSListener,
    WSMsgType,
    WSTransport,
    WSUpgradeRequest,
    WSUpgradeResponse,
    WSUpgradeResponseWithListener,
)
from picows.picows import WSProtocol  # type: ignore[attr-defined]

from .interface import CLOSE_WAIT_S, MESSAGE_COST_BYTES, Acceptor, Transport
from .listening import MakeProtocol, is_loopback
from .stream import limit_stream

MESSAGE_BYTES_MAX = 1 << 16
"""A larger WebSocket frame closes the connection with code 1009, on its header alone."""
_READ_BUFFER_BYTES = 2_048
_DATA = (WSMsgType.BINARY, WSMsgType.CONTINUATION)

# A client's bad handshake is not logged; only the library's own exceptions are.
_library_logger = logging.LoggerAdapter(logging.getLogger("truestep.server.picows"))
_library_logger.logger.addFilter(lambda record: record.exc_info is not None)


def origin_allowed(origin: str | None, origins: Collection[str]) -> bool:
    """Whether a page may connect. With no list, only pages served from loopback may.

    A program that is not a browser sends no origin, and could send any, so it is let in.
    """
    if origin is None or "*" in origins:
        return True
    if origins:
        return origin.lower() in (allowed.lower().rstrip("/") for allowed in origins)
    try:
        return is_loopback(urlsplit(origin).hostname or "")
    except ValueError:
        return False


class _Socket:
    __slots__ = ("_transport", "write")

    def __init__(self, transport: WSTransport) -> None:
        self._transport = transport
        self.write: Callable[[bytes], object] = functools.partial(transport.send, WSMsgType.BINARY)

    def close(self) -> None:
        transport = self._transport
        if transport.is_disconnected:
            return
        transport.send_close(WSCloseCode.OK)
        transport.disconnect()
        asyncio.get_running_loop().call_later(CLOSE_WAIT_S, transport.underlying_transport.abort)


class _Client(WSListener):
    def __init__(self, server: Acceptor) -> None:
        self._server = server
        self._controls_left = 0
        self._controls_since_ms = -1_000

    def on_ws_connected(self, transport: WSTransport) -> None:
        stream = transport.underlying_transport
        address = limit_stream(stream, self._server.settings.unsent_bytes_max)
        self._connection = self._server.connect(cast(Transport, _Socket(transport)), address)

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        kind, connection = frame.msg_type, self._connection
        if kind in _DATA and frame.payload_size:
            connection.receive(frame.get_payload_as_bytes())
        elif kind == WSMsgType.CLOSE:
            connection.drop("closed")
        elif kind == WSMsgType.TEXT:
            connection.drop("malformed", "messages must be binary, not text")
        elif not self._may_send_control():
            connection.drop("flood", "sent too many pings or empty messages")
        elif kind == WSMsgType.PING:
            transport.send_pong(frame.get_payload_as_bytes())

    def _may_send_control(self) -> bool:
        """Frames that carry no data escape the connection's flood limit, so have their own."""
        if (now_ms := self._server.clock()) - self._controls_since_ms >= 1_000:
            self._controls_since_ms = now_ms
            self._controls_left = self._server.settings.flood_bytes_per_s // MESSAGE_COST_BYTES
        self._controls_left -= 1
        return self._controls_left >= 0

    def pause_writing(self) -> None:
        limit = self._server.settings.unsent_bytes_max
        self._connection.drop("slow_reader", f"{limit} bytes were left unread")

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self._connection.drop("closed")


def websocket_protocol(server: Acceptor, origins: Collection[str] = ()) -> MakeProtocol:
    """What a ``Listener`` needs to serve WebSocket clients, on any path."""

    def upgrade(request: WSUpgradeRequest) -> WSListener | WSUpgradeResponseWithListener:
        if origin_allowed(request.headers.get("Origin"), origins):
            return _Client(server)
        cause = b"This page's origin is not in the server's websocket.origins.\n"
        refusal = WSUpgradeResponse.create_error_response(HTTPStatus.FORBIDDEN, cause)
        return WSUpgradeResponseWithListener(refusal, None)

    # picows's own server would accept sockets before the limits on addresses could see them.
    return functools.partial(
        WSProtocol,
        host_port=None,
        ws_path=None,
        is_client_side=False,
        ws_listener_factory=upgrade,
        logger=_library_logger,
        disconnect_on_exception=True,
        websocket_handshake_timeout=server.settings.handshake_ms / 1000,
        enable_auto_ping=False,
        auto_ping_idle_timeout=0,
        auto_ping_reply_timeout=0,
        auto_ping_strategy=WSAutoPingStrategy.PING_WHEN_IDLE,
        enable_auto_pong=False,
        max_frame_size=MESSAGE_BYTES_MAX,
        extra_headers=None,
        read_buffer_init_size=_READ_BUFFER_BYTES,
    )
