"""A zone's state, and its players', through moves, deaths and restarts of nodes."""

import asyncio
import json
import logging

import pytest
from grids import write_map
from msgspec.structs import replace
from nodes import ask
from sites import checkpoint, eventually, joining, keeper_of, kill, warp

from truestep.client import Ready
from truestep.errors import InputError
from truestep.node import Config, ZoneConfig, load_config
from truestep.node.cluster import keeper
from truestep.node.cluster.records import (
    CharacterRecord,
    ZoneRecord,
    character_key,
    zone_key,
)
from truestep.node.features.cluster import Cluster
from truestep.node.features.gameplay import Games
from truestep.protocol.messages import GameMessage

GAME = """
from truestep.game import Joined, Left, Message, Started

def setup(game):
    @game.on(Started)
    def start(_event):
        game.data.update(chest=0, comings=[])

    @game.on(Joined)
    def join(event):
        game.data["comings"].append(f"{event.actor.name} {event.reason}")
        if event.reason == "new":
            event.actor.character["gold"] = 100

    @game.on(Left)
    def leave(event):
        game.data["comings"].append(f"{event.actor.name} {event.reason}")

    @game.on(Message, "pay")
    def pay(event):
        event.actor.character["gold"] -= event.data
        game.data["chest"] += event.data
        event.actor.send("paid", game.data | event.actor.character)
"""
NEVER_S = 3_600


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / "game.py").write_text(GAME)
    return Config(game=str(path))


@pytest.fixture(autouse=True)
def quick_to_give_up(monkeypatch):
    monkeypatch.setattr(keeper, "FAILED_RETRY_S", 0.05)


async def pay(client, gold=0):
    """The player's gold and the zone's, after it has put some in the zone's chest."""
    client.send("pay", gold)
    client.told = told = (await client.next_event(GameMessage)).value
    return told["gold"], told["chest"]


async def key_of(bucket, name="ada"):
    return (await bucket.read(character_key(name), CharacterRecord)).record


async def test_a_zone_that_is_given_away_arrives_whole_and_its_players_follow(site, config):
    zones = (ZoneConfig(name="town"),)
    old = await site.start("town", config=config, world=zones, checkpoint_s=NEVER_S)
    async with joining(old) as ada:
        await pay(ada, 30)
        zone = old.server.zones["town"]
        monsters = [actor for actor in zone.world.ids() if actor not in zone.players]
        zone.commands.remove(dead := monsters.pop())
        await eventually(lambda: dead not in zone.world)
        new = await site.start(config=config, world=zones)
        ada._events.clear()
        await site.stop(old)
        await ada.next_event(Ready)
        assert await pay(ada) == (70, 30)
        assert ada.told["comings"] == ["ada new", "ada warp", "ada warp"]
        moved = new.server.zones["town"]
        assert [actor for actor in moved.world.ids() if actor not in moved.players] == monsters
        assert moved.world.tick > zone.world.tick
        assert moved.saved_parts["monsters"]() == zone.saved_parts["monsters"]() is not None


async def test_a_sleeping_zone_stores_no_checkpoint_until_it_is_changed(site, config):
    node = await site.start("town", config=config, checkpoint_s=0.1)
    kept, zone = keeper_of(node), node.server.zones["town"]

    async def serial_after_periods():
        for _ in range(4):
            await eventually(lambda before_s=kept.stored_s: kept.stored_s > before_s)
        return kept._writer.head.serial

    await eventually(lambda: zone.asleep)
    serial = await serial_after_periods()
    assert await serial_after_periods() == serial
    node.find(Games).by_zone["town"].data["chest"] = 5
    assert await serial_after_periods() == serial + 1


async def test_a_zone_comes_back_after_the_whole_cluster_has_stopped(site, config):
    node = await site.start("town", config=config, checkpoint_s=NEVER_S)
    async with joining(node) as ada:
        await pay(ada, 30)
        await site.stop(node)
    async with joining(await site.start("town", config=config)) as ada:
        assert await pay(ada) == (70, 30)
        assert ada.told["comings"] == ["ada new", "ada shutdown", "ada login"]


