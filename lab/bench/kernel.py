"""The cost of the step and the hash for each moving actor."""

import statistics
import time

import numpy as np

from ...kernel import I64
from ...maps import GameMap
from ...sim import Commands, Kind, Model, Spawn, World
from ...sim.codes import COMMAND_WIDTH, CommandKind

_REACH_CM = 2_000
_WARM_UP_TICKS = 25
_PLACING_TRIES_MAX = 200


def scatter(game_map: GameMap, count: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Free points all over a map, in no order, so that no cache is flattered."""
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
