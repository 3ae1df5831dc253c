"""Direct sockets on every wire, over loopback, polled and ticked by hand."""

import asyncio
import contextlib
import gc
import os
import random
import shutil
import socket
import ssl
import threading

import numpy as np
import pytest
from grids import open_map
from wires import Stage, adopt, tls_contexts

from truestep.kernel.intrinsics import SOCKET_KERNELS_WORK
from truestep.lab.load.bots.wrapping import Nested, Tls, WebSocket
from truestep.protocol import FrameSplitter, decode_server, encode
from truestep.protocol import messages as m
from truestep.server.connection import Connection
from truestep.server.transport import websocket
from truestep.server.transport.direct import tls, writer
from truestep.server.transport.direct.sockets import ENDS_PER_POLL, DirectSocket, DirectSockets
from truestep.server.transport.listening import Entry, Listener
from truestep.server.transport.stream import stream_protocol

pytestmark = pytest.mark.skipif(not SOCKET_KERNELS_WORK, reason="needs Linux and the JIT")
WRAPPED = ("websocket", "tls", "websocket with tls")


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"), 1, 1)


class Client:
    def __init__(self, port, wire, context=None):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.setblocking(False)
        self.messages, self.has_ended, self._splitter = [], False, FrameSplitter(1 << 22)
        layers = [WebSocket("localhost")] * ("websocket" in wire)
        layers += [Tls(context or tls_contexts()[1], "127.0.0.1")] * ("tls" in wire)
        self.wrapping = Nested(*layers) if len(layers) == 2 else layers[0]

    def wrap(self, *messages):
        return b"".join(self.wrapping.wrap(encode(message)) for message in messages)

    def send(self, *messages):
        self.socket.sendall(self.wrap(*messages))

    def read(self, kind):
        with contextlib.suppress(BlockingIOError):
            while data := self.socket.recv(1 << 16):
                self.messages += map(decode_server, self._splitter.feed(self.wrapping.unwrap(data)))
                if self.wrapping.has_output:
                    self.socket.sendall(self.wrapping.wrap(b""))
            self.has_ended = True
        return [message for message in self.messages if isinstance(message, kind)]


class Rig(Stage):
    def __init__(self, game_map, exits):
        super().__init__(game_map, unsent_bytes_max=1 << 22)
        self.exits, self.ports = exits, {}
        self.sockets = exits.enter_context(contextlib.closing(DirectSockets(self.server)))

    async def listen(self, name, handshake_s=60):
        wire = stream_protocol(self.server, self.server.connect)
        wire = websocket.websocket_protocol(self.server) if "websocket" in name else wire
        listener = await Listener.open("127.0.0.1", 0, wire)
        listener.entry = Entry(tls_contexts()[0] if "tls" in name else None, handshake_s)
        self.sockets.serve(listener, wire)
        self.exits.callback(listener.close)
        self.exits.callback(asyncio.create_task(listener.accept_forever()).cancel)
        self.ports[name] = listener.port
        return listener

    def step(self):
        self.sockets.poll_players()
        self.sockets.poll_newcomers()
        self.tick()
        self.sockets.flush()

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                self.sockets.poll_players()
                self.sockets.poll_newcomers()
                self.sockets.flush()
                await asyncio.sleep(0.001)

    async def enter(self, name, wire, context=None):
        if wire not in self.ports:
            await self.listen(wire)
        client = Client(self.ports[wire], wire, context)
        self.exits.callback(client.socket.close)
        client.send(m.Hello(1, ["acks"]), m.Join(name, "", (1000, 1000)))
        await self.until(lambda: client.read(object) or name in self.server.players)
        self.step()
        await self.until(lambda: client.read(m.Change))
        return client

    def move(self, x):
        return m.Move(1, 0, 0, x, 1000, self.now_ms, 1)

    async def walks_to(self, name, x):
        await self.until(lambda: self.step() or self.world.actor(self.actor(name)).x == x)

    def actor(self, name):
        return self.server.players[name].actor

    def pair(self):
        theirs, ours = socket.socketpair()  # theirs takes the lowest free descriptor
        ours.setblocking(False)
        direct = adopt(self.sockets, self.server, theirs)
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        return self.exits.enter_context(ours), direct


