"""The model's constants: as people set them, and as kernels read them."""

import inspect
import math

import msgspec
import numpy as np

from ...errors import InputError
from ...kernel import U16, Struct
from ...kernel.intmath import SUB, TURN, UNIT
from ...maps.compile.placement import sine_and_cosine
from ...maps.terrain import ATTR_WATER, SERVER_CELL_CM
from ..ranges import check_range
from ..walking.motion import SPEED_CM_S_MAX
from .vectors import ONE

GRIP_PERCENT_MAX = 1_000
STICK_FULL = 1_000
"""The length of a stick that is pushed all the way."""
STRIDE_SUB_MAX = SERVER_CELL_CM * SUB
"""No probe is longer, so none can step over a cell."""
ARC_HZ = 25
"""Taking gravity before each move costs a flight half a tick of it. Every rate pays as this one."""

_RANGES = {
    "speed_cm_s": (0, SPEED_CM_S_MAX),
    "acceleration": (0.1, 1_000),
    "friction": (0.1, 1_000),
    "air_control_percent": (0, 100),
    "dead_zone": (0, 0.9),
    "gravity_cm_s2": (100, 20_000),
    "fall_cm_s_max": (100, SPEED_CM_S_MAX),
    "slide_cm_s_max": (100, SPEED_CM_S_MAX),
    "jump_cm_s": (0, 5_000),
    "coyote_ms": (0, 1_000),
    "jump_buffer_ms": (0, 1_000),
    "turn_degrees_s": (0, 36_000),
    "turn_above_cm_s": (0, SPEED_CM_S_MAX),
    "walkable_degrees": (1, 80),
    "steep_degrees": (1, 89),
    "wall_degrees": (90, 179),
    "radius_cm": (10, 200),
    "height_cm": (30, 1_000),
    "step_up_cm": (5, 500),
    "ground_trace_cm": (0.1, 100),
    "sweep_step_cm_min": (0.1, 200),
    "sweep_step_cm_max": (1, 200),
    "checks_max": (1, 250),
    "object_grip_percent": (1, GRIP_PERCENT_MAX),
    "tolerance_cm": (1, 1_000),
    "lead_ms": (50, 2_000),
}


def _check_types(settings: msgspec.Struct, prefix: str) -> None:
    """Python code can pass what no file can, and then no recording or client could read it back."""
    for name, kind in inspect.get_annotations(type(settings)).items():
        try:
            value = msgspec.convert(getattr(settings, name), kind)
        except msgspec.ValidationError as error:
            raise InputError(f"{prefix}{name} is {getattr(settings, name)!r}: {error}") from None
        if isinstance(value, tuple):
            msgspec.structs.force_setattr(settings, name, value)


