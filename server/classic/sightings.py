"""How actors appear to classic clients, worked out once for all of a zone's viewers.

An actor is read from the world once a tick, however many viewers have an update about it, and its
move packet is packed once a tick.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from ...kernel.intmath import SUB, SUB_BITS, TURN
from ...protocol import Seen
from ...protocol.classic import packets
from ...protocol.classic.players import RACES, base_speed_cm_s
from ...sim import Func, Gate, Kind
from ...sim.looks import Look, look_of
from ...sim.platformer.views import has_body
from ..replication.updates import Update
from ..zone import Zone
from .settings import ClassicSettings

NAME_BYTES_MAX = 24
SHOWN_AS_STUN = sum(
    1 << gate for gate in (Gate.STUNNED, Gate.KNOCK_DOWN, Gate.PARALYSIS, Gate.FAINT, Gate.SLEEP)
)
"""The STUN flag is the only thing that holds an unmodified client still."""
_TYPES = {kind.value: packets.ActorType[kind.name] for kind in Kind}
_SPEED_PERCENT_MAX = 255
_ROUNDING_CM_S = 0.01
_ROT_STEPS = 360 // packets.ROT_DEGREES
_NEAR_GOAL_CM_MAX = 2_047
"""An actor with a farther goal, along either axis, is checked for a jump at each update."""
_AGE_STEP_MS, _AGE_STEPS_MAX = 20, 63
"""A platformer's position is carried on to the present by its age, rounded to these steps."""

Point = tuple[int, int]


class Status(NamedTuple):
    """What Update, WalkMode and Dead carry."""

    speed_percent: int
    affects: int
    walking: bool
    dead: bool
    look: Look


def race_of(kind: int, race: int) -> int:
    """A client cannot draw a player whose race is not one of the eight."""
    return race if 0 <= race < RACES or kind != Kind.PLAYER else 0


def status_of(seen: Seen, look: Look, stun_gates: int = SHOWN_AS_STUN) -> Status:
    """A player's speed is sent as a percentage of its animation's, rounded down."""
    percent = seen.speed_percent
    if seen.kind == Kind.PLAYER:
        base_cm_s = base_speed_cm_s(race_of(seen.kind, seen.race), seen.walking, look.mount != 0)
        percent = int((seen.speed_cm_s + _ROUNDING_CM_S) * 100 / base_cm_s)
    affects = packets.STUN_FLAG if seen.gates & stun_gates else 0
    dead = bool(seen.gates >> Gate.DEAD & 1)
    return Status(min(percent, _SPEED_PERCENT_MAX), affects, seen.walking, dead, look)


def introduce(
    seen: Seen, status: Status, place: tuple[int, int], settings: ClassicSettings
) -> Iterator[packets.Packet]:
    """The packets that make an actor appear at a global position."""
    drawn = (_TYPES[seen.kind], race_of(seen.kind, seen.race), status.speed_percent)
    state = packets.STATE_DEAD * status.dead
    yield packets.Add(
        seen.id, seen.heading_degrees, *place, seen.z, *drawn, state=state, affects=status.affects
    )
    if seen.kind in (Kind.PLAYER, Kind.NPC):
        empire = settings.empire if seen.kind == Kind.PLAYER else 0
        name = settings.from_text(seen.name, NAME_BYTES_MAX)
        yield packets.Info(seen.id, name, empire, **status.look._asdict())
    if status.walking:
        yield packets.WalkMode(seen.id, 1)


def needs_adding(told: Status, status: Status) -> bool:
    """A client takes a new mount, or a return to life, only from an add."""
    return (told.dead and not status.dead) or told.look.mount != status.look.mount


def restate(actor: int, told: Status, status: Status) -> Iterator[packets.Packet]:
    """The packets for any other change of status."""
    if status.walking != told.walking:
        yield packets.WalkMode(actor, int(status.walking))
    percent, affects, look = status.speed_percent, status.affects, status.look
    if (percent, affects, look) != (told.speed_percent, told.affects, told.look):
        state = packets.STATE_DEAD * told.dead
        yield packets.Update(actor, percent, state=state, affects=affects, **look._asdict())
    if status.dead and not told.dead:
        yield packets.Dead(actor)


