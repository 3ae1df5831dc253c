"""Nodes that run the gold drill's game, and what a crash would leave of them."""

import contextlib
import json
import shutil
import sqlite3

from nodes import Caller, eventually

from truestep.lab.drills import gold_game
from truestep.node.features.storage import Storage
from truestep.protocol import messages as m

ZONES = "main", "main.2"
TOTAL = gold_game.VAULT_GOLD * len(ZONES)


def settings(*lines, channels=(1, 2)):
    zones = ", ".join(f"{{ channel = {channel}, monsters = false }}" for channel in channels)
    game = f"game = {json.dumps(gold_game.__file__)}"
    return "\n".join(['data = "data"', game, f"zones = [{zones}]", *lines])


def say(caller, topic, value=None):
    caller.send(m.GameMessage(topic, value))
    return caller.next(m.GameMessage).value


def get_rich(caller):
    """Trade until the purse holds at least 50 more, and give what it holds."""
    before = say(caller, "count")["purse"]
    while (purse := say(caller, "count")["purse"]) < before + 50:
        say(caller, "trade", 100)
    return purse


def count(node, *names, zones=ZONES):
    """Each of these players' purses and each zone's vault, by name."""
    with contextlib.ExitStack() as stack:
        callers = {name: stack.enter_context(Caller(node.port)) for name in (*names, *zones)}
        for name, caller in callers.items():
            caller.join(name, zone=name if name in zones else "")
        counted = {name: say(caller, "count") for name, caller in callers.items()}
    return {
        name: each["purse"] + (each["vault"] if name in zones else 0)
        for name, each in counted.items()
    }


def wait_for_commit(node):
    rows = node.find(Storage).store.zones
    ticks = {name: zone.world.tick for name, zone in node.server.zones.items()}
    eventually(lambda: all(rows[n].point and rows[n].point.tick > t for n, t in ticks.items()))


def crash_copy(folder, name="crashed"):
    """A running node's data folder as a kill would leave it. Gives the folder that holds it."""
    (data := folder / name / "data").mkdir(parents=True)
    with (
        contextlib.closing(sqlite3.connect(folder / "data/characters.db")) as source,
        contextlib.closing(sqlite3.connect(data / "characters.db")) as copy,
    ):
        source.backup(copy)
    if (folder / "data/recordings").exists():
        shutil.copytree(folder / "data/recordings", data / "recordings")
    return folder / name
