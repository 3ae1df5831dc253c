"""The workers' processes, as the front sees them: started, watched, started again and stopped.

A worker's lease ends when its process has, and never before. So no delay can make two workers run
one zone, and a worker that is merely slow loses nothing.
"""

import asyncio
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from ...errors import InputError
from ...server.logs import log
from ..cluster.records import LEASE_PREFIX
from ..cluster.store import Unavailable
from ..config import Config
from ..embedded.keys import Keys
from .link import Link
from .membership import REPORT_S, Report

START_S = 600
"""How long a starting worker may be silent. It may have kernels to compile."""
ANSWER_S = 10
"""How long an operator's request waits for a worker."""
RESTART_S_MAX = 30
"""The wait before a restart doubles up to this, while a worker keeps ending within a minute."""
_STEADY_S = 60
_POLL_S = 0.1


class WorkerProcess:
    """One place in the crew, through all of its processes. Run ``keep_running``."""

    def __init__(self, number: int, config: Config, command: Sequence[str], keys: Keys) -> None:
        self.number = number
        self.report: Report | None = None
        """The latest from its present process."""
        self.failure = ""
        """Why its last process ended, unless it was asked to and saved everything."""
        self.starts = 0
        self.silent_rounds = 0
        self.on_change: Callable[[WorkerProcess], None] = lambda worker: None
        """Called at each report, and when a process has ended."""
        self._config, self._command, self._keys = config, command, keys
        self._process: subprocess.Popen[bytes] | None = None
        self._link: Link | None = None
        self._leases: set[str] = set()
        self._last_words = ""
        self._stopping = asyncio.Event()

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    async def keep_running(self) -> None:
        """Returns after ``stop``, once no process is left."""
        wait_s = 0.0
        while not self._stopping.is_set():
            began_s = time.monotonic()
            try:
                self.failure = await self._run_once()
            except OSError as error:
                self.failure = f"it could not be started: {error}"
            self.report = None
            self._keys.end_leases(self._leases)
            self._leases.clear()
            if not self._stopping.is_set():
                self.failure = self.failure or "it was stopped"
                log(logging.WARNING, "worker_ended", number=self.number, cause=self.failure)
            self.on_change(self)
            if time.monotonic() - began_s > _STEADY_S:
                wait_s = 0
            stopped = asyncio.ensure_future(self._stopping.wait())
            await asyncio.wait([stopped], timeout=wait_s)
            stopped.cancel()
            wait_s = min(max(1, 2 * wait_s), RESTART_S_MAX)

    async def _run_once(self) -> str:
        ours, theirs = socket.socketpair()
        with theirs:
            link = self._link = await Link.over(ours)
            link.handlers = {
                "settings": lambda: (self.number, msgspec.json.encode(self._config)),
                "store": self._ask_store,
                "report": self._take_report,
                "failed": self._hear_last_words,
            }
            listening = asyncio.create_task(link.listen())
            self.starts, self.silent_rounds, self._last_words = self.starts + 1, 0, ""
            process = self._process = _spawn(self._command, theirs)
        try:
            while process.poll() is None:
                await asyncio.sleep(_POLL_S)
            await asyncio.wait([listening], timeout=1)  # a child of the game's may hold the socket
        finally:
            process.kill()
            process.wait()
            listening.cancel()
            self._process = self._link = None
        return self._last_words or _describe_end(process.returncode)

    def _ask_store(self, method: str, key: str, *arguments: Any) -> "asyncio.Future[Any]":
        if method == "write" and key.startswith(f"{LEASE_PREFIX}."):
            self._leases.add(key)
        return self._keys.ask(method, key, *arguments)

    def _take_report(self, report: object) -> None:
        is_first, self.report = self.report is None, msgspec.convert(report, Report)
        self.silent_rounds = 0
        if is_first:
            fields = {"number": self.number, "pid": self.pid, "ports": self.report.ports}
            log(logging.INFO, "worker_started", **fields)
        self.on_change(self)

    def _hear_last_words(self, cause: str) -> None:
        self._last_words = cause

    def count_round(self, *, serving: bool) -> None:
        """Rounds are counted, and not seconds, so that a pause of the front accuses nobody.

        Before the server is ``serving``, a worker may be compiling what its first zones need.
        """
        self.silent_rounds += 1
        allowed_s = self._config.workers.hung_s if self.report and serving else START_S
        if self._process and self.silent_rounds * REPORT_S > allowed_s:
            self.kill(f"it was silent for {allowed_s:g} s")

    def tell(self, name: str, *arguments: object) -> None:
        if self._link and self.report:
            self._link.tell(name, *arguments)

    async def call(self, name: str, *arguments: object, wait_s: float = ANSWER_S) -> Any:
        """Raises Unavailable, naming the worker, or what the handler raises."""
        try:
            if self._link is None:
                raise Unavailable("it has ended")
            async with asyncio.timeout(wait_s):
                return await self._link.call(name, *arguments)
        except (Unavailable, TimeoutError) as error:
            cause = str(error) or f"it has not answered within {wait_s:g} s"
            raise Unavailable(f"worker {self.number}: {cause}") from None

    def stop(self) -> None:
        """Ask it to save and end. One that has yet to report has no zone to save."""
        self._stopping.set()
        if self._process and self.report:
            self._process.terminate()
        elif self._process:
            self._process.kill()

    def kill(self, cause: str) -> None:
        if self._process:
            self._last_words = f"{cause}, and was killed"
            self._process.kill()


def _spawn(command: Sequence[str], end: socket.socket) -> "subprocess.Popen[bytes]":
    """In a session of its own, so that Ctrl-C reaches only the front, which stops it in order."""
    return subprocess.Popen(
        [*command, str(end.fileno())],
        stdin=subprocess.DEVNULL,
        pass_fds=[end.fileno()],
        start_new_session=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
    )


def _describe_end(status: int) -> str:
    if status < 0:
        return f"it was ended by the signal {-status} ({signal.strsignal(-status)})"
    return f"it exited with status {status}" if status else ""


def check_platform() -> None:
    if os.name != "posix":
        raise InputError("workers need Linux or another Unix; serve without --workers")
