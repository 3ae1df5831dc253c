"""Stepping the world's platformer actors: from the tables to the mover and back."""

from ...kernel import kernel
from ...kernel.intmath import SUB, clamp, length, scale
from ..codes import CHANGE_NUMBERS, EventKind, Trait
from ..collision.obstacles import terrain_for
from ..collision.solids import list_solids
from ..state import State, emit, mark_motion, position_cm, to_cm, to_sub
from ..status.chart import Observed, drive_chart
from ..status.gates import CLEARS_KEYS
from ..tables import has_row
from ..validator.client import has_trait
from ..validator.credit import count_distance
from ..validator.track import put_track
from ..walking.classic import continue_route, halt
from .body import Footing, is_grounded
from .physics import flight_sub_s, reach_cm, step_body
from .scenery import touch_ground
from .settings import STICK_FULL
from .timing import apply_known_changes, grace_beats, now_beat
from .vectors import Vector, minus

SHOWN_ERROR_CM = 15
"""Observers are told of a body when their extrapolation is out by more than this."""
SHOWN_CM_S_MAX = 32_767
ARRIVAL_CM = 10

_BRAKING_PER_S = 4  # toward a destination, the stick eases off over the last quarter second
_STALLED = 16  # a body that is left with under one part in this of its speed has been stopped
_WARMED_ACTORS = 32
_SLIP_BEATS = 2  # how far jitter in the server's ticks may take a steered body off the clock


@kernel
def is_platformer(state: State, actor: int) -> bool:
    return has_row(state.bodies.rows, actor)


@kernel
def _choose_step(state: State, actor: int) -> None:
    """A client predicts bit for bit, so its body is stepped by the rules that it has."""
    zone, own = state.limits.differences, state.mover.differences
    known = not (has_row(state.pilots.rows, actor) and has_trait(state, actor, Trait.FIRST_RULES))
    own.lift_momentum = zone.lift_momentum if known else 0
    own.even_steps = zone.even_steps if known else 0
    own.even_arcs = zone.even_arcs if known else 0


@kernel
def load_body(state: State, actor: int) -> None:
    _choose_step(state, actor)
    actors, rows, body = state.actors, state.bodies, state.mover.body
    body.x_sub, body.y_sub = actors.x_sub[actor], actors.y_sub[actor]
    body.z_sub, body.heading = actors.z_sub[actor], actors.heading[actor]
    body.beat, body.held_until = rows.beat[actor], rows.held_until[actor]
    body.vx_sub_s, body.vy_sub_s = rows.vx_sub_s[actor], rows.vy_sub_s[actor]
    body.vz_sub_s, body.unsettled = rows.vz_sub_s[actor], rows.unsettled[actor]
    body.drift_x_sub_s, body.drift_y_sub_s = rows.drift_x_sub_s[actor], rows.drift_y_sub_s[actor]
    body.footing, body.surface = rows.footing[actor], rows.surface[actor]
    body.platform, body.grip = rows.platform[actor], rows.grip[actor]
    body.coyote_ticks, body.buffer_ticks = rows.coyote_ticks[actor], rows.buffer_ticks[actor]
    body.stick_x, body.stick_y, body.aim = rows.stick_x[actor], rows.stick_y[actor], rows.aim[actor]
    body.speed_sub_s, body.gates = rows.speed_sub_s[actor], rows.gates[actor]


@kernel
def store_body(state: State, actor: int, walked: bool) -> None:
    actors, rows, body = state.actors, state.bodies, state.mover.body
    if has_row(state.tracks.rows, actor):
        moved = length(body.x_sub - actors.x_sub[actor], body.y_sub - actors.y_sub[actor])
        count_distance(state, actor, moved if walked else 0)
        put_track(state, actor, to_cm(body.x_sub), to_cm(body.y_sub))
    actors.x_sub[actor], actors.y_sub[actor] = body.x_sub, body.y_sub
    actors.z_sub[actor], actors.heading[actor] = body.z_sub, body.heading
    rows.beat[actor], rows.checks[actor] = body.beat, body.checks
    rows.vx_sub_s[actor], rows.vy_sub_s[actor] = body.vx_sub_s, body.vy_sub_s
    rows.vz_sub_s[actor], rows.unsettled[actor] = body.vz_sub_s, body.unsettled
    rows.drift_x_sub_s[actor], rows.drift_y_sub_s[actor] = body.drift_x_sub_s, body.drift_y_sub_s
    rows.footing[actor], rows.surface[actor] = body.footing, body.surface
    rows.platform[actor], rows.grip[actor] = body.platform, body.grip
    rows.coyote_ticks[actor], rows.buffer_ticks[actor] = body.coyote_ticks, body.buffer_ticks
    rows.stick_x[actor], rows.stick_y[actor], rows.aim[actor] = body.stick_x, body.stick_y, body.aim


