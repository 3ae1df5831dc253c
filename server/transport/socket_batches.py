"""Reading and writing many sockets in one call of compiled code.

Nearly all that players send is whole movement frames. Those take the fast path, from the
socket to an intake with no Python work. Anything else is left for the connection to read.
"""

from ...kernel import I32, I64, U8, Struct, kernel
from ...kernel.intrinsics import receive, send
from ...protocol.native.batch import batched_frame_bytes

READ_BYTES_MAX = 1 << 16
"""From one socket at a time."""


class Sockets(Struct):
    """What is kept for each socket, by file descriptor."""

    intake: I64
    """Identifies the intake that its fast path leads to; 0 if there is none."""
    actor: I32
    credit_bytes: I32
    """How much more may take the fast path before its connection checks the flood limit."""
    heard_ms: I64


class Reads(Struct):
    """One batch of reads, laid end to end in ``data``."""

    data: U8
    count: int = 0
    descriptor: I32
    start: I32
    size: I32
    """0 at the end of the stream, and -1 after an error."""
    intake: I64
    """0 for a read that did not take the fast path."""

    # One intake's share of the reads, as ``Intake.extend`` takes it.
    frames: U8
    frame_bytes: int = 0
    sources: I64
    source_words: int = 0


@kernel
def _is_all_batched(data: U8, start: int, end: int) -> bool:
    while start < end:
        size = batched_frame_bytes(data, start, end)
        if size == 0:
            return False
        start += size
    return True


@kernel
def read_sockets(sockets: Sockets, ready: I32, reads: Reads, now_ms: int) -> int:
    """Read from the first of some sockets until the batch is full. Returns how many were read."""
    count = at = 0
    while count < min(len(ready), len(reads.size)) and at + READ_BYTES_MAX <= len(reads.data):
        fd = ready[count]
        size = receive(fd, reads.data, at, READ_BYTES_MAX)
        reads.descriptor[count], reads.start[count], reads.size[count] = fd, at, size
        reads.intake[count] = 0
        if 0 < size <= sockets.credit_bytes[fd] and _is_all_batched(reads.data, at, at + size):
            reads.intake[count] = sockets.intake[fd]
            sockets.credit_bytes[fd] -= size
            sockets.heard_ms[fd] = now_ms
        count, at = count + 1, at + max(size, 0)
    reads.count = count
    return count


@kernel
def _collect_read(reads: Reads, read: int, actor: int, arrival_ms: int) -> None:
    start, end = reads.start[read], reads.start[read] + reads.size[read]
    for at in range(start, end):
        reads.frames[reads.frame_bytes + at - start] = reads.data[at]
    reads.frame_bytes += end - start
    while start < end:
        size, word = batched_frame_bytes(reads.data, start, end), reads.source_words
        reads.sources[word], reads.sources[word + 1] = size, actor
        reads.sources[word + 2], reads.source_words = arrival_ms, word + 3
        start += size


@kernel
def collect_frames(sockets: Sockets, reads: Reads, first: int, arrival_ms: int) -> int:
    """Collect the frames for the intake of read ``first``, and mark those reads as done.

    Returns the first read of another intake, or -1.
    """
    intake, other = reads.intake[first], -1
    reads.frame_bytes = reads.source_words = 0
    for read in range(first, reads.count):
        if reads.intake[read] == intake:
            _collect_read(reads, read, sockets.actor[reads.descriptor[read]], arrival_ms)
            reads.intake[read] = -1
        elif reads.intake[read] > 0 and other < 0:
            other = read
    return other


@kernel
def send_frames(data: U8, ends: I32, descriptors: I32, unsent_from: I32) -> int:
    """Send frames that lie end to end, each to its socket; descriptor 0 stands for none.

    Notes where the unsent rest of each frame starts, and returns how many have one.
    """
    start = unfinished = 0
    for frame in range(len(ends)):
        end, sent = ends[frame], 0
        if descriptors[frame] != 0 and start < end <= len(data):
            sent = max(0, send(descriptors[frame], data, start, end - start))
        unsent_from[frame] = start + sent
        unfinished += start + sent < end
        start = end
    return unfinished
