"""Instances, messages between zones and `Joining`, across the nodes of a cluster."""

import asyncio
import secrets

import pytest
from dungeons import ZONES, game_in, heard, settings
from msgspec.structs import replace
from sites import checkpoint, eventually, joining, kill, warp

from truestep.client import Disconnected
from truestep.errors import InputError
from truestep.node.cluster import courier, directory
from truestep.node.cluster.records import MailRecord, ZoneRecord, mail_key, zone_key
from truestep.node.config import AuthConfig
from truestep.node.features.cluster import Cluster
from truestep.server import Settings

NEVER_S = 3_600


def start(site, *zones, config=None, **cluster):
    return site.start(*zones, config=config or settings(), world=ZONES, **cluster)


def zone_of(node, name="ada"):
    return node.server.players[name].zone.name


async def keys_in(bucket):
    keys = await bucket._keys.keys()
    return {key for key in keys if not key.startswith(("lease.", "character."))}


async def test_a_party_plays_on_another_node_and_its_instance_leaves_no_key(site, bucket):
    a, b = await start(site, "town"), await start(site, "field", "crypt")
    before, town = await keys_in(bucket), game_in(a, "town")
    async with joining(a) as ada:
        name = town.open_instance("crypt", ["ada"], exit=("town", (40_000, 40_000)))
        town.send_to_zone(name, "hello", 1)
        await warp(a, ada, name)
        assert zone_of(b) == name
        with pytest.raises(Disconnected, match="there is no zone named"):
            async with joining(b, "bo", zone=name):
                pass
    await eventually(lambda: not b.server.players)
    async with joining(a) as ada:
        assert zone_of(b) == name
        assert await eventually(lambda: heard(b, name, "hello")) == [["town", 1]]
        town.close_instance(name)
        await eventually(lambda: heard(a, "town", "closed") and "ada" in a.server.players)
        assert heard(a, "town", "closing") == [[name, None]]
        assert a.server.players["ada"].character.place == (40_000, 40_000)
    roster = a.find(Cluster).membership
    await eventually(lambda: not (roster.roster.instances or roster.roster.closed))
    assert await keys_in(bucket) - before == {mail_key("town")}
    assert roster.roster.zones.keys() == {"town", "field"}


async def test_an_instance_outlives_its_node_and_a_node_that_stops_hands_it_on(site, bucket):
    a, b = await start(site, "town"), await start(site, "crypt")
    async with joining(a) as ada:
        name = game_in(a, "town").open_instance("crypt", ["ada"])
        await warp(a, ada, name)
        game_in(b, name).data["boss"] = "dead"
        await checkpoint(b, name)
        await kill(site, b, bucket)
    c = await start(site, "crypt")
    async with joining(a):
        assert (zone_of(c), game_in(c, name).data["boss"]) == (name, "dead")
        d = await start(site, "crypt")
        await site.stop(c)
        await eventually(lambda: "ada" in d.server.players)
        assert (zone_of(d), game_in(d, name).data["boss"]) == (name, "dead")
        game_in(a, "town").set_members(name, ["bo"])
        await eventually(lambda: "ada" in a.server.players)


async def test_a_member_who_was_away_as_it_closed_comes_back_outside(site):
    a, b = await start(site, "town", "crypt"), await start(site, "field")
    async with joining(b, zone="field") as ada:
        name = game_in(b, "field").open_instance("crypt", ["ada"], empty_s=NEVER_S)
        await warp(b, ada, name)
    await eventually(lambda: not a.server.players)
    game_in(a, name).close_instance()
    await eventually(lambda: heard(b, "field", "closed"))
    async with joining(a):
        assert zone_of(b) == "field"


async def test_instances_are_shared_among_the_nodes_that_offer_their_template(site):
    a = await start(site, "town")
    with pytest.raises(InputError, match=r"no node that is up has crypt in its cluster\.zones"):
        game_in(a, "town").open_instance("crypt", ["ada"])
    others = await start(site, "crypt"), await start(site, "crypt")
    await a.find(Cluster).membership.refresh()
    for _ in range(6):
        game_in(a, "town").open_instance("crypt", ["ada"])
    await eventually(lambda: [len(node.server.zones) for node in others] == [3, 3])


async def test_the_roster_takes_only_so_much_of_instances(site, monkeypatch):
    monkeypatch.setattr(directory, "CHARTERS_BYTES_MAX", 1_000)
    town = game_in(await start(site, "town", "crypt"), "town")
    name = town.open_instance("crypt", ["ada"], data=b"x" * 500)
    with pytest.raises(InputError, match="may take 1000 bytes"):
        town.open_instance("crypt", ["ada"], data=b"x" * 500)
    assert [each.name for each in town.instances_of("ada")] == [name]


async def test_an_instance_whose_template_has_gone_is_closed_and_purged(site, bucket):
    a = await start(site, "town", "crypt")
    async with joining(a) as ada:
        await warp(a, ada, name := game_in(a, "town").open_instance("crypt", ["ada"]))
    await site.stop(a)
    b = await start(site, "town", config=settings(instances=()))
    async with joining(b):
        assert zone_of(b) == "town"
    await eventually(lambda: not b.find(Cluster).membership.roster.closed)
    assert await bucket.read(zone_key(name), ZoneRecord) == (None, 0)


