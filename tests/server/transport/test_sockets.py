import asyncio
import contextlib
import logging
import socket
import sys
import tracemalloc
from types import SimpleNamespace

import pytest
from grids import open_map
from wires import Stage, adopt

from truestep import InputError
from truestep.kernel.intrinsics import SOCKET_KERNELS_WORK
from truestep.protocol import FrameSplitter, decode_server, encode
from truestep.protocol import messages as m
from truestep.server import Plugin, Server, Settings, serve, service
from truestep.server.loop import ticking
from truestep.server.loop.timing import CATCH_UP_TICKS_MAX, Pacer
from truestep.server.transport import stream
from truestep.sim import Rules


@pytest.fixture
def server(tmp_path):
    server = Server(Settings(unsent_bytes_max=1 << 16))
    server.add_zone("main", open_map(tmp_path), Rules(tick_hz=200))
    return server


async def connect(port, name):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(encode(m.Hello(1, ["acks"])) + encode(m.Join(name, "", (1000, 1000))))

    async def messages():
        splitter = FrameSplitter(1 << 22)
        while data := await reader.read(1 << 16):
            for frame in splitter.feed(data):
                yield decode_server(frame)

    return messages(), writer


async def next_of(messages, kind):
    async with asyncio.timeout(60):
        async for message in messages:
            if isinstance(message, kind):
                return message
    raise AssertionError(f"the connection ended before a {kind.__name__}")


async def test_a_client_joins_is_corrected_and_is_told_of_the_shutdown(server):
    async with serve(server, port=0) as port:
        messages, writer = await connect(port, "ada")
        joined = await next_of(messages, m.Change)
        for byte in encode(m.Move(0, 0, 0, 9000, 1000, 0, joined.number)):
            writer.write(bytes([byte]))
        assert (await next_of(messages, m.Change)).measured == 8000
    assert (await next_of(messages, m.Bye)).reason == "shutdown"
    assert server.zones == {}
    writer.close()


def logged(caplog, event):
    return [record.fields for record in caplog.records if getattr(record, "event", "") == event]


class Crowd(Stage):
    """Players in sight of each other, on socket pairs, which deliver within the tick."""

    def __init__(self, game_map, names, **settings):
        super().__init__(game_map, **settings)
        self.sockets, self.ends = service.direct_sockets(self.server), {}
        for name in names:
            self.ends[name], served = socket.socketpair()
            adopt(self.sockets, self.server, served)
            self.ends[name].setblocking(False)
            self.ends[name].sendall(encode(m.Hello(1)) + encode(m.Join(name, "", (1000, 1000))))

    def fidget(self):
        """For one tick, everybody heads for a new point."""
        move = m.Move(1, 0, 0, 1000 + self.world.tick % 2 * 100, 1000, self.now_ms)
        for name, player in self.server.players.items():
            if player.link:
                self.ends[name].sendall(encode(move))
        self.sockets.poll_players()
        self.sockets.poll_newcomers()
        self.tick()
        self.sockets.flush()

    def read(self, name):
        with contextlib.suppress(BlockingIOError):
            return self.ends[name].recv(1 << 20)
        return b""

    def close(self):
        self.sockets.close()
        for end in self.ends.values():
            end.close()


@pytest.mark.skipif(not SOCKET_KERNELS_WORK, reason="needs Linux and the JIT")
async def test_scenario_26_one_of_a_hundred_stops_reading_and_costs_only_its_limit(
    tmp_path, caplog
):
    caplog.set_level(logging.INFO, "truestep.server")
    limit, keen = 1 << 17, [f"keen{number}" for number in range(99)]
    crowd = Crowd(open_map(tmp_path), ["deaf", *keen], unsent_bytes_max=limit)

    def serve_the_keen():
        """Each has this very tick's news, whole. Returns the memory that Python holds."""
        crowd.fidget()
        for name in keen:
            (frame,) = FrameSplitter(1 << 20).feed(crowd.read(name))
            assert decode_server(frame).time_ms == crowd.now_ms
        # Each kernel call leaves a name in the interpreter's own cache, until that is full.
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
        return tracemalloc.get_traced_memory()[0]

    with contextlib.closing(crowd), contextlib.ExitStack() as stack:
        for _ in range(25):
            crowd.fidget()
            assert [name for name in crowd.ends if crowd.read(name)]
        assert len(crowd.server.players) == 100
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        start = most = serve_the_keen()
        while not crowd.server.drops:
            most = max(most, serve_the_keen())
            assert most - start < 1.5 * limit and crowd.world.tick < 1000
        assert most - start > 0.9 * limit
        assert max(serve_the_keen() for _ in range(50)) - start < limit / 4
        assert sorted(crowd.server.players) == sorted(keen)
        assert crowd.server.drops == {"slow_reader": 1}
        (line,) = logged(caplog, "dropped")
        assert (line["player"], line["reason"]) == ("deaf", "slow_reader")
        assert str(limit) in line["detail"]
        while crowd.ends["deaf"].recv(1 << 20):  # this raises unless the server has hung up
            pass


