"""A slide goes round the lip at an outer corner, and a knock-back ends at a cliff."""

import math
import random

import numpy as np
import pytest
from bodies import hillside
from scenes import deck, scene, thing, wall
from worlds import Bench

from truestep.maps import load_map
from truestep.sim import Rules


def slide(ground, start, goal, percent=100, version=2):
    bench = Bench(ground, Rules(version=version))
    actor = bench.spawn(*start)
    bench.commands.set_speed(actor, percent)
    bench.commands.go(actor, *goal)
    return bench.run_out(actor, 5000)


@pytest.mark.parametrize(("version", "end"), [(1, (30100, 35501)), (2, (29000, 35000))])
def test_the_corner_of_a_house_in_the_demo_town_is_passed(version, end):
    assert slide(load_map(), (30400, 36400), (29000, 35000), version=version)[-1] == end


def turned(centre, degrees, x, y):
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    return centre[0] + x * cosine + y * sine, centre[1] - x * sine + y * cosine


@pytest.fixture(scope="module")
def houses(tmp_path_factory):
    """Squares of four walls, 400 cm a side, turned every way."""
    dice = random.Random(2)
    sites = [((x, 3000), dice.uniform(0, 90) * (x > 2000)) for x in range(2000, 24_000, 2000)]
    walls = [
        thing(*turned(centre, turn + side, 0, 200), wall(400), roll=turn + side)
        for centre, turn in sites
        for side in range(0, 360, 90)
    ]
    return scene(tmp_path_factory.mktemp("houses"), *walls), sites


@pytest.mark.parametrize("percent", [20, 100, 300])
def test_no_outer_corner_holds_a_slide_and_no_inner_one_lets_it_out_or_shakes_it(houses, percent):
    (ground, sites), dice, caught = houses, random.Random(percent), {1: 0, 2: 0}
    for centre, turn in sites:
        for side in range(0, 360, 90):
            way = dice.choice((-1, 1))
            start = turned(centre, turn + side, 50 * way, 230)
            goal = turned(centre, turn + side, 900 * way, dice.uniform(-600, 100))
            for version in caught:
                end = slide(ground, start, goal, percent, version)[-1]
                caught[version] += math.dist(end, goal) > 2
            path = slide(ground, centre, turned(centre, turn + side, 700 * way, 600), percent)
            assert math.dist(path[-1], turned(centre, turn + side, 200 * way, 200)) < 12
    assert caught[1] > 5 and caught[2] == 0


@pytest.mark.parametrize(("lip_cm", "passed"), [(3, True), (10, False)])
def test_only_a_low_lip_is_stepped_round(tmp_path, lip_cm, passed):
    across = thing(5000, 5000 + lip_cm - 102, wall(200), roll=90)
    ground = scene(tmp_path, thing(5000, 5000, wall(2000)), across)
    x, y = slide(ground, (4500, 5050), (5800, 4500))[-1]
    assert (x > 5500) == passed and y >= 5000


def pushed(ground, start, push, version=2):
    bench = Bench(ground, Rules(version=version))
    actor = bench.spawn(*start)
    bench.commands.knock_back(actor, *push)
    bench.step()
    return bench.place(actor)


@pytest.mark.parametrize(("degrees", "stops"), [(30, False), (60, False), (66, True), (80, True)])
def test_a_knock_back_goes_up_and_down_a_slope_but_not_a_cliff(tmp_path, degrees, stops):
    hill = hillside(tmp_path, degrees, top_cm=5000)
    for start, edge, push in ((3500, 4000, 2000), (5500, 5000, -2000)):
        x, _ = pushed(hill, (start, 5000), (push, 0))
        assert abs(x - edge) <= 50 if stops else x == start + push
        assert pushed(hill, (start, 5000), (push, 0), version=1)[0] == start + push


def test_a_knock_back_crosses_stairs_and_a_bridge_of_planks_but_stops_at_its_side(tmp_path):
    steps = [thing(4000 + 30 * n, 5000, floor=deck(30, 400, 40 * n)) for n in range(10)]
    planks = [thing(4335 + 108 * n, 5000, floor=deck(100, 400, 400)) for n in range(12)]
    ground = scene(tmp_path, *steps, *planks)
    assert pushed(ground, (3800, 5000), (1500, 0)) == (5300, 5000)
    assert pushed(ground, (5300, 5000), (-1500, 0)) == (3800, 5000)
    for push in np.array([(0, 600), (0, -600), (300, 600), (3000, 0)]):
        end = pushed(ground, (4770, 5000), push.tolist())
        assert ground.height(*end) == 400 and math.dist(end, (4770, 5000)) > 180
