"""A recording of a game needs none of its code, and brings the game back after a crash."""

import shutil
import subprocess
import sys

import pytest
from games import EXAMPLES
from wires import Stage

from truestep.game import Gate, Ticked, host_game, load_setup
from truestep.maps import load_map
from truestep.replay import Recorder, recover, verify
from truestep.server import Plugin, Server
from truestep.sim import Func

REPLAY_ALONE = """
import sys
from truestep.replay import verify
result = verify(sys.argv[1], sync_test=True)
print(result.fault, result.ticks, [name for name in sys.modules if "truestep.game" in name])
"""


class Recording(Plugin):
    def __init__(self, path, zone, game):
        self.recorder = Recorder(path, zone.world, zone.map, game_state=game.save)
        zone.add_plugin(self)

    def after_tick(self, zone, tick):
        self.recorder.record(tick)


def fight(path, game_file):
    """Record a player who hurts the boss until it sings."""
    stage = Stage(load_map())
    game = host_game(stage.server, stage.zone, load_setup(game_file))
    recorder = Recording(path, stage.zone, game).recorder
    x, y = stage.zone.map.spawn_cm
    peer = stage.join("ada", (x, y + 800))
    stage.tick(60)
    for _ in range(5):
        peer.move(x, y + 800, func=Func.COMBO)
        stage.tick()
    assert game.data["boss"].machine.current == "enraged.singing"
    return stage, game, recorder


def test_a_game_replays_in_a_process_that_never_loads_it(tmp_path):
    game_file = shutil.copy(EXAMPLES / "boss.py", tmp_path)
    stage, game, recorder = fight(tmp_path / "fight", game_file)
    with recorder:
        stage.tick(20)
    assert game.players[0].has_gate(Gate.SLEEP)
    (tmp_path / "boss.py").unlink()
    command = [sys.executable, "-c", REPLAY_ALONE, recorder.path]
    assert subprocess.check_output(command, text=True, timeout=280) == "None 86 []\n"


def test_a_game_that_goes_behind_the_commands_is_found_out(tmp_path):
    stage, game, recorder = fight(tmp_path / "fight", EXAMPLES / "boss.py")

    @game.on(Ticked)
    def meddle(event):
        game.world.state.actors.race[1] = event.tick

    with recorder:
        stage.tick(3)
    assert verify(recorder.path).last_good_tick == 66


@pytest.mark.parametrize("ticks_before_crash", [0, 7])
def test_a_crash_loses_neither_the_phase_nor_the_orders_it_gave(tmp_path, ticks_before_crash):
    stage, game, recorder = fight(f"{tmp_path}/live/", EXAMPLES / "boss.py")
    with recorder:
        stage.tick(ticks_before_crash)
        recorder.flush()
        left_on_disk = shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    found = recover(left_on_disk, "main", stage.zone.map)
    server = Server(clock=lambda: stage.now_ms)
    zone = server.add_zone("main", found.world)
    again = host_game(server, zone, load_setup(EXAMPLES / "boss.py"), found.game_state)
    for tick in range(200):
        stage.tick()
        server.tick()
        assert again.world.hash() == game.world.hash()
        assert tick or again.players[0].has_gate(Gate.SLEEP)
    assert not found.clean and again.save() == game.save() and again.errors == 0
