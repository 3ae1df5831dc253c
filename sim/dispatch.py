"""From a row of integers to the action that it names.

Any row is safe: one that names no actor, or cannot apply, is ignored, and arguments are clamped.
``commands.ARGUMENTS`` lists the arguments of each kind in the order in which they are read here.
"""

from ..kernel import I64, kernel
from ..kernel.intmath import SUB, TURN, clamp
from . import actions
from .codes import (
    ABSENT,
    CHANGE_NUMBERS,
    COMMAND_WIDTH,
    COORDINATE_CM_MAX,
    Cause,
    CommandKind,
    Kind,
    Verdict,
)
from .collision.solids import SOLID_RADIUS_CM_MAX, add_solid, is_solid, room_for_solid
from .looks import act, set_look
from .npc.brains import set_temper
from .npc.following import follow
from .npc.guarding import set_guard
from .npc.routes import walk
from .npc.tables import Purpose
from .platformer.orders import NOT_OURS, body_command, platform_command
from .sights import set_sight
from .state import State, mark_motion
from .status.changes import acknowledge
from .status.choices import note_gait
from .status.gates import BLOCKS_TURN, GATE_COUNT, UNTIL_CLEARED
from .status.updates import apply_gate, before_change, clear_gates, has_client, update_speed
from .tables import close_row, has_row
from .validator.credit import earn, grant
from .validator.fights import is_known_func
from .validator.judge import judge_packet
from .validator.waiting import WAITS, is_waiting, must_wait
from .walking.classic import halt, set_goal
from .walking.motion import SPEED_CM_S_MAX, SPEED_PERCENT_MAX

_FIRST_ARGUMENT = 3
_ROT_STEPS = 72


@kernel
def _coordinate(value: int) -> int:
    return clamp(value, -COORDINATE_CM_MAX, COORDINATE_CM_MAX)


@kernel
def _int32(value: int) -> int:
    return clamp(value, -(2**31), 2**31 - 1)


@kernel
def _packet(state: State, actor: int, row: I64, at: int) -> int:
    if not is_known_func(row[at]):
        return Verdict.IGNORED
    packet = state.packet
    packet.func, packet.arg = row[at], row[at + 1] & 255
    # A rot byte is a truncated five degrees, so the middle of its range is the best reading.
    packet.heading = (2 * (row[at + 2] % _ROT_STEPS) + 1) * TURN // (2 * _ROT_STEPS)
    packet.x_cm, packet.y_cm = _coordinate(row[at + 3]), _coordinate(row[at + 4])
    packet.stamp_ms = row[at + 5] & 0xFFFFFFFF
    packet.ack = ABSENT if row[at + 6] < 0 else row[at + 6] % CHANGE_NUMBERS
    packet.exact_x_cm, packet.exact_y_cm = _coordinate(row[at + 7]), _coordinate(row[at + 8])
    return WAITS if must_wait(state, actor) else judge_packet(state, actor)


@kernel
def _spawn(state: State, actor: int, row: I64, at: int) -> int:
    actors = state.actors
    kind, traits = row[at + 2], row[at + 3] & 255
    if not (0 < actor < len(actors.rows.live) and 0 <= kind <= Kind.DOOR):
        return Verdict.IGNORED
    solid = is_solid(kind, row[at + 6])
    if solid and not room_for_solid(state):
        return Verdict.IGNORED
    point = _coordinate(row[at]), _coordinate(row[at + 1])
    if not actions.spawn(state, actor, kind, point, traits != 0):
        return Verdict.IGNORED
    actors.heading[actor], actors.race[actor] = row[at + 4] % TURN, _int32(row[at + 5])
    actors.radius_cm[actor] = clamp(row[at + 6], 0, SOLID_RADIUS_CM_MAX if solid else 0xFFFF)
    if solid:
        add_solid(state, actor)
    if traits != 0:
        actions.attach_client(state, actor, traits, _int32(row[at + 7]), row[at + 8])
    return Verdict.ACCEPTED


@kernel
def _client_command(state: State, kind: int, actor: int, row: I64, at: int) -> int:
    """The commands that only an actor with a client takes."""
    if CommandKind.PACKET <= kind <= CommandKind.ACK and is_waiting(state, actor):
        return WAITS
    if kind == CommandKind.PACKET:
        return _packet(state, actor, row, at)
    if kind == CommandKind.ACK:
        earn(state, actor, state.packet.arrival_ms)
        known = acknowledge(state, actor, row[at] % CHANGE_NUMBERS)
        return Verdict.ACCEPTED if known else Verdict.IGNORED
    if kind == CommandKind.RESUME:
        actions.resume(state, actor, row[at] & 255)
    elif kind == CommandKind.RESYNC:
        actions.resync(state, actor, Cause.STOP)
    elif kind == CommandKind.GRANT:
        grant(state, actor, _int32(row[at]), _int32(row[at + 1]))
    elif kind == CommandKind.RESTORE and state.limits.differences.one_account:
        actions.restore(state, actor, row[at], row[at + 1])
    else:
        return Verdict.IGNORED
    return Verdict.ACCEPTED