@kernel
def find_discs(state: State, further_cm: int) -> None:
    """Tell the mover of the doors and stones that its body can reach."""
    mover, body = state.mover, state.mover.body
    mover.disc_count = 0
    if state.solid_index.size > 0:
        x_cm, y_cm, within_cm = to_cm(body.x_sub), to_cm(body.y_sub), reach_cm(mover) + further_cm
        mover.disc_count = list_solids(state, x_cm, y_cm, within_cm, mover.discs)


@kernel
def show(state: State, actor: int, step_sub: Vector) -> None:
    """Tell observers where the body is, and its velocity over the step that brought it there."""
    actors, rows, hz = state.actors, state.bodies, state.limits.tick_hz
    rows.shown_beat[actor], rows.shown_footing[actor] = rows.beat[actor], rows.footing[actor]
    rows.shown_x_cm[actor], rows.shown_y_cm[actor] = position_cm(state, actor)
    rows.shown_z_cm[actor] = to_cm(actors.z_sub[actor])
    rise_sub_s = step_sub[2] * hz
    if rows.footing[actor] == Footing.AIR:  # half a tick on, a parabola fits the steps to come
        _choose_step(state, actor)
        rise_sub_s = flight_sub_s(state.mover, rows.vz_sub_s[actor])
        rise_sub_s -= state.mover.tuning.gravity_sub_s // 2
    rows.shown_vx_cm_s[actor] = _shown_cm_s(step_sub[0] * hz)
    rows.shown_vy_cm_s[actor] = _shown_cm_s(step_sub[1] * hz)
    rows.shown_vz_cm_s[actor] = _shown_cm_s(rise_sub_s)
    mark_motion(state, actor)


@kernel
def _shown_cm_s(speed_sub_s: int) -> int:
    return clamp(scale(speed_sub_s, 1, SUB), -SHOWN_CM_S_MAX, SHOWN_CM_S_MAX)


@kernel
def _extrapolation_fails(state: State, actor: int, step_sub: Vector) -> bool:
    """Observers extrapolate a body at its velocity, and in the air under gravity."""
    rows, body, hz = state.bodies, state.mover.body, state.limits.tick_hz
    vx, vy, vz = rows.shown_vx_cm_s[actor], rows.shown_vy_cm_s[actor], rows.shown_vz_cm_s[actor]
    if body.footing != rows.shown_footing[actor]:
        return True
    if step_sub[0] == 0 and step_sub[1] == 0 and step_sub[2] == 0 and body.footing != Footing.AIR:
        shown = rows.shown_x_cm[actor], rows.shown_y_cm[actor], rows.shown_z_cm[actor]
        stale = minus(shown, (to_cm(body.x_sub), to_cm(body.y_sub), to_cm(body.z_sub)))
        return bool(vx | vy | vz | stale[0] | stale[1] | stale[2])
    beats = body.beat - rows.shown_beat[actor]
    if body.footing == Footing.AIR:
        vz -= state.mover.tuning.gravity_sub_s * beats // (2 * SUB)
    error = max(
        abs((to_cm(body.x_sub) - rows.shown_x_cm[actor]) * hz - vx * beats),
        abs((to_cm(body.y_sub) - rows.shown_y_cm[actor]) * hz - vy * beats),
        abs((to_cm(body.z_sub) - rows.shown_z_cm[actor]) * hz - vz * beats),
    )
    return bool(error > SHOWN_ERROR_CM * hz or beats > hz)


@kernel
def run_beat(state: State, actor: int, stick_x: int, stick_y: int, jump: bool) -> None:
    """Step an actor's body once. The mover is left as the step left it."""
    mover, body = state.mover, state.mover.body
    load_body(state, actor)
    find_discs(state, 0)
    before = body.x_sub, body.y_sub, body.z_sub
    step_body(mover, terrain_for(state, actor), state.platforms, stick_x, stick_y, jump)
    store_body(state, actor, True)
    step_sub = minus((body.x_sub, body.y_sub, body.z_sub), before)
    if _extrapolation_fails(state, actor, step_sub):
        show(state, actor, step_sub)
    if mover.bumped != 0 and has_row(state.pilots.rows, actor):
        state.pilots.excused[actor] = 1