class Material(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The grip of terrain whose cell has all of some attribute bits."""

    attributes: int
    """The bits that a cell must have, all of them."""
    grip_percent: int
    """Scales acceleration and friction: ice has little."""

    def __post_init__(self) -> None:
        _check_types(self, "a material's ")
        check_range("a material's attributes", self.attributes, 0, 255)
        check_range("a material's grip_percent", self.grip_percent, 1, GRIP_PERCENT_MAX)


class PlatformerRules(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The platformer model's part of ``Rules``. Validated once, at construction."""

    speed_cm_s: float = 800
    """The run speed that an actor gets on taking the model. It walks at half of it."""
    acceleration: float = 10
    """Each tick closes this, times the tick's length, of the gap to the wanted velocity."""
    friction: float = 8
    """The same, toward rest, while the stick is let go."""
    air_control_percent: int = 100
    """The grip while airborne."""
    dead_zone: float = 0.01
    """A stick that is pushed less than this, of 1, counts as let go."""
    gravity_cm_s2: float = 980
    """What vertical velocity loses in a second off the ground."""
    fall_cm_s_max: float = 4_000
    """The fastest fall."""
    slide_cm_s_max: float = 1_200
    """The fastest slide down a steep slope."""
    jump_cm_s: float = 500
    """The upward speed that a jump begins with. Zero turns jumping off."""
    coyote_ms: int = 120
    """How long after running off an edge a jump still works."""
    jump_buffer_ms: int = 120
    """How long before landing a jump may be pressed."""
    turn_degrees_s: float = 720
    """Zero leaves the yaw alone."""
    turn_above_cm_s: float = 50
    """Below this speed the yaw does not turn toward the stick."""
    walkable_degrees: float = 50
    """The steepest slope on which a body stands, steers and jumps."""
    steep_degrees: float = 85
    """Up to this angle it slides down a surface. Beyond, that is a wall."""
    wall_degrees: float = 95
    """Beyond this angle a surface is a ceiling."""
    radius_cm: float = 34
    """Of the body's capsule."""
    height_cm: float = 176
    """From the feet to the top of the capsule."""
    step_up_cm: float = 45
    """The length of the legs: the capsule begins this far above the feet."""
    ground_trace_cm: float = 5
    """Falling feet land when walkable ground is this near."""
    sweep_step_cm_min: float = 1
    """The shortest distance between two collision checks of a move."""
    sweep_step_cm_max: float = 50
    """The longest such distance."""
    checks_max: int = 25
    """What is left of a tick's move after this many sweep steps is dropped."""
    geometry_only: bool = False
    """When true, blocked cells stop nobody. Unknown terrain, doors and stones still do."""
    materials: tuple[Material, ...] = (Material(ATTR_WATER, 50),)
    """Later entries win. Other terrain has a grip of 100."""
    object_grip_percent: int = 100
    """Of the map's floors and shapes."""
    tolerance_cm: float = 50
    """How far off the prediction of a client without our kernel may be."""
    lead_ms: int = 200
    """How far ahead of the server's clock an input may be stamped."""

    def __post_init__(self) -> None:
        _check_types(self, "platformer.")
        for name, (low, high) in _RANGES.items():
            check_range(f"platformer.{name}", getattr(self, name), low, high)
        self._require("steep_degrees", self.walkable_degrees, "walkable_degrees")
        self._require("sweep_step_cm_max", self.sweep_step_cm_min, "sweep_step_cm_min")
        self._require("acceleration", self.friction, "the friction")
        legs_cm = self.radius_cm * (ONE / _cosine(self.walkable_degrees) - 1)
        self._require("step_up_cm", math.ceil(legs_cm), "what clears the steepest walkable slope")
        body_cm = max(2 * self.radius_cm, self.step_up_cm)
        self._require("height_cm", self.step_up_cm + body_cm, "the legs and the capsule")

    def _require(self, name: str, least: float, what: str) -> None:
        if (value := getattr(self, name)) < least:
            raise InputError(f"platformer.{name} is {value}, but must be at least {least}: {what}")


class Tuning(Struct):
    """``PlatformerRules`` in fixed point, at one tick rate. Rates are per tick, of ``UNIT``."""

    tick_hz: int
    speed_sub_s: int
    acceleration: int
    friction: int
    air_grip: int
    dead_zone: int
    gravity_sub_s: int
    arc_sub_s: int
    """Added to the vertical speed of a step in the air, to follow the arc of ``ARC_HZ``."""
    fall_sub_s_max: int
    slide_sub_s_max: int
    jump_sub_s: int
    coyote_ticks: int
    buffer_ticks: int
    turn: int
    turn_above_sub_s: int
    walkable_z: int
    steep_z: int
    wall_z: int
    """The least upward part of a unit normal in each class of surface."""
    walkable_slope: int
    clear_slope: int
    """Rise over run, of ``ONE``: what can be walked, and what the legs keep the capsule off."""
    radius_sub: int
    height_sub: int
    legs_sub: int
    trace_sub: int
    step_sub_min: int
    step_sub_max: int
    checks_max: int
    probe_sub: int
    """The longest probe near an object: too short to pass through it, or to duck under a ramp."""
    platform_step_sub_max: int
    geometry_only: int
    object_grip: int
    tolerance_sub: int
    lead_ticks: int
    grips: U16
    """By a cell's attribute byte."""


def _cosine(degrees: float) -> int:
    return round(sine_and_cosine(round(degrees * 1_000), 360_000)[1] * ONE)


def _slope(run: int, hypotenuse: int) -> int:
    return math.isqrt((hypotenuse * hypotenuse - run * run) * ONE * ONE) // run


def _grips(materials: tuple[Material, ...]) -> U16:
    grips, attributes = np.full(256, 100, np.uint16), np.arange(256)
    for material in materials:
        grips[attributes & material.attributes == material.attributes] = material.grip_percent
    return grips


def make_tuning(rules: PlatformerRules, tick_hz: int) -> Tuning:
    def sub(value_cm: float) -> int:
        return round(value_cm * SUB)

    def ticks(duration_ms: int) -> int:
        return -(-duration_ms * tick_hz // 1000)

    radius, legs = sub(rules.radius_cm), sub(rules.step_up_cm)
    clear_slope = _slope(radius, radius + legs)
    # A threshold belongs to the class below it, whichever way a normal was rounded.
    walkable_z, steep_z, wall_z = (
        _cosine(degrees) - 2
        for degrees in (rules.walkable_degrees, rules.steep_degrees, rules.wall_degrees)
    )
    return Tuning(
        tick_hz=tick_hz,
        speed_sub_s=sub(rules.speed_cm_s),
        acceleration=round(rules.acceleration * UNIT / tick_hz),
        friction=round(rules.friction * UNIT / tick_hz),
        air_grip=rules.air_control_percent,
        dead_zone=round(rules.dead_zone * STICK_FULL),
        gravity_sub_s=sub(rules.gravity_cm_s2 / tick_hz),
        arc_sub_s=sub(rules.gravity_cm_s2 * (ARC_HZ - tick_hz) / (2 * ARC_HZ * tick_hz)),
        fall_sub_s_max=sub(rules.fall_cm_s_max),
        slide_sub_s_max=sub(rules.slide_cm_s_max),
        jump_sub_s=sub(rules.jump_cm_s),
        coyote_ticks=ticks(rules.coyote_ms),
        buffer_ticks=ticks(rules.jump_buffer_ms),
        turn=round(rules.turn_degrees_s * TURN / 360 / tick_hz),
        turn_above_sub_s=sub(rules.turn_above_cm_s),
        walkable_z=walkable_z,
        steep_z=steep_z,
        wall_z=wall_z,
        walkable_slope=_slope(walkable_z, ONE),
        clear_slope=clear_slope,
        radius_sub=radius,
        height_sub=sub(rules.height_cm),
        legs_sub=legs,
        trace_sub=sub(rules.ground_trace_cm),
        step_sub_min=sub(rules.sweep_step_cm_min),
        step_sub_max=sub(rules.sweep_step_cm_max),
        checks_max=rules.checks_max,
        probe_sub=min(radius // 2, legs * ONE // clear_slope, STRIDE_SUB_MAX),
        platform_step_sub_max=min(radius * 3 // 4, legs, STRIDE_SUB_MAX),
        geometry_only=rules.geometry_only,
        object_grip=rules.object_grip_percent,
        tolerance_sub=sub(rules.tolerance_cm),
        lead_ticks=ticks(rules.lead_ms),
        grips=_grips(rules.materials),
    )
