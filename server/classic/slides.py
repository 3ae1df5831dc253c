"""The second for which a sync position slides a client's own actor.

A slide of 150 cm or less adds to a run instead of ending it, so the STUN flag is raised for its
length. A slide can still end off its point, since other actors get in its way, and the validator
could not then tell fresh packets from those in flight. But a client sends nothing while it slides,
so the first packet after such a silence is passed on as acknowledging the placement.
"""

from ...kernel import kernel
from ...protocol.classic.players import SLIDE_MS
from ...sim import Changed
from ...sim.codes import CHANGE_NUMBERS
from .guests import Guests
from .pictures import Pictures
from .sightings import apart_cm

_FRAMES_MS = 50
"""A client's clock moves in frames, so its slide may seem this much shorter."""
_ON_THE_POINT_CM = 20


@kernel
def follows_slide(guests: Guests, actor: int, stamp_ms: int, arrival_ms: int) -> bool:
    """Whether a client's next move is its first since a slide has ended."""
    if guests.awaits_slide[actor] == 0:
        return False
    if guests.has_moved[actor] != 0:
        silent_ms = (stamp_ms - guests.stamp_ms[actor] + 2**31) % 2**32 - 2**31
        if silent_ms < SLIDE_MS - _FRAMES_MS:
            return False
        arrival_ms = min(arrival_ms, guests.arrival_ms[actor] + silent_ms)  # but for any stall
    return bool(arrival_ms >= guests.slide_end_ms[actor] - _FRAMES_MS)


@kernel
def is_on_slide_point(guests: Guests, actor: int, x_cm: int, y_cm: int) -> bool:
    off_cm = apart_cm(x_cm - guests.slide_x_cm[actor], y_cm - guests.slide_y_cm[actor])
    return off_cm <= _ON_THE_POINT_CM


class Slide:
    """One guest's. Times are on the zone's clock."""

    def __init__(self, pictures: Pictures, actor: int) -> None:
        self._pictures, self._actor = pictures, actor

    @property
    def end_ms(self) -> int:
        return self._pictures.guests.slide_end_ms.item(self._actor)

    def is_under_way(self, now_ms: int) -> bool:
        return now_ms < self.end_ms

    def start(self, point: tuple[int, int], now_ms: int) -> None:
        guests, actor = self._pictures.guests, self._actor
        guests.slide_end_ms[actor], guests.awaits_slide[actor] = now_ms + SLIDE_MS, 1
        guests.slide_x_cm[actor], guests.slide_y_cm[actor] = point

    def cancel(self) -> None:
        guests, actor = self._pictures.guests, self._actor
        guests.slide_end_ms[actor] = guests.awaits_slide[actor] = 0

    def note_change(self, change: Changed) -> None:
        guests, actor = self._pictures.guests, self._actor
        since_placed = (change.number - guests.placed_number.item(actor)) % CHANGE_NUMBERS
        if change.places:
            guests.placed_number[actor] = change.number
        elif since_placed >= CHANGE_NUMBERS // 2:
            guests.awaits_slide[actor] = 0  # its number would be taken for one yet to be issued
