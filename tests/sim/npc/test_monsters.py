import dataclasses
import itertools
import math
import os
import subprocess
import sys

import pytest
from grids import map_from_rows, open_map

from truestep.errors import InputError
from truestep.maps import load_map
from truestep.maps.formats import writers
from truestep.maps.formats.spawn_files import read_spawn_files, spawn_files_of
from truestep.sim import Commands, Gate, Kind, Rules, Spawn, Temper, Verdict, World
from truestep.sim.npc.population import Population
from truestep.sim.npc.species import MonsterTable, Species
from truestep.sim.sleep import is_still


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    return open_map(tmp_path_factory.mktemp("field"), 2, 1)


def do(world, action, *arguments):
    commands = Commands()
    getattr(commands, action)(*arguments)
    return world.step(commands)


def add(world, x, y, kind=Kind.MONSTER, temper=None):
    actor = world.new_id()
    do(world, "spawn", actor, x, y, Spawn(kind=kind))
    if temper:
        do(world, "set_temper", actor, temper)
    return actor


def run(world, ticks):
    for _ in range(ticks):
        world.step()


def place(world, actor):
    view = world.actor(actor)
    return view.x, view.y


def wanders(world, monsters, ticks):
    """Each trip as its start tick, end tick and length."""
    trips, under_way = {monster: [] for monster in monsters}, {}
    actors = world.state.actors
    for _ in range(ticks):
        world.step()
        for monster in monsters:
            if actors.has_goal[monster] and monster not in under_way:
                view = world.actor(monster)
                under_way[monster] = world.tick, math.dist((view.x, view.y), view.goal) + 18
            elif not actors.has_goal[monster] and monster in under_way:
                start, distance = under_way.pop(monster)
                trips[monster].append((start, world.tick, distance))
    return list(trips.values())


@pytest.mark.parametrize(("temper", "cycle_s"), [(Temper.CALM, 27.1), (Temper.AGGRESSIVE, 15.1)])
def test_monsters_wander_at_the_classic_rate_and_distance(field, temper, cycle_s):
    # A cycle is six idle thoughts on average, a trip of 1.1 s, and a rest of 2 s.
    world = World(field)
    monsters = [add(world, 12_800, 12_800, temper=temper) for _ in range(60)]
    add(world, 12_800, 12_800, Kind.PLAYER)
    trips = wanders(world, monsters, 25 * 120)
    distances = [distance for own in trips for _, _, distance in own]
    assert len(distances) == pytest.approx(60 * 120 / cycle_s, rel=0.15)
    assert 297 <= min(distances) < 320 and 680 < max(distances) <= 703
    rests = [after[0] - before[1] for own in trips for before, after in itertools.pairwise(own)]
    assert min(rests) >= 23


def test_a_monster_does_nothing_until_a_player_is_near(field):
    world = World(field)
    monster = add(world, 40_000, 12_800, temper=Temper.AGGRESSIVE)
    player = add(world, 30_000, 12_800, Kind.PLAYER)
    before = World(field)
    before.restore(world.snapshot())
    run(world, 3_000)
    assert {difference.actor for difference in world.differences(before)} == {None}
    do(world, "teleport", player, 34_500, 12_800)
    run(world, 3_000)
    assert place(world, monster) != (40_000, 12_800)


def test_a_gate_stops_a_brain(field):
    world = World(field)
    add(world, 5_000, 5_000, Kind.PLAYER)
    monster = add(world, 5_000, 5_000)
    do(world, "apply_gate", monster, Gate.DEAD)
    do(world, "set_temper", monster, Temper.AGGRESSIVE)
    assert wanders(world, [monster], 3_000) == [[]]


