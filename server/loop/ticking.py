"""The tick loop under asyncio."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence

from ..logs import log
from ..server import Server
from ..transport.direct.sockets import DirectSockets
from .memory import Collector
from .timing import Pacer

POLL_MS = 5
"""With time to spare, players' sockets are read this often, which keeps arrival times exact."""
_PAUSE_OVERRUN_MS = 10
"""How late a garbage collection may be expected to make the next tick."""


def _precise_ms() -> float:
    return time.perf_counter() * 1000


async def _wait_for_tick(due_ms: float, sockets: DirectSockets | None) -> None:
    while sockets and sockets.sockets and due_ms - _precise_ms() > 2 * POLL_MS:
        await asyncio.sleep(POLL_MS / 1000)
        sockets.poll_players()
        if not sockets.writer.is_sending:
            sockets.flush()
    await asyncio.sleep(max(0, due_ms - _precise_ms()) / 1000)


class _Overruns:
    """Counts skipped ticks, and logs them once a second at most."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._unlogged = 0
        self._logged_ms = -math.inf

    def note(self, skipped: int, now_ms: float) -> None:
        self._server.times.skipped += skipped
        self._unlogged += skipped
        if self._unlogged and now_ms - self._logged_ms >= 1_000:
            log(logging.WARNING, "overrun", ticks_skipped=self._unlogged)
            self._unlogged, self._logged_ms = 0, now_ms


async def run_ticks(
    server: Server,
    sockets: DirectSockets | None = None,
    between_ticks: Sequence[Callable[[], None]] = (),
) -> None:
    """Tick until cancelled. Sockets are served between any two ticks, even when catching up.

    ``between_ticks`` are called after each tick, and count as part of its work.
    """
    start_ms, cpu_s = _precise_ms(), time.thread_time()
    pacer, overruns = Pacer(server.tick_hz, start_ms), _Overruns(server)
    with Collector() as collector:
        while True:
            await _wait_for_tick(pacer.due_ms, sockets)
            last_ms, last_cpu_s = start_ms, cpu_s
            start_ms, cpu_s = _precise_ms(), time.thread_time()
            period_s = 1 / server.tick_hz
            server.governor.observe(cpu_s - last_cpu_s, (start_ms - last_ms) / 1000, period_s)
            overruns.note(pacer.begin_tick(start_ms), start_ms)
            if sockets:
                sockets.poll_players()
                sockets.poll_newcomers()
            server.tick()
            if sockets:
                sockets.flush()
            for call in between_ticks:
                call()
            work_ms = _precise_ms() - start_ms
            server.times.add(start_ms, work_ms)
            spare_ms = period_s * 1000 + _PAUSE_OVERRUN_MS - work_ms
            collector.collect_if_due(len(server.connections), spare_ms)
