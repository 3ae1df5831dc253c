"""A classic client's own actor: its status, and the three ways to put it somewhere.

A move packet that names a client's own actor is ignored, so what remains is

- a sync position, which takes control away for a second, knocks the player over beyond 150 cm, and
  is abandoned at a wall;
- deleting and adding the actor, which is instant, but makes the client forget all others;
- a warp, which is a new connection. That is for another zone, and is the connection's business.
"""

import math
from collections.abc import Iterator

from ...protocol import Seen
from ...protocol.classic import packets
from ...protocol.classic.packets import Packet
from ...protocol.classic.players import FALL_CM, SLIDE_MS
from ...sim import ActorView, Cause, Changed, Func, Gate
from ..players import Player
from .settings import ClassicSettings
from .sightings import SHOWN_AS_STUN, Status, introduce, restate, status_of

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
        self._told: Status | None = None
        self._changed = True
        self._race = player.character.race
        self._placement: Changed | None = None
        self._claimed = 0, 0
        self._running = False
        self._slid_back_ms: int | None = None
        self._stun_gates = 0

    @property
    def has_updates(self) -> bool:
        return self._changed or self._race != self._race_now()

    def _race_now(self) -> int:
        return int(self._player.zone.world.state.actors.race[self._player.actor])

    def note_packet(self, func: int, x: int, y: int) -> None:
        """What the client last said is the best guess at where it has itself."""
        self._claimed, self._running = (x, y), func == Func.MOVE

    def note_change(self, change: Changed) -> None:
        """Of one tick's placements the highest cause is kept. The place is read when it is told."""
        self._changed = True
        if change.places and (self._placement is None or change.cause > self._placement.cause):
            self._placement = change

    def take_packets(self) -> tuple[list[Packet], bool]:
        """What the client must be told, and whether that makes it forget all other actors."""
        actor = self._player.zone.world.actor(self._player.actor)
        seen = as_seen(actor)
        told, status = self._told, status_of(seen, self._gates_shown_as_stun(actor))
        placement, place = self._placement, (seen.x, seen.y)
        self._told, self._changed, self._placement = status, False, None
        if placement is not None and placement.cause == Cause.STOP:
            stands_there = not self._running and self._claimed == place
            placement = None if stands_there or status.dead else placement
        adding = told is None or (told.dead and not status.dead) or seen.race != self._race
        self._race = seen.race
        if told is None or adding or (placement and not self._may_slide(placement, place)):
            out, forgets = list(self._add(seen, status, told is not None)), True
        else:
            out, forgets = list(restate(seen.id, told, status)), False
            if placement is not None:
                out.append(packets.Sync(((seen.id, *self._player.zone.map.to_global(*place)),)))
        if forgets or placement is not None:
            self._claimed, self._running = place, False
        return out, forgets

    def _add(self, seen: Seen, status: Status, again: bool) -> Iterator[Packet]:
        if again:
            yield packets.Delete(seen.id)
        place = self._player.zone.map.to_global(seen.x, seen.y)
        yield from introduce(seen, status, place, self._settings)

    def _gates_shown_as_stun(self, actor: ActorView) -> int:
        """A client holds itself during a slide, and in the attacks and emotes that it begins."""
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
