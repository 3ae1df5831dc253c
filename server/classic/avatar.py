"""A classic client's own actor: its status, and the three ways to put it somewhere.

A move packet that names a client's own actor is ignored, so what remains is

- a sync position, which takes control away for a second, knocks the player over beyond 150 cm, and
  is abandoned at a wall (see ``slides``);
- deleting and adding the actor, which is instant, but makes the client forget all others but stones
  and doors;
- a warp, which is a new connection. That is for another zone, and is the connection's business.
"""

import math
from collections.abc import Iterator

from ...protocol import Seen
from ...protocol.classic import packets
from ...protocol.classic.packets import Packet
from ...protocol.classic.players import FALL_CM, SLIDE_MS
from ...sim import ActorView, Cause, Changed, Func, Gate
from ...sim.looks import look_of
from ..players import Player
from .settings import ClassicSettings
from .sightings import SHOWN_AS_STUN, Status, introduce, needs_adding, ownership, restate, status_of
from .slides import Slide

PUSH_SLIDE_CM_MAX = 1_000
"""A longer push is not left to a slide, which the client might abandon."""
SLIDE_TRUSTED_MS = 5_000
"""A second correction within this long suggests that the first one's slide was abandoned."""


def as_seen(actor: ActorView) -> Seen:
    return Seen(
        *(actor.id, actor.name, actor.kind, actor.race),
        x=actor.x,
        y=actor.y,
        z=int(actor.z),
        heading_degrees=actor.heading_degrees,
        speed_cm_s=actor.speed_cm_s,
        walking=actor.walking,
        gates=sum(1 << gate for gate in actor.gates),
    )


class Avatar:
    def __init__(self, player: Player, settings: ClassicSettings) -> None:
        self._player, self._settings = player, settings
        self.slide = Slide()
        self._told: Status | None = None
        self._changed = True
        self._race = player.character.race
        self._placement: Changed | None = None
        self._claimed = 0, 0
        self._running = False
        self._slid_back_ms: int | None = None
        self._stun_gates = 0
        self._is_held_for_slide = False
        self._owner: int | None = None

    @property
    def has_updates(self) -> bool:
        world, actor = self._player.zone.world, self._player.actor
        marks = world.state.marks
        return (
            self._changed
            or world.tick in (marks.status_tick.item(actor), marks.looks_tick.item(actor))
            or (self._is_held_for_slide and not self.slide.is_under_way(world.now_ms))
        )

    def note_owner(self, owner: int) -> None:
        self._owner, self._changed = owner, True

    def note_packet(self, func: int, x: int, y: int) -> None:
        """What the client last said is the best guess at where it has itself."""
        self._claimed, self._running = (x, y), func == Func.MOVE

    def note_change(self, change: Changed) -> None:
        """Of one tick's placements the highest cause is kept. The place is read when it is told."""
        self._changed = True
        self.slide.note_change(change)
        if change.places and (self._placement is None or change.cause > self._placement.cause):
            self._placement = change

    def take_packets(self) -> tuple[list[Packet], bool]:
        """What the client must be told, and whether that makes it forget all other actors."""
        zone = self._player.zone
        actor = zone.world.actor(self._player.actor)
        seen, told, look = as_seen(actor), self._told, look_of(zone.world.state, actor.id)
        status = status_of(seen, look, self._gates_shown_as_stun(actor))
        adding = told is None or needs_adding(told, status) or seen.race != self._race
        if adding and self._running and self._placement is None:
            # An add ends the run, so the validator must expect the packets still in flight.
            zone.commands.resync(actor.id)
            self._changed = True
            return [], False
        place = seen.x, seen.y
        placement = self._take_placement(place, status)
        adding = adding or (placement is not None and not self._may_slide(placement, place))
        if adding:
            self.slide.cancel()
        elif placement is not None:
            self.slide.start(place, zone.world.now_ms)
        self._is_held_for_slide = self.slide.is_under_way(zone.world.now_ms)
        if self._is_held_for_slide:
            status = status._replace(affects=packets.STUN_FLAG)
        if told is None or adding:
            out = list(self._add(seen, status, told is not None))
        else:
            out = list(restate(seen.id, told, status))
            if placement is not None:
                out.append(packets.Sync(((seen.id, *zone.map.to_global(*place)),)))
        if adding or placement is not None:
            self._claimed, self._running = place, False
        if self._owner is not None:
            out += ownership(zone, seen.id, self._owner, seen.id)
        self._told, self._race, self._changed, self._owner = status, seen.race, False, None
        return out, adding

    def _take_placement(self, place: tuple[int, int], status: Status) -> Changed | None:
        """None also for a stop that the client need not be told."""
        placement, self._placement = self._placement, None
        stands_there = not self._running and self._claimed == place
        if (
            placement is not None
            and placement.cause == Cause.STOP
            and (stands_there or status.dead)
        ):
            return None
        return placement

    def _add(self, seen: Seen, status: Status, again: bool) -> Iterator[Packet]:
        if again:
            yield packets.Delete(seen.id)
        place = self._player.zone.map.to_global(seen.x, seen.y)
        yield from introduce(seen, status, place, self._settings)

    def _gates_shown_as_stun(self, actor: ActorView) -> int:
        """A short hold is covered by its slide. A client holds itself in motions that it begins."""
        left_ticks = actor.gates.get(Gate.SYNCING, 0)
        if left_ticks is None or left_ticks > self._player.zone.rules.ticks(SLIDE_MS):
            self._stun_gates = 1 << Gate.SYNCING
        elif not left_ticks:
            self._stun_gates = 0
        return SHOWN_AS_STUN | 1 << Gate.PRIVATE_SHOP | self._stun_gates

    def _may_slide(self, placement: Changed, place: tuple[int, int]) -> bool:
        zone, off_cm = self._player.zone, math.dist(self._claimed, place)
        if placement.cause in (Cause.STOP, Cause.PUSH):
            # A running client is somewhere behind the point that it claimed.
            if self._running:
                return off_cm <= 2 * PUSH_SLIDE_CM_MAX
            return off_cm <= PUSH_SLIDE_CM_MAX and zone.map.can_walk(self._claimed, place)
        if placement.cause != Cause.CORRECTION or self._running or off_cm > FALL_CM:
            return False
        before_ms, self._slid_back_ms = self._slid_back_ms, zone.world.now_ms
        trusted = before_ms is None or zone.world.now_ms - before_ms > SLIDE_TRUSTED_MS
        return trusted and zone.map.can_walk(self._claimed, place)
