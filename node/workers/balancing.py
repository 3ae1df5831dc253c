"""Which worker is to run which zone, by their measured loads. No I/O and no clock.

A load is a share of one core. Moving a zone makes its players join again, so one that has any is
moved only off a busy worker, and only if that clearly helps.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

IMBALANCE_MIN = 0.25
"""The lightest worker must have this much less than the one that gives, as a share of its load."""
GAIN_MIN = 0.03
"""A move must lighten the busier of the two by this share."""
IDLE_LOAD = 0.005
"""An empty zone with less is moved only to even out the number of zones."""
IDLE_MOVES_PER_ROUND = 4
SETTLE_ROUNDS = 5
"""After a start or a move for load, so many rounds pass before the next."""
STAY_ROUNDS = 60
"""A zone that has been moved for load stays for this many."""
_WORTHWHILE_LOAD = 0.05
"""A worker with less gives no empty zone away for its load, and takes any that keeps it so."""


class Cost(NamedTuple):
    load: float = 0
    players: int = 0


class Balancer:
    """Give it each zone's cost in ``costs``, and call ``adjust`` once a round."""

    def __init__(self, zones: Iterable[str], move_above: float) -> None:
        """Zones that come together in ``zones`` begin on different workers."""
        self.plan: dict[str, int] = dict.fromkeys(zones, 0)
        """The worker of each zone; 0 for none."""
        self.costs: dict[str, Cost] = {}
        """As last measured, on any worker."""
        self._move_above = move_above
        self._round = self._settled_round = 0
        self._staying_until: dict[str, int] = {}

    def zones_of(self, worker: int) -> list[str]:
        return [zone for zone, owner in self.plan.items() if owner == worker]

    def _cost(self, zone: str) -> Cost:
        return self.costs.get(zone, Cost())

    def loads(self, workers: Mapping[int, float]) -> dict[int, float]:
        """What each will have under the plan, given the load that it has besides these zones."""
        loads = dict(workers)
        for zone, owner in self.plan.items():
            if owner in loads:
                loads[owner] += self._cost(zone).load
        return loads

    def _counts(self, workers: Collection[int]) -> dict[int, int]:
        return {worker: len(self.zones_of(worker)) for worker in workers}

    def place(self, workers: Mapping[int, float]) -> None:
        """Give out the zones that are on none of these workers, the heaviest first."""
        loads, counts = self.loads(workers), self._counts(workers)
        homeless = [zone for zone, owner in self.plan.items() if owner not in workers]
        for zone in sorted(homeless, key=lambda zone: -self._cost(zone).load):
            load = self._cost(zone).load
            rank = counts if load < IDLE_LOAD else loads
            self.plan[zone] = owner = min(workers, key=lambda w: (rank[w], loads[w]), default=0)
            if owner:
                loads[owner] += load
                counts[owner] += 1
            self._settled_round = self._round + SETTLE_ROUNDS

    def adjust(self, workers: Mapping[int, float]) -> list[str]:
        """Change the plan if that is worth it. Gives the zones that are to move."""
        self._round += 1
        if len(workers) < 2:
            return []
        if self._round >= self._settled_round and (zone := self._move_for_load(workers)):
            self._settled_round = self._round + SETTLE_ROUNDS
            self._staying_until[zone] = self._round + STAY_ROUNDS
            return [zone]
        moves = (self._move_idle(workers) for _ in range(IDLE_MOVES_PER_ROUND))
        return [zone for zone in moves if zone]

    def _move_for_load(self, workers: Mapping[int, float]) -> str | None:
        loads = self.loads(workers)
        lightest, *givers = sorted(loads, key=loads.__getitem__)
        for giver in reversed(givers):
            if zone := self._worth_moving(giver, loads[giver], loads[lightest]):
                self.plan[zone] = lightest
                return zone
        return None

    def _worth_moving(self, giver: int, load: float, lightest_load: float) -> str | None:
        gap = load - lightest_load
        if gap < IMBALANCE_MIN * load:
            return None
        gains = {}
        for zone in self.zones_of(giver):
            cost = self._cost(zone)
            gain = min(cost.load, gap - cost.load)
            if cost.players:
                allowed = load > self._move_above
            else:
                allowed = load > _WORTHWHILE_LOAD and cost.load >= IDLE_LOAD
            if allowed and gain > GAIN_MIN * load:
                gains[zone] = gain
        free = [zone for zone in gains if self._staying_until.get(zone, 0) <= self._round]
        nearly_best = [
            zone for zone in free if 2 * gains[zone] >= max(map(gains.__getitem__, free))
        ]
        return min(nearly_best, key=lambda z: (self._cost(z).players, -gains[z]), default=None)

    def _move_idle(self, workers: Mapping[int, float]) -> str | None:
        """Towards even numbers, so that players who come later are spread too."""
        loads, counts = self.loads(workers), self._counts(workers)
        taker = min(workers, key=lambda worker: (loads[worker] > self._move_above, counts[worker]))
        for giver in sorted(workers, key=counts.__getitem__, reverse=True):
            if counts[giver] < counts[taker] + 2 or loads[taker] > loads[giver] + _WORTHWHILE_LOAD:
                continue
            for zone in self.zones_of(giver):
                load, players = self._cost(zone)
                if not players and (load < IDLE_LOAD or loads[taker] + load <= _WORTHWHILE_LOAD):
                    self.plan[zone] = taker
                    return zone
        return None
