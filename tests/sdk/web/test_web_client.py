"""The web client in Node, against real servers."""

import asyncio
import contextlib
import json
import time

import jwt
import pytest
import trustme
from sites import Site, eventually

from truestep.game import Joined, Kind, Message, host_game
from truestep.lab.drills.harness import NatsServer, find_nats_server
from truestep.node import Node, load_config
from truestep.protocol import FrameSplitter, decode_client, encode, messages

SECRET = "s" * 32


def echo_game(game):
    game.on(Joined)(lambda event: event.actor.send("hello", event.actor.name))
    game.on(Message, "echo")(lambda event: event.actor.send("echo", event.data))
    game.on(Message, "relay")(lambda event: event.actor.send("echo", {event.data: 1, 2: None}))


@contextlib.asynccontextmanager
async def serving(**flags):
    """Gives the node, its game, and the URL of its WebSocket."""
    flags = {"port": 0, "websocket.port": 0, "zones.monsters": False} | flags
    async with Node(load_config(flags=flags, environment={})).running() as node:
        game = host_game(node.server, node.server.zones["main"], echo_game)
        yield node, game, f"ws://127.0.0.1:{node.addresses['websocket'][1]}"


@contextlib.asynccontextmanager
async def scripted(*answers):
    """A server that gives each connection the next answer. Gives its port and the Hellos."""
    hellos, answers = [], iter(answers)

    async def answer(reader, writer):
        frame, *_ = FrameSplitter(4_096).feed(await reader.read(4_096))
        hellos.append(decode_client(frame))
        writer.write(next(answers))
        await reader.read()
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1], hellos


def token(name, secret=SECRET):
    return jwt.encode({"sub": name, "exp": int(time.time()) + 600}, secret)


async def test_messages_properties_and_broadcasts_arrive(js):
    async with serving() as (_, game, url):
        wolf = game.spawn(*game.map.spawn_cm, kind=Kind.MONSTER, name="Ærø", race=101)
        wolf.props["hp"], game.props["rain"] = 42, True
        assert await js.join(url) is None
        assert await js("heard.message") == [["hello", "ada", None]]
        seen = f"c.others.get({wolf.id})"
        assert await js(f"[{seen}.name, {seen}.kind, {seen}.props]") == [
            "Ærø",
            "monster",
            {"hp": 42},
        ]
        game.players[0].own_props["gold"] = [1, 2]
        del wolf.props["hp"]
        wolf.broadcast("howl", 3)
        wolf.act()
        await js.until(f"heard.message.at(-1)[2] === {seen} && heard.fight.length")
        held = await js(f"[{seen}.props, c.player.props, c.zone.props]")
        assert held == [{}, {"gold": [1, 2]}, {"rain": True}]
        wolf.remove()
        await js.until("heard.leave.length && !c.others.size")

        await js("c.send('echo', { a: [1.5, null, 'ş'] }); c.send('relay', '__proto__')")
        await js.until("heard.message.length === 4")
        echoes = await js("heard.message.slice(2).map((message) => message[1])")
        assert echoes == [{"a": [1.5, None, "ş"]}, {"_proto_": 1, "2": None}]


async def test_a_mistake_is_refused_in_the_client_and_the_session_goes_on(js):
    async with serving() as (_, game, url):
        await js.join(url)
        mistakes = {
            "c.send('echo', 'x'.repeat(5000))": "over the limit of 4096",
            "c.send('echo', [new Date()])": "a Date cannot be sent",
            "c.send('x'.repeat(65))": "over 64 bytes",
            "c.send('echo', JSON.parse('['.repeat(70) + ']'.repeat(70)))": "deep",
            "c.player.click(NaN, 0)": "RangeError",
            "c.player.cameraDegrees = undefined": "RangeError",
            "c.player.act(1)": "not an attack",
        }
        for script, complaint in mistakes.items():
            assert complaint in await js(script)
        await js("""process.on('uncaughtException', (error) => (globalThis.thrown = error));
            c.on('message', () => { throw new Error('a listener'); }); c.send('echo', 1)""")
        await js.until("globalThis.thrown?.message === 'a listener' && c.ready")
        await js("c.close()")
        await eventually(lambda: not game.players)
        assert await js("[c.send('echo'), heard.closed[0][0].reason]") == [False, "left"]


@pytest.mark.parametrize(("scheme", "wire"), [("wss", "websocket"), ("tls", "native")])
async def test_it_joins_over_tls_only_with_trust_and_a_good_token(js, tmp_path, scheme, wire):
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    async with serving(**{"tls.certificate": str(tmp_path / "pem"), "auth.secret": SECRET}) as up:
        url = f"{scheme}://127.0.0.1:{up[0].addresses[wire][1]}"
        trust = f"ca: {json.dumps(authority.cert_pem.bytes().decode())}"
        assert "certificate" in await js.join(url, f"token: '{token('bo')}'")
        assert "unauthorized" in await js.join(url, f"{trust}, token: '{token('bo', 'x' * 32)}'")
        assert await js.join(url, f"{trust}, token: async () => '{token('bo')}'") is None
        assert await js("c.zone.playerName") == "bo"


