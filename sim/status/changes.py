"""Numbered changes: what the server has done to a player that its client may not know yet.

A change takes effect in the world at once, but violations are not counted until the client can
have received it. A change that puts the player somewhere is a placement: packets sent before the
client took it are stale, and are dropped, so that they neither undo it nor count as violations.
"""

import enum

from ...kernel import kernel
from ...kernel.intmath import SUB, length
from ..codes import CHANGE_NUMBERS, DESTINATION_CM_MAX, Cause, EventKind, Trait
from ..platformer.timing import note_change
from ..state import State, emit, position_cm
from ..tables import has_row
from ..validator import tuning
from ..validator.anchor import anchor_at_track
from ..validator.client import claimed_point, has_trait, is_acked
from ..validator.clock import forget_lag, window_ms
from ..validator.credit import (
    add_slack,
    available_sub,
    clear_for_placement,
    set_paced,
    set_stop_cost,
    set_trail,
    slack_sub_max,
    spend,
)
from ..validator.exemptions import exempt_before_placement
from ..validator.speeds import base_sub, end_acked_graces
from ..validator.track import put_track
from ..walking.classic import stand_clear
from .room import make_room

_LONG_AGO_MS = -(1 << 40)


class Placement(enum.IntEnum):
    TAKEN = 0
    PENDING = 1
    """The track is at the new place, and the client is not known to be."""
    OFFERED = 2
    """A gate has stopped a client that need not take the stop: the track follows its packets."""


