"""The capsule against walls, floors, doors and moving platforms."""

import math
import random

import numpy as np
import pytest
from bodies import Runner
from grids import map_from_rows, open_map, write_map
from scenes import ball, crate, deck, pillar, scene, thing, wall, write_cluttered_scene

from truestep import InputError
from truestep.maps import load_map
from truestep.sim import Kind, Model, Platform, Rules, Surface

RADIUS, HEIGHT = 34, 176


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("flat"))


def bare_height(game_map, x, y):
    return game_map.height(x, y, terrain_only=True)


def test_a_wall_stops_the_capsule_without_trembling_and_is_slid_along(tmp_path):
    runner = Runner(scene(tmp_path, thing(5000, 5000, wall(6000))), 4000, 4500)
    leaning = runner.run(60, 0, 1)[-30:]
    assert np.ptp(leaning, axis=0).max() < 0.1
    assert leaning[-1, 1] == pytest.approx(5000 - RADIUS, abs=0.2)
    sliding = runner.run(40, 0.6, 0.8)[-10:]
    assert np.diff(sliding[:, 0]) == pytest.approx(480 / 25, abs=0.1)
    assert np.ptp(sliding[:, 1]) < 0.1


def test_a_sharp_corner_holds_the_capsule_still(tmp_path):
    walls = (thing(5000, 5000, wall(3000), roll=roll) for roll in (20, 340))
    path = Runner(scene(tmp_path, *walls), 4000, 5000).run(100, 1, 0.05)
    assert np.ptp(path[-30:], axis=0).max() < 0.5
    assert path[-1, 0] == pytest.approx(5000 - RADIUS / math.sin(math.radians(20)), abs=17)


@pytest.mark.parametrize("checks_max", [1, 3, 25])
@pytest.mark.parametrize("tall", [wall(9000, 0, 9000), crate(4500, 1, 0, 9000)])
def test_nothing_tunnels_through_a_thin_wall_at_any_speed(tmp_path, tall, checks_max):
    game_map, rng = scene(tmp_path, thing(5000, 5000, tall)), random.Random(checks_max)
    runner = Runner(game_map, 5000, 4000, checks_max=checks_max, sweep_step_cm_max=200)
    most_checks, nearest = 0, 0
    for _ in range(25):
        runner.commands.place(runner.actor, 5000, rng.uniform(4700, 4960), rng.uniform(0, 3000))
        runner.commands.launch(runner.actor, rng.uniform(-900, 900), 1e6, rng.uniform(-1e4, 0))
        for _ in range(4):
            nearest = max(nearest, runner.run(1)[0, 1])
            most_checks = max(most_checks, runner.body.checks)
        runner.commands.knock_back(runner.actor, 0, 9000)
        nearest = max(nearest, runner.run(1)[0, 1])
    assert 5000 - RADIUS - 2 < nearest <= 5000 - RADIUS + 0.1
    assert most_checks >= min(checks_max, 3)


@pytest.mark.parametrize("checks_max", [1, 25])
def test_nothing_tunnels_through_a_floor_from_above_or_below(tmp_path, checks_max):
    game_map = scene(tmp_path, thing(5000, 5000, floor=deck(2000, 2000, 1000)))
    runner = Runner(game_map, 5000, 5000, checks_max=checks_max, fall_cm_s_max=10_000)
    for height in range(1100, 1500, 37):
        runner.commands.place(runner.actor, 5000, 5000, height)
        runner.commands.launch(runner.actor, 0, 0, -1e6)
        assert runner.run(15)[:, 2].min() == 1000
        runner.commands.place(runner.actor, 5000, 5000, height - 1000)
        runner.commands.launch(runner.actor, 0, 0, 1e6)
        assert runner.run(20)[:, 2].max() == pytest.approx(1000 - HEIGHT, abs=0.2)


@pytest.mark.parametrize(("top", "passes"), [(40, True), (60, False)])
def test_a_kerb_is_stepped_over_and_a_ledge_is_not(tmp_path, top, passes):
    runner = Runner(scene(tmp_path, thing(5000, 5000, crate(200, 200, 0, top))), 4500, 5000)
    path = runner.run(50, 1, 0)
    assert (path[-1, 0] > 5200, path[:, 2].max()) == (passes, top * passes)


