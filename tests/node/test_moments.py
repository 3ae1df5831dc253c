"""One server saves by moments: no store gets ahead of another, and no failure is silent."""

import contextlib
import errno
import os
import shutil
import sqlite3
import threading

import pytest
from nodes import Caller, ask, eventually, hosted, invoke
from purses import TOTAL, count, crash_copy, get_rich, say, settings, wait_for_commit
from recordings import with_changed_header

from truestep.errors import InputError
from truestep.maps import load_map
from truestep.node import moments
from truestep.node.features import storage
from truestep.node.features.storage import Storage
from truestep.protocol import messages as m
from truestep.replay import Recorder, Recording, verify
from truestep.replay.format.segments import list_segments
from truestep.replay.format.writer import FileWriter
from truestep.server.auth.accounts import Accounts
from truestep.server.server import open_door
from truestep.server.storage import database
from truestep.server.storage.characters import Character
from truestep.server.storage.sqlite import Saved, SqliteStore
from truestep.sim import Commands, Kind, Rules, Spawn, Trait, World

HTTP = "http.port = 0"
TIGHT = "record = { snapshot_seconds = 0.1, rotate_minutes = 0.001, keep_mb = 0.001 }"


def problems(node):
    return "; ".join(ask(node.addresses["http"][1], "/ready")[1]["problems"])


@contextlib.contextmanager
def playing(folder, *lines):
    """A node, and Ada, whose first gold is committed."""
    with hosted(folder, settings(*lines)) as node, Caller(node.port) as ada:
        ada.join("ada")
        purse = get_rich(ada)
        wait_for_commit(node)
        yield node, ada, purse


def recovered(folder, *lines):
    with hosted(folder, settings(*lines)) as node:
        gold = count(node, "ada")
    assert sum(gold.values()) == TOTAL
    return gold["ada"]


@pytest.fixture
def full(monkeypatch):
    """Recordings whose paths hold one of these strings cannot be written."""
    marks, write = set(), FileWriter._write

    def refuse(writer, data):
        if any(mark in str(writer.path) for mark in tuple(marks)):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(writer, data)

    monkeypatch.setattr(FileWriter, "_write", refuse)
    return marks


def test_while_one_zone_cannot_record_nothing_gets_ahead_of_it(tmp_path, full):
    with playing(tmp_path, HTTP) as (node, ada, purse):
        full.add("main.0")
        eventually(lambda: "No space" in problems(node))
        richer = get_rich(ada)
        say(ada, "warp", "main.2")
        other = node.server.zones["main.2"].world
        tick = other.tick
        eventually(lambda: other.tick > tick + 25)
        crashed = crash_copy(tmp_path)
        full.clear()
        eventually(lambda: not problems(node))
        mended = crash_copy(tmp_path, "mended")
    assert recovered(crashed) == purse - 3  # leaving costs 3
    assert recovered(mended) == richer - 6


def test_a_stop_while_the_recording_fails_says_so_and_keeps_the_last_moment(tmp_path, full):
    with (
        pytest.raises(InputError, match=r"lost: recording \(main\).*No space"),
        playing(tmp_path) as (node, ada, purse),
    ):
        full.add("main.0")
        eventually(node.losses.present)
        get_rich(ada)
    full.clear()
    assert recovered(tmp_path) == purse - 3


def test_a_stop_saves_in_the_data_folder_what_another_disk_refuses(tmp_path, full):
    with playing(tmp_path, 'record.path = "elsewhere/"') as (_, ada, _):
        full.add("elsewhere")
        purse = get_rich(ada)
    full.clear()
    assert recovered(tmp_path, 'record.path = "elsewhere/"') == purse - 3


def test_a_part_that_raises_is_reported_and_retention_spares_the_last_moment(tmp_path):
    with playing(tmp_path, HTTP, TIGHT) as (node, ada, purse):
        zone = node.server.zones["main"]
        zone.saved_parts["odd"] = lambda: 1 / 0
        eventually(lambda: "play: the saved part 'odd' raised ZeroDiv" in problems(node))
        get_rich(ada)
        tick = zone.world.tick
        eventually(lambda: zone.world.tick > tick + 20)
        crashed = crash_copy(tmp_path)
        zone.saved_parts["odd"] = lambda: b""
        eventually(lambda: not problems(node))
        eventually(lambda: not (tmp_path / "data/recordings/main.000005.tsr").exists())
    assert recovered(crashed) == purse - 3


def test_ticks_go_on_while_the_disk_hangs_and_it_is_reported(tmp_path, monkeypatch):
    answering = threading.Event()
    with playing(tmp_path, HTTP) as (node, ada, _):
        monkeypatch.setattr(moments, "UNCOMMITTED_MAX", 2)
        monkeypatch.setattr(FileWriter, "sync", lambda _: answering.wait(20))
        eventually(lambda: "the disk does not answer" in problems(node))
        purse = get_rich(ada)
        monkeypatch.undo()
        answering.set()
    assert recovered(tmp_path) == purse - 3