def ownership(zone: Zone, viewer: int, owner: int, victim: int) -> Iterator[packets.Packet]:
    """Who may push a victim, or 0 for nobody. An owner that the viewer may not see is not named."""
    if not owner or (owner in zone.world and zone.interest.sight.allows(viewer, owner)):
        yield packets.Ownership(owner, victim)


class Motion(NamedTuple):
    """An actor at a moment, as far as move packets go."""

    place: Point
    goal: Point | None
    rot: int
    speed_cm_s: float
    time_ms: int

    @classmethod
    def of(cls, seen: Seen, time_ms: int) -> Self:
        x, y = seen.position_at(time_ms)
        goal = None if seen.gates or not seen.speed_cm_s else seen.goal
        rot = int(seen.heading_degrees / packets.ROT_DEGREES) % _ROT_STEPS
        return cls((round(x), round(y)), goal, rot, seen.speed_cm_s, time_ms)

    def place_at(self, time_ms: int) -> tuple[float, float]:
        if self.goal is None:
            return self.place
        (x, y), (goal_x, goal_y) = self.place, self.goal
        run_cm = self.speed_cm_s * (time_ms - self.time_ms) / 1000
        part = min(1, run_cm / max(1, math.dist(self.place, self.goal)))
        return x + (goal_x - x) * part, y + (goal_y - y) * part


class Sighting(NamedTuple):
    motion: Motion
    status: Status
    run: bytes
    """The packet that sends it toward its goal; empty if it has none."""
    restatements: int
    """Rises whenever more than its course has changed, as by a push or a teleport."""
    kind: int


