"""Handing out actor ids. Not state: a spawn command carries its id, so a replay never asks."""

import collections
import heapq
from collections.abc import Iterable

from ..errors import InputError
from .codes import ACTORS_MAX

REST_TICKS = 50
"""A freed id is not reused for this long, so that a command for its old holder finds nobody."""


class Ids:
    """Gives the lowest reusable id first, which keeps the tables dense."""

    def __init__(self, live: Iterable[int] = ()) -> None:
        self._taken = set(live)
        self._fresh = 1
        self._free: list[int] = []
        self._waiting: collections.deque[tuple[int, int]] = collections.deque()
        self._resting: set[int] = set()
        """Those in `_waiting`. In a restored world, `_fresh` may have yet to pass them."""

    def take(self, tick: int) -> int:
        while self._waiting and self._waiting[0][0] <= tick:
            _, rested = self._waiting.popleft()
            self._resting.discard(rested)
            if rested < self._fresh:
                heapq.heappush(self._free, rested)
        while self._free or self._fresh < ACTORS_MAX:
            if self._free:
                actor = heapq.heappop(self._free)
            else:
                actor, self._fresh = self._fresh, self._fresh + 1
            if actor not in self._taken and actor not in self._resting:
                self._taken.add(actor)
                return actor
        raise InputError(f"a world holds at most {ACTORS_MAX - 1} actors")

    def note_taken(self, actor: int) -> None:
        self._taken.add(actor)

    def release(self, actor: int, tick: int) -> None:
        self._taken.discard(actor)
        self._resting.add(actor)
        self._waiting.append((tick + REST_TICKS, actor))
