"""What happens in each zone: the game's code, the map's monsters and the configured warps."""

import logging
import weakref
from typing import TYPE_CHECKING

from ...errors import InputError
from ...server import Monsters, Player, Server, Zone
from ...server.logs import log_sparingly
from ...server.plugin import Reactive
from ...sim import Tick
from ..config import Config, WarpConfig
from ..feature import Feature, Opening
from .recovery import AFRESH
from .world import bestiary_of

if TYPE_CHECKING:
    from ...game import Game


class Games(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.game is not None

    async def setup(self) -> None:
        from ...game import load_setup

        self._setup = load_setup(self.node.config.game or "")
        self.by_zone = weakref.WeakValueDictionary[str, "Game"]()
        """The games of the zones that are open."""

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        from ...game.hosting import held_actors, host_game

        node, saved = self.node, opening.game_state
        bestiary = bestiary_of(self, opening.config)
        try:
            game = host_game(
                node.server, zone, self._setup, saved, losses=node.losses, bestiary=bestiary
            )
        except InputError as error:
            hint = f"; {AFRESH}" if saved else ""
            raise InputError(f"the zone {zone.name}: {error}{hint}") from error
        opening.game_actors = held_actors(game)
        self.by_zone[zone.name] = game


class Spawns(Feature):
    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        if opening.config.monsters:
            bestiary, saved = bestiary_of(self, opening.config), opening.saved.get("monsters")
            zone.add_plugin(Monsters(bestiary, opening.game_actors, saved))


class _Warps(Reactive):
    """A player who joins the zone inside a circle is not sent on until it has left and returned."""

    def __init__(self, server: Server, zone: Zone, warps: list[tuple[WarpConfig, str]]) -> None:
        from ...sim.triggers import Region, Triggers

        self._server = server
        self._warps = warps
        self._joined: set[int] = set()
        self._triggers = Triggers(zone.world)
        circles = [Region.circle(*warp.at, warp.radius_cm) for warp, _ in warps]
        self._triggers.watch(circles, [()] * len(warps))

    def joined(self, player: Player) -> None:
        self._joined.add(player.actor)

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        joined, self._joined = self._joined, set()
        for index, actor in self._triggers.entries(tick):
            if actor in zone.players and actor not in joined:
                warp, destination = self._warps[index]
                self._send(zone.players[actor], destination, warp.place)

    def _send(self, player: Player, zone: str, place: tuple[int, int] | None) -> None:
        try:
            self._server.warp(player, zone, place)
        except InputError as error:
            log_sparingly(logging.WARNING, "warp_failed", player=player.name, cause=str(error))


class Warps(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return any(zone.warps for zone in config.zones)

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        warps = []
        for warp in opening.config.warps:
            destination = self.node.config.destination(opening.config, warp)
            ends = ("at", warp.at, opening.config), ("place", warp.place, destination)
            for key, point, where in ends:
                if point and self.node.map_of(where).nearest_free(*point) is None:
                    raise InputError(
                        f"a warp of the zone {zone.name} has {key} = {list(point)},"
                        f" where {where.full_name} has no open ground"
                    )
            warps.append((warp, destination.full_name))
        if warps:
            zone.add_plugin(_Warps(self.node.server, zone, warps))
