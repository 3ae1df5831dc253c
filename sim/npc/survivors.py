"""Telling which spawn record each monster of a restored world belongs to.

A world does not hold that, so a record claims the nearest packs that it could have made.
"""

import collections
from collections.abc import Collection

import numpy as np

from ...kernel.intmath import SUB_BITS
from ...maps.formats.spawn_files import Spawn, SpawnType
from ..actions import LANDING_RADIUS_CM
from ..codes import Kind
from ..world import World

Pack = tuple[int, list[int]]
"""A leader and its followers."""


class Survivors:
    """The actors of a world, other than players, whose numbers the spawn files use."""

    def __init__(self, world: World, numbers: Collection[int]) -> None:
        self._actors = actors = world.state.actors
        self.unclaimed = {
            actor
            for actor in world.ids()
            if actors.kind[actor] != Kind.PLAYER and int(actors.race[actor]) in numbers
        }
        self._followers: dict[int, list[int]] = collections.defaultdict(list)
        self._leaders: dict[int, set[int]] = collections.defaultdict(set)  # by number
        brains = world.state.brains
        targets = {a: int(brains.target[a]) for a in self.unclaimed if brains.rows.live[a]}
        for actor in sorted(self.unclaimed):
            target = targets.get(actor, 0)
            if target in self.unclaimed and targets.get(target, 0) not in self.unclaimed:
                self._followers[target].append(actor)
            else:
                self._leaders[int(actors.race[actor])].add(actor)

    def claim(self, record: Spawn, line_ups: list[tuple[int, ...]]) -> list[Pack]:
        """Take up to as many packs as a record makes, nearest to its area first."""
        numbers = {line_up[0] for line_up in line_ups}
        leaders = np.array(sorted(a for n in numbers for a in self._leaders[n]), np.int64)
        if not len(leaders):
            return []
        gaps_cm = self._gaps_cm(record, leaders)
        # What cannot walk, and is far from the record, belongs to an earlier version of the files.
        walks = np.asarray(self._actors.kind)[leaders] == Kind.MONSTER
        near = walks | (gaps_cm <= LANDING_RADIUS_CM)
        nearest = leaders[near][np.argsort(gaps_cm[near], kind="stable")[: record.count]]
        packs = [(leader, self._followers.pop(leader, [])) for leader in nearest.tolist()]
        for leader, followers in packs:
            self._leaders[int(self._actors.race[leader])].remove(leader)
            self.unclaimed -= {leader, *followers}
        return packs

    def _gaps_cm(self, record: Spawn, actors: np.ndarray) -> np.ndarray:
        if record.type is SpawnType.ANYWHERE:
            return np.zeros(len(actors), np.int64)
        x, y = (
            np.asarray(column)[actors].astype(np.int64) >> SUB_BITS
            for column in (self._actors.x_sub, self._actors.y_sub)
        )
        gaps = np.maximum(
            abs(x - record.x) - record.half_width, abs(y - record.y) - record.half_height
        )
        return np.asarray(gaps.clip(0))
