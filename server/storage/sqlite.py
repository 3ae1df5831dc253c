"""Characters in SQLite, and the point in each zone's recording that they belong with.

One worker thread does every read and write, so the tick never waits for the disk. A save stays in
memory, where loads find it, until it has been committed.
"""

import asyncio
import contextlib
import logging
import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...errors import InputError
from ...replay.format.blocks import Point
from ..logs import log
from .characters import Character, Loaded, Unavailable, check_character
from .database import Schema, blamed, copy_database, file_id, log_of, open_database
from .folder import Folder

UNSAVED_MAX = 200_000
"""With this many characters waiting for the disk, no further one is loaded."""

SCHEMA = Schema(
    "characters",
    int.from_bytes(b"TSch"),
    [
        """CREATE TABLE characters (
            name TEXT PRIMARY KEY, saved_utc_ms INTEGER NOT NULL, character TEXT NOT NULL
        ) WITHOUT ROWID""",
        # With this step a character gains ``carried``, ``game`` and ``guest``, which have defaults.
        """CREATE TABLE zones (
            name TEXT PRIMARY KEY, players INTEGER NOT NULL, exact INTEGER NOT NULL,
            file BLOB, size INTEGER, tick INTEGER, utc_ms INTEGER, digest TEXT
        ) WITHOUT ROWID""",
        # For workers. A character in the table ``bucket`` also has a row, which may be behind it.
        """ALTER TABLE zones ADD COLUMN checkpoint BLOB;
        CREATE TABLE bucket (
            key TEXT PRIMARY KEY, revision INTEGER NOT NULL, value BLOB NOT NULL
        )""",
    ],
)
ZONES_SINCE = 2
"""The schema version that brought the table of zones."""
BUCKET_SINCE = 3
_REPLACE = "REPLACE INTO characters VALUES (?, ?, ?)"
_SLEPT = "UPDATE zones SET tick = ?, utc_ms = ? WHERE name = ?"
_IF_NEWER = """INSERT INTO characters VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE
    SET saved_utc_ms = excluded.saved_utc_ms, character = excluded.character
    WHERE excluded.saved_utc_ms > saved_utc_ms"""


class Saved(NamedTuple):
    utc_ms: int
    character: Character


class ZoneRow(NamedTuple):
    point: Point | None
    """With no point and no checkpoint a zone starts afresh, whatever its recordings hold."""
    players: int = 0
    """How many are in the zone at that point."""
    exact: bool = True
    """Whether the point is of the same moment as the characters' rows."""
    checkpoint: bytes | None = None
    """In place of a point: the zone as workers left it."""


def read_zones(database: sqlite3.Connection, folder: Path) -> dict[str, ZoneRow]:
    rows = {}
    for name, players, exact, file, size, tick, utc_ms, digest, *checkpoint in database.execute(
        "SELECT * FROM zones"  # a backup reads earlier versions too
    ):
        path = folder.absolute() / os.fsdecode(file or "")
        point = Point(path, size, tick, utc_ms, digest) if file else None
        rows[name] = ZoneRow(point, players, bool(exact), *checkpoint)
    return rows


def write_zones(database: sqlite3.Connection, folder: Path, rows: Mapping[str, ZoneRow]) -> None:
    """A file within the data folder is named from there, so that the folder can be moved."""
    folder = Path(os.path.abspath(folder))
    for name, (point, players, exact, checkpoint) in rows.items():
        place: tuple[object, ...] = (None,) * len(Point._fields)
        if point is not None:
            path = Path(os.path.abspath(point.path))
            path = path.relative_to(folder) if path.is_relative_to(folder) else path
            place = os.fsencode(path), *point[1:]
        statement = "REPLACE INTO zones VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        database.execute(statement, (name, players, exact, *place, checkpoint))


def delete_zones(database: sqlite3.Connection, names: Iterable[str]) -> None:
    database.executemany("DELETE FROM zones WHERE name = ?", [(name,) for name in names])


def read_character_row(database: sqlite3.Connection, name: str) -> Character | None:
    """Raises ValueError, TypeError or OverflowError for a row that is no character."""
    row = database.execute("SELECT character FROM characters WHERE name = ?", (name,)).fetchone()
    if row is None:
        return None
    # The key decides: under any other name, every login would make one more of it.
    character = msgspec.structs.replace(msgspec.json.decode(row[0], type=Character), name=name)
    check_character(character)
    return character


def write_characters(
    database: sqlite3.Connection, characters: Iterable[Saved], statement: str = _REPLACE
) -> None:
    encode = msgspec.json.encode
    rows = [(each.name, utc_ms, encode(each).decode()) for utc_ms, each in characters]
    database.executemany(statement, rows)


