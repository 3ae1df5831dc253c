"""Moving platforms: upright boxes whose place is a pure function of the beat.

A platform goes out along a straight route, waits, comes back and waits. It never changes: it is
there from one beat until another. So a client that has the table agrees with the server about any
beat, however late its inputs arrive.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

from ...kernel import I32, I64, U16, kernel
from ...kernel.intmath import SUB, scale
from ..ranges import check_range
from ..tables import Table
from .body import Mover
from .scenery import (
    AXES,
    BOX,
    CYLINDER,
    DISC_OWNER,
    GRIP,
    HALF_HEIGHT,
    HALVES,
    NO_PIECE,
    OWNER,
    RADIUS,
    RISE,
    SHAPE,
    forget_scenery,
    open_piece,
    write,
)
from .settings import GRIP_PERCENT_MAX
from .vectors import ONE, Vector

PLATFORMS_MAX = 256
"""Platform ids run from 1 to just below this."""
HEIGHT_CM_MAX = 1_000_000
PLATFORM_CM_MAX = 20_000
"""Of half a platform's side, of its thickness, and of its route along each axis."""
PLATFORM_MS_MAX = 3_600_000
FOR_EVER = 1 << 62

_DISC_HALF_HEIGHT_SUB = 1 << 29


class Platforms(Table):
    """A row per platform id. The position is the middle of its top, at the start of its route."""

    x_cm: I32
    y_cm: I32
    z_cm: I32
    half_x_cm: U16
    half_y_cm: U16
    thickness_cm: U16
    grip: U16
    route_x_cm: I32
    route_y_cm: I32
    route_z_cm: I32
    travel_ticks: I32
    pause_ticks: I32
    phase_ticks: I32
    from_beat: I64
    until_beat: I64
    told_beat: I64
    """When it was added, or told to go."""
    added_tick: I64

    @classmethod
    def allocate(cls, capacity: int = PLATFORMS_MAX) -> Self:
        """Its rows are not actors, so it does not grow with them."""
        return super().allocate(PLATFORMS_MAX)


@kernel
def platform_at(platforms: Platforms, platform: int, beat: int) -> Vector:
    """The middle of a platform's top on a beat."""
    travel, out = max(platforms.travel_ticks[platform], 1), 0
    if platforms.travel_ticks[platform] > 0:
        half_period = travel + platforms.pause_ticks[platform]
        phase = (beat + platforms.phase_ticks[platform]) % (2 * half_period)
        out = min(phase, travel) if phase < half_period else max(travel + half_period - phase, 0)
    return (
        platforms.x_cm[platform] * SUB + scale(platforms.route_x_cm[platform] * SUB, out, travel),
        platforms.y_cm[platform] * SUB + scale(platforms.route_y_cm[platform] * SUB, out, travel),
        platforms.z_cm[platform] * SUB + scale(platforms.route_z_cm[platform] * SUB, out, travel),
    )


@kernel
def is_there(platforms: Platforms, platform: int, beat: int) -> bool:
    return bool(platforms.from_beat[platform] <= beat < platforms.until_beat[platform])


@kernel
def route_is_near(platforms: Platforms, platform: int, x_cm: int, y_cm: int, reach_cm: int) -> bool:
    """Whether a platform ever comes within a distance of a point, seen from above."""
    route_x, route_y = platforms.route_x_cm[platform], platforms.route_y_cm[platform]
    beyond_x = abs(2 * (x_cm - platforms.x_cm[platform]) - route_x) - abs(route_x)
    if beyond_x > 2 * (platforms.half_x_cm[platform] + reach_cm):
        return False
    beyond_y = abs(2 * (y_cm - platforms.y_cm[platform]) - route_y) - abs(route_y)
    return bool(beyond_y <= 2 * (platforms.half_y_cm[platform] + reach_cm))


