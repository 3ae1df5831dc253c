"""Bots that speak the classic wire. Like the real client, they acknowledge nothing."""

from dataclasses import dataclass

from ....kernel.intmath import SUB
from ....protocol import ProtocolError, Seen
from ....protocol.classic import Dialect, Reader, Writer, packets
from ....protocol.classic.load_testing import password_for_place
from ....protocol.classic.packets import Packet, PhaseCode
from ....protocol.classic.players import SLIDE_MS, base_speed_cm_s
from ....protocol.classic.xtea import run_cipher
from ....protocol.messages import Change
from ....sim import Cause, Func, Gate, Kind
from ..behaviours import Behaviour
from . import swarm
from .classic_skipping import SOLID_TYPES, Others, skip_others
from .driver import Driver, Frames, Share
from .state import PACKET_WIDTH

SOLID_RADIUS_CM = 300
"""How far bots keep from the middle of a door or a stone, whose size the wire does not carry."""


@dataclass(slots=True)
class _Connection:
    """One bot's connection, and what it has been told of its own actor."""

    reader: Reader
    writer: Writer
    actor: int = 0
    race: int = 0
    speed_percent: int = 100
    walking: bool = False
    mounted: bool = False
    held: bool = False
    newcomer: int = 0
    """The actor that was added last, until its first move has come."""

    def is_relay(self, packet: Packet) -> bool:
        """Whether a packet passes on a new move, and not the run that a newcomer was on already."""
        if isinstance(packet, packets.Add):
            self.newcomer = packet.actor
        elif isinstance(packet, packets.Moved):
            newcomer, self.newcomer = self.newcomer, 0
            return packet.actor != newcomer and packet.duration_ms > 0
        return False


