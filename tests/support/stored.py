"""What the files in tests/golden/stored hold. No field has its default, so a loss shows."""

from pathlib import Path

import msgspec
from grids import write_map
from wires import Stage

from truestep.game import Box, Circle, Game, Kind
from truestep.machines import Registry, Spec, State
from truestep.maps import load_map
from truestep.node.cluster.accounts import AccountRecord, InUseRecord, Password
from truestep.node.cluster.login_keys import LoginKeyRecord
from truestep.node.cluster.records import CharacterRecord, LeaseRecord, Member, Roster
from truestep.replay.format.blocks import Point
from truestep.server import Monsters
from truestep.server.players import Destination
from truestep.server.residents import Resident
from truestep.server.storage.characters import Character, Stance
from truestep.sim import Commands, Func, Gate, Move, Spawn, Trait, World

STORED = Path(__file__).parents[1] / "golden/stored"

CHARACTER_1 = Character(
    name="Ærø",
    zone="town.2",
    place=(1_200, 3_400),
    heading_degrees=92.5,
    race=3,
    run_cm_s=500.5,
    walk_cm_s=150.25,
    walking=True,
    speed_percent=120,
    gates_ms={"sleep": 1_500, "private_shop": None},
    debt_cm=70,
    last_number=41,
    stance=Stance(z_cm=900, vz_cm_s=-30, platform=2, beat=77),
)
CHARACTER = msgspec.structs.replace(
    CHARACTER_1, carried={"body_run_sub_s": 25_600}, game=b"\0\xffgold", guest=True
)
ZONE_POINT = Point(Path("recordings/town.2.000007.tsr"), 4_096, 250, 1_700_000_000_000, "00ff")
SAVED_PARTS = {"game": b"\0\xffgold", "players": b"", "monsters": b"timers"}
RESIDENTS = [
    Resident(1, "Ærø", True, b"\0\xffgold", Destination("town.2", (1_200, 3_400))),
    Resident(2, "bo", destination=Destination("cave", None)),
]
_GROUP = "Group pack\n{\n Vnum 7\n Leader wolf 101\n 1 wolf 101\n 2 wolf 101\n}\n"
PASSWORDS = {"Ada": "open sesame", "bo": "blocked-one"}

_MEMBER = Member(host="a.example", port=13_500, ports={"websocket": 13_501}, offers=("town.2",))
CLUSTER_RECORDS = {
    "roster": Roster(members={"m1": _MEMBER}, zones={"town.2": "m1"}, ticket_key=b"\0\xffkey"),
    "lease": LeaseRecord(duration_s=2.5, revoked=True),
    "character": CharacterRecord(character=CHARACTER_1, holder="m1", serial=9),
    "login_key": LoginKeyRecord(key=7, login="Ada", address="192.0.2.1", until_s=1.9e9),
}
_PASSWORD = Password("Ada", "$argon2id$hash", 1_700_000_000)
CLUSTER_ACCOUNTS = {
    "accounts": InUseRecord(in_use=True),
    "account": AccountRecord(passwords=(_PASSWORD,), blocked=True, managed=True, imported=("0f",)),
}

GAME_VALUES = {
    "plain": [None, True, -1, 1.5, "é", b"\xff"],
    "tuple": (1, (2,)),
    "sets": [{1}, frozenset({2})],
    "big": 2**80,
    7: "a number as a key",
}
GUARD = Spec(
    "guard",
    {"watch": State(on={"tire": "rest"}), "rest": State(after=(50, "watch"))},
    data={"shifts": 0},
)


def ring(actor, times):
    actor.data["rung"] = times


def game_rules(game):
    game.machines.define(GUARD)
    game.task(ring)


def game_after_two_ticks(ground):
    """A saved game needs the world that it was saved with, which this makes anew each time."""
    game = Game(World(ground), game_rules)
    guard = game.spawn(1_000, 1_000, kind=Kind.NPC, name="Guard")
    passer = game.spawn(1_500, 1_000, name="Passer")
    game.step()
    passer.remove()
    game.step()
    return game, guard, passer


def game_with_everything(ground):
    game, guard, passer = game_after_two_ticks(ground)
    game.data.update(values=GAME_VALUES, guard=guard, gone=passer)
    game.data["timer"] = game.after(3, ring, guard, 2)
    guard.data["rank"] = 4
    guard.attach(GUARD).send("tire")
    guard.machine.data["shifts"] = 6
    game.areas.add("yard", Box(0, 0, 2_000, 2_000, z=(-500, 500)), Kind.NPC)
    game.areas.add("aura", Circle(0, 0, 300), around=guard)
    game.random.seed(5)
    guard.set_speed(150)
    game.data["unborn"] = game.spawn(1_800, 1_000, name="Unborn")
    return game


def character_with_everything(ground):
    """The game's part, of version 3 at 25 Hz, of a player who has left."""
    game = Game(World(ground), game_rules)
    game.version = 3
    ada, bo = (game.spawn(1_000, 1_000, kind=Kind.PLAYER, name=name) for name in ("Ada", "Bo"))
    game.step()
    timer = game.every(9, ring, ada, 2, owner=ada, name="bell")
    ada.character.update(values=GAME_VALUES, me=ada, friend=bo, timer=timer)
    ada.set_speed(120)
    ada.set_speed(50, 30, name="mud")
    ada.set_speed(200, name="boots")
    game.step()
    ada.remove()
    game.step()
    return game._away["Ada"]


def world_with_residents(ground):
    world, commands = World(ground), Commands()
    for resident in RESIDENTS:
        spawn = Spawn(kind=Kind.PLAYER, name="renamed", traits=Trait.CLIENT)
        commands.spawn(resident.actor, 1_000, 1_000, spawn)
    world.step(commands)
    return world


def zone_with_a_slain_leader(folder):
    """Its pack's two followers remain, and the next pack is due 25 ticks after the second."""
    folder = write_map(folder)
    (folder / "group.txt").write_text(_GROUP)
    (folder / "regen.txt").write_text("g 20 10 3 3 0 0 1s 100 1 7\n")
    stage = Stage(load_map(folder))
    stage.zone.add_plugin(Monsters())
    stage.tick()
    stage.commands.remove(stage.world.ids()[0])
    stage.tick()
    return stage.zone


def machines_in_use():
    registry = Registry()
    machine = registry.create(GUARD, {"shifts": 6}, name="north", owner=12)
    machine.send("tire")
    registry.update(20)
    return registry


def traced_commands():
    """The commands of two ticks."""
    first, second = Commands(10), Commands(50)
    first.spawn(1, 38_000, 38_000, Spawn(kind=Kind.PLAYER, name="Ærø", traits=Trait.CLIENT))
    second.packet(1, Move(Func.MOVE, 18, 38_100, 38_000, 45, 1, 38_010, 38_000))
    second.set_speed(1, 150)
    second.apply_gate(1, Gate.SLEEP, 25)
    second.knock_back(1, 200, -100, 10)
    second.remove(1)
    return first, second
