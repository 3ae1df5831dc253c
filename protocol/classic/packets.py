"""The classic packets that Truestep reads or writes. Positions are global centimetres.

A packet is a header byte and little-endian fields; the two directions number their headers
separately. Text is bytes in the client's code page.
"""

import enum
import functools
import struct
from typing import ClassVar, Self

import msgspec

from .layouts import Layout, parse_fields

STUN_FLAG = 0x20
"""In ``affects``. It holds a client still, and is not the stun packet, which means dying."""
STATE_DEAD = 1
ROT_DEGREES = 5
POINTS = 255
_PARTS = "u16 armour, u16 weapon, u16 head, u16 hair"


class PhaseCode(enum.IntEnum):
    CLOSE = 0
    HANDSHAKE = 1
    LOGIN = 2
    SELECT = 3
    LOADING = 4
    GAME = 5
    DEAD = 6
    AUTH = 10


class ActorType(enum.IntEnum):
    MONSTER = 0
    NPC = 1
    STONE = 2
    DOOR = 4
    PLAYER = 6


class ChatType(enum.IntEnum):
    TALK = 0
    INFO = 1
    NOTICE = 2
    COMMAND = 5


class Point(enum.IntEnum):
    LEVEL = 1
    NEXT_EXP = 4
    HP = 5
    MAX_HP = 6
    SP = 7
    MAX_SP = 8
    STAMINA = 9
    MAX_STAMINA = 10
    ATTACK_SPEED = 17
    MOVE_SPEED = 19


@functools.cache
def _usual_layout(fields: str) -> Layout:
    return Layout(parse_fields(fields))


class Packet(msgspec.Struct, frozen=True):
    """The base of all packets. Its methods serve those of a fixed size."""

    HEADER: ClassVar[int]
    FIELDS: ClassVar[str] = ""
    """What follows the header, in the notation of ``layouts``."""
    GROWS_AFTER: ClassVar[str] = ""
    """The field after which a size override puts its extra bytes; by default the last."""

    @classmethod
    def layout(cls) -> Layout:
        """The stock client's."""
        return _usual_layout(cls.FIELDS)

    @classmethod
    def size(cls, layout: Layout | None = None) -> int:
        """What the fields take, with the header."""
        return 1 + (layout or cls.layout()).fields_bytes

    def pack(self, layout: Layout | None = None) -> bytes:
        layout = layout or self.layout()
        data = b"%c%b" % (self.HEADER, layout.pack(self))
        return data.ljust(layout.packet_bytes, b"\0")[: layout.packet_bytes]

    @classmethod
    def unpack(cls, frame: bytes, layout: Layout | None = None) -> Self:
        return cls(**(layout or cls.layout()).unpack(frame, 1))


# Both directions


class Handshake(Packet, frozen=True):
    HEADER, FIELDS = 255, "u32 token, u32 time_ms, i32 delta_ms"
    token: int
    time_ms: int
    delta_ms: int = 0


