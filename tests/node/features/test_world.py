import asyncio
import collections
import contextlib
import logging

import numpy as np
import pytest
from classic_client import MOVE, WAIT, Client, SocketLine
from grids import write_map
from nodes import Caller, Served, eventually, hosted
from server_folders import FIELD_BASE, MAPS, record, write_world

from truestep import InputError
from truestep.client import Login, Walker, connect
from truestep.game import Game
from truestep.maps import load_map
from truestep.maps.formats import assets
from truestep.maps.formats.writers import server_attr_file
from truestep.node import load_config
from truestep.protocol import messages
from truestep.sim import Kind, World
from truestep.sim.npc.species import MonsterTable

WORLD = '[world]\nfolder = "."\nencoding = "cp1254"\n'
GAME = """
from truestep.game import Joined, Kind, Message

def setup(game):
    level = game.monsters[101]["LEVEL"]

    @game.on(Joined)
    def enlist(event):
        if event.actor.name.startswith("empire"):
            event.actor.character["empire"] = int(event.actor.name[-1])

    @game.on(Message, "move")
    def move_the_gate(event):
        for npc in game.actors(Kind.NPC):
            npc.remove()
        game.spawn(*event.data, kind=Kind.NPC, race=10001)

    @game.on(Message, "enter")
    def enter(event):
        made = game.monsters.load(event.data)
        event.actor.send("made", [level, [actor.name for actor in made]])
"""


def census(zone):
    eventually(lambda: zone.world.tick > 1)
    actors = map(zone.world.actor, zone.world.ids())
    return collections.Counter((actor.race, Kind(actor.kind).name) for actor in actors)


def walk(port, *goals, name="ann", zone=""):
    """Walk a client to each goal in turn. Gives its zone and place once it rests after each."""

    async def play():
        ends, player = [], Walker()
        async with connect("127.0.0.1", port, name, player, Login(zone=zone)) as client:
            for goal, end in goals:
                player.click(*goal)
                await client.until(lambda end=end: player.position == end and player.idle)
                rested_ms = client.server_ms + 300
                await client.until(lambda ms=rested_ms: client.server_ms > ms)
                ends.append((client.session.joined.zone, player.position))
        return ends

    return asyncio.run(asyncio.wait_for(play(), 30))


def test_every_map_is_served_on_every_channel_from_one_reading(tmp_path, monkeypatch):
    reads, read = [], MonsterTable.read
    monkeypatch.setattr(MonsterTable, "read", lambda *a, **k: reads.append(a) or read(*a, **k))
    with hosted(write_world(tmp_path), WORLD + "channels = 2") as node:
        zones = node.server.zones
        assert list(zones) == ["town", "field", "town.2", "field.2"]
        assert zones["field"].map is zones["field.2"].map
        found = census(zones["field"])
        assert found == census(zones["field.2"])
        assert found[8001, "STONE"] == found[101, "MONSTER"] == found[9001, "NPC"] == 1
        world = zones["field.2"].world
        speeds = {actor.race: actor.speed_cm_s for actor in map(world.actor, world.ids())}
        assert (speeds[102], speeds[104]) == pytest.approx((400 / 0.66, 0), abs=0.1)
    assert len(reads) == 1


def test_a_warp_npc_keeps_the_channel_and_never_bounces_an_arrival(tmp_path):
    with hosted(write_world(tmp_path), WORLD + "channels = 2") as node:
        there, away, back = (5_000, 6_000), (4_700, 6_000), (5_400, 10_000)
        goals = ((10_500, 10_000), there), (away, away), (there, back)
        ends = walk(node.port, *goals, zone="town.2")
    assert ends == [("field.2", there), ("field.2", away), ("town.2", back)]


