"""Nodes in this process, with real sockets and a real NATS."""

import asyncio
import contextlib
import json
import time

import pytest
from commandline import truestep
from server_folders import write_world
from sites import eventually, joining, warp

from truestep.client import Disconnected, Login
from truestep.errors import InputError
from truestep.lab.load.plan import Plan
from truestep.lab.load.targets import at_node_of_zone
from truestep.node import Config, Node, load_config
from truestep.node.cluster import gateway
from truestep.node.cluster.records import LeaseRecord, character_key, lease_key
from truestep.node.features.cluster import Cluster
from truestep.protocol import ProtocolError
from truestep.protocol import messages as m
from truestep.sim import Gate, Rules


async def test_a_client_may_ask_any_node(site):
    town, field = await site.start("town"), await site.start("field")
    async with joining(field) as ada, joining(town, "bob", zone="field") as bob:
        assert (ada.session.joined.zone, bob.session.joined.zone) == ("town", "field")
        assert (list(town.server.players), list(field.server.players)) == (["ada"], ["bob"])
    with pytest.raises(Disconnected, match="no zone named 'moon'"):
        async with joining(town, zone="moon"):
            pass


async def test_the_load_tool_goes_to_the_node_of_its_zone(site):
    town, field = await site.start("town"), await site.start("field")
    plan = await at_node_of_zone(
        Plan(host="127.0.0.1", port=town.port, bots=1, seconds=1, zone="field")
    )
    assert plan.port == field.port


async def test_a_warp_to_another_node_carries_speed_and_gates_and_is_where_a_login_finds_it(site):
    town, field = await site.start("town"), await site.start("field")
    zone = town.server.zones["town"]
    place = zone.map.nearest_free(zone.map.spawn_cm[0] + 700, zone.map.spawn_cm[1])
    async with joining(town) as ada:
        zone.commands.set_speed(ada.session.joined.actor, 170)
        zone.commands.apply_gate(ada.session.joined.actor, Gate.SLEEP, None)
        await warp(town, ada, "field", place)
        view = field.server.zones["field"].world.actor(ada.session.joined.actor)
        assert ((view.x, view.y), view.speed_percent, list(view.gates)) == (
            place,
            170,
            [Gate.SLEEP],
        )
        assert not town.server.players
    async with joining(town) as ada:
        assert (ada.session.joined.zone, ada.player.position) == ("field", place)


async def test_a_player_that_runs_through_hand_offs_is_never_corrected(site):
    nodes = {"town": await site.start("town"), "field": await site.start("field")}
    async with joining(nodes["town"]) as ada:
        for zone in ("field", "town", "field"):
            start = ada.player.position
            assert ada.player.walk_to(start[0] + 900, start[1])
            await ada.until(lambda start=start: ada.player.position[0] > start[0] + 120)
            await warp(nodes[ada.session.joined.zone], ada, zone)
        assert ada.session.corrections == 0


async def test_a_second_login_at_another_node_replaces_the_first(site):
    town, field = await site.start("town"), await site.start("field")
    async with joining(town, reconnect_s=30) as first, joining(field, zone="field") as second:
        assert (await first.next_event(m.Bye)).reason == "replaced"
        assert (second.session.joined.zone, field.server.players) == ("town", {})


async def test_a_warp_needs_no_token_that_still_holds_but_a_login_does(site):
    import jwt

    secret = "s" * 32
    config = load_config(flags={"auth.secret": secret}, environment={})
    town, field = await site.start("town", config=config), await site.start("field", config=config)
    token = jwt.encode({"sub": "ada", "exp": time.time() + 600}, secret)
    async with joining(field, "", token=token) as ada:
        assert (await ada.next_event(m.Redirect)).ticket == ""
        ada.session.login = Login(token=jwt.encode({"sub": "ada", "exp": 1}, secret))
        await warp(town, ada, "field")
        assert list(field.server.players) == ["ada"]
    with pytest.raises(Disconnected, match="unauthorized"):
        async with joining(town, token=gateway.issue_ticket(b"k" * 32, "ada", frozenset())):
            pass


def test_a_ticket_runs_out(monkeypatch):
    key, rights = b"k" * 32, frozenset({"load-test"})
    assert gateway.read_ticket(key, gateway.issue_ticket(key, "ada", rights)) == ("ada", rights)
    monkeypatch.setattr(gateway, "TICKET_S", -1)
    with pytest.raises(ProtocolError, match="expired"):
        gateway.read_ticket(key, gateway.issue_ticket(key, "ada", rights))


async def test_play_goes_on_while_nats_is_away_and_a_hand_off_waits_for_it(site):
    town, field = await site.start("town"), await site.start("field")
    async with joining(town) as ada, joining(town, "bob") as bob:
        site.nats.kill()
        await eventually(town.find(Cluster).unready)
        warping = asyncio.create_task(warp(town, ada, "field"))
        world, actor = town.server.zones["town"].world, bob.session.joined.actor
        x, y = bob.player.position
        bob.player.walk_to(x + 200, y)
        await bob.until(lambda: world.actor(actor).x == x + 200)
        assert (list(town.server.players), field.server.players) == (["bob"], {})
        await site.nats.start()
        await warping
        assert list(field.server.players) == ["ada"]
        assert town.server.drops == {"redirected": 1}


async def test_a_long_outage_stops_play_and_loses_nothing(site):
    node = await site.start("town", lease_s=2, checkpoint_s=3_600)
    async with joining(node, reconnect_s=60) as ada:
        node.server.zones["town"].commands.set_speed(ada.session.joined.actor, 170)
        site.nats.kill()
        await eventually(lambda: not node.server.zones)
        assert node.server.drops["unavailable"]
        await site.nats.start()
        await eventually(lambda: node.server.players and ada.session.ready)
        assert node.server.zones["town"].world.actor(ada.session.joined.actor).speed_percent == 170


