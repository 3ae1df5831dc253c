"""What the server gives up when it cannot keep up, and in which order. No I/O and no clock.

It first sends less terrain, then delays updates about distant actors, then about all; then it
refuses joins; and only then do ticks run late, which clients are told. The step never changes, and
a player's distance is judged by arrival times and not by ticks, so no level changes a verdict.
"""

from typing import NamedTuple

from ..native.streaming import PARTS_PER_TICK


class Level(NamedTuple):
    name: str
    chunk_parts: int
    """Terrain parts that a zone sends in one tick."""
    batch_ticks: int = 1
    """Each client is sent its updates every this many ticks..."""
    near_cm: int = 0
    """...and at once when an actor within this distance changes."""
    refuses_joins: bool = False


LEVELS = (
    Level("normal", PARTS_PER_TICK),
    Level("less_terrain", 32),
    Level("far_batched", 32, 2, 1_500),
    Level("far_batched_more", 32, 4, 1_000),
    Level("all_batched", 16, 4),
    Level("all_batched_more", 16, 5),
    Level("refusing_joins", 8, 5, refuses_joins=True),
)

SHED_LOAD = 0.85
"""Load is the share of a tick's period that the server's thread spends on the processor."""
REFUSE_LOAD = 0.98
RELAX_LOAD = 0.6
_IDLE_LOAD = 0.3
LATE_PACE = 1.05
"""Pace is the time between ticks, in periods."""
_SHED_S = 0.3
_REFUSE_S = 2
_RELAX_S = 2
_RELAX_S_MAX = 120
_SMOOTHING_S = 0.3
_SAMPLE_MAX = 2
"""One long stall must not look like lasting overload."""
_STARVED_LOAD = 0.3
"""A late server with at least this load counts as fully loaded: other processes have the rest."""


class Governor:
    """Call ``observe`` once a tick, and act on ``level``."""

    def __init__(self, batch_ticks_max: int) -> None:
        self._levels = [
            level._replace(batch_ticks=min(level.batch_ticks, batch_ticks_max)) for level in LEVELS
        ]
        self.step = 0
        """The level's place in ``LEVELS``."""
        self.load = 0.0
        self.pace = 1.0
        self.late = False
        """Whether ticks run late even at the last level."""
        self._over_s = self._under_s = 0.0
        self._since_relaxed_s = float(_RELAX_S_MAX)
        self._relax_s = float(_RELAX_S)

    @property
    def level(self) -> Level:
        return self._levels[self.step]

    def observe(self, cpu_s: float, interval_s: float, period_s: float) -> None:
        """Account for the time from the start of one tick to the start of the next."""
        weight = min(1, period_s / _SMOOTHING_S)
        self.load += (min(cpu_s / period_s, _SAMPLE_MAX) - self.load) * weight
        self.pace += (min(interval_s / period_s, _SAMPLE_MAX) - self.pace) * weight
        starved = self.pace > LATE_PACE and self.load > _STARVED_LOAD
        self._adjust(max(self.load, 1) if starved else self.load, period_s)
        self.late = self.level.refuses_joins and self.pace > (1.01 if self.late else LATE_PACE)

    def _adjust(self, load: float, period_s: float) -> None:
        top = len(self._levels) - 1
        last = self.step >= top - 1
        calm = load < (SHED_LOAD if self.step == top else RELAX_LOAD)
        self._over_s = self._over_s + period_s if load > (REFUSE_LOAD if last else SHED_LOAD) else 0
        self._under_s = self._under_s + period_s if calm else 0
        self._since_relaxed_s += period_s
        at_once = self.step == top or load < _IDLE_LOAD
        if self.step < top and self._over_s >= (_REFUSE_S if last else _SHED_S):
            self._shed()
        elif self.step and self._under_s >= (_RELAX_S if at_once else self._relax_s):
            self.step, self._under_s, self._since_relaxed_s = self.step - 1, 0, 0

    def _shed(self) -> None:
        """If relaxing has just proved a mistake, wait twice as long before the next try."""
        if self._since_relaxed_s < _RELAX_S:
            self._relax_s = min(2 * self._relax_s, _RELAX_S_MAX)
        elif self._since_relaxed_s > 2 * _RELAX_S_MAX:
            self._relax_s = _RELAX_S
        self.step, self._over_s = self.step + 1, 0
