"""The packets that take a client from what it was last told of an actor to what is true now.

``told`` and ``now`` are where those two sightings start, in ``Teller.told`` and in
``Sightings.present``. Each function adds to the teller's packer.
"""

from ...kernel import I32, Struct, kernel, unchecked_kernel
from ...kernel.intmath import SUB
from ...maps.query.blocking import segment_clear
from ...protocol.classic.packets import STATE_DEAD, STUN_FLAG, ActorType
from ...protocol.classic.packing import NAME_WORDS, Form, Packer, Value, put_packet, set_heading
from ...protocol.stamps import STAMPS
from ...sim import Func, Gate, Kind
from ...sim.state import LOOK_PARTS, State, to_cm
from ..replication.sight import Allowed, may_see
from .sightings import (
    DEAD,
    FLAGS,
    GOAL_X,
    GOAL_Y,
    LOOK,
    LOW_BITS,
    MOUNT,
    NO_GOAL,
    OWNER,
    ROT,
    SHOWN_AS_STUN,
    SPEED_PERCENT,
    SPEED_SUB_S,
    STATUS_TICK,
    STUNNED,
    TIME_MS,
    WALKING,
    Sightings,
    X,
    Y,
    apart_cm,
    has_name,
    race_of,
)

JUMP_CM = 1_000
"""An actor this far from where the client has it is added afresh, and not shown running there."""
_WALLED_JUMP_CM = 400
"""The same, where a wall lies between."""
_SLIDE_CM_MIN = 20
_SLIDING_GATES = SHOWN_AS_STUN | 1 << Gate.SYNCING
_FOLLOWED_MS = 2_000
"""A runner last told of within this long, and not restated since, cannot have jumped."""
_TYPES = tuple(ActorType[kind.name].value for kind in Kind)


class Teller(Struct):
    """One zone's."""

    packer: Packer
    sightings: Sightings
    told: I32
    base_x_cm: int
    base_y_cm: int
    empire: int
    stamp_ms: int = 0
    """This tick's time, on the clock of the handshake."""


@unchecked_kernel
def _set_point(teller: Teller, x_cm: int, y_cm: int) -> None:
    values = teller.packer.values
    values[Value.X], values[Value.Y] = x_cm + teller.base_x_cm, y_cm + teller.base_y_cm


@kernel
def _set_status(teller: Teller, now: int, flags: int) -> None:
    values, present = teller.packer.values, teller.sightings.present
    values[Value.SPEED_PERCENT] = present[now + SPEED_PERCENT]
    values[Value.AFFECTS] = STUN_FLAG * (flags & STUNNED != 0)
    values[Value.STATE] = STATE_DEAD * (flags & DEAD != 0)
    values[Value.WALKING] = flags & WALKING != 0
    for part in range(LOOK_PARTS):
        values[Value.ARMOUR.value + part] = present[now + LOOK + part]


@unchecked_kernel
def put_about(teller: Teller, form: int, actor: int) -> None:
    teller.packer.values[Value.ACTOR] = actor
    put_packet(teller.packer, form)


@kernel
def introduce(state: State, teller: Teller, actor: int, now: int, flags: int) -> None:
    """Make an actor appear."""
    actors, values, sightings = state.actors, teller.packer.values, teller.sightings
    kind = actors.kind[actor]
    _set_status(teller, now, flags)
    _set_point(teller, sightings.present[now + X], sightings.present[now + Y])
    set_heading(teller.packer, actors.heading[actor])
    values[Value.Z] = to_cm(actors.z_sub[actor])
    values[Value.TYPE], values[Value.RACE] = _TYPES[kind], race_of(kind, actors.race[actor])
    put_about(teller, Form.ADD, actor)
    if has_name(kind):
        values[Value.EMPIRE] = teller.empire if kind == Kind.PLAYER else 0
        for word in range(NAME_WORDS):
            values[Value.NAME.value + word] = sightings.name[actor * NAME_WORDS + word]
        put_about(teller, Form.INFO, actor)
    if flags & WALKING:
        put_about(teller, Form.WALK_MODE, actor)


@kernel
def needs_adding(teller: Teller, told: int, now: int) -> bool:
    """A client takes a new mount, or a return to life, only from an add."""
    before, present = teller.told, teller.sightings.present
    revived = before[told + FLAGS] & ~present[now + FLAGS] & DEAD != 0
    return bool(revived or before[told + MOUNT] != present[now + MOUNT])


@kernel
def has_new_figures(teller: Teller, told: int, now: int) -> bool:
    """Whether its speed or its look has changed."""
    before, present = teller.told, teller.sightings.present
    differences = before[told + SPEED_PERCENT] ^ present[now + SPEED_PERCENT]
    for part in range(LOOK, LOOK + LOOK_PARTS):
        differences |= before[told + part] ^ present[now + part]
    return bool(differences != 0)


@kernel
def restate(teller: Teller, actor: int, told: int, now: int, flags: int) -> None:
    """Tell any other change of status."""
    told_flags = teller.told[told + FLAGS]
    changed = flags ^ told_flags
    _set_status(teller, now, flags & ~DEAD | told_flags & DEAD)
    if changed & WALKING:
        put_about(teller, Form.WALK_MODE, actor)
    if changed & STUNNED or has_new_figures(teller, told, now):
        put_about(teller, Form.UPDATE, actor)
    if changed & flags & DEAD:
        put_about(teller, Form.DEAD, actor)


@kernel
def put_ownership(
    state: State, teller: Teller, allowed: Allowed, viewer: int, claim: tuple[int, int]
) -> None:
    """Who may push whom; 0 is nobody. An owner that the viewer may not see is not named."""
    owner, victim = claim
    if owner == 0 or (
        state.actors.rows.live[owner] != 0 and may_see(state, allowed, viewer, owner)
    ):
        teller.packer.values[Value.OWNER], teller.packer.values[Value.VICTIM] = owner, victim
        put_packet(teller.packer, Form.OWNERSHIP)


