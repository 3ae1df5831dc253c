"""A player in a zone, and what a zone needs of the connection behind it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from ..sim import Changed
from .letters import Letter
from .storage.characters import Character

if TYPE_CHECKING:
    from .zone import Zone

GUEST = "truestep:guest"
"""Among a connection's rights, it marks a guest. A ticket carries it to another node with them."""

JoinReason = Literal["new", "login", "warp"]
LeaveReason = Literal["logout", "kicked", "warp", "shutdown", "recovery"]


class Destination(NamedTuple):
    zone: str
    place: tuple[int, int] | None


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

    def send_letter(self, letter: Letter) -> None: ...

    def drop(self, reason: str, detail: str = "") -> None:
        """Close the connection, telling the client why if that is possible."""


@dataclass(eq=False, slots=True)
class Player:
    """A character that is in a zone, as the server and its plug-ins know it."""

    name: str
    """The character's name."""
    actor: int
    """Its actor's id in the zone's world."""
    zone: "Zone"
    """The zone that it is in."""
    link: Link | None
    """None from when the connection has gone until the actor is removed, a few ticks later."""
    character: Character
    """As it was on entering the zone, until it is removed. See ``Zone.character_of``."""
    joined_because: JoinReason = "login"
    leave_reason: LeaveReason | None = None
    """Set once the player is leaving, and always by the time of ``Plugin.left``."""
    destination: Destination | None = None
    """Set while it is leaving by a warp."""
    on_removed: Callable[[Character], None] | None = None
    """Set once the player is leaving."""
    leave_tick: int = 0
    left_because: str = ""
    """Why its connection ended, once it has."""

    @property
    def score(self) -> float:
        """Its violations on this server, each decayed by its age, whatever connection made them."""
        return self.zone.scores.of(self.name)