class _Positions(Packet, frozen=True):
    entries: tuple[tuple[int, int, int], ...]
    """Each an actor, x and y."""

    def pack(self, layout: Layout | None = None) -> bytes:
        body = b"".join(struct.pack("<Iii", *entry) for entry in self.entries)
        return struct.pack("<BH", self.HEADER, 3 + len(body)) + body

    @classmethod
    def unpack(cls, frame: bytes, layout: Layout | None = None) -> Self:
        return cls(tuple(struct.iter_unpack("<Iii", frame[3 : 3 + (len(frame) - 3) // 12 * 12])))


# From the client


class TimeSync(Handshake, frozen=True):
    HEADER = 252


class Pong(Packet, frozen=True):
    HEADER = 254


class PasswordLogin(Packet, frozen=True):
    """On the game port, from a client that has no login key."""

    HEADER, FIELDS = 1, "str[31] login, str[17] password"
    login: bytes
    password: bytes


class AuthLogin(PasswordLogin, frozen=True):
    HEADER, FIELDS = 111, "str[31] login, str[17] password, bytes[16] client_key"
    client_key: bytes = bytes(16)


class KeyLogin(Packet, frozen=True):
    HEADER, FIELDS = 109, "str[31] login, u32 key, bytes[16] client_key"
    login: bytes
    key: int
    client_key: bytes = bytes(16)


class Select(Packet, frozen=True):
    HEADER, FIELDS = 6, "u8 slot"
    slot: int


class EnterGame(Packet, frozen=True):
    HEADER = 10


class Move(Packet, frozen=True):
    HEADER, FIELDS = 7, "u8 func, u8 arg, u8 rot, i32 x, i32 y, u32 time_ms"
    func: int
    arg: int
    rot: int
    x: int
    y: int
    time_ms: int


class Hit(Packet, frozen=True):
    """A blow has landed. ``skill`` is 0 for a plain one."""

    HEADER, FIELDS = 2, "u8 skill, u32 victim, u8[2]"
    skill: int
    victim: int


class SyncReport(_Positions, frozen=True):
    """Where an attacker's client has pushed its victims."""

    HEADER = 8


class Say(Packet, frozen=True):
    HEADER = 3
    type: int
    text: bytes

    def pack(self, layout: Layout | None = None) -> bytes:
        head = struct.pack("<BHB", self.HEADER, 5 + len(self.text), self.type)
        return head + self.text + b"\0"

    @classmethod
    def unpack(cls, frame: bytes, layout: Layout | None = None) -> Self:
        return cls(frame[3], frame[4:].partition(b"\0")[0])


class StatusQuery(Packet, frozen=True):
    HEADER = 206


class MarkLogin(Packet, frozen=True):
    HEADER, FIELDS = 100, "u8[8]"


# From the server


class Phase(Packet, frozen=True):
    HEADER, FIELDS = 253, "u8 phase"
    phase: int


class Ping(Packet, frozen=True):
    HEADER = 44


class TimeAccepted(Packet, frozen=True):
    HEADER = 252


class AuthResult(Packet, frozen=True):
    HEADER, FIELDS = 150, "u32 key, u8 accepted"
    key: int
    accepted: int = 1


class LoginFailure(Packet, frozen=True):
    HEADER, FIELDS = 7, "str[9] status"
    status: bytes


class Empire(Packet, frozen=True):
    HEADER, FIELDS = 90, "u8 empire"
    empire: int


class Slot(msgspec.Struct, frozen=True):
    player_id: int
    name: bytes
    race: int
    level: int
    x: int
    y: int
    address: bytes
    """IPv4, in network order."""
    port: int
    armour: int = 0
    hair: int = 0


_SLOTS = 4
_GUILD_BYTES_PER_SLOT = 4 + 13
_LIST_BYTES_BESIDES = 9


class CharacterList(Packet, frozen=True):
    """Its fields are one slot's, and its size says how many: 329 bytes hold four, and 409 five."""

    HEADER = 32
    FIELDS = (
        "u32 player_id, str[25] name, u8 race, u8 level, u32, u8[4], u16 armour, u8, u16 hair,"
        " u8[4], i32 x, i32 y, bytes[4] address, u16 port, u8"
    )
    slots: tuple[Slot, ...]
    """Those that are taken, from the first."""

    @classmethod
    def size(cls, layout: Layout | None = None) -> int:
        slot_bytes = (layout or cls.layout()).fields_bytes
        return _LIST_BYTES_BESIDES + _SLOTS * (slot_bytes + _GUILD_BYTES_PER_SLOT)

    def pack(self, layout: Layout | None = None) -> bytes:
        layout = layout or self.layout()
        data = bytes([self.HEADER]) + b"".join(map(layout.pack, self.slots))
        return data.ljust(max(layout.packet_bytes, self.size(layout)), b"\0")

    @classmethod
    def unpack(cls, frame: bytes, layout: Layout | None = None) -> Self:
        layout = layout or cls.layout()
        step = layout.fields_bytes
        count = (len(frame) - _LIST_BYTES_BESIDES) // (step + _GUILD_BYTES_PER_SLOT)
        slots = (Slot(**layout.unpack(frame, 1 + index * step)) for index in range(count))
        return cls(tuple(slot for slot in slots if slot.player_id))


class MainCharacter(Packet, frozen=True):
    HEADER, FIELDS = 113, "u32 actor, u16 race, str[25] name, i32 x, i32 y, i32 z, u8 empire, u8"
    actor: int
    race: int
    name: bytes
    x: int
    y: int
    z: int
    empire: int


class Points(Packet, frozen=True):
    HEADER, FIELDS = 16, f"i32[{POINTS}] values"
    values: tuple[int, ...]


class Time(Packet, frozen=True):
    HEADER, FIELDS = 106, "u32 unix_s"
    unix_s: int


class Channel(Packet, frozen=True):
    HEADER, FIELDS = 121, "u8 channel"
    channel: int


class Add(Packet, frozen=True):
    HEADER = 1
    FIELDS = (
        "u32 actor, f32 heading_degrees, i32 x, i32 y, i32 z, u8 type, u16 race,"
        " u8 speed_percent, u8 attack_speed_percent, u8 state, u64 affects"
    )
    actor: int
    heading_degrees: float
    x: int
    y: int
    z: int
    type: int
    race: int
    speed_percent: int
    attack_speed_percent: int = 100
    state: int = 0
    affects: int = 0


class Info(Packet, frozen=True):
    """Completes the Add of a player or an NPC, and must come before the next such Add."""

    HEADER, GROWS_AFTER = 136, "hair"
    FIELDS = f"u32 actor, str[25] name, {_PARTS}, u8 empire, u32, u32 level, i16, u8, u32 mount"
    actor: int
    name: bytes
    empire: int
    level: int = 1
    mount: int = 0
    armour: int = 0
    weapon: int = 0
    head: int = 0
    hair: int = 0


class Update(Packet, frozen=True):
    HEADER, GROWS_AFTER = 19, "hair"
    FIELDS = (
        f"u32 actor, {_PARTS}, u8 speed_percent, u8 attack_speed_percent, u8 state, u64 affects,"
        " u32, i16, u8, u32 mount"
    )
    actor: int
    speed_percent: int
    attack_speed_percent: int = 100
    state: int = 0
    affects: int = 0
    mount: int = 0
    armour: int = 0
    weapon: int = 0
    head: int = 0
    hair: int = 0


class Delete(Packet, frozen=True):
    HEADER, FIELDS = 2, "u32 actor"
    actor: int


class Moved(Packet, frozen=True):
    HEADER = 3
    FIELDS = "u8 func, u8 arg, u8 rot, u32 actor, i32 x, i32 y, u32 time_ms, u32 duration_ms"
    func: int
    arg: int
    rot: int
    actor: int
    x: int
    y: int
    time_ms: int
    duration_ms: int = 0


class Sync(_Positions, frozen=True):
    """Slides actors to new positions, over a second."""

    HEADER = 5


class Ownership(Packet, frozen=True):
    """For 3 s, the owner's blows push the victim. An owner of 0 is nobody."""

    HEADER, FIELDS = 62, "u32 owner, u32 victim"
    owner: int
    victim: int


class WalkMode(Packet, frozen=True):
    HEADER, FIELDS = 111, "u32 actor, u8 walking"
    actor: int
    walking: int


class AffectAdd(Packet, frozen=True):
    HEADER, FIELDS = 126, "u32 type, u8 point, i32 value, u32 flag, i32 duration_s, i32 sp_cost"
    type: int
    point: int
    value: int
    flag: int
    duration_s: int
    sp_cost: int


class AffectRemove(Packet, frozen=True):
    HEADER, FIELDS = 127, "u32 type, u8 point"
    type: int
    point: int


class Dead(Packet, frozen=True):
    HEADER, FIELDS = 14, "u32 actor"
    actor: int


class Warp(Packet, frozen=True):
    HEADER, FIELDS = 65, "i32 x, i32 y, bytes[4] address, u16 port"
    x: int
    y: int
    address: bytes
    port: int


_CHAT_HEAD = struct.Struct("<BHBIB")


class Chat(Packet, frozen=True):
    HEADER = 4
    type: int
    actor: int
    empire: int
    text: bytes

    def pack(self, layout: Layout | None = None) -> bytes:
        head = (_CHAT_HEAD.size + len(self.text), self.type, self.actor, self.empire)
        return _CHAT_HEAD.pack(self.HEADER, *head) + self.text

    @classmethod
    def unpack(cls, frame: bytes, layout: Layout | None = None) -> Self:
        _, _, kind, actor, empire = _CHAT_HEAD.unpack_from(frame)
        return cls(kind, actor, empire, frame[_CHAT_HEAD.size :].partition(b"\0")[0])


class ChannelStatus(Packet, frozen=True):
    HEADER = 210
    channels: tuple[tuple[int, int], ...]
    """Each a port and its status: 1 is normal, 2 busy and 3 full."""

    def pack(self, layout: Layout | None = None) -> bytes:
        body = b"".join(struct.pack("<HB", *channel) for channel in self.channels)
        return struct.pack("<Bi", self.HEADER, len(self.channels)) + body + b"\1"

    @classmethod
    def unpack(cls, frame: bytes, layout: Layout | None = None) -> Self:
        return cls(tuple(struct.iter_unpack("<HB", frame[5:-1])))


def _by_header(*kinds: type[Packet]) -> dict[int, type[Packet]]:
    return {kind.HEADER: kind for kind in kinds}


FROM_CLIENT = _by_header(
    *(Handshake, TimeSync, Pong, PasswordLogin, AuthLogin, KeyLogin, Select, EnterGame),
    *(Move, SyncReport, Say, StatusQuery, MarkLogin),
)
FROM_SERVER = _by_header(
    *(Handshake, Phase, Ping, TimeAccepted, AuthResult, LoginFailure, Empire, CharacterList),
    *(MainCharacter, Points, Time, Channel, Add, Info, Update, Delete, Moved, Sync, WalkMode),
    *(AffectAdd, AffectRemove, Dead, Warp, Chat, ChannelStatus),
)
ALL_FROM_CLIENT = FROM_CLIENT | _by_header(Hit)
ALL_FROM_SERVER = FROM_SERVER | _by_header(Ownership)
"""These two add the packets of a fight, which a ``Reader`` decodes only when asked to."""
