import random

import pytest
from grids import open_map

from truestep.sim import Commands, Kind, Spawn, World
from truestep.sim.nearby import fill_grid, find_in_box, find_in_circle, make_grid


@pytest.mark.parametrize("span_cm", [(0, 25_600), (9_300, 14_700)])
def test_searches_agree_with_brute_force_on_and_off_the_map_as_the_world_grows(tmp_path, span_cm):
    world, rng, places = World(open_map(tmp_path, 1, 1)), random.Random(1), {}
    grid = make_grid(world.state, 1_000)
    fill_grid(world.state, grid)
    assert find_in_circle(grid, 0, 0, 99_000) == find_in_box(grid, (0, 0, 99_000, 99_000)) == 0
    for tick in range(1, 6):
        commands = Commands()
        for _ in range(400):
            actor, kind = world.new_id(), rng.choice([Kind.MONSTER, Kind.NPC])
            commands.spawn(
                actor, rng.randrange(*span_cm), rng.randrange(*span_cm), Spawn(kind=kind)
            )
            places[actor] = kind
        world.step(commands.take(), tick * 40)
        monsters = [world.actor(actor) for actor, kind in places.items() if kind == Kind.MONSTER]
        fill_grid(world.state, grid, 1 << Kind.MONSTER)
        for _ in range(40):
            x, y, reach = (rng.randint(low, 35_000) for low in (-9_000, -9_000, 0))
            reach //= rng.choice([1, 10])
            offsets = {one.id: (abs(one.x - x), abs(one.y - y)) for one in monsters}
            in_circle = [a for a, (dx, dy) in offsets.items() if dx**2 + dy**2 <= reach**2]
            assert sorted(grid.found[: find_in_circle(grid, x, y, reach)]) == in_circle
            in_box = [actor for actor, offset in offsets.items() if max(offset) <= reach]
            box = x - reach, y - reach, x + reach, y + reach
            assert sorted(grid.found[: find_in_box(grid, box)]) == in_box
