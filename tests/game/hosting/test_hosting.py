"""A game inside a server: messages, players, warps, recording and the command line."""

import asyncio
import signal
import subprocess

from commandline import COMMAND, truestep
from games import EXAMPLES, heard
from wires import Peer, Stage

from truestep.game import Attacked, Joined, Left, Message, host_game
from truestep.maps import load_map
from truestep.protocol import FrameSplitter, decode_server, encode
from truestep.protocol import messages as m
from truestep.server import Server, serve
from truestep.sim import Cause, Func


def echo(game):
    game.on(Message, "ping")(lambda event: event.actor.send("pong", [event.actor.name, event.data]))


async def converse(port, *sent):
    """Join over TCP, send some messages, and return the first game message that comes."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    splitter = FrameSplitter(1 << 22)
    writer.write(b"".join(map(encode, [m.Hello(1), *sent])))
    try:
        while data := await asyncio.wait_for(reader.read(65536), 60):
            for message in map(decode_server, splitter.feed(data)):
                if isinstance(message, m.GameMessage):
                    return message
    finally:
        writer.close()


def test_a_message_sent_with_the_join_is_answered(ground):
    stage = Stage(ground)
    host_game(stage.server, stage.zone, echo)
    other, peer = stage.join("bo"), Peer(stage)
    peer.send(m.Hello(1), m.Join("ada"), m.GameMessage("ping", {"n": 1}))
    stage.tick()
    assert peer.all(m.GameMessage) == [m.GameMessage("pong", ["ada", {"n": 1}])]
    assert not other.all(m.GameMessage)


def test_a_session_is_seen_from_join_to_leave(ground):
    stage = Stage(ground)
    game = host_game(stage.server, stage.zone)
    events = heard(game, Joined, Attacked, Left)
    stage.join("ada", (1000, 1000))
    peer, (ada,) = stage.join("ada"), game.players
    ada.knock_back(100, 0)
    stage.tick()
    assert peer.last(m.Change).cause == Cause.PUSH
    peer.move(1100, 1000, func=Func.COMBO)
    peer.send(m.Leave())
    stage.tick(3)
    assert [type(event) for event in events] == [Joined, Joined, Attacked, Left]
    assert {event.actor for event in events} == {ada} and events[1].resumed
    assert (ada.name, ada.position, game.errors) == ("ada", (1100, 1000), 0)


def test_a_player_that_the_game_removes_is_disconnected(ground):
    stage = Stage(ground)
    host_game(stage.server, stage.zone).on(Joined)(lambda event: event.actor.remove())
    peer = stage.join("ada")
    stage.tick()
    assert peer.closed and not stage.server.players


def test_a_warp_takes_a_player_from_one_game_to_another(ground):
    stage = Stage(ground)
    stage.server.add_zone("cave", ground)
    town, cave = (host_game(stage.server, zone) for zone in stage.server.zones.values())
    town.on(Joined)(lambda event: event.actor.warp("cave", (700.5, 800)))
    stage.join("ada")
    stage.tick(4)
    assert (town.players, cave.zone, cave.players[0].position) == ([], "cave", (700, 800))


async def test_a_game_runs_inside_the_developers_own_program(ground):
    server = Server()
    game = host_game(server, server.add_zone("main", ground), echo)
    async with serve(server, port=0) as port:
        wolf = game.spawn(1000, 1000)
        answer = await converse(port, m.Join("ada"), m.GameMessage("ping", 5))
    assert answer == m.GameMessage("pong", ["ada", 5]) and wolf.view().state == "ground.idle"


async def test_serve_runs_a_games_file():
    x, y = load_map().spawn_cm
    command = [*COMMAND, "serve", "--port", "0", "--game", EXAMPLES / "locked_door.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = int(process.stdout.readline().split()[-1].rpartition(":")[2])
            answer = await converse(port, m.Join("ada", "", (x + 500, y)))
        finally:
            process.send_signal(signal.SIGINT)
    assert answer == m.GameMessage("notice", "It is locked.") and process.returncode == 0


def test_serve_names_the_line_of_a_mistake(tmp_path):
    (tmp_path / "mine.py").write_text("def setup(game):\n    game.on(Jioned)\n")
    result = truestep("serve", "--port", "0", "--game", tmp_path / "mine.py")
    assert result.returncode == 2 and "line 2: NameError" in " ".join(result.stderr.split())
