"""One client without its socket: bytes and a time in, bytes and events out.

Times are milliseconds on any monotonic clock, real or simulated. Call ``update`` once a frame and
``receive`` with whatever arrives, and after either send what ``take_output`` gives.
"""

import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..errors import InputError
from ..maps import StreamedTerrain
from ..maps.query.queries import Queries
from ..protocol import (
    FrameSplitter,
    ProtocolError,
    Record,
    Seen,
    apply_records,
    decode_server,
    encode,
    messages,
)
from ..protocol.native.framing import CLIENT_FRAME_BYTES_MAX, PREFIX_BYTES, SERVER_FRAME_BYTES_MAX
from ..protocol.stamps import STAMPS
from ..sim import Cause, Model
from ..sim.codes import COORDINATE_CM_MAX
from .body import SOLID_KINDS
from .checksums import reporter_for
from .clock import ServerClock, stamps_apart
from .platformer import Platformer
from .predictor import Frame, Predictor
from .terrain import ChunkCache, TerrainFeed

PING_MS = 3_000
FRAME_MS_MAX = 40
"""A longer gap between updates is cut into frames of this length."""
CATCH_UP_MS_MAX = 1_000
"""After a gap between updates, at most this much movement is made up."""

Player = TypeVar("Player", bound=Predictor)


@dataclass(frozen=True, kw_only=True)
class Login:
    """How to join."""

    token: str = ""
    """What the login service signed. A server that lets in any name needs none."""
    zone: str = ""
    """For a new character; by default the server's first."""
    place: tuple[int, int] | None = None
    """Where to spawn, which needs the load-test right."""
    acks: bool = True
    """Whether to acknowledge changes. The game's original client cannot."""
    checksums: bool = False
    """Whether to have the server check the predicted state. Needs ``acks`` and an exact player."""
    cache: ChunkCache | None = None
    """By default, one in memory for this client alone."""
    ground: Queries | None = None
    """A map that the client has already. It is then sent no terrain, and cannot change maps."""
    tls: ssl.SSLContext | None = None
    """For ``connect``, if the server speaks TLS: usually ``ssl.create_default_context()``."""
    reconnect_s: float = 0
    """How long to keep trying when the server is lost. A redirect is followed regardless."""
    nodes: Sequence[tuple[str, int]] = ()
    """The hosts and ports of further nodes of a cluster, to ask when reconnecting."""
    fresh_token: Callable[[], str] | None = None
    """Gives a fresh token for each later connection, since ``token`` may have expired."""


@dataclass(frozen=True, slots=True)
class Ready:
    """The player has its place and its terrain, and takes input from now on."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """An update on another actor. ``actor`` is the live record, which later updates change."""

    record: Record
    """What kind of update it is."""
    actor: Seen
    """All that the client knows of the actor, this update included."""


@dataclass(frozen=True, slots=True)
class PropsChanged:
    """Properties have arrived, with an actor's entry or as changes. They are already applied."""

    actor: int | None
    """The id of an actor in view, or the player's own; None for the zone."""
    changed: dict[str, Any]
    """The new values by name. None is for one that was removed."""


Event = (
    Ready
    | Sighting
    | PropsChanged
    | messages.Joined
    | messages.Change
    | messages.GameMessage
    | messages.Stats
    | messages.Redirect
    | messages.Desync
    | messages.Pace
    | messages.Bye
)


