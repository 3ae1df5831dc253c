"""Reading bodies and platforms out of the state, for people and for clients."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ...errors import InputError
from ...kernel.intmath import SUB
from ..commands import heading_to_degrees
from ..state import State
from .body import Body, BodyView, Footing, MovementState, Surface
from .platforms import PLATFORMS_MAX, Platforms, PlatformView, is_there, platform_at

BODY_FIELDS = tuple(Body().integers())
PLATFORM_FIELDS = tuple(Platforms.column_dtypes())[:-2]
"""What a client needs of a platform, after its id."""

_IN_ACTORS = ("x_sub", "y_sub", "z_sub", "heading")
_ROUNDING_CM = 2


def has_body(state: State, actor: int) -> bool:
    return actor < state.bodies.rows.top and bool(state.bodies.rows.live[actor])


def body_words(state: State, actor: int) -> list[int] | None:
    """An actor's ``Body``, member by member, for its client; None for a classic actor."""
    if not has_body(state, actor):
        return None
    return [
        int(getattr(state.actors if name in _IN_ACTORS else state.bodies, name)[actor])
        for name in BODY_FIELDS
    ]


def put_body(state: State, actor: int, words: Sequence[int]) -> None:
    """Write what ``body_words`` gave into a client's private world."""
    for name, value in zip(BODY_FIELDS, words, strict=False):
        getattr(state.actors if name in _IN_ACTORS else state.bodies, name)[actor] = value


def platform_rows(platforms: Platforms) -> list[list[int]]:
    """Each platform's id and ``PLATFORM_FIELDS``."""
    ids = np.flatnonzero(platforms.rows.live)
    columns = [np.asarray(getattr(platforms, name))[ids] for name in PLATFORM_FIELDS]
    rows: list[list[int]] = np.column_stack([ids, *columns]).tolist()
    return rows


def put_platforms(platforms: Platforms, rows: Sequence[Sequence[int]]) -> None:
    """Write some of what ``platform_rows`` gave into a table. Raises InputError for a bad row."""
    for row in rows:
        if len(row) <= len(PLATFORM_FIELDS) or not 0 < row[0] < PLATFORMS_MAX:
            raise InputError(f"{list(row[:4])} does not begin a platform's row")
        platforms.rows.live[row[0]] = 1
        platforms.rows.top = max(platforms.rows.top, row[0] + 1)
        for name, value in zip(PLATFORM_FIELDS, row[1:], strict=False):
            try:
                getattr(platforms, name)[row[0]] = value
            except OverflowError:
                raise InputError(f"a platform's {name} cannot be {value}") from None


def platform_boxes(platforms: Platforms, beat: int) -> dict[int, PlatformView]:
    """The platforms that are there on a beat, by id."""
    boxes = {}
    for number in np.flatnonzero(platforms.rows.live).tolist():
        if is_there(platforms, number, beat):
            x, y, z = platform_at(platforms, number, beat)
            width, depth = int(platforms.half_x_cm[number]), int(platforms.half_y_cm[number])
            size = 2 * width, 2 * depth, int(platforms.thickness_cm[number])
            boxes[number] = PlatformView((x / SUB, y / SUB, z / SUB), size)
    return boxes


def ride(
    platforms: Platforms, number: int, feet: tuple[int, int, int], beats: tuple[int, int]
) -> tuple[int, int, int]:
    """Where a platform takes feet, in cm, from one beat to another.

    Nowhere, if it has gone or they were not on its top: its number may be another's by now.
    """
    if not (0 < number < PLATFORMS_MAX and platforms.rows.live[number]):
        return feet
    before, after = (np.array(platform_at(platforms, number, beat)) // SUB for beat in beats)
    top = platforms.half_x_cm[number], platforms.half_y_cm[number], 0
    if (abs(feet - before) > np.add(top, _ROUNDING_CM)).any():
        return feet
    x, y, z = (feet + after - before).tolist()
    return x, y, z


def describe_body(body: Mapping[str, int]) -> BodyView:
    vx = (body["vx_sub_s"] + body["drift_x_sub_s"]) / SUB
    vy = (body["vy_sub_s"] + body["drift_y_sub_s"]) / SUB
    grounded = body["footing"] in (Footing.GROUND, Footing.PERCH)
    pushed = bool(body["stick_x"] or body["stick_y"])
    on_foot = MovementState.WALKING if pushed else MovementState.IDLE
    return BodyView(
        beat=body["beat"],
        velocity=(vx, vy, body["vz_sub_s"] / SUB),
        speed_cm_s=math.sqrt(vx * vx + vy * vy),
        grounded=grounded,
        surface=Surface(body["surface"]),
        state=on_foot if grounded else MovementState.AIRBORNE,
        yaw_degrees=heading_to_degrees(body["heading"]),
        target_yaw_degrees=heading_to_degrees(body["aim" if pushed else "heading"]),
        checks=body["checks"],
        grip_percent=body["grip"],
        platform=body["platform"] or None,
    )


def view_body(state: State, actor: int) -> BodyView | None:
    words = body_words(state, actor)
    return None if words is None else describe_body(dict(zip(BODY_FIELDS, words, strict=True)))
