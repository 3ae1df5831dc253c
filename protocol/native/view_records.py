"""The packed records inside a View message, and the reader that keeps a client's picture.

A record starts with three little-endian bytes: an actor's id in 20 bits and the record's kind in
the top four. The short kinds hold only the low 16 bits of x, y and z; whenever the upper bits
change, a STATUS is sent instead.
"""

import enum
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...kernel.intmath import SUB, TURN
from .framing import ProtocolError

ID_BITS = 20
NEAR_GOAL_CM_MAX = 2_047
"""A MOVE record holds its destination in two signed 12-bit offsets."""
FLAG_HAS_GOAL = 1
FLAG_WALKING = 2
BODY_AGE_MS = 20
"""A BODY record says how long before its frame it held, in six bits of this unit."""
BODY_RECKONED_MS = 1_500
"""A body that moves is reported every second, so it is not carried on for longer than this."""


class Record(enum.IntEnum):
    """The kinds of update on another actor that a View message holds."""

    MOVE = 0
    STAND = 1
    LEAVE = 2
    STATUS = 3
    ENTER = 4
    """For an id that is already in view, a new actor or a new name: start that actor afresh."""
    FIGHT = 5
    BODY = 6
    """A platformer actor's motion: in place of MOVE and STAND, and after STATUS and ENTER."""
    ONWARD = 7
    """A MOVE toward the destination that the client has already."""


RECORD_BYTES = (12, 11, 3, 34, 42, 5, 17, 9)
"""Of each kind. An ENTER's last byte is the length of the name that follows it."""


_HEAD_BYTES = 3
_MOVE = struct.Struct("<HHHHB")
_ONWARD = struct.Struct("<HHH")
_STAND = struct.Struct("<HHHH")
_STATUS = struct.Struct("<iiiiiHIHHB")
_LOOKS = struct.Struct("<BiHB")
_FIGHT = struct.Struct("<BB")
_BODY = struct.Struct("<HHHhhhBB")


@dataclass(slots=True)
class Seen:
    """Another actor, as it was at ``time_ms`` on the server's clock."""

    id: int
    """Its id in the zone. Another actor may get it once this one has gone."""
    name: str = ""
    """What to show it as."""
    kind: int = 0
    """A ``sim.Kind``."""
    race: int = 0
    """The number that says how it looks."""
    radius_cm: int = 0
    """Its size. A door or a stone is solid within this."""
    time_ms: int = 0
    """When the latest update was true, on the server's clock."""
    x: int = 0
    """Where it was then, in map-local centimetres. `position_at` carries that on."""
    y: int = 0
    """The other coordinate of that point."""
    z: int = 0
    """The height of its feet then, in centimetres."""
    goal: tuple[int, int] | None = None
    """The point that it is moving to; None while it stands."""
    heading_degrees: float = 0
    """Which way it faces: 0 is along +y, and 90 along +x."""
    speed_cm_s: float = 0
    """How fast it goes when it moves."""
    speed_percent: int = 100
    """That speed as a share of its gait's, for playing its animation."""
    walking: bool = False
    """Whether it walks instead of running."""
    gates: int = 0
    """A bit for each ``sim.Gate`` that is on."""
    fight: tuple[int, int] = (0, 0)
    """The func and arg of its latest attack or skill."""
    velocity: tuple[int, int, int] | None = None
    """A platformer actor's, in cm/s; None for a classic one."""
    airborne: bool = False
    age_ms: int = 0
    """How long before ``time_ms`` a platformer actor was there: its client's delay."""
    props: dict[str, Any] = field(default_factory=dict)
    """The properties that the game has given it."""

    def feet_at(self, time_ms: float, gravity_cm_s2: float = 980) -> tuple[float, float, float]:
        """``position_at`` with a height, which for a classic actor is the last one reported."""
        if self.velocity is None:
            return *self.position_at(time_ms), self.z
        elapsed_ms = (time_ms - self.time_ms + self.age_ms + 2**31) % 2**32 - 2**31
        (vx, vy, vz), seconds = self.velocity, max(0, min(elapsed_ms, BODY_RECKONED_MS)) / 1000
        rise = vz - self.airborne * gravity_cm_s2 * seconds / 2
        return self.x + vx * seconds, self.y + vy * seconds, self.z + rise * seconds

    def position_at(self, time_ms: float) -> tuple[float, float]:
        """Where it is at a later time, if nothing has changed since."""
        if self.velocity is not None:
            return self.feet_at(time_ms)[:2]
        if self.goal is None or self.gates:
            return self.x, self.y
        dx, dy = self.goal[0] - self.x, self.goal[1] - self.y
        elapsed_ms = max(0, (time_ms - self.time_ms + 2**31) % 2**32 - 2**31)
        part = min(1, self.speed_cm_s * elapsed_ms / 1000 / max(math.hypot(dx, dy), 1e-9))
        return self.x + dx * part, self.y + dy * part

    def _face_goal(self) -> None:
        if self.goal is not None and self.goal != (self.x, self.y):
            dx, dy = self.goal[0] - self.x, self.goal[1] - self.y
            self.heading_degrees = math.degrees(math.atan2(dx, dy)) % 360

    def _set_low_bits(self, x: int, y: int, z: int) -> None:
        self.x, self.y, self.z = self.x & ~0xFFFF | x, self.y & ~0xFFFF | y, self.z & ~0xFFFF | z


