"""A zone's checkpoint: what it holds, and the keys that it is kept in.

The zone's own key is the head. One conditional write of it commits a checkpoint, and a node that
opens the zone writes it first, which fences every earlier writer. A checkpoint too large for the
head has further parts, in two sets of keys that take turns, so the last one committed stays whole
while the next is written, and no key is ever left over.
"""

import asyncio
import logging
import time
from typing import Self

import msgspec
import xxhash
from msgspec.structs import replace

from ...errors import InputError
from ...maps import GameMap
from ...replay.format.framing import compress, decompress
from ...server import Zone
from ...server.logs import log
from ...sim import Rules, World
from .ledger import Stay
from .records import PartRecord, Record, ZoneRecord, part_key, zone_key
from .store import Conflict, Entry, Store, Unavailable

PART_BYTES = 256 * 1024
"""In base64, well within the megabyte that NATS takes by default."""
STORED_BYTES_MAX = 32 * 1024 * 1024
"""Of a compressed checkpoint. A larger one is not written, which is reported."""


class Checkpoint(msgspec.Struct, frozen=True, kw_only=True):
    """A zone between two ticks. Its layout has the version of the head that commits it."""

    map_name: str
    map_digest: str
    rules_version: int
    tick_hz: int
    utc_ms: int
    final: bool
    """Whether the zone closed here, so that no play came after it."""
    world: bytes
    parts: dict[str, bytes]
    """What ``Zone.saved_parts`` gave."""
    stays: list[Stay]
    tick: int = 0
    """For a backup to report. The world has its own."""

    @classmethod
    def of(cls, zone: Zone, stays: list[Stay], *, final: bool) -> Self:
        """Raises whatever a saved part raises."""
        parts = {name: save() for name, save in zone.saved_parts.items()}
        return cls(
            map_name=zone.map.name.encode(errors="replace").decode(),
            map_digest=zone.map.digest,
            rules_version=zone.rules.version,
            tick_hz=zone.rules.tick_hz,
            utc_ms=time.time_ns() // 1_000_000,
            final=final,
            world=zone.world.snapshot(),
            parts={name: bytes(part) for name, part in parts.items() if part is not None},
            stays=stays,
            tick=zone.world.tick,
        )

    def restore(self, world: World, game_map: GameMap) -> None:
        """Raises InputError for another map, later rules or a damaged snapshot."""
        digest = game_map.for_rules(Rules(version=self.rules_version).version).digest
        if digest != self.map_digest:
            raise InputError(
                f"it was made on the map {self.map_name}, with digest {self.map_digest},"
                f" but the map {game_map.name} has digest {digest}"
            )
        world.restore(self.world)

    def pack(self) -> bytes:
        """Raises ValueError past a limit."""
        packed = compress(msgspec.msgpack.encode(self))
        if len(packed) > STORED_BYTES_MAX:
            raise ValueError(
                f"its {len(packed):,} bytes are past the limit of {STORED_BYTES_MAX:,}"
            )
        return packed


def log_restored(zone: str, checkpoint: Checkpoint, tick: int, characters: int) -> None:
    log(
        logging.INFO if checkpoint.final else logging.WARNING,
        "resumed" if checkpoint.final else "recovered",
        zone=zone,
        tick=tick,
        utc_ms=checkpoint.utc_ms,
        age_s=round(time.time() - checkpoint.utc_ms / 1000, 1),
        characters=characters,
    )


def unpack(packed: bytes) -> Checkpoint:
    """Raises InputError."""
    try:
        return msgspec.msgpack.decode(decompress(packed), type=Checkpoint)
    except ValueError as error:
        raise InputError(f"it is damaged: {error}") from None


def further_keys(zone: str, head: ZoneRecord) -> list[str]:
    """Of the parts that follow a head's own. Raises InputError."""
    if head.slot not in (0, 1) or not 0 <= head.parts[head.slot] < STORED_BYTES_MAX / PART_BYTES:
        raise InputError(f"it is damaged: its head names slot {head.slot} of {head.parts}")
    return [part_key(zone, head.slot, number) for number in range(head.parts[head.slot])]


