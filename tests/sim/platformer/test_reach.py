"""What a body can climb, descend and jump does not depend on the tick rate or the stick."""

import random

import numpy as np
import pytest
from bodies import Pilot
from grids import open_map

from truestep.game import Game, Model, Platform
from truestep.sim import Rules, Trait, World
from truestep.sim.platformer.body import Footing
from truestep.sim.platformer.platforms import platform_at
from truestep.sim.platformer.prediction import Predictor
from truestep.sim.platformer.views import body_words

EDGE = 5000
"""The x at which each obstacle begins."""
_dice = random.Random(15)
WAYS = [(25, 1), (25, 0.5), (60, 1), (10, 1), (200, 0.3)]
WAYS += [(_dice.randint(10, 120), _dice.randint(3, 10) / 10) for _ in range(4)]
"""Tick rates, each with a stick."""


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("flat"))


class Trial:
    """A body at rest among some platforms."""

    def __init__(self, ground, platforms, tick_hz, feet, version):
        game = Game(World(ground, Rules(version=version, tick_hz=tick_hz)))
        for platform in platforms:
            game.platforms.add(platform)
        actor = game.spawn(feet[0], 5000, model=Model.PLATFORMER)
        game.run(1)
        actor.place(feet[0], 5000, feet[1])
        game.run(1)
        self.tick_hz, self.own = tick_hz, Predictor(ground.terrain, game.world.rules)
        self.own.platforms = game.world.state.platforms
        self.own.take_placement(0, body_words(game.world.state, actor.id))
        self.run(0.5, 0)

    def run(self, seconds, stick, jump=False):
        """For each beat: the height, whether it is on the ground, and the beat."""
        body, path = self.own.body, []
        for tick in range(round(seconds * self.tick_hz)):
            self.own.advance(body.beat + 1, (stick, 0), jump and tick == 0)
            path.append((body.z_sub / 256, body.footing == Footing.GROUND, body.beat))
        return np.array(path).T

    def walk(self, distance_cm, stick):
        return self.run(distance_cm / 800 / abs(stick) + 0.4, stick)


def stairs(rise, tread, steps):
    return [
        Platform(at=(EDGE + 2000 + step * tread, 5000, rise * (step + 1)), size=(4000, 800, rise))
        for step in range(steps)
    ]


def climbs(ground, flight, version):
    rise, tread, steps = flight
    return {
        Trial(ground, stairs(*flight), hz, (EDGE - 50, 0), version).walk(
            100 + tread * steps, stick
        )[0, -1]
        == rise * steps
        for hz, stick in WAYS
    }


def descends_on_foot(ground, flight, version):
    (rise, tread, steps), found = flight, set()
    for hz, stick in WAYS:
        top = EDGE + tread * steps + 50, rise * steps
        trial = Trial(ground, stairs(*flight), hz, top, version)
        found.add(bool(trial.walk(100 + tread * steps, -stick)[1].all()))
        assert trial.run(2, -stick)[0, -1] == 0
    return found


FLIGHTS = [(_dice.randint(2, 45), _dice.randint(8, 60), 5) for _ in range(12)]


@pytest.mark.parametrize("flight", [(18, 28, 5), (45, 50, 1), (46, 50, 1), (40, 28, 5), *FLIGHTS])
def test_stairs_are_climbed_by_all_or_by_none_and_those_are_descended_on_foot(flat, flight):
    rise, tread, _ = flight
    (climbed,) = climbs(flat, flight, 2)
    descended = descends_on_foot(flat, flight, 2)
    assert climbed or rise > min(tread, 45)
    assert descended == {True} or not climbed
    assert descended == {False} or rise <= 45


def test_version_1_depends_on_the_stride(flat):
    assert climbs(flat, (40, 28, 5), 1) == descends_on_foot(flat, (18, 28, 5), 1) == {True, False}


