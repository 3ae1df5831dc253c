"""The soak of random transitions, and that each of its checks fires."""

import dataclasses

import msgspec
import pytest
from grids import open_map

from truestep.lab.soak.checks.monitor import BrokenInvariant
from truestep.lab.soak.checks.travel_monitor import TravelMonitor
from truestep.lab.soak.places import Places
from truestep.lab.soak.players.travellers import TRAVEL_CHEATS, TravelRig
from truestep.lab.soak.rounds import MODELS, Round, play_round
from truestep.server import Zone
from truestep.sim import Rules

CHEATS = Round(seed=1, number=1, map_index=0, model="both", players=0, duration_ms=40_000)
TRANSITIONS = ("logouts", "second logins", "warps", "changes of model", "restarts", "crashes")


@pytest.fixture(scope="module")
def ground(tmp_path_factory):
    game_map = open_map(tmp_path_factory.mktemp("flat"), 1, 1)
    return game_map, Places(game_map)


def test_no_sequence_beats_the_bound_and_no_neighbour_is_corrected(ground, tmp_path):
    findings = play_round(CHEATS, *ground, tmp_path)
    assert findings.failures == [] and len(findings.trials) == len(TRAVEL_CHEATS)
    assert all(findings.counts[what] for what in TRANSITIONS)
    assert 1_000 < findings.worst_gain_cm <= 1_920


def test_honest_travellers_on_a_poor_network_are_not_corrected(ground, tmp_path):
    findings = play_round(dataclasses.replace(CHEATS, players=6), *ground, tmp_path)
    assert findings.failures == [] and findings.counts["warps"] and findings.counts["stalls"]


def test_the_first_rules_fail_it(ground, tmp_path, monkeypatch):
    monkeypatch.setitem(MODELS, "both", dataclasses.replace(MODELS["both"], rules=Rules(version=1)))
    assert play_round(CHEATS, *ground, tmp_path).failures


def without(*names):
    return lambda old: {"carried": {k: v for k, v in old.carried.items() if k not in names}}


def run_cheats(ground, cheats=TRAVEL_CHEATS, **differences):
    rig = TravelRig(ground[0], 1, monitor=TravelMonitor)
    for zone in rig.server.zones.values():
        for name, value in differences.items():
            setattr(zone.world.state.limits.differences, name, value)
    for cheat in cheats:
        list(cheat.enter(rig, ground[1]))
    rig.run(300_000)


def test_a_fall_that_is_put_off_is_noticed(ground):
    in_the_air = [cheat for cheat in TRAVEL_CHEATS if cheat.pilot_share == 1]
    with pytest.raises(BrokenInvariant, match="has put off its fall"):
        run_cheats(ground, in_the_air, falls_go_on=0)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda old: {"debt_cm": 0} | without("spent_ms")(old), "has gone farther"),
        (lambda old: {"gates_ms": {}}, "has the gates"),
        (lambda old: {"speed_percent": 100, "run_cm_s": 450}, "has a speed of"),
        (lambda old: {"race": 0}, "has the race"),
        (without("chosen_classic"), "has shed the model"),
    ],
)
def test_a_record_that_loses_something_is_noticed(ground, monkeypatch, fault, words):
    admit = Zone.admit
    monkeypatch.setattr(
        Zone,
        "admit",
        lambda zone, link, old, why: admit(
            zone, link, msgspec.structs.replace(old, **fault(old)), why
        ),
    )
    with pytest.raises(BrokenInvariant, match=words):
        run_cheats(ground)