def assemble(head: ZoneRecord, further: list[PartRecord | None]) -> Checkpoint:
    """Raises InputError."""
    packed = b"".join([head.first_part, *(part.data for part in further if part)])
    if xxhash.xxh3_64_hexdigest(packed) != head.digest:
        raise InputError("it is damaged: its parts do not match their digest")
    return unpack(packed)


def split(packed: bytes) -> tuple[ZoneRecord, list[bytes]]:
    """A head that commits a checkpoint in the first slot, and the further parts."""
    first, *rest = (packed[at : at + PART_BYTES] for at in range(0, len(packed), PART_BYTES))
    digest = xxhash.xxh3_64_hexdigest(packed)
    return ZoneRecord(digest=digest, first_part=first, parts=(len(rest), 0)), rest


async def read_checkpoint(bucket: Store, zone: str, head: ZoneRecord) -> Checkpoint | None:
    """What a head commits, unless a writer is at work. Raises Unavailable or InputError."""
    if not head.digest:
        return None
    keys = further_keys(zone, head)
    further = [(await bucket.read_latest(key, PartRecord)).record for key in keys]
    return await asyncio.to_thread(assemble, head, further)


class CheckpointWriter:
    """One node's right to write one zone's checkpoints, until another node takes it."""

    def __init__(self, bucket: Store, zone: str, head: ZoneRecord, revision: int) -> None:
        self.head = head
        self.trouble = ""
        """Why the write in progress has had to be repeated, if it has."""
        self.store = bucket
        self._zone = zone
        self._revision = revision
        self._part_revisions: dict[str, int] = {}

    @classmethod
    async def take(cls, bucket: Store, zone: str, member: str, found: Entry[ZoneRecord]) -> Self:
        """Fence whoever wrote ``found``, keeping its checkpoint. Raises Conflict or Unavailable."""
        head = found.record or ZoneRecord()
        head = replace(head, writer=member, serial=head.serial + 1)
        return cls(bucket, zone, head, await bucket.write(zone_key(zone), head, found.revision))

    async def write(self, packed: bytes) -> None:
        """Wait for as long as NATS is away. Raises Conflict if another node has taken the zone."""
        self.trouble = ""
        head, rest = split(packed)
        slot, counts = int(not self.head.slot), list(self.head.parts)
        unused = min(counts[slot], STORED_BYTES_MAX // PART_BYTES) - len(rest)
        parts = rest + [b""] * unused
        by_key = {part_key(self._zone, slot, number): part for number, part in enumerate(parts)}
        while not await self._write_parts(by_key):
            await self.store.pause()
        counts[slot] = len(rest)
        head = replace(head, writer=self.head.writer, slot=slot, parts=(counts[0], counts[1]))
        await self._write_head(head)

    async def _write_parts(self, parts: dict[str, bytes]) -> bool:
        revisions = self._part_revisions
        if unknown := parts.keys() - revisions.keys():
            try:
                found = {key: (await self.store.read(key, Record)).revision for key in unknown}
            except Unavailable as error:
                self.trouble = str(error)
                return False
            # If the head is still ours after the reads, a later node's writes will void them all.
            await self._write_head(self.head)
            revisions |= found
        try:
            for key, part in parts.items():
                revisions[key] = await self._settle(key, PartRecord(data=part), revisions[key])
        except Conflict:  # with an earlier node, or a later one: the head will tell
            revisions.clear()
            return False
        return True

    async def _write_head(self, head: ZoneRecord) -> None:
        head = replace(head, serial=self.head.serial + 1)
        self._revision = await self._settle(zone_key(self._zone), head, self._revision)
        self.head = head

    async def _settle(self, key: str, record: Record, revision: int) -> int:
        try:
            return await self.store.write(key, record, revision)
        except Unavailable as error:
            self.trouble = str(error)
        except Conflict:  # a server that is cut off may be wrong about that
            pass
        return await self.store.settle(key, record, revision)
