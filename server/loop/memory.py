"""The process's memory: how much it holds, and when its garbage is collected."""

import contextlib
import ctypes
import gc
import mmap
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

WAIT_S_MIN = 10
GARBAGE_BLOCKS_MAX = 1_000_000
"""Of Python's small objects, some 100 MB: growth past this is worth a late tick."""
_BLOCKS_PER_CLIENT = 200
"""More than a connection and its player are made of."""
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

    One runs straight after a tick, and only if it is expected to fit. Clients leave no cycles
    behind, so a full server can do without; one is forced only if a game's own cycles pile up.
    The young generations are quick, and stay automatic.
    """

    def __init__(self, clock_s: Callable[[], float] = time.perf_counter) -> None:
        self._clock_s = clock_s
        self._collected_s = self._counted_s = clock_s()
        self._ms_per_client = _FIRST_MS_PER_CLIENT

    def __enter__(self) -> Self:
        self._thresholds = gc.get_threshold()
        gc.freeze()  # or the compiler's objects alone would make a long pause
        gc.set_threshold(*self._thresholds[:2], _NEVER)
        self._kept_blocks, self._kept_clients = sys.getallocatedblocks(), 0
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._thresholds[2] != _NEVER:  # else another server in this process will restore them
            gc.set_threshold(*self._thresholds)

    def collect_if_due(self, clients: int, spare_ms: float) -> bool:
        start_s = self._clock_s()
        if start_s - self._collected_s < WAIT_S_MIN or gc.get_count()[2] < _YOUNG_COLLECTIONS:
            return False
        weight = clients + _FIXED_COST_CLIENTS
        if weight * self._ms_per_client > spare_ms and not self._has_piled_up(clients, start_s):
            return False
        gc.collect()
        self._collected_s = self._clock_s()
        self._ms_per_client = (self._collected_s - start_s) * 1000 / weight
        self._kept_blocks, self._kept_clients = sys.getallocatedblocks(), clients
        return True

    def _has_piled_up(self, clients: int, now_s: float) -> bool:
        if now_s - self._counted_s < WAIT_S_MIN:  # counting walks the heap's pools
            return False
        self._counted_s = now_s
        explained = self._kept_blocks + max(0, clients - self._kept_clients) * _BLOCKS_PER_CLIENT
        return sys.getallocatedblocks() - explained > GARBAGE_BLOCKS_MAX