def _signed_12(value: int) -> int:
    return ((value & 0xFFF) ^ 0x800) - 0x800


def _read_move(seen: Seen, data: bytes, at: int) -> int:
    x, y, z, low, high = _MOVE.unpack_from(data, at)
    seen._set_low_bits(x, y, z)
    seen.goal = (seen.x + _signed_12(low), seen.y + _signed_12(low >> 12 | high << 4))
    seen._face_goal()
    return at + _MOVE.size


def _read_onward(seen: Seen, data: bytes, at: int) -> int:
    seen._set_low_bits(*_ONWARD.unpack_from(data, at))
    seen._face_goal()
    return at + _ONWARD.size


def _read_stand(seen: Seen, data: bytes, at: int) -> int:
    x, y, z, heading = _STAND.unpack_from(data, at)
    seen._set_low_bits(x, y, z)
    seen.goal, seen.heading_degrees = None, heading * 360 / TURN
    return at + _STAND.size


def _read_status(seen: Seen, data: bytes, at: int) -> int:
    seen.x, seen.y, seen.z, *goal, heading, speed, percent, gates, flags = _STATUS.unpack_from(
        data, at
    )
    seen.goal = (goal[0], goal[1]) if flags & FLAG_HAS_GOAL else None
    seen.heading_degrees, seen.speed_cm_s = heading * 360 / TURN, speed / SUB
    seen.speed_percent, seen.gates, seen.walking = percent, gates, bool(flags & FLAG_WALKING)
    return at + _STATUS.size


def _read_enter(seen: Seen, data: bytes, at: int) -> int:
    at = _read_status(seen, data, at)
    seen.kind, seen.race, seen.radius_cm, size = _LOOKS.unpack_from(data, at)
    (name,) = struct.unpack_from(f"{size}s", data, at + _LOOKS.size)
    seen.name = name.decode(errors="replace")
    return at + _LOOKS.size + int(size)


def _read_fight(seen: Seen, data: bytes, at: int) -> int:
    seen.fight = _FIGHT.unpack_from(data, at)
    return at + _FIGHT.size


def _nearest(known: int, low_bits: int) -> int:
    return known + ((low_bits - known + 0x8000) & 0xFFFF) - 0x8000


def _read_body(seen: Seen, data: bytes, at: int) -> int:
    x, y, z, vx, vy, vz, heading, flags = _BODY.unpack_from(data, at)
    seen.x, seen.y, seen.z = _nearest(seen.x, x), _nearest(seen.y, y), _nearest(seen.z, z)
    seen.velocity, seen.heading_degrees = (vx, vy, vz), heading * 360 / 256
    seen.goal = (seen.x + vx, seen.y + vy) if vx or vy else None
    seen.airborne, seen.age_ms = flags & 3 == 0, (flags >> 2) * BODY_AGE_MS
    return at + _BODY.size


_READERS = {
    Record.BODY: _read_body,
    Record.MOVE: _read_move,
    Record.ONWARD: _read_onward,
    Record.STAND: _read_stand,
    Record.STATUS: _read_status,
    Record.ENTER: _read_enter,
    Record.FIGHT: _read_fight,
}
_KINDS = {int(kind): kind for kind in Record}


def apply_records(
    known: dict[int, Seen], time_ms: int, data: bytes
) -> Iterator[tuple[Record, Seen]]:
    """Bring ``known`` up to date with a View message, yielding after each record.

    Raises ProtocolError for a record that is cut short, or is about an actor not in view.
    """
    at = 0
    while at < len(data):
        head = int.from_bytes(data[at : at + _HEAD_BYTES], "little")
        actor, kind = head & (1 << ID_BITS) - 1, _KINDS.get(head >> ID_BITS)
        at += _HEAD_BYTES
        if kind == Record.ENTER:
            known[actor] = Seen(actor)
        if kind is None or actor not in known or at > len(data):
            raise ProtocolError(
                "malformed", f"a record of kind {head >> ID_BITS} for actor {actor}"
            )
        if kind == Record.LEAVE:
            yield kind, known.pop(actor)
            continue
        seen = known[actor]
        try:
            at = _READERS[kind](seen, data, at)
        except struct.error:
            raise ProtocolError("malformed", f"a {kind.name} record is cut short") from None
        if kind != Record.FIGHT:
            seen.time_ms = time_ms
        yield kind, seen