@pytest.fixture
async def rig(field):
    with contextlib.ExitStack() as exits:
        yield Rig(field, exits)
    await asyncio.sleep(0)


async def test_moves_and_views_need_no_python_on_any_wire(rig, monkeypatch):
    clients = [await rig.enter(f"p{n}", wire) for n, wire in enumerate(WRAPPED)]
    monkeypatch.setattr(DirectSocket, "deliver", lambda *_: 1 / 0)
    monkeypatch.setattr(writer.Writer, "write", lambda *_: 1 / 0)
    for number, client in enumerate(clients):
        client.messages.clear()
        client.send(rig.move(1100), rig.move(1200 + number))
    for number, client in enumerate(clients):
        await rig.walks_to(f"p{number}", 1200 + number)
        await rig.until(lambda client=client: client.read(m.View))
    monkeypatch.undo()


@pytest.mark.parametrize("wire", WRAPPED)
async def test_a_stream_cut_anywhere_keeps_its_order(rig, wire):
    ada, draw = await rig.enter("ada", wire), random.Random(1)
    sent = [m.Ping(n) if n % 7 == 0 else rig.move(1000 + n) for n in range(1, 201)]
    data = ada.wrap(*sent)
    while data:
        size = draw.choice([1, 2, 5, 26, 27, 40, 49, 200])
        ada.socket.sendall(data[:size])
        rig.sockets.poll_players()
        data = data[size:]
    await rig.walks_to("ada", 1200)
    assert rig.zone.counts["packets"] == sum(isinstance(each, m.Move) for each in sent)


@pytest.mark.parametrize("wire", WRAPPED)
async def test_writes_of_every_length_arrive_whole_and_the_goodbye_comes_last(rig, wire):
    ada = await rig.enter("ada", wire)
    link, sizes = rig.server.players["ada"].link, [125, 126, 127, 16_385, 65_535, 65_536, 700_000]
    for size in sizes:
        frames = (encode(m.GameMessage("n", bytes(size - less))) for less in range(20))
        frame = np.frombuffer(next(f for f in frames if len(f) == size), np.uint8).copy()
        ends, outlets = np.array([size], np.int32), np.array([link.fast_path.outlet])
        rig.sockets.writer.write_frames(frame, ends, outlets)
    link.drop("kicked")
    await rig.until(lambda: ada.read(m.Bye) and ada.has_ended)
    assert [len(encode(message)) for message in ada.messages[-1 - len(sizes) : -1]] == sizes


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
async def test_a_damaged_record_ends_its_session_alone(rig, version):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=tls_contexts()[1].get_ca_certs(binary_form=True)[0])
    context.maximum_version = version
    eve, ada = await rig.enter("eve", "tls", context), await rig.enter("ada", "tls", context)
    record = eve.wrap(rig.move(1100))
    eve.socket.sendall(record[:-1] + bytes([record[-1] ^ 1]) + eve.wrap(rig.move(1200)))
    ada.send(rig.move(1300), m.Ping(1))
    await rig.walks_to("ada", 1300)
    await rig.until(lambda: ada.read(m.Pong) and rig.server.drops)
    assert rig.server.drops == {"closed": 1} and rig.zone.counts["packets"] == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
async def test_a_client_may_change_its_keys_and_ask_the_server_to(rig):
    listener, pipe = await rig.listen("tls"), asyncio.subprocess.PIPE
    command = "openssl", "s_client", "-connect", f"127.0.0.1:{listener.port}", "-brief"
    client = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        for line, stream, answer in (
            (encode(m.Hello(1)), client.stdout, b"truestep"),
            (b"K\n", client.stderr, b"KEYUPDATE"),
            (encode(m.Hello(1)), client.stdout, b"out_of_order"),
        ):
            client.stdin.write(line)
            reading = asyncio.ensure_future(stream.readuntil(answer))
            await rig.until(lambda reading=reading: rig.tick() or reading.done())
            assert reading.result()
    finally:
        client.stdin.close()
        await client.wait()


