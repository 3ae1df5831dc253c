"""Running the long-span statistics beside a soak, to see whom they name."""

from ....replay.suspects import Finding, Suspects, Watch
from ....server import Plugin, Zone
from ....sim import Tick


class Suspicions(Plugin):
    """It only reads, so a seed plays alike with it and without."""

    def __init__(self) -> None:
        self.suspects = Suspects()

    def attached(self, zone: Zone) -> None:
        self._watch = Watch(self.suspects, zone.world, zone.name)

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._watch.see(tick)

    def named(self) -> dict[str, tuple[Finding, ...]]:
        """Refusals are left out, since the soak counts those itself."""
        return {each.name: each.patterns for each in self.suspects.ranked() if each.patterns}
