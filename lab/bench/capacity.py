"""The largest number of players that a recording, validating server holds on one core."""

import asyncio
import contextlib
import os
import platform
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...client.sending import MOVING_MS
from ...errors import InputError
from ...maps.generator import generate_world
from ..drills.harness import HOST, ServerProcess
from ..load.behaviours import Behaviour
from ..load.plan import BOTS_MAX, Plan
from ..load.report.figures import Report
from ..load.report.limits import Threshold, findings
from ..load.runner import Observer, run_load
from .certificates import write_certificate

WORLD_CHUNKS = (4, 5)
"""1,024 m by 1,280 m."""
VIEW_CM = 5_000
WARMUP_S = 3
_SPARE_FILES = 128
"""What a server keeps back from its players, and the tool's own connections."""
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
    wire: str = "native"
    tls: bool = False
    behaviour: Behaviour = Behaviour.WALK
    warmup_s: float = WARMUP_S
    config: Path | None = None
    """A game's settings, whose zones and view take the place of the map and the usual view."""

    def __post_init__(self) -> None:
        if self.tls and self.wire == "classic":
            raise InputError("--tls cannot go with --wire classic, whose clients do not speak it")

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

    def plan(self, port: int, players: int, ca: Path | None = None) -> Plan:
        return Plan(
            host=HOST,
            port=port,
            bots=players,
            seconds=self.seconds,
            place=self.place,
            warmup_s=self.warmup_s,
            mix=((self.behaviour, 1),),
            wire=self.wire,
            tls=self.tls,
            ca=ca,
        )


def players_max() -> int:
    """As many as the server can have sockets for."""
    files_max = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return max(1, min(files_max - _SPARE_FILES, BOTS_MAX)) if files_max > 0 else BOTS_MAX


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
        if case.map_folder is None and case.config is None:
            generate_world(self._map_folder, size=WORLD_CHUNKS)
        self._certificate = write_certificate(folder / "server.pem", HOST) if case.tls else None

    async def trial(
        self, players: int, observer: Observer, stop: asyncio.Event, game: Path | None = None
    ) -> Report:
        """A load report, with ``findings``, ``ok`` for whether it held, and ``recording_mb``."""
        recordings, plan = self._folder / "recordings", self._case.plan
        recordings.mkdir()
        async with self._server(recordings, game) as port:
            report = await run_load(plan(port, players, self._certificate), observer, stop)
        size_bytes = sum(path.stat().st_size for path in recordings.rglob("*.tsr"))
        report["recording_mb"] = round(size_bytes / 1e6, 2)
        shutil.rmtree(recordings)
        report["findings"] = findings(report, self._case.thresholds)
        report["ok"] = not report["findings"] and not report["interrupted"]
        return report

    def _arguments(self) -> list[str]:
        case = self._case
        arguments = [] if case.wire == "native" else [f"--{case.wire}-port=0"]
        if case.config:
            return [*arguments, f"--config={case.config}", "--websocket-port=0"]
        arguments += [str(self._map_folder), "--no-monsters", f"--view-cm={VIEW_CM}"]
        return arguments + [f"--assets={tree}" for tree in case.assets]

    def _environment(self) -> dict[str, str]:
        settings = {"SERVER_PLAYERS_MAX": BOTS_MAX, "LIMITS_CONNECTIONS_MAX": players_max() + 64}
        given = {f"TRUESTEP_{name}": str(value) for name, value in settings.items()}
        if not self._case.batched:
            given["TRUESTEP_SERVER_BATCH_TICKS_MAX"] = "1"
        if self._certificate:
            given["TRUESTEP_TLS_CERTIFICATE"] = str(self._certificate)
        return os.environ | given

    @contextlib.asynccontextmanager
    async def _server(self, recordings: Path, game: Path | None) -> AsyncIterator[int]:
        arguments = [*self._arguments(), f"--record={recordings}"]
        arguments += [f"--game={game}"] if game else []
        log = self._folder / "server.log"
        server = ServerProcess("the server", log, arguments, self._environment())
        server.launch()
        try:
            if self._server_core is not None:
                os.sched_setaffinity(server.pid, {self._server_core})
            await server.wait_until_listening()
            yield server.port
        finally:
            await server.stop()


@contextlib.contextmanager
def open_bench(case: Case, *, pinned: bool = True) -> Iterator[Bench]:
    """Unless ``pinned`` is off, the server has one core and this process the others."""
    pinning = _core_set_aside() if pinned else contextlib.nullcontext()
    with tempfile.TemporaryDirectory(prefix="truestep-bench-") as folder, pinning as core:
        yield Bench(case, Path(folder), core)
