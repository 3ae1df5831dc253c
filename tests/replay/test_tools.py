"""`replay info`, `diff`, `explain` and `export`, as their users run them."""

import csv
import io
import json
from dataclasses import replace

import pytest
from PIL import Image
from recordings import (
    IDS,
    NAMES,
    PILOTS,
    TICKS,
    demo_map,
    record_scene,
    record_with_changed_field,
    refusal_of,
    replay,
    replay_json,
    rewrite,
    with_changed_command,
    with_damage,
)
from typer.testing import CliRunner

from truestep.cli.app import app
from truestep.lab.check.exact_checking import check_exact_trace
from truestep.replay import Recorder, Replayer
from truestep.replay.tools.exact_trace import ExactTrace
from truestep.replay.tools.explaining import explain
from truestep.replay.tools.exporting import as_cell
from truestep.replay.tools.picture import draw_incidents
from truestep.sim import Commands, Func, Kind, Move, Refused, Rules, Spawn, Trait, World
from truestep.sim.codes import CommandKind

FORMULA = NAMES[7]
NAME_OF = {actor: name for name, actor in IDS.items()}


def refusals_in(played, first=0):
    """Each refusal as the server made it: tick, name and event."""
    return [
        (tick.number, NAME_OF[event.actor], event)
        for tick, _ in played[first:]
        for event in tick.events
        if isinstance(event, Refused)
    ]


def test_info_counts_what_the_server_saw(recorded, played):
    summary = replay_json("info", recorded)
    packets = sum(int((tick.commands[:, 0] == CommandKind.PACKET).sum()) for tick, _ in played)
    assert (summary["ticks"], summary["commands"]["packet"]) == (TICKS, packets)
    assert (summary["verdicts"]["blocked"], summary["notes"]) == (1, {"drop": 1})


def test_diff_finds_nothing_in_a_copy(recorded, tmp_path):
    status, out, _ = replay("diff", recorded, rewrite(recorded, tmp_path / "b.tsr"))
    assert (status, out) == (0, "The recordings are the same for all 300 ticks.\n")


@pytest.mark.parametrize(("tick", "missing"), [(70, 40), (300, 10)])
def test_diff_does_not_vouch_for_ticks_that_a_file_has_lost(recorded, tmp_path, tick, missing):
    damaged = with_damage(recorded, tmp_path / "b.tsr", tick)
    for pair in ((recorded, damaged), (damaged, recorded)):
        report = replay_json("diff", *pair, status=1)
        assert (report["missing_ticks"], report["first_tick"]) == (missing, None)
    assert replay_json("diff", recorded, damaged, "--to", 60)["same"]


def test_diff_looks_only_within_its_bounds(recorded, tmp_path):
    replay_json("export", recorded, "--from", 101, "--to", 200, "-o", part := tmp_path / "b.tsr")
    assert replay_json("diff", recorded, part, "--from", 101, "--to", 200)["same"]
    assert not replay_json("diff", recorded, part, "--from", 101, "--to", 201, status=1)["same"]


def test_every_tool_that_passes_over_damage_says_so_once(recorded, tmp_path):
    path = with_damage(recorded, tmp_path / "a.tsr", 70)
    for command in (
        ("diff", path, recorded),
        ("diff", recorded, path),
        ("diff", path, "--set", "lag_window_ms=2000"),
        ("explain", path, "--player", "ghost"),
        ("export", path, "--player", "late"),
    ):
        assert replay(*command)[2].count(f"{path} is corrupt at byte") == 1, command


def test_diff_names_a_changed_command_and_what_came_of_it(recorded, tmp_path):
    other = with_changed_command(recorded, tmp_path / "b.tsr", 40, IDS["puppet"], "percent", 10)
    report = replay_json("diff", recorded, other, status=1)
    wanted = {"tick": 40, "name": "puppet", "field": "set_speed.percent", "a": 150, "b": 160}
    assert report["command"].items() >= wanted.items()
    field = {"actor": IDS["puppet"], "name": "puppet", "field": "actors.speed_percent"}
    assert field | {"a": 150, "b": 160} in report["state"]["fields"]


def test_diff_names_a_missing_command(recorded, tmp_path):
    def lose(tick):
        kept = slice(-1 if tick.number == 65 else None)
        return tick._replace(commands=tick.commands[kept], verdicts=tick.verdicts[kept])

    report = replay_json("diff", recorded, rewrite(recorded, tmp_path / "b.tsr", lose), status=1)
    assert (report["command"]["a"]["command"], report["command"]["b"]) == ("teleport", None)


