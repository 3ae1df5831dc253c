"""Slits between barriers are closed, and nothing wider is."""

import math
import random

import numpy as np
import pytest
from scenes import pillar, scene, thing, wall
from worlds import Bench

from truestep.maps.compile.slits import SLIT_CM_MAX, seals_between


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
