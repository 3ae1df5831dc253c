import asyncio
import contextlib
import struct

import aiohttp
import pytest
from grids import open_map
from wires import Stage, tls_contexts

from truestep.kernel.intrinsics import SOCKET_KERNELS_WORK
from truestep.protocol import FrameSplitter, decode_server, encode
from truestep.protocol import messages as m
from truestep.server.transport.direct.sockets import DirectSockets
from truestep.server.transport.listening import Entry, Listener
from truestep.server.transport.websocket import (
    MESSAGE_BYTES_MAX,
    origin_allowed,
    websocket_protocol,
)

GREETING = encode(m.Hello(1)) + encode(m.Join("ada"))


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"), 1, 1)


@pytest.fixture(params=["event loop", "direct", "direct with TLS"])
async def stage(request, field):
    if request.param != "event loop" and not SOCKET_KERNELS_WORK:
        pytest.skip("needs Linux and the JIT")
    stage = Stage(field, unsent_bytes_max=4096, handshake_ms=200)
    wire, stage.tls = websocket_protocol(stage.server), None
    listener = await Listener.open("127.0.0.1", 0, wire)
    if "TLS" in request.param:
        listener.entry, stage.tls = Entry(tls=tls_contexts()[0]), tls_contexts()[1]
    url = f"{'wss' if stage.tls else 'ws'}://127.0.0.1:{listener.port}/"
    tasks, stage.flush = [asyncio.create_task(listener.accept_forever())], lambda: None
    async with contextlib.AsyncExitStack() as stack:
        if request.param != "event loop":
            sockets = stack.enter_context(contextlib.closing(DirectSockets(stage.server)))
            sockets.serve(listener, wire)
            tasks.append(asyncio.create_task(keep_polling(sockets)))
            stage.flush = sockets.flush
        session = await stack.enter_async_context(aiohttp.ClientSession())
        stage.port = listener.port
        stage.dial = lambda **how: session.ws_connect(url, ssl=stage.tls or True, **how)
        yield stage
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        listener.close()


async def keep_polling(sockets):
    while True:
        sockets.poll_players()
        sockets.poll_newcomers()
        sockets.flush()
        await asyncio.sleep(0.001)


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
                stage.flush()
        assert stage.server.drops["slow_reader"] == 1


async def test_a_socket_that_never_upgrades_is_closed(stage):
    reader, writer = await asyncio.open_connection("127.0.0.1", stage.port, ssl=stage.tls)
    assert await asyncio.wait_for(reader.read(), 20) == b""
    writer.close()


async def test_a_foreign_page_is_refused_and_a_local_one_is_not(stage):
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await stage.dial(origin="https://elsewhere.example")
    async with stage.dial(origin="http://localhost:8000"):
        assert len(stage.server.connections) == 1


REQUEST = {
    "Host": "localhost",
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAECAwQFBgcICQoLDA0ODw==",
}
FIN, CONTINUATION, TEXT, BINARY, CLOSE, PING = 0x80, 0, 1, 2, 8, 9


@contextlib.asynccontextmanager
async def by_hand(stage, changes=None):
    """Gives the head of the answer to an upgrade, and the stream."""
    reader, writer = await asyncio.open_connection("127.0.0.1", stage.port, ssl=stage.tls)
    headers = (REQUEST | (changes or {})).items()
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers if value)
    with contextlib.closing(writer):
        writer.write(f"GET / HTTP/1.1\r\n{lines}\r\n".encode())
        async with asyncio.timeout(20):
            yield (await reader.readuntil(b"\r\n\r\n")).decode(), reader, writer


def frame(first_byte, payload=b""):
    """Masked with zeros."""
    return bytes([first_byte, 0x80 | len(payload)]) + bytes(4) + payload


