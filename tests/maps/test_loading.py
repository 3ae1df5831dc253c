"""Untidy and damaged folders, and how a client's and a server's combine."""

import os
import random
import shutil
import struct
import sys

import numpy as np
import pytest
from grids import write_map
from scenes import ball, crate, deck, pillar, thing, wall, write_scene

from truestep.errors import InputError
from truestep.maps import StreamedTerrain, load_map, load_packed_map
from truestep.maps.formats import writers
from truestep.maps.query.blocking import cell_blocked

AREA = "000000/areadata.txt"
MODEL = "assets/ymir work/zone/thing100.mdatr"
PROPERTY = "assets/property/100.prb"


@pytest.fixture
def folder(tmp_path):
    """Two chunks at 50 cm, with a platform at 300 cm whose middle is at 2000, 2000."""
    platform = thing(2000, 2000, wall(300, 300, 500), floor=deck(1000, 400, 300))
    return write_scene(tmp_path, [platform], 2, heights=np.full((129, 257), 100))


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


def only_warning(world):
    (warning,) = world.warnings
    return warning


def write_server(tmp_path, cells, size=(2, 1), base=(25600, 51200), town=None):
    files = {
        "Setting.txt": writers.setting_file(*size, base),
        "server_attr": writers.server_attr_file(cells),
    }
    writers.write_files(tmp_path / "server", (files | ({"Town.txt": town} if town else {})).items())
    return tmp_path / "server"


def test_the_digest_ignores_place_letter_case_and_text_encoding(folder, tmp_path):
    clean = load_map(folder)
    copy = shutil.copytree(folder, tmp_path / "elsewhere")
    for path in sorted(copy.rglob("*"), reverse=True):
        if path.suffix in (".txt", ".prb"):
            path.write_bytes(path.read_bytes().decode().replace("\r\n", "\n").encode("utf-16"))
        path.rename(path.with_name(path.name.upper()))
    (copy / "000000/tile.raw").write_bytes(b"drawing only")
    world = load_map(copy)
    assert (world.digest, world.warnings, world.height(2000, 2000)) == (clean.digest, (), 300)


@pytest.mark.parametrize(
    "name", ["setting.txt", "001000/height.raw", "001000/attr.atr", "001000/water.wtr", AREA, MODEL]
)
def test_the_digest_covers_each_file_that_matters(folder, name):
    before, data = load_map(folder).digest, (folder / name).read_bytes()
    (folder / name).write_bytes(data[:-1] + b" ")
    assert load_map(folder).digest != before


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("001000/height.raw", lambda data: data[:-1], "cut short at 34,321 of 34,322"),
        ("001000/attr.atr", lambda data: b"", "cut short at 0"),
        ("001000/attr.atr", lambda data: data + b"\0", "too long"),
        ("001000/attr.atr", lambda data: b"\0" + data[1:], "header"),
        ("001000/attr.atr", lambda data: data * 20, "over the limit"),
        ("setting.txt", lambda data: b"MapSize 100000 100000", "outside 1 to 256"),
        ("setting.txt", lambda data: b"MapSize 2", "two numbers"),
        ("setting.txt", lambda data: data.replace(b"0.5", b"nan"), "HeightScale"),
    ],
)
def test_scenario_19_a_damaged_file_is_named_with_its_cause(folder, name, damage, cause):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    for _ in ("compiled", "cached"):
        with pytest.raises(InputError, match=cause) as error:
            load_map(folder)
        assert str(folder / name) in str(error.value)


def test_keep_going_blocks_damaged_chunks_and_lists_them(folder):
    for name in ("height.raw", "attr.atr"):
        (folder / "001000" / name).write_bytes(b"")
    world = load_map(folder, keep_going=True)
    assert len(world.damage) == 2 and world.blocked(30000, 5) and not world.blocked(5, 5)


