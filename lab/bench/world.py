"""What a whole world costs with nobody in it: ``serve --world`` with a data folder, as a process.

A first start fills the caches and is not measured. The second begins afresh: it idles, and then a
client visits every map. The third resumes from what the second saved.
"""

import asyncio
import contextlib
import shutil
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path

from ...client import Login, Walker, connect
from ...errors import InputError
from ...protocol import messages
from ...replay import RecordSettings
from ...replay.format.segments import list_zones
from ..drills.harness import HOST, ServerProcess, isolated_environment
from ..load.monitor import Figures, Monitor, open_monitor
from ..load.plan import Plan

SETTLE_S = 3
"""After the start, for the first ticks to spawn the monsters and be saved."""
_PING_S = 5
"""Often enough that the server keeps the connection."""
_DAY_S = 86_400
_MEGABYTE = 1_000_000


@dataclass
class WorldCosts:
    """Each ``ready`` runs from the launch of the process until it listens."""

    zones: int = 0
    ready_s: float = 0
    ready_cpu_s: float = 0
    resumed_ready_s: float = 0
    resumed_ready_cpu_s: float = 0
    idle_core_percent: float = 0
    memory_mb: float = 0
    """Resident; the greater of the fresh server's and the resumed one's."""
    recordings_mb_per_day: float = 0
    """What grew while it idled, and two snapshots of each zone for each hourly rotation."""
    zones_woken: int = 0
    waking_work_max_ms: float = 0
    """The longest tick while the client visited. One is due every 40 ms."""
    waking_ticks_skipped: int = 0


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


@contextlib.asynccontextmanager
async def _serving(server: ServerProcess) -> AsyncIterator[tuple[Monitor, float]]:
    """Gives a connection to it, and the seconds that it took to listen."""
    began_s = time.monotonic()
    try:
        await server.start()
        ready_s = time.monotonic() - began_s
        async with open_monitor(Plan(host=HOST, port=server.port, bots=1, seconds=1)) as monitor:
            yield monitor, ready_s
        if (status := await server.stop()) != 0:
            raise InputError(f"the server did not stop cleanly (status {status})")
    finally:
        server.kill()


async def _figures_after(monitor: Monitor, seconds: float) -> Figures:
    end_s = time.monotonic() + seconds
    while (left_s := end_s - time.monotonic()) > _PING_S:
        await asyncio.sleep(_PING_S)
        await monitor.ask(messages.Ping(0), messages.Pong)
    await asyncio.sleep(left_s)
    return await monitor.figures()


async def _idle(monitor: Monitor, recordings: Path, seconds: float, costs: WorldCosts) -> None:
    before = await _figures_after(monitor, SETTLE_S)
    size = _bytes_in(recordings)
    after = await _figures_after(monitor, seconds)
    passed_s = (after["time_ms"] - before["time_ms"]) / 1000
    costs.idle_core_percent = 100 * (after["cpu_s"] - before["cpu_s"]) / passed_s
    costs.memory_mb = (after["memory_bytes"] or 0) / _MEGABYTE
    costs.recordings_mb_per_day = (_bytes_in(recordings) - size) * _DAY_S / passed_s / _MEGABYTE


async def _visit(monitor: Monitor, port: int, zones: list[str], costs: WorldCosts) -> None:
    await monitor.figures(reset=True)
    for number, zone in enumerate(zones):
        async with connect(HOST, port, f"visitor{number}", Walker(), Login(zone=zone)):
            costs.zones_woken += 1
        figures = await monitor.figures(reset=True)
        costs.waking_work_max_ms = max(costs.waking_work_max_ms, figures["work_max_ms"])
        costs.waking_ticks_skipped += figures["ticks_skipped"]


async def measure_world(
    world: Path, channels: int, idle_s: float, folder: Path, tell: Callable[[str], object]
) -> WorldCosts:
    """``folder`` takes the data and the log, and ``tell`` is given each stage as it begins."""
    costs, data = WorldCosts(), folder / "data"
    recordings = data / "recordings"
    arguments = "--world", world, "--channels", str(channels), "--data", data
    server = ServerProcess("the server", folder / "log", arguments, isolated_environment())
    tell("filling the caches")
    async with _serving(server):
        pass
    shutil.rmtree(data)
    tell(f"starting afresh, and idling for {idle_s:g} s")
    async with _serving(server) as (monitor, costs.ready_s):
        costs.ready_cpu_s = (await monitor.figures())["cpu_s"]
        await _idle(monitor, recordings, idle_s, costs)
        costs.zones = len(zones := list_zones(recordings))
        tell("visiting each map")
        await _visit(monitor, server.port, [zone for zone in zones if "." not in zone], costs)
    tell("resuming")
    size = _bytes_in(recordings)
    async with _serving(server) as (monitor, costs.resumed_ready_s):
        costs.resumed_ready_cpu_s = (await monitor.figures())["cpu_s"]
        memory_bytes = (await _figures_after(monitor, SETTLE_S))["memory_bytes"] or 0
        costs.memory_mb = max(costs.memory_mb, memory_bytes / _MEGABYTE)
        openings_mb = (_bytes_in(recordings) - size) / _MEGABYTE
    costs.recordings_mb_per_day += 2 * openings_mb * _DAY_S / 60 / RecordSettings().rotate_minutes
    return costs
