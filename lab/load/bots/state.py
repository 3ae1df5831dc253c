"""The bots' state in arrays, and the packets that they send. Kernels.

A bot is an actor of a private world, under its own index. It moves only when a packet is due, by
the time that has passed, so its cost does not depend on how often the tool looks at it.
"""

from typing import ClassVar

from ....client.body import stride
from ....client.sending import Progress, rot_of
from ....client.session import FRAME_MS_MAX
from ....kernel import I32, I64, U8, Struct, kernel
from ....kernel.intmath import mix32
from ....protocol.stamps import STAMPS
from ....sim.codes import ABSENT, Func
from ....sim.state import State, position_cm
from ....sim.tables import Table
from ....sim.walking.classic import set_goal
from ..behaviours import Behaviour

PACKET_WIDTH = 9
"""A packet is a row of the fields of ``messages.Move``, with ABSENT for those left out."""
POINTS_KEPT = 64
"""The latest points that a bot has named, for watchers to recognise."""
POINT_BITS = 24
LATE_MS_MAX = 1_000


class Bots(Table):
    WIDTHS: ClassVar[dict[str, int]] = {"point": POINTS_KEPT, "point_ms": POINTS_KEPT}

    behaviour: U8
    active: U8
    """Whether it is in the world, and sends."""
    due_ms: I64
    moved_ms: I64
    sent_ms: I64
    running: U8
    """Whether its last packet was a MOVE."""
    ack: I32
    draws: I64
    gained_ms: I64
    """How far its clock has run ahead."""
    turns_left: I32
    """Packets until it next changes its keys, or its mind."""
    keys: U8
    camera: I64
    script_first: I32
    script_row: I32
    script_end: I32
    points: I64
    """How many points it has named, not counting repeats."""
    point: I64
    point_ms: I64


class BotBatch(Struct):
    """All of a process's bots, and the packets of the latest turn."""

    bots: Bots
    count: int
    left_cm: int
    top_cm: int
    right_cm: int
    bottom_cm: int
    clock_offset_ms: int
    scripts: I64
    late_ms: I64
    """How many packets were that late."""
    senders: I32
    packets: I64
    now_ms: int = 0
    sent: int = 0


@kernel
def draw(bots: Bots, bot: int, choices: int) -> int:
    """One of so many, from the bot's own random sequence."""
    bots.draws[bot] += 0x9E3779B9
    return mix32(bots.draws[bot]) % choices


@kernel
def run_on(state: State, bot: int, elapsed_ms: int) -> None:
    """Move toward the goal, if there is one, in frames as a client does."""
    while elapsed_ms > 0 and state.actors.has_goal[bot] != 0:
        frame_ms = min(elapsed_ms, FRAME_MS_MAX)
        elapsed_ms -= frame_ms
        if stride(state, bot, state.actors.speed_sub_s[bot] * frame_ms // 1000) != Progress.MOVING:
            return


@kernel
def run_to(state: State, bot: int, x_cm: int, y_cm: int, elapsed_ms: int) -> None:
    set_goal(state, bot, x_cm, y_cm)
    run_on(state, bot, elapsed_ms)


@kernel
def _remember_point(batch: BotBatch, bot: int, point: int) -> None:
    bots, first = batch.bots, bot * POINTS_KEPT
    if bots.point[first + (bots.points[bot] - 1) % POINTS_KEPT] != point:
        at = first + bots.points[bot] % POINTS_KEPT
        bots.point[at], bots.point_ms[at] = point, batch.now_ms
        bots.points[bot] += 1


@kernel
def send(state: State, batch: BotBatch, bot: int, action: int, x_cm: int, y_cm: int) -> None:
    """Add a packet. ``action`` is its func, plus 256 times its arg."""
    bots, packets, at = batch.bots, batch.packets, batch.sent * PACKET_WIDTH
    stamp_ms = (batch.now_ms + batch.clock_offset_ms + bots.gained_ms[bot]) % STAMPS
    packets[at], packets[at + 1] = action & 255, action >> 8
    packets[at + 2] = rot_of(state.actors.heading[bot])
    packets[at + 3], packets[at + 4] = x_cm, y_cm
    packets[at + 5], packets[at + 6] = stamp_ms, bots.ack[bot]
    packets[at + 7], packets[at + 8] = ABSENT, ABSENT
    if action == Func.MOVE and bots.behaviour[bot] != Behaviour.CLICK:
        packets[at + 7], packets[at + 8] = position_cm(state, bot)
    batch.senders[batch.sent] = bot
    batch.sent += 1
    bots.running[bot], bots.sent_ms[bot] = action == Func.MOVE, batch.now_ms
    _remember_point(batch, bot, x_cm << POINT_BITS | y_cm)


@kernel
def stand(state: State, batch: BotBatch, bot: int, action: int) -> None:
    """Stop, and send a packet that names the position."""
    state.actors.has_goal[bot] = 0
    x_cm, y_cm = position_cm(state, bot)
    send(state, batch, bot, action, x_cm, y_cm)
