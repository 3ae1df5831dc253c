"""The gold drill: players trade, log out and warp while the server is killed; the total holds."""

import asyncio
import collections
import contextlib
import os
import random
import signal
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...protocol import FrameSplitter, decode_server, encode, messages
from . import gold_game
from .harness import HOST, Players
from .server import ZONES, DrillServer

_SETTINGS = {"TRUESTEP_RECORD_ROTATE_MINUTES": "0.01", "TRUESTEP_RECORD_KEEP_MB": "0.001"}
"""A new file at every snapshot, and retention that deletes all that it may."""
_PLAY_S = (0.3, 2.5)
_ANSWER_S = 30
_AWAY_S_MAX = 0.4
"""Visits are short, since a whole one between two moments is what a hasty store gets wrong."""
_FRAME_BYTES_MAX = 1 << 20
_AMOUNT_MAX = 500
_ACTIONS = {"trade": 3, "warp": 1, "logout": 2}
"""How often each is chosen."""
_START_KILL_EVERY = 4
"""In one round out of this many, the restart is killed too, about when it recovers."""
_ALONE_EVERY = 3
"""With workers, one start out of this many is without them, on the same data folder."""


@dataclass
class GoldReport:
    kills: int = 0
    kills_during_start: int = 0
    workers_killed: int = 0
    trades: int = 0
    warps: int = 0
    logouts: int = 0
    gold: int = 0
    """The total when it was last counted."""
    failures: list[str] = field(default_factory=list)


class Count(NamedTuple):
    gold: int
    in_purses: int
    trades: dict[str, int]
    """How many each zone remembers."""


class _Caller:
    """A client that never moves. It speaks bare messages, so that a login costs next to nothing."""

    def __init__(self, name: str, zone: str, token: str) -> None:
        self.zone = ""
        self._join, self._token = messages.Join(name, zone, None), token
        self._writer: asyncio.StreamWriter | None = None

    async def dial(self, port: int, ticket: str = "") -> None:
        self.close()
        self._reader, self._writer = await asyncio.open_connection(HOST, port)
        self._splitter = FrameSplitter(_FRAME_BYTES_MAX)
        self._unread: collections.deque[bytes] = collections.deque()
        self.send(messages.Hello(1, [], ticket or self._token), self._join)

    def send(self, *sent: messages.ClientMessage) -> None:
        assert self._writer is not None
        self._writer.write(b"".join(map(encode, sent)))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    async def next_message(self) -> object:
        """It follows redirects. Raises TimeoutError, or ConnectionError if the server has gone."""
        async with asyncio.timeout(_ANSWER_S):
            while not self._unread:
                if not (data := await self._reader.read(_FRAME_BYTES_MAX)):
                    raise ConnectionError("the server has closed the connection")
                self._unread += self._splitter.feed(data)
        message = decode_server(self._unread.popleft())
        if isinstance(message, messages.Joined):
            self.zone = message.zone
        elif isinstance(message, messages.Redirect):
            await self.dial(message.port, message.ticket)
        return message

    async def ask(self, topic: str, value: object, answer: str) -> Any:
        self.send(question := messages.GameMessage(topic, value))
        while True:
            told = await self.next_message()
            if isinstance(told, messages.GameMessage) and told.name == answer:
                return told.value
            if isinstance(told, messages.Joined) and topic != "warp":  # its zone has been moved
                self.send(question)


