"""Putting a classic client's time stamps on the zone's clock.

The offset is taken from the first stamp, since a client may stamp with any clock. One offset serves
from then on, so the validator still sees a clock that runs fast.
"""

from ...kernel import kernel
from ...protocol.stamps import STAMPS

RESYNC_SETTLES_MS = 5_000
"""After the server has set the client's clock, a jump forward is honest for this long."""


@kernel
def next_offset_ms(offset_ms: int, stamp_ms: int, arrival_ms: int, is_loose: bool) -> int:
    """A loose offset gives way to any stamp that would lie after its arrival."""
    ahead_ms = (stamp_ms + offset_ms - arrival_ms) % STAMPS
    return offset_ms - ahead_ms if is_loose and ahead_ms < STAMPS // 2 else offset_ms


class Stamps:
    """One client's, outside a server. A server keeps the same in ``Guests``."""

    def __init__(self) -> None:
        self._offset_ms: int | None = None
        self._loose_until_ms = -1

    def loosen(self, now_ms: int) -> None:
        self._loose_until_ms = now_ms + RESYNC_SETTLES_MS

    def place(self, stamp_ms: int, arrival_ms: int) -> int:
        stamp_ms, is_loose = stamp_ms % STAMPS, arrival_ms <= self._loose_until_ms
        offset_ms = arrival_ms - stamp_ms if self._offset_ms is None else self._offset_ms
        self._offset_ms = next_offset_ms(offset_ms, stamp_ms, arrival_ms, is_loose)
        return (stamp_ms + self._offset_ms) % STAMPS
