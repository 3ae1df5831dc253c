"""Characters in the bucket. Each is one key, so no change to it can be half made.

A node claims a character by writing itself in as the holder, and each later write replaces the
revision of its last. A hand-off is the write that names the new zone and clears the holder, then
the other node's claim. A node that lost the character names an old revision, so its write fails.
"""

import asyncio
import collections
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from ...errors import InputError
from ...server.logs import log
from ...server.storage import characters
from ...server.storage.characters import Character, Loaded
from .bucket import Bucket, Conflict, Entry, Unavailable
from .records import CharacterRecord, character_key

REQUESTS_MAX = 64
"""The most in flight for characters, so that a lease's renewal never queues behind many."""


@dataclass(slots=True)
class _Claim:
    stored: CharacterRecord
    revision: int
    latest: Character


@dataclass(slots=True)
class _Queue:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    waiting: int = 0


class Ledger:
    """A claim lasts while ``in_play`` says so. ``on_lost`` must take a character out of play."""

    def __init__(
        self, bucket: Bucket, in_play: Callable[[str], bool], on_lost: Callable[[str], None]
    ) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        """Writes: ``claimed``, ``saved`` and ``fenced``."""
        self._bucket = bucket
        self._in_play = in_play
        self._on_lost = on_lost
        self._claims: dict[str, _Claim] = {}
        self._queues: dict[str, _Queue] = {}
        self._saving: dict[str, asyncio.Task[None]] = {}
        self._loading: set[asyncio.Task[None]] = set()
        self._requests = asyncio.Semaphore(REQUESTS_MAX)

    @property
    def unsaved(self) -> int:
        return len(self._saving)

    @contextlib.asynccontextmanager
    async def locked(self, name: str) -> AsyncIterator[None]:
        """Lock a character's key within this node. Waiting saves are written first and last."""
        queue = self._queues.setdefault(name, _Queue())
        queue.waiting += 1
        try:
            async with queue.lock:
                await self._write_back(name)
                yield
                await self._write_back(name)  # releases a claim that did not lead to play
        finally:
            queue.waiting -= 1
            if not queue.waiting:
                del self._queues[name]

    async def read(self, name: str) -> Entry[CharacterRecord]:
        """Raises Unavailable."""
        async with self._requests:
            return await self._bucket.read(character_key(name), CharacterRecord)

    async def claim(self, character: Character, member: str, found: Entry[CharacterRecord]) -> bool:
        """While ``locked``, take a character with no live holder. False if its record changed."""
        serial = found.record.serial + 1 if found.record else 1
        record = CharacterRecord(character=character, holder=member, serial=serial)
        try:
            revision = await self._settle(record, found.revision)
        except Conflict:
            return False
        self._claims[character.name] = _Claim(record, revision, character)
        self.counts["claimed"] += 1
        return True

    def load(self, name: str, done: Loaded) -> None:
        """Look at a character without claiming it, as the character selection screen does."""
        if claim := self._claims.get(name):
            done(claim.latest)
            return
        task = asyncio.create_task(self._load(name, done))
        self._loading.add(task)
        task.add_done_callback(self._loading.discard)

    async def _load(self, name: str, done: Loaded) -> None:
        try:
            record, _ = await self.read(name)
        except (Unavailable, InputError):
            done(characters.Unavailable("this character cannot be read at present"))
        else:
            done(record.character if record else None)

    def save(self, character: Character) -> None:
        """Write soon, retrying while NATS is down. A newer save replaces one that still waits."""
        name = character.name
        if name not in self._claims:
            self._on_lost(name)
            return
        self._claims[name].latest = character
        if name not in self._saving:
            self._saving[name] = asyncio.create_task(self._save(name))

    async def _save(self, name: str) -> None:
        try:
            async with self.locked(name):
                pass
        finally:
            del self._saving[name]

    async def _write_back(self, name: str) -> None:
        while claim := self._claims.get(name):
            stored = claim.stored
            holder = stored.holder if self._in_play(name) else ""
            if (claim.latest, holder) == (stored.character, stored.holder):
                return
            record = CharacterRecord(
                character=claim.latest, holder=holder, serial=stored.serial + 1
            )
            try:
                claim.revision, claim.stored = await self._settle(record, claim.revision), record
            except (Conflict, InputError):
                self._lose(name)
                return
            self.counts["saved"] += 1
            if not holder:
                del self._claims[name]

    async def _settle(self, record: CharacterRecord, revision: int) -> int:
        async with self._requests:
            return await self._bucket.settle(character_key(record.character.name), record, revision)

    def _lose(self, name: str) -> None:
        del self._claims[name]
        self.counts["fenced"] += 1
        log(logging.INFO, "save_fenced", player=name)
        self._on_lost(name)

    async def flush(self) -> None:
        """Wait until nothing is left to write."""
        while self._saving:
            await asyncio.wait(list(self._saving.values()))

    def abandon(self) -> None:
        for task in (*self._saving.values(), *self._loading):
            task.cancel()
