import itertools
import math
import random

import numpy as np
import pytest
from grids import map_from_rows, open_map, write_map
from scenes import ball, crate, deck, pillar, scene, thing, wall, write_cluttered_scene

from truestep.errors import InputError
from truestep.maps import load_map
from truestep.maps.formats import writers
from truestep.maps.query.regions import find_regions


def test_heights_follow_the_two_triangles_and_are_unsigned(tmp_path):
    world = load_map(write_map(tmp_path, heights=[[40000, 40400], [40800, 65535]]))
    assert world.height(0, 0) == 20000
    assert world.height(150, 50) == (200 * 40000 + 150 * 400 + 50 * 25135) / 400
    assert world.height(50, 150) == (200 * 40000 + 50 * 24735 + 150 * 800) / 400
    assert world.height(50.9, 150.9) == world.height(50, 150)


def test_unknown_terrain_has_no_answers_and_blocks(tmp_path):
    world = open_map(tmp_path)
    for point in ((-0.5, 5), (5, 25600), (1e30, -(10**400))):
        asked = world.height, world.normal, world.attribute, world.water_height, world.water_depth
        assert [ask(*point) for ask in asked] == [None] * 5
        assert world.blocked(*point) and not world.has_flag(*point, 1)
        assert world.find_path((5, 5), point) is None and world.find_path(point, (5, 5)) is None
        assert not world.line_of_sight((5, 5), point)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_coordinate_that_is_not_finite_is_refused(tmp_path, bad):
    world = open_map(tmp_path)
    for ask in (
        lambda: world.height(bad, 0),
        lambda: world.pick((0, 0, 9), (0, bad, 0)),
        lambda: world.line_of_sight((0, 0, bad), (5, 5)),
        lambda: world.fishing_spot(5, 5, bad),
    ):
        with pytest.raises(InputError, match="finite"):
            ask()


def test_normals_point_up_from_the_triangle_underfoot(tmp_path):
    ramp = thing(5000, 5000, floor=deck(400, 400, 100, 400))
    world = scene(tmp_path, ramp, heights=[[0, 0], [300, 300]])
    assert world.normal(20, 100) == pytest.approx((0, -0.6, 0.8))
    for y in (4900, 5100):  # the triangles are wound opposite ways
        assert world.normal(5000, y) == pytest.approx((-0.6, 0, 0.8))
    assert world.normal(5000, 5000, terrain_only=True) == (0, 0, 1)


def test_placement_turns_by_roll_then_pitch_then_yaw_and_flips_y(tmp_path):
    triangle = [(100, 100, 0), (900, 100, 0), (100, 500, 0)]
    angles = {"roll": 70, "pitch": 20, "yaw": 340}
    world = scene(tmp_path, thing(5000, 5000, floor=triangle, z=1000, bias=-50, **angles))
    x, y, z = 300, 200, 0
    roll, pitch, yaw = (
        complex(math.cos(a), math.sin(a)) for a in map(math.radians, angles.values())
    )
    x, y = ((turned := complex(x, y) * roll).real, turned.imag)
    y, z = ((turned := complex(y, z) * pitch).real, turned.imag)
    z, x = ((turned := complex(z, x) * yaw).real, turned.imag)
    assert world.height(5000 + x, 5000 - y) == pytest.approx(950 + z, abs=0.8)


def test_the_highest_floor_wins_unless_the_terrain_is_higher(tmp_path):
    floors = deck(400, 400, 300) + deck(800, 400, 200) + deck(1200, 400, 50)
    world = scene(tmp_path, thing(5000, 5000, floor=floors), heights=np.full((129, 129), 200))
    assert [world.height(x, 5000) for x in (5200, 5201, 5401)] == [300, 200, 100]


def test_scenario_19_high_bits_are_marks_and_the_flag_test_follows_the_client(tmp_path):
    world = load_map(write_map(tmp_path, cells=[[200, 201, 0x86]]))
    assert [world.blocked(x, 0) for x in (0, 100, 200)] == [False, True, False]
    flags = 1, 2, 8, 0x0A, 0x40, 0x80, 0xC0, 0xCF
    assert [flag for flag in flags if world.has_flag(0, 0, flag)] == [8, 0x0A, 0xC0, 0xCF]


