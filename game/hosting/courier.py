"""Handing a tick's messages, properties and broadcasts from a game to its zone."""

from ...server import Zone
from ...server.letters import Letter
from ...server.replication.board import compile_board
from ..core import Game
from ..scene.props import take_changes


class Courier:
    def __init__(self, game: Game, zone: Zone) -> None:
        compile_board()
        self._game, self._zone = game, zone
        self._roster = game._roster
        """A restore replaces it, and with it all that clients were told."""

    def send_messages(self) -> None:
        """Call it before a player can lose its connection to the zone, as by a warp."""
        outgoing = self._game._mail.outgoing
        while outgoing:
            actors, topic, packed = outgoing.popleft()
            letter = Letter(topic, packed)
            for actor in actors:
                player = self._zone.players.get(actor.id) if actor.exists else None
                if player and player.link:
                    player.link.send_letter(letter)

    def deliver(self) -> None:
        """Call it after the game's part of every tick."""
        game, board = self._game, self._zone.board
        self.send_messages()
        if game._roster is not self._roster:
            self._roster = game._roster
            board.remove_all()
        if game._roster.departed:
            board.forget(game._roster.departed)
        if game._changed_props:
            board.post_properties(*take_changes(game._changed_props))
        if game._mail.broadcasts:
            posted = game._mail.take_broadcasts()
            board.post_broadcasts(
                [each.actor.id for each in posted],
                [Letter(topic, packed, actor.id).frame for actor, topic, packed in posted],
            )
