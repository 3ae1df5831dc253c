"""`truestep check` on small traces: its tables, its timeline, and files as people save them."""

import json

import pytest
from grids import write_map
from typer.testing import CliRunner

from truestep.cli.app import app
from truestep.errors import InputError

TRACE = """\
arrival_ms,player,event,x,y,rot,time_ms,value
0,ann,join,1000,1000,0,,
0,bob,join,5000,5000,0,,
100,ann,move,1000,1000,18,60,
400,ann,move,1435,1000,18,360,
700,ann,wait,1270,1000,18,660,
800,bob,wait,9000,5000,18,760,
900,ann,sleep,,,,,2000
"""


@pytest.fixture
def check(tmp_path):
    folder = write_map(tmp_path)

    def run(*options, content=TRACE.encode()):  # noqa: B008
        (tmp_path / "trace.csv").write_bytes(content)
        arguments = ["check", str(tmp_path / "trace.csv"), "--map", str(folder), *options]
        return CliRunner().invoke(app, arguments)

    return run


def test_each_refusal_is_explained_on_one_line(check):
    result = check()
    (line,) = [line for line in result.stdout.splitlines() if "too_fast" in line]
    assert line.split()[:6] == ["7", "800", "bob", "wait", "9000,5000", "5000,5000"]
    assert "named a point 4000 cm away where 1200 cm was allowed" in line
    assert result.exit_code == 1 and "Players with violations: 1 of 2." in result.stdout


def test_the_timeline_puts_the_servers_side_beside_each_row(check):
    result = check("--timeline", "--player", "ann")
    rows = [line.split() for line in result.stdout.splitlines()]
    assert rows[3][:6] == ["5", "400", "ann", "move", ">1435,1000", "accepted"]
    assert rows[4][4:8] == ["1270,1000", "accepted", "1270,1000", "0"]
    assert rows[5][-1] == "sleep"
    assert result.exit_code == 0 and "bob" not in result.stdout


def test_json_holds_the_refusals_and_the_timeline(check):
    found = json.loads(check("--timeline", "--json").stdout)
    assert [(row["line"], row["reason"]) for row in found["refusals"]] == [(7, "too_fast")]
    assert [moment["line"] for moment in found["timeline"]] == [2, 3, 4, 5, 6, 7, 8]
    assert found["timeline"][5]["server"]["position"] == [5000, 5000]


def test_an_unknown_player_is_named_beside_the_known_ones(check):
    error = check("--player", "Ann").exception
    assert isinstance(error, InputError) and "no player 'Ann'; it has 'ann', 'bob'" in str(error)


def test_a_name_cannot_steer_the_terminal(check):
    assert "\x1b" not in check(content=TRACE.replace("bob", "b\x1b[2Jb").encode()).stdout


@pytest.mark.parametrize(
    "saved",
    [
        ("\ufeff" + TRACE.replace(",", ";").replace("\n", "\r\n")).encode(),
        TRACE.replace(",", "\t").encode("utf-16"),
        ("Session 4,,,,,,,\n\n" + TRACE.title() + ",,,,,,,\n")
        .replace("Ann", "ann")
        .replace("Bob", "bob")
        .encode(),
        TRACE.replace("1000,", "1000.0,").encode(),
    ],
    ids=["semicolons", "utf-16", "title and case", "decimals"],
)
def test_a_trace_saved_by_a_spreadsheet_reads_like_a_clean_one(check, saved):
    clean = json.loads(check("--json").stdout)["players"]
    assert json.loads(check("--json", content=saved).stdout)["players"] == clean


def test_a_name_is_the_same_however_its_accents_are_encoded(check):
    mixed = TRACE.replace("ann", "Zoe\u0308", 1).replace("ann", "Zo\u00eb")
    assert "Zo\u00eb" in json.loads(check("--json", content=mixed.encode()).stdout)["players"]


def test_a_misspelt_name_is_pointed_out(check):
    error = check(content=TRACE.replace("ann", "ANN", 1).encode()).exception
    assert "line 4: 'ann' has a move but has not joined; 'ANN' has" in str(error)


def trace_of(*rows):
    return "\n".join([TRACE.splitlines()[0], *rows, ""]).encode()


def judged(check, *rows):
    return json.loads(check("--json", "--timeline", content=trace_of(*rows)).stdout)


RETURNS = {
    "later": ["5000,ann,leave,,,,,", "5200,ann,join,2000,2000,0,,"],
    "in one tick": ["5200,ann,leave,,,,,", "5200,ann,join,2000,2000,0,,"],
    "without leaving": ["5200,ann,join,2000,2000,0,,"],
    "twice": ["5200,ann,join,3000,3000,0,,", "5200,ann,join,2000,2000,0,,"],
}


@pytest.mark.parametrize("how", RETURNS)
def test_a_player_returns_with_its_mount_its_speed_and_its_gates(check, how):
    rows = ["0,ann,join,1000,1000,0,,", "100,ann,mount,,,,,1000", "100,ann,speed,,,,,50"]
    rows += ["4990,ann,sleep,,,,,60000", *RETURNS[how], "9000,ann,wait,2400,2000,0,9000,"]
    *_, join, wait = judged(check, *rows)["timeline"]
    assert (join["event"], join["verdict"], wait["verdict"]) == ("join", "accepted", "gated")
    held = join["server"]
    assert (held["position"], held["speed_cm_s"], held["gates"]) == ([2000, 2000], 500, ["sleep"])


