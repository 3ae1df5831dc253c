"""A game server's map folder: Town.txt and server_attr.

The server side has no heights. Its attribute grid has 50 cm cells, and is expanded a chunk at a
time so that a large world never has to fit in memory. The grid always starts at the map's own
corner, whatever the base position. What server_attr does not cover is blocked.
"""

import struct
from dataclasses import dataclass
from pathlib import Path

import lzallright
import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...limits import LimitError
from ..terrain import CHUNKS_PER_SIDE_MAX
from .text import read_bytes, read_lines, to_integer

SECTOR_CELLS = 128
CHUNK_SECTORS = 4

SERVER_ATTR_BYTES_MAX = 256 << 20
_SECTOR_BYTES = 4 * SECTOR_CELLS**2
_PACKED_BYTES_MAX = _SECTOR_BYTES + _SECTOR_BYTES // 16 + 67  # LZO's worst case
_EXPANDED_BYTES_MAX = 1 << 19
"""A sector can be made to expand 255 times. Past this it is refused, and not taken for damage."""
_TOWN_BYTES_MAX = 1 << 16
_TOWN_METRES_MAX = 10_000_000
_EMPIRES = 3

Point = tuple[int, int]


@dataclass(frozen=True)
class Town:
    """Where players appear, in map-local centimetres. ``empire_spawns`` has three or none."""

    spawn: Point
    empire_spawns: tuple[Point, ...] = ()


@dataclass(frozen=True)
class ServerAttr:
    """A server_attr file whose framing has been checked and whose sectors are still packed."""

    path: Path
    sector_columns: int
    sector_rows: int
    _packed: tuple[memoryview, ...]

    def sector(self, column: int, row: int) -> NDArray[np.uint8]:
        """The low bytes of a sector's cells, as ``[y, x]``. Raises InputError if it is damaged."""
        if not (0 <= column < self.sector_columns and 0 <= row < self.sector_rows):
            return np.ones((SECTOR_CELLS, SECTOR_CELLS), np.uint8)
        packed = self._packed[row * self.sector_columns + column]
        try:
            cells = lzallright.LZOCompressor.decompress(bytes(packed), _SECTOR_BYTES)
        except lzallright.LZOError:
            cells = b""
        if len(cells) > _EXPANDED_BYTES_MAX:
            raise LimitError(
                f"{self.path}: sector {column}, {row} does not expand to {_SECTOR_BYTES:,} bytes,"
                f" but to over the limit of {_EXPANDED_BYTES_MAX:,}"
            )
        if len(cells) != _SECTOR_BYTES:
            raise InputError(
                f"{self.path}: sector {column}, {row} does not expand to {_SECTOR_BYTES:,} bytes"
            )
        return np.frombuffer(cells, np.uint8)[::4].reshape(SECTOR_CELLS, SECTOR_CELLS)

    def chunk(self, column: int, row: int) -> NDArray[np.uint8]:
        """A chunk's 512 by 512 cells, as ``[y, x]``. Raises InputError for a damaged sector."""
        xs, ys = (range(at * CHUNK_SECTORS, (at + 1) * CHUNK_SECTORS) for at in (column, row))
        return np.block([[self.sector(x, y) for x in xs] for y in ys])


def read_town(path: Path) -> Town:
    """Read Town.txt. Raises InputError unless it begins with a pair of whole metres."""
    lines = read_lines(path, ("//", "#"), _TOWN_BYTES_MAX)
    values: list[int] = []
    for where, word in ((line.number, word) for line in lines for word in line.tokens):
        try:
            metres = to_integer(word, f"{path}, line {where}", -_TOWN_METRES_MAX, _TOWN_METRES_MAX)
        except InputError:
            if len(values) < 2:
                raise
            break  # as in the game, whatever follows the numbers is a remark
        values.append(100 * metres)
    if len(values) < 2:
        raise InputError(f"{path}: needs the spawn point, as two numbers of metres")
    spawn, *empires = list(zip(values[::2], values[1::2], strict=False))[: 1 + _EMPIRES]
    return Town(spawn, tuple(empires) if len(empires) == _EMPIRES else ())


def read_server_attr(path: Path) -> ServerAttr:
    """Read server_attr. Raises InputError if its header or the framing of a sector is wrong."""
    data = memoryview(read_bytes(path, SERVER_ATTR_BYTES_MAX))
    if len(data) < 8:
        raise InputError(f"{path}: {len(data)} bytes is too short for the 8-byte header")
    columns, rows = struct.unpack_from("<ii", data)
    side_max = CHUNKS_PER_SIDE_MAX * CHUNK_SECTORS
    if not (1 <= columns <= side_max and 1 <= rows <= side_max):
        raise InputError(f"{path}: {columns} by {rows} sectors is outside 1 to {side_max} a side")
    packed = []
    at = 8
    for index in range(columns * rows):
        size = int.from_bytes(data[at : at + 4], "little")
        at += 4 + size
        if at > len(data) or not 0 < size <= _PACKED_BYTES_MAX:
            cause = "is cut short" if at > len(data) else f"claims an impossible {size:,} bytes"
            raise InputError(f"{path}: sector {index % columns}, {index // columns} {cause}")
        packed.append(data[at - size : at])
    return ServerAttr(path, columns, rows, tuple(packed))
