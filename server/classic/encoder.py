"""The classic wire's encoder: for each viewer of a batch, as much as its budget allows."""

from collections.abc import Mapping

import numpy as np

from ...kernel import I32, U8, U32, Struct, kernel
from ...kernel.columns import untouched
from ...kernel.compiler import prepare
from ...protocol.classic import Writer
from ...protocol.classic.packing import NAME_BYTES_MAX, NAME_WORDS, make_packer, packet_bytes_max
from ...protocol.classic.xtea import (
    BLOCK_BYTES,
    KEY_WORDS,
    SPAN_WIDTH,
    make_lanes,
    put_span,
    run_cipher,
)
from ...protocol.stamps import STAMPS
from ...sim.state import State
from ...sim.tables import close_row, open_row
from ..replication.updates import BATCH_VIEWERS, Updates
from ..transport.outlets import Outlets
from ..zone import Zone
from .avatar import has_own_news, own_needs_adding, tell_own
from .guests import ACTOR_PACKETS_MAX, PACKET_COST, Guests, budget_of
from .pictures import (
    PAIRS_MAX,
    TURNS_PER_PAIR,
    Pictures,
    give_turn,
    index_pairs,
    note_owners,
    note_push,
    start_afresh,
    take_updates,
)
from .settings import ClassicSettings
from .sightings import SIGHTING_WIDTH, Sightings, find_unnamed, race_of, speed_percent_of
from .telling import Teller

WRITE_BYTES_MAX = 1 << 17
"""Once a viewer's write for a tick has this many, no more actors get a turn in it."""
_SLOT_PAIRS = PAIRS_MAX + 17
"""A guest's own row and its pairs. The rest keeps different guests' rows out of one cache set."""
_SLOTS_MIN, _SLOTS_GROWTH = 16, 4


class Writes(Struct):
    """The writes of ``count`` viewers, which lie end to end in the packer's ``data``."""

    count: int = 0
    viewer: I32
    end: I32
    room_bytes: int
    """What one may take."""
    block_bytes: int
    """Each is padded with zeros to a multiple of this."""
    spans: I32
    lanes: U32


@kernel
def find_due(state: State, pictures: Pictures, gain: int, full: int, due: I32, restated: U8) -> int:
    """Add to each budget, and list the guests whose connections are to take a turn."""
    guests, count = pictures.guests, 0
    for actor in range(guests.rows.top):
        if guests.rows.live[actor] != 0:
            guests.budget[actor] = min(full, guests.budget[actor] + gain)
            has_news = guests.is_playing[actor] != 0 and has_own_news(state, pictures, actor)
            due[count], restated[count] = actor, has_news
            count += has_news or guests.wake_ms[actor] <= state.totals.now_ms
    return count


@kernel
def _spend_budget(state: State, pictures: Pictures, viewer: int) -> None:
    guests, packer = pictures.guests, pictures.teller.packer
    packer.packets, end = 0, packer.size + WRITE_BYTES_MAX
    budget = guests.budget[viewer]
    while guests.turn_count[viewer] and packer.packets * PACKET_COST < budget and packer.size < end:
        give_turn(state, pictures, viewer)
    guests.budget[viewer] = budget - packer.packets * PACKET_COST


@kernel
def _end_write(pictures: Pictures, writes: Writes, viewer: int, start: int) -> None:
    packer = pictures.teller.packer
    while packer.size & writes.block_bytes - 1:
        packer.data[packer.size] = 0
        packer.size += 1
    writes.viewer[writes.count], writes.end[writes.count] = viewer, packer.size
    writes.count = put_span(writes.spans, writes.count, start, packer.size, viewer)


