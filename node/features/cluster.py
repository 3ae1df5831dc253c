"""The cluster as a feature of a node: it opens the zones that the roster gives, and no others."""

import asyncio
import contextlib
import ipaddress
import logging
from collections.abc import Iterable

from msgspec.structs import replace

from ...errors import InputError
from ...server import Server, Zone
from ...server.connection import Connection
from ...server.logs import log
from ...server.server import Identity
from ..cluster.bucket import REQUEST_S, RETRY_S, Bucket, Unavailable
from ..cluster.gateway import TICKET_PREFIX, Arrival, Gateway, read_ticket
from ..cluster.ledger import Ledger
from ..cluster.membership import Membership
from ..cluster.placement import zone_to_spare
from ..cluster.records import Member
from ..config import Config, split_address
from ..feature import Feature, Metric
from .storage import character_now, checkpoint_forever, prepare_checkpoints

LEAVE_S = 3
"""How long a stopping node gives to handing off its players, and again to saving them."""
_OTHER_WIRES = ("websocket", "classic", "classic_auth")


def _is_wildcard(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_unspecified
    except ValueError:
        return not host


def _offered_zones(config: Config) -> tuple[str, ...]:
    names = tuple(zone.full_name for zone in config.zones)
    for name in config.cluster.zones:
        if name not in names:
            raise InputError(f"cluster.zones has {name!r}, which is none of: {', '.join(names)}")
    return config.cluster.zones or names


def _evacuate(server: Server, zone: Zone) -> None:
    """Close a zone, and hand each player off to wherever it opens next."""
    for player in list(zone.players.values()):
        server.warp(player, zone.name, character_now(player).place)
    server.remove_zone(zone.name)


def _abandon(server: Server, zone: Zone) -> None:
    """Close a zone without another tick, since it may be running elsewhere by now."""
    while zone.players:
        player = next(iter(zone.players.values()))
        if player.link is not None:
            player.link.drop("unavailable", "this node has lost touch with its cluster")
        del zone.players[player.actor]
        if player.on_removed is not None:
            player.on_removed(character_now(player))
    server.remove_zone(zone.name)


class Cluster(Feature):
    """It implements the server's ``Peers`` too."""

    @staticmethod
    def wanted(config: Config) -> bool:
        return bool(config.cluster.urls)

    async def setup(self) -> None:
        node, config = self.node, self.node.config
        if _is_wildcard(split_address(config.cluster.advertise or "unset")[0]) or (
            _is_wildcard(config.host) and not config.cluster.advertise
        ):
            raise InputError("cluster.advertise must give the address that players can reach")
        self.rules = config.rules_in_force
        self.bucket = Bucket(config.cluster)
        offers = _offered_zones(config)
        self._zones = {zone.full_name: zone for zone in config.zones if zone.full_name in offers}
        self._leaving, self._leases_lost = False, 0
        self._surveying = asyncio.Lock()
        node.zones_at_start = ()
        prepare_checkpoints()
        for zone in self._zones.values():
            node.map_of(zone)  # now, so that a take-over does not wait for it
        await node.exits.enter_async_context(self.bucket.opened())

    async def start(self) -> None:
        node, server = self.node, self.node.server
        self.membership = Membership(self.bucket, node.config.cluster, self._details())
        self.ledger = Ledger(self.bucket, server.players.__contains__, self._character_lost)
        self.gateway = Gateway(server, node.config, self.bucket, self.membership, self.ledger)
        server.characters, server.peers = self.ledger, self
        server.facts["cluster"] = True
        self._identify, server.identify = server.identify, self._identify_ticket
        node.exits.push_async_callback(self._depart)
        with contextlib.suppress(Unavailable):
            await self.membership.renew()
        node.spawn(self.membership.renew_forever())
        await self._round()
        node.spawn(self._run_rounds())
        node.spawn(checkpoint_forever(server, node.config.cluster.checkpoint_s, self.ledger.save))

    def _details(self) -> Member:
        node = self.node
        advertise = node.config.cluster.advertise
        host, port = split_address(advertise) if advertise else (node.config.host, None)
        ports = {name: at[1] for name, at in node.addresses.items()}
        others = {name: port for name, port in ports.items() if name in _OTHER_WIRES}
        return Member(host=host, port=port or node.port, ports=others, offers=tuple(self._zones))

    def _identify_ticket(self, token: str, address: str) -> Identity:
        if token.startswith(TICKET_PREFIX):
            return read_ticket(self.membership.roster.ticket_key, token)
        return self._identify(token, address)

    def has_zone(self, name: str) -> bool:
        return self.gateway.has_zone(name)

    def join(self, link: Connection, name: str, zone: str, place: tuple[int, int] | None) -> None:
        self.gateway.receive(Arrival(link, name, zone, place))

    def hand_off(self, link: Connection, name: str) -> None:
        self.gateway.receive(Arrival(link, name, in_play=True))

    def before_tick(self) -> None:
        """Check the lease before each tick, so that a process resumed after a pause runs none."""
        server = self.node.server
        if server.zones and not self.membership.lease.held:
            log(logging.ERROR, "lease_lost", zones=list(server.zones))
            self._leases_lost += 1
            for zone in list(server.zones.values()):
                _abandon(server, zone)

    def _character_lost(self, name: str) -> None:
        player = self.node.server.players.get(name)
        if player is not None and player.link is not None:
            player.link.drop("replaced", "this character has been claimed elsewhere")

    async def _run_rounds(self) -> None:
        while True:
            await asyncio.sleep(self.node.config.cluster.round_s)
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
            await self._follow_roster()

    async def _follow_roster(self) -> None:
        server, membership = self.node.server, self.membership
        for name in server.zones.keys() - set(membership.zones):
            _abandon(server, server.zones[name])
        for name in membership.zones:
            if name not in server.zones and name in self._zones and membership.lease.held:
                self.node.open_zone(self._zones[name])
                log(logging.INFO, "zone_opened", zone=name)
                membership.announce()
                await asyncio.sleep(0)  # lets the lease be renewed between zones

    def _rebalance(self) -> None:
        server, membership = self.node.server, self.membership
        policy = self.node.config.cluster.rebalance
        if policy == "never" or not self.bucket.online:
            return
        zones = sorted(server.zones.values(), key=lambda zone: -len(zone.players))[::-1]
        movable = [zone.name for zone in zones if policy == "always" or not zone.players]
        name = zone_to_spare(membership.roster, membership.member, movable, membership.watch.late)
        if name is not None:
            self._give_away(name)

    def _give_away(self, name: str) -> None:
        _evacuate(self.node.server, self.node.server.zones[name])
        self.membership.give_away(name)
        log(logging.INFO, "zone_given_away", zone=name)

    def unready(self) -> str | None:
        if not self.bucket.online:
            return "NATS cannot be reached"
        return None if self.membership.lease.held else "this node holds no lease"

    def metrics(self) -> Iterable[Metric]:
        if self.node.server.peers is None:  # the operators' listener starts first
            return
        membership, ledger, gateway = self.membership, self.ledger, self.gateway
        yield Metric("cluster_nats_up", "1 while connected to NATS.", self.bucket.online)
        yield Metric("cluster_lease_seconds", "Time left on the lease.", membership.lease.left_s)
        yield Metric("cluster_lapses_total", "Times it lost its lease.", self._leases_lost)
        yield Metric("cluster_nodes", "Members of the roster.", len(membership.roster.members))
        yield Metric("cluster_waiting", "Players waiting for a zone.", len(gateway.tasks))
        yield Metric("cluster_sent_total", "Players sent to other nodes.", gateway.counts, "kind")
        yield Metric("cluster_writes_total", "Writes of characters.", ledger.counts, "outcome")
        yield Metric("characters_unsaved", "Saves waiting for NATS.", ledger.unsaved)

    async def stopping(self) -> None:
        """Give the zones to the nodes that remain, and send the players after them."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(LEAVE_S), self._surveying:
                self._leaving = True
                await self._hand_over()

    async def _hand_over(self) -> None:
        membership = self.membership
        self.before_tick()
        membership.details = replace(membership.details, offers=())
        others = filter(None, map(membership.reachable, membership.roster.members))
        wanted = {zone for details in others for zone in details.offers}
        for name in wanted & self.node.server.zones.keys():
            self._give_away(name)
        while wanted:
            await membership.survey()
            if not self.gateway.tasks:
                return
            await asyncio.sleep(RETRY_S)

    async def _depart(self) -> None:
        """The zones are closed. Write the last saves, and only then give up the lease."""
        for task in self.gateway.tasks:
            task.cancel()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.ledger.flush(), LEAVE_S)
        if self.ledger.unsaved:
            log(logging.ERROR, "characters_unsaved", count=self.ledger.unsaved)
            self.ledger.abandon()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.membership.lease.give_up(), REQUEST_S)