@kernel
def put_slide(teller: Teller, actor: int, now: int) -> None:
    _set_point(teller, teller.sightings.present[now + X], teller.sightings.present[now + Y])
    put_about(teller, Form.SYNC, actor)


@unchecked_kernel
def _put_moved(teller: Teller, actor: int, now: int, action: int, duration_ms: int) -> None:
    """To the point that has been set. ``action`` is a func, plus 256 times its arg."""
    values = teller.packer.values
    values[Value.FUNC], values[Value.ARG] = action & 255, action >> 8
    values[Value.ROT] = teller.sightings.present[now + ROT]
    values[Value.TIME_MS], values[Value.DURATION_MS] = teller.stamp_ms, duration_ms
    put_about(teller, Form.MOVED, actor)


@unchecked_kernel
def _put_in_place(teller: Teller, actor: int, now: int, action: int) -> None:
    _set_point(teller, teller.sightings.present[now + X], teller.sightings.present[now + Y])
    _put_moved(teller, actor, now, action, 0)


@unchecked_kernel
def _tell_goal(state: State, teller: Teller, actor: int, told: int, now: int) -> None:
    """A client runs on past a MOVE's point, expecting another, and stops on a WAIT's."""
    present = teller.sightings.present
    goal_x, goal_y = present[now + GOAL_X], present[now + GOAL_Y]
    if goal_x == teller.told[told + GOAL_X] and goal_y == teller.told[told + GOAL_Y]:
        return
    left_cm = apart_cm(goal_x - present[now + X], goal_y - present[now + Y])
    duration_ms = int(left_cm * 1000 * SUB / present[now + SPEED_SUB_S]) % STAMPS
    _set_point(teller, goal_x, goal_y)
    func = Func.MOVE if state.actors.kind[actor] == Kind.PLAYER else Func.WAIT
    _put_moved(teller, actor, now, func, duration_ms)


@kernel
def _tell_stop(state: State, teller: Teller, actor: int, told: int, now: int) -> None:
    before, present = teller.told, teller.sightings.present
    was_running = before[told + GOAL_X] != NO_GOAL
    end = told + (GOAL_X if was_running else X)
    off_cm = apart_cm(before[end] - present[now + X], before[end + 1] - present[now + Y])
    runs_on = was_running and state.actors.kind[actor] == Kind.PLAYER
    if state.actors.gates[actor] & _SLIDING_GATES != 0 and (off_cm >= _SLIDE_CM_MIN or was_running):
        put_slide(teller, actor, now)
    elif off_cm > 1 or present[now + ROT] != before[told + ROT] or runs_on:
        _put_in_place(teller, actor, now, Func.WAIT)


@unchecked_kernel
def _told_ago_ms(teller: Teller, told: int, now: int) -> int:
    return int(teller.sightings.present[now + TIME_MS] - teller.told[told + TIME_MS] & LOW_BITS)


@kernel
def _shown_at(teller: Teller, told: int, now: int) -> tuple[float, float]:
    """Where the client has the actor by now."""
    before = teller.told
    x, y = before[told + X], before[told + Y]
    if before[told + GOAL_X] == NO_GOAL:
        return float(x), float(y)
    dx, dy = before[told + GOAL_X] - x, before[told + GOAL_Y] - y
    run_cm = before[told + SPEED_SUB_S] / SUB * _told_ago_ms(teller, told, now) / 1000
    part = min(1.0, run_cm / max(1.0, apart_cm(dx, dy)))
    return x + dx * part, y + dy * part


@kernel
def has_jumped(state: State, teller: Teller, told: int, now: int) -> bool:
    present = teller.sightings.present
    (shown_x, shown_y), x, y = _shown_at(teller, told, now), present[now + X], present[now + Y]
    jump_cm = apart_cm(x - shown_x, y - shown_y)
    if jump_cm <= _WALLED_JUMP_CM:
        return False
    if jump_cm > JUMP_CM or present[now + FLAGS] & DEAD != 0:
        return True
    return not segment_clear(state.terrain, int(shown_x), int(shown_y), x, y)


@unchecked_kernel
def remember(teller: Teller, told: int, now: int) -> None:
    for word in range(OWNER):
        teller.told[told + word] = teller.sightings.present[now + word]


@unchecked_kernel
def remember_standing(teller: Teller, told: int, now: int) -> None:
    remember(teller, told, now)
    teller.told[told + GOAL_X] = teller.told[told + GOAL_Y] = NO_GOAL


@unchecked_kernel
def tell_if_still_running(state: State, teller: Teller, actor: int, told: int, now: int) -> bool:
    """The usual case, in which nothing but the goal can need telling."""
    before, present = teller.told, teller.sightings.present
    if (
        before[told + GOAL_X] == NO_GOAL
        or present[now + GOAL_X] == NO_GOAL
        or before[told + STATUS_TICK] != present[now + STATUS_TICK]
        or _told_ago_ms(teller, told, now) > _FOLLOWED_MS
    ):
        return False
    _tell_goal(state, teller, actor, told, now)
    return True


@kernel
def tell_motion(state: State, teller: Teller, actor: int, told: int, now: int) -> None:
    if teller.sightings.present[now + GOAL_X] == NO_GOAL:
        _tell_stop(state, teller, actor, told, now)
    else:
        _tell_goal(state, teller, actor, told, now)


@kernel
def tell_fight(teller: Teller, actor: int, told: int, now: int, action: int) -> None:
    _put_in_place(teller, actor, now, action)
    remember_standing(teller, told, now)
