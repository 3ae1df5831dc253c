"""One classic player's stay in one zone: packets to commands, and the world to packets."""

import collections
import time
from collections.abc import Iterable

from ...kernel.intmath import SUB
from ...protocol import ProtocolError
from ...protocol.classic import packets
from ...protocol.classic.packets import ChatType, Packet, Point
from ...protocol.classic.streams import Outgoing
from ...sim import Kind, Move
from ...sim.looks import look_of
from ..players import Player
from .avatar import Avatar, as_seen
from .host import COMMAND, LINE_CHARS_MAX, TALK, ZoneHost, clean_line
from .picture import Picture
from .pushes import ENTRIES_MAX
from .settings import ClassicSettings
from .sightings import NAME_BYTES_MAX, race_of, status_of
from .stamps import Stamps

CHAT_LINES_MAX = 32
"""Waiting for one client, which is sent one a tick. Beyond it the oldest is dropped."""
HITS_PER_TICK_MAX = 64
"""From one client. The rest are dropped."""
_ACTOR_PACKETS_MAX = 7
"""The most that one actor's update takes, so the most by which a turn can overdraw the budget."""
_VITALS = (Point.HP, Point.MAX_HP, Point.SP, Point.MAX_SP, Point.STAMINA, Point.MAX_STAMINA)


class Budget:
    """A bucket that lets no more than a number of packets through in any second."""

    def __init__(self, packets_per_s: int, now_ms: int) -> None:
        self._full = packets_per_s / 15
        self._per_ms = (packets_per_s - self._full - _ACTOR_PACKETS_MAX) / 1000
        self._filled_ms = now_ms
        self.left = self._full

    def fill(self, now_ms: int) -> None:
        self.left = min(self._full, self.left + (now_ms - self._filled_ms) * self._per_ms)
        self._filled_ms = now_ms


class Play:
    def __init__(self, player: Player, settings: ClassicSettings, host: ZoneHost) -> None:
        self.player = player
        self.avatar = Avatar(player, settings)
        self.picture = Picture(player, settings, host.sightings)
        self.stamps = Stamps()
        self.budget = Budget(settings.packets_per_s, player.zone.world.now_ms)
        self._settings, self._host = settings, host
        self._chat: collections.deque[packets.Chat] = collections.deque(maxlen=CHAT_LINES_MAX)
        self._hits = 0

    @property
    def has_updates(self) -> bool:
        return self.avatar.has_updates or self.picture.has_updates or bool(self._chat)

    def loading(self) -> list[Packet]:
        """What tells the client which map to load."""
        zone, settings = self.player.zone, self._settings
        seen = as_seen(zone.world.actor(self.player.actor))
        name = settings.from_text(seen.name, NAME_BYTES_MAX)
        place = (*zone.map.to_global(seen.x, seen.y), seen.z)
        points = dict.fromkeys((*_VITALS, Point.NEXT_EXP), 1_000) | {
            Point.LEVEL: 1,
            Point.ATTACK_SPEED: 100,
            Point.MOVE_SPEED: status_of(seen, look_of(zone.world.state, seen.id)).speed_percent,
        }
        by_index = {int(point): value for point, value in points.items()}
        race = race_of(Kind.PLAYER, seen.race)
        return [
            packets.Phase(packets.PhaseCode.LOADING),
            packets.MainCharacter(seen.id, race, name, *place, settings.empire),
            packets.Points(tuple(by_index.get(index, 0) for index in range(packets.POINTS))),
        ]

    def opening(self) -> list[Packet]:
        """What starts the game, once the client has its map. Others follow in later ticks."""
        own, _ = self.avatar.take_packets()
        self.picture.centre = self._position()
        self.picture.start_afresh()
        clock = packets.Time(int(time.time()) % 2**32)
        suffix = self.player.zone.name.partition(".")[2]
        channel = packets.Channel(int(suffix) if suffix.isdecimal() else 1)
        return [packets.Phase(packets.PhaseCode.GAME), *own, clock, channel]

    def _position(self) -> tuple[int, int]:
        actors, actor = self.player.zone.world.state.actors, self.player.actor
        return int(actors.x_sub[actor]) // SUB, int(actors.y_sub[actor]) // SUB

    def after_tick(self) -> None:
        self._hits = 0
        if owners := self._host.pushes.news:
            self.picture.note_owners(owners)
            if self.player.actor in owners:
                self.avatar.note_owner(owners[self.player.actor])

    def see(self, updates: Iterable[tuple[int, int, int]]) -> None:
        self.picture.centre = self._position()
        self.picture.take_updates(updates)

    def take_packets(self) -> list[Outgoing]:
        """This tick's packets. The player's own never wait, and others' get what is left."""
        out: list[Outgoing] = []
        self.budget.fill(self._host.sightings.now_ms)
        if self.avatar.has_updates:
            own, forgets = self.avatar.take_packets()
            out += own
            if forgets:
                self.picture.centre = self._position()
                self.picture.start_afresh()
        if self._chat and len(out) < self.budget.left:
            out.append(self._chat.popleft())
        self.picture.add_packets(out, self.budget.left)
        self.budget.left -= len(out)
        return out

    def move(self, move: packets.Move, server_ms: int) -> None:
        zone = self.player.zone
        if max(map(abs, (move.func, move.arg, move.rot, move.x, move.y))) > 2**31:
            raise ProtocolError("malformed", "a widened field of a move is over 32 bits")
        x, y = zone.map.to_local(move.x, move.y)
        arrival_ms = server_ms + zone.offset_ms
        stamp_ms = self.stamps.place(move.time_ms, arrival_ms)
        claim = Move(move.func, move.rot, x, y, stamp_ms, arg=move.arg)
        claim = self.avatar.slide.annotated(claim, arrival_ms)
        zone.intake.add_move(claim, self.player.actor, server_ms)
        self.avatar.note_packet(move.func, x, y)

    def hit(self, hit: packets.Hit) -> None:
        self._hits += 1
        if self._hits <= HITS_PER_TICK_MAX:
            self._host.pushes.hit(self.player, hit.victim, hit.skill)

    def report_pushes(self, report: packets.SyncReport) -> None:
        zone = self.player.zone
        for actor, *point in report.entries[:ENTRIES_MAX]:
            x, y = zone.map.to_local(*point)
            self._host.pushes.request(self.player, actor, x, y)
            self.picture.note_push(actor, x, y)

    def say(self, say: packets.Say) -> str:
        """Returns the command, if the line is one."""
        text = clean_line(self._settings.to_text(say.text))
        if text.startswith("/"):
            self.player.zone.receive_message(self.player, COMMAND, text[1:])
            return text[1:]
        if say.type == ChatType.TALK:
            self.player.zone.receive_message(self.player, TALK, text)
        return ""

    def hear(self, value: object) -> None:
        """Queue a talk message: a player's line, or plain text from the game."""
        empire = self._settings.empire
        match value:
            case {"actor": int(actor), "name": str(name), "text": str(text)} if 0 < actor < 2**32:
                self._chat.append(self._line(ChatType.TALK, actor, empire, f"{name} : {text}"))
            case str(text):
                self._chat.append(self._line(ChatType.INFO, 0, empire, text))

    def _line(self, kind: ChatType, actor: int, empire: int, text: str) -> packets.Chat:
        data = self._settings.from_text(clean_line(text), LINE_CHARS_MAX)
        return packets.Chat(kind, actor, empire, data)