class Market:
    """The traders, and an auditor who stays in each zone."""

    def __init__(self, port: Callable[[], int], token: str, traders: int, seed: int) -> None:
        self.report = GoldReport()
        self._port, self._token = port, token
        self._dice, self._open = random.Random(seed), False
        self._traders = {f"trader{n}": ZONES[n % len(ZONES)] for n in range(traders)}
        self._auditors = {f"auditor{n}": zone for n, zone in enumerate(ZONES)}

    @contextlib.asynccontextmanager
    async def _connect(self, name: str, zone: str) -> AsyncIterator[_Caller]:
        with contextlib.closing(_Caller(name, zone, self._token)) as caller:
            await caller.dial(self._port())
            while not caller.zone:
                await caller.next_message()
            yield caller
            caller.send(messages.Leave())

    async def count(self) -> Count:
        """Call it while nobody trades. All log in before any is asked, since leaving costs gold."""
        async with contextlib.AsyncExitStack() as stack:
            everybody = (self._traders | self._auditors).items()
            entering = (stack.enter_async_context(self._connect(*each)) for each in everybody)
            callers = await asyncio.gather(*entering)
            answers = await asyncio.gather(*(c.ask("count", None, "counted") for c in callers))
        zones = dict(zip(ZONES, answers[len(self._traders) :], strict=True))
        in_purses = sum(answer["purse"] for answer in answers)
        in_vaults = sum(answer["vault"] for answer in zones.values())
        return Count(in_purses + in_vaults, in_purses, {z: zones[z]["trades"] for z in ZONES})

    @contextlib.asynccontextmanager
    async def trading(self) -> AsyncIterator[Players]:
        """Each trader plays while the block runs."""
        async with Players() as players:
            self._open = True
            for name, zone in self._traders.items():
                players.start(name, self._play(name, zone))
            try:
                yield players
            finally:
                self._open = False
                await players.wait()

    async def _play(self, name: str, zone: str) -> None:
        while self._open:
            await asyncio.sleep(self._dice.uniform(0, _AWAY_S_MAX))
            with contextlib.suppress(ConnectionError):
                async with self._connect(name, zone) as caller:
                    await self._trade(caller)
                self.report.logouts += 1

    async def _trade(self, caller: _Caller) -> None:
        dice = self._dice
        while (action := dice.choices([*_ACTIONS], [*_ACTIONS.values()])[0]) != "logout":
            if action == "warp":
                elsewhere = [zone for zone in ZONES if zone != caller.zone]
                await caller.ask("warp", dice.choice(elsewhere), "warped")
                self.report.warps += 1
            else:
                await caller.ask("trade", dice.randint(1, _AMOUNT_MAX), "traded")
                self.report.trades += 1


def judge(before: Count, after: Count) -> Sequence[str]:
    """A server that forgot everything would have the right total, so trades are counted too."""
    changed = [f"the total went from {before.gold} to {after.gold}"] * (after.gold != before.gold)
    return changed + [
        f"{zone} remembers {after.trades[zone]} trades, and had saved {trades}"
        for zone, trades in before.trades.items()
        if after.trades[zone] < trades
    ]


def gold_server(
    folder: Path, game: Path = Path(gold_game.__file__), workers: int = 1
) -> DrillServer:
    server = DrillServer(folder, game, **_SETTINGS)
    server.workers = workers
    return server


async def _play_until_killed(server: DrillServer, market: Market, dice: random.Random) -> None:
    """One of the workers that have zones is killed first, and play goes on."""
    async with market.trading():
        await asyncio.sleep(dice.uniform(*_PLAY_S))
        if server.workers > 1:
            os.kill(dice.choice(server.worker_ids()[: len(ZONES)]), signal.SIGKILL)
            market.report.workers_killed += 1
            await asyncio.sleep(dice.uniform(*_PLAY_S))
        server.kill()


async def run_gold(
    server: DrillServer, kills: int, players: int, seed: int, progress: Callable[[GoldReport], None]
) -> GoldReport:
    """Kill the server this many times, or until a count is wrong; then stop it with SIGTERM."""
    market, dice = Market(lambda: server.port, server.token, players, seed), random.Random(seed)
    report, count = market.report, Count(gold_game.VAULT_GOLD * len(ZONES), 0, {})
    workers = server.workers
    try:
        while True:
            began_s = time.monotonic()
            await server.start()
            start_s = time.monotonic() - began_s
            before, count = count, await market.count()
            report.failures += (f"after kill {report.kills}: {f}" for f in judge(before, count))
            if report.kills == kills or report.failures:
                break
            await _play_until_killed(server, market, dice)
            report.kills += 1
            server.workers = 1 if report.kills % _ALONE_EVERY == _ALONE_EVERY - 1 else workers
            progress(report)
            if report.kills % _START_KILL_EVERY == 0:
                server.launch()
                await asyncio.sleep(dice.uniform(0.8, 1.2) * start_s)
                server.kill()
                report.kills_during_start += 1
        report.failures += await server.stop_cleanly()
    finally:
        server.kill()
    report.gold = count.gold
    if not any(count.trades.values()):
        report.failures.append("no trade was ever saved")
    report.failures += server.logged_errors()
    return report