async def test_a_socket_that_never_shakes_hands_is_closed(rig):
    listener = await rig.listen("tls", handshake_s=0.01)
    reader, silent = await asyncio.open_connection("127.0.0.1", listener.port)
    with contextlib.closing(silent):
        assert await asyncio.wait_for(reader.read(), 60) == b""


async def test_tls_stays_with_the_event_loop_where_openssl_is_out_of_reach(rig, monkeypatch):
    monkeypatch.setitem(tls._SET_UP_WITH, "SSL_no_such_function", (None,))
    await rig.enter("ada", "tls")
    assert rig.server.players["ada"].link.fast_path is None


@pytest.mark.parametrize("wire", WRAPPED)
@pytest.mark.parametrize("says_goodbye", [False, True])
async def test_a_client_leaves_nothing_for_the_garbage_collector(rig, wire, says_goodbye):
    async def visit():
        ada = await rig.enter("ada", wire)
        ada.send(m.Leave()) if says_goodbye else ada.socket.close()
        await rig.until(lambda: rig.step() or not rig.server.players)
        await asyncio.sleep(0)

    await visit()  # the first makes what all share
    gc.freeze()
    gc.disable()
    try:
        await visit()
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        assert [type(each) for each in gc.garbage] == []
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()


def drain(end):
    data = b""
    with contextlib.suppress(BlockingIOError):
        while more := end.recv(1 << 20):
            data += more
    return data


async def test_threads_keep_each_sockets_order_while_descriptors_are_reused(rig, monkeypatch):
    """Each socket is sent its serial number and a count, by both ways of writing."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _pid: range(4))
    monkeypatch.setattr(Connection, "drop", lambda self, *_: self.transport.close())
    draw, live, sent, got = random.Random(1), [rig.pair() for _ in range(200)], {}, {}
    descriptors, stale, was_behind = set(), [], False
    for turn in range(30):
        for end, direct in draw.sample(live, 150) * 3:
            data = f"{direct.outlet}:{turn};".encode() * (500 if draw.random() < 0.02 else 1)
            sent[end] = sent.get(end, b"") + data
            if draw.random() < 0.5:
                direct.write(data)
            else:
                ends = np.array([len(data), 2 * len(data)], np.int32)
                outlets = np.array([direct.outlet, draw.choice(stale or [0])])
                rig.sockets.writer.write_frames(
                    np.frombuffer(bytearray(2 * data), "B"), ends, outlets
                )
        if not rig.sockets.table.is_behind[(leaver := live[turn][1]).fd] and turn % 2:
            stale.append(leaver.outlet)
            descriptors.add(leaver.fd)
            leaver.close()
            live[turn] = rig.pair()
        rig.sockets.flush()
        was_behind |= rig.sockets.table.is_behind.any()
        for end in draw.sample(list(sent), len(sent) // 2):
            got[end] = got.get(end, b"") + drain(end)
    for _ in range(20):
        rig.sockets.writer.drain()
        got = {end: got.get(end, b"") + drain(end) for end in sent}
    assert all(got[end] == sent[end] for end, _ in live if end in sent)
    assert all(sent[end].startswith(got[end]) for end in sent)
    assert was_behind and descriptors & {direct.fd for _, direct in live}
    assert any(thread.name.startswith("truestep-writer") for thread in threading.enumerate())


def test_a_rush_of_disconnections_is_spread_over_polls(rig):
    pairs = [rig.pair() for _ in range(ENDS_PER_POLL + 5)]
    for end, direct in pairs:
        direct.promote()
        end.close()
    rig.sockets.poll_players()
    assert len(rig.server.connections) == 5
    rig.sockets.poll_players()
    rig.sockets.flush()
    assert not rig.server.connections
    assert sum(direct.socket.fileno() < 0 for _, direct in pairs) == writer.HANG_UPS_PER_FLUSH
    rig.sockets.flush()
    assert all(direct.socket.fileno() < 0 for _, direct in pairs)