def test_diff_names_a_field_that_changed_under_the_same_commands(recorded, tmp_path):
    other = record_with_changed_field(tmp_path / "b.tsr", 123, "wolf")
    status, out, _ = replay("diff", recorded, other)
    assert status == 1 and "first differ at tick 123, although the inputs do not" in out
    assert out.splitlines()[-1].split() == [f"#{IDS['wolf']}", "actors.race", "101", "102"]


def test_diff_names_a_rule_that_differs(recorded, played, tmp_path):
    record_scene(other := tmp_path / "b.tsr", Rules(enforce=False))
    report = replay_json("diff", recorded, other, status=1)
    assert report["settings"] == {"enforce": [True, False]}
    assert report["first_tick"] == refusals_in(played)[0][0]


def test_other_rules_list_exactly_those_whom_a_server_under_them_treats_otherwise(
    recorded, played, tmp_path
):
    strict = record_scene(tmp_path / "b.tsr", Rules(lag_window_ms=300))
    before, after = (
        {(n, name, e.command, e.reason) for n, name, e in refusals_in(p)} for p in (played, strict)
    )
    first_changes = {name: number for number, name, *_ in sorted(before ^ after, reverse=True)}
    report = replay_json("diff", recorded, "--set", "lag_window_ms=300", status=1)
    assert {name: one["tick"] for name, one in report["players"].items()} == first_changes
    assert "speeder" in first_changes and "honest" not in first_changes
    assert replay_json("diff", recorded, "--set", "lag_window_ms=2000")["same"]


def test_a_rule_within_a_group_can_be_changed(recorded):
    report = replay_json("diff", recorded, "--set", "platformer.jump_cm_s=400", status=1)
    assert set(report["players"]) == set(PILOTS)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("lag=5", "the rules are version, tick_hz"),
        ("lag_window_ms=5", "must be from 100 to 10000"),
        ("lag_window_ms=soon", "lag_window_ms"),
        ("tick_hz=50", "tick_hz cannot be changed"),
    ],
)
def test_a_bad_rule_is_named(recorded, change, cause):
    assert cause in refusal_of("diff", recorded, "--set", change)


def test_explain_gives_every_refusal_with_the_servers_own_figures(recorded, played):
    for name in (*NAMES, *PILOTS):
        incidents = replay_json("explain", recorded, "--player", name)["refusals"]
        assert [
            (i["tick"], i["reason"], i["measured"], i["limit"], i["claim"]) for i in incidents
        ] == [
            (number, e.reason.name.lower(), e.measured, e.limit, [e.x, e.y])
            for number, who, e in refusals_in(played)
            if who == name
        ]
        assert all(one["in_sync"] and one["before"] for one in incidents)


def test_explain_tells_a_game_master_why_at_a_time_of_day(recorded):
    status, out, _ = replay("explain", recorded, "--player", "sleeper", "--from", "17:46Z")
    assert status == 0 and "gated, a violation" in out
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert "gates sleep" in lines
    assert any(line.startswith("> +0 ms +0 ms gated wait") for line in lines)
    assert any("apply_gate gate=sleep ticks=125" in line for line in lines)
    assert "lag, not held against" in replay("explain", recorded, "--player", "laggard")[1]


def test_explain_shows_what_the_server_did_to_a_player_that_was_never_refused(recorded):
    report = replay_json("explain", recorded, "--player", "puppet")
    actions = [one["command"] for one in report["server_actions"]]
    assert actions == ["teleport", "knock_back", "apply_gate", "resync"]
    assert report["notes"] == [[180, "drop", {"actor": IDS["puppet"], "reason": "timeout"}]]


def test_explain_reads_a_platformers_inputs(recorded):
    assert ": 0 of 180 packets were refused" in replay("explain", recorded, "--player", "jumper")[1]
    out = replay("explain", recorded, "--player", "flyer")[1]
    assert (
        "measured 300, limit 0 cm" in out
        and "the claim is 300 cm above" in out
        and "; beat 133; ack" in out
    )


