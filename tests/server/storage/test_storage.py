import asyncio
import contextlib
import sqlite3

import pytest

from truestep.errors import InputError
from truestep.server.auth.accounts import Accounts
from truestep.server.storage import database
from truestep.server.storage import sqlite as storage
from truestep.server.storage.characters import Character, Unavailable
from truestep.server.storage.sqlite import Saved, SqliteStore

ADA = Character(name="a'; DROP--", zone="town", place=(1, 2), gates_ms={"sleep": None})


def load(store, name=ADA.name):
    result = asyncio.get_running_loop().create_future()
    store.load(name, result.set_result)
    return result


def edit(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as other, other:
        other.execute(statement)


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.002)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_S", 0.01)
    monkeypatch.setattr(storage, "RETRY_S", 0.01)
    with contextlib.closing(SqliteStore(tmp_path / "characters.db")) as store:
        yield store


async def test_a_save_is_seen_at_once_and_survives_closing(tmp_path):
    with contextlib.closing(SqliteStore(tmp_path / "c.db")) as store:
        assert await load(store) is None
        overtaken = load(store)
        store.save(ADA)
        assert await load(store) == await overtaken == ADA
    with contextlib.closing(SqliteStore(tmp_path / "c.db")) as store:
        assert await load(store) == ADA


async def test_a_save_that_the_disk_refuses_is_kept_and_tried_again(store):
    writing = asyncio.create_task(store.write_forever())
    with contextlib.closing(sqlite3.connect(store.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        store.save(ADA)
        await until(lambda: store.error)
        assert await load(store) == ADA
    await until(lambda: not store.unsaved)
    assert (store.error, await load(store)) == (None, ADA)
    writing.cancel()


async def test_merging_keeps_whichever_is_later(store):
    older, newer = (Character(name=ADA.name, zone=zone) for zone in ("older", "newer"))
    assert store.merge([Saved(20, ADA), Saved(10, older), Saved(20, older)]) == 1
    assert await load(store) == ADA
    store.merge([Saved(21, newer)])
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
    store.merge([Saved(1, ADA)])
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
