"""One direction of a classic connection: bytes to packets, and packets to bytes.

A reader gives the same packets however its stream is cut, also across a change of key. The one
exception is in ``Reader._is_sequence_byte``. It holds less than one packet between calls.
"""

import re
from collections.abc import Callable, Iterator

from ..native.framing import ProtocolError
from . import packets
from .dialect import Dialect
from .packets import Packet
from .sizes import INCOMPLETE, UNSEQUENCED
from .xtea import BLOCK_BYTES, Cipher

_FIRST_SEQUENCE_BYTE = 0xAF
_LOGINS = {kind.HEADER for kind in (packets.PasswordLogin, packets.AuthLogin, packets.KeyLogin)}
_NOT_FILLER = re.compile(rb"[^\0]")

Outgoing = Packet | bytes
"""A packet, or a server's packets that are packed already."""


def _has_sequence_byte(header: int, pong_has_one: bool) -> bool:
    return pong_has_one if header == packets.Pong.HEADER else header not in UNSEQUENCED


class Reader:
    def __init__(self, dialect: Dialect, *, from_client: bool, fights: bool = False) -> None:
        """With ``fights``, it also decodes hits and ownership."""
        self._sizes, self._layouts = dialect.sizes(from_client), dialect.layouts(from_client)
        if from_client:
            self._kinds = packets.ALL_FROM_CLIENT if fights else packets.FROM_CLIENT
        else:
            self._kinds = packets.ALL_FROM_SERVER if fights else packets.FROM_SERVER
        self._from_client = from_client
        self._sequence = dialect.sequence if from_client else False
        """None until the byte after the first login has shown it."""
        self._pong_sequence = dialect.pong_sequence
        self._in_doubt = 0
        """The header of the packet last given, if the next byte may be its sequence byte."""
        self.cipher: Cipher | None = None
        self._undecrypted = b""
        self._data = b""
        self._at = 0

    def set_key(self, key: bytes) -> None:
        """Decrypt with this key from the first block after the packet last given."""
        rest = self._data[self._at :]
        if self.cipher is not None:
            padding = len(rest) % BLOCK_BYTES
            rest = self.cipher.encrypt(rest[padding:]) + self._undecrypted
        self.cipher, self._undecrypted, self._data, self._at = Cipher(key), b"", b"", 0
        self._take(rest)

    def _take(self, data: bytes) -> None:
        if self.cipher is not None:
            data = self._undecrypted + data
            whole = len(data) - len(data) % BLOCK_BYTES
            data, self._undecrypted = self.cipher.decrypt(data[:whole]), data[whole:]
        self._data, self._at = self._data[self._at :] + data, 0

    @property
    def is_between_packets(self) -> bool:
        """Whether it holds nothing, so that the next whole packets may be read elsewhere."""
        return not (self._at < len(self._data) or self._undecrypted or self._in_doubt)

    @property
    def has_sequence_bytes(self) -> bool:
        return bool(self._sequence)

    def discard(self) -> bytes:
        """Forget and return what has not been read, as after an error or a gap."""
        rest, self._data, self._at = self._data[self._at :], b"", 0
        return rest

    def frames(
        self, data: bytes, skip: Callable[[bytes, int], int] | None = None
    ) -> Iterator[bytes]:
        """Yield each whole packet's bytes, without filler or sequence byte.

        ``skip`` takes a buffer and a packet's offset, and gives the offset of the next that is
        wanted. Raises ProtocolError at a packet that cannot be sized.
        """
        self._take(data)
        while self._at < len(self._data):
            data, at = self._data, self._at
            header = data[at]
            if self._in_doubt:
                self._settle_doubt(came_with_packet=False)
                continue
            if skip is not None and (wanted := skip(data, at)) > at:
                self._at = wanted
                continue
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
            pong_has_one = self._pong_sequence or self.cipher is not None
            if self._sequence and _has_sequence_byte(header, pong_has_one):
                end += 1
            if size == INCOMPLETE or end > len(data):
                return
            self._at = end
            if self._sequence is None and header in _LOGINS:
                self._in_doubt = header
                if end < len(data):  # now, since a change of key drops the rest of the block
                    self._settle_doubt(came_with_packet=True)
            elif self._sequence and header == packets.Pong.HEADER and not pong_has_one:
                self._in_doubt = header
            yield data[at : at + size]

    def _settle_doubt(self, *, came_with_packet: bool) -> None:
        found = self._is_sequence_byte(came_with_packet)
        if self._in_doubt == packets.Pong.HEADER:
            self._pong_sequence = found
        else:
            self._sequence = found
        self._at += found
        self._in_doubt = 0

    def _is_sequence_byte(self, came_with_login: bool) -> bool:
        """The stock table begins with a byte that is no header. Other sequences may begin with
        one, but a client waits after its login, so a lone byte in the same read begins no packet.
        """
        byte, after = self._data[self._at], self._data[self._at + 1 :]
        if self.cipher is not None and byte != packets.Select.HEADER:  # whose slot is a zero
            after = after.lstrip(b"\0")
        return byte != 0 and (byte not in self._sizes or (came_with_login and not after))

    def _unknown(self, header: int) -> ProtocolError:
        detail = f"no packet has the header {header}"
        if header == _FIRST_SEQUENCE_BYTE and self._from_client and not self._sequence:
            detail += "; this client seems to send sequence bytes, so turn classic.sequence on"
        return ProtocolError("unknown_header", detail)

    def decode(self, frame: bytes) -> Packet | None:
        """A frame's packet, or None if only its size is known."""
        kind = self._kinds.get(frame[0])
        return kind.unpack(frame, self._layouts.get(frame[0])) if kind else None

    def packets(self, data: bytes) -> Iterator[Packet]:
        """Yield the packets whose fields are known, and skip the others."""
        for frame in self.frames(data):
            if (packet := self.decode(frame)) is not None:
                yield packet


class Writer:
    """A client's writer sends zeros as sequence bytes, which Truestep's server accepts."""

    def __init__(self, dialect: Dialect, *, from_client: bool) -> None:
        self._layouts = dialect.layouts(from_client)
        self._sequence = dialect.sequence and from_client
        self._pong_sequence = dialect.pong_sequence
        self.cipher: Cipher | None = None
        self._sealed = b""
        self._open: list[bytes] = []

    def set_key(self, key: bytes) -> None:
        """Encrypt what is added from now on with this key."""
        self._sealed, self.cipher = self.take(), Cipher(key)

    def add(self, packet: Outgoing) -> None:
        if isinstance(packet, bytes):
            self._open.append(packet)
            return
        self._open.append(packet.pack(self._layouts.get(packet.HEADER)))
        pong_has_one = self._pong_sequence or self.cipher is not None
        if self._sequence and _has_sequence_byte(packet.HEADER, pong_has_one):
            self._open.append(b"\0")

    def take(self) -> bytes:
        """All that has been added, ready for the socket."""
        data = b"".join(self._open)
        if data and self.cipher is not None:
            data = self.cipher.encrypt(data)
        data, self._sealed = self._sealed + data, b""
        self._open.clear()
        return data
