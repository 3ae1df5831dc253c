"""The kill drill: players walk, the server gets SIGKILL, and what comes back is checked."""

import asyncio
import contextlib
import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...client import Client, Disconnected, Login, Walker, connect
from ...maps import GameMap, load_map
from ...protocol.messages import GameMessage
from ...replay import verify
from ...replay.format.reader import CutShortError
from ...replay.format.segments import list_segments
from ...sim import Gate, Rules
from .harness import HOST, Players
from .server import ZONES, DrillServer

LOSS_S_MAX = 1.0
_ANSWER_S = 30
_PLAY_S = (1.2, 2.5)
_STRIDE_CM = 3_000
_AHEAD_CM_MAX = 500
"""More than a second's run."""
STAND_OFF_CM_MAX = 16
"""A player that was touching a thin wall is put back this little way off it."""
_START_KILL_EVERY = 4
"""In one round out of this many, the restart is killed too, somewhere on its way up."""
_TICK_HZ = Rules().tick_hz


@dataclass
class KillReport:
    kills: int = 0
    recovered: int = 0
    kills_during_start: int = 0
    worst_loss_s: float = 0
    """From the tick that a zone came back at to the last one that a client had heard of."""
    worst_restart_s: float = 0
    recordings_verified: int = 0
    failures: list[str] = field(default_factory=list)


@dataclass
class _Witness:
    """One player, and where the server said that it was in each tick of the last run."""

    name: str
    zone: str
    asleep: bool
    trail: dict[int, tuple[int, int]] = field(default_factory=dict)


class _Drill:
    def __init__(self, server: DrillServer, game_map: GameMap, players: int, seed: int) -> None:
        self.report = KillReport()
        self._server, self._map, self._dice = server, game_map, random.Random(seed)
        self._witnesses = [
            _Witness(f"player{n}", ZONES[n % len(ZONES)], asleep=n == 2) for n in range(players)
        ]
        self._actors: list[int] | None = None

    def _fail(self, what: str) -> None:
        self.report.failures.append(f"after kill {self.report.kills}: {what}")

    async def play(self, *, then_kill: bool) -> None:
        """Start the server, check what it remembers, and walk until the kill."""
        report, began = self.report, time.monotonic()
        await self._server.start()
        if report.kills:
            report.worst_restart_s = max(report.worst_restart_s, time.monotonic() - began)
        failures = len(report.failures)
        async with contextlib.AsyncExitStack() as stack, Players() as players:
            clients = await asyncio.gather(*(self._rejoin(stack, w) for w in self._witnesses))
            await self._check_actors()
            report.recovered += bool(report.kills) and len(report.failures) == failures
            if then_kill:
                for client, witness in zip(clients, self._witnesses, strict=True):
                    players.start(witness.name, self._walk(client, witness))
                await asyncio.sleep(self._dice.uniform(*_PLAY_S))
                self._server.kill()
                report.kills += 1
                await players.wait()

    async def kill_during_start(self) -> None:
        self._server.launch()
        await asyncio.sleep(self._dice.uniform(0.6, 1.0) * self.report.worst_restart_s)
        self._server.kill()
        self.report.kills_during_start += 1

    async def _rejoin(self, stack: contextlib.AsyncExitStack, witness: _Witness) -> Client[Walker]:
        login = Login(token=self._server.token, zone=witness.zone, ground=self._map)
        joining = connect(HOST, self._server.port, witness.name, Walker(), login)
        client = await stack.enter_async_context(joining)
        client.send("report")
        async with asyncio.timeout(_ANSWER_S):
            restored = (await client.next_event(GameMessage)).value
        if witness.trail:
            self._check(client, witness, restored)
        elif witness.asleep:
            async with self._server.operator() as operator:
                await operator.post("/admin/gate", json={"name": witness.name, "gate": "sleep"})
        return client

    def _check(self, client: Client[Walker], witness: _Witness, restored: dict[str, Any]) -> None:
        if not restored.get("consistent"):
            self._fail(f"the game of {witness.zone} is not of its world's moment: {restored}")
        last_tick = max(witness.trail)
        loss_s = (last_tick - restored.get("tick", 0)) / _TICK_HZ
        self.report.worst_loss_s = max(self.report.worst_loss_s, loss_s)
        if loss_s > LOSS_S_MAX:
            self._fail(f"{witness.zone} came back {loss_s:.2f} s behind")
        since = last_tick - LOSS_S_MAX * _TICK_HZ
        lately = [place for tick, place in witness.trail.items() if tick >= since]
        # The recording may also hold a tick whose updates never left the server.
        ahead = restored.get("tick", 0) > last_tick
        off_cm = min(math.dist(client.player.position, place) for place in lately)
        if off_cm > (_AHEAD_CM_MAX if ahead else STAND_OFF_CM_MAX):
            self._fail(f"{witness.name} is at {client.player.position}, not near {lately[-1]}")
        if (Gate.SLEEP in client.player.gates) != witness.asleep:
            self._fail(f"{witness.name} has the gates {set(client.player.gates)}")
        assert client.session.joined
        if client.session.joined.zone != witness.zone:
            self._fail(f"{witness.name} is in {client.session.joined.zone}")

    async def _check_actors(self) -> None:
        async with self._server.operator() as operator:
            zones = await (await operator.get("/admin/zones")).json()
        actors = [zone["actors"] for zone in zones]
        if self._actors not in (None, actors):
            self._fail(f"the zones hold {actors} actors, and held {self._actors}")
        self._actors = actors

    async def _walk(self, client: Client[Walker], witness: _Witness) -> None:
        witness.trail = {}
        with contextlib.suppress(Disconnected):
            while True:
                tick, x, y = (await client.next_event(GameMessage)).value
                witness.trail[tick] = x, y
                if client.player.idle:
                    client.player.click(
                        *(at + self._dice.randint(-_STRIDE_CM, _STRIDE_CM) for at in (x, y))
                    )

    def verify_recordings(self) -> None:
        for path in list_segments(self._server.recordings):
            with contextlib.suppress(CutShortError):  # killed before it held a snapshot
                if (result := verify(path, self._map)).ok:
                    self.report.recordings_verified += 1
                else:
                    self._fail(f"{path.name} does not verify: {result.fault}")


async def run_kills(
    server: DrillServer, kills: int, players: int, seed: int, progress: Callable[[KillReport], None]
) -> KillReport:
    """Kill the server this many times in a row, and then stop it with SIGTERM."""
    drill = _Drill(server, load_map(), players, seed)
    try:
        for number in range(1, kills + 1):
            await drill.play(then_kill=True)
            progress(drill.report)
            if number % _START_KILL_EVERY == 0:
                await drill.kill_during_start()
        await drill.play(then_kill=False)
        drill.report.failures += await server.stop_cleanly()
    finally:
        server.kill()
    drill.verify_recordings()
    drill.report.failures += server.logged_errors()
    return drill.report
