"""One consistent copy of a data folder, made beside a server that may be running.

``characters.db`` is copied first, in one read. Its rows name the point in each zone's recording
that they belong with, and a recording only grows, so the files can then be copied up to there.
Under workers it holds the zones themselves, as checkpoints.
"""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..replay import Recording
from ..replay.format.blocks import Point
from ..replay.format.reader import Damage
from ..replay.format.segments import INSTANCES_FOLDER, list_segments, list_zones, number_of
from ..replay.format.writer import sync_folder
from ..replay.tools.spans import format_time
from ..server.interzone.instances import is_instance
from ..server.storage.database import (
    blamed,
    copy_database,
    is_blank,
    open_existing,
    version_of,
)
from ..server.storage.folder import (
    ACCESS_FILE,
    ACCOUNTS_FILE,
    CHARACTERS_FILE,
    LOCK_FILE,
    RECORDINGS_FOLDER,
)
from ..server.storage.sqlite import (
    BUCKET_SINCE,
    SCHEMA,
    ZONES_SINCE,
    ZoneRow,
    read_zones,
    write_zones,
)
from .cluster.checkpoints import unpack
from .config import Config
from .embedded.folding import fold

_KEYS_FOLDER = "keys"
_TRIES = 3
"""Retention may delete a file between the reading of its name and its opening."""
_SQLITE_SIGNATURE = b"SQLite format 3\0"
_SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")


@dataclass
class Backup:
    """What a backup holds."""

    moment: str | None = None
    """In UTC: when the state that a restore gives was saved."""
    characters: int = 0
    accounts: bool = False
    zones: dict[str, int | None] = field(default_factory=dict)
    """The tick that each comes back at; None where the database names no point."""
    other_files: list[str] = field(default_factory=list)


