"""Violation scores, which belong to a name and so outlast its connections and its zones."""

import collections
from collections.abc import Callable

SCORES_MAX = 100_000
"""Past this many names, the one whose latest violation is the oldest is forgotten."""


class Scores:
    """One server's, in memory. ``clock`` gives its monotonic milliseconds."""

    def __init__(
        self, clock: Callable[[], int], half_life_s: float, scores_max: int = SCORES_MAX
    ) -> None:
        self._clock = clock
        self._half_life_ms = half_life_s * 1000
        self._scores_max = scores_max
        self._latest: collections.OrderedDict[str, tuple[float, int]] = collections.OrderedDict()
        """Each name's score just after its latest violation, and the time of that."""

    def of(self, name: str) -> float:
        """The score now."""
        if name not in self._latest:
            return 0
        score, scored_at_ms = self._latest[name]
        return float(score * 0.5 ** ((self._clock() - scored_at_ms) / self._half_life_ms))

    def add_violation(self, name: str) -> float:
        """Returns the new score."""
        score = self.of(name) + 1
        self._latest[name] = score, self._clock()
        self._latest.move_to_end(name)
        if len(self._latest) > self._scores_max:
            self._latest.popitem(last=False)
        return score
