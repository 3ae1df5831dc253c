"""The state's canonical form: its hash, its snapshot, and the difference between two.

The form is each table's columns in order of stored name, cut at the highest row in use,
little-endian. An empty table adds nothing. Capacity, layout, caches and Python names never show.
"""

import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgpack
import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from ..errors import InputError
from ..limits import Limit, check_msgpack
from .codes import ACTORS_MAX
from .state import TABLES, State
from .tables import Table

SNAPSHOT_VERSION = 1
_ROWS = Limit(ACTORS_MAX, "rows", 5_000)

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


def _stored(state: State, prefix: str, names: Iterable[str]) -> list[tuple[str, str]]:
    """The stored name and Python name of each member that the state's rules version has."""
    absent = {key for key, by in ADDED_BY.items() if not getattr(state.limits.differences, by)}
    return [(STORED_NAMES.get(prefix + n, n), n) for n in names if prefix + n not in absent]


def _totals(state: State) -> list[tuple[str, str]]:
    return _stored(state, "totals.", state.totals.integers())


def _tables(state: State) -> list[tuple[str, str]]:
    return sorted(_stored(state, "", TABLES))


def _columns(state: State, name: str, table: Table) -> dict[str, NDArray[Any]]:
    views = dict(table.fields())
    return {stored: views[field] for stored, field in sorted(_stored(state, f"{name}.", views))}


def stored_tables(state: State) -> Iterator[tuple[str, dict[str, NDArray[Any]]]]:
    """Each table's columns as writable views, under their stored names and in canonical order."""
    for stored, name in _tables(state):
        yield stored, _columns(state, name, getattr(state, name))


def stored_totals(state: State) -> dict[str, int]:
    return {stored: getattr(state.totals, name) for stored, name in _totals(state)}


class Hasher:
    """Hashes one state again and again, keeping its views of the columns while they hold."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._totals = [name for _, name in sorted(_totals(state))]
        self._tables = _tables(state)
        self._totals_layout = struct.Struct(f"<{len(self._totals)}q")
        self._views: dict[str, tuple[Table, int, list[Any]]] = {}

    def digest(self) -> int:
        totals = self._state.totals
        digest = xxhash.xxh3_64(
            self._totals_layout.pack(*[getattr(totals, n) for n in self._totals])
        )
        update = digest.update
        for stored, name in self._tables:
            for view in self._views_of(stored, name):
                update(view)
        return digest.intdigest()

    def _views_of(self, stored: str, name: str) -> list[Any]:
        table = getattr(self._state, name)
        top = table.rows.top
        known = self._views.get(name)
        if known is None or known[0] is not table or known[1] != top:
            columns = _columns(self._state, name, table).values() if top else ()
            views = [f"{stored} {top}".encode(), *(column.data for column in columns)]
            known = self._views[name] = (table, top, views if top else [])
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
