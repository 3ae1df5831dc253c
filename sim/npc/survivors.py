"""Telling which spawn record made each actor of a restored world."""

import collections
from collections.abc import Collection, Container

import numpy as np

from ...kernel.intmath import SUB_BITS
from ...maps.formats import spawn_files
from ...maps.formats.spawn_files import SpawnType
from ..actions import LANDING_RADIUS_CM
from ..codes import Kind
from ..world import World

PACK_SPREAD_CM = 400
"""A follower is spawned within this distance of its leader, along each axis."""

Pack = tuple[int, list[int]]
"""A leader and its followers."""


class Survivors:
    """The actors of a world, other than players, whose vnums the spawn files use.

    A restored world does not say which spawn record made each, so a record claims the nearest packs
    that it could have made.
    """

    def __init__(self, world: World, numbers: Collection[int], taken: Container[int]) -> None:
        self._actors = actors = world.state.actors
        self.unclaimed = {
            actor
            for actor in world.ids()
            if actors.kind[actor] != Kind.PLAYER
            and int(actors.race[actor]) in numbers
            and actor not in taken
        }
        self._followers: dict[int, list[int]] = collections.defaultdict(list)
        self._leaders: dict[int, set[int]] = collections.defaultdict(set)  # by vnum
        self._standing = {
            int(actors.race[actor])
            for actor in self.unclaimed
            if actors.kind[actor] != Kind.MONSTER
        }
        brains = world.state.brains
        targets = {a: int(brains.target[a]) for a in self.unclaimed if brains.rows.live[a]}
        for actor in sorted(self.unclaimed):
            target = targets.get(actor, 0)
            if target in self.unclaimed and targets.get(target, 0) not in self.unclaimed:
                self._followers[target].append(actor)
            else:
                self._leaders[int(actors.race[actor])].add(actor)

    def claim(
        self, record: spawn_files.Spawn, line_ups: list[tuple[int, ...]], room: int
    ) -> list[Pack]:
        """Take up to ``room`` packs for a record, nearest to its area first."""
        numbers = {line_up[0] for line_up in line_ups}
        leaders = np.array(sorted(a for n in numbers for a in self._leaders[n]), np.int64)
        if not len(leaders):
            return []
        gaps_cm = self._gaps_cm(record, leaders)
        # What cannot walk, and is far from the record, belongs to an earlier version of the files.
        walks = np.asarray(self._actors.kind)[leaders] == Kind.MONSTER
        near = walks | (gaps_cm <= LANDING_RADIUS_CM)
        nearest = leaders[near][np.argsort(gaps_cm[near], kind="stable")[:room]]
        packs = [(leader, self._followers.pop(leader, [])) for leader in nearest.tolist()]
        for leader, _ in packs:
            self._leaders[int(self._actors.race[leader])].remove(leader)
        for leader, followers in packs:
            followers += self._claim_bystanders(leader, line_ups)
            self.unclaimed -= {leader, *followers}
        return packs

    def _claim_bystanders(self, leader: int, line_ups: list[tuple[int, ...]]) -> list[int]:
        """The NPCs and stones of a pack follow nobody, so they are known by where they stand.

        That is beside a leader that stands still too, or else anywhere.
        """
        actors, found = self._actors, []
        walks = actors.kind[leader] == Kind.MONSTER
        wanted = collections.Counter[int]()
        for first, *others in line_ups:
            if first == actors.race[leader] and self._standing.intersection(others):
                wanted |= collections.Counter(n for n in others if n in self._standing)
        for vnum, count in wanted.items():
            by_gap = sorted((self._gap_cm(leader, other), other) for other in self._leaders[vnum])
            taken = [other for gap, other in by_gap[:count] if walks or gap <= PACK_SPREAD_CM]
            self._leaders[vnum].difference_update(taken)
            found += taken
        return found

    def _gap_cm(self, one: int, other: int) -> int:
        axes = self._actors.x_sub, self._actors.y_sub
        return max(abs(int(axis[one]) - int(axis[other])) for axis in axes) >> SUB_BITS

    def _gaps_cm(self, record: spawn_files.Spawn, actors: np.ndarray) -> np.ndarray:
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
