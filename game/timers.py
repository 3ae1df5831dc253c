"""Timers. Each names a registered task and holds plain arguments, so that it can be saved.

Timers that are due in one tick run in the order in which they were set.
"""

import heapq
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from typing import Any, Self

from ..errors import InputError
from ..machines.shield import Shield
from ..machines.spec import choices
from ..sim import World
from .actors import Actor

TIMERS_MAX = 1 << 20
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


_CALL_FIELDS = [item.name for item in fields(Call)]


class Timers:
    def __init__(self, world: World) -> None:
        self.world = world
        self.calls: dict[int, Call] = {}
        self.made = 0
        self._queue: list[tuple[int, int]] = []
        self._owned: dict[Actor, set[int]] = {}

    def add(self, call: Call) -> Timer:
        if len(self.calls) >= TIMERS_MAX:
            raise InputError(f"a game holds at most {TIMERS_MAX} timers")
        self.made += 1
        if call.owner is None or call.owner.exists:
            self.put(self.made, call)
        return Timer(self, self.made)

    def put(self, number: int, call: Call) -> None:
        self.calls[number] = call
        heapq.heappush(self._queue, (call.due, number))
        if call.owner:
            self._owned.setdefault(call.owner, set()).add(number)

    def cancel(self, number: int) -> None:
        call = self.calls.pop(number, None)
        if call and call.owner:
            self._owned[call.owner].discard(number)
        if len(self._queue) > 2 * len(self.calls) + _STALE_ENTRIES_MIN:
            self._queue = sorted((call.due, number) for number, call in self.calls.items())

    def release(self, owner: Actor) -> None:
        for number in list(self._owned.get(owner, ())):
            self.cancel(number)
        self._owned.pop(owner, None)

    def run(self, tick: int, tasks: dict[str, Callable[..., object]], shield: Shield) -> None:
        while self._queue and self._queue[0][0] <= tick:
            _, number = heapq.heappop(self._queue)
            call = self.calls.get(number)
            if call is None:
                continue
            if call.period:
                call.due = tick + call.period
                self.put(number, call)
            else:
                self.cancel(number)
            shield.call(f"the task {call.task}", tasks[call.task], *call.args)

    def save(self) -> list[dict[str, Any]]:
        return [
            {"number": number} | {name: getattr(call, name) for name in _CALL_FIELDS}
            for number, call in self.calls.items()
        ]

    def load(self, saved: list[dict[str, Any]], made: int, tasks: Collection[str]) -> None:
        """Add what `save` gave. Raises InputError if a timer's task is not registered."""
        self.made = made
        for row in saved:
            if (task := row["task"]) not in tasks:
                raise InputError(f"a saved timer needs the task {task!r}. {choices(task, tasks)}")
            self.put(row["number"], Call(*(row[name] for name in _CALL_FIELDS)))

    def replace(self, other: "Timers") -> None:
        """Take over another's calls, in place, since each `Timer` refers to this object."""
        vars(self).update(vars(other))
