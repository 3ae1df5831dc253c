"""Choosing what to look at: files of a folder, and ticks by number or by time of day."""

import itertools
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...limits import LimitError
from ..format.reader import CutShortError, Recording
from ..format.segments import SUFFIX, list_instance_segments, list_segments, list_zones
from .times import Period, read_times
from .times import format_time as format_time

_LAST_TICK = 2**62

_log = logging.getLogger(__name__)


class Span(NamedTuple):
    """The ticks from ``first`` to ``last``, both included."""

    first: int = 0
    """By default the recording's first."""
    last: int = _LAST_TICK
    """By default the recording's last."""


WHOLE = Span()


def _tick_in(bound: str | None) -> int | None:
    if bound is None or not re.fullmatch(r"[0-9][0-9,_]{0,17}", bound.strip()):
        return None
    return int(re.sub(r"[,_]", "", bound))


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
    """A file itself, or the files of a folder and its instances, of one zone or of all.

    A crash can leave a folder with a file that lacks even its header. That one is left out, and
    so, unless ``strict``, is one whose header is corrupt.
    """
    if not path.is_dir():
        check_zone(path, zone)
        return [path]
    listed = list_segments(path, zone) + list_instance_segments(path, zone)
    if files := [file for file in listed if _is_readable(file, warn, strict)]:
        return files
    if (zones := list_zones(path)) and zone not in (None, *zones):
        zones += [
            f"instances such as {file.parent.name}" for file in list_instance_segments(path)[:1]
        ]
        raise InputError(f"{path}: has no zone {zone}; its zones are {', '.join(zones)}")
    if not zones and (single := min(path.glob(f"*{SUFFIX}"), default=None)):
        raise InputError(f"{path}: holds no server's numbered files; name one, such as {single}")
    raise InputError(f"{path}: is a folder that holds no recordings")


def check_zone(file: Path, zone: str | None) -> None:
    """Raise InputError if a zone is asked for and the file is of another."""
    if zone is not None and (recorded := _extent(file).raw_header.get("zone")) != zone:
        raise InputError(f"{file}: has no zone {zone}; it is a recording of {recorded}")


def select(
    files: list[Path],
    first: str | None,
    last: str | None,
    warn: Callable[[str], object] = _log.warning,
) -> list[tuple[Path, Span]]:
    """The files that hold ticks between two bounds as people type them, each with its span."""
    if first is None and last is None:
        return [(file, WHOLE) for file in files]
    extents = [_extent(file) for file in files]
    times_ms = min(e.first_utc_ms for e in extents), max(e.last_utc_ms for e in extents)
    first_tick, last_tick = _tick_in(first), _tick_in(last)
    start, end = read_times(
        first if first_tick is None else None,
        last if last_tick is None else None,
        [Period(extent.first_utc_ms, extent.last_utc_ms) for extent in extents],
        warn,
    )
    chosen = []
    for file in files:
        with Recording(file) as recording:
            low = recording.tick_at(start.first_ms - 1) + 1 if start else first_tick or 0
            high = recording.tick_at(end.last_ms) if end else last_tick
            high = _LAST_TICK if high is None else high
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


def in_order_of_time(chosen: list[tuple[Path, Span]]) -> list[tuple[Path, Span]]:
    """By when each file begins, whatever its zone."""
    return sorted(chosen, key=lambda part: _extent(part[0]).first_utc_ms)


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
