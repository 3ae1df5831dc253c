"""Hashes of what a recording's own hashes leave out: compiled terrain, events, views, prediction
and population. `tests/golden/record.py` stores them for each rules version.

Only values are hashed, never a name or a path. So when code is renamed, follow it here, and the
stored hashes stay as they are.
"""

import enum
import json
import operator
import random
import tempfile
from pathlib import Path

import numpy as np
import xxhash

from truestep.maps import StreamedTerrain, load_map, load_packed_map
from truestep.maps.chunks import encode_chunk
from truestep.maps.formats.spawn_files import read_spawn_files
from truestep.replay import Replayer
from truestep.sim import (
    GAITS,
    Commands,
    Func,
    Gate,
    Kind,
    Model,
    Move,
    Platform,
    Rules,
    Spawn,
    Temper,
    Trait,
    World,
)
from truestep.sim.ids import Ids
from truestep.sim.npc.population import Population
from truestep.sim.npc.species import MonsterTable
from truestep.sim.platformer.prediction import Predictor
from truestep.sim.platformer.views import (
    body_words,
    platform_boxes,
    platform_rows,
    put_platforms,
    ride,
)

GOLDEN = Path(__file__).parents[1] / "golden"
MAPS = ("yard", "both-grids", "server-grid", "ruin", "rock", "slopes", "border")
SAMPLES = (
    *(f"client/maps/metin2_map_{name}" for name in ("a1", "c1", "pvp_duel")),
    *(f"server/map/metin2_map_{name}" for name in ("a1", "a3", "c1", "WL_01", "pvp_duel")),
)
_YARD = 24_300, 23_500

# The members that each record had when it was first pinned. Later releases may add more.
_MEMBERS = {
    "Spawned": "actor x y",
    "Removed": "actor x y debt_cm",
    "Arrived": "actor x y blocked",
    "Changed": "actor x y number cause speed_cm_s gates reason measured limit places",
    "Refused": "actor x y reason rule measured limit track_x track_y command clock_ahead_ms"
    " is_violation unit",
    "Fought": "actor x y func arg heading_degrees",
    "NoWay": "actor x y gave_up",
    "Aggroed": "actor x y target",
    "Leashed": "actor x y",
    "ActorView": "id serial name kind race radius_cm x y z heading_degrees goal gait.run.speed_cm_s"
    " gait.walk.speed_cm_s walking speed_percent speed_cm_s gates state state_ticks track body",
    "TrackView": "x y traits distance_cm credit_cm lateness_ms change_number corrections"
    " violations",
    "BodyView": "beat velocity speed_cm_s grounded surface state yaw_degrees target_yaw_degrees"
    " checks grip_percent platform",
}
_TERRAIN_ARRAYS = operator.attrgetter(
    *("slots", "marks", "water_levels"),
    *(f"{at}.{part}" for at in ("floors", "shapes", "barriers") for part in ("blocks", "words")),
)


def _plain(value):
    if members := _MEMBERS.get(type(value).__name__):
        value = operator.attrgetter(*members.split())(value)
    if isinstance(value, dict):
        value = sorted(value.items())
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, np.ndarray):
        value = value.astype("<i8").tobytes()
    if isinstance(value, bytes):
        return xxhash.xxh3_64_hexdigest(value)
    return int(value) if isinstance(value, enum.Enum | np.integer | np.bool_ | bool) else value


def digest(values):
    return xxhash.xxh3_64_hexdigest(json.dumps(_plain(list(values))).encode())


def corpus_folder(version):
    return GOLDEN / "corpus" / f"rules-{version}"


def stored(version, file="pins.json"):
    return json.loads((corpus_folder(version) / file).read_text())


def golden_map(name):
    return load_packed_map((GOLDEN / "maps" / f"{name}.tsmp").read_bytes())


