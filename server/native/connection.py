"""A connection that speaks the native protocol."""

from ... import __version__
from ...errors import InputError
from ...machines import Machine
from ...protocol import messages
from ...protocol.native.batch import is_batched
from ...protocol.native.framing import (
    CLIENT_FRAME_BYTES_MAX,
    FrameSplitter,
    ProtocolError,
    decode_client,
    encode,
)
from ...protocol.native.phases import ADMITTED, CONNECTION
from ...protocol.stamps import STAMPS
from ...sim import Changed, Trait
from ..connection import Connection, Host
from ..letters import Letter
from ..players import GUEST, Player
from ..transport.interface import MESSAGE_COST_BYTES, Transport
from .desyncs import DesyncWatch
from .platforming import body_of, pilot_entered, pilot_left
from .views import ViewEncoder, encoder_for


class NativeConnection(Connection):
    _views: ViewEncoder
    """Of the zone that it is in."""

    def __init__(self, server: Host, transport: Transport, address: str) -> None:
        super().__init__(server, transport, address)
        self._phase = Machine(CONNECTION)
        self._splitter = FrameSplitter(CLIENT_FRAME_BYTES_MAX)
        self._offers: frozenset[str] = frozenset()
        self._name: str | None = None
        self._ping: tuple[int, int] | None = None
        self._stats_reset: bool | None = None
        """None unless figures are wanted. They are slow to gather, so a tick answers once."""

    @property
    def greeted(self) -> bool:
        return self._phase.current != "greeting"

    def _read(self, data: bytes) -> None:
        if self.fast_path:
            self._charge(self.fast_path.stop_fast_reads())
        for frame in self._splitter.feed(data):
            if self.closed:
                return
            if self.player is not None and is_batched(frame):
                self.player.zone.intake.add(frame, self.player.actor, self.heard_ms)
            else:
                self._charge(MESSAGE_COST_BYTES)
                self._handle(decode_client(frame))
        self._start_fast_reads()

    def _start_fast_reads(self) -> None:
        if self.fast_path and self.player and not (self._splitter.pending or self.closed):
            self.fast_path.start_fast_reads(self.player.zone.intake, self.player.actor)

    def _handle(self, message: messages.ClientMessage) -> None:
        if not isinstance(message, ADMITTED[self._phase.current]):
            detail = f"{type(message).__name__} is out of place while {self._phase.current}"
            raise ProtocolError("out_of_order", detail)
        match message:
            case messages.Hello():
                self._greet(message)
            case messages.Join():
                self._join(message)
            case messages.Leave():
                self.drop("left")
            case messages.Ping():
                self._take_ping(message)
            case messages.StatsRequest():
                self._require_load_test("asking for figures")
                self._stats_reset = message.reset or bool(self._stats_reset)
                self.send(b"")
            case _ if self.player is not None:
                self._handle_in_world(self.player, message)

    def _take_ping(self, ping: messages.Ping) -> None:
        self._ping = ping.client_ms, self.heard_ms
        if ping.round_trip_ms is None:
            self._note_answer()
        else:
            self._note_round_trip(ping.round_trip_ms)
        self.send(b"")

    def _handle_in_world(self, player: Player, message: messages.ClientMessage) -> None:
        zone = player.zone
        match message:
            case messages.ChunkRequest():
                zone.streamer.request(player.actor, message)
            case messages.GameMessage():
                zone.receive_message(player, message.name, message.value)
            case messages.Checksum() | messages.PredictedState():
                if messages.OFFER_CHECKSUMS not in self._offers:
                    raise ProtocolError("out_of_order", "checksums were not offered at hello")
                DesyncWatch.of(zone).take(player, message, self.send)
            case _:
                # Movement, from an encoder that does not use msgpack's shortest forms.
                zone.intake.add(encode(message), player.actor, self.heard_ms)

    def _greet(self, hello: messages.Hello) -> None:
        if not 1 <= hello.version <= messages.PROTOCOL_VERSION:
            detail = f"version {hello.version} was asked for; this is {messages.PROTOCOL_VERSION}"
            raise ProtocolError("version", detail)
        self._name, self.rights = self.server.identify(hello.token, self.address)
        self._offers = frozenset(hello.offers)
        self.traits = Trait.CLIENT | (
            Trait.ACKS if messages.OFFER_ACKS in self._offers else Trait.OBEYS
        )
        if messages.OFFER_EXACT in self._offers:
            self.traits |= Trait.EXACT
        if messages.OFFER_PLATFORMER in self._offers:
            self.traits |= Trait.INPUTS
            if messages.OFFER_RULES_2 not in self._offers:
                self.traits |= Trait.FIRST_RULES
        self._phase.send("hello")
        server, timeout_ms = f"truestep {__version__}", self.server.settings.timeout_ms
        rights = sorted(self.rights - {GUEST})
        self.send(encode(messages.Welcome(hello.version, server, rights, timeout_ms)))

    def _require_load_test(self, action: str) -> None:
        if messages.RIGHT_LOAD_TEST not in self.rights:
            raise ProtocolError("forbidden", f"{action} needs the load-test right")

    def _join(self, join: messages.Join) -> None:
        if join.place is not None:
            self._require_load_test("choosing where to spawn")
        self._phase.send("join")
        try:
            self.server.join(self, self._name or join.name, join.zone, join.place)
        except InputError as error:
            raise ProtocolError("refused", str(error)) from None

    def entered(self, player: Player) -> None:
        super().entered(player)
        self._phase.send("entered")
        zone, game_map = player.zone, player.zone.map
        self._views = encoder_for(zone.world, zone.interest, zone.board)
        zone.interest.watch(player.actor, self._views)
        zone.board.watch(player.actor, wants_properties=messages.OFFER_PROPS in self._offers)
        self._hold_views()
        if self.fast_path:
            self.fast_path.promote()
            self._start_fast_reads()
        joined = messages.Joined(
            *(player.actor, player.name, zone.name, game_map.name),
            *(game_map.columns, game_map.rows, game_map.terrain.cell_cm, *game_map.base_cm),
            *(zone.rules.tick_hz, zone.settings.view_cm, self._stamp(self.server.clock())),
            rules_version=zone.rules.version,
        )
        self.send(encode(joined))
        if not self.round_trips:  # after a warp, a ping may be in flight already
            self._expect_answer()
        pilot_entered(self, player, self._offers)
        if messages.OFFER_TERRAIN in self._offers:
            zone.streamer.subscribe(player.actor, self.send)

    def left(self) -> None:
        pilot_left(self)
        if self.player is not None:
            self._views.outlets.forget(self.player.actor)
        super().left()
        self._phase.send("left")
        if self.fast_path:
            self._spent_bytes += self.fast_path.stop_fast_reads()

    def _stamp(self, server_ms: int) -> int:
        return (server_ms + (self.player.zone.offset_ms if self.player else 0)) % STAMPS

    def changed(self, change: Changed) -> None:
        status = (change.x, change.y, change.speed_sub_s, change.gates)
        refusal = (change.reason, change.measured, change.limit)
        body = body_of(self.player)
        self.send(encode(messages.Change(change.number, change.cause, *status, *refusal, body)))

    def send_game_message(self, name: str, value: object) -> None:
        self.send(encode(messages.GameMessage(name, value)))

    def send_letter(self, letter: Letter) -> None:
        self.send(letter.frame)

    def redirect(self, to: messages.Redirect) -> None:
        self.send(encode(to))
        super().redirect(to)

    def tell_pace(self, late: bool, tick_hz: int) -> None:
        self.send(encode(messages.Pace(late, tick_hz)))

    def flush(self) -> None:
        if self._stats_reset is not None:
            reset, self._stats_reset = self._stats_reset, None
            self._outbox.append(encode(messages.Stats(self.server.figures(reset=reset))))
        if self._ping is not None:  # answered last, so that it can say when it really left
            (client_ms, received_ms), self._ping = self._ping, None
            times = self._stamp(received_ms), self._stamp(self.server.clock())
            self._outbox.append(encode(messages.Pong(client_ms, *times)))
        super().flush()
        if self.player is None:
            return
        # Until something else is queued, View frames can go straight to the transport.
        self._views.outlets.route(self.player.actor, self.transport.write, self.fast_path)

    def _hold_views(self) -> None:
        if self.player is not None:
            self._views.outlets.route(self.player.actor, self._send_last)

    def _send_last(self, data: bytes) -> None:
        """A View frame ends a tick's write."""
        self._outbox.append(data)
        self.flush()

    def _say_goodbye(self, reason: str, detail: str) -> None:
        self._phase.send("close")
        self._ping = self._stats_reset = None  # or their answers would follow the last message
        self.send(encode(messages.Bye(reason, detail)))
