"""Readers for a client map folder's grids and mapproperty.txt.

Each takes a path, measures the file before reading it, and raises InputError with the path and the
cause if it is damaged. Grids come back as ``[y, x]``.
"""

import re
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...kernel import I32, U8, U16
from ..terrain import CHUNK_CM, CLIENT_CELL_CM, TILES, VERTICES
from .setting import SETTING_BYTES_MAX
from .text import list_folder, read_bytes, read_entries

GRID_BYTES_MAX = 1 << 20

_HEIGHT_SAMPLES = VERTICES + 2  # a border one sample wide surrounds the vertices
_CELLS = CHUNK_CM // CLIENT_CELL_CM
_ATTR_HEADER = struct.pack("<3H", 2634, _CELLS, _CELLS)
_WATER_HEADER = struct.pack("<3H", 5426, TILES, TILES)
_CHUNK_NAME = re.compile(r"([0-9]{3})([0-9]{3})")


@dataclass(frozen=True)
class Water:
    """water.wtr: a layer number for each 200 cm cell, and each layer's level in raw units."""

    layers: U8
    levels: I32


def chunk_name(column: int, row: int) -> str:
    return f"{column:03}{row:03}"


def chunk_folders(folder: Path) -> dict[tuple[int, int], Path]:
    """A map's chunk folders by column and row."""
    matches = ((_CHUNK_NAME.fullmatch(name), path) for name, path in list_folder(folder).items())
    return {(int(at[1]), int(at[2])): path for at, path in matches if at and path.is_dir()}


def read_parent_name(path: Path) -> str | None:
    """The map from which, by mapproperty.txt, this one takes its data."""
    values = read_entries(path, SETTING_BYTES_MAX).get("parentmapname")
    return values[0] if values and values[0] else None


def read_heights(path: Path) -> U16:
    """A chunk's 129 by 129 vertices. Like the client, this ignores any bytes after them."""
    data, count = read_bytes(path, GRID_BYTES_MAX), _HEIGHT_SAMPLES**2
    if len(data) < 2 * count:
        raise InputError(f"{path}: cut short at {len(data):,} of {2 * count:,} bytes")
    samples = np.frombuffer(data, "<u2", count).reshape(_HEIGHT_SAMPLES, _HEIGHT_SAMPLES)
    return samples[1:-1, 1:-1]


def read_attributes(path: Path) -> U8:
    """A chunk's 256 by 256 attribute bytes."""
    data, size = read_bytes(path, GRID_BYTES_MAX), len(_ATTR_HEADER) + _CELLS**2
    if len(data) != size:
        cause = "cut short at" if len(data) < size else "too long at"
        raise InputError(f"{path}: {cause} {len(data):,} of {size:,} bytes")
    if not data.startswith(_ATTR_HEADER):
        raise InputError(f"{path}: the header is not that of a {_CELLS} by {_CELLS} attribute grid")
    return np.frombuffer(data, np.uint8, offset=len(_ATTR_HEADER)).reshape(_CELLS, _CELLS)


def read_water(path: Path) -> Water:
    """A chunk's water, whether its levels have 16 bits or 32."""
    data = read_bytes(path, GRID_BYTES_MAX)
    layers_at = len(_WATER_HEADER) + 1
    levels_at = layers_at + TILES**2
    if len(data) < levels_at:
        raise InputError(f"{path}: cut short at {len(data):,} of at least {levels_at:,} bytes")
    if not data.startswith(_WATER_HEADER):
        raise InputError(f"{path}: the header is not that of a {TILES} by {TILES} water grid")
    count, rest = data[layers_at - 1], len(data) - levels_at
    if rest not in (2 * count, 4 * count):
        raise InputError(f"{path}: {rest:,} bytes of levels do not fit {count} layers")
    levels = np.frombuffer(data[levels_at:], "<i4" if rest == 4 * count else "<u2")
    layers = np.frombuffer(data, np.uint8, TILES**2, layers_at).reshape(TILES, TILES)
    return Water(layers, levels.astype(np.int32))
