"""The anchor: the last point at which a player is known to have been, by a claim or a placement.

Between claims a classic client's track is a guess, and what guesses waste is gone from its credit
and its pace. The anchor has those two accounts over again, charged only for the straight line from
each claim to the next. They never move the track; they only say what could be honest.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB, clamp, length
from ..codes import Func
from ..collision.spots import touches_obstacle
from ..state import State
from . import tuning
from .speeds import allowance_sub, base_sub, peak_speed_sub_s


@kernel
def from_anchor_cm(state: State, actor: int, x_cm: int, y_cm: int) -> int:
    return length(x_cm - state.tracks.anchor_x_cm[actor], y_cm - state.tracks.anchor_y_cm[actor])


@kernel
def anchor_at_track(state: State, actor: int, pushed: bool) -> None:
    """Start afresh, after the server has put the track somewhere."""
    tracks = state.tracks
    tracks.anchor_x_cm[actor], tracks.anchor_y_cm[actor] = tracks.x_cm[actor], tracks.y_cm[actor]
    tracks.anchor_credit_sub[actor] = tracks.credit_sub[actor]
    tracks.anchor_pace_sub[actor] = base_sub(state, actor)
    tracks.anchor_pushed[actor], tracks.off_course[actor] = pushed, 0
    tracks.held_back_sub[actor], tracks.lost_since_ms[actor] = 0, 0
    tracks.lunged_sub[actor] = 0


@kernel
def credit_anchor(state: State, actor: int, credit_sub: int, pace_sub: int) -> None:
    state.tracks.anchor_credit_sub[actor] += credit_sub
    state.tracks.anchor_pace_sub[actor] += pace_sub


@kernel
def _lunge_excess_sub(state: State, actor: int) -> int:
    """A slow does not shorten a lunge, so a fighter may honestly keep up to its running speed."""
    lost_sub_s = max(0, state.actors.run_sub_s[actor] - peak_speed_sub_s(state, actor))
    lost_sub = lost_sub_s * state.packet.elapsed_ms // 1000
    return int(min(lost_sub, state.tracks.lunge_cm[actor] * SUB))


@kernel
def settle_anchor_accounts(state: State, actor: int) -> None:
    """Bring the anchor's credit and pace up to the packet being judged."""
    tracks = state.tracks
    unlocked_ms = state.packet.elapsed_ms - tracks.lock_ms[actor]
    running_ms = clamp(unlocked_ms, 0, tuning.MOVE_INTERVAL_MS_MAX)
    earned = peak_speed_sub_s(state, actor) * running_ms // 1000 + tracks.lunge_cm[actor] * SUB
    excess = _lunge_excess_sub(state, actor)
    credit_anchor(state, actor, excess, earned)
    if state.limits.differences.lunges_lead:
        tracks.lunged_sub[actor] += excess
    covered = from_anchor_cm(state, actor, tracks.x_cm[actor], tracks.y_cm[actor]) * SUB
    if tracks.paced[actor] == 0:
        least = covered + tracks.trail_sub[actor] + base_sub(state, actor)
        tracks.anchor_pace_sub[actor] = max(tracks.anchor_pace_sub[actor], least)
    ran = tracks.named_func[actor] == Func.MOVE
    if not ran or state.actors.gates[actor] != 0:
        most = allowance_sub(state, actor) + (covered if ran else 0)  # standing banks nothing
        tracks.anchor_credit_sub[actor] = min(tracks.anchor_credit_sub[actor], most)


@kernel
def anchor_reach_cm(state: State, actor: int) -> int:
    """How far from its anchor an honest client can be."""
    tracks = state.tracks
    reach = tracks.anchor_credit_sub[actor] + tracks.slack_sub[actor] + base_sub(state, actor) // 2
    if tracks.paced[actor] != 0:
        reach = min(reach, tracks.anchor_pace_sub[actor])
    return int((reach + tracks.grant_sub[actor]) // SUB)


@kernel
def move_anchor(state: State, actor: int, x_cm: int, y_cm: int) -> None:
    """Take an accepted claim for the anchor. Its accounts are never worse than the track's own."""
    tracks, base = state.tracks, base_sub(state, actor)
    cost, trail = from_anchor_cm(state, actor, x_cm, y_cm) * SUB, tracks.trail_sub[actor]
    credit = max(tracks.anchor_credit_sub[actor] - cost, tracks.credit_sub[actor] - trail)
    tracks.anchor_credit_sub[actor] = min(credit, allowance_sub(state, actor))
    pace = tracks.pace_sub[actor] - trail if tracks.paced[actor] != 0 else base
    tracks.anchor_pace_sub[actor] = clamp(
        tracks.anchor_pace_sub[actor] - cost, min(pace, base), base
    )
    tracks.anchor_x_cm[actor], tracks.anchor_y_cm[actor] = x_cm, y_cm
    if tracks.anchor_pushed[actor] != 0 and not touches_obstacle(state, actor, x_cm, y_cm):
        tracks.anchor_pushed[actor] = 0
    tracks.off_course[actor], tracks.held_back_sub[actor] = trail > 0, 0
    tracks.lunged_sub[actor] = min(tracks.lunged_sub[actor], trail)
    if trail <= tuning.FOUND_CM * SUB:
        tracks.lost_since_ms[actor] = 0


@kernel
def mark_off_course(state: State, actor: int) -> None:
    state.tracks.off_course[actor] = 1


@kernel
def set_held_back(state: State, actor: int, distance_sub: int) -> None:
    state.tracks.held_back_sub[actor] = distance_sub


@kernel
def note_appeal(state: State, actor: int, lost: bool) -> None:
    """An appeal was upheld. ``lost`` is whether the track knows no way to its client."""
    tracks = state.tracks
    tracks.lost_since_ms[actor] = (tracks.lost_since_ms[actor] or state.totals.now_ms) * lost
    tracks.held_back_sub[actor], tracks.off_course[actor] = 0, 1
