"""Running totals by zone, which go on when a zone is removed or comes back, and so never fall.

Instances are counted together, under the name of their template.
"""

import collections
from collections.abc import Mapping
from dataclasses import dataclass, field

from .interzone.instances import template_of
from .native.desyncs import DesyncWatch
from .zone import Zone

REMOVED_ZONES_MAX = 1_000
"""Past this, the zone removed longest ago is counted under the empty name."""


@dataclass
class Totals:
    counts: collections.Counter[str] = field(default_factory=collections.Counter)
    """As ``Zone.counts``: ``packets``, and refusals by reason."""
    desyncs: int = 0
    view_bytes: int = 0
    view_frames: int = 0
    chunk_bytes: int = 0

    @classmethod
    def of(cls, zone: Zone) -> "Totals":
        interest = zone.interest
        desyncs = sum(one.mismatches for one in zone.plugins if isinstance(one, DesyncWatch))
        sent = interest.sent_bytes, interest.sent_frames, zone.streamer.sent_bytes
        return cls(zone.counts.copy(), desyncs, *sent)

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(**{name: own + getattr(other, name) for name, own in vars(self).items()})


class ZoneTotals:
    def __init__(self, zones: Mapping[str, Zone]) -> None:
        self._zones = zones
        self._removed: dict[str, Totals] = {}

    def keep(self, zone: Zone) -> None:
        """Take the totals of a zone that is being removed."""
        removed, name = self._removed, template_of(zone.name)
        removed[name] = removed.pop(name, Totals()) + Totals.of(zone)
        if len(removed.keys() - {""}) > REMOVED_ZONES_MAX:
            removed[""] = removed.pop(next(filter(None, removed))) + removed.get("", Totals())

    def by_zone(self) -> dict[str, Totals]:
        totals = dict(self._removed)
        for zone in self._zones.values():
            name = template_of(zone.name)
            totals[name] = totals.get(name, Totals()) + Totals.of(zone)
        return totals

    def in_all(self) -> Totals:
        return sum(self.by_zone().values(), Totals())