def test_a_follower_stays_put_within_1000_cm_and_then_returns_to_150_to_400(field):
    world = World(field)
    leader = add(world, 5_000, 5_000, Kind.PLAYER)
    followers = [add(world, 4_050, 5_000) for _ in range(20)]
    for follower in followers:
        do(world, "follow", follower, leader)
    run(world, 50)
    assert {place(world, follower) for follower in followers} == {(4_050, 5_000)}
    do(world, "teleport", leader, 25_000, 5_000)
    run(world, 1_300)
    gaps = [math.dist(place(world, follower), (25_000, 5_000)) for follower in followers]
    assert min(gaps) >= 148 and max(gaps) <= 400
    assert len({place(world, follower) for follower in followers}) > 15


def test_a_follower_finds_its_way_out_of_a_yard(tmp_path):
    rows = ["", "", "", "   ########", *["          #"] * 6, "   ########"]
    world = World(map_from_rows(tmp_path, rows))
    leader, follower = add(world, 2_200, 700, Kind.PLAYER), add(world, 900, 700)
    do(world, "follow", follower, leader)
    run(world, 300)
    assert math.dist(place(world, follower), (2_200, 700)) <= 400


def test_a_follower_does_not_take_up_with_the_next_holder_of_its_targets_id(field):
    world = World(field)
    add(world, 5_000, 5_000, Kind.PLAYER)
    follower, leader = add(world, 5_000, 5_000), add(world, 5_000, 5_000)
    do(world, "follow", follower, leader)
    commands = Commands()
    commands.remove(leader)
    commands.spawn(leader, 9_000, 5_000)
    world.step(commands)
    run(world, 100)
    assert place(world, follower) == (5_000, 5_000)
    assert do(world, "follow", follower, follower).verdicts[0] == Verdict.IGNORED


def populated(game_map, files, table=None, seed=0):
    world, commands = World(game_map, Rules(seed=seed)), Commands()
    population = Population(world, files, table)
    count = population.populate(commands)
    tick = world.step(commands)
    assert count == len(world.ids()) and not tick.verdicts.any()
    return world, population


def files_in(folder, **files):
    writers.write_files(folder, [(f"{name}.txt", text.encode()) for name, text in files.items()])
    return read_spawn_files(folder)


def test_the_demo_world_replays_from_any_snapshot_and_differs_by_seed():
    demo = load_map()
    table = MonsterTable.read(demo.client_folder / "monsters.csv")
    worlds = [populated(demo, spawn_files_of(demo), table, seed)[0] for seed in (0, 0, 1)]
    assert worlds[0].hash() == worlds[1].hash() != worlds[2].hash()
    world, copy = worlds[0], World(demo)
    assert {world.actor(actor).kind for actor in world.ids()} == set(Kind) - {Kind.PLAYER}
    for x, y in itertools.product(range(10_000, 70_000, 12_000), repeat=2):
        do(world, "spawn", world.new_id(), x, y, Spawn(kind=Kind.PLAYER))
    start = [place(world, actor) for actor in world.ids()]
    for _ in range(6):
        copy.restore(world.snapshot())
        run(world, 303)
        run(copy, 303)
        assert copy.hash() == world.hash()
        run(copy, 7)  # so that the next restore goes back in time
    end = [place(world, actor) for actor in world.ids()]
    assert sum(before != after for before, after in zip(start, end, strict=True)) > 100
    assert not any(demo.blocked(*point) for point in end)


MEADOW = """
from truestep.maps import load_map
from truestep.sim import Commands, Kind, Spawn, Temper, World

world, commands = World(load_map()), Commands()
commands.spawn(1, 34_100, 38_400, Spawn(kind=Kind.PLAYER))
commands.spawn(2, 34_100, 37_700, Spawn(kind=Kind.STONE, radius_cm=300))
for monster in range(3, 9):
    commands.spawn(monster, 33_500 + 100 * monster, 37_000)
    commands.set_temper(monster, Temper.AGGRESSIVE)
    commands.follow(monster, 1)
for _ in range(400):
    world.step(commands)
print(world.hash())
"""