@kernel
def issue(state: State, actor: int, cause: int) -> int:
    """Number a change and tell the client. Returns where the event's reason goes."""
    tracks, events = state.tracks, state.events
    assert has_row(tracks.rows, actor), "the actor has no client"
    tracks.change_number[actor] = (tracks.change_number[actor] + 1) % CHANGE_NUMBERS
    tracks.unacked[actor] = min(tracks.unacked[actor] + 1, CHANGE_NUMBERS // 2)
    cause = note_change(state, actor, cause)
    if cause != Cause.JOIN:
        tracks.changed_at_ms[actor] = state.totals.now_ms
        set_paced(state, actor, False)
    x_cm, y_cm = position_cm(state, actor)
    at = emit(state, EventKind.CHANGED, actor, x_cm, y_cm)
    events[at], events[at + 1] = tracks.change_number[actor], cause
    events[at + 2], events[at + 3] = state.actors.speed_sub_s[actor], state.actors.gates[actor]
    return at + 4


@kernel
def lead_sub(state: State, actor: int) -> int:
    """The credit still to be paid for the way from its track to its position."""
    tracks = state.tracks
    if tracks.placement[actor] == Placement.OFFERED:
        return int(tracks.stop_cost_sub[actor])
    x_cm, y_cm = position_cm(state, actor)
    return length((x_cm - tracks.x_cm[actor]) * SUB, (y_cm - tracks.y_cm[actor]) * SUB)


@kernel
def catch_up_track(state: State, actor: int) -> None:
    """Bring the track to the position, and pay. The position was carried there at legal speed."""
    tracks = state.tracks
    set_paced(state, actor, False)
    spend(state, actor, min(lead_sub(state, actor), available_sub(state, actor)))
    x_cm, y_cm = position_cm(state, actor)
    put_track(state, actor, x_cm, y_cm)
    set_stop_cost(state, actor, 0)
    if tracks.placement[actor] == Placement.OFFERED:
        tracks.placement[actor] = Placement.TAKEN


@kernel
def place(state: State, actor: int, cause: int) -> int:
    """Put the track at the position, free of charge, and tell the client to go there."""
    tracks = state.tracks
    exempt_before_placement(state, actor, cause)
    make_room(state, actor, cause)
    x_cm, y_cm = position_cm(state, actor)
    put_track(state, actor, x_cm, y_cm)
    at = issue(state, actor, cause)
    tracks.placement[actor] = Placement.PENDING
    tracks.placed_number[actor] = tracks.change_number[actor]
    tracks.placed_at_ms[actor] = state.totals.now_ms
    clear_for_placement(state, actor)
    anchor_at_track(state, actor, cause != Cause.CORRECTION)
    unsure = Cause.STOP <= cause <= Cause.TELEPORT or tracks.lagged[actor] != 0
    tracks.placement_unsure[actor] = unsure and not has_trait(state, actor, Trait.ACKS)
    return at


@kernel
def announce_join(state: State, actor: int, last_number: int) -> None:
    """A new client's first placement, numbered on from its previous session."""
    tracks = state.tracks
    tracks.change_number[actor] = last_number % CHANGE_NUMBERS
    tracks.changed_at_ms[actor] = _LONG_AGO_MS
    tracks.awaits_join[actor] = state.limits.differences.inputs_await_join
    place(state, actor, Cause.JOIN)
    if not has_trait(state, actor, Trait.ACKS):  # none of its packets can be in flight yet
        tracks.placement[actor], tracks.placed_at_ms[actor] = Placement.TAKEN, _LONG_AGO_MS


@kernel
def announce_stop(state: State, actor: int) -> None:
    """Tell a client where a gate has stopped it."""
    tracks = state.tracks
    takes_stops = has_trait(state, actor, Trait.ACKS + Trait.OBEYS)
    if takes_stops or tracks.placement[actor] == Placement.PENDING:
        catch_up_track(state, actor)
        stand_clear(state, actor)
        place(state, actor, Cause.STOP)
        return
    set_stop_cost(state, actor, lead_sub(state, actor))
    issue(state, actor, Cause.STOP)
    tracks.placement[actor] = Placement.OFFERED
    tracks.placed_at_ms[actor] = state.totals.now_ms


@kernel
def restart_deadline(state: State, actor: int) -> None:
    state.tracks.placed_at_ms[actor] = state.totals.now_ms


@kernel
def note_lag_resync(state: State, actor: int) -> None:
    state.tracks.overdue_since_ms[actor] = state.totals.now_ms


@kernel
def _mark_taken(state: State, actor: int) -> None:
    state.tracks.placement[actor], state.tracks.overdue_since_ms[actor] = Placement.TAKEN, 0
    forget_lag(state, actor)


@kernel
def acknowledge(state: State, actor: int, number: int) -> bool:
    """Take in a cumulative acknowledgement. False if no change of that number was issued."""
    tracks = state.tracks
    newer = (tracks.change_number[actor] - number) % CHANGE_NUMBERS
    if newer > CHANGE_NUMBERS // 2:
        return False
    if newer < tracks.unacked[actor]:
        tracks.unacked[actor], tracks.awaits_join[actor] = newer, 0
        end_acked_graces(state, actor)
        pending = tracks.placement[actor] == Placement.PENDING
        if pending and is_acked(state, actor, tracks.placed_number[actor]):
            _mark_taken(state, actor)
    return True


@kernel
def _may_predate(state: State, sent_ms: int) -> bool:
    """Whether the packet being judged can honestly predate a change sent at some time."""
    return state.packet.arrival_ms <= sent_ms + state.limits.ack_deadline_ms + window_ms(state)


@kernel
def placement_excuses(state: State, actor: int) -> bool:
    """Whether a bad packet may only be unaware of the latest placement."""
    tracks = state.tracks
    if has_trait(state, actor, Trait.ACKS) and tracks.placement[actor] == Placement.TAKEN:
        return False
    return _may_predate(state, tracks.placed_at_ms[actor])


@kernel
def knows_all_changes(state: State, actor: int) -> bool:
    tracks = state.tracks
    return tracks.unacked[actor] == 0 or not _may_predate(state, tracks.changed_at_ms[actor])


@kernel
def _names_the_placement(state: State, actor: int) -> bool:
    """Whether the packet's point goes on from the track, rather than from the previous packet."""
    tracks = state.tracks
    x_cm, y_cm = claimed_point(state)
    from_track = length(x_cm - tracks.x_cm[actor], y_cm - tracks.y_cm[actor])
    from_named = length(x_cm - tracks.named_x_cm[actor], y_cm - tracks.named_y_cm[actor])
    return from_track <= max(from_named, tuning.TAKEN_CM)


@kernel
def _is_near_placement(state: State, actor: int) -> bool:
    """The first packet from a new place is near it. One that is not is from an earlier place."""
    tracks = state.tracks
    x_cm, y_cm = claimed_point(state)
    reach_cm = DESTINATION_CM_MAX + (base_sub(state, actor) + tracks.grant_sub[actor]) // SUB
    return bool(length(x_cm - tracks.x_cm[actor], y_cm - tracks.y_cm[actor]) <= reach_cm)


@kernel
def is_stale(state: State, actor: int) -> bool:
    """Whether the packet was sent before its client took the latest placement.

    One that says so by its acknowledgement moves nothing however late it is, so its sender gains
    nothing. Past the deadline, though, a packet that goes on from the new place is believed.
    """
    tracks = state.tracks
    if tracks.placement[actor] != Placement.PENDING:
        return False
    acks = has_trait(state, actor, Trait.ACKS)
    in_flight = _may_predate(state, tracks.placed_at_ms[actor])
    if in_flight and (acks or not _is_near_placement(state, actor)):
        return True
    if _names_the_placement(state, actor):
        _mark_taken(state, actor)
        return False
    return acks or in_flight


@kernel
def is_overdue(state: State, actor: int) -> bool:
    """Whether a stale packet is to be refused, because its placement now counts as known.

    The first refusal is a resync, which a client whose downstream has stalled cannot read either.
    """
    tracks = state.tracks
    if _may_predate(state, tracks.placed_at_ms[actor]):
        return False
    since_ms = tracks.overdue_since_ms[actor]
    return bool(since_ms == 0 or state.packet.arrival_ms > since_ms + tuning.RESYNC_UNACKED_MS_MAX)


@kernel
def allow_for_silence(state: State, actor: int) -> None:
    """A client that was silent around a placement may have been frozen, and not have read it."""
    tracks, window = state.tracks, window_ms(state)
    heard_ms, now_ms = tracks.arrival_ms[actor], state.packet.arrival_ms
    unacked = tracks.placement[actor] == Placement.PENDING and has_trait(state, actor, Trait.ACKS)
    silent = now_ms - heard_ms > window // 2 and heard_ms < tracks.placed_at_ms[actor] + window
    if silent and (unacked or tracks.placement_unsure[actor] != 0):
        tracks.placed_at_ms[actor] = max(tracks.placed_at_ms[actor], now_ms - window)


@kernel
def allow_for_unsure_placement(state: State, actor: int) -> None:
    """Before a packet is judged whose client may or may not have taken the latest placement.

    Nothing tells which, so the track may have followed stale packets or missed fresh ones.
    """
    tracks = state.tracks
    if tracks.placement_unsure[actor] == 0:
        return
    set_trail(state, actor, max(tracks.trail_sub[actor], slack_sub_max(state, actor)))
    add_slack(state, actor, slack_sub_max(state, actor))
    set_paced(state, actor, False)
    if not _may_predate(state, tracks.placed_at_ms[actor]):
        tracks.placement_unsure[actor] = 0


@kernel
def resume_after_gate(state: State, actor: int) -> None:
    """Go on from the stop or from where packets in flight left the track, whichever is nearer."""
    tracks = state.tracks
    (x_cm, y_cm), (stop_x, stop_y) = claimed_point(state), position_cm(state, actor)
    from_stop = length(x_cm - stop_x, y_cm - stop_y)
    if from_stop < length(x_cm - tracks.x_cm[actor], y_cm - tracks.y_cm[actor]):
        catch_up_track(state, actor)
    tracks.placement[actor] = Placement.TAKEN
    set_stop_cost(state, actor, 0)
