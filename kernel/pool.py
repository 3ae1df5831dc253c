"""Processes that compile kernels into the cache, so that a first start uses every core.

They only fill the cache. Whatever they fail to put there, the process that needs it compiles.
"""

import concurrent.futures
import contextlib
import gc
import multiprocessing
import os
import pkgutil
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from .cache import cache_folder

if TYPE_CHECKING:
    from .jit.dispatcher import Kernel

PROCESSES_MAX = 8
_PARTS_MIN = 20
"""Fewer parts than this are compiled sooner than a process starts."""

Observer = Callable[[int, int], None]
"""Told how much of the work is done, and how much is known of, in parts."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _end_with(lifeline: Connection) -> None:
    with contextlib.suppress(EOFError):
        lifeline.recv()
    os._exit(0)


def _start_process(lifeline: Connection, cache: str) -> None:
    os.environ["TRUESTEP_CACHE"] = cache
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    gc.set_threshold(100_000)


def _compile(address: str, whole: bool) -> None:
    kernel: Kernel = pkgutil.resolve_name(address)
    if whole:
        kernel.compile()
    else:
        kernel.fragment()


class Pool:
    """Takes kernels that the cache lacks. Its processes start with the first large one."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._processes: concurrent.futures.ProcessPoolExecutor | None = None
        self._lifelines: tuple[Connection, ...] = ()
        self._jobs: dict[tuple[str, bool], concurrent.futures.Future[None]] = {}
        self._done_parts = self._known_parts = 0
        self._counting = threading.Lock()

    def begin(self, kernel: "Kernel") -> None:
        """Start on a kernel and all that it calls, if that is worth another process."""
        if (kernel.address, True) in self._jobs or kernel.is_cached():
            return
        missing = kernel.missing_callees()
        if self._processes is None and len(missing) >= _PARTS_MIN and usable_cores() > 1:
            self._processes = self._start()
        if self._processes is not None:
            with contextlib.suppress(concurrent.futures.BrokenExecutor):
                for callee in missing:
                    self._submit(callee.address, False, 1)
                self._submit(kernel.address, True, kernel.linking_parts)

    def finish(self, kernel: "Kernel") -> None:
        """Return once the cache has a kernel, or once it is clear that no process will add it."""
        self.begin(kernel)
        if job := self._jobs.get((kernel.address, True)):
            concurrent.futures.wait([job])

    def count(self, done_parts: int = 0, new_parts: int = 0) -> None:
        with self._counting:
            self._done_parts += done_parts
            self._known_parts += new_parts
            self._observer(self._done_parts, self._known_parts)

    def close(self) -> None:
        """End the processes at once, whatever they are doing."""
        for end in self._lifelines:
            end.close()
        if self._processes is not None:
            self._processes.shutdown(cancel_futures=True)

    def _start(self) -> concurrent.futures.ProcessPoolExecutor:
        context = multiprocessing.get_context("spawn")
        self._lifelines = theirs, _ours = context.Pipe(duplex=False)
        count = min(usable_cores(), PROCESSES_MAX)
        arguments = theirs, str(cache_folder())
        return concurrent.futures.ProcessPoolExecutor(count, context, _start_process, arguments)

    def _submit(self, address: str, whole: bool, parts: int) -> None:
        assert self._processes is not None
        if (address, whole) not in self._jobs:
            self._jobs[address, whole] = job = self._processes.submit(_compile, address, whole)
            self.count(new_parts=parts)
            job.add_done_callback(lambda _job: self.count(done_parts=parts))


in_use: list[Pool] = []
"""The pool that kernels turn to, if there is one. Only commands open it, since a new process
imports the program's main module again."""
