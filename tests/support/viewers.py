"""Viewers on loopback, and a stand-in for the page's side of the feed."""

import asyncio
import contextlib

import aiohttp
import msgspec
import numpy as np
from aiohttp import web
from recordings import demo_map
from wires import tls_contexts

from truestep.node import Node, load_config
from truestep.node.features.viewer import Viewer
from truestep.replay import Recorder
from truestep.server import Server
from truestep.sim import Commands, Func, Kind, Move, Spawn, Trait, World
from truestep.viewer import Access
from truestep.viewer.live import Live
from truestep.viewer.site import FEED_PROTOCOL, serve_viewer


def still_server(game_map=None):
    """A server with one zone, which ticks only when the test says so."""
    server = Server()
    server.add_zone("main", game_map or demo_map())
    return server


@contextlib.asynccontextmanager
async def viewing(source=None, access=None):
    """Gives the address, without a fragment."""
    async with serve_viewer(source or Live(still_server()), access or Access(), 0) as port:
        yield f"http://127.0.0.1:{port}/"


@contextlib.asynccontextmanager
async def running_node(**viewer):
    """Gives a node that has no monsters, its zone, and its viewer's address."""
    flags = {f"viewer.{key}": value for key, value in viewer.items()}
    flags |= {"port": 0, "viewer.port": 0, "zones.monsters": False}
    async with Node(load_config(flags=flags, environment={})).running() as node:
        yield node, node.server.zones["main"], node.find(Viewer).url


@contextlib.asynccontextmanager
async def behind_proxy(url):
    """Gives the address of a proxy that ends TLS and serves a viewer under /ops/."""

    async def pump(source, sink):
        async for message in source:
            await (sink.send_str if isinstance(message.data, str) else sink.send_bytes)(
                message.data
            )
        await sink.close()

    async def relay(request):
        target = url + request.raw_path.removeprefix("/ops/")
        kept = [name for name in ("Host", "Origin", "Authorization") if name in request.headers]
        headers = {name: request.headers[name] for name in kept}
        if protocols := request.headers.get("Sec-WebSocket-Protocol"):
            async with session.ws_connect(
                target, headers=headers, protocols=protocols.split(", ")
            ) as inner:
                await (outer := web.WebSocketResponse(protocols=[inner.protocol])).prepare(request)
                await asyncio.gather(pump(inner, outer), pump(outer, inner), return_exceptions=True)
                return outer
        async with session.get(target, headers=headers) as answer:
            return web.Response(
                status=answer.status, body=await answer.read(), headers=answer.headers
            )

    app = web.Application()
    app.router.add_get("/ops/{rest:.*}", relay)
    async with aiohttp.ClientSession() as session:
        await (runner := web.AppRunner(app, shutdown_timeout=0.1)).setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls_contexts()[0]).start()
            yield f"https://127.0.0.1:{runner.addresses[0][1]}/ops/"
        finally:
            await runner.cleanup()


def record_a_reused_id(path, game_map):
    """Id 1 is the cheat's until tick 99 and ada's from 101. The cheat is back, as 2, from 500."""
    world, commands = World(game_map), Commands()
    with Recorder(path, world, game_map) as recorder:
        for tick in range(1, 701):
            commands.arrival_ms = now_ms = 40 * tick
            if arrival := {1: (1, "cheat"), 101: (1, "ada"), 500: (2, "cheat")}.get(tick):
                looks = Spawn(kind=Kind.PLAYER, name=arrival[1], traits=Trait.CLIENT)
                commands.spawn(arrival[0], 3_000, 4_000, looks)
            if tick == 100:
                commands.remove(1)
            for x in (3_000, 12_000) if tick in (20, 600) else ():
                commands.packet(1 + (tick > 500), Move(Func.WAIT, 0, x, 4_000, now_ms))
            recorder.record(world.step(commands, now_ms))
    return path


def cheat(stage, peer):
    """Have a peer refused for a claim 90 m to the east of where it stands."""
    where = peer.connection.player.zone.world.actor(peer.actor)
    peer.wait(where.x, where.y)
    peer.wait(where.x + 9_000, where.y)
    stage.tick()


def log_out(stage, peer):
    peer.connection.drop("left")
    stage.tick(3)


async def fetch_list(url, topic, text=""):
    async with (
        aiohttp.ClientSession() as session,
        session.get(f"{url}lists/{topic}", params={"text": text}) as response,
    ):
        return await response.json()


@contextlib.asynccontextmanager
async def feed_socket(url, token="", **options):
    protocols = FEED_PROTOCOL, f"token-{token.encode().hex()}"
    async with (
        aiohttp.ClientSession() as session,
        session.ws_connect(f"{url}feed", protocols=protocols, **options) as socket,
    ):
        yield socket


async def next_frame(socket, **request):
    await socket.send_json(request)
    return msgspec.msgpack.decode(await socket.receive_bytes())


def column(frame, name, dtype="<i4"):
    return np.frombuffer(frame["actors"][name], dtype).tolist()
