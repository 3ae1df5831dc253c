"""The actors' own chart follows their movement and gates, and is part of the state."""

import pytest
from grids import open_map

from truestep.sim import ACTOR_CHART, Commands, Gate, World
from truestep.sim.status.chart import CHART, Observed, drive_chart


@pytest.fixture
def world(tmp_path):
    world = World(open_map(tmp_path))
    for _ in range(3):
        world.step()
    after(world, "spawn", 1000, 1000)
    return world


def after(world, command, *arguments):
    commands = Commands()
    getattr(commands, command)(1, *arguments)
    world.step(commands)
    return world.actor(1).state if 1 in world else None


def test_the_chart_follows_a_classic_actor(world):
    assert (world.actor(1).state, world.actor(1).state_ticks) == ("ground.idle", 0)
    assert after(world, "go", 1100, 1000) == "ground.run"
    assert after(world, "set_speed", 0) == "ground.idle"
    assert after(world, "set_speed", 100) == "ground.run"
    assert after(world, "set_walking", True) == "ground.walk"
    world.step()
    assert world.actor(1).state_ticks == 1
    for _ in range(10):
        world.step()
    assert world.actor(1).state == "ground.idle"


@pytest.mark.parametrize("gate", Gate)
def test_each_gate_has_its_state_for_as_long_as_it_lasts(world, gate):
    assert after(world, "apply_gate", gate, 1) == f"gated.{gate.name.lower()}"
    world.step()
    assert world.actor(1).state == "ground.idle"


def test_the_gravest_of_several_gates_is_shown(world):
    after(world, "apply_gate", Gate.SLEEP)
    assert after(world, "apply_gate", Gate.EMOTION) == "gated.sleep"
    assert after(world, "clear_gate", Gate.SLEEP) == "gated.emotion"


def test_the_chart_is_hashed_and_saved(world):
    before = world.hash()
    drive_chart(world.state, 1, Observed.RISE.value)
    copy = World(world.ground)
    copy.restore(world.snapshot())
    assert copy.actor(1).state == "air.up" and before != world.hash() == copy.hash()


def test_a_removed_actor_leaves_nothing_in_the_chart(world):
    commands = Commands()
    commands.spawn(2, 500, 500)
    world.step(commands)
    after(world, "apply_gate", Gate.DEAD)
    after(world, "remove")
    assert not any(column[1] for name, column in world.state.actors.fields() if "chart" in name)


def test_the_numbers_of_the_leaves_never_change():
    ground = ("ground.idle", "ground.walk", "ground.run", "ground.slide")
    assert CHART.states[:7] == (*ground, "air.up", "air.down", "gated.dead")
    assert CHART.within("gated") == range(6, 17) and "air" in ACTOR_CHART
