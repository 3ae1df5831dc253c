"""One body: its state, the scratch space in which it is moved, its inputs and its public view."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...kernel import I64, Struct, kernel
from ...versions import Differences
from .settings import STRIDE_SUB_MAX, PlatformerRules, Tuning, make_tuning
from .vectors import ONE_BITS

PIECES_MAX = 512
"""The most triangles and shapes within reach of one probe. Among more, a body cannot move."""
PIECE_WORDS = 25
DISCS_MAX = 64
"""The most doors and stones within reach of one step. Further ones are left out."""


class Model(enum.IntEnum):
    """How an actor moves."""

    CLASSIC = 0
    PLATFORMER = 1


class Surface(enum.IntEnum):
    """What a body touches, by the angle between its normal and straight up."""

    NONE = 0
    WALKABLE = 1
    STEEP = 2
    WALL = 3
    CEILING = 4


class Footing(enum.IntEnum):
    """What holds a body up."""

    AIR = 0
    GROUND = 1
    SLIDE = 2
    """A steep slope: it cannot steer or jump."""
    PERCH = 3
    """Its capsule rests on an edge or in a crack: it can steer and jump, but gravity pulls."""


class Button(enum.IntEnum):
    """The bits of an input's flags."""

    JUMP = 1
    """Pressed on this tick."""
    BUMPED = 2
    """Since the last input, the prediction or a replay has met a door or a stone."""
    EXACT = 4
    """The prediction comes from our kernel, so any difference is worth a correction."""


class Body(Struct):
    """All that the next step depends on. Corrections carry these members in this order."""

    beat: int = 0
    """The tick of the server's clock that it has been stepped to; see ``timing.beat_at``."""
    x_sub: int = 0
    y_sub: int = 0
    z_sub: int = 0
    """Of the feet."""
    heading: int = 0
    vx_sub_s: int = 0
    vy_sub_s: int = 0
    vz_sub_s: int = 0
    drift_x_sub_s: int = 0
    drift_y_sub_s: int = 0
    """Velocity that is not its own, from a launch or a platform, kept until it lands."""
    footing: int = 0
    surface: int = 0
    platform: int = 0
    grip: int = 0
    coyote_ticks: int = 0
    buffer_ticks: int = 0
    stick_x: int = 0
    stick_y: int = 0
    aim: int = 0
    """The stick's heading, kept because it is slow to work out."""
    unsettled: int = 0
    """It was put here, not swept, so it may overlap something."""
    checks: int = 0
    speed_sub_s: int = 0
    gates: int = 0
    """Its speed and gates, as far as whoever steers it knows of them."""
    held_until: int = 0
    """Earlier beats are gated too, so that inputs held back cannot dodge a gate."""


class Mover(Struct):
    """A body in mid-step, and what is around it. Nothing here but the body outlasts a step."""

    tuning: Tuning
    differences: Differences
    """Those that this body is stepped with, which are the ones that its client predicts."""
    body: Body

    discs: I64
    disc_count: int = 0
    """Doors and stones as x, y and radius in cm: the caller's to fill before a step."""
    pieces: I64
    piece_count: int = 0
    actor_pieces: int = 0
    """How many of the first pieces are platforms, doors and stones, which last the whole step."""
    crowded: int = 0
    covered: I64
    """The box of foot positions for which ``pieces`` is complete: the low corner, then the high."""
    anchor_x: int = 0
    anchor_y: int = 0
    anchor_z: int = 0
    """Where an unsettled body began its step. What it overlapped there lets it through."""
    sink_sub: int = 0
    """How far the platform underfoot has gone down."""

    floor_z: int = 0
    floor_piece: int = 0
    floor_walkable: int = 0
    normal_x: int = 0
    normal_y: int = 0
    normal_z: int = 0
    hit: int = 0
    bumped: int = 0
    touched: int = 0
    """Keeps the compiler from dropping the reads that warm the cache."""


def make_mover(rules: PlatformerRules, tick_hz: int, rules_version: int) -> Mover:
    return Mover(
        tuning=make_tuning(rules, tick_hz),
        differences=Differences.under(rules_version),
        body=Body(),
        discs=np.zeros(3 * DISCS_MAX, np.int64),
        pieces=np.empty(PIECES_MAX * PIECE_WORDS, np.int64),
        covered=np.zeros(6, np.int64),
    )


@kernel
def snap_sub_max(mover: Mover) -> int:
    """The most that feet can follow the ground down in one probe."""
    tuning = mover.tuning
    return step_down_sub(mover, STRIDE_SUB_MAX) + tuning.platform_step_sub_max


@kernel
def step_down_sub(mover: Mover, stride_sub: int) -> int:
    """How far feet follow still ground down in a stride: a step, or a walkable slope."""
    tuning = mover.tuning
    stair = tuning.legs_sub if mover.differences.even_steps else 0
    return max(slope_sub(tuning, stride_sub), stair)


@kernel
def slope_sub(tuning: Tuning, stride_sub: int) -> int:
    """The most that ground without a step rises or falls in a stride."""
    return tuning.trace_sub + (stride_sub * tuning.walkable_slope >> ONE_BITS)


@kernel
def classify(tuning: Tuning, normal_z: int) -> int:
    """The ``Surface`` of a unit normal."""
    if normal_z >= tuning.walkable_z:
        return Surface.WALKABLE.value
    if normal_z >= tuning.steep_z:
        return Surface.STEEP.value
    return Surface.WALL.value if normal_z >= tuning.wall_z else Surface.CEILING.value


@kernel
def is_grounded(footing: int) -> bool:
    return footing == Footing.GROUND or footing == Footing.PERCH


class Input(NamedTuple):
    """What a client did on one beat, and where it predicts that its feet ended up."""

    beat: int
    """The step that this is for, counted in ticks of the server's clock."""
    stick_x: int
    """The stick's push along x, in thousandths."""
    stick_y: int
    """In thousandths, along the map's axes."""
    flags: int
    """``Button`` bits."""
    ack: int
    """The last numbered change that it knew."""
    x_sub: int
    """The predicted x, in 256ths of a centimetre."""
    y_sub: int
    """The predicted y, likewise."""
    z_sub: int
    """The predicted height, likewise."""


class MovementState(enum.IntEnum):
    """The coarse state of a body. ``ActorView.state`` is finer."""

    IDLE = 0
    WALKING = 1
    AIRBORNE = 2


@dataclass(frozen=True, slots=True)
class BodyView:
    """A platformer actor's body, as of its latest step."""

    beat: int
    """The beat of that step."""
    velocity: tuple[float, float, float]
    """In cm/s. While it rides a platform, relative to that."""
    speed_cm_s: float
    """Across."""
    grounded: bool
    """Whether it stands on something."""
    surface: Surface
    """What it touches, by steepness."""
    state: MovementState
    """Whether it is idle, walking or airborne."""
    yaw_degrees: float
    target_yaw_degrees: float
    checks: int
    """The collision checks of that step."""
    grip_percent: int
    """What its acceleration and friction are scaled by."""
    platform: int | None
    """The number of the platform that it rides, if any."""
