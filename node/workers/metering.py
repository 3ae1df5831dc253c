"""What each of a worker's zones costs its tick's thread.

A zone's own ticks are timed. The rest of the thread's time goes on sockets and views, and is shared
out by the number of players.
"""

import collections
import time

from ...server import Zone
from ...server.plugin import Reactive
from ...sim import Tick
from ..feature import Feature, Opening
from .balancing import Cost

SAMPLE_S = 1
_SMOOTHING_S = 3


class Meter(Feature):
    """It comes before any other feature that adds a plug-in, and ``finish_with`` after them."""

    async def setup(self) -> None:
        self.load = 0.0
        self.began_s = 0.0
        self.ticking_s: dict[str, float] = collections.defaultdict(float)
        self._loads: dict[str, float] = {}

    async def start(self) -> None:
        self._sampled_s, self._cpu_s = time.monotonic(), time.thread_time()

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        zone.add_plugin(_Start(self))

    def finish_with(self, zone: Zone) -> None:
        zone.add_plugin(_Finish(self))

    def costs(self) -> dict[str, Cost]:
        """A zone that has yet to be measured here has a load of -1."""
        if (now_s := time.monotonic()) >= self._sampled_s + SAMPLE_S:
            self._sample(now_s)
        zones = self.node.server.zones.items()
        return {name: Cost(self._loads.get(name, -1), len(zone.players)) for name, zone in zones}

    def _sample(self, now_s: float) -> None:
        server, cpu_s = self.node.server, time.thread_time()
        elapsed_s, used_s = now_s - self._sampled_s, cpu_s - self._cpu_s
        per_player_s = (used_s - sum(self.ticking_s.values())) / max(1, len(server.players))
        weight, loads = min(1, elapsed_s / _SMOOTHING_S), {}
        for name, zone in server.zones.items():
            load = (self.ticking_s[name] + per_player_s * len(zone.players)) / elapsed_s
            before = self._loads.get(name, load)
            loads[name] = before + (load - before) * weight
        self.load += (used_s / elapsed_s - self.load) * weight
        self._loads, self._sampled_s, self._cpu_s = loads, now_s, cpu_s
        self.ticking_s.clear()


class _Start(Reactive):
    def __init__(self, meter: Meter) -> None:
        self._meter = meter

    def before_tick(self, zone: Zone) -> None:
        self._meter.began_s = time.thread_time()


class _Finish(Reactive):
    def __init__(self, meter: Meter) -> None:
        self._meter = meter

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._meter.ticking_s[zone.name] += time.thread_time() - self._meter.began_s
