"""Makes the test vectors in sdk/vectors from the Python code. Run it to rewrite them."""

import base64
import dataclasses
import json
import random
import tempfile
import zlib
from pathlib import Path

import msgspec
import numpy as np
import xxhash
from body_vectors import bodies
from scenes import ball, crate, deck, pillar, thing, wall, write_scene
from wires import Stage

from truestep.client import Key
from truestep.client.body import Body, set_solids
from truestep.client.clock import ServerClock
from truestep.client.keyboard import CAMERA_BITS, follow_camera, key_direction
from truestep.client.sending import Progress
from truestep.kernel.intmath import SUB, TURN
from truestep.maps import load_map
from truestep.maps.formats import writers
from truestep.protocol import Seen, apply_records, encode
from truestep.protocol import messages as m
from truestep.sim import Func, Gate, Kind, Model, Move, Rules, Spawn, Trait
from truestep.sim.status.gates import GATE_TABLE

FOLDER = Path(__file__).parents[2] / "sdk/vectors"
MIDDLE = 25_600, 2_500
"""Of the yard, which lies across the border of two chunks."""
SOLIDS = [[24_300, 3_300, 150], [26_500, 1_500, 320]]
_STRIDES_MAX = 24

CLIENT_MESSAGES = [
    m.Hello(1, ["acks", "exact", "terrain"], "tøken"),
    m.Move(1, 0, 18, 1_300, 1_000, 5_000, 1, 1_000, 1_000),
    m.Move(0, 0, 71, 70_000, -40, 2**32 - 1),
    m.Ack(65_535),
    m.Join("Ærø", "town.2", (500, 70_000)),
    m.Leave(),
    m.Ping(3_000_000_000),
    m.ChunkRequest(1, 2, 8_192),
    m.StatsRequest(True),
    m.GameMessage("say", {"text": "şa" * 20, "to": [1, -200, None, True, 0.1], "raw": b"\0\xff"}),
    m.Checksum(2**32 - 2, 3, 5_000, True),
    m.PredictedState([1, -(2**40), 2**40]),
    m.Input(125, -127, 64, 1, 2, 256_128, 256_128, -512),
]
SERVER_MESSAGES = [
    m.Welcome(1, "truestep", ["load-test"], 45_000),
    m.Joined(7, "Ærø", "main", "demo", 3, 3, 100, 409_600, 896_000, 25, 5_500, 2**32 - 40, 2),
    m.Change(1, 2, 1_000, 1_000, 115_200, 0),
    m.Change(65_535, 6, 1_135, 1_000, 115_200, 1 << Gate.SLEEP, 3, 8_000, 2_100),
    m.View(5_480, bytes.fromhex("020020")),
    m.Pong(70_000, 5_010, 5_040),
    m.ChunkOffer(1, 2, bytes(range(16))),
    m.ChunkPart(1, 2, 8_192, 8_492, bytes(300)),
    m.ChunkDrop(1, 2),
    m.Stats({"tick_hz": 24.9}),
    m.Bye("refused", "a name is at most 32 bytes"),
    m.Pace(True, 20),
    m.Redirect("127.0.0.1", 13_600, "desert", "ticket", {"websocket": 13_601}),
    m.Desync(12_345),
    m.Physics(2**33, Rules().platformer),
    m.Platforms([[1, -2, 300]]),
    m.GameMessage("notice", "Welcome"),
    m.GameMessage("emote", "wave", 2),
    m.Props([(2, {"hp": 42, "buff": None}), (None, {"rain": [True, 0.5]})]),
]


def _plain(value):
    if isinstance(value, bytes):
        return {"hex": value.hex()}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value


def frames():
    def case(message):
        frame = encode(message)
        fields = msgspec.msgpack.decode(frame[4:])
        return {"name": type(message).__name__, "array": fields, "frame": frame.hex()}

    return {"client": [*map(case, CLIENT_MESSAGES)], "server": [*map(case, SERVER_MESSAGES)]}


