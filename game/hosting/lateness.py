"""Naming the game code that makes a server's ticks late."""

import logging
import weakref

from ...machines.shield import Stopwatch
from ...server import Server, Zone
from ...server.logs import log_sparingly

TICK_SHARE_MAX = 0.5
"""Of a tick, for the game's code in all zones together. The server needs the rest."""
QUIET_MS = 10_000
"""A place that has been named is not named again for this long."""


class Lateness:
    """Adds up the game code of each of a server's ticks, over all its zones."""

    def __init__(self) -> None:
        self.stopwatch = Stopwatch()
        self._tick_ms = -1
        self._quiet_until_ms: dict[str, int] = {}

    def begin(self, tick_ms: int) -> None:
        """A zone is about to take its part of the tick that began at this time."""
        if tick_ms != self._tick_ms:
            self._tick_ms = tick_ms
            self.stopwatch.reset()

    def check(self, server: Server, zone: Zone) -> None:
        """A zone's game has had its turn."""
        watch, limit_s = self.stopwatch, TICK_SHARE_MAX / zone.rules.tick_hz
        # The server's clock must agree, since a simulated one is never late.
        if watch.total_s < limit_s or server.clock() - self._tick_ms + 1 < limit_s * 1000:
            return
        place, spent_s = max(watch.spent_s.items(), key=lambda item: item[1])
        if self._tick_ms >= self._quiet_until_ms.get(place, self._tick_ms):
            self._quiet_until_ms[place] = self._tick_ms + QUIET_MS
            log_sparingly(
                logging.WARNING,
                "slow_game_code",
                place=place,
                place_ms=round(spent_s * 1000, 1),
                game_ms=round(watch.total_s * 1000, 1),
                tick_ms=round(1000 / server.tick_hz, 1),
                zone=zone.name,
            )
        watch.reset()  # so that the zones to come are not blamed for it


_by_server = weakref.WeakKeyDictionary[Server, Lateness]()


def lateness_of(server: Server) -> Lateness:
    return _by_server.setdefault(server, Lateness())
