"""A client's estimates of the server's clock, from the answers to its pings.

Local times are milliseconds on any monotonic clock.
"""

import collections
from typing import NamedTuple

from ..protocol.messages import Pong
from ..protocol.stamps import STAMPS

SLEW = 0.005
"""The most that the estimate gains or loses, as a part of the time that passes."""
_SAMPLES_KEPT = 8


def stamps_apart(later: int, earlier: int) -> int:
    """The signed difference of two 32-bit stamps."""
    return (later - earlier + STAMPS // 2) % STAMPS - STAMPS // 2


class _Sample(NamedTuple):
    round_trip_ms: int
    offset_ms: float


class ServerClock:
    """The clock for stamping packets of the classic model.

    Once a stamp has been sent the estimate never jumps: it approaches the best recent measurement
    so slowly that the server cannot mistake it for a fast clock.
    """

    def __init__(self, server_ms: int = 0, local_ms: float = 0) -> None:
        self.steady = False
        """Set once a stamp has been sent; until then a measurement is adopted at once."""
        self.round_trip_ms: int | None = None
        """Of the latest ping, without the server's own wait."""
        self._offset_ms = self._wanted_ms = server_ms - local_ms
        self._local_ms = local_ms
        self._samples: collections.deque[_Sample] = collections.deque(maxlen=_SAMPLES_KEPT)

    def now_ms(self, local_ms: float) -> float:
        """The server's time, not wrapped to 32 bits."""
        most_ms = max(0, local_ms - self._local_ms) * SLEW
        self._local_ms = max(self._local_ms, local_ms)
        self._offset_ms += max(-most_ms, min(self._wanted_ms - self._offset_ms, most_ms))
        return local_ms + self._offset_ms

    def measure(self, pong: Pong, local_ms: float) -> None:
        """Take in an answer to a ping. The quickest round trip says the most about the clock."""
        waited_ms = stamps_apart(pong.sent_ms, pong.received_ms)
        self.round_trip_ms = max(0, stamps_apart(int(local_ms), pong.client_ms) - waited_ms)
        estimate_ms = int(self.now_ms(local_ms))
        sent_ms = estimate_ms + stamps_apart(pong.sent_ms, estimate_ms)
        offset_ms = sent_ms + self.round_trip_ms / 2 - local_ms
        self._samples.append(_Sample(self.round_trip_ms, offset_ms))
        self._wanted_ms = min(reversed(self._samples), key=lambda s: s.round_trip_ms).offset_ms
        if not self.steady:
            self._offset_ms = self._wanted_ms


class BeatClock:
    """The clock for stamping platformer inputs. A beat is the server's time counted in ticks.

    An input stamped too far ahead is a violation, while one stamped late only uses up some of the
    lag window. So this estimate errs late: it adds at most half of ``lead_ms`` for network delay to
    a time that the server sent. It may jump, since the server runs each beat only once.
    """

    def __init__(self, server_ms: int, local_ms: float, tick_hz: int, lead_ms: int) -> None:
        self._tick_hz = tick_hz
        self._delay_ms_max = lead_ms / 2
        self._offset_ms = server_ms - local_ms
        self._samples = collections.deque([self._offset_ms], maxlen=_SAMPLES_KEPT)

    def beat(self, local_ms: float) -> int:
        return (int(local_ms + self._offset_ms) * self._tick_hz + 500) // 1000

    def measure(self, pong: Pong, local_ms: float) -> None:
        waited_ms = stamps_apart(pong.sent_ms, pong.received_ms)
        round_trip_ms = max(0, stamps_apart(int(local_ms), pong.client_ms) - waited_ms)
        estimate_ms = int(local_ms + self._offset_ms)
        sent_ms = estimate_ms + stamps_apart(pong.sent_ms, estimate_ms)
        self._samples.append(sent_ms + min(round_trip_ms / 2, self._delay_ms_max) - local_ms)
        self._offset_ms = max(self._samples)
