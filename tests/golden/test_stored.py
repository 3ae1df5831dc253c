"""What each version of a format stored opens whole, and a later version is refused untouched.

Recordings, with their snapshots and packed maps, are opened in test_golden.py.
"""

import asyncio
import contextlib
import json
import os
import random
import shutil
import sqlite3
import tomllib

import msgpack
import msgspec
import pytest
import stored
from grids import map_from_rows
from recordings import demo_map, record_scene, with_changed_header, with_changed_rules
from stored import STORED
from wires import Stage

from truestep import InputError
from truestep.game import Box, Circle, Kind, host_game
from truestep.game.saving import formats
from truestep.lab.check.traces import read_trace
from truestep.machines import Registry
from truestep.machines.machine import SAVE_VERSION
from truestep.maps import load_packed_map
from truestep.node import load_config
from truestep.node.cluster import records
from truestep.node.config import CONFIG_VERSION
from truestep.replay import Recording, recover
from truestep.replay.format import header
from truestep.replay.tools.exact_trace import ExactTrace
from truestep.server import Monsters, monsters, residents
from truestep.server.auth import accounts
from truestep.server.storage import sqlite as storage
from truestep.server.storage.characters import Character
from truestep.sim import World
from truestep.sim.codes import ABSENT


def each_version(latest):
    return pytest.mark.parametrize("version", range(1, latest + 1))


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def copy_of(name, folder):
    """Opening a database may upgrade it."""
    return shutil.copyfile(STORED / name, folder / name)


