"""A connection that speaks the classic wire, from its handshake into the game.

Some clients read a fixed number of bytes at each step, so until the game phase nothing is sent that
the client did not ask for: no ping and no second handshake.
"""

import functools
import ipaddress
import secrets
import zlib

from ...errors import InputError
from ...machines import Machine
from ...protocol import ProtocolError, messages
from ...protocol.classic import Reader, Writer, packets
from ...protocol.classic.load_testing import ASK_NATIVE_PORT, place_in_password
from ...protocol.classic.packets import Packet, PhaseCode
from ...protocol.classic.packing import NAME_BYTES_MAX
from ...protocol.classic.phases import ACTED_ON, CONNECTION
from ...protocol.classic.streams import Outgoing
from ...protocol.stamps import STAMPS
from ...sim import Changed, Kind, Trait
from ...sim.commands import encode_name
from ..auth.logins import Login, Outcome
from ..connection import Connection
from ..players import Player
from ..storage.characters import Character
from ..transport.interface import MESSAGE_COST_BYTES, Accept, Transport
from ..zone import Zone
from .gateway import Gateway
from .guests import NEVER_MS
from .host import LINE_CHARS_MAX, TALK
from .keys import Ticket
from .play import Play
from .sightings import race_of
from .stand_in import StandIn

PING_MS = 15_000
"""Or a third of the server's time-out, if that is less."""
PARTING_MS = 10_000
"""A client that has been sent a warp, or told to quit, has this long to hang up."""
_CHEAP_PACKET_COST_BYTES = 16
"""What a move, a hit or a skipped packet counts against the flood limit, besides its size."""
_UNGREETED = frozenset({"handshake", "auth", "login"})
_LOBBY = frozenset({"select", "loading"})
_LOGGING_IN = frozenset({"checking", "joining"})
_DROP_FAILURES = dict.fromkeys(("full", "busy", "unavailable"), b"FULL") | {"shutdown": b"SHUTDOWN"}
_LOGIN_FAILURES = {
    Outcome.WRONG: b"WRONGPWD",
    Outcome.LOCKED_OUT: b"WRONGPWD",
    Outcome.BLOCKED: b"BLOCK",
    Outcome.BUSY: b"FULL",
}
"""The codes for which a client has a message to show."""
_CHANNEL_NORMAL = 1


def accept_game(gateway: Gateway) -> Accept:
    return functools.partial(ClassicConnection, gateway, "game_port")


def accept_auth(gateway: Gateway) -> Accept:
    return functools.partial(ClassicConnection, gateway, "auth_port")