@pytest.fixture
def pond(tmp_path):
    """Water at 150 cm for x from 1000 to 2000, a hidden layer beyond, and a jetty."""
    cells, layers = np.zeros((256, 256)), np.full((128, 128), 255)
    cells[:, 10:30], layers[:, 5:10], layers[:, 10:15] = 2, 1, 0
    jetty = thing(1500, 9000, floor=deck(400, 400, 170))
    folder = scene(tmp_path, jetty, cells=cells, heights=np.full((129, 129), 100)).client_folder
    (folder / "000000/water.wtr").write_bytes(writers.water_file(layers, [-1, 300]))
    return load_map(folder)


def test_water_has_a_surface_and_a_depth(pond):
    assert [pond.water_height(x, 50) for x in (999, 1000, 1999, 2000)] == [None, 150, 150, None]
    assert [pond.water_depth(x, 50) for x in (999, 1000)] == [0, 100]
    assert pond.water_depth(1500, 9000) == 0
    assert pond.water_depth(1500, 9000, terrain_only=True) == 100


def test_the_float_lands_on_the_water_that_needs_the_least_turn(pond):
    ahead = pond.fishing_spot(500, 5000, 90)
    assert (ahead.x, ahead.y, ahead.z, ahead.heading) == (1100, 5000, 150, 90)
    assert pond.fishing_spot(500, 5000, 0).heading == 60
    assert pond.fishing_spot(500, 5000, 270).heading == 60  # a tie goes to the positive turn
    assert pond.fishing_spot(500, 5000, 180).heading == 120
    assert pond.fishing_spot(399, 5000, 90) is None
    assert pond.fishing_spot(3500, 5000, 270).z == 50  # no surface there, so the angler's height