def test_brains_and_solids_give_the_same_hash_with_the_jit_off():
    compiled, interpreted = (
        subprocess.check_output(
            [sys.executable, "-c", MEADOW], env=os.environ | {"NUMBA_DISABLE_JIT": off}
        )
        for off in "01"
    )
    assert int(compiled) == int(interpreted)


def test_scenario_19_a_spawn_on_a_blocked_cell_moves_to_the_nearest_free_one(tmp_path):
    game_map = map_from_rows(tmp_path, ["#####"] * 9)
    world, population = populated(game_map, files_in(tmp_path, npc="m 4 2 0 0 0 3 1m 100 1 9001"))
    npc = world.actor(1)
    assert (npc.x, npc.y, npc.kind, npc.race, npc.heading_degrees) == (500, 200, Kind.NPC, 9001, 90)
    assert "moved to free ground" in population.warnings[0]


def test_records_are_spawned_by_their_type(field, tmp_path):
    regen = """
        m 50 50 10 10 0 0 5s 100 40 1
        e 55 50 5 10 0
        s 0 0 0 0 0 0 5s 100 20 2
        ga 100 100 1 1 0 0 5s 100 2 7
        m 50 50 0 0 0 0 0 100 1 3
        r 50 50 5 5 0 0 5s 100 1 404
        m 9000 9000 0 0 0 0 5s 100 1 3
    """
    group = writers.group_file({7: [10, 11, 11]}).decode()
    files = files_in(tmp_path, regen=regen, group=group, stone="m 9 9 0 0 0 0 5s 100 1 8")
    world, population = populated(field, files)
    by_race = {}
    for view in map(world.actor, world.ids()):
        by_race.setdefault(view.race, []).append(view)
    assert {race: len(views) for race, views in by_race.items()} == {
        8: 1,
        1: 40,
        2: 20,
        10: 2,
        11: 4,
    }
    assert all(4_000 <= view.x < 5_000 and 4_000 <= view.y <= 6_000 for view in by_race[1])
    assert max(view.x for view in by_race[2]) > 25_600
    assert (by_race[8][0].kind, by_race[1][0].speed_cm_s) == (Kind.STONE, 300)
    assert world.state.brains.temper[by_race[10][0].id] == Temper.AGGRESSIVE
    assert world.state.brains.target[by_race[11][0].id] == by_race[10][0].id
    unknown, stranded = population.warnings
    assert "unknown group" in unknown and "no free ground" in stranded


def test_a_pack_comes_back_after_its_time_and_numbers_never_grow(field, tmp_path):
    group = writers.group_file({7: [10, 11, 11]}).decode()
    files = files_in(tmp_path, regen="g 50 50 5 5 0 0 4s 100 1 7", group=group)
    world, population = populated(field, files)
    commands = Commands()
    for _ in range(3):
        (leader,) = (actor for actor in world.ids() if world.actor(actor).race == 10)
        commands.remove(leader)
        counts = []
        for _ in range(110):
            population.respawn(world.step(commands), commands)
            counts.append(len(world.ids()))
        assert counts == [2] * 100 + [3] * 10


@pytest.mark.parametrize("seed", range(4))
def test_a_restart_replaces_nobody_where_records_overlap(field, tmp_path, seed):
    groups = {number: [100 + number, 110] for number in range(6)}
    (tmp_path / "group.txt").write_bytes(writers.group_file(groups))
    (tmp_path / "group_group.txt").write_text(
        "".join(f"Group g\n{{\nVnum {n}\n1 {n} 1\n2 {n + 1} 1\n}}\n" for n in range(5))
    )
    files = files_in(
        tmp_path,
        regen="\n".join(f"r 100 100 20 20 0 0 1m 100 3 {number}" for number in range(5)),
        stone="\n".join(f"m {x} 100 90 20 0 0 1m 100 4 8001" for x in range(100, 400, 30)),
    )
    backwards = dataclasses.replace(files, spawns=files.spawns[::-1])  # as respawns reorder ids
    world, _ = populated(field, backwards, seed=seed)
    commands = Commands()
    assert Population(world, files).populate(commands) == len(world.ids()) == 70
    assert len(commands) == 0


