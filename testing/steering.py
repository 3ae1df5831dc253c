"""Walking a platformer along a path with its stick, as a player would."""

import collections
import math
from collections.abc import Iterable

from ..client import Platformer

REACHED_CM = 20
"""A point of the path is passed at this distance."""


class Steering:
    def __init__(self, player: Platformer, path: Iterable[tuple[int, int]]) -> None:
        self._player, self._path = player, collections.deque(path)
        self._stick = player.stick

    def steer(self) -> bool:
        """Call it each frame. False at the path's end, or once a gate or a warp took the stick."""
        player, path = self._player, self._path
        if player.stick != self._stick:
            return False
        while path and math.dist(player.position, path[0]) <= REACHED_CM:
            path.popleft()
        if path:
            player.steer_toward(*path[0])
        else:
            player.steer(0, 0)
        self._stick = player.stick
        return bool(path)