@kernel
def _steering_command(state: State, kind: int, actor: int, row: I64, at: int) -> int:
    """The commands that only an actor without a client takes, which steer it."""
    if kind == CommandKind.SET_TEMPER:
        return set_temper(state, actor, row[at])
    if kind == CommandKind.FOLLOW:
        return follow(state, actor, row[at], row[at + 1], row[at + 2])
    if kind == CommandKind.WALK and state.limits.differences.routes:
        return walk(
            state, actor, Purpose.WALK.value, _coordinate(row[at]), _coordinate(row[at + 1])
        )
    if kind == CommandKind.GUARD and state.limits.differences.routes:
        ranges_cm = row[at], row[at + 1], row[at + 2]
        return set_guard(
            state, actor, ranges_cm, _coordinate(row[at + 3]), _coordinate(row[at + 4])
        )
    if kind == CommandKind.ACT and state.limits.differences.looks_and_acts:
        return act(state, actor, row[at], row[at + 1])
    gates = state.actors.gates[actor]
    if kind == CommandKind.GO and gates == 0:
        x_cm = clamp(row[at], 0, state.terrain.width_cm - 1)
        set_goal(state, actor, x_cm, clamp(row[at + 1], 0, state.terrain.height_cm - 1))
    elif kind == CommandKind.HALT:
        halt(state, actor)
    elif kind == CommandKind.FACE and gates & BLOCKS_TURN == 0:
        state.actors.heading[actor] = row[at] % TURN
        mark_motion(state, actor)
    else:
        return Verdict.IGNORED
    return Verdict.ACCEPTED


@kernel
def _speed_command(state: State, kind: int, actor: int, row: I64, at: int) -> int:
    actors = state.actors
    before_sub_s = before_change(state, actor)
    if kind == CommandKind.SET_SPEED:
        actors.speed_percent[actor] = clamp(row[at], 0, SPEED_PERCENT_MAX)
    elif kind == CommandKind.SET_WALKING:
        actors.walking[actor] = row[at] != 0
    else:
        actors.run_sub_s[actor] = clamp(row[at], 0, SPEED_CM_S_MAX * SUB)
        actors.walk_sub_s[actor] = clamp(row[at + 1], 0, SPEED_CM_S_MAX * SUB)
        note_gait(state, actor)
    update_speed(state, actor, before_sub_s)
    return Verdict.ACCEPTED


@kernel
def _gate_command(state: State, kind: int, actor: int, gate: int, ticks: int) -> int:
    if not 0 <= gate < GATE_COUNT:
        return Verdict.IGNORED
    if kind == CommandKind.APPLY_GATE and (ticks > 0 or ticks == UNTIL_CLEARED):
        apply_gate(state, actor, gate, ticks)
    elif kind == CommandKind.CLEAR_GATE and state.actors.gates[actor] >> gate & 1 != 0:
        clear_gates(state, actor, 1 << gate)
    else:
        return Verdict.IGNORED
    return Verdict.ACCEPTED


@kernel
def _actor_command(state: State, kind: int, actor: int, row: I64, at: int) -> int:
    verdict = body_command(state, kind, actor, row, at)
    if verdict != NOT_OURS:
        return verdict
    if kind == CommandKind.REMOVE:
        actions.remove(state, actor)
        return Verdict.ACCEPTED
    if kind == CommandKind.NAME:
        actions.set_name(state, actor, row, at)
        return Verdict.ACCEPTED
    if kind == CommandKind.SET_RACE and state.limits.differences.race_command:
        actions.set_race(state, actor, _int32(row[at]))
        return Verdict.ACCEPTED
    if kind == CommandKind.SET_LOOK and state.limits.differences.looks_and_acts:
        return set_look(state, actor, row[at], row[at + 1])
    if kind == CommandKind.SET_SIGHT and state.limits.differences.hiding:
        return set_sight(state, actor, row[at], row[at + 1])
    if kind == CommandKind.TELEPORT:
        return actions.teleport(state, actor, _coordinate(row[at]), _coordinate(row[at + 1]))
    if kind == CommandKind.KNOCK_BACK:
        dx_cm, dy_cm = _coordinate(row[at]), _coordinate(row[at + 1])
        return actions.knock_back(state, actor, dx_cm, dy_cm, row[at + 2])
    if CommandKind.SET_SPEED <= kind <= CommandKind.SET_WALKING:
        return _speed_command(state, kind, actor, row, at)
    if CommandKind.APPLY_GATE <= kind <= CommandKind.CLEAR_GATE:
        return _gate_command(state, kind, actor, row[at], row[at + 1])
    if has_client(state, actor):
        return _client_command(state, kind, actor, row, at)
    return _steering_command(state, kind, actor, row, at)


@kernel
def _ends_route(state: State, kind: int, actor: int) -> bool:
    """Whether a command that was carried out has sent an actor elsewhere, or stopped it."""
    if kind == CommandKind.STEER:
        return bool(state.actors.has_goal[actor] == 0)  # a mere jump keeps the destination
    is_moved = kind == CommandKind.TELEPORT or kind == CommandKind.PLACE
    return is_moved or kind == CommandKind.GO or kind == CommandKind.HALT


@kernel
def apply_command(state: State, commands: I64, index: int) -> int:
    """Carry out one command of a tick, and return its verdict."""
    start = index * COMMAND_WIDTH
    kind, actor = commands[start], commands[start + 1]
    state.packet.index = index - state.waiting_count
    # No arrival is later than its tick, or a command could earn credit ahead of time.
    state.packet.arrival_ms = clamp(commands[start + 2], 0, state.totals.now_ms)
    if CommandKind.ADD_PLATFORM <= kind <= CommandKind.REMOVE_PLATFORM:
        return platform_command(state, kind, commands, start + _FIRST_ARGUMENT)
    exists = has_row(state.actors.rows, actor)
    if kind == CommandKind.SPAWN:
        return (
            Verdict.IGNORED if exists else _spawn(state, actor, commands, start + _FIRST_ARGUMENT)
        )
    if not exists:
        return Verdict.IGNORED
    verdict = _actor_command(state, kind, actor, commands, start + _FIRST_ARGUMENT)
    if verdict == Verdict.ACCEPTED and _ends_route(state, kind, actor):
        close_row(state.routes.rows, actor)
    return verdict
