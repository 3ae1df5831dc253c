"""Which values can be saved, and what is left of one that cannot.

A *holder* is one of the game's dictionaries, such as ``game.data``, or a timer's arguments. What
`prune` lets through can be written and read back. Its work is bounded by the number of distinct
objects, however they refer to one another. The game's own values are never changed.

There are three checks, each slower than the one before and used only if that cannot pass a holder:
`_is_plain`, `_measure`, and `_Pruner`, which alone finds what is wrong.
"""

import collections
import enum
import gc
import itertools
import pickle
import re
import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..scene.actors import Actor
from ..scene.frozen import FrozenDict, FrozenList
from ..schedule.timers import Timer, Timers

DEPTH_MAX = 128
"""Containers within containers, counting the holder."""
HOLDER_BYTES_MAX = 64 << 20
CHARACTER_BYTES_MAX = 256 << 10
NAMED_TIMER_BYTES_MAX = 4 << 10
"""These sizes count text and bytes by their length, and `_ITEM_BYTES` for every value and key."""

_ITEM_BYTES = 8
_BATCH = 32
"""Holders are first checked this many at a time, which is much faster than one by one."""
_REPEATS_MAX = 4_096
"""The quick check gives up when it has met this many containers again, as it does in a cycle."""
_QUICK_FAILURES_MAX = 16
"""The exact check tries the quick one on large parts of a holder, until it has failed so often."""
_PATH_STEPS_MAX = 8
_NUMPY_NUMBERS = (np.bool_, np.integer, np.float16, np.float32, np.float64)

Report = Callable[[str], None]
Path = tuple[Any, ...]


class _Sort(enum.IntEnum):
    NUMBER = enum.auto()
    """Or None."""
    TEXT = enum.auto()
    BYTES = enum.auto()
    HANDLE = enum.auto()
    DICT = enum.auto()
    CONTAINER = enum.auto()
    """Any but a dict."""
    OTHER = enum.auto()


_SORTS: dict[object, _Sort] = (
    dict.fromkeys((type(None), bool, int, float), _Sort.NUMBER)
    | dict.fromkeys((str, np.str_), _Sort.TEXT)
    | dict.fromkeys((bytes, bytearray, np.bytes_), _Sort.BYTES)
    | dict.fromkeys((Actor, Timer), _Sort.HANDLE)
    | dict.fromkeys((list, FrozenList, tuple, set, frozenset), _Sort.CONTAINER)
    | dict.fromkeys((dict, FrozenDict), _Sort.DICT)
)
_NESTING = (_Sort.DICT, _Sort.CONTAINER)
_SURROGATE = re.compile(b"\xed[\xa0-\xbf][\x80-\xbf]")
"""As pickle writes one. Now and then a number looks the same, which costs only time."""


def _sort_of(kind: type) -> _Sort:
    if kind in _SORTS:
        return _SORTS[kind]
    if issubclass(kind, enum.Enum) and issubclass(kind, str | int):
        return _Sort.TEXT if issubclass(kind, str) else _Sort.NUMBER
    is_number = issubclass(kind, _NUMPY_NUMBERS) and not issubclass(kind, np.timedelta64)
    return _Sort.NUMBER if is_number else _Sort.OTHER


class Holders(NamedTuple):
    """The values at ``row[key]``, for some rows that are copies made for saving."""

    rows: Sequence[dict[Any, Any]]
    key: str
    label: str
    """The start of their paths, with ``{}`` for an item of `whose`."""
    whose: Sequence[object]
    """One for each row."""


def prune(holders: Holders, bytes_max: int, timers: Timers, report: Report) -> None:
    """Replace each holder that cannot be saved by a copy that can, and report what it lacks.

    `timers` are those of the game that is saved, whose handles alone mean anything in it.
    """
    rows, key, label, whose = holders
    values = [row[key] for row in rows]
    for start in range(0, len(values), _BATCH):
        batch = values[start : start + _BATCH]
        if _is_plain(batch, bytes_max) or _measure(batch, bytes_max, timers):
            continue
        for index, value in enumerate(batch, start):
            if not _measure([value], bytes_max, timers):
                pruner = _Pruner(label.format(whose[index]), bytes_max, timers, report)
                rows[index][key] = pruner.prune(value)


def require_dicts(holders: Holders, report: Report) -> None:
    """Empty, and report, each of these holders that the game has replaced by something else."""
    rows, key, label, whose = holders
    for index, row in enumerate(rows):
        if not isinstance(row[key], dict):
            report(f"{label.format(whose[index])} cannot be saved: it is not a dict")
            row[key] = {}


