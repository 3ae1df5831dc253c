"""A player in a zone, and what a zone needs of the connection behind it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from ..sim import Changed
from .storage.characters import Character

if TYPE_CHECKING:
    from .zone import Zone


class Link(Protocol):
    """A client's connection, whatever it speaks. No method blocks or raises."""

    traits: int
    """``Trait`` bits."""

    def entered(self, player: "Player") -> None:
        """The player is in a zone. Its first change, with its position, follows in the tick.

        Have ``zone.interest`` watch its actor, with the encoder of this wire.
        """

    def left(self) -> None:
        """The player is out of its zone, perhaps on the way to another."""

    def changed(self, change: Changed) -> None: ...

    def send_game_message(self, name: str, value: object) -> None: ...

    def drop(self, reason: str, detail: str = "") -> None:
        """Close the connection, telling the client why if that is possible."""


@dataclass(eq=False, slots=True)
class Player:
    name: str
    actor: int
    zone: "Zone"
    link: Link | None
    """None from when the connection has gone until the actor is removed, a few ticks later."""
    character: Character
    """As it was on entering the zone."""
    on_removed: Callable[[Character], None] | None = None
    """Set once the player is leaving."""
    leave_tick: int = 0
    left_because: str = ""
    """Why its connection ended, once it has."""

    @property
    def score(self) -> float:
        """Its violations on this server, each decayed by its age, whatever connection made them."""
        return self.zone.scores.of(self.name)
