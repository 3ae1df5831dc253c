"""What is wrong with a client's acknowledgements."""

import bisect
from collections.abc import Iterator

from ....sim import Trait
from ....sim.codes import CHANGE_NUMBERS
from .clocks import LAG_MS_MAX
from .conduct import Advice, Conduct, Packet, Told, advise, is_habit, median

_LATE_MS = 1_500
"""The default deadline, and half as much again."""
_LATE_CHANGES_MIN = 4
_LATE_SHARE = 0.75
_FIRST_MS_MAX = 1.5 * LAG_MS_MAX
"""No stall explains a missing acknowledgement of the join, which comes before any move."""
_STALL_MS_MAX = 20_000
_PACKETS_MIN = 3
_FIX = "Send Ack with each Change's number as soon as you have applied it."


def faults_in(conduct: Conduct) -> Iterator[Advice]:
    if unknown := [ack for ack in conduct.acks if not ack.was_issued]:
        what = f"It acknowledged change {unknown[0].number}, which had not been issued."
        fix = "Send back the number of the latest Change, and not a count of your own."
        yield advise("ack_never_issued", unknown, what, fix)
    elif conduct.traits & Trait.ACKS:
        yield from _delays(conduct)


def _delays(conduct: Conduct) -> Iterator[Advice]:
    """A change is known to be overdue only by a packet that came before its acknowledgement."""
    arrivals_ms = [packet.spot.arrival_ms for packet in conduct.packets]
    late: list[tuple[Packet, int]] = []
    answered = 0
    for change, acked_ms in _acknowledged(conduct):
        due = bisect.bisect_right(arrivals_ms, change.issued_ms + _LATE_MS)
        if acked_ms is None:
            yield from _missing(conduct, change, conduct.packets[due:])
            break
        answered += 1
        if due < len(arrivals_ms) and arrivals_ms[due] < acked_ms:
            late.append((conduct.packets[due], acked_ms - change.issued_ms))
    if is_habit(late, answered, _LATE_CHANGES_MIN, _LATE_SHARE):
        what = (
            f"It acknowledges late: {len(late)} of {answered} changes took about"
            f" {median(ms for _, ms in late):,} ms, although it sent packets meanwhile."
        )
        yield advise("acks_late", [packet for packet, _ in late], what, _FIX)


def _acknowledged(conduct: Conduct) -> Iterator[tuple[Told, int | None]]:
    """Each change, with the arrival of the first acknowledgement that covers it."""
    acks = iter(conduct.acks)
    ack = next(acks, None)
    for change in conduct.changes:
        while ack and (ack.number - change.number) % CHANGE_NUMBERS >= CHANGE_NUMBERS // 2:
            ack = next(acks, None)
        yield change, ack.spot.arrival_ms if ack else None


def _missing(conduct: Conduct, change: Told, overdue: list[Packet]) -> Iterator[Advice]:
    is_join = conduct.joined_at is not None and change is conduct.changes[0]
    waited_ms = overdue[-1].spot.arrival_ms - change.issued_ms if overdue else 0
    if len(overdue) >= _PACKETS_MIN and waited_ms > (_FIRST_MS_MAX if is_join else _STALL_MS_MAX):
        what = (
            f"It never acknowledged change {change.number} or any later one, although it offers"
            f" acks and went on sending for {waited_ms / 1000:,.1f} s."
        )
        yield advise("acks_missing", overdue, what, f"{_FIX} Or leave acks out of Hello.")