@kernel
def coast(state: State, actor: int, until_beat: int) -> None:
    """Run the beats that have no input, with the stick centred; two grace periods at most."""
    bodies = state.bodies
    if bodies.beat[actor] >= until_beat:
        return
    bodies.beat[actor] = max(bodies.beat[actor], until_beat - 2 * grace_beats(state))
    while bodies.beat[actor] < until_beat:
        if has_row(state.pilots.rows, actor):
            apply_known_changes(state, actor, CHANGE_NUMBERS, bodies.beat[actor] + 1)
        run_beat(state, actor, 0, 0, False)


@kernel
def skip_to(state: State, actor: int, beat: int) -> None:
    """Bring a body's clock forward. Only a platform takes it anywhere meanwhile."""
    if state.bodies.platform[actor] != 0:
        coast(state, actor, beat)
    state.bodies.beat[actor] = max(state.bodies.beat[actor], beat)


@kernel
def _pursue_goal(state: State, actor: int, jump: bool) -> None:
    """Steer toward the destination, and stop there or where something is in the way."""
    actors, body = state.actors, state.mover.body
    dx = to_sub(actors.goal_x_cm[actor]) - actors.x_sub[actor]
    dy = to_sub(actors.goal_y_cm[actor]) - actors.y_sub[actor]
    left = length(dx, dy)
    full = max(left, actors.speed_sub_s[actor] // _BRAKING_PER_S, 1)
    run_beat(state, actor, scale(dx, STICK_FULL, full), scale(dy, STICK_FULL, full), jump)
    if actors.gates[actor] != 0 or not is_grounded(body.footing):
        return
    wanted = actors.speed_sub_s[actor] * left // full
    blocked = state.mover.hit != 0 and length(body.vx_sub_s, body.vy_sub_s) * _STALLED < wanted
    if blocked or left <= ARRIVAL_CM * SUB or (body.stick_x == 0 and body.stick_y == 0):
        if continue_route(state, actor, blocked):
            return
        halt(state, actor)
        x_cm, y_cm = position_cm(state, actor)
        state.events[emit(state, EventKind.ARRIVED, actor, x_cm, y_cm)] = blocked


@kernel
def _step_steered(state: State, actor: int, beat: int) -> None:
    actors, bodies = state.actors, state.bodies
    bodies.speed_sub_s[actor], bodies.gates[actor] = actors.speed_sub_s[actor], actors.gates[actor]
    if bodies.beat[actor] < beat - 1 - _SLIP_BEATS:
        skip_to(state, actor, beat - 1)
    elif bodies.beat[actor] >= beat + _SLIP_BEATS:
        return  # the server is running ticks back to back, and platforms wait for the clock
    if actors.gates[actor] & CLEARS_KEYS != 0:
        bodies.steer_x[actor], bodies.steer_y[actor] = 0, 0
    jump, bodies.steer_jump[actor] = bodies.steer_jump[actor] != 0, 0
    if actors.has_goal[actor] != 0:
        bodies.steer_x[actor], bodies.steer_y[actor] = 0, 0
        _pursue_goal(state, actor, jump)
    else:
        run_beat(state, actor, bodies.steer_x[actor], bodies.steer_y[actor], jump)


@kernel
def _observe(state: State, actor: int) -> int:
    bodies = state.bodies
    if bodies.footing[actor] == Footing.SLIDE:
        return Observed.SLIDE.value
    if bodies.footing[actor] == Footing.AIR:
        return Observed.RISE.value if bodies.vz_sub_s[actor] > 0 else Observed.FALL.value
    squared = bodies.stick_x[actor] ** 2 + bodies.stick_y[actor] ** 2
    if squared == 0:
        return Observed.STAND.value
    gentle = state.actors.walking[actor] != 0 or 4 * squared <= STICK_FULL * STICK_FULL
    return Observed.WALK.value if gentle else Observed.RUN.value


@kernel
def _warm_cache(state: State, first: int) -> None:
    """Fetch the ground under the next few bodies, so that the waits for memory overlap."""
    for actor in range(first, min(first + _WARMED_ACTORS, state.bodies.rows.top)):
        x_cm, y_cm = position_cm(state, actor)
        state.mover.touched ^= touch_ground(state.terrain, x_cm, y_cm)


@kernel
def step_platformer(state: State, actor: int) -> None:
    """One tick. A client's body moves by its inputs; here it is only kept from falling behind."""
    if has_row(state.pilots.rows, actor):
        coast(state, actor, now_beat(state) - grace_beats(state))
    else:
        if actor % _WARMED_ACTORS == 0:
            _warm_cache(state, actor)
        _step_steered(state, actor, now_beat(state))
    drive_chart(state, actor, _observe(state, actor))