async def test_an_instance_that_a_node_cannot_open_stops_nothing_else(site, bucket, tmp_path):
    a = await start(site, "town", "crypt", config=settings(data=str(tmp_path / "data")))
    town, folder = game_in(a, "town"), tmp_path / "data" / "recordings" / "instances"
    folder.touch()
    new = town.open_instance("crypt", ["ada"])
    await eventually(lambda: town.find_instance(new) is None)
    folder.unlink()
    old = town.open_instance("crypt", ["ada"])
    await eventually(lambda: old in a.server.zones)
    await site.stop(a)
    head, revision = await bucket.read(zone_key(old), ZoneRecord)
    await bucket.write(zone_key(old), replace(head, first_part=b"damaged"), revision)
    b = await start(site, "town", "crypt")
    town, feature = game_in(b, "town"), b.find(Cluster)
    await eventually(lambda: old in feature.hosting.refused)
    assert feature.unready() is None
    town.close_instance(old)
    await eventually(lambda: not (town.find_instance(old) or feature.hosting.refused))
    new = town.open_instance("crypt", ["ada"])
    await eventually(lambda: new in b.server.zones)


async def test_no_checkpoint_gets_ahead_of_the_instances_that_its_game_has_opened(site, bucket):
    a = await start(site, "town", "crypt", checkpoint_s=NEVER_S)
    feature, head = a.find(Cluster), await bucket.read(zone_key("town"), ZoneRecord)
    async with feature.directory._writing:
        game_in(a, "town").open_instance("crypt", ["ada"])
        storing = asyncio.create_task(checkpoint(a, "town"))
        await stored_nothing_for_ticks(a, storing)
        assert await bucket.read(zone_key("town"), ZoneRecord) == head
    await storing
    assert feature.membership.roster.instances


async def stored_nothing_for_ticks(node, storing):
    world = node.server.zones["town"].world
    until = world.tick + 5
    await eventually(lambda: world.tick > until)
    assert not storing.done()


@pytest.mark.parametrize("victim", ["town", "field"])
async def test_a_message_is_heard_once_whichever_end_dies(site, bucket, victim):
    nodes = {zone: await start(site, zone, checkpoint_s=NEVER_S) for zone in ("town", "field")}
    for number in range(3):
        game_in(nodes["town"], "town").send_to_zone("field", "gold", number)
    await eventually(lambda: len(heard(nodes["field"], "field", "gold")) == 3)
    await kill(site, nodes[victim], bucket)  # the last checkpoint of each is from before the post
    nodes[victim] = await start(site, victim, checkpoint_s=NEVER_S)
    game_in(nodes["town"], "town").send_to_zone("field", "gold", 3)
    await eventually(lambda: ["town", 3] in heard(nodes["field"], "field", "gold"))
    assert [number for _, number in heard(nodes["field"], "field", "gold")] == [0, 1, 2, 3]
    await checkpoint(nodes["field"], "field")
    while (await bucket.read(mail_key("field"), MailRecord)).record.letters:
        await asyncio.sleep(0.01)


async def test_a_message_that_its_senders_death_undoes_is_never_heard(site, bucket):
    a, b = await start(site, "town", checkpoint_s=NEVER_S), await start(site, "field")
    async with a.find(Cluster).directory._writing:  # holds up the checkpoint
        a.find(Cluster).directory._edits.append(lambda roster: roster)
        game_in(a, "town").send_to_zone("field", "gold", "undone")
        await stored_nothing_for_ticks(a, asyncio.Future())
        await kill(site, a, bucket)
    game_in(await start(site, "town"), "town").send_to_zone("field", "gold", "kept")
    assert await eventually(lambda: heard(b, "field", "gold")) == [["town", "kept"]]


async def test_messages_wait_in_order_for_room_in_a_mailbox(site, monkeypatch):
    monkeypatch.setattr(courier, "MAILBOX_BYTES_MAX", 2_000)
    a, b = await start(site, "town"), await start(site, "field", checkpoint_s=NEVER_S)
    for number in range(20):
        game_in(a, "town").send_to_zone("field", "gold", number)
    await eventually(lambda: len(heard(b, "field", "gold")) == 20)
    assert [number for _, number in heard(b, "field", "gold")] == list(range(20))


async def test_a_game_starts_a_character_on_another_node_where_a_client_may_not(site):
    config = settings(server=Settings(choose_zone=False))
    a, b = await start(site, "town", config=config), await start(site, "field", config=config)
    async with joining(b, "farmer"):
        assert heard(b, "field", "joined") == [["farmer", "new"]]
    for name, zone, cause in ("bo", "field", "choose its zone"), ("mallory", "", "You are banned"):
        with pytest.raises(Disconnected, match=cause):
            async with joining(b, name, zone=zone):
                pass
    assert not heard(a, "town", "joined")


async def test_a_guest_keeps_its_name_on_the_way_to_where_the_game_starts_it(site):
    config = settings(auth=AuthConfig(secret=secrets.token_urlsafe(32), anonymous=True))
    a, b = await start(site, "town", config=config), await start(site, "field", config=config)
    async with joining(a):
        ((name, reason),) = heard(b, "field", "joined")
        assert (b.server.players[name].character.guest, reason) == (True, "new")
