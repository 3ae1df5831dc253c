"""`truestep load`, `demo` and `bench capacity`, over real sockets."""

import asyncio
import contextlib
import json
import re
import signal
import socket
import subprocess

import pytest
from commandline import COMMAND, truestep, truestep_json
from games import EXAMPLES
from grids import open_map

from truestep.cli.demo import _port_if_free
from truestep.cli.load_text import check_writable
from truestep.errors import InputError
from truestep.lab.bench.search import Search
from truestep.lab.load.behaviours import parse_mix
from truestep.lab.load.plan import Plan, parse_address
from truestep.lab.load.report import figures as reporting
from truestep.lab.load.report.limits import findings, parse_threshold
from truestep.lab.load.report.page import render_page
from truestep.lab.load.runner import run_load
from truestep.lab.load.scripted import ScriptedBots
from truestep.lab.load.worker import Phase
from truestep.maps import load_map
from truestep.server import Plugin, Server, serve
from truestep.server.server import anonymous_door


def server_on(game_map):
    server = Server()
    server.add_zone("main", game_map)
    return server


def when_measuring(action):
    """An observer that acts once."""
    pending = [action]
    return lambda status: status.phase == Phase.MEASURING and pending and pending.pop()()


async def test_a_run_in_two_processes_with_latency_reports_and_keeps_thresholds(tmp_path):
    page = tmp_path / "report.html"
    options = "--bots 40 --cheaters 4 --seconds 3 --warmup 0 --ramp 0.5 --place town --processes 2"
    options += " --latency 200 --jitter 10 --require relay_p99_ms<200 --require connected>=40"
    async with serve(server_on(load_map()), port=0) as port:
        arguments = "load", f"localhost:{port}", *options.split(), "--html", page
        report = await asyncio.to_thread(truestep_json, *arguments, status=1)
    expected = {"bots": 40, "connected": 40, "false_corrections": 0, "processes": 2, "lost": {}}
    assert report["ghosts"] is not None
    assert expected.items() <= report.items() and report["cheaters_caught"] >= 3
    assert report["moves_handled"] == report["moves_sent"] > 400
    assert report["tick_hz"] > 0 and report["tick_p99_ms"] > 0 and report["bytes_per_client_s"] > 0
    assert min(ms for ms, _ in report["relay_histogram"]) >= 200
    assert re.fullmatch(r"relay_p99_ms is \d+, but must be < 200", report["findings"][-1])
    assert page.read_text().count("<svg") >= 6
    check_writable(page)
    assert not re.search("<script|<link|src=|https?:", page.read_text())
    assert "<i>" not in render_page(report | {"map": "<i>", "findings": ["<i>"]})


async def test_a_server_that_loses_moves_corrects_the_honest_and_kicks_them_fails(
    tmp_path, monkeypatch
):
    server = server_on(open_map(tmp_path))
    zone = server.zones["main"]
    monkeypatch.setattr(reporting, "CPU_PERCENT_MAX", 0)
    monkeypatch.setattr("truestep.lab.load.runner.SETTLE_S_MAX", 0)

    def misbehave():
        slowed, kicked, *_ = zone.players.values()
        zone.counts["packets"] -= 7
        kicked.link.drop("kicked")
        changed = slowed.link.changed  # it is told of corrections, but not of its slow
        slowed.link.changed = lambda change: change.reason and changed(change)
        zone.commands.set_speed(slowed.actor, 0)

    async with serve(server, port=0) as port:
        plan = Plan(host="127.0.0.1", port=port, bots=5, seconds=5, warmup_s=0)
        report = await run_load(plan, when_measuring(misbehave))
    assert report["connected"] == 4 and report["tool_was_bottleneck"]
    lost, corrected, unhandled = findings(report)
    assert lost == "connections were lost: 1 kicked"
    assert "honest bots were corrected" in corrected and "moves were not handled" in unhandled


