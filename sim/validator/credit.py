"""Distance credit: how far a player's track may still move.

``credit`` is the guarantee. It is earned at the legal speed on the server's own clock, and never
exceeds the allowance: half of a base for what packets leave unsaid, plus the lag window's worth of
travel. The track moves only by spending it, so over any span of time

    distance <= allowance + legal speed * time + grants,

whatever a client sends. An honest client has earned every centimetre by the time it reports it,
and the allowance holds all that a delay within the window can pile up.

``slack`` is distance that an honest client can have covered without earning it: news of a slow came
after the deadline, an attack carried it, it used a grant late, or its crystal is quick. Slack never
moves the track. It only lets the track ``trail`` a claim, without a refusal, until credit has made
up the difference.

``pace`` is a further, smaller account, earned on the client's own time stamps. It adds nothing to
the guarantee, and only catches a crude cheat sooner. It is suspended while a change is in flight.
"""

from ...kernel import I64, kernel
from ...kernel.intmath import SUB, clamp
from ..codes import CHANGE_NUMBERS, Trait
from ..state import SLOWS_MAX, State

CLASSIC_BASE_CM = 1_200
"""A classic MOVE names a point up to a destination ahead, so the track can be this far out."""
CLASSIC_BASE_MS = 1_500
"""At high speeds the base is this long's travel instead."""
EXACT_BASE_CM = 100
EXACT_BASE_MS = 420
"""An exact client's base is one interval between its packets, a frame and a tick."""
SLACK_MS_MAX = 4_000
SLACK_CM_MIN = 1_800
"""Slack is at most this long's travel, or this far if that is more."""
_DRIFT_PARTS = 2_000
"""Slack grows by one part in this of the legal travel, for a crystal that is 500 ppm quick."""
_PACE_PERCENT = 101
"""So that pace which was lost, as when a clock is set back, returns to one who never rests."""
_EXACT_PACE_CM_MIN = 400
MOVE_INTERVAL_MS_MAX = 400
"""A client that moves sends at least this often, so a longer gap was spent standing."""
_EARN_MS_MAX = 1 << 24


@kernel
def has_trait(state: State, actor: int, trait: int) -> bool:
    return bool(state.tracks.traits[actor] & trait != 0)


@kernel
def window_ms(state: State) -> int:
    """The lag window, widened by the server's own recent stall."""
    return state.limits.lag_window_ms + state.totals.stall_ms


@kernel
def own_speed_sub_s(state: State, actor: int) -> int:
    """How fast the actor may move itself, once its client knows of every change."""
    return state.actors.speed_sub_s[actor] if state.actors.gates[actor] == 0 else 0


@kernel
def peak_speed_sub_s(state: State, actor: int) -> int:
    """The highest legal speed within the lag window. Slows are kept fastest first."""
    tracks = state.tracks
    before = tracks.slow_from_sub_s[actor * SLOWS_MAX] if tracks.slows[actor] > 0 else 0
    return max(before, own_speed_sub_s(state, actor))


