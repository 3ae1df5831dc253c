"""The classic client can slip between two blocked cells that touch at a corner."""

import math

import numpy as np
import pytest
from fairness import ALLOWANCE_CM, Hand, come_to_rest, join
from grids import map_from_rows
from scenes import scene, thing, wall

from truestep.lab.soak.players.bots import Manner
from truestep.lab.soak.rig import Rig
from truestep.sim import Rules, Trait, Verdict

FENCE = [*[""] * 20, *(" " * (60 - row) + "#" for row in range(20, 61))]
"""A diagonal line of cells, open at one end, with a gap at each corner such as 2000, 4100."""
NEAR, FAR = (1930, 4030), (2070, 4170)
POCKET = ["", "", "", "    #####", *["   #     #"] * 5, "    #####"]
"""Its only ways in are the gaps at its corners, such as 400, 400."""


def mirrored(rows, *points):
    return [row.ljust(100)[::-1] for row in rows], *((9999 - x, y) for x, y in points)


@pytest.mark.parametrize("traits", [0, Trait.EXACT])
@pytest.mark.parametrize("mirror", [False, True])
def test_a_slip_to_connected_ground_is_accepted_and_paid_for(tmp_path, traits, mirror):
    rows, near, far = mirrored(FENCE, NEAR, FAR) if mirror else (FENCE, NEAR, FAR)
    player = Hand(map_from_rows(tmp_path, rows), near, traits)
    player.wait(*near, after_ms=2000)
    for legs, point in enumerate((far, near), 1):
        assert player.wait(*point, after_ms=600) == Verdict.ACCEPTED and player.position == point
        assert player.track.distance_cm == pytest.approx(legs * math.dist(near, far), abs=2)


def test_version_1_calls_it_a_violation(tmp_path):
    player = Hand(map_from_rows(tmp_path, FENCE), NEAR, rules=Rules(version=1))
    assert player.wait(*FAR, after_ms=600) == Verdict.BLOCKED


def test_a_slip_between_two_turns_is_found_and_costs_the_way_by_the_corner(tmp_path):
    player = Hand(map_from_rows(tmp_path, FENCE), (1995, 4005), Trait.EXACT)
    player.wait(1995, 4005, after_ms=2000)
    assert player.wait(2095, 4105, after_ms=600) == Verdict.ACCEPTED
    assert player.position == (2095, 4105) and player.track.distance_cm >= 189


@pytest.mark.parametrize(("wall_x", "verdict"), [(2000, "BLOCKED"), (4000, "ACCEPTED")])
def test_a_wall_across_a_gap_shuts_it(tmp_path, wall_x, verdict):
    cells = np.zeros((42, 60), np.uint8)
    cells[40, 20:] = cells[41, :20] = 1
    player = Hand(scene(tmp_path, thing(wall_x, 4100, wall(600)), cells=cells), NEAR, Trait.EXACT)
    player.wait(*NEAR, after_ms=2000)
    assert player.wait(*FAR, after_ms=600).name == verdict


@pytest.mark.parametrize("ends", [[(350, 350), (480, 480)], [(480, 480), (350, 350)]])
def test_a_slip_to_closed_ground_is_corrected_without_blame(tmp_path, ends):
    player = Hand(map_from_rows(tmp_path, POCKET), ends[0])
    assert player.wait(*ends[1]) == Verdict.LAG
    assert player.position == ends[0]
    assert (player.track.corrections, player.track.violations) == (1, 0)
    assert player.refusals[0].explain().startswith("slipped through a diagonal gap")


@pytest.mark.parametrize("claim", [(650, 350), (350, 9000)])
def test_a_gap_nearby_excuses_neither_a_wall_nor_a_jump(tmp_path, claim):
    player = Hand(map_from_rows(tmp_path, POCKET), (650, 250))
    player.wait(*claim)
    assert player.track.violations == 1


@pytest.mark.parametrize("start", [(1050, 1050), (950, 950)])
def test_two_slips_between_packets_are_no_violation(tmp_path, start):
    """Two pockets of one cell lead corner to corner through a wall that is open at its far end."""
    rows = [*[""] * 9, *("#" * free + " " + "#" * (70 - free) for free in range(9, 13))]
    player = Hand(map_from_rows(tmp_path, rows), start)
    assert player.wait(1250, 1250, after_ms=1000) == Verdict.LAG and player.position == start


def test_a_slip_is_not_blamed_where_a_barrier_cuts_off_the_tip_of_the_corner(tmp_path):
    cells = np.array([[cell == "#" for cell in row.ljust(10)] for row in POCKET])
    cells[3, 9] = cells[9, 3] = cells[9, 9] = True  # one gap is left
    player = Hand(scene(tmp_path, thing(396, 396, wall(300), roll=45), cells=cells), (350, 350))
    assert not player.map.can_walk((350, 350), (399, 399))
    assert player.wait(480, 480) == Verdict.LAG


def test_closed_ground_without_a_gap_is_a_violation(tmp_path):
    box = [*POCKET[:3], "   #######", *POCKET[4:-1], "   #######"]
    assert Hand(map_from_rows(tmp_path, box), (280, 280)).wait(480, 480) == Verdict.BLOCKED


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("rows", "start", "corrections"), [(FENCE, NEAR, 0), (POCKET, (250, 250), 1)]
)
def test_the_model_client_slips_and_is_never_blamed(tmp_path, rows, start, corrections, exact):
    rig = Rig(map_from_rows(tmp_path, rows))
    bot = join(rig, "ann", start, exact=exact, manner=Manner.OBEYS, round_trip_ms=100)
    bot.click(bot.position[0] + 400, bot.position[1] + 400)
    rig.run(2000)
    come_to_rest(rig, [bot])
    assert (bot.slips, bot.corrections, bot.violations) == (1, corrections, 0)
    assert bot.disagreement_cm < 2


def test_slipping_to_and_fro_gains_no_distance(tmp_path):
    player = Hand(map_from_rows(tmp_path, FENCE), NEAR, Trait.EXACT | Trait.ACKS)
    for point in (FAR, NEAR) * 50:
        player.wait(*point, after_ms=80, ack=player.track.change_number)
    assert player.track.violations > 0
    assert 3000 < player.track.distance_cm <= 450 * 8 + ALLOWANCE_CM[True]
