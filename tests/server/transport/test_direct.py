"""Real sockets, polled and ticked by hand."""

import socket

import pytest
from grids import open_map
from wires import adopt

from truestep.kernel.intrinsics import SOCKET_KERNELS_WORK
from truestep.protocol import FrameSplitter, apply_records, decode_server, encode
from truestep.protocol import messages as m
from truestep.server import Server, Settings
from truestep.server.native.connection import NativeConnection
from truestep.server.server import open_door
from truestep.server.transport.direct.sockets import (
    FAST_PATH_BYTES,
    NEWCOMERS_PER_TICK,
    direct_sockets,
)

pytestmark = pytest.mark.skipif(not SOCKET_KERNELS_WORK, reason="needs Linux and the JIT")


class Client:
    def __init__(self, end):
        self.socket, self.messages, self.seen = end, [], {}
        self._splitter = FrameSplitter(1 << 22)
        end.setblocking(False)

    def send(self, *messages):
        self.socket.sendall(b"".join(map(encode, messages)))

    def read(self, kind):
        try:
            while data := self.socket.recv(1 << 16):
                for message in map(decode_server, self._splitter.feed(data)):
                    self.messages.append(message)
                    if isinstance(message, m.View):
                        list(apply_records(self.seen, message.time_ms, message.records))
        except (BlockingIOError, ConnectionResetError):
            pass
        return [message for message in self.messages if isinstance(message, kind)]


class Rig:
    """Socket pairs deliver at once, so a tick sees all that was sent before it."""

    def __init__(self, game_map):
        self.now_ms = 0
        self.server = Server(Settings(timeout_ms=3000), clock=lambda: self.now_ms)
        self.server.identify = open_door
        self.zone = self.server.add_zone("main", game_map)
        self.other = self.server.add_zone("other", game_map)
        self.sockets = direct_sockets(self.server)
        self.clients = []

    def tick(self, ticks=1):
        for _ in range(ticks):
            self.now_ms += 40
            self.sockets.poll_players()
            self.sockets.poll_newcomers()
            self.server.tick()
            self.sockets.flush()

    def join(self, name, zone="", tick=True):
        ours, theirs = socket.socketpair()
        adopt(self.sockets, self.server, theirs)
        self.clients.append(client := Client(ours))
        client.served = theirs
        client.send(m.Hello(1, ["acks"]), m.Join(name, zone, (1000, 1000)))
        self.tick(tick)
        return client

    def move(self, x, y=1000):
        return m.Move(1, 0, 0, x, y, self.now_ms, 1)

    def position(self, name):
        player = self.server.players[name]
        view = player.zone.world.actor(player.actor)
        return view.x, view.y


@pytest.fixture
async def rig(tmp_path):
    rig = Rig(open_map(tmp_path))
    yield rig
    rig.sockets.close()
    for client in rig.clients:
        client.socket.close()


def test_moves_reach_their_own_zones_and_observers_without_python(rig, monkeypatch):
    ada, bob, eve = rig.join("ada"), rig.join("bob", "other"), rig.join("eve")
    for name in ("receive", "_send_last"):
        monkeypatch.setattr(NativeConnection, name, lambda *_: 1 / 0)
    ada.send(rig.move(1100), rig.move(1200))
    bob.send(rig.move(800))
    rig.tick(25)
    assert (rig.position("ada"), rig.position("bob")) == ((1200, 1000), (800, 1000))
    eve.read(m.View)
    assert [seen.position_at(rig.now_ms) for seen in eve.seen.values()] == [(1200, 1000)]


@pytest.mark.parametrize("cut", range(1, 40, 3))
def test_a_stream_cut_anywhere_keeps_its_order(rig, cut):
    ada = rig.join("ada")
    data = b"".join(encode(rig.move(x)) for x in (1300, 1200, 1100))
    for part in (data[:cut], data[cut:]):
        ada.socket.sendall(part)
        rig.sockets.poll_players()
    rig.tick(25)
    assert (rig.zone.counts["packets"], rig.position("ada")) == (3, (1100, 1000))


def test_frames_on_the_fast_path_keep_a_client_from_timing_out(rig):
    talking, silent = rig.join("talking"), rig.join("silent")
    for _ in range(6):
        talking.send(m.Ack(1))
        rig.tick(25)
    assert list(rig.server.players) == ["talking"]
    assert silent.read(m.Bye)[0].reason == "timeout"


def test_frames_on_the_fast_path_count_against_the_flood_limit(rig):
    ada = rig.join("ada")
    acks = [m.Ack(1)] * (FAST_PATH_BYTES // 40)
    for _ in range(1000):
        if not rig.server.drops:
            ada.send(*acks)
            rig.sockets.poll_players()
    rig.sockets.flush()
    assert ada.read(m.Bye)[0].reason == "flood"


def test_a_malformed_move_drops_its_sender_alone(rig):
    ada, bob = rig.join("ada"), rig.join("bob")
    ada.socket.sendall(b"\x03\x00\x00\x00\x97\x01\xc1")
    bob.send(rig.move(1100))
    rig.tick(25)
    assert ada.read(m.Bye)[0].reason == "malformed"
    assert rig.position("bob") == (1100, 1000)


def test_a_reused_descriptor_gets_nothing_of_its_last_owner(rig):
    ada, bob = rig.join("ada"), rig.join("bob")
    descriptor = bob.served.fileno()
    bob.socket.shutdown(socket.SHUT_RDWR)
    rig.sockets.poll_players()
    rig.sockets.flush()
    theirs, ours = socket.socketpair()
    assert theirs.fileno() == descriptor
    adopt(rig.sockets, rig.server, theirs)
    rig.clients.append(newcomer := Client(ours))
    ada.send(rig.move(1100))
    rig.tick(3)
    assert newcomer.read(m.Message) == []


def test_views_stay_whole_and_in_order_when_a_socket_takes_only_part(rig):
    slow, walkers = rig.join("slow"), [rig.join(f"w{n}", tick=False) for n in range(50)]
    slow.served.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2048)
    for step in range(40):
        for walker in walkers:
            walker.send(rig.move(1100 + step))
        rig.tick()
    assert rig.sockets.table.is_behind[slow.served.fileno()]
    for _ in range(50):
        slow.send(m.Ack(1))
        rig.tick()
        times = [view.time_ms for view in slow.read(m.View)]
    assert times == sorted(set(times))
    assert [seen.position_at(rig.now_ms) for seen in slow.seen.values()] == [(1139, 1000)] * 50


def test_a_rush_of_newcomers_is_spread_over_ticks(rig):
    for number in range(NEWCOMERS_PER_TICK + 10):
        rig.join(f"p{number}", tick=False)
    rig.tick()
    assert len(rig.server.players) == NEWCOMERS_PER_TICK
    rig.tick()
    assert len(rig.server.players) == NEWCOMERS_PER_TICK + 10


def test_moves_after_a_warp_go_to_the_new_zone(rig):
    ada = rig.join("ada")
    rig.server.warp(rig.server.players["ada"], "other", (2000, 1000))
    rig.tick(4)
    ada.send(m.Move(1, 0, 0, 2100, 1000, rig.now_ms, ada.read(m.Change)[-1].number))
    rig.tick(25)
    assert rig.server.players["ada"].zone is rig.other
    assert (rig.zone.counts["packets"], rig.position("ada")) == (0, (2100, 1000))