@pytest.mark.parametrize("shape", [crate(300, 300, 0, 100), pillar(300, 0, 100), ball(600, -500)])
def test_a_shape_is_jumped_onto_and_stood_on(tmp_path, shape):
    runner = Runner(scene(tmp_path, thing(5000, 5000, shape)), 4550, 5000)
    runner.run(15, 1, 0, jump=True)
    assert runner.run(40)[-1, 2] == pytest.approx(100, abs=3) and runner.state == "ground.idle"


@pytest.mark.parametrize(("late_ticks", "jumps"), [(0, True), (2, True), (3, False)])
def test_a_jump_just_after_the_edge_still_works(tmp_path, late_ticks, jumps):
    game_map = scene(tmp_path, thing(5000, 5000, floor=deck(2000, 2000, 1000)))
    runner = Runner(game_map, 5000, 5000)
    runner.run_until(lambda: not runner.body.grounded, 1, 0)
    runner.run(late_ticks, 1, 0)
    assert (runner.run(10, 1, 0, jump=True)[:, 2].max() > 1050) == jumps


@pytest.mark.parametrize(
    ("version", "drop", "snaps"), [(1, 4, True), (1, 10, False), (2, 45, True), (2, 46, False)]
)
def test_slow_feet_follow_the_ground_down_a_step(tmp_path, version, drop, snaps):
    game_map = scene(tmp_path, thing(5000, 5000, floor=deck(200, 200, drop)))
    runner = Runner(game_map, 5090, 5000, rules=Rules(version=version))
    runner.run_until(lambda: runner.feet[0] > 5100, 0.03, 0)
    assert runner.body.grounded == snaps


def pass_under(game_map, x, y, stick, **settings):
    """Run under a deck, and jump there. Returns the run's path, and the top of the jump."""
    start = x - 900 * stick[0], y - 900 * stick[1]
    runner = Runner(game_map, *game_map.spawn_cm, **settings)
    runner.commands.place(runner.actor, *start, -1e5)
    path = runner.run(70, *stick)
    runner.commands.place(runner.actor, x, y, -1e5)
    runner.run(5)
    runner.commands.launch(runner.actor, 0, 0, 3000)
    runner.run_until(lambda: runner.body.surface == Surface.CEILING, ticks_max=40)
    assert runner.body.velocity[2] < 600
    top = runner.run(60)[:, 2].max()
    return path, top


def test_the_demo_bridge_is_walked_over_and_under_and_bumps_the_head():
    demo = load_map()
    town_x, y = demo.spawn_cm
    east = range(town_x + 5000, demo.terrain.width_cm, 100)
    gaps = [(demo.height(x, y) - bare_height(demo, x, y), x) for x in east]
    _, x = max(gaps)
    path, top = pass_under(demo, x, y, (0, 1), geometry_only=True)
    assert path[-1, 1] > y + 450 and path[:, 2].max() < demo.height(x, y) - HEIGHT
    assert top == pytest.approx(demo.height(x, y) - HEIGHT, abs=15)

    runner = Runner(demo, x - 2600, y)
    for _ in range(165):
        at_x, _, z = runner.run(1, 1, 0)[0]
        assert runner.body.grounded and z == pytest.approx(demo.height(at_x, y), abs=1)
    assert at_x > x + 2400


def test_a_bridge_of_a1_is_walked_over_and_under_and_bumps_the_head(samples):
    a1 = load_map(samples / "client/maps/metin2_map_a1", assets=[samples / "client/assets"])
    x, y = 37_950, 50_050
    path, top = pass_under(a1, x, y, (0, 1), geometry_only=True)
    assert path[-1, 1] > y + 500 and path[:, 2].max() < a1.height(x, y) - 500
    assert top == pytest.approx(a1.height(x, y) - HEIGHT, abs=15)

    runner = Runner(a1, x - 2200, y)
    for _ in range(140):
        at_x, at_y, z = runner.run(1, 1, 0)[0]
        assert runner.body.grounded and z == pytest.approx(a1.height(at_x, at_y), abs=1)
    assert at_x > x + 2000


@pytest.mark.parametrize("geometry_only", [False, True])
def test_a_blocked_cell_holds_at_any_height_unless_geometry_alone_counts(tmp_path, geometry_only):
    game_map = map_from_rows(tmp_path, ["     #"] * 9)
    runner = Runner(game_map, 250, 450, 2000, geometry_only=geometry_only)
    x = runner.run(30, 1, 0)[-1, 0]
    assert x > 1000 if geometry_only else 499 < x < 500
    assert 0 <= runner.run(100, -1, 0)[-1, 0] < 1


