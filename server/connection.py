"""What every client connection has, whatever it speaks: limits, one write a tick, and an end."""

import logging
from collections.abc import Callable
from typing import Any, Protocol

from ..protocol.messages import Redirect
from ..protocol.native.framing import ProtocolError
from ..sim import Changed, Trait
from .letters import Letter
from .logs import log
from .players import Player
from .settings import Settings
from .transport.interface import FastPath, Transport

BURST_S = 8
"""A client may send this many seconds' worth at once, as it does after a stall."""
ROUND_TRIPS_KEPT = 3
MISSED_KEPT = 32
_QUIET_REASONS = frozenset({"left", "closed", "shutdown", "redirected"})


class Host(Protocol):
    """A server, as a connection sees it."""

    settings: Settings
    clock: Callable[[], int]
    connections: dict["Connection", None]
    unflushed: list["Connection"]

    @property
    def identify(self) -> Callable[[str, str], tuple[str | None, frozenset[str]]]: ...

    @property
    def join(self) -> Callable[["Connection", str, str, tuple[int, int] | None], None]: ...

    def disconnected(self, connection: "Connection", reason: str) -> None: ...

    def figures(self, *, reset: bool = False) -> dict[str, Any]: ...


class Connection:
    """Subclass with a codec. It implements ``Link``, and knows no socket or event loop."""

    is_classic = False
    """Whether its client is the game's original, which has a clock and a picture of its own."""
    has_socket = True

    def __init__(self, server: Host, transport: Transport, address: str) -> None:
        self.server = server
        self.transport = transport
        self.fast_path: FastPath | None = None
        self.address = address
        self.traits: int = Trait.CLIENT
        self.rights: frozenset[str] = frozenset()
        self.player: Player | None = None
        self.closed = False
        self.closed_because = ""
        self.missed: tuple[tuple[str, object], ...] = ()
        """Game messages for the connection that takes its player over."""
        self.heard_ms = self.opened_ms = server.clock()
        self.round_trips: tuple[int, ...] = ()
        """How many ms the client took over its latest answers."""
        self.answered_ms = 0
        self._asked_ms: int | None = None
        self._outbox: list[bytes] = []
        self._spent_bytes = 0
        self._spent_since_ms = self.opened_ms
        self._burst_bytes = server.settings.flood_bytes_per_s * BURST_S
        server.connections[self] = None

    @property
    def greeted(self) -> bool:
        """Whether the handshake is over, so that the longer time-out applies."""
        raise NotImplementedError

    def _read(self, data: bytes) -> None:
        """Act on bytes from the client. Raise ProtocolError to drop it."""
        raise NotImplementedError

    def _say_goodbye(self, reason: str, detail: str) -> None:
        """Queue what tells the client why it is being dropped."""

    def changed(self, change: Changed) -> None:
        raise NotImplementedError

    def send_game_message(self, name: str, value: object) -> None:
        """A wire that has no such message ignores it."""

    def send_letter(self, letter: Letter) -> None:
        """As ``send_game_message``, for one that many may be sent."""
        self.send_game_message(letter.topic, letter.value)

    def tell_pace(self, late: bool, tick_hz: int) -> None:
        """Ticks have begun to run late, or are on time again. A wire may ignore it."""

    def redirect(self, to: Redirect) -> None:
        """Send the client to another node. A wire that can say so does, before calling this."""
        self.drop("redirected", f"the zone {to.zone} is served at {to.host}, port {to.port}")

    def stand_in(self) -> "Connection | None":
        """Once it has ended: a new link to keep its player, if its client is expected back."""
        return None

    def _miss(self, name: str, value: object) -> None:
        self.missed = (*self.missed, (name, value))[-MISSED_KEPT:]

    def heard_since(self, time_ms: int) -> bool:
        fast = self.fast_path
        return self.heard_ms >= time_ms or (fast is not None and fast.fast_read_ms >= time_ms)

    def receive(self, data: bytes) -> None:
        """Take bytes from the client, cut anywhere."""
        if self.closed:
            return
        self.heard_ms = self.server.clock()
        try:
            self._charge(len(data))
            self._read(data)
        except ProtocolError as error:
            self.drop(error.reason, error.detail)

    def _expect_answer(self) -> None:
        """What is being sent will be answered at once, which measures a round trip."""
        self._asked_ms = self.server.clock()

    def _note_answer(self) -> None:
        if self._asked_ms is not None:
            self._note_round_trip(self.server.clock() - self._asked_ms)

    def _note_round_trip(self, taken_ms: int) -> None:
        self._asked_ms, self.answered_ms = None, self.server.clock()
        self.round_trips = (*self.round_trips, taken_ms)[-ROUND_TRIPS_KEPT:]

    def _charge(self, size: int) -> None:
        self._spent_bytes += size
        if self._spent_bytes <= self._burst_bytes:
            return
        rate = self.server.settings.flood_bytes_per_s
        earned = (self.heard_ms - self._spent_since_ms) * rate // 1000
        self._spent_bytes -= min(earned, self._burst_bytes)
        self._spent_since_ms = self.heard_ms
        if self._spent_bytes > self._burst_bytes:
            raise ProtocolError("flood", f"sent more than {rate} bytes a second")

    def entered(self, player: Player) -> None:
        self.player = player

    def left(self) -> None:
        self.player = None

    def send(self, data: bytes) -> None:
        """Queue bytes for this tick's one write."""
        if self.closed:
            return
        if not self._outbox:
            self.server.unflushed.append(self)
            self._hold_views()
        self._outbox.append(data)

    def _hold_views(self) -> None:
        """Bytes are queued, so until the next flush no view may be written ahead of them."""

    def flush(self) -> None:
        if self._outbox:
            data = b"".join(self._outbox)
            self._outbox.clear()
            self.transport.write(data)

    def drop(self, reason: str, detail: str = "") -> None:
        """End the connection. The listener calls it with ``closed`` when the client has gone."""
        if self.closed:
            return
        if reason not in ("closed", "slow_reader"):
            self._say_goodbye(reason, detail)
            self.flush()
        if self.closed:  # that write was the one too many
            return
        self.closed, self.closed_because = True, reason
        self._outbox.clear()
        name = self.player.name if self.player else None
        if self.player and (stand_in := self.stand_in()):
            self.player.zone.hand_over(self.player, stand_in)
        level = logging.DEBUG if reason in _QUIET_REASONS else logging.INFO
        log(level, "dropped", address=self.address, player=name, reason=reason, detail=detail)
        self.server.disconnected(self, reason)
        self.transport.close()
