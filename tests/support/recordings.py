"""A short, eventful scene on the demo world, and ways to tamper with its recording."""

import dataclasses
import functools
import io
import itertools
import json
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import msgspec
import numpy as np

from truestep.cli.app import main
from truestep.kernel.intmath import SUB
from truestep.maps import load_map
from truestep.replay import Recorder, Recording, RecordSettings
from truestep.replay.format.blocks import Block, Snapshot
from truestep.replay.format.framing import HEAD_BYTES, SIGNATURE, RecordKind, parse_head
from truestep.replay.format.writer import FileWriter
from truestep.replay.tools.roster import FIRST_ARGUMENT, argument_names
from truestep.sim import (
    GAITS,
    Commands,
    Func,
    Gate,
    Kind,
    Model,
    Move,
    Platform,
    Spawn,
    Trait,
    World,
)
from truestep.sim.codes import ABSENT, CommandKind, EventKind
from truestep.sim.platformer.prediction import Predictor
from truestep.sim.platformer.views import body_words

TICKS = 300
SNAPSHOT_TICKS = 50
START_UTC_MS = 1_900_000_000_000  # 2030-03-17 17:46:40 UTC
NAMES = ("honest", "speeder", "ghost", "sleeper", "clock", "laggard", "liar", '=Ærø,"x"', "puppet")
PILOTS = ("jumper", "flyer")
_OTHERS = ("wolf", "cub", "door", "late", "frog")
IDS = {name: at for at, name in enumerate((*NAMES, *PILOTS, *_OTHERS), 1)}
_LANE_CM = 1_500
_EXACT = Trait.CLIENT | Trait.ACKS | Trait.EXACT


@functools.cache
def demo_map():
    return load_map()


@functools.cache
def _places(game_map):
    """The west end of an open lane, and two open points with a wall between them."""
    x, y = game_map.spawn_cm
    offsets = sorted(
        itertools.product(range(-12_000, 12_000, 200), repeat=2),
        key=lambda offset: offset[0] ** 2 + offset[1] ** 2,
    )
    points = [(x + dx, y + dy) for dx, dy in offsets]
    lane = next(p for p in points if game_map.can_walk(p, (p[0] + _LANE_CM, p[1])))
    for near in points:
        far = near[0], near[1] + 400
        free = not (game_map.blocked(*near) or game_map.blocked(*far))
        if free and all(
            game_map.blocked(near[0] + d, near[1] + 200) for d in (-600, -300, 0, 300, 600)
        ):
            return lane, near, far
    raise AssertionError("the map has no wall near its spawn")


