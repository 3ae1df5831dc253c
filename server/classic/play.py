"""One classic player's stay in one zone: packets to commands, and the world to packets."""

import collections
import time

from ...protocol.classic import packets
from ...protocol.classic.packets import ChatType, Packet, Point
from ...protocol.classic.packing import NAME_BYTES_MAX
from ...protocol.classic.streams import Outgoing
from ...sim import Kind
from ..players import Player
from .avatar import Avatar
from .guests import NEVER_MS, PACKET_COST
from .host import COMMAND, LINE_CHARS_MAX, TALK, ZoneHost, clean_line
from .pictures import note_push, start_afresh
from .pushes import ENTRIES_MAX
from .settings import ClassicSettings
from .sightings import race_of, speed_percent_of

CHAT_LINES_MAX = 32
"""Waiting for one client, which is sent one a tick. Beyond it the oldest is dropped."""
HITS_PER_TICK_MAX = 64
"""From one client. The rest are dropped."""
_VITALS = (Point.HP, Point.MAX_HP, Point.SP, Point.MAX_SP, Point.STAMINA, Point.MAX_STAMINA)


class Play:
    """What is rare enough for Python. Moves are the inlet's, and other actors the encoder's."""

    def __init__(self, player: Player, settings: ClassicSettings, host: ZoneHost) -> None:
        self.player, self.host = player, host
        self._settings, self._pictures = settings, host.encoder.pictures
        self.avatar = Avatar(player, self._pictures)
        self._chat: collections.deque[packets.Chat] = collections.deque(maxlen=CHAT_LINES_MAX)
        self._hits = self._hits_tick = 0

    @property
    def next_turn_ms(self) -> int:
        """When it will have packets of its own accord, on the zone's clock."""
        if self.avatar.has_updates or self._chat:
            return 0
        return self.avatar.slide.end_ms if self.avatar.is_held_for_slide else NEVER_MS

    def wake_at(self, time_ms: int) -> None:
        """Have the connection's ``take_turn`` called after the first tick from then on."""
        self._pictures.guests.wake_ms[self.player.actor] = time_ms

    def spend(self, packet_count: int) -> None:
        self._pictures.guests.budget[self.player.actor] -= packet_count * PACKET_COST

    def loading(self) -> list[Packet]:
        """What tells the client which map to load."""
        zone, settings = self.player.zone, self._settings
        actor = zone.world.actor(self.player.actor)
        name = settings.from_text(actor.name, NAME_BYTES_MAX)
        place = (*zone.map.to_global(actor.x, actor.y), int(actor.z))
        points = dict.fromkeys((*_VITALS, Point.NEXT_EXP), 1_000) | {
            Point.LEVEL: 1,
            Point.ATTACK_SPEED: 100,
            Point.MOVE_SPEED: speed_percent_of(zone.world.state, actor.id),
        }
        by_index = {int(point): value for point, value in points.items()}
        race = race_of(Kind.PLAYER, actor.race)
        return [
            packets.Phase(packets.PhaseCode.LOADING),
            packets.MainCharacter(actor.id, race, name, *place, settings.empire),
            packets.Points(tuple(by_index.get(index, 0) for index in range(packets.POINTS))),
        ]

    def opening(self) -> list[Outgoing]:
        """What starts the game, once the client has its map. Others follow in later ticks."""
        self._pictures.guests.is_playing[self.player.actor] = 1
        own = self._own_packets()
        clock = packets.Time(int(time.time()) % 2**32)
        suffix = self.player.zone.name.partition(".")[2]
        channel = packets.Channel(int(suffix) if suffix.isdecimal() else 1)
        return [packets.Phase(packets.PhaseCode.GAME), own, clock, channel]

    def stop(self) -> None:
        """Tell the client no more of others."""
        self._pictures.guests.is_playing[self.player.actor] = 0

    def _own_packets(self) -> bytes:
        data, count, forgets = self.avatar.take_packets()
        self.spend(count)
        if forgets:
            start_afresh(self.player.zone.world.state, self._pictures, self.player.actor)
        return data

    def take_packets(self, *, is_restated: bool) -> list[Outgoing]:
        """This tick's packets of its own, which never wait, and a line if the budget has room."""
        avatar, actor, out = self.avatar, self.player.actor, list[Outgoing]()
        if (owner := self.host.pushes.news.get(actor)) is not None:
            avatar.note_owner(owner)
        is_let_go = (
            avatar.is_held_for_slide and avatar.slide.end_ms <= self.player.zone.world.now_ms
        )
        if is_restated or is_let_go or avatar.has_updates:
            out.append(self._own_packets())
        if self._chat and self._pictures.guests.budget.item(actor) > 0:
            out.append(self._chat.popleft())
        return out

    def hit(self, hit: packets.Hit) -> None:
        tick = self.player.zone.world.tick
        self._hits, self._hits_tick = self._hits + 1 if tick == self._hits_tick else 1, tick
        if self._hits <= HITS_PER_TICK_MAX:
            self.host.pushes.hit(self.player, hit.victim, hit.skill)

    def report_pushes(self, report: packets.SyncReport) -> None:
        zone = self.player.zone
        for actor, *point in report.entries[:ENTRIES_MAX]:
            x, y = zone.map.to_local(*point)
            self.host.pushes.request(self.player, actor, x, y)
            note_push(zone.world.state, self._pictures, self.player.actor, actor, (x, y))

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
        self.wake_at(0)

    def _line(self, kind: ChatType, actor: int, empire: int, text: str) -> packets.Chat:
        data = self._settings.from_text(clean_line(text), LINE_CHARS_MAX)
        return packets.Chat(kind, actor, empire, data)
