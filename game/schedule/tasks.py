"""The functions that timers call, by the names under which timers are saved."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from ...errors import InputError
from ...machines.spec import choices
from ..handlers import check_function

Task = Callable[..., object]


class Tasks(dict[str, Task]):
    """By their present names."""

    def __init__(self) -> None:
        super().__init__()
        self._names: dict[Task, str] = {}
        self._former: dict[str, str | None] = {}
        """What each former name has become; None if its timers are dropped."""

    def registrar(self, formerly: str | Iterable[str]) -> Callable[[Task], Task]:
        return functools.partial(self._add, formerly=formerly)

    def _add(self, task: Task, formerly: str | Iterable[str]) -> Task:
        name = check_function(task)
        if name in self._former:
            raise InputError(f"{name!r} is a former or dropped name, so no task can have it")
        if self.setdefault(name, task) != task:
            raise InputError(f"two tasks are named {name!r}")
        self._names[task] = name
        for former in [formerly] if isinstance(formerly, str) else formerly:
            self.retire(former, name)
        return task

    def retire(self, former: str, successor: str | None) -> None:
        if not isinstance(former, str):
            raise InputError(f"a task's former name is text, not {former!r}")
        if former in self or self._former.setdefault(former, successor) != successor:
            raise InputError(f"the name {former!r} is already given to a task, or dropped")

    def name_of(self, task: Task) -> str:
        if task not in self._names:
            raise InputError(f"mark {check_function(task)} with @game.task, so it can be saved")
        return self._names[task]

    def successor_of(self, name: str) -> str | None:
        """The present name of a saved timer's task; None if it was dropped."""
        if name in self:
            return name
        if name not in self._former:
            raise InputError(
                f"a saved timer needs the task {name!r}. If you renamed it, mark the new one"
                f" @game.task(formerly={name!r}); to end its timers, call"
                f" game.drop_task({name!r}) in setup. {choices(name, self)}"
            )
        return self._former[name]

    def bring_up_to_date(self, timers: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Saved timers with their tasks' present names, without those that are dropped."""
        return [row | {"task": name} for row in timers if (name := self.successor_of(row["task"]))]
