"""Leases that need neither a TTL nor clocks that agree, only clocks that run at about one rate.

The holder counts from before it sent its latest accepted renewal, and stops early. Any other node
counts from after it first saw that revision, and then revokes exactly that revision. So a renewal
and a revocation cannot both succeed, and the holder stops before another node takes over.
"""

import contextlib
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from .placement import without_members
from .records import ROSTER_KEY, LeaseRecord, Roster, lease_key
from .store import Conflict, Entry, Store, Unavailable

HELD_SHARE = 0.8
"""Of a lease's duration, the part that its holder uses. The rest is for stopping, and for drift."""
LATE_SHARE = 0.3
"""A member that has not renewed for this part of its lease gets no new players or zones."""

Clock = Callable[[], float]


def steady_s() -> float:
    """Seconds that also pass while the machine is suspended, where it has such a clock."""
    boot_time = getattr(time, "CLOCK_BOOTTIME", None)
    return time.monotonic() if boot_time is None else time.clock_gettime(boot_time)


class Lease:
    """This node's own. It is not held until the first ``renew``."""

    def __init__(self, bucket: Store, duration_s: float, clock: Clock = steady_s) -> None:
        self.member = uuid.uuid4().hex[:16]
        self.revoked = False
        self._bucket = bucket
        self._clock = clock
        self._key = lease_key(self.member)
        self._duration_s = duration_s
        self._revision = 0
        self._until_s = float("-inf")

    @property
    def left_s(self) -> float:
        return 0 if self.revoked else max(0, self._until_s - self._clock())

    @property
    def held(self) -> bool:
        """A lease that has run out is held again if it is renewed before anyone revokes it."""
        return self.left_s > 0

    async def renew(self) -> None:
        """Raises Unavailable."""
        if self.revoked:  # it knows the revocation's revision by now, and could overwrite it
            return
        sent_s, record = self._clock(), LeaseRecord(duration_s=self._duration_s)
        try:
            self._revision = await self._bucket.write(self._key, record, self._revision)
            self._until_s = sent_s + self._duration_s * HELD_SHARE
        except Conflict:
            await self._catch_up()

    async def _catch_up(self) -> None:
        """Either it was revoked, or a renewal was accepted and its answer lost."""
        record, revision = await self._bucket.read_latest(self._key, LeaseRecord)
        if record is None or record.revoked or revision < self._revision:
            self.revoked = True
        self._revision = revision

    async def give_up(self) -> None:
        """Revoke it, so that others take over at once. Close the zones and save first."""
        self.revoked = True
        record = LeaseRecord(duration_s=self._duration_s, revoked=True)
        with contextlib.suppress(Conflict, Unavailable):  # it will run out instead
            await self._catch_up()
            await self._bucket.write(self._key, record, self._revision)


async def _revoke(bucket: Store, member: str, found: Entry[LeaseRecord]) -> bool:
    """False if the lease has changed since it was found. Raises Unavailable."""
    # It keeps its version, so that the nodes of its holder's release can still read it.
    revoked = replace(found.record or LeaseRecord(duration_s=0), revoked=True)
    try:
        await bucket.write(lease_key(member), revoked, found.revision)
    except Conflict:
        return False
    return True


async def has_ended(bucket: Store, member: str) -> bool:
    """Whether a member has stopped for good. Raises Unavailable.

    A revocation is permanent, so even a stale one is true. A missing lease may only be newer than
    the server that answered, so it has ended once a revocation has been written in its place.
    """
    found = await bucket.read(lease_key(member), LeaseRecord)
    return await _revoke(bucket, member, found) if found.record is None else found.record.revoked


async def live_roster(bucket: Store) -> Roster:
    """The roster, less the members that have ended but are still in it. Raises Unavailable."""
    roster = (await bucket.read_latest(ROSTER_KEY, Roster)).record or Roster()
    return without_members(roster, [m for m in roster.members if await has_ended(bucket, m)])


@dataclass(slots=True)
class _SeenRevision:
    revision: int
    since_s: float
    late: bool = False


class Watch:
    """Times the other members' leases, and revokes those that run out."""

    def __init__(self, bucket: Store, clock: Clock = steady_s) -> None:
        self._bucket = bucket
        self._clock = clock
        self._seen: dict[str, _SeenRevision] = {}
        self._connected_since_s: float | None = None

    @property
    def late(self) -> frozenset[str]:
        return frozenset(member for member, seen in self._seen.items() if seen.late)

    def lost_touch(self) -> None:
        """NATS may have been down for every member, so give them time to renew once it is back."""
        self._connected_since_s = None

    def keep_only(self, members: set[str]) -> None:
        self._seen = {member: seen for member, seen in self._seen.items() if member in members}

    async def check(self, member: str) -> bool:
        """Whether the member has ended, perhaps by this call. Raises Unavailable."""
        record, revision = found = await self._bucket.read(lease_key(member), LeaseRecord)
        if record is None:
            return await _revoke(self._bucket, member, found)
        if record.revoked:
            return True
        now_s = self._clock()
        if self._connected_since_s is None:
            self._connected_since_s = now_s
        seen = self._seen.get(member)
        if seen is None or seen.revision != revision:
            seen = self._seen[member] = _SeenRevision(revision, now_s)
        grace_s = record.duration_s * LATE_SHARE
        seen.late = now_s - seen.since_s >= grace_s
        if now_s - seen.since_s < record.duration_s or now_s - self._connected_since_s < grace_s:
            return False
        return await _revoke(self._bucket, member, found)
