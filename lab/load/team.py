"""The worker processes of a run, and the sums of what they report."""

import asyncio
import multiprocessing
import os
import signal
import threading
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from ...errors import InputError
from ...kernel.pool import usable_cores
from .bots.driver import Share
from .plan import Plan
from .tally import Tally
from .worker import Phase, WorkerReport, work

BOTS_PER_PROCESS = 4_000
"""By default there is a process for each so many bots, as far as the cores go."""
_SPARE_FILES = 64
_EXIT_S = 5


def count_processes(plan: Plan) -> int:
    """By default one core is left for a server on the same machine."""
    chosen = min(-(-plan.everyone // BOTS_PER_PROCESS), max(1, usable_cores() - 1))
    count = min(plan.processes or chosen, plan.everyone)
    files_max = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    if 0 < files_max < (needed := -(-plan.everyone // count) + _SPARE_FILES):
        raise InputError(
            f"each process needs {needed} open files and may have {files_max};"
            " raise `ulimit -n` or --processes"
        )
    return count


def start_ignoring_ctrl_c(process: BaseProcess) -> None:
    """Start a process that ignores Ctrl-C from its first instruction. Its parent ends it."""
    if threading.current_thread() is not threading.main_thread():
        process.start()
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, handler)


class Team:
    """The processes start at once, so that they load while the terrain is fetched."""

    def __init__(self, count: int) -> None:
        self.phase = Phase.JOINING
        self.whole = Tally()
        self.recent = Tally()
        """For the caller to take."""
        self.measured = [Tally() for _ in range(count)]
        """Of each worker."""
        self.latest: list[WorkerReport | None] = [None] * count
        self._pipes: list[Connection] = []
        self._processes: list[BaseProcess] = []
        context = multiprocessing.get_context("spawn")
        for _ in range(count):
            ours, theirs = context.Pipe()
            process = context.Process(target=work, args=(theirs,), daemon=True)
            start_ignoring_ctrl_c(process)
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)

    async def hand_out(self, whole: Share) -> None:
        count = len(self._pipes)
        for index, pipe in enumerate(self._pipes):
            share = Share(whole.plan, whole.site, whole.roles[index::count], whole.scripts)
            await asyncio.to_thread(pipe.send, share)

    def begin(self, phase: Phase) -> None:
        self.phase = phase
        for pipe in self._pipes:
            pipe.send(phase)

    def collect(self) -> None:
        """Take in the reports that have come."""
        for index, pipe in enumerate(self._pipes):
            while not self._is_done(index) and pipe.poll():
                report = self.latest[index] = _receive(pipe)
                self.whole.add(report.tally)
                self.recent.add(report.tally)
                if report.phase == Phase.MEASURING:
                    self.measured[index].add(report.tally)

    def _is_done(self, index: int) -> bool:
        return (report := self.latest[index]) is not None and report.phase == Phase.DONE

    @property
    def in_step(self) -> bool:
        """Whether every worker has reported from the present phase."""
        return all(report is not None and report.phase == self.phase for report in self.latest)

    def total(self, figure: str) -> int:
        """The sum of a field of the workers' latest reports."""
        return sum(getattr(report, figure) for report in self.latest if report is not None)

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.close()
        for index, process in enumerate(self._processes):
            process.join(_EXIT_S if self._is_done(index) else 0)
            process.kill()
            process.join()


def _receive(pipe: Connection) -> WorkerReport:
    try:
        report: WorkerReport | OSError = pipe.recv()
    except (EOFError, OSError):
        raise InputError("a process of bots has exited before the end of the run") from None
    if isinstance(report, OSError):
        raise InputError(f"the bots cannot connect: {report.strerror or report}")
    return report
