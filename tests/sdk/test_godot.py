"""The Godot add-on, in one headless Godot: the shared vectors, and then its nodes on a server."""

import asyncio
import base64
import contextlib
import json
import math
import zlib

import msgspec
import pytest
import trustme
from godot import ROOT, puppet
from pytest import approx

from truestep.client.body import Body
from truestep.client.sending import Progress
from truestep.game import Attacked, Kind, Message, Refused, host_game
from truestep.maps import StreamedTerrain
from truestep.node import Node, load_config
from truestep.protocol import FrameSplitter, decode_client, encode
from truestep.protocol import messages as m
from truestep.server.auth.tokens import Tokens, parse_key
from truestep.sim import Cause, Func, Gate

WIRES = "native", "websocket"
JOINED = encode(m.Joined(1, "ann", "main", "demo", 3, 3, 100, 0, 0, 25, 5500, 0))


def vectors(name):
    return json.loads((ROOT / f"sdk/vectors/{name}.json").read_text())


def framed(value):
    body = value if isinstance(value, bytes) else msgspec.msgpack.encode(value)
    return len(body).to_bytes(4, "little") + body


@pytest.fixture(scope="module")
def engine():
    with puppet() as running:
        yield running


@pytest.fixture
def godot(engine):
    """Any error or warning that the test has not taken fails it."""
    yield engine
    engine.ask("finish()")
    assert engine.take_complaints() == []


def test_frames_are_read_when_cut_at_every_byte(godot):
    frames = vectors("frames")["server"]
    read, fault = godot.ask("vectors.decode(hex)", hex="".join(each["frame"] for each in frames))
    assert fault == ""
    for message, each in zip(read, frames, strict=True):
        assert message[: len(each["array"])] == each["array"]


def test_every_size_of_value_is_written_as_it_was_read(godot):
    powers = [2**bits for bits in (5, 7, 8, 15, 16, 31, 32, 62)]
    edges = [[power - 1, power, -power, -power - 1] for power in powers]
    sized = [["é" * n, "a" * n, bytes(n), [None] * n] for n in (0, 15, 16, 31, 32, 255, 256)]
    maps = [dict.fromkeys(range(n), True) for n in (0, 15, 16)]
    bodies = [msgspec.msgpack.encode([edges, sized, maps, 0.1, False, bytes(2**16)]).hex()]
    for body in bodies + [each["frame"][8:] for each in vectors("frames")["client"]]:
        assert godot.ask("vectors.repack(hex)", hex=body) == body


