"""Writing View frames in compiled code. ``view_records`` describes the layout and reads it.

Each function writes at an offset into a buffer that the caller has made large enough, and
returns the offset of the next byte.
"""

from ...kernel import U8, unchecked_kernel
from ...sim.codes import NAME_BYTES_MAX
from ...sim.platformer.driving import is_platformer
from ...sim.state import State, position_cm, to_cm
from .framing import PREFIX_BYTES
from .view_records import (
    BODY_AGE_MS,
    FLAG_HAS_GOAL,
    FLAG_WALKING,
    ID_BITS,
    NEAR_GOAL_CM_MAX,
    RECORD_BYTES,
    Record,
)

VIEW_HEAD_BYTES = 14
MOVE_BYTES = RECORD_BYTES[Record.MOVE]
STAND_BYTES = RECORD_BYTES[Record.STAND]
ONWARD_BYTES = RECORD_BYTES[Record.ONWARD]
ONWARD_BITS = Record.ONWARD.value << ID_BITS
"""Setting these in a MOVE record, and cutting it short, makes an ONWARD."""
UPDATE_BYTES_MAX = 56
"""The most that a frame says about one actor already in view."""
ENTER_BYTES_MAX = UPDATE_BYTES_MAX + 8 + NAME_BYTES_MAX
VIEW_BYTES_MAX = 0xFFFF
_VIEW_TAG = 67


@unchecked_kernel
def put_bytes(out: U8, at: int, value: int, size: int) -> int:
    """Write an integer's low bytes, least first."""
    for byte in range(size):
        out[at + byte] = value >> 8 * byte & 255
    return at + size


@unchecked_kernel
def put_big_endian(out: U8, at: int, value: int, size: int) -> int:
    for byte in range(size):
        out[at + byte] = value >> 8 * (size - 1 - byte) & 255
    return at + size


@unchecked_kernel
def put_view_head(out: U8, start: int, end: int, time_ms: int) -> None:
    """Fill in the head of a frame whose records run from VIEW_HEAD_BYTES past its start."""
    at = put_bytes(out, start, end - start - PREFIX_BYTES, PREFIX_BYTES)
    at = put_big_endian(out, at, 0x93 << 16 | _VIEW_TAG << 8 | 0xCE, 3)  # array, tag, uint 32
    at = put_big_endian(out, at, time_ms, 4)
    put_big_endian(out, at, 0xC5 << 16 | end - start - VIEW_HEAD_BYTES, 3)  # bin 16


@unchecked_kernel
def put_head(out: U8, at: int, kind: int, actor: int) -> int:
    return put_bytes(out, at, actor | kind << ID_BITS, 3)


@unchecked_kernel
def short_record(state: State, actor: int) -> tuple[int, int, int]:
    """A MOVE or STAND record as its first seven bytes, its rest and its size; 0 if none fits."""
    if is_platformer(state, actor):
        return 0, 0, 0
    actors = state.actors
    x, y = position_cm(state, actor)
    first = actor | (x & 0xFFFF) << 24 | (y & 0xFFFF) << 40
    rest = to_cm(actors.z_sub[actor]) & 0xFFFF
    if actors.has_goal[actor] == 0:
        stand = Record.STAND.value << ID_BITS
        return first | stand, rest | actors.heading[actor] << 16, STAND_BYTES
    dx, dy = actors.goal_x_cm[actor] - x, actors.goal_y_cm[actor] - y
    if max(abs(dx), abs(dy)) > NEAR_GOAL_CM_MAX:
        return 0, 0, 0
    return first, rest | (dx & 0xFFF) << 16 | (dy & 0xFFF) << 28, MOVE_BYTES


@unchecked_kernel
def _put_body(state: State, actor: int, out: U8, at: int) -> int:
    """A BODY record, or nothing for a classic actor."""
    if not is_platformer(state, actor):
        return at
    bodies = state.bodies
    at = put_head(out, at, Record.BODY, actor)
    at = put_bytes(out, at, bodies.shown_x_cm[actor], 2)
    at = put_bytes(out, at, bodies.shown_y_cm[actor], 2)
    at = put_bytes(out, at, bodies.shown_z_cm[actor], 2)
    at = put_bytes(out, at, bodies.shown_vx_cm_s[actor], 2)
    at = put_bytes(out, at, bodies.shown_vy_cm_s[actor], 2)
    at = put_bytes(out, at, bodies.shown_vz_cm_s[actor], 2)
    at = put_bytes(out, at, state.actors.heading[actor] + 128 >> 8, 1)
    age_ms = state.totals.now_ms - bodies.shown_beat[actor] * 1000 // state.limits.tick_hz
    age = max(0, min((age_ms + BODY_AGE_MS // 2) // BODY_AGE_MS, 63))
    return put_bytes(out, at, bodies.shown_footing[actor] | age << 2, 1)


@unchecked_kernel
def put_long_motion(state: State, actor: int, out: U8, at: int) -> int:
    """The motion of an actor that has no short record."""
    if is_platformer(state, actor):
        return _put_body(state, actor, out, at)
    return _put_status_fields(state, actor, Record.STATUS, out, at)


@unchecked_kernel
def put_status(state: State, actor: int, kind: int, out: U8, at: int) -> int:
    return _put_body(state, actor, out, _put_status_fields(state, actor, kind, out, at))


@unchecked_kernel
def _put_status_fields(state: State, actor: int, kind: int, out: U8, at: int) -> int:
    actors = state.actors
    at = put_head(out, at, kind, actor)
    at = put_bytes(out, at, to_cm(actors.x_sub[actor]), 4)
    at = put_bytes(out, at, to_cm(actors.y_sub[actor]), 4)
    at = put_bytes(out, at, to_cm(actors.z_sub[actor]), 4)
    at = put_bytes(out, at, actors.goal_x_cm[actor], 4)
    at = put_bytes(out, at, actors.goal_y_cm[actor], 4)
    at = put_bytes(out, at, actors.heading[actor], 2)
    at = put_bytes(out, at, actors.speed_sub_s[actor], 4)
    at = put_bytes(out, at, actors.speed_percent[actor], 2)
    at = put_bytes(out, at, actors.gates[actor], 2)
    flags = actors.has_goal[actor] * FLAG_HAS_GOAL | actors.walking[actor] * FLAG_WALKING
    return put_bytes(out, at, flags, 1)


@unchecked_kernel
def put_enter(state: State, actor: int, out: U8, at: int) -> int:
    actors, text = state.actors, state.names.text
    at = _put_status_fields(state, actor, Record.ENTER, out, at)
    at = put_bytes(out, at, actors.kind[actor], 1)
    at = put_bytes(out, at, actors.race[actor], 4)
    at = put_bytes(out, at, actors.radius_cm[actor], 2)
    size = 0
    while size < NAME_BYTES_MAX and text[actor * NAME_BYTES_MAX + size] != 0:
        out[at + 1 + size] = text[actor * NAME_BYTES_MAX + size]
        size += 1
    out[at] = size
    return _put_body(state, actor, out, at + 1 + size)
