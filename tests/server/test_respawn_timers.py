"""The dead stay dead for their time, though the zone is restored meanwhile."""

import msgspec
import pytest
from grids import write_map
from wires import Stage

from truestep import InputError
from truestep.maps import load_map
from truestep.server import Monsters
from truestep.sim import World

BOSSES = "m 10 10 0 0 0 0 {time} 100 1 691\nm 30 10 0 0 0 0 {time} 100 1 691\n"
GROUP = "Group pack\n{\n Vnum 7\n Leader wolf 101\n 1 wolf 101\n 2 wolf 101\n}\n"


@pytest.fixture
def folder(tmp_path):
    return write_map(tmp_path)


def populated(source, saved=None):
    stage = Stage(source)
    stage.zone.add_plugin(Monsters(saved=saved))
    stage.tick()
    return stage


def restored(stage):
    world = World(stage.world.ground)
    world.restore(stage.world.snapshot())
    return populated(world, stage.zone.saved_parts["monsters"]())


def places(stage):
    return sorted(stage.world.actor(actor).x for actor in stage.world.ids())


def test_a_boss_comes_back_at_its_time_and_place_however_often_the_zone_is_restored(folder):
    (folder / "boss.txt").write_text(BOSSES.format(time="1s"))
    steady, crashing = populated(load_map(folder)), populated(load_map(folder))
    for stage in (steady, crashing):
        stage.commands.remove(stage.world.ids()[0])
        stage.tick()
    counts = []
    for _ in range(30):
        steady.tick()
        crashing = restored(crashing)
        assert places(crashing) == places(steady)
        counts.append(len(places(crashing)))
    assert counts == [1] * 24 + [2] * 6


def test_followers_of_a_dead_leader_stay_until_the_next_pack(folder):
    (folder / "group.txt").write_text(GROUP)
    (folder / "regen.txt").write_text("g 20 10 3 3 0 0 1s 100 1 7\n")
    stage = populated(load_map(folder))
    leader, *followers = stage.world.ids()
    stage.commands.remove(leader)
    stage.tick()
    stage = restored(stage)
    assert list(stage.world.ids()) == followers and len(followers) == 2
    stage.tick(30)
    assert len(stage.world.ids()) == 3


def test_a_lowered_respawn_time_shortens_the_wait(folder):
    (folder / "boss.txt").write_text(BOSSES.format(time="6h"))
    stage = populated(load_map(folder))
    stage.commands.remove(stage.world.ids()[0])
    stage.tick()
    (folder / "boss.txt").write_text("\n" + BOSSES.format(time="1s"))
    stage = restored(stage)
    assert len(places(stage)) == 1
    stage.tick(25)
    assert len(places(stage)) == 2


@pytest.mark.parametrize(
    ("saved", "cause"),
    [(b"\x92\x01\x07", "damaged"), (msgspec.msgpack.encode([2, 0]), "version 2")],
)
def test_timers_that_cannot_be_read_are_refused(saved, cause):
    with pytest.raises(InputError, match=cause):
        Monsters(saved=saved)
