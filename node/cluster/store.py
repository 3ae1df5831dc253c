"""All that a cluster asks of its key-value store: a read, a conditional write and a purge.

A write that gets no answer may have happened, or may happen later. Since it names the revision
that it replaces it can happen only once, so it is safe to repeat until there is an answer.
"""

import abc
import asyncio
import contextlib
from typing import Generic, NamedTuple

from .records import Kind, Record

RETRY_S = 0.1
REQUEST_S = 1


class Unavailable(Exception):
    """The store did not answer."""


class Conflict(Exception):
    """The key is not at the revision that a write named, or so a server says."""


class Entry(NamedTuple, Generic[Kind]):
    record: Kind | None
    revision: int
    """What a write must name, whether or not there is a record."""


class Store(abc.ABC):
    name: str
    """What messages call it."""
    copies_per_checkpoint = 50
    """How many of a zone's residents, in turn, have their keys brought up to date."""

    @property
    @abc.abstractmethod
    def online(self) -> bool: ...

    @property
    @abc.abstractmethod
    def lease_s(self) -> float:
        """How long this node's leases last."""

    @property
    def take_over_s(self) -> float:
        """How long the zones of a node that has stopped answering may be on no other."""
        return self.lease_s

    async def bind(self) -> None:  # noqa: B027
        """Check that the store is still the one that was opened. Raises Unavailable."""

    async def reach_quorum(self) -> None:  # noqa: B027
        """Raises Unavailable unless the server in use can reach most of the replicas."""

    @abc.abstractmethod
    async def read(self, key: str, kind: type[Kind]) -> Entry[Kind]:
        """It may be stale. Raises Unavailable, or InputError for a record that cannot be read."""

    async def read_latest(self, key: str, kind: type[Kind]) -> Entry[Kind]:
        """``read``, but not from a server that was cut off before this call.

        It changes no revision, so it fences nobody. To be certain of a value, write over it.
        """
        await self.reach_quorum()
        return await self.read(key, kind)

    @abc.abstractmethod
    async def read_next(self, prefix: str, kind: type[Kind], after: int) -> Entry[Kind]:
        """The first key ``prefix.*`` to be written after a revision, or else the revision 0."""

    @abc.abstractmethod
    async def write(self, key: str, record: Record, revision: int) -> int:
        """Replace a revision, and give the new one. Raises Conflict or Unavailable."""

    async def settle(self, key: str, record: Record, revision: int) -> int:
        """``write``, repeated until its outcome is known. Raises Conflict."""
        while True:
            with contextlib.suppress(Unavailable):
                with contextlib.suppress(Conflict):
                    return await self.write(key, record, revision)
                found = await self.read_latest(key, type(record))
                if found.record == record:  # an earlier attempt, whose answer was lost
                    return found.revision
                if found.revision != revision:
                    raise Conflict(key)
            await self.pause()

    @abc.abstractmethod
    async def purge(self, keys: str) -> None:
        """Remove a key wholly or, given ``PREFIX.>``, all under it. Raises Unavailable."""

    async def pause(self) -> None:
        """Wait until another attempt is worth making."""
        await asyncio.sleep(RETRY_S)
