"""A worker of ``truestep serve --workers``. Its one argument is its socket to the front."""

import asyncio
import ctypes
import os
import signal
import socket
import sys

import msgspec

from ..errors import InputError
from .common import EXIT_BAD_INPUT
from .running import collector_paused, run, stop_signal

COMMAND = sys.executable, "-P", "-m", "truestep.cli.worker"
_SET_PARENT_DEATH_SIGNAL = 1


def _end_with_parent() -> None:
    """Linux can end even a worker that is stuck. Elsewhere, it ends on finding its link closed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


async def _work(end: socket.socket) -> int:
    with collector_paused():
        from ..node import Config
        from ..node.log_output import logging_to_stderr
        from ..node.workers.link import Link
        from ..node.workers.worker import Worker

    link, stopping = await Link.over(end), stop_signal()
    listening = asyncio.create_task(link.listen())
    # With no front nothing can be saved, and another server may have the data folder already.
    listening.add_done_callback(lambda task: task.cancelled() or os._exit(EXIT_BAD_INPUT))
    number, settings = await link.call("settings")
    config = msgspec.json.decode(settings, type=Config)
    with logging_to_stderr(config.log, worker=number):
        try:
            async with Worker(config, link).running():
                await stopping.wait()
        except (InputError, OSError) as error:
            link.tell("failed", str(error))
            await link.drain()
            return EXIT_BAD_INPUT
    return 0


def main() -> None:
    _end_with_parent()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the front passes it on
    end = socket.socket(fileno=int(sys.argv[1]))
    end.set_inheritable(False)
    sys.exit(run(_work(end)))


if __name__ == "__main__":
    main()
