import contextlib
import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from truestep.errors import InputError
from truestep.maps.formats import atlas, motions, server_files, spawn_files, writers
from truestep.maps.formats.setting import read_setting
from truestep.maps.formats.spawn_files import Spawn, SpawnType


def write(folder, name, content):
    writers.write_files(folder, [(name, content.encode() if isinstance(content, str) else content)])
    return folder / name


@pytest.mark.parametrize("name", ["a1", "a3", "c1", "wl_01"])
def test_real_server_maps_match_an_independent_reader(samples, name):
    expected = json.loads((samples / "expected" / f"server_{name}.json").read_text())
    folder = samples / expected["map"]
    setting = read_setting(folder / "Setting.txt")
    attr = server_files.read_server_attr(folder / "server_attr")
    columns, rows = expected["size_chunks"]
    assert (setting.columns, setting.rows) == (columns, rows)
    assert list(setting.base_cm) == expected["base_position"]
    cells = np.block([[attr.chunk(x, y) for x in range(columns)] for y in range(rows)])
    assert (cells & 1).sum() == expected["blocked_cells"]
    for point in expected["points"]:
        assert cells[point["y"] // 50, point["x"] // 50] == point["attr"]
    files = spawn_files.read_spawn_files(folder)
    assert len(files.spawns) > 500
    assert not files.problems
    assert all(files.line_ups(spawn) for spawn in files.spawns)


def test_real_motions_give_the_known_speeds(samples):
    data = samples / "server" / "data"
    assert motions.read_speeds(data / "monster" / "wolf").run == pytest.approx(425.8, abs=0.1)
    warrior = motions.read_speeds(data / "pc" / "warrior")
    assert (warrior.run, warrior.walk) == pytest.approx((450, 221.1), abs=0.1)


def test_server_attr_round_trips_and_what_it_does_not_cover_is_blocked(tmp_path):
    cells = np.random.default_rng(1).integers(0, 512, (256, 512))
    path = write(tmp_path, "server_attr", writers.server_attr_file(cells))
    chunk = server_files.read_server_attr(path).chunk(0, 0)
    assert np.array_equal(chunk[:256], cells & 255)
    assert (chunk[256:] == 1).all()


SECTOR = writers.server_attr_file(np.arange(128 * 128).reshape(128, 128) // 700)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "too short"),
        (struct.pack("<2i", 2**30, 2**30), "sectors is outside"),
        (struct.pack("<2i", -1, 4), "sectors is outside"),
        (SECTOR[:-1], "sector 0, 0 is cut short"),
        (struct.pack("<3i", 1, 1, 0), "impossible 0 bytes"),
        (struct.pack("<3i", 1, 1, 3) + b"\x11\0\0", "does not expand"),
    ],
)
def test_a_damaged_server_attr_is_named_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"server_attr: .*{message}"):
        server_files.read_server_attr(write(tmp_path, "server_attr", content)).chunk(0, 0)


@given(st.lists(st.tuples(st.integers(0, len(SECTOR) - 1), st.integers(0, 255)), max_size=4))
def test_a_corrupted_server_attr_gives_cells_or_an_input_error(tmp_path, changes):
    content = bytearray(SECTOR)
    for at, value in changes:
        content[at] = value
    with contextlib.suppress(InputError):
        attr = server_files.read_server_attr(write(tmp_path, "server_attr", bytes(content)))
        assert attr.chunk(0, 0).shape == (512, 512)


@pytest.mark.parametrize(
    ("content", "empires"),
    [("5 6", 0), ("5\t6\r\n1 1\r\n2 2", 0), ("5 6 1 1 2 2 3 3\n", 3), ("\n5 6 town centre", 0)],
)
def test_town_gives_empire_spawns_only_when_all_three_are_there(tmp_path, content, empires):
    town = server_files.read_town(write(tmp_path, "Town.txt", content))
    assert (town.spawn, len(town.empire_spawns)) == ((500, 600), empires)


@pytest.mark.parametrize("content", ["", "5", "x y"])
def test_an_unusable_town_is_named(tmp_path, content):
    with pytest.raises(InputError, match=r"Town\.txt"):
        server_files.read_town(write(tmp_path, "Town.txt", content))


METRES = st.integers(0, 2000).map(lambda metres: 100 * metres)
SPAWNS = st.builds(
    Spawn,
    st.sampled_from([kind for kind in SpawnType if kind is not SpawnType.EXCLUDED]),
    *[METRES] * 4,
    vnum=st.integers(0, 99_999),
    count=st.integers(0, 50),
    heading_degrees=st.none() | st.sampled_from(range(0, 360, 45)),
    respawn_s=st.integers(0, 10_000),
)


@given(st.lists(SPAWNS, max_size=5))
def test_spawn_records_round_trip(tmp_path, spawns):
    write(tmp_path, "regen.txt", writers.spawn_file(spawns))
    assert list(spawn_files.read_spawn_files(tmp_path).spawns) == spawns


def test_untidy_spawn_records_load_with_the_right_values(tmp_path):
    write(tmp_path, "boss.txt", b"")
    write(
        tmp_path,
        "REGEN.TXT",
        b"// \xb1\xba\x85\xa0 m 1\r\n"
        b"ma 1 2 0 0 0 10 1h2m3s 100 1 7// note\r\n"
        b"e 3 4 5 6 0\n"
        b"ga 1 2 3 4\n0 0 60 100 2 8 g 9 9 0 0 1 0 5S 100 1 8",
    )
    files = spawn_files.read_spawn_files(tmp_path)
    assert files.spawns == (
        Spawn(SpawnType.MOB, 100, 200, vnum=7, heading_degrees=45, respawn_s=3723),
        Spawn(SpawnType.EXCLUDED, 300, 400, 500, 600),
        Spawn(SpawnType.GROUP, 100, 200, 300, 400, vnum=8, count=2, respawn_s=0, aggressive=True),
        Spawn(SpawnType.GROUP, 900, 900, vnum=8, respawn_s=5),
    )
    assert files.line_ups(files.spawns[2]) == []
    assert files.line_ups(files.spawns[3]) == [(8,)], "a fixed point names a mob"
    assert not files.problems