async def test_a_game_that_keeps_changing_its_players_does_not_look_like_lost_moves(tmp_path):
    class Restless(Plugin):
        def before_tick(self, zone):
            for actor in zone.players:
                zone.commands.set_speed(actor, 100 + zone.world.tick % 2)

    server = server_on(open_map(tmp_path))
    server.zones["main"].add_plugin(Restless())
    async with serve(server, port=0) as port:
        report = await run_load(Plan(host="127.0.0.1", port=port, bots=3, seconds=1, warmup_s=0))
    assert report["moves_handled"] == report["moves_sent"] > 0


async def test_a_server_that_goes_away_ends_the_run_with_a_report(tmp_path):
    server = server_on(open_map(tmp_path))
    async with serve(server, port=0) as port:
        plan = Plan(
            host="127.0.0.1", port=port, bots=3, cheaters=1, seconds=60, warmup_s=0, watchers=0
        )
        report = await run_load(plan, when_measuring(server.close))
    assert report["ghosts"] is report["relay_p99_ms"] is None  # nobody watched
    assert report["connected"] == 0 and "the server was lost" in findings(report)[0]
    uncaught = report | {"failure": None, "lost": {}, "cheaters_caught": 0}
    assert [findings(uncaught | {"seconds": seconds})[0] for seconds in (1, 60)] == [
        "1 of 1 cheaters were not caught; allow them 5 s",
        "1 of 1 cheaters were not caught",
    ]


async def test_a_server_without_the_load_test_right_is_refused_by_name(tmp_path):
    server = server_on(open_map(tmp_path))
    async with serve(server, port=0) as port:
        server.identify = anonymous_door
        with pytest.raises(InputError, match="does not grant the load-test right"):
            await run_load(Plan(host="127.0.0.1", port=port, bots=1, seconds=1))


