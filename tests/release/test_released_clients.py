"""The first release's clients and tools, as processes, against this checkout's server."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import release
from nodes import Caller, Served, ask

from truestep.maps import load_map
from truestep.protocol import messages

PLAYERS = Path(__file__).with_name("players.py")
COURSE = PLAYERS.with_name("course.py")
SETTINGS = """
data = "data"
http.port = 0
server.timeout_ms = 200_000
classic.port = 0
server.player_model = "choice"

[[zones]]
name = "town"
warps = [{{ at = [{east}, {y}], radius_cm = 200, to = "cave", place = [{x}, {north}] }}]

[[zones]]
name = "cave"
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    x, y = load_map().spawn_cm
    file = tmp_path_factory.mktemp("server") / "truestep.toml"
    file.write_text(SETTINGS.format(x=x, y=y, east=x + 700, north=y - 500))
    with Served("--config", file) as served:
        served.data, served.spawn = file.with_name("data"), (x, y)
        yield served
        assert served.stop() == 0 and "Traceback" not in served.log, served.log


def counted(server, metric):
    metrics = ask(server.ports["http"], "/metrics")[1]
    return sum(map(float, re.findall(rf"^truestep_{metric}\b.* (\S+)$", metrics, re.MULTILINE)))


def start_here(*arguments):
    return subprocess.Popen([sys.executable, *map(str, arguments)], **release.PIPES, text=True)


def play_together(server, programs, start):
    """What each saw. The server must have taken their packets and checksums, and minded none."""
    names = "packets_total", "desyncs_total", "refusals_total"
    before = [counted(server, name) for name in names]
    running = [start(PLAYERS, program, server.port) for program in programs]
    try:
        reports = [json.loads(release.finish(process)) for process in running]
    finally:
        for process in running:
            process.kill()
    packets, *faults = (
        counted(server, name) - old for name, old in zip(names, before, strict=True)
    )
    assert (sum(seen["corrections"] for seen in reports), *faults) == (0, 0, 0), server.log
    return [seen | {"packets": packets} for seen in reports]


def play(server, program):
    return play_together(server, [program], release.start)[0]


def test_a_walker_predicts_exactly_and_is_seen_where_it_stands(server):
    seen = play(server, "walker")
    x, y = seen["start"]
    assert (seen["position"], seen["seen_as"]) == ([x - 600, y - 300], "ann") and seen["packets"]


def test_a_platformer_predicts_exactly(server):
    seen = play(server, "platformer")
    assert seen["position"][0] < seen["start"][0] - 300 and seen["packets"]


@pytest.mark.parametrize(
    ("client", "host", "rules"),
    [
        ("release", "today", 2),
        ("today", "today", 2),
        ("today", "today", 1),
        ("today", "release", 1),
    ],
)
def test_each_client_predicts_its_own_rules_exactly(tmp_path, client, host, rules):
    file = tmp_path / "truestep.toml"
    file.write_text(f'http.port = 0\nserver.player_model = "choice"\nrules.version = {rules}')
    start = release.start if client == "release" else start_here
    environment = release.ENVIRONMENT if host == "release" else None
    with Served("--config", file, "--game", COURSE, environment=environment) as server:
        corner, stairs, lift = play_together(server, ("corner", "stairs", "lift"), start)
    first_rules = client == "release" or rules == 1
    assert corner["position"] == ([30_100, 35_501] if first_rules else [28_700, 34_700])
    assert stairs["rewinds"] == lift["rewinds"] == 1  # on joining
    assert stairs["fell"] == first_rules
    assert (lift["jump_cm"] < 60) if first_rules else (110 < lift["jump_cm"] < 119)


def test_streamed_terrain_is_what_the_release_compiles(server):
    seen = play(server, "terrain")
    assert seen["same"] and seen["blocked"] > 0


def test_a_walker_follows_a_warp(server):
    seen, (x, y) = play(server, "warp"), server.spawn
    assert (seen["zone"], seen["arrival"], seen["position"]) == ("cave", [x, y - 500], [x, y - 300])


def test_the_admin_command_gives_its_orders(server):
    def admin(*order):
        return release.truestep_json("admin", *order, "--data", server.data)

    x, y = server.spawn
    with Caller(server.port) as caller:
        caller.join("fay")
        assert [zone["name"] for zone in admin("zones")] == ["town", "cave"]
        admin("teleport", "fay", x - 300, y)
        admin("gate", "fay", "sleep")
        while not caller.next(messages.Change).gates:
            pass
        (fay,) = (player for player in admin("list") if player["name"] == "fay")
        assert (fay["x"], list(fay["gates"])) == (x - 300, ["sleep"])
        admin("kick", "fay")
        assert caller.next(messages.Bye).reason == "kicked"


@pytest.mark.parametrize("flags", ["--terrain", "--wire=classic", "--model=platformer"])
def test_the_load_tool_runs_its_bots(flags, tmp_path):
    file = tmp_path / "truestep.toml"
    file.write_text('classic.port = 0\nserver.player_model = "choice"')
    with Served("--config", file) as server:
        crowd = "--bots", 12, "--cheaters", 1, "--seconds", 6, "--place", "town"
        report = release.truestep_json("load", f"127.0.0.1:{server.port}", *crowd, flags)
    assert report["connected"] >= 12 and report["tick_hz"] > 0, report
    assert (report["false_corrections"], report["cheaters_caught"]) == (0, 1), report
