"""Judging one movement packet.

The order is: time passes, the acknowledgement is taken in, stale packets are dropped, gates are
applied, the track follows the packet, and the position is set to the track and carried on.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB, length, scale
from ..codes import ABSENT, DESTINATION_CM_MAX, Func, Verdict
from ..state import State, mark_motion, position_cm, to_sub
from ..status.changes import (
    Placement,
    acknowledge,
    allow_for_silence,
    allow_for_unsure_placement,
    is_overdue,
    is_stale,
    knows_all_changes,
    placement_excuses,
    resume_after_gate,
)
from ..status.gates import BLOCKS_ACT, BLOCKS_TURN
from ..tables import has_row
from ..walking.classic import halt, put, set_goal, travel
from . import tuning
from .anchor import move_anchor
from .appeals import appeal_claim, appeal_hint
from .budget import is_crowded, refill_budgets
from .claims import follow_claim
from .client import claimed_point, is_guessed, is_hint, remember_packet
from .clock import (
    ahead_ms,
    ahead_ms_max,
    packet_age_ms,
    predates_connection,
    read_stamp,
    set_lagged,
)
from .credit import (
    available_sub,
    earn,
    earn_pace,
    expire_recent_grant,
    restore_pace,
    set_paced,
    set_trail,
)
from .exemptions import end_exemptions, update_exemptions
from .fights import allow_for_motion, start_fight_motion
from .hints import follow_hint
from .pockets import slip_explains
from .refusals import refuse, refuse_as, refuse_overdue
from .speeds import base_sub, unreported_sub
from .track import from_track_sub
from .waiting import is_obstructed


@kernel
def _pass_time(state: State, actor: int) -> None:
    tracks, packet = state.tracks, state.packet
    update_exemptions(state, actor)
    refill_budgets(state, actor, max(0, packet.arrival_ms - tracks.arrival_ms[actor]))
    earn(state, actor, packet.arrival_ms)
    expire_recent_grant(state, actor)
    allow_for_silence(state, actor)
    allow_for_unsure_placement(state, actor)
    packet.elapsed_ms = read_stamp(state, actor)
    earn_pace(state, actor, packet.elapsed_ms)


@kernel
def _follow(state: State, actor: int) -> int:
    tracks, packet = state.tracks, state.packet
    if is_hint(state):
        verdict = follow_hint(state, actor)
        if verdict != Verdict.ACCEPTED and appeal_hint(state, actor):
            verdict = Verdict.ACCEPTED
    else:
        x_cm, y_cm = claimed_point(state)
        verdict = follow_claim(state, actor, x_cm, y_cm)
        failed = verdict != Verdict.ACCEPTED and verdict != Verdict.SLIP
        if failed and appeal_claim(state, actor, x_cm, y_cm):
            verdict = Verdict.ACCEPTED
        if verdict == Verdict.ACCEPTED:
            move_anchor(state, actor, x_cm, y_cm)
            restore_pace(state, actor)
            end_exemptions(state, actor)
            if tracks.credit_sub[actor] >= base_sub(state, actor) // 2:
                set_lagged(state, actor, False)  # whatever the lag cost has been earned back
    if verdict == Verdict.ACCEPTED and packet.func == Func.MOVE:
        # Allow one send interval of unreported movement, which a stun may hide.
        set_trail(state, actor, tracks.trail_sub[actor] + unreported_sub(state, actor))
    return verdict


@kernel
def _update_position(state: State, actor: int) -> None:
    """Set the position to the track and carry it on, toward the point that the packet names."""
    tracks, packet = state.tracks, state.packet
    x_cm, y_cm = tracks.x_cm[actor], tracks.y_cm[actor]
    put(state, actor, to_sub(x_cm), to_sub(y_cm))
    state.actors.heading[actor] = packet.heading
    dx, dy = packet.x_cm - x_cm, packet.y_cm - y_cm
    if dx == 0 and dy == 0:
        halt(state, actor)
        return
    distance_cm = length(dx, dy)
    if distance_cm > DESTINATION_CM_MAX:
        dx = scale(dx, DESTINATION_CM_MAX, distance_cm + 1)
        dy = scale(dy, DESTINATION_CM_MAX, distance_cm + 1)
    set_goal(state, actor, x_cm + dx, y_cm + dy)
    carried_sub = state.actors.speed_sub_s[actor] * packet_age_ms(state) // 1000
    carried_sub = min(carried_sub, available_sub(state, actor))
    if carried_sub >= SUB:
        travel(state, actor, carried_sub)


@kernel
def _turn_down(state: State, actor: int, rule: int) -> int:
    """Refuse a packet that the track could not follow, with blame only where it is due."""
    if placement_excuses(state, actor):
        return Verdict.STALE
    if is_crowded(state) and is_obstructed(state, actor):  # a longer search might explain it
        waited = state.limits.differences.packets_wait != 0
        return refuse_as(state, actor, Verdict.LAG, rule) if waited else Verdict.STALE
    if rule == Verdict.SLIP or slip_explains(state, actor, rule):
        x_cm, y_cm = claimed_point(state)
        state.packet.measured = from_track_sub(state, actor, x_cm, y_cm) // SUB
        state.packet.limit = 0
        return refuse_as(state, actor, Verdict.LAG, Verdict.SLIP)
    return refuse(state, actor, rule)


@kernel
def _judge_free(state: State, actor: int) -> int:
    tracks = state.tracks
    if tracks.placement[actor] == Placement.OFFERED:
        resume_after_gate(state, actor)
    verdict = _follow(state, actor)
    if verdict != Verdict.ACCEPTED:
        return _turn_down(state, actor, verdict)
    if tracks.paced[actor] == 0 and knows_all_changes(state, actor):
        set_paced(state, actor, True)
    _update_position(state, actor)
    if state.packet.func > Func.MOVE:
        start_fight_motion(state, actor)
    return Verdict.ACCEPTED


@kernel
def _allow_for_guess(state: State, actor: int, from_track_cm: int) -> None:
    """The first claim after hints shows how wrong their guess was, if a wall held the client up."""
    ends_guess = is_guessed(state, actor) and not is_hint(state)
    if ends_guess and state.limits.differences.held_up_clients != 0:
        error_sub = min(from_track_cm, DESTINATION_CM_MAX) * SUB
        set_trail(state, actor, max(state.tracks.trail_sub[actor], error_sub))


@kernel
def _judge_gated(state: State, actor: int) -> int:
    """The position does not move, whatever the packet says."""
    actors, tracks, packet = state.actors, state.tracks, state.packet
    may_turn = actors.gates[actor] & BLOCKS_TURN == 0
    may_act = packet.func > Func.MOVE and actors.gates[actor] & BLOCKS_ACT == 0
    if may_turn:
        actors.heading[actor] = packet.heading
        mark_motion(state, actor)
    if may_act:
        start_fight_motion(state, actor)
    if placement_excuses(state, actor):
        offered = tracks.placement[actor] == Placement.OFFERED
        followed = offered and _follow(state, actor) == Verdict.ACCEPTED
        if followed and packet.func > Func.MOVE:
            allow_for_motion(state, actor)
        return Verdict.ACCEPTED if followed or may_act else Verdict.STALE
    x_cm, y_cm = claimed_point(state)
    stop_x, stop_y = position_cm(state, actor)
    from_track = length(x_cm - tracks.x_cm[actor], y_cm - tracks.y_cm[actor])
    strayed_cm = min(length(x_cm - stop_x, y_cm - stop_y), from_track)
    standing_cm = tuning.STANDING_CM
    if tracks.placement[actor] == Placement.OFFERED:
        _allow_for_guess(state, actor, from_track)
        standing_cm += min(tracks.trail_sub[actor] // SUB, DESTINATION_CM_MAX)
    # A MOVE is how a client turns, and a fight motion has a displacement of its own.
    if strayed_cm <= standing_cm or may_act or (may_turn and packet.func == Func.MOVE):
        return Verdict.ACCEPTED
    packet.measured, packet.limit = strayed_cm, standing_cm
    return refuse(state, actor, Verdict.GATED)


@kernel
def _judge(state: State, actor: int) -> int:
    tracks, packet = state.tracks, state.packet
    if packet.ack != ABSENT and not acknowledge(state, actor, packet.ack):
        if placement_excuses(state, actor):
            return Verdict.STALE
        packet.measured, packet.limit = packet.ack, tracks.change_number[actor]
        return refuse(state, actor, Verdict.BAD_ACK)
    if is_stale(state, actor):
        return refuse_overdue(state, actor) if is_overdue(state, actor) else Verdict.STALE
    if ahead_ms(state, actor) > ahead_ms_max(state):
        packet.measured, packet.limit = ahead_ms(state, actor), ahead_ms_max(state)
        return refuse(state, actor, Verdict.CLOCK)
    if state.actors.gates[actor] != 0:
        return _judge_gated(state, actor)
    return _judge_free(state, actor)


@kernel
def judge_packet(state: State, actor: int) -> int:
    """Judge ``state.packet`` and return the verdict."""
    assert has_row(state.tracks.rows, actor), "the actor has no client"
    if predates_connection(state, actor):
        return Verdict.STALE
    _pass_time(state, actor)
    verdict = _judge(state, actor)
    remember_packet(state, actor)
    return verdict
