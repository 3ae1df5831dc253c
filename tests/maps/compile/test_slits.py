"""Slits between barriers are closed, and nothing wider is."""

import math
import random

import numpy as np
import pytest
from scenes import pillar, scene, thing, wall
from worlds import Bench

from truestep.maps.compile.slits import SLIT_CM_MAX, seals_between
from truestep.sim import Rules


def pen(x, y, dice):
    """Four walls round a point, turned any way, whose corners are open by up to 15 cm."""
    turn = dice.uniform(0, 360)
    for side in range(4):
        degrees = turn + 90 * side
        dx, dy = 200 * math.sin(math.radians(degrees)), 200 * math.cos(math.radians(degrees))
        yield thing(x + dx, y + dy, wall(400 - dice.uniform(3, 24)), roll=degrees)


def test_nobody_slides_out_through_the_corners_of_a_pen(tmp_path):
    dice = random.Random(1)
    centres = [(x, y) for x in range(2000, 20_000, 2000) for y in range(2000, 10_000, 2000)]
    bench = Bench(scene(tmp_path, *(part for at in centres for part in pen(*at, dice))))
    penned = {bench.spawn(*centre): centre for centre in centres}
    for _ in range(40):
        for actor, (x, y) in penned.items():
            bench.commands.go(actor, x + dice.uniform(-900, 900), y + dice.uniform(-900, 900))
        bench.step(25)
        assert max(math.dist(bench.place(actor), at) for actor, at in penned.items()) < 290


@pytest.mark.parametrize(("gap_cm", "is_open"), [(2, False), (15, False), (30, True)])
@pytest.mark.parametrize(("shape", "half_cm"), [(wall(400), 202), (pillar(100), 100)])
def test_only_a_gap_far_narrower_than_a_body_is_closed(tmp_path, shape, half_cm, gap_cm, is_open):
    posts = [thing(x, 5000, shape) for x in (5000 - half_cm, 5000 + gap_cm + half_cm)]
    middle = 5000 + gap_cm // 2
    assert scene(tmp_path, *posts).can_walk((middle, 4800), (middle, 5200)) == is_open


@pytest.mark.parametrize(("gap_cm", "is_open"), [(1, False), (9, False), (14, True)])
def test_a_wall_that_just_misses_a_blocked_cell_is_joined_to_it(tmp_path, gap_cm, is_open):
    cells = np.zeros((60, 256), np.uint8)
    cells[50, 50] = 1
    ground = scene(tmp_path, thing(5000 - gap_cm - 202, 5050, wall(400)), cells=cells)
    assert ground.can_walk((4999, 4800), (4999, 5200)) == is_open


@pytest.mark.parametrize(("gap_cm", "is_open"), [(2, False), (4, False), (9, True)])
def test_a_narrow_gutter_is_closed_and_nobody_is_put_in_it(tmp_path, gap_cm, is_open):
    cells = np.zeros((60, 256), np.uint8)
    cells[49, 50:60] = 1
    bench = Bench(scene(tmp_path, thing(5500, 5000 + gap_cm, wall(3000)), cells=cells))
    for outside in (4800, 6200):
        assert bench.map.can_walk((outside, 5000), (5500, 5000)) == is_open
    _, y = bench.place(bench.spawn(5500, 4990))
    assert (y < 5000 + gap_cm) == is_open


@pytest.mark.parametrize(
    ("walls", "seals"),
    [
        ([(0, 0, 100, 0), (50, -50, 50, 5)], []),
        ([(0, 0, 100, 0), (100, 0, 200, 0)], []),
        ([(0, 0, 100, 0), (50, 7, 50, 100)], [[50, 7, 50, -3]]),
        ([(0, 0, 100, 0), (50, SLIT_CM_MAX + 1, 50, 100)], []),
    ],
)
def test_a_seal_spans_its_slit_and_barriers_that_meet_need_none(walls, seals):
    words = np.insert(np.array(walls, np.int32), 0, 2, axis=1).ravel()
    assert seals_between(words).tolist() == seals


def test_a_heap_of_barriers_gets_a_bounded_number_of_seals():
    walls = [(2, 0, y % 20, 100, y % 20) for y in range(3000)]
    assert len(seals_between(np.array(walls, np.int32).ravel())) == 4 * len(walls)


@pytest.mark.parametrize(("gap_cm", "is_open"), [(2, False), (15, False), (30, True)])
@pytest.mark.parametrize("roll", [0, 90])
def test_a_slit_between_two_chunks_files_is_closed_from_version_2(tmp_path, roll, gap_cm, is_open):
    def point(along, across):
        return (across, along) if roll else (along, across)

    ends = 25_596 - 202, 25_596 + gap_cm + 202
    walls = [thing(*point(along, 5000), wall(400), roll=roll) for along in ends]
    ground = scene(tmp_path, *walls, columns=2, rows=2)
    way = [point(25_596 + gap_cm // 2, across) for across in (4800, 5200)]
    assert ground.can_walk(*way) == is_open and ground.for_rules(1).can_walk(*way)


def test_whoever_stood_in_a_slit_under_version_1_can_walk_away_from_its_seal(tmp_path):
    """The wall has two faces. A seal for each would shut in whoever is between them."""
    walls = [thing(x, y, wall(400)) for x in (25_390, 25_810) for y in (5000, 5006)]
    ground = scene(tmp_path, *walls, columns=2)
    old, new = Bench(ground, Rules(version=1)), Bench(ground)
    actors = [old.spawn(25_600, y) for y in range(4997, 5010)]
    new.world.restore(old.world.snapshot())
    assert not ground.can_walk((25_600, 4800), (25_600, 5200))
    for actor in actors:
        ends = (25_600, 4800), (25_600, 5200)
        (away,) = (end for end in ends if ground.can_walk(new.place(actor), end))
        new.commands.go(actor, *away)
        assert new.run_out(actor)[-1] == away
