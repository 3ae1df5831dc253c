"""Running a game inside a server's zone."""

import logging
from typing import Protocol

from ...errors import InputError
from ...server import Player, Plugin, Server, Zone
from ...server.logs import log_sparingly
from ...sim import Kind, Tick
from ...sim.npc.bestiary import Bestiary
from ..core import Game, Setup
from ..events import Message
from ..saving.travel import pack_character, unpack_character
from ..scene.actors import Actor
from .blows import BlowRelay
from .callers import Callers
from .courier import Courier
from .lateness import lateness_of
from .sleeping import fingerprint, has_work

_CAUSES_LISTED_MAX = 3


class Losses(Protocol):
    """Where a host says what was not saved, such as a node's ``losses``."""

    def failing(self, what: str, cause: str, where: str = "") -> None: ...

    def mended(self, what: str, where: str = "") -> None: ...

    def lost(self, what: str, cause: str, where: str = "") -> None: ...


class _LoggedLosses:
    def __init__(self) -> None:
        self._failing = False

    def failing(self, what: str, cause: str, where: str = "") -> None:
        if not self._failing:
            log_sparingly(logging.ERROR, "not_saved", what=what, where=where, cause=cause)
        self._failing = True

    def mended(self, what: str, where: str = "") -> None:
        self._failing = False

    def lost(self, what: str, cause: str, where: str = "") -> None:
        log_sparingly(logging.ERROR, "lost", what=what, where=where, cause=cause)


def _summary(causes: list[str]) -> str:
    more = len(causes) - _CAUSES_LISTED_MAX
    return "; ".join(causes[:_CAUSES_LISTED_MAX]) + (f"; and {more} more" if more > 0 else "")


class _Host(Plugin):
    """Carries commands, messages and characters between a zone and its game."""

    def __init__(self, server: Server, zone: Zone, game: Game, losses: Losses) -> None:
        self._server, self._zone, self._game, self._losses = server, zone, game, losses
        self._lateness = lateness_of(server)
        game._shield.stopwatch = game.machines._shield.stopwatch = self._lateness.stopwatch
        self.courier = Courier(game, zone)
        self._received: list[tuple[int, str, object]] = []
        self._handles: dict[Player, Actor | None] = {}
        """None for a player whose character the game could not take."""

    def warp(self, actor: Actor, zone: str, place: tuple[int, int] | None) -> None:
        if player := self._zone.players.get(actor.id):
            self.courier.send_messages()
            self._server.warp(player, zone, place)

    def save_game(self) -> bytes:
        causes: list[str] = []
        saved = self._game.save(causes.append)
        if causes:
            self._losses.failing("game", _summary(causes), self._zone.name)
        else:
            self._losses.mended("game", self._zone.name)
        return saved

    def save_character(self, player: Player) -> bytes:
        actor = self._handles.get(player)
        if actor is None:
            return player.character.game
        causes: list[str] = []
        part = pack_character(actor, causes.append)
        if causes and not actor.exists:  # until then, `save_game` reports the same values
            self._losses.lost("character", _summary(causes), player.name)
        return part

    def welcome(self, player: Player) -> None:
        """Give the game a player's character, or turn the player away and leave it as it is."""
        game, self._handles[player] = self._game, None
        roster, place = game._roster, player.character.place or (0, 0)
        actor = roster.find(player.actor) or roster.expect(
            player.actor, Kind.PLAYER, player.name, place
        )
        actor._login_name = player.name
        try:
            if not actor._has_character:
                unpack_character(actor, player.character.game)
        except InputError as error:
            log_sparingly(logging.ERROR, "character_refused", player=player.name, cause=str(error))
            roster.disown(actor)
            self._zone.commands.remove(player.actor)
            if player.link is not None:
                player.link.drop("removed", "this server's game cannot load the character")
        else:
            actor._joined_because = player.joined_because
            self._handles[player] = actor

    def closed(self, zone: Zone) -> None:
        self._game._work.disown()

    def left(self, player: Player) -> None:
        if (actor := self._handles.get(player)) and player.leave_reason:
            actor._left_because = player.leave_reason

    def message(self, player: Player, name: str, value: object) -> None:
        self._received.append((player.actor, name, value))  # its actor may spawn in this tick

    def idle_ticks(self, zone: Zone) -> float:
        """One at a time, since any code may give the game an order or a timer between ticks."""
        return 0 if has_work(self._game) else 1

    def _knows_all(self, players: dict[int, Player]) -> bool:
        """Both are in order of arrival, so a newcomer would be last."""
        if len(players) != len(self._handles):
            return False
        return not players or next(reversed(players.values())) is next(reversed(self._handles))

    def before_tick(self, zone: Zone) -> None:
        self._lateness.begin(zone.commands.arrival_ms - zone.offset_ms)
        if not self._knows_all(zone.players):
            players, known = list(zone.players.values()), self._handles
            self._handles = {player: known.get(player) for player in players}
            for player in players:
                if player not in known:
                    self.welcome(player)
        self._game._before_tick(zone.commands)

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        game = self._game
        game._rewind.before_handlers(tick)
        received, self._received = self._received, []
        for actor_id, topic, data in received:
            if sender := game.actor(actor_id):
                time_ms = game._rewind.sent_ms(sender)
                game._mail.receive(Message(sender, topic, data, time_ms=time_ms))
        game._after_tick(tick)
        game._rewind.after_handlers()
        self._lateness.check(self._server, zone)
        self.courier.deliver()


def host_game(
    server: Server,
    zone: Zone,
    setup: Setup | None = None,
    saved: bytes | None = None,
    *,
    losses: Losses | None = None,
    bestiary: Bestiary | None = None,
) -> Game:
    """Give a zone a game, which the server's ticks then drive. Call it between ticks.

    `saved` is the game's state at the tick that the zone's world was restored to. The zone's saved
    part ``game`` gives it from now on. What cannot be saved goes to `losses`, or else to the log.
    """
    game = Game(zone.world, setup, zone=zone.name, bestiary=bestiary, _server=server)
    host = _Host(server, zone, game, losses or _LoggedLosses())
    game._warp = host.warp
    game._rewind.attach(zone)
    game._visibility.attach(zone)
    if saved is not None:
        game._restore(saved, zone.slept_since_saved)
    for player in list(zone.players.values()):
        if player.actor in zone.world:
            host.welcome(player)
    zone.game_part, zone.saved_parts["game"] = host.save_character, host.save_game
    zone.fingerprints["game"] = lambda: fingerprint(game)
    Callers(server, zone, game, host.courier)
    # First, so that a recorder finds the game up to date with the world whenever it was added.
    zone.plugins.insert(0, host)
    zone.add_plugin(BlowRelay(game))
    return game


def held_actors(game: Game) -> frozenset[int]:
    """The ids of the actors that a game has handles on, which its host must leave alone."""
    return frozenset(game._roster.known)
