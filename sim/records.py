"""A player's record: all that the simulation holds of it that outlasts its actor.

One kernel notes it, at the removal itself or between ticks, and changes nothing of the state. What
it leaves out cannot help a player that returns: slack, its track's history, and the grace of any
slow in flight, since a new connection is told its speed before it can move.
"""

from typing import NamedTuple

import numpy as np

from ..kernel import kernel
from ..kernel.intmath import SUB, clamp, scale
from .codes import ABSENT
from .looks import Look
from .platformer.body import Footing
from .platformer.timing import spent_until_ms
from .sights import sight_of
from .state import LOOK_PARTS, Records, State, position_cm, to_cm
from .status.changes import lead_sub
from .status.choices import choices
from .status.gates import GATE_COUNT
from .tables import has_row
from .validator import tuning

SPENT_MS_MAX = 3_000
"""More than the longest lead of a platformer's inputs."""
_BODY_WIDTH, _GRANTS_WIDTH = Records.WIDTHS["body"], Records.WIDTHS["grants"]


class BodyRecord(NamedTuple):
    """Heights and the speed of a rise are rounded down, so that coming back gains no height."""

    z_cm: int
    vz_cm_s: int
    vx_cm_s: int
    vy_cm_s: int
    drift_x_cm_s: int
    drift_y_cm_s: int
    platform: int
    beat: int
    sliding: bool


class Record(NamedTuple):
    x_cm: int
    y_cm: int
    heading: int
    race: int
    run_sub_s: int
    walk_sub_s: int
    walking: int
    speed_percent: int
    chosen: int
    change_number: int
    debt_cm: int
    spent_ms: int
    """How much of the time to come it has spent as a platformer; ABSENT if none."""
    hidden: int
    layers: int
    gate_ticks: list[int]
    grants: list[int]
    """Of the older grants and then of the newer: the distance left in cm, and the time in ms."""
    look: Look
    body: BodyRecord | None


@kernel
def debt_cm(state: State, actor: int) -> int:
    """How far the credit would be below a new classic player's, were the track at the position.

    The measure is the same for every speed and kind of client, since the next may be another.
    """
    credit_sub = state.tracks.credit_sub[actor] - lead_sub(state, actor)
    return max(0, tuning.CLASSIC_BASE_CM - int(credit_sub // SUB))


@kernel
def _note_status(state: State, actor: int) -> None:
    actors, records = state.actors, state.records
    records.x_cm[actor], records.y_cm[actor] = position_cm(state, actor)
    records.heading[actor], records.race[actor] = actors.heading[actor], actors.race[actor]
    records.run_sub_s[actor] = actors.run_sub_s[actor]
    records.walk_sub_s[actor] = actors.walk_sub_s[actor]
    records.walking[actor], records.chosen[actor] = actors.walking[actor], choices(state, actor)
    records.speed_percent[actor] = actors.speed_percent[actor]
    records.hidden[actor], records.layers[actor] = sight_of(state.sights, actor)
    for at in range(actor * GATE_COUNT, (actor + 1) * GATE_COUNT):
        records.gate_ticks[at] = actors.gate_ticks[at]
    for at in range(actor * LOOK_PARTS, (actor + 1) * LOOK_PARTS):
        records.look[at] = state.looks.parts[at]


@kernel
def _note_grants(state: State, actor: int) -> None:
    """Grants pay for any of the way to the position that the credit cannot."""
    tracks, grants, at = state.tracks, state.records.grants, actor * _GRANTS_WIDTH
    left_sub = tracks.grant_sub[actor] - max(0, lead_sub(state, actor) - tracks.credit_sub[actor])
    left_sub = newer_sub = max(0, left_sub)
    if tracks.older_grant_until_ms[actor] != 0:
        newer_sub = min(left_sub, tracks.newer_grant_sub[actor])
    grants[at], grants[at + 2] = (left_sub - newer_sub) // SUB, newer_sub // SUB
    grants[at + 1] = tracks.older_grant_until_ms[actor] - state.totals.now_ms
    grants[at + 3] = tracks.grant_until_ms[actor] - state.totals.now_ms


@kernel
def _note_body(state: State, actor: int) -> None:
    bodies, body, at = state.bodies, state.records.body, actor * _BODY_WIDTH
    body[at], body[at + 1] = to_cm(state.actors.z_sub[actor]), to_cm(bodies.vz_sub_s[actor])
    body[at + 2] = scale(bodies.vx_sub_s[actor], 1, SUB)
    body[at + 3] = scale(bodies.vy_sub_s[actor], 1, SUB)
    body[at + 4] = scale(bodies.drift_x_sub_s[actor], 1, SUB)
    body[at + 5] = scale(bodies.drift_y_sub_s[actor], 1, SUB)
    body[at + 6], body[at + 7] = bodies.platform[actor], bodies.beat[actor]
    state.records.sliding[actor] = bodies.footing[actor] == Footing.SLIDE


@kernel
def note_record(state: State, actor: int) -> None:
    """Fill in the row of ``state.records`` for an actor that has a client."""
    records, tracks = state.records, state.tracks
    _note_status(state, actor)
    _note_grants(state, actor)
    records.change_number[actor] = tracks.change_number[actor]
    records.debt_cm[actor] = debt_cm(state, actor)
    ahead_ms = tracks.earned_until_ms[actor] - state.totals.now_ms
    records.spent_ms[actor] = ahead_ms if ahead_ms > 0 else ABSENT
    records.has_body[actor] = has_row(state.bodies.rows, actor)
    if records.has_body[actor] != 0:
        _note_body(state, actor)
        ahead_ms = spent_until_ms(state, actor) - state.totals.now_ms
        records.spent_ms[actor] = clamp(ahead_ms, 0, SPENT_MS_MAX)


def record_of(state: State, actor: int) -> Record:
    """Of a player that is in the world, or that the latest step removed."""
    if state.tracks.rows.live[actor]:
        note_record(state, actor)
    records = state.records

    def several(name: str) -> list[int]:
        width = Records.WIDTHS[name]
        values: list[int] = np.asarray(getattr(records, name))[actor * width :][:width].tolist()
        return values

    body = BodyRecord._make([*several("body"), bool(records.sliding[actor])])
    single = [int(getattr(records, name)[actor]) for name in Record._fields[:-4]]
    rest = several("gate_ticks"), several("grants"), Look._make(several("look"))
    return Record._make([*single, *rest, body if records.has_body[actor] else None])