@pytest.mark.parametrize("version", [1, 2])
def test_an_immobile_member_that_is_left_behind_keeps_no_world_awake(field, tmp_path, version):
    (tmp_path / "group.txt").write_bytes(writers.group_file({1: [101, 104]}))
    files = files_in(tmp_path, regen="g 100 100 2 2 0 0 1m 100 1 1")
    world, commands = World(field, Rules(version=version)), Commands()
    Population(world, files, MonsterTable({104: Species(run_cm_s=0)})).populate(commands)
    world.step(commands)
    leader, member = world.ids()
    player = add(world, 10_000, 10_000, Kind.PLAYER)
    do(world, "teleport", leader, 13_000, 10_000)
    run(world, 5)
    do(world, "remove", player)
    assert any(len(world.step().event_rows) == 0 and is_still(world) for _ in range(100))
    assert world.actor(member).goal
    slept = World(field, world.rules)
    slept.restore(world.snapshot())
    run(world, 100)
    slept.state.totals.tick, slept.state.totals.now_ms = world.tick, world.now_ms
    assert slept.hash() == world.hash()


def test_records_past_the_limits_are_left_out_with_a_warning(field, tmp_path, monkeypatch):
    monkeypatch.setattr("truestep.sim.npc.population.POPULATION_MAX", 25)
    regen = "m 50 50 5 5 0 0 5s 100 10 1\n" * 3 + "e 1 1 1 1 0\n" * 257
    world, population = populated(field, files_in(tmp_path, regen=regen))
    assert len(world.ids()) == 20
    areas, actors = population.warnings
    assert "limit of 256" in areas and "line 260" in areas
    assert "limit of 25 actors" in actors and "line 3" in actors


def test_real_spawn_files_people_a1_on_the_servers_grid(samples):
    a1 = load_map(samples / "server/map/metin2_map_a1")
    world, population = populated(a1, spawn_files_of(a1))
    assert len(world.ids()) > 2_500
    assert not any("left out" in warning for warning in population.warnings)
    assert not any(a1.blocked(*place(world, actor)) for actor in world.ids())


def read_table(tmp_path, text):
    files = {
        "monsters.csv": text.encode(),
        "data/monster/wolf/motlist.txt": b"GENERAL RUN 03.msa 100",
        "data/monster/wolf/03.msa": writers.motion_file(0.5, 210),
    }
    writers.write_files(tmp_path, files.items())
    return MonsterTable.read(tmp_path / "monsters.csv")


def test_the_table_gives_what_it_has_and_defaults_the_rest(tmp_path):
    table = read_table(
        tmp_path, f"Vnum;Name;Type;Speed;Motion\n1;{'é' * 20};;;Wolf\n2;Gate;DOOR\n3;;;87,5;wolf"
    )
    assert (table.of(1).name, table.of(1).gait.run.speed_cm_s) == ("é" * 16, 420)
    assert (table.of(2).kind, table.of(3).run_cm_s) == (Kind.DOOR, 87.5)
    assert (table.of(99).kind, table.of(99).gait.run.speed_cm_s) == (None, 300)


def test_a_name_is_the_same_with_its_accents_saved_apart(tmp_path):
    assert read_table(tmp_path, "vnum,name\n1," + "e\u0301" * 20).of(1).name == "é" * 16


@pytest.mark.parametrize(
    ("row", "column"),
    [
        ("2,dragon,,,", "type"),
        ("2,,-1,,", "speed"),
        ("2,,,bear,", "motion"),
        ("2,,,,5000", "radius"),
        ("1,door,,,", "vnum"),
    ],
)
def test_a_bad_cell_of_the_table_is_named(tmp_path, row, column):
    with pytest.raises(InputError, match=f"monsters.csv, line 3, column {column}"):
        read_table(tmp_path, f"vnum,type,speed,motion,radius\n1,npc,,,\n{row}\n")
