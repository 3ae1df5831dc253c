import itertools
import math
import random

import numpy as np
import pytest
from grids import map_from_rows, open_map, write_map
from worlds import Bench

from truestep.maps import load_map
from truestep.sim import GAITS, Arrived, Gait, Motion, Rules

DIRECTIONS = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]
TOP_SPEED = Gait(Motion(20_000), Motion(100))


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"), 2, 1)


@pytest.mark.parametrize(
    ("gait", "walking", "percent", "cm_per_s"),
    [
        ("warrior", False, 100, 450),
        ("assassin", False, 150, 675),
        ("warrior", True, 100, 221.1),
        ("assassin", True, 100, 147.7),
        ("sura", True, 50, 114.5),
        ("shaman", True, 100, 155.7),
        ("rider", False, 100, 1187.2),
    ],
)
@pytest.mark.parametrize("tick_hz", [25, 60])
def test_speed_is_the_motions_distance_per_duration(
    field, gait, walking, percent, cm_per_s, tick_hz
):
    bench = Bench(field, Rules(tick_hz=tick_hz))
    actor = bench.spawn(1000, 1000)
    bench.commands.set_gait(actor, GAITS[gait])
    bench.commands.set_walking(actor, walking)
    bench.commands.set_speed(actor, percent)
    bench.commands.go(actor, 19_000, 25_000)
    bench.step(10 * tick_hz)
    covered = math.dist(bench.place(actor), (1000, 1000))
    assert covered == pytest.approx(10 * cm_per_s, abs=6)


def test_an_actor_stops_on_its_destination_and_says_so_once(field):
    bench = Bench(field)
    actor = bench.spawn(1000, 1000)
    bench.commands.go(actor, 1300, 1400)
    arrivals = [(n, e) for n in range(1, 60) for e in bench.step().events if isinstance(e, Arrived)]
    assert arrivals == [(28, Arrived(actor, 1300, 1400, blocked=False))]
    assert bench.world.actor(actor).heading_degrees == pytest.approx(36.87, abs=0.02)


def test_an_actor_stays_on_the_ground():
    bench = Bench(load_map())
    x, y = bench.map.spawn_cm
    actors = [bench.spawn(x + 9000 * dx, y + 9000 * dy) for dx, dy in DIRECTIONS]
    for actor, (dx, dy) in zip(actors, DIRECTIONS, strict=True):
        bench.commands.go(actor, x + 30_000 * dx, y + 30_000 * dy)
    heights = set()
    for _ in range(100):
        bench.step(10)
        for view in map(bench.world.actor, actors):
            assert view.z == pytest.approx(bench.map.height(view.x, view.y), abs=0.01)
            heights.add(view.z)
    assert len(heights) > 20


def test_an_actor_slides_along_a_wall(tmp_path):
    bench = Bench(map_from_rows(tmp_path, ["", "", "#" * 30]))
    actor = bench.spawn(150, 150)
    bench.commands.go(actor, 2000, 900)
    x, y = bench.run_out(actor)[-1]
    assert 1900 < x <= 2000
    assert 195 <= y < 200