def test_explain_shows_the_door_that_was_in_the_way(tmp_path):
    world, (x, y) = World(demo_map()), demo_map().spawn_cm
    commands = Commands()
    commands.spawn(1, x - 300, y, Spawn(kind=Kind.PLAYER, name="ann", traits=Trait.CLIENT))
    commands.spawn(2, x, y, Spawn(kind=Kind.DOOR, radius_cm=150))
    with Recorder(tmp_path / "a.tsr", world, demo_map()) as recorder:
        for number in range(200):
            if number == 190:
                commands.arrival_ms = world.now_ms
                commands.packet(1, Move(Func.WAIT, 0, x, y, world.now_ms))
            recorder.record(world.step(commands))
    options = ("--player", "ann", "--png", tmp_path / "a.png")
    (incident,) = replay_json("explain", tmp_path / "a.tsr", *options)["refusals"]
    assert (incident["reason"], incident["solids"]) == ("blocked", [[x, y, 150]])


def test_explain_suggests_a_name(recorded):
    assert "did you mean speeder" in refusal_of("explain", recorded, "--player", "Speedr")
    assert "did you mean laggard" in refusal_of("explain", recorded, "--player", "GG")


def test_a_claim_that_was_refused_is_never_drawn_as_accepted(recorded):
    with Replayer(recorded, demo_map()) as replayer:
        (incident,) = explain(replayer, "ghost").refusals
    x, y = incident.track

    def accepted_pixels(verdict):
        arguments = incident.packet.arguments | {"x": x + 500, "y": y}
        incident.before = [replace(incident.packet, arguments=arguments, verdict=verdict)]
        colours = draw_incidents([(demo_map(), incident)]).getcolors(1 << 20)
        return next(count for count, colour in colours if colour == (255, 208, 64))

    assert accepted_pixels("accepted") > accepted_pixels("blocked") == accepted_pixels("stale")


def test_explain_draws_the_claim_and_overwrites_only_a_picture(recorded, tmp_path):
    for _ in range(2):
        replay_json("explain", recorded, "--player", "ghost", "--png", tmp_path / "a.png")
    colours = {colour for _, colour in Image.open(tmp_path / "a.png").getcolors(1 << 20)}
    assert (255, 72, 88) in colours
    message = refusal_of("explain", recorded, "--player", "ghost", "--png", recorded)
    assert "exists already" in message and replay_json("verify", recorded)["ok"]


@pytest.mark.parametrize("table", ["commands", "events", "positions", "notes"])
def test_csv_and_json_lines_hold_the_same_rows_and_no_formula(recorded, table):
    options = ("export", recorded, "--table", table, "--every", 50)
    cells = list(csv.DictReader(io.StringIO(replay(*options)[1])))
    rows = list(map(json.loads, replay(*options, "--format", "jsonl")[1].splitlines()))
    assert rows and [(int(one["tick"]), one["player"]) for one in cells] == [
        (row["tick"], "'" * (row["player"] == FORMULA) + row["player"]) for row in rows
    ]
    assert not any(cell.startswith(("=", "+", "@")) for row in cells for cell in row.values())


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\uff1d1", "\t1"])
def test_a_name_that_a_spreadsheet_would_run_is_quoted(name):
    assert (as_cell(name), as_cell("a=1"), as_cell(-1)) == (f"'{name}", "a=1", -1)


