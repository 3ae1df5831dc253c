"""The description of a machine, and the checked tree of nodes that machines run on.

Every name in a spec is resolved here, once, so that a typing mistake fails at start-up. The one
exception is the result of a computed target, which is known only when it runs.
"""

import difflib
import inspect
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ..errors import InputError
from .shield import Shield

if TYPE_CHECKING:
    from .machine import Machine

ANY = "*"
DEPTH_MAX = 32


class Event(NamedTuple):
    """What caused a transition. `name` is None for the first entry, `set` and `back`."""

    name: str | None
    """What was given to `Machine.send`."""
    data: Any = None
    """The value that came with it."""


Callback: TypeAlias = Callable[["Machine", Event], object]
Chooser: TypeAlias = Callable[["Machine", Event], "str | bool | None"]


@dataclass(frozen=True)
class Transition:
    """A target, with a condition and something to do between leaving and entering."""

    target: str | Chooser
    guard: Callback | None = None
    """Called with the machine and the event. The transition is taken only if it gives true."""
    action: Callback | None = None
    """Called with the machine and the event, after leaving and before entering."""


Target: TypeAlias = str | Transition | Chooser | Mapping[str, Any]
States: TypeAlias = Mapping[str, "State | Mapping[str, Any]"]


@dataclass(frozen=True, kw_only=True)
class State:
    """One state. A mapping with the same keys may stand in for it."""

    on: Mapping[str, Target] = field(default_factory=dict)
    """Targets by event name; ``"*"`` takes every event that this state does not name."""
    enter: Callback | None = None
    """Called with the machine and the event as the state is entered."""
    exit: Callback | None = None
    """Called with the machine and the event as the state is left."""
    update: Callable[["Machine", int], object] | None = None
    """Called with the ticks that passed, while the state is active."""
    after: tuple[int, Target] | None = None
    """A number of ticks in this state, and the target to take once they have passed."""
    states: States = field(default_factory=dict)
    initial: str | None = None
    """The inner state to enter; by default the first."""


class Edge(NamedTuple):
    """A checked transition. `target` is a node, or a function that names one."""

    source: "Node"
    target: "Node | Chooser"
    guard: Callback | None
    action: Callback | None
    label: str


class Node:
    """A checked state. `path` runs from the outermost state to this one and omits the root."""

    def __init__(self, name: str, state: State, parent: "Node | None") -> None:
        self.name = name
        self.state = state
        self.parent = parent
        self.path: tuple[Node, ...] = (*parent.path, self) if parent else ()
        self.leaf = self  # where entering this state ends up
        self.edges: dict[str, Edge] = {}  # with those that bubble up to its ancestors
        self.timeout: tuple[int, Edge] | None = None

    def edge_for(self, event: str) -> Edge | None:
        return self.edges.get(event) or self.edges.get(ANY)


def choices(name: object, valid: Iterable[str]) -> str:
    """The end of an error message: the nearest valid name, then all of them."""
    names = list(valid)
    close = difflib.get_close_matches(str(name), names, 1)
    return (f"did you mean {close[0]!r}? " if close else "") + f"Valid: {', '.join(names)}"


def _join(scope: Node, name: str) -> str:
    return f"{scope.name}.{name}" if scope.name else name


