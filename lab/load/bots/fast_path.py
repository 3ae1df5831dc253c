"""The native wire's two bulk jobs, compiled: writing moves, and passing over View and Props."""

from ....kernel import I64, U8, kernel
from ....protocol.native.batch import MOVE_TAG
from ....protocol.native.framing import PREFIX_BYTES
from ....protocol.native.props_writing import PROPS_HEAD_BYTES
from ....protocol.native.view_records import ID_BITS, RECORD_BYTES, Record
from ....protocol.native.view_writing import VIEW_HEAD_BYTES, put_bytes
from ....sim.codes import ABSENT
from ....sim.collision.solids import is_solid
from .state import PACKET_WIDTH

MOVE_FRAME_BYTES_MAX = PREFIX_BYTES + 2 + 5 * PACKET_WIDTH
SOLID_X_SHIFT, SOLID_Y_SHIFT = 40, 16
"""A solid is kept as one integer: x, y and, in the low bits, its radius."""

_ACK, _EXACT_X = 6, 7
_VIEW_START = 0x93 | 67 << 8 | 0xCE << 16
_PROPS_START = 0x92 | 77 << 8 | 0xDC << 16
_LEAVE_BYTES, _STATUS_BYTES = RECORD_BYTES[Record.LEAVE], RECORD_BYTES[Record.STATUS]


@kernel
def put_integer(out: U8, at: int, value: int) -> int:
    """As msgpack, in the shortest form unless it is negative."""
    if 0 <= value < 0x80:
        out[at] = value
        return at + 1
    size = 4 if value < 0 or value >= 1 << 16 else 2 if value >= 1 << 8 else 1
    out[at] = 0xD2 if value < 0 else 0xCC + size // 2
    for byte in range(size):
        out[at + 1 + byte] = value >> 8 * (size - 1 - byte) & 255
    return at + 1 + size


@kernel
def write_moves(packets: I64, out: U8, ends: I64) -> None:
    """Write each packet as a frame, and note where it ends."""
    start = 0
    for packet in range(len(packets) // PACKET_WIDTH):
        row = packet * PACKET_WIDTH
        fields = PACKET_WIDTH if packets[row + _EXACT_X] != ABSENT else _ACK + 1
        out[start + PREFIX_BYTES], out[start + PREFIX_BYTES + 1] = 0x91 + fields, MOVE_TAG
        at = start + PREFIX_BYTES + 2
        for field in range(fields):
            at = put_integer(out, at, packets[row + field])
        put_bytes(out, start, at - start - PREFIX_BYTES, PREFIX_BYTES)
        ends[packet] = start = at


@kernel
def _little(data: U8, at: int, size: int) -> int:
    value = 0
    for byte in range(size):
        value |= data[at + byte] << 8 * byte
    return value


@kernel
def _note_entry(data: U8, at: int, solids: I64) -> None:
    looks = at + _STATUS_BYTES
    radius_cm = _little(data, looks + 5, 2)
    if is_solid(data[looks], radius_cm):
        x_cm, y_cm = _little(data, at + 3, 3), _little(data, at + 7, 3)
        actor = _little(data, at, 3) & (1 << ID_BITS) - 1
        solid = x_cm << SOLID_X_SHIFT | y_cm << SOLID_Y_SHIFT | radius_cm
        if solids[actor] != solid:
            solids[actor], solids[0] = solid, 1


@kernel
def _find_solids(data: U8, at: int, end: int, solids: I64) -> None:
    while at + _LEAVE_BYTES <= end:
        kind = data[at + 2] >> ID_BITS - 16
        if kind >= len(RECORD_BYTES) or at + RECORD_BYTES[kind] > end:
            return
        start, at = at, at + RECORD_BYTES[kind]
        if kind == Record.ENTER:
            _note_entry(data, start, solids)
            at += data[at - 1]


@kernel
def skip_views(data: U8, at: int, solids: I64, props_rows: I64) -> int:
    """Pass over whole View and Props frames. Returns where the first other or partial one starts.

    Doors and stones that enter the view go into ``solids`` by actor id, and set its element 0.
    Rows of properties are counted in element 0 of ``props_rows``.
    """
    while at + VIEW_HEAD_BYTES <= len(data):
        end = at + PREFIX_BYTES + _little(data, at, PREFIX_BYTES)
        start = _little(data, at + PREFIX_BYTES, 3)
        if end > len(data) or start not in (_VIEW_START, _PROPS_START):
            break
        if start == _VIEW_START:
            _find_solids(data, at + VIEW_HEAD_BYTES, end, solids)
        else:
            props_rows[0] += data[at + PROPS_HEAD_BYTES - 2] << 8 | data[at + PROPS_HEAD_BYTES - 1]
        at = end
    return at
