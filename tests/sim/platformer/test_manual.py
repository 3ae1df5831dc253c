"""The platformer's page says what the code does, and the step repeats exactly."""

import os
import re
import subprocess
import sys
from pathlib import Path

import msgspec
from bodies import Runner
from grids import open_map
from scenes import write_cluttered_scene

from truestep.protocol import decode_client, encode, messages
from truestep.server.intake import Intake
from truestep.sim import PlatformerRules
from truestep.sim.codes import CommandKind
from truestep.sim.platformer.views import BODY_FIELDS, PLATFORM_FIELDS, body_words

DOCS = Path(__file__).parents[3] / "docs"
PAGE = "".join(
    (DOCS / folder / "platformer.md").read_text("utf-8")
    for folder in ("concepts", "reference/clients")
)


def test_the_pages_programs_run():
    programs, names = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL), {}
    assert len(programs) == 2
    for program in programs:
        exec(program, names)


def test_the_page_has_every_setting_and_field():
    for name, value in msgspec.structs.asdict(PlatformerRules()).items():
        shown = f"{value} |" if type(value) in (int, float) else ""
        assert f"| `{name}` | {shown}" in PAGE
    assert f"`{', '.join(BODY_FIELDS)}`" in PAGE and f"`id, {', '.join(PLATFORM_FIELDS)}`" in PAGE


def test_the_step_vectors_hold(tmp_path):
    runner = Runner(open_map(tmp_path), 5000, 5000)
    rows = re.findall(r"^\| (-?\d+, -?\d+) \| (yes|no) \| (.*) \|$", PAGE, re.MULTILINE)
    assert len(rows) == 8
    for stick, jump, rest in rows:
        x, y, beats, *expected = map(int, re.findall(r"-?\d+", f"{stick} {rest}"))
        runner.run(beats, x / 1000, y / 1000, jump == "yes")
        words = body_words(runner.world.state, runner.actor)
        assert [*words[1:4], *words[5:8], words[4]] == expected


def test_the_input_vector_is_read_alike_by_both_readers():
    ((text, digits),) = re.findall(r"^\| `(Input\(.*\))` \| `([0-9a-f ]+)` \|$", PAGE, re.MULTILINE)
    message, frame, intake = eval(text, vars(messages)), bytes.fromhex(digits), Intake()
    assert encode(message) == frame and decode_client(frame) == message
    intake.add(frame, 7, 1234)
    intake.add(bytes([len(frame) - 5]) + frame[1:-1], 8, 1234)
    rows, malformed = intake.take()
    assert rows.tolist() == [[CommandKind.INPUT, 7, 1234, *msgspec.structs.astuple(message), 0]]
    assert list(malformed) == [8]


ROMP = """
import random, sys
from truestep.maps import load_map
from truestep.sim import Commands, Kind, Model, Platform, Spawn, World

ground, commands, dice = load_map(sys.argv[1]), Commands(), random.Random(1)
world = World(ground)
commands.spawn(9, 25_600, 25_000, Spawn(kind=Kind.STONE, radius_cm=200))
commands.add_platform(1, Platform(at=(25_000, 25_600, 90), size=(900, 900, 50), route=(900, 0, 90)))
for actor in range(1, 5):
    commands.spawn(actor, 24_000 + 600 * actor, 25_600)
    commands.set_model(actor, Model.PLATFORMER)
for tick in range(160):
    commands.steer(1 + tick % 4, dice.uniform(-1, 1), dice.uniform(-1, 1), dice.random() < 0.2)
    if tick % 31 == 0:
        commands.launch(dice.randint(1, 4), 900, -900, 400)
    if tick % 20 == 7 and len(sys.argv) > 2:
        snapshot, world = world.snapshot(), World(ground)
        world.restore(snapshot)
    world.step(commands)
assert all(world.actor(actor).body for actor in range(1, 5))
print(world.hash())
"""


def test_the_hash_is_the_same_with_the_jit_off_and_across_restores(tmp_path):
    command = [sys.executable, "-c", ROMP, write_cluttered_scene(tmp_path)]
    compiled = subprocess.check_output([*command, "restoring"])
    interpreted = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert int(compiled) == int(interpreted)
