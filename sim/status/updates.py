"""Changing an actor's speed and gates, and telling its client."""

from ...kernel import kernel
from ...kernel.intmath import SUB, clamp
from ..codes import Cause, Func, Trait
from ..state import State, mark_status, position_cm, to_sub
from ..tables import has_row
from ..validator.client import has_trait
from ..validator.clock import window_ms
from ..validator.credit import earn, set_stop_cost
from ..validator.speeds import note_slow, own_speed_sub_s
from ..walking.classic import halt, put
from ..walking.motion import SPEED_CM_S_MAX
from .changes import Placement, announce_stop, issue
from .gates import CLEARS_GATES, CLEARS_GOAL, GATE_COUNT, UNTIL_CLEARED

_GATE_TICKS_MAX = 2**31 - 1


@kernel
def has_client(state: State, actor: int) -> bool:
    return has_row(state.tracks.rows, actor)


@kernel
def before_change(state: State, actor: int) -> int:
    """Earn the credit due at the actor's present speed, and return that speed."""
    if has_client(state, actor):
        earn(state, actor, state.totals.now_ms)
    return own_speed_sub_s(state, actor)


@kernel
def spawned_this_tick(state: State, actor: int) -> bool:
    """Then its client has known no other status, and needs no grace period for a change."""
    return bool(state.actors.serial[actor] > state.totals.spawned_before_tick)


@kernel
def allow_for_slow(state: State, actor: int, before_sub_s: int) -> None:
    """After a change was issued: if it slowed the player, let its client find out."""
    if own_speed_sub_s(state, actor) < before_sub_s and not spawned_this_tick(state, actor):
        # Where a gate has placed a client, its packets in flight are dropped, and need no credit.
        gated = state.actors.gates[actor] != 0
        placed = gated and state.tracks.placement[actor] == Placement.PENDING
        grace_ms = 0 if placed else state.limits.ack_deadline_ms
        surely = gated and has_trait(state, actor, Trait.ACKS)
        note_slow(state, actor, before_sub_s, grace_ms, 0 if surely else window_ms(state))


@kernel
def speed_from_factors(state: State, actor: int) -> int:
    actors = state.actors
    motion = actors.walk_sub_s[actor] if actors.walking[actor] != 0 else actors.run_sub_s[actor]
    return int(min(motion * actors.speed_percent[actor] // 100, SPEED_CM_S_MAX * SUB))


@kernel
def update_speed(state: State, actor: int, before_sub_s: int) -> None:
    """Work out the speed after one of its factors has changed."""
    state.actors.speed_sub_s[actor] = speed_from_factors(state, actor)
    mark_status(state, actor)
    if has_client(state, actor):
        issue(state, actor, Cause.SPEED)
        allow_for_slow(state, actor, before_sub_s)


@kernel
def raise_gate(state: State, actor: int, gate: int, ticks: int) -> None:
    """Turn a gate on, telling nobody. Of two ends of one gate, the later holds."""
    actors = state.actors
    first = actor * GATE_COUNT
    if CLEARS_GATES >> gate & 1 != 0:
        actors.gates[actor] &= 1 << gate
        for other in range(GATE_COUNT):
            if other != gate:
                actors.gate_ticks[first + other] = 0
    left = actors.gate_ticks[first + gate]
    endless = ticks == UNTIL_CLEARED or left == UNTIL_CLEARED
    actors.gate_ticks[first + gate] = (
        UNTIL_CLEARED if endless else clamp(ticks, left, _GATE_TICKS_MAX)
    )
    actors.gates[actor] |= 1 << gate
    # A player's destination is its client's to keep.
    if CLEARS_GOAL >> gate & 1 != 0 or has_client(state, actor):
        halt(state, actor)
    mark_status(state, actor)


@kernel
def apply_gate(state: State, actor: int, gate: int, ticks: int) -> None:
    was_free = state.actors.gates[actor] == 0
    before_sub_s = before_change(state, actor)
    raise_gate(state, actor, gate, ticks)
    if not has_client(state, actor):
        return
    if was_free:
        announce_stop(state, actor)
        allow_for_slow(state, actor, before_sub_s)
    else:
        issue(state, actor, Cause.GATES)


@kernel
def release_player(state: State, actor: int) -> None:
    """When its gates end, put a player that ignored the stop where its last claim said.

    This follows the tick's commands, since one of them may have begun another gate.
    """
    tracks = state.tracks
    if tracks.placement[actor] != Placement.OFFERED or state.actors.gates[actor] != 0:
        return
    x_cm, y_cm = tracks.x_cm[actor], tracks.y_cm[actor]
    named = x_cm == tracks.named_x_cm[actor] and y_cm == tracks.named_y_cm[actor]
    stop_x, stop_y = position_cm(state, actor)
    if named and tracks.named_func[actor] != Func.MOVE and (x_cm != stop_x or y_cm != stop_y):
        put(state, actor, to_sub(x_cm), to_sub(y_cm))
        set_stop_cost(state, actor, 0)
        mark_status(state, actor)


@kernel
def clear_gates(state: State, actor: int, mask: int) -> None:
    actors = state.actors
    before_change(state, actor)
    actors.gates[actor] &= ~mask
    for gate in range(GATE_COUNT):
        if mask >> gate & 1 != 0:
            actors.gate_ticks[actor * GATE_COUNT + gate] = 0
    mark_status(state, actor)
    if has_client(state, actor):
        issue(state, actor, Cause.GATES)


@kernel
def count_down_gates(state: State, actor: int) -> None:
    gate_ticks = state.actors.gate_ticks
    ended = 0
    for gate in range(GATE_COUNT):
        left = gate_ticks[actor * GATE_COUNT + gate]
        if left > 0:
            gate_ticks[actor * GATE_COUNT + gate] = left - 1
        if left == 1:
            ended |= 1 << gate
    if ended != 0:
        clear_gates(state, actor, ended)