def closing(code, reason=b""):
    return frame(FIN | CLOSE, struct.pack("!H", code) + reason)


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"Connection": "keep-alive, Upgrade"}, 101),  # Firefox
        ({"Connection": "keep-alive\r\nconnection: UPGRADE", "Upgrade": "h2c,WebSocket"}, 101),
        ({"Connection": "keep-alive, no-upgrade"}, 400),
        ({"Upgrade": "h2c"}, 400),
        ({"Host": None}, 400),
        ({"Sec-WebSocket-Key": "AAEC"}, 400),
        ({"sec-websocket-key": REQUEST["Sec-WebSocket-Key"]}, 400),
        ({"Sec-WebSocket-Version": "8"}, 426),
    ],
)
async def test_an_upgrade_is_answered_as_the_standard_says(stage, changes, status):
    async with by_hand(stage, changes) as (head, _, _):
        assert head.startswith(f"HTTP/1.1 {status} ")
        assert ("Sec-WebSocket-Version: 13" in head) == (status == 426)


FAULTS = {
    **{f"reserved bit {bit}": frame(FIN | bit | BINARY, GREETING) for bit in (0x40, 0x20, 0x10)},
    "reserved bit in a ping": frame(FIN | 0x40 | PING),
    "stray continuation": frame(FIN | CONTINUATION, GREETING),
    "continuation after the end": frame(FIN | BINARY) + frame(FIN | CONTINUATION),
    "message inside a message": frame(BINARY) + frame(FIN | BINARY, GREETING),
    **{f"opcode {code}": frame(FIN | code) for code in (3, 7, 11, 15)},
    "no mask": bytes([FIN | BINARY, len(GREETING)]) + GREETING,
    "fragmented ping": frame(PING),
    "long ping": struct.pack("!BBH4x126x", FIN | PING, 0x80 | 126, 126),
    "padded length": struct.pack("!BBH5x", FIN | BINARY, 0x80 | 126, 1),
    "negative length": struct.pack("!BBq4x", FIN | BINARY, 0x80 | 127, -1),
    "half a close code": frame(FIN | CLOSE, b"\3"),
    **{f"close {code}": closing(code) for code in (0, 999, 1004, 1005, 1006, 1015, 2999, 5000)},
}
ENDINGS = {name: (data, 1002) for name, data in FAULTS.items()} | {
    "text": (frame(FIN | TEXT, b"\xff"), 1003),
    "close reason that is not UTF-8": (closing(1000, b"\xff"), 1007),
    "bare close": (frame(FIN | CLOSE), 1000),
    **{f"close {code}": (closing(code, b"bye"), 1000) for code in (1001, 1011, 3000, 4999)},
}


@pytest.mark.parametrize("name", ENDINGS)
async def test_a_connection_ends_with_the_right_code_and_nothing_after_is_read(stage, name):
    data, code = ENDINGS[name]
    async with by_hand(stage) as (_, reader, writer):
        writer.write(data + frame(FIN | BINARY, GREETING))
        while (head := await reader.readexactly(2))[0] != FIN | CLOSE:
            await reader.readexactly(head[1])
        assert int.from_bytes(await reader.readexactly(2)) == code
        await until(lambda: stage.server.drops)
    assert not stage.server.players


async def test_a_message_may_come_in_fragments_with_a_ping_between(stage):
    async with by_hand(stage) as (_, _, writer):
        writer.write(frame(BINARY, GREETING[:3]) + frame(FIN | PING) + frame(CONTINUATION))
        writer.write(frame(FIN | CONTINUATION, GREETING[3:-1]) + frame(FIN | BINARY, GREETING[-1:]))
        await until(lambda: stage.server.players)


def test_a_list_of_origins_admits_only_those():
    origins = ["https://Play.example/"]
    assert origin_allowed("https://play.example", origins)
    assert origin_allowed("null", ["*"])
    for origin in ("https://play.example.evil.example", "http://localhost", "null", "http://["):
        assert not origin_allowed(origin, origins)
    assert not origin_allowed("http://[", [])
