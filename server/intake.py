"""The one way in: every client's movement, by any wire and transport, waits here for the tick."""

import array

import numpy as np

from ..kernel import I32, I64, U8, Struct, kernel
from ..protocol.native.batch import (
    BATCHED_FRAME_BYTES_MIN,
    MALFORMED,
    batched_frame_bytes,
    fault_in,
    read_frames,
)
from ..sim import Commands, Move
from ..sim.codes import COMMAND_WIDTH

_NO_ROWS = np.zeros((0, COMMAND_WIDTH), np.int64)


class Reads(Struct):
    """What ``count`` clients have just sent, as spans of ``data``. None is empty."""

    data: U8
    count: int = 0
    actor: I32
    start: I32
    """Whoever takes bytes moves this past them."""
    end: I32
    size_bytes: int = 0
    """Of all the spans."""
    arrival_ms: int = 0


@kernel
def collect_frames(reads: Reads, frames: U8, sources: I64) -> tuple[int, int]:
    """Take the whole movement frames that begin each read. Returns the lengths of the results."""
    used = word = 0
    for read in range(reads.count):
        start, end = reads.start[read], reads.end[read]
        size = batched_frame_bytes(reads.data, start, end)
        while size:
            for byte in range(size):
                frames[used + byte] = reads.data[start + byte]
            sources[word], sources[word + 1] = size, reads.actor[read]
            sources[word + 2] = reads.arrival_ms
            start, used, word = start + size, used + size, word + 3
            size = batched_frame_bytes(reads.data, start, end)
        reads.start[read] = start
    return used, word


class Intake:
    """One zone's. Times are on the server's clock. Each connection's flood limit bounds it."""

    __slots__ = ("_frames", "_moves", "_sources")

    def __init__(self) -> None:
        self._frames = bytearray()
        self._sources = array.array("q")
        """For each frame: its length, its actor and its arrival time."""
        self._moves = Commands()

    def add(self, frame: bytes, actor: int, arrival_ms: int) -> None:
        """Add a native movement frame. They are decoded all together, in compiled code."""
        self._frames += frame
        self._sources.extend((len(frame), actor, arrival_ms))

    def take_reads(self, reads: Reads) -> None:
        """Add the native movement frames of many clients, with no Python for each."""
        frames = np.empty(reads.size_bytes, np.uint8)
        sources = np.empty(3 * (len(frames) // BATCHED_FRAME_BYTES_MIN), np.int64)
        used, words = collect_frames(reads, frames, sources)
        self._frames += frames.data[:used]
        self._sources.frombytes(sources[:words].tobytes())

    def add_move(self, move: Move, actor: int, arrival_ms: int) -> None:
        """Add a packet that its wire has decoded."""
        self._moves.arrival_ms = arrival_ms
        self._moves.packet(actor, move)

    def add_commands(self, rows: I64) -> None:
        """Add packets that their wire has decoded."""
        self._moves.extend(rows)

    def take(self, offset_ms: int = 0) -> tuple[I64, dict[int, str]]:
        """The commands, and by actor the fault in any malformed frame.

        Each client's are in order of arrival. ``offset_ms`` puts their times on the zone's clock.
        """
        rows, faults = self._decode_frames() if self._frames else (_NO_ROWS, {})
        if self._moves:
            rows = np.concatenate([self._moves.take(), rows])
        if offset_ms and len(rows):
            rows[:, 2] += offset_ms
        return rows, faults

    def _decode_frames(self) -> tuple[I64, dict[int, str]]:
        rows = np.empty((len(self._sources) // 3, COMMAND_WIDTH), np.int64)
        data = np.frombuffer(self._frames, np.uint8)
        sources = np.frombuffer(self._sources, np.int64)
        self._frames, self._sources = bytearray(), array.array("q")
        if not read_frames(data, sources, rows.ravel()):
            return rows, {}
        bad = rows[:, 0] == MALFORMED
        actors, firsts = np.unique(rows[bad, 1], return_index=True)
        sizes = sources[::3]
        ends, faults = sizes.cumsum(), {}
        for actor, frame in zip(actors.tolist(), bad.nonzero()[0][firsts], strict=True):
            faults[actor] = fault_in(data[ends[frame] - sizes[frame] : ends[frame]].tobytes())
        return rows[~bad], faults