def terrain(game_map, version):
    game_map = game_map.for_rules(version)
    chunks = [(x, y) for y in range(game_map.rows) for x in range(game_map.columns)]
    grids = game_map.terrain, game_map.monster_terrain
    return {
        "sources": game_map.digest,
        "blobs": digest(game_map.chunk_blob(*chunk) for chunk in chunks),
        "monster_blobs": digest(encode_chunk(grids[1], *chunk) for chunk in chunks),
        "index": digest(np.asarray(array) for grid in grids for array in _TERRAIN_ARRAYS(grid)),
        "spawns": digest([game_map.spawn_cm, game_map.empire_spawns_cm]),
    }


def sample(samples, name, version):
    assets = [samples / "client/assets"] if name.startswith("client") else []
    with load_map(samples / name, assets=assets) as game_map:
        return terrain(game_map, version)


def replayed(path):
    """Every event of a recording, and a view of every actor on each 25th tick."""
    events, views = [], []
    with Replayer(path) as replayer:
        for tick in iter(replayer.step, None):
            assert replayer.in_sync, f"{path.name} differs from tick {tick.number} on"
            events += tick.events
            if tick.number % 25 == 0:
                views += map(replayer.world.actor, replayer.world.ids())
    return {"events": digest(events), "views": digest(views)}


def _orders(version):
    """The row that each way of giving a command makes."""
    commands = Commands(40)
    looks = Spawn(kind=Kind.NPC, name="Ærø", heading_degrees=33.3, race=5, radius_cm=70)
    lift = Platform(at=(1, 2, 3.5), route=(400, 0, 100), pause_ms=80, phase_ms=9, grip_percent=40)
    commands.spawn(1, 10.9, 20, looks)
    commands.packet(1, Move(Func.MOVE, 18, 30, 40, 50, 6, 31, 41, 2))
    commands.acknowledge(1, 3)
    commands.resume(1, Trait.CLIENT)
    commands.set_temper(1, Temper.CALM)
    commands.follow(1, 2)
    commands.face(1, -10)
    commands.set_speed(1, 150)
    commands.set_walking(1, True)
    commands.set_model(1, Model.PLATFORMER)
    commands.steer(1, 0.3333, -1, jump=True)
    commands.add_platform(1, lift)
    commands.remove_platform(1)
    for gait in ("warrior", "assassin", "sura", "shaman", "rider"):
        commands.set_gait(1, GAITS[gait])
    for order in (commands.remove, commands.resync, commands.halt):
        order(1)
    for order in (commands.go, commands.teleport, commands.knock_back, commands.grant):
        order(1, 7.5, 8)
    for order in (commands.launch, commands.place):
        order(1, -7.5, 8, 9)
    for order in (commands.apply_gate, commands.clear_gate):
        order(1, Gate.parse("knock down"))
    yield commands.take()


def _prediction(version):
    """A pilot on streamed terrain, whom the server's placements reach five ticks late."""
    game_map, dice = golden_map("yard").for_rules(version), random.Random(1)
    world, commands = World(game_map, Rules(version=version)), Commands()
    ground = StreamedTerrain(game_map.columns, game_map.rows)
    for chunk in ((0, 0), (1, 0), (0, 1)):
        ground.add(*chunk, world.ground.chunk_blob(*chunk))
    pilot, late = Predictor(ground.terrain, world.rules), {}
    commands.spawn(1, *_YARD, Spawn(kind=Kind.PLAYER, traits=Trait.ACKS | Trait.INPUTS))
    commands.set_model(1, Model.PLATFORMER)
    commands.add_platform(1, Platform(at=(*_YARD, 20), route=(300, 0, 50)), 0)
    for beat in range(1, 200):
        tick = world.step(commands)
        commands.arrival_ms = world.now_ms
        late[beat + 5] = [
            (e, body_words(world.state, 1)) for e in tick.events if hasattr(e, "cause")
        ]
        put_platforms(pilot.platforms, platform_rows(world.state.platforms))
        for change, words in late.pop(beat, ()):
            if change.places:
                pilot.take_placement(change.number, words, [(_YARD[0] + 400, _YARD[1], 100)])
            else:
                pilot.take_change(change.number, change.speed_sub_s, change.gates, words)
        if beat % 20 == 1:
            stick = (0, 0) if beat % 60 == 1 else (2 * dice.random() - 1, 2 * dice.random() - 1)
        if beat > 180:
            pilot.rest_until(beat)
        for item in pilot.advance(beat, stick, jump=beat % 33 == 0) if beat > 5 else ():
            commands.input(1, item)
            yield item
        if beat % 50 == 30:
            commands.launch(1, 100, -100, 400)
        elif beat % 50 == 45:
            commands.set_speed(1, beat)
        yield pilot.position, pilot.view(), platform_boxes(pilot.platforms, beat), world.hash()
        yield [ride(pilot.platforms, number, (*_YARD, 20), (beat, beat + 3)) for number in (1, 2)]


