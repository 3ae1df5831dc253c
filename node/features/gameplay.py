"""What happens in each zone: the game's code and the map's monsters."""

import asyncio
import logging
import weakref
from typing import TYPE_CHECKING

from ...errors import InputError
from ...server import Monsters, Zone
from ...server.logs import log
from ..config import AFRESH, Config
from ..feature import Feature, Opening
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
