"""A zone's board: the game posts properties and broadcasts, and viewers are told with their views.

Who is told follows from who knows whom, so nothing about an actor reaches a client that does not
know it. Until something has been posted, the board costs a tick nothing.
"""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from ...kernel.columns import untouched
from ...kernel.compiler import prepare
from ...sim import World
from ..logs import log_sparingly
from .broadcasts import HEARD_BYTES_MAX, hurry_hearers, make_broadcasts, put_broadcasts
from .interest import Interest
from .pacing import CREDIT_BYTES_MAX, CREDIT_BYTES_PER_S, ROWS_MAX, Pacing, Readers
from .properties import (
    add_entries,
    forget_actor,
    grow_properties,
    make_properties,
    measure_listed,
    move_listed,
    put_properties,
    remove_all,
    zero_columns,
)
from .updates import BATCH_VIEWERS, VIEW_MAX, Encoder, Updates

QUIET_VIEWERS_MAX = 64
"""With more whose views have not changed, properties wait one tick to share a View's write."""
_CREDITS_UNSENT_MAX = 8
"""A client's whole credit is at most this part of what it may leave unread."""


def compile_board() -> None:
    prepare(add_entries, measure_listed, move_listed, hurry_hearers)


class Board:
    """Post between a tick's step and its ``send``."""

    def __init__(self, world: World, interest: Interest, unsent_bytes_max: int) -> None:
        self._world, self._interest = world, interest
        self.encoder: Encoder | None = None
        """That of the one wire that carries these. It takes each of its viewers' turns."""
        self.pacing = Pacing(
            properties=make_properties(),
            readers=Readers.allocate(1),
            owed=np.zeros(0, np.int64),
            credit_bytes_per_tick=CREDIT_BYTES_PER_S // world.rules.tick_hz,
            credit_bytes_max=min(CREDIT_BYTES_MAX, unsent_bytes_max // _CREDITS_UNSENT_MAX),
            holder=np.empty(ROWS_MAX, np.int32),
            since_tick=np.empty(ROWS_MAX, np.int64),
            sorts=np.empty(ROWS_MAX, np.uint8),
            names=np.empty(ROWS_MAX, np.int32),
        )
        self.broadcasts = make_broadcasts()
        self.is_used = False
        """Whether anything has ever been a property, or this tick has a broadcast."""
        self._no_updates = Updates(**zero_columns(Updates))
        self._no_updates.end = np.zeros(BATCH_VIEWERS, np.int32)

    def _make_room(self, actor: int = 0) -> int:
        """For every actor in the world, and one that may not be yet. Returns the capacity."""
        pacing, old = self.pacing, len(self.pacing.readers.mark)
        capacity = max(len(self._world.state.actors.rows.live), 1 << actor.bit_length())
        if capacity > old:
            pacing.readers.rows.top = old  # so that every row is copied
            pacing.readers = pacing.readers.grown(capacity)
            grow_properties(pacing.properties, capacity)
        return max(capacity, old)

    def watch(self, actor: int, *, wants_properties: bool) -> None:
        """Start an actor's client on nothing, once ``Interest.watch`` has."""
        self._make_room(actor)
        pacing, readers = self.pacing, self.pacing.readers
        readers.rows.live[actor], readers.wants_properties[actor] = 1, wants_properties
        readers.told_tick[actor] = readers.owed_count[actor] = 0
        readers.credit_bytes[actor] = pacing.credit_bytes_max
        end = int(self._interest.scene.viewers.known_start[actor]) + VIEW_MAX
        if end > len(owed := pacing.owed):
            pacing.owed = untouched(2 * end, np.int64)
            if readers.owed_count.any():
                pacing.owed[: len(owed)] = owed

    def unwatch(self, actor: int) -> None:
        self.pacing.readers.rows.live[actor : actor + 1] = 0  # it may never have had a row

    def post_properties(self, holders: Sequence[int], pieces: Sequence[bytes]) -> None:
        """For each holder, ``pieces`` has a name and its value, which is empty to remove it."""
        if holders:
            self._make_room()
            put_properties(self.pacing.properties, holders, pieces, self._world.tick)
            self.is_used = True

    def forget(self, actors: Iterable[int]) -> None:
        """Drop the properties of actors that have gone, before their ids are used again."""
        for actor in actors:
            forget_actor(self.pacing.properties, actor)

    def remove_all(self) -> None:
        remove_all(self.pacing.properties, self._world.tick)

    def post_broadcasts(self, actors: Sequence[int], frames: Sequence[bytes]) -> None:
        """All of this tick's, as their actors and their bytes."""
        if actors:
            put_broadcasts(self.broadcasts, actors, frames, self._make_room())
            self.is_used = True

    def send_with_views(self) -> None:
        """Call it once after every tick, in place of ``Interest.send``."""
        interest, broadcasts = self._interest, self.broadcasts
        if not self.is_used:
            interest.send()
            return
        self._make_room()
        if broadcasts.count and interest.scene.send_every > 1:
            hurry_hearers(interest.scene, self.pacing.readers, broadcasts, self._world.tick)
        interest.send()
        if self.encoder is not None:
            self._send_without_updates(self.encoder)
        if broadcasts.missed:
            cause = f"a client is sent at most {HEARD_BYTES_MAX} bytes of them in a tick"
            log_sparingly(
                logging.WARNING, "broadcasts_missed", count=broadcasts.missed, cause=cause
            )
        broadcasts.count = broadcasts.missed = 0
        self.is_used = bool(self.pacing.properties.latest_tick)

    def _send_without_updates(self, encoder: Encoder) -> None:
        """To the viewers whose turn it is, but whose views have not changed."""
        readers, tick, batch = self.pacing.readers, self._world.tick, self._no_updates
        left = np.flatnonzero(readers.rows.live & (readers.told_tick != tick)).astype(np.int32)
        left = left[self._interest.scene.viewers.told_tick[left] == tick]
        if len(left) > QUIET_VIEWERS_MAX and not self.broadcasts.count:
            left = left[readers.told_tick[left] < tick - 1]
        for first in range(0, len(left), BATCH_VIEWERS):
            batch.viewer = left[first : first + BATCH_VIEWERS]
            batch.viewers = len(batch.viewer)
            encoder.send(batch)
