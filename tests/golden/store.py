"""Writes those files of `stored` that a format's present version lacks.

Run it as `python tests/golden/store.py`. A released version's file must never be written again:
raise the version instead. The settings and the ordinary trace are of the kind that people write.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import msgspec

sys.path.insert(0, str(Path(__file__).parent.parent / "support"))

import stored
from grids import map_from_rows
from recordings import START_UTC_MS, demo_map, replay_json

from truestep.game import saving
from truestep.machines.machine import SAVE_VERSION
from truestep.node.cluster.records import RECORD_VERSION
from truestep.replay import Recorder
from truestep.replay.format import header
from truestep.server import Player, monsters, residents
from truestep.server.auth import accounts
from truestep.server.storage import sqlite as storage
from truestep.server.storage.characters import Character
from truestep.sim import Rules, World


def characters(path):
    with contextlib.closing(storage.SqliteStore(path)) as store:
        point = stored.ZONE_POINT._replace(path=path.parent / stored.ZONE_POINT.path)
        zones = {"town.2": storage.ZoneRow(point, players=3, exact=False)}
        store.write_now(zones, [storage.Saved(START_UTC_MS, stored.CHARACTER)])


def saved_parts(path):
    """One part changes after the snapshot, one goes, and the others stay."""
    world = World(demo_map(), Rules(version=1))
    parts = stored.SAVED_PARTS | {"game": b"poor", "gone": b"soon"}
    savers = {name: lambda name=name: parts.get(name) for name in parts}
    with Recorder(path, world, demo_map(), parts=savers) as recorder:
        parts = stored.SAVED_PARTS
        recorder.record(world.step())


def logins(path):
    with contextlib.closing(accounts.Accounts(path)) as book:
        for login, password in stored.PASSWORDS.items():
            book.add(login, password)
        book.set_blocked("bo", True)


def cluster(path):
    path.write_bytes(msgspec.json.format(msgspec.json.encode(stored.CLUSTER_RECORDS)) + b"\n")


def cluster_accounts(path):
    path.write_bytes(msgspec.json.format(msgspec.json.encode(stored.CLUSTER_ACCOUNTS)) + b"\n")


def game(path):
    with tempfile.TemporaryDirectory() as scratch:
        ground = map_from_rows(Path(scratch), [" "])
        path.write_bytes(stored.game_with_everything(ground).save())


def character_part(path):
    with tempfile.TemporaryDirectory() as scratch:
        path.write_bytes(stored.character_with_everything(map_from_rows(Path(scratch), [" "])))


def players_part(path):
    players = []
    for each in stored.RESIDENTS:
        character = Character(name=each.name, guest=each.guest, game=each.game)
        players.append(Player(each.name, each.actor, None, None, character))
        players[-1].destination = each.destination
    with tempfile.TemporaryDirectory() as scratch:
        world = stored.world_with_residents(map_from_rows(Path(scratch), [" "]))
    path.write_bytes(residents.save_residents(players, world))


def monsters_part(path):
    with tempfile.TemporaryDirectory() as scratch:
        path.write_bytes(stored.zone_with_a_slain_leader(Path(scratch)).saved_parts["monsters"]())


def machines(path):
    path.write_text(json.dumps(stored.machines_in_use().save(), indent=2) + "\n")


def exact_trace(path):
    """It begins with an empty world, so that it holds no snapshot."""
    world = World(demo_map(), Rules(version=1))
    with tempfile.TemporaryDirectory() as scratch:
        with Recorder(Path(scratch, "a.tsr"), world, demo_map()) as recorder:
            for commands in stored.traced_commands():
                recorder.record(world.step(commands))
        replay_json("export", recorder.path, "--format", "trace", "-o", path)


WRITERS = {
    f"characters-{len(storage.SCHEMA.steps)}.db": characters,
    f"accounts-{len(accounts.SCHEMA.steps)}.db": logins,
    f"cluster-{RECORD_VERSION}.json": cluster,
    f"cluster-accounts-{RECORD_VERSION}.json": cluster_accounts,
    f"game-{saving.FORMAT_VERSION}.bin": game,
    f"character-part-{saving.CHARACTER_FORMAT_VERSION}.bin": character_part,
    f"players-part-{residents.RESIDENTS_VERSION}.bin": players_part,
    f"monsters-part-{monsters.RESPAWNS_VERSION}.bin": monsters_part,
    f"machines-{SAVE_VERSION}.json": machines,
    f"saved-parts-{header.FORMAT_VERSION}.tsr": saved_parts,
    f"exact-trace-{header.FORMAT_VERSION}.csv": exact_trace,
}

if __name__ == "__main__":
    for name, write in WRITERS.items():
        if not (stored.STORED / name).exists():
            write(stored.STORED / name)
            print(f"Wrote {name}")
