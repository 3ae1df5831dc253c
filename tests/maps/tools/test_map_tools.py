import shutil

import numpy as np
import pytest
from commandline import truestep, truestep_json
from PIL import Image

from truestep.cli.map.group import warn
from truestep.errors import InputError
from truestep.maps import load_map
from truestep.maps.formats import writers
from truestep.maps.formats.client_files import read_attributes
from truestep.maps.generator import generate_world
from truestep.maps.generator.landscape import Landscape
from truestep.maps.tools import render
from truestep.maps.tools.checks import check_map
from truestep.maps.tools.render import Region, View, render_terrain

LAND = Landscape(1, 2, 1)
TOWN_X, TOWN_Y = LAND.town


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound") / "world"
    generate_world(folder, 1, (2, 1))
    return folder


@pytest.fixture
def world(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "world")


def cut(name):
    return lambda world: (world / name).write_bytes((world / name).read_bytes()[:40])


def delete(name):
    return lambda world: shutil.move(world / name, world.parent / "deleted")


def put(name, text):
    return lambda world: (world / name).write_text(text)


def raise_one_chunk(world):
    heights = np.fromfile(world / "001000/height.raw", "<u2")
    (heights + 10).astype("<u2").tofile(world / "001000/height.raw")


def dig_a_pocket(world):
    cells = read_attributes(world / "000000/attr.atr").copy()
    cells[:10, :10] = 1
    cells[1:7, 1:7] = 0
    (world / "000000/attr.atr").write_bytes(writers.attr_file(cells))