@pytest.mark.parametrize("lost", ["001000", "001000/height.raw", "001000/attr.atr"])
def test_scenario_18_a_missing_chunk_blocks(folder, lost):
    (shutil.rmtree if "/" not in lost else type(folder).unlink)(folder / lost)
    world = load_map(folder)
    assert lost in only_warning(world)
    assert world.height(25600, 5) is None and world.chunk_blob(1, 0) is None
    assert world.can_walk((5, 5), (25599, 5)) and not world.can_walk((5, 5), (25600, 5))


def test_a_map_without_chunks_loads_as_all_blocked_with_one_warning(folder):
    shutil.rmtree(folder / "000000"), shutil.rmtree(folder / "001000")
    (folder / "setting.txt").write_text("MapSize 256 256")
    world = load_map(folder)
    assert "and 65,535 more" in only_warning(world) and world.blocked(*world.spawn_cm)


def test_without_settings_the_chunks_give_the_size(folder):
    (folder / "setting.txt").unlink()
    world = load_map(folder)
    assert (world.columns, world.rows, world.height(5, 5)) == (2, 1, 50)
    assert "setting.txt" in only_warning(world)


def test_settings_are_read_as_the_client_reads_them(folder):
    (folder / "setting.txt").write_bytes(b"mapsize 1 1\nMapSize 9 9\n\xb0\xa0\nHEIGHTSCALE 0.1")
    world = load_map(folder)
    assert world.height(5, 5) == pytest.approx(10, abs=0.01) and world.height(25600, 5) is None
    assert "outside MapSize" in only_warning(world)


def test_each_side_of_a_broken_seam_keeps_its_heights(folder):
    (folder / "001000/height.raw").write_bytes(
        writers.height_file(np.full((131, 131), 898)) + b".."
    )
    world = load_map(folder)
    assert (world.height(25599, 5), world.height(25600, 5)) == (50, 449)
    assert "000000 and 001000" in only_warning(world)


WET = writers.water_file(np.full((128, 128), 16), [])[: -16384 - 1] + b"\x11" + b"\x10" * 16384


@pytest.mark.parametrize(
    ("content", "surface", "warned"),
    [
        (WET + struct.pack("<17i", *range(69984, 70001)), 35000, False),
        (WET + struct.pack("<17H", *range(39984, 40001)), 20000, False),
        (WET + bytes(17 * 3), None, True),
        (WET[:100], None, True),
        (b"\0" + WET[1:] + bytes(17 * 4), None, True),
        (WET * 100, None, True),
        (writers.water_file(np.full((128, 128), 3), [500]), None, True),
    ],
    ids=["32-bit", "16-bit", "odd size", "cut short", "header", "huge", "layer without level"],
)
def test_water_has_two_widths_and_a_bad_file_means_none(folder, content, surface, warned):
    (folder / "000000/water.wtr").write_bytes(content)
    world = load_map(folder)
    assert world.water_height(5, 5) == surface and not world.blocked(5, 5)
    assert any("000000/water.wtr" in warning for warning in world.warnings) == warned


def test_a_map_is_found_inside_a_wrapper_and_through_its_parent(folder, tmp_path):
    digest = load_map(folder).digest
    assert load_map(tmp_path).digest == digest
    child = tmp_path / "child"
    child.mkdir()
    (child / "MapProperty.txt").write_text(f'ParentMapName "season1/{folder.name.upper()}"')
    assert (load_map(child).name, load_map(child).digest) == ("child", digest)
    with pytest.raises(InputError, match="holds 2 maps"):
        load_map(tmp_path)
    (folder / "mapproperty.txt").write_text('ParentMapName "child"')
    with pytest.raises(InputError, match="circle"):
        load_map(child)
    (child / "MapProperty.txt").write_text('ParentMapName "gone"')
    with pytest.raises(InputError, match="gone"):
        load_map(child)


def test_what_is_not_a_map_is_refused_by_name(folder, tmp_path):
    for path in (tmp_path / "absent", folder / "setting.txt", folder / "assets"):
        with pytest.raises(InputError, match=path.name):
            load_map(path)
    with pytest.raises(InputError, match="absent"):
        load_map(folder, assets=[tmp_path / "absent"])