def test_scenario_14_no_wall_pattern_wedges_an_actor(tmp_path):
    rows = [["."] * 250 for _ in range(250)]
    centres = []
    for pattern in range(512):
        column, row = 5 + pattern % 23 * 10, 5 + pattern // 23 * 10
        centres.append((column * 100 + 150, row * 100 + 150))
        for bit in range(9):
            rows[row + bit // 3][column + bit % 3] = "#" if pattern >> bit & 1 else "."
    bench = Bench(map_from_rows(tmp_path, ["".join(row) for row in rows]))
    runs = {}
    for (x, y), (dx, dy) in itertools.product(centres, DIRECTIONS):
        actor = bench.world.new_id()
        runs[actor] = (x - 300 * dx, y - 300 * dy)
        bench.commands.spawn(actor, *runs[actor])
        bench.commands.go(actor, x + 20 * dx, y + 20 * dy)
    actors = bench.world.state
    for _ in range(50):
        bench.step()
        xs, ys = actors.actors.x_sub[1:4097] // 25_600, actors.actors.y_sub[1:4097] // 25_600
        assert all(
            rows[row][column] == "." for column, row in zip(xs.tolist(), ys.tolist(), strict=True)
        )
    stopped = {actor: bench.place(actor) for actor in runs}
    for actor, start in runs.items():
        assert bench.world.actor(actor).goal is None
        bench.commands.go(actor, *start)
    bench.step(60)
    assert all(math.dist(bench.place(actor), stopped[actor]) > 30 for actor in runs)


def test_scenario_14_sliding_over_a_chunk_seam_does_not_snag(field):
    bench = Bench(field)
    actor = bench.spawn(25_000, 25_590)
    for _ in range(60):
        bench.commands.knock_back(actor, 0, 50)
        bench.commands.go(actor, bench.place(actor)[0] + 300, 25_599)
        bench.step()
    assert bench.place(actor)[0] == pytest.approx(25_000 + 60 * 18, abs=3)


@pytest.mark.parametrize("gait", [GAITS["warrior"], TOP_SPEED])
@pytest.mark.parametrize("mirrored", [False, True])
def test_scenario_15_nothing_passes_a_diagonal_line_of_cells(tmp_path, gait, mirrored):
    def side(place):
        column = place[0] // 100
        return (255 - column if mirrored else column) > place[1] // 100

    rows = [("." * n + "#").ljust(256, ".")[:: -1 if mirrored else 1] for n in range(256)]
    bench = Bench(map_from_rows(tmp_path, rows))
    rng = random.Random(15)
    starts = {}
    for _ in range(400):
        # Most aim through the very point where two cells touch, or within a centimetre of it.
        corner = rng.randrange(50, 200) * 100
        x, y = (
            (25_600 - corner if mirrored else corner) + rng.randint(-1, 0),
            corner + rng.randint(-1, 0),
        )
        reach = rng.choice([-1, 1]) * rng.choice([3, 70, 900])
        dx, dy = (reach if mirrored else -reach), reach + rng.choice([0, 0, 1, reach // 2])
        actor = bench.world.new_id()
        starts[actor] = (x - dx, y - dy)
        bench.commands.spawn(actor, x - dx, y - dy)
        bench.commands.set_gait(actor, gait)
        bench.commands.go(actor, x + dx, y + dy)
    bench.step(150)
    assert all(side(bench.place(actor)) == side(start) for actor, start in starts.items())


@pytest.mark.parametrize(("dx", "dy"), DIRECTIONS)
def test_top_speed_does_not_tunnel_out_of_a_pen(tmp_path, dx, dy):
    pen = ["." * 20 + row for row in ["#####", "#...#", "#...#", "#...#", "#####"]]
    bench = Bench(map_from_rows(tmp_path, [""] * 20 + pen))
    actor = bench.spawn(2250, 2250)
    bench.commands.set_gait(actor, TOP_SPEED)
    bench.commands.go(actor, 2250 + 2000 * dx, 2250 + 1900 * dy)
    assert all(2100 <= x < 2400 and 2100 <= y < 2400 for x, y in bench.run_out(actor))


def test_no_step_on_the_demo_world_enters_a_shape_or_outruns_the_speed():
    bench = Bench(load_map())
    rng = random.Random(3)
    x, y = bench.map.spawn_cm
    actors = [
        bench.spawn(x + rng.randint(-9000, 9000), y + rng.randint(-9000, 9000)) for _ in range(40)
    ]
    places, blocked = {actor: bench.place(actor) for actor in actors}, 0
    for _ in range(500):
        for actor, (x, y) in places.items():
            if bench.world.actor(actor).goal is None:
                bench.commands.go(actor, x + rng.randint(-4000, 4000), y + rng.randint(-4000, 4000))
        blocked += sum(event.blocked for event in bench.step().events)
        for actor, before in places.items():
            places[actor] = bench.place(actor)
            assert not bench.map.blocked(*places[actor])
            assert math.dist(before, places[actor]) <= 18 + 1.5
    assert blocked > 20


@pytest.mark.parametrize(
    ("push", "end"), [((1000, 0), (599, 150)), ((0, -1000), (150, 0)), ((0, 1000), (150, 1150))]
)
def test_scenario_17_a_knock_back_ends_on_the_last_legal_spot(tmp_path, push, end):
    bench = Bench(map_from_rows(tmp_path, ["......#"] * 3))
    actor = bench.spawn(150, 150)
    bench.commands.knock_back(actor, *push)
    bench.step()
    assert bench.place(actor) == pytest.approx(end, abs=2)
    assert not bench.map.blocked(*bench.place(actor))


@pytest.mark.parametrize(
    ("start", "push", "end"),
    [
        ((1500, 500), (1000, 0), (1999, 500, 0)),
        ((2700, 500), (-1000, 0), (2200, 500, 1000)),
        ((1500, 1500), (1000, 0), (2500, 1500, 1000)),
        ((2700, 1500), (-1000, 0), (1700, 1500, 0)),
        ((25_000, 500), (1000, 0), (25_599, 500, 1000)),
    ],
    ids=["foot", "brink", "up", "down", "edge"],
)
@pytest.mark.parametrize("version", [1, 2])
def test_scenario_17_a_knock_back_at_a_cliff(tmp_path, start, push, end, version):
    """The cliff's face is blocked only as far as y = 1000. Beyond, it stops a push but no walk."""
    cells, heights = np.zeros((256, 256)), np.zeros((129, 129))
    cells[:10, 20:22], heights[:, 11:] = 1, 2000
    bench = Bench(
        load_map(write_map(tmp_path, cells=cells, heights=heights)), Rules(version=version)
    )
    pushed, walker = bench.spawn(*start), bench.spawn(*start)
    bench.commands.knock_back(pushed, *push)
    bench.commands.go(walker, start[0] + push[0], start[1] + push[1])
    bench.run_out(walker)
    if version > 1 and start[1] > 1000:
        assert abs(bench.world.actor(pushed).z - bench.map.height(*start)) <= 100
        pushed = walker
    for view in map(bench.world.actor, (pushed, walker)):
        assert (view.x, view.y, view.z) == pytest.approx(end, abs=2)
        assert not bench.map.blocked(view.x, view.y)


def test_a_spawn_or_teleport_into_a_wall_lands_on_the_nearest_free_spot(tmp_path):
    bench = Bench(map_from_rows(tmp_path, ["###"] * 9))
    actor = bench.spawn(250, 450)
    landed = bench.place(actor)
    assert landed[0] // 100 == 3
    bench.commands.teleport(actor, -90_000, 0)
    bench.step()
    assert bench.place(actor) == landed
