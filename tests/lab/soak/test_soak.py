"""The soak itself: a short one passes, and each invariant fires on a planted fault."""

import cmath
import collections
import dataclasses
import json
import random

import numpy as np
import pytest
from commandline import truestep_json
from fairness import ALLOWANCE_CM, EAST, join
from grids import map_from_rows, write_map
from rich.progress import Progress
from typer.testing import CliRunner

from truestep.cli.app import app
from truestep.cli.soak import hours_column
from truestep.errors import InputError
from truestep.lab.soak.checks.monitor import BrokenInvariant
from truestep.lab.soak.findings import Findings
from truestep.lab.soak.places import Places
from truestep.lab.soak.players.bots import Manner, ModelBot, Profile
from truestep.lab.soak.players.cheats import CHEATS
from truestep.lab.soak.players.model_client.state import Habit
from truestep.lab.soak.rig import Rig
from truestep.lab.soak.rounds import MODELS, Round, check_recovery, play_round
from truestep.lab.soak.runner import Soak, play_rounds
from truestep.replay import verify
from truestep.server import Plugin
from truestep.sim import Gate, Kind, Spawn, Trait


class Fault(Plugin):
    """Meddles with the state after every step, as a faulty validator would."""

    def __init__(self, rig, meddle):
        self._meddle = meddle
        rig.zone.add_plugin(self)

    def after_tick(self, zone, tick):
        self._meddle(zone.world.state)


def test_a_short_soak_corrects_no_honest_player_and_bounds_every_cheat(tmp_path):
    found = truestep_json("soak", "--seed", 1, "--player-hours", 3, cwd=tmp_path)
    assert (found["player_hours"], found["false_corrections"], found["ok"]) == (3, 0, True)
    assert found["cheats_tried"] >= 2 * (len(CHEATS) - 1)
    assert found["cheats_caught"] >= found["cheats_tried"] - 4
    assert ALLOWANCE_CM[False] - 100 < found["worst_gain_cm"] <= ALLOWANCE_CM[False]
    exact = [each["worst_gain_cm"] for name, each in found["cheats"].items() if "exact" in name]
    assert ALLOWANCE_CM[True] - 100 < max(exact) <= ALLOWANCE_CM[True]
    assert found["honest_named"] == 0
    assert found["slight_speed"] == {"tried": 1, "named": 1, "share": 1}
    assert found["cheats"]["lag switch classic"]["named"] == 1
    for error in (found["placement_error"], found["observed_error"]):
        assert error["count"] > 100 and 0 < error["p99_cm"] <= error["worst_cm"]
    faults = {"stalls", "frozen clients", "server hitches", "half-open sockets", "reconnects"}
    assert faults | {"gates", "knock-backs", "teleports"} <= found["counts"].keys()
    assert list(tmp_path.iterdir()) == []


def test_findings_depend_on_the_seed_and_not_on_the_processes(tmp_path):
    soak = Soak(maps=(write_map(tmp_path),), keep_in=tmp_path)
    plans = [Round(seed, 1, 0, "classic", 6, 20_000) for seed in (1, 2, 1)]
    alone, shared = (
        [dataclasses.replace(found, cpu_s=0) for found in play_rounds(soak, plans, processes)]
        for processes in (1, 2)
    )
    assert alone == shared and alone[0] == alone[2] != alone[1]


@pytest.mark.parametrize("hours", [0.001, 0.5, 10, 1000, 50_000])
def test_the_rounds_add_up_to_the_hours_asked_for(hours):
    rounds = Soak(player_hours=hours, maps=(None, None, None)).rounds()
    assert sum(each.player_hours for each in rounds) == pytest.approx(hours, rel=0.002)
    assert {each.map_index for each in rounds if each.players == 0} == {0, 1, 2}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--player-hours", "nan"], "must be above 0"),
        (["--round", 99], "this soak has 1 to 2"),
        (["--map", "nowhere"], "nowhere"),
        (["--assets", "nope"], "nope: no such asset folder"),
        (["--keep-in", f"{__file__}/kept"], "test_soak.py is not a folder"),
    ],
)
def test_a_bad_option_is_named(arguments, cause):
    result = CliRunner().invoke(app, ["soak", *map(str, arguments)])
    assert isinstance(result.exception, InputError) and cause in str(result.exception)


@pytest.fixture
def impostor(monkeypatch):
    """The model ``planted``, whose honest player cheats."""

    def add_impostor(rig, places, injector, number):
        bot = ModelBot(rig, "impostor", rig.map.spawn_cm, Profile(habit=Habit.TIRELESS))
        bot.set(extra_speed=3)
        return bot

    model = dataclasses.replace(MODELS["classic"], add_player=add_impostor, cheats=())
    monkeypatch.setitem(MODELS, "planted", model)


