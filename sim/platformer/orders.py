"""The platformer's own commands, and the general ones that it carries out differently.

As in ``dispatch``, any row is safe, and ``commands.ARGUMENTS`` names the arguments.
"""

from ...kernel import I64, kernel
from ...kernel.intmath import SUB, clamp, isqrt
from ..actions import KNOCK_BACK_CM_MAX, LANDING_RADIUS_CM, stop_at_position
from ..codes import (
    COORDINATE_CM_MAX,
    PILOT_TRAITS,
    Cause,
    Chosen,
    CommandKind,
    Func,
    Verdict,
)
from ..collision.obstacles import terrain_for
from ..collision.spots import free_spot
from ..state import State, mark_status, position_cm, to_sub
from ..status.changes import place
from ..status.choices import choices, choose, usual_gait
from ..status.gates import BLOCKS_ACT, BLOCKS_PUSH, Gate
from ..status.updates import has_client, raise_gate, spawned_this_tick, speed_from_factors
from ..tables import close_row, has_row, open_row
from ..validator.credit import spend_until
from ..validator.fights import is_known_func, start_fight_motion
from ..walking.classic import halt, put
from ..walking.motion import SPEED_CM_S_MAX
from .body import Footing, Model, Surface
from .contacts import is_closed, terrain_under
from .driving import coast, find_discs, is_platformer, load_body, show, skip_to, store_body
from .inputs import judge_input, stick_part
from .physics import shove
from .platforms import FOR_EVER, HEIGHT_CM_MAX, PLATFORM_CM_MAX, PLATFORM_MS_MAX, PLATFORMS_MAX
from .settings import GRIP_PERCENT_MAX
from .timing import beat_at, first_beat, grace_beats, now_beat, spent_until_ms

NOT_OURS = -1
"""In place of a verdict: the command means what it does for any actor."""

_GAIT, _CLASSIC, _PLATFORMER = int(Chosen.GAIT), int(Chosen.CLASSIC), int(Chosen.PLATFORMER)
_SYNCING = int(Gate.SYNCING)
_ACCEPTED, _IGNORED = int(Verdict.ACCEPTED), int(Verdict.IGNORED)


@kernel
def _within(value: int, most: int) -> int:
    return clamp(value, -most, most)


@kernel
def _announce(state: State, actor: int, cause: int) -> int:
    """Tell observers and the client of a body that the server has moved."""
    halt(state, actor)
    show(state, actor, (0, 0, 0))
    mark_status(state, actor)
    if has_client(state, actor):
        place(state, actor, cause)
    return _ACCEPTED


@kernel
def _restart(state: State, actor: int, standing: bool) -> None:
    """Leave a body at rest where it has been put, as of now. Inputs in flight are out of date."""
    bodies = state.bodies
    bodies.vx_sub_s[actor], bodies.vy_sub_s[actor], bodies.vz_sub_s[actor] = 0, 0, 0
    bodies.drift_x_sub_s[actor], bodies.drift_y_sub_s[actor] = 0, 0
    bodies.footing[actor] = Footing.GROUND.value if standing else Footing.AIR.value
    bodies.surface[actor] = Surface.WALKABLE.value if standing else Surface.NONE.value
    bodies.platform[actor], bodies.grip[actor], bodies.unsettled[actor] = 0, 100, 1
    bodies.coyote_ticks[actor], bodies.buffer_ticks[actor] = 0, 0
    skip_to(state, actor, now_beat(state) - 1)


@kernel
def _take_gait(state: State, actor: int, platformer: bool, for_login: bool) -> None:
    """Just before the model changes. The game's change resets the gait; a login's keeps its own."""
    actors, chosen = state.actors, _PLATFORMER if platformer else _CLASSIC
    if for_login:
        chosen = choices(state, actor)
    choose(state, actor, chosen)
    if chosen & _GAIT == 0 or not state.limits.differences.lasting_choices:
        actors.run_sub_s[actor], actors.walk_sub_s[actor] = usual_gait(state, platformer)
    actors.speed_sub_s[actor] = speed_from_factors(state, actor)
    state.marks.looks_tick[actor] = state.totals.tick


