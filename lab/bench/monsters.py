"""What a map's monsters cost a tick, asleep and awake, in CPU time: the least of a few runs."""

import itertools
import time
from dataclasses import dataclass

from ...maps import GameMap
from ...maps.formats.spawn_files import spawn_files_of
from ...sim import Commands, Kind, Spawn, World
from ...sim.npc.population import Population
from ...sim.npc.species import MonsterTable

_RUNS = 5
_TICKS = 500
_PLAYER_SPACING_CM = 10_000  # close enough for standing players to wake the whole map


@dataclass(frozen=True)
class MonsterCosts:
    """Microseconds for one step: of the bare map, with nobody near, and with everybody awake."""

    name: str
    actors: int
    empty_us: float
    asleep_us: float
    awake_us: float


def _step_us(world: World) -> float:
    def run() -> float:
        start = time.process_time()
        for _ in range(_TICKS):
            world.step()
        return time.process_time() - start

    return min(run() for _ in range(_RUNS)) / _TICKS * 1e6


def measure_monsters(game_map: GameMap) -> MonsterCosts:
    world, commands = World(game_map), Commands()
    empty_us = _step_us(world)
    files = spawn_files_of(game_map)
    table = MonsterTable.read(files.table) if files.table else None
    actors = Population(world, files, table).populate(commands)
    world.step(commands)
    asleep_us = _step_us(world)
    sides = game_map.terrain.width_cm, game_map.terrain.height_cm
    for x, y in itertools.product(*(range(0, side, _PLAYER_SPACING_CM) for side in sides)):
        commands.spawn(world.new_id(), x, y, Spawn(kind=Kind.PLAYER))
    world.step(commands)
    return MonsterCosts(game_map.name, actors, empty_us, asleep_us, _step_us(world))
