"""No tick waits for the compiler. The play runs in a new process, where no kernel is loaded yet."""

import subprocess
import sys
from pathlib import Path

PLAY = """
import sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from classic_stage import ClassicStage
from grids import open_map
from truestep.kernel.jit.dispatcher import Kernel
from truestep.protocol import messages
from truestep.sim import Platform

stage = ClassicStage(open_map(Path(sys.argv[2]), 1, 1), player_model="choice")
load = Kernel.compile
Kernel.compile = lambda k: (k.overloads or print(k.symbol), load(k))[1]

stage.commands.add_platform(1, Platform(at=(5000, 5000, 20), route=(500, 0, 0), travel_ms=90_000))
classic = stage.enter("ann", (5000, 5500))
for place in ((5000, 5000), None):
    native = stage.join("bob", place, ("acks", "terrain", "platformer", "wants-platformer"))
    stage.commands.knock_back(classic.id, 100, 0)
    stage.tick(80)
    assert stage.world.actor(native.actor).body.platform == 1
    native.connection.drop("left")
    stage.tick(10)
checker = stage.join("cyd", (5000, 5200), ("acks", "exact", "checksums"))
checker.send(messages.Checksum(0, checker.last(messages.Change).number))
stage.tick()
assert checker.all(messages.Desync)
print("played")
stage.map.water_height(1, 1)  # which shows that a late one is noticed
"""


def test_classic_and_platformer_play_loads_no_kernel(tmp_path):
    support = Path(__file__).parents[1] / "support"
    command = [sys.executable, "-c", PLAY, support, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.stdout.split() == ["played", "truestep.maps.query.ground.water_z_sub"], done.stderr


QUERIES = """
from truestep.game import Game
from truestep.kernel.jit.dispatcher import Kernel
from truestep.maps import load_map
from truestep.sim import World

demo = load_map()
x, y = demo.spawn_cm
Game(World(demo), lambda game: None)
load = Kernel.compile
Kernel.compile = lambda k: (k.overloads or print(k.symbol), load(k))[1]

for query in "height normal attribute blocked inside_shape water_depth nearest_free".split():
    getattr(demo, query)(x, y)
demo.blocked(x, y, grid_only=True)
demo.fishing_spot(x, y, 0)
demo.pick((x, y, 90_000), (0, 0.1, -1))
for query in (demo.can_walk, demo.find_path, demo.line_of_sight):
    query((x, y), (x + 5000, y))
print("asked")
"""


def test_a_game_has_the_map_queries_loaded_before_its_first_tick():
    command = [sys.executable, "-c", QUERIES]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.stdout.split() == ["asked"], done.stderr