@pytest.mark.parametrize(("distance", "step"), [(1000, 5), (7000, 10), (20000, 100)])
def test_picking_marches_in_longer_steps_farther_out(tmp_path, distance, step):
    world = open_map(tmp_path)
    overshoots = []
    for extra in range(0, 2 * step, max(1, step // 7)):
        reach = distance + extra
        hit = world.pick((100, 100, 50), (reach, 0, -50))
        overshoots.append(hit.distance - math.hypot(reach, 50))
        assert hit.z <= 0 and not hit.on_object and hit.distance % 5 == 0
    assert min(overshoots) >= 0 and step * 0.7 < max(overshoots) < step


def test_picking_takes_the_nearer_of_floor_and_terrain(tmp_path):
    floors = deck(400, 400, 300) + deck(400, 400, 600) + deck(1200, 400, -200)
    world = scene(tmp_path, thing(5000, 5000, floor=floors), thing(4000, 5000, wall(900), roll=90))
    down = 0, 0, -1
    assert (world.pick((5000, 5000, 900), down).z, world.pick((5000, 5000, 500), down).z) == (
        600,
        300,
    )
    assert not world.pick((5500, 5000, 900), down).on_object
    assert world.pick((5000, 5000, 900), down, 299) is None
    assert world.pick((5000, 5000, 900), (0, 0, 1)) is None
    assert world.pick((-2000, 5000, 7600), (1, 0, -1)).x == pytest.approx(5000)
    assert world.pick((3000, 5000, 100), (1, 0, 0)) is None
    assert world.pick((3000, 5000, 100), (1, 0, 0), shapes=True).x == pytest.approx(4000)


@pytest.mark.parametrize(
    "shape", [wall(200), pillar(100), ball(150, 150), crate(100, 40)], ids=lambda s: str(s.type)
)
def test_shapes_hide_what_is_behind_them_and_no_more(tmp_path, shape):
    world = scene(tmp_path, thing(5000, 5000, shape))
    assert not world.line_of_sight((5090, 3000), (5090, 7000))
    assert not world.line_of_sight((5000, 7000, 290), (5000, 3000, 290))
    assert world.line_of_sight((5160, 3000), (5160, 7000))
    assert world.line_of_sight((5000, 3000, 310), (5000, 7000, 310))
    assert world.line_of_sight((5000, 3000), (5000, 4800))


def test_sight_crosses_blocked_cells_but_not_a_peak_a_floor_or_a_missing_chunk(tmp_path):
    heights = np.zeros((129, 129))
    heights[10, 10] = 310
    roof = thing(9000, 9000, floor=deck(400, 400, 300))
    world = scene(tmp_path, roof, columns=3, heights=heights, cells=np.ones((256, 256)))
    assert world.line_of_sight((100, 2020), (5000, 2020))
    assert not world.line_of_sight((100, 2000), (5000, 2000))
    assert not world.line_of_sight((9000, 9000, 100), (9010, 9000, 500))
    assert world.line_of_sight((9000, 9000, 300), (9010, 9000, 500))
    assert world.line_of_sight((25000, 100), (52000, 100))
    (world.client_folder / "001000/attr.atr").unlink()
    assert not load_map(world.client_folder).line_of_sight((25000, 100), (52000, 100))


def test_sight_is_mutual_and_agrees_with_picking(tmp_path):
    world, chance = load_map(write_cluttered_scene(tmp_path)), random.Random(1)
    seen = 0
    for _ in range(500):
        a, b = (
            np.array(
                [chance.randrange(23500, 27700) + 0.5 for _ in "xy"] + [chance.uniform(50, 400)]
            )
            for _ in "ab"
        )
        hit = world.pick(a, b - a, math.dist(a, b), shapes=True)
        assert world.line_of_sight(a, b) == world.line_of_sight(b, a) == (hit is None)
        seen += hit is None
    assert 50 < seen < 450


def walked(world, start, path):
    legs = list(itertools.pairwise([start, *path]))
    assert all(world.can_walk(*leg) for leg in legs)
    return sum(math.dist(*leg) for leg in legs)


def test_a_path_exists_exactly_where_free_cells_are_joined(tmp_path):
    chance = random.Random(2)
    rows = ["".join(chance.choices("#.", (38, 62), k=30)) + "#" for _ in range(30)] + ["#" * 31]
    world = map_from_rows(tmp_path, rows)
    regions = find_regions([np.array([[cell == "." for cell in row] for row in rows])])
    found = 0
    for _ in range(400):
        start, goal = ((chance.randrange(3000), chance.randrange(3000)) for _ in "ab")
        here, there = (regions.label_at(x // 100, y // 100) for x, y in (start, goal))
        path = world.find_path(start, goal)
        assert (path is not None) == (here is not None and here == there), (start, goal)
        if path:
            found += walked(world, start, path) > 0
            assert path[-1] == goal
    assert found > 30


def test_a_path_goes_straight_when_it_can_and_closely_round_a_wall_when_not(tmp_path):
    world = scene(tmp_path, thing(5000, 5000, wall(2000)))
    assert world.find_path((100, 100), (20000, 900)) == [(20000, 900)]
    path = world.find_path((5000, 4000), (5000, 6000))
    assert len(path) <= 4 and 2828 < walked(world, (5000, 4000), path) < 3150


def test_paths_among_shapes_are_walkable_and_do_not_depend_on_earlier_searches(tmp_path):
    folder, chance = write_cluttered_scene(tmp_path), random.Random(4)
    world = load_map(folder)
    trips = [
        [world.nearest_free(*(chance.randrange(23000, 28000) for _ in "xy")) for _ in "ab"]
        for _ in range(80)
    ]
    found = [world.find_path(*trip) for trip in trips]
    assert sum(walked(world, t[0], p) > 0 for t, p in zip(trips, found, strict=True) if p) > 70
    again = load_map(folder)
    assert [again.find_path(*trip) for trip in trips[::-1]] == found[::-1]


def test_a_search_stops_at_its_limit_and_spots_a_shut_in_goal_early(tmp_path):
    world = map_from_rows(tmp_path, [".#..#", "##..#", *["....#"] * 200])
    assert world.find_path((250, 50), (650, 50), cells_max=100) is None
    assert walked(world, (250, 50), world.find_path((250, 50), (650, 50))) > 40000
    assert world.find_path((20000, 20000), (50, 50), cells_max=100, must_finish=True) is None