def test_a_goto_moves_a_player_once_within_its_map(tmp_path):
    with hosted(write_world(tmp_path), WORLD) as node:
        assert walk(node.port, ((10_000, 10_500), (20_000, 3_000))) == [("town", (20_000, 3_000))]


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("nobody", ("field", (6_000, 6_000))),
        ("empire1", ("field", (6_000, 6_000))),
        ("empire2", ("town", (9_500, 10_000))),
    ],
)
def test_a_warp_npc_refuses_only_another_empire(tmp_path, name, end):
    (tmp_path / "game.py").write_text(GAME)
    with hosted(write_world(tmp_path), 'game = "game.py"\n' + WORLD) as node:
        assert walk(node.port, ((9_500, 10_000), end[1]), name=name) == [end]


def test_a_warp_npc_acts_wherever_the_game_puts_it(tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    settings = 'game = "game.py"\n' + WORLD
    with hosted(write_world(tmp_path), settings) as node, Caller(node.port) as bob:
        bob.join("bob", (3_000, 3_000))
        bob.send(messages.GameMessage("move", [10_500, 9_400]))
        eventually(lambda: census(node.server.zones["town"]).total() == 2)
        old_gate, there = (10_500, 10_000), (5_000, 6_000)
        ends = walk(node.port, (old_gate, old_gate), ((10_500, 9_500), there))
    assert ends == [("town", old_gate), ("field", there)]


def test_clients_maps_list_the_assets_once(tmp_path, monkeypatch):
    listings, list_files = [], assets._asset_files
    monkeypatch.setattr(assets, "_asset_files", lambda at: listings.append(at) or list_files(at))
    (tmp_path / "pack").mkdir()
    for name in ("town", "field"):
        write_map(tmp_path).rename(tmp_path / "pack" / name)
    write_world(tmp_path / "server")
    settings = '[world]\nfolder = "server"\nclient_maps = "pack"\nassets = ["pack"]'
    with hosted(tmp_path, settings) as node:
        assert [zone.map.asset_folders for zone in node.server.zones.values()] == [(*listings,)] * 2
    assert listings == [tmp_path / "pack"]


def test_a_classic_client_is_sent_on_and_logs_in_at_the_other_end(tmp_path):
    settings = WORLD + "[classic]\nport = 0\nauth_port = 0\n"
    with hosted(write_world(tmp_path), settings) as node, contextlib.ExitStack() as lines:

        def dial(listener):
            line = SocketLine(node.addresses[listener][1])
            lines.callback(line.hang_up)
            return Client(line)

        key = dial("classic_auth").ask_for_key(b"ann")
        ann = dial("classic").play(b"ann", key)
        ann.move(MOVE, ann.x + 400, ann.y, 18)
        warp = ann.until("warp")
        assert (warp.x, warp.y) == (FIELD_BASE[0] + 5_000, FIELD_BASE[1] + 6_000)
        ann.line.hang_up()
        ann = dial("classic").play(b"ann", key)
        ann.move(WAIT, ann.x, ann.y)
        tick = node.server.zones["field"].world.tick
        eventually(lambda: node.server.zones["field"].world.tick > tick + 5)
        assert (ann.x, ann.y, node.server.players["ann"].zone.name) == (warp.x, warp.y, "field")


def test_a_game_reads_the_table_and_loads_a_dungeons_spawns(tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    settings = 'game = "game.py"\n' + WORLD
    with hosted(write_world(tmp_path), settings) as node, Caller(node.port) as ann:
        ann.join("ann")
        ann.send(messages.GameMessage("enter", "data/dungeon/tower/Floor1.txt"))
        assert ann.next(messages.GameMessage).value == [
            7,
            ["Dağ Köpeği", "Fast", "Slow", "Tower"] * 2,
        ]
        eventually(lambda: census(node.server.zones["town"])[102, "MONSTER"] == 2)


def test_a_game_with_no_server_has_its_maps_own_table(tmp_path):
    table = {f"{MAPS}/monsters.csv": b"vnum,name,Hit Points,note\n101,Wolf,12.5,grey\n"}
    write_world(tmp_path, table | {f"{MAPS}/field/wave.txt": record(101, 9, 9, time="0s")})
    game = Game(World(load_map(tmp_path / MAPS / "field")))
    (wolf,) = game.monsters.load("wave.txt")
    game.step()
    row = {"vnum": 101, "name": "Wolf", "hit_points": 12.5, "note": "grey"}
    assert dict(game.monsters.of(wolf)) == row
    assert (102 in game.monsters, "speed" in game.monsters[101]) == (False, False)
    with pytest.raises(InputError, match="there is no spawn file"):
        game.monsters.load("../town/npc.txt")


@pytest.mark.parametrize(
    "grid",
    [b"x", None, server_attr_file(np.ones((512, 512), np.uint32))],
    ids=["damaged", "absent", "blocked"],
)
def test_bad_maps_are_named_and_the_rest_served(tmp_path, caplog, grid):
    changes = {f"{MAPS}/index": b"3 moon\n2 field\n1 town\n", f"{MAPS}/field/server_attr": grid}
    with hosted(write_world(tmp_path, changes), WORLD) as node:
        assert list(node.server.zones) == ["town"]
    lines = [(each.event, each.fields) for each in caplog.records if hasattr(each, "event")]
    assert [fields["map"] for event, fields in lines if event == "map_left_out"] == [
        "moon",
        "field",
    ]
    assert ("warp_leads_nowhere", {"zone": "town", "numbers": [10001, 10003]}) in lines


@pytest.mark.parametrize("table", [None, b""])
def test_with_no_table_npcs_stand_still_and_the_guess_is_logged(tmp_path, caplog, table):
    caplog.set_level(logging.WARNING)
    with hosted(write_world(tmp_path, {"conf/mob_proto.txt": table}), WORLD) as node:
        assert census(node.server.zones["field"])[9002, "NPC"] == 2
    assert "with no monster table" in caplog.text


def test_a_clients_map_and_a_zone_of_ones_own_join_the_world(tmp_path):
    (tmp_path / "client").mkdir()
    client = write_map(tmp_path / "client").rename(tmp_path / "client" / "Field")
    settings = (
        '[world]\nfolder = "server"\nclient_maps = "client"\nmaps = [2, "TOWN"]\n'
        '[[zones]]\nname = "arena"\nmap = "client/Field"\n'
        'warps = [{ at = [500, 500], to = "town" }]'
    )
    write_world(tmp_path / "server")
    with hosted(tmp_path, settings) as node:
        assert list(node.server.zones) == ["field", "town", "arena"]
        field = node.server.zones["field"].map
        assert (field.client_folder, field.base_cm) == (client, FIELD_BASE)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"world.channels": 2}, "world.channels is given, but world.folder"),
        ({"world.encoding": "turkish"}, "world.encoding is 'turkish', which is not a code page"),
        ({"world.encoding": "hex"}, "not a code page"),
        ({"world.folder": "a", "zones.server": "b"}, "needs a map"),
    ],
)
def test_a_mistake_in_the_worlds_settings_is_named(flags, message):
    with pytest.raises(InputError, match=message):
        load_config(flags=flags, environment={})


def test_a_killed_world_comes_back_with_its_players_and_all_of_its_npcs(tmp_path):
    write_world(tmp_path)
    flags = (
        "--world",
        tmp_path,
        "--encoding",
        "cp1254",
        "--channels",
        2,
        "--data",
        tmp_path / "saves",
    )
    there = 5_000, 6_000
    with Served(*flags) as served:
        walk(served.port, ((10_500, 10_000), there), zone="town.2")
        assert served.stop() == 0
    with Served(*flags) as served:
        assert walk(served.port, (there, there)) == [("field.2", there)]
    with hosted(tmp_path, 'data = "saves"\n' + WORLD + "channels = 2") as node:
        field = node.server.zones["field"]
        tick = field.world.tick
        eventually(lambda: field.world.tick > tick + 2)
        assert (census(field)[9002, "NPC"], census(field).total()) == (2, 9)
