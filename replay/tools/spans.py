"""Choosing what to look at: files of a folder, and ticks by number or by time of day."""

import datetime as dt
import itertools
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...limits import LimitError
from ..format.reader import CutShortError, Recording
from ..format.segments import SUFFIX, list_segments, list_zones

_LAST_TICK = 2**62
_CLOCK = re.compile(
    r"(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?)(:\d\d)(:\d\d)?(\.\d+)? ?(Z|UTC|[+-][\d:]+)?"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DAY_MS = 86_400_000

_log = logging.getLogger(__name__)


class Span(NamedTuple):
    """The ticks from ``first`` to ``last``, both included."""

    first: int = 0
    last: int = _LAST_TICK


WHOLE = Span()


def format_time(utc_ms: int) -> str:
    """A time in ISO 8601, in this machine's time zone."""
    try:
        moment = dt.datetime.fromtimestamp(utc_ms / 1000).astimezone()
    except (OverflowError, ValueError, OSError):
        return f"{utc_ms} ms"
    return moment.isoformat(" ", "milliseconds")


def _parse_time(text: str, end_utc_ms: int, start_utc_ms: int) -> tuple[int, int]:
    """The first and last millisecond that a time names: 21:14 is a whole minute, a date a day.

    Without a date it is the latest such time in the recording, or else the one nearest to it.
    """
    problem = InputError(f"{text!r} is not a tick, a time such as 21:14:05, or a date and time")
    if _DATE.fullmatch(day := text.strip()):
        try:
            first_ms, _ = _parse_time(f"{day} 00:00", end_utc_ms, start_utc_ms)
            _, last_ms = _parse_time(f"{day} 23:59", end_utc_ms, start_utc_ms)
        except InputError:
            raise problem from None
        return first_ms, last_ms
    if not (match := _CLOCK.fullmatch(text.strip().upper())):
        raise problem
    date, hour, minute, second, fraction, zone = match.groups("")
    clock = f"{hour:0>2}{minute}{second}{fraction}{zone.replace('UTC', 'Z')}"
    length_ms = 1 if fraction else 1_000 if second else 60_000
    near = [format_time(end_utc_ms + days * _DAY_MS)[:10] for days in (1, 0, -1, -2)]
    try:
        moments = [
            dt.datetime.fromisoformat(f"{day}T{clock}") for day in ([date] if date else near)
        ]
        times_ms = [round(moment.timestamp() * 1000) for moment in moments]
    except (ValueError, OverflowError):
        raise problem from None
    best = min(times_ms, key=lambda ms: max(0, start_utc_ms - ms - length_ms, ms - end_utc_ms))
    return best, best + length_ms - 1


def _bound(text: str | None, is_last: bool, times_ms: tuple[int, int]) -> tuple[bool, int]:
    """Whether a bound is a time, and its tick or UTC milliseconds."""
    if text is None:
        return False, _LAST_TICK if is_last else 0
    if re.fullmatch(r"[0-9][0-9,_]{0,17}", text.strip()):
        return False, int(re.sub(r"[,_]", "", text))
    return True, _parse_time(text, times_ms[1], times_ms[0])[is_last]


def _is_readable(file: Path, warn: Callable[[str], object], strict: bool) -> bool:
    try:
        Recording(file).close()
    except InputError as error:
        if isinstance(error, LimitError) or (strict and not isinstance(error, CutShortError)):
            raise
        warn(f"{error}, so it is passed over")
        return False
    return True


def recordings_at(
    path: Path,
    zone: str | None = None,
    warn: Callable[[str], object] = _log.warning,
    *,
    strict: bool = True,
) -> list[Path]:
    """A file itself, or the files of a folder, of one zone or of all.

    A crash can leave a folder with a file that lacks even its header. That one is left out, and
    so, unless ``strict``, is one whose header is corrupt.
    """
    if not path.is_dir():
        check_zone(path, zone)
        return [path]
    if files := [file for file in list_segments(path, zone) if _is_readable(file, warn, strict)]:
        return files
    if (zones := list_zones(path)) and zone not in (None, *zones):
        raise InputError(f"{path}: has no zone {zone}; its zones are {', '.join(zones)}")
    if not zones and (single := min(path.glob(f"*{SUFFIX}"), default=None)):
        raise InputError(f"{path}: holds no server's numbered files; name one, such as {single}")
    raise InputError(f"{path}: is a folder that holds no recordings")


def check_zone(file: Path, zone: str | None) -> None:
    """Raise InputError if a zone is asked for and the file is of another."""
    if zone is not None and (recorded := _extent(file).raw_header.get("zone")) != zone:
        raise InputError(f"{file}: has no zone {zone}; it is a recording of {recorded}")


def select(files: list[Path], first: str | None, last: str | None) -> list[tuple[Path, Span]]:
    """The files that hold ticks between two bounds as people type them, each with its span."""
    if first is None and last is None:
        return [(file, WHOLE) for file in files]
    extents = [_extent(file) for file in files]
    times_ms = min(e.first_utc_ms for e in extents), max(e.last_utc_ms for e in extents)
    bounds = _bound(first, False, times_ms), _bound(last, True, times_ms)
    chosen = []
    for file in files:
        with Recording(file) as recording:
            (first_is_time, low), (last_is_time, high) = bounds
            low = recording.tick_at(low - 1) + 1 if first_is_time else low
            high = recording.tick_at(high) if last_is_time else high
            if max(low, recording.first_tick + 1) <= min(high, recording.last_tick):
                chosen.append((file, Span(low, high)))
    if not chosen:
        raise InputError(
            f"no tick is recorded from {first or 'the start'} to {last or 'the end'}: there are"
            f" ticks {min(e.first_tick for e in extents) + 1} to"
            f" {max(e.last_tick for e in extents)},"
            f" from {format_time(times_ms[0])} to {format_time(times_ms[1])}"
        )
    return chosen


def check_one_run(files: list[Path]) -> None:
    """Raise InputError unless each file is the one that its server began after the one before."""
    for earlier, later in itertools.pairwise(map(_extent, files)):
        a, b = earlier.header, later.header
        if (b.zone, b.part) != (a.zone, a.part + 1):
            raise InputError(
                f"{later.path} does not continue {earlier.path.name}: it is of another run or"
                " zone; name one file, or narrow --zone, --from and --to"
            )


def _extent(file: Path) -> Recording:
    """A recording that is closed again, and so knows only its header, ticks and times."""
    with Recording(file) as recording:
        return recording
