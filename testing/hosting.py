"""One run of a real ``Node``, from its start to its stop or crash, that opens no port."""

import asyncio
import contextlib
import shutil
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, Self

from ..game.core import Setup
from ..node import Config, Node
from ..node.features.gameplay import Games
from ..node.features.recording import Recordings
from ..node.features.storage import Storage
from ..server import Server
from ..server.service import Service
from ..server.transport.listening import Listener
from .loop import SteppedLoop

WAIT_TICKS_MAX = 10_000
"""For a node to start or to stop."""


class _NoPort(Listener):
    def __init__(self) -> None:
        self.port = 0


class _SteppedService(Service):
    """It ticks when it is told to. A task that fails is reported by the loop."""

    def __init__(self, server: Server) -> None:
        super().__init__(server, "")
        self.has_crashed = False
        self._between_ticks: Sequence[Callable[[], None]] | None = None

    async def listen_native(self, port: int) -> Listener:
        return _NoPort()

    def start(self, between_ticks: Sequence[Callable[[], None]] = ()) -> None:
        self._between_ticks = between_ticks

    def tick(self) -> None:
        if self._between_ticks is not None and not self.has_crashed:
            self._server.tick()
            for call in self._between_ticks:
                call()

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.result()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        try:
            yield self
        finally:
            self._between_ticks = None
            await _cancel(*self._tasks)
            if not self.has_crashed:
                self._server.close()


async def _cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class SteppedNode(Node):
    """``pass_tick`` moves the clock on by a tick, and calls ``tick``."""

    _service: _SteppedService

    def __init__(
        self,
        config: Config,
        setup: Setup | None,
        clock: Callable[[], int],
        pass_tick: Callable[[], None],
    ) -> None:
        super().__init__(config, clock=clock)
        self._service = _SteppedService(self.server)
        self._pass_tick = pass_tick
        self._running = contextlib.AsyncExitStack()
        self.loop = SteppedLoop(clock)
        if games := self.find(Games):
            games.given = setup

    def start(self) -> None:
        try:
            self._finish(self._running.enter_async_context(self.running()))
        except BaseException:
            self._close_loop()
            raise

    def settle(self) -> None:
        """Let tasks run, and wait until whatever was to be saved is on disk."""
        storage = self.find(Storage) if self.ready else None
        self.loop.settle(lambda: storage is not None and storage.moments.is_committing)

    def tick(self) -> None:
        self.settle()
        self.loop.call_soon(self._service.tick)
        self.settle()

    def stop(self) -> None:
        """Tell the clients and save, as on SIGTERM. Raises InputError if anything was lost."""
        try:
            self._finish(self._running.aclose())
        finally:
            self._close_loop()

    def crash(self, copy: Path) -> None:
        """Copy the data folder as it is at this instant, and let no game code hear of the end."""
        shutil.copytree(self.config.data or "", copy)
        self._service.has_crashed = True
        self._finish(_cancel(*asyncio.all_tasks(self.loop)))
        if recordings := self.find(Recordings):
            for recorder in recordings.recorders.values():
                recorder.close()
        self.stop()

    def _finish(self, work: Coroutine[Any, Any, Any]) -> None:
        task = self.loop.create_task(work)
        for _ in range(WAIT_TICKS_MAX):
            self.settle()
            if task.done():
                task.result()
                return
            self._pass_tick()
        raise AssertionError(f"the server has not started or stopped in {WAIT_TICKS_MAX} ticks")

    def _close_loop(self) -> None:
        try:
            self._finish(_cancel(*asyncio.all_tasks(self.loop)))
        finally:
            self.loop.close()