def test_an_honest_player_who_is_named_fails_the_round(tmp_path, monkeypatch):
    def add_impostor(rig, places, injector, number):
        bot = ModelBot(rig, "impostor", rig.map.spawn_cm, Profile(habit=Habit.TIRELESS))
        bot.set(extra_speed=0.05)
        return bot

    model = dataclasses.replace(MODELS["classic"], add_player=add_impostor, add_laggard=None)
    monkeypatch.setitem(MODELS, "planted", model)
    [found] = play_rounds(Soak(keep_in=tmp_path), [Round(1, 1, 0, "planted", 1)])
    assert found.honest_named == 1
    assert any("impostor was named a suspect: Ran 5%" in each.what for each in found.failures)


def test_a_false_correction_prints_the_seed_and_leaves_a_recording(tmp_path, impostor):
    arguments = [
        "soak",
        "--json",
        "--model",
        "planted",
        "--seed",
        "77",
        "--player-hours",
        "0.01",
        "--keep-in",
    ]
    result = CliRunner().invoke(app, [*arguments, str(tmp_path)])
    found = json.loads(result.stdout)
    assert result.exit_code == 1 and found["false_corrections"] > 0
    assert "seed 77, round 1" in result.stderr and "--round 1" in result.stderr
    assert verify(found["failures"][0]["recording"]).ok


def test_a_failure_outlives_the_folder_for_its_recording(field, tmp_path, impostor, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "kept").touch()
    found = play_round(
        Round(0, 1, 0, "planted", 1, 20_000), field, Places(field), tmp_path / "kept"
    )
    first, *_, last = found.failures
    assert "honest impostor" in first.what and "recording could not be kept in" in last.what
    assert verify(first.recording, field).ok


@pytest.mark.parametrize(
    ("played", "total", "shown"),
    [(2.9999999, 3, "3.00/3.00"), (0.005, 0.01, "0.0050/0.0100"), (999.9, 1000, "1,000/1,000")],
)
def test_the_progress_count_is_rounded(played, total, shown):
    progress = Progress(disable=True)
    progress.add_task("", total=total, completed=played)
    assert hours_column(total).render(progress.tasks[0]).plain == shown


def test_the_summary_reads_well_with_one_of_a_kind(monkeypatch, tmp_path):
    found = Findings(false_corrections=1, counts=collections.Counter({"server hitches": 1}))
    monkeypatch.setattr("truestep.lab.soak.runner.play_rounds", lambda *_: [found])
    text = CliRunner().invoke(app, ["soak", "--keep-in", str(tmp_path / "a/b")]).stdout
    assert "server hitches: 1" in text and " 1 false correction." in text
    assert list(tmp_path.iterdir()) == []


def test_a_recording_that_does_not_verify_fails_its_round(field, tmp_path, monkeypatch):
    def add_player_and_hidden_input(rig, places, injector, number):
        def meddle(state):
            state.totals.verdict_digest += state.totals.tick == 100

        Fault(rig, meddle)
        return MODELS["classic"].add_player(rig, places, injector, number)

    model = dataclasses.replace(MODELS["classic"], add_player=add_player_and_hidden_input)
    monkeypatch.setitem(MODELS, "planted", model)
    found = play_round(Round(0, 1, 0, "planted", 1, 10_000), field, Places(field), tmp_path)
    assert "verifies for only 100 of" in found.failures[0].what


@pytest.mark.parametrize(("name", "absent"), [("x" * 30, "x" * 30), ("x" * 23, "no " + "x" * 23)])
def test_a_bot_that_cannot_join_fails_its_round(field, tmp_path, monkeypatch, name, absent):
    cheat = dataclasses.replace(CHEATS[0], name=name)
    monkeypatch.setitem(MODELS, "planted", dataclasses.replace(MODELS["classic"], cheats=(cheat,)))
    found = play_round(Round(0, 1, 0, "planted", 0, 2_000), field, Places(field), tmp_path)
    assert [each.what for each in found.failures] == [f"{absent} classic never entered the world"]


def test_an_actor_inside_a_wall_is_noticed(tmp_path):
    rig = Rig(map_from_rows(tmp_path, ["", "  #"]))
    bot = join(rig, "ann", (190, 150))
    rig.world.state.actors.x_sub[bot.actor] += 20 * 256
    with pytest.raises(BrokenInvariant, match="ann is inside a wall"):
        rig.run(40)


