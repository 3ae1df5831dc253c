"""Commands as few bytes: residuals against each actor's previous packet, column by column.

Any rows at all come back exactly, whatever their kind. A ``Predictor`` carries on from block to
block and starts afresh at each snapshot. This is compiled so that the recording thread takes the
interpreter lock once per block, and briefly.
"""

import numpy as np

from ...kernel import I64, U8, kernel
from ...kernel.columns import untouched
from ...kernel.compiler import prepare
from ...limits import Limit
from ...sim.codes import ABSENT, COMMAND_WIDTH, CommandKind

COMMANDS = Limit(1 << 24, "commands", 2_000)
"""In one block."""

_ARRIVAL, _FIRST_ARGUMENT = 2, 3
_X, _TIME, _EXACT_X = 6, 8, 10  # of a packet
_FEET = 8  # of an input
_MODE = COMMAND_WIDTH
_WIDTH = COMMAND_WIDTH + 1
"""A residual row is a command's columns and then its mode."""

_RAW, _TIMED, _PACKET, _EXACT_PACKET, _INPUT = range(5)
"""Modes: stored as it is; with a relative arrival time; a packet, predicted without and with a
position; a platformer's input, predicted."""

_SMALL = 1 << 56
"""Only rows whose values all lie within this are subtracted from, so nothing overflows."""
_SLOTS = 1 << 15
"""Actors share a predictor's slots modulo this; sharing costs bytes, never correctness."""
_VARINT_BYTES_MAX = 10


@kernel
def _mode_of(rows: I64, at: int) -> int:
    for column in range(COMMAND_WIDTH):
        if not -_SMALL < rows[at + column] < _SMALL:
            return _RAW
    if rows[at] != CommandKind.PACKET:
        return _INPUT if rows[at] == CommandKind.INPUT else _TIMED
    if rows[at + _EXACT_X] == ABSENT and rows[at + _EXACT_X + 1] == ABSENT:
        return _PACKET
    return _EXACT_PACKET


@kernel
def _subtract_packet(row: I64, at: int, previous: I64) -> None:
    """Turn a packet into its position, offset to the destination and delay; then into changes."""
    for axis in range(2):
        named, exact = row[at + _X + axis], row[at + _EXACT_X + axis]
        position = exact if row[at + _MODE] == _EXACT_PACKET else named
        row[at + _X + axis], row[at + _EXACT_X + axis] = position, named - position
    row[at + _TIME] -= row[at + _ARRIVAL]
    slot = row[at + 1] % _SLOTS * COMMAND_WIDTH
    for column in range(_FIRST_ARGUMENT, COMMAND_WIDTH):
        value = row[at + column]
        row[at + column] = value - previous[slot + column]
        previous[slot + column] = value


@kernel
def _restore_packet(rows: I64, at: int, mode: int, previous: I64) -> None:
    slot = rows[at + 1] % _SLOTS * COMMAND_WIDTH
    for column in range(_FIRST_ARGUMENT, COMMAND_WIDTH):
        previous[slot + column] += rows[at + column]
        rows[at + column] = previous[slot + column]
    rows[at + _TIME] += rows[at + _ARRIVAL]
    for axis in range(2):
        position = rows[at + _X + axis]
        rows[at + _X + axis] = position + rows[at + _EXACT_X + axis]
        rows[at + _EXACT_X + axis] = position if mode == _EXACT_PACKET else ABSENT


@kernel
def _subtract_input(row: I64, at: int, previous: I64) -> None:
    """Turn an input into changes, and its feet into changes of velocity.

    The velocity is kept in the slot's first three places, which no argument uses.
    """
    slot = row[at + 1] % _SLOTS * COMMAND_WIDTH
    for column in range(_FIRST_ARGUMENT, COMMAND_WIDTH):
        value = row[at + column]
        row[at + column] = value - previous[slot + column]
        previous[slot + column] = value
    for axis in range(3):
        step = row[at + _FEET + axis]
        row[at + _FEET + axis] = step - previous[slot + axis]
        previous[slot + axis] = step


