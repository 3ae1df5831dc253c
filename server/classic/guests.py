"""What compiled code keeps for each of a zone's classic clients, and its budget of packets."""

from typing import ClassVar

from ...kernel import I32, I64, U8, U32
from ...protocol.classic.xtea import KEY_WORDS
from ...sim.tables import Table

ACTOR_PACKETS_MAX = 7
"""The most that one actor's update takes, so the most by which a turn can overdraw the budget."""
PACKET_COST = 15_000
"""The budget's unit is this part of a packet, which makes its rate and its size whole numbers."""
NEVER_MS = 2**62


class Guests(Table):
    """By actor id. Times are on the zone's clock, and places are map-local."""

    WIDTHS: ClassVar[dict[str, int]] = {"read_key": KEY_WORDS, "write_key": KEY_WORDS}

    is_playing: U8
    """Whether it is in the game phase, and so is told of others."""
    wake_ms: I64
    """When its connection next wants a turn, whether or not anything happens."""
    budget: I64
    """A bucket that lets no more than ``packets_per_s`` through in any second."""
    write_key: U32

    # Its part of the columns of ``Pictures``.
    first_pair: I32
    pair_count: I32
    turn_count: I32

    # What it sends.
    read_key: U32
    has_sequence_bytes: U8
    unbilled_packets: I32
    """Read in compiled code, and yet to be counted against the flood limit."""
    has_moved: U8
    """Whether any move has come. The next five columns are of the latest."""
    stamp_offset_ms: I64
    stamp_ms: I64
    arrival_ms: I64
    claimed_x_cm: I64
    claimed_y_cm: I64
    is_running: U8
    loose_until_ms: I64
    """See ``stamps``."""

    # See ``slides``.
    slide_end_ms: I64
    awaits_slide: U8
    """Whether no packet has yet come from after the slide."""
    slide_x_cm: I32
    slide_y_cm: I32
    placed_number: I32


def budget_of(packets_per_s: int) -> tuple[int, int]:
    """The bucket's size, which is a fifteenth of a second's packets, and its gain each ms."""
    full = packets_per_s * PACKET_COST // 15
    return full, ((packets_per_s - ACTOR_PACKETS_MAX) * PACKET_COST - full) // 1000