class Spec:
    """A checked description of a machine. Raises InputError, listing the valid names.

    `on` holds transitions that apply in every state. `data` is copied into each machine.
    `history_limit` is the number of transitions remembered; 0 turns history off.
    """

    def __init__(
        self,
        name: str,
        states: States,
        *,
        initial: str | None = None,
        on: Mapping[str, Target] | None = None,
        data: Mapping[str, Any] | None = None,
        history_limit: int = 64,
    ) -> None:
        self.name = name
        if not isinstance(name, str) or not name:
            raise self._error("its name must be text, and comes before its states")
        if not isinstance(history_limit, int) or history_limit < 0:
            raise self._error(f"history_limit must be 0 or more, not {history_limit!r}")
        if not states:
            raise self._error("it needs at least one state")
        self.data = dict(data or {})
        self.history_limit = history_limit
        self._shield = Shield(logging.getLogger("truestep.machines"))
        self._nodes: dict[str, Node] = {}
        self._root = Node("", State(states=states, initial=initial, on=on or {}), None)
        self._add_children(self._root)
        for node in (self._root, *self._nodes.values()):
            self._link(node)

    @property
    def states(self) -> tuple[str, ...]:
        """The full names of all states, each before those inside it."""
        return tuple(self._nodes)

    def __contains__(self, state: object) -> bool:
        return state in self._nodes

    def __repr__(self) -> str:
        return f"<Spec {self.name}>"

    def _error(self, cause: str) -> InputError:
        return InputError(f"machine {self.name!r}: {cause}")

    def _node(self, name: str) -> Node:
        if not isinstance(name, str) or name not in self._nodes:
            raise self._error(f"there is no state {name!r}. {choices(name, self._nodes)}")
        return self._nodes[name]

    def _resolve(self, source: Node, target: str, label: str) -> Node:
        """Look from the root, then among the source's siblings, then inside the source."""
        for scope in (self._root, source.parent or source, source):
            if node := self._nodes.get(_join(scope, target)):
                return node
        raise self._error(f"{label} leads to no state: {target!r}. {choices(target, self._nodes)}")

    def _record(self, kind: type[Any], value: object, label: str) -> Any:
        """A State or a Transition, from one or from a mapping with its keys."""
        if isinstance(value, Mapping):
            keys = [item.name for item in fields(kind)]
            for key in value:
                if key not in keys:
                    raise self._error(f"{label} has an unknown key {key!r}. {choices(key, keys)}")
            if kind is Transition and "target" not in value:
                raise self._error(f"{label} needs a target")
            value = kind(**value)
        if not isinstance(value, kind):
            raise self._error(f"{label} must be a {kind.__name__} or a mapping, not {value!r}")
        for key in ("enter", "exit", "update", "guard", "action"):
            callback = getattr(value, key, None)
            if callback is not None and not callable(callback):
                raise self._error(f"{key} of {label} must be a function, not {callback!r}")
        for key in ("enter", "exit", "update", "guard", "action", "target"):
            if inspect.iscoroutinefunction(getattr(value, key, None)):
                raise self._error(f"{key} of {label} must be a plain function: nothing awaits it")
        return value

    def _add_children(self, parent: Node) -> None:
        inner, label = parent.state.states, repr(parent.name or self.name)
        if not isinstance(inner, Mapping) or not isinstance(parent.state.on, Mapping):
            raise self._error(f"states and on of {label} must be mappings")
        if inner and len(parent.path) == DEPTH_MAX:
            raise self._error(f"states nest more than {DEPTH_MAX} deep")
        for name, state in inner.items():
            if not isinstance(name, str) or name in ("", ANY) or "." in name:
                raise self._error(f"{name!r} cannot name a state: use text with no dot, and not *")
            full = _join(parent, name)
            node = Node(full, self._record(State, state, f"state {full!r}"), parent)
            self._nodes[full] = node
            self._add_children(node)
        initial = parent.state.initial
        if initial is not None and (not isinstance(initial, str) or initial not in inner):
            raise self._error(
                f"{label} has no initial state {initial!r}. {choices(initial, inner)}"
            )
        if inner:
            parent.leaf = self._nodes[_join(parent, initial or next(iter(inner)))].leaf

    def _link(self, node: Node) -> None:
        """Work out bubbling in advance, so that finding a transition is one or two look-ups."""
        where = f"in {node.name!r}" if node.name else "in any state"
        if node.parent and ANY not in node.state.on:
            node.edges.update(node.parent.edges)
        for event, target in node.state.on.items():
            if not isinstance(event, str) or not event:
                raise self._error(f"{event!r} {where} cannot name an event: use text")
            node.edges[event] = self._edge(node, target, f"event {event!r} {where}")
        match node.state.after:
            case None:
                pass
            case (int(ticks), target) if ticks > 0:
                node.timeout = (ticks, self._edge(node, target, f"after {where}"))
            case other:
                raise self._error(f"after {where} must be (ticks above 0, target), not {other!r}")

    def _edge(self, source: Node, value: Target, label: str) -> Edge:
        if isinstance(value, str) or callable(value):
            value = Transition(value)
        transition = self._record(Transition, value, label)
        target = transition.target
        if isinstance(target, str):
            target = self._resolve(source, target, label)
        elif not callable(target):
            raise self._error(f"{label} needs a state's name or a function, not {target!r}")
        return Edge(source, target, transition.guard, transition.action, label)