@pytest.mark.parametrize("exact", [False, True])
def test_credit_that_is_earned_five_percent_too_fast_is_noticed(rig, exact):
    def leak(state):
        state.tracks.credit_sub[bot.actor] += 450 * 256 // 25 // 20
        state.tracks.paced[bot.actor] = 0

    bot = join(rig, "ann", exact=exact)
    bot.set(extra_speed=0.05)
    bot.run(EAST)
    Fault(rig, leak)
    with pytest.raises(BrokenInvariant, match="ann has gone farther than its legal speed"):
        rig.run(100_000)


def test_a_track_that_moves_without_paying_is_noticed(rig):
    bot = join(rig, "ann")
    rig.world.state.tracks.x_cm[bot.actor] += 1600
    rig.world.state.actors.x_sub[bot.actor] += 1600 * 256
    with pytest.raises(BrokenInvariant, match="ann has gone farther"):
        rig.run(40)


def test_a_gated_actor_that_moves_a_centimetre_is_noticed(rig):
    bot = join(rig, "ann")
    rig.commands.apply_gate(bot.actor, Gate.SLEEP)
    rig.run(200)
    rig.world.state.actors.x_sub[bot.actor] += 256
    with pytest.raises(BrokenInvariant, match="ann moved itself while gated"):
        rig.run(40)


def test_a_position_far_from_its_track_is_noticed(rig):
    bot = join(rig, "ann")
    rig.world.state.actors.x_sub[bot.actor] += 1100 * 256
    with pytest.raises(BrokenInvariant, match="more than one destination from its track"):
        rig.run(40)


def test_a_lost_view_frame_is_noticed(rig):
    ann = join(rig, "ann")
    rig.zone.interest.unwatch(ann.actor)
    with pytest.raises(BrokenInvariant, match="ann has a view that differs"):
        join(rig, "bob")


def test_a_view_may_take_two_ticks_to_fill_in_a_crowd(field):
    rig = Rig(field, players_max=70)
    bots = [ModelBot(rig, f"b{number}", (2000, 2000)) for number in range(70)]
    rig.run(400)
    assert all(bot.playing for bot in bots)


def test_a_twin_is_noticed(rig):
    join(rig, "ann")
    twin = Spawn(kind=Kind.PLAYER, name="ann", traits=Trait.CLIENT)
    rig.commands.spawn(rig.world.new_id(), 500, 500, twin)
    with pytest.raises(BrokenInvariant, match="ann has two actors"):
        rig.run(40)


def test_a_client_that_never_agrees_with_the_server_is_noticed(rig):
    bot = join(rig, "ann")
    check_recovery(rig, [bot])
    bot.set(x=bot.position[0] + 50, withholds_waits=1)
    with pytest.raises(BrokenInvariant, match="ann does not agree with the server"):
        check_recovery(rig, [bot])


def test_a_player_that_cannot_move_is_noticed(rig):
    bot = join(rig, "ann")
    rig.commands.set_speed(bot.actor, 0)
    with pytest.raises(BrokenInvariant, match="ann cannot move"):
        check_recovery(rig, [bot])


def test_a_slow_player_that_returns_to_where_it_was_carried_breaks_no_bound(rig):
    bot = join(rig, "ann", exact=True)
    rig.commands.set_speed(bot.actor, 30)
    bot.click(9000, 12_800)
    rig.run(5000)
    bot.socket.up.dead = bot.socket.down.dead = True
    rig.run(10_000)
    carried = bot.on_server
    bot.socket.connection.drop("closed")
    rig.run(1000)
    bot.connect()
    rig.run(1000)
    assert bot.on_server.x == carried.x > carried.track.x + 900


def test_a_stall_just_after_a_slow_widens_the_bound_at_the_speed_before_it(rig):
    bot = join(rig, "ann", manner=Manner.OBEYS)
    rig.run(3000)
    rig.commands.set_speed(bot.actor, 10)
    rig.run(2400)
    rig.stall_server(1000, catch_up=False)
    bot.leap(1000)
    bot.leap(900)
    rig.run(1200)
    assert bot.on_server.track.distance_cm > 1800


def test_a_cheat_is_tried_where_a_round_body_has_room(tmp_path):
    game_map = map_from_rows(tmp_path, ["#       " * 32, *[""] * 7] * 32)
    places, dice = Places(game_map), random.Random(1)

    def grazes_a_pillar(way):
        heading = cmath.phase(complex(*way[1]) - complex(*way[0]))
        middle_line = np.linspace(complex(*way[0]), complex(*way[1]), 200)
        sides = (middle_line + cmath.rect(cm, heading + cmath.pi / 2) for cm in (-45, 45))
        return any(game_map.blocked(at.real, at.imag) for side in sides for at in side)

    assert any(grazes_a_pillar(places.runway(dice, 1_000)) for _ in range(30))
    assert not any(grazes_a_pillar(places.wide_runway(dice, 1_000)) for _ in range(30))
