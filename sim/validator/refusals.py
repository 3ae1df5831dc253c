"""What follows a refusal: its name, its event, and one numbered correction."""

from ...kernel import kernel
from ...kernel.intmath import length
from ..codes import Cause, EventKind, Trait, Verdict
from ..collision.spots import free_spot
from ..state import State, emit, to_sub
from ..status.changes import TAKEN_CM, catch_up_track, claimed_point, place
from ..walking.classic import halt, put
from .anchor import anchor_at_track
from .clock import ahead_ms, runs_fast
from .credit import base_sub, has_trait, is_acked

_ADOPT_RADIUS_CM = 300


@kernel
def _explained(state: State, actor: int, reason: int) -> int:
    """The reason to give, where the client's timing is behind the broken rule."""
    if reason == Verdict.TOO_FAST and runs_fast(state, actor):
        return Verdict.CLOCK
    tracks = state.tracks
    # News held up on the way down shows only in a missing acknowledgement. That excuse lapses once
    # a client has gone on from a placement without acknowledging it.
    unaware = has_trait(state, actor, Trait.ACKS) and tracks.unacked[actor] > 0
    unaware = unaware and is_acked(state, actor, tracks.placed_number[actor])
    if (tracks.lagged[actor] != 0 or unaware) and Verdict.TOO_FAST <= reason <= Verdict.GATED:
        return Verdict.LAG
    return reason


@kernel
def report_refusal(state: State, actor: int, reason: int, rule: int) -> None:
    tracks, packet, events = state.tracks, state.packet, state.events
    x_cm, y_cm = claimed_point(state)
    at = emit(state, EventKind.REFUSED, actor, x_cm, y_cm)
    events[at], events[at + 1] = reason, rule
    events[at + 2], events[at + 3] = packet.measured, packet.limit
    events[at + 4], events[at + 5] = tracks.x_cm[actor], tracks.y_cm[actor]
    events[at + 6], events[at + 7] = packet.index, ahead_ms(state, actor)
    if reason != Verdict.LAG:
        tracks.violations[actor] += 1


@kernel
def _correct(state: State, actor: int, reason: int) -> None:
    """Send the player back to its track or, while it is gated, to where the gate stopped it."""
    tracks, events = state.tracks, state.events
    if state.actors.gates[actor] == 0:
        put(state, actor, to_sub(tracks.x_cm[actor]), to_sub(tracks.y_cm[actor]))
        halt(state, actor)
    else:
        catch_up_track(state, actor)
    tracks.corrections[actor] += 1
    at = place(state, actor, Cause.CORRECTION)
    events[at], events[at + 1], events[at + 2] = reason, state.packet.measured, state.packet.limit


@kernel
def _adopt_claim(state: State, actor: int) -> None:
    """When only observing, start afresh from the claim, so that one fault gives one report."""
    tracks = state.tracks
    if state.actors.gates[actor] != 0:
        tracks.placed_at_ms[actor] = state.totals.now_ms
    x_cm, y_cm = claimed_point(state)
    found, x_cm, y_cm = free_spot(state, actor, x_cm, y_cm, _ADOPT_RADIUS_CM)
    if not found:
        return
    tracks.x_cm[actor], tracks.y_cm[actor], tracks.unreached_sub[actor] = x_cm, y_cm, 0
    tracks.crumbs[actor] = 0
    tracks.credit_sub[actor] = tracks.pace_sub[actor] = base_sub(state, actor)
    anchor_at_track(state, actor, False)
    if state.actors.gates[actor] == 0:
        put(state, actor, to_sub(x_cm), to_sub(y_cm))
        halt(state, actor)


@kernel
def _refuse_as(state: State, actor: int, reason: int, rule: int) -> int:
    report_refusal(state, actor, reason, rule)
    if reason == Verdict.CLOCK:
        state.tracks.lateness_us[actor], state.tracks.catch_up_ms[actor] = 0, 0
        state.tracks.lagged[actor] = 0
    if state.limits.enforce != 0:
        if reason == Verdict.LAG:
            state.tracks.overdue_since_ms[actor] = state.totals.now_ms
        _correct(state, actor, reason)
    else:
        _adopt_claim(state, actor)
    return reason


@kernel
def refuse(state: State, actor: int, rule: int) -> int:
    """Refuse the packet, which broke a rule by ``packet.measured`` against ``packet.limit``."""
    return _refuse_as(state, actor, _explained(state, actor, rule), rule)


@kernel
def refuse_overdue(state: State, actor: int) -> int:
    """Refuse a packet that goes on as if a placement had not been made: as lag, the first time."""
    tracks, packet = state.tracks, state.packet
    x_cm, y_cm = claimed_point(state)
    packet.measured = length(x_cm - tracks.x_cm[actor], y_cm - tracks.y_cm[actor])
    packet.limit = TAKEN_CM
    reason = Verdict.LAG if tracks.overdue_since_ms[actor] == 0 else Verdict.TOO_FAST
    return _refuse_as(state, actor, reason, Verdict.STALE)