def _is_foreign(handle: Actor | Timer, timers: Timers) -> bool:
    return (handle.game._timers if isinstance(handle, Actor) else handle._timers) is not timers


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


class _Gauge:
    """Takes a `_Walk`'s output, every 64 KiB, and keeps none of it."""

    def __init__(self, bytes_max: int) -> None:
        self._room = bytes_max

    def write(self, data: bytes) -> None:
        self._room -= _ITEM_BYTES * len(data)  # a value takes at least a byte, and text its length
        if self._room < 0:
            raise OverflowError
        if _SURROGATE.search(data):
            raise pickle.PicklingError


class _Walk(pickle.Pickler):
    """Pickling, used only to visit every value at the speed of C. It raises at any doubt."""

    def reducer_override(self, _value: object) -> NoReturn:
        """Called for all but None and Python's own numbers, text, bytes and containers."""
        raise pickle.PicklingError


def _is_plain(level: list[Any], bytes_max: int) -> bool:
    """Whether these hold only Python's own types, and are each far within the limits."""
    walk = _Walk(_Gauge(bytes_max), protocol=4)
    walk.fast = True  # write a shared value each time that it is met, as a save does
    try:
        walk.dump(level)
    except OverflowError:
        return len(level) > 1 and all(_is_plain([value], bytes_max) for value in level)
    except Exception:  # a cycle or a deep value raises one of several kinds
        return False
    for _ in range(DEPTH_MAX):
        level = gc.get_referents(*level)  # what the containers among them hold
        if not level:
            return True
    return False


def _measure(level: list[Any], bytes_max: int, timers: Timers) -> tuple[int, int] | None:
    """The quick check, a level at a time: the size and height, or None if `_Pruner` must look."""
    seen, met = set[int](), 0
    room, keys = bytes_max - _ITEM_BYTES * len(level), list[Any]()
    for height in range(DEPTH_MAX):
        found = _by_sort(keys, level)
        texts, dicts = found[_Sort.TEXT], found[_Sort.DICT]
        containers = found[_Sort.CONTAINER] + dicts
        room -= sum(map(len, texts)) + sum(map(len, found[_Sort.BYTES]))
        room -= _ITEM_BYTES * (sum(map(len, containers)) + sum(map(len, dicts)))
        met += len(containers)
        seen.update(map(id, containers))
        if found[_Sort.OTHER] or room < 0 or met - len(seen) > _REPEATS_MAX:
            return None
        if any(_is_foreign(handle, timers) for handle in found[_Sort.HANDLE]):
            return None
        if not _is_unicode("".join(texts)):
            return None
        if not containers:
            return bytes_max - room, height
        keys = list(itertools.chain(*dicts))
        level = list(itertools.chain(*found[_Sort.CONTAINER], *map(dict.values, dicts)))
    return None


def _by_sort(*lists: list[Any]) -> dict[_Sort, list[Any]]:
    """All but the numbers. A list whose values are of one type, as keys often are, costs least."""
    found: dict[_Sort, list[Any]] = collections.defaultdict(list)
    for values in lists:
        kinds = set(map(type, values))
        for kind in kinds:
            if (sort := _sort_of(kind)) is not _Sort.NUMBER:
                found[sort] += values if len(kinds) == 1 else [v for v in values if type(v) is kind]
    return found


class _Kept(NamedTuple):
    value: Any
    size: int
    height: int = 0
    """The levels of containers in it."""
    whole: bool = True


_LOST = _Kept(None, _ITEM_BYTES, whole=False)


def _entries(container: Any) -> Iterable[tuple[Any, Any]]:
    """Its values, each with its key or its position."""
    return container.items() if isinstance(container, dict) else enumerate(container)


def _rebuild(container: Any, entries: list[tuple[Any, _Kept]]) -> Any:
    """A sequence keeps its positions, with None for what is lost. The others leave it out."""
    kind = type(container)
    if kind in (dict, FrozenDict):
        return {key: kept.value for key, kept in entries if kept is not _LOST}
    if kind in (list, FrozenList, tuple):
        return kind(kept.value for _, kept in entries)
    return kind(kept.value for _, kept in entries if kept.whole)


