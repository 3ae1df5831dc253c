"""What a watch remembers of each actor, and the signs that its kernels report."""

import enum

from ...kernel import I64, U8, Struct, kernel
from ...sim.tables import Table

SIGN_WIDTH = 7
"""A sign is a row: its kind, the actor, x, y, an amount, what that is out of, and a span in ms."""
SIGNS_PER_COMMAND_MAX = 4


class Sign(enum.IntEnum):
    """Something that is no finding by itself."""

    LAP = 0
    """Some seconds of running: the cm gained, out of the legal cm."""
    CLOCK = 1
    """Some seconds of a client's clock: the ms gained, out of the server's ms."""
    LEAN = 2
    """A position inside a wall."""
    DASH = 3
    """The cm gained just after a silence, whose length is the span."""
    IDENTITY = 4
    """The id has a new holder or a new name. The amount is the command's index."""
    REFUSAL = 5
    """The amount is the event's index."""


class Said(enum.IntEnum):
    """What a packet says of its player."""

    NOTHING = 0
    STANDS = 1
    RUNS = 2
    HEADS_FOR = 3
    """Its point is a destination, an unknown way ahead."""


class Followed(Table):
    """A row for each actor id. Times named ``stamp`` are the client's, and others the server's."""

    arrival_ms: I64  # of its latest packet; 0 until this connection has sent one
    stamp_ms: I64  # without the wrap at 32 bits
    unsettled_until_ms: I64  # until when its client may not know of the game's latest change

    said: U8  # by the latest packet that can begin a leg
    x_cm: I64
    y_cm: I64
    heading: I64
    pace_percent: I64  # how fast its destination last moved on, of the legal speed

    fix_said: U8  # the latest packet that gave a position
    fix_x_cm: I64
    fix_y_cm: I64
    fix_stamp_ms: I64
    fix_arrival_ms: I64

    doubt_ms: I64  # the travel that the next leg is let off
    lap_ms: I64
    lap_gain_sub: I64
    lap_legal_sub: I64

    window_until_ms: I64
    best_offset_ms: I64  # stamp less arrival, of the window's quickest packet
    best_at_ms: I64
    earlier_offset_ms: I64  # the same of the window before
    earlier_at_ms: I64

    silence_ms: I64
    dash_until_ms: I64
    dash_gain_sub: I64


class Report(Struct):
    """The packet at hand."""

    actor: int = 0
    func: int = 0
    said: int = 0
    x_cm: int = 0
    y_cm: int = 0
    heading: int = 0
    speed_sub_s: int = 0
    """The legal speed."""
    waited_ms: int = 0
    elapsed_ms: int = 0
    """Since the previous packet: by their arrivals, and by their stamps."""


class Leg(Struct):
    """The way that the packet at hand shows its player to have come, at the least."""

    kind: int = 0
    distance_sub: int = 0
    elapsed_ms: int = 0
    waited_ms: int = 0


class Lookout(Struct):
    """The one argument through which the kernels see a watch."""

    followed: Followed
    report: Report
    leg: Leg
    signs: I64
    sign_count: int = 0


@kernel
def emit(lookout: Lookout, sign: int, amount: int, out_of: int, span_ms: int) -> None:
    """Report a sign of the actor at hand, at its packet's point."""
    report, signs, at = lookout.report, lookout.signs, lookout.sign_count * SIGN_WIDTH
    lookout.sign_count += 1
    signs[at], signs[at + 1] = sign, report.actor
    signs[at + 2], signs[at + 3] = report.x_cm, report.y_cm
    signs[at + 4], signs[at + 5], signs[at + 6] = amount, out_of, span_ms


@kernel
def legal_sub(report: Report, duration_ms: int) -> int:
    """How far the player may run in some time."""
    return report.speed_sub_s * duration_ms // 1000
