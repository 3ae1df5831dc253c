"""The store's keys as rows of SQLite. Every method blocks, and belongs in a transaction.

The table ``characters`` stays the home of every character: a key that has not been written reads as
its row, and each write of the key goes to the row too.
"""

import sqlite3
import time
from collections.abc import Iterator

import msgspec

from ...errors import InputError
from ...server.storage.characters import Character
from ...server.storage.sqlite import Saved, read_character_row, write_characters
from ..cluster.records import CHARACTER_PREFIX, CharacterRecord, Kind, Record, decode, name_in
from ..cluster.store import Conflict

Stored = tuple[str, bytes, int]
"""A key, its value and its revision. The value is empty if there is none."""

_UNDER = "key >= :prefix || '.' AND key < :prefix || '/'"


def _is_character(key: str) -> bool:
    return key.startswith(f"{CHARACTER_PREFIX}.")


def keep_character(database: sqlite3.Connection, character: Character) -> None:
    if not character.guest:
        write_characters(database, [Saved(time.time_ns() // 1_000_000, character)])


class Table:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        (latest,) = database.execute("SELECT max(revision) FROM bucket").fetchone()
        self._revision = self._unwritten = (latest or 0) + 1
        """The second is that of a character with no key. It is past any that a checkpoint names."""

    def keys_under(self, prefix: str) -> list[str]:
        rows = self.database.execute(f"SELECT key FROM bucket WHERE {_UNDER}", {"prefix": prefix})
        return [key for (key,) in rows]

    def records_under(self, prefix: str, kind: type[Kind]) -> Iterator[tuple[str, Kind]]:
        """Raises InputError."""
        for key in self.keys_under(prefix):
            if record := self.get(key, kind):
                yield key, record

    def get(self, key: str, kind: type[Kind]) -> Kind | None:
        """Raises InputError."""
        _, value, _ = self.read(key)
        return decode(key, value, kind) if value else None

    def put(self, key: str, record: Record) -> None:
        self._replace(key, msgspec.json.encode(record))

    def read(self, key: str) -> Stored:
        """Raises InputError for a character's row that cannot be read."""
        query = "SELECT key, value, revision FROM bucket WHERE key = ?"
        found: Stored | None = self.database.execute(query, (key,)).fetchone()
        if found or not _is_character(key):
            return found or (key, b"", 0)
        try:
            character = read_character_row(self.database, name_in(key))
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(f"its row is damaged: {error}") from None
        value = msgspec.json.encode(CharacterRecord(character=character)) if character else b""
        return key, value, self._unwritten

    def read_next(self, prefix: str, after: int) -> Stored:
        query = f"""SELECT key, value, revision FROM bucket
            WHERE {_UNDER} AND revision > :after ORDER BY revision LIMIT 1"""
        found = self.database.execute(query, {"prefix": prefix, "after": after}).fetchone()
        return found or ("", b"", 0)

    def write(self, key: str, value: bytes, revision: int) -> int:
        """Raises Conflict."""
        found = self.database.execute("SELECT revision FROM bucket WHERE key = ?", (key,))
        (present,) = found.fetchone() or (self._unwritten if _is_character(key) else 0,)
        if present != revision:
            raise Conflict(key)
        if _is_character(key) and not (record := decode(key, value, CharacterRecord)).new:
            keep_character(self.database, record.character)
        return self._replace(key, value)

    def _replace(self, key: str, value: bytes) -> int:
        self._revision += 1
        self.database.execute("REPLACE INTO bucket VALUES (?, ?, ?)", (key, self._revision, value))
        return self._revision

    def purge(self, keys: str) -> None:
        which = _UNDER if keys.endswith(".>") else "key = :prefix"
        self.database.execute(
            f"DELETE FROM bucket WHERE {which}", {"prefix": keys.removesuffix(".>")}
        )

    def forget_free_characters(self) -> None:
        """Before any node starts: a character that no zone holds needs only its row."""
        for key, record in self.records_under(CHARACTER_PREFIX, CharacterRecord):
            if not record.holder:
                self.purge(key)
