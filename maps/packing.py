"""A map's sources as one string of bytes, for a recording to carry.

The layout is ``TSMP``, a u16 version, the 16-byte digest, a u16 size and the map's name in UTF-8,
then one Zstandard frame holding the stream of sources that the digest covers, and an end mark.
"""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

import zstandard

from ..errors import InputError
from ..limits import Limit, LimitError
from .sources import SOURCE_HEADER, SOURCE_NAME, Sources, size_limit

PACK_VERSION = 1
UNPACKED = Limit(8 << 30, "bytes", 8)
SOURCES_MAX = 300_000

_MAGIC = b"TSMP"
_HEADER = struct.Struct("<4sH16sH")


def compress_sources(sources: Sources) -> Iterator[bytes]:
    """The Zstandard frame, in pieces."""
    compressor = zstandard.ZstdCompressor().compressobj()
    yield from map(compressor.compress, sources.stream())
    yield compressor.compress(SOURCE_HEADER.pack(0, 0)) + compressor.flush()


def pack(name: str, digest: str, frame: bytes) -> bytes:
    encoded = name.encode(errors="replace")
    return _HEADER.pack(_MAGIC, PACK_VERSION, bytes.fromhex(digest), len(encoded)) + encoded + frame


def unpack(data: bytes, folder: Path) -> tuple[str, Sources]:
    """Write a pack's files into an empty folder; return the map's name and its sources."""
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise InputError("packed map: does not begin with TSMP")
    _, version, digest, name_size = _HEADER.unpack_from(data)
    if version != PACK_VERSION:
        raise InputError(f"packed map: has version {version}, and this reads {PACK_VERSION}")
    frame_at = _HEADER.size + name_size
    sources = Sources()
    try:
        for name, content in _read_sources(data[frame_at:]):
            path = sources.files[name] = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except zstandard.ZstdError as error:
        raise InputError(f"packed map: damaged ({error})") from None
    if sources.digest() != digest.hex():
        raise InputError("packed map: damaged (its files do not have its digest)")
    return data[_HEADER.size : frame_at].decode(errors="replace"), sources


def _read_sources(frame: bytes) -> Iterator[tuple[str, bytes]]:
    reader = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(frame))

    def take(size: int) -> bytes:
        if len(taken := reader.read(size)) < size:
            raise InputError("packed map: cut short")
        return taken

    for _ in range(SOURCES_MAX):
        name_size, size = SOURCE_HEADER.unpack(take(SOURCE_HEADER.size))
        if name_size == 0:  # the end mark
            return
        name = take(name_size).decode("latin-1")
        if not SOURCE_NAME.fullmatch(name):
            raise InputError(f"packed map: {name[:60]!r}, {size:,} bytes, is not a map's file")
        if size > size_limit(name):
            raise LimitError(
                f"packed map: {name!r}, {size:,} bytes, is not a map's file:"
                f" it is over the limit of {size_limit(name):,}"
            )
        UNPACKED.check("packed map", reader.tell() + size)
        yield name, take(size)
    raise InputError(f"packed map: over the limit of {SOURCES_MAX:,} files")
