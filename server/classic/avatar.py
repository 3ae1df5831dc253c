"""A classic client's own actor: its status, and the three ways to put it somewhere.

A move packet that names a client's own actor is ignored, so what remains is

- a sync position, which takes control away for a second, knocks the player over beyond 150 cm, and
  is abandoned at a wall (see ``slides``);
- deleting and adding the actor, which is instant, but makes the client forget all others but stones
  and doors;
- a warp, which is a new connection. That is for another zone, and is the connection's business.
"""

import math

from ...kernel import kernel
from ...kernel.intmath import SUB
from ...protocol.classic.packing import Form
from ...protocol.classic.players import FALL_CM, SLIDE_MS
from ...sim import Cause, Changed, Gate
from ...sim.state import State
from ...sim.status.gates import GATE_COUNT, UNTIL_CLEARED
from ..players import Player
from .pictures import Pictures
from .sightings import FLAGS, SIGHTING_WIDTH, STUNNED, sight
from .slides import Slide
from .telling import (
    has_new_figures,
    introduce,
    needs_adding,
    put_about,
    put_ownership,
    put_slide,
    remember,
    restate,
)

PUSH_SLIDE_CM_MAX = 1_000
"""A longer push is not left to a slide, which the client might abandon."""
SLIDE_TRUSTED_MS = 5_000
"""A second correction within this long suggests that the first one's slide was abandoned."""
_OWN_GATES = 1 << Gate.PRIVATE_SHOP | 1 << Gate.SYNCING
"""These can be shown as a stun to the player alone."""
_ADD, _DELETE, _STUN, _SLIDE = 1, 2, 4, 8
"""What ``tell_own`` is to do."""
_NO_NEWS = -1


@kernel
def _own_sighting(pictures: Pictures, actor: int) -> int:
    """What a client was told of its own actor lies just before its pairs."""
    return int(pictures.guests.first_pair[actor] - 1) * SIGHTING_WIDTH


@kernel
def has_own_news(state: State, pictures: Pictures, actor: int) -> bool:
    """Whether this tick has changed what the client is shown. A plain attack's lock has not."""
    if state.marks.looks_tick[actor] == state.totals.tick:
        return True
    if state.marks.status_tick[actor] != state.totals.tick:
        return False
    teller, told = pictures.teller, _own_sighting(pictures, actor)
    now = sight(state, teller.sightings, actor)
    has_new_flags = teller.told[told + FLAGS] != teller.sightings.present[now + FLAGS]
    is_held = state.actors.gates[actor] & _OWN_GATES != 0
    return bool(has_new_flags or is_held or has_new_figures(teller, told, now))


@kernel
def own_needs_adding(state: State, pictures: Pictures, actor: int) -> bool:
    now = sight(state, pictures.teller.sightings, actor)
    return needs_adding(pictures.teller, _own_sighting(pictures, actor), now)


@kernel
def tell_own(state: State, pictures: Pictures, actor: int, orders: int, owner: int) -> None:
    """Leave the packets in the packer."""
    teller, told = pictures.teller, _own_sighting(pictures, actor)
    now = sight(state, teller.sightings, actor)
    flags = teller.sightings.present[now + FLAGS] | STUNNED * (orders & _STUN != 0)
    teller.packer.size = teller.packer.packets = 0
    if orders & _DELETE:
        put_about(teller, Form.DELETE, actor)
    if orders & _ADD:
        introduce(state, teller, actor, now, flags)
    else:
        restate(teller, actor, told, now, flags)
    if orders & _SLIDE:
        put_slide(teller, actor, now)
    if owner != _NO_NEWS:
        put_ownership(state, teller, pictures.scene.allowed, actor, (owner, actor))
    remember(teller, told, now)
    teller.told[told + FLAGS] = flags


class Avatar:
    def __init__(self, player: Player, pictures: Pictures) -> None:
        self._player, self._pictures = player, pictures
        self.slide = Slide(pictures, player.actor)
        self.has_updates = True
        """Set it when ``has_own_news``."""
        self.is_held_for_slide = False
        self._is_added = False
        self._race = player.character.race
        self._placement: Changed | None = None
        self._slid_back_ms: int | None = None
        self._has_long_hold = False
        self._owner = _NO_NEWS

    @property
    def _claimed(self) -> tuple[int, int]:
        """What the client last said is the best guess at where it has itself."""
        guests, actor = self._pictures.guests, self._player.actor
        return guests.claimed_x_cm.item(actor), guests.claimed_y_cm.item(actor)

    @property
    def _running(self) -> bool:
        return bool(self._pictures.guests.is_running.item(self._player.actor))

    def note_owner(self, owner: int) -> None:
        self._owner, self.has_updates = owner, True

    def note_change(self, change: Changed) -> None:
        """Of one tick's placements the highest cause is kept. The place is read when it is told."""
        self.has_updates = True
        self.slide.note_change(change)
        if change.places and (self._placement is None or change.cause > self._placement.cause):
            self._placement = change

    def take_packets(self) -> tuple[bytes, int, bool]:
        """What the client must be told, in how many packets, and whether it forgets all others."""
        zone, actor, pictures = self._player.zone, self._player.actor, self._pictures
        state, now_ms = zone.world.state, zone.world.now_ms
        race, is_stunned = state.actors.race.item(actor), self._is_shown_as_stunned(state)
        adding = (
            not self._is_added or race != self._race or own_needs_adding(state, pictures, actor)
        )
        if adding and self._running and self._placement is None:
            # An add ends the run, so the validator must expect the packets still in flight.
            zone.commands.resync(actor)
            self.has_updates = True
            return b"", 0, False
        place = state.actors.x_sub.item(actor) // SUB, state.actors.y_sub.item(actor) // SUB
        placement = self._take_placement(place)
        adding = adding or (placement is not None and not self._may_slide(placement, place))
        orders = 0
        if adding:
            self.slide.cancel()
            orders = _ADD | _DELETE * self._is_added
        elif placement is not None:
            self.slide.start(place, now_ms)
            orders = _SLIDE
        if orders:
            guests = pictures.guests
            guests.claimed_x_cm[actor], guests.claimed_y_cm[actor] = place
            guests.is_running[actor] = 0
        self.is_held_for_slide = self.slide.is_under_way(now_ms)
        orders |= _STUN * (is_stunned or self.is_held_for_slide)
        tell_own(state, pictures, actor, orders, self._owner)
        self._is_added, self._race, self.has_updates, self._owner = True, race, False, _NO_NEWS
        packer = pictures.teller.packer
        return packer.data[: packer.size].tobytes(), packer.packets, adding

    def _has_gate(self, gate: Gate) -> bool:
        return bool(self._player.zone.world.state.actors.gates.item(self._player.actor) >> gate & 1)

    def _take_placement(self, place: tuple[int, int]) -> Changed | None:
        """None also for a stop that the client need not be told."""
        placement, self._placement = self._placement, None
        if placement is None or placement.cause != Cause.STOP:
            return placement
        stands_there = not self._running and self._claimed == place
        return None if stands_there or self._has_gate(Gate.DEAD) else placement

    def _is_shown_as_stunned(self, state: State) -> bool:
        """A short hold is covered by its slide. A client holds itself in motions that it begins."""
        left_ticks = state.actors.gate_ticks.item(self._player.actor * GATE_COUNT + Gate.SYNCING)
        if left_ticks == UNTIL_CLEARED or left_ticks > self._player.zone.rules.ticks(SLIDE_MS):
            self._has_long_hold = True
        elif not left_ticks:
            self._has_long_hold = False
        return self._has_long_hold or self._has_gate(Gate.PRIVATE_SHOP)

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
