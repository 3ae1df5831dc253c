"""One process's part of a run: its schedule of joins, sends and reads, and its reports."""

import collections
import contextlib
import enum
import gc
import heapq
import random
import time
from multiprocessing.connection import Connection
from typing import NamedTuple

from ...kernel.compiler import prepare
from .behaviours import Behaviour
from .bots.driver import Share
from .bots.sockets import Sockets
from .survey import now_ms
from .tally import Tally

SLICE_MS = 5
REPORT_MS = 250
JOINING_MAX = 1_024
"""Joins under way at once. Further bots wait their turn."""
JOIN_MS_MAX = 30_000
"""A bot that is not in the world after this long is lost as ``join_timeout``."""
_CONNECTS_PER_SLICE = 64
_VISIT_MS = (5_000, 15_000)
_AWAY_MS = 3_000
_RETRY_MS = (500, 1_500)


class Phase(enum.IntEnum):
    JOINING = 0
    WARMING = 1
    MEASURING = 2
    SETTLING = 3
    """Bots send no more, and read what is still on its way."""
    DONE = 4


class WorkerReport(NamedTuple):
    """A worker's report of the period since its last."""

    phase: Phase
    tally: Tally
    playing: int
    connected: int
    """Honest bots that have got in and have not been lost."""
    unjoined: int
    """Bots whose first join has neither succeeded nor failed."""


class Worker:
    def __init__(self, share: Share) -> None:
        self.phase = Phase.JOINING
        self._driver = share.plan.driver_class()(share)
        prepare(*self._driver.KERNELS)
        self._sockets = Sockets(self._driver)
        self._roles, self._draw = share.roles, random.Random(share.plan.seed)
        self._reported_ms, self._cpu_s = now_ms(), time.process_time()
        ramp_ms, count = int(share.plan.ramp_s * 1000), len(share.roles)
        self._arrivals = collections.deque(
            (self._reported_ms + bot * ramp_ms // count, bot) for bot in range(count)
        )
        self._joining: dict[int, int] = {}
        self._retries: dict[int, int] = {}
        self._unjoined = set(range(count))
        self._visits: list[tuple[int, int]] = []
        self._away: set[int] = set()
        self._cheaters = {bot for bot, role in enumerate(share.roles) if role.cheats}

    def run(self, pipe: Connection) -> None:
        """Play until told that the run is done. Each new phase is answered with a report."""
        gc.freeze()
        while self.phase != Phase.DONE:
            time.sleep((SLICE_MS - time.monotonic() * 1000 % SLICE_MS) / 1000)
            self._play()
            if pipe.poll():
                pipe.send(self._report())
                self.phase = pipe.recv()
            elif now_ms() - self._reported_ms >= REPORT_MS:
                pipe.send(self._report())
        pipe.send(self._report())

    def _play(self) -> None:
        if self.phase < Phase.SETTLING:
            start_ms = now_ms()
            self._sockets.send(self._driver.due(start_ms), start_ms)
            self._come_and_go(start_ms)
        self._sockets.serve(now_ms())
        if self.phase < Phase.SETTLING:
            self._driver.audit(now_ms())
        if self._joining:
            self._follow_joins(now_ms())

    def _come_and_go(self, at_ms: int) -> None:
        for _ in range(min(_CONNECTS_PER_SLICE, JOINING_MAX - len(self._joining))):
            if not self._arrivals or self._arrivals[0][0] > at_ms:
                break
            self._connect(self._arrivals.popleft()[1], at_ms)
        while self._visits and self._visits[0][0] <= at_ms:
            bot = heapq.heappop(self._visits)[1]
            if bot in self._away:
                self._connect(bot, at_ms)
            elif bot in self._sockets.open:
                self._sockets.close(bot)
                self._away.add(bot)
                heapq.heappush(self._visits, (at_ms + _AWAY_MS, bot))

    def _connect(self, bot: int, at_ms: int) -> None:
        self._joining[bot] = at_ms
        self._sockets.connect(bot, at_ms)

    def _follow_joins(self, at_ms: int) -> None:
        for bot, since_ms in list(self._joining.items()):
            if bot in self._driver.playing:
                self._driver.tally.times["join_ms"][at_ms - since_ms] += 1
                if self._roles[bot].behaviour == Behaviour.VISIT:
                    heapq.heappush(self._visits, (at_ms + self._draw.randint(*_VISIT_MS), bot))
            elif bot in self._sockets.open or bot in self._sockets.turned_away:
                if at_ms - since_ms < JOIN_MS_MAX:
                    self._retry_if_due(bot, at_ms)
                    continue
                self._sockets.lose(bot, "join_timeout")
            del self._joining[bot]
            self._unjoined.discard(bot)
            self._away.discard(bot)

    def _retry_if_due(self, bot: int, at_ms: int) -> None:
        if bot not in self._sockets.turned_away or self.phase >= Phase.SETTLING:
            return
        if at_ms >= self._retries.setdefault(bot, at_ms + self._draw.randint(*_RETRY_MS)):
            del self._retries[bot]
            self._sockets.connect(bot, at_ms)

    def _report(self) -> WorkerReport:
        driver, at_ms, cpu_s = self._driver, now_ms(), time.process_time()
        if self.phase < Phase.SETTLING:
            self._sockets.send(driver.upkeep(at_ms), at_ms)
        elapsed_ms, playing = at_ms - self._reported_ms, len(driver.playing)
        cpu_ms = round((cpu_s - self._cpu_s) * 1000)
        driver.tally.counts.update(ms=elapsed_ms, bot_ms=elapsed_ms * playing, cpu_ms=cpu_ms)
        self._reported_ms, self._cpu_s = at_ms, cpu_s
        connected = len((driver.playing | self._away) - self._cheaters)
        return WorkerReport(
            self.phase, driver.tally.take(), playing, connected, len(self._unjoined)
        )


def work(pipe: Connection) -> None:
    """A worker process. It ends, and its bots with it, when the other end of the pipe does."""
    with contextlib.suppress(EOFError, BrokenPipeError, ConnectionResetError):
        try:
            worker = Worker(pipe.recv())
        except OSError as error:
            pipe.send(error)
        else:
            worker.run(pipe)
