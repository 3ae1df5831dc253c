"""What instances cost a node that has a game and a data folder: to open, and to tick.

The players are joined in memory, so sockets are left out. Their packets are fed in between ticks,
through the event loop's reader and not the fast path, and that counts as the tick's work.
"""

import asyncio
import math
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...game import Game
from ...maps import GameMap
from ...node import Config, Node, ZoneConfig
from ...node.config import TemplateConfig
from ...node.features.gameplay import Games
from ...protocol import FrameSplitter, decode_server, encode, messages
from ...server import Server
from ...server.loop.memory import resident_bytes
from ...sim import Func
from . import instances_game

PARTY = 4
STEP_TICKS = 8
"""A player sends a packet this often, as a classic client does while it runs."""
_STEP_CM = 130
_DIRECTIONS = 16
_OPENINGS_PER_TURN = 20
_SETTLE_S = 2
_MEGABYTE = 1_000_000


@dataclass
class InstanceCosts:
    instances: int
    players: int
    open_ms: float
    """The median of ``game.open_instance``, by the wall clock."""
    open_p99_ms: float
    open_cpu_ms: float
    """The median on the server's thread."""
    memory_mb_each: float
    tick_hz: float
    ticks_skipped: int
    overload: str
    """The server's level at the end. At any but ``normal`` it sends less."""
    work_mean_ms: float
    work_p99_ms: float
    tick_cpu_ms: float
    """The server's thread, for each tick."""
    process_cpu_ms: float
    """All threads, with the recorders', for each tick."""
    packets: int
    refusals: int


class _Walker:
    """A client that runs to and fro, and reads only until it knows its change number."""

    def __init__(self, server: Server, name: str, zone: str) -> None:
        self._server, self._splitter = server, FrameSplitter(1 << 22)
        self._ack: int | None = None
        self._steps = 0
        self.connection = server.connect(self)
        hello = messages.Hello(messages.PROTOCOL_VERSION, [messages.OFFER_ACKS])
        self.connection.receive(encode(hello) + encode(messages.Join(name, zone)))

    def write(self, data: bytes) -> None:
        for message in map(decode_server, self._splitter.feed(data) if self._ack is None else ()):
            if isinstance(message, messages.Change):
                self._ack = message.number

    def close(self) -> None:
        pass

    def step(self, ends: list[tuple[int, int]]) -> None:
        if self._ack is not None:
            self._steps += 1
            goal, now_ms = ends[self._steps % 2], self._server.clock()
            self.connection.receive(
                encode(messages.Move(Func.MOVE, 0, 0, *goal, now_ms, self._ack))
            )


def _open_stretch(game_map: GameMap) -> list[tuple[int, int]]:
    x, y = game_map.spawn_cm
    for turn in range(_DIRECTIONS):
        angle = math.tau * turn / _DIRECTIONS
        dx, dy = math.cos(angle), math.sin(angle)
        line = [(round(x + dx * cm), round(y + dy * cm)) for cm in range(_STEP_CM + 1)]
        if not any(game_map.blocked(*point) for point in line):
            return [line[0], line[-1]]
    raise InputError(f"{game_map.name} has no room to run at its spawn point")


async def _open_all(town: Game, count: int) -> tuple[list[str], list[float], list[float]]:
    """The names, and the milliseconds of the wall clock and of the CPU that each took."""
    names, wall_ms, cpu_ms = [], [], []
    for number in range(count):
        party = [f"player{number}-{member}" for member in range(PARTY)]
        wall_s, cpu_s = time.perf_counter(), time.thread_time()
        names.append(town.open_instance("dungeon", party))
        cpu_ms.append((time.thread_time() - cpu_s) * 1000)
        wall_ms.append((time.perf_counter() - wall_s) * 1000)
        if len(names) % _OPENINGS_PER_TURN == 0:
            await asyncio.sleep(0)
    return names, wall_ms, cpu_ms


async def _fill(node: Node, names: list[str]) -> None:
    server = node.server
    server.governor.step = 0  # or a machine that the openings have overloaded would refuse them
    walkers = [
        _Walker(server, member, name)
        for name in names
        for member in server.instances.charters[name].members
    ]
    ends, town = _open_stretch(server.zones[names[0]].map), server.zones["town"].world

    def step_some() -> None:
        for walker in walkers[town.tick % STEP_TICKS :: STEP_TICKS]:
            walker.step(ends)

    node.between_ticks.append(step_some)
    while len(server.players) < len(walkers):
        if any(walker.connection.closed for walker in walkers):
            raise InputError(f"the server dropped some players: {dict(server.drops)}")
        await asyncio.sleep(0.1)
    await asyncio.sleep(_SETTLE_S)


async def measure_instances(
    ground: ZoneConfig, count: int, seconds: float, data: Path
) -> InstanceCosts:
    """``ground`` gives the map, and whether each instance has its monsters."""
    where: dict[str, Any] = {"map": ground.map, "assets": ground.assets}
    template = TemplateConfig(
        name="dungeon", monsters=ground.monsters, empty_s=3_600, open_max=count, **where
    )
    town = ZoneConfig(name="town", monsters=False, **where)
    config = Config(
        port=0, game=instances_game.__file__, data=str(data), zones=(town,), instances=(template,)
    )
    async with Node(config).running() as node:
        server, games = node.server, node.find(Games)
        assert games is not None
        await asyncio.sleep(_SETTLE_S)
        empty_bytes = resident_bytes() or 0
        names, wall_ms, cpu_ms = await _open_all(games.by_zone["town"], count)
        await _fill(node, names)
        before, thread_s = server.figures(reset=True), time.thread_time()
        await asyncio.sleep(seconds)
        thread_s, after = time.thread_time() - thread_s, server.figures()
    counts, ticks = server.totals.in_all().counts, max(1, after["ticks"])
    return InstanceCosts(
        instances=count,
        players=after["players"],
        open_ms=statistics.median(wall_ms),
        open_p99_ms=sorted(wall_ms)[math.ceil(count * 0.99) - 1],
        open_cpu_ms=statistics.median(cpu_ms),
        memory_mb_each=((after["memory_bytes"] or 0) - empty_bytes) / count / _MEGABYTE,
        tick_hz=after["tick_hz"],
        ticks_skipped=after["ticks_skipped"],
        overload=after["overload"],
        work_mean_ms=after["work_mean_ms"],
        work_p99_ms=after["work_p99_ms"],
        tick_cpu_ms=thread_s * 1000 / ticks,
        process_cpu_ms=(after["cpu_s"] - before["cpu_s"]) * 1000 / ticks,
        packets=counts["packets"],
        refusals=counts.total() - counts["packets"],
    )
