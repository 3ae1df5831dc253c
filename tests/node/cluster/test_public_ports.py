"""Where a redirect points. Nothing here follows one, so the public ports need not exist."""

import asyncio
import contextlib

import pytest
from classic_client import Client, SocketLine
from nodes import Caller

from truestep.errors import InputError
from truestep.node import load_config
from truestep.protocol import messages as m

WIRES = {"websocket.port": 0, "classic.port": 0}


def redirect_from(node):
    with Caller(node.port) as caller:
        caller.send(m.Hello(1, [], ""), m.Join("ada", "town", None))
        return caller.next(m.Redirect)


def classic_warp_from(node):
    with contextlib.ExitStack() as exits:
        auth, game = (SocketLine(node.addresses[wire][1]) for wire in ("classic_auth", "classic"))
        exits.callback(auth.hang_up)
        exits.callback(game.hang_up)
        client = Client(game)
        client.present_key(b"bob", Client(auth).ask_for_key(b"bob"))
        client.read_list()
        client.send(bytes([6, 0]))
        return client.until("warp")


async def test_a_redirect_gives_every_wires_public_port(site):
    await site.start(
        "town",
        config=load_config(None, WIRES | {"classic.public_port": 3}, {}),
        advertise="127.0.0.1:1",
        advertise_websocket_port=2,
        advertise_classic_auth_port=4,
    )
    field = await site.start("field", config=load_config(None, WIRES, {}))
    to = await asyncio.to_thread(redirect_from, field)
    assert (to.port, to.ports) == (1, {"websocket": 2, "classic": 3, "classic_auth": 4})
    assert (await asyncio.to_thread(classic_warp_from, field)).port == 3


async def test_a_wire_with_no_public_port_gives_its_own_and_one_that_is_off_gives_none(site):
    config = load_config(None, {"websocket.port": 0}, {})
    town = await site.start(
        "town", config=config, advertise="localhost", advertise_classic_auth_port=4
    )
    to = await asyncio.to_thread(redirect_from, await site.start("field"))
    assert (to.host, to.port) == ("localhost", town.port)
    assert to.ports == {"websocket": town.addresses["websocket"][1]}


def test_a_public_port_that_cannot_be_is_named():
    name = "TRUESTEP_CLUSTER_ADVERTISE_WEBSOCKET_PORT"
    assert load_config(environment={name: "443"}).cluster.advertise_websocket_port == 443
    with pytest.raises(InputError, match=name):
        load_config(environment={name: "0"})