def views(game_map):
    """What a server shows a player of actors that do everything that has a record."""
    stage = Stage(game_map)
    x, y = 65_400, 9_000  # a wolf crosses 65,536, where the short records run out of bits
    peer, commands = stage.join("ada", (x, y)), stage.commands
    wolf, hare, fighter, stone = (stage.world.new_id() for _ in range(4))
    commands.spawn(wolf, x, y, Spawn(name="Ærø", race=101))
    commands.spawn(hare, x, y)
    commands.spawn(fighter, x, y, Spawn(kind=Kind.PLAYER, traits=Trait.CLIENT))
    commands.spawn(stone, x, y + 900, Spawn(kind=Kind.STONE, radius_cm=120))
    commands.set_model(hare, Model.PLATFORMER)
    script = {
        2: lambda: commands.go(wolf, x - 700, y + 300),
        4: lambda: commands.go(wolf, x - 700, y + 300),
        5: lambda: commands.steer(hare, -0.5, 0.3, jump=True),
        6: lambda: commands.packet(fighter, Move(Func.ATTACK, 9, x, y, stage.world.now_ms)),
        8: lambda: commands.set_speed(wolf, 260),
        9: lambda: commands.go(wolf, x + 900, y - 300),
        12: lambda: commands.apply_gate(wolf, Gate.PARALYSIS, 3),
        14: lambda: commands.remove(fighter),
        22: lambda: commands.go(wolf, x + 800, y),
        24: lambda: commands.halt(wolf),
    }
    for tick in range(28):
        script.get(tick, lambda: None)()
        stage.tick()
    known, steps = {}, []
    for view in peer.all(m.View):
        kinds = [kind.name for kind, _ in apply_records(known, view.time_ms, view.records)]
        actors = [
            dataclasses.asdict(seen) | {"after_100_ms": seen.position_at(view.time_ms + 100)}
            for seen in known.values()
        ]
        steps.append({"time_ms": view.time_ms, "records": view.records.hex()})
        steps[-1] |= {"kinds": kinds, "actors": actors}
    return {"views": steps}


def yard(folder):
    """Hills, a pond under a deck, walls of cells, and every kind of object."""
    rows, columns = np.indices((26, 153))
    heights = 400 + (rows * 37 + columns * 53) % 190 * (columns > 110)
    cells = np.zeros((50, 280), np.uint8)
    cells[8, 240:262] = cells[8:16, 240] = cells[40:44, 268:272] = 1
    cells[range(30, 38), range(250, 258)] = 1  # they touch at their corners only
    cells[20:24, 236:240] = 4
    x, y = MIDDLE
    things = [
        thing(x - 900, y, wall(900, high=900), roll=30),
        thing(x, y - 700, wall(1_200, high=900)),
        thing(x + 700, y + 300, crate(250, 120, high=900), roll=70),
        thing(x - 200, y + 100, pillar(130, high=900)),
        thing(x + 1_300, y - 300, ball(260, 300)),
        thing(x - 1_500, y - 600, wall(604, high=900)),  # two walls whose ends overshoot
        thing(x - 1_200, y - 300, wall(604, high=900), roll=90),
        thing(x + 100, y + 1_700, floor=deck(1_800, 700, 260, 520), roll=10),
    ]
    path = write_scene(folder, things, 3, 1, cells=cells, heights=heights)
    pond = np.full((128, 128), 255)
    pond[18:24, :6], pond[2:5, 3:8] = 0, 1
    (path / "001000/water.wtr").write_bytes(writers.water_file(pond, [560, 450]))
    return load_map(path)


def fine_grid(folder):
    """A server's map, which has cells of 50 cm."""
    cells = np.zeros((512, 512), np.uint32)
    cells[:4, :4] = np.array([0, 1, 2, 4, 0x80, 0xC0, 0x40, 0x81] * 2).reshape(4, 4)
    files = {
        "Setting.txt": writers.setting_file(1, 1),
        "server_attr": writers.server_attr_file(cells),
    }
    writers.write_files(folder / "fine", files.items())
    return load_map(folder / "fine")


def _near_middle(dice):
    return [at + dice.randint(-2_200, 2_200) for at in MIDDLE]


def _chunk(game_map, column):
    blob = game_map.chunk_blob(column, 0)
    packed = base64.b64encode(zlib.compress(blob, 9)).decode()
    return {"column": column, "row": 0, "digest": xxhash.xxh3_128_hexdigest(blob), "zlib": packed}


def _probe(game_map, x, y):
    return {
        "at": [x, y],
        "height": game_map.height(x, y),
        "terrain": game_map.height(x, y, terrain_only=True),
        "water": game_map.water_height(x, y),
        "attribute": game_map.attribute(x, y),
        "blocked": game_map.blocked(x, y),
    }


def chunks(game_map, fine):
    dice = random.Random(1)
    points = [*(_near_middle(dice) for _ in range(300)), (25_599, 850), (25_600, 850), (25_600, -1)]
    return {
        "chunks": [_chunk(game_map, 0), _chunk(game_map, 1)],
        "probes": [_probe(game_map, *point) for point in points],
        "fine_chunks": [_chunk(fine, 0)],
        "fine_probes": [_probe(fine, x, y) for x in range(49, 200, 50) for y in (0, 50)],
    }


