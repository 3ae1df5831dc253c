"""Classic clients' moves, from their bytes to a zone's intake, in compiled code.

A read that holds nothing but whole moves, filler and packets that the server skips is taken here,
in a batch. Any other is left whole for its connection, which brings each move back by itself.
"""

from typing import cast

import numpy as np

from ...kernel import I32, I64, U8, Struct, kernel
from ...kernel.compiler import prepare
from ...kernel.intmath import clamp
from ...protocol import ProtocolError
from ...protocol.classic import Reader, packets
from ...protocol.classic.phases import ACTED_ON
from ...protocol.classic.sizes import UNSEQUENCED
from ...protocol.classic.xtea import (
    BLOCK_BYTES,
    KEY_WORDS,
    SPAN_WIDTH,
    make_lanes,
    put_span,
    run_cipher,
)
from ...protocol.stamps import STAMPS
from ...sim import Func
from ...sim.codes import ABSENT, COMMAND_WIDTH, CommandKind
from ..transport.interface import Reads
from ..zone import Zone
from .guests import Guests
from .pictures import Pictures
from .settings import ClassicSettings
from .slides import follows_slide, is_on_slide_point
from .stamps import RESYNC_SETTLES_MS, next_offset_ms

_MOVE = packets.Move.HEADER
_MOVE_BYTES_MIN = packets.Move.size()
_FIELDS = ("func", "arg", "rot", "x", "y", "time_ms")
_FUNC, _ARG, _ROT, _X, _Y, _TIME_MS = range(len(_FIELDS))
_FIELD_MAX = 2**31
_HEADERS = 256


class Moves(Struct):
    """How a zone's clients write their packets, and the commands that have been made of them."""

    packet_bytes: I32
    """By header, and 256 on with any sequence byte. 0 for a packet that needs Python."""
    block_bytes: int
    field_offset: I32
    field_bytes: I32
    field_is_signed: U8
    base_x_cm: int
    base_y_cm: int
    arrival_ms: int = 0
    """On the server's clock, as the commands have it."""
    offset_ms: int = 0
    """The zone's clock less the server's."""
    rows: I64
    count: int = 0
    spans: I32


@kernel
def _read_field(moves: Moves, data: U8, at: int, field: int) -> int:
    """One that is too large for a command comes out as just too large."""
    at, size = at + moves.field_offset[field], moves.field_bytes[field]
    value = data[at + size - 1]
    if moves.field_is_signed[field] != 0 and value >= 128:
        value -= 256
    for byte in range(size - 2, -1, -1):
        value = clamp(value * 256 + data[at + byte], -_FIELD_MAX - 1, _FIELD_MAX + 1)
    return int(value)


@kernel
def _read_stamp(moves: Moves, data: U8, at: int) -> int:
    """Its low 32 bits, however wide it is."""
    at += moves.field_offset[_TIME_MS]
    return int(data[at] | data[at + 1] << 8 | data[at + 2] << 16 | data[at + 3] << 24)


@kernel
def _place_stamp(guests: Guests, actor: int, stamp_ms: int, arrival_ms: int) -> int:
    offset_ms = guests.stamp_offset_ms[actor] if guests.has_moved[actor] else arrival_ms - stamp_ms
    is_loose = arrival_ms < guests.loose_until_ms[actor]
    guests.stamp_offset_ms[actor] = next_offset_ms(offset_ms, stamp_ms, arrival_ms, is_loose)
    return int(stamp_ms + guests.stamp_offset_ms[actor]) % STAMPS


@kernel
def _is_move_in_range(moves: Moves, data: U8, at: int) -> bool:
    largest = 0
    for field in range(_TIME_MS):
        largest = max(largest, abs(_read_field(moves, data, at, field)))
    return largest <= _FIELD_MAX


