"""TCP segments to the two byte streams of each connection, with their gaps marked.

A whole capture is read before any stream is put together, so a late retransmission fills its place
however late it is, and only bytes that the file does not hold anywhere make a gap.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .files import End, Segment

_SEQS = 1 << 32
_ACK_LEAD_BYTES_MAX = 1 << 24
"""An acknowledgement further beyond the data than this is taken for noise."""


class Piece(NamedTuple):
    """New bytes from one segment, or else the start of a gap."""

    time_ms: int
    frame: int
    data: bytes | None


def _apart(later: int, earlier: int) -> int:
    return (later - earlier + _SEQS // 2) % _SEQS - _SEQS // 2


class Stream:
    """One direction. Offsets count from the first sequence number seen, and do not wrap."""

    def __init__(self) -> None:
        self.opening_seq: int | None = None
        self._first_seq: int | None = None
        self._start: int | None = None
        self._closed_at: int | None = None
        self._latest = self._end = 0
        self._parts: list[tuple[int, int, int, bytes]] = []

    @property
    def is_empty(self) -> bool:
        return not self._parts

    def _offset(self, seq: int) -> int:
        assert self._first_seq is not None
        return self._latest + _apart(seq, self._first_seq + self._latest)

    def add(self, segment: Segment) -> None:
        if not (segment.opens or segment.closes or segment.size):
            return
        if self._first_seq is None:
            self._first_seq = segment.seq
        offset = self._latest = self._offset(segment.seq + segment.opens)
        self._end = max(self._end, offset + segment.size)
        if segment.opens:
            self.opening_seq, self._start = segment.seq, offset
        if segment.closes:
            self._closed_at = offset + segment.size
        if segment.data:
            self._parts.append((offset, segment.time_ms, segment.frame, segment.data))

    def note_ack(self, ack: int) -> None:
        """The other end has had this much, so any of it that is missing is a gap."""
        if self._first_seq is not None and self._offset(ack) - self._end <= _ACK_LEAD_BYTES_MAX:
            self._end = max(self._end, self._offset(ack) - 1)  # the end of a stream counts one

    def pieces(self) -> Iterator[Piece]:
        """The stream in order. Bytes are dated no later than any that follow them."""
        parts = sorted(self._parts)
        if not parts:
            return
        times = list(itertools.accumulate((part[1] for part in reversed(parts)), min))[::-1]
        at = parts[0][0] if self._start is None else self._start
        last = Piece(times[0], parts[0][2], None)
        for (offset, _, frame, data), time_ms in zip(parts, times, strict=True):
            if offset > at:
                yield last._replace(data=None)
            if offset + len(data) > at:
                yield (last := Piece(time_ms, frame, data[max(0, at - offset) :]))
                at = offset + len(data)
        if at < (self._end if self._closed_at is None else self._closed_at):
            yield last._replace(data=None)


@dataclass
class Conversation:
    """A TCP connection."""

    frame: int
    streams: dict[End, Stream] = field(default_factory=dict)
    """By sender."""
    caller: End | None = None
    """Known if the capture holds the opening."""


class Conversations:
    def __init__(self) -> None:
        self.all: list[Conversation] = []
        self._latest: dict[frozenset[End], Conversation] = {}

    def add(self, segment: Segment) -> None:
        if segment.source == segment.target:
            return
        ends = frozenset((segment.source, segment.target))
        talk = self._latest.get(ends)
        calls = segment.opens and segment.ack is None
        if talk is None or (calls and talk.streams[segment.source].opening_seq != segment.seq):
            streams = {segment.source: Stream(), segment.target: Stream()}
            talk = self._latest[ends] = Conversation(segment.frame, streams)
            self.all.append(talk)
        if segment.opens:
            talk.caller = segment.source if calls else segment.target
        talk.streams[segment.source].add(segment)
        if segment.ack is not None:
            talk.streams[segment.target].note_ack(segment.ack)
