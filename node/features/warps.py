"""Warps: those of a zone's settings, and those among its map's places."""

import logging
from collections.abc import Iterator
from typing import NamedTuple

from ...errors import InputError
from ...maps import Place
from ...server import Player, Server, Zone
from ...server.logs import log, log_sparingly
from ...server.plugin import Reactive
from ...sim import Tick
from ...sim.triggers import Region, Triggers
from ..config import WarpConfig, ZoneConfig
from ..feature import Feature, Opening


class _Warp(NamedTuple):
    region: Region
    zone: str
    place: tuple[int, int] | None


class _Warps(Reactive):
    """A player who joins the zone inside a warp is not sent on until it has left and returned."""

    def __init__(self, server: Server, zone: Zone, warps: list[_Warp]) -> None:
        self._server = server
        self._warps = warps
        self._joined: set[int] = set()
        self._triggers = Triggers(zone.world)
        self._triggers.watch([warp.region for warp in warps], [()] * len(warps))

    def joined(self, player: Player) -> None:
        self._joined.add(player.actor)

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        joined, self._joined = self._joined, set()
        for index, actor in self._triggers.entries(tick):
            if actor in zone.players and actor not in joined:
                self._send(zone.players[actor], self._warps[index])

    def _send(self, player: Player, warp: _Warp) -> None:
        try:
            self._server.warp(player, warp.zone, warp.place)
        except InputError as error:
            log_sparingly(logging.WARNING, "warp_failed", player=player.name, cause=str(error))


class Warps(Feature):
    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        if warps := [*self._configured(opening.config), *self._of_map(opening.config)]:
            zone.add_plugin(_Warps(self.node.server, zone, warps))

    def _configured(self, origin: ZoneConfig) -> Iterator[_Warp]:
        for warp in origin.warps:
            destination = self.node.config.destination(origin, warp)
            for key, point, where in ("at", warp.at, origin), ("place", warp.place, destination):
                if point and self.node.map_of(where).nearest_free(*point) is None:
                    raise InputError(
                        f"a warp of the zone {origin.full_name} has {key} = {list(point)},"
                        f" where {where.full_name} has no open ground"
                    )
            yield _Warp(Region.circle(*warp.at, warp.radius_cm), destination.full_name, warp.place)

    def _of_map(self, origin: ZoneConfig) -> Iterator[_Warp]:
        """A map may be served without the zones that it leads to. Such warps do nothing."""
        for place in self.node.map_of(origin).places.values():
            if place.kind == "warp":
                try:
                    yield self._of_place(origin, place)
                except InputError as error:
                    event, cause = "warp_leads_nowhere", str(error)
                    log(logging.WARNING, event, zone=origin.full_name, warp=place.name, cause=cause)

    def _of_place(self, origin: ZoneConfig, place: Place) -> _Warp:
        destination, end = origin, None
        if place.zone:
            wanted = WarpConfig(at=(0, 0), to=place.zone)
            destination = self.node.config.destination(origin, wanted)
        if place.to:
            end = self.node.map_of(destination).places.get(place.to)
            if end is None:
                raise InputError(f"the map of {destination.full_name} has no place {place.to!r}")
        radius = round(place.radius_cm)
        region = Region.circle(*place.position, radius) if radius else Region(*place.bounds)
        return _Warp(region, destination.full_name, end.position if end else None)
