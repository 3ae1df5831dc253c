"""Frames: a little-endian 32-bit length, then one msgpack message. No I/O."""

import contextlib
import re
import typing

import msgspec

from ..messages import ClientMessage, GameMessage, Message, ServerMessage

PREFIX_BYTES = 4
CLIENT_FRAME_BYTES_MAX = 4_096
SERVER_FRAME_BYTES_MAX = 1 << 22
VALUE_DEPTH_MAX = 64
"""Arrays and maps within one another, in the value of a client's GameMessage."""

_encode = msgspec.msgpack.Encoder().encode
_client_decoder = msgspec.msgpack.Decoder(ClientMessage)
_server_decoder = msgspec.msgpack.Decoder(ServerMessage)
_tag_decoder = msgspec.msgpack.Decoder(list[msgspec.Raw])
_SERVER_TAGS = {_encode(kind.__struct_config__.tag) for kind in typing.get_args(ServerMessage)}
_CLIENT_KINDS = {
    _encode(kind.__struct_config__.tag): kind for kind in typing.get_args(ClientMessage)
}
_FIELD_PATH = re.compile(r" - at `\$\[(\d+)\].*")
_DECODING_ERRORS = (ValueError, RecursionError, TypeError, OverflowError, IndexError)
_DETAIL_CHARS_MAX = 200
_SCALARS = frozenset({type(None), bool, int, float, str, bytes})


class ProtocolError(Exception):
    """The peer broke the protocol. ``reason`` is one word for the Bye message and for metrics."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = detail


def encode(message: Message) -> bytes:
    """A message as a whole frame."""
    body = _encode(message)
    return len(body).to_bytes(PREFIX_BYTES, "little") + body


def decode_client(frame: bytes) -> ClientMessage:
    """The message in a client's frame. Raises ProtocolError if it is not one."""
    try:
        message: ClientMessage = _client_decoder.decode(frame[PREFIX_BYTES:])
    except _DECODING_ERRORS as error:
        detail = _name_the_field(frame[PREFIX_BYTES:], str(error))
        raise ProtocolError("malformed", detail[:_DETAIL_CHARS_MAX]) from None
    if isinstance(message, GameMessage):
        _check_plain(message.value)
    return message


def _check_plain(value: object) -> None:
    """Whatever a client may send, a game must be able to keep in its saved data."""
    level = [value]
    for _ in range(VALUE_DEPTH_MAX + 1):
        containers = [each for each in level if type(each) not in _SCALARS]
        if not containers:
            return
        level = []
        for each in containers:
            if not isinstance(each, list | tuple | dict):
                raise ProtocolError("malformed", "GameMessage.value: it holds an extension type")
            level += [*each, *each.values()] if isinstance(each, dict) else each
    detail = f"GameMessage.value: it is nested more than {VALUE_DEPTH_MAX} deep"
    raise ProtocolError("malformed", detail)


def _name_the_field(body: bytes, complaint: str) -> str:
    """msgspec gives a place in the array, where the client's author knows a message's field."""
    with contextlib.suppress(KeyError, *_DECODING_ERRORS):
        kind = _CLIENT_KINDS[bytes(_tag_decoder.decode(body)[0])]
        if path := _FIELD_PATH.search(complaint):
            field = kind.__struct_fields__[int(path[1]) - 1]
            return f"{kind.__name__}.{field}: {complaint[: path.start()]}"
        return f"{kind.__name__}: {complaint}"
    return complaint


def decode_server(frame: bytes) -> ServerMessage | None:
    """The message in a server's frame, or None if it is of a kind added since this release."""
    body = frame[PREFIX_BYTES:]
    try:
        try:
            message: ServerMessage = _server_decoder.decode(body)
        except msgspec.ValidationError:
            if bytes(_tag_decoder.decode(body)[0]) in _SERVER_TAGS:
                raise
            return None
    except _DECODING_ERRORS as error:
        raise ProtocolError("malformed", str(error)[:_DETAIL_CHARS_MAX]) from None
    return message


class FrameSplitter:
    """Cuts a stream into whole frames, however it arrives."""

    __slots__ = ("_frame_bytes_max", "pending")

    def __init__(self, frame_bytes_max: int) -> None:
        self._frame_bytes_max = frame_bytes_max
        self.pending = b""
        """The start of a frame whose end has yet to come."""

    def feed(self, data: bytes) -> typing.Iterator[bytes]:
        """Yield each frame, prefix included. An oversized one is refused on its prefix alone."""
        data = self.pending + data
        start = 0
        self.pending = b""
        while len(data) - start >= PREFIX_BYTES:
            size = int.from_bytes(data[start : start + PREFIX_BYTES], "little")
            if size > self._frame_bytes_max:
                detail = f"a frame of {size} bytes is over the limit of {self._frame_bytes_max}"
                raise ProtocolError("oversized", detail)
            end = start + PREFIX_BYTES + size
            if end > len(data):
                break
            yield data[start:end]
            start = end
        self.pending = data[start:]
