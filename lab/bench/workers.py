"""The CPU time of each process and thread of a server under one load, without workers and with.

The load is ``truestep load``, once for each zone. The times are the kernel's, from ``/proc``.
"""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import InputError
from ..drills.harness import HOST, START_S, isolated_environment
from ..drills.server import DrillServer

_SETTLE_S = 2
_POLL_S = 0.5
_LOAD_S_MAX = 86_400
"""The load is interrupted long before."""
_CONFIG = """
data = "data"
log.format = "json"
http.port = 0
workers.move_above = 2
zones = [{zones}]
"""


@dataclass(frozen=True)
class Plan:
    workers: int
    zones: int
    players: int
    """In all."""
    seconds: float


@dataclass(frozen=True)
class ProcessCost:
    """In shares of one core."""

    name: str
    players: int
    total: float
    main_thread: float
    """Which runs the ticks and the event loop."""
    other_threads: list[float]
    """Each that used any, the busiest first: writers, recorders, compression and the store."""


@dataclass(frozen=True)
class Trial:
    workers: int
    processes: list[ProcessCost]
    total: float
    busiest_thread: float
    tick_hz: float
    """Of the slowest zone. Under 25, the machine was too busy for a fair comparison."""


def _cpu_s(stat: Path) -> float:
    fields = stat.read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _read_threads(pid: int) -> dict[int, float]:
    """By thread id, and under 0 for the whole process."""
    times = {0: _cpu_s(Path(f"/proc/{pid}/stat"))}
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            times[int(thread.name)] = _cpu_s(thread / "stat")
    return times


async def _zones_of(server: DrillServer) -> list[dict[str, Any]]:
    async with server.operator() as operator, operator.get("/admin/zones") as answer:
        return list(json.loads(await answer.read()))


@contextlib.asynccontextmanager
async def _loaded(server: DrillServer, bots: int) -> AsyncIterator[None]:
    """With so many bots in each zone."""
    command = sys.executable, "-m", "truestep", "load", f"{HOST}:{server.port}", "--processes", "1"
    options = "--bots", str(bots), "--watchers", "0", "--seconds", str(_LOAD_S_MAX)
    environment = isolated_environment(TRUESTEP_TOKEN=server.token)
    with contextlib.ExitStack() as stack:
        loads, log = [], stack.enter_context(server.log.with_name("load.log").open("w+"))
        for seed, zone in enumerate(await _zones_of(server), 1):
            arguments = *command, *options, "--zone", zone["name"], "--seed", str(seed)
            load = subprocess.Popen(arguments, stdout=log, stderr=log, env=environment)
            loads.append(stack.enter_context(load))
            stack.callback(load.terminate)
        deadline_s = time.monotonic() + START_S
        while any(zone["players"] < bots for zone in await _zones_of(server)):
            if time.monotonic() > deadline_s or any(load.poll() is not None for load in loads):
                raise InputError(f"the bots did not all join: {Path(log.name).read_text()[-1000:]}")
            await asyncio.sleep(_POLL_S)
        await asyncio.sleep(_SETTLE_S)
        yield


async def _measure(server: DrillServer, seconds: float) -> Trial:
    pids = {"server" if server.workers == 1 else "front": server.pid}
    if server.workers > 1:
        pids |= {f"worker {n}": pid for n, pid in enumerate(server.worker_ids(), 1)}
    ticks = {zone["name"]: zone["tick"] for zone in await _zones_of(server)}
    began_s, before = time.monotonic(), {pid: _read_threads(pid) for pid in pids.values()}
    await asyncio.sleep(seconds)
    taken_s, after = time.monotonic() - began_s, {pid: _read_threads(pid) for pid in pids.values()}
    zones, costs = await _zones_of(server), []
    for name, pid in pids.items():
        used = {id: (cpu_s - before[pid].get(id, 0)) / taken_s for id, cpu_s in after[pid].items()}
        here = (z for z in zones if name in ("server", f"worker {z.get('worker')}"))
        total, main = used.pop(0), used.pop(pid)
        others = sorted(filter(None, used.values()), reverse=True)
        costs.append(ProcessCost(name, sum(zone["players"] for zone in here), total, main, others))
    busiest = max(share for each in costs for share in (each.main_thread, *each.other_threads))
    tick_hz = min(zone["tick"] - ticks[zone["name"]] for zone in zones) / taken_s
    return Trial(server.workers, costs, sum(each.total for each in costs), busiest, tick_hz)


async def measure_workers(plan: Plan, folder: Path) -> list[Trial]:
    """Without workers, and then with. Raises InputError."""
    if sys.platform != "linux":
        raise InputError("this benchmark reads /proc, which only Linux has")
    zones = ", ".join(f"{{ channel = {channel} }}" for channel in range(1, plan.zones + 1))
    trials = []
    for workers in (1, plan.workers):
        (scratch := folder / str(workers)).mkdir()
        server = DrillServer(scratch, Path())
        server.settings.write_text(_CONFIG.format(zones=zones))
        server.workers = workers
        try:
            await server.start()
            async with _loaded(server, max(1, plan.players // plan.zones)):
                trials.append(await _measure(server, plan.seconds))
        finally:
            server.kill()
    return trials
