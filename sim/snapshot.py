"""The state's canonical form: its hash, its snapshot, and the difference between two.

The form is each table's columns in order of stored name, cut at the highest row in use,
little-endian. An empty table adds nothing. Capacity, layout, caches and Python names never show.
"""

import functools
import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgpack
import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from ..errors import InputError
from ..kernel import I32, U8, Struct, kernel
from ..kernel.columns import untouched
from ..kernel.copying import copy_bytes
from ..limits import Limit, check_msgpack
from .codes import ACTORS_MAX
from .state import TABLES, State, rows_of_table
from .tables import Rows, Table

SNAPSHOT_VERSION = 1
_ROWS = Limit(ACTORS_MAX, "rows", 5_000)
_GATHERED_BYTES_MAX = 32 << 10
_DIGITS_MAX, _ZERO_DIGIT = len(str(ACTORS_MAX)), ord("0")

STORED_NAMES = {
    "exemptions": "trespasses",
    "tracks.waypoints": "crumbs",
    "tracks.waypoint_x_cm": "crumb_x_cm",
    "tracks.waypoint_y_cm": "crumb_y_cm",
    "tracks.off_course": "astray",
    "tracks.held_back_sub": "unreached_sub",
    "tracks.placement_unsure": "doubted",
    "tracks.clock_since_ms": "anchored_at_ms",
    "tracks.older_grant_until_ms": "older_until_ms",
    "tracks.recent_grant_sub": "jump_sub",
    "tracks.recent_grant_until_ms": "jump_until_ms",
    "tracks.search_debt_nodes": "search_debt_cells",
    "tracks.appeal_debt_nodes": "appeal_debt_cells",
    "pilots.pending_beat": "news_beat",
    "pilots.pending_speed_sub_s": "news_speed_sub_s",
    "pilots.pending_gates": "news_gates",
}
"""The stored name of each ``table``, ``table.column`` or ``totals.field`` that Python calls
something else. Hashes, snapshots and reports use stored names, so those never change."""
ADDED_BY = {
    "actors.chosen": "lasting_choices",
    "tracks.awaits_join": "inputs_await_join",
    "tracks.lunged_sub": "lunges_lead",
    "tracks.detouring": "keeps_detours",
    "looks": "looks_and_acts",
    "sights": "hiding",
}
"""The entry of ``Differences`` that added a table, column or total, keyed likewise. Rules without
that difference neither hash nor save it, so their results must not depend on it."""
ADDED_BY |= dict.fromkeys(("routes", "searches", "chases", "guards"), "routes")


def _absent(state: State) -> frozenset[str]:
    """The keys of ``ADDED_BY`` that the state's rules version lacks."""
    differences = state.limits.differences
    return frozenset(key for key, by in ADDED_BY.items() if not getattr(differences, by))


def _stored(absent: frozenset[str], prefix: str, names: Iterable[str]) -> list[tuple[str, str]]:
    """The stored name and Python name of each member that is not absent."""
    return [(STORED_NAMES.get(prefix + n, n), n) for n in names if prefix + n not in absent]


def _totals(state: State) -> list[tuple[str, str]]:
    return _stored(_absent(state), "totals.", state.totals.integers())


def _tables(state: State) -> list[tuple[str, str]]:
    return sorted(_stored(_absent(state), "", TABLES))


def _columns(state: State, name: str, table: Table) -> dict[str, NDArray[Any]]:
    views = dict(table.fields())
    order = sorted(_stored(_absent(state), f"{name}.", views))
    return {stored: views[field] for stored, field in order}


def stored_tables(state: State) -> Iterator[tuple[str, dict[str, NDArray[Any]]]]:
    """Each table's columns as writable views, under their stored names and in canonical order."""
    for stored, name in _tables(state):
        yield stored, _columns(state, name, getattr(state, name))


def stored_totals(state: State) -> dict[str, int]:
    return {stored: getattr(state.totals, name) for stored, name in _totals(state)}


class _Form(Struct):
    """The canonical order, for a kernel. Table ``t`` has its share of ``names`` and ``columns``."""

    table: I32
    """Its place in ``TABLES``."""
    name_start: I32
    names: U8
    column_start: I32
    columns: I32
    """Places in ``Rows.offsets``."""


@functools.cache
def _form_for(absent: frozenset[str]) -> _Form:
    places, labels, orders = [], [], []
    for stored, name in sorted(_stored(absent, "", TABLES)):
        fields = {field: n for n, field in enumerate(("live", *TABLES[name].column_dtypes()))}
        places.append(list(TABLES).index(name))
        labels.append(f"{stored} ".encode())
        orders.append([fields[field] for _, field in sorted(_stored(absent, f"{name}.", fields))])
    return _Form(
        table=np.array(places, np.int32),
        name_start=np.cumsum([0, *map(len, labels)], dtype=np.int32),
        names=np.frombuffer(b"".join(labels), np.uint8),
        column_start=np.cumsum([0, *map(len, orders)], dtype=np.int32),
        columns=np.concatenate(orders, dtype=np.int32),
    )


@kernel
def _put_decimal(out: U8, at: int, number: int) -> int:
    unit = 1
    while 10 * unit <= number:
        unit *= 10
    while unit > 0:
        out[at] = _ZERO_DIGIT + number // unit % 10
        at, unit = at + 1, unit // 10
    return at


