"""What follows a refusal: its reason, its event, and one numbered correction."""

from ...kernel import kernel
from ...kernel.intmath import length
from ..codes import Cause, EventKind, Trait, Verdict
from ..collision.spots import free_spot
from ..state import State, emit, to_sub
from ..status.changes import catch_up_track, note_lag_resync, place, restart_deadline
from ..walking.classic import halt, put
from . import tuning
from .anchor import anchor_at_track
from .client import claimed_point, has_trait, is_acked
from .clock import ahead_ms, forget_gain, runs_fast
from .credit import reset_credit, slack_sub_max
from .speeds import base_sub
from .track import put_track


@kernel
def _explained(state: State, actor: int, reason: int) -> int:
    """The reason to give, where the client's timing is behind the broken rule."""
    if reason == Verdict.TOO_FAST and runs_fast(state, actor):
        return Verdict.CLOCK
    tracks = state.tracks
    # A change delayed on its way to the client shows only as a missing acknowledgement. That excuse
    # lapses once a client has gone on from a placement without acknowledging it.
    unaware = has_trait(state, actor, Trait.ACKS) and tracks.unacked[actor] > 0
    unaware = unaware and is_acked(state, actor, tracks.placed_number[actor])
    # No search is sure to find a fighter whose lunges have taken it so far from its track.
    far_ahead = tracks.lunged_sub[actor] > slack_sub_max(state, actor)
    excused = tracks.lagged[actor] != 0 or unaware or (far_ahead and reason == Verdict.BLOCKED)
    if excused and Verdict.TOO_FAST <= reason <= Verdict.GATED:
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
def send_correction(state: State, actor: int, reason: int) -> None:
    state.tracks.corrections[actor] += 1
    events, at = state.events, place(state, actor, Cause.CORRECTION)
    events[at], events[at + 1], events[at + 2] = reason, state.packet.measured, state.packet.limit


@kernel
def _correct(state: State, actor: int, reason: int) -> None:
    """Send the player back to its track or, while it is gated, to where the gate stopped it."""
    tracks = state.tracks
    if state.actors.gates[actor] == 0:
        put(state, actor, to_sub(tracks.x_cm[actor]), to_sub(tracks.y_cm[actor]))
        halt(state, actor)
    else:
        catch_up_track(state, actor)
    send_correction(state, actor, reason)


@kernel
def _adopt_claim(state: State, actor: int) -> None:
    """When only observing, start afresh from the claim, so that one fault gives one report."""
    if state.actors.gates[actor] != 0:
        restart_deadline(state, actor)
    x_cm, y_cm = claimed_point(state)
    found, x_cm, y_cm = free_spot(state, actor, x_cm, y_cm, tuning.ADOPT_RADIUS_CM)
    if not found:
        return
    put_track(state, actor, x_cm, y_cm)
    reset_credit(state, actor, base_sub(state, actor))
    anchor_at_track(state, actor, False)
    if state.actors.gates[actor] == 0:
        put(state, actor, to_sub(x_cm), to_sub(y_cm))
        halt(state, actor)


@kernel
def refuse_as(state: State, actor: int, reason: int, rule: int) -> int:
    report_refusal(state, actor, reason, rule)
    if reason == Verdict.CLOCK:
        forget_gain(state, actor)
    if state.limits.enforce != 0:
        if reason == Verdict.LAG:
            note_lag_resync(state, actor)
        _correct(state, actor, reason)
    else:
        _adopt_claim(state, actor)
    return reason


@kernel
def refuse(state: State, actor: int, rule: int) -> int:
    """Refuse the packet, which broke a rule by ``packet.measured`` against ``packet.limit``."""
    return refuse_as(state, actor, _explained(state, actor, rule), rule)


@kernel
def refuse_overdue(state: State, actor: int) -> int:
    """Refuse a packet that goes on as if a placement had not been made: as lag, the first time."""
    tracks, packet = state.tracks, state.packet
    x_cm, y_cm = claimed_point(state)
    packet.measured = length(x_cm - tracks.x_cm[actor], y_cm - tracks.y_cm[actor])
    packet.limit = tuning.TAKEN_CM
    reason = Verdict.LAG if tracks.overdue_since_ms[actor] == 0 else Verdict.TOO_FAST
    return refuse_as(state, actor, reason, Verdict.STALE)
