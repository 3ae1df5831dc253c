"""What happens in each zone: the game's code, the map's monsters and the configured warps."""

import asyncio
import logging
import weakref
from typing import TYPE_CHECKING

from ...errors import InputError
from ...server import Monsters, Player, Server, Zone
from ...server.logs import log, log_sparingly
from ...server.plugin import Reactive
from ...sim import Tick
from ..config import Config, WarpConfig
from ..feature import Feature, Opening
from .recovery import AFRESH
from .world import bestiary_of

if TYPE_CHECKING:
    from ...game import Game
    from ...game.core import Setup
    from ...game.sources import Sources

LOOK_S = 0.25
"""With ``reload``, the game's files are read this often. An edit must stand for two looks."""
WORK_GRACE_S = 5.0
"""A node that stops waits this long for work in flight, before its zones close and again after."""


class Games(Feature):
    given: "Setup | None" = None
    """Set before the node starts, it is used in place of the file."""
    _sources: "Sources | None" = None

    @staticmethod
    def wanted(config: Config) -> bool:
        return config.game is not None

    async def setup(self) -> None:
        from ...game import load_setup
        from ...game.sources import Sources

        file = self.node.config.game or ""
        self.node.exits.push_async_callback(self._end_work)
        if self.node.config.reload and not self.given:
            self._sources = Sources(file)
            self.node.exits.enter_context(self._sources.importing())
        self._setup = self.given or (self._sources.load() if self._sources else load_setup(file))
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

    async def start(self) -> None:
        if self._sources:
            self.node.spawn(self._watch(self._sources))

    def _open_games(self) -> list["Game"]:
        return [game for name, game in self.by_zone.items() if name in self.node.server.zones]

    async def _watch(self, sources: "Sources") -> None:
        while True:
            await asyncio.sleep(LOOK_S)
            if not await asyncio.to_thread(sources.look):
                continue
            games = self._open_games()
            try:
                if sources.reload(games):
                    log(logging.INFO, "game_reloaded", zones=len(games))
            except InputError as error:
                log(logging.ERROR, "game_reload_failed", cause=str(error))

    async def stopping(self) -> None:
        """Let the games hear the outcomes, which a restart would report as cut off."""
        from ...game.work import finish_all, in_flight

        if in_flight():
            await finish_all(WORK_GRACE_S, cancel=False)
            await asyncio.sleep(2 / self.node.server.tick_hz)

    async def _end_work(self) -> None:
        """Handlers of ``Left`` may have begun more."""
        from ...game.work import finish_all

        if cancelled := await finish_all(WORK_GRACE_S):
            log(logging.ERROR, "work_cancelled", coroutines=cancelled, waited_s=WORK_GRACE_S)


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
        return any(zone.warps for zone in (*config.zones, *config.instances))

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
