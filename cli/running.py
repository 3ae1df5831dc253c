"""Running a command's coroutine: the event loop, open files, and stopping on a signal."""

import asyncio
import bisect
import contextlib
import gc
import signal
from collections.abc import Coroutine, Iterator
from typing import Any, TypeVar

Result = TypeVar("Result")
_OPEN_FILES_MAX = 1 << 20


def allow_many_sockets() -> None:
    """Raise the limit on open files as far as this user may."""
    try:
        import resource
    except ImportError:  # Windows
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return

    def is_refused(count: int) -> bool:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))
        except (ValueError, OSError):
            return True
        return False

    # macOS calls the hard limit unlimited, yet refuses more than a number that it does not give.
    # Each count that the search has accepted is higher than the last, so the highest stays set.
    if is_refused(hard):
        bisect.bisect_left(range(soft, _OPEN_FILES_MAX), True, key=is_refused)


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Importing numba and the kernels makes much that lives for ever, and hardly any garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def run(main: Coroutine[Any, Any, Result]) -> Result:
    """Run on uvloop, or on plain asyncio where uvloop does not exist."""
    allow_many_sockets()
    try:
        import uvloop
    except ImportError:
        return asyncio.run(main)
    return uvloop.run(main)


def stop_signal() -> asyncio.Event:
    """An event that SIGINT and SIGTERM set."""
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # Windows raises KeyboardInterrupt instead
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    return stopping