class SqliteStore:
    """A ``CharacterStore``. A save reaches the disk when it is given to ``write``."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.unsaved: dict[str, Saved] = {}
        self._open()
        self.read_zones()
        self.worker = ThreadPoolExecutor(1, "characters")
        """The thread for ``write``, ``keep`` and ``check_not_replaced``."""
        self._loading: dict[str, list[Loaded]] = {}
        self._overtaken: dict[str, Character] = {}

    def _open(self) -> None:
        self._database = open_database(self.path, SCHEMA)
        self._file_id, self._log_id = file_id(self.path), file_id(log_of(self.path))

    def read_zones(self) -> None:
        with blamed(self.path):
            self.zones = read_zones(self._database, self.path.parent)
            """By name, as last written."""

    def load(self, name: str, done: Loaded) -> None:
        if name in self.unsaved:
            done(self.unsaved[name].character)
        elif name in self._loading:
            self._loading[name].append(done)
        else:
            self._loading[name] = [done]
            reading = asyncio.get_running_loop().run_in_executor(self.worker, self._read, name)
            reading.add_done_callback(lambda _: self._loaded(name, reading))

    def _read(self, name: str) -> Character | None:
        if len(self.unsaved) >= UNSAVED_MAX:
            raise sqlite3.OperationalError(f"{UNSAVED_MAX} characters are waiting to be saved")
        return read_character_row(self._database, name)

    def _loaded(self, name: str, reading: "asyncio.Future[Character | None]") -> None:
        waiting, newer = self._loading.pop(name), self._overtaken.pop(name, None)
        found: Character | Unavailable | None
        try:
            found = reading.result()
        except (sqlite3.Error, ValueError, TypeError, OverflowError) as error:
            log(logging.ERROR, "load_failed", file=self.path, player=name, cause=str(error))
            found = Unavailable("this character cannot be loaded at present")
        for done in waiting:
            done(newer or found)

    def save(self, character: Character) -> None:
        self.unsaved[character.name] = Saved(time.time_ns() // 1_000_000, character)
        if character.name in self._loading:
            self._overtaken[character.name] = character

    def forget(self, written: Iterable[Saved]) -> None:
        """These are committed, and need not wait in memory."""
        for saved in written:
            if self.unsaved.get(saved.character.name) is saved:
                del self.unsaved[saved.character.name]

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """On ``worker``, or while that has nothing to do. Raises InputError."""
        with blamed(self.path), self._database:
            yield self._database

    def write(
        self,
        characters: Iterable[Saved],
        zones: Mapping[str, ZoneRow],
        statement: str = _REPLACE,
        clocks: Sequence[tuple[int, int, str]] = (),
        ended: Collection[str] = (),
    ) -> None:
        """One transaction. Raises InputError.

        ``clocks`` has a tick, its time of day and a name for each zone that has only slept.
        The rows of the zones in ``ended`` are deleted.
        """
        with self.transaction():
            write_characters(self._database, characters, statement)
            write_zones(self._database, self.path.parent, zones)
            self._database.executemany(_SLEPT, clocks)
            delete_zones(self._database, ended)
        self.zones.update(zones)
        for name in ended:
            self.zones.pop(name, None)
        for tick, utc_ms, name in clocks:
            if point := self.zones[name].point:
                later = point._replace(tick=tick, utc_ms=utc_ms)
                self.zones[name] = self.zones[name]._replace(point=later)

    def write_now(self, zones: Mapping[str, ZoneRow], if_later: Iterable[Saved] = ()) -> None:
        """As a zone opens: wait for the disk. A character is written if later than its row."""
        self.worker.submit(self.write, list(if_later), zones, _IF_NEWER).result()

    def saved_since(self, names: Iterable[str], utc_ms: int) -> set[str]:
        """As a zone opens: which of these were last saved at a time, or after it."""
        query = "SELECT 1 FROM characters WHERE name = ? AND saved_utc_ms >= ?"

        def is_later(name: str) -> bool:
            found = self._database.execute(query, (name, utc_ms)).fetchone()
            return name in self.unsaved or found is not None

        with blamed(self.path):
            return self.worker.submit(lambda: set(filter(is_later, names))).result()

    def check_not_replaced(self) -> None:
        """Raises InputError if another file has taken this one's name. That is never written to."""
        if file_id(self.path) not in (None, self._file_id):
            raise InputError(
                f"{self.path}: has been replaced; move that folder away, and saving goes on"
            )

    def keep(self) -> None:
        """If the file or its log has been taken away, write it again from what is still open."""
        if (file_id(self.path), file_id(log_of(self.path))) == (self._file_id, self._log_id):
            return
        old = self._database
        copy_database(old, self.path)
        self._file_id, self._log_id = file_id(self.path), (0, 0)  # until it is open, try again
        self._open()
        old.close()
        log(logging.WARNING, "written_again", file=self.path)

    def keep_in(self, folder: Folder) -> None:
        """Before a write: make the folder and the file again if they have been taken away."""
        self.check_not_replaced()
        folder.keep()
        self.keep()

    def close(self) -> None:
        """What has not been given to ``write`` is dropped."""
        self.worker.shutdown()
        self._database.close()
