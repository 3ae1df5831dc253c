import shutil

import numpy as np
import pytest
from commandline import truestep, truestep_json
from server_folders import MAPS, MOBS, TOWN_BASE, names, proto, record, server_map, write_world

from truestep import InputError
from truestep.maps.formats import writers
from truestep.maps.tools.world_checks import TableOptions, check_world
from truestep.maps.world import find_world
from truestep.sim import Kind
from truestep.sim.npc.species import MonsterTable

PROTO, NAMES = "conf/mob_proto.txt", "conf/mob_names.txt"


def table_of(folder, changes=(), **options):
    return MonsterTable.read(write_world(folder, changes) / PROTO, **options)


def speed_of(species):
    return species.gait.run.speed_cm_s * species.speed_percent / 100


def test_a_servers_table_gives_kinds_speeds_and_warps(tmp_path):
    table = table_of(tmp_path, encoding="cp1254")
    kinds = [table.of(vnum).kind for vnum in (101, 8001, 9001, 9002, 10001)]
    assert kinds == [Kind.MONSTER, Kind.STONE, Kind.NPC, Kind.NPC, Kind.NPC]
    speeds = [speed_of(table.of(vnum)) for vnum in (101, 102, 103, 104)]
    assert speeds == pytest.approx([400, 400 / 0.66, 300 / 1.3, 0])
    assert [table.of(vnum).aggressive for vnum in (101, 102)] == [False, True]
    assert table.warps[10003] == (108_400, 210_800, True, 1)
    assert table.warps[10501] == (20_000, 3_000, False, 0)
    assert (table.of(101).name, table.warnings) == ("Dağ Köpeği", ())


@pytest.mark.parametrize(
    ("changes", "encoding", "name", "warning"),
    [
        ({}, None, "Da\ufffd K\ufffdpe\ufffdi", "--encoding"),
        ({NAMES: names(encoding="utf-16")}, "cp1250", "Dağ Köpeği", ""),
        ({NAMES: names().partition(b"\n")[2]}, "cp1254", "Dağ Köpeği", ""),
        ({NAMES: names().replace(b"Fast", b"\x81")}, "cp1254", "Dağ Köpeği", "number 102"),
        ({NAMES: b"VNUM\tNAME\n102\tFast\n"}, "cp1254", "늑대", ""),
        ({NAMES: b""}, "cp1254", "늑대", "the names are missing"),
        ({NAMES: b"101\t\tAligned\n"}, None, "Aligned", ""),
        ({NAMES: None}, None, "늑대", ""),
        ({NAMES: None, PROTO: proto(encoding="cp1251", name="Волк")}, "cp1251", "Волк", ""),
        ({NAMES: None, "conf/mob_names_de.txt": names()}, None, "늑대", "mob_names_de.txt"),
    ],
)
def test_names_are_read_in_the_code_page_that_is_set(tmp_path, changes, encoding, name, warning):
    table = table_of(tmp_path, changes, encoding=encoding)
    assert table.of(101).name == name
    assert [warning in each for each in table.warnings] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("A very long name for a gate to the east  12 34 ", (1_200, 3_400)),
        ("Floor 2 12 34", (1_200, 3_400)),
        ("Fire Land", None),
        (".233 780", None),
    ],
)
def test_a_warps_point_is_the_end_of_its_whole_name(tmp_path, name, point):
    table = table_of(tmp_path, {NAMES: f"10001\t{name}\n".encode()})
    assert (table.warps[10001] and table.warps[10001][:2]) == point


def test_a_bad_row_or_motion_costs_only_itself(tmp_path):
    rows = proto().replace(b"0.9\r\n", b"0.9\textra\r\n", 1).replace(b"\t70\t", b"\tfast\t")
    rows = rows.replace(b"AGGR,BERSERK", b'"AGGR,BERSERK"').replace(b"9001\t", b'9001\t"')
    changes = {PROTO: rows, "data/monster/wolf/02.msa": None}
    table = table_of(tmp_path, changes, encoding="cp1254")
    assert table.species.keys() == MOBS.keys() - {103, 9001}
    assert (speed_of(table.of(101)), table.of(102).aggressive) == (400, True)
    spare, row, motion = table.warnings
    assert "line 2" in spare and "line 4, column move_speed" in row and "02.msa" in motion


def test_a_csv_table_with_a_servers_columns_beside_its_own_stays_one(tmp_path):
    (tmp_path / "mob_proto.txt").write_text("vnum,type,ai_flag,speed\n1,monster,NOMOVE,250\n")
    assert MonsterTable.read(tmp_path / "mob_proto.txt").of(1).run_cm_s == 250


@pytest.mark.parametrize("maps", [MAPS, "data/map", "share/Locale/x/Map"])
def test_the_files_are_found_wherever_they_lie(tmp_path, maps):
    files = find_world(write_world(tmp_path, maps=maps))
    assert [(each.name, each.number) for each in files.maps] == [("town", 1), ("field", 2)]
    assert (files.index, files.table) == (tmp_path / maps / "index", tmp_path / PROTO)
    assert (files.motions.name, files.dungeons.name) == ("monster", "dungeon")
    assert files.oddities.summary() == []


