"""Commands whose standard output cannot hold every player's name."""

import os

import pytest
from commandline import truestep
from grids import write_map
from recordings import demo_map

from truestep.replay import Recorder
from truestep.sim import Commands, Kind, Spawn, World

NAME = "Şahin"
NARROW = pytest.mark.parametrize("encoding", ["ascii", "cp1252"])


def run(encoding, *arguments):
    return truestep(*arguments, env={**os.environ, "PYTHONIOENCODING": encoding}, encoding="utf-8")


@NARROW
def test_a_table_escapes_what_it_cannot_print(tmp_path, encoding):
    trace = tmp_path / "trace.csv"
    trace.write_text(
        f"arrival_ms,player,event,x,y,rot,time_ms,value\n0,{NAME},join,9,9,0,,", "utf-8"
    )
    result = run(encoding, "check", trace, "--map", write_map(tmp_path))
    assert result.returncode == 0 and "\\u015eahin" in result.stdout


@NARROW
def test_an_export_to_standard_output_is_utf_8(tmp_path, encoding):
    world, commands = World(demo_map()), Commands()
    commands.spawn(world.new_id(), *demo_map().spawn_cm, Spawn(kind=Kind.PLAYER, name=NAME))
    with Recorder(tmp_path / "a.tsr", world, world.ground) as recorder:
        recorder.record(world.step(commands))
    assert NAME in run(encoding, "replay", "export", tmp_path / "a.tsr").stdout
