"""Platformer players in the soak and in the load tool, and the soak's own detectors."""

import dataclasses

import pytest
from crowds import Rehearsal
from grids import map_from_rows
from wires import Stage

from truestep.lab.load.behaviours import parse_mix
from truestep.lab.soak.checks.body_monitor import BodyMonitor
from truestep.lab.soak.checks.monitor import BrokenInvariant
from truestep.lab.soak.faults import FaultInjector
from truestep.lab.soak.network import Route
from truestep.lab.soak.places import Places
from truestep.lab.soak.players.platformers import PLATFORMER_CHEATS, PlatformerBot, add_platformer
from truestep.lab.soak.rig import Rig
from truestep.lab.soak.rounds import Round, play_round
from truestep.maps import load_map
from truestep.sim import Gate, Platform
from truestep.sim.platformer.platforms import is_there
from truestep.sim.platformer.timing import now_beat


@pytest.fixture(scope="module")
def demo():
    game_map = load_map()
    return game_map, Places(game_map)


@pytest.fixture(scope="module")
def houses(tmp_path_factory):
    street, block = "." * 90, "....####.." * 9
    return map_from_rows(tmp_path_factory.mktemp("houses"), ([street] * 6 + [block] * 4) * 9)


ROUND = Round(seed=1, number=1, map_index=0, model="platformer", players=6, duration_ms=60_000)


def test_a_round_of_honest_platformers_has_no_correction_and_replays(demo, tmp_path):
    findings = play_round(ROUND, *demo, tmp_path)
    assert findings.failures == [] and findings.false_corrections == 0
    assert all(findings.counts[what] for what in ("stalls", "gates", "platforms", "launches"))


def test_every_trick_is_caught_within_the_bound_and_no_neighbour_is(demo, tmp_path):
    cheats = dataclasses.replace(ROUND, players=0, duration_ms=10_000)
    findings = play_round(cheats, *demo, tmp_path)
    assert findings.failures == [] and findings.cheats_caught == len(PLATFORMER_CHEATS)
    assert 1_000 < findings.worst_gain_cm <= 1_920


@pytest.mark.parametrize(
    ("table", "column", "by", "gated", "words"),
    [
        ("bodies", "beat", 500, False, "behind the clock"),
        ("actors", "x_sub", 500 * 256, False, "inside a wall"),
        ("actors", "z_sub", -100 * 256, False, "under the terrain"),
        ("actors", "y_sub", 256, True, "moved itself while gated"),
    ],
)
def test_the_monitor_sees_a_planted_fault(houses, table, column, by, gated, words):
    rig = Rig(houses, monitor=BodyMonitor)
    bot = PlatformerBot(rig, "ann", (50, 750), Route(20, 20, 0))
    rig.run(3_000)
    if gated:
        rig.commands.apply_gate(bot.actor, Gate.SLEEP)
    rig.run(200)
    getattr(getattr(rig.world.state, table), column)[bot.actor] += by
    with pytest.raises(BrokenInvariant, match=words):
        rig.run(40)


def test_load_bots_jump_and_obey_and_only_their_cheaters_are_corrected(houses):
    stage, mix = Stage(houses), parse_mix("walk=4,fight,idle")
    stage.commands.add_platform(
        1, Platform(at=(4500, 4500, 30), size=(3000, 3000, 30), route=(900, 0, 0))
    )
    rehearsal = Rehearsal(
        stage, (0, 0, 9_000, 9_000), model="platformer", bots=30, cheaters=8, mix=mix
    )
    rehearsal.run(2)
    for bot in range(0, 36, 3):
        stage.commands.apply_gate(rehearsal.actor(bot).id, Gate.SLEEP, 25)
        stage.commands.set_speed(rehearsal.actor(bot + 1).id, 40 + 5 * bot)
        stage.commands.launch(rehearsal.actor(bot + 2).id, 300, 0, 600)
    rehearsal.run(10)
    cheaters = {role.name for role in rehearsal.roles if role.cheats}
    assert rehearsal.tally.accused == set(rehearsal.tally.corrected) == cheaters
    assert {"air.up", "ground.run", "ground.idle"} <= {rehearsal.actor(b).state for b in range(38)}
    stage.tick()
    assert 0 <= rehearsal.tally.counts["packets"] - stage.zone.counts["packets"] <= 38


def test_platforms_go_as_soon_as_faults_stop_however_long_a_pause_was_drawn(demo, monkeypatch):
    rig = Rig(demo[0], monitor=BodyMonitor)
    monkeypatch.setattr(rig.dice, "expovariate", lambda _rate: 600_000)
    injector = FaultInjector(rig, demo[1])
    add_platformer(rig, demo[1], injector, 0)
    rig.commands.add_platform(1, Platform(at=(5_000, 5_000, 9_000), size=(400, 400, 30)), 0)
    rig.run(4_000)
    assert is_there(rig.world.state.platforms, 1, now_beat(rig.world.state))
    injector.stopped = True
    rig.run(8_000)
    assert not is_there(rig.world.state.platforms, 1, now_beat(rig.world.state))