def holds(found, wanted):
    """Whether a value has all that another has. A table may have more keys."""
    if isinstance(wanted, dict):
        return all(key in found and holds(found[key], value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(holds, found, wanted))
    return found == wanted


@pytest.fixture(scope="module")
def ground(tmp_path_factory):
    return map_from_rows(tmp_path_factory.mktemp("ground"), [" "])


@each_version(len(storage.SCHEMA.steps))
async def test_saved_characters_open(version, tmp_path):
    path = copy_of(f"characters-{version}.db", tmp_path)
    with contextlib.closing(storage.SqliteStore(path)) as store:
        loaded = asyncio.get_running_loop().create_future()
        store.load(stored.CHARACTER.name, loaded.set_result)
        assert await loaded == (stored.CHARACTER_1 if version == 1 else stored.CHARACTER)
        point = stored.ZONE_POINT._replace(path=tmp_path / stored.ZONE_POINT.path)
        assert store.zones == ({} if version == 1 else {"town.2": (point, 3, False, None)})


@each_version(header.FORMAT_VERSION)
def test_a_recordings_saved_parts_open(version, tmp_path):
    """Format 1 has the game's part alone. Without the last snapshot, a block has to give them."""
    wanted = {"game": stored.SAVED_PARTS["game"]} if version == 1 else stored.SAVED_PARTS
    path = shutil.copyfile(STORED / f"saved-parts-{version}.tsr", tmp_path / "main.000001.tsr")
    assert recover(tmp_path, "main", demo_map()).parts == wanted
    with Recording(path) as recording:
        os.truncate(path, recording.marks[-1].offset)
    found = recover(tmp_path, "main", demo_map())
    assert (found.world.tick, found.parts, found.game_state) == (1, wanted, wanted["game"])


@each_version(len(accounts.SCHEMA.steps))
def test_accounts_open(version, tmp_path):
    path = copy_of(f"accounts-{version}.db", tmp_path)
    with contextlib.closing(accounts.Accounts(path)) as book:
        found = [book.check(login, password) for login, password in stored.PASSWORDS.items()]
        assert [(each.login, each.blocked) for each in found] == [("Ada", False), ("bo", True)]
        assert book.check("Ada", "a wrong one") is None


@each_version(records.RECORD_VERSION)
def test_the_clusters_records_open(version):
    values = json.loads((STORED / f"cluster-{version}.json").read_bytes())
    assert values.keys() >= {"roster", "lease", "character", "login_key"}
    for key, value in values.items():
        wanted = msgspec.structs.replace(stored.CLUSTER_RECORDS[key], version=version)
        assert records.decode(key, json.dumps(value).encode(), type(wanted)) == wanted


@pytest.mark.parametrize("version", range(2, records.RECORD_VERSION + 1))
def test_the_clusters_accounts_open(version):
    values = json.loads((STORED / f"cluster-accounts-{version}.json").read_bytes())
    for key, record in stored.CLUSTER_ACCOUNTS.items():
        wanted = msgspec.structs.replace(record, version=version)
        assert records.decode(key, json.dumps(values[key]).encode(), type(wanted)) == wanted


def test_a_new_field_comes_with_a_new_version(tmp_path):
    """Or else an earlier release would read the value, and write it back without that field."""
    latest = STORED / f"cluster-{records.RECORD_VERSION}.json"
    written = msgspec.json.encode(stored.CLUSTER_RECORDS)
    assert json.loads(written) == json.loads(latest.read_bytes()), "raise RECORD_VERSION"
    path = copy_of(f"characters-{len(storage.SCHEMA.steps)}.db", tmp_path)
    ((row,),) = sql(path, "SELECT character FROM characters")
    written = msgspec.json.encode(stored.CHARACTER)
    assert json.loads(written) == json.loads(row), "add a step to the characters' schema"


@each_version(CONFIG_VERSION)
def test_settings_open(version):
    path = STORED / f"settings-{version}.toml"
    config = load_config(path, environment={})
    assert holds(msgspec.to_builtins(config), tomllib.loads(path.read_text()))


@each_version(formats.FORMAT_VERSION)
def test_a_saved_game_opens(version, ground):
    game, *_ = stored.game_after_two_ticks(ground)
    game.restore((STORED / f"game-{version}.bin").read_bytes())
    guard, gone, unborn = (game.data[key] for key in ("guard", "gone", "unborn"))
    assert game.data["values"] == stored.GAME_VALUES
    assert (guard.name, guard.kind, guard.data) == ("Guard", Kind.NPC, {"rank": 4})
    assert (gone.name, gone.exists) == ("Passer", False)
    assert guard.machine.is_in("rest") and guard.machine.data == {"shifts": 6}
    assert game.areas["yard"].shape == Box(0, 0, 2_000, 2_000, z=(-500, 500))
    assert (game.areas["aura"].shape, game.areas["aura"].around) == (Circle(0, 0, 300), guard)
    assert game.random.random() == random.Random(5).random()
    assert game.data["timer"].ticks_left == 3
    for _ in range(3):
        game.step()
    assert (guard.data["rung"], guard.view().speed_percent) == (2, 150)
    assert unborn.view().name == "Unborn"


@each_version(formats.CHARACTER_FORMAT_VERSION)
def test_the_games_part_of_a_character_opens(version, ground):
    stage, part = Stage(ground), (STORED / f"character-part-{version}.bin").read_bytes()
    stage.server.characters.save(Character(name="Ada", game=part))
    game = host_game(stage.server, stage.zone, stored.game_rules)
    game.version, upgraded = 4, []
    for step in (3, 4):
        game.upgrade_character(step)(lambda _, step=step: upgraded.append(step))
    stage.join("Ada")
    (ada,) = game.players
    assert (ada.character["values"], upgraded) == (stored.GAME_VALUES, [4])
    friend = ada.character["friend"]
    assert ada.character["me"] is ada and (friend.name, friend.exists) == ("Bo", False)
    assert ada.speed_effects == {"mud": (50, 28), "boots": (200, None)}
    assert ada.view().speed_percent == 120 and ada.character["timer"] == game.timer(ada, "bell")
    stage.tick(7)
    assert (ada.data, game.timer(ada, "bell").ticks_left) == ({"rung": 2}, 9)


@each_version(residents.RESIDENTS_VERSION)
def test_a_zones_saved_players_open(version, ground):
    part = (STORED / f"players-part-{version}.bin").read_bytes()
    assert residents.find_residents(stored.world_with_residents(ground), part) == stored.RESIDENTS


@each_version(monsters.RESPAWNS_VERSION)
def test_a_zones_saved_respawn_timers_open(version, tmp_path):
    zone = stored.zone_with_a_slain_leader(tmp_path)
    world = World(zone.map)
    world.restore(zone.world.snapshot())
    stage, followers = Stage(world), world.ids()
    stage.zone.add_plugin(Monsters(saved=(STORED / f"monsters-part-{version}.bin").read_bytes()))
    stage.tick(24)
    assert world.ids() == followers and len(followers) == 2
    stage.tick(2)
    assert len(world.ids()) == 3 and not set(followers) & set(world.ids())


@each_version(SAVE_VERSION)
def test_saved_machines_open(version):
    registry = Registry()
    registry.define(stored.GUARD)
    registry.restore(json.loads((STORED / f"machines-{version}.json").read_bytes()))
    assert registry.save() == stored.machines_in_use().save()


@each_version(header.FORMAT_VERSION)
def test_an_exact_trace_opens(version):
    trace = ExactTrace.open(STORED / f"exact-trace-{version}.csv")
    assert (trace.header.zone, trace.rules.version) == ("main", 1)
    wanted = [commands.rows().tolist() for commands in stored.traced_commands()]
    assert [tick.commands.tolist() for tick in trace] == wanted


def test_an_ordinary_trace_opens():
    rows = {row.event_name: row for row in read_trace(STORED / "trace.csv")}
    move = rows["move"]
    assert (move.arrival_ms, move.player, move.x, move.y) == (100, "ann", 1_300, 2_000)
    assert (move.rot, move.time_ms, move.ack, move.exact_x) == (18, 90, 1, 1_000)
    assert (rows["wait"].x, rows["wait"].ack) == (1_135, ABSENT)
    values = {"combo": 14, "skill": 5, "speed": 150, "ack": 2, "walk": 1, "mount": 1_187}
    values |= {"sleep": 3_000, "knock_back": 400, "grant": 500}
    assert len(rows) == 16 and {name: rows[name].value for name in values} == values


def test_later_accounts_are_refused_untouched(tmp_path):
    path = copy_of("accounts-1.db", tmp_path)
    sql(path, "PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(InputError, match="has schema version 99"):
        accounts.Accounts(path)
    assert path.read_bytes() == before


def test_a_later_snapshot_is_refused_and_changes_nothing(ground):
    world = stored.game_after_two_ticks(ground)[0].world
    before = world.hash()
    with pytest.raises(InputError, match="snapshot version 99 is newer"):
        world.restore(msgpack.packb({"version": 99}))
    assert world.hash() == before != World(ground).hash()


def test_later_machines_are_refused_and_change_nothing():
    registry = stored.machines_in_use()
    with pytest.raises(InputError, match="version 99"):
        registry.restore({"version": 99})
    assert registry.save() == stored.machines_in_use().save()


def test_a_later_packed_map_is_refused(ground):
    packed = ground.pack()
    with pytest.raises(InputError, match="has version 99"):
        load_packed_map(packed[:4] + bytes([99]) + packed[5:])


def test_a_later_exact_trace_is_refused_by_its_version_whatever_its_header_holds(tmp_path):
    columns = (STORED / "exact-trace-1.csv").read_text("utf-8").splitlines()[0]
    (path := tmp_path / "a.csv").write_text(f'{columns}\n0,,recording{"," * 10}"{{""format"":99}}"')
    with pytest.raises(InputError, match="format version is 99"):
        ExactTrace.open(path)


@pytest.mark.parametrize(
    ("change", "key"), [(with_changed_header, "format"), (with_changed_rules, "version")]
)
def test_recovery_refuses_a_later_recording_rather_than_fall_back_on_an_older(
    change, key, tmp_path
):
    record_scene(older := tmp_path / "main.000001.tsr", ticks=3)
    later = change(older, tmp_path / "main.000002.tsr", **{key: 99})
    before = later.read_bytes()
    with pytest.raises(InputError, match=r"000002\.tsr: .*version 99"):
        recover(tmp_path, "main", demo_map())
    assert later.read_bytes() == before
