"""Whom a page has chosen. Ids are reused, so a player goes by name, and any other by its serial."""

from typing import NamedTuple

import numpy as np

from ..sim import Kind, World
from ..sim.codes import NAME_BYTES_MAX

NAME_WORDS = NAME_BYTES_MAX // 8
_NO_SERIAL = -1


class Choice(NamedTuple):
    """A player, or else an actor. An id with no serial is whoever holds it, until it is pinned."""

    player: str = ""
    actor: int = 0
    serial: int = 0


NOBODY = Choice()


def name_words(world: World) -> np.ndarray:
    """A row for each id, which is quicker to compare than text."""
    words = np.asarray(world.state.names.text).view(np.uint64).reshape(-1, NAME_WORDS)
    return words[: world.state.actors.rows.top]


class People:
    """One world's players, by the names that they have in it."""

    def __init__(self, world: World) -> None:
        self.world = world

    def name_of(self, actor: int) -> str:
        """Empty unless it is a player."""
        return self._name_in_world(actor)

    def _name_in_world(self, actor: int) -> str:
        return self.world.name(actor) if self.world.state.actors.kind[actor] == Kind.PLAYER else ""

    def actor_named(self, player: str) -> int:
        """0 if there is none."""
        start = np.frombuffer(player.encode()[:8].ljust(8, b"\0"), np.uint64)
        alike = np.flatnonzero(name_words(self.world)[:, 0] == start).tolist()
        return next((a for a in alike if a in self.world and self._name_in_world(a) == player), 0)

    def serial_of(self, actor: int) -> int:
        return int(self.world.state.actors.serial[actor]) if actor in self.world else _NO_SERIAL

    def find(self, choice: Choice) -> int:
        """The id that a choice has now, or 0."""
        if choice.player:
            return self.actor_named(choice.player)
        if choice.actor not in self.world or choice.serial not in (0, self.serial_of(choice.actor)):
            return 0
        # A restarted server counts its serials afresh, and no player was ever chosen by one.
        return 0 if choice.serial and self.name_of(choice.actor) else choice.actor

    def pinned(self, choice: Choice) -> Choice:
        """The same choice, in a form that can never come to mean anybody else."""
        if not (actor := self.find(choice)):
            is_loose = choice.actor and not choice.serial
            return choice._replace(serial=_NO_SERIAL) if is_loose else choice
        name = self.name_of(actor)
        return Choice(name) if name else Choice("", actor, self.serial_of(actor))