def test_a_zone_that_is_closed_and_opened_in_one_run_goes_on_where_it_was(tmp_path):
    def reopen():
        node.between_ticks.remove(reopen)
        node.server.remove_zone("main")
        node.open_zone(node.config.zones[0])

    with playing(tmp_path) as (node, ada, _):
        purse, first = get_rich(ada), node.server.zones["main"]
        node.between_ticks.append(reopen)
        eventually(lambda: node.server.zones.get("main") not in (None, first))
        wait_for_commit(node)
        crashed = crash_copy(tmp_path)
    assert recovered(crashed) == purse - 3


def test_saves_that_the_database_refuses_wait_and_are_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_S", 0.01)
    with playing(tmp_path, HTTP) as (node, ada, purse):
        with contextlib.closing(sqlite3.connect(tmp_path / "data/characters.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            ada.send(m.Leave())
            eventually(lambda: "locked" in problems(node) and "ada" not in node.server.players)
            assert "ada" in node.find(Storage).store.unsaved
        eventually(lambda: not problems(node) and not node.find(Storage).store.unsaved)
        crashed = crash_copy(tmp_path)
    assert recovered(crashed) == purse - 3


@pytest.mark.parametrize("stop_at_once", [False, True])
def test_a_deleted_data_folder_is_made_again_with_all_its_state(tmp_path, stop_at_once):
    data = tmp_path / "data"
    with contextlib.closing(Accounts(data / "accounts.db")) as book:
        book.add("cy", "open sesame")
    with (
        pytest.raises(InputError, match="lost: data folder"),
        hosted(tmp_path, settings(HTTP)) as node,
        Caller(node.port) as ada,
    ):
        node.server.identify = open_door
        ada.join("ada")
        purse = get_rich(ada)
        ada.send(m.Leave())
        eventually(lambda: "ada" not in node.server.players)
        wait_for_commit(node)
        data.rename(tmp_path / "gone")
        shutil.rmtree(tmp_path / "gone")
        if not stop_at_once:
            eventually(lambda: "lost: data folder" in problems(node))
            eventually(lambda: "not saved" not in problems(node))
            assert "main.2" in invoke("admin", "zones", "--data", data)
            with pytest.raises(InputError, match="another server"):
                hosted(tmp_path, settings()).__enter__()
    assert data.stat().st_mode & 0o777 == 0o700
    with contextlib.closing(Accounts(data / "accounts.db")) as book:
        assert book.check("cy", "open sesame")
    (data / "accounts.db").unlink()
    assert recovered(tmp_path) == purse - 3


@pytest.mark.parametrize("name", ["characters.db", "characters.db-wal", "lock"])
def test_one_deleted_file_is_written_again(tmp_path, name):
    with playing(tmp_path) as (node, ada, _):
        (tmp_path / "data" / name).unlink()
        eventually((tmp_path / "data" / name).exists)
        purse = get_rich(ada)
        wait_for_commit(node)
        crashed = crash_copy(tmp_path)
    assert recovered(crashed) == purse - 3


def test_a_folder_put_in_its_place_is_reported_and_keeps_its_own_state(tmp_path):
    with (
        pytest.raises(InputError, match="has been replaced"),
        playing(tmp_path, HTTP, TIGHT) as (node, ada, purse),
    ):
        invoke("backup", tmp_path / "backup", "--data", tmp_path / "data")
        get_rich(ada)
        (tmp_path / "data").rename(tmp_path / "old")
        (tmp_path / "backup").rename(tmp_path / "data")
        eventually(lambda: "has been replaced" in problems(node))
        tick = node.server.zones["main"].world.tick
        eventually(lambda: node.server.zones["main"].world.tick > tick + 40)
    assert recovered(tmp_path) == purse - 3


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    """A folder in which Ada is in the second zone, and is richer there than in her row."""
    folder = tmp_path_factory.mktemp("killed")
    with playing(folder) as (node, ada, _):
        say(ada, "warp", "main.2")
        purse = get_rich(ada)
        wait_for_commit(node)
        return crash_copy(folder), purse - 3


@pytest.fixture
def crashed(killed, tmp_path):
    shutil.copytree(killed[0] / "data", tmp_path / "data")
    return killed[1]


def test_damage_past_the_moment_costs_nothing(tmp_path, crashed):
    for path in list_segments(tmp_path / "data/recordings"):
        with path.open("ab") as file:
            file.write(b"torn" * 20)
    assert recovered(tmp_path) == crashed


def test_starts_that_fail_change_nothing_however_many_files_they_leave(tmp_path, crashed):
    (tmp_path / "picky.py").write_text(
        "from truestep.lab.drills import gold_game\n"
        "def setup(game):\n"
        "    gold_game.setup(game)\n"
        "    assert game.zone == 'main.2'\n"
    )
    for _ in range(4):
        with pytest.raises((InputError, AssertionError)):
            toml = settings(TIGHT, channels=(2, 1))
            hosted(tmp_path, toml, TRUESTEP_GAME=str(tmp_path / "picky.py")).__enter__()
    assert len(list_segments(tmp_path / "data/recordings", "main.2")) == 5
    assert recovered(tmp_path) == crashed


def test_a_zone_that_has_left_the_settings_gives_up_its_players(tmp_path, crashed):
    with hosted(tmp_path, settings(channels=(1, 3))) as node:
        assert list(node.server.zones) == ["main", "main.3"]
        admitted = count(node, "ada", zones=())
    assert admitted["ada"] == crashed
    assert recovered(tmp_path) == crashed - 3


@pytest.mark.parametrize("move_files", [False, True])
def test_a_changed_record_path_loses_nothing(tmp_path, crashed, move_files):
    if move_files:
        (tmp_path / "data/recordings").rename(tmp_path / "elsewhere")
    assert recovered(tmp_path, 'record.path = "elsewhere/"') == crashed
    assert all(verify(path).ok for path in list_segments(tmp_path / "elsewhere"))


def test_no_recover_starts_the_zones_afresh_for_good(tmp_path, crashed, caplog):
    with hosted(tmp_path, settings("recover = false")):
        at_once = crash_copy(tmp_path, "at_once")
    assert 'players_not_recovered zone="main.2" players=1' in caplog.text
    with hosted(at_once, settings()) as node:
        gold = count(node, "ada")
    assert gold["main"] == gold["main.2"] == TOTAL // 2 and gold["ada"] < crashed


def test_recordings_that_are_gone_are_a_reported_loss(tmp_path, crashed):
    shutil.rmtree(tmp_path / "data/recordings")
    with (
        pytest.raises(InputError, match=r"lost: zone.*starts afresh"),
        hosted(tmp_path, settings(HTTP)) as node,
    ):
        assert "starts afresh" in problems(node)
    with hosted(tmp_path, settings()):
        pass


def test_a_database_that_is_gone_is_a_reported_loss_and_residents_are_kept(tmp_path, crashed):
    (tmp_path / "data/characters.db").unlink()
    with pytest.raises(InputError, match="lost: characters"), hosted(tmp_path, settings()) as node:
        assert count(node, "ada")["ada"] == crashed


def test_damage_before_the_moment_is_a_reported_loss_and_a_later_copy_wins(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "CHECKPOINT_S", 0.05)
    with playing(tmp_path) as (node, ada, _):
        early = node.find(Storage).store.zones["main"].point
        purse = get_rich(ada)
        for _ in range(2):
            wait_for_commit(node)
        crashed = crash_copy(tmp_path)
    os.truncate(path := crashed / "data/recordings" / early.path.name, early.size)
    with Recording(path) as recording:
        assert recording.last_tick == early.tick
    with (
        pytest.raises(InputError, match=f"lost: zone .main.*goes on from tick {early.tick}"),
        hosted(crashed, settings()) as node,
    ):
        assert count(node, "ada")["ada"] == purse


def test_beside_a_recording_of_format_1_the_later_of_it_and_the_row_wins(tmp_path):
    ground, commands = load_map(), Commands()
    (x, y), world = ground.spawn_cm, World(ground, Rules(version=1))
    for actor, name in enumerate(["early", "late", "guest-0123456789ab"], 1):
        commands.spawn(actor, x, y, Spawn(kind=Kind.PLAYER, name=name, traits=Trait.CLIENT))
    with Recorder(tmp_path / "new.tsr", world, ground, utc_ms=lambda: 2_000) as recorder:
        recorder.record(world.step(commands))
        left = Character(name="left", place=(x + 300, y))
        recorder.note("saved", {"utc_ms": 1_500, "character": left})
    (tmp_path / "data/recordings").mkdir(parents=True)
    with_changed_header(recorder.path, tmp_path / "data/recordings/main.000001.tsr", format=1)
    with contextlib.closing(SqliteStore(tmp_path / "data/characters.db")) as store:
        times = {"early": 1_000, "late": 3_000, "left": 1_000}
        rows = (Saved(ms, Character(name=name, place=(x + 100, y))) for name, ms in times.items())
        store.write_now({}, rows)
    with hosted(tmp_path, 'data = "data"') as node:
        wait_for_commit(node)
    with contextlib.closing(sqlite3.connect(store.path)) as saved:
        found = dict(saved.execute("SELECT name, character ->> '$.place[0]' FROM characters"))
    assert found == {"early": x, "late": x + 100, "left": x + 300}
