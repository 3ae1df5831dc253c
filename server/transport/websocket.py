"""The native protocol over WebSocket: the same bytes as over TCP, in binary messages.

A client may cut its stream into messages anywhere. Each of the server's holds whole frames.
picows parses frames, and leaves several of RFC 6455's rules to its user; those are kept here.
On a direct socket, compiled code takes the ordinary messages, and picows still gets all else.
"""

import asyncio
import functools
import logging
from collections.abc import Callable, Collection, Iterable
from http import HTTPStatus
from typing import Any, cast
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

from .direct.sockets import DirectSocket, Wire
from .interface import CLOSE_WAIT_S, MESSAGE_COST_BYTES, Acceptor, FastPath, Receiver, Transport
from .listening import Peer, is_loopback
from .proxies import FORWARDED_FOR
from .stream import limit_stream

MESSAGE_BYTES_MAX = 1 << 16
"""A larger WebSocket frame closes the connection with code 1009, on its header alone."""
_READ_BUFFER_BYTES = 2_048
_DATA = (WSMsgType.BINARY, WSMsgType.CONTINUATION)
_VERSION = "13"
_CLOSE_CODES = (range(1_000, 1_004), range(1_007, 1_015), range(3_000, 5_000))
"""Those that may be sent."""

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
    __slots__ = ("_transport", "close_code", "local_address", "write")

    def __init__(self, transport: WSTransport, local_address: str) -> None:
        self._transport, self.local_address = transport, local_address
        self.close_code = WSCloseCode.OK
        self.write: Callable[[bytes], object] = functools.partial(transport.send, WSMsgType.BINARY)

    def close(self) -> None:
        transport = self._transport
        if transport.is_disconnected:
            return
        transport.send_close(self.close_code)
        transport.disconnect()
        if not isinstance(stream := transport.underlying_transport, _DirectStream):
            asyncio.get_running_loop().call_later(CLOSE_WAIT_S, stream.abort)


class _DirectStream(asyncio.Transport):
    """A direct socket as picows takes it, and picows as that socket's ``Receiver``."""

    __slots__ = ("_protocol", "direct", "fast_path")

    def __init__(self, direct: DirectSocket, protocol: WSProtocol) -> None:
        super().__init__({"socket": direct.socket})
        self.direct, self._protocol = direct, protocol
        self.fast_path: FastPath | None = None
        protocol.connection_made(self)

    def get_write_buffer_size(self) -> int:
        """Never 0, or picows would write to the descriptor itself, ahead of the batch."""
        return 1

    def write(self, data: Any) -> None:
        self.direct.write(data)

    def writelines(self, list_of_data: Iterable[Any]) -> None:
        self.direct.write(b"".join(list_of_data))

    def close(self) -> None:
        if self.direct.outlet:
            self.direct.close()
            asyncio.get_running_loop().call_soon(self._protocol.connection_lost, None)
            del self._protocol

    def receive(self, data: bytes) -> None:
        protocol, left = self._protocol, memoryview(data)
        while left and self.direct.outlet:
            room = protocol.get_buffer(-1)
            size = min(len(room), len(left))
            room[:size], left = left[:size], left[size:]
            if client := protocol.listener:
                client.is_between_messages = False
            protocol.buffer_updated(size)
        if protocol.transport.is_close_frame_sent:
            self.drop("closed")
        elif client := protocol.listener:
            self.direct.note_websocket_state(client.is_between_messages)

    def drop(self, reason: str, detail: str = "") -> None:
        client = self._protocol.listener if self.direct.outlet else None
        if reason == "closed":  # so that no close frame is sent
            self.close()
        if client:
            client.connection.drop(reason, detail)
        self.close()