@kernel
def _add_move(guests: Guests, moves: Moves, actor: int, data: U8, at: int) -> None:
    rows, row = moves.rows, moves.count * COMMAND_WIDTH
    func, arrival_ms = _read_field(moves, data, at, _FUNC), moves.arrival_ms + moves.offset_ms
    x_cm = _read_field(moves, data, at, _X) - moves.base_x_cm
    y_cm = _read_field(moves, data, at, _Y) - moves.base_y_cm
    stamp_ms = _place_stamp(guests, actor, _read_stamp(moves, data, at), arrival_ms)
    ack = exact_x_cm = exact_y_cm = ABSENT
    if follows_slide(guests, actor, stamp_ms, arrival_ms):
        ack, guests.awaits_slide[actor] = guests.placed_number[actor], 0
        if func == Func.MOVE and is_on_slide_point(guests, actor, x_cm, y_cm):
            # It opens a run, although no WAIT ended the last, and must not pass for a destination.
            exact_x_cm, exact_y_cm = x_cm, y_cm
    rows[row], rows[row + 1], rows[row + 2] = CommandKind.PACKET.value, actor, moves.arrival_ms
    rows[row + 3], rows[row + 4] = func, _read_field(moves, data, at, _ARG)
    rows[row + 5], rows[row + 6], rows[row + 7] = _read_field(moves, data, at, _ROT), x_cm, y_cm
    rows[row + 8], rows[row + 9], rows[row + 10], rows[row + 11] = (
        stamp_ms,
        ack,
        exact_x_cm,
        exact_y_cm,
    )
    moves.count += 1
    guests.has_moved[actor], guests.is_running[actor] = 1, func == Func.MOVE
    guests.stamp_ms[actor], guests.arrival_ms[actor] = stamp_ms, arrival_ms
    guests.claimed_x_cm[actor], guests.claimed_y_cm[actor] = x_cm, y_cm


@kernel
def read_move(guests: Guests, moves: Moves, actor: int, frame: U8) -> bool:
    """Returns whether it is well formed."""
    if not _is_move_in_range(moves, frame, 0):
        return False
    _add_move(guests, moves, actor, frame, 0)
    return True


@kernel
def _take_read(guests: Guests, moves: Moves, reads: Reads, read: int) -> bool:
    """Take all of it, or nothing."""
    data, actor, start, end = reads.data, reads.actor[read], reads.start[read], reads.end[read]
    sizes, at = _HEADERS * guests.has_sequence_bytes[actor], start
    while at < end:
        size = moves.packet_bytes[sizes + data[at]]
        if size == 0 or at + size > end:
            return False
        if data[at] == _MOVE and not _is_move_in_range(moves, data, at):
            return False
        at += size
    while start < end:
        if data[start] == _MOVE:
            _add_move(guests, moves, actor, data, start)
        guests.unbilled_packets[actor] += data[start] != 0
        start += moves.packet_bytes[sizes + data[start]]
    return True


@kernel
def _is_in_blocks(moves: Moves, reads: Reads, read: int) -> bool:
    return bool(reads.end[read] - reads.start[read] & moves.block_bytes - 1 == 0)


@kernel
def read_batch(guests: Guests, moves: Moves, reads: Reads) -> None:
    for read in range(reads.count):
        if _is_in_blocks(moves, reads, read) and _take_read(guests, moves, reads, read):
            reads.start[read] = reads.end[read]


@kernel
def find_spans(moves: Moves, reads: Reads) -> int:
    """List for the cipher the reads that are not taken, and could be. Returns their number."""
    count = 0
    for read in range(reads.count):
        start, end = reads.start[read], reads.end[read]
        if start < end and _is_in_blocks(moves, reads, read):
            count = put_span(moves.spans, count, start, end, reads.actor[read])
    return count


def compile_inlet() -> None:
    prepare(read_move, read_batch, find_spans)