@pytest.mark.parametrize(
    "bad", ["m 1 2 0 0 0 0 5s 100 1", "x 1 2", "m 1 2 0 0 0 0 5s 100 99999 7", "m 1 2 0 0 0 0 soon"]
)
def test_a_bad_spawn_record_costs_only_itself(tmp_path, bad):
    good = "m 1 2 0 0 0 0 5s 100 1 7"
    write(tmp_path, "npc.txt", f"{good}\n{bad}\n{good}\n")
    files = spawn_files.read_spawn_files(tmp_path)
    assert [spawn.line for spawn in files.spawns] == [1, 3]
    assert len(files.problems) == 1
    assert "npc.txt, line 2" in files.problems[0]


def test_groups_are_found_above_the_map_and_follow_the_games_rules(tmp_path):
    write(
        tmp_path,
        "group.txt",
        'Group a\n{\n1 "Grey 2" 11\nLEADER Big Bad Wolf 10\nVnum 1\n3 skipped 13\n}\n'
        "Group again\n{\nVnum 1\nLeader x 99\n}\nGroup nameless\n{\nLeader x 5\n}\n",
    )
    write(tmp_path, "group_group.txt", writers.group_choices_file({4: [1, 404]}))
    write(tmp_path, "map/field/regen.txt", "r 1 1 5 5 0 0 5s 100 1 4")
    files = spawn_files.read_spawn_files(tmp_path / "map" / "field")
    assert files.line_ups(files.spawns[0]) == [(10, 11)]
    assert "group.txt, line 13: a group needs a Vnum" in files.problems[0]


def test_korean_bytes_that_look_like_digits_are_part_of_a_members_name(tmp_path):
    write(tmp_path, "regen.txt", "g 1 1 5 5 0 0 5s 100 1 4")
    write(tmp_path, "group.txt", "Group a\n{\nVnum 4\nLeader 늑대 남 102\n}".encode("cp949"))
    assert spawn_files.read_spawn_files(tmp_path).groups == {4: (102,)}


def test_scenario_20_an_untidy_atlas_loads_and_an_absent_map_is_reported_with_its_line(tmp_path):
    (tmp_path / "maps" / "field").mkdir(parents=True)
    (tmp_path / "season1" / "cave").mkdir(parents=True)
    listing = (
        "\ufeff  Field \t0  25600\t2 1 \t\r\n\r\nseason1\\Cave 51200 0 1 1\r\ngone 0 0 1 1\r\n"
        "broken 1 2\r\nseason2/field 99999 0 1 1\r\nfield 0 25600 2 1"
    )
    maps = atlas.read_atlas(write(tmp_path, "atlasinfo.txt", listing))
    assert maps.named("FIELD").folder == maps.named("season2/field").folder is not None
    assert maps.named("cave").folder == tmp_path / "season1" / "cave"
    assert maps.locate(30_000, 25_700) == (maps.named("field"), 30_000, 100)
    assert maps.locate(-1, 0) is None
    absent, broken = maps.problems
    assert absent.endswith("atlasinfo.txt, line 4: there is no folder for the map 'gone'")
    assert "line 5: needs a folder" in broken


def test_an_index_skips_comments_and_keeps_the_first_of_a_number(tmp_path):
    (tmp_path / "one").mkdir()
    maps = atlas.read_index(write(tmp_path, "index", "# a\n//2 b\n1 one\n1 two\n"))
    assert [(entry.number, entry.folder) for entry in maps.maps] == [(1, tmp_path / "one")]
    assert "line 4: contradicts line 3" in maps.problems[0]


def test_a_motion_ignores_keys_inside_blocks(tmp_path):
    content = "Group Event\n{\nMotionDuration 9\n}\nMotionDuration 0,5\nAccumulation 0 -200 0"
    write(tmp_path, "03.MSA", content)
    write(tmp_path, "02.msa", "MotionDuration 1")
    write(tmp_path, "motlist.txt", "GENERAL RUN 03.msa 100\nGENERAL WALK 02.msa 100")
    assert motions.read_speeds(tmp_path) == motions.MotionSpeeds(run=400, walk=None)


WORDS = (
    "MapSize BasePosition MotionDuration Accumulation Group Vnum Leader { } m e r 5s 0 1 -1 1e-320"
)
SOUP = st.lists(st.sampled_from([*WORDS.split(), "\n", '"', "9" * 30, "\u00b2"]), max_size=40)


@given(st.binary(max_size=80) | SOUP.map(" ".join))
def test_any_text_gives_values_or_an_error_that_names_the_file(tmp_path, content):
    path = write(tmp_path, "npc.txt", content)
    write(tmp_path, "group.txt", content)
    write(tmp_path, "regen.txt", "g 1 1 5 5 0 0 5s 100 1 4")
    problems = list(spawn_files.read_spawn_files(tmp_path).problems)
    problems += atlas.read_atlas(path).problems + atlas.read_index(path).problems
    for read in (read_setting, server_files.read_town, motions.read_motion):
        try:
            read(path)
        except InputError as error:
            problems.append(str(error))
    assert all(problem.startswith(str(tmp_path)) for problem in problems)
