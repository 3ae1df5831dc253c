"""The courses that a zone's actors have lately been on, and where a client therefore drew them.

A course is what a View says of an actor: a place, and a destination that it runs to at a speed.
Clients are told only when a course changes, and so is this history: an actor that keeps its course
costs nothing but a glance. It only reads the world, and is no part of its state.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernel import I32, I64, Struct, kernel, unchecked_kernel
from ..kernel.compiler import prepare
from ..kernel.intmath import SUB, clamp, length, scale
from ..protocol.native.view_records import BODY_RECKONED_MS
from ..sim import World
from ..sim.platformer.driving import is_platformer
from ..sim.state import State, position_cm, to_cm
from ..sim.tables import Table

PAST_PER_ACTOR = 32
PAST_MAX = 1 << 17
"""Past courses in one zone. The oldest is overwritten, and a rewind then stops short of it."""
CLASSIC_JUMP_CM = 1_000
"""An actor this far from where a classic client has it is added afresh, and does not run there."""
_UNSEEN, _FORGOTTEN = -1, -2
"""In place of an earlier course: the actor did not exist then, or nothing was kept of it."""


class Courses(Table):
    """Row ``n`` is the present course of actor ``n``. A ring of past ones follows the actors."""

    serial: I64
    told_ms: I64
    earlier: I64
    """The course before it, counted among all that have ever entered the ring."""
    x_cm: I32
    y_cm: I32
    z_cm: I32
    age_ms: I32
    """How long before ``told_ms`` it was at that place."""
    goal_x_cm: I32
    goal_y_cm: I32
    speed_sub_s: I32
    drawn_x_cm: I32
    drawn_y_cm: I32
    """Where a classic client had it when told. It runs on from there, and does not jump."""


class Log(Struct):
    courses: Courses
    actors_max: int
    past_max: int
    past_count: int = 0
    tick: int = -1
    """The latest that was noted."""


class Moment(NamedTuple):
    """A client's picture at ``drawn_ms``, when it had the courses told up to ``heard_ms``.

    A native client carries them on to its present. A classic one starts each as it hears of it.
    """

    heard_ms: int
    drawn_ms: int
    is_classic: bool


@unchecked_kernel
def _run(courses: Courses, row: int, x: int, y: int, elapsed_ms: int) -> tuple[int, int]:
    """From a point toward a course's destination."""
    dx, dy = courses.goal_x_cm[row] - x, courses.goal_y_cm[row] - y
    left_cm = length(dx, dy)
    run_cm = courses.speed_sub_s[row] * clamp(elapsed_ms, 0, 1 << 31) // (1000 * SUB)
    if run_cm >= left_cm:
        return x + dx, y + dy
    return x + scale(dx, run_cm, left_cm), y + scale(dy, run_cm, left_cm)


@unchecked_kernel
def _drawn(courses: Courses, row: int, time_ms: int, is_classic: bool) -> tuple[int, int]:
    elapsed_ms = time_ms - courses.told_ms[row]
    if is_classic:
        return _run(courses, row, courses.drawn_x_cm[row], courses.drawn_y_cm[row], elapsed_ms)
    elapsed_ms += courses.age_ms[row]
    return _run(courses, row, courses.x_cm[row], courses.y_cm[row], elapsed_ms)


@unchecked_kernel
def _retire(log: Log, actor: int) -> None:
    """Copy an actor's course into the ring."""
    courses, row = log.courses, log.actors_max + log.past_count % log.past_max
    courses.told_ms[row], courses.earlier[row] = courses.told_ms[actor], courses.earlier[actor]
    courses.x_cm[row], courses.y_cm[row] = courses.x_cm[actor], courses.y_cm[actor]
    courses.z_cm[row], courses.age_ms[row] = courses.z_cm[actor], courses.age_ms[actor]
    courses.goal_x_cm[row] = courses.goal_x_cm[actor]
    courses.goal_y_cm[row] = courses.goal_y_cm[actor]
    courses.speed_sub_s[row] = courses.speed_sub_s[actor]
    courses.drawn_x_cm[row] = courses.drawn_x_cm[actor]
    courses.drawn_y_cm[row] = courses.drawn_y_cm[actor]
    courses.earlier[actor] = log.past_count
    log.past_count += 1


@unchecked_kernel
def _read_walker(state: State, courses: Courses, actor: int) -> None:
    actors = state.actors
    x, y = position_cm(state, actor)
    courses.x_cm[actor], courses.y_cm[actor] = x, y
    courses.z_cm[actor], courses.age_ms[actor] = to_cm(actors.z_sub[actor]), 0
    if actors.has_goal[actor] != 0 and actors.gates[actor] == 0:
        x, y = actors.goal_x_cm[actor], actors.goal_y_cm[actor]
    courses.goal_x_cm[actor], courses.goal_y_cm[actor] = x, y
    courses.speed_sub_s[actor] = actors.speed_sub_s[actor]


