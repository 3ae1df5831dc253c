"""`replay suspects` and `explain` on an evening in two zones, and on traces and captures."""

import csv
import io
import json
import math
import shlex
import shutil

import pytest
from captures import tcp_of, write_capture
from classic_stage import ClassicStage
from commandline import truestep_json
from grids import write_map
from recordings import START_UTC_MS, refusal_of, replay, replay_json

from truestep.cli.replay.files import Maps, choose
from truestep.maps import load_map
from truestep.replay import Recorder
from truestep.sim import Commands, Func, Gate, Kind, Move, Rules, Spawn, Trait, World

CHEAT = "-eve's $(x)"
EXACT = Trait.CLIENT | Trait.ACKS | Trait.EXACT


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return write_map(tmp_path_factory.mktemp("flat"))


def record(folder, game_map, zone, start_s, script, frozen=range(0)):
    """A script has times, each with what adds a command. No tick is taken while ``frozen``."""
    world, commands = World(game_map, Rules(tick_hz=10)), Commands()
    script = sorted(script, key=lambda row: row[0])

    def utc_ms():
        return START_UTC_MS + 1000 * start_s + world.now_ms

    with Recorder(f"{folder}/", world, game_map, zone=zone, utc_ms=utc_ms) as recorder:
        for now_ms in range(100, script[-1][0] + 200, 100):
            while script and script[0][0] <= now_ms:
                commands.arrival_ms, add = script.pop(0)
                add(commands)
            if now_ms not in frozen:
                recorder.record(world.step(commands, now_ms))


def runner(actor, name, seconds, pace=1.0, held=range(0), traits=Trait.CLIENT):
    """It runs east. What it sends while ``held`` arrives when that ends."""
    y, spawn = 1_000 * actor, Spawn(kind=Kind.PLAYER, name=name, traits=traits)
    yield 0, lambda commands: commands.spawn(actor, 1_000, y, spawn)
    for ms in range(200, seconds * 1000, 300):
        x = int(1_000 + (ms - 200) * 0.45 * pace)
        move = Move(Func.MOVE, 18, x + 300, y, ms, *((1, x, y) if traits == EXACT else ()))
        yield held.stop if ms in held else ms, lambda c, move=move: c.packet(actor, move)


def jump(actor, at_ms):
    return at_ms, lambda c: c.packet(actor, Move(Func.WAIT, 0, 20_000, 20_000, at_ms))


@pytest.fixture(scope="module")
def evening(tmp_path_factory, flat):
    """The cheat is 5% too fast for 45 s in each zone. In the second, another has its first id."""
    folder, game_map = tmp_path_factory.mktemp("evening"), load_map(flat)
    town = [
        *runner(1, CHEAT, 45, 1.05),
        *runner(2, "laggard", 20, held=range(10_000, 17_000)),
        *runner(3, "stunned", 12, held=range(10_000, 11_900), traits=EXACT),
        (11_000, lambda commands: commands.apply_gate(3, Gate.SLEEP, 20)),
        *runner(4, "jumper", 1),
        jump(4, 2_000),
        *runner(5, "pushed", 12, held=range(10_000, 11_900), traits=EXACT),
        (11_000, lambda commands: commands.knock_back(5, 0, 200, 5)),
    ]
    record(folder, game_map, "town", 0, town)
    cave = [*runner(1, "ann", 45), *runner(2, CHEAT, 45, 1.05), *runner(3, "jumper", 1)]
    record(folder, game_map, "cave", 60, [*cave, jump(3, 2_000)])
    return folder


def test_suspects_ranks_people_over_all_zones_and_leaves_lag_out(evening):
    cheat, jumper = replay_json("suspects", evening, status=1)["players"]
    assert (cheat["name"], cheat["violations"]) == (CHEAT, 0)
    assert [finding["kind"] for finding in cheat["findings"]] == ["speed"]
    assert (jumper["name"], jumper["violations"]) == ("jumper", 2)
    assert (jumper["findings"][0]["zone"], jumper["findings"][0]["tick"]) == ("town", 20)
    assert replay_json("explain", evening, "--player", "laggard")["refusal_count"] > 0


def test_suspects_keeps_to_a_span_or_a_zone(evening):
    for options in (("--from", "17:47:30Z"), ("--zone", "cave")):
        players = replay_json("suspects", evening, *options, status=1)["players"]
        assert [(each["name"], each["violations"]) for each in players] == [("jumper", 1)]
    assert replay("suspects", evening, "--from", 100, "--to", 200)[:2] == (
        0,
        "Nobody is under suspicion.\n",
    )


def test_a_data_folder_stands_for_its_zones_and_its_instances(flat, tmp_path):
    script, recordings = [*runner(1, "jumper", 1), jump(1, 2_000)], tmp_path / "recordings"
    record(recordings, load_map(flat), "town", 0, script)
    record(recordings / "instances/crypt~1", load_map(flat), "crypt~1", 10, script)
    assert replay_json("suspects", tmp_path, status=1)["players"][0]["violations"] == 2
    report = replay_json("explain", tmp_path, "--player", "jumper", "--zone", "crypt~1")
    assert [one["zone"] for one in report["refusals"]] == ["crypt~1"]
    assert replay_json("follow", tmp_path)["ok"]


