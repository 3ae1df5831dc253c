"""What a game can react to. Handlers run after a tick, and see the world as that tick left it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .. import sim
from ..errors import InputError
from ..server.players import Destination, JoinReason, LeaveReason
from .scene.actors import Actor
from .scene.areas import Area

REFUSAL_CHARACTERS_MAX = 200


@dataclass(frozen=True, slots=True)
class Started:
    """A new game begins. A restored one gets `Restored` instead."""


@dataclass(frozen=True, slots=True)
class Restored:
    """A saved game is back, or its code has been reloaded. It comes in place of `Started`."""

    version: int
    """The game's version when it was saved, or before the reload."""
    reloaded: bool = False
    """Whether only the code is new, and the players are still here."""


@dataclass(frozen=True, slots=True)
class Ticked:
    """The last event of every tick."""

    tick: int
    """The number of the tick that is ending."""


@dataclass(frozen=True, slots=True)
class ActorEvent:
    actor: Actor
    """Whom the event is about."""


@dataclass(frozen=True, slots=True)
class Action(ActorEvent):
    """What a player did a moment before the server heard of it."""

    time_ms: int = field(default=0, kw_only=True, compare=False, repr=False)
    """When the key was pressed, on the clock of `Game.time_ms`, and within the rewind's limit."""


@dataclass(frozen=True, slots=True)
class Spawned(ActorEvent):
    """Any actor has appeared."""


@dataclass(frozen=True, slots=True)
class Removed(ActorEvent):
    """An actor that the game had a handle for has gone."""


@dataclass(frozen=True, slots=True)
class Joined(ActorEvent):
    """A player has appeared, or a new connection has taken one over."""

    resumed: bool = False
    """Whether a new connection has taken over a player that was still in the world."""
    reason: JoinReason = field(default="new", compare=False)
    """``new`` for a character with no record, ``login`` or ``warp``."""


@dataclass(frozen=True, slots=True)
class Left(ActorEvent):
    """A player has gone. Its handle still has its name, last position, data and machine.

    What a handler writes to its ``character`` is saved.
    """

    reason: LeaveReason = field(default="logout", compare=False)
    """``logout``, ``warp``, ``kicked``, ``shutdown`` or ``recovery``."""


@dataclass(frozen=True, slots=True)
class Arrived(ActorEvent):
    """An actor has stopped moving toward its destination."""

    blocked: bool
    """Whether something stopped it short of its destination."""


@dataclass(frozen=True, slots=True)
class NoWay(ActorEvent):
    """A walker or a follower has no route, and has stopped. A follower goes on trying."""

    gave_up: bool
    """Whether a limit ended the attempt, so that there may be a way after all."""


@dataclass(frozen=True, slots=True)
class Aggroed(ActorEvent):
    """A guard has seen a player, and begins to chase it."""

    target: Actor
    """The player that it chases."""


@dataclass(frozen=True, slots=True)
class Leashed(ActorEvent):
    """A guard's chase is over, and it sets out for home."""


@dataclass(frozen=True, slots=True)
class Refused(ActorEvent):
    """The validator refused a player's packet."""

    verdict: sim.Refused
    """With its ``reason``, ``is_violation`` and ``explain()``."""


@dataclass(frozen=True, slots=True)
class Attacked(Action):
    """An attack, combo, skill or emote: a packet, at the accepted position, or an `Actor.act`."""

    x: int
    """Where the attacker stood, in map-local centimetres."""
    y: int
    """The other coordinate of that point."""
    heading_degrees: float
    """Which way it faced: 0 is along +y, and 90 along +x."""
    func: int
    """A ``sim.Func``, or from 128 up a skill."""
    arg: int
    """The number that came with ``func``, such as the index of a combo's motion."""

    @property
    def skill(self) -> int | None:
        """The skill's motion, if this is a skill."""
        return self.func - sim.Func.SKILL if self.func >= sim.Func.SKILL else None


@dataclass(frozen=True, slots=True)
class Hit(Action):
    """A classic player's client says that a blow has landed. The victim may have gone since."""

    victim: Actor
    """Whom the client says that it struck."""
    skill: int
    """The client's number for the skill; 0 for a plain blow."""


@dataclass(frozen=True, slots=True)
class Pushing(ActorEvent):
    """A classic player is about to be allowed to push a victim. It comes between ticks."""

    victim: Actor
    """Who would be pushed."""
    is_forbidden: bool = field(default=False, init=False)

    def forbid(self) -> None:
        """Stop the push. The blow's `Hit` still comes."""
        object.__setattr__(self, "is_forbidden", True)


@dataclass(frozen=True, slots=True)
class Sighted(ActorEvent):
    """Another actor has entered a player's view. Its client was told in the tick before."""

    other: Actor
    """The actor that the player now sees."""


@dataclass(frozen=True, slots=True)
class Unsighted(ActorEvent):
    """An actor that was `Sighted` has left that player's view. Either may have left the world."""

    other: Actor
    """The actor that the player no longer sees."""


@dataclass(frozen=True, slots=True)
class Entered(ActorEvent):
    """An actor has come into an area."""

    area: Area
    """The area that it has entered."""


@dataclass(frozen=True, slots=True)
class Exited(ActorEvent):
    """An actor has left an area, perhaps by leaving the world."""

    area: Area
    """The area that it has left."""


@dataclass(frozen=True, slots=True)
class StateChanged(ActorEvent):
    """An actor has entered another state of the actors' chart."""

    state: str
    """The leaf of ``sim.ACTOR_CHART`` that it has entered."""


@dataclass(frozen=True, slots=True)
class Message(Action):
    """A game's own message, from or to a player. What a client sends is not to be trusted."""

    topic: str
    """The name by which handlers pick it."""
    data: Any = None
    """A plain value. Check its type and range before using it."""


@dataclass(frozen=True, slots=True)
class ZoneMessage:
    """From `Game.send_to_zone`. It comes between ticks."""

    zone: str
    """The sender."""
    topic: str
    """The name by which handlers pick it."""
    data: Any = None
    """A copy of the value that was sent."""


@dataclass(frozen=True, slots=True)
class Closing:
    """This instance is about to send out its players, and close. It comes between ticks."""


@dataclass(frozen=True, slots=True)
class InstanceClosed:
    """An instance that this zone opened has gone. It comes after that instance's messages."""

    zone: str
    """The instance's full name."""


@dataclass(slots=True)
class JoinAnswer:
    find: Callable[[str, tuple[float, float] | None], Destination]
    refusal: str | None = None
    start: Destination | None = None


@dataclass(frozen=True, slots=True)
class Joining:
    """A login is about to enter this zone, and has no actor yet. It comes between ticks."""

    name: str
    """The character's name."""
    reason: JoinReason
    """``new`` or ``login``. A warp does not ask."""
    guest: bool
    """Whether it is a guest, who has no token and is not saved."""
    character: dict[str, Any]
    """A copy of its saved ``character``, before any upgrade, as values that JSON can hold."""
    _answer: JoinAnswer = field(repr=False, compare=False)

    def refuse(self, text: str = "the game refused this login") -> None:
        """Drop the client as ``refused``, with a text for the player. Nothing is saved."""
        self._answer.refusal = str(text)[:REFUSAL_CHARACTERS_MAX]

    def start_in(self, zone: str, place: tuple[float, float] | None = None) -> None:
        """Choose where a new character starts. If that is another zone, its game is asked too."""
        if self.reason != "new":
            raise InputError(f"{self.name} is not a new character; warp it once it has joined")
        self._answer.start = self._answer.find(zone, place)