def test_a_note_is_json_in_either_format(recorded, tmp_path):
    (row,) = csv.DictReader(io.StringIO(replay("export", recorded, "--table", "notes")[1]))
    replay_json("export", recorded, "--table", "notes", "-o", path := tmp_path / "notes.json")
    assert json.loads(row["detail"].removeprefix("value=")) == json.loads(path.read_text())["value"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--embed-map",), "--embed-map is for --format recording"),
        (("--format", "trace", "--table", "events"), "--table is for --format csv or jsonl"),
        (("--format", "recording", "--player", "ghost"), "--player needs another --format"),
        (("--player", "late", "--to", 100), "no player is named 'late' in these ticks"),
        (("--zone", "cave"), "has no zone cave; it is a recording of main"),
    ],
)
def test_an_option_that_cannot_apply_is_refused_not_ignored(recorded, tmp_path, options, cause):
    assert cause in refusal_of("export", recorded, *options, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_exported_positions_are_the_servers(recorded):
    options = ("--table", "positions", "--player", "honest", "--from", 77, "--to", 77)
    row = json.loads(replay("export", recorded, *options, "--format", "jsonl")[1])
    with Replayer(recorded, demo_map()) as replayer:
        replayer.seek(77)
        view = replayer.world.actor(IDS["honest"])
    assert (row["tick"], row["x"], row["y"]) == (77, view.x, view.y)


def checked(path):
    reports = check_exact_trace(ExactTrace.open(path), demo_map())
    return sorted(
        ((name, event) for name, report in reports.items() for _, event in report.refusals), key=str
    )


@pytest.mark.parametrize("first", [0, 110])
def test_check_reproduces_the_verdicts_from_an_exported_trace(recorded, played, first, tmp_path):
    replay_json("export", recorded, "--format", "trace", "--from", first + 1, "-o", tmp_path / "t")
    wanted = sorted(((name, event) for _, name, event in refusals_in(played, first)), key=str)
    assert checked(tmp_path / "t") == wanted


def test_one_players_trace_reproduces_its_verdicts_and_can_be_edited(recorded, tmp_path):
    path = tmp_path / "ghost.csv"
    options = ("--format", "trace", "--player", "ghost", "--from", 60, "-o", path)
    replay_json("export", recorded, *options)
    result = CliRunner().invoke(app, ["check", str(path), "--json"])
    assert (result.exit_code, list(json.loads(result.stdout)["players"])) == (1, ["ghost"])
    ((name, refusal),) = checked(path)
    assert (name, refusal.reason.name) == ("ghost", "BLOCKED")
    path.write_text(
        "".join(line for line in path.read_text().splitlines(True) if "blocked" not in line)
    )
    assert checked(path) == []


def test_an_edited_row_of_an_exported_trace_that_cannot_apply_is_pointed_out(recorded, tmp_path):
    path = tmp_path / "ghost.csv"
    replay_json("export", recorded, "--format", "trace", "--player", "ghost", "-o", path)
    lines = path.read_text().splitlines(True)
    at = next(at for at, line in enumerate(lines) if "blocked" in line)
    row = dict(zip(lines[0].strip().split(","), lines[at].strip().split(","), strict=True))
    kept = {key: row[key] for key in ("arrival_ms", "player", "actor")}
    edited = kept | {"event": "teleport", "x": "900000", "y": "5"}
    lines[at] = ",".join(edited.get(key, "") for key in row) + "\n"
    path.write_text("".join(lines))
    (ignored,) = check_exact_trace(ExactTrace.open(path), demo_map())["ghost"].ignored
    assert ignored.line == at + 1 and "no open ground" in ignored.why


def test_a_smaller_recording_stands_alone_and_keeps_a_desync(recorded, tmp_path):
    part = tmp_path / "part.tsr"
    assert replay_json("export", recorded, "--from", 113, "--to", 167, "-o", part)["ticks"] == 55
    assert replay_json("verify", part, "--sync-test")["ticks"] == 55
    assert replay_json("explain", part, "--player", "ghost")["refusal_count"] == 1
    faulty = record_with_changed_field(tmp_path / "faulty.tsr", 123, "wolf")
    replay_json("export", faulty, "--from", 130, "-o", tmp_path / "report.tsr", "--embed-map")
    assert replay_json("info", tmp_path / "report.tsr")["embeds_map"]
    assert replay_json("verify", tmp_path / "report.tsr", status=1)["first_bad_tick"] == 123


@pytest.mark.parametrize("form", ["csv", "jsonl", "trace", "recording"])
def test_an_export_overwrites_nothing(recorded, form):
    before = recorded.read_bytes()
    assert "exists already" in refusal_of("export", recorded, "--format", form, "-o", recorded)
    assert recorded.read_bytes() == before


def test_an_export_runs_on_across_a_folders_files(recorded, played, tmp_path):
    record_scene(f"{tmp_path}/parts/", settings={"rotate_minutes": 2 / 60})
    options = ("--from", 80, "--to", 220)
    assert replay("export", tmp_path / "parts", *options) == replay("export", recorded, *options)
    replay_json("export", tmp_path / "parts", *options, "-o", tmp_path / "joined.tsr")
    report = replay_json("verify", tmp_path / "joined.tsr", "--sync-test")
    assert (report["ticks"], report["gaps"]) == (141, [])
    replay_json("export", tmp_path / "parts", "--format", "trace", "-o", tmp_path / "t.csv")
    assert checked(tmp_path / "t.csv") == sorted((r[1:] for r in refusals_in(played)), key=str)
    record_scene(tmp_path / "parts", ticks=5)
    assert "another run" in refusal_of("export", tmp_path / "parts", "--format", "trace")