@unchecked_kernel
def _read_body(state: State, courses: Courses, actor: int) -> None:
    bodies = state.bodies
    x, y = bodies.shown_x_cm[actor], bodies.shown_y_cm[actor]
    vx, vy = bodies.shown_vx_cm_s[actor], bodies.shown_vy_cm_s[actor]
    courses.x_cm[actor], courses.y_cm[actor], courses.z_cm[actor] = x, y, bodies.shown_z_cm[actor]
    age_ms = state.totals.now_ms - bodies.shown_beat[actor] * 1000 // state.limits.tick_hz
    courses.age_ms[actor] = clamp(age_ms, 0, BODY_RECKONED_MS)
    courses.goal_x_cm[actor] = x + vx * BODY_RECKONED_MS // 1000
    courses.goal_y_cm[actor] = y + vy * BODY_RECKONED_MS // 1000
    stands = vx == 0 and vy == 0
    courses.speed_sub_s[actor] = state.actors.speed_sub_s[actor] if stands else length(vx, vy) * SUB


@unchecked_kernel
def _note_course(state: State, log: Log, actor: int, goes_on: bool) -> None:
    courses, now_ms = log.courses, state.totals.now_ms
    is_known = goes_on and courses.serial[actor] == state.actors.serial[actor]
    was_x, was_y = _drawn(courses, actor, now_ms, True)
    if is_known:
        _retire(log, actor)
    else:
        courses.earlier[actor] = _UNSEEN if goes_on else _FORGOTTEN
    courses.serial[actor], courses.told_ms[actor] = state.actors.serial[actor], now_ms
    if is_platformer(state, actor):
        _read_body(state, courses, actor)
    else:
        _read_walker(state, courses, actor)
    x, y = _drawn(courses, actor, now_ms, False)
    is_placed = state.actors.gates[actor] != 0 or state.marks.looks_tick[actor] == state.totals.tick
    if is_known and not is_placed and length(x - was_x, y - was_y) <= CLASSIC_JUMP_CM:
        x, y = was_x, was_y
    courses.drawn_x_cm[actor], courses.drawn_y_cm[actor] = x, y


@unchecked_kernel
def note_courses(state: State, log: Log) -> None:
    """After a tick that was not noted, the history starts afresh."""
    marks, tick = state.marks, state.totals.tick
    goes_on, log.tick = log.tick == tick - 1, tick
    for actor in range(state.actors.rows.top):
        changed = max(marks.motion_tick[actor], marks.status_tick[actor], marks.looks_tick[actor])
        if (changed == tick or not goes_on) and state.actors.rows.live[actor] != 0:
            _note_course(state, log, actor, goes_on)


@kernel
def _row_heard(log: Log, actor: int, heard_ms: int) -> int:
    """An actor's latest course by a time, or else the oldest that is kept."""
    courses, row = log.courses, actor
    oldest = max(0, log.past_count - log.past_max)
    while courses.told_ms[row] > heard_ms and courses.earlier[row] >= oldest:
        row = log.actors_max + courses.earlier[row] % log.past_max
    return row


@kernel
def find_drawn(state: State, log: Log, moment: tuple[int, int, int], actors: I32, out: I32) -> None:
    """For each actor, four integers: x, y, z, and whether the client had heard of it."""
    courses, (heard_ms, drawn_ms, is_classic) = log.courses, moment
    for index in range(len(actors)):
        actor, at = actors[index], 4 * index
        is_current = log.tick >= state.totals.tick - 1 and actor < log.actors_max
        if is_current and courses.serial[actor] == state.actors.serial[actor]:
            row = _row_heard(log, actor, heard_ms)
            out[at], out[at + 1] = _drawn(courses, row, drawn_ms, is_classic != 0)
            out[at + 2] = courses.z_cm[row]
            out[at + 3] = courses.told_ms[row] <= heard_ms or courses.earlier[row] != _UNSEEN
        else:
            out[at], out[at + 1] = position_cm(state, actor)
            out[at + 2], out[at + 3] = to_cm(state.actors.z_sub[actor]), 1


class History:
    """One zone's. Call ``note`` after each tick that is to be remembered."""

    def __init__(self, world: World) -> None:
        prepare(note_courses, find_drawn)
        self._world = world
        self._log = Log(courses=Courses.allocate(1), actors_max=0, past_max=1)

    def note(self) -> None:
        state = self._world.state
        if len(state.actors.rows.live) > self._log.actors_max:
            self._grow(len(state.actors.rows.live))
        note_courses(state, self._log)

    def _grow(self, actors_max: int) -> None:
        log, past_max = self._log, min(PAST_PER_ACTOR * actors_max, PAST_MAX)
        courses = Courses.allocate(actors_max + past_max)
        kept = np.arange(max(0, log.past_count - log.past_max), log.past_count)
        for name in Courses.column_dtypes():
            old, new = getattr(log.courses, name), getattr(courses, name)
            new[: log.actors_max] = old[: log.actors_max]
            new[actors_max + kept % past_max] = old[log.actors_max + kept % log.past_max]
        if len(kept):
            lost = (courses.earlier >= 0) & (courses.earlier < kept[0])
            courses.earlier[lost] = _FORGOTTEN
        log.courses, log.actors_max, log.past_max = courses, actors_max, past_max

    def drawn(self, actors: I32, moment: Moment) -> NDArray[np.int32]:
        """A row for each of some living actors: x, y, z, and whether it was in the picture."""
        out = np.empty((len(actors), 4), np.int32)
        heard_ms, drawn_ms, is_classic = moment
        when = heard_ms, heard_ms if is_classic else drawn_ms, int(is_classic)
        find_drawn(self._world.state, self._log, when, actors, out.reshape(-1))
        return out