@pytest.mark.parametrize(("version", "spread_cm"), [(1, (20, 25)), (2, (0, 0.5))])
def test_a_jump_is_as_high_at_every_rate(flat, version, spread_cm):
    trials = [(Trial(flat, [], hz, (EDGE, 0), version), stick) for hz, stick in WAYS]
    heights = [trial.run(1, stick, jump=True)[0].max() for trial, stick in trials]
    assert round(heights[0]) == 118 and spread_cm[0] <= np.ptp(heights) <= spread_cm[1]


@pytest.mark.parametrize(("height", "reached"), [(100, True), (158, True), (170, False)])
def test_a_ledge_is_jumped_onto_by_all_or_by_none(flat, height, reached):
    for hz, stick in WAYS:
        trial = Trial(flat, stairs(height, 0, 1), hz, (EDGE - 35, 0), 2)
        assert (trial.run(2, stick, jump=True)[0, -1] == height) == reached, (hz, stick)


def on_a_lift(ground, tick_hz, speed_cm_s, version, side_cm=4000):
    size, route = (side_cm, side_cm, 30), (0, 0, 4 * speed_cm_s)
    lift = Platform(at=(EDGE, 5000, 3000), size=size, route=route, travel_ms=4000)
    trial = Trial(ground, [lift], tick_hz, (EDGE, 3040), version)
    trial.run(8, 0)  # a whole round, in which it has surely landed
    return trial


def jump_from_lift(ground, way, speed_cm_s, version):
    """The height above the deck, and the time in the air."""
    trial = on_a_lift(ground, way[0], speed_cm_s, version)
    z, grounded, beats = trial.run(1.5, way[1], jump=True)
    decks = [platform_at(trial.own.platforms, 1, int(beat))[2] / 256 for beat in beats]
    return (z - decks).max(), (grounded == 0).sum() / way[0]


@pytest.mark.parametrize("speed_cm_s", [-600, -200, 0, 200, 600])
def test_a_jump_from_a_lift_clears_its_deck_by_the_usual_height(flat, speed_cm_s):
    for hz, stick in [(25, 0), (200, 0), *WAYS]:
        if abs(speed_cm_s) < 25 * hz:  # or the lift is slowed
            height_cm, flight_s = jump_from_lift(flat, (hz, stick), speed_cm_s, 2)
            assert height_cm == pytest.approx(117.7, abs=0.7), (hz, stick)
            assert flight_s == pytest.approx(0.97, abs=1.5 / hz + 0.01), (hz, stick)


def test_version_1_ignores_a_lifts_speed(flat):
    heights = [round(jump_from_lift(flat, (25, 0), speed, 1)[0]) for speed in (300, -300)]
    assert heights == [19, 311]


@pytest.mark.parametrize("speed_cm_s", [-300, 300])
def test_walking_off_a_lift_keeps_its_speed(flat, speed_cm_s):
    trial = on_a_lift(flat, 25, speed_cm_s, 2, side_cm=400)
    while trial.run(0.04, 1)[1, 0]:
        pass
    assert trial.own.view().velocity[2] == speed_cm_s


class FirstPilot(Pilot):
    traits = Pilot.traits | Trait.FIRST_RULES


def jump_at_60_hz(ground, kind, predicted_version):
    pilot = kind(ground, EDGE, 5000, rules=Rules(tick_hz=60))
    number = pilot.predictor.ack
    pilot.predictor = Predictor(ground.terrain, Rules(version=predicted_version, tick_hz=60))
    pilot.predictor.take_placement(number, body_words(pilot.world.state, pilot.actor))
    for tick in range(30):
        pilot.send(pilot.predictor.advance(pilot.beat, (1, 0), jump=tick == 2))
    return pilot


def test_a_client_is_held_to_the_rules_that_it_named_and_runs_as_far_by_either(flat):
    first, latest = jump_at_60_hz(flat, FirstPilot, 1), jump_at_60_hz(flat, Pilot, 2)
    assert not first.refusals and not latest.refusals
    assert first.feet[0] == latest.feet[0] > EDGE + 200 and first.feet[2] > latest.feet[2]
    assert jump_at_60_hz(flat, FirstPilot, 2).refusals and jump_at_60_hz(flat, Pilot, 1).refusals
