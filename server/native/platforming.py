"""Platformer players on the native wire: who becomes one, and what their clients must be told."""

from collections.abc import Callable

from ...protocol import encode, messages
from ...sim import Tick
from ...sim.codes import PILOT_TRAITS, Chosen
from ...sim.platformer.views import body_words, platform_rows
from ..connection import Connection
from ..players import Player
from ..plugin import Reactive
from ..zone import Zone


class PlatformFeed(Reactive):
    """Sends each platform that is added, or told to go, to the clients that predict with it."""

    def __init__(self) -> None:
        self.listeners: dict[Player, Callable[[bytes], None]] = {}
        self._outline = b""
        self._told: set[tuple[int, ...]] = set()

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        platforms = zone.world.state.platforms
        top = platforms.rows.top
        if not (top or self._outline):
            return
        outline = platforms.added_tick[:top].tobytes() + platforms.until_beat[:top].tobytes()
        if outline == self._outline:
            return
        rows = platform_rows(platforms)
        untold = [row for row in rows if tuple(row) not in self._told]
        self._outline, self._told = outline, set(map(tuple, rows))
        if untold:
            frame = encode(messages.Platforms(untold))
            for send in self.listeners.values():
                send(frame)


def _feed_of(zone: Zone) -> PlatformFeed:
    return zone.plugin_of(PlatformFeed, PlatformFeed)


def _starts_as_platformer(link: Connection, offers: frozenset[str]) -> bool:
    """Never by the client's word alone, since a platformer outruns and outjumps the rest."""
    setting = link.server.settings.player_model
    may_choose = setting == "choice" or messages.RIGHT_LOAD_TEST in link.rights
    return setting == "platformer" or (may_choose and messages.OFFER_WANTS_PLATFORMER in offers)


def pilot_entered(link: Connection, player: Player, offers: frozenset[str]) -> None:
    """Give a client that can predict the model all that it needs to, and perhaps the model."""
    if link.traits & PILOT_TRAITS != PILOT_TRAITS:
        return
    zone = player.zone
    link.send(encode(messages.Physics(link.server.clock() + zone.offset_ms, zone.rules.platformer)))
    if rows := platform_rows(zone.world.state.platforms):
        link.send(encode(messages.Platforms(rows)))
    _feed_of(zone).listeners[player] = link.send
    # One that is only now spawning has been given any model of its own with the rest of its record.
    chosen = zone.world.state.actors.chosen[player.actor] if player.actor in zone.world else 0
    if chosen & Chosen.PLATFORMER or _starts_as_platformer(link, offers):
        zone.commands.offer_platformer(player.actor)


def pilot_left(link: Connection) -> None:
    if link.player is not None and link.traits & PILOT_TRAITS == PILOT_TRAITS:
        _feed_of(link.player.zone).listeners.pop(link.player, None)


def body_of(player: Player | None) -> list[int] | None:
    """What a change carries of a platformer's body: all of it, as the tick left it."""
    return None if player is None else body_words(player.zone.world.state, player.actor)
