"""Commands: the only way into the simulation, and what recordings hold.

``Commands`` collects one tick's worth, in order. Coordinates are map-local centimetres.
"""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..kernel import I64
from ..kernel.intmath import TURN
from .codes import (
    ABSENT,
    COMMAND_WIDTH,
    FIRST_LAYER,
    FOLLOW_CM_MAX,
    LAYERS,
    LEASH_CM_MAX,
    NAME_BYTES_MAX,
    SIGHT_CM_MAX,
    CommandKind,
    Func,
    Kind,
    Temper,
)
from .looks import LOOK_NUMBER_MAX, Look
from .platformer.body import Input, Model
from .platformer.platforms import PLATFORMS_MAX, Platform
from .platformer.settings import STICK_FULL
from .rules import check_range
from .status.gates import UNTIL_CLEARED, Gate
from .walking.motion import SPEED_PERCENT_MAX, Gait

ARGUMENTS: dict[CommandKind, tuple[str, ...]] = {
    CommandKind.PACKET: ("func", "arg", "rot", "x", "y", "time_ms", "ack", "exact_x", "exact_y"),
    CommandKind.ACK: ("number",),
    CommandKind.SPAWN: (
        *("x", "y", "kind", "traits", "heading", "race", "radius_cm"),
        *("debt_cm", "last_number"),
    ),
    CommandKind.REMOVE: (),
    CommandKind.NAME: ("bytes_0", "bytes_8", "bytes_16", "bytes_24"),
    CommandKind.RESUME: ("traits",),
    CommandKind.GO: ("x", "y"),
    CommandKind.HALT: (),
    CommandKind.FACE: ("heading",),
    CommandKind.TELEPORT: ("x", "y"),
    CommandKind.KNOCK_BACK: ("dx", "dy", "syncing_ticks"),
    CommandKind.SET_SPEED: ("percent",),
    CommandKind.SET_GAIT: ("run_sub_s", "walk_sub_s"),
    CommandKind.SET_WALKING: ("walking",),
    CommandKind.APPLY_GATE: ("gate", "ticks"),
    CommandKind.CLEAR_GATE: ("gate",),
    CommandKind.GRANT: ("distance_cm", "duration_ms"),
    CommandKind.RESYNC: (),
    CommandKind.SET_TEMPER: ("temper",),
    CommandKind.FOLLOW: ("target", "far_cm", "near_cm"),
    CommandKind.SET_RACE: ("race",),
    CommandKind.RESTORE: ("chosen", "spent_ms"),
    CommandKind.WALK: ("x", "y"),
    CommandKind.GUARD: ("sight_cm", "leash_cm", "near_cm", "home_x", "home_y"),
    CommandKind.SET_LOOK: ("part", "number"),
    CommandKind.ACT: ("func", "arg"),
    CommandKind.SET_SIGHT: ("hidden", "layers"),
    CommandKind.SET_MODEL: ("model", "for_login"),
    CommandKind.INPUT: Input._fields,
    CommandKind.STEER: ("stick_x", "stick_y", "jump"),
    CommandKind.LAUNCH: ("vx_cm_s", "vy_cm_s", "vz_cm_s"),
    CommandKind.PLACE: ("x", "y", "z"),
    CommandKind.ADD_PLATFORM: (
        *("platform", "x", "y", "z", "half_x", "half_y", "thickness"),
        *("grip_percent", "notice_ms"),
    ),
    CommandKind.ROUTE_PLATFORM: ("platform", "dx", "dy", "dz", "travel_ms", "pause_ms", "phase_ms"),
    CommandKind.REMOVE_PLATFORM: ("platform", "notice_ms"),
    CommandKind.RESTORE_BODY: ("vx_cm_s", "vy_cm_s", "sliding"),
}
"""The names of each command's arguments, which follow its kind, actor and arrival time."""

_ROW = struct.Struct(f"={COMMAND_WIDTH}q")
_NAME_WORDS = struct.Struct(f"<{NAME_BYTES_MAX // 8}q")
_PADDING = (0,) * COMMAND_WIDTH


def heading_from_degrees(degrees: float) -> int:
    return round(degrees * TURN / 360) % TURN


def heading_to_degrees(heading: int) -> float:
    return heading * 360 / TURN


