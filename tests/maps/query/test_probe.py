"""`truestep map probe`, and real maps against the values of an independent reader."""

import itertools
import json

import pytest
from commandline import truestep, truestep_json
from scenes import deck, pillar, thing, write_scene

from truestep.maps import load_map
from truestep.maps.formats import writers

CLIENT_MAPS = ["client_a1", "client_c1", "client_pvp_duel"]
SERVER_MAPS = ["server_a1", "server_a3", "server_c1", "server_wl_01"]


def real_map(samples, name):
    expected = json.loads((samples / f"expected/{name}.json").read_text())
    return load_map(samples / expected["map"], assets=[samples / "client/assets"]), expected


@pytest.mark.parametrize("name", CLIENT_MAPS + SERVER_MAPS)
def test_real_maps_match_an_independent_reader(samples, name):
    world, expected = real_map(samples, name)
    assert [world.columns, world.rows] == expected["size_chunks"]
    assert list(world.base_cm) == expected["base_position"]
    assert world.object_count == expected.get("objects", 0)
    assert not world.blocked(*world.spawn_cm)
    for point in expected["points"]:
        at = point["x"], point["y"]
        assert world.attribute(*at) == point["attr"]
        assert world.blocked(*at, grid_only=True) == point.get("blocked", point["attr"] & 1)
        assert world.water_height(*at) == point.get("water")
        for key, only in (("terrain", True), ("height", False)):
            assert world.height(*at, terrain_only=only) == pytest.approx(point.get(key, 0), abs=0.1)


@pytest.mark.parametrize("name", CLIENT_MAPS[:2])
def test_shapes_never_close_a_bridge_that_the_grid_leaves_open(samples, name):
    world, expected = real_map(samples, name)
    bare, crossed = load_map(world.client_folder), 0
    for bridge in expected["bridges"]:
        x, y = bridge["centre"]["x"], bridge["centre"]["y"]
        for dx, dy in ((4000, 0), (0, 4000)):
            ends = (x - dx, y - dy), (x + dx, y + dy)
            if bare.can_walk(*ends) and not any(world.blocked(*end) for end in ends):
                legs = list(itertools.pairwise([ends[0], *world.find_path(*ends)]))
                assert all(world.can_walk(*leg) for leg in legs)
                assert sum(abs(complex(*a) - complex(*b)) for a, b in legs) < 8600
                crossed += 1
    assert crossed >= 4


def test_probe_prints_each_point(tmp_path):
    things = [thing(2000, 2000, floor=deck(400, 400, 300)), thing(4000, 4000, pillar(90))]
    folder = write_scene(tmp_path, things, cells=[[201]])
    (folder / "setting.txt").write_bytes(writers.setting_file(1, 1, (1000, 0)))
    points = tmp_path / "points.csv"
    points.write_text("Y;X\n2000;3000,5\n0;1000\n4000;5000\n0;0\n", "utf-16")
    found = truestep_json("map", "probe", folder, "--points", points, "--global")
    assert list(found[0]) == ["x", "y", "terrain", "height", "attr", "blocked", "water", "in_shape"]
    assert [list(point.values()) for point in found] == [
        [3000.5, 2000, 0, 300, 0, False, None, False],
        [1000, 0, 0, 0, 201, True, None, False],
        [5000, 4000, 0, 0, 0, False, None, True],
        [0, 0, None, None, None, True, None, False],
    ]
    (folder / "000000/height.raw").write_bytes(b"short")
    result = truestep("map", "probe", folder, "--points", points, "--json")
    assert (result.returncode, result.stdout) == (2, "") and "height.raw" in result.stderr


def test_the_benchmark_measures_a_map_and_ten_copies_of_it(tmp_path, monkeypatch):
    from truestep.lab.bench import maps as map_bench

    monkeypatch.setattr(map_bench, "RUNS", 1)
    folder = write_scene(tmp_path, [thing(2000, 2000, pillar(90))])
    costs = map_bench.measure_map(folder)
    assert costs.chunks == 1 and min(costs.larger.cold_s, costs.load.cached_s, costs.step_ns) > 0