def test_maps_of_one_name_are_told_apart_by_their_folders(tmp_path):
    index = b"1 town\n7 old/town\n8 gone/town\n9 season2/field\n"
    changes = {f"{MAPS}/index": index} | server_map(f"{MAPS}/old/town", (0, 0))
    clients = [(f"{name}/setting.txt", b"") for name in ("town", "season1/field")]
    writers.write_files(tmp_path / "client", clients)
    maps = find_world(write_world(tmp_path / "server", changes), tmp_path / "client").maps
    assert [each.name for each in maps] == ["town", "town_7", "town_8", "field"]
    assert [each.server and each.server.parent.name for each in maps] == ["map", "old", None, "map"]
    clients = [each.client and each.client.parent.name for each in maps]
    assert clients == ["client", None, None, "season1"]


def test_a_map_never_gets_the_clients_folder_of_its_namesake(tmp_path):
    changes = {f"{MAPS}/index": b"1 town\n7 dungeon/town\n"}
    writers.write_files(tmp_path / "client", [("maps/dungeon/town/setting.txt", b"")])
    maps = find_world(write_world(tmp_path / "server", changes), tmp_path / "client").maps
    assert [each.client for each in maps] == [None, tmp_path / "client/maps/dungeon/town"]


def test_of_several_indexes_the_fullest_is_used_and_a_link_is_no_second_one(tmp_path):
    write_world(tmp_path, {"locale/a/map/index": b"1 absent\n"})
    (tmp_path / "channel1").mkdir()
    (tmp_path / "channel1/locale").symlink_to(tmp_path / "locale")
    files = find_world(tmp_path)
    assert files.index == tmp_path / MAPS / "index"
    assert [count for _, _, count in files.oddities.listing()] == [1]
    with pytest.raises(InputError, match="lists no map that is there"):
        find_world(tmp_path, index=tmp_path / "locale/a/map/index")


def findings_of(folder):
    findings = check_world(find_world(folder), TableOptions(encoding="cp1254"))
    return [(each.code, each.message, *each.examples) for each in findings]


def renamed(vnum, name):
    return {NAMES: names(MOBS | {vnum: (name,)})}


def walled_field():
    cells = np.zeros((512, 512), np.uint32)
    cells[250:, 200:] = 1
    return server_map(f"{MAPS}/field", (102_400, 204_800), cells) | {
        f"{MAPS}/field/regen.txt": None
    }


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [
        (renamed(10001, "Far 5 5"), "dead-warp", "on no map that is served town: npc.txt, line 1"),
        (renamed(10001, "Gate"), "dead-warp", "has no two numbers"),
        (renamed(10501, ". 300 5"), "dead-warp", "outside its own map"),
        (renamed(10001, "Rock 1250 2270") | walled_field(), "dead-warp", "no ground is free"),
        ({f"{MAPS}/index": b"1 town\n2 field\n3 moon\n"}, "missing-map", "moon"),
        ({f"{MAPS}/index": b"1 town\n2 field\nthree\n"}, "damaged-file", "line 3"),
        ({f"{MAPS}/town/boss.txt": record(666, 9, 9)}, "unknown-monster", "town: number 666"),
        ({f"{MAPS}/town/boss.txt": record(101, 900, 9)}, "blocked-spawn", "town: boss.txt"),
        ({"data/dungeon/b.txt": record(5, 9, 9, kind="g", half=1)}, "unknown-group", "b.txt"),
        ({PROTO: b""}, "missing-file", "mob_proto.txt is missing or empty"),
        ({PROTO: b"\x00\x01packed"}, "damaged-file", "no header line"),
        ({PROTO: proto().replace(b"\tWolf", b"\tbear")}, "missing-file", "'bear'"),
        (server_map(f"{MAPS}/x", (76_800, 0)) | {f"{MAPS}/index": b"1 town\n2 field\n3 x\n4 x\n"},
         "note", "x and x_4"),
    ],
)  # fmt: skip
def test_each_fault_of_a_world_is_found_alone(tmp_path, changes, code, words):
    (finding,) = findings_of(write_world(tmp_path, changes))
    assert finding[0] == code
    assert words in " ".join(finding[1:])


def test_a_room_that_a_warp_npc_leads_to_counts_as_reachable(tmp_path):
    cells = np.zeros((512, 512), np.uint32)
    cells[:, 300] = 1
    split = server_map(f"{MAPS}/town", TOWN_BASE, cells)
    assert findings_of(write_world(tmp_path, split)) == []
    (finding,) = findings_of(write_world(tmp_path, split | renamed(10501, ". 30 30")))
    assert finding[0] == "unreachable"


def test_a_damaged_map_is_named_along_with_the_warps_that_led_to_it(tmp_path):
    found = findings_of(write_world(tmp_path, {f"{MAPS}/field/server_attr": b"short"}))
    assert [(each[0], len(each[2:])) for each in found] == [("damaged-file", 1), ("dead-warp", 2)]
    assert found[0][2].startswith("field: ")


def test_the_commands_status_says_whether_a_world_is_sound(tmp_path):
    command = "map", "check", "--world", write_world(tmp_path), "--encoding", "cp1254"
    assert truestep_json(*command) == {"ok": True, "findings": []}
    shutil.rmtree(tmp_path / MAPS / "field")
    codes = {each["code"] for each in truestep_json(*command, status=1)["findings"]}
    assert codes == {"missing-map", "dead-warp"}
    refused = truestep("map", "check", "--world", tmp_path / "conf")
    assert (refused.returncode, "no list of maps" in refused.stderr) == (2, True)
