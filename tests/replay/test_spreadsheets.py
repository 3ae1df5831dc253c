"""Players' text stays text in an exported table, however a spreadsheet splits it."""

import csv
import io
import json

import pytest
from recordings import demo_map, replay

from truestep.lab.check.exact_checking import check_exact_trace
from truestep.replay import Recorder
from truestep.replay.tools.exact_trace import ExactTrace
from truestep.sim import Commands, Kind, Spawn, Trait, World

NAMES = [f"x{mark}=1+1" for mark in ";,| :"] + ['x;"=1+1', "x;'=1+1", " @A1", "x;-A1", "a;b"]
TABLES = ["commands", "events", "positions", "notes"]


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    path, world, commands = (
        tmp_path_factory.mktemp("named") / "a.tsr",
        World(demo_map()),
        Commands(),
    )
    for actor, name in enumerate(NAMES, 1):
        spawn = Spawn(kind=Kind.PLAYER, name=name, traits=Trait.CLIENT)
        commands.spawn(actor, *demo_map().spawn_cm, spawn)
    with Recorder(path, world, demo_map(), zone="z;=1+1") as recorder:
        recorder.record(world.step(commands))
        recorder.note("n;=1+1\t=1\r=1\n=1", {name: name for name in NAMES} | {"number": -1})
        for _ in range(25):
            recorder.record(world.step())
    return path


def exported(named, *options):
    status, text, errors = replay("export", named, *options)
    assert status == 0, errors
    return text


@pytest.mark.parametrize(
    "options", [*(("--table", name) for name in TABLES), ("--format", "trace")]
)
def test_no_separator_makes_a_formula_of_a_name(named, options):
    text = exported(named, *options)
    assert "1+1" in text
    for separator in ",;\t| :":
        for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, quoting=quoting)
            cells = {cell.lstrip('" ') for row in rows for cell in row}
            assert not [cell for cell in cells if cell.startswith(("=", "+", "@", "-A"))]


def test_a_name_with_another_separator_is_quoted_and_a_note_keeps_its_value(named):
    assert ',"a;b",' in exported(named)
    (row,) = csv.DictReader(io.StringIO(exported(named, "--table", "notes")))
    value = json.loads(row["detail"].removeprefix("value="))
    assert value == {name: name for name in NAMES} | {"number": -1}


@pytest.mark.parametrize("player", [None, *NAMES])
def test_a_trace_reads_back_to_the_same_names(named, tmp_path, player):
    path = tmp_path / "trace.csv"
    exported(named, "--format", "trace", "-o", path, *(["--player", player] if player else []))
    trace = ExactTrace.open(path)
    assert trace.header.zone == "z;=1+1"
    assert list(check_exact_trace(trace, demo_map())) == ([player] if player else NAMES)


def test_a_trace_of_the_first_release_still_names_its_player(named, tmp_path):
    text = exported(named, "--format", "trace", "--player", "x;=1+1")
    (path := tmp_path / "trace.csv").write_text(text.replace("x;'=1+1", "x;=1+1"))
    assert list(check_exact_trace(ExactTrace.open(path), demo_map())) == ["x;=1+1"]