@pytest.mark.parametrize(
    ("tail", "probe", "height"),
    [
        ("100", (2400, 2000), 300),
        ("100 90.9", (2000, 2400), 300),  # a single number is the roll, cut to whole degrees
        ("100 0.0#0.0#-270.0 -25.5 3 4", (2000, 2400), 274.5),
        ("100 90#0#0", (2047, 2000), 296.3),  # the client reads this yaw as 9
    ],
)
def test_object_records_are_read_as_the_client_reads_them(folder, tail, probe, height):
    (folder / AREA).write_text(f"Start Object007\n2000 -2000 0\n{tail}\nEnd Object\nObjectCount 8")
    assert load_map(folder).height(*probe) == pytest.approx(height, abs=0.1)


def test_a_property_id_may_use_all_32_bits(folder):
    for name in (AREA, PROPERTY):
        edit(folder / name, b"100\r", b"4294967295\r")
    assert load_map(folder).height(2000, 2000) == 300


@pytest.mark.parametrize(
    ("name", "old", "new", "height", "warning"),
    [
        (AREA, b"ObjectCount 1", b"ObjectCount 0", 50, "ObjectCount is wrong"),
        (AREA, b"ObjectCount 1", b"ObjectCount 2000000000", 300, "ObjectCount is wrong"),
        (AREA, b"ObjectCount 1", b"", 300, "ObjectCount is missing"),
        (AREA, b"ObjectCount 1", b"ObjectCount many", 50, "000000/areadata.txt"),
        (AREA, b" 100\r", b" 101\r", 50, "unknown property id is left out: 101 in 000000/"),
        (AREA, b" 2000.0", b" x", 50, "object 0"),
        (AREA, b" 2000.000000", b" 1e300", 50, "far outside"),
        (PROPERTY, b"thing100", b"other", 50, "no .mdatr"),
        (MODEL, b"Attribute", b"Something", 50, "thing100.mdatr"),
        (MODEL, b"\0\1\0\0\0\1\0\0\0", b"\0\0\0\0\0\xff\xff\xff\xff", 50, "cut short in mesh"),
        (MODEL, struct.pack("<f", 500), struct.pack("<f", np.nan), 50, "not finite"),
    ],
)
def test_a_bad_object_costs_one_warning_and_not_the_map(folder, name, old, new, height, warning):
    edit(folder / name, old, new)
    world = load_map(folder)
    assert world.height(2000, 2000) == height and warning in only_warning(world)


@pytest.mark.parametrize(
    ("written", "on_disk"),
    [
        (b"D:\\YMIR WORK\\Zone\\a b.GR2", "ymir work/zone/A B.mdatr"),
        (b"dd:/ymir work/zone/a.gr2", "pack/zone/ymir work/zone/a.mdatr"),
        (b"d:/ymir work/zone/a.gr2", "zone/a.mdatr"),
        (b"c:/documents and settings/a.b.gr2", "documents and settings/a.b.mdatr"),
        ("d:/ymir work/다리/a.gr2".encode("cp949"), "ymir work/다리/a.mdatr"),
        ("d:/ymir work/most żelazny.gr2".encode("cp1250"), "ymir work/most żelazny.mdatr"),
    ],
)
def test_model_paths_are_found_however_they_are_spelt(folder, tmp_path, written, on_disk):
    edit(folder / PROPERTY, b"d:/ymir work/zone/thing100.gr2", written)
    writers.write_files(tmp_path / "models", [(on_disk, (folder / MODEL).read_bytes())])
    assert load_map(folder, assets=[tmp_path / "models"]).height(2000, 2000) == 300


