"""glTF scenes become maps."""

import math
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from godot import godot_program
from levels import CUBE, box, flood, imported, ramp, reaches, write_gltf
from PIL import Image

from truestep.errors import InputError
from truestep.maps.importing.mesh.gltf import read_scene

GROUND = box("Ground", [10, 0.5, 10], [20, 1, 20])
SPAWN = {"name": "Spawn", "translation": [1, 1, 1]}


def scene(folder, nodes, settings=None, **more):
    return imported(folder, settings, mesh=write_gltf(folder / "level.glb", nodes, **more))


def bounds(path):
    triangles, _ = read_scene(path, 1, [])
    return [triangles.min((0, 1)).round().tolist(), triangles.max((0, 1)).round().tolist()]


def test_walls_stop_and_kerbs_and_lintels_do_not(tmp_path):
    parts = [
        box("Wall", [5, 2, 3], [0.05, 2, 2]),
        box("Kerb", [5, 1.1, 7], [1, 0.2, 2]),
        box("Lintel", [5, 3.6, 11], [1, 1, 2]),
        box("Beam", [5, 2.5, 15], [1, 1, 2]),
    ]
    game_map, _ = scene(tmp_path, [GROUND, SPAWN, *parts])
    ways = [game_map.can_walk((300, y), (700, y)) for y in (300, 700, 1100, 1500)]
    assert ways == [False, True, True, False]
    assert [game_map.height(500, y) for y in (700, 1100)] == [120, 100]
    assert game_map.spawn_cm == (100, 100) and game_map.blocked(2100, 500)


@pytest.mark.parametrize(("slope", "is_climbed"), [(None, True), (30, False)])
def test_a_slope_is_climbed_up_to_the_limit(tmp_path, slope, is_climbed):
    parts = [ramp("Ramp", (5, 1, 10), (8, 3.5, 10), 4), box("Top", [10, 2.25, 10], [4, 2.5, 4])]
    game_map, _ = scene(tmp_path, [GROUND, SPAWN, *parts], {"slope_degrees": slope})
    assert reaches(game_map, (300, 1000), (1000, 1000)) == is_climbed
    assert not game_map.can_walk((1000, 1000), (1201, 1000))  # just off the top, short of its wall


def test_a_bridge_is_walked_and_the_way_under_it_is_reported(tmp_path):
    parts = [ramp("Up", (2, 1, 10), (8, 4, 10), 3), box("Deck", [12, 3.9, 10], [8, 0.2, 3])]
    game_map, report = scene(tmp_path, [GROUND, SPAWN, *parts])
    heights, rise_cm = flood(game_map, 50)
    assert heights[1200, 1000] == 400 and heights[1200, 1500] == 100 and rise_cm < 60
    assert not game_map.can_walk((1210, 800), (1210, 851))  # onto the deck's rim, from below
    assert any("second storey" in line for line in report.warnings)
    picture = Image.open(report.preview)
    deck, ground = (picture.getpixel((600, y)) for y in (512, 800))
    assert sum(deck) > sum(ground) + 100


def test_without_rails_an_edge_is_open(tmp_path):
    parts = [ramp("Up", (2, 1, 10), (8, 4, 10), 3), box("Deck", [12, 3.9, 10], [8, 0.2, 3])]
    game_map, _ = scene(tmp_path, [GROUND, SPAWN, *parts], {"rails": False})
    assert flood(game_map, 100)[1] == 300


def test_a_room_is_walked_and_not_its_roof(tmp_path):
    game_map, _ = scene(tmp_path, [GROUND, box("Roof", [10, 5, 10], [20, 0.3, 20])])
    assert game_map.height(*game_map.spawn_cm) == 100


def test_an_island_is_fenced_and_reported(tmp_path):
    game_map, report = scene(tmp_path, [GROUND, SPAWN, box("Isle", [30, 0.5, 10], [4.5, 1, 4.5])])
    assert game_map.can_walk((3000, 1000), (3200, 1000))
    assert not game_map.can_walk((3000, 1000), (3260, 1000))
    assert any("islands" in line for line in report.warnings)


def test_a_level_around_the_origin_is_shifted_with_its_places(tmp_path):
    parts = [box("Ground", [0, -0.5, 0], [10, 1, 10]), {"name": "Spawn", "translation": [-2, 0, 3]}]
    game_map, report = scene(tmp_path, parts)
    assert report.shift_cm == (600, 600, 100)
    assert game_map.spawn_cm == (400, 900) and game_map.height(400, 900) == 100


def test_transforms_nest(tmp_path):
    quarter = [0, math.sqrt(0.5), 0, math.sqrt(0.5)]
    matrix = [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 50, 0, 60, 1]
    nodes = [
        {"matrix": matrix, "children": [1]},
        {"rotation": quarter, "children": [2]},
        box("Slab", [10, 1, 0], [-4, 2, 6]),
    ]
    assert bounds(write_gltf(tmp_path / "a.gltf", nodes)) == [[4400, 4800, 0], [5600, 5200, 200]]


def test_each_instance_counts(tmp_path):
    copies = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 1}}}
    nodes = [box("Tiles", [0, 0, 0], [2, 2, 2], extensions=copies)]
    path = write_gltf(tmp_path / "a.glb", nodes, [(1, 0, 1), (5, 1, 9)])
    assert bounds(path) == [[100, 100, -100], [1100, 1900, 300]]


def test_a_buffer_may_lie_beside_the_file(tmp_path):
    (tmp_path / "my level.bin").write_bytes(CUBE.astype("<f4").tobytes())
    path = write_gltf(tmp_path / "a.gltf", [GROUND], buffers=[{"uri": "my%20level.bin"}])
    assert bounds(path) == [[0, 0, 0], [2000, 2000, 100]]


