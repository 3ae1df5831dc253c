"""Characters in SQLite. The tick's thread never waits for the disk.

One worker thread does every read and write. A save stays in memory, where loads find it, until it
has been committed, and is tried again for as long as the disk refuses it.
"""

import asyncio
import contextlib
import logging
import sqlite3
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...errors import InputError
from ..logs import log
from .characters import Character, Loaded, Unavailable, check_character
from .database import Schema, blamed, open_database

UNSAVED_MAX = 200_000
"""With this many characters waiting for the disk, no further one is loaded."""
RETRY_S = 1.0

SCHEMA = Schema(
    "characters",
    int.from_bytes(b"TSch"),
    [
        """CREATE TABLE characters (
            name TEXT PRIMARY KEY, saved_utc_ms INTEGER NOT NULL, character TEXT NOT NULL
        ) WITHOUT ROWID"""
    ],
)
_REPLACE = "REPLACE INTO characters VALUES (?, ?, ?)"
_IF_NEWER = """INSERT INTO characters VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE
    SET saved_utc_ms = excluded.saved_utc_ms, character = excluded.character
    WHERE excluded.saved_utc_ms > saved_utc_ms"""


class Saved(NamedTuple):
    utc_ms: int
    character: Character


class SqliteStore:
    """A ``CharacterStore``. ``write_forever`` must be running for saves to reach the disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.unsaved: dict[str, Saved] = {}
        self.error: str | None = None
        """Why saves are failing at present."""
        self._database = open_database(path, SCHEMA)
        self._worker = ThreadPoolExecutor(1, "characters")
        self._wanted = asyncio.Event()
        self._loading: dict[str, list[Loaded]] = {}
        self._overtaken: dict[str, Character] = {}

    def load(self, name: str, done: Loaded) -> None:
        if name in self.unsaved:
            done(self.unsaved[name].character)
        elif name in self._loading:
            self._loading[name].append(done)
        else:
            self._loading[name] = [done]
            reading = asyncio.get_running_loop().run_in_executor(self._worker, self._read, name)
            reading.add_done_callback(lambda _: self._loaded(name, reading))

    def _read(self, name: str) -> Character | None:
        if len(self.unsaved) >= UNSAVED_MAX:
            raise sqlite3.OperationalError(f"{UNSAVED_MAX} characters are waiting to be saved")
        query = "SELECT character FROM characters WHERE name = ?"
        row = self._database.execute(query, (name,)).fetchone()
        if row is None:
            return None
        # The key decides: under any other name, every login would make one more of it.
        character = msgspec.structs.replace(msgspec.json.decode(row[0], type=Character), name=name)
        check_character(character)
        return character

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
        self._wanted.set()

    def merge(self, found: Iterable[Saved]) -> int:
        """Before play begins, write those that are newer than their rows. Returns how many."""
        with blamed(self.path):
            return self._worker.submit(self._write, list(found), _IF_NEWER).result()

    def _write(self, batch: Iterable[Saved], statement: str = _REPLACE) -> int:
        rows = [(each.name, utc_ms, msgspec.json.encode(each).decode()) for utc_ms, each in batch]
        with self._database:
            return self._database.executemany(statement, rows).rowcount

    async def write_forever(self) -> None:
        """Commit saves as they come. Those that gather during one commit share the next."""
        while await self._wanted.wait():
            self._wanted.clear()
            batch = list(self.unsaved.values())
            try:
                await asyncio.get_running_loop().run_in_executor(self._worker, self._write, batch)
            except sqlite3.Error as error:
                if self.error is None:
                    log(logging.ERROR, "save_failed", file=self.path, cause=str(error))
                self.error = str(error)
                await asyncio.sleep(RETRY_S)
                self._wanted.set()
            else:
                self._committed(batch)

    def _committed(self, batch: list[Saved]) -> None:
        for saved in batch:
            if self.unsaved.get(saved.character.name) is saved:
                del self.unsaved[saved.character.name]
        if self.error is not None:
            log(logging.WARNING, "saving_again", file=self.path)
        self.error = None

    def close(self) -> None:
        """Write what is left. Raises InputError if that cannot be done."""
        self._worker.shutdown()
        with contextlib.closing(self._database):
            try:
                self._write(self.unsaved.values())
            except sqlite3.Error as error:
                count = len(self.unsaved)
                raise InputError(f"{self.path}: {count} characters not saved: {error}") from None
        self.unsaved.clear()