async def test_it_moves_to_another_node_when_its_own_stops_and_loads_terrain_from_its_cache(js):
    counting = """(cache => ({ get: (digest) => cache.get(digest),
        put: (...values) => (globalThis.puts++, cache.put(...values)) }))(memoryCache())"""
    await js("globalThis.puts = globalThis.tokens = 0")
    async with serving() as (_, game, spare):
        async with serving() as (_, first_game, url):
            first_game.spawn(*game.map.spawn_cm)
            await js.join(
                url, f"nodes: ['{spare}'], cache: {counting}, token: () => (tokens++, '')"
            )
            chunks = await js("c.terrain.chunks.size")
        await js.until("heard.joined.length === 2 && c.ready")
        assert await js("[heard.reconnecting[0][0].reason, c.url]") == ["shutdown", f"{spare}/"]
        counts = await js("[puts, heard.chunkGone.length, heard.chunk.length / 2]")
        assert counts == [chunks] * 3
        assert await js("[tokens, heard.leave.length, c.others.size]") == [2, 1, 0]
        y = game.players[0].y
        await js("c.player.press(Key.Up)")
        await eventually(lambda: game.players[0].y > y + 100)
        game.players[0].remove()
        assert (await js.until("heard.closed[0]"))[0]["reason"] == "removed"


async def test_a_damaged_chunk_on_disk_costs_only_a_download(js, tmp_path):
    async with serving() as (_, _, url):
        await js.join(url, cache := f"cache: folderCache('{tmp_path}')")
        path = (await eventually(lambda: sorted(tmp_path.glob("*.zlib"))))[0]
        whole = path.read_bytes()
        path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        assert await js.join(url, cache, name="bo") is None
        await eventually(lambda: path.read_bytes() == whole)


async def test_it_follows_a_redirect_with_the_ticket(js):
    async with serving(**{"auth.secret": SECRET}) as (node, _, _):
        redirect = messages.Redirect("127.0.0.1", node.port, "main", token("bo"))
        async with scripted(encode(redirect) + encode(messages.Bye("redirected"))) as (
            port,
            hellos,
        ):
            assert await js.join(f"tcp://127.0.0.1:{port}", "token: 'own', reconnectS: 0") is None
            assert (hellos[0].token, await js("c.zone.playerName")) == ("own", "bo")


async def test_nonsense_from_a_server_ends_the_session_with_its_cause(js):
    nonsense = {
        b"\xff\xff\xff\x7f": "is over",
        b"\x01\0\0\0\x07": "no tag",
        encode(messages.Change(1, 2, 0, 0, 0, 0)): "before any zone",
        encode(messages.View(0, b"\x05\0\0")): "for actor 5",
        b"\x02\0\0\0\x91\x7f" + encode(messages.Props([(9, {})])): "not in view",
    }
    async with scripted(*nonsense) as (port, _):
        for cause in nonsense.values():
            error = await js.join(f"tcp://127.0.0.1:{port}")
            assert error.startswith("Disconnected: malformed") and cause in error


async def test_it_stays_connected_when_repeating_timers_never_fire_as_in_a_hidden_tab(js):
    async with serving(**{"server.timeout_ms": 1_500}) as (_, game, url):
        await js("void (setInterval = () => undefined)")
        assert await js.join(url) is None
        ticks = game.world.tick
        await eventually(lambda: game.world.tick > ticks + 60)
        assert await js("[c.ready, heard.reconnecting, heard.closed]") == [True, [], []]


async def test_a_push_is_eased_in_and_a_teleport_is_not(js):
    async with serving() as (_, game, url):
        await js.join(url)
        await js("""globalThis.behind = {};
            c.on("change", (change) => {
                behind[change.cause] = change.position[0] + 0.5 - c.player.pose.x;
            })""")
        x, y = game.players[0].position
        game.players[0].knock_back(400, 0)
        await js.until(f"c.player.pose.x > {x + 400}")
        game.players[0].teleport(x, y)
        behind = await js.until("'teleport' in behind && behind")
        assert 0 < behind["knock_back"] <= 400 and behind["teleport"] == 0


async def test_a_warp_to_another_node_of_a_cluster_is_followed_over_websocket(js, tmp_path):
    pytest.importorskip("nats", reason="nats-py is not installed")
    if find_nats_server() is None:
        pytest.skip("nats-server is not installed")
    site = Site(nats := NatsServer(tmp_path))
    config = load_config(flags={"websocket.port": 0}, environment={})
    try:
        await nats.start()
        town, field = [await site.start(zone, config=config) for zone in ("town", "field")]
        urls = [f"ws://127.0.0.1:{node.addresses['websocket'][1]}/" for node in (town, field)]
        assert await js.join(urls[0], "reconnectS: 0") is None
        town.server.warp(town.server.players["ada"], "field", None)
        await js.until("c.zone.name === 'field' && c.ready")
        assert await js("c.url") == urls[1]
    finally:
        await site.stop_all()
        nats.kill()