@kernel
def _add_platform(mover: Mover, platforms: Platforms, platform: int) -> None:
    x, y, top = platform_at(platforms, platform, mover.body.beat)
    half_x, half_y = platforms.half_x_cm[platform] * SUB, platforms.half_y_cm[platform] * SUB
    half_z = platforms.thickness_cm[platform] * SUB // 2
    low = x - half_x, y - half_y, top - 2 * half_z
    pieces, at = mover.pieces, open_piece(mover, BOX, low, (x + half_x, y + half_y, top))
    if at != NO_PIECE:
        pieces[at + OWNER], pieces[at + GRIP] = platform, platforms.grip[platform]
        write(pieces, at + SHAPE, (x, y, top - half_z))
        for word in range(9):
            pieces[at + AXES + word] = ONE if word % 4 == 0 else 0
        write(pieces, at + HALVES, (half_x, half_y, half_z))
        if mover.differences.lift_momentum and platforms.route_z_cm[platform] != 0:
            before = platform_at(platforms, platform, mover.body.beat - 1)
            pieces[at + RISE] = (top - before[2]) * mover.tuning.tick_hz


@kernel
def _add_disc(mover: Mover, x: int, y: int, radius: int) -> None:
    """A door or a stone is a cylinder that nobody can jump over."""
    low = x - radius, y - radius, -_DISC_HALF_HEIGHT_SUB
    high = x + radius, y + radius, _DISC_HALF_HEIGHT_SUB
    pieces, at = mover.pieces, open_piece(mover, CYLINDER, low, high)
    if at != NO_PIECE:
        write(pieces, at + SHAPE, (x, y, 0))
        pieces[at + OWNER], pieces[at + RADIUS] = DISC_OWNER, radius
        pieces[at + HALF_HEIGHT] = _DISC_HALF_HEIGHT_SUB


@kernel
def set_stage(mover: Mover, platforms: Platforms, reach_cm: int) -> None:
    """Begin a step: the pieces are the platforms, doors and stones within reach of the body."""
    body, discs = mover.body, mover.discs
    x_cm, y_cm = body.x_sub // SUB, body.y_sub // SUB
    forget_scenery(mover)
    mover.hit, mover.bumped, mover.sink_sub, body.checks = 0, 0, 0, 0
    for platform in range(platforms.rows.top):
        near = route_is_near(platforms, platform, x_cm, y_cm, reach_cm)
        if near and is_there(platforms, platform, body.beat):
            _add_platform(mover, platforms, platform)
    for at in range(0, 3 * mover.disc_count, 3):
        if max(abs(discs[at] - x_cm), abs(discs[at + 1] - y_cm)) <= discs[at + 2] + reach_cm:
            _add_disc(mover, discs[at] * SUB, discs[at + 1] * SUB, discs[at + 2] * SUB)
    mover.actor_pieces = mover.piece_count


@dataclass(frozen=True, kw_only=True)
class Platform:
    """An upright box that platformer actors stand on, ride and are pushed by. Lengths are cm."""

    at: tuple[float, float, float]
    """The middle of its top, at the start of its route."""
    size: tuple[float, float, float] = (300, 300, 30)
    """Its lengths along x, y and z."""
    route: tuple[float, float, float] = (0, 0, 0)
    """It moves by this and back again, for ever."""
    travel_ms: int = 2_000
    """One way; lengthened if the platform would move over 3/4 of a capsule's radius a tick."""
    pause_ms: int = 0
    """How long it waits at each end of its route."""
    phase_ms: int = 0
    """How far into its round it is when the server's clock reads zero."""
    grip_percent: int = 100
    """Scales the acceleration and friction of those who stand on it."""

    def __post_init__(self) -> None:
        check_range("a platform's height", self.at[2], -HEIGHT_CM_MAX, HEIGHT_CM_MAX)
        for side, way in zip(self.size, self.route, strict=True):
            check_range("a platform's size", side, 2, PLATFORM_CM_MAX)
            check_range("a platform's route", way, -PLATFORM_CM_MAX, PLATFORM_CM_MAX)
        for name in ("travel_ms", "pause_ms", "phase_ms"):
            check_range(f"a platform's {name}", getattr(self, name), 0, PLATFORM_MS_MAX)
        check_range("a platform's grip_percent", self.grip_percent, 1, GRIP_PERCENT_MAX)


class PlatformView(NamedTuple):
    """Where a platform is on one beat, in cm."""

    at: tuple[float, float, float]
    """The middle of its top."""
    size: tuple[int, int, int]
    """Its lengths along x, y and z."""
