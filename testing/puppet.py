"""A test's player: the client library's own session, on a wire in memory."""

import collections
import math
from typing import Any

from ..client import Disconnected, Login, Platformer, Session, Walker
from ..client.session import Event
from ..errors import InputError
from ..game import Actor
from ..protocol import Seen, messages
from ..server import Player
from ..sim import Func, Gate, Model
from .stage import PLACING_TOKEN, Stage
from .steering import Steering
from .wire import Wire

EVENTS_KEPT = 100_000
"""For each player. Past this, the oldest are dropped."""
LAG_MS_MAX = 10_000
JOIN_S_MAX = 60
ANSWER_TICKS = 3
"""A handler runs in the first, its orders in the second, and a warp ends in the third."""
ARRIVED_CM = 50
"""A walk that ends further than this from its path's end has failed."""
_LISTED_MAX = 8

Point = tuple[float, float]


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - _LISTED_MAX} more" if len(items) > _LISTED_MAX else ""
    return ", ".join(items[:_LISTED_MAX]) + more or "none"


class Puppet:
    """Made by ``Playtest.join``. What it says of the world is what its client has been told.

    Each action runs the playtest until the client has the server's answer, unless ``wait`` is off.
    """

    session: Session[Walker | Platformer]
    """The client, which a reconnection replaces."""

    def __init__(self, stage: Stage, name: str, *, platformer: bool, lag_ms: int) -> None:
        self.name = name
        self.events: collections.deque[Event] = collections.deque(maxlen=EVENTS_KEPT)
        """All that the client library has reported, oldest first. It may be cleared."""
        self.corrections = 0
        """How often the server has refused its position, over all of its connections."""
        self._stage, self._is_platformer = stage, platformer
        self._wire: Wire | None = None
        self._steering: Steering | None = None
        self.lag_ms = lag_ms
        stage.cast.append(self)

    def __repr__(self) -> str:
        if self.connected and self.session.joined:
            return f"<{self.name} in {self.zone} at {self.position}>"
        return f"<{self.name}, {self._ending()}>"

    # What its client knows

    @property
    def connected(self) -> bool:
        """Whether it has a connection, as far as it knows."""
        return self._wire is not None

    @property
    def id(self) -> int:
        """Its actor's id in its present zone."""
        return self._joined.actor

    @property
    def zone(self) -> str:
        """The name of the zone that it is in, or was last in."""
        return self._joined.zone

    @property
    def position(self) -> tuple[int, int]:
        """As its client predicts it."""
        return self.session.player.position

    @property
    def gates(self) -> frozenset[Gate]:
        """Those that hold it."""
        return self.session.player.gates

    @property
    def props(self) -> dict[str, Any]:
        """Its own properties, of both kinds."""
        return self.session.props

    @property
    def zone_props(self) -> dict[str, Any]:
        """The zone's properties."""
        return self.session.zone_props

    @property
    def others(self) -> list[Seen]:
        """The actors in its view, nearest first."""
        others = self.session.others.values()
        return sorted(others, key=lambda seen: math.dist(self.position, self._place_of(seen)))

    def sees(self, who: "Who") -> bool:
        """Whether a player, an actor or anyone of a name is in its view."""
        return self._find(who) is not None

    def seen(self, who: "Who") -> Seen:
        """Its live record of another actor; of several with one name, the nearest.

        The record's x and y are those of the last update: see ``position_of``.
        """
        __tracebackhide__ = True
        if (seen := self._find(who)) is None:
            in_view = _listed([repr(seen.name) for seen in self.others])
            raise AssertionError(f"{self!r} does not see {who!r}; in view: {in_view}")
        return seen

    def position_of(self, who: "Who") -> Point:
        """Where its client draws another actor now."""
        __tracebackhide__ = True
        return self._place_of(self.seen(who))

    def heard(self, topic: str) -> list[Any]:
        """The data of each game message in ``events`` that has this topic, oldest first."""
        return [message.value for message in self._messages() if message.name == topic]

    def wait_for(self, topic: str, seconds: float = 10) -> Any:
        """Take the oldest message of a topic out of ``events``, running until there is one."""
        __tracebackhide__ = True

        def find() -> messages.GameMessage | None:
            return next((each for each in self._messages() if each.name == topic), None)

        def failure() -> str:
            topics = _listed(sorted({repr(each.name) for each in self._messages()}))
            return f"{self!r} has no message {topic!r}; its topics: {topics}"

        message = self._stage.until(find, seconds, failure)
        self.events.remove(message)
        return message.value

    @property
    def actor(self) -> Actor:
        """The game's handle for it, with which to arrange a test or to check the server's side."""
        __tracebackhide__ = True
        player = self._player
        actor = self._stage.game(player.zone.name).actor(player.actor)
        assert actor is not None, f"{self!r} has yet to appear in {player.zone.name}"
        return actor

    # What it does

    @property
    def walker(self) -> Walker:
        """For keys and clicks."""
        player = self.session.player
        return player.walker if isinstance(player, Platformer) else player

    def walk_to(self, target: "Point | Who", *, seconds: float = 120, wait: bool = True) -> None:
        """Walk round walls to a point, or to where it now sees another. A warp ends the walk."""
        __tracebackhide__ = True
        goal, joined = self._point_of(target), self._joined
        path = self._player.zone.map.find_path(self.position, goal)
        if path is None:
            raise AssertionError(f"{self!r} has no way to {goal}")
        if isinstance(player := self.session.player, Platformer) and player.model != Model.CLASSIC:
            self._steering = Steering(player, path)
        else:
            self.walker.follow(path)
        if not wait:
            return
        self._stage.until(
            lambda: (self.walker.idle and not self._steering) or not self.connected,
            seconds,
            lambda: f"{self!r} has not reached {goal}",
        )
        self.catch_up()
        if self._joined is joined and math.dist(self.position, path[-1]) > ARRIVED_CM:
            gates = _listed([gate.name for gate in sorted(self.gates)])
            raise AssertionError(f"{self!r} was stopped on its way to {goal}; its gates: {gates}")

    def attack(
        self, target: "Point | Who | None" = None, *, skill: int | None = None, wait: bool = True
    ) -> None:
        """Stop, face a point or where it sees another, and send an attack or a skill.

        A platformer neither stops nor turns for it, and so faces the way that it last ran.
        """
        __tracebackhide__ = True
        self._check_connected()
        if target is not None:
            (x, y), (to_x, to_y) = self.position, self._point_of(target)
            self.walker.face(math.degrees(math.atan2(to_x - x, to_y - y)))
        self.session.player.act(Func.ATTACK if skill is None else Func.SKILL + skill)
        if wait:
            self.catch_up()

    def send(self, topic: str, data: Any = None, *, wait: bool = True) -> None:
        """Send a game message."""
        __tracebackhide__ = True
        self._check_connected()
        self.session.send(messages.GameMessage(topic, data))
        self._flush()
        if wait:
            self.catch_up()

    def warp(self, zone: str, place: tuple[int, int] | None = None) -> None:
        """Have the server send it to a zone, as an admin can."""
        __tracebackhide__ = True
        joined = self._joined
        self._stage.node.server.warp(self._player, zone, place)
        self._stage.until(
            lambda: self.session.joined is not joined or not self.connected,
            JOIN_S_MAX,
            lambda: f"{self!r} has not reached {zone}",
        )
        self._wait_until_ready()

    def catch_up(self) -> None:
        """Run for a round trip and the ticks in which orders take effect, and through any warp."""
        __tracebackhide__ = True
        self._stage.tick(self._stage.ticks(self.lag_ms / 1000) + ANSWER_TICKS)
        if self.connected and not self.session.ready:
            self._wait_until_ready()

    # Its connection

    @property
    def lag_ms(self) -> int:
        """Its round trip, half of it each way. It may be set."""
        return self._lag_ms

    @lag_ms.setter
    def lag_ms(self, lag_ms: int) -> None:
        if not 0 <= lag_ms <= LAG_MS_MAX:
            raise InputError(f"lag_ms is from 0 to {LAG_MS_MAX}, not {lag_ms!r}")
        self._lag_ms = lag_ms
        if self._wire:
            self._wire.lag_ms = self._lag_ms

    def stall(self, seconds: float) -> None:
        """From now, hold all that is sent either way for this long, and then deliver it at once."""
        __tracebackhide__ = True
        self._check_connected().stall(round(seconds * 1000))

    def leave(self) -> None:
        """Log out."""
        __tracebackhide__ = True
        self._check_connected().hang_up()
        self._wire = None
        self.catch_up()

    def reconnect(self) -> None:
        """Log in again. A connection that it still has goes dead, and the new one takes over."""
        __tracebackhide__ = True
        self._connect("", None)

    def _connect(self, zone: str, place: tuple[int, int] | None) -> None:
        __tracebackhide__ = True
        stage, token = self._stage, "" if place is None else PLACING_TOKEN
        self._lose_server()
        login = Login(token=token, zone=zone, place=place, cache=stage.chunks)
        self.session = Session(self.name, Platformer() if self._is_platformer else Walker(), login)

        def receive(data: bytes) -> None:
            if self._wire is wire:
                self._receive(data)

        wire = Wire(stage.network, stage.node.server, receive)
        self._wire, wire.lag_ms = wire, self.lag_ms
        self._flush()
        self._wait_until_ready()

    def _wait_until_ready(self) -> None:
        __tracebackhide__ = True
        self._stage.until(
            lambda: self.session.ready or not self.connected,
            JOIN_S_MAX,
            lambda: f"{self.name} has not been let in",
        )
        if bye := None if self.connected else self.session.bye or messages.Bye("closed"):
            raise Disconnected(bye.reason, bye.detail)
        self.catch_up()

    def _receive(self, data: bytes) -> None:
        before = self.session.corrections
        self.events.extend(self.session.receive(data, self._stage.network.client_ms()))
        self.corrections += self.session.corrections - before
        self._flush()
        if self.session.bye or not data:
            self._wire = None

    def _frame(self) -> None:
        if self._steering and not (self._wire and self._steering.steer()):
            self._steering = None
        if self._wire:
            self.session.update(self._stage.network.client_ms())
            self._flush()

    def _flush(self) -> None:
        if self._wire:
            self._wire.send(self.session.take_output())

    def _lose_server(self) -> None:
        if self._wire:
            self._wire.cut()
        self._wire = self._steering = None

    def _check_connected(self) -> Wire:
        __tracebackhide__ = True
        if self._wire is None:
            raise AssertionError(f"{self.name} is {self._ending()}; call reconnect()")
        return self._wire

    def _ending(self) -> str:
        bye = self.session.bye
        return f"disconnected ({Disconnected(bye.reason, bye.detail)})" if bye else "disconnected"

    @property
    def _joined(self) -> messages.Joined:
        assert self.session.joined is not None, f"{self.name} was not let in"
        return self.session.joined

    @property
    def _player(self) -> Player:
        __tracebackhide__ = True
        self._check_connected()
        player = self._stage.node.server.players.get(self.name)
        assert player is not None, f"{self.name} has left the server, and has yet to hear so"
        return player

    @property
    def _shown_name(self) -> str:
        """The game may have renamed it."""
        player = self._stage.node.server.players.get(self.name)
        if player is None or player.actor not in player.zone.world:
            return self.name
        return player.zone.world.name(player.actor)

    def _messages(self) -> list[messages.GameMessage]:
        return [event for event in self.events if isinstance(event, messages.GameMessage)]

    def _find(self, who: "Who") -> Seen | None:
        others = self.session.others
        if isinstance(who, Actor):
            seen = others.get(who.id) if who.game.zone == self.zone else None
            return seen if seen and seen.name == who.name else None
        if isinstance(who, Seen):
            return who if others.get(who.id) is who else None
        name = who if isinstance(who, str) else who._shown_name
        return next((seen for seen in self.others if seen.name == name), None)

    def _place_of(self, seen: Seen) -> Point:
        return seen.position_at(self.session.clock.now_ms(self._stage.network.client_ms()))

    def _point_of(self, target: "Point | Who") -> Point:
        __tracebackhide__ = True
        return target if isinstance(target, tuple) else self.position_of(target)


Who = Puppet | Actor | Seen | str
