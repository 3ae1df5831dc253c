"""Sleeping zones write next to nothing, and still come back from the one moment."""

import contextlib
import sqlite3

import pytest
from nodes import Caller, eventually, hosted
from purses import crash_copy

from truestep.maps import load_map
from truestep.node import moments
from truestep.node.features.gameplay import Games
from truestep.replay import recorder, recover, verify
from truestep.replay.format.segments import list_segments

GAME = """
from truestep.game import Kind, Started

def setup(game):
    @game.task
    def ring():
        game.data["rang"] = game.tick

    @game.on(Started)
    def begin(event):
        wolf = game.spawn(*game.map.spawn_cm, kind=Kind.NPC)
        game.data["timers"] = game.after(9_000, ring), game.after(9_000, ring, owner=wolf, name="n")
"""
SETTINGS = """
data = "data"
game = "game.py"
zones = [{ channel = 1, monsters = false }, { channel = 2, monsters = false }]
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(moments, "IDLE_MOMENT_MS", 0)
    (tmp_path / "game.py").write_text(GAME)
    return tmp_path


def committed(folder):
    with contextlib.closing(sqlite3.connect(folder / "data/characters.db")) as database:
        return dict(database.execute("SELECT name, tick FROM zones"))


def pass_moments(folder, node, ticks=30):
    until = node.server.zones["main"].world.tick + ticks
    eventually(lambda: all((tick or 0) > until for tick in committed(folder).values()))


def sizes(folder):
    return [path.stat().st_size for path in list_segments(folder / "data/recordings")]


def crashed(folder):
    copy = crash_copy(folder)
    (copy / "game.py").write_text(GAME)
    return copy


def test_a_sleeper_writes_nothing_and_its_timers_lose_no_tick_in_a_crash(folder):
    with hosted(folder, SETTINGS) as node, Caller(node.port) as ada:
        ada.join("ada")
        pass_moments(folder, node)
        _, size = sizes(folder)
        pass_moments(folder, node)
        assert node.server.zones["main.2"].asleep and sizes(folder)[1] == size
        copy = crashed(folder)
    tick, other_tick = committed(copy).values()
    assert tick == other_tick > 60
    with hosted(copy, SETTINGS) as node:
        game = node.find(Games).by_zone["main.2"]
        assert game.tick >= tick and not node.losses.present()
        assert [call.due for call in game._timers.calls.values()] == [9_000, 9_000]
    assert all(verify(path).ok for path in list_segments(copy / "data/recordings"))


def test_what_is_changed_in_a_sleeping_game_from_outside_is_saved(folder):
    with hosted(folder, SETTINGS) as node:
        pass_moments(folder, node)
        node.find(Games).by_zone["main.2"].data["gold"] = 7
        node.server.zones["main"].saved_parts["own"] = lambda: b"new"
        pass_moments(folder, node, 5)
        assert node.server.zones["main.2"].asleep
        copy, kept = crashed(folder), crash_copy(folder, "kept")
    with hosted(copy, SETTINGS) as node:
        assert node.find(Games).by_zone["main.2"].data["gold"] == 7
    assert recover(kept / "data/recordings", "main", load_map()).parts["own"] == b"new"


def test_a_sleeper_shows_signs_of_life_that_do_not_hinder_recovery(folder, monkeypatch):
    monkeypatch.setattr(recorder, "SLEEP_BLOCK_MS", 400)
    with hosted(folder, SETTINGS) as node:
        pass_moments(folder, node)
        before = sizes(folder)
        pass_moments(folder, node, 50)
        assert all(0 < new - old < 600 for old, new in zip(before, sizes(folder), strict=True))
        copy = crashed(folder)
    tick = committed(copy)["main"]
    with hosted(copy, SETTINGS) as node:
        assert node.server.zones["main"].world.tick >= tick and not node.losses.present()