def test_a_file_that_the_server_deletes_meanwhile_is_passed_over(evening, tmp_path, capsys):
    chosen = choose(shutil.copytree(evening, tmp_path / "copy"), None)
    (tmp_path / "copy/cave.000001.tsr").unlink()
    zones = [replayer.recording.header.zone for replayer, _ in Maps(None, None).each(chosen)]
    assert zones == ["town"] and "cave.000001.tsr has been deleted" in capsys.readouterr().err


def test_the_command_of_a_finding_shows_its_moment(evening):
    out = replay("suspects", evening)[1]
    view, explain = (
        shlex.split(line.partition(": truestep replay ")[2])
        for line in out.splitlines()
        if ": truestep" in line
    )
    assert "too_fast, a violation" in replay(*explain)[1]
    assert view[0] == "view"
    assert json.loads(replay("explain", *view[1:], "--json")[1])["packets"] > 10


def test_suspects_reads_an_exported_trace(evening, tmp_path):
    trace = tmp_path / "town.csv"
    replay_json("export", evening, "--zone", "town", "--format", "trace", "-o", trace)
    [jumper] = replay_json("suspects", trace, status=1)["players"]
    assert ",wait,20000,20000," in trace.read_text().splitlines()[jumper["findings"][0]["line"] - 1]
    assert "are for recordings" in refusal_of("suspects", trace, "--from", "21:14")


def test_suspects_reads_a_capture(flat, tmp_path):
    stage = ClassicStage(load_map(flat), rules=Rules(enforce=False))
    client = stage.enter("ann", (1_000, 1_000))
    for heading in (0, 180):
        stage.run(client, heading, 40, speed_cm_s=475)
    capture = write_capture(tmp_path / "play.pcap", tcp_of(client.line.log))
    [ann] = replay_json("suspects", capture, "--map", flat, status=1)["players"]
    assert ann["findings"][0]["kind"] == "speed" and "frame " in ann["findings"][0]["where"]


def test_the_sample_traces_name_every_cheat_and_no_honest_player(samples):
    expected = json.loads((samples / "traces/expected.json").read_text())["cheats"]
    options = "--map", samples / "client/maps/metin2_map_a1"
    assert replay_json("suspects", samples / "traces/honest.csv", *options) == {"players": []}
    found = truestep_json("replay", "suspects", samples / "traces/cheats.csv", *options, status=1)
    assert {each["name"] for each in found["players"]} == expected.keys()


def test_explain_says_that_nothing_arrived_and_where(evening):
    out = replay("explain", evening, "--player", "laggard", "--from", 169)[1]
    assert " in town, tick 170: lag" in out
    assert "Nothing arrived for 7.2 s. Then 24 packets came at once, the first 6.9 s late." in out
    incident = replay_json("explain", evening, "--player", "laggard")["refusals"][0]
    held_ms = incident["packet"]["arrival_ms"] - incident["packet"]["arguments"]["time_ms"]
    assert held_ms >= 300 and abs(incident["lateness_ms"] - held_ms) < 20


def test_explain_takes_no_rest_for_a_stall_and_orders_zones_by_time(evening):
    report = replay_json("explain", evening, "--player", "jumper")
    assert [(one["zone"], one["stall"]) for one in report["refusals"]] == [
        ("town", None),
        ("cave", None),
    ]


def test_explain_owns_up_to_a_stall_of_the_server(flat, tmp_path):
    script = [*runner(1, "ann", 8, held=range(5_000, 8_000)), jump(1, 8_100)]
    record(tmp_path, load_map(flat), "town", 0, script, frozen=range(5_000, 8_000))
    assert (
        "server itself stood still for 3.1 s" in replay("explain", tmp_path, "--player", "ann")[1]
    )


@pytest.mark.parametrize(
    ("name", "y", "cause"),
    [("stunned", 3_000, "apply_gate gate=sleep"), ("pushed", 5_000, "knock_back dx=0 dy=200")],
)
def test_explain_shows_the_pull_back_that_came_with_a_stun_or_a_push(evening, name, y, cause):
    report = replay_json("explain", evening, "--player", name)
    [pull_back] = report["pull_backs"]
    assert report["refusal_count"] == 0 and pull_back["client"] == [6_265, y]
    assert pull_back["distance_cm"] == round(math.dist((6_265, y), pull_back["put_at"])) > 500
    out = replay("explain", evening, "--player", name)[1]
    assert f"pulled back by {cause}" in out and "Nothing arrived for 2.1 s" in out


def test_exports_name_the_zone(evening):
    rows = csv.DictReader(io.StringIO(replay("export", evening, "--player", "jumper")[1]))
    assert {row["zone"] for row in rows} == {"town", "cave"}
    lines = replay("export", evening, "--table", "events", "--format", "jsonl")[1].splitlines()
    assert {json.loads(line)["zone"] for line in lines} == {"town", "cave"}
