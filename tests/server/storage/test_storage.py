import asyncio
import contextlib
import sqlite3

import pytest

from truestep.errors import InputError
from truestep.server.auth.accounts import Accounts
from truestep.server.storage import database
from truestep.server.storage.characters import Character, Unavailable
from truestep.server.storage.sqlite import Saved, SqliteStore, ZoneRow

ADA = Character(name="a'; DROP--", zone="town", place=(1, 2), gates_ms={"sleep": None})


def load(store, name=ADA.name):
    result = asyncio.get_running_loop().create_future()
    store.load(name, result.set_result)
    return result


def edit(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as other, other:
        other.execute(statement)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_S", 0.01)
    with contextlib.closing(SqliteStore(tmp_path / "characters.db")) as store:
        yield store


async def test_a_save_is_seen_at_once_and_is_kept_once_it_is_written(tmp_path):
    with contextlib.closing(SqliteStore(tmp_path / "c.db")) as store:
        assert await load(store) is None
        overtaken = load(store)
        store.save(ADA)
        assert await load(store) == await overtaken == ADA
        store.write_now({}, store.unsaved.values())
    with contextlib.closing(SqliteStore(tmp_path / "c.db")) as store:
        assert await load(store) == ADA


async def test_characters_and_zones_are_written_together_or_not_at_all(store):
    with pytest.raises(InputError, match=r"characters\.db: NOT NULL"):
        store.write_now({"town": ZoneRow(None, players=None)}, [Saved(1, ADA)])
    assert (await load(store), store.zones) == (None, {})


async def test_merging_keeps_whichever_is_later(store):
    older, newer = (Character(name=ADA.name, zone=zone) for zone in ("older", "newer"))
    store.write_now({}, [Saved(20, ADA), Saved(10, older), Saved(20, older)])
    assert await load(store) == ADA
    store.write_now({}, [Saved(21, newer)])
    assert await load(store) == newer


@pytest.mark.parametrize(
    "damaged",
    [
        "'{'",
        "json_set(character, '$.gates_ms.frozen', 5)",
        "json_set(character, '$.gates_ms.sleep', 9000000000000000000)",
        "json_set(character, '$.speed_percent', -1)",
        "json_set(character, '$.run_cm_s', 1e300)",
        "json_set(character, '$.heading_degrees', 1e308)",
    ],
)
async def test_a_damaged_row_is_neither_spawned_nor_taken_for_a_new_character(store, damaged):
    store.write_now({}, [Saved(1, ADA)])
    edit(store.path, f"UPDATE characters SET character = {damaged}")
    assert isinstance(await load(store), Unavailable)


def test_a_later_schema_and_other_files_are_refused_untouched(store, tmp_path):
    edit(store.path, "PRAGMA user_version = 9")
    Accounts(tmp_path / "accounts.db").close()
    (tmp_path / "text").write_text("no database " * 100)
    for name, cause in (
        ("characters.db", "schema version 9"),
        ("accounts.db", "not a Truestep database of characters"),
        ("text", "not a database"),
    ):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            SqliteStore(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_only_a_database_that_never_had_a_table_is_blank(tmp_path):
    path = tmp_path / "accounts.db"
    assert database.is_blank(path) and not path.exists()
    path.touch()
    assert database.is_blank(path)
    edit(path, "VACUUM")
    assert path.stat().st_size and database.is_blank(path)
    with contextlib.closing(Accounts(path)) as book:
        assert not database.is_blank(path)
        book.add("ada", "open sesame")
        (tmp_path / "cut.db").touch()
        (tmp_path / "cut.db-wal").write_bytes(database.log_of(path).read_bytes())
    with pytest.raises(InputError, match="is empty, though its log is not"):
        database.is_blank(tmp_path / "cut.db")
    path.write_text("no database " * 100)
    with pytest.raises(InputError, match="not a database"):
        database.is_blank(path)
