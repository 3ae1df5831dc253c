"""The store as its processes use it: ``Keys`` in one of them, and a ``LocalStore`` in each.

Leases and login keys are kept in memory, so that no disk can delay them. All else is answered once
it is synced, and the requests that arrive during one transaction share the next.
"""

import asyncio
import contextlib
import itertools
import sqlite3
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Executor
from typing import Any, NamedTuple

import msgspec

from ...errors import InputError
from ..cluster.records import LEASE_PREFIX, LOGIN_KEY_PREFIX, ROSTER_KEY, Kind, Record, decode
from ..cluster.store import Conflict, Entry, Store, Unavailable
from ..losses import Losses
from .table import Stored, Table

LOGIN_KEYS_MAX = 100_000
"""Beyond this, the oldest is forgotten."""
BATCH_MAX = 1_000
"""The most requests in one transaction. Each node limits how many it has waiting."""
LEASE_S = 10.0**9
"""A lease ends with its process, which ``Keys.end_leases`` is told of, and never by the clock."""
_CHANGES = ("write", "purge")

Transaction = Callable[[bool], contextlib.AbstractContextManager[sqlite3.Connection]]
"""Given whether it will change anything. It raises InputError or OSError."""
Ask = Callable[..., Awaitable[Any]]
"""Takes the name of a method of ``Table``, and its arguments."""


class _Request(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    answer: "asyncio.Future[Any]"


class Keys:
    """Run ``serve_forever``."""

    def __init__(self, transaction: Transaction, thread: Executor, losses: Losses) -> None:
        """Raises InputError."""
        self.on_roster: list[Callable[[], None]] = []
        """Called when the roster has been written."""
        self._transaction, self._thread, self._losses = transaction, thread, losses
        self._in_memory: dict[str, dict[str, Stored]] = {LEASE_PREFIX: {}, LOGIN_KEY_PREFIX: {}}
        self._revisions = itertools.count(1)
        self._waiting: list[_Request] = []
        self._due = asyncio.Event()
        with transaction(True) as database:
            self._table = Table(database)
            self._table.forget_free_characters()

    def ask(self, method: str, key: str, *arguments: Any) -> "asyncio.Future[Any]":
        answer = asyncio.get_running_loop().create_future()
        kept = self._in_memory.get(key.partition(".")[0])
        if kept is None:
            self._waiting.append(_Request(method, (key, *arguments), answer))
            self._due.set()
        elif method == "read":
            answer.set_result(kept.get(key, (key, b"", 0)))
        else:
            _conclude(answer, self._write_in_memory(kept, key, *arguments))
        return answer

    def _write_in_memory(
        self, kept: dict[str, Stored], key: str, value: bytes, revision: int
    ) -> int | Conflict:
        if kept.get(key, (key, b"", 0))[2] != revision:
            return Conflict(key)
        kept.pop(key, None)
        kept[key] = key, value, next(self._revisions)
        if len(logins := self._in_memory[LOGIN_KEY_PREFIX]) > LOGIN_KEYS_MAX:
            del logins[next(iter(logins))]
        return kept[key][2]

    def end_leases(self, keys: Iterable[str]) -> None:
        """Their holder's process has ended. A lease that is not there counts as revoked."""
        for key in keys:
            self._in_memory[LEASE_PREFIX].pop(key, None)

    async def serve_forever(self) -> None:
        while await self._due.wait():
            batch, self._waiting = self._waiting[:BATCH_MAX], self._waiting[BATCH_MAX:]
            if not self._waiting:
                self._due.clear()
            outcomes = await self._commit(batch)
            for request, outcome in zip(batch, outcomes, strict=True):
                _conclude(request.answer, outcome)
            if any(each.method == "write" and each.arguments[0] == ROSTER_KEY for each in batch):
                for call in self.on_roster:
                    call()

    async def _commit(self, batch: list[_Request]) -> list[object]:
        changes, loop = any(each.method in _CHANGES for each in batch), asyncio.get_running_loop()
        try:
            outcomes = await loop.run_in_executor(self._thread, self._run, batch, changes)
        except (InputError, OSError) as error:
            self._losses.failing("play", str(error))
            return [Unavailable(str(error)) for _ in batch]
        if changes:
            self._losses.mended("play")
        return outcomes

    def _run(self, batch: list[_Request], changes: bool) -> list[object]:
        outcomes: list[object] = []
        with self._transaction(changes) as self._table.database:
            for method, arguments, _ in batch:
                try:
                    outcomes.append(getattr(self._table, method)(*arguments))
                except (Conflict, InputError) as refusal:
                    outcomes.append(refusal)
        return outcomes


def _conclude(answer: "asyncio.Future[Any]", outcome: object) -> None:
    if answer.cancelled():
        return
    if isinstance(outcome, Exception):
        answer.set_exception(outcome)
    else:
        answer.set_result(outcome)


class LocalStore(Store):
    name = "the server's store"
    copies_per_checkpoint = 10

    def __init__(self, ask: Ask, hung_s: float) -> None:
        """``hung_s`` is how long a process may be silent before it is ended."""
        self._ask, self._hung_s = ask, hung_s

    @property
    def online(self) -> bool:
        return True

    @property
    def lease_s(self) -> float:
        return LEASE_S

    @property
    def take_over_s(self) -> float:
        return max(self._hung_s, 30)  # a worker may have to start first

    async def read(self, key: str, kind: type[Kind]) -> Entry[Kind]:
        return _entry(await self._ask("read", key), kind)

    async def read_next(self, prefix: str, kind: type[Kind], after: int) -> Entry[Kind]:
        return _entry(await self._ask("read_next", prefix, after), kind)

    async def write(self, key: str, record: Record, revision: int) -> int:
        return int(await self._ask("write", key, msgspec.json.encode(record), revision))

    async def purge(self, keys: str) -> None:
        await self._ask("purge", keys)


def _entry(stored: Stored, kind: type[Kind]) -> Entry[Kind]:
    key, value, revision = stored
    return Entry(decode(key, value, kind) if value else None, revision)
