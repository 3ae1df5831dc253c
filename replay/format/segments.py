"""A folder of recordings: each zone's numbered files, and how many of them are kept."""

import contextlib
import re
import urllib.parse
from pathlib import Path

SUFFIX = ".tsr"
INSTANCES_FOLDER = "instances"
"""Among the recordings. It has a folder for each instance."""
_NAME = re.compile(r"(?P<zone>.+)\.(?P<number>[0-9]{6,})" + re.escape(SUFFIX))
_ALWAYS_KEPT = 2
"""The newest file may hold no tick yet, so recovery can need the one before it."""


def _numbered(folder: Path) -> list[tuple[str, int, Path]]:
    matches = ((_NAME.fullmatch(path.name), path) for path in folder.iterdir())
    return sorted(
        (urllib.parse.unquote(match["zone"]), int(match["number"]), path)
        for match, path in matches
        if match
    )


def list_segments(folder: Path, zone: str | None = None) -> list[Path]:
    """The files of one zone, or of all, by zone and then from oldest to newest."""
    return [path for name, _, path in _numbered(folder) if zone in (None, name)]


def list_instance_segments(folder: Path, zone: str | None = None) -> list[Path]:
    """The same for the instances, whose folders a running server may delete at any time."""
    files = []
    for instance in sorted(folder.glob(f"{INSTANCES_FOLDER}/*")):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            files += list_segments(instance, zone)
    return files


def list_zones(folder: Path) -> list[str]:
    return sorted({zone for zone, _, _ in _numbered(folder)})


def segment_after(path: Path) -> Path | None:
    """The same zone's next file, if there is one yet."""
    if not (match := _NAME.fullmatch(path.name)):
        return None
    zone, number = urllib.parse.unquote(match["zone"]), int(match["number"])
    later = (file for name, n, file in _numbered(path.parent) if name == zone and n > number)
    return next(later, None)


def number_of(path: Path) -> int:
    """A file's place among its zone's."""
    match = _NAME.fullmatch(path.name)
    return int(match["number"]) if match else 0


def next_segment(folder: Path, zone: str, after: int = 0) -> Path:
    """The name that follows a zone's newest file, and the number ``after``."""
    newest = max([after, *(number for name, number, _ in _numbered(folder) if name == zone)])
    return folder / f"{urllib.parse.quote(zone, safe='')}.{newest + 1:06}{SUFFIX}"


def prune(folder: Path, zone: str, keep_bytes: float, oldest_time: float, keep_from: float) -> None:
    """Delete a zone's oldest files: those past a total size, or last written before a time.

    The file with the number ``keep_from`` stays, and so do all later ones.
    """
    total = 0
    for age, path in enumerate(reversed(list_segments(folder, zone))):
        with contextlib.suppress(FileNotFoundError):
            status = path.stat()
            total += status.st_size
            needed = age < _ALWAYS_KEPT or number_of(path) >= keep_from
            if not needed and (total > keep_bytes or status.st_mtime < oldest_time):
                path.unlink()
