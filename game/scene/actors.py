"""Handles to actors.

A handle stands for one actor, never for an id: once the actor has gone its orders do nothing, even
if the id is reused. Reads see the latest tick; orders take effect in the next.
"""

import math
import reprlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ...errors import InputError
from ...kernel.intmath import SUB, SUB_BITS
from ...machines import Machine, Spec
from ...server.players import JoinReason, LeaveReason
from ...sim import ActorView, BodyView, Commands, Gait, Gate, Kind, Model, Temper
from ...sim.codes import Func
from ...sim.commands import heading_to_degrees
from ...sim.platformer.views import view_body
from ...sim.ranges import check_range
from ...sim.status.chart import CHART
from ...sim.walking.motion import SPEED_PERCENT_MAX
from .props import Props, actor_props
from .space import whole_cm

if TYPE_CHECKING:
    from ..core import Game

NOT_SPAWNED = 0
"""The serial of an actor whose spawn command has not run yet."""
GONE = -1
NAME_CHARS_MAX = 64
"""Of a speed effect or a timer."""


def _gate(gate: Gate | str) -> Gate:
    return Gate.parse(gate) if isinstance(gate, str) else Gate(gate)


def check_ticks(what: str, ticks: object) -> None:
    if not isinstance(ticks, int) or ticks < 1:
        raise InputError(f"{what} takes whole ticks from 1, not {ticks!r}; see Game.ticks")


def check_name(what: str, name: object) -> None:
    if not isinstance(name, str) or len(name) > NAME_CHARS_MAX or not name.isprintable():
        raise InputError(
            f"the name of {what} is printable text of up to {NAME_CHARS_MAX} characters,"
            f" not {reprlib.repr(name)}"
        )


class SpeedEffect(NamedTuple):
    """One named factor of an actor's speed, from `Actor.speed_effects`."""

    percent: int
    """What it multiplies the speed by: 50 halves it."""
    ticks_left: int | None
    """None if it lasts until `Actor.clear_speed`."""


