"""Replicated properties, as the game sees them. A value is checked and encoded when it is set."""

import reprlib
from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, Protocol

import msgspec
import numpy as np

from ...errors import InputError
from ...server.replication.properties import (
    HOLDER_BYTES_MAX,
    NAME_BYTES_MAX,
    NAMES_MAX,
    PUBLIC_BYTES_MAX,
    ZONE,
    holder_of,
)
from .frozen import FrozenDict, FrozenList

DEPTH_MAX = 32
"""Lists and dicts within one another, in one value."""
_SCALARS = frozenset({bool, int, float, str, bytes})
_REMOVED = b""


def _refuse_kind(value: object) -> Any:
    raise TypeError(f"a {type(value).__name__} is not a number, text, bytes, a list or a dict")


_encode = msgspec.msgpack.Encoder(
    enc_hook=lambda value: value.item() if isinstance(value, np.generic) else _refuse_kind(value)
).encode


def _freeze(value: Any, depth: int = 0) -> Any:
    """From what msgpack has decoded. It lets through only what every client can read."""
    if value is None or type(value) in _SCALARS:
        return value
    if depth == DEPTH_MAX:
        raise ValueError(f"it is nested more than {DEPTH_MAX} deep")
    if isinstance(value, list):
        return FrozenList([_freeze(item, depth + 1) for item in value])
    if not isinstance(value, dict):
        _refuse_kind(value)
    if not all(type(key) in (str, int) for key in value):
        raise TypeError("the keys of its dicts must be text or whole numbers")
    return FrozenDict({key: _freeze(item, depth + 1) for key, item in value.items()})


class Owner(Protocol):
    """An actor, as its properties see it."""

    id: int

    @property
    def exists(self) -> bool: ...

    @property
    def _present(self) -> bool: ...


class Props(MutableMapping[str, Any]):
    """Values by name that clients are kept told of, from `Actor.props` and the like.

    A value is copied when it is set, and None removes the name. One that clients could not read,
    or that passes a limit, raises InputError and changes nothing.
    """

    __slots__ = (
        "_bytes",
        "_bytes_max",
        "_changed",
        "_owner",
        "_private",
        "_twin",
        "_unsent",
        "_values",
    )

    def __init__(self, changed: list["Props"], owner: Owner | None, private: bool = False) -> None:
        self._changed, self._owner, self._private = changed, owner, private
        self._values: dict[str, Any] = {}
        self._unsent: dict[str, bytes] = {}
        """It is in `_changed`, the game's list, for as long as this is not empty."""
        self._twin: Mapping[str, Any] = {}
        """The owner's other properties. Its client gets both as one, so they share no name."""
        self._bytes = 0
        self._bytes_max = HOLDER_BYTES_MAX if private or owner is None else PUBLIC_BYTES_MAX

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Props({self._values!r})"

    def __setitem__(self, name: str, value: Any) -> None:
        if value is None:
            self.pop(name, None)
            return
        try:
            packed, old = _encode(value), self._values.get(name)
            old = b"" if old is None else _encode(old)  # since 1, 1.0 and True differ
            if packed == old:
                return
            if type(value) not in _SCALARS:
                value = _freeze(msgspec.msgpack.decode(packed))
            size = self._bytes + len(packed) + (-len(old) if old else self._name_bytes(name))
            if size > self._bytes_max:
                raise ValueError(f"they would take {size} bytes; the limit is {self._bytes_max}")
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{self._label(name)} cannot be set: {error}") from None
        if not self._unsent:
            self._changed.append(self)
        self._values[name], self._unsent[name], self._bytes = value, packed, size

    def __delitem__(self, name: str) -> None:
        self._bytes -= len(_encode(self._values.pop(name))) + len(_encode(name))
        if not self._unsent:
            self._changed.append(self)
        self._unsent[name] = _REMOVED

    def setdefault(self, name: str, default: Any = None) -> Any:
        """Gives the stored value and not `default` itself, a change to which would be lost."""
        if name not in self._values:
            self[name] = default
        return self._values.get(name)

    def _name_bytes(self, name: str) -> int:
        """The size of a new name, encoded. Raises ValueError if it cannot be added."""
        if not isinstance(name, str) or not 0 < len(name.encode()) <= NAME_BYTES_MAX:
            raise ValueError(f"a name is text of 1 to {NAME_BYTES_MAX} bytes")
        if name in self._twin:
            raise ValueError("a name cannot be in both props and own_props")
        if len(self._values) == NAMES_MAX:
            raise ValueError(f"there are {NAMES_MAX} names already, which is the limit")
        return len(_encode(name))

    def _label(self, name: object) -> str:
        whose = "game" if self._owner is None else repr(self._owner)
        return f"{whose}.{'own_props' if self._private else 'props'}[{reprlib.repr(name)}]"


def actor_props(changed: list[Props], owner: Owner) -> tuple[Props, Props]:
    """An actor's public and private properties."""
    public, private = Props(changed, owner), Props(changed, owner, private=True)
    public._twin, private._twin = private._values, public._values
    return public, private


def check_props(public: Mapping[str, Any], private: Mapping[str, Any], owner: Owner) -> None:
    """Raises InputError unless an actor that has no properties could be given these."""
    for props, values in zip(actor_props([], owner), (public, private), strict=True):
        props.update(values)


def replace_props(props: Props, values: Mapping[str, Any]) -> None:
    """Every one of the values counts as changed, even if it is equal."""
    props.clear()
    props.update(values)


def take_changes(changed: list[Props]) -> tuple[list[int], list[bytes]]:
    """As ``Board.post_properties`` takes them. Those of an actor yet to spawn wait for it."""
    holders: list[int] = []
    pieces: list[bytes] = []
    waiting = []
    for props in changed:
        owner = props._owner
        if owner is None or owner._present:
            holder = ZONE if owner is None else holder_of(owner.id, private=props._private)
            for name, packed in props._unsent.items():
                holders.append(holder)
                pieces += _encode(name), packed
        elif owner.exists:
            waiting.append(props)
            continue
        props._unsent.clear()
    changed[:] = waiting
    return holders, pieces