class _Pruner:
    """The exact check of one holder."""

    def __init__(self, label: str, bytes_max: int, timers: Timers, report: Report) -> None:
        self._label, self._bytes_max = label, bytes_max
        self._timers, self._report = timers, report
        self._open: set[int] = set()
        self._quick_failures = 0
        self._done: dict[int, tuple[Any, _Kept]] = {}
        """By id. It holds the container too, so that the id stays its own."""

    def prune(self, holder: Any) -> Any:
        kept = self._keep(holder, ())
        while kept.size > self._bytes_max:
            kept = self._keep(self._shrink(kept.value, kept.size - self._bytes_max), ())
        if kept is _LOST:
            return [] if type(holder) is list else {}
        return kept.value

    def _lose(self, path: Path, cause: str) -> _Kept:
        steps = "".join(f"[{_short(step)}]" for step in path[:_PATH_STEPS_MAX])
        more = "..." if len(path) > _PATH_STEPS_MAX else ""
        self._report(f"{self._label}{steps}{more} cannot be saved: {cause}")
        return _LOST

    def _too_large(self, path: Path) -> _Kept:
        return self._lose(path, f"it takes {self._label} past {self._bytes_max:,} bytes")

    def _keep(self, value: Any, path: Path) -> _Kept:
        sort = _sort_of(type(value))
        if sort is _Sort.OTHER:
            return self._lose(
                path,
                f"a {type(value).__name__} is not None, a number, text, bytes, a list, tuple, set"
                " or dict, an Actor or a Timer",
            )
        if sort is _Sort.HANDLE and _is_foreign(value, self._timers):
            return self._lose(path, "it is a handle of another zone's game")
        if sort in (_Sort.NUMBER, _Sort.HANDLE):
            return _Kept(value, _ITEM_BYTES)
        if len(value) * (_ITEM_BYTES if sort in _NESTING else 1) > self._bytes_max:
            return self._too_large(path)
        if sort in _NESTING:
            return self._keep_container(value, path)
        if sort is _Sort.TEXT and not _is_unicode(value):
            return self._lose(path, "its text has a lone surrogate")
        return _Kept(value, _ITEM_BYTES + len(value))

    def _keep_container(self, container: Any, path: Path) -> _Kept:
        if id(container) in self._open:
            return self._lose(path, "it contains itself")
        _, kept = self._done.get(id(container), (None, None))
        if len(path) + (kept.height if kept else 1) > DEPTH_MAX:
            return self._lose(path, f"it is nested more than {DEPTH_MAX} deep")
        if kept is None:
            self._open.add(id(container))
            kept = self._copy(container, path)
            self._open.remove(id(container))
            self._done[id(container)], self._done[id(kept.value)] = (container, kept), (None, kept)
        return kept

    def _copy(self, container: Any, path: Path) -> _Kept:
        is_large = len(path) == 1 or len(container) > _BATCH
        if is_large and self._quick_failures < _QUICK_FAILURES_MAX:
            found = _measure([container], self._bytes_max, self._timers)
            if found and len(path) + found[1] <= DEPTH_MAX:
                return _Kept(container, *found)
            self._quick_failures += 1
        entries, parts = [], []
        for key, value in _entries(container):
            inner = (*path, key)
            if isinstance(container, dict):
                parts.append(self._keep(key, inner))
                if not parts[-1].whole:
                    continue
            parts.append(self._keep(value, inner))
            entries.append((key, parts[-1]))
        whole = all(part.whole for part in parts)
        copy = container if whole else _rebuild(container, entries)
        size = _ITEM_BYTES + sum(part.size for part in parts)
        return _Kept(copy, size, 1 + max((part.height for part in parts), default=0), whole)

    def _sized(self, container: Any) -> list[tuple[Any, _Kept]]:
        """The entries of a container that `_keep` has returned."""
        return [(key, self._keep(value, ())) for key, value in _entries(container)]

    def _shrink(self, holder: Any, excess: int) -> Any:
        """A copy without its largest entries; nothing, if no entry is larger than a number."""
        if _sort_of(type(holder)) not in _NESTING:
            return self._too_large(()).value
        entries = self._sized(holder)
        order = sorted(range(len(entries)), key=lambda index: -entries[index][1].size)
        if entries[order[0]][1].size <= _ITEM_BYTES:
            self._too_large(())
            return type(holder)()
        for index in order:
            key, kept = entries[index]
            if excess > 0 and kept.size > _ITEM_BYTES:
                rest = self._cut(kept, (key,))
                entries[index], excess = (key, rest), excess - kept.size + rest.size
        return _rebuild(holder, entries)

    def _cut(self, kept: _Kept, path: Path) -> _Kept:
        """Drop the innermost value that makes up most of this one, or else all of it."""
        entries = self._sized(kept.value) if kept.height else []
        for index, (key, inner) in enumerate(entries):
            if 4 * inner.size > 3 * kept.size:
                rest = self._cut(inner, (*path, key))
                entries[index] = key, rest
                size = kept.size - inner.size + rest.size
                return _Kept(_rebuild(kept.value, entries), size, kept.height, whole=False)
        return self._too_large(path)


_short = reprlib.Repr().repr