class _Client(WSListener):
    def __init__(self, server: Acceptor, peer: Peer) -> None:
        self._server, self._peer = server, peer
        self._in_message = False
        self.is_between_messages = False
        """Whether the latest frame ended a message, with no byte after it."""
        self._controls_left = 0
        self._controls_since_ms = -1_000

    def on_ws_connected(self, transport: WSTransport) -> None:
        peer, stream = self._peer, transport.underlying_transport
        self._socket = _Socket(transport, peer.local_address)
        self.connection = self._server.connect(cast(Transport, self._socket), peer.address)
        if isinstance(stream, _DirectStream):
            self.connection.fast_path = stream.direct
            stream.direct.start_websocket(self.connection)
        else:
            limit_stream(stream, self._server.settings.unsent_bytes_max)

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        kind, connection = frame.msg_type, self.connection
        if transport.is_close_frame_sent:  # picows reads on for a moment after a fault
            connection.drop("closed")
        elif fault := self._follow(frame):
            self._fail(WSCloseCode.PROTOCOL_ERROR, fault)
        elif kind in _DATA and frame.payload_size:
            connection.receive(frame.get_payload_as_bytes())
        elif kind == WSMsgType.CLOSE:
            connection.drop("closed")
        elif kind == WSMsgType.TEXT:
            self._fail(WSCloseCode.UNSUPPORTED_DATA, "messages must be binary, not text")
        elif not self._may_send_control():
            connection.drop("flood", "sent too many pings or empty messages")
        elif kind == WSMsgType.PING:
            transport.send_pong(frame.get_payload_as_bytes())
        self.is_between_messages = not (self._in_message or frame.tail_size)

    def _follow(self, frame: WSFrame) -> str:
        """Keep track of fragments. Returns the rule that the frame breaks, if any."""
        kind = frame.msg_type
        if frame.rsv1 or frame.rsv2 or frame.rsv3:
            return "a frame has a reserved bit set"
        if kind in _DATA:
            if (kind == WSMsgType.CONTINUATION) != self._in_message:
                return "a frame must be a continuation exactly when a message is unfinished"
            self._in_message = not frame.fin
        elif kind == WSMsgType.CLOSE and frame.payload_size:
            code = int.from_bytes(frame.get_payload_as_bytes()[:2])
            if not any(code in allowed for allowed in _CLOSE_CODES):
                return f"the close code {code} may not be sent"
        return ""

    def _fail(self, code: WSCloseCode, detail: str) -> None:
        self._socket.close_code = code
        self.connection.drop("malformed", detail)

    def _may_send_control(self) -> bool:
        """Frames that carry no data escape the connection's flood limit, so have their own."""
        if (now_ms := self._server.clock()) - self._controls_since_ms >= 1_000:
            self._controls_since_ms = now_ms
            self._controls_left = self._server.settings.flood_bytes_per_s // MESSAGE_COST_BYTES
        self._controls_left -= 1
        return self._controls_left >= 0

    def pause_writing(self) -> None:
        limit = self._server.settings.unsent_bytes_max
        self.connection.drop("slow_reader", f"{limit} bytes were left unread")

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self.connection.drop("closed")


def _pick_from_lists(request: WSUpgradeRequest) -> None:
    """Two headers are lists, such as Firefox's ``keep-alive, Upgrade``; picows takes one word."""
    for name, wanted in (("Connection", "upgrade"), ("Upgrade", "websocket")):
        words = ",".join(request.headers.getall(name, [])).lower().split(",")
        if wanted in map(str.strip, words):
            request.headers[name] = wanted


def _refusal(request: WSUpgradeRequest, origins: Collection[str]) -> WSUpgradeResponse | None:
    headers = request.headers
    if not origin_allowed(headers.get("Origin"), origins):
        cause = "This page's origin is not in the server's websocket.origins."
        return _error(HTTPStatus.FORBIDDEN, cause)
    for name in ("Host", "Sec-WebSocket-Key", "Sec-WebSocket-Version"):
        if len(headers.getall(name, [])) != 1:
            return _error(HTTPStatus.BAD_REQUEST, f"A WebSocket request has one {name} header.")
    if headers["Sec-WebSocket-Version"] != _VERSION:
        response = _error(HTTPStatus.UPGRADE_REQUIRED, f"The WebSocket version is {_VERSION}.")
        response.headers["Sec-WebSocket-Version"] = _VERSION
        return response
    return None


def _error(status: HTTPStatus, cause: str) -> WSUpgradeResponse:
    response = WSUpgradeResponse.create_error_response(status, f"{cause}\n".encode())
    return cast(WSUpgradeResponse, response)


def websocket_protocol(server: Acceptor, origins: Collection[str] = ()) -> Wire:
    """What a ``Listener`` needs to serve WebSocket clients, on any path."""

    def upgrade(
        peer: Peer, request: WSUpgradeRequest
    ) -> WSListener | WSUpgradeResponseWithListener:
        _pick_from_lists(request)
        refusal = _refusal(request, origins)
        if not (refusal or peer.follow(request.headers.getall(FORWARDED_FOR, []))):
            refusal = _error(HTTPStatus.TOO_MANY_REQUESTS, "This address has too many connections.")
        if refusal:
            return WSUpgradeResponseWithListener(refusal, None)
        return _Client(server, peer)

    def protocol(peer: Peer) -> Any:
        # picows's own server would accept sockets before the limits on addresses could see them.
        return WSProtocol(
            host_port=None,
            ws_path=None,
            is_client_side=False,
            ws_listener_factory=functools.partial(upgrade, peer),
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

    def attach(direct: DirectSocket, peer: Peer) -> Receiver:
        return _DirectStream(direct, protocol(peer))

    return Wire(protocol, attach, is_websocket=True)
