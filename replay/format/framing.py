"""The envelope of a recording: a signature, then records that each carry two checksums.

A record's head has a checksum of its own, so a length can be trusted before its payload is read.
That is what tells a file that was cut short from one that was damaged. The envelope and the JSON
header stay the same in every format version, so any Truestep can say what a file is.
"""

import enum
import struct
from typing import NamedTuple

import xxhash
import zstandard

from ...limits import Limit, check_msgpack

SIGNATURE = b"\x89TRUESTEP\r\n\x1a"
MARKER = b"\xf7TSR"
"""Opens each record, so that a reader can find the next one after damage."""
PAYLOAD_BYTES_MAX = 1 << 30
"""Of one record, compressed or not. A writer refuses a larger one."""
PAYLOAD = Limit(PAYLOAD_BYTES_MAX, "bytes", 8)
HEADER = Limit(4 << 20, "bytes", 100)

_FIELDS = struct.Struct("<4sBqqIQ")
HEAD_BYTES = _FIELDS.size + 4


class RecordKind(enum.IntEnum):
    HEADER = 1
    MAP = 2
    SNAPSHOT = 3
    BLOCK = 4
    RESTART = 5
    """A snapshot that does not follow from what is before it: ticks were lost."""
    END = 6


class Head(NamedTuple):
    kind: int
    tick: int
    """The last tick that the file holds once this record is read."""
    utc_ms: int
    """When that tick was taken."""
    size: int
    checksum: int

    def matches(self, payload: bytes) -> bool:
        return xxhash.xxh3_64_intdigest(payload) == self.checksum


def frame(kind: RecordKind, tick: int, utc_ms: int, payload: bytes) -> bytes:
    """One whole record."""
    _check_size(len(payload))
    checksum = xxhash.xxh3_64_intdigest(payload)
    fields = _FIELDS.pack(MARKER, kind, tick, utc_ms, len(payload), checksum)
    return b"".join((fields, xxhash.xxh32_digest(fields), payload))


def parse_head(data: bytes) -> Head | None:
    """The head in ``HEAD_BYTES`` bytes, or None if they fail their checksum."""
    fields = data[: _FIELDS.size]
    if len(data) != HEAD_BYTES or xxhash.xxh32_digest(fields) != data[_FIELDS.size :]:
        return None
    head = Head(*_FIELDS.unpack(fields)[1:])
    return head if head.size <= PAYLOAD_BYTES_MAX else None


def _check_size(size: int) -> None:
    if not 0 <= size <= PAYLOAD_BYTES_MAX:
        raise ValueError(f"a record of {size:,} bytes is past the limit of {PAYLOAD_BYTES_MAX:,}")


def compress(data: bytes) -> bytes:
    _check_size(len(data))
    return zstandard.compress(data, 3)


def decompress(payload: bytes) -> bytes:
    """The msgpack in one Zstandard frame, safe to decode. Raises LimitError, or ValueError."""
    try:
        size = zstandard.frame_content_size(payload)
        PAYLOAD.check(f"a record that unpacks to {size:,} bytes", size)
        data = zstandard.decompress(payload)
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from None
    check_msgpack("a record", data)
    return data