class Scene:
    """Honest players of both models, a cheater for each refusal, monsters, and every command."""

    def __init__(self, rules=None, game_map=None):
        self.world = World(game_map or demo_map(), rules)
        self._places = _places(self.world.ground)
        self._pilots = {}
        self.commands = Commands()
        self.ids = IDS

    def step(self):
        number = self.world.tick + 1
        self.commands.arrival_ms = self.world.now_ms + 7 * number % 40
        if number == 1:
            self._spawn()
        elif number % 8 == 0:
            self._send_packets(number)
        self._send_inputs(number)
        self._act(number)
        stall_ms = 500 if number == 270 else 0
        tick = self.world.step(self.commands, self.world.now_ms + 40 + stall_ms)
        self._tell_pilots(tick)
        return tick

    def _tell_pilots(self, tick):
        for name in PILOTS:
            for change in tick.events_of(EventKind.CHANGED):
                if change.actor == IDS[name] and (body := body_words(self.world.state, IDS[name])):
                    if name not in self._pilots:
                        self._pilots[name] = Predictor(self.world.ground.terrain, self.world.rules)
                    self._pilots[name].take_placement(change.number, body)

    def _send_inputs(self, number):
        """Both run to and fro and jump, and one of them once claims to be 3 m higher."""
        stick = (0.5 if number // 30 % 2 == 0 else -0.5, 0)
        for name, pilot in self._pilots.items() if number <= 180 else ():
            for item in pilot.advance(number, stick, jump=number % 45 == 0):
                rise_sub = 300 * SUB * ((name, number) == ("flyer", 133))
                self.commands.input(IDS[name], item._replace(z_sub=item.z_sub + rise_sub))

    def _spawn(self):
        (x, y), wall, _ = self._places
        for name in NAMES:
            traits = _EXACT if name in ("honest", "liar", "puppet") else Trait.CLIENT
            place = wall if name == "ghost" else (x, y)
            self.commands.spawn(
                self.ids[name], *place, Spawn(kind=Kind.PLAYER, name=name, traits=traits)
            )
        for name in PILOTS:
            spawn = Spawn(kind=Kind.PLAYER, name=name, traits=_EXACT | Trait.INPUTS)
            self.commands.spawn(self.ids[name], x, y, spawn)
            self.commands.set_model(self.ids[name], Model.PLATFORMER)
        self.commands.spawn(self.ids["frog"], x + 900, y, Spawn(race=103))
        self.commands.set_model(self.ids["frog"], Model.PLATFORMER)
        self.commands.spawn(self.ids["wolf"], x + 300, y, Spawn(race=101))
        self.commands.spawn(self.ids["cub"], x + 600, y, Spawn(race=102))
        self.commands.spawn(self.ids["door"], x, y + 3_000, Spawn(kind=Kind.DOOR, radius_cm=150))

    def _pacing(self, name, along_cm, stamp_ms, ack=ABSENT):
        """A report from a player who has run this far, up and down the lane."""
        (x, y), *_ = self._places
        x += _LANE_CM - abs(along_cm % (2 * _LANE_CM) - _LANE_CM)
        if ack == ABSENT:
            move = Move(Func.WAIT, 18, x, y, stamp_ms)
        else:
            move = Move(Func.MOVE, 18, x + 100, y, stamp_ms, ack, x, y)
        self.commands.packet(self.ids[name], move)

    def _send_packets(self, number):
        now_ms, ids = self.commands.arrival_ms, self.ids
        run_cm = number * 17
        self._pacing("honest", run_cm, now_ms - 30, ack=1)
        if number % 40 == 0:  # a duplicate within one tick
            self._pacing("honest", run_cm, now_ms - 30, ack=1)
        self._pacing("speeder", run_cm + max(0, number - 100) * 40, now_ms)
        self._pacing("sleeper", run_cm, now_ms)
        self._pacing("clock", 0, now_ms + max(0, number - 50) * 40)
        self._pacing("liar", 0, now_ms, ack=900 if number == 160 else 1)
        self._pacing(NAMES[7], run_cm if number < 200 else 0, now_ms)
        if number <= 64:
            self._pacing("laggard", run_cm, now_ms)
        elif number == 248:  # seven seconds of packets at once
            for late in range(72, 249, 8):
                self._pacing("laggard", late * 17, late * 40 - 30)
        _, near, far = self._places
        self.commands.packet(
            ids["ghost"], Move(Func.WAIT, 0, *(far if number == 120 else near), now_ms)
        )

    def _act(self, number):
        commands, (x, y) = self.commands, self._places[0]
        puppet, wolf, cub = self.ids["puppet"], self.ids["wolf"], self.ids["cub"]
        frog, raised = self.ids["frog"], self.world.ground.height(x, y) + 600
        lift = Platform(at=(x, y, raised), route=(400, 0, 100))
        late = Spawn(kind=Kind.PLAYER, name="late", traits=Trait.CLIENT)
        script = {
            5: lambda: commands.acknowledge(puppet, 1),
            9: lambda: commands.packet(puppet, Move(Func.ATTACK, 0, x, y, 300, 1)),
            10: lambda: commands.go(wolf, x + 1_400, y),
            11: lambda: commands.follow(cub, wolf, 300, 100),
            12: lambda: commands.add_platform(1, lift, 0),
            15: lambda: commands.steer(frog, 0, 1, jump=True),
            30: lambda: commands.halt(wolf),
            31: lambda: commands.face(wolf, 45),
            35: lambda: commands.add(CommandKind.SET_TEMPER, wolf, 1),
            40: lambda: commands.set_speed(puppet, 150),
            45: lambda: commands.set_gait(puppet, GAITS["rider"]),
            55: lambda: commands.set_walking(puppet, True),
            60: lambda: commands.apply_gate(self.ids["sleeper"], Gate.SLEEP, 125),
            65: lambda: commands.teleport(puppet, x + 500, y),
            70: lambda: commands.knock_back(puppet, 200, 0, 10),
            85: lambda: commands.apply_gate(puppet, Gate.PRIVATE_SHOP),
            90: lambda: commands.launch(frog, 300, -200, 700),
            110: lambda: commands.clear_gate(puppet, Gate.PRIVATE_SHOP),
            115: lambda: commands.grant(puppet, 500, 2_000),
            125: lambda: commands.resync(puppet),
            130: lambda: commands.resume(puppet, Trait.CLIENT),
            140: lambda: commands.spawn(self.ids["late"], x, y, late),
            141: lambda: commands.steer(frog, 0, 0),
            142: lambda: commands.place(frog, x + 200, y, raised + 150),
            143: lambda: commands.add(CommandKind.RESTORE_BODY, frog, 40, 0, 1),
            180: lambda: commands.remove(puppet),
            181: lambda: commands.halt(puppet),
            190: lambda: commands.extend(np.array([[99, wolf, 2**62, -(2**63), *range(8)]])),
            200: self._remaining_kinds,
            230: lambda: commands.remove_platform(1, 0),
        }
        script.get(number, lambda: None)()

    def _remaining_kinds(self):
        """Any row is safe, so a kind that the script does not know is still played."""
        for kind in CommandKind:
            if kind > CommandKind.FOLLOW and not 40 <= kind <= CommandKind.RESTORE_BODY:
                for name in ("late", "cub"):
                    self.commands.add(kind, self.ids[name], 1, 1)


def start_recorder(path, scene, **options):
    """A recorder whose time of day follows the scene's clock, so that its file is reproducible."""
    settings = {"snapshot_seconds": SNAPSHOT_TICKS / 25} | options.pop("settings", {})
    return Recorder(
        path,
        scene.world,
        scene.world.ground,
        settings=RecordSettings(**settings),
        utc_ms=lambda: START_UTC_MS + scene.world.now_ms,
        **options,
    )


def record_scene(path, rules=None, ticks=TICKS, game_map=None, **options):
    """Record the scene. Returns each tick with the world's hash after it."""
    scene, played = Scene(rules, game_map), []
    with start_recorder(path, scene, **options) as recorder:
        for _ in range(ticks):
            tick = scene.step()
            recorder.record(tick)
            played.append((tick, scene.world.hash()))
            if tick.number == 180:
                recorder.note("drop", {"actor": scene.ids["puppet"], "reason": "timeout"})
    assert recorder.error is None
    return played


def rewrite(source, target, tick=None, snapshot=None, header=None):
    """Copy a recording through functions that change its parts, with every checksum made good."""
    tick, snapshot, header = (change or (lambda same: same) for change in (tick, snapshot, header))
    with Recording(source) as recording:
        first, *rest = (
            snapshot(record) if isinstance(record, Snapshot) else record
            for record in recording.records()
        )
        writer = FileWriter(target, header(recording.header), recording.packed_map(), first)
    for record in rest:
        if isinstance(record, Block):
            record = dataclasses.replace(record, ticks=[tick(one) for one in record.ticks])
        writer.add(record)
    writer.close()
    return target


def heads_of(data):
    """Each record's offset and head."""
    offset = len(SIGNATURE)
    while offset < len(data):
        head = parse_head(data[offset : offset + HEAD_BYTES])
        yield offset, head
        offset += HEAD_BYTES + head.size


def with_damage(source, target, tick):
    """A copy in which the block that ends on a tick fails its checksum."""
    data = bytearray(source.read_bytes())
    blocks = ((at, head) for at, head in heads_of(data) if head.kind == RecordKind.BLOCK)
    data[next(at for at, head in blocks if head.tick == tick) + HEAD_BYTES] ^= 1
    target.write_bytes(data)
    return target


def with_changed_command(source, target, number, actor, argument, by):
    """A copy in which an argument of an actor's first command of a tick is larger by some."""

    def change(tick):
        if tick.number != number:
            return tick
        commands = tick.commands.copy()
        row = commands[commands[:, 1].tolist().index(actor)]
        row[FIRST_ARGUMENT + argument_names(row[0]).index(argument)] += by
        return tick._replace(commands=commands)

    return rewrite(source, target, tick=change)


def with_changed_header(source, target, **changes):
    return rewrite(source, target, header=lambda old: msgspec.structs.replace(old, **changes))


def with_changed_rules(source, target, **changes):
    with Recording(source) as recording:
        return with_changed_header(source, target, rules=recording.header.rules | changes)


def record_with_changed_field(path, number, name):
    """Record a server whose memory goes wrong: before a tick, an actor's race rises by one."""
    scene = Scene()
    with start_recorder(path, scene) as recorder:
        for _ in range(TICKS):
            if scene.world.tick + 1 == number:
                scene.world.state.actors.race[scene.ids[name]] += 1
            recorder.record(scene.step())
    return path


def replay(*arguments):
    """Run `truestep replay` in this process. Returns its status, its output and its errors."""
    out, errors = io.StringIO(), io.StringIO()
    argv = ["truestep", "replay", *map(str, arguments)]
    with mock.patch("sys.argv", argv), redirect_stdout(out), redirect_stderr(errors):
        try:
            main()
        except SystemExit as stop:
            return stop.code or 0, out.getvalue(), errors.getvalue()
    raise AssertionError("the command gave no status")


def replay_json(*arguments, status=0):
    code, out, errors = replay(*arguments, "--json")
    assert code == status, out + errors
    return json.loads(out)


def refusal_of(*arguments):
    """The message with which a command turns its input down."""
    code, out, errors = replay(*arguments)
    assert (code, out) == (2, ""), errors
    return errors
