"""Putting a classic client's time stamps on the zone's clock."""

from ...protocol.stamps import STAMPS

_RESYNC_SETTLES_MS = 5_000


class Stamps:
    """Takes its offset from the first stamp, since a client may stamp with any clock.

    One offset serves from then on, so the validator still sees a clock that runs fast.
    """

    def __init__(self) -> None:
        self._offset_ms: int | None = None
        self._loose_until_ms = -1

    def loosen(self, now_ms: int) -> None:
        """The server has set the client's clock, so for a while a jump forward is honest."""
        self._loose_until_ms = now_ms + _RESYNC_SETTLES_MS

    def place(self, stamp_ms: int, arrival_ms: int) -> int:
        if self._offset_ms is None:
            self._offset_ms = arrival_ms - stamp_ms
        ahead_ms = (stamp_ms + self._offset_ms - arrival_ms) % STAMPS
        if arrival_ms <= self._loose_until_ms and ahead_ms < STAMPS // 2:
            self._offset_ms -= ahead_ms
        return (stamp_ms + self._offset_ms) % STAMPS
