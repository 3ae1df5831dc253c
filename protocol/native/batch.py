"""Reading a tick's worth of movement frames straight into commands, in compiled code."""

from ...kernel import I64, U8, kernel
from ...sim.codes import ABSENT, COMMAND_WIDTH, CommandKind
from .framing import PREFIX_BYTES, ProtocolError, decode_client

MALFORMED = 0
"""The command kind given to a frame that could not be read."""
MOVE_TAG = 1
ACK_TAG = 2
INPUT_TAG = 16
BATCHED_TAGS = frozenset({MOVE_TAG, ACK_TAG, INPUT_TAG})
"""Messages that are short arrays of integers, and so take this path."""
BATCHED_FRAME_BYTES_MIN = PREFIX_BYTES + 2

_BATCHED_MASK = sum(1 << tag for tag in BATCHED_TAGS)
_FIXARRAY = 0x90
_NIL = 0xC0
_UINT8, _INT8, _INT64 = 0xCC, 0xD0, 0xD3
_NEGATIVE_FIXINT = 0xE0
_ARGUMENTS = COMMAND_WIDTH - 3
_MOVE_FIELDS_MIN = 6
_MOVE_FIELDS, _INPUT_FIELDS, _ACK_FIELDS = 9, 8, 1


def is_batched(frame: bytes) -> bool:
    """Whether a whole frame begins as one of the batched messages."""
    return len(frame) > 5 and frame[5] in BATCHED_TAGS and frame[4] & 0xF0 == _FIXARRAY


def fault_in(frame: bytes) -> str:
    """Why ``read_frames`` found a frame malformed, for the client's author."""
    try:
        kind = type(decode_client(frame)).__name__
    except ProtocolError as error:
        return error.detail
    if kind == "Move":
        return "Move: func, arg and rot are from 0 to 255, and exact_x and exact_y go together"
    return f"{kind}: a number is out of range"


@kernel
def batched_frame_bytes(data: U8, start: int, end: int) -> int:
    """The length of the batched frame at ``start`` if all of it lies before ``end``; else 0."""
    if end - start < BATCHED_FRAME_BYTES_MIN or data[start + 1] | data[start + 2] | data[start + 3]:
        return 0
    size, head, tag = PREFIX_BYTES + data[start], data[start + 4], data[start + 5]
    batched = head & 0xF0 == _FIXARRAY and tag < 63 and _BATCHED_MASK >> tag & 1 != 0
    return size if batched and BATCHED_FRAME_BYTES_MIN <= size <= end - start else 0


@kernel
def _read_integer(data: U8, at: int, end: int) -> tuple[int, int]:
    """A msgpack integer, or ABSENT for nil, and where it ends; past ``end`` if it is neither."""
    if at >= end:
        return 0, end + 1
    head = data[at]
    if head < 0x80 or head >= _NEGATIVE_FIXINT:
        return head if head < 0x80 else head - 256, at + 1
    if head == _NIL:
        return ABSENT, at + 1
    size = 1 << (head & 3)
    if not _UINT8 <= head <= _INT64 or at + size >= end:
        return 0, end + 1
    value = data[at + 1]
    if head >= _INT8 and value >= 0x80:
        value -= 256
    for byte in range(at + 2, at + 1 + size):
        if abs(value) >= 1 << 40:
            return 0, end + 1
        value = value * 256 + data[byte]
    return value, at + 1 + size


@kernel
def _is_move(rows: I64, first: int) -> bool:
    bytes_only = 0 <= (rows[first] | rows[first + 1] | rows[first + 2]) < 256
    whole_exact = (rows[first + 7] == ABSENT) == (rows[first + 8] == ABSENT)
    return bool(bytes_only and whole_exact and 0 <= rows[first + 5] < 1 << 32)


@kernel
def _read_frame(data: U8, start: int, end: int, rows: I64, first: int) -> int:
    """Fill in a command's arguments from ``rows[first]`` on, and return its kind."""
    size = data[start] | data[start + 1] << 8 | data[start + 2] << 16 | data[start + 3] << 24
    head, tag = data[start + PREFIX_BYTES], data[start + PREFIX_BYTES + 1]
    fields = head - _FIXARRAY - 1
    if size != end - start - PREFIX_BYTES or not 1 <= fields < 15:
        return MALFORMED
    at = start + PREFIX_BYTES + 2
    known = _MOVE_FIELDS if tag == MOVE_TAG else _INPUT_FIELDS if tag == INPUT_TAG else _ACK_FIELDS
    for field in range(_ARGUMENTS):
        rows[first + field] = ABSENT if tag == MOVE_TAG else 0
        if field < min(fields, known):
            rows[first + field], at = _read_integer(data, at, end)
    if at > end or (at < end) != (fields > known):  # later fields may be anything
        return MALFORMED
    if tag == MOVE_TAG and fields >= _MOVE_FIELDS_MIN and _is_move(rows, first):
        return CommandKind.PACKET
    if tag == INPUT_TAG and fields >= _INPUT_FIELDS:
        return CommandKind.INPUT
    return CommandKind.ACK if tag == ACK_TAG and rows[first] >= 0 else MALFORMED


@kernel
def read_frames(data: U8, sources: I64, rows: I64) -> int:
    """Turn whole frames into commands. Returns how many were malformed.

    ``sources`` holds three integers for each frame: its length, its actor and its arrival time.
    """
    start, malformed = 0, 0
    for frame in range(len(sources) // 3):
        end, row = start + sources[3 * frame], frame * COMMAND_WIDTH
        rows[row] = _read_frame(data, start, end, rows, row + 3)
        rows[row + 1], rows[row + 2] = sources[3 * frame + 1], sources[3 * frame + 2]
        malformed += rows[row] == MALFORMED
        start = end
    return malformed
