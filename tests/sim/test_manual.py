"""The movement page says what the code does."""

import re
from pathlib import Path

from grids import map_from_rows
from worlds import Bench

from truestep.sim import GAITS
from truestep.sim.status.gates import GATE_TABLE

PAGE = (Path(__file__).parents[2] / "docs/concepts/movement.md").read_text()


def test_the_example_runs():
    (block,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(block, {})


def test_the_gates_and_gaits_are_those_of_the_code():
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \|(.*)\|(.*)\|$", PAGE, re.MULTILINE)
    words = re.compile(r"\w+").findall
    assert [
        (int(bit), name, words(blocks), words(clears)) for bit, name, blocks, clears in rows
    ] == [
        (gate, gate.name.lower(), words(rule.blocks), words(rule.clears))
        for gate, rule in GATE_TABLE.items()
    ]
    for name, gait in GAITS.items():
        speeds = rf"\| {gait.run.speed_cm_s:,.0f} \| {gait.walk.speed_cm_s:,.0f} \|"
        assert re.search(rf"`{name}`[^|]*{speeds}", PAGE)


def test_the_step_vectors_hold(tmp_path):
    ground = map_from_rows(tmp_path, ["", "", "...#", "...#", "..#"])
    rows = re.findall(r"^\| (\d+, \d+ \|.*) \| (yes|no) \|$", PAGE, re.MULTILINE)
    assert len(rows) == 7
    for numbers, moving in rows:
        x, y, to_x, to_y, speed, ticks, *end = map(int, re.findall(r"\d+", numbers))
        bench = Bench(ground)
        actor = bench.spawn(x, y)
        bench.commands.set_speed(actor, speed * 100 // (450 * 256))
        bench.commands.go(actor, to_x, to_y)
        bench.step(ticks)
        actors = bench.world.state.actors
        assert [actors.x_sub[actor], actors.y_sub[actor]] == end
        assert actors.has_goal[actor] == (moving == "yes")