async def test_a_death_undoes_a_zones_play_since_its_checkpoint_as_a_whole(site, config, bucket):
    node = await site.start("town", config=config, checkpoint_s=NEVER_S)
    async with joining(node) as ada:
        await pay(ada, 30)
        await checkpoint(node)
        async with joining(node, "bob") as bob:
            await pay(ada, 5)
            assert await pay(bob, 7) == (93, 42)
            await kill(site, node, bucket)
    node = await site.start("town", config=config)
    await eventually(lambda: not node.server.players)
    async with joining(node) as ada, joining(node, "bob") as bob:
        assert (await pay(ada), await pay(bob)) == ((70, 30), (100, 30))
        assert bob.told["comings"] == ["ada new", "ada recovery", "ada login", "bob new"]


async def test_a_departure_that_only_the_checkpoint_has_is_finished_by_the_next_node(
    site, config, bucket
):
    town = await site.start("town", config=config, checkpoint_s=NEVER_S)
    field = await site.start("field", config=config)
    town.find(Cluster).hosting.ledger.release = lambda _zone, _stays: None
    async with joining(town, reconnect_s=60, nodes=[("127.0.0.1", field.port)]) as ada:
        await pay(ada, 30)
        warping = asyncio.create_task(warp(town, ada, "field"))
        await eventually(lambda: keeper_of(town).stored_bytes)
        await kill(site, town, bucket)
        assert not field.server.players  # its key has it as it was before it paid
        await site.start("town", config=config)
        await warping
        assert (ada.session.joined.zone, await pay(ada)) == ("field", (70, 0))


@pytest.mark.parametrize("way", ["warp", "logout"])
async def test_nobody_plays_on_from_a_departure_that_is_not_stored(site, config, bucket, way):
    node = await site.start("town", "field", config=config, checkpoint_s=NEVER_S)
    writer, held, free = keeper_of(node)._writer, asyncio.Event(), asyncio.Event()

    async def write_late(packed, write=writer.write):
        held.set()
        await free.wait()
        await write(packed)

    async def log_in_again():
        async with joining(node) as second:
            return await pay(second)

    writer.write = write_late
    async with joining(node) as ada:
        await pay(ada, 30)
        if way == "warp":
            node.server.warp(node.server.players["ada"], "field")
        else:
            node.server.players["ada"].link.drop("left")
        await held.wait()
        second, world = asyncio.create_task(log_in_again()), node.server.zones["town"].world
        await eventually(lambda tick=world.tick: world.tick > tick + 8)
        assert not node.server.players and (await key_of(bucket)).character.game == b""
        free.set()
        assert await second == (70, 0 if way == "warp" else 30)


async def test_a_residents_key_follows_its_zones_checkpoints(site, config, bucket):
    node = await site.start("town", config=config, checkpoint_s=0.1)
    async with joining(node) as ada:
        await pay(ada, 30)
        zone = node.server.zones["town"]
        game = zone.character_of(node.server.players["ada"]).game
        async with asyncio.timeout(30):
            while (record := await key_of(bucket)).character.game != game:
                await asyncio.sleep(0.02)
        assert record.holder and not record.new


async def test_a_guest_keeps_all_through_a_warp_and_leaves_nothing(site, config, bucket):
    import jwt

    secret = "s" * 32
    flags = {"auth.secret": secret, "auth.anonymous": True, "game": config.game}
    config = load_config(flags=flags, environment={})
    town, field = await site.start("town", config=config), await site.start("field", config=config)
    member = "guest-0123456789ab"
    token = jwt.encode({"sub": member, "exp": 2**32}, secret)
    async with joining(town) as guest, joining(town, "", token=token) as other:
        (name,) = town.server.players.keys() - {member}
        await pay(guest, 30), await pay(other, 1)
        await warp(town, guest, "field", name=name)
        assert (await pay(guest), field.server.players[name].character.guest) == ((70, 0), True)
    await site.stop_all()
    kept = [(await key_of(bucket, each)).character.game != b"" for each in (name, member)]
    assert kept == [False, True]


async def test_admin_reads_an_offline_character_at_any_node_and_claims_nothing(
    site, config, bucket
):
    token = "t" * 32
    flags = {"http.port": 0, "http.admin_token": token, "game": config.game}
    town = await site.start("town", config=config)
    field = await site.start("field", config=load_config(flags=flags, environment={}))
    async with joining(town) as ada:
        await pay(ada, 30)
    await site.stop(town)
    before = await bucket.read(character_key("ada"), CharacterRecord)
    path = "/admin/character?name=ada"
    status, found = await asyncio.to_thread(ask, field.addresses["http"][1], path, None, token)
    assert (status, found["game"]["character"], found["playing"]) == (200, {"gold": 70}, False)
    assert await bucket.read(character_key("ada"), CharacterRecord) == before


