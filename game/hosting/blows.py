"""Classic clients' blows, on their way from a zone to its game."""

from ...server import Player, Plugin
from ..core import Game
from ..events import Hit, Pushing


class BlowRelay(Plugin):
    def __init__(self, game: Game) -> None:
        self._game = game

    def blow_landed(self, player: Player, victim: int, skill: int) -> None:
        actor, struck = self._game.actor(player.actor), self._game.actor(victim)
        if actor and struck:
            time_ms = self._game._rewind.sent_ms(actor)
            self._game._mail.receive(Hit(actor, struck, skill, time_ms=time_ms))

    def allows_push(self, player: Player, victim: int) -> bool:
        actor, struck = self._game.actor(player.actor), self._game.actor(victim)
        if not (actor and struck):
            return False
        self._game._handlers.emit(pushing := Pushing(actor, struck))
        return not pushing.is_forbidden
