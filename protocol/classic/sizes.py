"""How long each classic packet is. Most have no length field, so an unknown one ends a stream.

A size counts the header and leaves out the sequence byte.
"""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from ..native.framing import ProtocolError
from . import packets

PACKET_BYTES_MAX = 0xFFFF
INCOMPLETE = 0
"""What a rule gives until the bytes that tell the size have come."""
Rule: TypeAlias = Callable[[bytes, int], int]
"""Takes a buffer and the offset of a header. Gives the size, or raises ProtocolError."""
Sizes: TypeAlias = Mapping[int, int | Rule]


def stated(least: int) -> Rule:
    """The size is a 16-bit field after the header."""

    def rule(data: bytes, at: int) -> int:
        if len(data) < at + 3:
            return INCOMPLETE
        size = data[at + 1] | data[at + 2] << 8
        if size < least:
            detail = f"packet {data[at]} says it has {size} bytes, but needs {least}"
            raise ProtocolError("malformed", detail)
        return size

    return rule


def _by_subtype(extras: Mapping[int, int]) -> Rule:
    def rule(data: bytes, at: int) -> int:
        if len(data) < at + 2:
            return INCOMPLETE
        if data[at + 1] not in extras:
            raise ProtocolError("malformed", f"packet {data[at]} has no subtype {data[at + 1]}")
        return 2 + extras[data[at + 1]]

    return rule


def _private_shop(data: bytes, at: int) -> int:
    return 35 + 13 * data[at + 34] if len(data) > at + 34 else INCOMPLETE


_GUILD_COMMENT = 5
_guild_subtypes = _by_subtype(
    dict.fromkeys((0, 1, 4, 6, 12, 13, 14), 4) | {2: 10, 3: 2, 7: 0, 8: 5, 9: 8, 10: 5, 11: 5}
)


def _guild(data: bytes, at: int) -> int:
    if len(data) > at + 1 and data[at + 1] == _GUILD_COMMENT:
        return 3 + data[at + 2] if len(data) > at + 2 else INCOMPLETE
    return _guild_subtypes(data, at)


def _channel_status(data: bytes, at: int) -> int:
    if len(data) < at + 5:
        return INCOMPLETE
    size = 6 + 3 * int.from_bytes(data[at + 1 : at + 5], "little")
    if size > PACKET_BYTES_MAX:
        raise ProtocolError("oversized", f"a channel status of {size} bytes")
    return size


# fmt: off
CLIENT_SIZES: Sizes = {header: kind.size() for header, kind in packets.ALL_FROM_CLIENT.items()} | {
    3: stated(4), 8: stated(3),
    # From here on, what the server skips. Logging in:
    4: 34, 5: 10, 90: 2, 106: 27, 116: 50, 202: 10, 241: 67, 251: 261, 253: 67,
    # Fighting and other actions:
    26: 5, 28: 2, 51: 13, 52: 9, 53: 13, 54: 2, 61: 5, 65: 1, 82: 2, 105: 257,
    # Items, quick slots, trade and storage:
    11: 4, 12: 8, 13: 8, 15: 5, 16: 4, 17: 2, 18: 3, 20: 9, 27: 10, 60: 7, 69: 5, 70: 5, 71: 5,
    77: 8, 83: 9, 96: 3, 205: 47, 50: _by_subtype({0: 0, 1: 2, 2: 1, 3: 2}), 55: _private_shop,
    # Quests:
    29: 2, 30: 66, 31: 6, 66: 5, 114: 5,
    # Whispers, friends, parties and guilds:
    19: stated(28), 67: _by_subtype({0: 4, 1: 24, 2: 24}),
    72: 5, 73: 6, 74: 5, 75: 7, 76: 6, 78: 2, 80: _guild, 81: 14,
    # Guild marks and symbols:
    101: 322, 102: 773, 104: 1, 112: stated(3), 113: 13,
    # What the client defines, but only some servers take:
    9: 50, 107: stated(3), 108: 10, 201: 6, 203: 403, 204: 129,
}
SERVER_SIZES: Sizes = {header: kind.size() for header, kind in packets.ALL_FROM_SERVER.items()} | {
    4: stated(9), 5: stated(3), 210: _channel_status,
    # What other servers send, and a reader of their captures must step over:
    6: 249, 8: 65, 9: 2, 10: 1, 11: 1, 13: 5, 15: 45, 17: 17, 18: 7, 20: 42, 21: 51, 22: 16,
    25: 38, 26: 21, 27: 5, 28: 4, 29: 2, 30: 3, 31: 30, 36: 11, 39: 38, 41: 10, 42: 47, 43: 6,
    46: 74, 61: 18, 63: 6, 69: 17, 70: 10, 71: 17, 72: 256, 73: 2, 76: 1531, 77: 5, 78: 30, 79: 21,
    80: 5, 82: 1, 83: 2, 84: 5, 85: 42, 86: 2, 87: 1, 88: 2, 89: 7, 91: 9, 92: 9, 95: 59, 99: 423,
    107: 30, 112: 2, 114: 6, 116: 9, 117: 35, 118: 5, 119: 60, 120: 80, 122: 2, 123: 13, 124: 5,
    125: 43, 128: 42, 129: 2, 131: 27, 132: 2, 134: 10, 135: 10, 137: 71, 138: 75, 154: 37,
    201: 10, 202: 1, 203: 130, 204: 403, 205: 129, 208: 133, 209: 5, 250: 4, 251: 261, 254: 7,
    34: stated(29), **dict.fromkeys((38, 40, 45, 74, 75, 81, 110, 115, 130, 152, 153), stated(3)),
}
# fmt: on

UNSEQUENCED = frozenset({100, 101, 102, 104, 112, 113, 203, 204, 205, 206, 251, 255})
"""The client's packets that never have a sequence byte. Pong may lack it without a cipher."""