class Sightings:
    """It keeps a record for each actor id that has been seen, and ids are used again."""

    def __init__(self, zone: Zone, settings: ClassicSettings) -> None:
        self.seen: dict[int, Seen] = {}
        self.now_ms = zone.world.now_ms
        self.stamp_ms = 0
        """This tick's time, on the clock of the handshake."""
        self._zone = zone
        self._moved_layout = settings.layouts(False).get(packets.Moved.HEADER)
        self._looks: dict[int, Look] = {}
        self._noted: set[tuple[int, int]] = set()
        self._present: dict[int, Sighting] = {}
        self._restatements: dict[int, int] = {}

    def start_tick(self) -> None:
        self.now_ms = self._zone.world.now_ms
        self.stamp_ms = (self.now_ms - self._zone.offset_ms) % 2**32
        self._noted.clear()
        self._present.clear()

    def take_updates(self, updates: Iterable[tuple[int, int, int]]) -> Iterator[tuple[int, int]]:
        """Bring ``seen`` up to date with one viewer's updates, yielding each kind and actor."""
        for kind, actor, detail in updates:
            restated_platformer = self._read(kind, actor, detail)
            yield kind, actor
            if restated_platformer:  # its status is queued by its own place, not the one shown
                self._read_body(self.seen[actor])

    def _read(self, kind: int, actor: int, detail: int) -> bool:
        """Returns whether its body has yet to be read."""
        if kind == Update.LEAVE or (kind, actor) in self._noted:
            return False
        self._noted.add((kind, actor))
        self._present.pop(actor, None)
        world = self._zone.world
        if kind == Update.FIGHT:
            self.seen[actor].fight = detail & 255, detail >> 8
            return False
        if kind <= Update.PROGRESS:
            read = self._read_body if has_body(world.state, actor) else self._read_motion
            read(self.seen[actor])
            return False
        if kind == Update.ENTER:
            fight = self.seen[actor].fight if actor in self.seen else (0, 0)
            view = world.actor(actor)
            self.seen[actor] = Seen(actor, view.name, view.kind, view.race, fight=fight)
        else:
            self._restatements[actor] = self._restatements.get(actor, 0) + 1
        self._looks[actor] = look_of(world.state, actor)
        self._read_place(self.seen[actor])
        self._read_status(self.seen[actor])
        return has_body(world.state, actor)

    def _read_motion(self, seen: Seen) -> None:
        self._read_place(seen)
        if seen.goal is None:
            self._read_status(seen)
            return
        dx, dy = seen.goal[0] - seen.x, seen.goal[1] - seen.y
        if max(abs(dx), abs(dy)) > _NEAR_GOAL_CM_MAX:
            self._read(Update.STATUS, seen.id, 0)
        elif dx or dy:
            seen.heading_degrees = math.degrees(math.atan2(dx, dy)) % 360

    def _read_place(self, seen: Seen) -> None:
        actors, actor = self._zone.world.state.actors, seen.id
        seen.x, seen.y = actors.x_sub.item(actor) >> SUB_BITS, actors.y_sub.item(actor) >> SUB_BITS
        seen.z, seen.time_ms = actors.z_sub.item(actor) >> SUB_BITS, self.now_ms
        goal = actors.goal_x_cm.item(actor), actors.goal_y_cm.item(actor)
        seen.goal = goal if actors.has_goal.item(actor) else None

    def _read_status(self, seen: Seen) -> None:
        actors, actor = self._zone.world.state.actors, seen.id
        seen.heading_degrees = actors.heading.item(actor) * 360 / TURN
        seen.speed_cm_s = actors.speed_sub_s.item(actor) / SUB
        seen.speed_percent = actors.speed_percent.item(actor)
        seen.gates, seen.walking = actors.gates.item(actor), bool(actors.walking.item(actor))

    def _read_body(self, seen: Seen) -> None:
        """A platformer is shown as running toward where it would be in a second."""
        state, actor = self._zone.world.state, seen.id
        bodies = state.bodies
        place = bodies.shown_x_cm, bodies.shown_y_cm, bodies.shown_z_cm
        velocity = bodies.shown_vx_cm_s, bodies.shown_vy_cm_s, bodies.shown_vz_cm_s
        seen.x, seen.y, seen.z, vx, vy, vz = (column.item(actor) for column in (*place, *velocity))
        seen.velocity, seen.goal = (vx, vy, vz), (seen.x + vx, seen.y + vy) if vx or vy else None
        seen.heading_degrees = (state.actors.heading.item(actor) + 128 >> 8) % 256 * 360 / 256
        age_ms = self.now_ms - bodies.shown_beat.item(actor) * 1000 // state.limits.tick_hz
        steps = (age_ms + _AGE_STEP_MS // 2) // _AGE_STEP_MS
        seen.time_ms = self.now_ms
        seen.age_ms = max(0, min(steps, _AGE_STEPS_MAX)) * _AGE_STEP_MS

    def at_present(self, actor: int) -> Sighting:
        if (sighting := self._present.get(actor)) is None:
            seen = self.seen[actor]
            motion = Motion.of(seen, self.now_ms)
            run, restatements = self._run_of(seen, motion), self._restatements.get(actor, 0)
            status = status_of(seen, self._looks[actor])
            sighting = self._present[actor] = Sighting(motion, status, run, restatements, seen.kind)
        return sighting

    def _run_of(self, seen: Seen, motion: Motion) -> bytes:
        """A client runs on past a MOVE's point, expecting another, and stops on a WAIT's."""
        if motion.goal is None:
            return b""
        func = Func.MOVE if seen.kind == Kind.PLAYER else Func.WAIT
        duration_ms = int(math.dist(motion.place, motion.goal) * 1000 / motion.speed_cm_s) % 2**32
        goal = self._zone.map.to_global(*motion.goal)
        moved = packets.Moved(func, 0, motion.rot, seen.id, *goal, self.stamp_ms, duration_ms)
        return moved.pack(self._moved_layout)
