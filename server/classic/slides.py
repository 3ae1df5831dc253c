"""The second for which a sync position slides a client's own actor.

A slide of 150 cm or less adds to a run instead of ending it, so the STUN flag is raised for its
length. A slide can still end off its point, since other actors get in its way, and the validator
could not then tell fresh packets from those in flight. But a client sends nothing while it slides,
so the first packet after such a silence is passed on as acknowledging the placement.
"""

import dataclasses
import math

from ...protocol.classic.players import SLIDE_MS
from ...sim import Changed, Func, Move
from ...sim.codes import CHANGE_NUMBERS

_SILENCE_MS_MIN = SLIDE_MS - 50
"""A client's clock moves in frames."""
_ON_THE_POINT_CM = 20


class Slide:
    """Times are on the zone's clock."""

    def __init__(self) -> None:
        self._started_ms = -SLIDE_MS
        self._point: tuple[int, int] | None = None
        """Where it leads, until a packet has come from after it."""
        self._placed_number = 0
        self._heard: tuple[int, int] | None = None
        """The previous packet's stamp and arrival."""

    def is_under_way(self, now_ms: int) -> bool:
        return now_ms < self._started_ms + SLIDE_MS

    def start(self, point: tuple[int, int], now_ms: int) -> None:
        self._started_ms, self._point = now_ms, point

    def cancel(self) -> None:
        self._started_ms, self._point = -SLIDE_MS, None

    def note_change(self, change: Changed) -> None:
        if change.places:
            self._placed_number = change.number
        elif (change.number - self._placed_number) % CHANGE_NUMBERS >= CHANGE_NUMBERS // 2:
            self._point = None  # its number would be taken for one yet to be issued

    def annotated(self, move: Move, arrival_ms: int) -> Move:
        """A packet as the validator should have it. Call it for each, in order."""
        before, self._heard = self._heard, (move.time_ms, arrival_ms)
        if self._point is None or not self._follows_slide(before, move.time_ms, arrival_ms):
            return move
        point, self._point = self._point, None
        move = dataclasses.replace(move, ack=self._placed_number)
        if move.func == Func.MOVE and math.dist((move.x, move.y), point) <= _ON_THE_POINT_CM:
            # It opens a run, although no WAIT ended the last, and must not pass for a destination.
            return dataclasses.replace(move, exact_x=move.x, exact_y=move.y)
        return move

    def _follows_slide(
        self, before: tuple[int, int] | None, stamp_ms: int, arrival_ms: int
    ) -> bool:
        if before is not None:
            silent_ms = (stamp_ms - before[0] + 2**31) % 2**32 - 2**31
            if silent_ms < _SILENCE_MS_MIN:
                return False
            arrival_ms = min(arrival_ms, before[1] + silent_ms)  # had no stall held it back
        return arrival_ms >= self._started_ms + _SILENCE_MS_MIN
