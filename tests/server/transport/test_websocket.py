import asyncio
import contextlib

import aiohttp
import pytest
from grids import open_map
from wires import Stage

from truestep.protocol import FrameSplitter, decode_server, encode
from truestep.protocol import messages as m
from truestep.server.transport.listening import Listener
from truestep.server.transport.websocket import (
    MESSAGE_BYTES_MAX,
    origin_allowed,
    websocket_protocol,
)

GREETING = encode(m.Hello(1)) + encode(m.Join("ada"))


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"), 1, 1)


@pytest.fixture
async def stage(field):
    stage = Stage(field, unsent_bytes_max=4096, handshake_ms=200)
    listener = await Listener.open("127.0.0.1", 0, websocket_protocol(stage.server))
    accepting = asyncio.create_task(listener.accept_forever())
    async with aiohttp.ClientSession() as session:
        stage.port = listener.port
        stage.dial = lambda **how: session.ws_connect(f"ws://127.0.0.1:{listener.port}/", **how)
        yield stage
    accepting.cancel()
    await asyncio.wait([accepting])
    listener.close()


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.002)


async def heard(socket):
    return [decode_server(f) for f in FrameSplitter(1 << 20).feed(await socket.receive_bytes())]


async def test_frames_may_be_cut_anywhere_and_a_tick_gives_one_message(stage):
    async with stage.dial() as socket:
        for at in range(len(GREETING)):
            await socket.send_bytes(GREETING[at : at + 1])
        await until(lambda: stage.server.players)
        stage.tick()
        assert [type(message) for message in await heard(socket)] == [m.Welcome, m.Joined, m.Change]
    await until(lambda: stage.server.drops["closed"])


async def test_a_text_message_is_answered_with_the_reason(stage):
    async with stage.dial() as socket:
        await socket.send_str("hello")
        assert (await heard(socket))[0].reason == "malformed"


async def test_an_oversized_message_closes_the_connection(stage):
    async with stage.dial() as socket:
        with contextlib.suppress(ConnectionError):
            await socket.send_bytes(bytes(MESSAGE_BYTES_MAX + 1))
        await until(lambda: stage.server.drops)
        assert not stage.server.connections


async def test_pings_are_answered_until_they_become_a_flood(stage):
    async with stage.dial(autoping=False) as socket:
        await socket.ping(b"x")
        assert (await socket.receive()).type == aiohttp.WSMsgType.PONG
        with contextlib.suppress(ConnectionError):
            for _ in range(200):
                await socket.ping()
        await until(lambda: stage.server.drops["flood"])


async def test_a_client_that_stops_reading_is_dropped(stage):
    async with stage.dial() as socket:
        await socket.send_bytes(GREETING)
        await until(lambda: stage.server.players)
        for _ in range(2_000):  # the client cannot read while this loop holds the thread
            if link := getattr(stage.server.players.get("ada"), "link", None):
                link.send_game_message("ballast", bytes(20_000))
                stage.tick()
        assert stage.server.drops["slow_reader"] == 1


async def test_a_socket_that_never_upgrades_is_closed(stage):
    reader, writer = await asyncio.open_connection("127.0.0.1", stage.port)
    assert await asyncio.wait_for(reader.read(), 20) == b""
    writer.close()


async def test_a_foreign_page_is_refused_and_a_local_one_is_not(stage):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await stage.dial(origin="https://elsewhere.example")
    async with stage.dial(origin="http://localhost:8000"):
        assert len(stage.server.connections) == 1


def test_a_list_of_origins_admits_only_those():
    origins = ["https://Play.example/"]
    assert origin_allowed("https://play.example", origins)
    assert origin_allowed("null", ["*"])
    for origin in ("https://play.example.evil.example", "http://localhost", "null", "http://["):
        assert not origin_allowed(origin, origins)
    assert not origin_allowed("http://[", [])
