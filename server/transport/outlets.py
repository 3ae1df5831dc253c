"""The last stage of the way out: a batch of encoded frames goes to its clients' transports."""

from collections.abc import Callable

import numpy as np

from ...kernel import I32, U8
from .interface import FastPath, FrameWriter


class Outlets:
    """Where each receiver's frames go. Receivers are small integers that the caller chooses."""

    def __init__(self) -> None:
        self._writers: dict[int, Callable[[bytes], object]] = {}
        self._outlets = np.zeros(0, np.int64)
        self._frame_writer: FrameWriter | None = None

    def route(
        self, receiver: int, writer: Callable[[bytes], object], fast_path: FastPath | None = None
    ) -> None:
        """Its frames take the fast path if one is given, and otherwise go to ``writer``."""
        if receiver >= len(self._outlets):
            self._outlets = np.pad(self._outlets, (0, receiver + 1))
        self._writers[receiver] = writer
        self._outlets[receiver] = fast_path.outlet if fast_path else 0
        if fast_path:
            self._frame_writer = fast_path.writer

    def forget(self, receiver: int) -> None:
        del self._writers[receiver]
        self._outlets[receiver] = 0

    def send(self, data: U8, ends: I32, receivers: I32) -> None:
        """Send frames that lie end to end, each to its receiver. ``data`` is free on return."""
        outlets = self._outlets[receivers]
        if self._frame_writer:
            self._frame_writer.write_frames(data, ends, outlets)
        slow = (outlets == 0).nonzero()[0]
        if not len(slow):
            return
        starts, whole = np.where(slow, ends[slow - 1], 0), data.data
        columns = (column.tolist() for column in (receivers[slow], starts, ends[slow]))
        for receiver, start, end in zip(*columns, strict=True):
            if start < end and (writer := self._writers.get(receiver)):  # a write can drop a client
                writer(whole[start:end].tobytes())
