"""Hashes and snapshots go by stored names, which are fixed for each rules version."""

from pathlib import Path

import msgpack
import numpy as np
import pytest
import xxhash

from truestep.sim import Rules, World, snapshot
from truestep.sim.state import TABLES
from truestep.versions import Differences

RELEASED = Path(__file__).with_name("stored-names-1.txt").read_text(encoding="utf-8").splitlines()


def one_row_each(ground):
    world = World(ground, Rules(version=1))
    for name in TABLES:
        rows = getattr(world.state, name).rows
        rows.live[0] = rows.top = 1
    return world


def listing(world):
    """What a snapshot holds, in its order: each column with its type and its values per row."""
    content = msgpack.unpackb(world.snapshot())
    return [f"totals.{name}" for name in content["totals"]] + [
        f"{table}.{name} {dtype} {len(data) // int(dtype[2:])}"
        for table, columns in content["tables"].items()
        for name, (dtype, data) in columns.items()
    ]


def test_version_1_stores_the_released_names_types_and_order(field):
    assert listing(one_row_each(field)) == RELEASED


@pytest.mark.parametrize("most_rows", [1, 12, 120, 1_200])
def test_the_hash_is_of_the_stored_columns_in_order_however_long_they_are(field, most_rows):
    world, dice = World(field), np.random.default_rng(most_rows)
    for name, kind in TABLES.items():
        setattr(world.state, name, table := kind.allocate(most_rows))
        table.rows.top = dice.integers(1, most_rows + 1)
        table.rows.storage[:] = dice.integers(256, size=len(table.rows.storage))
    world.state.totals.tick, world.state.totals.now_ms = 3, 120
    totals = [value for _, value in sorted(snapshot.stored_totals(world.state).items())]
    expected = xxhash.xxh3_64(np.array(totals, "<i8").tobytes())
    for name, columns in snapshot.stored_tables(world.state):
        expected.update(b"".join([f"{name} {len(columns['live'])}".encode(), *columns.values()]))
    assert world.hash() == expected.intdigest()


def test_a_changed_stored_name_is_noticed(field, monkeypatch):
    monkeypatch.setitem(snapshot.STORED_NAMES, "actors.race", "look")
    assert set(listing(one_row_each(field))) - set(RELEASED) == {"actors.look <i4 1"}


@pytest.mark.parametrize("added", ["brains", "brains.target", "totals.spawned"])
def test_what_a_later_version_adds_is_not_hashed_saved_or_compared(field, monkeypatch, added):
    def change(state):
        if added.startswith("totals"):
            state.totals.spawned = 7
        else:
            state.brains.target[0] = 7

    monkeypatch.setitem(snapshot.ADDED_BY, added, "planted")
    monkeypatch.setattr(Differences, "planted", 0, raising=False)
    plain, changed = one_row_each(field), one_row_each(field)
    change(changed.state)
    assert (plain.hash(), plain.snapshot()) == (changed.hash(), changed.snapshot())
    assert not list(plain.differences(changed))
    monkeypatch.setattr(Differences, "planted", 1)
    assert plain.snapshot() != changed.snapshot()
    assert snapshot.Hasher(plain.state).digest() != snapshot.Hasher(changed.state).digest()
    assert len(list(plain.differences(changed))) == 1