def test_names_give_places_and_choose_what_collides(tmp_path):
    nodes = [
        GROUND | {"name": "Ground-col"},
        box("Bush", [5, 2, 5], [2, 2, 2]),
        {"name": "PlayerSpawn.001", "translation": [3, 1, 5]},
        {"name": "area_market", "translation": [15, 1, 5], "scale": [2, 1, 3]},
        {"name": "warp_to_well", "translation": [5, 1, 15], "extras": {"radius_cm": 150}},
        {"name": "Well", "translation": [15, 1, 15]},
        {"name": "warp_to_nowhere", "translation": [9, 1, 15]},
    ]
    game_map, report = scene(tmp_path, nodes)
    places = game_map.places
    assert game_map.spawn_cm == (300, 500) and game_map.can_walk((300, 500), (700, 500))
    assert places["area_market"].bounds == (1300, 200, 1700, 800)
    assert (places["warp_to_well"].to, places["warp_to_well"].radius_cm) == ("Well", 150)
    assert any("no place 'nowhere'" in line for line in report.warnings)


@pytest.mark.parametrize(
    ("nodes", "more", "cause"),
    [
        ([SPAWN], {}, "has no triangles"),
        ([box("Far", [0, 0, 0], [9_000, 1, 9_000])], {}, "give --mesh-scale"),
        ([GROUND | {"children": [0]}], {"scenes": [{"nodes": [0]}]}, "its own ancestor"),
        ([GROUND | {"mesh": 7}], {}, "is damaged"),
        ([GROUND], {"asset": {"version": "1.0"}}, "version 2"),
        ([GROUND], {"extensionsRequired": ["KHR_draco_mesh_compression"]}, "Draco"),
        ([GROUND], {"buffers": [{"uri": "gone.bin"}]}, "'gone.bin' is not a file"),
        ([GROUND], {"accessors": [{"count": 99, "bufferView": 0}]}, "cut short"),
        ([GROUND], {"accessors": [{"count": 4_000_000_000}]}, "1,000,000 triangles"),
    ],
)
def test_a_wrong_scene_is_refused_by_name(tmp_path, nodes, more, cause):
    with pytest.raises(InputError, match=rf"level\.glb.*{cause}"):
        scene(tmp_path, nodes, **more)
    assert not (tmp_path / "map").exists()


def test_a_scene_that_godot_exports(tmp_path):
    script, paths = Path(__file__).with_name("export_scene.gd"), ["a.glb", "a.gltf"]
    command = [
        godot_program(),
        "--headless",
        "--script",
        script,
        "--",
        *(tmp_path / p for p in paths),
    ]
    home = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("DATA", "CONFIG", "CACHE")}
    subprocess.run(command, check=True, capture_output=True, timeout=200, env=os.environ | home)
    assert bounds(tmp_path / "a.glb") == bounds(tmp_path / "a.gltf")
    game_map, report = imported(tmp_path, mesh=tmp_path / "a.glb")
    solids = {"box": (1000, 1000), "capsule": (3500, 2000), "convex": (2500, 3500)}
    for x, y in [*solids.values(), (700, 3100)]:  # the last is of a GridMap
        assert not game_map.can_walk((x - 350, y), (x, y))
    assert game_map.can_walk((3000, 500), (3000, 1500))  # the tunnel
    assert not game_map.can_walk((2800, 500), (2800, 1500))
    assert game_map.height(1300, 2500) - report.shift_cm[2] == 20
    assert game_map.can_walk((1700, 3500), (2200, 3500)) and "'Crate'" in report.warnings[0]
    portal, market = game_map.places["Portal"], game_map.places["Market"]
    assert (portal.to, portal.radius_cm, market.size_cm) == ("Lookout", 50, (600, 400))


def test_a_trigger_whose_shape_is_lost_is_reported(tmp_path):
    area = {"name": "Shop", "extensions": {"OMI_physics_body": {"trigger": None}}}
    notes = []
    _, (place,) = read_scene(write_gltf(tmp_path / "a.glb", [GROUND, area]), 1, notes)
    assert (place.kind, place.radius_cm) == ("area", 100) and "'Shop'" in notes[0]


def heights_under(triangles, x, y):
    """The height of each triangle that covers a point."""
    a, b, c = (triangles[..., :2] - (x, y)).transpose(1, 2, 0)
    weights = np.array([p[0] * q[1] - p[1] * q[0] for p, q in ((b, c), (c, a), (a, b))]).T
    covers = (weights > 0).all(1) | (weights < 0).all(1)
    return (weights * triangles[..., 2])[covers].sum(1) / weights[covers].sum(1)


def test_a_real_scene_agrees_with_its_navigation_mesh(tmp_path, samples):
    game_map, report = imported(tmp_path, mesh=samples / "levels/level.glb")
    level, mesh = (
        read_scene(samples / "levels" / name, 1, [])[0] + report.shift_cm
        for name in ("level.glb", "level.nav.glb")
    )
    points = [(x, y) for x in range(0, 2000, 20) for y in range(0, 1800, 20)]
    theirs = {point: zs for point in points if len(zs := heights_under(mesh, *point))}
    agreed = [np.abs(zs - game_map.height(*point)).min() <= 40 for point, zs in theirs.items()]
    ours, _ = flood(game_map, 20)
    shares = np.mean(agreed), np.mean([point in theirs for point in ours])
    print(f"{shares[0]:.1%} of {len(theirs):,} points; {shares[1]:.1%} of {len(ours):,}")
    assert not any(game_map.blocked(*point) for point in theirs) and min(shares) > 0.85
    assert all(len(heights_under(level, x + 0.01, y + 0.02)) for x, y in ours)
    assert max(ours.values()) > 450
