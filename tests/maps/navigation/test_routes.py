"""Routes, against an exact search that shares nothing with the graph."""

import itertools
import math
import os
import random
import subprocess
import sys

import numpy as np
import pins
import pytest
from grids import map_from_rows, two_grids, write_map
from scenes import scene, thing, wall, write_cluttered_scene, write_scene
from shortest import corners_of, free_cells, shortest_cm

from truestep.maps import SearchGaveUp, StreamedTerrain, load_map
from truestep.maps.game_map import graphs_of
from truestep.maps.navigation import building
from truestep.maps.navigation.graph import Graph, sees
from truestep.maps.query.blocking import point_blocked, segment_clear
from truestep.maps.query.regions import find_regions

SLACK_CM = 15  # a route passes each corner at 5 cm, which shows in one of under a metre or two


def length_cm(terrain, start, path):
    legs = list(itertools.pairwise([start, *path]))
    assert all(a != b and segment_clear(terrain, *a, *b) for a, b in legs)
    return sum(math.dist(*leg) for leg in legs)


def is_near_best(terrain, corners, start, path):
    bound_cm = (length_cm(terrain, start, path) - SLACK_CM) / 1.1
    return shortest_cm(terrain, corners, start, path[-1], bound_cm) == math.inf


def trips(terrain, near, span_cm, count):
    """Pairs of free points, near some of the given ones, that do not see each other."""
    dice = random.Random(3)
    while count:
        start = tuple(int(at) + dice.randint(-300, 300) for at in dice.choice(near)[:2])
        span = dice.choice((span_cm // 10, span_cm // 3, span_cm))
        goal = tuple(at + dice.randint(-span, span) for at in start)
        is_free = not (point_blocked(terrain, *start) or point_blocked(terrain, *goal))
        if is_free and not segment_clear(terrain, *start, *goal):
            count -= 1
            yield start, goal


def noise(percent):
    dice = random.Random(percent)
    return ["".join(dice.choices("#.", (percent, 100 - percent), k=50)) + "#" for _ in range(50)]


def maze(doors):
    """Corridors one cell wide, joined as a tree, with some more walls knocked through."""
    dice, cells = random.Random(doors), np.full((50, 51), "#")
    stack, cells[1, 1] = [(1, 1)], "."
    while stack:
        y, x = stack[-1]
        steps = ((y + 2, x), (y - 2, x), (y, x + 2), (y, x - 2))
        if ahead := [at for at in steps if 0 < min(at) <= max(at) < 50 and cells[at] == "#"]:
            stack.append(to := dice.choice(ahead))
            cells[to] = cells[(y + to[0]) // 2, (x + to[1]) // 2] = "."
        else:
            stack.pop()
    for _ in range(doors):
        cells[dice.randrange(1, 49), dice.randrange(1, 49)] = "."
    return ["".join(row) for row in cells]


def streamed(game_map):
    ground = StreamedTerrain(game_map.columns, game_map.rows)
    for chunk in itertools.product(range(game_map.columns), range(game_map.rows)):
        ground.add(*chunk, game_map.chunk_blob(*chunk))
    return ground


@pytest.mark.parametrize("rows", [noise(10), noise(25), noise(36), maze(0), maze(150)])
def test_every_joined_pair_in_a_maze_gets_a_route_within_a_tenth_of_the_best(tmp_path, rows):
    world = map_from_rows(tmp_path, [*rows, "#" * 51])
    corners, regions = corners_of(world.terrain), find_regions([free_cells(world.terrain)])
    held, found = streamed(world), 0
    for start, goal in trips(world.terrain, corners, 4_000, 150):
        here, there = (regions.label_at(x // 100, y // 100) for x, y in (start, goal))
        for ground in (world, held):
            path = ground.find_path(start, goal, must_finish=True)
            assert (path is not None) == (here == there), (start, goal)
            assert path is None or is_near_best(world.terrain, corners, start, path), (start, goal)
        found += here == there
    assert found > 50


def test_routes_among_shapes_are_within_a_tenth_of_the_best(tmp_path):
    world = load_map(write_cluttered_scene(tmp_path))
    corners = corners_of(world.terrain)
    for start, goal in trips(world.terrain, corners[corners[:, 2] == 0], 2_000, 150):
        path = world.find_path(start, goal)
        if path is None:
            assert shortest_cm(world.terrain, corners, start, goal, 5_000) == math.inf
        else:
            assert is_near_best(world.terrain, corners, start, path), (start, goal)


def test_the_graphs_quick_test_of_a_leg_agrees_with_movements(tmp_path):
    graph, dice = graphs_of(load_map(write_cluttered_scene(tmp_path)))[0], random.Random(1)
    answers = []
    for _ in range(30_000):
        x, y = (dice.choice((-200, 24_000)) + dice.randrange(0, 3_000, 25) for _ in "xy")
        grain = dice.choice((1, 25))  # coarse ends often put a leg through a corner
        leg = x, y, *(at + grain * dice.randint(-900 // grain, 900 // grain) for at in (x, y))
        answers.append(sees(graph, *leg))
        assert answers[-1] == segment_clear(graph.terrain, *leg), leg
    assert 5_000 < sum(answers) < 25_000


def test_the_exact_search_finds_out_a_detour(tmp_path):
    world = scene(tmp_path, thing(5000, 5000, wall(2000)))
    corners, start, goal = corners_of(world.terrain), (5000, 4000), (5000, 6000)
    assert shortest_cm(world.terrain, corners, start, goal) == pytest.approx(2828, abs=6)
    assert is_near_best(world.terrain, corners, start, [(6150, 5000), goal])
    assert not is_near_best(world.terrain, corners, start, [(6250, 5000), goal])


@pytest.mark.parametrize("monster", [False, True])
def test_routes_on_a_real_map_are_within_a_tenth_of_the_best(samples, monster):
    folders = {
        "assets": [samples / "client/assets"],
        "server": samples / "server/map/metin2_map_c1",
    }
    world = load_map(samples / "client/maps/metin2_map_c1", **folders)
    terrain = world.monster_terrain if monster else world.terrain
    corners, found = corners_of(terrain), 0
    for start, goal in trips(terrain, corners, 3_000, 80):
        if path := world.find_path(start, goal, monster=monster):
            found += 1
            assert is_near_best(terrain, corners, start, path), (start, goal)
    assert found > 50


@pytest.mark.parametrize("name", ["a3", "WL_01"])
def test_a_real_map_has_a_route_exactly_where_its_cells_are_joined(samples, name):
    world = load_map(samples / f"server/map/metin2_map_{name}")
    regions = find_regions([free_cells(world.terrain)])
    for start, goal in trips(world.terrain, corners_of(world.terrain), 90_000, 300):
        here, there = (regions.label_at(x // 50, y // 50) for x, y in (start, goal))
        assert (world.find_path(start, goal) is not None) == (here == there), (start, goal)


def test_no_way_takes_no_search_and_giving_up_is_told_apart(tmp_path):
    cells = np.zeros((512, 512), np.uint8)
    cells[:500, 200] = cells[:, 400] = 1
    world = load_map(write_map(tmp_path, 2, 2, cells=cells))
    start, round_the_wall, beyond = (19_000, 500), (21_000, 500), (41_000, 500)
    assert world.find_path(start, beyond, cells_max=0, must_finish=True) is None
    for ground in (world, streamed(world)):
        assert ground.find_path(start, round_the_wall, cells_max=100) is None
        with pytest.raises(SearchGaveUp, match="within 100 cells"):
            ground.find_path(start, round_the_wall, cells_max=100, must_finish=True)
        path = ground.find_path(start, round_the_wall, cells_max=10**30)
        assert 99_000 < length_cm(world.terrain, start, path) < 102_000


def test_walls_alone_can_shut_a_goal_in(tmp_path):
    sides = [(5000, 4000, 0), (5000, 6000, 0), (4000, 5000, 90), (6000, 5000, 90)]
    pen = [thing(x, y, wall(2000), roll=roll) for x, y, roll in sides]
    shut, ajar = scene(tmp_path, *pen), scene(tmp_path, *pen[1:], thing(5030, 4000, wall(1940)))
    assert shut.find_path((500, 500), (5000, 5000), cells_max=0, must_finish=True) is None
    assert length_cm(ajar.terrain, (9000, 9000), ajar.find_path((9000, 9000), (5000, 5000))) > 8000


def test_a_path_from_any_of_its_own_waypoints_leads_on(tmp_path):
    world = map_from_rows(tmp_path, noise(25))
    for start, goal in trips(world.terrain, corners_of(world.terrain), 4_000, 100):
        for _ in range(100):
            if (path := world.find_path(start, goal)) in (None, [goal]):
                break
            assert path[0] != start
            start = path[0]
        else:
            pytest.fail(f"no progress toward {goal}")


def test_each_grid_has_its_own_paths(tmp_path):
    world = two_grids(tmp_path, [[0, 1]] * 5, [[0, 0, 1]] * 20)
    players, monsters = (world.find_path((50, 50), (250, 50), monster=m) for m in (False, True))
    assert 500 <= players[0][1] < 550 and 1_000 <= monsters[0][1] < 1_050


def test_streamed_paths_follow_the_chunks_that_are_held(tmp_path):
    world = load_map(write_map(tmp_path, 2, 2))
    ground, trip = streamed(world), ((20_000, 1_000), (40_000, 30_000))
    assert ground.find_path(*trip) == [trip[1]]
    ground.remove(1, 0)
    assert length_cm(ground.terrain, trip[0], ground.find_path(*trip)) > 40_000
    ground.remove(0, 1)
    assert ground.find_path(*trip, must_finish=True) is None
    ground.add(1, 0, world.chunk_blob(1, 0))
    assert ground.find_path(*trip) == [trip[1]]


def test_a_map_with_too_many_nodes_for_links_still_finds_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUESTEP_MAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(building, "LINKED_NODES_MAX", 100)
    world = map_from_rows(tmp_path, maze(0))
    assert len(graphs_of(world)[0].links) == 0
    assert length_cm(world.terrain, (150, 150), world.find_path((150, 150), (4950, 4950))) > 7_000


def test_a_graph_is_built_once_and_then_mapped(tmp_path, monkeypatch):
    folder = write_map(tmp_path, cells=[[0, 1, 0]])
    path = load_map(folder).find_path((50, 50), (250, 50))
    monkeypatch.delattr(building, "place_nodes")
    again = load_map(folder)
    assert again.find_path((50, 50), (250, 50)) == path
    assert not graphs_of(again)[0].links.flags.writeable


ROUTES = """
import sys
from truestep.maps import load_map
world = load_map(sys.argv[1])
print([world.find_path((50, 50), (x, 1550)) for x in range(50, 2000, 170)])
"""


def test_a_graph_and_its_routes_are_the_same_with_the_jit_off(tmp_path):
    cells = np.ones((256, 256), np.uint8)
    cells[:17, :20] = np.random.default_rng(1).random((17, 20)) < 0.08
    folder = write_scene(tmp_path, [thing(900, 900, wall(900), roll=20)], cells=cells)
    compiled, interpreted = (
        subprocess.check_output(
            [sys.executable, "-c", ROUTES, folder],
            env=os.environ | {"NUMBA_DISABLE_JIT": off, "TRUESTEP_MAP_CACHE": str(tmp_path / off)},
        )
        for off in "01"
    )
    assert compiled == interpreted and compiled.count(b"(") > 20


PINNED = {
    "yard": "aa6f660cd4b68d0f",
    "both-grids": "2d8b88eac70445c9",
    "server-grid": "f53046d51b4a1b08",
    "ruin": "fd9f379e73debc06",
    "rock": "35f0c0148f2ca2d7",
    "slopes": "b224a9cfb8c7cbad",
}


@pytest.mark.parametrize("name", PINNED)
def test_the_graphs_and_routes_of_rules_version_2_never_change(name):
    world = pins.golden_map(name).for_rules(2)
    values = [np.asarray(getattr(g, c)) for g in graphs_of(world) for c in Graph.column_dtypes()]
    dice = random.Random(1)
    for trip in range(60):
        ends = [[20_000 + int(8_000 * dice.random()) for _ in "xy"] for _ in "ab"]
        values.append(world.find_path(*ends, monster=trip % 2 == 0))
    assert pins.digest(values) == PINNED[name], "put the change behind a new rules version"