@kernel
def _can_pilot(state: State, actor: int) -> bool:
    return bool(state.tracks.traits[actor] & PILOT_TRAITS == PILOT_TRAITS)


@kernel
def _become_platformer(state: State, actor: int, for_login: bool) -> int:
    piloted = has_client(state, actor)
    if has_row(state.solids.rows, actor) or (piloted and not _can_pilot(state, actor)):
        return _IGNORED
    if for_login and state.actors.chosen[actor] & _CLASSIC != 0:
        return _IGNORED
    shares_account = piloted and state.limits.differences.one_account != 0
    if shares_account:
        stop_at_position(state, actor)
    _take_gait(state, actor, True, for_login)
    open_row(state.bodies.rows, actor)
    if piloted:
        open_row(state.pilots.rows, actor)
    if shares_account:
        state.bodies.beat[actor] = first_beat(state, state.tracks.earned_until_ms[actor])
    _restart(state, actor, True)
    new = spawned_this_tick(state, actor)
    return _announce(state, actor, Cause.JOIN.value if new else Cause.STOP.value)


@kernel
def _become_classic(state: State, actor: int, for_login: bool) -> int:
    """It lands on the nearest spot where a classic actor can stand."""
    x_cm, y_cm = position_cm(state, actor)
    found, x_cm, y_cm = free_spot(state, actor, x_cm, y_cm, LANDING_RADIUS_CM)
    if not found:
        return _IGNORED
    _take_gait(state, actor, False, for_login)
    if has_client(state, actor) and state.limits.differences.one_account:
        spend_until(state, actor, spent_until_ms(state, actor))
    close_row(state.pilots.rows, actor)
    close_row(state.bodies.rows, actor)
    put(state, actor, to_sub(x_cm), to_sub(y_cm))
    halt(state, actor)
    mark_status(state, actor)
    if has_client(state, actor):
        place(state, actor, Cause.STOP)
    return _ACCEPTED


@kernel
def _teleport(state: State, actor: int, x_cm: int, y_cm: int) -> int:
    found, x_cm, y_cm = free_spot(state, actor, x_cm, y_cm, LANDING_RADIUS_CM)
    if not found:
        return _IGNORED
    put(state, actor, to_sub(x_cm), to_sub(y_cm))
    _restart(state, actor, True)
    return _announce(state, actor, Cause.TELEPORT)


@kernel
def _place(state: State, actor: int, x: int, y: int, z: int) -> int:
    actors, terrain = state.actors, terrain_for(state, actor)
    if is_closed(state.mover, terrain, x, y):
        return _IGNORED
    actors.x_sub[actor], actors.y_sub[actor] = x, y
    actors.z_sub[actor] = max(z, terrain_under(terrain, x, y)[2])
    _restart(state, actor, False)
    return _announce(state, actor, Cause.TELEPORT)


@kernel
def _knock_back(state: State, actor: int, dx_cm: int, dy_cm: int, syncing_ticks: int) -> int:
    if max(abs(dx_cm), abs(dy_cm)) > KNOCK_BACK_CM_MAX:
        return _IGNORED
    skip_to(state, actor, now_beat(state) - 1)
    load_body(state, actor)
    find_discs(state, abs(dx_cm) + abs(dy_cm))
    shove(state.mover, terrain_for(state, actor), state.platforms, dx_cm, dy_cm)
    store_body(state, actor, False)
    if syncing_ticks > 0:
        raise_gate(state, actor, _SYNCING, syncing_ticks)
    return _announce(state, actor, Cause.PUSH)


@kernel
def _launch(state: State, actor: int, row: I64, at: int) -> int:
    bodies = state.bodies
    skip_to(state, actor, now_beat(state) - 1)
    _restart(state, actor, False)
    bodies.drift_x_sub_s[actor] = _within(row[at], SPEED_CM_S_MAX) * SUB
    bodies.drift_y_sub_s[actor] = _within(row[at + 1], SPEED_CM_S_MAX) * SUB
    bodies.vz_sub_s[actor] = _within(row[at + 2], SPEED_CM_S_MAX) * SUB
    return _announce(state, actor, Cause.PUSH)


