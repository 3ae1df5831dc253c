"""Cells and barriers, against slow exact models written with fractions."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from grids import map_from_rows, open_map
from scenes import ball, crate, deck, pillar, scene, thing, wall, write_cluttered_scene

from truestep.kernel.intmath import UNIT
from truestep.maps import load_map
from truestep.maps.compile.object_index import records_of, split_barriers
from truestep.maps.formats import writers
from truestep.maps.query.barriers import barrier_contains, barrier_hit
from truestep.maps.query.blocking import cell_has_shapes, first_hit, segment_clear

HALF = Fraction(1, 2)


def model_first_hit(blocked, cell_cm, x0, y0, x1, y1):
    """Cut the segment at every grid line and look at the middle of each piece."""
    cuts = {Fraction(0), Fraction(1)}
    for a, b in ((x0, x1), (y0, y1)):
        for line in range(min(a, b) // cell_cm + 1, max(a, b) // cell_cm + 1):
            cuts.add((line * cell_cm - a - HALF) / (b - a))
    before = None
    for start, end in itertools.pairwise(sorted(cuts)):
        x, y = (math.floor(a + HALF + (b - a) * (start + end) / 2) for a, b in ((x0, x1), (y0, y1)))
        if blocked(x, y) or (before and blocked(before[0], y) and blocked(x, before[1])):
            return math.floor(start * UNIT)
        before = x, y
    return UNIT


@pytest.mark.parametrize("cell_cm", [100, 50])
def test_segments_meet_cells_exactly_as_the_model_says(tmp_path, cell_cm):
    chance = random.Random(cell_cm)
    rows = ["".join(chance.choices("#.", (1, 5), k=12)) for _ in range(12)]
    if cell_cm == 100:
        world = map_from_rows(tmp_path, rows)
    else:
        cells = np.zeros((512, 512), np.uint8)
        cells[:12, :12] = [[cell == "#" for cell in row] for row in rows]
        (tmp_path / "server_attr").write_bytes(writers.server_attr_file(cells))
        world = load_map(tmp_path)

    def blocked(x, y):
        column, row = x // cell_cm, y // cell_cm
        return min(x, y) < 0 or (max(column, row) < 12 and rows[row][column] == "#")

    outcomes = set()
    for _ in range(2500):
        x, y = (chance.randrange(-20, 12 * cell_cm) for _ in "xy")
        dx, dy = (chance.randint(-1, 1) * chance.randrange(4 * cell_cm) for _ in "xy")
        if chance.random() < 0.4:  # straight through the corners of cells
            y, dy = y - y % cell_cm + x % cell_cm, dx
            if chance.random() < 0.5:
                y, dy = y - 2 * (x % cell_cm) + cell_cm - 1, -dx
        ends = x, y, x + dx, y + dy
        fraction, normal_x, normal_y = first_hit(world.terrain, *ends)
        assert fraction == model_first_hit(blocked, cell_cm, *ends), ends
        assert segment_clear(world.terrain, *ends) == (fraction == UNIT)
        if fraction < UNIT and (dx or dy):
            assert normal_x * dx + normal_y * dy < 0
            assert math.hypot(normal_x, normal_y) == pytest.approx(UNIT, abs=2)
        outcomes.add(fraction == UNIT)
    assert outcomes == {True, False}


def test_scenario_15_no_segment_passes_between_cells_that_touch_at_a_corner(tmp_path):
    pair, single = map_from_rows(tmp_path, [".#", "#."]), map_from_rows(tmp_path, [".#", ".."])
    for start, end in itertools.permutations([(50, 50), (150, 150)]):
        assert not pair.can_walk(start, end)
        assert single.can_walk(start, end)
    assert not pair.can_walk((99, 99), (100, 100))
    assert not single.can_walk((50, 50), (151, 150))


def test_the_edge_of_the_map_stops_a_segment_of_any_length(tmp_path):
    terrain = open_map(tmp_path, 2, 1).terrain
    assert segment_clear(terrain, 0, 0, 51199, 25599)
    assert first_hit(terrain, 0, 5, 102399, 5) == (UNIT // 2, -UNIT, 0)
    assert first_hit(terrain, 5, 5, 7, -(2**31) + 1) == (0, 0, UNIT)


def test_nearest_free_is_the_very_nearest(tmp_path):
    chance = random.Random(3)
    rows = ["".join(chance.choices("#.", (12, 1), k=10)) for _ in range(10)]
    world = map_from_rows(tmp_path, rows)
    free = np.pad([[cell == "." for cell in row] for row in rows], (0, 1), constant_values=True)
    ys, xs = np.nonzero(free.repeat(100, 0).repeat(100, 1))
    for _ in range(40):
        x, y = chance.randrange(-100, 1000), chance.randrange(-100, 1000)
        distance = math.sqrt(((xs - x) ** 2 + (ys - y) ** 2).min())
        found = world.nearest_free(x, y, math.ceil(distance))
        assert not world.blocked(*found)
        assert math.dist(found, (x, y)) == pytest.approx(distance)
        assert distance == 0 or world.nearest_free(x, y, math.ceil(distance) - 1) is None


def crosses(world):
    return world.can_walk((2000, 1000), (2000, 3000))


@pytest.mark.parametrize(
    ("shape", "blocks"),
    [
        (wall(800), True),
        (wall(800, 0, 70), True),
        (wall(800, 0, 40), False),  # a kerb
        (wall(800, 200, 400), False),  # a lintel
        (wall(800, -300, -10), False),
        (wall(800, lean_degrees=20), True),
        (wall(800, -60, 240, lean_degrees=70), False),  # a ramp
        (wall(800, -60, 240, lean_degrees=90), False),  # a table top
        (pillar(80), True),
        (pillar(80, 0, 40), False),
        (pillar(80, 250, 400), False),
        (pillar(-80), False),
        (pillar(80, 300, 0), False),
        (ball(100, 90), True),
        (ball(100, -50), False),
        (ball(100, 400), False),
        (crate(100, 50), True),
        (crate(100, 1), True),
        (crate(100, 50, kind=writers.ALIGNED_BOX), True),
        (crate(100, 50, 200, 300), False),
        (crate(100, 50, kind=writers.BOX), False),  # the client never builds this type
    ],
)
def test_a_shape_blocks_only_where_it_overlaps_the_body(tmp_path, shape, blocks):
    assert crosses(scene(tmp_path, thing(2000, 2000, shape))) != blocks


def test_shapes_block_no_wider_than_they_are(tmp_path):
    world = scene(
        tmp_path,
        thing(2000, 2000, wall(800)),
        thing(5000, 2000, pillar(300)),
        thing(8000, 2000, ball(100, 0)),  # 80 cm in radius at the height of the body's lowest point
        thing(11000, 2000, crate(100, 50), roll=90),
    )
    for centre, reach in ((2000, 400), (5000, 300), (8000, 80), (11000, 50)):
        for side in (-1, 1):
            for offset, clear in ((reach + 3, True), (reach - 3, False)):
                x = centre + side * offset
                assert world.can_walk((x, 1000), (x, 3000)) == clear, (centre, offset)


def test_a_wall_gives_its_fraction_and_a_normal_that_faces_the_mover(tmp_path):
    terrain = scene(tmp_path, thing(2000, 2000, wall(2000), roll=30)).terrain
    for y0, y1, facing in ((1000, 3000, -1), (3000, 1000, 1)):
        fraction, *normal = first_hit(terrain, 2000, y0, 2000, y1)
        assert fraction == pytest.approx(UNIT / 2, abs=60)
        assert np.array(normal) / UNIT * facing == pytest.approx([0.5, 0.866], abs=0.002)


def test_a_solid_can_be_left_but_not_entered(tmp_path):
    world = scene(tmp_path, thing(2000, 2000, pillar(500)))
    assert world.blocked(2000, 2000) and not world.blocked(2000, 2000, grid_only=True)
    assert world.can_walk((2000, 2000), (2900, 2100))
    assert not world.can_walk((2900, 2100), (2000, 2000))
    assert 490 < math.dist(world.nearest_free(2000, 2000), (2000, 2000)) < 510


def test_a_wall_blocks_only_along_the_part_that_the_ground_brings_into_reach(tmp_path):
    heights = np.zeros((129, 129))
    heights[:, 11:] = 2000  # a 10 m step up, between x = 2000 and 2200
    world = scene(tmp_path, thing(2000, 2000, wall(3000)), heights=heights)
    assert not world.can_walk((1500, 1000), (1500, 3000))
    assert world.can_walk((2500, 1000), (2500, 3000))


def test_scenario_16_a_deck_over_two_chunks_carries_walkers_past_its_piers(tmp_path):
    rail = thing(25500, 2190, wall(3000, 500, 600))
    bridge = thing(25500, 2000, pillar(150, 0, 490), floor=deck(3000, 400, 500))
    world = scene(tmp_path, bridge, rail, columns=2)
    assert world.can_walk((23000, 2000), (28000, 2000))
    assert {world.height(x, 2000) for x in range(24000, 27001, 50)} == {500}
    assert not world.can_walk((26000, 2000), (26000, 2300))
    # There is one level at each point, so whoever comes from below is on the deck.
    assert (world.height(26000, 1799), world.height(26000, 1800)) == (0, 500)
    assert world.height(26000, 1800, terrain_only=True) == 0


def test_a_pillar_that_a_deck_passes_over_blocks_only_from_the_sides(tmp_path):
    world = scene(tmp_path, thing(2000, 2000, pillar(600, 0, 490), floor=deck(3000, 300, 500)))
    assert world.can_walk((600, 2000), (3400, 2000))
    assert not crosses(world)


def test_no_random_walk_escapes_from_a_room_of_joined_walls(tmp_path):
    corners = [(2000, 1800, 0), (2000, 2200, 0), (1800, 2000, 90), (2200, 2000, 90)]
    turned = [(x + y - 2000, y - x + 2000, roll + 45) for x, y, roll in corners]
    walls = [thing(x + 3000, y, wall(400), roll=roll) for x, y, roll in corners]
    walls += [thing(x, y, wall(400 * math.sqrt(2)), roll=roll) for x, y, roll in turned]
    world, chance = scene(tmp_path, *walls), random.Random(5)
    for x, y in ((4801, 1801), (1603, 2000)):
        home, refused = (x, y), 0
        for _ in range(8000):
            to = x + chance.randint(-3, 3), y + chance.randint(-3, 3)
            if not world.can_walk((x, y), to):
                refused += 1
            elif math.dist(to, home) < 12:
                x, y = to
            assert 4800 <= x < 5200 or abs(x + 0.5 - 2000) + abs(y + 0.5 - 2000) <= 401
            assert x < 3000 or 1800 <= y < 2200
        assert refused > 100


def test_the_index_never_hides_a_barrier(tmp_path):
    world, chance = load_map(write_cluttered_scene(tmp_path)), random.Random(7)
    terrain = world.terrain
    outlines = {
        tuple(outline)
        for slot in range(4)
        for outline in split_barriers(records_of(terrain.barriers, slot))
    }
    barriers = [np.array([len(outline) // 2, *outline], np.int32) for outline in outlines]
    stopped_by_barrier = 0
    for _ in range(1200):
        x, y, reach = chance.randrange(23400, 27800), chance.randrange(23400, 27800), 300
        ends = x, y, x + chance.randint(-reach, reach), y + chance.randint(-reach, reach)
        by_cells = model_first_hit(lambda *at: world.blocked(*at, grid_only=True), 100, *ends)
        by_barriers = min(barrier_hit(words, 0, *ends)[0] for words in barriers)
        assert first_hit(terrain, *ends)[0] == min(by_cells, by_barriers), ends
        inside = any(barrier_contains(words, 0, x, y) for words in barriers)
        assert world.inside_shape(x, y) == inside
        assert cell_has_shapes(terrain, x, y) or not inside
        stopped_by_barrier += by_barriers < by_cells
    assert stopped_by_barrier > 100
