"""The model's part of the world's state."""

from typing import ClassVar

from ...kernel import I16, I32, I64, U8, U16
from ..tables import Table

PENDING_CHANGES_MAX = 16
"""Changes remembered per client until its inputs show that it knows them. One more resyncs it."""


class Bodies(Table):
    """A row for each platformer actor: ``Body``, less the position and heading in ``Actors``."""

    beat: I64
    vx_sub_s: I32
    vy_sub_s: I32
    vz_sub_s: I32
    drift_x_sub_s: I32
    drift_y_sub_s: I32
    footing: U8
    surface: U8
    platform: U8
    grip: U16
    coyote_ticks: U8
    buffer_ticks: U8
    stick_x: I16
    stick_y: I16
    aim: U16
    unsettled: U8
    checks: U8
    speed_sub_s: I32
    gates: U16
    held_until: I64

    steer_x: I16
    steer_y: I16
    steer_jump: U8
    """What an actor without a client has been told to do."""

    shown_beat: I64
    shown_x_cm: I32
    shown_y_cm: I32
    shown_z_cm: I32
    shown_vx_cm_s: I16
    shown_vy_cm_s: I16
    shown_vz_cm_s: I16
    shown_footing: U8
    """What observers were last told, from which they extrapolate."""


class Pilots(Table):
    """A row for each platformer actor that a client steers."""

    WIDTHS: ClassVar[dict[str, int]] = dict.fromkeys(
        ("pending_beat", "pending_speed_sub_s", "pending_gates"), PENDING_CHANGES_MAX
    )

    input_beat: I64
    """The stamp of its latest input."""
    known_number: U16
    """The latest change that its body has taken. Later ones wait below, by number."""
    pending_beat: I64
    pending_speed_sub_s: I32
    pending_gates: U16
    was_gated: U8
    placing: U8
    """Its inputs may still predate a placement, so their predictions prove nothing."""
    placed_number: U16
    placed_beat: I64
    excused: U8
    """Since its prediction last matched, it has met something that its client may not know, or
    an input of its client has come too late to be run."""
