"""A reassembled stream to classic packets, resynchronising after bytes that it cannot read.

Packets carry no marker to search for. Senders write whole packets, though, so after a loss reading
starts again at the first segment that holds whole, known packets and nothing else, or sooner at a
landmark.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ....protocol import ProtocolError
from ....protocol.classic import Dialect, Reader, packets
from .reassembly import Piece

GAP = "bytes are missing from the capture"


class Loss(NamedTuple):
    cause: str
    """Empty where an earlier loss goes on."""
    skipped: bytes | None
    """What could not be read; None for bytes that were never captured."""


class Item(NamedTuple):
    time_ms: int
    frame: int
    from_client: bool
    content: bytes | Loss
    """A whole packet, or a loss."""


def _read(reader: Reader, data: bytes) -> tuple[list[bytes], str]:
    """The packets in some bytes, and why reading stopped, if it did."""
    frames: list[bytes] = []
    try:
        for frame in reader.frames(data):
            frames.append(frame)
    except ProtocolError as error:
        return frames, error.detail
    return frames, ""


def _landmarks(dialect: Dialect) -> re.Pattern[bytes]:
    """Runs of a server's packets that chance would not make.

    They are the loading phase with the main character, and an add with the same actor's info.
    """
    layouts = dialect.layouts(False)
    add, info = (layouts.get(kind.HEADER, kind.layout()) for kind in (packets.Add, packets.Info))
    before, after = add.offset_of("actor"), add.packet_bytes - 5 - add.offset_of("actor")
    pair = rb"\x01.{%d}(?!\0{4})(....).{%d}\x88.{%d}\1" % (before, after, info.offset_of("actor"))
    return re.compile(rb"\xfd\x04[\x0f\x71\x89\x8a]|" + pair, re.DOTALL)


class _Decoder:
    def __init__(self, dialect: Dialect, from_client: bool) -> None:
        self._reader = Reader(dialect, from_client=from_client)
        self._landmarks = None if from_client else _landmarks(dialect)
        self._lost = self._in_gap = False

    def take(self, data: bytes | None) -> Iterator[bytes | Loss]:
        if data is None:
            self._reader.discard()
            self._lost = self._in_gap = True
            yield Loss(GAP, None)
            return
        if self._in_gap:  # it may have lasted until now
            yield Loss("", None)
        frames, fault = _read(self._reader, data)
        if self._lost:
            is_whole = not (self._reader.discard() or fault) and sum(map(len, frames)) > 1
            self._lost = not is_whole
            yield from frames if is_whole else self._skip(data, "" if self._in_gap else fault)
        else:
            yield from frames
            if fault:
                yield from self._skip(self._reader.discard(), fault)
        self._in_gap = False

    def _skip(self, data: bytes, cause: str) -> Iterator[bytes | Loss]:
        """Give up the bytes before the next landmark, and read on from there."""
        while found := self._landmarks and self._landmarks.search(data):
            yield Loss(cause, data[: found.start()])
            frames, cause = _read(self._reader, data[found.start() :])
            yield from frames
            if not cause:
                self._lost = False
                return
            data = self._reader.discard()
        self._lost = True
        yield Loss(cause, data)


def decode_stream(pieces: Iterable[Piece], dialect: Dialect, from_client: bool) -> Iterator[Item]:
    decoder = _Decoder(dialect, from_client)
    for time_ms, frame, data in pieces:
        for content in decoder.take(data):
            yield Item(time_ms, frame, from_client, content)
