"""Nothing about a hidden actor reaches a client, judged by the bytes that each wire carries."""

import asyncio
import contextlib

import aiohttp
import pytest
from classic_stage import ClassicStage
from games import heard
from grids import open_map

from truestep.game import Hit, Joined, Model, host_game
from truestep.protocol import encode
from truestep.protocol import messages as m
from truestep.server.replication.sight import Sight
from truestep.server.service import Service, stream_protocol
from truestep.server.transport.websocket import websocket_protocol
from truestep.sim import Func

SECRET = "Shadowfax"
END = encode(m.GameMessage("the end"))
OFFERS = ["acks", "exact", "platformer", "props"]


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"))


def misbehave(stage, game, rogue):
    """All that a player and a monster can show to others, under a name that nobody should read."""
    me, ghost = game.actor(rogue.id), game.spawn(5_100, 5_100, name=SECRET, model=Model.PLATFORMER)
    ghost.hidden, ghost.layers = me.hidden, me.layers
    deeds = [
        lambda: stage.run(rogue, 90, 0.4),
        lambda: rogue.move(Func.ATTACK, rogue.x, rogue.y),
        lambda: rogue.say(SECRET.encode()),
        lambda: me.set_look(weapon=7, mount=20_101),
        lambda: me.props.update(title=SECRET),
        lambda: me.broadcast("shout", SECRET),
        lambda: me.knock_back(-100, 0, 5),
        lambda: me.rename(SECRET.upper()),
        lambda: ghost.steer(1, 0, jump=True),
        ghost.act,
        ghost.remove,
        me.remove,
    ]
    for deed in deeds:
        deed()
        stage.tick(3)


def conceal(game, name, value):
    @game.on(Joined)
    def hide(event):
        if event.actor.name == SECRET:
            setattr(event.actor, name, value)


def plant(monkeypatch, leak):
    """Views that wait for the world's next tick, or chat and blows that ask nobody."""
    if leak:
        monkeypatch.setattr(Sight, leak, lambda *_: True)


CASES = [("hidden", True, None), ("layers", {1}, None), ("hidden", True, "foresee")]
CASES += [("hidden", True, "allows")]


@pytest.mark.parametrize(("name", "value", "leak"), CASES)
def test_a_classic_client_is_sent_not_one_byte(field, monkeypatch, name, value, leak):
    stage = ClassicStage(field)
    game = host_game(stage.server, stage.zone)
    conceal(game, name, value)
    plant(monkeypatch, leak)
    ann = stage.enter("ann", (5_000, 5_000))
    ann.line.log.clear()
    misbehave(stage, game, stage.enter(SECRET, (5_100, 5_000)))
    assert any(data for *_, data in ann.line.log) == bool(leak)
    assert any(packet.kind in ("info", "chat") for packet in ann.drain()) == bool(leak)


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.002)


@contextlib.asynccontextmanager
async def native_wires(stage):
    """Gives a function for all that a TCP and a WebSocket client were sent since its last call."""
    service = Service(stage.server, "127.0.0.1")
    async with service.running(), aiohttp.ClientSession() as session:
        tcp = await service.listen(stream_protocol(stage.server, stage.server.connect), 0)
        web = await service.listen(websocket_protocol(stage.server), 0)
        for listener in (tcp, web):
            service.spawn(listener.accept_forever())
        reader, writer = await asyncio.open_connection("127.0.0.1", tcp.port)
        socket = await session.ws_connect(f"ws://127.0.0.1:{web.port}/")
        hello = encode(m.Hello(1, OFFERS))
        writer.write(hello + encode(m.Join("tcp", "", (5_000, 5_000))))
        await socket.send_bytes(hello + encode(m.Join("web", "", (5_000, 5_000))))
        await until(lambda: len(stage.server.players) == 2)

        async def sent():
            for name in ("tcp", "web"):
                stage.server.players[name].link.send(END)
            stage.tick()
            by_web = b""
            while not by_web.endswith(END):
                by_web += await socket.receive_bytes(timeout=20)
            return [data.removesuffix(END) for data in (await reader.readuntil(END), by_web)]

        yield sent
        writer.close()


@pytest.mark.parametrize(("name", "value", "leak"), CASES)
async def test_native_clients_are_sent_not_one_byte(field, monkeypatch, name, value, leak):
    stage = ClassicStage(field)
    game = host_game(stage.server, stage.zone)
    conceal(game, name, value)
    plant(monkeypatch, leak)
    async with native_wires(stage) as sent:
        stage.tick(5)
        assert all(await sent())
        misbehave(stage, game, stage.enter(SECRET, (5_100, 5_000)))
        for data in await sent():
            assert bool(data) == (SECRET.encode() in data) == bool(leak)


@pytest.mark.parametrize("leak", [False, True])
def test_a_hidden_player_cannot_be_hit_and_is_not_named_when_it_hits(field, leak):
    stage = ClassicStage(field)
    game = host_game(stage.server, stage.zone)
    conceal(game, "hidden", not leak)
    hits, wolf = heard(game, Hit), game.spawn(5_000, 5_100)
    ann, rogue = stage.enter("ann", (5_000, 5_000)), stage.enter(SECRET, (5_100, 5_000))
    ann.drain(), rogue.drain()
    for victim in (wolf.id, ann.id):
        rogue.hit(victim)
    stage.tick(2)
    assert [packet.owner for packet in ann.drain()] == [rogue.id] * 2 * bool(leak)
    assert [packet.owner for packet in rogue.drain()] == [rogue.id] * 2
    ann.hit(rogue.id)
    ann.report_push((rogue.id, 5_300, 5_000))
    stage.tick(2)
    assert (len(hits), stage.place(rogue) == (5_100, 5_000)) == ((3, False) if leak else (2, True))
