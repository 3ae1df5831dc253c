"""The cluster as a feature of a node: it opens the zones that the roster gives, and no others."""

import asyncio
import contextlib
import ipaddress
import logging
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from ...errors import InputError
from ...replay.format.logins import PLAYERS_PART
from ...server import Zone
from ...server.connection import Connection
from ...server.interzone.instances import is_instance
from ...server.logs import log
from ...server.server import Identity
from ..cluster.bucket import Bucket
from ..cluster.checkpoints import Checkpoint
from ..cluster.courier import Courier
from ..cluster.directory import Directory
from ..cluster.gateway import TICKET_PREFIX, Arrival, Gateway, read_ticket
from ..cluster.hosting import Hosting
from ..cluster.membership import Membership, details_of
from ..cluster.placement import zone_to_spare
from ..cluster.records import RECORD_VERSION, Member
from ..cluster.store import REQUEST_S, RETRY_S, Store, Unavailable
from ..config import Config, split_address
from ..feature import Feature, Metric, Opening, by_template

LEAVE_S = 3
"""How long a stopping node gives to handing its zones and players to other nodes."""


def is_wildcard(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_unspecified
    except ValueError:
        return not host


def _offered_zones(config: Config) -> tuple[str, ...]:
    names = tuple(zone.full_name for zone in (*config.zones, *config.instances))
    for name in config.cluster.zones:
        if name not in names:
            raise InputError(f"cluster.zones has {name!r}, which is none of: {', '.join(names)}")
    return config.cluster.zones or names


class Cluster(Feature):
    """It implements the server's ``Peers`` too."""

    finish_s: float | None = None
    """How long its last checkpoints may take, if not the usual time."""
    first_loads: Mapping[str, int] | None = None
    """The members' loads, where something measures them."""

    @staticmethod
    def wanted(config: Config) -> bool:
        return bool(config.cluster.urls)

    async def setup(self) -> None:
        node, config = self.node, self.node.config
        self.rules = config.rules_in_force
        self.bucket = await self._open_store()
        offers = _offered_zones(config)
        self._zones = {zone.full_name: zone for zone in config.zones if zone.full_name in offers}
        self._templates = {each.name: each for each in config.instances if each.name in offers}
        self._leaving, self._leases_lost = False, 0
        self._restoring: Checkpoint | None = None
        self._surveying = asyncio.Lock()
        node.zones_at_start = ()
        for zone in (*self._zones.values(), *self._templates.values()):
            node.map_of(zone)  # now, so that a take-over does not wait for it

    async def _open_store(self) -> Store:
        config = self.node.config
        if is_wildcard(split_address(config.cluster.advertise or "unset")[0]) or (
            is_wildcard(config.host) and not config.cluster.advertise
        ):
            raise InputError("cluster.advertise must give the address that players can reach")
        _offered_zones(config)  # a mistake there need not wait for NATS
        return await self.node.exits.enter_async_context(Bucket(config.cluster).opened())

    async def start(self) -> None:
        node, server = self.node, self.node.server
        self.membership = Membership(self.bucket, node.config.cluster, self._details())
        self.membership.loads = self.first_loads
        self.hosting = Hosting(server, node.config, self.bucket, self.membership, node.losses)
        self.gateway = Gateway(server, node.config, self.hosting)
        server.instances = self.directory = Directory(server, self.hosting)
        self.hosting.before_storing = self.directory.publish
        self.courier = Courier(server, self.hosting)
        server.characters, server.peers = self.hosting.ledger, self
        server.facts["cluster"] = True
        self._identify, server.identify = server.identify, self._identify_ticket
        node.exits.push_async_callback(self._depart)
        with contextlib.suppress(Unavailable):
            await self.membership.renew()
        node.spawn(self.membership.renew_forever())
        await self._round()
        if self._earlier_release_serves():
            log(logging.WARNING, "upgrade_waiting", nodes=len(self.membership.roster.members))
        node.spawn(self._run_rounds())
        node.spawn(self.directory.run_forever())
        if node.config.game is not None:
            node.spawn(self.courier.run_forever())

    def _open_zone(self, name: str, checkpoint: Checkpoint | None) -> Zone:
        self._restoring = checkpoint
        try:
            if is_instance(name):
                return self.node.open_instance(name)
            return self.node.open_zone(self._zones[name])
        finally:
            self._restoring = None

    def prepare_zone(self, opening: Opening) -> None:
        if (checkpoint := self._restoring) is None:
            return
        if "game" in checkpoint.parts and self.node.config.game is None:
            raise InputError("the zone was running a game, and this node has none")
        checkpoint.restore(opening.world, opening.map)
        opening.restored, opening.saved = True, checkpoint.parts

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        if checkpoint := self._restoring:
            players = checkpoint.parts.get(PLAYERS_PART)
            self.node.server.adopt_players(zone, players, tick_hz=checkpoint.tick_hz)

    def _details(self) -> Member:
        details = details_of(self.node.config, self.node.addresses, tuple(self._zones))
        return replace(details, templates=tuple(self._templates))

    def _identify_ticket(self, token: str, address: str) -> Identity:
        if token.startswith(TICKET_PREFIX):
            return read_ticket(self.membership.roster.ticket_key, token)
        return self._identify(token, address)

    def has_zone(self, name: str) -> bool:
        return self.gateway.has_zone(name)

    def join(self, link: Connection, name: str, zone: str, place: tuple[int, int] | None) -> None:
        self.gateway.receive(Arrival(link, name, zone, place))

    def hand_off(self, link: Connection, name: str) -> None:
        self.hosting.ledger.note_warp(name)
        self.gateway.receive(Arrival(link, name, in_play=True))

    def before_tick(self) -> None:
        """Check the lease before each tick, so that a process resumed after a pause runs none."""
        server = self.node.server
        if server.zones and not self.membership.lease.held:
            log(logging.ERROR, "lease_lost", zones=list(server.zones))
            self._leases_lost += 1
            for zone in list(server.zones.values()):
                self.hosting.abandon(zone)
        self.courier.look()

    async def _run_rounds(self) -> None:
        while True:
            await self.hosting.wait_for_closing(self.node.config.cluster.round_s)
            await self._round()

    async def _round(self) -> None:
        async with self._surveying:
            self.before_tick()
            if self._leaving:
                return
            if self.membership.lease.revoked:
                self.membership.start_afresh()
            self._rebalance()
            await self.membership.survey()
            await self.hosting.follow_roster(self._open_zone)

    def _rebalance(self) -> None:
        server, membership = self.node.server, self.membership
        policy = self.node.config.cluster.rebalance
        if policy == "never" or not self.bucket.online or not self.hosting.settled:
            return
        zones = sorted(server.zones.values(), key=lambda zone: -len(zone.players))[::-1]
        movable = [zone.name for zone in zones if policy == "always" or not zone.players]
        name = zone_to_spare(membership.roster, membership.member, movable, membership.watch.late)
        if name is not None:
            self.hosting.give_away(server.zones[name])

    def _earlier_release_serves(self) -> bool:
        return self.membership.roster.version < RECORD_VERSION

    def unready(self) -> str | None:
        if not self.bucket.online:
            return f"{self.bucket.name} cannot be reached"
        if not self.membership.lease.held:
            return "this node holds no lease"
        if self._earlier_release_serves():
            return "it joins the cluster once the nodes of the earlier release have stopped"
        if self._zones and self.hosting.refused.keys() >= self._zones.keys():
            return f"it can open no zone: {next(iter(self.hosting.refused.values()))}"
        return None

    def metrics(self) -> Iterable[Metric]:
        if self.node.server.peers is None:  # the operators' listener starts first
            return
        membership, hosting, gateway = self.membership, self.hosting, self.gateway
        ledger, sizes = hosting.ledger, by_template(hosting.sizes.items())
        ages_s = by_template(hosting.checkpoint_ages_s.items(), max)
        yield Metric("cluster_nats_up", "1 while connected to NATS.", self.bucket.online)
        yield Metric("cluster_lease_seconds", "Time left on the lease.", membership.lease.left_s)
        yield Metric("cluster_lapses_total", "Times it lost its lease.", self._leases_lost)
        yield Metric("cluster_nodes", "Members of the roster.", len(membership.roster.members))
        yield Metric("cluster_waiting", "Players waiting for a zone.", len(gateway.tasks))
        yield Metric("cluster_sent_total", "Players sent to other nodes.", gateway.counts, "kind")
        yield Metric("cluster_writes_total", "Writes of characters.", ledger.counts, "outcome")
        yield Metric("characters_unsaved", "Saves waiting for NATS.", ledger.unsaved)
        yield Metric("cluster_checkpoint_age_seconds", "Of the last one stored.", ages_s, "zone")
        yield Metric("cluster_checkpoint_bytes", "Of the last one stored.", sizes, "zone")
        yield Metric("cluster_zones_refused", "Checkpoints it cannot use.", len(hosting.refused))

    async def stopping(self) -> None:
        """Give the zones to the nodes that remain, and send the players after them."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LEAVE_S), self._surveying:
                self._leaving = True
                await self._hand_over()

    async def _hand_over(self) -> None:
        membership = self.membership
        self.before_tick()
        membership.details = replace(membership.details, offers=(), templates=())
        await membership.survey()  # another node may have joined since the last round
        others = list(filter(None, map(membership.reachable, membership.roster.members)))
        for name, zone in list(self.node.server.zones.items()):
            if any(details.takes(name) for details in others):
                self.hosting.give_away(zone)
        while any(details.offers or details.templates for details in others):
            settled = self.hosting.settled
            await membership.survey()
            if settled and not self.gateway.tasks:
                return
            await self.hosting.wait_for_closing(RETRY_S)

    async def _depart(self) -> None:
        """The zones are closed. Write their last checkpoints, and only then give up the lease."""
        for task in self.gateway.tasks:
            task.cancel()
        await self.hosting.finish(self.finish_s)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(REQUEST_S):
                await self.membership.lease.give_up()
