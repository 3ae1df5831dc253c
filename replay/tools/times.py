"""Times as people type and read them, in this machine's time zone."""

import bisect
import datetime as dt
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...errors import InputError

DAYS_MAX = 400
"""A time without a date is looked for on this many days, back from the recordings' end."""
_CLOCK = re.compile(
    r"(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?)(:\d\d)(:\d\d)?(\.\d+)? ?(Z|UTC|[+-][\d:]+)?"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DAY = dt.timedelta(days=1)


class Period(NamedTuple):
    """UTC milliseconds, both included. It is empty if the clocks skipped it."""

    first_ms: int
    last_ms: int
    is_repeated: bool = False
    """Whether its time of day came twice, as the clocks went back."""

    def distance_ms(self, other: "Period") -> int:
        return max(0, other.first_ms - self.last_ms, self.first_ms - other.last_ms)


def format_time(utc_ms: int) -> str:
    """A time in ISO 8601, in this machine's time zone."""
    try:
        moment = dt.datetime.fromtimestamp(utc_ms / 1000).astimezone()
    except (OverflowError, ValueError, OSError):
        return f"{utc_ms} ms"
    return moment.isoformat(" ", "milliseconds")


def _periods_at(moment: dt.datetime, length_ms: int) -> list[Period]:
    """There are two where the clocks went back."""
    early, late = (round(moment.replace(fold=fold).timestamp() * 1000) for fold in (0, 1))
    if early <= late:
        return [Period(ms, ms + length_ms - 1, early < late) for ms in sorted({early, late})]
    # The clocks went forward over it, at some time between its two readings.
    shown, between = moment.isoformat(" ", "milliseconds"), range(late, early)
    jump_ms = late + bisect.bisect_left(between, shown, key=format_time)
    return [Period(jump_ms, jump_ms - 1)]


def _whole_day(day: dt.date) -> Period:
    midnight = dt.datetime.combine(day, dt.time())
    start, end = (_periods_at(each, 1)[0].first_ms for each in (midnight, midnight + _DAY))
    return Period(start, end - 1)


def _days_of(recorded: Period) -> list[dt.date]:
    first, last = (dt.date.fromtimestamp(ms / 1000) for ms in recorded[:2])
    count = min(max(0, (last - first).days), DAYS_MAX)
    return [last + _DAY * days for days in range(-count - 2, 3)]


def _meanings(text: str, recorded: Period) -> list[Period]:
    """All that a time may name, in order: 21:14 is a whole minute of each day, a date a day."""
    try:
        if _DATE.fullmatch(text.strip()):
            return [_whole_day(dt.date.fromisoformat(text.strip()))]
        if match := _CLOCK.fullmatch(text.strip().upper()):
            date, hour, minute, second, fraction, zone = match.groups("")
            clock = f"{hour:0>2}{minute}{second}{fraction}{zone.replace('UTC', 'Z')}"
            length_ms = 1 if fraction else 1_000 if second else 60_000
            days = [date] if date else _days_of(recorded)
            moments = (dt.datetime.fromisoformat(f"{day}T{clock}") for day in days)
            return [period for moment in moments for period in _periods_at(moment, length_ms)]
    except (ValueError, OverflowError, OSError):
        pass
    raise InputError(f"{text!r} is not a tick, a time such as 21:14:05, or a date and time")


def _latest_range(
    firsts: list[Period], lasts: list[Period], files: Sequence[Period]
) -> tuple[Period, Period]:
    """Of the ranges that hold no other, the latest of which anything is recorded."""
    shortest: dict[Period, Period] = {}
    for first in firsts:
        later = (each for each in lasts if max(each.first_ms, each.last_ms) >= first.first_ms)
        if last := next(later, None):
            shortest[last] = first

    def is_recorded(first: Period, last: Period) -> bool:
        return any(max(first[0], file[0]) <= min(last[1], file[1]) for file in files)

    ranges = [(first, last) for last, first in shortest.items() if is_recorded(first, last)]
    return ranges[-1] if ranges else (firsts[-1], lasts[0])


def _lone_bound(meanings: list[Period], recorded: Period, *, is_start: bool) -> Period:
    """The latest within the recordings, or else the nearest to them.

    A start earlier on their first day, or an end later on their last, is as near as can be.
    """
    if len(meanings) == 1:
        return meanings[0]
    edge_ms = recorded.first_ms if is_start else recorded.last_ms
    day = _whole_day(dt.date.fromtimestamp(edge_ms / 1000))
    reach = (
        Period(day.first_ms, recorded.last_ms)
        if is_start
        else Period(recorded.first_ms, day.last_ms)
    )
    return min(
        reversed(meanings),
        key=lambda each: (reach.distance_ms(each) > 0, recorded.distance_ms(each)),
    )


def read_times(
    first: str | None, last: str | None, files: Sequence[Period], warn: Callable[[str], object]
) -> tuple[Period | None, Period | None]:
    """What the bounds of a range mean, given when each file was recorded."""
    whole = Period(min(file.first_ms for file in files), max(file.last_ms for file in files))
    firsts, lasts = ([] if text is None else _meanings(text, whole) for text in (first, last))
    chosen: tuple[Period | None, Period | None] = None, None
    if firsts and lasts:
        chosen = _latest_range(firsts, lasts, files)
    elif firsts:
        chosen = _lone_bound(firsts, whole, is_start=True), None
    elif lasts:
        chosen = None, _lone_bound(lasts, whole, is_start=False)
    for text, period in zip((first, last), chosen, strict=True):
        if period and period.is_repeated:
            warn(
                f"{text} came twice as the clocks went back, and is taken as"
                f" {format_time(period.first_ms)}. For the other, add its offset from UTC."
            )
    return chosen