@kernel
def write_views(
    state: State, pictures: Pictures, updates: Updates, first: int, writes: Writes
) -> int:
    """Write for a batch's viewers from ``first`` on. Returns the first that found no room."""
    guests, packer, index = pictures.guests, pictures.teller.packer, first
    packer.size = writes.count = 0
    while index < updates.viewers and packer.size + writes.room_bytes <= len(packer.data):
        viewer, start = updates.viewer[index], packer.size
        if guests.rows.live[viewer] != 0:  # a write can drop a client
            index_pairs(pictures, viewer)
            take_updates(state, pictures, updates, index)
            if guests.is_playing[viewer] != 0:
                _spend_budget(state, pictures, viewer)
            is_owed = guests.is_playing[viewer] != 0 and guests.turn_count[viewer] > 0
            pictures.scene.viewers.is_owed[viewer] = is_owed
        if packer.size > start:
            _end_write(pictures, writes, viewer, start)
        index += 1
    return index


def compile_encoder() -> None:
    prepare(write_views, find_due, find_unnamed, start_afresh, note_owners, note_push)
    prepare(tell_own, own_needs_adding, race_of, speed_percent_of, open_row, close_row)


class Encoder:
    """A zone's. The tables and columns of ``pictures`` are replaced as they grow."""

    def __init__(self, zone: Zone, settings: ClassicSettings) -> None:
        self._zone, self._settings = zone, settings
        self.outlets = Outlets()
        """Where each viewer's writes go, by actor id."""
        self._is_ciphered = settings.cipher == "xtea"
        room_bytes = WRITE_BYTES_MAX + ACTOR_PACKETS_MAX * packet_bytes_max(settings)
        self.pictures = Pictures(
            guests=Guests.allocate(1),
            scene=zone.interest.scene,
            teller=Teller(
                packer=make_packer(settings, 2 * room_bytes),
                sightings=Sightings.allocate(1),
                told=np.zeros(0, np.int32),
                base_x_cm=zone.map.base_cm[0],
                base_y_cm=zone.map.base_cm[1],
                empire=settings.empire,
            ),
            pairs=np.zeros(0, np.int32),
            turns=np.zeros(0, np.int64),
            pair_of=np.zeros(0, np.int32),
        )
        self._writes = Writes(
            viewer=np.zeros(BATCH_VIEWERS, np.int32),
            end=np.zeros(BATCH_VIEWERS, np.int32),
            room_bytes=room_bytes,
            block_bytes=BLOCK_BYTES if self._is_ciphered else 1,
            spans=np.zeros(BATCH_VIEWERS * SPAN_WIDTH, np.int32),
            lanes=make_lanes(),
        )
        self._found, self._restated = np.zeros(0, np.int32), np.zeros(0, np.uint8)
        self._free_slots: list[int] = []
        self._full_budget, self._budget_per_ms = budget_of(settings.packets_per_s)
        self._filled_ms = zone.world.now_ms

    def _make_room(self, actor: int = 0) -> None:
        """For every actor in the world, and one that may not be yet."""
        pictures, teller = self.pictures, self.pictures.teller
        capacity = max(len(self._zone.world.state.actors.rows.live), 1 << actor.bit_length())
        if capacity > len(pictures.pair_of):
            teller.sightings.rows.top = len(teller.sightings.tick)  # so that every row is copied
            teller.sightings = teller.sightings.grown(capacity)
            pictures.guests = pictures.guests.grown(capacity)
            pictures.pair_of = np.zeros(capacity, np.int32)
            self._found = np.zeros(capacity, np.int32)
            self._restated = np.zeros(capacity, np.uint8)

    def _add_slots(self) -> None:
        """Only what is in use is copied, so that the rest goes on costing no memory."""
        pictures, teller, guests = self.pictures, self.pictures.teller, self.pictures.guests
        old = len(pictures.pairs) // _SLOT_PAIRS
        slots = max(_SLOTS_MIN, old * _SLOTS_GROWTH)
        pairs = untouched(slots * _SLOT_PAIRS, np.int32)
        turns = untouched(slots * _SLOT_PAIRS * TURNS_PER_PAIR, np.int64)
        told = untouched(slots * _SLOT_PAIRS * SIGHTING_WIDTH, np.int32)
        for actor in np.flatnonzero(guests.rows.live).tolist():
            first = guests.first_pair.item(actor)
            end, root = first + guests.pair_count.item(actor), first * TURNS_PER_PAIR
            heap = slice(root, root + guests.turn_count.item(actor))
            rows = slice((first - 1) * SIGHTING_WIDTH, end * SIGHTING_WIDTH)
            pairs[first:end], turns[heap] = pictures.pairs[first:end], pictures.turns[heap]
            told[rows] = teller.told[rows]
        pictures.pairs, pictures.turns, teller.told = pairs, turns, told
        self._free_slots += range(slots - 1, old - 1, -1)

    def admit(self, actor: int) -> None:
        """Start an actor's client on an empty picture."""
        self._make_room(actor)
        if not self._free_slots:
            self._add_slots()
        guests = self.pictures.guests
        open_row(guests.rows, actor)
        guests.first_pair[actor] = self._free_slots.pop() * _SLOT_PAIRS + 1
        guests.budget[actor] = self._full_budget
        self._zone.interest.watch(actor, self)

    def follow(self, actor: int, writer: Writer) -> None:
        """Write for a guest under the key that its connection does."""
        if writer.cipher is not None:
            self.pictures.guests.write_key[actor * KEY_WORDS :][:KEY_WORDS] = (
                writer.cipher.key_words
            )

    def dismiss(self, actor: int) -> None:
        guests = self.pictures.guests
        self._free_slots.append(guests.first_pair.item(actor) // _SLOT_PAIRS)
        close_row(guests.rows, actor)
        self.outlets.forget(actor)

    def start_tick(self, owners: Mapping[int, int]) -> list[tuple[int, bool]]:
        """Call it after each step, with each victim's new owner.

        Returns the guests that are to take a turn, and whether each one's own status has changed.
        """
        self._make_room()
        state, pictures, now_ms = self._zone.world.state, self.pictures, self._zone.world.now_ms
        pictures.teller.stamp_ms = (now_ms - self._zone.offset_ms) % STAMPS
        self._encode_names()
        if owners:
            self._note_owners(owners)
        gain, self._filled_ms = (now_ms - self._filled_ms) * self._budget_per_ms, now_ms
        due, restated = self._found, self._restated
        count = find_due(state, pictures, gain, self._full_budget, due, restated)
        return list(zip(due[:count].tolist(), restated[:count].view(bool).tolist(), strict=True))

    def _encode_names(self) -> None:
        world, sightings = self._zone.world, self.pictures.teller.sightings
        for actor in self._found[: find_unnamed(world.state, sightings, self._found)].tolist():
            name = self._settings.from_text(world.name(actor), NAME_BYTES_MAX)
            words = np.frombuffer(name.ljust(NAME_BYTES_MAX, b"\0"), "<i8")
            sightings.name[actor * NAME_WORDS :][:NAME_WORDS] = words

    def _note_owners(self, owners: Mapping[int, int]) -> None:
        owner_of, victims = np.full(len(self._found), -1, np.int32), list(owners)
        owner_of[victims] = list(owners.values())
        note_owners(self._zone.world.state, self.pictures, owner_of)
        self.pictures.guests.wake_ms[victims] = 0

    def send(self, updates: Updates) -> None:
        pictures, writes, interest, done = self.pictures, self._writes, self._zone.interest, 0
        data, keys = pictures.teller.packer.data, pictures.guests.write_key
        while done < updates.viewers:
            done = write_views(self._zone.world.state, pictures, updates, done, writes)
            if count := writes.count:
                if self._is_ciphered:
                    run_cipher(data, writes.spans, count, keys, writes.lanes, True)
                interest.sent_bytes += int(writes.end[count - 1])
                interest.sent_frames += count
                self.outlets.send(data, writes.end[:count], writes.viewer[:count])
