"""Distance credit: how far a player's track may still move.

``credit`` is the guarantee. It is earned at the legal speed on the server's own clock, and never
exceeds the allowance: half of a base for what packets leave unsaid, plus the lag window's worth of
travel. The track moves only by spending it, so over any span of time

    distance <= allowance + legal speed * time + grants,

whatever a client sends. An honest client has earned every centimetre by the time it reports it,
and the allowance holds all that a delay within the window can pile up.

``slack`` is distance that an honest client can have covered without earning it: it learnt of a slow
after the deadline, an attack carried it, it used a grant late, or its clock runs fast. Slack never
moves the track. It only lets the track ``trail`` a claim, without a refusal, until credit has made
up the difference.

``pace`` is a further, smaller account, earned on the client's own time stamps. It adds nothing to
the guarantee, and only catches a crude cheat sooner. It is suspended while a change is in flight.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB, clamp
from ..codes import Trait
from ..state import State
from . import tuning
from .anchor import credit_anchor, settle_anchor_accounts
from .client import has_trait
from .clock import window_ms
from .speeds import (
    allowance_sub,
    base_sub,
    forget_slows,
    legal_travel_sub,
    own_speed_sub_s,
    peak_speed_sub_s,
)


@kernel
def slack_sub_max(state: State, actor: int) -> int:
    travel_ms = tuning.SLACK_MS_MAX + state.totals.stall_ms
    return max(tuning.SLACK_CM_MIN * SUB, peak_speed_sub_s(state, actor) * travel_ms // 1000)


@kernel
def _unseen_sub(state: State, actor: int) -> int:
    """How far an honest client may be from its track before any more time has passed."""
    return int(state.tracks.trail_sub[actor] + state.tracks.recent_grant_sub[actor])


@kernel
def add_slack(state: State, actor: int, distance_sub: int) -> None:
    """Slack beyond the trail is kept only while the credit is short of the allowance."""
    tracks = state.tracks
    most = slack_sub_max(state, actor) + tracks.recent_grant_sub[actor]
    useful = _unseen_sub(state, actor) + allowance_sub(state, actor) - tracks.credit_sub[actor]
    kept = tracks.slack_sub[actor]
    tracks.slack_sub[actor] = clamp(min(kept + distance_sub, max(kept, most)), 0, max(0, useful))


@kernel
def _end_grants(state: State, actor: int, now_ms: int) -> int:
    """Return what is left of grants that are over. Credit was spent first, so this pays it back."""
    tracks, left = state.tracks, 0
    if 0 < tracks.grant_until_ms[actor] < now_ms:
        left = int(tracks.grant_sub[actor])
        tracks.grant_until_ms[actor] = tracks.older_grant_until_ms[actor] = 0
    elif 0 < tracks.older_grant_until_ms[actor] < now_ms:
        left = max(0, int(tracks.grant_sub[actor] - tracks.newer_grant_sub[actor]))
        tracks.older_grant_until_ms[actor] = 0
    tracks.grant_sub[actor] -= left
    tracks.pace_sub[actor] += left
    return left


@kernel
def expire_recent_grant(state: State, actor: int) -> None:
    """A grant's distance stays tolerated for one lag window after the grant has ended.

    A client that was frozen uses it on waking, so that window runs from its next packet.
    """
    tracks, now_ms = state.tracks, state.packet.arrival_ms
    if tracks.recent_grant_sub[actor] == 0 or tracks.grant_until_ms[actor] != 0:
        return
    if tracks.recent_grant_until_ms[actor] == 0:
        tracks.recent_grant_until_ms[actor] = now_ms + state.limits.lag_window_ms
    elif now_ms > tracks.recent_grant_until_ms[actor] + state.totals.stall_ms:
        tracks.recent_grant_sub[actor], tracks.recent_grant_until_ms[actor] = 0, 0


@kernel
def earn(state: State, actor: int, now_ms: int) -> None:
    """Bring the credit up to a time. Call it before anything changes the actor's own speed."""
    tracks = state.tracks
    now_ms = max(now_ms, tracks.earned_until_ms[actor])
    earned, excused = legal_travel_sub(state, actor, now_ms)
    tracks.earned_until_ms[actor] = now_ms
    credit_anchor(state, actor, excused, 0)
    forget_slows(state, actor, now_ms - window_ms(state))
    unused = _end_grants(state, actor, now_ms - state.totals.stall_ms)
    credit = tracks.credit_sub[actor] + earned + unused
    tracks.credit_sub[actor] = min(credit, allowance_sub(state, actor))
    overflow = credit - tracks.credit_sub[actor]
    add_slack(state, actor, overflow + excused - earned + excused // tuning.DRIFT_PARTS)


@kernel
def earn_pace(state: State, actor: int, elapsed_ms: int) -> None:
    """Earn pace for the time that a packet's stamp says has passed."""
    tracks = state.tracks
    settle_anchor_accounts(state, actor)  # it needs the lock and the lunge that are used up here
    locked_ms = min(elapsed_ms, tracks.lock_ms[actor])
    tracks.lock_ms[actor] -= locked_ms
    ceiling, free_ms_max = base_sub(state, actor), tuning.MOVE_INTERVAL_MS_MAX
    if has_trait(state, actor, Trait.EXACT):
        ceiling, free_ms_max = max(ceiling, tuning.EXACT_PACE_CM_MIN * SUB), window_ms(state)
    ceiling += _unseen_sub(state, actor)
    kept = min(tracks.pace_sub[actor], ceiling) if tracks.paced[actor] != 0 else ceiling
    free_ms = min(elapsed_ms - locked_ms, free_ms_max)
    earned = own_speed_sub_s(state, actor) * free_ms * tuning.PACE_PERCENT // 100_000
    tracks.pace_sub[actor] = kept + earned + tracks.lunge_cm[actor] * SUB
    tracks.lunge_cm[actor] = 0


@kernel
def _within_pace(state: State, actor: int, credit_sub: int) -> int:
    tracks = state.tracks
    if tracks.paced[actor] != 0:
        credit_sub = min(credit_sub, tracks.pace_sub[actor])
    return int(credit_sub + tracks.grant_sub[actor])


@kernel
def available_sub(state: State, actor: int) -> int:
    """How far the track may move now."""
    return _within_pace(state, actor, state.tracks.credit_sub[actor])


@kernel
def tolerated_sub(state: State, actor: int) -> int:
    """How far from the track a claim may be."""
    tracks = state.tracks
    slack = tracks.slack_sub[actor] + base_sub(state, actor) // 2
    return _within_pace(state, actor, tracks.credit_sub[actor] + slack)


@kernel
def spend(state: State, actor: int, distance_sub: int) -> None:
    """Pay for a walk of the track."""
    tracks, available = state.tracks, available_sub(state, actor)
    assert distance_sub <= max(0, available), "a walk is longer than its credit"
    count_distance(state, actor, distance_sub)
    tracks.stop_cost_sub[actor] = max(0, tracks.stop_cost_sub[actor] - distance_sub)
    own = available - tracks.grant_sub[actor]
    granted = clamp(distance_sub - own, 0, tracks.grant_sub[actor])
    tracks.grant_sub[actor] -= granted
    credit_anchor(state, actor, granted, granted)
    tracks.credit_sub[actor] -= distance_sub - granted
    if tracks.paced[actor] != 0:
        tracks.pace_sub[actor] -= distance_sub - granted


@kernel
def count_distance(state: State, actor: int, distance_sub: int) -> None:
    state.tracks.distance_sub[actor] += distance_sub


@kernel
def reset_credit(state: State, actor: int, credit_sub: int) -> None:
    """Start afresh, with the base's worth of pace and at most that much credit."""
    base = state.tracks.pace_sub[actor] = base_sub(state, actor)
    state.tracks.credit_sub[actor] = clamp(credit_sub, 0, base)


@kernel
def open_credit(state: State, actor: int, debt_cm: int) -> None:
    state.tracks.earned_until_ms[actor], state.tracks.paced[actor] = state.totals.now_ms, 1
    reset_credit(state, actor, (tuning.CLASSIC_BASE_CM - debt_cm) * SUB)


@kernel
def spend_until(state: State, actor: int, until_ms: int) -> None:
    """The time up to then has been spent as a platformer, so none of it may earn credit.

    An honest client runs on at once, and is left the slack to do so.
    """
    tracks, now_ms = state.tracks, state.totals.now_ms
    earn(state, actor, now_ms)
    tracks.earned_until_ms[actor] = max(tracks.earned_until_ms[actor], until_ms)
    reset_credit(state, actor, 0)
    ahead_sub = own_speed_sub_s(state, actor) * max(0, until_ms - now_ms) // 1000
    add_slack(state, actor, base_sub(state, actor) + ahead_sub)


@kernel
def set_paced(state: State, actor: int, paced: bool) -> None:
    state.tracks.paced[actor] = paced


@kernel
def set_trail(state: State, actor: int, trail_sub: int) -> None:
    state.tracks.trail_sub[actor] = trail_sub


@kernel
def set_stop_cost(state: State, actor: int, cost_sub: int) -> None:
    state.tracks.stop_cost_sub[actor] = cost_sub


@kernel
def clear_for_placement(state: State, actor: int) -> None:
    tracks = state.tracks
    tracks.stop_cost_sub[actor], tracks.lock_ms[actor], tracks.trail_sub[actor] = 0, 0, 0


@kernel
def restore_pace(state: State, actor: int) -> None:
    """After the anchor has moved: give back the pace that guesses wasted on the way."""
    tracks = state.tracks
    if not has_trait(state, actor, Trait.EXACT):
        tracks.pace_sub[actor] = max(tracks.pace_sub[actor], tracks.anchor_pace_sub[actor])


@kernel
def forgive(state: State, actor: int, distance_cm: int) -> None:
    """Hold no distance against the player that the validator's own guesses have wasted."""
    state.tracks.pace_sub[actor] += distance_cm * SUB
    add_slack(state, actor, distance_cm * SUB)


@kernel
def allow_lunge(state: State, actor: int, lock_ms: int, lunge_cm: int) -> None:
    tracks = state.tracks
    tracks.lock_ms[actor], tracks.lunge_cm[actor] = lock_ms, lunge_cm
    tracks.trail_sub[actor] += lunge_cm * SUB
    add_slack(state, actor, lunge_cm * SUB)


@kernel
def grant(state: State, actor: int, distance_cm: int, duration_ms: int) -> None:
    """Let a player cover extra distance soon. Its report may take the lag window to arrive."""
    tracks = state.tracks
    earn(state, actor, state.totals.now_ms)
    granted_sub = clamp(distance_cm, 0, tuning.GRANT_CM_MAX) * SUB
    if tracks.older_grant_until_ms[actor] == 0:  # so that a run of unused grants does not pile up
        tracks.older_grant_until_ms[actor] = tracks.grant_until_ms[actor]
        tracks.newer_grant_sub[actor] = 0
    tracks.newer_grant_sub[actor] += granted_sub
    tracks.grant_sub[actor] = min(tracks.grant_sub[actor] + granted_sub, tuning.GRANT_CM_MAX * SUB)
    tracks.recent_grant_sub[actor] = max(tracks.recent_grant_sub[actor], tracks.grant_sub[actor])
    tracks.recent_grant_until_ms[actor] = 0
    until_ms = state.totals.now_ms + duration_ms + state.limits.lag_window_ms
    tracks.grant_until_ms[actor] = max(tracks.grant_until_ms[actor], until_ms)
