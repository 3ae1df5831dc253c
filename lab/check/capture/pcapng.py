"""The frames of a pcapng file, each by its own interface's link type and clock.

dpkt parses the blocks. Its reader is not used, since it takes the first interface for all of them.
"""

import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from dpkt import pcapng

MAGIC = b"\n\r\r\n"
INTERFACES_MAX = 65_536

_BYTE_ORDERS = {b"\x1a\x2b\x3c\x4d": ">", b"\x4d\x3c\x2b\x1a": "<"}
_PARSERS = {
    pcapng.PCAPNG_BT_IDB: (pcapng.InterfaceDescriptionBlock, pcapng.InterfaceDescriptionBlockLE),
    pcapng.PCAPNG_BT_EPB: (pcapng.EnhancedPacketBlock, pcapng.EnhancedPacketBlockLE),
    pcapng.PCAPNG_BT_PB: (pcapng.PacketBlock, pcapng.PacketBlockLE),
}
_BLOCK_BYTES_MIN = 12


class Frame(NamedTuple):
    time_ms: int
    link_type: int | None
    """None for a frame that was saved without its time, and so cannot be judged."""
    data: bytes


class _Interface(NamedTuple):
    link_type: int
    units_per_s: int
    offset_s: int

    @classmethod
    def of(cls, block: Any, order: str) -> "_Interface":
        options = {option.code: option.data for option in block.opts}
        resolution = options.get(pcapng.PCAPNG_OPT_IF_TSRESOL, b"\6")[0]
        (offset_s,) = struct.unpack(
            f"{order}q", options.get(pcapng.PCAPNG_OPT_IF_TSOFFSET, bytes(8))
        )
        return cls(block.linktype, (2 if resolution & 128 else 10) ** (resolution & 127), offset_s)

    def frame(self, block: Any) -> Frame:
        units = block.ts_high << 32 | block.ts_low
        time_ms = (units * 1000 + self.units_per_s // 2) // self.units_per_s
        return Frame(self.offset_s * 1000 + time_ms, self.link_type, block.pkt_data)


def _blocks(read: Callable[[int], bytes]) -> Iterator[tuple[int, str, bytes]]:
    """Each block's type, byte order and bytes."""
    order = "<"
    while start := read(_BLOCK_BYTES_MIN):
        if start.startswith(MAGIC):
            if start[8:] not in _BYTE_ORDERS:
                raise ValueError("a section has no byte order")
            order = _BYTE_ORDERS[start[8:]]
        kind, size = struct.unpack_from(f"{order}II", start)
        data = start + read(size - _BLOCK_BYTES_MIN)
        if data[-4:] != start[4:8]:
            raise ValueError("a block's two lengths differ")
        yield kind, order, data


def read_frames(read: Callable[[int], bytes]) -> Iterator[Frame]:
    """Raises ValueError, or one of dpkt's or struct's errors, where the file is damaged."""
    interfaces: list[_Interface] = []
    for kind, order, data in _blocks(read):
        block = _PARSERS[kind][order == "<"](data) if kind in _PARSERS else None
        if kind == pcapng.PCAPNG_BT_SHB:
            if struct.unpack_from(f"{order}H", data, 12)[0] != pcapng.PCAPNG_VERSION_MAJOR:
                raise ValueError("a section is of an unknown version")
            interfaces = []  # each section numbers its own
        elif kind == pcapng.PCAPNG_BT_SPB:
            yield Frame(0, None, b"")
        elif kind == pcapng.PCAPNG_BT_IDB:
            if len(interfaces) == INTERFACES_MAX:
                raise ValueError(f"a section has over {INTERFACES_MAX:,} interfaces")
            interfaces.append(_Interface.of(block, order))
        elif block is not None:
            if block.iface_id >= len(interfaces):
                raise ValueError(f"interface {block.iface_id} is not described")
            yield interfaces[block.iface_id].frame(block)
