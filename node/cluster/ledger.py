"""Characters in the bucket. Each is one key, so no change to it can be half made.

A claim puts a character in the keeping of a zone, and begins a *stay*. The zone's checkpoints list
its stays. A key is given only what a stored checkpoint holds, so it never gets ahead of its zone,
and whoever restores that checkpoint can write it again. Each write is made only while the key still
names the same stay, so repeating one is harmless.
"""

import asyncio
import collections
import contextlib
import itertools
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from ...errors import InputError
from ...server.logs import log
from ...server.storage import characters
from ...server.storage.characters import Character, Loaded
from .records import CharacterRecord, character_key
from .store import REQUEST_S, Conflict, Entry, Store, Unavailable

REQUESTS_MAX = 64
"""The most in flight for characters, so that a lease's renewal never queues behind many."""
_UNREADABLE = characters.Unavailable("this character cannot be read at present")


class Stay(msgspec.Struct, frozen=True, omit_defaults=True):
    """A character's time in one zone, from its claim until its key is released."""

    name: str
    holder: str
    serial: int
    revision: int
    """Of its key, as last known."""
    left: Character | None = None
    """Its record, once it has left."""
    warped_s: float = 0

    @property
    def id(self) -> tuple[str, int]:
        return self.holder, self.serial


@dataclass(slots=True)
class _Claim:
    zone: str
    stay: Stay
    copied: Character | None = None
    copying: bool = False
    ended: asyncio.Event | None = None
    """Made when it leaves, and set when its key has been released."""


@dataclass(slots=True)
class _Queue:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    waiting: int = 0


def _released(stay: Stay, left: Character) -> CharacterRecord:
    if left.guest and not stay.warped_s:  # it cannot come back
        return CharacterRecord(character=Character(name=stay.name, guest=True), new=True)
    return CharacterRecord(character=left, serial=stay.serial, warped_s=stay.warped_s)


