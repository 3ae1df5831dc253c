"""Timers. Each names a registered task and holds plain arguments, so that it can be saved.

Timers that are due in one tick run in the order in which they were set.
"""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from ...errors import InputError
from ...machines.shield import Shield
from ...sim import World
from ..scene.actors import Actor
from ..work import Job, interrupted
from .tasks import Tasks

TIMERS_MAX = 1 << 20
NAMED_TIMERS_MAX = 64
"""Of one owner."""
_STALE_ENTRIES_MIN = 64


@dataclass(frozen=True, slots=True)
class Timer:
    """From `Game.after` or `Game.every`. It may be kept in saved data."""

    _timers: "Timers" = field(repr=False)
    _number: int

    @property
    def ticks_left(self) -> int | None:
        """None once it has run for the last time, or has been cancelled."""
        call = self._timers.calls.get(self._number)
        return call.due - self._timers.world.tick if call else None

    def cancel(self) -> None:
        """End it without running its task again. One that has ended stays so."""
        self._timers.cancel(self._number)

    def __deepcopy__(self, _memo: object) -> Self:
        return self


@dataclass(slots=True)
class Call:
    task: str
    args: list[Any]
    due: int
    period: int
    """0 for a timer that runs once."""
    owner: Actor | None
    name: str | None = None
    """An owner has one timer of each name. A player's named timers travel with it."""
    awaits: bool = False
    """Whether its task is given a job's outcome, ahead of `args`."""
    job: Job | None = None
    """None after a restore."""


_CALL_FIELDS = ("task", "args", "due", "period", "owner")


class Timers:
    def __init__(self, world: World) -> None:
        self.world = world
        self.calls: dict[int, Call] = {}
        self.made = 0
        self._queue: list[tuple[int, int]] = []
        self._owned: dict[Actor, set[int]] = {}
        self.named: dict[Actor, dict[str, int]] = {}

    def add(self, call: Call) -> Timer:
        if len(self.calls) >= TIMERS_MAX:
            raise InputError(f"a game holds at most {TIMERS_MAX} timers")
        if call.owner and call.name is not None:
            names = self.named.get(call.owner, {})
            if call.name not in names and len(names) >= NAMED_TIMERS_MAX:
                raise InputError(f"an actor owns at most {NAMED_TIMERS_MAX} named timers")
        number = self.new_number()
        if call.job:
            call.job.timer = number
        if call.owner is None or call.owner._takes_orders():
            self.put(number, call)
        return Timer(self, number)

    def new_number(self) -> int:
        self.made += 1
        return self.made

    def put(self, number: int, call: Call) -> None:
        if call.owner and call.name is not None:
            names = self.named.setdefault(call.owner, {})
            if names.get(call.name, number) != number:
                self.cancel(names[call.name])
            names[call.name] = number
        self.calls[number] = call
        heapq.heappush(self._queue, (call.due, number))
        if call.owner:
            self._owned.setdefault(call.owner, set()).add(number)

    def cancel(self, number: int) -> None:
        call = self.calls.pop(number, None)
        if call and call.owner:
            self._owned[call.owner].discard(number)
            if call.name is not None:
                del self.named[call.owner][call.name]
        if len(self._queue) > 2 * len(self.calls) + _STALE_ENTRIES_MIN:
            self._queue = sorted((call.due, number) for number, call in self.calls.items())

    def cancel_unnamed(self, owner: Actor) -> None:
        for number in list(self._owned.get(owner, ())):
            if self.calls[number].name is None:
                self.cancel(number)

    def release(self, owner: Actor) -> None:
        for number in list(self._owned.get(owner, ())):
            self.cancel(number)
        self._owned.pop(owner, None)
        self.named.pop(owner, None)

    def wake(self, job: Job) -> bool:
        """Make the timer that waits for a job due in the next tick. False if there is none."""
        call = self.calls.get(job.timer)
        if call is None or call.job is not job:
            return False
        call.due = self.world.tick + 1
        self.put(job.timer, call)
        return True

    def is_due(self, tick: int) -> bool:
        return bool(self._queue) and self._queue[0][0] <= tick

    def run(self, tick: int, tasks: Tasks, shield: Shield) -> None:
        while self._queue and self._queue[0][0] <= tick:
            _, number = heapq.heappop(self._queue)
            call = self.calls.get(number)
            if call is None or (call.owner and not call.owner.exists):
                continue
            if call.period:
                call.due = tick + call.period
                self.put(number, call)
            else:
                self.cancel(number)
            args = call.args
            if call.awaits:
                args = [call.job.report() if call.job else interrupted(), *args]
            shield.call(f"the task {call.task}", tasks[call.task], *args)

    def save(self) -> list[dict[str, Any]]:
        """Those that have no name."""
        return [
            {"number": number}
            | {name: getattr(call, name) for name in _CALL_FIELDS}
            | ({"awaits": True} if call.awaits else {})
            for number, call in self.calls.items()
            if call.name is None
        ]

    def save_named(self, owner: Actor) -> list[dict[str, Any]]:
        if not self.named or owner not in self.named:
            return []
        calls = {number: self.calls[number] for number in self.named[owner].values()}
        return [
            {
                "number": number,
                "name": call.name,
                "task": call.task,
                "args": call.args,
                "ticks_left": call.due - self.world.tick,
                "period": call.period,
            }
            for number, call in sorted(calls.items())
        ]

    @property
    def jobs(self) -> list[Job]:
        return [call.job for call in self.calls.values() if call.job]

    def load(
        self, saved: list[dict[str, Any]], made: int, tasks: Tasks, jobs: Iterable[Job] = ()
    ) -> None:
        """Add what `save` gave. Raises InputError if a timer's task is not registered.

        One that awaits a job that is not among `jobs` is due at once.
        """
        self.made, by_timer = made, {job.timer: job for job in jobs}
        for row in tasks.bring_up_to_date(saved):
            call = Call(*(row[name] for name in _CALL_FIELDS))
            call.awaits, call.job = row.get("awaits", False), by_timer.get(row["number"])
            if call.awaits and not call.job:
                call.due = self.world.tick + 1
            self.put(row["number"], call)

    def rename_tasks(self, names: dict[str, str | None]) -> None:
        """`names` has the new name of every task in use, or None to cancel its timers."""
        for number, call in list(self.calls.items()):
            if name := names[call.task]:
                call.task = name
            else:
                self.cancel(number)

    def replace(self, other: "Timers") -> None:
        """Take over another's calls, in place, since each `Timer` refers to this object."""
        vars(self).update(vars(other))
