"""The soak's measures of honest players stay small in fair play, and fire on planted faults."""

import dataclasses

import pytest
from fairness import EAST, join
from grids import map_from_rows

from truestep.lab.soak.checks.deviations import Deviations
from truestep.lab.soak.findings import Spread
from truestep.lab.soak.places import Places
from truestep.lab.soak.players.bots import ModelBot
from truestep.lab.soak.rounds import MODELS, Round, play_round
from truestep.sim import Gate

CHANGES = {
    "stun": lambda commands, actor: commands.apply_gate(actor, Gate.SLEEP, 10),
    "push": lambda commands, actor: commands.knock_back(actor, 400, 300),
}


def set_back(rig, bot, distance_cm):
    """Move the server's idea of a player west, as a faulty validator would, with no refusal."""
    rig.world.state.actors.x_sub[bot.actor] -= 256 * distance_cm
    rig.world.state.tracks.x_cm[bot.actor] -= distance_cm


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("fault_cm", [0, 300])
def test_a_pull_back_that_comes_with_a_change_is_measured(rig, change, fault_cm):
    bot = join(rig, "ann", exact=True)
    measured = Deviations(rig, [bot])
    bot.run(EAST)
    rig.run(2000)
    set_back(rig, bot, fault_cm)
    rig.run(40)
    CHANGES[change](rig.commands, bot.actor)
    rig.run(1000)
    assert bot.corrections == 0 and measured.placements.counts.total() == 1
    assert measured.placements.percentile_cm(100) == pytest.approx(fault_cm, abs=40)


@pytest.mark.parametrize("fault_cm", [0, 300])
def test_a_position_that_observers_see_wrong_is_measured(rig, fault_cm):
    bot = join(rig, "ann")
    measured = Deviations(rig, [bot])
    set_back(rig, bot, fault_cm)
    rig.run(3000)
    assert bot.corrections == 0 and measured.sightings.counts == {fault_cm: 3}


def test_a_placement_in_flight_is_no_error(rig):
    bot = join(rig, "ann")
    measured = Deviations(rig, [bot])
    bot.stall(1900, up=False)
    rig.commands.teleport(bot.actor, 9000, 9000)
    rig.commands.knock_back(bot.actor, 0, 200)
    rig.run(500)
    CHANGES["stun"](rig.commands, bot.actor)
    rig.run(3000)
    assert measured.placements.counts == {0: 2} and measured.sightings.counts == {0: 2}


def test_percentiles_are_by_rank():
    spread = Spread()
    assert spread.percentile_cm(99) == 0
    for distance_cm in range(200, 0, -1):
        spread.add(distance_cm)
    assert [spread.percentile_cm(percent) for percent in (50, 99, 100)] == [100, 198, 200]


@pytest.mark.parametrize("ghost", [False, True])
def test_only_a_client_that_did_slip_may_be_corrected_for_it(tmp_path, monkeypatch, ghost):
    def add_player(rig, places, injector, number):
        def enter():
            bot.click(650, 650 + 200 * ghost)
            yield 2000
            bot.set(ghost=0)

        bot = ModelBot(rig, "ann", (250, 250))
        bot.set(ghost=ghost)
        rig.start(enter(), 1000)
        return bot

    game_map = map_from_rows(tmp_path, ["", "", "", "    #####", *["   #     #"] * 5, "    #####"])
    model = dataclasses.replace(
        MODELS["classic"], add_player=add_player, add_laggard=None, stones=0
    )
    monkeypatch.setitem(MODELS, "planted", model)
    found = play_round(Round(0, 1, 0, "planted", 1, 10_000), game_map, Places(game_map), tmp_path)
    assert (found.slip_corrections > 0, found.false_corrections > 0) == (not ghost, ghost)
    assert bool(found.failures) == ghost