async def another_map(config, bucket, tmp_path):
    folder = str(write_map(tmp_path, 1, 1))
    return {"config": config, "world": (ZoneConfig(name="town", map=folder),)}, "but the map"


async def no_game(config, bucket, tmp_path):
    return {"config": Config()}, "this node has none"


async def failing_upgrade(config, bucket, tmp_path):
    upgrade = "    game.version = 2\n    game.upgrade(2)(lambda saved: 1 / 0)\n"
    (path := tmp_path / "later.py").write_text(GAME + upgrade)
    return {"config": Config(game=str(path))}, "division by zero"


async def damage(config, bucket, tmp_path):
    head, revision = await bucket.read(zone_key("town"), ZoneRecord)
    await bucket.write(zone_key("town"), replace(head, first_part=head.first_part[:-1]), revision)
    return {"config": config}, "damaged"


@pytest.mark.parametrize("change", [another_map, no_game, failing_upgrade, damage])
async def test_a_checkpoint_that_cannot_be_used_is_kept_until_the_operator_decides(
    site, config, bucket, tmp_path, caplog, change
):
    node = await site.start("town", config=config)
    async with joining(node) as ada:
        await pay(ada, 30)
    await site.stop(node)
    options, cause = await change(config, bucket, tmp_path)
    options.setdefault("world", (ZoneConfig(name="town", monsters=False),))
    before = (await bucket.read(zone_key("town"), ZoneRecord)).record.first_part

    node = await site.start(**options)
    why = await eventually(node.find(Cluster).unready)
    assert cause in why and why.count("--no-recover") == 1 and not node.server.zones
    await eventually(lambda: not node.find(Cluster).membership.roster.zones)
    await site.stop(node)
    assert (await bucket.read(zone_key("town"), ZoneRecord)).record.first_part == before

    with caplog.at_level(logging.WARNING):
        options["config"] = replace(options["config"], recover=False)
        node = await site.start("town", **options)
    assert "checkpoint_unusable" in caplog.text and "checkpoint_discarded" in caplog.text
    async with joining(node):
        assert node.server.players["ada"].character.game


async def test_a_later_releases_checkpoint_is_left_alone_and_the_other_zones_open(site, bucket):
    later = json.dumps({"version": 99}).encode()
    await bucket._keys.put(zone_key("town"), later)
    node = await site.start(config=Config(recover=False))
    await eventually(lambda: "field" in node.server.zones)
    assert "is version 99" in node.find(Cluster).hosting.refused["town"]
    assert node.find(Cluster).unready() is None
    await site.stop(node)
    assert (await bucket._keys.get(zone_key("town"))).value == later


async def test_a_zone_that_cannot_be_saved_says_so_until_it_can(site, config):
    node = await site.start("town", config=config, checkpoint_s=0.1)
    parts = node.server.zones["town"].saved_parts
    async with joining(node) as ada:
        await pay(ada, 30)
        parts["broken"] = lambda: 1 / 0
        assert "ZeroDivisionError" in await eventually(node.losses.present)
    del parts["broken"]
    async with joining(node) as ada:
        assert (await pay(ada), node.losses.present()) == ((70, 30), None)
        parts["broken"] = lambda: 1 / 0
        with pytest.raises(InputError, match=r"^lost: checkpoint \(town\)"):
            await site.stop(node)


async def test_a_checkpoint_that_nats_does_not_take_is_reported_while_ticks_go_on(
    site, monkeypatch
):
    monkeypatch.setattr(keeper, "OVERDUE_S", 0.1)
    node = await site.start("town", checkpoint_s=0.1)
    site.nats.kill()
    assert "NATS did not store it" in await eventually(node.losses.present)
    world = node.server.zones["town"].world
    await eventually(lambda tick=world.tick: world.tick > tick + 3)
    await site.nats.start()
    await eventually(lambda: node.losses.present() is None)


async def test_a_node_that_is_fenced_closes_the_zone_and_reports_the_loss(site, bucket):
    node = await site.start("town", checkpoint_s=NEVER_S)
    zone = node.server.zones["town"]
    head, revision = await bucket.read(zone_key("town"), ZoneRecord)
    await bucket.write(zone_key("town"), replace(head, writer="another"), revision)
    keeper_of(node).ask()
    await eventually(lambda: node.server.zones.get("town") not in (None, zone))
    with pytest.raises(InputError, match="another node has taken the zone"):
        await site.stop(node)
