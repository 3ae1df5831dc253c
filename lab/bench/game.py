"""What a game adds to a tick, in CPU time, in a world where every actor is running."""

import gc
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from ...game import Circle, Entered, Game, Kind
from ...kernel import kernel
from ...machines import Machine, Spec, State
from ...maps import GameMap
from ...sim import Commands, World
from ...sim import state as world_state
from ...sim.status.chart import drive_chart, observe_classic

AREAS, AREA_RADIUS_CM, MACHINES, TICKS = 200, 500, 1_000, 50
_SPEC = Spec("bench", {"rest": State(after=(25, "work")), "work": State(after=(25, "rest"))})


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
    for _ in range(TICKS):
        commands = Commands()
        game._before_tick(commands)
        tick = game.world.step(commands)
        start = time.process_time()
        game._after_tick(tick)
        total += time.process_time() - start
    return total / TICKS * 1e6


def measure_game(game_map: GameMap, actors: int) -> GameCosts:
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
        chart_ns_per_actor=_cpu_us(lambda: _drive_charts(world.state), TICKS)
        * 1000
        / max(count, 1),
        empty_game_us=empty_us,
        areas_us=areas_us,
        entries_per_tick=len(entries) / TICKS,
        machine_create_us=_cpu_us(lambda: Machine(_SPEC), MACHINES),
        machine_update_us=_cpu_us(game.machines.update, TICKS) / MACHINES,
        save_ms=_cpu_us(game.save, 10) / 1000,
        near_us=_cpu_us(lambda: game.near(*spot(), AREA_RADIUS_CM), 1_000),
    )
