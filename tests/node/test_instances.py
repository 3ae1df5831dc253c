"""Instances on one server, with real clients and a data folder."""

import asyncio
import concurrent.futures
import gc
import shutil
import weakref

import pytest
from dungeons import CRYPT, ZONES, game_in, heard, settings
from msgspec.structs import replace
from nodes import ask, invoke
from sites import eventually, joining, warp

from truestep.errors import InputError
from truestep.lab.bench import instances as bench
from truestep.node import Node, load_config
from truestep.node.backup import back_up
from truestep.node.config import HttpConfig, RecordConfig, WarpConfig
from truestep.node.features.instances import Templates
from truestep.node.features.storage import Storage


def serving(data, **changes):
    return Node(settings(data=str(data), **changes)).running()


def zone_of(node, name="ada"):
    return node.server.players[name].zone.name


async def enter(node, client):
    name = game_in(node, "town").open_instance("crypt", ["ada"], data={"level": 3})
    await warp(node, client, name)
    return name


def commit_now(node):
    """Make the folder what a crash at this instant's moment would leave, and give a copy of it."""
    storage = node.find(Storage)
    moment = storage.moments._take()
    concurrent.futures.wait([ending.point for ending in moment.zones.values()])
    storage.store.worker.submit(storage.moments._write, moment).result()
    data = storage.store.path.parent
    return shutil.copytree(data, data.with_name("crashed"))


async def test_a_crash_brings_an_instance_back_with_its_members_and_its_state(tmp_path):
    async with serving(tmp_path / "data") as node, joining(node) as ada:
        left_from = game_in(node, "town").players[0].position
        name = await enter(node, ada)
        game_in(node, name).data["boss"] = "dead"
        crashed = commit_now(node)
    async with serving(crashed) as node, joining(node) as ada:
        assert list(node.server.zones) == ["town", "field", name]
        game = game_in(node, name)
        assert (zone_of(node), game.data["boss"]) == (name, "dead")
        assert (game.instance.members, game.instance.data) == ({"ada"}, {"level": 3})
        game.close_instance()
        await eventually(lambda: heard(node, "town", "closed"))
        assert game_in(node, "town").players[0].position == left_from


async def test_an_instance_and_a_message_are_of_the_same_moment_as_their_sending(tmp_path):
    async with serving(tmp_path / "data") as node:
        await eventually(lambda: node.server.zones["town"].world.tick)
        town = game_in(node, "town")
        town.data["dungeon"] = name = town.open_instance("crypt", ["ada"])
        town.send_to_zone(name, "gold", 5)
        crashed = commit_now(node)
    for _start in range(2):
        async with serving(crashed) as node:
            assert game_in(node, "town").data["dungeon"] == name
            await eventually(lambda node=node: not node.server.post.sending)
            assert heard(node, name, "gold") == [["town", 5]]


@pytest.mark.parametrize("change", [{"instances": ()}, {"recover": False}])
async def test_an_instance_that_cannot_come_back_lets_its_players_out(tmp_path, change):
    async with serving(tmp_path / "data") as node, joining(node, zone="field") as ada:
        name = await enter(node, ada)
        node.server.characters.save(node.server.players["ada"].character)
        crashed = commit_now(node)
    async with serving(crashed, **change) as node, joining(node):
        assert zone_of(node) == "field"
        await eventually(lambda: name not in node.find(Storage).store.zones)


async def test_a_warp_in_an_instance_keeps_its_openers_channel_even_after_a_restart(tmp_path):
    zones = *ZONES, replace(ZONES[0], channel=2)
    crypt = replace(CRYPT, warps=(WarpConfig(at=(40_000, 40_000), to="town"),))
    async with serving(tmp_path, zones=zones, instances=(crypt,)) as node:
        first = game_in(node, "town.2").open_instance("crypt", ["ada"])
        second = game_in(node, first).open_instance("crypt", ["ada"])
    async with (
        serving(tmp_path, zones=zones, instances=(crypt,)) as node,
        joining(node, zone=second),
    ):
        game_in(node, second).players[0].teleport(40_000, 40_000)
        await eventually(lambda: node.server.zones["town.2"].players)


