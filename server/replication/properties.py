"""A zone's replicated properties, as bytes that the game has encoded and that nothing here reads.

A *holder* is the zone, or an actor's public or private properties. Each has a list of *entries*,
one for each name, with the latest change first. So what a viewer lacks is the start of that list,
however long it has waited, and a newcomer is sent the same bytes as everyone else.
"""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ...kernel import I32, I64, U8, Struct, kernel, unchecked_kernel
from ...kernel.copying import copy_bytes

ZONE = 0
"""The holder of the zone's own properties. No actor has this id."""
NAME_BYTES_MAX = 64
NAMES_MAX = 256
PUBLIC_BYTES_MAX = 4 << 10
"""An actor's names and values that others see, encoded."""
HOLDER_BYTES_MAX = 32 << 10
"""The same for any other holder. The game refuses a change that would pass one of these limits."""
REMOVALS_MAX = 2 * NAMES_MAX
"""Removed names that a holder remembers. A client that is more behind keeps the older ones."""
ROW_BYTES_MAX = HOLDER_BYTES_MAX + (REMOVALS_MAX + 1) * (NAME_BYTES_MAX + 3)
"""All of a holder's entries, encoded."""

VALUES, REMOVALS = 1, 2
"""The sorts of entry, as bits."""
_ENTRIES_MIN, _BYTES_MIN = 256, 8 << 10


class Entries(Struct):
    """Entry 0 ends every list. Those that were replaced stay until the arrays are full."""

    count: int = 1
    older: I32
    tick: I64
    start: I64
    name_bytes: I32
    value_bytes: I32
    """0 for a name that was removed."""
    data: U8
    data_bytes: int = 0


class Properties(Struct):
    newest: I32
    changed_tick: I64
    """These two are by holder."""
    entries: Entries
    latest_tick: int = 0
    """When any property last changed; 0 if there has never been one."""


def holder_of(actor: int, *, private: bool) -> int:
    return 2 * actor + private


@unchecked_kernel
def sort_of(entries: Entries, entry: int) -> int:
    return VALUES if entries.value_bytes[entry] != 0 else REMOVALS


@kernel
def _append(entries: Entries, source: U8, start: int, name_bytes: int, value_bytes: int) -> int:
    entry, at = entries.count, entries.data_bytes
    entries.start[entry], entries.count = at, entry + 1
    entries.name_bytes[entry], entries.value_bytes[entry] = name_bytes, value_bytes
    entries.data_bytes = copy_bytes(source, start, name_bytes + value_bytes, entries.data, at)
    return entry


@kernel
def _have_one_name(entries: Entries, entry: int, other: int) -> bool:
    size, start, other_start = entries.name_bytes[entry], entries.start[entry], entries.start[other]
    if size != entries.name_bytes[other]:
        return False
    for byte in range(size):
        if entries.data[start + byte] != entries.data[other_start + byte]:
            return False
    return True


@kernel
def _unlink_outdated(entries: Entries, newest: int) -> None:
    """Take out the entry that the newest replaces, and any removals past the limit."""
    kept, removals = newest, 0
    while entries.older[kept] != 0:
        entry = entries.older[kept]
        removed = sort_of(entries, entry) == REMOVALS
        if _have_one_name(entries, newest, entry) or (removed and removals == REMOVALS_MAX):
            entries.older[kept] = entries.older[entry]
        else:
            kept, removals = entry, removals + removed


@kernel
def add_entries(properties: Properties, holders: I64, sizes: I64, data: U8, tick: int) -> None:
    entries, start = properties.entries, 0
    for index in range(len(holders)):
        holder, name_bytes, value_bytes = holders[index], sizes[2 * index], sizes[2 * index + 1]
        entry = _append(entries, data, start, name_bytes, value_bytes)
        entries.tick[entry], entries.older[entry] = tick, properties.newest[holder]
        properties.newest[holder], properties.changed_tick[holder] = entry, tick
        _unlink_outdated(entries, entry)
        start += name_bytes + value_bytes
    properties.latest_tick = tick


@kernel
def measure_listed(properties: Properties) -> tuple[int, int]:
    """The number of the entries that are in lists, and their bytes."""
    entries, count, size = properties.entries, 0, 0
    for holder in range(len(properties.newest)):
        entry = properties.newest[holder]
        while entry != 0:
            count, size = count + 1, size + entries.name_bytes[entry] + entries.value_bytes[entry]
            entry = entries.older[entry]
    return count, size


@kernel
def move_listed(properties: Properties, new: Entries) -> None:
    old = properties.entries
    for holder in range(len(properties.newest)):
        entry = properties.newest[holder]
        properties.newest[holder] = new.count if entry != 0 else 0
        while entry != 0:
            name_bytes, value_bytes = old.name_bytes[entry], old.value_bytes[entry]
            copy = _append(new, old.data, old.start[entry], name_bytes, value_bytes)
            new.tick[copy], entry = old.tick[entry], old.older[entry]
            new.older[copy] = copy + 1 if entry != 0 else 0


def zero_columns(kind: type[Struct], count: int = 0) -> dict[str, Any]:
    """Each of a struct's columns, for its constructor."""
    return {name: np.zeros(count, dtype) for name, dtype in kind.column_dtypes().items()}


def _make_entries(count: int, data_bytes: int) -> Entries:
    columns = zero_columns(Entries, count)
    columns["data"] = np.zeros(data_bytes, np.uint8)
    return Entries(**columns)


def make_properties() -> Properties:
    return Properties(
        newest=np.zeros(2, np.int32),
        changed_tick=np.zeros(2, np.int64),
        entries=_make_entries(1, 0),
    )


def grow_properties(properties: Properties, actors: int) -> None:
    """Make room for the holders of the ids below ``actors``."""
    more = 0, 2 * actors - len(properties.newest)
    properties.newest = np.pad(properties.newest, more)
    properties.changed_tick = np.pad(properties.changed_tick, more)


def put_properties(
    properties: Properties, holders: Sequence[int], pieces: Sequence[bytes], tick: int
) -> None:
    """``pieces`` has a name and a value for each of ``holders``. An empty value removes it."""
    data, entries = b"".join(pieces), properties.entries
    too_many = entries.count + len(holders) > len(entries.older)
    if too_many or entries.data_bytes + len(data) > len(entries.data):
        count, size = measure_listed(properties)
        entries = _make_entries(
            _ENTRIES_MIN + 2 * (count + len(holders)), _BYTES_MIN + 2 * (size + len(data))
        )
        move_listed(properties, entries)
        properties.entries = entries
    sizes = np.fromiter(map(len, pieces), np.int64, len(pieces))
    add_entries(properties, np.array(holders, np.int64), sizes, cast(U8, data), tick)


def forget_actor(properties: Properties, actor: int) -> None:
    """It has gone. Those who knew it are told so, and need hear of no removals."""
    holders = slice(holder_of(actor, private=False), holder_of(actor + 1, private=False))
    properties.newest[holders] = properties.changed_tick[holders] = 0


def remove_all(properties: Properties, tick: int) -> None:
    """Remove every name of every holder."""
    if properties.latest_tick:
        properties.entries.value_bytes[:], properties.entries.tick[1:] = 0, tick
        properties.changed_tick[properties.newest != 0] = properties.latest_tick = tick
