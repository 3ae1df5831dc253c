"""A set of machines that are updated, saved and restored together.

Machines are visited in the order they were added. An owner has at most one machine, and a machine
at most one owner. A machine with no name is reachable only through its owner, so it goes with it.
"""

import logging
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from ..errors import InputError
from .machine import SAVE_VERSION, Machine
from .shield import Shield
from .spec import Spec, choices


def _same(value: Any) -> Any:
    return value


class Registry:
    """Live machines, by name and by owner. An owner is any hashable value but None."""

    def __init__(self, *specs: Spec) -> None:
        self._shield = Shield(logging.getLogger("truestep.machines"))
        self._specs: dict[str, Spec] = {}
        self._names: dict[Machine, str | None] = {}
        self._named: dict[str, Machine] = {}
        self._owned: dict[Hashable, Machine] = {}
        for spec in specs:
            self.define(spec)

    @property
    def errors(self) -> int:
        """How many exceptions the callbacks of its machines have raised."""
        return self._shield.failures.total()

    def define(self, spec: Spec) -> Spec:
        """Make a spec known, so that `restore` can rebuild its machines. `create` does so too."""
        if self._specs.setdefault(spec.name, spec) is not spec:
            raise InputError(f"two different specs are named {spec.name!r}; build each spec once")
        return spec

    def create(
        self,
        spec: Spec,
        data: Mapping[str, Any] | None = None,
        *,
        name: str | None = None,
        owner: Hashable = None,
    ) -> Machine:
        """Add a new machine. With neither a name nor an owner it takes its spec's name."""
        self.define(spec)
        if name is None and owner is None:
            name = spec.name
        if name is not None and self.by_name(name):
            raise InputError(f"a machine is already named {name!r}; give this one another name")
        machine = Machine._unstarted(spec, data, None)
        self._add(machine, name, owner)
        machine._start()  # last, so that its `enter` finds it here
        return machine

    def by_name(self, name: str) -> Machine | None:
        """The live machine of that name, if there is one."""
        return self._living(self._named.get(name))

    def get(self, owner: Hashable) -> Machine | None:
        """The machine attached to `owner`."""
        return self._living(self._owned.get(owner))

    def attach(self, owner: Hashable, machine: Machine | Spec | str) -> Machine:
        """Give `owner` a machine, a named machine or a new one. The one it had is released."""
        if isinstance(machine, Spec):
            return self.create(machine, owner=owner)
        if isinstance(machine, str):
            machine = self._find(machine)
        if not machine.alive:
            raise InputError(f"machine {machine.spec.name!r} was destroyed and cannot be attached")
        self.define(machine.spec)
        self._disown(machine)
        self._add(machine, self._names.get(machine), owner)
        return machine

    def detach(self, owner: Hashable) -> Machine | None:
        """Detach an owner's machine, which is returned and keeps running."""
        machine = self.get(owner)
        if machine:
            self._disown(machine)
        return machine

    def release(self, owner: Hashable) -> None:
        """The owner has gone: detach its machine, and destroy it unless it has a name."""
        machine = self.detach(owner)
        if machine and self._names[machine] is None:
            self.destroy(machine)

    def destroy(self, machine: Machine | str) -> None:
        """Stop a machine, or the machine of that name, for good, and forget it."""
        if isinstance(machine, str):
            machine = self._find(machine)
        machine.destroy()
        self._disown(machine)
        name = self._names.pop(machine, None)
        if name is not None:
            del self._named[name]

    def clear(self) -> None:
        """Destroy every machine. The specs stay known."""
        for machine in list(self._names):
            self.destroy(machine)

    def __iter__(self) -> Iterator[Machine]:
        return iter([machine for machine in self._names if machine.alive])

    def __len__(self) -> int:
        return sum(machine.alive for machine in self._names)

    def update(self, ticks: int = 1) -> None:
        """Update every machine. One that is created meanwhile waits for the next update."""
        for machine in list(self._names):
            if self._living(machine):
                machine.update(ticks)

    def save(self, owner_to_value: Callable[[Any], Any] = _same) -> dict[str, Any]:
        """Every machine as plain values. `owner_to_value` turns an owner into one."""
        return self._state(owner_to_value, Machine.save)

    def _state(
        self,
        owner_to_value: Callable[[Any], Any] = _same,
        describe: Callable[[Machine], dict[str, Any]] = Machine._state,
    ) -> dict[str, Any]:
        """As `save`, by default with no copy made of any machine's data."""
        return {
            "version": SAVE_VERSION,
            "machines": [
                {
                    "name": self._names[machine],
                    "owner": None if machine.owner is None else owner_to_value(machine.owner),
                    "machine": describe(machine),
                }
                for machine in self
            ],
        }

    def restore(
        self, saved: Mapping[str, Any], value_to_owner: Callable[[Any], Hashable] = _same
    ) -> None:
        """Replace the contents with what `save` gave; on InputError nothing has changed.

        A machine that is here under a saved name is changed in place, and so keeps its hooks.
        """
        try:
            if saved["version"] != SAVE_VERSION:
                raise InputError(f"machines saved as version {saved['version']!r} cannot be read")
            rows = [self._read(row, value_to_owner) for row in saved["machines"]]
        except (KeyError, TypeError) as error:
            raise InputError(f"the saved machines are damaged ({error!r})") from None
        before, named = list(self._names), self._named
        self._names, self._named, self._owned = {}, {}, {}
        for machine in before:
            machine.owner = None
        for machine, name, owner in rows:
            kept = named.get(name) if name is not None else None
            if kept and kept.alive and kept.spec is machine.spec:
                kept._take_over(machine)
                machine = kept
            self._add(machine, name, owner)
        for machine in before:
            if machine not in self._names:
                machine.destroy()

    def _read(
        self, row: Mapping[str, Any], value_to_owner: Callable[[Any], Hashable]
    ) -> tuple[Machine, str | None, Hashable]:
        name = row["machine"]["spec"]
        if name not in self._specs:
            raise InputError(
                f"define the spec {name!r} before restoring. {choices(name, self._specs)}"
            )
        owner = None if row["owner"] is None else value_to_owner(row["owner"])
        hash((row["name"], owner))  # fail now, while nothing has changed
        return Machine.restore(self._specs[name], row["machine"]), row["name"], owner

    def _add(self, machine: Machine, name: str | None, owner: Hashable) -> None:
        if owner is not None:
            self.release(owner)
            self._owned[owner] = machine
        machine.owner, machine._shield = owner, self._shield
        self._names[machine] = name
        if name is not None:
            self._named[name] = machine

    def _disown(self, machine: Machine) -> None:
        if machine in self._names and self._owned.get(machine.owner) is machine:
            del self._owned[machine.owner]
            machine.owner = None

    def _living(self, machine: Machine | None) -> Machine | None:
        """The machine; or None if `Machine.destroy` was called directly, and it is then dropped."""
        if machine and not machine.alive:
            self.destroy(machine)
            return None
        return machine

    def _find(self, name: str) -> Machine:
        machine = self.by_name(name)
        if machine is None:
            raise InputError(f"no machine is named {name!r}. {choices(name, self._named)}")
        return machine
