"""What bots count, in a form that adds up across periods and processes."""

import collections
from dataclasses import dataclass, field

PERCENTILES = (50, 90, 99)

Histogram = collections.Counter[int]
"""How often each whole number of milliseconds occurred."""


@dataclass
class Tally:
    counts: collections.Counter[str] = field(default_factory=collections.Counter)
    times: dict[str, Histogram] = field(
        default_factory=lambda: collections.defaultdict(collections.Counter)
    )
    lost: collections.Counter[str] = field(default_factory=collections.Counter)
    """Connections that ended against the bot's will, by reason."""
    corrected: collections.Counter[str] = field(default_factory=collections.Counter)
    """Corrections, by the bot's name."""
    accused: set[str] = field(default_factory=set)
    """Bots whose correction named a violation."""

    def add(self, other: "Tally") -> None:
        self.counts.update(other.counts)
        self.lost.update(other.lost)
        self.corrected.update(other.corrected)
        self.accused |= other.accused
        for name, histogram in other.times.items():
            self.times[name].update(histogram)

    def take(self) -> "Tally":
        """All that has been counted, leaving this one empty."""
        taken = Tally()
        taken.add(self)
        for part in (self.counts, self.times, self.lost, self.corrected, self.accused):
            part.clear()
        return taken


def percentile(histogram: Histogram, percent: float) -> int | None:
    """The least value that at least so many percent of the samples do not exceed."""
    needed, seen = histogram.total() * percent / 100, 0
    for value in sorted(histogram):
        seen += histogram[value]
        if seen >= needed:
            return value
    return None


def summarise(histogram: Histogram) -> dict[str, int | None]:
    summary = {f"p{percent}": percentile(histogram, percent) for percent in PERCENTILES}
    return summary | {"max": max(histogram, default=None), "samples": histogram.total()}
