"""An event loop whose time is stepped, so that ``asyncio.sleep`` counts ticks and costs nothing.

Work on other threads takes no simulated time: ``settle`` waits for it. A test's outcome therefore
does not depend on the machine's speed.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import Context
from typing import Any, TypeVar, TypeVarTuple

TURNS_MAX = 1_000
"""Of the loop in one ``settle``. A task that never stops yielding goes on in the next."""
THREAD_WAIT_S_MAX = 30
"""Real time. A thread that takes longer fails the test."""

Args = TypeVarTuple("Args")
Result = TypeVar("Result")


class SteppedLoop(asyncio.SelectorEventLoop):
    def __init__(self, clock_ms: Callable[[], int]) -> None:
        self._clock_ms = clock_ms
        self._stirred = False
        self._woken = threading.Event()
        self._on_threads: set[asyncio.Future[Any]] = set()
        super().__init__()

    def time(self) -> float:
        return self._clock_ms() / 1000

    def call_soon(
        self, callback: Callable[[*Args], object], *args: *Args, context: Context | None = None
    ) -> asyncio.Handle:
        self._stirred = True
        return super().call_soon(callback, *args, context=context)

    def call_soon_threadsafe(
        self, callback: Callable[[*Args], object], *args: *Args, context: Context | None = None
    ) -> asyncio.Handle:
        handle = super().call_soon_threadsafe(callback, *args, context=context)
        self._woken.set()
        return handle

    def run_in_executor(
        self, executor: Executor | None, func: Callable[[*Args], Result], *args: *Args
    ) -> asyncio.Future[Result]:
        self._on_threads.add(future := super().run_in_executor(executor, func, *args))
        future.add_done_callback(self._on_threads.discard)
        return future

    def settle(self, is_writing: Callable[[], bool]) -> None:
        """Run all that can run at the present time, until no thread is left to wait for."""
        for _ in range(TURNS_MAX):
            self._stirred = False
            self._woken.clear()
            self.stop()  # so that it takes one turn, and never blocks
            self.run_forever()
            if self._stirred:
                continue
            if not (self._on_threads or is_writing()):
                return
            if not self._woken.wait(THREAD_WAIT_S_MAX):
                raise AssertionError(f"work on a thread has not ended in {THREAD_WAIT_S_MAX} s")