def test_a_door_cannot_be_jumped(flat):
    runner = Runner(flat, 4000, 5000, 1500)
    runner.spawn(5000, 5000, kind=Kind.DOOR, radius_cm=300)
    path = runner.run(80, 1, 0)
    assert np.hypot(*(path[:, :2] - 5000).T).min() == pytest.approx(300 + RADIUS, abs=1)


def test_wild_play_among_clutter_never_ends_in_the_ground_or_stuck_in_the_air(tmp_path):
    game_map, rng = load_map(write_cluttered_scene(tmp_path)), random.Random(3)
    runner = Runner(game_map, 25_600, 25_600)
    for _ in range(60):
        runner.commands.teleport(runner.actor, *(rng.randint(23_600, 27_600) for _ in range(2)))
        for _ in range(6):
            stick = rng.uniform(-1, 1), rng.uniform(-1, 1)
            path = runner.run(10, *stick, rng.random() < 0.5)
            assert np.hypot(*np.diff(path[:, :2], axis=0).T).max() < 50
            for x, y, z in path:
                assert z > bare_height(game_map, x, y) - 1
                assert not game_map.blocked(x, y, grid_only=True)
        runner.run_until(lambda: runner.body.grounded, ticks_max=100)


@pytest.mark.parametrize("rises", [(300, 400), (100, 700), (500, 60), (450, 450), (1000, 1200)])
def test_a_body_that_slides_into_a_corner_comes_to_rest_and_can_jump(tmp_path, rises):
    heights = np.add.outer(np.arange(20) * rises[1], np.arange(20) * rises[0])
    cells = np.ones((30, 30), np.uint8)
    cells[10:, 10:] = 0
    runner = Runner(load_map(write_map(tmp_path, cells=cells, heights=heights)), 1150, 1150)
    runner.commands.place(runner.actor, 1150, 1150, 0)
    rest = runner.run(300)[-1]
    assert rest[:2] == pytest.approx((1000, 1000), abs=1)
    for _ in range(10):
        assert (runner.run(1)[0] == rest).all() and runner.state == "ground.idle"
    assert runner.run(10, jump=True)[-1, 2] > rest[2] + 100


def riding(flat, **platform):
    runner = Runner(flat, 5000, 5000)
    runner.commands.add_platform(1, Platform(at=(5000, 5000, 300), **platform))
    runner.commands.place(runner.actor, 5000, 5000, 320)
    runner.run_until(lambda: runner.body.platform == 1)
    return runner


@pytest.mark.parametrize("route", [(1000, -400, 0), (0, 0, 900), (600, 0, 600)])
def test_a_platform_carries_its_rider_out_and_back(flat, route):
    runner = riding(flat, route=route, pause_ms=400, phase_ms=4400)
    path = []
    for _ in range(240):
        path.append(runner.run(1)[0])
        assert runner.body.platform == 1 and runner.state == "ground.idle"
    assert np.ptp(path, axis=0) == pytest.approx(np.abs(route), abs=0.1)
    assert path[-1] == pytest.approx(path[-121], abs=0.01)


def test_a_jump_on_a_moving_platform_lands_on_it(flat):
    runner = riding(flat, route=(4000, 0, 0), travel_ms=10_000, size=(250, 250, 30))
    assert runner.run(30, jump=True)[:, 2].max() > 400 and runner.body.platform == 1


def test_a_platform_pushes_a_body_aside_and_drops_its_rider_when_removed(flat):
    runner = Runner(flat, 5500, 5000)
    block = Platform(at=(5000, 5000, 300), size=(200, 600, 300), route=(1000, 0, 0))
    runner.commands.add_platform(7, block)
    assert runner.run(100)[-1, 0] == pytest.approx(6100 + RADIUS, abs=1)

    runner = riding(flat, grip_percent=20)
    assert runner.body.grip_percent == 20
    runner.commands.remove_platform(1)
    assert runner.run(30)[-1, 2] == 0


def test_a_platform_out_of_range_is_refused():
    with pytest.raises(InputError, match="platform's size is 0"):
        Platform(at=(0, 0, 0), size=(0, 100, 100))


def test_going_back_to_classic_lands_the_actor_with_the_usual_gait(flat):
    runner = Runner(flat, 5000, 5000, 900)
    runner.commands.set_model(runner.actor, Model.CLASSIC)
    runner.step()
    fresh = runner.spawn(0, 0)
    assert runner.body is None and runner.feet[2] == 0
    assert runner.world.actor(runner.actor).gait == runner.world.actor(fresh).gait
