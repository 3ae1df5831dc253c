"""The other actors as one classic client has them, and what it should be told next.

A client can take few packets, so nothing is queued but the fact that an actor has changed. When its
turn comes, the packets are made from the difference between what the client was last told and what
is true by then. The queue is therefore never longer than the actors in view and those just gone.
"""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping

from ...protocol import Seen
from ...protocol.classic import packets
from ...protocol.classic.streams import Outgoing
from ...sim import Func, Gate, Kind
from ..players import Player
from ..replication.updates import Update
from .settings import ClassicSettings
from .sightings import (
    SHOWN_AS_STUN,
    Motion,
    Sighting,
    Sightings,
    introduce,
    needs_adding,
    ownership,
    restate,
)

WAIT_MS_PER_CM = 2
"""An update waits as though it were this much younger for each centimetre of its distance.

So the nearest goes first, and in any crowd the farthest still gets a turn.
"""
JUMP_CM = 1_000
"""An actor this far from where the client has it is added afresh, and not shown running there."""
_WALLED_JUMP_CM = 400
"""The same, where a wall lies between."""
_SLIDE_CM_MIN = 20
_SLIDING_GATES = SHOWN_AS_STUN | 1 << Gate.SYNCING
_FOLLOWED_MS = 2_000
"""A runner last told of within this long, and not restated since, cannot have jumped."""
_SOLID_KINDS = frozenset({Kind.STONE, Kind.DOOR})
_EVENTS = frozenset({Update.ENTER, Update.LEAVE, Update.FIGHT})


class Picture:
    def __init__(self, player: Player, settings: ClassicSettings, sightings: Sightings) -> None:
        self.centre = 0, 0
        """Where the viewer is."""
        self._zone, self._viewer = player.zone, player.actor
        self._settings, self._sightings = settings, sightings
        self._in_view: set[int] = set()
        self._told: dict[int, Sighting] = {}
        self._turns: list[tuple[float, int]] = []
        self._waiting: set[int] = set()
        self._events: dict[int, Update] = {}
        """Of those waiting, the ones that have entered, left or attacked."""
        self._owners: dict[int, int] = {}
        """Of those waiting, the ones that have been given an owner."""

    @property
    def has_updates(self) -> bool:
        return bool(self._turns)

    def take_updates(self, updates: Iterable[tuple[int, int, int]]) -> None:
        for kind, actor in self._sightings.take_updates(updates):
            if kind in _EVENTS:
                self._note_event(actor, Update(kind))
            if actor not in self._waiting:
                self._queue(actor)

    def _note_event(self, actor: int, event: Update) -> None:
        if event == Update.FIGHT:
            self._events.setdefault(actor, event)
            return
        self._events[actor] = event
        self._owners.pop(actor, None)
        (self._in_view.add if event == Update.ENTER else self._in_view.discard)(actor)

    def start_afresh(self) -> None:
        """The client's own actor was added, so it has forgotten all others but stones and doors."""
        self._told = {a: told for a, told in self._told.items() if told.kind in _SOLID_KINDS}
        self._events = {a: event for a, event in self._events.items() if a in self._told}
        self._turns, self._waiting, self._owners = [], set(), {}
        for actor in self._in_view | self._told.keys():
            self._queue(actor)

    def note_owners(self, owners: Mapping[int, int]) -> None:
        for victim in owners.keys() & self._in_view:
            self._owners[victim] = owners[victim]
            if victim not in self._waiting:
                self._queue(victim)

    def note_push(self, actor: int, x: int, y: int) -> None:
        """The client has itself moved an actor, so it must be corrected if the push is refused."""
        if (told := self._told.get(actor)) is not None:
            self._told[actor] = told._replace(motion=told.motion._replace(place=(x, y), goal=None))
            if actor not in self._waiting:
                self._queue(actor)

    def _queue(self, actor: int) -> None:
        seen, turn_ms = self._sightings.seen[actor], float(self._sightings.now_ms)
        # A client that has yet to hear of a door would be refused for walking through it.
        if actor in self._in_view and seen.kind not in _SOLID_KINDS:
            turn_ms += math.dist((seen.x, seen.y), self.centre) * WAIT_MS_PER_CM
        self._waiting.add(actor)
        heapq.heappush(self._turns, (turn_ms, actor))

    def add_packets(self, out: list[Outgoing], packets_max: float) -> None:
        """Give actors their turns until the list has so many packets."""
        turns, all_told, at_present = self._turns, self._told, self._sightings.at_present
        while turns and len(out) < packets_max:
            _, actor = heapq.heappop(turns)
            self._waiting.remove(actor)
            event, told = self._events.pop(actor, None), all_told.pop(actor, None)
            if event is Update.LEAVE:
                out += [packets.Delete(actor)] if told else []
                continue
            now = all_told[actor] = at_present(actor)
            if event is not None or told is None or not _is_still_running(told, now):
                out += self._tell(self._sightings.seen[actor], event, told, now)
            elif now.motion.goal != told.motion.goal:
                out.append(now.run)
            if actor in self._owners:
                out += ownership(self._zone, self._viewer, self._owners.pop(actor), actor)

    def _tell(
        self, seen: Seen, event: Update | None, told: Sighting | None, now: Sighting
    ) -> Iterator[Outgoing]:
        to_global, motion = self._zone.map.to_global, now.motion
        if told is not None and (event is Update.ENTER or self._needs_adding(told, now)):
            yield packets.Delete(seen.id)
            told = None
        if told is None:
            yield from introduce(seen, now.status, to_global(*motion.place), self._settings)
            told = now._replace(motion=motion._replace(goal=None))
        yield from restate(seen.id, told.status, now.status)
        if now.status.dead:
            return
        before = told.motion
        if event is Update.FIGHT:
            yield self._at_place(seen.id, *seen.fight, motion)
            before = motion._replace(goal=None)
        if motion.goal is None:
            yield from self._stop(seen, before, motion)
        elif motion.goal != before.goal:
            yield now.run

    def _needs_adding(self, told: Sighting, now: Sighting) -> bool:
        if needs_adding(told.status, now.status):
            return True
        shown, place = told.motion.place_at(now.motion.time_ms), now.motion.place
        jump_cm = math.dist(shown, place)
        if jump_cm <= _WALLED_JUMP_CM:
            return False
        return jump_cm > JUMP_CM or now.status.dead or not self._zone.map.can_walk(shown, place)

    def _stop(self, seen: Seen, before: Motion, now: Motion) -> Iterator[Outgoing]:
        off_cm = math.dist(before.goal or before.place, now.place)
        if seen.gates & _SLIDING_GATES and (off_cm >= _SLIDE_CM_MIN or before.goal):
            yield packets.Sync(((seen.id, *self._zone.map.to_global(*now.place)),))
        elif off_cm > 1 or now.rot != before.rot or (before.goal and seen.kind == Kind.PLAYER):
            yield self._at_place(seen.id, Func.WAIT, 0, now)

    def _at_place(self, actor: int, func: int, arg: int, now: Motion) -> packets.Moved:
        place = self._zone.map.to_global(*now.place)
        return packets.Moved(func, arg, now.rot, actor, *place, self._sightings.stamp_ms)


def _is_still_running(told: Sighting, now: Sighting) -> bool:
    """The usual case, in which nothing but the goal can need telling."""
    return (
        told.motion.goal is not None
        and now.motion.goal is not None
        and told.restatements == now.restatements
        and now.motion.time_ms - told.motion.time_ms <= _FOLLOWED_MS
    )
