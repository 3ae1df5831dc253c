"""Telling which spawn record made each actor of a restored world."""

import collections
from collections.abc import Collection, Container
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernel.intmath import SUB_BITS
from ...maps.formats import spawn_files
from ...maps.formats.spawn_files import SpawnType
from ..actions import LANDING_RADIUS_CM
from ..codes import Kind
from ..world import World

Pack = tuple[int, list[int]]
"""A leader and its followers."""


class Claim(NamedTuple):
    """A spawn record, the packs among which it picks, and how many it has room for."""

    record: spawn_files.Spawn
    line_ups: list[tuple[int, ...]]
    room: int

    @property
    def leader_numbers(self) -> frozenset[int]:
        return frozenset(line_up[0] for line_up in self.line_ups)


def _precedence(claim: Claim) -> tuple[bool, int]:
    """Sort key: records with a fixed area and fewer kinds of leader choose first."""
    return claim.record.type is SpawnType.ANYWHERE, len(claim.leader_numbers)


class _Candidates(NamedTuple):
    """The leaders that have some vnums, in order of id."""

    ids: NDArray[np.int64]
    x: NDArray[np.int64]
    y: NDArray[np.int64]
    walks: NDArray[np.bool_]


class Survivors:
    """The actors of a world, other than players, whose vnums the spawn files use.

    A restored world does not say which spawn record made each, so a record claims the nearest packs
    that it could have made. Where that leaves one short and another's pack over, they trade.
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
        self._leaders: dict[int, list[int]] = collections.defaultdict(list)  # by vnum
        self._is_free = np.zeros(len(actors.kind), np.bool_)  # by id: a leader yet to be claimed
        self._candidates: dict[frozenset[int], _Candidates] = {}
        self._owners: dict[int, int] = {}  # each leader -> the index of its claim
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
                self._leaders[int(actors.race[actor])].append(actor)
                self._is_free[actor] = True

    def share_out(self, claims: list[Claim]) -> list[tuple[int, Pack]]:
        """Each pack that is kept, after the index of its claim. The rest stay ``unclaimed``."""
        short = []
        for index in sorted(range(len(claims)), key=lambda index: _precedence(claims[index])):
            claim = claims[index]
            nearest = self._leaders_for(claim, only_free=True)[: claim.room].tolist()
            self._take(nearest, index, claim)
            short += [index] * (claim.room - len(nearest))
        hopeless: set[int] = set()
        for index in short:
            if self.unclaimed and index not in hopeless:
                self._trade(index, claims, hopeless)
        return [(index, (each, self._followers[each])) for each, index in self._owners.items()]

    def _leaders_for(self, claim: Claim, *, only_free: bool) -> NDArray[np.int64]:
        """Those that a record could have made, nearest to its area first."""
        record, (leaders, x, y, walks) = claim.record, self._candidates_of(claim.leader_numbers)
        gaps_cm = np.maximum(
            abs(x - record.x) - record.half_width, abs(y - record.y) - record.half_height
        )
        gaps_cm = np.maximum(gaps_cm, 0) * (record.type is not SpawnType.ANYWHERE)
        # What cannot walk, and is far from the record, belongs to an earlier version of the files.
        fits = walks | (gaps_cm <= LANDING_RADIUS_CM)
        if only_free:
            fits &= self._is_free[leaders]
        return leaders[fits][gaps_cm[fits].argsort(kind="stable")]

    def _take(self, leaders: list[int], index: int, claim: Claim) -> None:
        self._is_free[leaders] = False
        for leader in leaders:
            self._owners[leader] = index
            self._followers[leader] += self._claim_bystanders(leader, claim.line_ups)
            self.unclaimed -= {leader, *self._followers[leader]}

    def _trade(self, short: int, claims: list[Claim], hopeless: set[int]) -> None:
        """Find a claim one more pack, by the shortest chain of hand-overs that ends at a free one.

        This is an augmenting path of a bipartite matching. Claims from which a search has found
        none join ``hopeless``, since no later trade can give them one.
        """
        gives: dict[int, tuple[int, int]] = {}  # each claim reached -> a leader, and who takes it
        queue = [short]
        for index in queue:
            leaders = self._leaders_for(claims[index], only_free=False)
            if free := leaders[self._is_free[leaders]][:1].tolist():
                self._take(free, index, claims[index])
                giver = index
                while giver != short:
                    leader, giver = gives[giver]
                    self._owners[leader] = giver
                return
            for leader in leaders.tolist():
                owner = self._owners.get(leader, short)  # a pack's bystander has none
                if owner != short and owner not in gives and owner not in hopeless:
                    gives[owner] = leader, index
                    queue.append(owner)
        hopeless.update(queue)

    def _candidates_of(self, numbers: frozenset[int]) -> _Candidates:
        if numbers not in self._candidates:
            ids = np.array(sorted(a for n in numbers for a in self._leaders[n]), np.int64)
            actors = self._actors
            x, y = (np.asarray(axis)[ids] >> SUB_BITS for axis in (actors.x_sub, actors.y_sub))
            walks = np.asarray(actors.kind)[ids] == Kind.MONSTER
            self._candidates[numbers] = _Candidates(ids, x.astype(int), y.astype(int), walks)
        return self._candidates[numbers]

    def _claim_bystanders(self, leader: int, line_ups: list[tuple[int, ...]]) -> list[int]:
        """The NPCs and stones of a pack follow nobody, so they are known by where they stand.

        That is near a leader that stands still too, or else anywhere.
        """
        race, found = int(self._actors.race[leader]), list[int]()
        wanted = collections.Counter[int]()
        for line_up in line_ups:
            if line_up[0] == race and not self._standing.isdisjoint(line_up[1:]):
                wanted |= collections.Counter(n for n in line_up[1:] if n in self._standing)
        for vnum, count in wanted.items():
            walks = self._actors.kind[leader] == Kind.MONSTER
            others = (other for other in self._leaders[vnum] if self._is_free[other])
            by_gap = sorted((self._gap_cm(leader, other), other) for other in others)
            found += [other for gap, other in by_gap[:count] if walks or gap <= LANDING_RADIUS_CM]
            self._is_free[found] = False
        return found

    def _gap_cm(self, one: int, other: int) -> int:
        axes = self._actors.x_sub, self._actors.y_sub
        return max(abs(int(axis[one]) - int(axis[other])) for axis in axes) >> SUB_BITS