async def test_the_benchmark_fills_its_instances_with_honest_players(tmp_path, monkeypatch):
    monkeypatch.setattr(bench, "_SETTLE_S", 0.2)
    costs = await bench.measure_instances(ZONES[0], 3, 0.8, tmp_path)
    assert (costs.players, costs.refusals) == (12, 0)
    assert min(costs.packets, costs.open_cpu_ms, costs.tick_cpu_ms) > 0


async def test_a_backup_restores_an_instance(tmp_path):
    async with serving(tmp_path / "data") as node, joining(node) as ada:
        name = await enter(node, ada)
    back_up(node.config, tmp_path / "copy")
    shutil.rmtree(tmp_path / "data")
    async with serving(tmp_path / "copy") as node, joining(node):
        assert zone_of(node) == name
    assert not list((tmp_path / "copy" / "recordings").glob("crypt*"))


async def test_closed_instances_leave_nothing_but_the_latest_recordings_which_verify(
    tmp_path,
):
    record, http = RecordConfig(keep_instances=3), HttpConfig(port=0)
    async with serving(tmp_path, record=record, http=http) as node:
        town, store = game_in(node, "town"), node.find(Storage).store
        await eventually(lambda: town.tick)  # what is older than the first tick is never collected
        stays = town.open_instance("crypt", ["ada"])
        names = [town.open_instance("crypt", ["ada"]) for _ in range(8)]
        worlds = [weakref.ref(node.server.zones[name]) for name in names]
        await eventually(lambda: store.zones.keys() >= set(names))
        for name in names:
            town.close_instance(name)
        await eventually(lambda: store.zones.keys() == {"town", "field", stays})
        await node.find(Templates).apply_retention()
        _, metrics = await asyncio.to_thread(ask, node.addresses["http"][1], "/metrics")
        gc.collect()
        assert not any(world() for world in worlds)
    assert "~" not in metrics
    assert 'truestep_instances{template="crypt"} 1.0' in metrics
    assert 'truestep_instances_opened_total{template="crypt"} 9.0' in metrics
    kept = sorted((tmp_path / "recordings" / "instances").iterdir())
    assert {folder.name for folder in kept} == {stays, *names[-3:]}
    for folder in kept:
        invoke("replay", "verify", folder)


async def test_an_operator_lists_and_closes_an_instance(tmp_path):
    def admin(*words):
        return asyncio.to_thread(invoke, "admin", *words, "--data", tmp_path)

    async with serving(tmp_path, http=HttpConfig(port=0)) as node, joining(node) as ada:
        name = await enter(node, ada)
        _heading, row = (await admin("instances")).splitlines()
        assert row.split() == [name, "crypt", "town", "ada", "1", "False"]
        assert await admin("close", name) == f"Done: close {name}\n"
        await eventually(lambda: name not in node.server.zones)
        assert zone_of(node) == "town"
        with pytest.raises(InputError, match="there is no instance called"):
            await admin("close", name)


async def test_opening_past_the_limit_or_with_no_room_on_disk_raises_in_the_game(tmp_path):
    async with serving(tmp_path, instances=(replace(CRYPT, open_max=1),)) as node:
        town, obstacle = game_in(node, "town"), tmp_path / "recordings" / "instances"
        obstacle.touch()
        with pytest.raises(InputError, match="cannot be opened"):
            town.open_instance("crypt", ["ada"])
        assert (list(node.server.zones), town.instances_of("ada")) == (["town", "field"], [])
        obstacle.unlink()
        town.open_instance("crypt", ["ada"])
        with pytest.raises(InputError, match="1 instances of crypt are open"):
            town.open_instance("crypt", ["ada"])


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ('name = "main"', r"instances\[0\].name is 'main'"),
        ('name = "crypt"\nexit = "twon"', r"instances\[0\].exit is 'twon'"),
        ('name = "crypt"\nexit_place = [1, 2]', "exit_place is given without an exit"),
        ('name = "crypt"\nchannel = 2', "a template has no channels"),
        ('name = "crypt"\nempty_s = 0', "empty_s"),
        ('name = "a~b"', "name must be"),
        ('name = "crypt"\nwarps = [{ at = [1, 1], to = "x" }]', "no 'x', to which crypt warps"),
    ],
)
def test_a_mistake_in_a_template_is_named(tmp_path, template, cause):
    (path := tmp_path / "node.toml").write_text(f"[[instances]]\n{template}\n")
    with pytest.raises(InputError, match=cause):
        load_config(path, environment={})