def test_a_shared_id_goes_to_the_first_tree_and_there_to_the_last_path(folder, tmp_path):
    def property_of(name):
        return writers.property_file(100, "", f"d:/ymir work/{name}.gr2", "DungeonBlock")

    tree = tmp_path / "patch"
    files = {"a/1.prd": property_of("low"), "B/건물.PRD": property_of("high"), "empty.prb": b""}
    for name, z in (("low", 100), ("high", 700)):
        files[f"ymir work/{name}.mdatr"] = writers.mdatr_file([], deck(400, 400, z))
    writers.write_files(tree, files.items())
    (tree / "a/loop").symlink_to(tree)
    world = load_map(folder, assets=[tree])
    assert world.height(2000, 2000) == 700
    assert ["empty.prb" in world.warnings[0], "one id" in world.warnings[1]] == [True, True]


def test_objects_past_the_limit_are_refused_before_they_are_placed(folder):
    (folder / MODEL).write_bytes(writers.mdatr_file([], deck(400, 400, 300) * 2000))
    many = [writers.Placement(100, 2000 + n, 2000, 0) for n in range(2000)]
    (folder / AREA).write_bytes(writers.area_data_file(many))
    with pytest.raises(InputError, match=r"areadata\.txt: objects over the limit"):
        load_map(folder)


def test_a_server_folder_alone_is_a_flat_map_with_finer_cells(tmp_path):
    cells = np.zeros((512, 640), np.uint32)
    cells[0, :4] = 1, 0x80, 200, 0x1000
    world = load_map(write_server(tmp_path, cells, size=(3, 1)))
    assert [world.blocked(x, 0) for x in (49, 50, 100, 150)] == [True, True, False, False]
    assert (world.height(5, 5), world.water_height(5, 5)) == (0, None)
    assert [world.blocked(x, 5) for x in (31999, 32000, 52000)] == [False, True, True]
    assert "5 by 4 sectors" in only_warning(world) and world.monster_terrain is world.terrain


def test_the_client_gives_size_and_ground_and_the_server_base_and_monsters_cells(folder, tmp_path):
    cells = np.zeros((512, 512), np.uint8)
    cells[0, 0] = 1
    world = load_map(folder, server=write_server(tmp_path, cells, size=(1, 1), town=b"30 40"))
    assert (world.columns, world.spawn_cm, len(world.warnings)) == (2, (3000, 4000), 2)
    assert world.to_global(1, 2) == (25601, 51202) and world.to_local(25601, 51202) == (1, 2)
    for point in ((5, 5), (30000, 5)):
        assert cell_blocked(world.monster_terrain, *point) and not world.blocked(*point)
    monsters = StreamedTerrain(2, 1)
    monsters.terrain = world.monster_terrain
    assert monsters.height(2000, 2000) == 300 and not monsters.can_walk((2000, 1900), (2000, 2100))


def test_scenario_19_a_blocked_spawn_moves_to_the_nearest_free_point(tmp_path):
    cells = np.zeros((512, 1024), np.uint8)
    cells[:100, :64] = 1
    world = load_map(write_server(tmp_path, cells, town=b"30 40\n1 1\n100 100\n9000 9000"))
    assert world.spawn_cm == (3200, 4000) and "3000, 4000 (and 2 more)" in only_warning(world)
    assert world.empire_spawns_cm == ((3200, 100), (10000, 10000), (3200, 4000))


@pytest.mark.parametrize("town", [None, b"", b"here", b"9000 9000"])
def test_without_a_usable_town_the_spawn_is_in_the_largest_open_area(tmp_path, town):
    cells = np.ones((256, 256))
    cells[120:136, 120:136] = cells[10:60, 10:60] = 0
    folder = write_map(tmp_path, cells=cells)
    if town is not None:
        (folder / "Town.txt").write_bytes(town)
    world = load_map(folder)
    assert all(4500 < part < 5600 for part in world.spawn_cm)
    assert len(world.warnings) == (town is not None)