def _walk(body, start, goal, step_sub):
    body.put(*start)
    actors, trail, progress = body.state.actors, [], Progress.MOVING
    while progress == Progress.MOVING and len(trail) < _STRIDES_MAX:
        progress = body.stride(goal, step_sub)
        trail.append([int(actors.x_sub[1]), int(actors.y_sub[1])])
    return {
        "from": start,
        "to": goal,
        "step_sub": step_sub,
        "trail_sub": trail,
        "end": progress.name,
    }


def sweeps(game_map):
    dice, body, ways, walks = random.Random(2), Body(game_map), [], []
    for number in range(600):
        (x, y), reach = _near_middle(dice), (25, 150, 700)[number % 3]
        dx, dy = dice.randint(-reach, reach), dice.randint(-reach, reach)
        if number % 5 == 0:  # exactly through the corners of cells
            x, y, dy = x - x % 100, y - y % 100, dx
        ways.append([x, y, x + dx, y + dy, game_map.can_walk((x, y), (x + dx, y + dy))])
    stones = (Seen(0, kind=Kind.STONE, x=x, y=y, radius_cm=radius) for x, y, radius in SOLIDS)
    set_solids(body.state, stones)
    walks.append(_walk(body, [24_250, 1_890], [25_000, 2_300], 18 * SUB))  # round the lip
    while len(walks) < 160:
        start = _near_middle(dice)
        goal = [at + dice.randint(-700, 700) for at in start]
        body.put(*goal)
        if not game_map.blocked(*start) and (len(walks) < 8 or not body.in_straight_reach(start)):
            walks.append(_walk(body, start, goal, dice.choice([4_608, 12_119, 51_200])))
    return {"ways": ways, "solids": SOLIDS, "walks": walks}


def clock():
    """A server whose clock wraps and runs 0.1% fast, over a way whose delays vary."""
    dice, start_ms, local_ms = random.Random(3), 2**32 - 20_000, 1_000
    estimate, steps = ServerClock(start_ms, local_ms), []
    for number in range(24):
        estimate.steady = number >= 3
        sent_ms = local_ms + dice.randint(500, 3_000)
        up_ms, wait_ms, down_ms = dice.randint(10, 400), dice.randint(0, 40), dice.randint(10, 400)
        received_ms = start_ms + 300 + (sent_ms + up_ms) * 1_001 // 1_000
        pong = [sent_ms, received_ms % 2**32, (received_ms + wait_ms) % 2**32]
        estimate.measure(m.Pong(*pong), local_ms := sent_ms + up_ms + wait_ms + down_ms)
        steps.append({"steady": estimate.steady, "local_ms": local_ms, "pong": pong})
        steps[-1]["round_trip_ms"] = estimate.round_trip_ms
        steps[-1]["after_400_ms"] = estimate.now_ms(local_ms + 400)
    return {"start": [{"server_ms": start_ms, "local_ms": 1_000}], "pongs": steps}


def controls():
    keys = []
    for held in range(1, 2 * max(Key)):
        direction = key_direction(held)
        camera = follow_camera(TURN // 2 << CAMERA_BITS, direction, 1_000) / (TURN << CAMERA_BITS)
        keys.append({"keys": held, "degrees": direction * 360 / TURN})
        keys[-1]["camera_degrees_s"] = round(camera * 360 - 180)
    gates = [
        {"name": gate.name.lower(), "blocks": rule.blocks.split(), "clears": rule.clears.split()}
        for gate, rule in GATE_TABLE.items()
    ]
    return {"keys": keys, "gates": gates}


def all_vectors(scratch):
    """By file name."""
    game_map = yard(scratch)
    made = {"frames": frames(), "views": views(game_map), "sweeps": sweeps(game_map)}
    made |= {
        "chunks": chunks(game_map, fine_grid(scratch)),
        "clock": clock(),
        "controls": controls(),
        "bodies": bodies(scratch),
    }
    return {f"{name}.json": _plain(lists) for name, lists in made.items()}


def _text(lists):
    """One case on each line."""

    def lines(cases):
        return ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)

    return (
        "{" + ",\n".join(f'"{name}":[\n{lines(cases)}\n]' for name, cases in lists.items()) + "}\n"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, lists in all_vectors(Path(scratch)).items():
            (FOLDER / name).write_text(_text(lists))