@kernel
def _restore_body(state: State, actor: int, row: I64, at: int) -> int:
    """Give a returning body, once it is placed and launched, its own velocity and any slide."""
    bodies = state.bodies
    bodies.vx_sub_s[actor] = _within(row[at], SPEED_CM_S_MAX) * SUB
    bodies.vy_sub_s[actor] = _within(row[at + 1], SPEED_CM_S_MAX) * SUB
    if row[at + 2] != 0:
        bodies.footing[actor], bodies.surface[actor] = Footing.SLIDE.value, Surface.STEEP.value
    return _announce(state, actor, Cause.PUSH)


@kernel
def _steer(state: State, actor: int, stick_x: int, stick_y: int, jump: bool) -> int:
    bodies = state.bodies
    if has_client(state, actor):
        return _IGNORED
    if state.actors.has_goal[actor] != 0 and not (jump and stick_x == 0 and stick_y == 0):
        halt(state, actor)
    bodies.steer_x[actor], bodies.steer_y[actor] = stick_part(stick_x), stick_part(stick_y)
    bodies.steer_jump[actor] |= jump
    return _ACCEPTED


@kernel
def _fight(state: State, actor: int, func: int, arg: int) -> int:
    """A classic packet moves nothing, but an attack in one is passed on, where the body is."""
    fights = func > Func.MOVE and is_known_func(func) and has_client(state, actor)
    if not fights or state.actors.gates[actor] & BLOCKS_ACT != 0:
        return _IGNORED
    state.packet.func, state.packet.arg = func, arg & 255
    start_fight_motion(state, actor)
    return _ACCEPTED


@kernel
def _moving_command(state: State, kind: int, actor: int, row: I64, at: int) -> int:
    """The ways in which the server moves a body."""
    x_cm, y_cm = _within(row[at], COORDINATE_CM_MAX), _within(row[at + 1], COORDINATE_CM_MAX)
    if kind == CommandKind.TELEPORT:
        return _teleport(state, actor, x_cm, y_cm)
    if kind == CommandKind.PLACE:
        z_cm = _within(row[at + 2], HEIGHT_CM_MAX)
        return _place(state, actor, to_sub(x_cm), to_sub(y_cm), z_cm * SUB)
    if kind != CommandKind.KNOCK_BACK and kind != CommandKind.LAUNCH:
        return NOT_OURS
    if state.actors.gates[actor] & BLOCKS_PUSH != 0:
        return _IGNORED
    if kind == CommandKind.LAUNCH:
        return _launch(state, actor, row, at)
    return _knock_back(state, actor, x_cm, y_cm, row[at + 2])


@kernel
def body_command(state: State, kind: int, actor: int, row: I64, at: int) -> int:
    """Carry out a command for an actor that exists. Returns its verdict, or ``NOT_OURS``."""
    if not is_platformer(state, actor):
        wanted = kind == CommandKind.SET_MODEL and row[at] == Model.PLATFORMER
        return _become_platformer(state, actor, row[at + 1] != 0) if wanted else NOT_OURS
    if kind == CommandKind.INPUT:
        return judge_input(state, actor, row, at) if has_client(state, actor) else _IGNORED
    if kind == CommandKind.SET_MODEL:
        return _become_classic(state, actor, False) if row[at] == Model.CLASSIC else _IGNORED
    if kind == CommandKind.STEER:
        return _steer(state, actor, row[at], row[at + 1], row[at + 2] != 0)
    if kind == CommandKind.HALT:
        return _steer(state, actor, 0, 0, False)
    if kind == CommandKind.PACKET:
        return _fight(state, actor, row[at], row[at + 1])
    if kind == CommandKind.RESUME and has_client(state, actor):
        state.pilots.input_beat[actor] = 0
        if row[at] & PILOT_TRAITS != PILOT_TRAITS:  # its new client cannot send inputs
            _become_classic(state, actor, True)
    if state.limits.differences.falls_go_on:
        if kind == CommandKind.RESTORE_BODY:
            return _restore_body(state, actor, row, at)
        if kind == CommandKind.REMOVE and has_client(state, actor):
            coast(state, actor, now_beat(state))
    return _moving_command(state, kind, actor, row, at)


