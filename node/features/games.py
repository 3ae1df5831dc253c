"""A game's file, run in every zone, as a feature."""

from ...errors import InputError
from ...server import Zone
from ..config import Config
from ..feature import Feature, Opening
from .recovery import AFRESH


class Games(Feature):
    @staticmethod
    def wanted(config: Config) -> bool:
        return config.game is not None

    async def setup(self) -> None:
        from ...game import load_setup

        self._setup = load_setup(self.node.config.game or "")

    def zone_opened(self, zone: Zone, opening: Opening) -> None:
        from ...game.hosting import held_actors, host_game

        try:
            game = host_game(self.node.server, zone, self._setup, opening.game_state)
        except InputError as error:
            hint = f"; {AFRESH}" if opening.game_state else ""
            raise InputError(f"the zone {zone.name}: {error}{hint}") from error
        opening.save_game, opening.game_actors = game.save, held_actors(game)