class ClassicDriver(Driver):
    """Each bot gives its password on the game port, so it needs one socket.

    The wire does not say why a player is put somewhere, so corrections are counted by the server.
    """

    KERNELS = (*swarm.KERNELS, run_cipher, skip_others)

    def __init__(self, share: Share) -> None:
        super().__init__(share)
        self.swarm = swarm.Swarm(self.roles, share.site, share.scripts)
        behaviours = self.swarm.bots.behaviour
        behaviours[behaviours == Behaviour.WALK] = Behaviour.CLICK
        self._dialect = share.plan.dialect or Dialect()
        self._others = Others.of(self._dialect)
        self._base = share.site.joined.base_x, share.site.joined.base_y
        self._connections: dict[int, _Connection] = {}
        self._bots: dict[int, int] = {}
        self._solids: dict[int, Seen] = {}
        self._solids_changed = False

    def open(self, bot: int, now_ms: int) -> bytes:
        dialect = self._dialect
        self._connections[bot] = _Connection(
            Reader(dialect, from_client=False), Writer(dialect, from_client=True)
        )
        return b""

    def closed(self, bot: int) -> None:
        super().closed(bot)
        self.swarm.stop(bot)
        if connection := self._connections.pop(bot, None):
            self._bots.pop(connection.actor, None)

    def is_eager(self, bot: int) -> bool:
        return super().is_eager(bot) or self.roles[bot].watches

    def due(self, now_ms: int) -> Frames:
        if self._solids_changed:
            self._solids_changed = False
            self.swarm.see_solids(self._solids.values())
        senders, rows = self.swarm.play(now_ms)
        (base_x, base_y), frames = self._base, []
        for bot, row in zip(senders, rows.reshape(-1, PACKET_WIDTH).tolist(), strict=True):
            func, arg, rot, x, y, stamp_ms, _, *exact = row
            writer = self._connections[bot].writer
            if func == Func.MOVE and self.roles[bot].cheats:
                # A destination proves little, so a cheater also says where it has got to.
                here = exact[0] + base_x, exact[1] + base_y
                writer.add(packets.Move(Func.WAIT, 0, rot, *here, stamp_ms))
                self.tally.counts["packets"] += 1
            writer.add(packets.Move(func, arg, rot, x + base_x, y + base_y, stamp_ms))
            frames.append(writer.take())
        self.tally.counts["packets"] += len(senders)
        return senders, frames

    def upkeep(self, now_ms: int) -> Frames:
        self.swarm.report(self.tally)
        return (), ()

    def receive(self, bot: int, data: bytes, now_ms: int) -> bytes:
        connection, watches = self._connections[bot], self.roles[bot].watches
        skip = None if watches or not connection.actor else self._others.skipper(connection.actor)
        for frame in connection.reader.frames(data, skip):
            packet = connection.reader.decode(frame)
            if packet is not None and getattr(packet, "actor", None) == connection.actor:
                self._take_own(bot, connection, packet, now_ms)
            elif packet is not None:
                self._take_others(bot, connection, packet, now_ms)
                self._answer(bot, connection, packet)
        return connection.writer.take()

    def _answer(self, bot: int, connection: _Connection, packet: Packet) -> None:
        match packet:
            case packets.Handshake():
                kind = packets.TimeSync if connection.actor else packets.Handshake
                connection.writer.add(kind(packet.token, packet.time_ms))
            case packets.Phase(phase=PhaseCode.LOGIN):
                if key := self._dialect.first_key():
                    connection.reader.set_key(key)
                    connection.writer.set_key(key)
                role = self.roles[bot]
                password = password_for_place(*role.place)
                connection.writer.add(packets.PasswordLogin(role.name.encode(), password))
            case packets.Phase(phase=PhaseCode.SELECT):
                connection.writer.add(packets.Select(0))
            case packets.MainCharacter():
                connection.actor, connection.race, self._bots[packet.actor] = (
                    packet.actor,
                    packet.race,
                    bot,
                )
                connection.writer.add(packets.EnterGame())
            case packets.Ping():
                connection.writer.add(packets.Pong())
            case packets.LoginFailure():
                raise ProtocolError(packet.status.decode("ascii", "replace").lower(), "")
            case packets.Warp():
                raise ProtocolError("warped", "it was sent to another zone")

    def _local(self, x: int, y: int) -> tuple[int, int]:
        return x - self._base[0], y - self._base[1]

    def _take_others(self, bot: int, connection: _Connection, packet: Packet, now_ms: int) -> None:
        relayed = connection.is_relay(packet)
        match packet:
            case packets.Moved() if (mover := self._bots.get(packet.actor)) is not None:
                number = self.swarm.find_point(mover, self._local(packet.x, packet.y))
                if number is not None and relayed:
                    waited_ms = now_ms - self.swarm.named_at_ms(mover, number)
                    self.tally.times["relay_ms"][waited_ms] += 1
            case packets.Add() if packet.type in SOLID_TYPES and packet.actor not in self._solids:
                x, y = self._local(packet.x, packet.y)
                solid = Seen(packet.actor, kind=Kind.STONE, radius_cm=SOLID_RADIUS_CM, x=x, y=y)
                self._solids[packet.actor], self._solids_changed = solid, True
            case packets.Sync():
                for actor, x, y in packet.entries:
                    if actor == connection.actor:
                        self._change(bot, connection, self._local(x, y), now_ms)
                        self.swarm.bots.due_ms[bot] = now_ms + SLIDE_MS

    def _take_own(self, bot: int, connection: _Connection, packet: Packet, now_ms: int) -> None:
        place = None
        if isinstance(packet, packets.Add | packets.Update):
            connection.speed_percent = packet.speed_percent
            connection.held = bool(
                packet.affects & packets.STUN_FLAG | packet.state & packets.STATE_DEAD
            )
        match packet:
            case packets.Add():
                place, connection.walking = self._local(packet.x, packet.y), False
            case packets.WalkMode():
                connection.walking = bool(packet.walking)
            case packets.Dead():
                connection.held = True
            case packets.Info() if connection.mounted != bool(packet.mount):
                connection.mounted = bool(packet.mount)
            case packets.Chat() | packets.Delete() | packets.Info():
                return
        self._change(bot, connection, place, now_ms)
        if place is not None and bot not in self.playing:
            self.playing.add(bot)
            self.swarm.start(bot, now_ms)

    def _change(
        self, bot: int, connection: _Connection, place: tuple[int, int] | None, now_ms: int
    ) -> None:
        base_cm_s = base_speed_cm_s(connection.race, connection.walking, connection.mounted)
        speed_cm_s = base_cm_s * connection.speed_percent / 100
        cause = Cause.SPEED if place is None else Cause.TELEPORT
        status = int(speed_cm_s * SUB), connection.held << Gate.SLEEP
        self.swarm.change(bot, Change(0, cause, *(place or (0, 0)), *status), now_ms)