class Actor:
    """One actor, from `Game.spawn`, a query or an event. There is one handle for each.

    Orders to an actor that has gone do nothing, and the first is logged. Lengths are centimetres.
    """

    __slots__ = (
        "_baggage",
        "_exceptions",
        "_has_character",
        "_joined_because",
        "_key",
        "_last",
        "_left_because",
        "_login_name",
        "_machine",
        "_name",
        "_props",
        "_serial",
        "_warned",
        "character",
        "data",
        "game",
        "id",
        "kind",
    )

    def __init__(self, game: "Game", key: int, actor_id: int, kind: Kind, name: str) -> None:
        self.game = game
        """The game of the zone that it is in."""
        self.id = actor_id
        """What commands and clients call it. Ids are reused; handles are not."""
        self.kind = kind
        """Whether it is a player, a monster, an NPC, a stone or a door."""
        self.data: dict[str, Any] = {}
        """The game's own values for this actor, for as long as it is in this zone."""
        self.character: dict[str, Any] = {}
        """The game's own values for a player, which go wherever the player does."""
        self._props: tuple[Props, Props] | None = None
        self._has_character = False
        """Whether it has been given what its record holds, so that it may replace that."""
        self._baggage: dict[str, Any] | None = None
        """What it took along, once it has gone."""
        self._joined_because: JoinReason = "new"
        self._left_because: LeaveReason = "kicked"
        self._exceptions: dict[str, bool] = {}
        """By a player's name: whether it is shown to that player, whatever the rule."""
        self._warned = False
        self._key = key
        self._name = name
        self._login_name = ""
        self._serial = GONE
        self._last = (0, 0)
        self._machine: Machine | None = None

    def __hash__(self) -> int:
        return self._key  # not the address, so that a set of actors has a repeatable order

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        gone = "" if self.exists else ", gone"
        return f"<Actor {self.id}, {self.kind.name.lower()} {self.name!r}{gone}>"

    @property
    def exists(self) -> bool:
        """False once it has been removed, or if there was no room to spawn it."""
        return self._serial != GONE

    @property
    def _present(self) -> bool:
        return self._serial > NOT_SPAWNED

    @property
    def name(self) -> str:
        """What clients show it as. It keeps this after it has gone."""
        return self.game.world.name(self.id) if self._present else self._name

    @property
    def login_name(self) -> str:
        """The name of a player's character, which `rename` leaves alone; for others, `name`."""
        return self._login_name or self.name

    @property
    def position(self) -> tuple[int, int]:
        """Where it is; or where it was asked to spawn, or where it was last."""
        if not self._present:
            return self._last
        actors = self.game.world.state.actors
        return int(actors.x_sub[self.id]) >> SUB_BITS, int(actors.y_sub[self.id]) >> SUB_BITS

    @property
    def x(self) -> int:
        """The first coordinate of its position, in map-local centimetres."""
        return self.position[0]

    @property
    def y(self) -> int:
        """The second coordinate of its position, in map-local centimetres."""
        return self.position[1]

    @property
    def z(self) -> float:
        """The height of its feet, in centimetres."""
        return self._read("z_sub") / SUB

    @property
    def heading_degrees(self) -> float:
        """Which way it faces: 0 is along +y, and 90 along +x."""
        return heading_to_degrees(self._read("heading"))

    @property
    def state(self) -> str:
        """Its leaf in ``sim.ACTOR_CHART``, such as ``ground.run``."""
        return CHART.states[self._read("chart")]

    @property
    def model(self) -> Model:
        """The movement model that it moves by."""
        live = self._present and self.game.world.state.bodies.rows.live[self.id]
        return Model.PLATFORMER if live else Model.CLASSIC

    @property
    def body(self) -> BodyView | None:
        """A platformer's velocity, footing and platform; None under the classic model."""
        return view_body(self.game.world.state, self.id) if self._present else None

    def has_gate(self, gate: Gate | str) -> bool:
        """Whether a gate, or the gate of that name, is on."""
        return bool(self._read("gates") >> _gate(gate) & 1)

    def view(self) -> ActorView | None:
        """All that the world holds on it; None before it has spawned and after it has gone."""
        return self.game.world.actor(self.id) if self._present else None

    def distance_to(self, other: "Actor | tuple[float, float]") -> float:
        """The horizontal distance in centimetres to an actor or a point."""
        return math.dist(self.position, other.position if isinstance(other, Actor) else other)

    def position_seen_by(self, attacker: "Actor") -> tuple[int, int]:
        """Where an attacker's client drew it at the action being handled. See `Game.aim`."""
        return self.game.aim(attacker).position_of(self)

    @property
    def ping_ms(self) -> int:
        """Its client's round trip, or 0 if it has none. A client can make it look longer."""
        return self.game._rewind.ping_ms(self)

    def near(self, radius_cm: float, *kinds: Kind) -> list["Actor"]:
        """The other actors within a distance, nearest first."""
        found = self.game.near(*self.position, radius_cm, *kinds)
        return [actor for actor in found if actor is not self]

    @property
    def hidden(self) -> bool:
        """Set it, and from this tick on no client is told of it, and no guard sees it."""
        return self.game._visibility.of(self)[0]

    @hidden.setter
    def hidden(self, hidden: bool) -> None:
        self.game._visibility.change(self, hidden, self.layers)

    @property
    def layers(self) -> frozenset[int]:
        """Numbers from 0 to 62, at first 0 alone. Actors see each other only if they share one."""
        return self.game._visibility.of(self)[1]

    @layers.setter
    def layers(self, layers: Iterable[int]) -> None:
        self.game._visibility.change(self, self.hidden, layers)

    def show_to(self, player: "Actor") -> None:
        """Let one player see it, even while it is hidden or in other layers."""
        self.game._visibility.make_exception(self, player, True)

    def hide_from(self, player: "Actor") -> None:
        """Keep one player from seeing it, whatever their layers."""
        self.game._visibility.make_exception(self, player, False)

    def clear_exception(self, player: "Actor | None" = None) -> None:
        """Undo `show_to` or `hide_from` for one player; by default, for all."""
        self.game._visibility.clear_exception(self, player)

    def sees(self, other: "Actor") -> bool:
        """Whether another actor is within its view, and not kept from it."""
        return self.game._visibility.sees(self, other)

    @property
    def viewers(self) -> list["Actor"]:
        """The other players who see it, nearest first."""
        return self.game._visibility.viewers(self)

    @property
    def machine(self) -> Machine | None:
        """The attached machine; once the actor has gone, the one that it had."""
        return self.game.machines.get(self) if self.exists else self._machine

    def attach(self, machine: Machine | Spec | str) -> Machine:
        """Give it a machine, or a new one from a spec. Its ``owner`` is this handle."""
        if not self.exists:
            raise InputError(f"a machine cannot be attached to {self!r}")
        return self.game.machines.attach(self, machine)

    def send(self, topic: str, data: Any = None) -> None:
        """Send a message to this player's client."""
        self._takes_orders()
        self.game.broadcast(topic, data, to=[self])

    def broadcast(self, topic: str, data: Any = None) -> None:
        """Send a message to the clients that see it, and to its own."""
        self._takes_orders()
        self.game._mail.post_broadcast(self, topic, data)

    @property
    def props(self) -> Props:
        """Values that its own client, and all who see it, are kept told of. A player keeps them."""
        return (self._props or self._make_props())[0]

    @property
    def own_props(self) -> Props:
        """As `props`, for its own client alone."""
        return (self._props or self._make_props())[1]

    def _make_props(self) -> tuple[Props, Props]:
        self._props = actor_props(self.game._changed_props, self)
        return self._props

    @property
    def commands(self) -> Commands:
        """Where to add a command for this actor's `id`. They go nowhere once it has gone."""
        return self.game.commands if self._takes_orders() else Commands()

    def remove(self) -> None:
        """Take it out of the world. A player is disconnected, and saved as usual."""
        self.commands.remove(self.id)

    def rename(self, name: str) -> None:
        """Change the name that clients show: up to 32 bytes of printable text."""
        self.commands.rename(self.id, name)

    def set_race(self, race: int) -> None:
        """Change the number that tells clients how it looks. A player keeps it."""
        self.commands.set_race(self.id, race)

    def set_look(self, **parts: int) -> None:
        """Change its `armour`, `weapon`, `head` or `hair`, by number. A player keeps them."""
        self.commands.set_look(self.id, **parts)

    def set_mount(self, race: int | None) -> None:
        """Show it riding a mount of this race, or on foot. Its speed is still its gait's."""
        self.commands.set_look(self.id, mount=race or 0)

    def act(self, func: int = Func.ATTACK, arg: int = 0) -> None:
        """Show an attack or a skill of an actor that has no client. See `Attacked`."""
        self.commands.act(self.id, func, arg)

    def move_to(self, x: float, y: float) -> None:
        """Head straight for a point. An actor that is gated, or has a client, ignores this."""
        self.commands.go(self.id, x, y)

    def walk_to(self, x: float, y: float) -> None:
        """Go round walls, doors and stones to a point. `Arrived` or `NoWay` tells how it ended."""
        self._require_routes("walk_to")
        self.commands.walk_to(self.id, x, y)

    def guard(
        self,
        sight_cm: int = 1_500,
        leash_cm: int = 4_000,
        near_cm: int = 150,
        home: tuple[float, float] | None = None,
    ) -> None:
        """Chase any player in sight to within `near_cm`, and go home once `leash_cm` from it.

        Home is by default where it stands. See `Aggroed` and `Leashed`. A leash of 0 ends this.
        """
        self._require_routes("guard")
        self.commands.guard(self.id, sight_cm, leash_cm, near_cm, home)

    def follow(self, target: "Actor | None", far_cm: int = 1_000, near_cm: int = 400) -> None:
        """Whenever the target is beyond `far_cm`, come back within `near_cm`. None ends it."""
        target_id = target.id if target and target.exists else None
        self.commands.follow(self.id, target_id, far_cm, near_cm)

    def set_temper(self, temper: Temper) -> None:
        """Have it wander while a player is near, or stand still."""
        self.commands.set_temper(self.id, temper)

    def stop(self) -> None:
        """Stop an actor that has no client where it is."""
        self.commands.halt(self.id)

    def face(self, heading_degrees: float) -> None:
        """Turn it on the spot: 0 is along +y, and 90 along +x."""
        self.commands.face(self.id, heading_degrees)

    def teleport(self, x: float, y: float) -> None:
        """Jump to a point, or to the nearest free one."""
        self.commands.teleport(self.id, x, y)

    def warp(self, zone: str, place: tuple[float, float] | None = None) -> None:
        """Send a player to another zone of the server; by default to its spawn point."""
        if self.game._warp is None:
            raise InputError(f"a game with no server has no zone {zone!r} to warp to")
        if self._takes_orders():
            self.game._warp(
                self, zone, place and (whole_cm("x", place[0]), whole_cm("y", place[1]))
            )

    def knock_back(self, dx: float, dy: float, ticks: int = 0) -> None:
        """Push it, as far as walls allow, and hold it for `ticks` while its client slides."""
        self.commands.knock_back(self.id, dx, dy, ticks)

    def knock_away(self, source: "Actor", distance_cm: float, ticks: int = 0) -> None:
        """Knock it back directly away from another actor; along +y if they share a spot."""
        dx, dy = self.x - source.x, self.y - source.y
        length = math.hypot(dx, dy)
        dx_unit, dy_unit = (dx / length, dy / length) if length else (0, 1)
        self.knock_back(round(dx_unit * distance_cm), round(dy_unit * distance_cm), ticks)

    def set_speed(self, percent: int, ticks: int | None = None, *, name: str | None = None) -> None:
        """Set its base speed; or, with `ticks` or a `name`, add an effect that multiplies that.

        An effect replaces the one of the same name, by default "". A player keeps its effects.
        """
        if ticks is None and name is None:
            self.commands.set_speed(self.id, percent)
            return
        check_range("the speed in percent", percent, 0, SPEED_PERCENT_MAX)
        check_name("a speed effect", name or "")
        if ticks is not None:
            check_ticks("a speed effect", ticks)
        if self._takes_orders():
            self.game._speeds.add(self, name or "", math.floor(percent), ticks)

    def clear_speed(self, name: str = "") -> None:
        """End a speed effect, if it has that one."""
        if self._takes_orders():
            self.game._speeds.clear(self, name)

    @property
    def speed_effects(self) -> dict[str, SpeedEffect]:
        """By name, with those that take effect in the next tick."""
        return self.game._speeds.effects_of(self)

    def set_gait(self, gait: Gait) -> None:
        """Give it other run and walk speeds, such as those of ``GAITS["rider"]``."""
        self.commands.set_gait(self.id, gait)

    def set_walking(self, walking: bool) -> None:
        """Make it move at its gait's walking speed, or run again."""
        self.commands.set_walking(self.id, walking)

    def apply_gate(self, gate: Gate | str, ticks: int | None = None) -> None:
        """Keep it from moving for some ticks, or else until `clear_gate`."""
        self.commands.apply_gate(self.id, _gate(gate), ticks)

    def clear_gate(self, gate: Gate | str) -> None:
        """End a gate now, whatever time it had left."""
        self.commands.clear_gate(self.id, _gate(gate))

    def grant(self, distance_cm: float, duration_ms: int = 1_000) -> None:
        """Let a player cover this much more distance within a time, as for a jump skill."""
        self.commands.grant(self.id, distance_cm, duration_ms)

    def set_model(self, model: Model) -> None:
        """Choose how it moves, which resets its gait.

        A solid actor, or a player on the classic wire, keeps the classic model.
        """
        self.commands.set_model(self.id, Model(model))

    def steer(self, x: float, y: float, jump: bool = False) -> None:
        """Set the stick, from -1 to 1, of a platformer that has no client, and optionally jump.

        A jump with the stick at 0, 0 keeps the destination of `move_to`.
        """
        self.commands.steer(self.id, x, y, jump)

    def launch(self, vx: float, vy: float, vz: float) -> None:
        """Throw a platformer, in cm/s. It keeps vx and vy until it lands."""
        self.commands.launch(self.id, vx, vy, vz)

    def place(self, x: float, y: float, z: float) -> None:
        """Teleport a platformer's feet to a height: onto a platform, or under a bridge."""
        self.commands.place(self.id, x, y, z)

    def _takes_orders(self) -> bool:
        if not self.exists and not self._warned:
            self._warned = True
            self.game._roster.warn_of_order(self)
        return self.exists

    def _require_routes(self, order: str) -> None:
        world = self.game.world
        if not world.state.limits.differences.routes:
            raise InputError(f"{order} needs rules version 2, not {world.rules.version}")

    def _read(self, column: str) -> int:
        """One of its values, or 0 while it is not in the world."""
        return int(getattr(self.game.world.state.actors, column)[self.id]) if self._present else 0

    def _record(self) -> tuple[Any, ...]:
        """What is saved of the handle itself."""
        return self._key, self.id, self.kind, self._name, self._serial, self._last
