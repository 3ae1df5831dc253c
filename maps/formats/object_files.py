"""Readers for objects: where they stand (areadata.txt), and their geometry (.mdatr).

Values are as the files hold them, in client space. A damaged file raises InputError, and counts are
checked against the bytes that are there before anything is allocated.
"""

import struct
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...kernel import F64
from ..oddities import Oddities
from .text import read_bytes, read_entries, shown, to_float, to_integer

MODEL_BYTES_MAX = 16 << 20

_SIGNATURE = b"AttributeData\0"
_NAME_BYTES = 32


class ShapeType(IntEnum):
    """A shape's number in a .mdatr file."""

    PLANE = 0
    UNUSED_BOX = 1  # the client reads it but never builds it
    SPHERE = 2
    CYLINDER = 3
    ALIGNED_BOX = 4
    ORIENTED_BOX = 5


_DIMENSION_COUNTS = (2, 3, 1, 2, 3, 3)


class Placement(NamedTuple):
    """One object. ``position`` includes the height bias; angles are yaw, pitch and roll."""

    property_id: int
    position: tuple[float, float, float]
    degrees: tuple[int, int, int]


@dataclass(frozen=True)
class Model:
    """A .mdatr file: a row for each shape, with unused dimensions zero, and the floor triangles."""

    types: F64
    positions: F64
    dimensions: F64
    quaternions: F64
    triangles: F64


def read_placements(path: Path, oddities: Oddities, name: str) -> list[Placement]:
    """The objects that the client would place. A bad record is noted under ``name``."""
    entries = read_entries(path)
    if "areadatafile" not in entries and "objectcount" not in entries:
        raise InputError(f"{path}: not an AreaDataFile")
    records = {
        int(key[6:]): tokens
        for key, tokens in entries.items()
        if key.startswith("object") and key[6:].isdecimal() and 9 <= len(key) <= 15
    }
    if stated := entries.get("objectcount"):
        count = to_integer(stated[0], f"{path}: ObjectCount", 0)
        if count != len(records):
            oddities.note("ObjectCount is wrong, and objects numbered past it are left out", name)
    else:
        count = max(records, default=-1) + 1
        oddities.note("ObjectCount is missing, so the file may be cut short", name)
    placements = []
    for number in sorted(number for number in records if number < count):
        try:
            placements.append(_placement(records[number], f"{name}, object {number}"))
        except InputError as error:
            oddities.note("an object that cannot be read is left out", str(error))
    return placements


def _placement(tokens: list[str], where: str) -> Placement:
    if len(tokens) < 4:
        raise InputError(f"{where}: needs a position and a property id")
    x, y, z = (to_float(token, where) for token in tokens[:3])
    property_id = to_integer(tokens[3], where, -(2**31), 2**32 - 1) & 0xFFFFFFFF
    degrees = _rotation(tokens[4], where) if len(tokens) > 4 else (0, 0, 0)
    bias = to_float(tokens[5], where) if len(tokens) > 5 else 0.0
    return Placement(property_id, (x, y, z + bias), degrees)


def _rotation(token: str, where: str) -> tuple[int, int, int]:
    parts = token.split("#")
    if len(parts) == 1:
        parts = ["0", "0", token]
    elif len(parts) == 3:
        # The client drops the yaw's last character, and players collide with what the client built.
        parts[0] = parts[0][:-1] if parts[0][:-1].strip("+-.") else "0"
    else:
        raise InputError(f"{where}: {shown(token)} is not yaw#pitch#roll")
    yaw, pitch, roll = (int(to_float(part, where)) % 360 for part in parts)
    return yaw, pitch, roll


class _Cursor:
    """Takes bytes from a file's content, and says where it was cut short."""

    def __init__(self, path: Path, data: bytes) -> None:
        self._path = path
        self._rest = memoryview(data)

    def take(self, size: int, what: str) -> memoryview:
        if size > len(self._rest):
            raise InputError(f"{self._path}: cut short in {what}")
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken

    def count(self, what: str) -> int:
        return int.from_bytes(self.take(4, what), "little")


def read_model(path: Path) -> Model:
    cursor = _Cursor(path, read_bytes(path, MODEL_BYTES_MAX))
    if cursor.take(len(_SIGNATURE), "the header") != _SIGNATURE:
        raise InputError(f"{path}: does not begin with AttributeData")
    shape_count, mesh_count = cursor.count("the header"), cursor.count("the header")
    rows = []
    for number in range(shape_count):
        what = f"shape {number} of {shape_count:,}"
        kind = cursor.count(what)
        if kind >= len(ShapeType):
            raise InputError(f"{path}: shape {number} has the unknown type {kind}")
        layout = struct.Struct(f"<{_NAME_BYTES}x{3 + _DIMENSION_COUNTS[kind] + 4}f")
        values = layout.unpack(cursor.take(layout.size, what))
        rows.append((kind, *(*values[:-4], 0.0, 0.0)[:6], *values[-4:]))
    meshes = []
    for number in range(mesh_count):
        what = f"mesh {number} of {mesh_count:,}"
        cursor.take(_NAME_BYTES, what)
        vertices = cursor.count(what)
        meshes.append(cursor.take(12 * vertices, what)[: vertices // 3 * 36])
    shapes = np.array(rows, np.float64).reshape(-1, 11)
    with np.errstate(invalid="ignore"):  # a signalling NaN; placement leaves such triangles out
        triangles = np.frombuffer(b"".join(meshes), "<f4").astype(np.float64).reshape(-1, 3, 3)
    return Model(shapes[:, 0], shapes[:, 1:4], shapes[:, 4:7], shapes[:, 7:], triangles)