@kernel
def _put_table(form: _Form, table: int, rows: Rows, out: U8, at: int) -> int:
    """Returns where it ends, or -1 if there is no room."""
    first, name_bytes = form.name_start[table], form.name_start[table + 1] - form.name_start[table]
    if at + name_bytes + _DIGITS_MAX > len(out):
        return -1
    at = _put_decimal(out, copy_bytes(form.names, first, name_bytes, out, at), rows.top)
    for index in range(form.column_start[table], form.column_start[table + 1]):
        column = form.columns[index]
        size = rows.top * rows.row_bytes[column]
        if at + size > len(out):
            return -1
        at = copy_bytes(rows.storage, rows.offsets[column], size, out, at)
    return at


@kernel
def gather_tables(state: State, form: _Form, first: int, out: U8) -> tuple[int, int]:
    """Lay tables end to end from ``first`` on. Returns the one that found no room, and the size."""
    at = 0
    for table in range(first, len(form.table)):
        rows = rows_of_table(state, form.table[table])
        if rows.top > 0:
            end = _put_table(form, table, rows, out, at)
            if end < 0:
                return table, at
            at = end
    return len(form.table), at


class Hasher:
    """Hashes one state again and again.

    A call for each short column would cost more than its bytes do, so tables are gathered first.
    One that is too long for that is hashed in place, through views that are kept while they hold.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        totals = [name for _, name in sorted(_totals(state))]
        self._read_totals = state.totals.reader_of(totals)
        self._pack_totals = struct.Struct(f"<{len(totals)}q").pack
        self._tables = _tables(state)
        self._form = _form_for(_absent(state))
        self._gathered = untouched(_GATHERED_BYTES_MAX, np.uint8)
        self._views: dict[str, tuple[Table, int, list[Any]]] = {}

    def digest(self) -> int:
        digest, table = xxhash.xxh3_64(self._pack_totals(*self._read_totals())), -1
        while True:
            table, size = gather_tables(self._state, self._form, table + 1, self._gathered)
            digest.update(self._gathered.data[:size])
            if table == len(self._tables):
                return digest.intdigest()
            for view in self._views_of(*self._tables[table]):
                digest.update(view)

    def _views_of(self, stored: str, name: str) -> list[Any]:
        table = getattr(self._state, name)
        top = table.rows.top
        known = self._views.get(name)
        if known is None or known[0] is not table or known[1] != top:
            columns = _columns(self._state, name, table).values()
            views = [f"{stored} {top}".encode(), *(column.data for column in columns)]
            known = self._views[name] = (table, top, views)
        return known[2]


def save_state(state: State) -> bytes:
    tables = {
        stored: {
            field: [column.dtype.str, column.data]
            for field, column in _columns(state, name, table).items()
        }
        for stored, name in _tables(state)
        if (table := getattr(state, name)).rows.top
    }
    content = {"version": SNAPSHOT_VERSION, "totals": stored_totals(state), "tables": tables}
    return msgspec.msgpack.encode(content)  # copies once, where msgpack would twice


def restore_state(state: State, snapshot: bytes) -> None:
    """Replace a state's totals and tables. A field that the snapshot lacks is zero."""
    try:
        check_msgpack("the snapshot", snapshot)
        content = msgpack.unpackb(snapshot)
        if content["version"] > SNAPSHOT_VERSION:
            raise InputError(
                f"snapshot version {content['version']} is newer than this Truestep's,"
                f" {SNAPSHOT_VERSION}"
            )
        saved = content["tables"]
        rows = max((len(fields["live"][1]) for fields in saved.values()), default=0)
        _ROWS.check(f"the snapshot, of {rows:,} rows,", rows)
        capacity = max(rows, len(state.actors.rows.live))
        tables = {name: kind.allocate(capacity) for name, kind in TABLES.items()}
        for stored, name in _tables(state):
            if saved.get(stored):
                _fill(state, name, tables[name], saved[stored])
        totals = {name: int(content["totals"].get(stored, 0)) for stored, name in _totals(state)}
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise InputError(f"the snapshot is damaged: {error}") from None
    for name, value in totals.items():
        setattr(state.totals, name, value)
    for name, table in tables.items():
        setattr(state, name, table)


def _fill(state: State, name: str, table: Table, saved: dict[str, Any]) -> None:
    table.rows.top = len(saved["live"][1])
    for stored, column in _columns(state, name, table).items():
        if stored in saved:
            dtype, data = saved[stored]
            column[:] = np.frombuffer(data, dtype).reshape(column.shape)


class Difference(NamedTuple):
    """One field that differs, by its stored name. ``actor`` is None for the world's totals."""

    actor: int | None
    field: str
    ours: int | list[int]
    theirs: int | list[int]


def compare_states(ours: State, theirs: State) -> Iterator[Difference]:
    """Every field that both have and that differs: the totals, then by table, field and actor."""
    their_totals = stored_totals(theirs)
    for name, value in stored_totals(ours).items():
        if value != their_totals.get(name, value):
            yield Difference(None, name, value, their_totals[name])
    their_tables = dict(stored_tables(theirs))
    for name, mine in stored_tables(ours):
        other = their_tables.get(name, mine)
        top = max(len(mine["live"]), len(other["live"]))
        for field in (field for field in mine if top and field in other):
            a, b = mine[field], other[field]
            width = max(len(a), len(b)) // top
            a, b = (np.pad(c, (0, top * width - len(c))).reshape(top, width) for c in (a, b))
            for actor in np.flatnonzero((a != b).any(axis=1)).tolist():
                values = [c[actor].tolist() if width > 1 else int(c[actor, 0]) for c in (a, b)]
                yield Difference(actor, f"{name}.{field}", *values)
