"""WebSocket's framing in compiled code, for the one kind of frame that play consists of.

That is a whole binary message in one frame. A read with anything else in it, valid or not, is left
untouched for picows, so RFC 6455's refusals are made in one place.
"""

from ....kernel import U8, kernel
from .reading import Batch
from .table import Sockets

HEADER_BYTES_MAX = 10
"""Of a server's frame."""
_WHOLE_BINARY = 0x82
_MASKED = 0x80
_MASK_BYTES = 4
_LENGTH_IN_2_BYTES, _LENGTH_IN_8_BYTES = 126, 127


@kernel
def put_header(out: U8, at: int, size: int) -> int:
    """Begin a message of ``size`` bytes. Returns where they go."""
    code, width = size, 0
    if size >= _LENGTH_IN_2_BYTES:
        code, width = (_LENGTH_IN_2_BYTES, 2) if size < 1 << 16 else (_LENGTH_IN_8_BYTES, 8)
    out[at], out[at + 1] = _WHOLE_BINARY, code
    for byte in range(width):
        out[at + 2 + byte] = size >> 8 * (width - 1 - byte) & 0xFF
    return at + 2 + width


@kernel
def _find_payload(data: U8, at: int, end: int) -> tuple[int, int]:
    """The start and size of a message's payload. The size is 0 for a frame of any other kind."""
    if end - at <= 2 + _MASK_BYTES or data[at] != _WHOLE_BINARY:
        return 0, 0
    start, size = at + 2 + _MASK_BYTES, data[at + 1] - _MASKED
    is_valid = 0 < size < _LENGTH_IN_2_BYTES
    if size == _LENGTH_IN_2_BYTES:
        start, size = start + 2, data[at + 2] << 8 | data[at + 3]
        is_valid = size >= _LENGTH_IN_2_BYTES
    return start, size if is_valid and start + size <= end else 0


@kernel
def _is_all_messages(data: U8, at: int, end: int) -> bool:
    while at < end:
        start, size = _find_payload(data, at, end)
        if size == 0:
            return False
        at = start + size
    return True


@kernel
def _unmask(data: U8, at: int, end: int) -> int:
    """Put the payloads end to end from ``at``. Returns where they end."""
    out = at
    while at < end:
        start, size = _find_payload(data, at, end)
        mask = (
            data[start - 4] | data[start - 3] << 8 | data[start - 2] << 16 | data[start - 1] << 24
        )
        for byte in range(size):
            data[out + byte] = data[start + byte] ^ mask >> 8 * (byte & 3) & 0xFF
        at, out = start + size, out + size
    return out


@kernel
def unmask_reads(sockets: Sockets, batch: Batch) -> None:
    for read in range(batch.count):
        start, end = batch.start[read], batch.end[read]
        may_begin = sockets.between_messages[batch.descriptor[read]]
        if may_begin and _is_all_messages(batch.data, start, end):
            batch.end[read], batch.is_framed[read] = _unmask(batch.data, start, end), 0
