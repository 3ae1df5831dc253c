"""The largest number of players that a recording, validating server holds on one core."""

import asyncio
import contextlib
import os
import platform
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...client.sending import MOVING_MS
from ...maps.generator import generate_world
from ..drills.harness import HOST, ServerProcess
from ..load.plan import Plan
from ..load.report.figures import Report
from ..load.report.limits import Threshold, findings
from ..load.runner import Observer, run_load

WORLD_CHUNKS = (4, 5)
"""1,024 m by 1,280 m."""
VIEW_CM = 5_000
WARMUP_S = 3
PLAYERS_MAX = 16_000
RESOLUTION = 0.05
"""The search ends when the number that failed is within this part of the one that held."""
_OFFERED_PART_MIN = 0.97


@dataclass(frozen=True, kw_only=True)
class Case:
    """What is measured."""

    place: str = "spread"
    batched: bool = False
    """Whether the server may hold updates back for some ticks, against a longer limit on delay."""
    seconds: float = 10
    map_folder: Path | None = None
    """By default a generated world."""
    assets: tuple[Path, ...] = ()

    @property
    def thresholds(self) -> list[Threshold]:
        """With the standing rules of any load run, these are what it means to hold."""
        return [
            Threshold("tick_hz", ">=", 24.5),
            Threshold("tick_p99_ms", "<=", 60),
            Threshold("relay_p99_ms", "<=", 250 if self.batched else 100),
            # A tool that falls behind offers less load, which must not pass for capacity.
            Threshold("moves_per_bot_s", ">=", round(_OFFERED_PART_MIN * 1000 / MOVING_MS, 2)),
        ]

    def plan(self, port: int, players: int) -> Plan:
        return Plan(
            host=HOST,
            port=port,
            bots=players,
            seconds=self.seconds,
            place=self.place,
            warmup_s=WARMUP_S,
        )


def processor_name() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


@contextlib.contextmanager
def _core_set_aside() -> Iterator[int | None]:
    """Keep this process and its children off one core, and give that; None if it cannot be done."""
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    if len(cores) < 2:
        yield None
        return
    os.sched_setaffinity(0, cores[1:])
    try:
        yield cores[0]
    finally:
        os.sched_setaffinity(0, cores)


class Bench:
    """Made by ``open_bench``. Each trial has a new server."""

    def __init__(self, case: Case, folder: Path, server_core: int | None) -> None:
        self.pinned = server_core is not None
        self._case, self._folder, self._server_core = case, folder, server_core
        self._map_folder = case.map_folder or folder / "generated"
        if case.map_folder is None:
            generate_world(self._map_folder, size=WORLD_CHUNKS)

    async def trial(
        self, players: int, observer: Observer, stop: asyncio.Event, game: Path | None = None
    ) -> Report:
        """A load report, with ``findings``, ``ok`` for whether it held, and ``recording_mb``."""
        recording = self._folder / "trial.tsr"
        async with self._server(recording, game) as port:
            report = await run_load(self._case.plan(port, players), observer, stop)
        report["recording_mb"] = round(recording.stat().st_size / 1e6, 2)
        recording.unlink()
        report["findings"] = findings(report, self._case.thresholds)
        report["ok"] = not report["findings"] and not report["interrupted"]
        return report

    @contextlib.asynccontextmanager
    async def _server(self, recording: Path, game: Path | None) -> AsyncIterator[int]:
        arguments = [str(self._map_folder), "--record", str(recording), "--no-monsters"]
        arguments += [f"--view-cm={VIEW_CM}", *(f"--assets={tree}" for tree in self._case.assets)]
        arguments += [f"--game={game}"] if game else []
        settings = {} if self._case.batched else {"TRUESTEP_SERVER_BATCH_TICKS_MAX": "1"}
        log = self._folder / "server.log"
        server = ServerProcess("the server", log, arguments, os.environ | settings)
        server.launch()
        try:
            if self._server_core is not None:
                os.sched_setaffinity(server.pid, {self._server_core})
            await server.wait_until_listening()
            yield server.port
        finally:
            await server.stop()


@contextlib.contextmanager
def open_bench(case: Case) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="truestep-bench-") as folder, _core_set_aside() as core:
        yield Bench(case, Path(folder), core)


async def search(holds: Callable[[int], Awaitable[bool]], first: int) -> None:
    """Double until a number fails, or halve until one holds; then close in between the two."""
    held, failed, players = 0, None, first
    while True:
        if await holds(players):
            held = players
        else:
            failed = players
        if held == PLAYERS_MAX or (
            failed and failed - held <= max(held * RESOLUTION, first // 16, 1)
        ):
            return
        players = (held + failed) // 2 if failed else min(2 * held, PLAYERS_MAX)
