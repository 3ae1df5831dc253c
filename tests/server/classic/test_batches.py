"""The classic wire on direct sockets, which are polled and ticked by hand."""

import contextlib
import socket
import struct

import pytest
from classic_client import MOVE, WAIT, Client, kinds, xtea
from classic_stage import ClassicStage
from grids import open_map

from truestep.kernel.intrinsics import SOCKET_KERNELS_WORK
from truestep.server import Plugin
from truestep.server.classic import accept_game
from truestep.server.classic.connection import ClassicConnection
from truestep.server.transport import listening
from truestep.server.transport.direct.sockets import direct_sockets
from truestep.server.transport.stream import stream_protocol
from truestep.sim.codes import CommandKind

pytestmark = pytest.mark.skipif(not SOCKET_KERNELS_WORK, reason="needs Linux and the JIT")

CIPHERED = {"first_key": b"1234abcd5678efgh"}
DIALECTS = {
    "plain": ({}, {}),
    "sequence": ({}, {"tail": b"\xaf"}),
    "xtea": ({"cipher": "xtea"}, CIPHERED),
    "xtea and sequence": ({"cipher": "xtea"}, CIPHERED | {"tail": b"\xaf"}),
}
TARGET = b"\x3d\1\0\0\0"


class PairLine:
    """A socket pair delivers at once, so a tick sees all that was sent before it."""

    def __init__(self, stage):
        self.stage, (self.socket, served) = stage, socket.socketpair()
        self.socket.setblocking(False)
        self.send = self.socket.sendall
        wire = stream_protocol(stage.server, accept_game(stage.gateway))
        stage.sockets.adopt(wire, listening.Peer(served, listening.Entry(), "127.0.0.1"))

    def receive(self, wait=True):
        for _ in range(20 if wait else 1):
            with contextlib.suppress(BlockingIOError):
                return self.socket.recv(1 << 16)
            self.stage.tick(wait)
        return b""

    def now_ms(self):
        return self.stage.now_ms


class DirectStage(ClassicStage, Plugin):
    def __init__(self, game_map, classic):
        super().__init__(game_map, classic)
        self.sockets, self.lines, self.moves = direct_sockets(self.server), [], []
        self.zone.add_plugin(self)

    def after_tick(self, zone, tick):
        self.moves += [row[3:8] for row in tick.commands.tolist() if row[0] == CommandKind.PACKET]

    def tick(self, ticks=1):
        for _ in range(ticks):
            self.sockets.poll_players()
            self.sockets.poll_newcomers()
            super().tick()
            self.sockets.flush()

    def dial(self, **options):
        self.lines.append(PairLine(self))
        return Client(self.lines[-1], **options)

    def enter(self, name, place, **options):
        """Each has a key of its own under XTEA."""
        self.join(name, place).connection.drop("left")
        self.tick(3)
        key, client = self.dial_auth(**options).ask_for_key(name.encode()), self.dial(**options)
        client.present_key(name.encode(), key, name.encode().ljust(16, b"k"))
        client.read_list()
        client.select()
        client.enter()
        self.tick(2)
        return client


@pytest.fixture(scope="module")
def ground(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("ground"))


@pytest.fixture
async def make_stage(ground):
    made = []
    yield lambda classic=None: made.append(DirectStage(ground, classic)) or made[-1]
    for stage in made:
        stage.sockets.close()
        for line in stage.lines:
            line.socket.close()


def move_bytes(client, x, y):
    return struct.pack("<BBBBiiI", 7, MOVE, 0, 0, x, y, client.line.now_ms()) + client.tail


@pytest.mark.parametrize("dialect", DIALECTS)
def test_moves_and_attacks_reach_viewers_with_no_python_for_any_client(
    make_stage, dialect, monkeypatch
):
    classic, options = DIALECTS[dialect]
    stage = make_stage(classic)
    ann, bob = (stage.enter(n, (5_000, y), **options) for n, y in (("ann", 5_000), ("bob", 5_300)))
    ann.drain(), bob.drain()
    calls = []
    for name in ("receive", "take_turn", "flush", "_send_last"):
        monkeypatch.setattr(ClassicConnection, name, lambda *_, n=name, **__: calls.append(n))
    for client in (ann, bob):
        client.send(TARGET)
        client.move(WAIT, 5_040, client.y, rot=18)
    stage.tick(3)
    bob.move(2, 5_040, bob.y, rot=36)
    stage.tick(30)
    assert [(p.id, p.func, p.x) for p in ann.drain()] == [(bob.id, 0, 5_040), (bob.id, 2, 5_040)]
    assert [(p.id, p.func, p.x) for p in bob.drain()] == [(ann.id, 0, 5_040)]
    assert not calls
    monkeypatch.undo()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_stream_cut_anywhere_and_mixed_with_chat_keeps_its_order(make_stage, dialect):
    classic, options = DIALECTS[dialect]
    stage = make_stage(classic)
    ann, said = stage.enter("ann", (5_000, 5_000), **options), b"\3\7\0\0hi\0"
    for cut in range(1, 66):
        parts = [move_bytes(ann, 5_000, 5_001 + n) for n in range(3)]
        parts[1:1] = [b"\0\0", said + ann.tail if cut % 2 else TARGET + ann.tail]
        data = b"".join(parts)
        data = xtea(ann.write_key, data) if ann.write_key else data
        for part in (data[:cut], data[cut:]):
            ann.line.send(part)
            stage.sockets.poll_players()
        stage.tick(7)
        assert [y for *_, y in stage.moves] == [5_001, 5_002, 5_003]
        stage.moves.clear()
    assert kinds(ann.drain()).count("chat") == 33


def test_a_forks_wider_move_is_read_and_one_over_32_bits_ends_the_connection(make_stage):
    fields = "u64 time_ms, i64 y, u8[3], u64 x, u16 rot, i16 arg, u8 func"
    stage = make_stage({"client_fields": {"7": fields}})
    ann = stage.enter("ann", (5_000, 5_000))
    for x, y in ((5_010, -7), (2**31, -(2**31)), (2**64 - 1, 5_000), (5_000, 5_000)):
        ann.send(struct.pack("<BQq3xQHhB", 7, 2**63 + stage.now_ms, y, x, 71, 200, WAIT))
        with contextlib.suppress(BrokenPipeError):
            stage.tick()
        if stage.server.drops["malformed"]:
            break
    assert stage.moves == [[WAIT, 200, 71, 5_010, -7], [WAIT, 200, 71, 2**31, -(2**31)]]
    assert stage.server.drops["malformed"] == 1


@pytest.mark.parametrize(("moves_per_tick", "floods"), [(10, 0), (18, 1)])
def test_batched_moves_count_against_the_flood_limit(make_stage, moves_per_tick, floods):
    stage = make_stage()
    ann = stage.enter("ann", (5_000, 5_000))
    for _ in range(400):
        if not stage.server.drops["flood"]:
            ann.send(move_bytes(ann, 5_000, 5_000) * moves_per_tick)
            stage.tick()
    assert stage.server.drops["flood"] == floods


def test_moves_after_leaving_the_game_reach_nobody(make_stage):
    stage = make_stage()
    ann = stage.enter("ann", (5_000, 5_000))
    ann.say(b"/phase_select")
    stage.tick(3)
    stage.join("nat", (5_000, 5_000))
    ann.move(WAIT, 5_000, 5_040)
    stage.tick(2)
    assert not stage.moves
    ann.until("phase", phase=3)
    ann.select()
    ann.enter()
    ann.move(WAIT, 5_000, 5_040)
    stage.tick(2)
    assert stage.place(ann) == (5_000, 5_040)
