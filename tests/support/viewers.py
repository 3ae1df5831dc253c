"""Viewers on loopback, and a stand-in for the page's side of the feed."""

import contextlib

import aiohttp
import msgspec
import numpy as np
from recordings import demo_map

from truestep.node import Node, load_config
from truestep.node.features.viewer import Viewer
from truestep.server import Server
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