class Session(Generic[Player]):
    """Says hello and joins as soon as it is made."""

    def __init__(self, name: str, player: Player, login: Login | None = None) -> None:
        self.player = player
        self._platformer: Platformer | None = player if isinstance(player, Platformer) else None
        self.login = login = login or Login()
        self.welcome: messages.Welcome | None = None
        self.joined: messages.Joined | None = None
        """The zone that the player is in, and its actor's id there."""
        self.bye: messages.Bye | None = None
        """Why the session has ended, once it has."""
        self.redirect: messages.Redirect | None = None
        """Where the server has said to go instead."""
        self.ready = False
        self.ground: Queries | None = None
        """The terrain held, which answers the same queries as a map."""
        self.others: dict[int, Seen] = {}
        """The actors in view, by id."""
        self.props: dict[str, Any] = {}
        """The player's own properties, both those that others see and those that they do not."""
        self.zone_props: dict[str, Any] = {}
        self.clock = ServerClock()
        self.corrections = 0
        self._cache = login.cache or ChunkCache()
        self._feed: TerrainFeed | None = None
        self._splitter = FrameSplitter(SERVER_FRAME_BYTES_MAX)
        self._output: list[bytes] = []
        self._placed = False
        self._latest_change: int | None = None
        self._acked: int | None = None
        self._joined_ms = self._local_ms = self._stamp_ms = 0
        self._pinged_ms: float | None = None
        self._name, self._ticket = name, ""
        self._reporter = reporter_for(player, login.acks) if login.checksums else None
        self._greet(login.token)

    def _greet(self, token: str) -> None:
        login = self.login
        offers = [*self.player.offers, messages.OFFER_PROPS, *[messages.OFFER_ACKS] * login.acks]
        offers += [messages.OFFER_TERRAIN] * (login.ground is None)
        offers += [messages.OFFER_CHECKSUMS] * login.checksums
        self.send(messages.Hello(messages.PROTOCOL_VERSION, offers, token))
        self.send(messages.Join(self._name, login.zone, None if self.joined else login.place))

    def suspend(self) -> None:
        """The connection has ended. The player stands until it has joined again."""
        self.ready = self._placed = False

    def discard_ticket(self) -> bool:
        """Go back to its own token. False if it had no ticket from a redirect."""
        ticket, self._ticket = self._ticket, ""
        return bool(ticket)

    def rejoin(self) -> None:
        """Start again on a new connection, with the same player."""
        self.suspend()
        self.welcome = self.bye = None
        self._splitter = FrameSplitter(SERVER_FRAME_BYTES_MAX)
        self._output.clear()
        fresh_token = self.login.fresh_token
        self._greet(self._ticket or (fresh_token() if fresh_token else self.login.token))

    def send(self, message: messages.Message) -> None:
        """Queue any message. Raises InputError for one that is too large for the server."""
        frame = encode(message)
        if len(frame) - PREFIX_BYTES > CLIENT_FRAME_BYTES_MAX:
            size = f"{len(frame) - PREFIX_BYTES} bytes"
            raise InputError(f"a message of {size} is over the limit of {CLIENT_FRAME_BYTES_MAX}")
        if self.bye is None:
            self._output.append(frame)

    def take_output(self) -> bytes:
        """The bytes to send, which may be none."""
        data = b"".join(self._output)
        self._output.clear()
        return data

    def update(self, now_ms: float) -> None:
        """Move the player up to now, and queue the packets and pings that are due."""
        if self.bye is not None or self.joined is None:
            return
        self._advance(now_ms)
        interval_ms = min(PING_MS, self.welcome.timeout_ms // 3 if self.welcome else PING_MS)
        if self._pinged_ms is None or now_ms - self._pinged_ms >= interval_ms:
            self._pinged_ms = now_ms
            self.send(messages.Ping(int(now_ms) % STAMPS, self.clock.round_trip_ms))

    def receive(self, data: bytes, now_ms: float) -> list[Event]:
        """Take bytes from the server, cut anywhere. Raises ProtocolError if they make no sense."""
        events: list[Event] = []
        for frame in self._splitter.feed(data):
            if (message := decode_server(frame)) is not None:
                self._handle(message, now_ms, events)
                if self._reporter and (answer := self._reporter.hear(message)):
                    self.send(answer)
        if self._platformer is not None:
            self._platformer.reconcile(self._feed.wanted if self._feed else ())
        if self._placed and not self.ready and self._has_terrain():
            self.ready = True
            self.player.begin()
            self._local_ms, self._stamp_ms = int(now_ms), int(self.clock.now_ms(now_ms))
            events.append(Ready())
        if self.login.acks and self._latest_change not in (None, self._acked):
            assert self._latest_change is not None
            self._acked = self._latest_change
            self.send(messages.Ack(self._latest_change))
        return events

    def _has_terrain(self) -> bool:
        if self._feed is None:
            return True
        known = self._feed.terrain.attribute(*self.player.position) is not None
        return known and not self._feed.wanted

    def _advance(self, now_ms: float, after_pause_ms: int = CATCH_UP_MS_MAX) -> None:
        if not self.ready or int(now_ms) <= self._local_ms:
            return
        stamp_ms = int(self.clock.now_ms(now_ms))
        # Advance by the slower clock: the server checks speed against both arrivals and stamps.
        passed_ms = int(now_ms) - self._local_ms
        left_ms = min(passed_ms, stamp_ms - self._stamp_ms) if self.clock.steady else passed_ms
        if passed_ms > CATCH_UP_MS_MAX:
            left_ms = min(left_ms, after_pause_ms)
        if self._platformer is not None and self._platformer.model == Model.PLATFORMER:
            left_ms = min(passed_ms, FRAME_MS_MAX)  # it counts its own beats
        self._local_ms, self._stamp_ms = int(now_ms), stamp_ms
        ack = self._latest_change if self.login.acks else None
        while left_ms > 0:
            elapsed_ms = min(left_ms, FRAME_MS_MAX)
            left_ms -= elapsed_ms
            frame = Frame(elapsed_ms, stamp_ms - left_ms, ack, now_ms - left_ms)
            for packet in (packets := self.player.advance(frame)):
                self.clock.steady = True
                self.send(packet)
            if self._reporter and (report := self._reporter.after_frame(packets, now_ms)):
                self.send(report)

    def _handle(self, message: messages.ServerMessage, now_ms: float, events: list[Event]) -> None:
        match message:
            case messages.View() | messages.Props():
                self._see(message, events)
                return
            case messages.Pong():
                # An answer to a ping sent in another zone may be on that zone's clock.
                if stamps_apart(message.client_ms, self._joined_ms) >= 0:
                    self.clock.measure(message, now_ms)
                    self._tell_platformer(message, now_ms)
                return
            case messages.Physics() | messages.Platforms():
                self._tell_platformer(message, now_ms)
                return
            case messages.ChunkOffer() | messages.ChunkPart() | messages.ChunkDrop():
                if self._feed is not None:
                    self._feed.handle(message)
                return
            case messages.Welcome():
                self.welcome = message
                return
            case messages.Joined():
                self._enter(message, now_ms)
            case messages.Change():
                self._change(message, now_ms)
            case messages.Redirect():
                self.redirect, self._ticket = message, message.ticket or self._ticket
            case messages.Bye():
                self.bye = message
                self.suspend()
        events.append(message)

    def _tell_platformer(self, message: messages.ServerMessage, now_ms: float) -> None:
        if self._platformer is not None:
            self._platformer.hear(message, now_ms)

    def _enter(self, joined: messages.Joined, now_ms: float) -> None:
        self.ground = self.login.ground
        if self.ground is None:
            try:
                self.ground = StreamedTerrain(joined.columns, joined.rows, joined.cell_cm)
            except InputError as error:
                raise ProtocolError("malformed", str(error)) from None
            self._feed = TerrainFeed(self.ground, self._cache, self.send)
        self.joined, self.ready, self._placed, self._ticket = joined, False, False, ""
        self._latest_change = self._acked = self._pinged_ms = None
        self._joined_ms, self.clock = int(now_ms), ServerClock(joined.time_ms, now_ms)
        for forgotten in (self.others, self.props, self.zone_props):
            forgotten.clear()
        self.player.enter(joined, self.ground)

    def _change(self, change: messages.Change, now_ms: float) -> None:
        if self.joined is None or max(abs(change.x), abs(change.y)) >= COORDINATE_CM_MAX:
            raise ProtocolError("malformed", "a change came before any zone, or is outside it")
        self._advance(now_ms, after_pause_ms=0)  # the change may be as old as the pause
        self.player.change(change)
        self._latest_change = change.number
        self._placed |= change.cause >= Cause.JOIN
        self.corrections += change.cause == Cause.CORRECTION

    def _take_props(self, actor: int | None, changed: dict[str, Any]) -> PropsChanged:
        if actor is None:
            held = self.zone_props
        elif self.joined is not None and actor == self.joined.actor:
            held = self.props
        elif actor in self.others:
            held = self.others[actor].props
        else:
            raise ProtocolError("malformed", f"properties of actor {actor}, which is not in view")
        held.update(changed)
        for name, value in changed.items():
            if value is None:
                del held[name]
        return PropsChanged(actor, changed)

    def _see(self, view: messages.View | messages.Props, events: list[Event]) -> None:
        if isinstance(view, messages.Props):
            events += [self._take_props(*row) for row in view.rows]
            return
        solids_changed = False
        for record, seen in apply_records(self.others, view.time_ms, view.records):
            solids_changed |= seen.kind in SOLID_KINDS
            events.append(Sighting(record, seen))
        if solids_changed and self.joined is not None:
            self.player.see_solids(self.others.values())
