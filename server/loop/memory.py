"""The process's memory: how much it holds, and when its garbage is collected."""

import contextlib
import ctypes
import gc
import mmap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

WAIT_S_MIN = 10
WAIT_S_MAX = 600
_YOUNG_COLLECTIONS = 10
"""Python's own sign that enough has been allocated for a full collection to be worth it."""
_NEVER = 2**31 - 1
_FIRST_MS_PER_CLIENT = 0.005
_FIXED_COST_CLIENTS = 500


def resident_bytes() -> int | None:
    """None where the system does not say."""
    with contextlib.suppress(OSError):
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    return None


def trim_heap() -> None:
    """Give the system the freed memory that the C library holds on to, where that is possible."""
    with contextlib.suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


class Collector:
    """Takes over Python's full garbage collections, whose pause grows with the players.

    One runs straight after a tick, and only if it is expected to fit; if none fits for
    ``WAIT_S_MAX``, one runs anyway. The young generations are quick, and stay automatic.
    """

    def __init__(self, clock_s: Callable[[], float] = time.perf_counter) -> None:
        self._clock_s = clock_s
        self._collected_s = clock_s()
        self._ms_per_client = _FIRST_MS_PER_CLIENT

    def __enter__(self) -> Self:
        self._thresholds = gc.get_threshold()
        gc.freeze()  # or the compiler's objects alone would make a long pause
        gc.set_threshold(*self._thresholds[:2], _NEVER)
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._thresholds[2] != _NEVER:  # else another server in this process will restore them
            gc.set_threshold(*self._thresholds)

    def collect_if_due(self, clients: int, spare_ms: float) -> bool:
        start_s = self._clock_s()
        waited_s = start_s - self._collected_s
        if waited_s < WAIT_S_MIN or gc.get_count()[2] < _YOUNG_COLLECTIONS:
            return False
        clients += _FIXED_COST_CLIENTS
        if clients * self._ms_per_client > spare_ms and waited_s < WAIT_S_MAX:
            return False
        gc.collect()
        self._collected_s = self._clock_s()
        self._ms_per_client = (self._collected_s - start_s) * 1000 / clients
        return True
