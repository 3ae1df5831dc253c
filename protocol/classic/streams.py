"""One direction of a classic connection: bytes to packets, and packets to bytes.

A reader gives the same packets however its stream is cut, also across a change of key. It holds
less than one packet between calls.
"""

import re
from collections.abc import Iterator

from ..native.framing import ProtocolError
from . import packets
from .dialect import Dialect
from .packets import Packet
from .sizes import INCOMPLETE, UNSEQUENCED
from .xtea import BLOCK_BYTES, Cipher

_FIRST_SEQUENCE_BYTE = 0xAF
_NOT_FILLER = re.compile(rb"[^\0]")

Outgoing = Packet | bytes
"""A packet, or a server's packet that was packed once for many clients."""


def _has_sequence_byte(header: int, ciphered: bool) -> bool:
    return ciphered if header == packets.Pong.HEADER else header not in UNSEQUENCED


class Reader:
    def __init__(self, dialect: Dialect, *, from_client: bool) -> None:
        self._sizes = dialect.sizes(from_client)
        self._kinds = packets.FROM_CLIENT if from_client else packets.FROM_SERVER
        self._from_client = from_client
        self._sequence = dialect.sequence and from_client
        self._cipher: Cipher | None = None
        self._undecrypted = b""
        self._data = b""
        self._at = 0

    def set_key(self, key: bytes) -> None:
        """Decrypt with this key from the first block after the packet last given."""
        rest = self._data[self._at :]
        if self._cipher is not None:
            padding = len(rest) % BLOCK_BYTES
            rest = self._cipher.encrypt(rest[padding:]) + self._undecrypted
        self._cipher, self._undecrypted, self._data, self._at = Cipher(key), b"", b"", 0
        self._take(rest)

    def _take(self, data: bytes) -> None:
        if self._cipher is not None:
            data = self._undecrypted + data
            whole = len(data) - len(data) % BLOCK_BYTES
            data, self._undecrypted = self._cipher.decrypt(data[:whole]), data[whole:]
        self._data, self._at = self._data[self._at :] + data, 0

    def discard(self) -> bytes:
        """Forget and return what has not been read, as after an error or a gap."""
        rest, self._data, self._at = self._data[self._at :], b"", 0
        return rest

    def frames(self, data: bytes) -> Iterator[bytes]:
        """Yield each whole packet's bytes, without filler or sequence byte.

        Raises ProtocolError at a packet that cannot be sized.
        """
        self._take(data)
        while self._at < len(self._data):
            data, at = self._data, self._at
            header = data[at]
            if header == 0:
                found = _NOT_FILLER.search(data, at)
                self._at = found.start() if found else len(data)
                continue
            size = self._sizes.get(header)
            if size is None:
                raise self._unknown(header)
            if not isinstance(size, int):
                size = size(data, at)
            end = at + size
            if self._sequence and _has_sequence_byte(header, self._cipher is not None):
                end += 1
            if size == INCOMPLETE or end > len(data):
                return
            self._at = end
            yield data[at : at + size]

    def _unknown(self, header: int) -> ProtocolError:
        detail = f"no packet has the header {header}"
        if header == _FIRST_SEQUENCE_BYTE and self._from_client and not self._sequence:
            detail += "; this client seems to send sequence bytes, so turn classic.sequence on"
        return ProtocolError("unknown_header", detail)

    def decode(self, frame: bytes) -> Packet | None:
        """A frame's packet, or None if only its size is known."""
        kind = self._kinds.get(frame[0])
        return kind.unpack(frame) if kind else None

    def packets(self, data: bytes) -> Iterator[Packet]:
        """Yield the packets whose fields are known, and skip the others."""
        for frame in self.frames(data):
            if (packet := self.decode(frame)) is not None:
                yield packet


class Writer:
    """A client's writer sends zeros as sequence bytes, which Truestep's server accepts."""

    def __init__(self, dialect: Dialect, *, from_client: bool) -> None:
        overrides = dialect.overrides(from_client)
        self._widths = {h: size for h, size in overrides.items() if isinstance(size, int)}
        self._sequence = dialect.sequence and from_client
        self._cipher: Cipher | None = None
        self._sealed = b""
        self._open: list[bytes] = []

    def set_key(self, key: bytes) -> None:
        """Encrypt what is added from now on with this key."""
        self._sealed, self._cipher = self.take(), Cipher(key)

    def add(self, packet: Outgoing) -> None:
        if isinstance(packet, bytes):
            self._open.append(packet)
            return
        self._open.append(packet.pack(self._widths.get(packet.HEADER, 0)))
        if self._sequence and _has_sequence_byte(packet.HEADER, self._cipher is not None):
            self._open.append(b"\0")

    def take(self) -> bytes:
        """All that has been added, ready for the socket."""
        data = b"".join(self._open)
        if data and self._cipher is not None:
            data = self._cipher.encrypt(data)
        data, self._sealed = self._sealed + data, b""
        self._open.clear()
        return data