def back_up(config: Config, target: Path, history: bool = True) -> Backup:
    """Make the new folder ``target``, whole or not at all. Raises InputError or OSError.

    Without ``history``, a zone gets only the file that it is restored from.
    """
    data = Path(config.data or "")
    if not config.data:
        raise InputError("give --data, or a --config that names a data folder")
    if not any((data / name).exists() for name in (CHARACTERS_FILE, ACCOUNTS_FILE, LOCK_FILE)):
        raise InputError(f"{data}: is not a data folder")
    if os.path.lexists(target):
        raise InputError(f"{target}: exists already; a backup needs a new folder")
    if target.resolve().is_relative_to(data.resolve()):
        raise InputError(f"{target}: is inside the data folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    for tries_left in reversed(range(_TRIES)):
        partial = Path(tempfile.mkdtemp(".partial", f"{target.name}.", target.parent))
        try:
            backup = _fill(config, partial, history)
            partial.rename(target)
            break
        except FileNotFoundError:
            if not tries_left:
                raise
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    sync_folder(target.parent)
    return backup


def _fill(config: Config, target: Path, history: bool) -> Backup:
    data, backup = Path(config.data or ""), Backup()
    recordings, rows = Path(config.record_path or ""), {}
    if _copy_if_database(data / CHARACTERS_FILE, target / CHARACTERS_FILE):
        with contextlib.closing(open_existing(target / CHARACTERS_FILE)) as copy:
            rows = _copy_points(copy, config, target)
            (backup.characters,) = copy.execute("SELECT count(*) FROM characters").fetchone()
    saved = {zone: when for zone, row in rows.items() if (when := _when_saved(row))}
    if saved:
        backup.moment = format_time(max(utc_ms for utc_ms, _ in saved.values()))
    for zone in sorted({*rows, *(list_zones(recordings) if recordings.is_dir() else ())}):
        point = rows[zone].point if zone in rows else None
        backup.zones[zone] = saved[zone][1] if zone in saved else None
        if history or zone not in rows:
            _copy_history(config, zone, point, target)
    for each in (recordings / INSTANCES_FOLDER).glob("*") if history else ():
        if is_instance(each.name) and each.name not in rows:
            with contextlib.suppress(FileNotFoundError):  # retention was quicker
                _copy_history(config, each.name, None, target)
    if config.accounts_path:
        backup.accounts = _copy_if_database(config.accounts_path, target / ACCOUNTS_FILE)
    for source, name in _other_files(config):
        _copy_any(source, target / name)
        backup.other_files.append(name.as_posix())
    for folder, _, _ in os.walk(target):
        sync_folder(Path(folder))
    return backup


def _when_saved(row: ZoneRow) -> tuple[int, int] | None:
    """The time of day and the tick that a zone comes back at."""
    if row.checkpoint:
        checkpoint = unpack(row.checkpoint)
        return (checkpoint.utc_ms, checkpoint.tick) if checkpoint.world else None
    return (row.point.utc_ms, row.point.tick) if row.point else None


def _copy_if_database(source: Path, target: Path) -> bool:
    if is_blank(source):
        return False
    with blamed(source), contextlib.closing(open_existing(source)) as database:
        copy_database(database, target)
    return True


def _folder_in(target: Path, config: Config, zone: str) -> Path:
    return Path(config.record_path_of(zone, str(target / RECORDINGS_FOLDER)))


def _copy_points(copy: sqlite3.Connection, config: Config, target: Path) -> dict[str, ZoneRow]:
    """Copy each zone's file up to its point, and make the rows name the copies."""
    data = Path(config.data or "")
    with blamed(data / CHARACTERS_FILE), copy:
        if (version := version_of(copy, data / CHARACTERS_FILE, SCHEMA)) < ZONES_SINCE:
            return {}
        if version >= BUCKET_SINCE:
            fold(copy, data / CHARACTERS_FILE)
        rows = read_zones(copy, data)
        for zone, row in rows.items():
            if point := row.point:
                copied = point._replace(path=_folder_in(target, config, zone) / point.path.name)
                _copy_file(point.path, copied.path, point.size)
                _check(copied, point.path)
                write_zones(copy, target, {zone: row._replace(point=copied)})
    return rows


def _check(copied: Point, source: Path) -> None:
    with contextlib.suppress(InputError), Recording(copied.path) as recording:
        records = recording.records(recording.mark_before(copied.tick))
        if not any(isinstance(r, Damage) for r in records) and recording.size == copied.size:
            return
    raise InputError(f"{source}: is damaged before tick {copied.tick}, which a restore needs")


def _copy_history(config: Config, zone: str, point: Point | None, target: Path) -> None:
    """The files before a point's; with no point, all of them."""
    recordings = Path(config.record_path_of(zone))
    for path in list_segments(recordings, zone) if recordings.is_dir() else ():
        if point is None or number_of(path) < number_of(point.path):
            with contextlib.suppress(FileNotFoundError):  # retention was quicker
                _copy_file(path, _folder_in(target, config, zone) / path.name)


def _other_files(config: Config) -> Iterator[tuple[Path, Path]]:
    """The rest of the data folder, and keys from outside it, each with its name in the backup."""
    data, recordings = Path(config.data or ""), Path(config.record_path or "").resolve()
    apart = {CHARACTERS_FILE, ACCOUNTS_FILE, RECORDINGS_FOLDER, LOCK_FILE, ACCESS_FILE}
    taken = set()
    for path in sorted(data.rglob("*")):
        name = path.relative_to(data)
        is_recording = path.resolve().is_relative_to(recordings) and number_of(path)
        if name.parts[0] in apart or is_recording or name.name.endswith(_SQLITE_SIDE_FILES):
            continue
        if path.is_file():
            taken.add(name)
            yield path, name
    for key in map(Path, config.auth.keys):
        if not key.absolute().is_relative_to(data.absolute()):
            name = Path(_KEYS_FOLDER, key.name)
            while name in taken:
                name = name.with_name(f"_{name.name}")
            taken.add(name)
            yield key, name


def _copy_any(source: Path, target: Path) -> None:
    """A game may keep a database of its own here, of which a plain copy could be torn."""
    with source.open("rb") as file:
        is_database = file.read(len(_SQLITE_SIGNATURE)) == _SQLITE_SIGNATURE
    target.parent.mkdir(parents=True, exist_ok=True)
    if not (is_database and _copy_if_database(source, target)):
        _copy_file(source, target)


def _copy_file(source: Path, target: Path, size: int | None = None) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    with target.open("r+b") as file:
        if size is not None and size < target.stat().st_size:
            file.truncate(size)
        os.fsync(file.fileno())
    with contextlib.suppress(FileNotFoundError):
        shutil.copystat(source, target)  # a key's mode, and the time that retention goes by
