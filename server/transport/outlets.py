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
        self._has_descriptors = False
        """Whether it has ever been given one, which is only where compiled code can write."""

    def route(self, receiver: int, writer: Callable[[bytes], object], descriptor: int = 0) -> None:
        """Compiled code writes to the file descriptor, unless it is 0. ``writer`` gets the rest."""
        if receiver >= len(self._descriptors):
            self._descriptors = np.pad(self._descriptors, (0, receiver + 1))
        self._writers[receiver], self._descriptors[receiver] = writer, descriptor
        self._has_descriptors |= descriptor != 0

    def forget(self, receiver: int) -> None:
        del self._writers[receiver]
        self._descriptors[receiver] = 0

    def send(self, data: U8, ends: I32, receivers: I32) -> None:
        """Send frames that lie end to end, each to its receiver."""
        if self._has_descriptors:
            unsent_from = np.empty(len(ends), np.int32)
            if not send_frames(data, ends, self._descriptors.take(receivers), unsent_from):
                return
            unsent = unsent_from < ends
            receivers = receivers[unsent]
            starts, stops = unsent_from[unsent].tolist(), ends[unsent].tolist()
        else:
            stops = ends.tolist()
            starts = [0, *stops[:-1]]
        whole, find_writer = data[: stops[-1]].tobytes(), self._writers.get
        for receiver, start, stop in zip(receivers.tolist(), starts, stops, strict=True):
            if start < stop and (writer := find_writer(receiver)):  # a write can drop a client
                writer(whole[start:stop])