class Ledger:
    """The server's ``CharacterStore``.

    ``on_left`` asks for a checkpoint of a zone. ``on_lost`` must take a character out of play.
    """

    def __init__(
        self, bucket: Store, on_left: Callable[[str], None], on_lost: Callable[[str], None]
    ) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        """Writes: ``claimed``, ``saved`` and ``fenced``."""
        self._bucket = bucket
        self._on_left = on_left
        self._on_lost = on_lost
        self._serials = itertools.count(1)
        self._claims: dict[str, dict[tuple[str, int], _Claim]] = {}
        """By open zone, and then by stay."""
        self._playing: dict[str, _Claim] = {}
        self._leaving: dict[str, _Claim] = {}
        self._releasing: set[tuple[str, int]] = set()
        self._queues: dict[str, _Queue] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._requests = asyncio.Semaphore(REQUESTS_MAX)

    @property
    def unsaved(self) -> int:
        """Those who have left an open zone, and whose keys have yet to say so."""
        return len(self._leaving)

    # Logins

    @contextlib.asynccontextmanager
    async def locked(self, name: str) -> AsyncIterator[None]:
        """One login at a time for each name on this node, in the order in which they asked."""
        queue = self._queues.setdefault(name, _Queue())
        queue.waiting += 1
        try:
            async with queue.lock:
                yield
        finally:
            queue.waiting -= 1
            if not queue.waiting:
                del self._queues[name]

    async def wait_for_release(self, name: str, timeout_s: float) -> None:
        if (claim := self._leaving.get(name)) and claim.ended:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout_s):
                    await claim.ended.wait()

    async def read(self, name: str) -> Entry[CharacterRecord]:
        """Raises Unavailable."""
        async with self._requests:
            return await self._bucket.read(character_key(name), CharacterRecord)

    def knows(self, held: CharacterRecord) -> bool:
        """Whether a zone that is open here has the stay that a record names."""
        return (held.holder, held.serial) in self._claims.get(held.character.zone, ())

    async def free(self, held: CharacterRecord, revision: int) -> Entry[CharacterRecord]:
        """End a stay that its zone does not have. Raises Conflict."""
        record = CharacterRecord(character=held.character, serial=held.serial, new=held.new)
        return Entry(record, await self._settle(record, revision))

    async def reserve(self, character: Character, revision: int) -> None:
        """Note where a new character is to start, for the node that runs that zone."""
        await self._settle(CharacterRecord(character=character, new=True), revision)

    async def claim(self, character: Character, member: str, revision: int, *, new: bool) -> Stay:
        """While ``locked``, take a character that nobody holds. Raises Conflict.

        Unless ``begin`` follows, the next login frees it again.
        """
        serial = next(self._serials)
        record = CharacterRecord(character=character, holder=member, serial=serial, new=new)
        stay = Stay(character.name, member, serial, await self._settle(record, revision))
        self.counts["claimed"] += 1
        return stay

    # The server's store

    def load(self, name: str, done: Loaded) -> None:
        """Look at a character without claiming it. For one in play, that is its latest copy."""
        self._spawn(self._load(name, done))

    async def _load(self, name: str, done: Loaded) -> None:
        await self.wait_for_release(name, REQUEST_S)
        found: Character | characters.Unavailable | None = _UNREADABLE
        if name not in self._leaving:
            with contextlib.suppress(Unavailable, InputError):
                await self._bucket.reach_quorum()  # no write follows, which would find it stale
                record, _ = await self.read(name)
                found = record.character if record and (record.holder or not record.new) else None
        done(found)

    def save(self, character: Character) -> None:
        """A character has left. Its record goes into its zone's next checkpoint."""
        if claim := self._playing.pop(character.name, None):
            claim.stay = replace(claim.stay, left=character)
            claim.ended, self._leaving[character.name] = asyncio.Event(), claim
            self._on_left(claim.zone)

    def note_warp(self, name: str) -> None:
        """The character that has just been saved is on its way to another zone."""
        if claim := self._leaving.get(name):
            claim.stay = replace(claim.stay, warped_s=time.time())

    # Zones

    def begin(self, zone: str, stay: Stay) -> None:
        """Count a stay as a zone's: a new one, or one from the checkpoint that restored it."""
        claim = self._claims.setdefault(zone, {})[stay.id] = _Claim(zone, stay)
        if stay.left is None:
            self._playing[stay.name] = claim
        else:
            claim.ended = asyncio.Event()
            self._leaving.setdefault(stay.name, claim)

    def stays(self, zone: str) -> list[Stay]:
        return [claim.stay for claim in self._claims.get(zone, {}).values()]

    def forget(self, zone: str) -> None:
        """The zone has closed. Its last checkpoint has its stays."""
        for claim in self._claims.pop(zone, {}).values():
            self._end(claim)

    def _end(self, claim: _Claim) -> None:
        for by_name in (self._playing, self._leaving):
            if by_name.get(claim.stay.name) is claim:
                del by_name[claim.stay.name]
        if claim.ended:
            claim.ended.set()

    def release(self, zone: str, stays: Iterable[Stay]) -> None:
        """A checkpoint with these stays is stored, so write the keys of those who have left."""
        claims = self._claims.get(zone)
        for stay in stays:
            done = claims is not None and stay.id not in claims
            if stay.left is not None and not done and stay.id not in self._releasing:
                self._releasing.add(stay.id)
                self._spawn(self._release(zone, stay, _released(stay, stay.left)))

    async def _release(self, zone: str, stay: Stay, record: CharacterRecord) -> None:
        await self._replace(stay, record)  # if the key has moved on, another node has done this
        self._releasing.remove(stay.id)
        if claim := self._claims.get(zone, {}).pop(stay.id, None):
            self._end(claim)

    def copy(self, stay: Stay, character: Character) -> None:
        """Bring a resident's key up to a stored checkpoint, in case that can never be used."""
        claim = self._playing.get(stay.name)
        if claim and claim.stay.id == stay.id and not claim.copying and claim.copied != character:
            claim.copying = True
            self._spawn(self._copy(claim, character))

    async def _copy(self, claim: _Claim, character: Character) -> None:
        stay = claim.stay
        record = CharacterRecord(character=character, holder=stay.holder, serial=stay.serial)
        revision = await self._replace(stay, record)
        claim.copying, claim.copied = False, character
        if revision is not None:
            claim.stay = replace(claim.stay, revision=revision)
        elif self._playing.get(stay.name) is claim:
            self.counts["fenced"] += 1
            log(logging.INFO, "save_fenced", player=stay.name)
            self._on_lost(stay.name)

    async def _replace(self, stay: Stay, record: CharacterRecord) -> int | None:
        """Write a key if it still names a stay. Gives its revision, or None if it does not."""
        revision = stay.revision
        while True:
            try:
                with contextlib.suppress(Conflict):
                    revision = await self._settle(record, revision)
                    self.counts["saved"] += 1
                    return revision
                found, revision = await self.read(stay.name)
            except Unavailable:
                await self._bucket.pause()
                continue
            except InputError:  # a later release has had it since
                return None
            if revision < stay.revision:  # a stale read proves nothing, but a write will
                await self._bucket.pause()
            elif found is None or (found.holder, found.serial) != stay.id:
                return None

    async def _settle(self, record: CharacterRecord, revision: int) -> int:
        async with self._requests:
            return await self._bucket.settle(character_key(record.character.name), record, revision)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def flush(self) -> None:
        """Wait until nothing is left to write."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    def abandon(self) -> None:
        for task in self._tasks:
            task.cancel()