@kernel
def base_sub(state: State, actor: int) -> int:
    speed = peak_speed_sub_s(state, actor)
    if has_trait(state, actor, Trait.EXACT):
        return max(EXACT_BASE_CM * SUB, speed * EXACT_BASE_MS // 1000)
    return max(CLASSIC_BASE_CM * SUB, speed * CLASSIC_BASE_MS // 1000)


@kernel
def allowance_sub(state: State, actor: int) -> int:
    """The most credit that can be held. The other half of the base is only ever tolerated."""
    return base_sub(state, actor) // 2 + peak_speed_sub_s(state, actor) * window_ms(state) // 1000


@kernel
def _drop_slow(state: State, actor: int, index: int) -> None:
    tracks = state.tracks
    tracks.slows[actor] -= 1
    last = actor * SLOWS_MAX + tracks.slows[actor]
    for at in range(actor * SLOWS_MAX + index, last):
        tracks.slow_from_sub_s[at] = tracks.slow_from_sub_s[at + 1]
        tracks.slow_number[at] = tracks.slow_number[at + 1]
        tracks.slow_until_ms[at] = tracks.slow_until_ms[at + 1]
        tracks.slow_excused_ms[at] = tracks.slow_excused_ms[at + 1]
    tracks.slow_from_sub_s[last], tracks.slow_number[last] = 0, 0
    tracks.slow_until_ms[last], tracks.slow_excused_ms[last] = 0, 0


@kernel
def _travel_sub(state: State, actor: int, to_ms: int, slow_ends_ms: I64) -> int:
    """The integral of the speed since the last earning, with each slow counted from its end."""
    tracks = state.tracks
    speed, from_ms = own_speed_sub_s(state, actor), tracks.earned_until_ms[actor]
    total = 0
    for at in range(actor * SLOWS_MAX, actor * SLOWS_MAX + tracks.slows[actor]):
        until_ms = min(slow_ends_ms[at], to_ms)
        if until_ms > from_ms:
            total += max(speed, tracks.slow_from_sub_s[at]) * (until_ms - from_ms)
            from_ms = until_ms
    return (total + speed * min(to_ms - from_ms, _EARN_MS_MAX)) // 1000


@kernel
def slack_sub_max(state: State, actor: int) -> int:
    travel_ms = SLACK_MS_MAX + state.totals.stall_ms
    return max(SLACK_CM_MIN * SUB, peak_speed_sub_s(state, actor) * travel_ms // 1000)


@kernel
def _unseen_sub(state: State, actor: int) -> int:
    """How far an honest client may be from its track before any more time has passed."""
    return int(state.tracks.trail_sub[actor] + state.tracks.jump_sub[actor])


@kernel
def add_slack(state: State, actor: int, distance_sub: int) -> None:
    """Slack beyond the trail is kept only while the credit is short of the allowance."""
    tracks = state.tracks
    most = slack_sub_max(state, actor) + tracks.jump_sub[actor]
    useful = _unseen_sub(state, actor) + allowance_sub(state, actor) - tracks.credit_sub[actor]
    kept = tracks.slack_sub[actor]
    tracks.slack_sub[actor] = clamp(min(kept + distance_sub, max(kept, most)), 0, max(0, useful))


@kernel
def _end_grants(state: State, actor: int, now_ms: int) -> int:
    """Return what is left of grants that are over. Credit was spent first, so this pays it back."""
    tracks, left = state.tracks, 0
    if 0 < tracks.grant_until_ms[actor] < now_ms:
        left = int(tracks.grant_sub[actor])
        tracks.grant_until_ms[actor] = tracks.older_until_ms[actor] = 0
    elif 0 < tracks.older_until_ms[actor] < now_ms:
        left = max(0, int(tracks.grant_sub[actor] - tracks.newer_grant_sub[actor]))
        tracks.older_until_ms[actor] = 0
    tracks.grant_sub[actor] -= left
    tracks.pace_sub[actor] += left
    return left


@kernel
def age_jump(state: State, actor: int) -> None:
    """A granted jump is tolerated even if a trail has used up the grant, or the grant has ended.

    A client that was frozen jumps on waking, so the time runs from its next packet.
    """
    tracks, now_ms = state.tracks, state.packet.arrival_ms
    if tracks.jump_sub[actor] == 0 or tracks.grant_until_ms[actor] != 0:
        return
    if tracks.jump_until_ms[actor] == 0:
        tracks.jump_until_ms[actor] = now_ms + state.limits.lag_window_ms
    elif now_ms > tracks.jump_until_ms[actor] + state.totals.stall_ms:
        tracks.jump_sub[actor], tracks.jump_until_ms[actor] = 0, 0


@kernel
def earn(state: State, actor: int, now_ms: int) -> None:
    """Bring the credit up to a time. Call it before anything changes the actor's own speed."""
    tracks = state.tracks
    now_ms = max(now_ms, tracks.earned_until_ms[actor])
    earned = _travel_sub(state, actor, now_ms, tracks.slow_until_ms)
    excused = _travel_sub(state, actor, now_ms, tracks.slow_excused_ms)
    tracks.earned_until_ms[actor] = now_ms
    tracks.anchor_credit_sub[actor] += excused
    forgotten_ms = now_ms - window_ms(state)
    while tracks.slows[actor] > 0 and tracks.slow_until_ms[actor * SLOWS_MAX] < forgotten_ms:
        _drop_slow(state, actor, 0)
    unused = _end_grants(state, actor, now_ms - state.totals.stall_ms)
    credit = tracks.credit_sub[actor] + earned + unused
    tracks.credit_sub[actor] = min(credit, allowance_sub(state, actor))
    spilt = credit - tracks.credit_sub[actor]
    add_slack(state, actor, spilt + excused - earned + excused // _DRIFT_PARTS)


@kernel
def note_slow(state: State, actor: int, from_sub_s: int, grace_ms: int, excuse_ms: int) -> None:
    """Until the latest change is acknowledged, an old speed earns credit, and later slack."""
    tracks = state.tracks
    first = actor * SLOWS_MAX
    until_ms = tracks.earned_until_ms[actor] + grace_ms
    excused_ms = max(until_ms, tracks.earned_until_ms[actor] + excuse_ms)
    while tracks.slows[actor] > 0:
        last = first + tracks.slows[actor] - 1
        if tracks.slow_from_sub_s[last] > from_sub_s and tracks.slows[actor] < SLOWS_MAX:
            break
        from_sub_s = max(from_sub_s, tracks.slow_from_sub_s[last])
        until_ms = max(until_ms, tracks.slow_until_ms[last])
        excused_ms = max(excused_ms, tracks.slow_excused_ms[last])
        _drop_slow(state, actor, last - first)
    at = first + tracks.slows[actor]
    tracks.slows[actor] += 1
    tracks.slow_from_sub_s[at], tracks.slow_number[at] = from_sub_s, tracks.change_number[actor]
    tracks.slow_until_ms[at], tracks.slow_excused_ms[at] = until_ms, excused_ms


@kernel
def is_acked(state: State, actor: int, number: int) -> bool:
    tracks = state.tracks
    return bool((tracks.change_number[actor] - number) % CHANGE_NUMBERS >= tracks.unacked[actor])


@kernel
def end_acked_graces(state: State, actor: int) -> None:
    tracks = state.tracks
    for at in range(actor * SLOWS_MAX, actor * SLOWS_MAX + tracks.slows[actor]):
        if is_acked(state, actor, tracks.slow_number[at]):
            now_ms = tracks.earned_until_ms[actor]
            tracks.slow_until_ms[at] = min(tracks.slow_until_ms[at], now_ms)
            tracks.slow_excused_ms[at] = min(tracks.slow_excused_ms[at], now_ms)


@kernel
def earn_pace(state: State, actor: int, elapsed_ms: int) -> None:
    """Earn pace for the time that a packet's stamp says has passed."""
    tracks = state.tracks
    locked_ms = min(elapsed_ms, tracks.lock_ms[actor])
    tracks.lock_ms[actor] -= locked_ms
    ceiling, free_ms_max = base_sub(state, actor), MOVE_INTERVAL_MS_MAX
    if has_trait(state, actor, Trait.EXACT):
        ceiling, free_ms_max = max(ceiling, _EXACT_PACE_CM_MIN * SUB), window_ms(state)
    ceiling += _unseen_sub(state, actor)
    kept = min(tracks.pace_sub[actor], ceiling) if tracks.paced[actor] != 0 else ceiling
    free_ms = min(elapsed_ms - locked_ms, free_ms_max)
    earned = own_speed_sub_s(state, actor) * free_ms * _PACE_PERCENT // 100_000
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
    """Pay for a walk of the track, which must not be longer than what is available."""
    tracks = state.tracks
    tracks.distance_sub[actor] += distance_sub
    tracks.stop_cost_sub[actor] = max(0, tracks.stop_cost_sub[actor] - distance_sub)
    own = available_sub(state, actor) - tracks.grant_sub[actor]
    granted = clamp(distance_sub - own, 0, tracks.grant_sub[actor])
    tracks.grant_sub[actor] -= granted
    tracks.anchor_credit_sub[actor] += granted
    tracks.anchor_pace_sub[actor] += granted
    tracks.credit_sub[actor] -= distance_sub - granted
    if tracks.paced[actor] != 0:
        tracks.pace_sub[actor] -= distance_sub - granted
