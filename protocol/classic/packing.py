"""Writing the server's packets about actors in compiled code, under any dialect's layouts.

A layout is turned into a list of pieces, of eight bytes at most, each filled from one ``Value``. So
a writer sets the values that a packet has, and then calls ``put_packet``.
"""

import enum
from collections.abc import Iterator

import numpy as np

from ...kernel import I64, U8, Struct, kernel, unchecked_kernel
from ...kernel.columns import untouched
from ...kernel.intmath import TURN
from ..native.view_writing import put_bytes
from . import packets
from .dialect import Dialect
from .layouts import Field, Layout, parse_fields

NAME_BYTES_MAX = 24
NAME_WORDS = NAME_BYTES_MAX // 8


class Form(enum.IntEnum):
    """A packet that compiled code writes. SYNC is a sync position for one actor."""

    ADD = 0
    INFO = 1
    UPDATE = 2
    DELETE = 3
    MOVED = 4
    SYNC = 5
    OWNERSHIP = 6
    WALK_MODE = 7
    DEAD = 8


class Value(enum.IntEnum):
    """The fields of those packets, by name."""

    ZERO = 0
    HEADER = 1
    ACTOR = 2
    X = 3
    Y = 4
    Z = 5
    FUNC = 6
    ARG = 7
    ROT = 8
    TIME_MS = 9
    DURATION_MS = 10
    TYPE = 11
    RACE = 12
    SPEED_PERCENT = 13
    ATTACK_SPEED_PERCENT = 14
    STATE = 15
    AFFECTS = 16
    WALKING = 17
    EMPIRE = 18
    LEVEL = 19
    OWNER = 20
    VICTIM = 21
    SYNC_BYTES = 22
    HEADING_DEGREES_F32 = 23
    HEADING_DEGREES_F64 = 24
    ARMOUR = 25
    """With the next four, in the order of ``Look``."""
    WEAPON = 26
    HEAD = 27
    HAIR = 28
    MOUNT = 29
    NAME = 30
    """The first of ``NAME_WORDS``."""


_KINDS = (
    *(packets.Add, packets.Info, packets.Update, packets.Delete, packets.Moved, packets.Sync),
    *(packets.Ownership, packets.WalkMode, packets.Dead),
)
"""By form."""
_SYNC = Layout(parse_fields("u16 sync_bytes, u32 actor, i32 x, i32 y"))
_PIECE_BYTES = 8
_PIECE_WIDTH = 4
"""A piece is its value, its size, and the least and the most that it can hold."""
_LEAST, _MOST = -(2**63), 2**63 - 1
_ODD_DEGREES, _DEGREE_BITS = 45, 13
"""A binary angle's unit is 45 / 2**13 degrees."""
assert _ODD_DEGREES * TURN == 360 << _DEGREE_BITS


class Packer(Struct):
    """Packets are added to ``data`` at ``size``. The writer sees to it that there is room."""

    data: U8
    size: int = 0
    packets: int = 0
    """How many have been added."""
    values: I64
    headers: I64
    first_piece: I64
    """By form, with one more to end the last."""
    pieces: I64


def _layouts(dialect: Dialect) -> list[Layout]:
    overridden = dialect.layouts(False) | {packets.Sync.HEADER: _SYNC}
    return [overridden.get(kind.HEADER) or kind.layout() for kind in _KINDS]


def packet_bytes_max(dialect: Dialect) -> int:
    """The room that any one packet needs."""
    return max(layout.packet_bytes for layout in _layouts(dialect)) + _PIECE_BYTES


def _pieces_of_field(field: Field) -> list[tuple[int, int, int, int]]:
    name, bits = field.name.upper(), 8 * field.size
    if field.type == "str":
        return [(Value.NAME + word, _PIECE_BYTES, _LEAST, _MOST) for word in range(NAME_WORDS)]
    if field.type.startswith("f"):
        return [(Value[f"{name}_{field.type.upper()}"], field.size, _LEAST, _MOST)]
    if field.type.startswith("i"):
        return [(Value[name], field.size, -(1 << bits - 1), (1 << bits - 1) - 1)]
    return [(Value[name], field.size, 0, min((1 << bits) - 1, _MOST))]


def _zeros(size: int) -> list[tuple[int, int, int, int]]:
    return [(Value.ZERO, min(left, _PIECE_BYTES), 0, 0) for left in range(size, 0, -_PIECE_BYTES)]


def _pieces_of(layout: Layout) -> Iterator[tuple[int, int, int, int]]:
    yield Value.HEADER, 1, 0, 255
    at = 1
    for name, field in layout.named.items():
        offset = 1 + layout.offset_of(name)
        yield from _zeros(offset - at)
        yield from (pieces := _pieces_of_field(field))
        at = offset + sum(piece[1] for piece in pieces)
    yield from _zeros(layout.packet_bytes - at)


def make_packer(dialect: Dialect, data_bytes: int) -> Packer:
    forms = [list(_pieces_of(layout)) for layout in _layouts(dialect)]
    values = np.zeros(Value.NAME + NAME_WORDS, np.int64)
    values[Value.ATTACK_SPEED_PERCENT], values[Value.LEVEL] = 100, 1
    values[Value.SYNC_BYTES] = _SYNC.packet_bytes
    return Packer(
        data=untouched(data_bytes, np.uint8),
        values=values,
        headers=np.array([kind.HEADER for kind in _KINDS], np.int64),
        first_piece=np.cumsum([0, *map(len, forms)], dtype=np.int64),
        pieces=np.array([piece for form in forms for piece in form], np.int64).reshape(-1),
    )


@unchecked_kernel
def put_packet(packer: Packer, form: int) -> None:
    """A number that its field cannot hold is sent as 0."""
    pieces, values, at = packer.pieces, packer.values, packer.size
    values[Value.HEADER] = packer.headers[form]
    for index in range(packer.first_piece[form], packer.first_piece[form + 1]):
        piece = index * _PIECE_WIDTH
        value = values[pieces[piece]]
        fits = (pieces[piece + 2] <= value) & (value <= pieces[piece + 3])
        put_bytes(packer.data, at, value * fits, _PIECE_BYTES)  # the excess is overwritten
        at += pieces[piece + 1]
    packer.size, packer.packets = at, packer.packets + 1


@kernel
def _degrees_as_float(heading: int, fraction_bits: int, exponent_bias: int) -> int:
    """The bits of an IEEE number. A binary angle in degrees is exact in either width."""
    if heading == 0:
        return 0
    digits, exponent = heading * _ODD_DEGREES, fraction_bits - _DEGREE_BITS
    while digits < 1 << fraction_bits:
        digits, exponent = 2 * digits, exponent - 1
    return (exponent + exponent_bias << fraction_bits) + digits - (1 << fraction_bits)


@kernel
def set_heading(packer: Packer, heading: int) -> None:
    packer.values[Value.HEADING_DEGREES_F32] = _degrees_as_float(heading, 23, 127)
    packer.values[Value.HEADING_DEGREES_F64] = _degrees_as_float(heading, 52, 1_023)
