"""The model's plain records: what game logic and clients give it, and what they read back."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

from ..ranges import check_range
from .body import Surface
from .settings import GRIP_PERCENT_MAX

HEIGHT_CM_MAX = 1_000_000
PLATFORM_CM_MAX = 20_000
"""Of half a platform's side, of its thickness, and of its route along each axis."""
PLATFORM_MS_MAX = 3_600_000


class Input(NamedTuple):
    """What a client did on one beat, and where it predicts that its feet ended up."""

    beat: int
    stick_x: int
    stick_y: int
    """In thousandths, along the map's axes."""
    flags: int
    """``Button`` bits."""
    ack: int
    """The last numbered change that it knew."""
    x_sub: int
    y_sub: int
    z_sub: int


@dataclass(frozen=True, kw_only=True)
class Platform:
    """An upright box that platformer actors stand on, ride and are pushed by. Lengths are cm."""

    at: tuple[float, float, float]
    """The middle of its top, at the start of its route."""
    size: tuple[float, float, float] = (300, 300, 30)
    route: tuple[float, float, float] = (0, 0, 0)
    """It moves by this and back again, for ever."""
    travel_ms: int = 2_000
    """One way; lengthened if the platform would move over 3/4 of a capsule's radius a tick."""
    pause_ms: int = 0
    phase_ms: int = 0
    """How far into its round it is when the server's clock reads zero."""
    grip_percent: int = 100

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


class MovementState(enum.IntEnum):
    """The coarse state of a body. ``ActorView.state`` is finer."""

    IDLE = 0
    WALKING = 1
    AIRBORNE = 2


@dataclass(frozen=True, slots=True)
class BodyView:
    """A platformer actor's body, as of its latest step."""

    beat: int
    velocity: tuple[float, float, float]
    """In cm/s. While it rides a platform, relative to that."""
    speed_cm_s: float
    """Across."""
    grounded: bool
    surface: Surface
    state: MovementState
    yaw_degrees: float
    target_yaw_degrees: float
    checks: int
    """The collision checks of that step."""
    grip_percent: int
    platform: int | None
