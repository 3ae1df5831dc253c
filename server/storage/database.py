"""Opening a SQLite file of a known kind, under a schema version."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ...replay.format.writer import sync_folder

_BUSY_S = 5
"""How long a write waits for another program's."""


@dataclass(frozen=True)
class Schema:
    holds: str
    application_id: int
    """In the file's header, so that another program's database is never written to."""
    steps: Sequence[str]
    """Step n takes a file from version n to n + 1. Add to the end, and never edit one."""


@contextlib.contextmanager
def blamed(path: Path | str) -> Iterator[None]:
    """Turn SQLite's errors into an InputError that names the file."""
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"{path}: {error}") from None


def log_of(path: Path) -> Path:
    """SQLite's write-ahead log, which holds a database's latest commits."""
    return path.with_name(f"{path.name}-wal")


def open_existing(path: Path) -> sqlite3.Connection:
    """Open a database as it is: nothing is created or upgraded."""
    address = f"{path.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(address, uri=True, timeout=_BUSY_S, check_same_thread=False)


def file_id(path: Path) -> tuple[int, int] | None:
    """What tells a file from another that has taken its name; None if there is none."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


def copy_database(source: sqlite3.Connection, path: Path) -> None:
    """Copy all that is committed to a file that only its owner can read, whole or not at all."""
    partial = path.with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)
    partial.touch(0o600)
    with blamed(path), contextlib.closing(open_existing(partial)) as copy:
        source.backup(copy)
    for left_over in (log_of(path), path.with_name(f"{path.name}-shm")):
        left_over.unlink(missing_ok=True)
    partial.replace(path)
    sync_folder(path.parent)


def is_blank(path: Path) -> bool:
    """Whether a file is missing, or is a database that never had a table.

    The ``sqlite3`` program leaves such a file wherever it is pointed. Raises InputError for one
    that is damaged, since that may have held something.
    """
    if not path.exists() or path.stat().st_size == 0:
        if path.exists() and log_of(path).exists() and log_of(path).stat().st_size:
            raise InputError(f"{path}: is empty, though its log is not; restore it from a backup")
        return True
    with blamed(path), contextlib.closing(open_existing(path)) as database:
        (tables,) = database.execute("SELECT count(*) FROM sqlite_master").fetchone()
        (version,) = database.execute("PRAGMA user_version").fetchone()
    return not (tables or version)


def open_database(path: Path, schema: Schema) -> sqlite3.Connection:
    """Open or create a file that only its owner can read. One thread at a time may use it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    with blamed(path), contextlib.ExitStack() as undo:
        database = sqlite3.connect(path, timeout=_BUSY_S, check_same_thread=False)
        undo.callback(database.close)
        _upgrade(database, path, schema)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        # Opens the log's files now, since handles may be scarce by the first save.
        database.execute("SELECT count(*) FROM sqlite_master").fetchone()
        undo.pop_all()
    return database


def version_of(database: sqlite3.Connection, path: Path, schema: Schema) -> int:
    """Raises InputError for a database of another kind, or of a later version."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (tables,) = database.execute("SELECT count(*) FROM sqlite_master").fetchone()
    if tables and application != schema.application_id:
        raise InputError(f"{path}: not a Truestep database of {schema.holds}")
    if version > len(schema.steps):
        raise InputError(
            f"{path}: has schema version {version}, but this Truestep reads {len(schema.steps)}"
        )
    return int(version)


def _upgrade(database: sqlite3.Connection, path: Path, schema: Schema) -> None:
    version = version_of(database, path, schema)
    for number, step in enumerate(schema.steps[version:], version + 1):
        marks = f"PRAGMA user_version = {number}; PRAGMA application_id = {schema.application_id}"
        database.executescript(f"BEGIN IMMEDIATE; {step}; {marks}; COMMIT")