def test_a_single_free_cell_is_enough_for_a_spawn(tmp_path):
    cells = np.ones((256, 256))
    cells[7, 9] = 0
    assert load_map(write_map(tmp_path, cells=cells)).spawn_cm == (950, 750)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["setting.txt", "000000/water.wtr", "000000/attr.atr", AREA, PROPERTY, MODEL]
)
def test_a_mangled_file_gives_a_working_map_or_an_input_error(tmp_path, monkeypatch, name):
    monkeypatch.setenv("TRUESTEP_MAP_CACHE", str(tmp_path / "cache"))
    shapes = wall(500), pillar(90), ball(120, 50), crate(80, 80), crate(50, 50, kind=4)
    folder = write_scene(tmp_path, [thing(900, 900, *shapes, floor=deck(900, 90, 9), roll=20)])
    sound, chance = (folder / name).read_bytes(), random.Random(name)
    for _ in range(150 if name == MODEL else 25):
        data = bytearray(sound)
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(min(len(data), 12 if len(sound) > 9999 else 9999) + 1)
            data[at : at + chance.choice([1] * 30 + [0, 9999])] = chance.choice(
                [chance.randbytes(1), b"\x7f", b"\xff", b"\0", b"9", b"G"]
            )
        (folder / name).write_bytes(data)
        try:
            world = load_map(folder)
        except InputError as error:
            assert str(folder) in str(error)
            continue
        client = StreamedTerrain(world.columns, world.rows)
        client.add(0, 0, world.chunk_blob(0, 0))
        for ask in ("can_walk", "line_of_sight"):
            ends = (500, 700), (1300, 1100)
            assert getattr(client, ask)(*ends) == getattr(world, ask)(*ends)
        assert client.height(900, 900) == world.height(900, 900)


@pytest.mark.parametrize(("town", "in_pocket"), [(b"12 5", True), (b"40 5", False)])
def test_a_blocked_spawn_is_nudged_into_a_pocket_but_never_carried_there(tmp_path, town, in_pocket):
    cells = np.ones((512, 1024), np.uint8)
    cells[:20, :20] = cells[300:, 100:] = 0
    world = load_map(write_server(tmp_path, cells, town=town))
    assert (world.find_path(world.spawn_cm, (20000, 20000)) is None) == in_pocket


def test_a_blocked_point_that_town_txt_repeats_is_counted_once(tmp_path):
    cells = np.zeros((512, 1024), np.uint8)
    cells[:10, :10] = 1
    world = load_map(write_server(tmp_path, cells, town=b"30 40 1 1 1 1 30 40"))
    assert only_warning(world).endswith("moved: 100, 100")


def test_a_server_folder_may_keep_chunk_folders_without_heights(folder, tmp_path):
    server = write_server(tmp_path, np.zeros((512, 1024), np.uint8))
    digest = load_map(server).digest
    writers.write_files(server, [("000000/attr.atr", (folder / "000000/attr.atr").read_bytes())])
    assert load_map(server).digest == digest


@pytest.mark.parametrize("lost", ["00?000", "00?000/height.raw"])
def test_a_client_with_no_heights_stands_on_its_servers_grid(folder, tmp_path, lost):
    for path in list(folder.glob(lost)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    world = load_map(folder, server=write_server(tmp_path, np.zeros((512, 1024), np.uint8)))
    assert world.can_walk((5, 5), (50000, 5)) and world.height(5, 5) == 0
    assert "flat" in only_warning(world) and load_packed_map(world.pack()).height(5, 5) == 0


def test_the_server_side_is_picked_by_name_from_a_folder_of_maps(folder, tmp_path):
    for name, base in (("another", 0), (folder.name.upper(), 25600)):
        server = write_server(tmp_path, np.zeros((512, 1024), np.uint8), base=(base, 0))
        shutil.move(server, tmp_path / "share" / name)
    assert load_map(folder, server=tmp_path / "share").base_cm == (25600, 0)


def test_an_unreadable_mapproperty_costs_a_warning(folder):
    (folder / "mapproperty.txt").write_bytes(bytes(100_000))
    assert "mapproperty.txt: 100,000 bytes" in only_warning(load_map(folder))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folder_named_in_a_code_page_gives_a_name_that_can_be_sent(folder):
    moved = folder.rename(folder.with_name(os.fsdecode(b"map_\xb4\xd9")))
    assert load_map(moved).name.encode().startswith(b"map_")
