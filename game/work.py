"""Slow work: coroutines that run between ticks, and what became of them.

Whoever waits for a job is a timer, due at the job's time-out and brought forward when it ends. So
owners, saving, sleeping zones, renamed tasks and reloads treat it as they treat any timer.
"""

import asyncio
import atexit
import contextlib
import functools
import inspect
import threading
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..machines.shield import Shield

JOBS_MAX = 10_000
"""In flight in one game."""
OWNED_JOBS_MAX = 64
"""In flight for one owner, so that no client can take all the room."""
TIMEOUT_S = 30.0
TIMEOUT_S_MAX = 3_600
_TURNS_PER_TICK = 32
"""Of the spare event loop. A coroutine needs one each time that it is resumed."""

_in_flight: set[asyncio.Task[Any]] = set()
"""An event loop holds its tasks weakly, and work must outlive the zone that began it."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of a coroutine that was given to `Game.hand_off`."""

    _value: Any = None
    error: BaseException | None = None
    """What it raised, TimeoutError, InterruptedError after a restart; or None if all went well."""

    @property
    def value(self) -> Any:
        """What it returned. If it failed, this raises `error`."""
        if self.error is not None:
            raise self.error
        return self._value


def interrupted() -> Outcome:
    return Outcome(error=InterruptedError("the work was cut off, and may or may not be done"))


@dataclass(eq=False, slots=True)
class Job:
    coroutine: Coroutine[Any, Any, Any]
    timeout_s: float
    owner: Hashable
    timer: int = 0
    """The number of the timer that waits for it, if one does."""
    running: asyncio.Task[Any] | None = None
    outcome: Outcome | None = None
    is_reported: bool = False

    @property
    def name(self) -> str:
        return getattr(self.coroutine, "__name__", "a coroutine")

    def expire(self) -> Outcome:
        """Its outcome, which is a time-out unless it has one already."""
        if self.outcome is None:
            late = TimeoutError(f"{self.name} took more than {self.timeout_s:g} s")
            self.outcome = Outcome(error=late)
            if self.running:
                self.running.cancel()
        return self.outcome

    def report(self) -> Outcome:
        """For its timer, which is due."""
        self.is_reported = True
        return self.expire()


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


@functools.cache
def _spare_loop(_thread: int) -> asyncio.AbstractEventLoop:
    """For programs that have none. Games share it, as they may share a connection."""
    loop = asyncio.new_event_loop()
    atexit.register(loop.close)
    atexit.register(lambda: loop.run_until_complete(finish_all(0)))  # this comes first
    return loop


def in_flight() -> set[asyncio.Task[Any]]:
    """The work of all games on the running event loop."""
    loop = asyncio.get_running_loop()
    return {task for task in _in_flight.copy() if task.get_loop() is loop}


async def finish_all(wait_s: float, *, cancel: bool = True) -> int:
    """Wait for the work that is now in flight on this event loop. Returns how much is left."""
    if left := in_flight():
        _, left = await asyncio.wait(left, timeout=wait_s)
    if left and cancel:
        for task in left:
            task.cancel()
        await asyncio.wait(left, timeout=1)  # for their `finally` blocks
    return len(left)


class Work:
    """A game's jobs. `wake` is told of each that ends, and says whether a timer waits for it."""

    def __init__(self, shield: Shield, wake: Callable[[Job], bool]) -> None:
        self._shield, self._wake = shield, wake
        self._jobs: dict[Job, None] = {}
        self._unstarted: list[Job] = []
        self._owned: Counter[Hashable] = Counter()

    @contextlib.contextmanager
    def adding(self, job: Job) -> Iterator[None]:
        """Start a job unless the block raises. One that is refused never runs."""
        if not inspect.iscoroutine(job.coroutine):
            raise InputError(
                f"hand_off takes a coroutine, such as fetch() or asyncio.to_thread(fetch),"
                f" not {job.coroutine!r}"
            )
        try:
            self._check(job)
            yield
        except BaseException:
            job.coroutine.close()
            raise
        self._jobs[job] = None
        self._owned[job.owner] += 1
        self._unstarted.append(job)
        if loop := _running_loop():
            self._start(loop)

    def _check(self, job: Job) -> None:
        if not isinstance(job.timeout_s, int | float) or not 0 < job.timeout_s <= TIMEOUT_S_MAX:
            raise InputError(
                f"timeout_s is {job.timeout_s!r}, but must be over 0 and at most {TIMEOUT_S_MAX}"
            )
        if len(self._jobs) >= JOBS_MAX:
            raise InputError(f"a game has at most {JOBS_MAX} coroutines in flight")
        if job.owner is not None and self._owned[job.owner] >= OWNED_JOBS_MAX:
            raise InputError(f"an actor owns at most {OWNED_JOBS_MAX} coroutines in flight")

    def _start(self, loop: asyncio.AbstractEventLoop) -> None:
        jobs, self._unstarted = self._unstarted, []
        for job in jobs:
            job.running = loop.create_task(job.coroutine)
            _in_flight.add(job.running)
            # By the clock as well as by ticks, since its timer or its zone may be gone by then.
            alarm = loop.call_later(job.timeout_s, job.expire)
            job.running.add_done_callback(functools.partial(self._end, job, alarm))

    def _end(self, job: Job, alarm: asyncio.TimerHandle, ended: asyncio.Task[Any]) -> None:
        alarm.cancel()
        _in_flight.discard(ended)
        del self._jobs[job]
        self._owned[job.owner] -= 1
        if not self._owned[job.owner]:
            del self._owned[job.owner]
        error = interrupted().error if ended.cancelled() else ended.exception()
        outcome = job.outcome = job.outcome or Outcome(None if error else ended.result(), error)
        if not job.is_reported and not self._wake(job):
            self._shield.call(f"the coroutine {job.name}", lambda: outcome.value)

    @property
    def needs_ticks(self) -> bool:
        """Whether there are jobs that only `take_turns` can move on."""
        return bool(self._unstarted) or (bool(self._jobs) and _running_loop() is None)

    def take_turns(self) -> None:
        """With no event loop running, let the jobs go as far as they can without waiting."""
        if not self.needs_ticks:
            return
        loop = _running_loop() or _spare_loop(threading.get_ident())
        for _ in range(_TURNS_PER_TICK):
            self._start(loop)
            if self._jobs and not loop.is_running():
                loop.call_soon(loop.stop)
                loop.run_forever()

    def finish(self) -> None:
        if _running_loop():
            raise InputError("finish_work would block the event loop, which runs the work itself")
        loop = _spare_loop(threading.get_ident())
        self._start(loop)
        if running := [job.running for job in self._jobs if job.running]:
            loop.run_until_complete(asyncio.wait(running))

    def disown(self) -> None:
        """The zone has closed, so no timer will run. Errors go to the log instead."""
        for job in self._jobs:
            job.timer = 0

    def cancel(self) -> None:
        """End every job with no word to the game, as the end of the process would."""
        self._start(_running_loop() or _spare_loop(threading.get_ident()))
        for job in self._jobs:
            job.is_reported = True
            if job.running:
                job.running.cancel()
        self.take_turns()