@kernel
def _restore_input(rows: I64, at: int, previous: I64) -> None:
    slot = rows[at + 1] % _SLOTS * COMMAND_WIDTH
    for axis in range(3):
        previous[slot + axis] += rows[at + _FEET + axis]
        rows[at + _FEET + axis] = previous[slot + axis]
    for column in range(_FIRST_ARGUMENT, COMMAND_WIDTH):
        previous[slot + column] += rows[at + column]
        rows[at + column] = previous[slot + column]


@kernel
def _put(out: U8, size: int, value: int) -> int:
    """Append a sign and six bits, then seven bits a byte, low bits first. Returns the new size."""
    magnitude = ~value if value < 0 else value
    byte = (magnitude & 63) << 1 | (1 if value < 0 else 0)
    magnitude >>= 6
    while magnitude != 0:
        out[size] = byte | 128
        size += 1
        byte = magnitude & 127
        magnitude >>= 7
    out[size] = byte
    return size + 1


@kernel
def _take(data: U8, at: int) -> tuple[int, int]:
    """The value that ``_put`` wrote, and where the next begins."""
    first = byte = data[at]
    magnitude, shift = byte >> 1 & 63, 6
    while byte >= 128 and shift < 63:
        at += 1
        byte = data[at]
        magnitude |= (byte & (127 if shift < 62 else 1)) << shift
        shift += 7
    return ~magnitude if first & 1 != 0 else magnitude, at + 1


@kernel
def _encode(rows: I64, previous: I64, residuals: I64, out: U8) -> int:
    count, latest_ms = len(rows) // COMMAND_WIDTH, 0
    for row in range(count):
        at, mode = row * _WIDTH, _mode_of(rows, row * COMMAND_WIDTH)
        for column in range(COMMAND_WIDTH):
            residuals[at + column] = rows[row * COMMAND_WIDTH + column]
        residuals[at + _MODE] = mode
        if mode == _INPUT:
            _subtract_input(residuals, at, previous)
        elif mode >= _PACKET:
            _subtract_packet(residuals, at, previous)
        if mode != _RAW:
            arrival_ms = residuals[at + _ARRIVAL]
            residuals[at + _ARRIVAL], latest_ms = arrival_ms - latest_ms, arrival_ms
    size = 0
    for column in range(_WIDTH):
        for row in range(count):
            size = _put(out, size, residuals[row * _WIDTH + column])
    return size


@kernel
def _decode(data: U8, previous: I64, rows: I64) -> int:
    count, used, latest_ms = len(rows) // COMMAND_WIDTH, 0, 0
    for column in range(COMMAND_WIDTH):
        for row in range(count):
            value, used = _take(data, used)
            rows[row * COMMAND_WIDTH + column] = value
    for row in range(count):
        at = row * COMMAND_WIDTH
        mode, used = _take(data, used)
        if mode != _RAW:
            latest_ms += rows[at + _ARRIVAL]
            rows[at + _ARRIVAL] = latest_ms
        if mode == _INPUT:
            _restore_input(rows, at, previous)
        elif mode >= _PACKET:
            _restore_packet(rows, at, mode, previous)
    return used


def compile_encoder() -> None:
    """Compile the encoder, or load it from the cache, so that it never holds up a tick."""
    prepare(_encode)


def compile_decoder() -> None:
    prepare(_decode)


class Predictor:
    """Encodes or decodes the blocks that follow one snapshot, in order."""

    def __init__(self) -> None:
        self._previous = untouched(_SLOTS * COMMAND_WIDTH, np.int64)

    def encode(self, rows: I64) -> bytes:
        COMMANDS.check("a block", len(rows))
        residuals = np.empty(len(rows) * _WIDTH, np.int64)
        out = np.empty(len(residuals) * _VARINT_BYTES_MAX, np.uint8)
        return out[: _encode(rows.reshape(-1), self._previous, residuals, out)].tobytes()

    def decode(self, data: bytes, count: int) -> I64:
        """Raises ValueError unless the data is exactly ``count`` commands."""
        COMMANDS.check("a block", count)
        if count * _WIDTH <= len(data):
            rows = np.empty(count * COMMAND_WIDTH, np.int64)
            try:
                used = _decode(np.frombuffer(data, np.uint8), self._previous, rows)
            except (IndexError, OverflowError):
                used = -1
            if used == len(data):
                return rows.reshape(-1, COMMAND_WIDTH)
        raise ValueError(f"{len(data)} bytes are not {count} commands")