def _packet_bytes(settings: ClassicSettings) -> I32:
    table = np.zeros((2, _HEADERS), np.int32)
    table[:, 0] = 1  # filler
    acted_on = {kind.HEADER for kind in ACTED_ON["game"]} - {_MOVE}
    for header, size in settings.sizes(True).items():
        if isinstance(size, int) and header not in acted_on:
            table[:, header] = size, size + (header not in UNSEQUENCED)
    return table.reshape(-1)


class Inlet:
    """A zone's ``Sink``."""

    def __init__(self, zone: Zone, settings: ClassicSettings, pictures: Pictures) -> None:
        self._zone, self._pictures = zone, pictures
        self._lanes = make_lanes() if settings.cipher == "xtea" else None
        layout = settings.layouts(True).get(_MOVE) or packets.Move.layout()
        fields = [layout.named[name] for name in _FIELDS]
        self._moves = Moves(
            packet_bytes=_packet_bytes(settings),
            block_bytes=1 if self._lanes is None else BLOCK_BYTES,
            field_offset=np.array([1 + layout.offset_of(name) for name in _FIELDS], np.int32),
            field_bytes=np.array([field.size for field in fields], np.int32),
            field_is_signed=np.array([field.type[0] == "i" for field in fields], np.uint8),
            base_x_cm=zone.map.base_cm[0],
            base_y_cm=zone.map.base_cm[1],
            rows=np.zeros(COMMAND_WIDTH, np.int64),
            spans=np.zeros(0, np.int32),
        )
        self._batch_bytes = 0
        """What ``rows`` and ``spans`` have room for."""

    def follow(self, actor: int, reader: Reader) -> None:
        """Go on with a guest's stream from where its connection's reader has got to."""
        guests = self._pictures.guests
        guests.has_sequence_bytes[actor] = reader.has_sequence_bytes
        if reader.cipher is not None:
            guests.read_key[actor * KEY_WORDS :][:KEY_WORDS] = reader.cipher.key_words

    def bill(self, actor: int) -> int:
        """How many of a guest's packets have been taken in batches since the last call."""
        unbilled = self._pictures.guests.unbilled_packets
        count, unbilled[actor] = unbilled.item(actor), 0
        return count

    def loosen_clock(self, actor: int, server_ms: int) -> None:
        """The guest's clock has been set."""
        now_ms = server_ms + self._zone.offset_ms
        self._pictures.guests.loose_until_ms[actor] = now_ms + RESYNC_SETTLES_MS

    def take_move(self, actor: int, frame: bytes, server_ms: int) -> None:
        moves = self._begin(server_ms)
        if not read_move(self._pictures.guests, moves, actor, cast(U8, frame)):
            raise ProtocolError("malformed", "a widened field of a move is over 32 bits")
        self._hand_in()

    def take_reads(self, reads: Reads) -> None:
        moves = self._begin(reads.arrival_ms)
        if reads.size_bytes > self._batch_bytes:
            room = self._batch_bytes = 2 * reads.size_bytes + _MOVE_BYTES_MIN
            moves.rows = np.empty(room // _MOVE_BYTES_MIN * COMMAND_WIDTH, np.int64)
            moves.spans = np.empty(room // BLOCK_BYTES * SPAN_WIDTH, np.int32)
        self._run_cipher(reads, forward=False)
        read_batch(self._pictures.guests, moves, reads)
        self._run_cipher(reads, forward=True)  # what is left goes on as it came
        self._hand_in()

    def _run_cipher(self, reads: Reads, *, forward: bool) -> None:
        if self._lanes is not None and (count := find_spans(self._moves, reads)):
            keys = self._pictures.guests.read_key
            run_cipher(reads.data, self._moves.spans, count, keys, self._lanes, forward)

    def _begin(self, server_ms: int) -> Moves:
        moves = self._moves
        moves.count, moves.arrival_ms, moves.offset_ms = 0, server_ms, self._zone.offset_ms
        return moves

    def _hand_in(self) -> None:
        self._zone.intake.add_commands(self._moves.rows[: self._moves.count * COMMAND_WIDTH])