@kernel
def _notice_beat(state: State, notice_ms: int) -> int:
    """When a change to a platform takes effect. By default, once every client must know of it."""
    if notice_ms >= 0:
        return now_beat(state) + beat_at(state, min(notice_ms, PLATFORM_MS_MAX))
    return now_beat(state) + (grace_beats(state) + 1 if state.pilots.rows.top > 0 else 0)


@kernel
def _add_platform(state: State, platform: int, row: I64, at: int) -> None:
    platforms = state.platforms
    open_row(platforms.rows, platform)
    platforms.x_cm[platform] = _within(row[at], COORDINATE_CM_MAX)
    platforms.y_cm[platform] = _within(row[at + 1], COORDINATE_CM_MAX)
    platforms.z_cm[platform] = _within(row[at + 2], HEIGHT_CM_MAX)
    platforms.half_x_cm[platform] = clamp(row[at + 3], 1, PLATFORM_CM_MAX)
    platforms.half_y_cm[platform] = clamp(row[at + 4], 1, PLATFORM_CM_MAX)
    platforms.thickness_cm[platform] = clamp(row[at + 5], 1, PLATFORM_CM_MAX)
    platforms.grip[platform] = clamp(row[at + 6], 1, GRIP_PERCENT_MAX)
    platforms.from_beat[platform] = _notice_beat(state, row[at + 7])
    platforms.until_beat[platform], platforms.told_beat[platform] = FOR_EVER, now_beat(state)
    platforms.added_tick[platform] = state.totals.tick


@kernel
def _route_platform(state: State, platform: int, row: I64, at: int) -> None:
    """A route too fast for a capsule to be pushed or carried along is slowed."""
    platforms = state.platforms
    x, y = _within(row[at], PLATFORM_CM_MAX), _within(row[at + 1], PLATFORM_CM_MAX)
    z = _within(row[at + 2], PLATFORM_CM_MAX)
    platforms.route_x_cm[platform], platforms.route_y_cm[platform] = x, y
    platforms.route_z_cm[platform] = z
    least = isqrt(x * x + y * y + z * z) * SUB // state.mover.tuning.platform_step_sub_max + 1
    travel = beat_at(state, clamp(row[at + 3], 0, PLATFORM_MS_MAX))
    platforms.travel_ticks[platform] = max(travel, least)
    platforms.pause_ticks[platform] = beat_at(state, clamp(row[at + 4], 0, PLATFORM_MS_MAX))
    platforms.phase_ticks[platform] = beat_at(state, clamp(row[at + 5], 0, PLATFORM_MS_MAX))


@kernel
def platform_command(state: State, kind: int, row: I64, at: int) -> int:
    """A platform's route can be set only in the tick that adds it, before anyone is told."""
    platforms, platform = state.platforms, row[at]
    exists = has_row(platforms.rows, platform)
    if kind == CommandKind.ADD_PLATFORM and not exists and 0 < platform < PLATFORMS_MAX:
        _add_platform(state, platform, row, at + 1)
    elif not exists or platforms.until_beat[platform] != FOR_EVER:
        return _IGNORED
    elif kind == CommandKind.ROUTE_PLATFORM and platforms.added_tick[platform] == state.totals.tick:
        _route_platform(state, platform, row, at + 1)
    elif kind == CommandKind.REMOVE_PLATFORM:
        platforms.until_beat[platform] = _notice_beat(state, row[at + 1])
        platforms.told_beat[platform] = now_beat(state)
    else:
        return _IGNORED
    return _ACCEPTED


@kernel
def forget_platforms(state: State) -> None:
    """Free the ids of platforms that are gone on every beat that can still be run."""
    platforms = state.platforms
    for platform in range(platforms.rows.top):
        if platforms.until_beat[platform] < now_beat(state) - grace_beats(state):
            close_row(platforms.rows, platform)
