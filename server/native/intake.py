"""Clients' movement frames, gathered between ticks and read in one batch."""

import array

import numpy as np

from ...kernel import I64, U8
from ...protocol.native.batch import MALFORMED, fault_in, read_frames
from ...sim.codes import COMMAND_WIDTH


class Intake:
    """Each connection's flood limit bounds what this can hold."""

    __slots__ = ("_frames", "_sources")

    def __init__(self) -> None:
        self._frames = bytearray()
        self._sources = array.array("q")
        """For each frame: its length, its actor and its arrival time."""

    def add(self, frame: bytes, actor: int, arrival_ms: int) -> None:
        self._frames += frame
        self._sources.extend((len(frame), actor, arrival_ms))

    def extend(self, frames: U8, sources: I64) -> None:
        """Add many frames that lie end to end, with three integers for each as in ``add``."""
        self._frames += frames.data
        self._sources.frombytes(sources.tobytes())

    def take(self) -> tuple[I64, dict[int, str]]:
        """The commands in order of arrival, and by actor the fault in any malformed frame."""
        rows = np.empty((len(self._sources) // 3, COMMAND_WIDTH), np.int64)
        if not self._frames:
            return rows, {}
        data, sources = np.frombuffer(self._frames, np.uint8), np.array(self._sources, np.int64)
        self._frames, self._sources = bytearray(), array.array("q")
        if not read_frames(data, sources, rows.reshape(-1)):
            return rows, {}
        bad = rows[:, 0] == MALFORMED
        actors, firsts = np.unique(rows[bad, 1], return_index=True)
        sizes = sources[::3]
        ends, faults = sizes.cumsum(), {}
        for actor, frame in zip(actors.tolist(), bad.nonzero()[0][firsts], strict=True):
            faults[actor] = fault_in(data[ends[frame] - sizes[frame] : ends[frame]].tobytes())
        return rows[~bad], faults