async def test_scenario_26_the_event_loops_sockets_drop_a_slow_reader_too(server, monkeypatch):
    monkeypatch.setattr(service, "direct_sockets", lambda _server: None)
    monkeypatch.setattr(stream, "CLOSE_WAIT_S", 0)

    class Chatter(Plugin):
        def before_tick(self, zone):
            for player in zone.players.values():
                if player.link:
                    player.link.send_game_message("noise", bytes(8000))

    server.zones["main"].add_plugin(Chatter())
    async with serve(server, port=0) as port:
        with socket.socket() as deaf:
            deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            deaf.connect(("127.0.0.1", port))
            deaf.sendall(encode(m.Hello(1)) + encode(m.Join("deaf")))
            messages, writer = await connect(port, "keen")
            for _ in range(200):
                await next_of(messages, m.GameMessage)
            assert server.drops == {"slow_reader": 1}
            assert list(server.players) == ["keen"]
            writer.close()


async def test_a_port_in_use_is_a_clear_error(server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"cannot listen on 127.0.0.1:{port}"):
            async with serve(server, port=port):
                pass


async def test_a_failure_in_the_tick_ends_the_service(server):
    server.tick = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        async with serve(server, port=0):
            await asyncio.Event().wait()


def test_scenario_27_oversleeping_does_not_drift_and_catching_up_is_bounded():
    pacer, now_ms, ticks = Pacer(25, 0), 0, 0
    while (now_ms := max(now_ms, pacer.due_ms) + 5) < 3_600_000:
        assert pacer.begin_tick(now_ms) == 0
        ticks += 1
    assert abs(ticks - 90_000) <= 1
    now_ms += 10_000
    skipped = []
    while pacer.due_ms <= now_ms:
        skipped.append(pacer.begin_tick(now_ms))
    assert skipped == [250 - CATCH_UP_TICKS_MAX] + [0] * CATCH_UP_TICKS_MAX


async def test_scenario_27_the_loop_reports_a_stall_and_never_stretches_a_step(
    tmp_path, monkeypatch, caplog
):
    stage, ticks = Stage(open_map(tmp_path)), []
    walker = stage.world.new_id()
    stage.commands.spawn(walker, 1000, 1000)
    stage.commands.go(walker, 25_000, 1000)

    async def oversleep(seconds):
        if len(ticks) == 500:
            raise asyncio.CancelledError
        stage.now_ms += round(seconds * 1000) + (5 if seconds else 0) + 10_000 * (len(ticks) == 250)

    class Watch(Plugin):
        def after_tick(self, zone, tick):
            ticks.append((stage.now_ms, zone.world.actor(walker).x))

    stage.zone.add_plugin(Watch())
    monkeypatch.setattr(ticking, "_precise_ms", lambda: stage.now_ms)
    monkeypatch.setattr(ticking, "asyncio", SimpleNamespace(sleep=oversleep))
    with pytest.raises(asyncio.CancelledError):
        await ticking.run_ticks(stage.server)
    times, places = zip(*ticks, strict=True)
    skipped = 250 - CATCH_UP_TICKS_MAX
    assert (times[249], times[-1]) == (249 * 40 + 5, (499 + skipped) * 40 + 5)
    assert times.count(times[250]) == 1 + CATCH_UP_TICKS_MAX
    assert logged(caplog, "overrun") == [{"ticks_skipped": skipped}]
    assert stage.server.figures()["ticks_skipped"] == skipped
    assert places == tuple(range(1018, 1018 + 500 * 18, 18))
