import math
import random
import subprocess

import pytest
from commandline import COMMAND, truestep
from seats import Seat
from wires import Stage

from truestep.client import Key
from truestep.maps import load_map
from truestep.maps.formats import writers
from truestep.server import Monsters
from truestep.sim import Kind, Spawn, World


def demo_stage():
    stage = Stage(load_map())
    stage.zone.add_plugin(Monsters())
    stage.tick()
    return stage


def first(world, kind):
    return next(view for view in map(world.actor, world.ids()) if view.kind is kind)


def test_a_client_learns_a_doors_name_and_radius():
    stage = demo_stage()
    door = first(stage.world, Kind.DOOR)
    peer = stage.join("ada", (door.x, door.y - 1_000))
    stage.tick(20)
    seen = peer.seen[door.id]
    assert (seen.kind, seen.name, seen.radius_cm) == (Kind.DOOR, "Paddock Gate", 200)


def test_a_client_sees_monsters_wander_where_the_server_has_them():
    stage = demo_stage()
    monster = first(stage.world, Kind.MONSTER)
    peer = stage.join("ada", (monster.x, monster.y))
    stage.tick(25 * 90)
    now = stage.world.actor(monster.id)
    assert (now.x, now.y) != (monster.x, monster.y)
    x, y = peer.seen[monster.id].position_at(stage.now_ms)
    assert abs(x - now.x) + abs(y - now.y) <= 4


def besiege(kind, exact, seed):
    """Have a library client run at a solid for a while. Returns it, and its closest approach."""
    stage, dice = demo_stage(), random.Random(seed)
    solid = first(stage.world, kind)
    seat = Seat(stage, place=(solid.x, solid.y - 600), exact=exact)
    seat.run(3_200)
    closest = math.inf
    for _ in range(15):
        x, y = seat.player.position
        seat.player.stop()
        if dice.random() < 0.5:
            seat.player.click(2 * solid.x - x + dice.randint(-400, 400), solid.y + 300)
        else:
            toward = math.degrees(math.atan2(solid.x - x, solid.y - y))
            seat.player.camera_degrees = toward + dice.randint(-40, 40)
            seat.player.press(Key.UP)
        for _ in range(dice.choice([3, 10, 25, 120])):
            seat.run(40)
            closest = min(closest, math.dist(seat.on_server, (solid.x, solid.y)))
    return seat, closest


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("kind", [Kind.DOOR, Kind.STONE])
def test_a_library_client_that_runs_at_a_solid_is_stopped_but_never_corrected(kind, exact):
    for seed in range(2):
        seat, closest = besiege(kind, exact, seed)
        assert seat.session.corrections == 0, seed
        assert 200 <= closest < 205, seed


def test_a_removed_stone_comes_back_after_its_time():
    stage = demo_stage()
    count = len(stage.world.ids())
    stage.commands.remove(first(stage.world, Kind.STONE).id)
    stage.tick(25 * 60)
    assert len(stage.world.ids()) == count - 1
    stage.tick()
    assert len(stage.world.ids()) == count


def test_a_restored_world_is_not_peopled_twice():
    before = demo_stage().world
    world = World(before.ground)
    world.restore(before.snapshot())
    stage = Stage(world)
    stage.zone.add_plugin(Monsters())
    stage.tick()
    assert len(world.ids()) == len(before.ids())


def test_serve_spawns_from_the_server_folder(tmp_path):
    files = {
        "Setting.txt": writers.setting_file(3, 3),
        "regen.txt": b"m 341 384 5 5 0 0 5s 100 7 101",
    }
    writers.write_files(tmp_path, files.items())
    command = [*COMMAND, "serve", "--server", tmp_path, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        run.stdout.readline()
        run.terminate()
        logged = run.communicate()[1]
    (line,) = (line for line in logged.splitlines() if "populated" in line)
    assert "7" in line.partition("actors")[2]


def test_serve_refuses_a_bad_monster_table_by_its_line(tmp_path):
    (tmp_path / "mobs.csv").write_text("vnum,type\n101,dragon\n")
    result = truestep("serve", "--monster-table", tmp_path / "mobs.csv", "--port", 0)
    assert result.returncode == 2
    assert "mobs.csv, line 2, column type" in result.stderr


def test_a_restored_world_keeps_its_monsters_and_replaces_only_the_missing():
    before = demo_stage()
    door = first(before.world, Kind.DOOR)
    spared, stray = before.world.new_id(), before.world.new_id()
    away = next(
        (view.x, view.y)
        for view in map(before.world.actor, before.world.ids())
        if math.dist((view.x, view.y), (door.x, door.y)) > 10_000
    )
    before.zone.commands.remove(door.id)
    for actor in (spared, stray):
        looks = Spawn(kind=Kind.NPC, race=door.race)
        before.zone.commands.spawn(actor, *away, looks)
    before.tick()
    world = World(before.world.ground)
    world.restore(before.world.snapshot())
    stage = Stage(world)
    stage.zone.add_plugin(Monsters(spared={spared}))
    stage.tick()
    old = {view.serial: view for view in map(before.world.actor, before.world.ids())}
    new = {view.serial: view for view in map(world.actor, world.ids())}
    assert [old[serial].id for serial in old.keys() - new.keys()] == [stray]
    assert [new[serial].race for serial in new.keys() - old.keys()] == [door.race]
    assert all((new[s].x, new[s].y) == (old[s].x, old[s].y) for s in old.keys() & new.keys())
