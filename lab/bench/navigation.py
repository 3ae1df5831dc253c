"""What navigation costs, in CPU time: routes across a map, and a crowd that chases players."""

import math
import random
import time
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...maps.game_map import GameMap, graphs_of
from ...sim import Arrived, Commands, Kind, NoWay, Spawn, World
from ...sim.codes import LEASH_CM_MAX, EventKind

Point = tuple[int, int]

ROUTES = 1_000
_TRIES = 1_000_000
_PACK_CM = 3_000  # a monster starts this near its player, along each axis
_TRIP_CM = 15_000  # and a player runs to one point after another, this far off at most
_SPEED_PERCENT = 70, 130  # of a player's, so that some monsters keep up and some fall far behind
_SETTLING_TICKS = 50


@dataclass(frozen=True)
class RouteCosts:
    median_ms: float
    p99_ms: float
    median_m: float


@dataclass(frozen=True)
class ChaseCosts:
    """The shares are of all players or monsters, averaged over the ticks."""

    mean_ms: float
    p99_ms: float
    players_moving: float
    monsters_moving: float
    monsters_on_routes: float
    monsters_waiting: float
    no_way: int


@dataclass(frozen=True)
class NavigationCosts:
    name: str
    nodes: int
    routes: RouteCosts
    chase: ChaseCosts


def measure_navigation(
    game_map: GameMap, players: int, monsters: int, ticks: int
) -> NavigationCosts:
    chase = Chase(game_map, players, monsters)
    nodes = len(graphs_of(game_map)[1].x_cm)
    return NavigationCosts(game_map.name, nodes, _route_costs(game_map), chase.measure(ticks))


def _route_costs(game_map: GameMap) -> RouteCosts:
    """Between nodes of the largest region that are at least half of its width apart."""
    graph, dice = graphs_of(game_map)[1], random.Random(0)
    points = np.stack([graph.x_cm, graph.y_cm], axis=1)[np.flatnonzero(graph.region == 0)]
    if len(points) < 2:
        raise InputError(f"{game_map.name} has no ground to cross")
    half_cm, ends = np.ptp(points, axis=0).max() / 2, points.tolist()
    times_ms, lengths_cm = list[float](), []
    game_map.find_path(ends[0], ends[-1], monster=True)
    while len(times_ms) < ROUTES:
        start, goal = dice.choice(ends), dice.choice(ends)
        if math.dist(start, goal) >= half_cm:
            started = time.process_time()
            path = game_map.find_path(start, goal, monster=True)
            times_ms.append((time.process_time() - started) * 1e3)
            assert path is not None, f"no route from {start} to {goal}, in one region"
            lengths_cm.append(sum(map(math.dist, [start, *path], path)))
    median_ms, p99_ms = np.percentile(times_ms, (50, 99)).tolist()
    return RouteCosts(median_ms, p99_ms, float(np.median(lengths_cm)) / 100)


class Chase:
    """Players who run about all over a map, each with a pack of guards after it.

    The players have no clients, so their own routes come out of the same budget.
    """

    def __init__(self, game_map: GameMap, players: int, monsters: int) -> None:
        self.world, self._commands = World(game_map), Commands()
        self._map, self._dice = game_map, random.Random(0)
        self.players = [self.world.new_id() for _ in range(players)]
        self.monsters = [self.world.new_id() for _ in range(monsters)]
        self._no_way = 0
        starts = [self._roomy_point() for _ in self.players]
        for player, start in zip(self.players, starts, strict=True):
            self._commands.spawn(player, *start, Spawn(kind=Kind.PLAYER))
            self._send_on(player, start)
        for number, monster in enumerate(self.monsters):
            start = starts[number % players]
            self._commands.spawn(monster, *(self._reachable(start, _PACK_CM) or start))
            self._commands.set_speed(monster, self._dice.randint(*_SPEED_PERCENT))
            self._commands.guard(monster, leash_cm=LEASH_CM_MAX)
            self._commands.follow(monster, self.players[number % players], 150, 150)

    def step(self) -> float:
        """Take a tick, and return the milliseconds that the world's step took."""
        started = time.process_time()
        tick = self.world.step(self._commands)
        spent_ms = (time.process_time() - started) * 1e3
        for event in tick.events_of(EventKind.ARRIVED, EventKind.NO_WAY):
            self._no_way += isinstance(event, NoWay)
            if event.actor <= self.players[-1] and isinstance(event, Arrived | NoWay):
                self._send_on(event.actor, (event.x, event.y))
        return spent_ms

    def measure(self, ticks: int) -> ChaseCosts:
        for _ in range(_SETTLING_TICKS):
            self.step()
        state, times_ms, shares = self.world.state, [], []
        for _ in range(ticks):
            times_ms.append(self.step())
            moving, queue = state.actors.has_goal != 0, state.routes.queue
            of_monsters = moving, state.routes.rows.live, queue != 0
            shares.append(
                [moving[self.players].mean(), *(c[self.monsters].mean() for c in of_monsters)]
            )
        players, monsters, on_routes, waiting = np.mean(shares, axis=0).tolist()
        mean_ms, p99_ms = float(np.mean(times_ms)), float(np.percentile(times_ms, 99))
        return ChaseCosts(mean_ms, p99_ms, players, monsters, on_routes, waiting, self._no_way)

    def _send_on(self, player: int, here: Point) -> None:
        self._commands.walk_to(player, *(self._reachable(here, _TRIP_CM) or here))

    def _reachable(self, start: Point, within_cm: int) -> Point | None:
        for _ in range(200):
            x, y = (at + self._dice.randint(-within_cm, within_cm) for at in start)
            if all(self._map.find_path(start, (x, y), monster=grid) for grid in (True, False)):
                return x, y
        return None

    def _roomy_point(self) -> Point:
        terrain = self._map.terrain
        for _ in range(_TRIES):
            point = self._dice.randrange(terrain.width_cm), self._dice.randrange(terrain.height_cm)
            if not self._map.blocked(*point) and self._reachable(point, _TRIP_CM):
                return point
        raise InputError(f"{self._map.name} has no ground to run on")
