"""The churn drill: clients come and go, well and badly, while memory and handles are watched.

The readings are the server's own Prometheus metrics, which hold them on Linux only.
"""

import asyncio
import contextlib
import statistics
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from ...client.connection import prepare_client
from ...errors import InputError
from ...maps import load_map
from .harness import Players
from .server import DrillServer
from .visitors import Visitors

GROWTH_MB_MAX = 5.0
"""From the run's second quarter to its last. The first is for buffers and caches to fill."""
_READINGS = 60
_STAY_S_MAX = 20
_BETWEEN_VISITS_S = 0.2
_SETTLE_S = 15
_CALM_READINGS = 4
_BETWEEN_CALM_READINGS_S = 0.25


class Reading(NamedTuple):
    seconds: float
    memory_mb: float
    handles: int
    connections: int


@dataclass
class ChurnReport:
    seconds: float
    visits: dict[str, int] = field(default_factory=dict)
    drops: dict[str, int] = field(default_factory=dict)
    memory_mb_by_quarter: list[float] = field(default_factory=list)
    """The median of each."""
    handles_by_quarter: list[float] = field(default_factory=list)
    handles_before: int = 0
    handles_after: int = 0
    """With no client connected."""
    failures: list[str] = field(default_factory=list)


def _by_quarter(values: Sequence[float]) -> list[float]:
    size = len(values)
    quarters = (values[size * n // 4 : size * (n + 1) // 4] for n in range(4))
    return [round(statistics.median(quarter), 1) for quarter in quarters]


def judge(report: ChurnReport) -> list[str]:
    """Any growth in memory or handles, and any kind of drop that the run never tested."""
    failures = []
    _, second, _, last = report.memory_mb_by_quarter
    if last - second > GROWTH_MB_MAX:
        failures.append(f"memory grew by {last - second:.1f} MB, over {GROWTH_MB_MAX}")
    if report.handles_after > report.handles_before:
        failures.append(f"{report.handles_after - report.handles_before} file handles were left")
    missing = [kind for kind in ("left", "slow_reader", "malformed") if not report.drops.get(kind)]
    return failures + [f"no client was dropped as {kind}" for kind in missing]


async def _read(server: DrillServer, report: ChurnReport, began: float) -> Reading:
    async with server.operator() as operator:
        text = await (await operator.get("/metrics")).text()
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    values = {sample.name: sample.value for sample in samples}
    if "process_open_fds" not in values:
        raise InputError("this drill needs Linux, where metrics hold memory and file handles")
    drops = (sample for sample in samples if sample.name == "truestep_drops_total")
    report.drops = {sample.labels["reason"]: int(sample.value) for sample in drops}
    return Reading(
        round(time.monotonic() - began),
        round(values["process_resident_memory_bytes"] / 1e6, 1),
        int(values["process_open_fds"]),
        int(values["truestep_connections"]),
    )


async def _handles_at_rest(server: DrillServer, report: ChurnReport) -> int:
    """The fewest in several readings, since a save holds one more for a moment."""
    counts = []
    for _ in range(_CALM_READINGS):
        await asyncio.sleep(_BETWEEN_CALM_READINGS_S)
        counts.append((await _read(server, report, time.monotonic())).handles)
    return min(counts)


async def _keep_visiting(visit: Callable[[], Awaitable[None]], delay_s: float) -> None:
    await asyncio.sleep(delay_s)
    while True:
        with contextlib.suppress(OSError, aiohttp.ClientError):  # being dropped is expected
            await visit()
        await asyncio.sleep(_BETWEEN_VISITS_S)


def _visits(visitors: Visitors, clients: int) -> Sequence[Callable[[], Awaitable[None]]]:
    few = max(1, clients // 20)
    odd = [visitors.browser, visitors.stalled_reader, visitors.garbage] * few
    return [visitors.player] * max(1, clients - len(odd)) + odd + [visitors.operator]


async def _churn(
    server: DrillServer,
    report: ChurnReport,
    clients: int,
    seed: int,
    show: Callable[[Reading], None],
) -> None:
    stay_s = min(_STAY_S_MAX, report.seconds / 6)
    report.handles_before = await _handles_at_rest(server, report)
    visitors, readings, began = Visitors(server, load_map(), stay_s, seed), [], time.monotonic()
    async with Players() as players:
        visits = _visits(visitors, clients)
        for number, visit in enumerate(visits):
            players.start(f"visitor{number}", _keep_visiting(visit, stay_s * number / len(visits)))
        for number in range(1, _READINGS + 1):
            await asyncio.sleep(began + report.seconds * number / _READINGS - time.monotonic())
            readings.append(await _read(server, report, began))
            show(readings[-1])
            players.check()
    report.visits = dict(visitors.counts)
    report.memory_mb_by_quarter = _by_quarter([reading.memory_mb for reading in readings])
    report.handles_by_quarter = _by_quarter([reading.handles for reading in readings])
    deadline = time.monotonic() + _SETTLE_S
    while time.monotonic() < deadline:
        report.handles_after = await _handles_at_rest(server, report)
        if report.handles_after <= report.handles_before:
            break


async def run_churn(
    server: DrillServer, seconds: float, clients: int, seed: int, show: Callable[[Reading], None]
) -> ChurnReport:
    """Keep about this many clients coming and going, then stop the server with SIGTERM."""
    report = ChurnReport(seconds)
    prepare_client()
    try:
        await server.start()
        await _churn(server, report, clients, seed, show)
        report.failures = judge(report)
        report.failures += await server.stop_cleanly()
    finally:
        server.kill()
    report.failures += server.logged_errors()[:10]
    return report
