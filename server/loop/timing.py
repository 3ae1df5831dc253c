"""When ticks are due, and how well they kept time."""

from collections.abc import Callable

import numpy as np

CATCH_UP_TICKS_MAX = 5
"""A late server runs this many ticks back to back at most. Any more are skipped, and counted."""
_SAMPLES_MAX = 90_000


class Pacer:
    """Tick n is due at a fixed time, so oversleeping never adds up. The step never changes."""

    def __init__(self, tick_hz: int, start_ms: float) -> None:
        self._tick_hz = tick_hz
        self._start_ms = start_ms
        self._ticks = 0

    @property
    def due_ms(self) -> float:
        return self._start_ms + self._ticks * 1000 / self._tick_hz

    def begin_tick(self, now_ms: float) -> int:
        """Account for a tick that starts now. Returns how many were skipped before it."""
        behind = int((now_ms - self.due_ms) * self._tick_hz // 1000)
        skipped = max(0, behind - CATCH_UP_TICKS_MAX)
        self._ticks += 1 + skipped
        return skipped


class TickTimes:
    """The latest hour's ticks at most, since the last reset."""

    def __init__(self) -> None:
        self._ring_ms = np.full((_SAMPLES_MAX, 2), 0.0)
        """Each tick's start and work. Filled now, so that memory does not creep for an hour."""
        self._count = 0
        self.skipped = self._skipped_before = 0
        self.observers: list[Callable[[float, float], None]] = []
        """Each is told of every tick, as ``add`` is."""

    @property
    def skipped_in_all(self) -> int:
        """Whatever resets there have been."""
        return self._skipped_before + self.skipped

    def add(self, start_ms: float, work_ms: float) -> None:
        for observer in self.observers:
            observer(start_ms, work_ms)
        self._ring_ms[self._count % _SAMPLES_MAX] = start_ms, work_ms
        self._count += 1

    def latest_work_ms(self, count: int) -> list[float]:
        """The time spent in each of the latest ticks, newest first."""
        ticks = self._count - 1 - np.arange(min(count, self._count, _SAMPLES_MAX))
        work: list[float] = self._ring_ms[ticks % _SAMPLES_MAX, 1].tolist()
        return work

    def reset(self) -> None:
        self._count = 0
        self._skipped_before, self.skipped = self.skipped_in_all, 0

    def figures(self) -> dict[str, float]:
        """``tick_p99_ms`` is of the interval between ticks, ``work_p99_ms`` of the time in one."""
        starts, work = self._ring_ms[: self._count].T
        intervals = np.diff(np.sort(starts)) if len(starts) > 1 else np.zeros(1)
        work = work if len(work) else np.zeros(1)
        mean_ms = intervals.mean()
        return {
            "ticks": len(starts),
            "ticks_skipped": self.skipped,
            "tick_hz": round(float(1000 / mean_ms), 2) if mean_ms else 0.0,
            "tick_p99_ms": round(float(np.percentile(intervals, 99)), 2),
            "tick_max_ms": round(float(intervals.max()), 2),
            "work_mean_ms": round(float(work.mean()), 2),
            "work_p99_ms": round(float(np.percentile(work, 99)), 2),
            "work_max_ms": round(float(work.max()), 2),
        }