class ClassicConnection(Connection):
    is_classic = True

    def __init__(self, gateway: Gateway, port: str, transport: Transport, address: str) -> None:
        super().__init__(gateway.server, transport, address)
        self._gateway, self._settings, self._port = gateway, gateway.settings, port
        self.rights = gateway.rights_of(address)
        self.traits |= Trait.OBEYS  # ``Avatar`` puts it where a gate has stopped it
        self._phase = Machine(CONNECTION)
        self._reader = Reader(self._settings, from_client=True, fights=True)
        self._writer = Writer(self._settings, from_client=False)
        self._token = 1 + secrets.randbelow(STAMPS - 1)
        self._name, self._failure = "", b"NOID"
        self._place: tuple[int, int] | None = None
        self._ticket: Ticket | None = None
        self._play: Play | None = None
        self._ping_ms = self._resync_ms = self._part_ms = 0
        self._resyncing = self._is_warping = False
        self._put(packets.Phase(PhaseCode.HANDSHAKE), packets.Handshake(self._token, self._stamp()))
        self._expect_answer()
        self.flush()

    @property
    def greeted(self) -> bool:
        return self._phase.current not in _UNGREETED

    def _stamp(self) -> int:
        """The server's clock. A client ignores a time of 0."""
        return self.server.clock() % STAMPS or 1

    def _put(self, *sent: Outgoing) -> None:
        """Packets that are packed already have been paid for."""
        for packet in sent:
            self._writer.add(packet)
        if self._play is not None:
            self._play.spend(sum(isinstance(packet, Packet) for packet in sent))
        if data := self._writer.take():
            self.send(data)

    def _read(self, data: bytes) -> None:
        self._charge(self._stop_fast_reads())
        for frame in self._reader.frames(data):
            if frame[0] == packets.Move.HEADER and self._play and self._phase.is_in("game"):
                self._charge(_CHEAP_PACKET_COST_BYTES)
                self._play.host.inlet.take_move(self._play.player.actor, frame, self.heard_ms)
                continue
            packet = self._reader.decode(frame)
            acted_on = type(packet) in ACTED_ON.get(self._phase.current, ())
            is_cheap = not acted_on or type(packet) is packets.Hit
            self._charge(_CHEAP_PACKET_COST_BYTES if is_cheap else MESSAGE_COST_BYTES)
            if packet is not None and acted_on:
                self._handle(packet)
            if self.closed:
                return
        self._extend_timeout()
        self._end_parting()
        self._start_fast_reads()
        if self.player is None:
            self.flush()

    def _start_fast_reads(self) -> None:
        play, reader = self._play, self._reader
        if self.fast_path and play and self._phase.is_in("game") and reader.is_between_packets:
            play.host.inlet.follow(play.player.actor, reader)
            self.fast_path.start_fast_reads(play.host.inlet, play.player.actor)

    def _stop_fast_reads(self) -> int:
        """Returns what they count against the flood limit."""
        if self.fast_path is None or self._play is None:
            return 0
        packet_count = self._play.host.inlet.bill(self._play.player.actor)
        return self.fast_path.stop_fast_reads() + packet_count * _CHEAP_PACKET_COST_BYTES

    def _extend_timeout(self) -> None:
        """A client that is not pinged has no reason to speak, so its time-out is put off."""
        if self._phase.current in _LOBBY:
            spare_ms = self._settings.lobby_s * 1000 - self.server.settings.timeout_ms
            self.heard_ms = self.server.clock() + spare_ms
            if self._ticket is not None:
                self._gateway.keys.renew(self._ticket, self.heard_ms)

    def _handle(self, packet: Packet) -> None:
        match packet:
            case _ if self._play is not None:
                self._handle_in_world(self._play, packet)
            case packets.Handshake():
                self._finish_handshake(packet)
            case packets.PasswordLogin():
                self._check_password(packet)
            case packets.KeyLogin():
                self._check_key(packet)
            case packets.Select():
                self._select(packet.slot)
            case packets.StatusQuery():
                self._put(packets.ChannelStatus(((self._return_address()[1], _CHANNEL_NORMAL),)))
            case packets.MarkLogin():
                self._phase.send("marks")

    def _handle_in_world(self, play: Play, packet: Packet) -> None:
        match packet:
            case packets.Hit():
                play.hit(packet)
            case packets.SyncReport():
                self._charge(MESSAGE_COST_BYTES // 4 * len(packet.entries))
                play.report_pushes(packet)
            case packets.Say():
                self._follow_menu(play.player, play.say(packet))
            case packets.Pong():
                self._note_answer()
            case packets.TimeSync():
                self._accept_time(play, packet)
            case packets.EnterGame() if play.player.actor in play.player.zone.world:
                self._phase.send("enter")
                self._ping_ms = self._resync_ms = self.heard_ms
                play.host.encoder.follow(play.player.actor, self._writer)
                self._put(*play.opening())
                play.wake_at(0)

    def _follow_menu(self, player: Player, command: str) -> None:
        """The system menu's three exits. A client does nothing until it is answered."""
        if command == "logout":
            self._phase.send("part")
            self._put(packets.Phase(PhaseCode.CLOSE))
            self.drop("left")
        elif command == "phase_select":
            self._phase.send("choose_again")
            self._gateway.server.leave(player)
            self._put(packets.Phase(PhaseCode.SELECT))
        elif command == "quit":  # a client that finds its socket closed shows the login instead
            self._part(packets.Chat(packets.ChatType.COMMAND, 0, self._settings.empire, b"quit"))
            self._gateway.server.leave(player)

    def _require_token(self, answer: packets.Handshake) -> None:
        if answer.token != self._token:
            raise ProtocolError("handshake", "the answer to the handshake has the wrong token")

    def _finish_handshake(self, answer: packets.Handshake) -> None:
        """The first answer will do, since no verdict depends on the client's offset."""
        self._require_token(answer)
        self._note_answer()
        if answer.delta_ms == ASK_NATIVE_PORT:
            self._phase.send("part")
            self._put(packets.Warp(0, 0, self._return_address()[0], self._gateway.native_port))
            self.drop("left")
            return
        self._phase.send(self._port)
        self._put(packets.Phase(PhaseCode.AUTH if self._phase.is_in("auth") else PhaseCode.LOGIN))
        if key := self._settings.first_key():
            self._reader.set_key(key)
            self._writer.set_key(key)

    def _accept_time(self, play: Play, answer: packets.TimeSync) -> None:
        self._require_token(answer)
        if self._resyncing:
            play.host.inlet.loosen_clock(play.player.actor, self.heard_ms)
        self._resyncing = False
        self._put(packets.TimeAccepted())

    def _check_password(self, packet: packets.PasswordLogin) -> None:
        self._phase.send("login")
        login, password = map(self._settings.to_text, (packet.login, packet.password))
        if messages.RIGHT_LOAD_TEST in self.rights:
            self._place = place_in_password(packet.password)
        self._gateway.logins.check(login, password, self.address, self._checked)

    def _checked(self, login: Login) -> None:
        if self.closed:
            return
        if login.outcome != Outcome.ACCEPTED:
            self._failure = _LOGIN_FAILURES[login.outcome]
            self.drop("unauthorized", f"the login was answered as {login.outcome.value}")
        elif fault := _fault_in_name(login.name):
            self.drop("refused", fault)
        elif self._port == "auth_port":
            self._ticket = self._gateway.keys.issue(login.name, self, self.server.clock())
            self._phase.send("keyed")
            self._put(packets.AuthResult(self._ticket.key))
        else:
            self._log_in(login.name)

    def _check_key(self, packet: packets.KeyLogin) -> None:
        self._phase.send("login")
        if self._settings.first_key():
            self._reader.set_key(packet.client_key)
            self._writer.set_key(self._settings.server_key(packet.client_key))
        login, keys = self._settings.to_text(packet.login), self._gateway.keys
        ticket = keys.find(packet.key, self.heard_ms)
        if ticket is None and keys.shared and login:
            keys.shared.fetch(login, functools.partial(self._found_key, packet.key, login))
        else:
            self._found_key(packet.key, login, ticket)

    def _found_key(self, key: int, login: str, ticket: Ticket | None) -> None:
        if ticket is None or not ticket.admits(key, login, self.address):
            self.drop("bad_key", "the auth port gave this client no such login key")
        elif not self.closed:
            self._ticket = ticket
            self._gateway.keys.keep(ticket, self.server.clock())
            self._log_in(ticket.login)

    def _log_in(self, name: str) -> None:
        self._name = name
        if (player := self._gateway.server.players.get(name)) is not None:
            self._list(player.character)
        else:
            self._gateway.server.characters.load(name, self._list)

    def _list(self, saved: object) -> None:
        """The list is only a preview, so a character that cannot be read yet is shown as new."""
        if self.closed:
            return
        character = saved if isinstance(saved, Character) else Character(name=self._name)
        slot = packets.Slot(
            zlib.crc32(self._name.encode()) % (2**31 - 1) + 1,
            self._settings.from_text(self._name, NAME_BYTES_MAX),
            race_of(Kind.PLAYER, character.race),
            1,
            *_global_place(character, self._gateway.server.zones),
            *self._return_address(),
            character.worn.get("armour", 0),
            character.worn.get("hair", 0),
        )
        self._phase.send("listed")
        self._put(packets.Empire(self._settings.empire), packets.CharacterList((slot,)))
        self._put(packets.Phase(PhaseCode.SELECT))
        self._extend_timeout()

    def _return_address(self) -> tuple[bytes, int]:
        """Where the client finds the game port again."""
        reached = getattr(self.transport, "local_address", "").removeprefix("::ffff:")
        try:
            address = ipaddress.IPv4Address(self._settings.public_address or reached)
        except ValueError:
            address = ipaddress.IPv4Address("127.0.0.1")
        return address.packed, self._settings.public_port or self._gateway.port

    def _select(self, slot: int) -> None:
        if slot != 0:
            raise ProtocolError("refused", f"slot {slot} was chosen, but it is empty")
        self._phase.send("select")
        place, self._place = self._place, None
        try:
            self.server.join(self, self._name, "", place)
        except InputError as error:
            raise ProtocolError("refused", str(error)) from None

    def entered(self, player: Player) -> None:
        super().entered(player)
        host = self._gateway.host_of(player.zone)
        host.admit(player.actor, self)
        self._play = Play(player, self._settings, host)
        self._hold_views()
        if self.fast_path:
            self.fast_path.promote()

    def left(self) -> None:
        self._spent_bytes += self._stop_fast_reads()
        if self._play is not None:
            self._play.host.dismiss(self._play.player.actor)
        super().left()
        self._play = None
        self._phase.send("left")

    def changed(self, change: Changed) -> None:
        if self._play is None:
            return
        self._play.avatar.note_change(change)
        self._play.wake_at(0)
        if self._phase.is_in("warping"):
            place = self._play.player.zone.map.to_global(change.x, change.y)
            self._warp(packets.Warp(*place, *self._return_address()))

    def redirect(self, to: messages.Redirect) -> None:
        shared, port = self._gateway.keys.shared, to.ports.get("classic")
        if shared is None or port is None:
            super().redirect(to)
            return

        def leave_for(address: bytes) -> None:
            if address:
                self._warp(packets.Warp(0, 0, address, port))
            else:
                self.drop("unavailable", f"the client could not be passed on to {to.host}")

        shared.send_ahead(self._ticket, to.host, leave_for)

    def _warp(self, warp: packets.Warp) -> None:
        """The client hangs up, dials the address given, and logs in again by itself."""
        if self._phase.is_in("joining"):  # it takes no warp while it shows its characters
            self._put(packets.Phase(PhaseCode.LOADING))
        self._is_warping = True
        self._part(warp)

    def stand_in(self) -> Connection | None:
        return StandIn(self) if self._is_warping and self.closed_because == "closed" else None

    def _part(self, last: Packet) -> None:
        """Send the packet on which a client hangs up."""
        self._phase.send("part")
        self._part_ms = self.server.clock() + PARTING_MS
        self._put(last)
        if self._play is None:
            self.flush()
        else:
            self._spent_bytes += self._stop_fast_reads()
            self._play.stop()
            self._play.wake_at(0)

    def take_turn(self, *, is_restated: bool) -> None:
        play, phase = self._play, self._phase.current
        if play is None:
            return
        zone = play.player.zone
        if phase == "game":
            due_ms = self._ping_and_resync(self.server.clock()) + zone.offset_ms
            queued = len(self._outbox)
            self._put(*play.take_packets(is_restated=is_restated))
            zone.interest.sent_bytes += sum(map(len, self._outbox[queued:]))
            play.wake_at(min(due_ms, play.next_turn_ms))
        elif phase == "joining" and play.player.actor in zone.world:
            self._phase.send("placed")
            self._put(*play.loading())
            self._extend_timeout()
        elif phase == "loading":
            play.wake_at(NEVER_MS)
        else:
            self._end_parting()

    def _end_parting(self) -> None:
        if self._phase.is_in("parting") and self.server.clock() > self._part_ms:
            self.drop("timeout", f"a warp or a quit was not followed within {PARTING_MS} ms")

    def _ping_and_resync(self, now_ms: int) -> int:
        """Returns when either is next due."""
        ping_every_ms = min(PING_MS, self.server.settings.timeout_ms // 3)
        resync_every_ms = self._settings.resync_s * 1000 or NEVER_MS
        if now_ms - self._ping_ms >= ping_every_ms:
            self._ping_ms = now_ms
            self._put(packets.Ping())
            self._expect_answer()
            if self._ticket is not None:
                self._gateway.keys.renew(self._ticket, now_ms)
        if now_ms - self._resync_ms >= resync_every_ms:
            self._resync_ms, self._resyncing = now_ms, True
            self._put(packets.Handshake(self._token, self._stamp()))
        return min(self._ping_ms + ping_every_ms, self._resync_ms + resync_every_ms)

    def flush(self) -> None:
        super().flush()
        if play := self._play:  # until more is queued, others' packets go straight to the transport
            play.host.encoder.outlets.route(play.player.actor, self.transport.write, self.fast_path)

    def _hold_views(self) -> None:
        if play := self._play:
            play.host.encoder.outlets.route(play.player.actor, self._send_last)

    def _send_last(self, data: bytes) -> None:
        """Others' packets end a tick's write."""
        self._outbox.append(data)
        self.flush()

    def send_game_message(self, name: str, value: object) -> None:
        if name == TALK and self._is_warping:
            self._miss(name, value)
        elif name == TALK and self._play is not None:
            self._play.hear(value)

    def _say_goodbye(self, reason: str, detail: str) -> None:
        phase = self._phase.current
        self._phase.send("part")
        if phase in _LOGGING_IN:
            self._put(packets.LoginFailure(_DROP_FAILURES.get(reason, self._failure)))
        elif phase == "game":
            text = self._settings.from_text(f"Disconnected: {detail or reason}", LINE_CHARS_MAX)
            self._put(packets.Chat(packets.ChatType.INFO, 0, self._settings.empire, text))


def _global_place(character: Character, zones: dict[str, Zone]) -> tuple[int, int]:
    zone = zones.get(character.zone) or next(iter(zones.values()), None)
    if zone is None:
        return 0, 0
    kept = character.place if zone.name == character.zone else None
    return zone.map.to_global(*(kept or zone.map.spawn_cm))


def _fault_in_name(name: str) -> str:
    try:
        return "" if encode_name(name).strip() else "a player needs a name"
    except InputError as error:
        return str(error)