@pytest.mark.parametrize("how", RETURNS)
def test_returning_does_not_renew_the_allowance(check, how):
    rows = ["4900,ann,join,1000,1000,0,,", "4990,ann,wait,2150,1000,18,4990,"]
    found = judged(check, *rows, *RETURNS[how], "5400,ann,wait,3150,2000,18,5400,")
    assert [row["arrival_ms"] for row in found["refusals"]] == [5400]


def test_a_crowd_that_returns_at_once_is_not_blamed_for_it(check):
    names = [f"p{number}" for number in range(150)]
    rows = [f"{ms},{name},join,1000,1000,0,," for ms in (0, 1000) for name in names]
    for step in range(1, 30):
        ms, x = 1000 + 300 * step, 1000 + 135 * step
        rows += [f"{ms},{name},wait,{x},1000,18,{ms}," for name in names]
    assert judged(check, *rows)["refusals"] == []


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        (["teleport,900000,1000,,,"], "no open ground within 5000 cm of 900000,1000"),
        (["knock_back,20000,0,,,"], "20000,0 is over the limit of 10000 cm"),
        (["dead,,,,,", "knock_back,100,0,,,"], "dead or paralysis cannot be pushed"),
        (["sleep,,,,,0"], "a gate of 0 ms"),
        (["clear_sleep,,,,,"], "the gate sleep was not on"),
    ],
)
def test_a_row_that_cannot_apply_is_pointed_out_with_its_line(check, rows, why):
    rows = ["0,ann,join,1000,1000,0,,", *(f"100,ann,{row}" for row in rows)]
    result = check(content=trace_of(*rows))
    (line,) = [line for line in result.stdout.splitlines() if why in line]
    assert line.split()[:3] == [str(len(rows) + 1), "100", "ann"] and result.exit_code == 0
    assert [row["line"] for row in judged(check, *rows)["ignored"]] == [len(rows) + 1]


def test_of_many_ignored_rows_the_first_are_shown_and_the_rest_counted(check):
    content = trace_of("0,ann,join,1000,1000,0,,", *["100,ann,clear_sleep,,,,,"] * 12)
    assert "And 2 more" in check(content=content).stdout
    assert check("--player", "ann", content=content).stdout.count("was not on") == 12
    assert "ignored" not in check().stdout


def test_changes_are_numbered_as_documented(check):
    numbered = [
        ("join,1000,1000,0,,", 1),
        ("speed,,,,,100", 2),
        ("grant,,,,,100", 2),
        ("sleep,,,,,200", 3),
        ("ack,,,,,3", 4),  # the sleep has ended
        ("knock_back,100,0,,,200", 5),
        ("clear_sleep,,,,,", 6),  # ignored, but control is back
        ("teleport,2000,2000,,,", 7),
        ("mount,,,,,1", 8),
        ("lock,,,,,", 9),
        ("lock,,,,,", 10),
        ("join,1000,1000,0,,", 13),  # with the mount and the lock
        ("clear_lock,,,,,", 14),
    ]
    rows = [f"{1000 * at},ann,{row}" for at, (row, _) in enumerate(numbered)]
    found = [moment["server"]["change"] for moment in judged(check, *rows)["timeline"]]
    assert found == [number for _, number in numbered]
    header, first, *_ = check("--timeline").stdout.splitlines()
    assert (header.split()[-2], first.split()[-1]) == ("change", "1")


def test_an_ack_row_for_a_change_that_was_never_issued_is_pointed_out(check):
    (ignored,) = judged(check, "0,ann,join,1000,1000,0,,", "100,ann,ack,,,,,2")["ignored"]
    assert ignored["line"] == 3 and "change 2 had not been issued" in ignored["why"]


def test_a_placement_that_is_never_acknowledged_is_named_as_the_cause(check):
    rows = ["0,ann,join,1000,1000,0,,", "0,ann,ack,,,,,0"]
    rows += [f"{ms},ann,wait,2000,1000,18,{ms}," for ms in range(300, 50_000, 300)]
    resync, violation = judged(check, *rows)["refusals"]
    overdue = "had not acknowledged a placement in time, and named a point 1000 cm from it"
    assert resync["why"] == overdue + ", which is put down to lag"
    assert (violation["reason"], violation["why"]) == ("too_fast", overdue)


def test_a_change_that_is_never_acknowledged_is_not_called_lag_beyond_the_window(check):
    rows = ["0,ann,join,1000,1000,0,,", "0,ann,ack,,,,,1", "100,ann,speed,,,,,100"]
    (refusal,) = judged(check, *rows, "5000,ann,wait,9000,1000,18,5000,")["refusals"]
    assert refusal["why"].endswith("was allowed, which is put down to lag")


def test_a_step_that_happens_to_be_allowed_as_little_is_not_blamed_on_a_placement(check):
    rows = ["0,ann,join,1000,1000,0,,", "0,ann,ack,,,,,1", "100,ann,wait,2180,1000,18,100,"]
    (refusal,) = judged(check, *rows, "100,ann,wait,2500,1000,18,100,")["refusals"]
    assert refusal["why"] == "named a point 320 cm away where 20 cm was allowed"