@pytest.mark.parametrize(
    ("stream", "detail"),
    [
        (b"HTTP/1.1 400", "over the limit"),
        (framed(b"\xdd\xff\xff\xff\xff"), "cut short"),
        (framed(b"\x91" * 500), "nests"),
        (framed({"a": 1}), "not an array"),
        (framed([66, 1]), "lacks a field"),
        (framed([67, "soon", b""]), "field 1 of message 67"),
        (JOINED + framed([67, 0, b"\x02\x00\x20"]), "actor 2"),
        (JOINED + framed([67, 0, b"\x02\x00\x40abc"]), "cut short"),
        (JOINED + framed([77, [5]]), "row of properties"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nonsense_from_a_server_ends_the_session(godot, stream, detail):
    reason, said = godot.ask("vectors.ending(hex)", hex=stream.hex())
    assert reason == "malformed"
    assert detail in said


def test_unknown_messages_and_fields_are_skipped(godot):
    stream = JOINED + framed([120, "new"]) + framed([73, "kicked", "why", "new"])
    assert godot.ask("vectors.ending(hex)", hex=stream.hex()) == ["kicked", "why"]


def test_views_leave_the_actors_of_the_vectors(godot):
    views = vectors("views")["views"]
    for view, known in zip(views, godot.ask("vectors.views(views)", views=views), strict=True):
        known.sort(key=lambda actor: actor["id"])
        for actor, wanted in zip(known, view["actors"], strict=True):
            assert actor == {name: approx(wanted[name], abs=0.02) for name in actor}


def test_the_clock_follows_the_vectors(godot):
    (start,), pongs = vectors("clock")["start"], vectors("clock")["pongs"]
    wanted = [approx([each["round_trip_ms"], each["after_400_ms"]], abs=0.01) for each in pongs]
    assert godot.ask("vectors.clock(start, pongs)", start=start, pongs=pongs) == wanted


def test_keys_and_gates_follow_the_vectors(godot):
    for each in vectors("controls")["keys"]:
        wanted = [each["degrees"], each["camera_degrees_s"]]
        assert godot.ask("vectors.steer(keys)", keys=each["keys"]) == approx(wanted, abs=0.001)
    for bit, each in enumerate(vectors("controls")["gates"]):
        masks = godot.ask("vectors.gate(name)", name=each["name"])
        assert masks.pop("bit") == 1 << bit
        wanted = {*each["blocks"], *each["clears"]} - {"push", "gates"}
        assert {name for name, mask in masks.items() if mask} == wanted


@pytest.mark.parametrize("size", ["", "fine_"])
def test_chunks_answer_the_probes(godot, size):
    chunks, probes = (vectors("chunks")[size + name] for name in ("chunks", "probes"))
    godot.ask("vectors.hold(chunks)", chunks=chunks)
    for found, probe in zip(godot.ask("vectors.probe(all)", all=probes), probes, strict=True):
        wanted = {name: value for name, value in probe.items() if value is not None}
        assert found | {"at": probe["at"]} == {n: approx(v, abs=0.02) for n, v in wanted.items()}


def test_ways_are_clear_exactly_when_the_server_says_so(godot):
    ways = vectors("sweeps")["ways"]
    godot.ask("vectors.hold(chunks)", chunks=vectors("chunks")["chunks"])
    assert godot.ask("vectors.are_clear(ways)", ways=ways) == [way[4] for way in ways]


def test_a_walk_is_the_same_at_any_frame_rate(godot):
    sweeps = vectors("sweeps")
    godot.ask("vectors.hold(a, b)", a=vectors("chunks")["chunks"], b=sweeps["solids"])
    for walk in sweeps["walks"][::10]:
        fast, slow, hitching = (
            godot.ask("vectors.walk(a, b, frames, 2000)", a=walk["from"], b=walk["to"], frames=ms)
            for ms in ([1], [100], [20, 7, 940, 33])
        )
        assert fast == slow == hitching


def test_walks_end_where_the_servers_step_would_take_them(godot):
    chunks, ground, gaps_cm = vectors("chunks")["chunks"], StreamedTerrain(2, 1), []
    godot.ask("vectors.hold(chunks)", chunks=chunks)
    for each in chunks:
        ground.add(each["column"], each["row"], zlib.decompress(base64.b64decode(each["zlib"])))
    for walk in vectors("sweeps")["walks"]:
        end, _ = godot.ask("vectors.walk(a, b, [100], 2000)", a=walk["from"], b=walk["to"])
        (body := Body(ground)).put(*walk["from"])
        all(body.stride(walk["to"], 9 * 256) == Progress.MOVING for _ in range(100))
        gaps_cm.append(math.dist(end, body.position))
    assert max(gaps_cm) <= 10


def test_a_freeze_is_made_up_unless_the_player_was_placed_meanwhile(godot):
    def moves_after(waiting):
        first = JOINED + encode(m.Change(1, Cause.JOIN, 5_000, 5_000, 115_200, 0))
        sent = godot.ask("vectors.wake(a, b, 5000)", a=first.hex(), b=waiting.hex())
        messages = map(decode_client, FrameSplitter(4_096).feed(bytes.fromhex(sent)))
        return [message for message in messages if isinstance(message, m.Move)]

    godot.ask("vectors.hold(chunks)", chunks=vectors("chunks")["chunks"])
    assert 5_400 < moves_after(b"")[-1].exact_y < 5_500
    assert moves_after(encode(m.Change(2, Cause.TELEPORT, 7_000, 5_000, 115_200, 0))) == []


def test_the_wait_between_attempts_doubles_up_to_a_limit(godot):
    waits = godot.ask("vectors.waits(60000)")
    assert all(0.5 <= ms / min(250 * 2**n, 4_000) <= 1.5 for n, ms in enumerate(waits))
    assert sum(waits[:-1]) < 60_000 <= sum(waits)


class Stage:
    """A server with a game that notes what it hears, and the add-on's scene."""

    def __init__(self, godot, node, folder):
        self.godot, self.node, self.folder, self.events = godot, node, folder, []
        self.game = host_game(node.server, node.server.zones["main"], self._setup)

    def _setup(self, game):
        for kind in (Attacked, Message, Refused):
            game.on(kind)(self.events.append)

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def start(self, wire="native", **settings):
        usual = {"port": self.node.addresses[wire][1], "transport": WIRES.index(wire)}
        usual |= {"player_name": "Åsa", "cache_folder": str(self.folder / "cache")}
        await self.godot("start(settings)", settings=usual | settings)

    async def join(self, wire="native", **settings):
        await self.start(wire, **settings)
        await self.godot.until("connection.is_playing()")
        return self.game.players[0]

    async def agree(self, actor, node="player"):
        """Wait until a node is shown where the server has its actor."""
        at = f"{node}.position.distance_to(Vector3(x, z, y) / 100) < 0.03"
        async with asyncio.timeout(30):
            while not await self.godot(at, x=actor.x, y=actor.y, z=actor.z):
                pass


@contextlib.asynccontextmanager
async def staged(godot, folder, **flags):
    flags = {"port": 0, "websocket.port": 0, "zones.monsters": False} | flags
    async with Node(load_config(None, flags, {})).running() as node:
        yield Stage(godot, node, folder)


@pytest.fixture
async def stage(godot, tmp_path):
    async with staged(godot, tmp_path) as served:
        yield served
        assert served.heard(Refused) == []


async def test_keys_move_the_player_as_the_camera_sees_it(godot, stage):
    actor = await stage.join()
    await godot("[player.set('camera_heading', PI / 2), key('S', true), key('W', true)]")
    x, y = actor.position
    await godot.until(lambda: actor.x > x + 100)
    assert await godot("-camera.global_basis.z.x") > 0.5
    assert await godot("player.basis.z") == approx([1, 0, 0], abs=0.01)
    assert (actor.y, actor.heading_degrees) == approx((y, 90), abs=3)
    await godot("key('W', false)")
    await godot.until("player.velocity.x < -4")
    await godot("[key('S', false), key('A', true)]")
    await godot.until("player.camera_heading > PI / 2 + 0.1")
    assert await godot("player.velocity.dot(camera.global_basis.x)") < 0
    await godot("key('A', false)")
    await godot.until("player.is_idle()")
    await stage.agree(actor)


async def test_keys_held_while_loading_typed_as_text_or_held_at_a_pause_do_not_move(godot, stage):
    await stage.start()
    await godot("[key('W', true), player.press(8)]")
    await godot.until("connection.is_playing()")
    assert await godot("player.is_idle()")
    for interruption in ("set('paused', true)", "[open_text_field(), key('W', false)]"):
        await godot("[set('paused', false), key('W', false), key('W', true)]")
        assert not await godot("player.is_idle()")
        await godot(interruption)
        await godot.until("player.is_idle()")
    assert await godot("[key('D', true), player.is_idle(), key('D', false)][1]")


async def test_a_click_under_a_gate_waits_for_it_and_an_attack_does_not(godot, stage):
    actor = await stage.join()
    actor.apply_gate(Gate.SLEEP)
    await godot.until("said('Player', 'gates_changed')")
    x, y = actor.position
    await godot("[key('F', true), key('F', false), click(player.position + Vector3(2, 0, 3))]")
    await godot.until("connection.session.controls.action.x == 0")
    actor.clear_gate(Gate.SLEEP)
    await godot.until(lambda: math.dist(actor.position, (x + 200, y + 300)) < 10)
    assert await godot("said('Player', 'gates_changed')") == [[32, 0], [0, 32]]
    assert stage.heard(Attacked) == []
    await godot.until("player.is_idle()")  # the server may have it there first
    await godot("player.face(player.position + Vector3(-1, 0, 0))")
    await godot("[key('F', true), key('F', false)]")
    await godot.until(lambda: stage.heard(Attacked))
    assert actor.heading_degrees == approx(270, abs=3)
    assert await godot("said('Player', 'acted')") == [[Func.ATTACK, 0]]


async def test_a_push_is_eased_in_and_a_teleport_is_not(godot, stage):
    actor = await stage.join()
    await godot("player.set('ease_time', 1000)")
    x = actor.x
    actor.knock_back(300, 0)
    await godot.until("said('Player', 'placed').size() == 2")
    assert await godot("player.position.x * 100") == approx(x, abs=20)
    actor.teleport(x + 500, actor.y)
    await godot.until("said('Player', 'placed').size() == 3")
    assert await godot("player.position.x * 100") == approx(x + 500, abs=2)
    await godot("player.set('ease_time', 0.1)")
    actor.knock_back(-300, 0)
    await godot.until("said('Player', 'placed').size() == 4")
    await stage.agree(actor)


async def test_others_get_their_scenes_and_signals(godot, stage):
    actor = await stage.join()
    await godot("others.scenes_by_race.set(101, scene_of('Marker3D'))")
    await godot("others.scenes_by_kind.set(1, scene_of('Path3D'))")
    wolf, boar = (stage.game.spawn(actor.x + 300, actor.y, race=race) for race in (101, 102))
    smith = stage.game.spawn(actor.x, actor.y + 300, kind=Kind.NPC)
    wolf.props["hp"] = 7
    await godot.until("others.actors.size() == 3")
    shown = [f"others.actors[{each.id}].get_child(0).get_class()" for each in (wolf, boar, smith)]
    assert [await godot(each) for each in shown] == ["Marker3D", "Path3D", "MeshInstance3D"]
    node, name = f"others.actors[{wolf.id}]", f"Actor{wolf.id}"
    wolf.set_speed(50)
    wolf.move_to(wolf.x, wolf.y - 400)
    await godot.until(f"abs({node}.velocity.z + 2.25) < 0.1 and {node}.basis.z.z < -0.99")
    wolf.act(Func.COMBO, 3)
    wolf.broadcast("howl", [1, 2])
    del wolf.props["hp"]
    await godot.until("said(name, 'acted')", name=name)
    wolf.apply_gate(Gate.DEAD)
    assert await godot.until("said(name, 'gates_changed')", name=name) == [[1, 0]]
    assert await godot("said(name, 'acted')", name=name) == [[Func.COMBO, 3]]
    assert await godot("said(name, 'message_received')", name=name) == [["howl", [1, 2]]]
    assert await godot("said(name, 'prop_changed')", name=name) == [["hp", 7], ["hp", None]]
    await stage.agree(wolf, node)
    wolf.remove()
    await godot.until("others.get_child_count() == 2")


async def test_slow_frames_give_terrain_more_time(godot):
    await godot.until("budget_ms_at(10) > 10")
    assert await godot("budget_ms_at(0)") <= 16


async def test_a_connection_outlives_the_scene_that_showed_it(godot, stage):
    actor = await stage.join()
    wolf = stage.game.spawn(actor.x + 300, actor.y)
    actor.props["hp"] = wolf.props["hp"] = 9
    await godot.until("others.actors.size() and player.props.size()")
    await godot("change_scene()")
    assert await godot("[player.props, others.actors.values()[0].props]") == [{"hp": 9}] * 2
    actor.props["hp"] = wolf.props["hp"] = 8
    actor.teleport(actor.x + 100, actor.y)
    await stage.agree(actor)
    await godot.until("terrain.is_built() and terrain.get_child_count() and player.props.hp == 8")


async def test_messages_and_properties_arrive_and_what_cannot_be_sent_is_refused(godot, stage):
    actor = await stage.join("websocket")
    assert not await godot("connection.send('at', Vector3(1, 1, 1))")
    assert not await godot("connection.send('long', 'x'.repeat(5000))")
    vector, long = godot.take_complaints()
    assert "a Vector3 cannot be sent" in vector
    assert "over the limit of 4096" in long
    assert await godot("connection.send('say', {'text': 'hej då', 'to': [1, -2.5, null]})")
    (said,) = await godot.until(lambda: stage.heard(Message))
    assert (said.topic, said.data) == ("say", {"text": "hej då", "to": [1, -2.5, None]})
    actor.own_props["gold"], stage.game.props["rain"] = 5, True
    actor.send("hello", "Åsa")
    assert await godot.until("said('Player', 'prop_changed')") == [["gold", 5]]
    assert await godot.until("said('Connection', 'message_received')") == [["hello", "Åsa"]]
    assert await godot("[player.props, connection.zone.props]") == [{"gold": 5}, {"rain": True}]


async def test_terrain_is_built_and_comes_from_the_cache_unless_that_is_damaged(godot, stage):
    async def downloaded():
        await godot("finish()")
        await stage.join()
        return await godot("connection.session.feed.received_bytes")

    assert await downloaded() > 0
    await godot.until("terrain.is_built()")
    assert await godot("mesh_error(terrain.get_child(0))") < 0.001
    for part in ("Ground", "Water", "Floors", "Obstacles"):
        assert await godot("terrain.find_children(part + '*', '', true, false).size()", part=part)
    assert await downloaded() == 0
    kept = next(stage.folder.glob("cache/*/*.chunk"))
    whole = kept.read_bytes()
    kept.write_bytes(whole[:-9])
    assert await downloaded() == len(whole)
    assert kept.read_bytes() == whole
    assert "Decompression failed" in str(godot.take_complaints())


@pytest.mark.parametrize("wire", WIRES)
async def test_it_comes_back_after_a_restart_but_not_after_being_removed(godot, tmp_path, wire):
    async with staged(godot, tmp_path) as stage:
        await stage.join(wire, host="localhost")
        ports = {"port": stage.node.port, "websocket.port": stage.node.addresses["websocket"][1]}
    assert (await godot.until("said('Connection', 'reconnecting')"))[0][0] == "shutdown"
    assert not await godot("connection.is_playing() or connection.send('lost')")
    async with staged(godot, tmp_path, **ports) as stage:
        await godot.until("connection.is_playing()")
        stage.game.players[0].remove()
        assert (await godot.until("said('Connection', 'disconnected')"))[0][0] == "removed"


@pytest.mark.parametrize("wire", WIRES)
async def test_a_redirect_is_followed_with_its_ticket(godot, stage, tmp_path, wire):
    secret = "0123456789abcdef" * 3
    async with staged(godot, tmp_path, **{"auth.secret": secret}) as other:
        await stage.join(wire, reconnect_time=0)
        ports = {"websocket": other.node.addresses["websocket"][1]}
        ticket = Tokens([parse_key(secret, "secret")]).mint("bo", 60)
        link = stage.node.server.players["Åsa"].link
        link.redirect(m.Redirect("127.0.0.1", other.node.port, "main", ticket, ports))
        await godot.until("said('Connection', 'play_started').size() == 2")
        assert [player.name for player in other.game.players] == ["bo"]


@pytest.mark.parametrize("wire", WIRES)
async def test_a_bad_token_or_an_untrusted_certificate_ends_it_with_the_cause(
    godot, tmp_path, wire
):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(trusted := str(tmp_path / "authority.crt"))
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    flags = {"auth.secret": "0123456789abcdef" * 3, "tls.certificate": str(tmp_path / "pem")}
    async with staged(godot, tmp_path, **flags) as stage:
        await stage.start(wire, host="localhost", tls=True, token="x", trusted_certificate=trusted)
        assert (await godot.until("said('Connection', 'disconnected')"))[0][0] == "unauthorized"
        await godot("finish()")
        await stage.start(wire, host="localhost", tls=True, reconnect_time=0)
        ((reason, detail),) = await godot.until("said('Connection', 'disconnected')")
        assert (reason, "localhost" in detail) == ("closed", True)
        assert "TLS handshake error" in str(godot.take_complaints())
