"""What a tick costs, in CPU time: the step and the hash, a map's monsters, and a game."""

import gc
import itertools
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...game import Circle, Entered, Game
from ...kernel import I64, kernel
from ...machines import Machine, Spec, State
from ...maps import GameMap
from ...maps.formats.spawn_files import spawn_files_of
from ...sim import Commands, Kind, Model, Spawn, World
from ...sim import state as world_state
from ...sim.codes import COMMAND_WIDTH, CommandKind
from ...sim.npc.population import Population
from ...sim.npc.species import MonsterTable
from ...sim.status.chart import drive_chart, observe_classic

_REACH_CM = 2_000
_WARM_UP_TICKS = 25
_PLACING_TRIES_MAX = 200
_MONSTER_RUNS = 5
_MONSTER_TICKS = 500
_PLAYER_SPACING_CM = 10_000  # close enough for standing players to wake the whole map
AREAS, AREA_RADIUS_CM, MACHINES, GAME_TICKS = 200, 500, 1_000, 50
_SPEC = Spec("bench", {"rest": State(after=(25, "work")), "work": State(after=(25, "rest"))})


def scatter(game_map: GameMap, count: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Free points all over a map, in no order, so that CPU caches get no unfair help."""
    size = (game_map.terrain.width_cm, game_map.terrain.height_cm)
    points: list[tuple[int, int]] = []
    for _ in range(_PLACING_TRIES_MAX):
        drawn = rng.integers(0, size, (count, 2)).tolist()
        points += [(x, y) for x, y in drawn if not game_map.blocked(x, y)]
        if len(points) >= count:
            break
    return [*points, *[game_map.spawn_cm] * count][:count]


def _new_goals(world: World, rng: np.random.Generator) -> I64:
    """A GO command for each actor that has stopped, so that all move on every tick."""
    actors = world.state.actors
    top = actors.rows.top
    stopped = np.flatnonzero(actors.rows.live[:top] > actors.has_goal[:top])
    rows = np.zeros((len(stopped), COMMAND_WIDTH), np.int64)
    rows[:, 0], rows[:, 1] = CommandKind.GO, stopped
    rows[:, 3], rows[:, 4] = actors.x_sub[stopped] >> 8, actors.y_sub[stopped] >> 8
    rows[:, 3:5] += rng.integers(-_REACH_CM, _REACH_CM + 1, (len(stopped), 2))
    return rows


def bench_step(game_map: GameMap, model: Model, actors: int, ticks: int) -> dict[str, float]:
    """Medians over the ticks, in CPU time. The step includes carrying out the new goals."""
    rng = np.random.default_rng(1)
    world, commands = World(game_map), Commands()
    for x, y in scatter(game_map, actors, rng):
        actor = world.new_id()
        commands.spawn(actor, x, y, Spawn(kind=Kind.PLAYER))
        if model != Model.CLASSIC:
            commands.set_model(actor, model)
    world.step(commands)
    step_ns, hash_ns = [], []
    for _ in range(_WARM_UP_TICKS + ticks):
        goals = _new_goals(world, rng)
        started = time.process_time_ns()
        world.step(goals)
        stepped = time.process_time_ns()
        world.hash()
        hash_ns.append(time.process_time_ns() - stepped)
        step_ns.append(stepped - started)
    step, digest = (
        statistics.median(times[_WARM_UP_TICKS:]) / actors for times in (step_ns, hash_ns)
    )
    return {
        "actors": actors,
        "ns_per_actor_tick": round(step + digest, 1),
        "step_ns": round(step, 1),
        "hash_ns": round(digest, 1),
    }


@dataclass(frozen=True)
class MonsterCosts:
    """Microseconds for one step: of the bare map, with nobody near, and with everybody awake."""

    name: str
    actors: int
    empty_us: float
    asleep_us: float
    awake_us: float


def _step_us(world: World) -> float:
    return min(_cpu_us(world.step, _MONSTER_TICKS) for _ in range(_MONSTER_RUNS))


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


@dataclass(frozen=True)
class GameCosts:
    actors: int
    chart_ns_per_actor: float
    empty_game_us: float
    areas_us: float
    entries_per_tick: float
    near_us: float
    machine_create_us: float
    machine_update_us: float
    save_ms: float
    """Of the areas, a handle for each actor that has entered one, and the machines."""


@kernel
def _drive_charts(state: world_state.State) -> None:
    for actor in range(state.actors.rows.top):
        drive_chart(state, actor, observe_classic(state, actor))


def _cpu_us(action: Callable[[], object], times: int) -> float:
    action()
    start = time.process_time()
    for _ in range(times):
        action()
    return (time.process_time() - start) / times * 1e6


def _reaction_us(game: Game) -> float:
    """The game's share of a tick."""
    total = 0.0
    for _ in range(GAME_TICKS):
        commands = Commands()
        game._before_tick(commands)
        tick = game.world.step(commands)
        start = time.process_time()
        game._after_tick(tick)
        total += time.process_time() - start
    return total / GAME_TICKS * 1e6


def measure_game(game_map: GameMap, actors: int) -> GameCosts:
    """In a world where every actor is running."""
    dice, world, commands = random.Random(0), World(game_map), Commands()

    def spot() -> tuple[int, int]:
        return dice.randrange(game_map.terrain.width_cm), dice.randrange(game_map.terrain.height_cm)

    for _ in range(actors):
        actor = world.new_id()
        commands.spawn(actor, *spot())
        commands.go(actor, *spot())
    world.step(commands)
    gc.freeze()  # as a server does, or one full collection would swamp a figure
    game, entries = Game(world), list[Entered]()
    empty_us = _reaction_us(game)
    for number in range(AREAS):
        game.areas.add(str(number), Circle(*spot(), AREA_RADIUS_CM), Kind.MONSTER)
    game.step()
    game.on(Entered)(entries.append)
    areas_us = _reaction_us(game)
    for number in range(MACHINES):
        game.machines.create(_SPEC, name=str(number))
    count = len(world.ids())
    return GameCosts(
        actors=count,
        chart_ns_per_actor=_cpu_us(lambda: _drive_charts(world.state), GAME_TICKS)
        * 1000
        / max(count, 1),
        empty_game_us=empty_us,
        areas_us=areas_us,
        entries_per_tick=len(entries) / GAME_TICKS,
        machine_create_us=_cpu_us(lambda: Machine(_SPEC), MACHINES),
        machine_update_us=_cpu_us(game.machines.update, GAME_TICKS) / MACHINES,
        save_ms=_cpu_us(game.save, 10) / 1000,
        near_us=_cpu_us(lambda: game.near(*spot(), AREA_RADIUS_CM), 1_000),
    )