_SPAWN_FILES = {
    "regen.txt": "m 240 240 10 10 0 0 1s 100 3 101\nga 230 250 8 8 0 0 2s 100 2 1\n"
    "r 250 230 9 9 0 0 1s 100 2 7\ng 240 240 5 5 0 0 1s 100 1 99\ne 240 240 3 3 0\n"
    "s 0 0 0 0 0 0 1s 100 2 102\nm 400 400 2 2 0 0 1s 100 1 101\nm 240 240 1 1 0 0 0s 100 1 101\n"
    "not a record\n",
    "npc.txt": "m 222 237 0 0 0 3 1s 100 1 9001\nm 245 236 0 0 0 0 1s 100 1 9002\n",
    "stone.txt": "m 260 240 4 4 0 0 1s 100 2 8001\n",
    "group.txt": "Group a\n{\nVnum 1\nLeader a 101\n1 b 102\n2 c 103\n}\n"
    "Group b\n{\nVnum 2\nLeader c 103\n1 d 104\n}\n",
    "group_group.txt": "Group c\n{\nVnum 7\n1 1 1\n2 2 1\n}\n",
    "table.csv": "vnum,name,type,speed,radius,motion\n101,Wild  Dog,monster,420,60,\n"
    "103,Post,,0,,\n104,Hare,,,,hare\n9002,Gate,door,,150,\n",
    "hare/run.msa": "ScriptType MotionData\nMotionDuration 0.5\nAccumulation 0 -260 0\n",
}


class _FirstIds(Ids):
    """Ids are no part of the rules, but they show in hashes. In the first release, a restored
    world gave a freed one out again at once."""

    def release(self, actor, tick):
        if actor < self._fresh:
            super().release(actor, tick)
        self._taken.discard(actor)


def _population(version):
    """Spawning, respawning, and taking over a restored world."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "hare").mkdir()
        for name, text in _SPAWN_FILES.items():
            Path(scratch, name).write_text(text)
        files = read_spawn_files(Path(scratch))
        table = MonsterTable.read(Path(scratch, "table.csv"))
    game_map = golden_map("both-grids").for_rules(version)
    world, commands = World(game_map, Rules(version=version, seed=3)), Commands()
    for _ in range(2):
        population = Population(world, files, table)
        yield population.populate(commands), len(population.warnings)
        for number in range(90):
            tick = world.step(commands)
            population.respawn(tick, commands)
            if number % 8 == 1:
                commands.remove(world.ids()[number % len(world.ids())])
            yield tick.commands, world.hash()
        commands.take()
        before, world = world, World(world.ground, world.rules)
        yield len(list(world.differences(before))) > 0
        world.restore(before.snapshot())
        world._ids = _FirstIds(world.ids())
        commands.spawn(world.new_id(), *_YARD, Spawn(race=8001, kind=Kind.STONE))
        world.step(commands)


SCRIPTS = {"orders": _orders, "prediction": _prediction, "population": _population}


def observe_all(version):
    recordings = sorted(corpus_folder(version).glob("*.tsr"))
    return {
        "terrain": {name: terrain(golden_map(name), version) for name in MAPS},
        "recordings": {path.stem: replayed(path) for path in recordings},
        "scripts": {name: digest(script(version)) for name, script in SCRIPTS.items()},
    }
