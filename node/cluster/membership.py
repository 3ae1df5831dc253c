"""A node's place in the cluster: its lease, its entry in the roster, and the zones that it has."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from ...errors import InputError
from ...server.logs import log
from ..config import Config
from . import placement
from .leases import Lease, Watch
from .records import RECORD_VERSION, ROSTER_KEY, Member, Roster
from .settings import ClusterConfig, split_address
from .store import RETRY_S, Conflict, Store, Unavailable

MEMBERS_MAX = 64
"""Limited because each member reads every other's lease in each round."""
_TICKET_KEY_BYTES = 32


def details_of(
    config: Config, listening: Mapping[str, tuple[str, int]], offers: tuple[str, ...]
) -> Member:
    """A node as players reach it: each wire's public port, or else the one that it listens on."""
    cluster = config.cluster
    host, port = split_address(cluster.advertise) if cluster.advertise else (config.host, None)
    public = {
        "websocket": cluster.advertise_websocket_port,
        "classic": config.classic.public_port,
        "classic_auth": cluster.advertise_classic_auth_port,
    }
    ports = {wire: public[wire] or listening[wire][1] for wire in public if wire in listening}
    return Member(host=host, port=port or listening["native"][1], ports=ports, offers=offers)


class Membership:
    """Run ``renew_forever``, and call ``survey`` once a round."""

    def __init__(self, bucket: Store, config: ClusterConfig, details: Member) -> None:
        self.details = details
        self.lease = Lease(bucket, bucket.lease_s)
        self.roster = Roster()
        self.watch = Watch(bucket)
        self.loads: Mapping[str, int] | None = None
        """Of each member, if something measures them."""
        self.watchers: list[Callable[[], None]] = []
        """Called when the roster has changed."""
        self._bucket = bucket
        self._config = config
        self._revision = 0
        self._giving: set[str] = set()
        self._changed = asyncio.Event()

    @property
    def member(self) -> str:
        return self.lease.member

    @property
    def zones(self) -> list[str]:
        """Those that this node may run at this instant."""
        owned = [zone for zone, owner in self.roster.zones.items() if owner == self.member]
        return [zone for zone in owned if zone not in self._giving] if self.lease.held else []

    def give_away(self, zone: str) -> None:
        """The zone is closed. It stays so until a roster without it has been seen."""
        self._giving.add(zone)

    def reachable(self, member: str | None) -> Member | None:
        """Another member, if it is worth sending a player there."""
        details = self.roster.members.get(member or "")
        if details is None or details.address == self.details.address:  # or an earlier run of ours
            return None
        return None if member in self.watch.late else details

    def announce(self) -> None:
        """Wake those that wait for ``next_change``."""
        self._changed.set()
        self._changed = asyncio.Event()

    def next_change(self) -> asyncio.Event:
        """An event that the next change of the roster or of the open zones sets."""
        return self._changed

    async def renew_forever(self) -> None:
        while True:
            try:
                await self.renew()
                await asyncio.sleep(self._config.round_s if self.lease.held else RETRY_S)
            except Unavailable:
                await self._bucket.pause()

    async def renew(self) -> None:
        """Raises Unavailable."""
        if not self.lease.held:
            await self._bucket.bind()  # NATS may have restarted and lost the bucket
        await self.lease.renew()

    def start_afresh(self) -> None:
        """Become a new member. The caller has closed the revoked lease's zones."""
        self.lease = Lease(self._bucket, self._bucket.lease_s)
        self.roster, self._revision = Roster(), 0
        self._giving.clear()

    async def refresh(self, *, latest: bool = False) -> None:
        """``latest`` is for concluding that something is not there. Raises Unavailable."""
        read = self._bucket.read_latest if latest else self._bucket.read
        roster, revision = await read(ROSTER_KEY, Roster)
        self._adopt(roster or Roster(), revision)

    async def change(self, edit: Callable[[Roster], Roster]) -> None:
        """Edit the roster, and place any new zone. Raises Conflict or Unavailable."""
        await self.refresh()
        roster = placement.with_zones_placed(edit(self.roster), self.watch.late, self.loads)
        if roster != self.roster:
            self._adopt(roster, await self._bucket.write(ROSTER_KEY, roster, self._revision))

    def _adopt(self, roster: Roster, revision: int) -> None:
        if revision <= self._revision:  # answers may arrive out of order
            return
        for member in self.roster.members.keys() - roster.members.keys():
            log(logging.INFO, "member_gone", address=self.roster.members[member].address)
        self.roster, self._revision = roster, revision
        self._giving = {zone for zone in self._giving if roster.zones.get(zone) == self.member}
        for watcher in self.watchers:
            watcher()
        self.announce()

    async def survey(self) -> None:
        """Bring the roster up to date: join it, remove ended members, and place free zones."""
        try:
            await self.refresh()
            late, others = self.watch.late, self.roster.members.keys() - {self.member}
            self.watch.keep_only(others)
            ended = {member for member in others if await self.watch.check(member)}
            if self.watch.late != late:
                self.announce()
            with contextlib.suppress(Conflict):  # the next round starts from the winner's
                await self._update_roster(ended)
        except Unavailable:
            self.watch.lost_touch()

    async def _update_roster(self, ended: set[str]) -> None:
        roster = placement.without_members(self.roster, ended)
        if not self.lease.held:
            return
        if roster.version < RECORD_VERSION:
            if roster.members:  # of an earlier release, which could not read what this one writes
                return
            roster = replace(roster, version=RECORD_VERSION)
        if self.member not in roster.members and len(roster.members) >= MEMBERS_MAX:
            raise InputError(f"the cluster has its limit of {MEMBERS_MAX} nodes")
        roster = placement.with_member(roster, self.member, self.details)
        given = set(self._giving)
        roster = placement.without_zones(roster, self.member, given)
        roster = placement.with_zones_placed(roster, self.watch.late, self.loads)
        if not roster.ticket_key:
            roster = replace(roster, ticket_key=secrets.token_bytes(_TICKET_KEY_BYTES))
        # Write even if a zone given away was placed here again, to void an earlier write in flight.
        if roster != self.roster or given:
            self._adopt(roster, await self._bucket.write(ROSTER_KEY, roster, self._revision))
        self._giving -= given
