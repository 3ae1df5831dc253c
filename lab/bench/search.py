"""Which number of players to try next. No I/O.

A trial takes some seconds, so the search aims by the processor time of the last one, and usually
ends in three or four.
"""

RESOLUTION = 0.05
"""The search ends when the number that failed is within this part of the one that held."""
_FULL_LOAD = 0.95
_GROWTH = 1.4
"""A server's work grows about as this power of its players."""
_LEAP_MAX = 4
_STRIDE_MAX = 2


def load_of(cpu_percent: float | None, tick_hz: float | None, due_hz: float = 25) -> float:
    """The share of a core that a server would have needed, to tick on time."""
    return cpu_percent / 100 * due_hz / tick_hz if cpu_percent and tick_hz else _FULL_LOAD


class Search:
    """Try ``players``, and ``note`` the result, until it is ``done``."""

    def __init__(self, first: int, players_max: int) -> None:
        self.players = min(first, players_max)
        self.held = self.failed = 0
        self._fewest, self._players_max = max(1, first // 16), players_max
        self._stride, self._last_held = 1.0, False

    @property
    def done(self) -> bool:
        gap_max = max(self.held * RESOLUTION, 1) if self.held else self._fewest
        return self.held == self._players_max or 0 < self.failed <= self.held + gap_max

    def note(self, held: bool, load: float) -> None:
        """Steps grow while the verdict stays the same, in case the load is a poor guide."""
        stride = self._stride**2 if held == self._last_held else 1
        self._stride, self._last_held = min(max(stride, 1 + RESOLUTION), _STRIDE_MAX), held
        aim = min(max((_FULL_LOAD / load) ** (1 / _GROWTH), 1 / _LEAP_MAX), _LEAP_MAX)
        if held:
            self.held = self.players
            players = max(int(self.held * max(aim, self._stride)), self.held + 1)
        else:
            self.failed = self.players
            players = min(int(self.failed * min(aim, 1 / self._stride)) + 1, self.failed - 1)
        if self.failed and not self.held < players < self.failed:
            players = (self.held + self.failed) // 2
        self.players = min(players, self._players_max)