def encode_name(name: str) -> bytes:
    """A name's bytes. Raises InputError unless it is printable and short enough."""
    if not name.isprintable():
        raise InputError(f"the name {name[:NAME_BYTES_MAX]!r} holds an unprintable character")
    encoded = name.encode()
    if len(encoded) > NAME_BYTES_MAX:
        shown = name[:NAME_BYTES_MAX]
        raise InputError(f"the name {shown!r} is over the limit of {NAME_BYTES_MAX} bytes")
    return encoded


def decode_name(arguments: Sequence[int]) -> str:
    """The name in a NAME command's arguments."""
    packed = _NAME_WORDS.pack(*arguments[: NAME_BYTES_MAX // 8])
    return packed.rstrip(b"\0").decode(errors="replace")


@dataclass(frozen=True, kw_only=True)
class Spawn:
    """All but the place of a new actor."""

    kind: Kind = Kind.MONSTER
    """Whether it is a player, a monster, an NPC, a stone or a door."""
    name: str = ""
    """What clients show it as. Up to 32 bytes of printable text."""
    heading_degrees: float = 0
    """Which way it faces: 0 is along +y, and 90 along +x."""
    race: int = 0
    """The number that tells clients how it looks."""
    radius_cm: int = 0
    """Its size. A door or a stone is solid within this."""
    traits: int = 0
    """``Trait`` bits; any makes it a validated actor that a client's packets move."""
    debt_cm: int = 0
    """A returning player's, from its ``Removed`` event."""
    last_number: int = 0
    """The number of the last change that its client was sent."""


@dataclass(frozen=True, slots=True)
class Move:
    """A client's movement packet."""

    func: int
    """A ``Func``, or from 128 up a skill."""
    rot: int
    """The heading in units of five degrees."""
    x: int
    """For a MOVE its destination, and otherwise where the player is, in map-local cm."""
    y: int
    """The other coordinate of that point."""
    time_ms: int
    """When it was sent, on the client's clock."""
    ack: int = ABSENT
    """The number of the latest change that the client had taken, if it acknowledges."""
    exact_x: int = ABSENT
    """Where the player was as it sent a MOVE, if its client says."""
    exact_y: int = ABSENT
    """The other coordinate of that point."""
    arg: int = 0
    """The number that goes with ``func``, such as the index of a combo's motion."""


class Commands:
    """The commands for one tick. ``World.step`` carries them out in the order given."""

    def __init__(self, arrival_ms: int = 0) -> None:
        self.arrival_ms = arrival_ms
        """The arrival time recorded for commands added from now on."""
        self._bytes = bytearray()

    def __len__(self) -> int:
        return len(self._bytes) // _ROW.size

    def rows(self) -> I64:
        """A copy of the commands, as an array with one row each."""
        return np.frombuffer(bytes(self._bytes), np.int64).reshape(-1, COMMAND_WIDTH)

    def take(self) -> I64:
        """The rows, leaving this list empty."""
        rows = self.rows()
        self._bytes.clear()
        return rows

    def add(self, kind: CommandKind, actor: int, *arguments: float) -> None:
        """Add a command by its kind. Fractions are rounded down."""
        try:
            row = (kind, actor, self.arrival_ms, *map(math.floor, arguments), *_PADDING)
            self._bytes += _ROW.pack(*row[:COMMAND_WIDTH])
        except (struct.error, ValueError, OverflowError, TypeError) as error:
            values = dict(zip(ARGUMENTS[kind], arguments, strict=False))
            raise InputError(f"{kind.name.lower()} cannot take {values}: {error}") from None

    def extend(self, rows: I64) -> None:
        """Add commands that are already rows."""
        self._bytes += rows.tobytes()

    def spawn(self, actor: int, x: float, y: float, spawn: Spawn | None = None) -> None:
        """Create an actor under an id from ``World.new_id``, on the nearest free spot."""
        spawn = spawn or Spawn()
        encode_name(spawn.name)
        heading = heading_from_degrees(spawn.heading_degrees)
        looks = (spawn.kind, spawn.traits, heading, spawn.race, spawn.radius_cm)
        self.add(CommandKind.SPAWN, actor, x, y, *looks, spawn.debt_cm, spawn.last_number)
        if spawn.name:
            self.rename(actor, spawn.name)

    def rename(self, actor: int, name: str) -> None:
        """Change an actor's name: up to 32 bytes of printable text."""
        words = _NAME_WORDS.unpack(encode_name(name).ljust(NAME_BYTES_MAX, b"\0"))
        self.add(CommandKind.NAME, actor, *words)

    def set_race(self, actor: int, race: int) -> None:
        """Change an actor's look. Observers are introduced to it afresh."""
        check_range("a race", race, -(2**31), 2**31 - 1)
        self.add(CommandKind.SET_RACE, actor, race)

    def set_look(self, actor: int, **parts: int) -> None:
        """Change some of the fields of ``Look``."""
        for name, number in parts.items():
            if name not in Look._fields:
                raise InputError(f"a look has no {name!r}; it has {', '.join(Look._fields)}")
            check_range(name, number, 0, LOOK_NUMBER_MAX)
        for name, number in parts.items():
            self.add(CommandKind.SET_LOOK, actor, Look._fields.index(name), number)

    def set_sight(self, actor: int, hidden: bool, layers: int = FIRST_LAYER) -> None:
        """Hide an actor or not, and give it its layers, as bits. A door or a stone ignores this."""
        check_range("layers", layers, 0, (1 << LAYERS) - 1)
        self.add(CommandKind.SET_SIGHT, actor, bool(hidden), layers)

    def act(self, actor: int, func: int, arg: int = 0) -> None:
        """Show an attack, skill or emote of an actor that has no client. A gate may refuse it."""
        if not (Func.ATTACK <= func <= Func.EMOTION or Func.SKILL <= func <= 255):
            raise InputError(f"func is {func}, but must be from 2 to 5, or from 128 to 255")
        check_range("arg", arg, 0, 255)
        self.add(CommandKind.ACT, actor, func, arg)

    def remove(self, actor: int) -> None:
        """Take an actor out of the world. Its id may then be given to another."""
        self.add(CommandKind.REMOVE, actor)

    def packet(self, actor: int, move: Move) -> None:
        """A client's movement packet, to be judged."""
        claim = (move.x, move.y, move.time_ms, move.ack, move.exact_x, move.exact_y)
        self.add(CommandKind.PACKET, actor, move.func, move.arg, move.rot, *claim)

    def acknowledge(self, actor: int, number: int) -> None:
        """A client has taken every change up to this one."""
        self.add(CommandKind.ACK, actor, number)

    def resume(self, actor: int, traits: int) -> None:
        """A new connection takes over a player that is still in the world."""
        self.add(CommandKind.RESUME, actor, traits)

    def resync(self, actor: int) -> None:
        """Stop a player and tell its client where it is. This is no correction."""
        self.add(CommandKind.RESYNC, actor)

    def go(self, actor: int, x: float, y: float) -> None:
        """Send an actor that has no client straight toward a point. A gate refuses it."""
        self.add(CommandKind.GO, actor, x, y)

    def walk_to(self, actor: int, x: float, y: float) -> None:
        """Send an actor that has no client round obstacles, until ``Arrived`` or ``NoWay``."""
        self.add(CommandKind.WALK, actor, x, y)

    def guard(
        self,
        actor: int,
        sight_cm: int = 1_500,
        leash_cm: int = 4_000,
        near_cm: int = 150,
        home: tuple[float, float] | None = None,
    ) -> None:
        """Chase a player in sight to within ``near_cm``, until ``leash_cm`` from home.

        Home is by default where the actor stands. A leash of 0 ends the guard.
        """
        check_range("sight_cm", sight_cm, 0, SIGHT_CM_MAX)
        check_range("leash_cm", leash_cm, 0, LEASH_CM_MAX)
        check_range("near_cm", near_cm, 0, FOLLOW_CM_MAX)
        x, y = (ABSENT, ABSENT) if home is None else (max(home[0], 0), home[1])
        self.add(CommandKind.GUARD, actor, sight_cm, leash_cm, near_cm, x, y)

    def set_temper(self, actor: int, temper: Temper) -> None:
        """Have an actor that has no client wander while a player is near, or stop doing so."""
        self.add(CommandKind.SET_TEMPER, actor, temper)

    def follow(
        self, actor: int, target: int | None, far_cm: int = 1_000, near_cm: int = 400
    ) -> None:
        """Whenever the target is beyond ``far_cm``, come back within ``near_cm``. None stops it."""
        check_range("far_cm", far_cm, 0, FOLLOW_CM_MAX)
        check_range("near_cm", near_cm, 0, far_cm)
        self.add(CommandKind.FOLLOW, actor, target or 0, far_cm, near_cm)

    def halt(self, actor: int) -> None:
        self.add(CommandKind.HALT, actor)

    def face(self, actor: int, heading_degrees: float) -> None:
        """Turn an actor on the spot: 0 is along +y, and 90 along +x."""
        self.add(CommandKind.FACE, actor, heading_from_degrees(heading_degrees))

    def teleport(self, actor: int, x: float, y: float) -> None:
        """Put an actor on the free spot nearest a point, if there is one within 5,000 cm."""
        self.add(CommandKind.TELEPORT, actor, x, y)

    def knock_back(self, actor: int, dx: float, dy: float, syncing_ticks: int = 0) -> None:
        """Sweep an actor by a displacement, and hold it under the syncing gate for some ticks."""
        self.add(CommandKind.KNOCK_BACK, actor, dx, dy, syncing_ticks)

    def set_speed(self, actor: int, percent: int) -> None:
        """Scale an actor's speed, from 0 to 1,000% of its gait's."""
        check_range("the speed in percent", percent, 0, SPEED_PERCENT_MAX)
        self.add(CommandKind.SET_SPEED, actor, percent)

    def set_gait(self, actor: int, gait: Gait) -> None:
        """Give an actor other run and walk speeds."""
        self.add(CommandKind.SET_GAIT, actor, gait.run.speed_sub_s, gait.walk.speed_sub_s)

    def set_walking(self, actor: int, walking: bool) -> None:
        """Make an actor move at its gait's walking speed, or run again."""
        self.add(CommandKind.SET_WALKING, actor, walking)

    def apply_gate(self, actor: int, gate: Gate, ticks: int | None = None) -> None:
        """Hold an actor for some ticks, this one included, or else until the gate is cleared."""
        if ticks is not None:
            check_range("a gate's duration in ticks", ticks, 0, 2**31 - 1)
        self.add(CommandKind.APPLY_GATE, actor, gate, UNTIL_CLEARED if ticks is None else ticks)

    def clear_gate(self, actor: int, gate: Gate) -> None:
        """End one of an actor's gates now, whatever time it had left."""
        self.add(CommandKind.CLEAR_GATE, actor, gate)

    def grant(self, actor: int, distance_cm: float, duration_ms: int = 1_000) -> None:
        """Let a player cover this much more distance within a time, as for a jump skill."""
        self.add(CommandKind.GRANT, actor, distance_cm, duration_ms)

    def set_model(self, actor: int, model: Model) -> None:
        """Choose how an actor moves, which resets its gait. A client needs ``Trait.INPUTS``."""
        self.add(CommandKind.SET_MODEL, actor, model)

    def offer_platformer(self, actor: int) -> None:
        """For a login: give a player that model, but keep what the game has chosen for it."""
        self.add(CommandKind.SET_MODEL, actor, Model.PLATFORMER, True)

    def input(self, actor: int, item: Input) -> None:
        """A platformer client's input, to be run and judged."""
        self.add(CommandKind.INPUT, actor, *item)

    def steer(self, actor: int, x: float, y: float, jump: bool = False) -> None:
        """Hold the stick, from -1 to 1, of a platformer actor that has no client; jump once."""
        self.add(CommandKind.STEER, actor, x * STICK_FULL + 0.5, y * STICK_FULL + 0.5, jump)

    def launch(self, actor: int, vx: float, vy: float, vz: float) -> None:
        """Throw a platformer actor, in cm/s. It keeps the part across until it lands."""
        self.add(CommandKind.LAUNCH, actor, vx, vy, vz)

    def place(self, actor: int, x: float, y: float, z: float) -> None:
        """Teleport a platformer actor's feet to a height: onto a platform, or under a bridge."""
        self.add(CommandKind.PLACE, actor, x, y, z)

    def add_platform(self, number: int, platform: Platform, notice_ms: int = ABSENT) -> None:
        """Add a platform under a free number: by default, once every client must know of it."""
        check_range("a platform's number", number, 1, PLATFORMS_MAX - 1)
        width, depth, thickness = platform.size
        box = (*platform.at, width / 2, depth / 2, thickness)
        self.add(CommandKind.ADD_PLATFORM, 0, number, *box, platform.grip_percent, notice_ms)
        if any(platform.route):
            timing = (platform.travel_ms, platform.pause_ms, platform.phase_ms)
            self.add(CommandKind.ROUTE_PLATFORM, 0, number, *platform.route, *timing)

    def remove_platform(self, number: int, notice_ms: int = ABSENT) -> None:
        self.add(CommandKind.REMOVE_PLATFORM, 0, number, notice_ms)
