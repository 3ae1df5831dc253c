import asyncio
import zlib

import pytest
from grids import open_map
from seats import Seat
from wires import Stage

from truestep.client import ChunkCache, Client, Disconnected, Key, Login, Session, Walker, connect
from truestep.client.clock import ServerClock
from truestep.protocol import ProtocolError, encode, messages
from truestep.server import Server, serve


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("wide"), 3, 1)


def requests(seat):
    return [sent for sent in seat.sent if isinstance(sent, messages.ChunkRequest)]


def test_terrain_comes_and_goes_as_the_player_runs(wide):
    seat = Seat(Stage(wide), place=(5_000, 5_000))
    assert seat.session.ground.chunks == [(0, 0)]
    seat.stage.commands.set_speed(seat.actor, 500)
    seat.player.click(72_000, 5_000)
    seat.settle()
    assert seat.on_server == (72_000, 5_000)
    assert (seat.session.ground.chunks, seat.session.corrections) == ([(2, 0)], 0)


def test_a_cache_on_disk_spares_the_download_unless_it_is_damaged(wide, tmp_path):
    stage = Stage(wide)
    assert requests(Seat(stage, "a", (5_000, 5_000), cache=ChunkCache(tmp_path)))
    assert not requests(Seat(stage, "b", (5_000, 5_000), cache=ChunkCache(tmp_path)))
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert requests(Seat(stage, "c", (5_000, 5_000), cache=ChunkCache(tmp_path)))


def test_the_cache_forgets_its_least_used_chunk():
    cache = ChunkCache(memory_bytes_max=8)
    first, second = cache.put(b"aaaa"), cache.put(b"bbbb")
    cache.get(first)
    cache.put(b"cccc")
    assert (cache.get(first), cache.get(second)) == (b"aaaa", None)


@pytest.mark.parametrize("packed", [b"junk", zlib.compress(b"other"), zlib.compress(b"cut")[:-2]])
def test_a_chunk_that_is_not_what_was_offered_is_refused(packed):
    session = Session("ann", Walker())
    joined = messages.Joined(1, "ann", "main", "map", 1, 1, 100, 0, 0, 25, 5_500, 0)
    session.receive(encode(joined) + encode(messages.ChunkOffer(0, 0, b"d" * 16)), 0)
    with pytest.raises(ProtocolError, match="chunk"):
        session.receive(encode(messages.ChunkPart(0, 0, 0, len(packed), packed)), 0)


def test_a_warp_forgets_the_old_zone_and_the_held_keys(wide, tmp_path):
    stage = Stage(wide)
    stage.server.add_zone("cave", open_map(tmp_path)).offset_ms = 5_000_000
    seat, other = Seat(stage, "ann", (5_000, 5_000)), Seat(stage, "bob", (5_100, 5_000))
    seat.player.press(Key.UP)
    seat.run(1_000)
    assert [seen.name for seen in seat.session.others.values()] == ["bob"]
    stage.server.warp(stage.server.players["ann"], "cave", (900, 900))
    seat.run(1_000)
    assert (seat.session.joined.zone, seat.player.position) == ("cave", (900, 900))
    assert not seat.session.others and not other.session.others
    seat.player.click(2_000, 900)
    seat.settle()
    assert (seat.on_server, seat.session.corrections) == ((2_000, 900), 0)
    assert abs(seat.moves[-1].time_ms - stage.now_ms - 5_000_000) < 200


def test_an_idle_client_stays_connected(wide):
    seat = Seat(Stage(wide, timeout_ms=1_500), place=(500, 500))
    seat.run(10_000)
    assert seat.session.bye is None and not seat.moves


def test_the_clock_slews_to_the_quickest_ping_across_the_wrap():
    clock = ServerClock(2**32 - 500, 0)
    clock.steady = True
    clock.measure(messages.Pong(1_000, 620, 650), 1_070)  # 100 ms ahead, 20 ms each way
    clock.measure(messages.Pong(2_000, 2_500, 2_500), 2_920)  # held up on the way out
    before = clock.now_ms(3_000)
    assert 1_000 < clock.now_ms(4_000) - before <= 1_005
    assert clock.now_ms(60_000) == 2**32 - 500 + 60_100


async def test_two_clients_meet_over_tcp_and_a_second_login_ends_the_first(wide):
    server = Server()
    server.add_zone("main", wide)
    async with (
        asyncio.timeout(120),
        serve(server, port=0) as port,
        connect("127.0.0.1", port, "ann", Walker(), Login(place=(900, 900))) as ann,
        connect("127.0.0.1", port, "bob", Walker(), Login(place=(500, 900))) as bob,
    ):
        ann.player.click(1_000, 900)
        await bob.until(lambda: any((s.x, s.goal) == (1_000, None) for s in bob.others.values()))
        assert abs(bob.server_ms - server.clock()) < 1_000
        async with connect("127.0.0.1", port, "ann", Walker()) as again:
            assert again.player.position == (1_000, 900)
        with pytest.raises(Disconnected, match="replaced"):
            await ann.until(lambda: False)
        with pytest.raises(Disconnected, match="no zone named"):
            async with connect("127.0.0.1", port, "cy", Walker(), Login(zone="moon")):
                pass


@pytest.mark.parametrize("moment", ["joining", "joined", "leaving", "left"])
async def test_a_cancelled_visit_ends_and_leaves_no_task(wide, monkeypatch, moment):
    moments, until, clients = iter(["joining", "joined", "leaving", "left"]), Client.until, []

    async def cancelling_until(client, condition):
        clients.append(client)
        if next(moments) == moment:
            visitor.cancel()
        await until(client, condition)
        if next(moments) == moment:
            visitor.cancel()

    async def visit(port):
        async with connect("127.0.0.1", port, "ada", Walker()):
            pass

    def clients_tasks():
        return [task for task in asyncio.all_tasks() if "Client._run" in repr(task.get_coro())]

    monkeypatch.setattr(Client, "until", cancelling_until)
    (server := Server()).add_zone("main", wide)
    async with serve(server, port=0) as port:
        await asyncio.wait([visitor := asyncio.create_task(visit(port))])
        assert visitor.cancelled()
        assert (clients_tasks(), clients[0]._writer) == ([], None)
