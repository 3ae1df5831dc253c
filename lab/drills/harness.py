"""What every drill is made of: child processes, the tasks that play on them, and a folder.

Each process listens on loopback alone, and is ended by its own id.
"""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from ...errors import InputError

HOST = "127.0.0.1"
START_S = 300
"""A server's first start compiles its kernels."""
STOP_S = 30
PATIENCE_S = 120
"""How long a drill waits for play to recover from a fault."""
POLL_S = 0.02


@contextlib.contextmanager
def drill_folder(keep: Path | None) -> Iterator[Path]:
    """For settings, data and logs: ``keep``, which must be new, or else a temporary folder."""
    if keep and keep.exists():
        raise InputError(f"{keep}: exists already; a drill needs a new folder")
    if keep:
        keep.mkdir(parents=True)
    with contextlib.nullcontext(keep) if keep else tempfile.TemporaryDirectory() as folder:
        yield Path(folder).resolve()


def isolated_environment(**added: str) -> dict[str, str]:
    """Without the caller's own settings, which could name a data folder or cluster in use."""
    names = (name for name in os.environ if not name.startswith("TRUESTEP_") or "CACHE" in name)
    return {name: os.environ[name] for name in names} | added


def find_nats_server() -> str | None:
    """Debian puts it in a folder that is not on a user's path."""
    return shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin")


def _read_from(path: Path, offset: int) -> str:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read().decode(errors="replace")


class Child:
    """A process that picks a free port at its first start, and keeps it over restarts."""

    _READY: re.Pattern[str]
    """What it prints once it listens, with the port as the first group."""

    def __init__(
        self, name: str, log: Path, output: Path, environment: Mapping[str, str] | None = None
    ) -> None:
        """``log`` gets its standard error, and ``output`` its standard output."""
        self.name, self.log = name, log
        self.port = 0
        self._output, self._environment = output, environment
        self._log_offset = self._output_offset = 0
        self._process: subprocess.Popen[bytes] | None = None

    def _command(self) -> Sequence[str]:
        raise NotImplementedError

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def launch(self) -> None:
        with self.log.open("ab") as log, self._output.open("ab") as output:
            self._log_offset, self._output_offset = log.tell(), output.tell()
            self._process = subprocess.Popen(
                self._command(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                env=self._environment,
            )

    async def wait_until_listening(self) -> None:
        """Raises InputError, with the end of its log, if it exits or takes over ``START_S``."""
        deadline_s = time.monotonic() + START_S
        while True:
            running = self.running
            if ready := self._READY.search(_read_from(self._output, self._output_offset)):
                self.port = int(ready[1])
                return
            if not running or time.monotonic() > deadline_s:
                cause = _read_from(self.log, self._log_offset)[-2_000:].strip()
                raise InputError(f"{self.name} did not start: {cause.removeprefix('truestep: ')}")
            await asyncio.sleep(POLL_S)

    async def start(self) -> None:
        self.launch()
        await self.wait_until_listening()

    def send(self, number: signal.Signals) -> None:
        if self._process is not None:
            self._process.send_signal(number)

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    async def stop(self) -> int | None:
        """Send SIGTERM. Gives the exit status, or None if it had to be killed after ``STOP_S``."""
        assert self._process is not None
        self.send(signal.SIGTERM)
        deadline_s = time.monotonic() + STOP_S
        while self.running and time.monotonic() < deadline_s:
            await asyncio.sleep(POLL_S)
        status = self._process.returncode
        self.kill()
        return status


class NatsServer(Child):
    _READY = re.compile(r"client connections on [\d.]+:(\d+).*Server is ready", re.DOTALL)

    def __init__(self, folder: Path, options: Sequence[str] | None = None) -> None:
        super().__init__("nats", folder / "nats.log", folder / "nats.log")
        self._options = ("-js", "-sd", str(folder)) if options is None else options

    @property
    def url(self) -> str:
        return f"nats://{HOST}:{self.port}"

    def _command(self) -> Sequence[str]:
        program = find_nats_server()
        if program is None:
            raise InputError("nats-server is not installed, or is not on the path")
        return program, "-a", HOST, "-p", str(self.port or -1), *self._options


class ServerProcess(Child):
    """``truestep serve`` with these arguments: a single server, or a node of a cluster."""

    _READY = re.compile(r"^Serving .* on [\d.]+:(\d+)\s", re.MULTILINE)

    def __init__(
        self, name: str, log: Path, arguments: Sequence[str | Path], environment: Mapping[str, str]
    ) -> None:
        super().__init__(name, log, log.with_suffix(".out"), environment)
        self._arguments = arguments

    def _command(self) -> Sequence[str]:
        address = "--host", HOST, "--port", str(self.port)
        return sys.executable, "-m", "truestep", "serve", *map(str, self._arguments), *address


class Stuck(Exception):
    """Play did not recover in time, or a player failed."""


class Players:
    """The tasks that play in a drill. Leaving ``async with`` ends them."""

    def __init__(self) -> None:
        self._tasks: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.dismiss()

    def start(self, name: str, play: Coroutine[Any, Any, None]) -> None:
        self._tasks.append(asyncio.create_task(play, name=name))

    def check(self) -> None:
        """Raises Stuck if a player has failed."""
        for task in self._tasks:
            if task.done() and (error := task.exception()):
                raise Stuck(f"{task.get_name()} gave up: {error!r}") from error

    async def until(self, what: str, condition: Callable[[], object]) -> None:
        """Raises Stuck if a player fails meanwhile, or after ``PATIENCE_S``."""
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            self.check()
            if time.monotonic() > deadline_s:
                raise Stuck(f"{what} did not happen within {PATIENCE_S} s")
            await asyncio.sleep(POLL_S)

    async def wait(self) -> None:
        """Until every player has finished. Raises what one of them raises."""
        await asyncio.gather(*self._tasks)

    async def dismiss(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._tasks.clear()
