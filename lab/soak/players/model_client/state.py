"""The state of the model clients: one row each, in floating point, with angles in radians."""

import enum
from typing import ClassVar

import numpy as np

from .....kernel import F64, I64, U8, Struct, kernel
from .....kernel.intmath import mix32
from .....maps.terrain import Terrain
from .....sim.tables import Table

SENT_WIDTH = 10
"""A sent row: client, true time in ms, then func, rot, x, y, stamp, ack, exact x and y."""
ACK_ONLY = -1
"""The func of a sent row that is an acknowledgement."""
STONES_MAX = 16
"""That stand at one time."""
_SENT_PER_CLIENT_MAX = 256
"""Far more than a client sends in one tick. Beyond it the soak fails with an IndexError."""


class Habit(enum.IntEnum):
    """Who is at the keyboard."""

    SCRIPTED = 0
    """Nobody: Python code presses the keys."""
    KEYS = 1
    CLICKS = 2
    MIXED = 3
    FRANTIC = 4
    """Changes its mind several times between two packets."""
    HUGGER = 5
    """Keeps a hand on the wall, and so rounds every corner as tightly as it can."""
    FIGHTER = 6
    TIRELESS = 7
    """Never stops, so never earns credit back by resting."""
    SHUTTLE = 8
    """Runs to and fro between two points, such as the ends of a bridge."""


class Intent(enum.IntEnum):
    NONE = 0
    KEYS = 1
    CLICK = 2


class Clients(Table):
    WIDTHS: ClassVar[dict[str, int]] = {"stone_known_at_ms": STONES_MAX}

    # What kind of client it is.
    habit: U8
    acks: U8
    acks_at_once: U8
    """It sends an acknowledgement of its own, rather than waiting for its next packet."""
    exact: U8
    takes_stops: U8
    stops_at_300: U8
    """A key sets a fixed destination 300 cm ahead, where it stops, as in some ports."""
    pushes_on: U8
    """It goes on sending MOVE while a wall holds it up, which the classic client does not."""
    slides: U8
    """It takes a second to reach a nearby placement, as the stock client on the classic wire."""
    unaided: U8
    """A fault to plant: its wire neither ends its run for a slide nor acknowledges one."""
    mounted: U8
    walks: U8
    radius_cm: F64
    diagonal: F64
    """The angle of two keys held together, which depends on the window's shape."""
    clock_rate: F64

    # How it cheats. All zero for an honest one.
    extra_speed: F64
    ghost: U8
    ignored_gates: I64
    ignores_slows: U8
    ignores_pushes: U8
    withholds_acks: U8
    withholds_waits: U8

    # Time.
    frame: I64
    frame_at_ms: F64
    """When its next frame is due, in true time."""
    game_ms: I64
    stamp_offset_ms: I64
    dice: I64

    # What the server has told it.
    playing: U8
    speed_cm_s: F64
    gates: I64
    ack: I64
    stone_known_at_ms: F64
    """When it hears of each stone, in true time."""

    # What the player wants.
    intent: U8
    think_at_ms: I64
    camera: F64
    key_angle: F64
    has_target: U8
    target_x: F64
    target_y: F64
    source_x: F64
    source_y: F64
    near_x: F64
    near_y: F64
    far_x: F64
    far_y: F64
    """The ends of a shuttle's run."""

    # Its body.
    x: F64
    y: F64
    heading: F64
    wish: F64
    """The heading that it is turning to, which only takes a rider any time."""
    running: U8
    held_up: U8
    locked_until_ms: I64
    lunge_left_cm: F64
    lunge_cm_s: F64
    slide_left_ms: I64
    slide_x: F64
    slide_y: F64
    """The whole displacement of its slide."""
    placed_x: F64
    placed_y: F64
    placed_number: I64
    has_slid: U8
    """It has sent nothing since its slide began."""
    walked_cm: F64
    slips: I64
    """How often it has passed between two blocked cells that touch at a corner."""

    # The send rules' timers.
    move_at_ms: I64
    wait_at_ms: I64
    waited_x: F64
    waited_y: F64


class Stones(Table):
    """A radius of 0 marks a free row."""

    x: F64
    y: F64
    radius_cm: F64


class ModelCrowd(Struct):
    """All the model clients, and what they have sent since it was last collected."""

    terrain: Terrain
    clients: Clients
    stones: Stones
    sent: I64
    sent_count: int = 0


def make_crowd(terrain: Terrain, capacity: int) -> ModelCrowd:
    sent = np.zeros(capacity * _SENT_PER_CLIENT_MAX * SENT_WIDTH, np.int64)
    clients, stones = Clients.allocate(capacity), Stones.allocate(STONES_MAX)
    return ModelCrowd(terrain=terrain, clients=clients, stones=stones, sent=sent)


@kernel
def roll(clients: Clients, who: int, low: float, high: float) -> float:
    """The client's next random number, evenly spread over a range."""
    clients.dice[who] += 0x9E3779B9
    return low + (high - low) * mix32(clients.dice[who]) / 4294967296.0


@kernel
def chance(clients: Clients, who: int, probability: float) -> bool:
    return roll(clients, who, 0.0, 1.0) < probability
