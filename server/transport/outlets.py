"""The last stage of the way out: a batch of encoded frames goes to its clients' transports."""

from collections.abc import Callable

import numpy as np

from ...kernel import I32, U8
from .socket_batches import send_frames


class Outlets:
    """Where each receiver's frames go. Receivers are small integers that the caller chooses."""

    def __init__(self) -> None:
        self._writers: dict[int, Callable[[bytes], object]] = {}
        self._descriptors = np.zeros(0, np.int32)

    def route(self, receiver: int, writer: Callable[[bytes], object], descriptor: int = 0) -> None:
        """Compiled code writes to the file descriptor, unless it is 0. ``writer`` gets the rest."""
        if receiver >= len(self._descriptors):
            self._descriptors = np.pad(self._descriptors, (0, receiver + 1))
        self._writers[receiver], self._descriptors[receiver] = writer, descriptor

    def forget(self, receiver: int) -> None:
        del self._writers[receiver]
        self._descriptors[receiver] = 0

    def send(self, data: U8, ends: I32, receivers: I32) -> None:
        """Send frames that lie end to end, each to its receiver."""
        descriptors, starts = self._descriptors[receivers], np.zeros(len(ends), np.int32)
        if not descriptors.any():
            starts[1:] = ends[:-1]
        elif not send_frames(data, ends, descriptors, starts):
            return
        unsent = (starts < ends).nonzero()[0]
        whole, find_writer = data[: ends[unsent[-1]]].tobytes(), self._writers.get
        columns = (column[unsent].tolist() for column in (receivers, starts, ends))
        for receiver, start, end in zip(*columns, strict=True):
            if writer := find_writer(receiver):  # a write can drop a client
                writer(whole[start:end])
