"""One running machine.

A transition runs to completion: exits from the leaf outward, the action, entries inward, then the
transition hooks. What its callbacks send waits until it is over. No callback's exception escapes.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from .spec import ANY, Callback, Edge, Event, Node, Spec

SAVE_VERSION = 1
CHAIN_MAX = 100
"""Requests that callbacks may add to one transition. More are logged as a loop, and dropped."""

_START = Event(None)
_SPENT = 1 << 62
"""Replaces a state's tick of entry once its `after` has fired, so that it is never due again."""


class Change(NamedTuple):
    """A transition between leaves. `source` is None for the first entry."""

    source: str | None
    """The leaf that was left."""
    target: str
    """The leaf that was entered."""
    event: str | None
    """The name of the event that caused it, if one did."""
    tick: int
    """The machine's `total_ticks` at the time."""


StateHook: TypeAlias = Callable[["Machine", str, Event], object]
ChangeHook: TypeAlias = Callable[["Machine", Change], object]


class Machine:
    """A spec's current state, its data and its history. Creating one enters the initial state.

    Attributes:
        spec: the states and transitions that it runs.
        data: your own values, which are saved with it. Those given override a copy of the spec's.
        owner: whatever the machine belongs to.
    """

    __slots__ = (
        "_alive",
        "_entered",
        "_hooks",
        "_leaf",
        "_log",
        "_shield",
        "_ticks",
        "_waiting",
        "data",
        "owner",
        "spec",
    )

    def __init__(
        self, spec: Spec, data: Mapping[str, Any] | None = None, *, owner: Any = None
    ) -> None:
        self._prepare(spec, data, owner)
        self._start()

    def _prepare(self, spec: Spec, data: Mapping[str, Any] | None, owner: Any) -> None:
        self.spec = spec
        self.owner = owner
        self.data: dict[str, Any] = copy.deepcopy(spec.data) if spec.data else {}
        self.data.update(data or ())
        self._alive = True
        self._shield = spec._shield
        self._leaf = spec._root
        self._ticks = 0
        self._entered: list[int] = []  # the tick at which each active state was entered
        self._log: list[Change] = []
        self._hooks: dict[tuple[str, str], list[Callable[..., object]]] | None = None
        self._waiting: list[tuple[Node | None, Event]] | None = None

    def _start(self) -> None:
        self._request(self.spec._root, _START)

    @classmethod
    def _unstarted(cls, spec: Spec, data: Mapping[str, Any] | None, owner: Any) -> "Machine":
        machine = cls.__new__(cls)
        machine._prepare(spec, data, owner)
        return machine

    def __repr__(self) -> str:
        return f"<Machine {self.spec.name} in {self.current}>"

    @property
    def current(self) -> str:
        """The full name of the active leaf, such as ``air.up``."""
        return self._leaf.name

    @property
    def path(self) -> tuple[str, ...]:
        """The parts of `current`, such as ``("air", "up")``."""
        return tuple(self._leaf.name.split("."))

    @property
    def alive(self) -> bool:
        """False once it has been destroyed."""
        return self._alive

    @property
    def ticks(self) -> int:
        """Ticks since the active leaf was entered."""
        return self._ticks - self._entered[-1]

    @property
    def total_ticks(self) -> int:
        """The ticks that have passed for it, in all of its states together."""
        return self._ticks

    @property
    def events(self) -> tuple[str, ...]:
        """The events that the active states name, ``*`` among them. Guards are not asked."""
        return tuple(self._leaf.edges)

    @property
    def transitions(self) -> tuple[Change, ...]:
        """The latest transitions, oldest first."""
        return tuple(self._log)

    @property
    def history(self) -> tuple[str, ...]:
        """The latest leaves in the order of entry, the current one last."""
        return tuple(change.target for change in self._log)

    @property
    def previous(self) -> str | None:
        """The leaf before this one; None at the start and with history off."""
        return self._log[-1].source if self._log else None

    def is_in(self, state: str) -> bool:
        """Whether `state` is the leaf or holds it. An unknown name raises InputError."""
        return self.spec._node(state) in self._leaf.path

    def can(self, event: str, data: Any = None) -> bool:
        """Whether `send` would make a transition. Only guards and computed targets are called."""
        edge = self._leaf.edge_for(event)
        return self._alive and self._choose(edge, Event(event, data)) is not None

    def send(self, event: str, data: Any = None) -> bool:
        """Offer an event; True if it made a transition.

        Sent from within a transition, it is tried when that is over, and the result is False.
        """
        return self._request(None, Event(event, data))

    def set(self, state: str, data: Any = None) -> bool:
        """Go to `state` with no event and no guard. An unknown name raises InputError."""
        return self._request(self.spec._node(state), Event(None, data))

    def back(self, data: Any = None) -> bool:
        """Go to `previous`; False if there is none."""
        previous = self.previous
        return previous is not None and self.set(previous, data)

    def update(self, ticks: int = 1) -> None:
        """Let time pass: `update` callbacks from the outside in, then the innermost due `after`.

        A transition made on the way ends the update.
        """
        if ticks < 0:
            raise self.spec._error(f"time cannot go back by {-ticks} ticks")
        if not self._alive:
            return
        self._ticks += ticks
        path, entered = self._leaf.path, self._entered
        for node in path:
            if node.state.update:
                self._call(f"update of {node.name!r}", node.state.update, ticks)
                if self._entered is not entered or not self._alive:
                    return
        for node, since in zip(reversed(path), reversed(entered), strict=True):
            due = node.timeout and self._ticks - since >= node.timeout[0]
            if due and node.timeout and self._request(None, Event("after"), node.timeout[1]):
                return

    def on_enter(self, state: str, hook: StateHook) -> None:
        """Call ``hook(machine, state, event)`` after a state's `enter`; ``*`` is every state."""
        self._add_hook("enter", state, hook)

    def on_exit(self, state: str, hook: StateHook) -> None:
        """Call ``hook(machine, state, event)`` after a state's `exit`; ``*`` is every state."""
        self._add_hook("exit", state, hook)

    def on_transition(self, hook: ChangeHook) -> None:
        """Call ``hook(machine, change)`` after every transition."""
        self._add_hook("transition", ANY, hook)

    def destroy(self) -> None:
        """Stop for good. No `exit` is called, and from now on no event makes a transition."""
        self._alive = False
        self._hooks = None

    def save(self) -> dict[str, Any]:
        """The state, time, history and a copy of `data`, as plain values. Hooks are left out."""
        return self._state() | {"data": copy.deepcopy(self.data) if self.data else {}}

    def _state(self) -> dict[str, Any]:
        """As `save`, with `data` itself."""
        return {
            "version": SAVE_VERSION,
            "spec": self.spec.name,
            "current": self.current,
            "data": self.data,
            "ticks": self._ticks,
            "entered": list(self._entered),
            "transitions": list(map(list, self._log)),
        }

    @classmethod
    def restore(cls, spec: Spec, saved: Mapping[str, Any], *, owner: Any = None) -> "Machine":
        """The machine that `save` described. No callback runs. Raises InputError if it differs."""
        machine = cls._unstarted(spec, None, owner)
        try:
            machine._load(saved)
        except (KeyError, TypeError) as error:
            raise spec._error(f"its saved state is damaged ({error!r})") from None
        return machine

    def _load(self, saved: Mapping[str, Any]) -> None:
        spec = self.spec
        if saved["version"] != SAVE_VERSION:
            raise spec._error(f"saved as version {saved['version']!r}; {SAVE_VERSION} is known")
        if saved["spec"] != spec.name:
            raise spec._error(f"the saved state is of machine {saved['spec']!r}")
        # A leaf that has gained inner states since it was saved continues in the initial one.
        self._leaf = spec._node(saved["current"]).leaf
        self._ticks = saved["ticks"]
        self._entered = [*saved["entered"], *[self._ticks] * len(self._leaf.path)]
        del self._entered[len(self._leaf.path) :]
        if not all(isinstance(tick, int) for tick in (self._ticks, *self._entered)):
            raise TypeError("ticks must be whole numbers")
        self.data = copy.deepcopy({**saved["data"]})
        for row in saved["transitions"]:
            change = Change(*row)
            self._remember(change if change.source in spec else change._replace(source=None))

    def _take_over(self, other: "Machine") -> None:
        """Copy `other`'s state, keeping this object, its hooks and its `data` dictionary."""
        self._leaf, self._ticks = other._leaf, other._ticks
        self._entered, self._log = other._entered, other._log
        self.data.clear()
        self.data.update(other.data)

    def _add_hook(self, kind: str, state: str, hook: Callable[..., object]) -> None:
        if state != ANY:
            self.spec._node(state)
        self._hooks = self._hooks or {}
        self._hooks.setdefault((kind, state), []).append(hook)

    def _call(self, place: str, function: Callable[..., Any], *args: Any) -> Any:
        return self._shield.call(f"machine {self.spec.name!r}, {place}", function, self, *args)

    def _choose(self, edge: Edge | None, event: Event) -> Node | None:
        """Where an edge leads now, or None if its guard or its function refuses or fails."""
        if edge is None:
            return None
        try:
            if edge.guard and not self._call(edge.label, edge.guard, event):
                return None
            if isinstance(edge.target, Node):
                return edge.target
            name = self._call(edge.label, edge.target, event)
            return self.spec._resolve(edge.source, str(name), edge.label) if name else None
        except Exception:
            self._shield.report(f"machine {self.spec.name!r}, {edge.label}")
            return None

    def _request(self, forced: Node | None, event: Event, edge: Edge | None = None) -> bool:
        if self._waiting is not None:
            if len(self._waiting) <= CHAIN_MAX:
                self._waiting.append((forced, event))
            return False
        self._waiting = []
        try:
            moved = self._try(forced, event, edge)
            for count, request in enumerate(self._waiting):  # grows as callbacks send
                if count == CHAIN_MAX:
                    self._call("its callbacks", _complain_of_a_loop)
                    break
                self._try(*request, None)
            return moved
        finally:
            self._waiting = None

    def _try(self, target: Node | None, event: Event, edge: Edge | None) -> bool:
        if target is None and self._alive:
            edge = edge or self._leaf.edge_for(event.name or ANY)
            target = self._choose(edge, event)
        if target is None or not self._alive:
            return False
        if edge and edge.source.timeout and edge is edge.source.timeout[1]:
            self._spend_timeout(edge.source, target)
        self._move(target.leaf, event, edge)
        return True

    def _spend_timeout(self, node: Node, target: Node) -> None:
        """If a parent stays active after its `after` fires, that repeats only if it targets it."""
        if node is not self._leaf:
            self._entered[len(node.path) - 1] = self._ticks if target is node else _SPENT

    def _move(self, leaf: Node, event: Event, edge: Edge | None) -> None:
        old, new = self._leaf.path, leaf.path
        kept = 0  # never the whole of the new path, so that a self-transition restarts its leaf
        while kept < min(len(old), len(new) - 1) and old[kept] is new[kept]:
            kept += 1
        for node in reversed(old[kept:]):
            self._cross("exit", node, node.state.exit, event)
        if edge and edge.action and self._alive:
            self._call(f"action of {edge.label}", edge.action, event)
        change = Change(self._leaf.name or None, leaf.name, event.name, self._ticks)
        self._leaf = leaf
        self._entered = self._entered[:kept] + [self._ticks] * (len(new) - kept)
        self._remember(change)
        for node in new[kept:]:
            self._cross("enter", node, node.state.enter, event)
        self._run_hooks("transition", ANY, change)

    def _cross(self, kind: str, node: Node, callback: Callback | None, event: Event) -> None:
        if callback and self._alive:
            self._call(f"{kind} of {node.name!r}", callback, event)
        if self._hooks:
            self._run_hooks(kind, node.name, node.name, event)
            self._run_hooks(kind, ANY, node.name, event)

    def _run_hooks(self, kind: str, state: str, *args: Any) -> None:
        if self._hooks:
            for hook in tuple(self._hooks.get((kind, state), ())):
                self._call(f"{kind} hook of {state!r}", hook, *args)

    def _remember(self, change: Change) -> None:
        self._log.append(change)
        if len(self._log) > self.spec.history_limit:
            del self._log[0]


def _complain_of_a_loop(machine: Machine) -> None:
    raise RecursionError(f"one event led to more than {CHAIN_MAX}; stopped in {machine.current!r}")
