"""What a bot's bytes travel in, besides TCP: TLS, WebSocket, or one inside the other. No I/O."""

import base64
import os
import ssl
from typing import Protocol

from ....protocol import ProtocolError

_RECORD_BYTES_MAX = 1 << 14
_HEAD_BYTES_MAX = 1 << 14
_WHOLE_BINARY, _CLOSE, _MASKED = 0x82, 0x88, 0x80
_LENGTH_BYTES = {126: 2, 127: 8}
"""By the code that stands in place of a longer length."""


class Wrapping(Protocol):
    def wrap(self, data: bytes) -> bytes:
        """What to send now. During a handshake that is its next step, and ``data`` waits."""

    def unwrap(self, data: bytes) -> bytes:
        """Take bytes, cut anywhere. Raises ProtocolError."""

    @property
    def has_output(self) -> bool:
        """Whether ``wrap`` has something to send, even if it is given nothing."""


class Tls:
    def __init__(self, context: ssl.SSLContext, host: str) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_hostname=host)
        self._waiting: bytes | None = b""
        self.unwrap(b"")

    @property
    def has_output(self) -> bool:
        return self._outgoing.pending > 0

    def wrap(self, data: bytes) -> bytes:
        if self._waiting is not None:
            self._waiting += data
        elif data:
            self._session.write(data)
        return self._outgoing.read()

    def unwrap(self, data: bytes) -> bytes:
        self._incoming.write(data)
        session, records = self._session, []
        try:
            if self._waiting is not None:
                session.do_handshake()
                session.write(self._waiting)
                self._waiting = None
            while self._incoming.pending and (record := session.read(_RECORD_BYTES_MAX)):
                records.append(record)
        except (ssl.SSLWantReadError, ssl.SSLZeroReturnError):
            pass
        except ssl.SSLError as error:
            raise ProtocolError("tls", str(error)) from None
        return b"".join(records)


class WebSocket:
    """It follows what a Truestep server sends: whole binary messages, and a close."""

    def __init__(self, address: str) -> None:
        self._request = (
            f"GET / HTTP/1.1\r\nHost: {address}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
            f"Sec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}\r\n"
            "Sec-WebSocket-Version: 13\r\n\r\n"
        ).encode()
        self._is_open = False
        self._waiting = self._unread = b""

    @property
    def has_output(self) -> bool:
        return bool(self._waiting if self._is_open else self._request)

    def wrap(self, data: bytes) -> bytes:
        if not self._is_open:
            request, self._request, self._waiting = self._request, b"", self._waiting + data
            return request
        data, self._waiting = self._waiting + data, b""
        return data and _masked_frame(data)

    def unwrap(self, data: bytes) -> bytes:
        data, at, payloads = self._unread + data, 0, []
        if not self._is_open:
            at = self._read_answer(data)
        while self._is_open and at + 2 <= len(data):
            start, size = at + 2, data[at + 1]
            if size in _LENGTH_BYTES:
                start += _LENGTH_BYTES[size]
                size = int.from_bytes(data[at + 2 : start])
            if start + size > len(data):
                break
            if data[at] == _WHOLE_BINARY:
                payloads.append(data[start : start + size])
            elif data[at] != _CLOSE:  # which the end of the stream will follow
                raise ProtocolError("malformed", f"a WebSocket frame begins with {data[at]:#x}")
            at = start + size
        self._unread = data[at:]
        return b"".join(payloads)

    def _read_answer(self, data: bytes) -> int:
        """Returns where the answer to the upgrade ends; 0 until all of it has come."""
        head, end, _ = data.partition(b"\r\n\r\n")
        if not end and len(data) < _HEAD_BYTES_MAX:
            return 0
        if not head.startswith(b"HTTP/1.1 101 "):
            raise ProtocolError("upgrade_refused", "")
        self._is_open = True
        return len(head) + len(end)


def _masked_frame(data: bytes) -> bytes:
    size, mask = len(data), os.urandom(4)
    code = size if size < 126 else 126 if size < 1 << 16 else 127
    length = size.to_bytes(_LENGTH_BYTES[code]) if code in _LENGTH_BYTES else b""
    masked = int.from_bytes(data) ^ int.from_bytes((mask * (size // 4 + 1))[:size])
    return bytes((_WHOLE_BINARY, _MASKED | code)) + length + mask + masked.to_bytes(size)


class Nested:
    def __init__(self, inner: Wrapping, outer: Wrapping) -> None:
        self._inner, self._outer = inner, outer

    @property
    def has_output(self) -> bool:
        return self._inner.has_output or self._outer.has_output

    def wrap(self, data: bytes) -> bytes:
        return self._outer.wrap(self._inner.wrap(data))

    def unwrap(self, data: bytes) -> bytes:
        return self._inner.unwrap(self._outer.unwrap(data))
