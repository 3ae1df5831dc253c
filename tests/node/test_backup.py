import asyncio
import contextlib
import json
import shutil
import sqlite3

import pytest
from nodes import Caller, hosted, invoke
from purses import TOTAL, count, get_rich, settings, wait_for_commit
from stored import STORED

from truestep.errors import InputError
from truestep.lab.drills.gold import Market
from truestep.replay import Recording
from truestep.replay.format.segments import list_segments
from truestep.server.auth.accounts import Accounts

ROTATING = "record = { snapshot_seconds = 0.5, rotate_minutes = 0.001, path = 'elsewhere/' }"


def back_up(*arguments):
    return json.loads(invoke("backup", *arguments, "--json"))


async def test_backups_taken_while_players_trade_restore_to_the_same_total(tmp_path):
    with hosted(tmp_path, settings(ROTATING)) as node:
        market = Market(lambda: node.port, "", 6, seed=0)
        async with market.trading() as traders:
            await traders.until("rotation", (tmp_path / "elsewhere/main.000002.tsr").exists)
            for number, history in enumerate(["--history", "--no-history"], 1):
                await traders.until("trade", lambda n=number: market.report.warps > 15 * n)
                await asyncio.to_thread(wait_for_commit, node)
                arguments = tmp_path / f"{number}/data", "--config", tmp_path / "node.toml", history
                made = await asyncio.to_thread(back_up, *arguments)
    shutil.rmtree(tmp_path / "elsewhere")
    assert len(list_segments(tmp_path / "1/data/recordings")) > 2
    for path, tick in zip(
        list_segments(tmp_path / "2/data/recordings"), made["zones"].values(), strict=True
    ):
        with Recording(path) as recording:
            assert recording.last_tick == tick
    for folder in ("1", "2"):
        with hosted(tmp_path / folder, settings()) as node:
            counted = await market.count()
        assert counted.gold == TOTAL and counted.in_purses


def test_a_backup_holds_accounts_keys_and_other_files_and_makes_none(tmp_path):
    data = tmp_path / "data"
    with hosted(tmp_path, settings()) as node, Caller(node.port) as ada:
        ada.join("ada")
        purse = get_rich(ada)
    (data / "accounts.db").touch()
    assert not back_up(tmp_path / "plain/data", "--data", data)["accounts"]
    assert not (tmp_path / "plain/data/accounts.db").exists()
    with hosted(tmp_path / "plain", settings()) as node:
        assert count(node, "ada")["ada"] == purse - 3

    (data / "inner.key").write_text("inner")
    (tmp_path / "outer.key").write_text("outer")
    with (
        contextlib.closing(Accounts(data / "accounts.db")) as book,
        contextlib.closing(sqlite3.connect(data / "shop.db")) as shop,
    ):
        book.add("cy", "open sesame")
        shop.executescript("PRAGMA journal_mode = WAL; CREATE TABLE wares AS SELECT 'rope'")
        made = back_up(out := tmp_path / "full", "--data", data, "--key", tmp_path / "outer.key")
    assert made["other_files"] == ["inner.key", "shop.db", "keys/outer.key"]
    assert (out / "keys/outer.key").read_text() == "outer" and out.stat().st_mode & 0o077 == 0
    with contextlib.closing(Accounts(out / "accounts.db")) as book:
        assert book.check("cy", "open sesame")
    with contextlib.closing(sqlite3.connect(out / "shop.db")) as shop:
        assert shop.execute("SELECT * FROM wares").fetchall() == [("rope",)]


def test_a_backup_does_not_upgrade_an_earlier_releases_folder(tmp_path):
    (recordings := tmp_path / "data/recordings").mkdir(parents=True)
    shutil.copyfile(STORED / "characters-1.db", tmp_path / "data/characters.db")
    shutil.copyfile(STORED / "saved-parts-1.tsr", recordings / "main.000001.tsr")
    made = back_up(tmp_path / "out", "--data", tmp_path / "data", "--no-history")
    assert (made["characters"], made["zones"]) == (1, {"main": None})
    assert (tmp_path / "out/recordings/main.000001.tsr").exists()
    for folder in ("data", "out"):
        with contextlib.closing(sqlite3.connect(tmp_path / folder / "characters.db")) as database:
            assert database.execute("PRAGMA user_version").fetchone() == (1,)


def test_a_backup_that_cannot_be_whole_leaves_nothing(tmp_path):
    data = tmp_path / "data"
    with hosted(tmp_path, settings()) as node:
        count(node)
    for target, source, cause in (
        (tmp_path, data, "exists already"),
        (data / "inside", data, "is inside the data folder"),
        (tmp_path / "out", tmp_path / "typo", "is not a data folder"),
    ):
        with pytest.raises(InputError, match=cause):
            back_up(target, "--data", source)
    path = data / "recordings/main.000001.tsr"
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(InputError, match=r"main\.000001\.tsr: is damaged before tick"):
        back_up(tmp_path / "out", "--data", data)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["data", "node.toml"]
