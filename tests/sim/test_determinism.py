import ast
import random
from pathlib import Path

import numpy as np
import pytest
from worlds import Bench

import truestep.sim
from truestep import InputError
from truestep.maps import load_map
from truestep.sim import Rules, World
from truestep.sim.codes import CommandKind
from truestep.sim.snapshot import stored_tables

FORBIDDEN = {
    "time",
    "datetime",
    "random",
    "secrets",
    "socket",
    "asyncio",
    "threading",
    "os",
    "uuid",
}


@pytest.fixture(scope="module")
def demo():
    return load_map()


def wild_ticks(game_map, seed, ticks):
    """Commands of every kind with arguments of every size, some of them sensible."""
    rng = random.Random(seed)
    x, y = game_map.spawn_cm

    def value():
        return rng.choice(
            [
                *(rng.randint(-1, 12) for _ in range(4)),
                rng.choice([x, y]) + rng.randint(-900, 900),
                rng.randint(-(2**63), 2**63 - 1) >> rng.randrange(60),
            ]
        )

    for tick in range(ticks):
        rows = []
        for _ in range(rng.randrange(12)):
            kind = rng.choice([*CommandKind, CommandKind.SPAWN, *[CommandKind.PACKET] * 9, 99])
            row = [kind, rng.randint(-1, 20), tick * 40, *(value() for _ in range(9))]
            near = [x + rng.randint(-600, 600), y + rng.randint(-600, 600)]
            if kind == CommandKind.SPAWN:
                row[3:7] = [*near, rng.randrange(5), rng.randrange(16)]
            elif kind == CommandKind.PACKET and rng.random() < 0.8:
                row[3], row[6:9], row[10:] = rng.randrange(3), [*near, tick * 40], [-1, -1]
            rows.append(row)
        yield np.array(rows, np.int64).reshape(-1, 12)


@pytest.mark.parametrize("seed", range(4))
def test_any_commands_leave_everyone_on_free_ground(demo, seed):
    world = World(demo, Rules(enforce=seed % 2 == 0))
    verdicts = set()
    for rows in wild_ticks(demo, seed, 1500):
        verdicts.update(world.step(rows).verdicts.tolist())
    assert verdicts >= {0, 1, 2, 3}
    for view in map(world.actor, world.ids()):
        assert not demo.blocked(view.x, view.y, grid_only=True)


def test_a_restored_world_goes_on_with_the_same_hashes_and_verdicts(demo):
    original, copy = World(demo), World(demo)
    for number, rows in enumerate(wild_ticks(demo, 7, 900)):
        if number % 90 == 0:
            copy = World(demo)
            copy.restore(original.snapshot())
        assert original.step(rows).events == copy.step(rows).events
        assert original.hash() == copy.hash()


def test_the_hash_covers_every_field(demo):
    world = World(demo)
    for rows in wild_ticks(demo, 1, 300):
        world.step(rows)
    other = World(demo)
    other.restore(world.snapshot())
    for name, columns in stored_tables(other.state):
        for field, column in columns.items():
            if len(column):
                column[-1] ^= 1
                assert other.hash() != world.hash(), field
                assert [found.field for found in world.differences(other)] == [f"{name}.{field}"]
                column[-1] ^= 1
    assert other.hash() == world.hash()
    other.state.totals.stall_ms += 1
    assert other.hash() != world.hash()


def test_the_hash_does_not_depend_on_capacity(demo):
    small, large = Bench(demo), Bench(demo)
    large.commands.spawn(5000, -90_000, -90_000)  # fails, but the tables have grown for it
    small.commands.spawn(2, -90_000, -90_000)
    for bench in (small, large):
        bench.spawn(*demo.spawn_cm)
    assert len(large.world.state.actors.x_sub) > len(small.world.state.actors.x_sub)
    assert small.world.hash() == large.world.hash()


def test_a_damaged_snapshot_changes_nothing(demo):
    bench = Bench(demo)
    bench.spawn(*demo.spawn_cm)
    snapshot, before = bench.world.snapshot(), bench.world.hash()
    for cut in range(0, len(snapshot), 37):
        with pytest.raises(InputError, match="damaged"):
            bench.world.restore(snapshot[:cut])
    assert bench.world.hash() == before


def test_a_freed_id_rests_before_it_is_reused(demo):
    bench = Bench(demo)
    first = bench.spawn(*demo.spawn_cm)
    bench.commands.remove(first)
    bench.step()
    assert bench.world.new_id() != first
    bench.step(60)
    assert bench.world.new_id() == first


def imported_modules(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]
        elif isinstance(node, ast.Attribute) and node.attr == "random":
            yield "random"


def test_the_simulation_imports_no_clock_socket_or_randomness():
    assert set(imported_modules("import time\nnp.random.rand()")) == {"time", "random"}
    for path in Path(truestep.sim.__file__).parent.rglob("*.py"):
        assert not FORBIDDEN & set(imported_modules(path.read_text())), path


def test_rules_from_the_future_or_out_of_range_are_refused_by_name():
    with pytest.raises(InputError, match="rules version 99"):
        Rules(version=99)
    with pytest.raises(InputError, match="tick_hz is 0"):
        Rules(tick_hz=0)