async def test_a_node_that_wakes_from_a_pause_takes_no_further_tick(site):
    node = await site.start("town")
    async with joining(node) as ada:
        world, lease = node.server.zones["town"].world, node.find(Cluster).membership.lease
        tick, lease._clock = world.tick, lambda clock=lease._clock: clock() + 30
        node.server.tick()
        assert (world.tick, node.server.zones, node.server.players) == (tick, {}, {})
        assert (await ada.next_event(m.Bye)).reason == "unavailable"


async def test_a_node_whose_lease_was_revoked_comes_back_as_a_new_member(site, bucket):
    node = await site.start("town")
    membership, zone = node.find(Cluster).membership, node.server.zones["town"]
    old = membership.member
    await bucket._keys.put(lease_key(old), b'{"duration_s": 30, "revoked": true}')
    await eventually(lambda: node.server.zones.get("town") not in (None, zone))
    assert list(membership.roster.members) == [membership.member] != [old]
    assert (await bucket.read(lease_key(old), LeaseRecord)).record.revoked


async def test_a_node_carries_on_when_nats_has_lost_the_bucket(site, bucket):
    node = await site.start("town", lease_s=2)
    zone = node.server.zones["town"]
    await bucket._jetstream.delete_key_value("truestep")
    await eventually(lambda: node.server.zones.get("town") not in (None, zone))
    async with joining(node, reconnect_s=60) as ada:
        assert ada.session.joined.zone == "town"
    with pytest.raises(InputError, match=r"lost: checkpoint \(town\)"):
        await site.stop(node)


async def test_a_new_node_gets_an_empty_zone_and_a_stopping_one_hands_over_its_players(site):
    config = Config(rules=Rules(tick_hz=50))
    old = await site.start(config=config)
    async with joining(old, zone="field") as ada:
        new = await site.start(config=config)
        assert new.server.tick_hz == 50  # though it began with no zone
        await eventually(lambda: "town" in new.server.zones)
        assert list(old.server.zones) == ["field"]
        old.server.zones["field"].commands.set_speed(ada.session.joined.actor, 170)
        await site.stop(old)
        await eventually(lambda: new.server.players and ada.session.ready)
        assert new.server.players["ada"].character.speed_percent == 170


async def test_a_character_that_cannot_be_read_is_refused_and_left_as_it_is(site, bucket):
    node = await site.start("town")
    await bucket._keys.put(character_key("ada"), b'{"version": 99}')
    with pytest.raises(Disconnected, match="cannot be read"):
        async with joining(node):
            pass
    assert (await bucket._keys.get(character_key("ada"))).value == b'{"version": 99}'


async def test_a_player_does_not_wait_for_ever_for_a_zone_that_no_node_runs(site, monkeypatch):
    monkeypatch.setattr("truestep.node.cluster.gateway.WAIT_LEASES", 0.01)
    node = await site.start("town")
    with pytest.raises(Disconnected, match="unavailable"):
        async with joining(node, zone="field"):
            pass
    await eventually(lambda: not node.find(Cluster).gateway.tasks)


async def test_a_data_folder_holds_recordings_but_no_characters(site, tmp_path):
    data = tmp_path / "data"
    for _ in range(2):
        node = await site.start("town", config=Config(data=str(data)))
        async with joining(node):
            pass
        await site.stop(node)
    assert len(list(data.glob("recordings/**/*.tsr"))) == 2
    assert not (data / "characters.db").exists()


async def test_status_lists_the_nodes_and_finds_a_zone_that_none_runs(site, tmp_path):
    node, path = await site.start("town"), tmp_path / "truestep.toml"
    path.write_text(
        f"zones = [{{name='town'}}, {{name='field'}}]\ncluster.urls = '{site.nats.url}'"
    )
    result = await asyncio.to_thread(truestep, "cluster", "status", "--config", path, "--json")
    found = json.loads(result.stdout)
    assert (result.returncode, found["unplaced"]) == (1, ["field"])
    assert [(n["address"], n["zones"]) for n in found["nodes"]] == [
        (f"127.0.0.1:{node.port}", ["town"])
    ]


async def test_status_knows_the_zones_of_a_servers_folder(site, tmp_path):
    await site.start("town")
    path = write_world(tmp_path / "world") / "truestep.toml"
    path.write_text(f"world.folder = '.'\ncluster.urls = '{site.nats.url}'")
    result = await asyncio.to_thread(truestep, "cluster", "status", "--config", path, "--json")
    assert (result.returncode, json.loads(result.stdout)["unplaced"]) == (1, ["field"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"cluster.urls": ["127.0.0.1:4222"]}, "urls must each be nats://"),
        ({"cluster.advertise": "a:b"}, "advertise must be HOST"),
        ({"cluster.advertise": "0.0.0.0"}, "advertise must give the address"),
        ({"cluster.zones": ["twon"]}, "'twon', which is none of: main"),
        ({"cluster.lease_s": 0}, "lease_s"),
        ({"record.path": "run.tsr"}, "must be a folder in a cluster"),
    ],
)
async def test_a_mistake_in_the_settings_is_named_before_anything_starts(nats, flags, cause):
    flags = {"port": 0, "cluster.urls": [nats.url]} | flags
    with pytest.raises(InputError, match=cause):
        async with contextlib.AsyncExitStack() as exits:
            await exits.enter_async_context(Node(load_config(None, flags, {})).running())
