"""What a zone's classic clients share: their encoder, their turn in each tick, and chat."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from ...kernel.intmath import SUB
from ...sim import Tick
from ..players import Player
from ..plugin import Reactive
from ..replication.updates import Updates
from ..zone import Zone
from .pushes import Pushes
from .settings import ClassicSettings
from .sightings import Sightings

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

    def take_turn(self) -> None:
        """Called after each tick, before ``show``."""

    def show(self, updates: Iterable[tuple[int, int, int]]) -> None:
        """Each is a kind of ``Update``, an actor and a detail. This ends the tick's write."""


class ZoneHost(Reactive):
    def __init__(self, zone: Zone, settings: ClassicSettings) -> None:
        self.guests: dict[int, Guest] = {}
        """By actor id."""
        self.pushes = Pushes(settings)
        self.sightings = Sightings(zone, settings)
        self._busy_until_ms: dict[int, int] = {}

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self.sightings.start_tick()
        for guest in list(self.guests.values()):
            guest.take_turn()
        self.pushes.news.clear()

    def send(self, updates: Updates) -> None:
        viewers, ends = (
            column[: updates.viewers].tolist() for column in (updates.viewer, updates.end)
        )
        columns = updates.kind, updates.actor, updates.detail
        rows = list(zip(*(column[: ends[-1]].tolist() for column in columns), strict=True))
        for viewer, start, end in zip(viewers, [0, *ends], ends, strict=False):
            if guest := self.guests.get(viewer):  # a write can drop a client
                guest.show(rows[start:end])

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
