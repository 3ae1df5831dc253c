"""How actors appear to classic clients, worked out once a tick for all of a zone's viewers.

A sighting is a row of ``SIGHTING_WIDTH`` integers, which is one cache line. What a client was last
told of an actor is such a row too.
"""

import math
from typing import ClassVar

import numpy as np

from ...kernel import I32, I64, kernel
from ...kernel.intmath import SUB, TURN, clamp, heading_of
from ...protocol.classic.packets import ROT_DEGREES
from ...protocol.classic.packing import NAME_WORDS
from ...protocol.classic.players import RACES, base_speed_cm_s
from ...protocol.native.view_records import BODY_RECKONED_MS
from ...sim import Gate, Kind
from ...sim.looks import Look
from ...sim.platformer.driving import is_platformer
from ...sim.state import LOOK_PARTS, State, position_cm
from ...sim.tables import Table

SIGHTING_WIDTH = 16
X, Y, GOAL_X, GOAL_Y, ROT, SPEED_SUB_S = range(6)
TIME_MS, STATUS_TICK = 6, 7
"""Their low bits. The second is when more than the actor's course last changed."""
SPEED_PERCENT, FLAGS, LOOK = 8, 9, 10
MOUNT = LOOK + Look._fields.index("mount")
OWNER = LOOK + LOOK_PARTS
"""No part of the sighting: for ``pictures``, an owner that the client has yet to hear of."""

NO_GOAL = -(2**31)
LOW_BITS = 2**31 - 1
STUNNED, WALKING, DEAD = 1, 2, 4
"""The flags."""
SHOWN_AS_STUN = sum(
    1 << gate for gate in (Gate.STUNNED, Gate.KNOCK_DOWN, Gate.PARALYSIS, Gate.FAINT, Gate.SLEEP)
)
"""The STUN flag is the only thing that holds an unmodified client still."""
_DEAD_GATE = 1 << Gate.DEAD
_SPEED_PERCENT_MAX = 255
_ROUNDING_CM_S = 0.01
_BASE_SPEEDS_CM_S = np.array(
    [
        base_speed_cm_s(race, walking, mounted)
        for race in range(RACES)
        for walking in (False, True)
        for mounted in (False, True)
    ]
)


class Sightings(Table):
    """By actor id."""

    WIDTHS: ClassVar[dict[str, int]] = {"present": SIGHTING_WIDTH, "name": NAME_WORDS}

    present: I32
    tick: I64
    """Of ``present``."""
    name: I64
    """In the clients' code page, padded with zeros."""
    named_tick: I64
    """One more than the actor's ``looks_tick`` when its name was encoded."""


@kernel
def race_of(kind: int, race: int) -> int:
    """A client cannot draw a player whose race is not one of the eight."""
    return race if 0 <= race < RACES or kind != Kind.PLAYER else 0


@kernel
def has_name(kind: int) -> bool:
    return kind == Kind.PLAYER or kind == Kind.NPC


@kernel
def apart_cm(dx: float, dy: float) -> float:
    return math.sqrt(dx * dx + dy * dy)


@kernel
def speed_percent_of(state: State, actor: int) -> int:
    """A player's speed is sent as a percentage of its animation's, rounded down."""
    actors = state.actors
    percent = actors.speed_percent[actor]
    if actors.kind[actor] == Kind.PLAYER:
        is_mounted = state.looks.parts[actor * LOOK_PARTS + MOUNT - LOOK] != 0
        race = race_of(Kind.PLAYER, actors.race[actor])
        base_cm_s = _BASE_SPEEDS_CM_S[4 * race + 2 * (actors.walking[actor] != 0) + is_mounted]
        percent = int((actors.speed_sub_s[actor] / SUB + _ROUNDING_CM_S) * 100 / base_cm_s)
    return int(min(percent, _SPEED_PERCENT_MAX))


@kernel
def _read_status(state: State, actor: int, row: I32, at: int) -> None:
    actors, gates = state.actors, state.actors.gates[actor]
    row[at + STATUS_TICK] = state.marks.status_tick[actor] & LOW_BITS
    row[at + SPEED_PERCENT] = speed_percent_of(state, actor)
    held = STUNNED * (gates & SHOWN_AS_STUN != 0) | DEAD * (gates & _DEAD_GATE != 0)
    row[at + FLAGS] = held | WALKING * (actors.walking[actor] != 0)
    for part in range(LOOK_PARTS):
        row[at + LOOK + part] = state.looks.parts[actor * LOOK_PARTS + part]


@kernel
def _read_walker(state: State, actor: int, row: I32, at: int) -> int:
    """Returns its heading."""
    actors = state.actors
    x, y = position_cm(state, actor)
    row[at + X], row[at + Y], row[at + GOAL_X], row[at + GOAL_Y] = x, y, NO_GOAL, NO_GOAL
    if actors.has_goal[actor] != 0:
        goal_x, goal_y = actors.goal_x_cm[actor], actors.goal_y_cm[actor]
        row[at + GOAL_X], row[at + GOAL_Y] = goal_x, goal_y
        if goal_x != x or goal_y != y:
            return heading_of(goal_x - x, goal_y - y)
    return int(actors.heading[actor])


@kernel
def _read_body(state: State, actor: int, row: I32, at: int) -> int:
    """A platformer is shown as running toward where it would be a second after its report."""
    bodies = state.bodies
    x, y = bodies.shown_x_cm[actor], bodies.shown_y_cm[actor]
    vx, vy = bodies.shown_vx_cm_s[actor], bodies.shown_vy_cm_s[actor]
    shown_ms = bodies.shown_beat[actor] * 1000 // state.limits.tick_hz
    age_ms = clamp(state.totals.now_ms - shown_ms, 0, BODY_RECKONED_MS)
    row[at + X], row[at + Y] = x + vx * age_ms // 1000, y + vy * age_ms // 1000
    is_still = vx == 0 and vy == 0
    row[at + GOAL_X], row[at + GOAL_Y] = (NO_GOAL, NO_GOAL) if is_still else (x + vx, y + vy)
    return int(state.actors.heading[actor])


@kernel
def sight(state: State, sightings: Sightings, actor: int) -> int:
    """Where an actor's sighting for this tick starts in ``present``."""
    row, at, actors = sightings.present, actor * SIGHTING_WIDTH, state.actors
    if sightings.tick[actor] == state.totals.tick:
        return at
    sightings.tick[actor] = state.totals.tick
    if is_platformer(state, actor):
        heading = _read_body(state, actor, row, at)
    else:
        heading = _read_walker(state, actor, row, at)
    if actors.gates[actor] != 0 or actors.speed_sub_s[actor] == 0:
        row[at + GOAL_X] = row[at + GOAL_Y] = NO_GOAL
    row[at + ROT] = heading * 360 // (TURN * ROT_DEGREES)
    row[at + SPEED_SUB_S] = actors.speed_sub_s[actor]
    row[at + TIME_MS] = state.totals.now_ms & LOW_BITS
    _read_status(state, actor, row, at)
    return at


@kernel
def find_unnamed(state: State, sightings: Sightings, found: I32) -> int:
    """List the actors whose names the caller must now encode. Returns their number."""
    actors, count = state.actors, 0
    for actor in range(actors.rows.top):
        named_tick = state.marks.looks_tick[actor] + 1
        if sightings.named_tick[actor] != named_tick and actors.rows.live[actor] != 0:
            sightings.named_tick[actor], found[count] = named_tick, actor
            count += has_name(actors.kind[actor])
    return count
