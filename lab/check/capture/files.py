"""The TCP segments in a pcap or pcapng file, which may be gzipped."""

import contextlib
import gzip
import ipaddress
import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import dpkt

from ....errors import InputError
from ....limits import LimitError
from . import pcapng

FRAME_BYTES_MAX = 1 << 24
GZIP_RATIO_MAX = 100
UNPACKED_BYTES_ALLOWED = 16 << 20
"""A gzipped file may unpack to this much, or to ``GZIP_RATIO_MAX`` times its size."""
_PCAP = {
    magic.to_bytes(4, order) for magic in (0xA1B2C3D4, 0xA1B23C4D) for order in ("big", "little")
}
_GZIP = b"\x1f\x8b"
_SUFFIXES = {".pcap", ".pcapng", ".cap"}
_DAMAGE = (dpkt.Error, ValueError, IndexError, struct.error, EOFError, zlib.error, OSError)


class End(NamedTuple):
    address: bytes
    port: int

    def __str__(self) -> str:
        return f"{ipaddress.ip_address(self.address)}:{self.port}"


class Segment(NamedTuple):
    frame: int
    """Counting from 1, as Wireshark does."""
    time_ms: int
    source: End
    target: End
    seq: int
    ack: int | None
    opens: bool
    closes: bool
    data: bytes
    size: int
    """More than the length of ``data`` where the capture cut the frame short."""


class DamagedError(Exception):
    """The file cannot be read beyond this point. What came before it stands."""


def _bare_ip(data: bytes) -> Any:
    return dpkt.ip.IP(data) if data[0] >> 4 == 4 else dpkt.ip6.IP6(data)


_LINKS: dict[int, Callable[[bytes], Any]] = {
    1: lambda data: dpkt.ethernet.Ethernet(data).data,
    113: lambda data: dpkt.sll.SLL(data).data,
    276: lambda data: dpkt.sll2.SLL2(data).data,
    **dict.fromkeys((0, 108), lambda data: _bare_ip(data[4:])),  # BSD's and Windows' loopback
    **dict.fromkeys((12, 14, 101, 228, 229), _bare_ip),
}
"""By link type, what takes the network packet out of a frame."""


class _Bounded:
    """A file that refuses the huge read that a damaged length asks for."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        if not 0 <= size <= FRAME_BYTES_MAX:
            raise ValueError(f"a frame claims {size} bytes")
        data = self._file.read(size)
        if 0 < len(data) < size:
            raise EOFError("it ends in the middle of a frame")
        return data


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        is_packed = file.read(2) == _GZIP
    return cast(IO[bytes], gzip.open(path)) if is_packed else path.open("rb")


def _magic(path: Path) -> bytes:
    try:
        with _open(path) as file:
            return file.read(4)
    except _DAMAGE:
        return b""


def is_capture(path: Path) -> bool:
    """By its first bytes or, so that a damaged one is called that, by its name."""
    return path.is_file() and (
        _magic(path) in (pcapng.MAGIC, *_PCAP) or path.suffix.lower() in _SUFFIXES
    )


def read_segments(path: Path) -> Iterator[Segment]:
    """Raises InputError if the file is no capture, and DamagedError where it stops being one."""
    magic = _magic(path)
    if magic not in (pcapng.MAGIC, *_PCAP):
        raise InputError(f"{path} cannot be read as a pcap or pcapng file")
    _check_unpacked_size(path)
    number, link_types = 0, set()
    with _open(path) as file:
        bounded = _Bounded(file)
        frames = pcapng.read_frames(bounded.read) if magic == pcapng.MAGIC else _frames(bounded)
        try:
            for number, (time_ms, link_type, data) in enumerate(frames, 1):
                if link_type is not None:
                    link_types.add(link_type)
                    unwrap = _LINKS.get(link_type)
                    if unwrap and (segment := _segment(number, time_ms, unwrap, data)):
                        yield segment
        except _DAMAGE as error:
            if not number:
                raise InputError(f"{path} has a damaged header or first frame: {error}") from None
            raise DamagedError(f"the file is damaged after frame {number}: {error}") from None
    if link_types and link_types.isdisjoint(_LINKS):
        raise InputError(
            f"{path} has the link type {min(link_types)}; capture on Ethernet, on loopback,"
            " or on Linux's 'any' device"
        )


def _check_unpacked_size(path: Path) -> None:
    """Before any frame is parsed, since parsing is many times slower than unpacking."""
    size_max = max(UNPACKED_BYTES_ALLOWED, GZIP_RATIO_MAX * path.stat().st_size)
    is_over = False
    with contextlib.suppress(*_DAMAGE), _open(path) as file:  # damage is reported where it is met
        is_over = file.seek(size_max) == size_max and bool(file.read(1))
    if is_over:
        raise LimitError(
            f"{path} unpacks to over the limit of {size_max:,} bytes for a file of its size;"
            " if it is a true capture, gunzip it first"
        )


def _frames(file: _Bounded) -> Iterator[pcapng.Frame]:
    """Those of a pcap file."""
    reader = dpkt.pcap.Reader(file)
    for time_s, data in reader:
        yield pcapng.Frame(round(time_s * 1000), reader.datalink(), data)


def _segment(
    frame: int, time_ms: int, unwrap: Callable[[bytes], Any], data: bytes
) -> Segment | None:
    """A frame that cannot be read is no segment, and so shows as a gap."""
    try:
        ip = unwrap(data)
    except Exception:  # dpkt raises all kinds on the malformed frames of other protocols
        return None
    if not isinstance(ip, dpkt.ip.IP | dpkt.ip6.IP6) or not isinstance(ip.data, dpkt.tcp.TCP):
        return None
    tcp, payload = ip.data, bytes(ip.data.data)
    stated = ip.len - 4 * ip.hl - 4 * tcp.off if isinstance(ip, dpkt.ip.IP) else 0
    return Segment(
        frame,
        time_ms,
        End(ip.src, tcp.sport),
        End(ip.dst, tcp.dport),
        tcp.seq,
        tcp.ack if tcp.flags & dpkt.tcp.TH_ACK else None,
        bool(tcp.flags & dpkt.tcp.TH_SYN),
        bool(tcp.flags & dpkt.tcp.TH_FIN),
        payload,
        max(stated, len(payload)),
    )