def test_a_closed_port_is_a_usage_error():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = truestep("load", f"127.0.0.1:{unused.getsockname()[1]}")
    assert result.returncode == 2 and "Connection refused" in result.stderr


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: parse_address("localhost"), "is not HOST:PORT"),
        (lambda: parse_mix("run=1"), "'run' is not one of walk"),
        (lambda: parse_mix("walk=nan"), "the share of walk"),
        (lambda: parse_mix("walk=0"), "no behaviour has a share"),
        (lambda: parse_threshold("tick_hz"), "not of the form"),
        (lambda: parse_threshold("speed<3"), "'speed' is not one of"),
        (lambda: Plan(host="h", port=1, bots=10**6, seconds=1), "--bots is 1000000"),
        (lambda: Plan(host="h", port=1, bots=1, seconds=float("nan")), "--seconds is nan"),
        (lambda: Plan(host="h", port=1, bots=1, seconds=1, place="moon"), "--place is 'moon'"),
        (lambda: Plan(host="h", port=1, bots=1, seconds=1, wire="udp"), "on a udp wire"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(InputError, match=words):
        mistake()


def test_a_page_replaces_only_an_earlier_page(tmp_path):
    (path := tmp_path / "evening.tsr").write_bytes(b"precious")
    with pytest.raises(InputError, match=r"evening\.tsr: exists already"):
        check_writable(path)


@pytest.mark.parametrize("truth", [0, 130, 3_600, 8_200, 10**6])
@pytest.mark.parametrize(("growth", "trials_max"), [(1.2, 7), (1.6, 5), (0, 11)])
def test_the_search_closes_in_on_the_largest_number_that_holds(truth, growth, trials_max):
    """With no growth, the load is no guide at all."""
    search, trials = Search(1_000, 20_000), 0
    while not search.done:
        search.note(search.players <= truth, 0.95 * (search.players / (truth or 1)) ** growth)
        trials += 1
    most = min(truth, 20_000)
    assert most / 1.05 <= search.held <= most and trials <= trials_max


def test_capacity_tries_one_number_on_a_recording_server_of_its_own(tmp_path):
    folder = open_map(tmp_path).client_folder
    options = "--players", 30, "--seconds", 1, "--place", "town", "--map", folder, "--json"
    finished = truestep("bench", "capacity", *options)
    result = json.loads(finished.stdout)
    (trial,) = result["trials"]
    assert (trial["connected"], trial["false_corrections"]) == (30, 0)
    assert trial["recording_mb"] > 0 and trial["relay_p99_ms"] is not None
    # Whether it held depends on the machine.
    assert (result["players"], finished.returncode) == ((30, 0) if trial["ok"] else (0, 1))


def test_the_demo_stops_on_ctrl_c_and_verifies_its_recording(tmp_path):
    command = [*COMMAND, "demo", "--seconds", "200", "--bots", "20", "--record", tmp_path / "d.tsr"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as demo:
        try:
            opening = ""
            while "ticks/s" not in opening and (line := demo.stdout.readline()):
                opening += line
            demo.send_signal(signal.SIGINT)
            ending, errors = demo.communicate(timeout=120)
        finally:
            demo.kill()
    assert demo.returncode == 0 and "Traceback" not in errors, ending + errors
    assert "http://127.0.0.1:" in opening and "The recording verifies" in ending


def test_the_shortest_demo_of_a_game_catches_every_cheater_and_verifies_each_zone(tmp_path):
    game = EXAMPLES / "wolfwood"
    flags = "--config", game / "server.toml", "--script", game / "bots.py", "--scripted", 4
    report = truestep_json("demo", "--seconds", 0.1, "--bots", 5, "--record", tmp_path, *flags)
    assert (report["cheaters_caught"], report["verified"]) == (4, True)
    assert report["scripted"] == {"bots": 4, "connected": 4, "false_corrections": 0}
    assert report["recording"] == str(tmp_path / "town.000001.tsr")
    assert str(tmp_path / "field.000001.tsr") in report["recordings"]


async def test_a_scripts_mistakes_are_reported_with_their_lines(field, tmp_path):
    (script := tmp_path / "bots.py").write_text("\nimport nothing_of_the_kind\n")
    with pytest.raises(InputError, match=r"bots.py, line 2: ModuleNotFoundError"):
        ScriptedBots(script, 1)
    script.write_text("async def play(client, number):\n    1 / number\n")
    bots = ScriptedBots(script, 2)
    async with serve(server_on(field), port=0) as port, bots.playing("127.0.0.1", port):
        pass
    assert bots.findings() == [f"{script}, line 2: ZeroDivisionError: division by zero"]


def test_two_demos_that_have_yet_to_listen_choose_different_ports():
    with contextlib.ExitStack() as held:
        chosen = 0
        while not chosen:  # a free TCP port's number may be in use for UDP
            with socket.create_server(("127.0.0.1", 0)) as taken:
                port = taken.getsockname()[1]
                with contextlib.ExitStack() as briefly:
                    assert _port_if_free(port, briefly) == 0
            chosen = _port_if_free(port, held)
        assert (chosen, _port_if_free(port, held)) == (port, 0)


def test_capacity_speaks_websocket_inside_tls(tmp_path):
    options = "--players", 20, "--seconds", 1, "--place", "spot", "--wire", "websocket", "--tls"
    folder = open_map(tmp_path, 1, 1).client_folder
    finished = truestep("bench", "capacity", *options, "--map", folder, "--json")
    (trial,) = json.loads(finished.stdout)["trials"]
    assert (trial["wire"], trial["tls"], trial["connected"]) == ("websocket", True, 20)
    assert trial["moves_handled"] == trial["moves_sent"] > 0 and trial["relay_p99_ms"] is not None
    assert 0 < trial["tick_thread_cpu_percent"] <= trial["server_cpu_percent"] + 1


async def test_a_wire_that_the_server_lacks_is_a_clear_error(tmp_path):
    (tmp_path / "ca.pem").write_text("not one")
    async with serve(server_on(open_map(tmp_path, 1, 1)), port=0) as port:
        for options, words in (
            ({"wire": "websocket"}, "has no WebSocket port"),
            ({"tls": True}, "does not speak TLS"),
            ({"tls": True, "ca": tmp_path / "ca.pem"}, "ca.pem: not a PEM certificate"),
            ({"tls": True, "ca": tmp_path / "none.pem"}, "none.pem: No such file"),
        ):
            with pytest.raises(InputError, match=words):
                await run_load(Plan(host="127.0.0.1", port=port, bots=1, seconds=1, **options))
