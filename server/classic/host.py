"""What a zone's classic clients share: an inlet, an encoder, their turn in each tick, and chat."""

import functools
from typing import Protocol

import numpy as np

from ...kernel.intmath import SUB
from ..players import Player
from ..plugin import Plugin
from ..zone import Zone
from .encoder import Encoder
from .inlet import Inlet
from .pushes import Pushes
from .settings import ClassicSettings

TALK = "talk"
"""The game message that carries a line: text from a client, and actor, name and text to one."""
COMMAND = "command"
"""The game message for a classic client's line that starts with a slash, which nobody hears."""
LINE_CHARS_MAX = 512
LINE_MS = 500
LINES_AT_ONCE = 4
"""After this many, a player's lines are dropped unless they come ``LINE_MS`` apart."""


def clean_line(text: str) -> str:
    return "".join(filter(str.isprintable, text[:LINE_CHARS_MAX])).strip()


class Guest(Protocol):
    """A classic connection, as its zone's host sees it."""

    def take_turn(self, *, is_restated: bool) -> None:
        """Called after a tick in which it was to be woken, or its own actor's status changed."""


class ZoneHost(Plugin):
    def __init__(self, zone: Zone, settings: ClassicSettings) -> None:
        self._zone, self._settings = zone, settings
        self._guests: dict[int, Guest] = {}
        """By actor id."""
        self.pushes = Pushes(settings)
        self._busy_until_ms: dict[int, int] = {}
        zone.interest.before_send.append(self._give_turns)

    @functools.cached_property
    def encoder(self) -> Encoder:
        """Made for the first guest, as the inlet is, since most zones never have one."""
        return Encoder(self._zone, self._settings)

    @functools.cached_property
    def inlet(self) -> Inlet:
        return Inlet(self._zone, self._settings, self.encoder.pictures)

    def admit(self, actor: int, guest: Guest) -> None:
        self._guests[actor] = guest
        self.encoder.admit(actor)

    def dismiss(self, actor: int) -> None:
        del self._guests[actor]
        self.encoder.dismiss(actor)

    def _give_turns(self) -> None:
        if self._guests:
            for actor, is_restated in self.encoder.start_tick(self.pushes.news):
                if guest := self._guests.get(actor):  # a turn can drop a client
                    guest.take_turn(is_restated=is_restated)
        self.pushes.news.clear()

    def message(self, player: Player, name: str, value: object) -> None:
        if name == TALK and isinstance(value, str):
            self._say(player, value)

    def left(self, player: Player) -> None:
        self._busy_until_ms.pop(player.actor, None)

    def _say(self, speaker: Player, text: str) -> None:
        """Pass a line to each player near who may see the speaker, on either wire, and to it."""
        sight = speaker.zone.interest.sight
        world, line = speaker.zone.world, clean_line(text)
        busy_until_ms = max(world.now_ms, self._busy_until_ms.get(speaker.actor, 0)) + LINE_MS
        too_soon = busy_until_ms - world.now_ms > LINES_AT_ONCE * LINE_MS
        if not line or too_soon or speaker.actor not in world:
            return
        self._busy_until_ms[speaker.actor] = busy_until_ms
        value = {"actor": speaker.actor, "name": speaker.name, "text": line}
        for actor in _actors_near(speaker):
            hearer = speaker.zone.players.get(actor)
            if hearer and hearer.link and sight.allows(actor, speaker.actor):
                hearer.link.send_game_message(TALK, value)


def _actors_near(player: Player) -> list[int]:
    actors = player.zone.world.state.actors
    top = actors.rows.top
    dx, dy = (
        (np.asarray(column[:top], np.int64) - int(column[player.actor])) // SUB
        for column in (actors.x_sub, actors.y_sub)
    )
    near = dx * dx + dy * dy <= player.zone.settings.view_cm**2
    return np.flatnonzero(near & (np.asarray(actors.rows.live[:top]) != 0)).tolist()