def add_server(blocked_cm=(), base=(0, 0)):
    def plant(world):
        chunks = [read_attributes(world / f"00{column}000/attr.atr") for column in (0, 1)]
        cells = np.hstack(chunks).repeat(2, 0).repeat(2, 1)
        for x, y in blocked_cm:
            cells[y // 50, x // 50] ^= 1
        files = {
            "server_attr": writers.server_attr_file(cells),
            "Setting.txt": writers.setting_file(2, 1, base),
            "Town.txt": writers.town_file([LAND.town]),
        }
        writers.write_files(world / "server", files.items())

    return plant


FAULTS = [
    (cut("setting.txt"), "damaged-file", "setting.txt"),
    (cut("001000/height.raw"), "damaged-file", "001000/height.raw: cut short"),
    (cut("001000/attr.atr"), "damaged-file", "001000/attr.atr: cut short"),
    (cut("001000/water.wtr"), "damaged-file", "001000/water.wtr: cut short"),
    (cut("assets/ymir work/zone/demo/well.mdatr"), "damaged-file", "well.mdatr: cut short"),
    (put("001000/areadata.txt", "nonsense"), "damaged-file", "areadata.txt"),
    (put("Town.txt", "here"), "damaged-file", "Town.txt"),
    (put("regen.txt", "\nm 1 2 three"), "damaged-file", "regen.txt, line 2"),
    (delete("001000"), "missing-file", "001000"),
    (delete("001000/attr.atr"), "missing-file", "001000/attr.atr"),
    (delete("001000/water.wtr"), "missing-file", "001000/water.wtr"),
    (delete("001000/areaproperty.txt"), "missing-file", "001000/areaproperty.txt"),
    (delete("assets/property/demo/well.prb"), "unknown-object", "1006"),
    (delete("assets/ymir work/zone/demo/well.mdatr"), "note", "well.gr2"),
    (raise_one_chunk, "broken-seam", "000000 and 001000"),
    (put("Town.txt", "1 1"), "blocked-spawn", "100, 100"),
    (put("npc.txt", "m 1 1 0 0 0 0 1m 100 1 7"), "blocked-spawn", "npc.txt, line 1"),
    (put("boss.txt", "m 1 1 5 5 0 0 1m 100 1 7"), "blocked-spawn", "boss.txt, line 1"),
    (put("npc.txt", "m 9000 -1 0 0 0 0 1m 100 1 7"), "blocked-spawn", "at 900000, -100"),
    (delete("group_group.txt"), "unknown-group", "regen.txt, line 2"),
    (dig_a_pocket, "unreachable", "36 square metres around 450, 150"),
    (add_server([LAND.town]), "client-server", f"such as at {TOWN_X + 25}, {TOWN_Y + 25}"),
    (add_server([(0, 0)]), "client-server", "1 in chunk 000000, such as at 25, 25"),
    (add_server(base=(25_600, 0)), "client-server", "BasePosition"),
]


@pytest.mark.parametrize(("plant", "code", "place"), FAULTS, ids=[f"{f[1]} {f[2]}" for f in FAULTS])
def test_check_finds_a_planted_fault_and_says_where(world, plant, code, place):
    plant(world)
    findings = check_map(world)
    texts = [" ".join((found.message, *found.examples)) for found in findings if found.code == code]
    assert any(place in text for text in texts), findings


def test_a_server_side_that_agrees_is_no_fault(world):
    add_server()(world)
    assert check_map(world) == []


def test_check_exits_with_0_1_or_2(world):
    assert truestep_json("map", "check", world) == {"ok": True, "findings": []}
    dig_a_pocket(world)
    (finding,) = truestep_json("map", "check", world, status=1)["findings"]
    assert finding["code"] == "unreachable"
    assert truestep("map", "check", world / "absent").returncode == 2


def colour_at(picture, view, x, y):
    return picture.getpixel(tuple(map(int, view.pixel(x, y))))


def test_a_picture_shows_each_thing_where_it_lies(sound):
    view = View.of(Region(-2_000, 0, 51_200, 25_600), cm_per_pixel=50)
    picture = render.render_map(load_map(sound), view)
    bridge_x, bridge_y = LAND.bridges()[0]
    assert colour_at(picture, view, -1_000, 500) == render.UNKNOWN
    assert colour_at(picture, view, TOWN_X, TOWN_Y) == render.TOWN_SPAWN
    assert colour_at(picture, view, TOWN_X + 1_000, TOWN_Y) == pytest.approx(render.SAFE, abs=1)
    assert colour_at(picture, view, bridge_x, bridge_y) == render.FLOOR
    smith = colour_at(picture, view, TOWN_X - 1_900, TOWN_Y + 2_100)
    assert smith == render.SPAWN_COLOURS["npc.txt"]
    red, _, blue = colour_at(picture, view, bridge_x, bridge_y + 1_000)
    assert blue > 2 * red, "water"
    cottage = colour_at(picture, view, TOWN_X + 3_000, TOWN_Y + 3_800)
    assert max(cottage) - min(cottage) < 20, "blocked cells are grey"


def test_a_server_folder_shows_its_water(world):
    add_server()(world)
    view = View.of(Region(0, 0, 51_200, 25_600), 100)
    picture = render_terrain(load_map(world / "server").terrain, view)
    x, y = LAND.bridges()[0]
    red, _, blue = colour_at(picture, view, x, y + 1_000)
    assert blue > 2 * red


def test_pictures_of_neighbouring_regions_join_without_a_seam(sound):
    terrain = load_map(sound).terrain
    whole, left, right = (
        np.asarray(render_terrain(terrain, View.of(Region(start, 0, end, 25_600), 100)), int)
        for start, end in ((0, 51_200), (0, 20_000), (20_000, 51_200))
    )
    differing = abs(np.hstack([left, right]) - whole).max(axis=2) > 1
    assert differing.mean() < 0.001


@pytest.mark.parametrize(
    ("region", "scale"),
    [((5, 0, 5, 9), 1), ((0, 0, 9e4, 9), 1), ((0, 0, 9, 9), 0), ((0, 0, 9, 9), float("nan"))],
)
def test_an_empty_or_oversized_picture_is_refused(region, scale):
    with pytest.raises(InputError):
        View.of(Region(*region), scale)


def test_generate_then_info_then_render(tmp_path):
    assert truestep("map", "generate", tmp_path / "isle", "--size", "1x2").returncode == 0
    info = truestep_json("map", "info", tmp_path / "isle")
    assert (info["columns"], info["rows"], info["chunks"]) == (1, 2, 2)
    assert info["water_levels_cm"] == [4_000]
    assert info["spawn_records"]["npc.txt"] == 8
    (tmp_path / "isle/000001/attr.atr").write_bytes(b"")
    drawn = truestep("map", "render", "isle", "--pixels", 200, "--grid", cwd=tmp_path)
    assert "attr.atr" in drawn.stderr
    with Image.open(tmp_path / "isle.png") as picture:
        assert picture.size == (100, 200)
        assert picture.getpixel((90, 180)) == render.UNKNOWN


def test_info_lists_an_atlas_and_names_the_line_of_an_absent_map(world):
    (world.parent / "atlasinfo.txt").write_text("world 0 0 2 1\ngone 51200 0 1 1\n")
    listed = truestep_json("map", "info", world.parent / "atlasinfo.txt")
    assert [entry["folder"] for entry in listed["maps"]] == [str(world), None]
    assert "line 2" in listed["warnings"][0]
    assert truestep("map", "info", world / "Town.txt").returncode == 2


def test_check_lists_every_damaged_object_file_with_or_without_assets(world):
    for chunk in ("000000", "001000"):
        (world / chunk / "areadata.txt").write_text("nonsense")
    for _ in ("with assets", "without"):
        (found,) = [found for found in check_map(world) if found.code == "damaged-file"]
        assert found.count == len(found.examples) == 2
        shutil.rmtree(world / "assets", ignore_errors=True)


@pytest.mark.parametrize(("bases", "faults"), [((25600,), 1), ((25600, 0), 0), ((), 0)])
def test_check_compares_the_base_with_the_nearest_atlas(world, bases, faults):
    lines = ["other 51200 0 1 1", *(f"season1/WORLD {x} 0 2 1" for x in bases)]
    (world.parent / "AtlasInfo.txt").write_text("\n".join(lines))
    assert [found.code for found in check_map(world)] == ["client-server"] * faults


def test_a_file_name_in_a_warning_cannot_steer_the_terminal(world, capsys):
    (world / "assets" / "\x1b[2J.prb").touch()
    warn(load_map(world).warnings)
    assert "\\x1b[2J.prb" in capsys.readouterr().err
