"""Warp NPCs: each sends the players who come near it to the point that its name gives.

They act wherever an NPC of that number stands, whether a spawn file or the game put it there.
"""

import functools
import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...maps import GameMap
from ...maps.formats.mob_files import WARP_REACH_CM, Warp
from ...maps.world import Landing, landing_of
from ...server import Player, Server, Zone
from ...server.classic.connection import ClassicConnection
from ...server.logs import log, log_sparingly
from ...server.plugin import Reactive
from ...sim import Kind, Tick
from ...sim.codes import EventKind
from ...sim.triggers import Passage, Region, Triggers
from ..config import ZoneConfig, nearest_channel
from ..feature import Feature, Opening
from .gameplay import Games
from .world import bestiary_of


class _Route(NamedTuple):
    warp: Warp
    zone: str
    place: tuple[int, int]


class _WarpNpcs(Reactive):
    """A player who is put within an NPC's reach, by a warp or a login, must leave it and return.

    So two NPCs never send anyone back and forth.
    """

    def __init__(
        self, server: Server, routes: dict[int, _Route], empire_of: Callable[[Player], int]
    ) -> None:
        self._server, self._routes, self._empire_of = server, routes, empire_of
        self._triggers: Triggers | None = None  # None while the zone has no player
        self._near: dict[int, set[int]] = {}  # each warp NPC -> the players within its reach
        self._arriving: set[int] = set()

    def attached(self, zone: Zone) -> None:
        Triggers(zone.world)  # compiles their kernels, which must not happen in a tick

    def joined(self, player: Player) -> None:
        if player.joined_because != "new":
            self._arriving.add(player.actor)

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        arriving, self._arriving = self._arriving, set()
        if not zone.players:
            self._triggers, self._near = None, {}
            return
        if self._triggers is None:
            self._triggers = Triggers(zone.world)
            self._watch(zone, self._triggers)
        elif tick.events_of(EventKind.SPAWNED, EventKind.REMOVED):
            self._watch(zone, self._triggers)
        for npc, actor in self._entries(self._triggers, tick):
            if actor in zone.players and actor not in arriving:
                route = self._routes.get(int(zone.world.state.actors.race[npc]))
                if route and self._send(zone.players[actor], route):
                    arriving.add(actor)

    def _watch(self, zone: Zone, triggers: "Triggers") -> None:
        actors = zone.world.state.actors
        standing = np.flatnonzero((np.asarray(actors.kind) == Kind.NPC) & actors.rows.live)
        npcs = [npc for npc in standing.tolist() if int(actors.race[npc]) in self._routes]
        if npcs != list(self._near):
            self._near = {npc: self._near.get(npc, set()) for npc in npcs}
            if npcs:
                reach = Region.circle(0, 0, WARP_REACH_CM)
                regions = [reach._replace(around=npc) for npc in npcs]
                triggers.watch(regions, [sorted(players) for players in self._near.values()])
            else:
                triggers.pause()

    def _entries(self, triggers: "Triggers", tick: Tick) -> list[tuple[int, int]]:
        """Each NPC and player that have come within reach of one another in a tick."""
        npcs, entries = list(self._near), []
        for passage, index, actor in triggers.passages(tick) if npcs else ():
            if passage == Passage.ENTRY:
                self._near[npcs[index]].add(actor)
                entries.append((npcs[index], actor))
            else:
                self._near[npcs[index]].discard(actor)
        return entries

    def _send(self, player: Player, route: _Route) -> bool:
        if not route.warp.takes(self._empire_of(player)):
            return False
        if route.zone == player.zone.name:
            player.zone.commands.teleport(player.actor, *route.place)
            self._arriving.add(player.actor)
            return True
        try:
            self._server.warp(player, route.zone, route.place)
        except InputError as error:
            log_sparingly(logging.WARNING, "warp_failed", player=player.name, cause=str(error))
        return True


class WarpNpcs(Feature):
    async def setup(self) -> None:
        self._landings: dict[tuple[Warp, GameMap | None], Landing] = {}

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        if not opening.config.monsters and self.node.config.game is None:
            return
        bestiary = bestiary_of(self, opening.config)
        table = bestiary.table_of(opening.map)
        routes = {
            vnum: route
            for vnum, warp in table.warps.items()
            if warp and (route := self._route(warp, opening))
        }
        if opening.config.channel == 1 and table.warps:
            standing = bestiary.spawns_of(opening.map).numbers.keys() & table.warps.keys()
            if dead := sorted(standing - routes.keys()):
                log(logging.WARNING, "warp_leads_nowhere", zone=zone.name, numbers=dead)
        if routes:
            zone.add_plugin(_WarpNpcs(self.node.server, routes, self._empire_of))

    @functools.cached_property
    def _zones_by_map(self) -> dict[GameMap, list[ZoneConfig]]:
        zones: dict[GameMap, list[ZoneConfig]] = {}
        for zone in self.node.config.zones:
            zones.setdefault(self.node.map_of(zone), []).append(zone)
        return zones

    def _route(self, warp: Warp, origin: Opening) -> _Route | None:
        """None if no map holds the point, or there is no open ground near it."""
        key = warp, None if warp.is_global else origin.map
        if key not in self._landings:
            self._landings[key] = landing_of(warp, origin.map, self._zones_by_map)
        game_map, place = self._landings[key]
        if game_map is None or place is None:
            return None
        zone = origin.config
        if game_map is not origin.map:
            zone = nearest_channel(self._zones_by_map[game_map], origin.config.channel)
        return _Route(warp, zone.full_name, place)

    def _empire_of(self, player: Player) -> int:
        """What the game gives in ``character["empire"]``; or else what a classic client is told."""
        games = self.node.find(Games)
        actor = games and games.by_zone[player.zone.name].actor(player.actor)
        if actor and isinstance(empire := actor.character.get("empire"), int):
            return empire
        return self.node.config.classic.empire if isinstance(player.link, ClassicConnection) else 0
