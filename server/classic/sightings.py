"""The actors that a zone's classic clients can see, worked out once for all of them.

Every view record describes the present, and most go to many viewers unchanged. So each distinct
record is decoded once a tick, and each actor's latest move packet is packed once a tick.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

from ...protocol import Record, Seen, apply_records, messages
from ...protocol.classic import packets
from ...protocol.native.view_records import ID_BITS, RECORD_BYTES
from ...sim import Func, Kind
from ..zone import Zone
from .looks import Status, status_of
from .settings import ClassicSettings

_ROT_STEPS = 360 // packets.ROT_DEGREES
_KIND_SHIFT = ID_BITS - 16
_ENTER = int(Record.ENTER)

Point = tuple[int, int]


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


class Sightings:
    """It keeps a record for each actor id that has been seen, and ids are used again."""

    def __init__(self, zone: Zone, settings: ClassicSettings) -> None:
        self.seen: dict[int, Seen] = {}
        self.now_ms = zone.world.now_ms
        self.stamp_ms = 0
        """This tick's time, on the clock of the handshake."""
        self._zone = zone
        self._moved_bytes = settings.sizes(False)[packets.Moved.HEADER]
        self._decoded: dict[bytes, tuple[int, Record]] = {}
        self._present: dict[int, Sighting] = {}
        self._restatements: dict[int, int] = {}

    def start_tick(self) -> None:
        self.now_ms = self._zone.world.now_ms
        self.stamp_ms = (self.now_ms - self._zone.offset_ms) % 2**32
        self._decoded.clear()
        self._present.clear()

    def take_view(self, view: messages.View) -> Iterator[tuple[int, Record]]:
        """Yield the actor and the kind of each record."""
        data, at, decoded = view.records, 0, self._decoded
        while at < len(data):
            kind = data[at + 2] >> _KIND_SHIFT
            end = at + RECORD_BYTES[kind]
            if kind == _ENTER:
                end += data[end - 1]
            record, at = data[at:end], end
            yield decoded.get(record) or self._decode(record, Record(kind), view.time_ms)

    def _decode(self, record: bytes, kind: Record, time_ms: int) -> tuple[int, Record]:
        actor = int.from_bytes(record[:3], "little") % (1 << ID_BITS)
        if kind != Record.LEAVE:  # which is true of one viewer only
            fight = self.seen[actor].fight if actor in self.seen else (0, 0)
            next(apply_records(self.seen, time_ms, record))
            if kind == Record.ENTER:
                self.seen[actor].fight = fight
            self._present.pop(actor, None)
        if kind == Record.STATUS:
            self._restatements[actor] = self._restatements.get(actor, 0) + 1
        if kind != Record.BODY:  # which another viewer's ENTER or STATUS may yet undo
            self._decoded[record] = actor, kind
        return actor, kind

    def at_present(self, actor: int) -> Sighting:
        if (sighting := self._present.get(actor)) is None:
            seen = self.seen[actor]
            motion = Motion.of(seen, self.now_ms)
            run, restatements = self._run_of(seen, motion), self._restatements.get(actor, 0)
            sighting = self._present[actor] = Sighting(motion, status_of(seen), run, restatements)
        return sighting

    def _run_of(self, seen: Seen, motion: Motion) -> bytes:
        """A client runs on past a MOVE's point, expecting another, and stops on a WAIT's."""
        if motion.goal is None:
            return b""
        func = Func.MOVE if seen.kind == Kind.PLAYER else Func.WAIT
        duration_ms = int(math.dist(motion.place, motion.goal) * 1000 / motion.speed_cm_s) % 2**32
        goal = self._zone.map.to_global(*motion.goal)
        moved = packets.Moved(func, 0, motion.rot, seen.id, *goal, self.stamp_ms, duration_ms)
        assert isinstance(self._moved_bytes, int)
        return moved.pack(self._moved_bytes)
