"""Running a game inside a server's zone."""

import msgspec

from ..server import Player, Plugin, Server, Zone
from ..sim import Tick
from .actors import Actor
from .core import Game, Setup


class _Host(Plugin):
    """Carries commands and messages between a zone and its game."""

    def __init__(self, server: Server, zone: Zone, game: Game) -> None:
        self._server, self._zone, self._game = server, zone, game
        self._received: list[tuple[int, str, object]] = []

    def warp(self, actor: Actor, zone: str, place: tuple[int, int] | None) -> None:
        if player := self._zone.players.get(actor.id):
            self._server.warp(player, zone, place)

    def message(self, player: Player, name: str, value: object) -> None:
        self._received.append((player.actor, name, value))  # its actor may spawn in this tick

    def before_tick(self, zone: Zone) -> None:
        self._game._before_tick(zone.commands)

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        game = self._game
        received, self._received = self._received, []
        for actor_id, topic, data in received:
            if sender := game.actor(actor_id):
                game.receive(sender, topic, data)
        game._after_tick(tick)
        while game._mail.outgoing:
            actors, topic, packed = game._mail.outgoing.popleft()
            value = msgspec.msgpack.decode(packed)
            for actor in actors:
                player = zone.players.get(actor.id) if actor.exists else None
                if player and player.link:
                    player.link.send_game_message(topic, value)


def host_game(
    server: Server, zone: Zone, setup: Setup | None = None, saved: bytes | None = None
) -> Game:
    """Give a zone a game, which the server's ticks then drive. Call it between ticks.

    `saved` is what `Game.save` gave at the tick that the zone's world was restored to. Give the
    result's ``save`` to a ``Recorder`` as its ``game_state``.
    """
    game = Game(zone.world, setup, zone=zone.name)
    host = _Host(server, zone, game)
    game._warp = host.warp
    if saved is not None:
        game.restore(saved)
    # First, so that a recorder finds the game up to date with the world whenever it was added.
    zone.plugins.insert(0, host)
    return game


def held_actors(game: Game) -> frozenset[int]:
    """The ids of the actors that a game has handles on, which its host must leave alone."""
    return frozenset(game._roster.known)
