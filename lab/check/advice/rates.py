"""Packets that come too often, too seldom or not at all: "Moving" in the protocol's manual."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .conduct import Advice, Conduct, Packet, advise, is_habit, median, stamp_difference_ms

_SELDOM_MS = 550
"""Nearly two of the protocol's intervals."""
_FLOOD_MS = 70
"""The protocol's shortest interval is 100 ms."""
_PAUSE_MS = 1_500
_SLOW_CASES_MIN = 3
_QUICK_CASES_MIN = 20
_MOVE_FIX = "While running, send MOVE every 300 ms"


class _Step(NamedTuple):
    first: Packet
    then: Packet
    gap_ms: int
    moved_cm: float

    @property
    def ran(self) -> bool:
        """Whether it covered at least half of what a runner would have."""
        return self.moved_cm >= self.first.told.speed_cm_s * self.gap_ms / 2000

    @property
    def paused(self) -> bool:
        return self.gap_ms > _PAUSE_MS and not self.ran


def faults_in(conduct: Conduct, *, by_stamps: bool) -> Iterator[Advice]:
    """Stamps show when packets were sent whatever the lag, so they are used if they are sound."""
    steps = [
        _Step(first, then, _gap_ms(first, then, by_stamps), math.dist(first.claim, then.claim))
        for first, then in conduct.steps()
    ]
    yield from _moves([step for step in steps if step.first.is_move])
    yield from _stops(conduct, steps)
    yield from _waits(conduct, [s for s in steps if s.first.is_wait and s.then.is_wait])


def _gap_ms(first: Packet, then: Packet, by_stamps: bool) -> int:
    if by_stamps:
        return stamp_difference_ms(then.stamp_ms, first.stamp_ms)
    return then.spot.arrival_ms - first.spot.arrival_ms


def _advise(code: str, steps: Sequence[_Step], what: str, fix: str) -> Advice:
    """``what`` has a place for the usual gap."""
    gap = f"{median(step.gap_ms for step in steps):,} ms"
    return advise(code, [step.then for step in steps], what.format(gap), fix)


def _moves(steps: Sequence[_Step]) -> Iterator[Advice]:
    running = [step for step in steps if step.ran]
    seldom = [step for step in running if step.gap_ms > _SELDOM_MS]
    if is_habit(seldom, len(running), _SLOW_CASES_MIN):
        what = "It sends too seldom while it runs: about {} pass after a MOVE."
        yield _advise("moves_seldom", seldom, what, f"{_MOVE_FIX}, even if its course is the same.")
    flood = [step for step in steps if step.then.is_move and step.gap_ms < _FLOOD_MS]
    if is_habit(flood, len(steps), _QUICK_CASES_MIN, share=0.7):
        fix = f"{_MOVE_FIX}, and for changes of course at most every 100 ms."
        yield _advise("moves_flood", flood, "It sends a MOVE about every {}.", fix)


def _stops(conduct: Conduct, steps: Sequence[_Step]) -> Iterator[Advice]:
    unsaid = [
        step.first for step in steps if step.paused and step.first.is_move and step.then.is_move
    ]
    stops = sum(not packet.is_move for packet in conduct.packets)
    if is_habit(unsaid, len(unsaid) + stops, _SLOW_CASES_MIN):
        what = (
            f"It stops without a WAIT: {len(unsaid)} runs ended on a MOVE, so the server carried"
            " it on to that MOVE's destination."
        )
        yield advise("no_wait", unsaid, what, "Send WAIT with the position as soon as it stops.")


def _waits(conduct: Conduct, steps: Sequence[_Step]) -> Iterator[Advice]:
    moved = [step for step in steps if step.moved_cm]
    quick = [step for step in moved if step.gap_ms < _FLOOD_MS]
    running = [step for step in moved if step.ran]
    if len(running) >= _QUICK_CASES_MIN and not any(each.is_move for each in conduct.packets):
        what = "It runs by WAITs alone, one about every {}, so others see it jump."
        yield _advise("no_move", running, what, f"{_MOVE_FIX} (func 1), with its destination.")
    elif is_habit(quick, len(moved), _QUICK_CASES_MIN):
        fix = "When a wall holds it up, send WAIT at most every 100 ms."
        yield _advise("waits_flood", quick, "It sends a WAIT about every {} as it creeps on.", fix)
    same = [step for step in steps if not step.moved_cm and step.first.rot == step.then.rot]
    # The classic client sends two WAITs for one stop.
    waits = sum(packet.is_wait for packet in conduct.packets)
    if is_habit(same, waits, _QUICK_CASES_MIN, share=0.8):
        what = "It repeats the same WAIT about every {}."
        fix = "Send WAIT again only if the position has changed. Pings keep the connection alive."
        yield _advise("waits_repeated", same, what, fix)
