"""Judging one input from a client.

The server runs the input itself, so what the client predicts never moves anything; it only shows
whether the client must be corrected. Each beat is run once, no later than the grace after its time
and no sooner than the lead before it. So over any span of time, whatever a client sends,

    steps <= ticks in the span + grace + lead.
"""

from ...kernel import I64, kernel
from ...kernel.intmath import SUB, clamp, isqrt
from ..codes import CHANGE_NUMBERS, COORDINATE_CM_MAX, Cause, Func, Verdict
from ..collision.obstacles import terrain_for
from ..state import State, to_cm
from ..status.changes import acknowledge, place
from ..tables import has_row
from ..validator.clock import set_lagged
from ..validator.refusals import report_refusal, send_correction
from .body import Button, Footing
from .contacts import is_closed, terrain_under
from .driving import coast, load_body, run_beat, show, store_body
from .physics import reach_cm
from .platforms import route_is_near
from .settings import STICK_FULL
from .timing import apply_known_changes, beat_at, grace_beats
from .vectors import Vector, dot, minus

_BEAT_MAX = 1 << 48
_COORDINATE_SUB_MAX = COORDINATE_CM_MAX * SUB - 1


@kernel
def _refuse(state: State, actor: int, rule: int, measured: int, limit: int) -> int:
    """Report a broken rule, and send the client the true state."""
    state.packet.measured, state.packet.limit = measured, limit
    lagged = state.tracks.lagged[actor] != 0 and Verdict.TOO_FAST <= rule <= Verdict.GATED
    reason = Verdict.LAG.value if lagged else rule
    report_refusal(state, actor, reason, rule)
    if state.limits.enforce != 0:
        send_correction(state, actor, reason)
    return reason


@kernel
def _judge_stamp(state: State, actor: int, beat: int, unknown: int) -> int:
    """Whether an input's beat is one that can be run."""
    pilots, hz, lead = state.pilots, state.limits.tick_hz, state.mover.tuning.lead_ticks
    ahead = beat - beat_at(state, state.packet.arrival_ms)
    repeated = pilots.input_beat[actor] + 1 - beat
    if ahead <= lead:
        pilots.input_beat[actor] = max(pilots.input_beat[actor], beat)
        if beat > state.bodies.beat[actor]:
            return Verdict.ACCEPTED.value
    late = ahead <= lead and repeated <= 0
    if late and -ahead >= grace_beats(state):
        set_lagged(state, actor, True)
    since_placed = (
        state.tracks.change_number[actor] - pilots.placed_number[actor]
    ) % CHANGE_NUMBERS
    if pilots.placing[actor] != 0 and (late or since_placed < unknown):
        if late and state.limits.differences.dropped_inputs_excuse != 0:
            pilots.excused[actor] = 1  # its client will run it again from the placement
        return Verdict.STALE.value
    if late:
        return _refuse(
            state, actor, Verdict.LAG, -ahead * 1000 // hz, grace_beats(state) * 1000 // hz
        )
    if ahead > lead:
        return _refuse(state, actor, Verdict.CLOCK, ahead * 1000 // hz, lead * 1000 // hz)
    return _refuse(state, actor, Verdict.CLOCK, repeated * 1000 // hz, 0)


@kernel
def _near_new_platform(state: State) -> bool:
    """Whether a platform here came or went too lately for the client to be sure to know."""
    platforms, body = state.platforms, state.mover.body
    x_cm, y_cm, within_cm = to_cm(body.x_sub), to_cm(body.y_sub), reach_cm(state.mover)
    for platform in range(platforms.rows.top):
        recent = body.beat <= platforms.told_beat[platform] + grace_beats(state)
        recent = recent and platforms.rows.live[platform] != 0
        if recent and route_is_near(platforms, platform, x_cm, y_cm, within_cm):
            return True
    return False


@kernel
def _adopt(state: State, actor: int, claim: Vector) -> None:
    """When only observing, go on from the claim, so that one fault gives one report."""
    body, terrain = state.mover.body, terrain_for(state, actor)
    if not is_closed(state.mover, terrain, claim[0], claim[1]):
        load_body(state, actor)
        body.x_sub, body.y_sub, body.footing, body.unsettled = claim[0], claim[1], Footing.AIR, 1
        body.z_sub = max(claim[2], terrain_under(terrain, claim[0], claim[1])[2])
        store_body(state, actor, True)
        show(state, actor, (0, 0, 0))


@kernel
def _judge_claim(state: State, actor: int, claim: Vector, flags: int) -> int:
    """Compare a prediction with the step that has just been run."""
    mover, body, pilots = state.mover, state.mover.body, state.pilots
    x, y, z = minus(claim, (body.x_sub, body.y_sub, body.z_sub))
    error = (clamp(x, -(1 << 30), 1 << 30), clamp(y, -(1 << 30), 1 << 30), min(abs(z), 1 << 30))
    error_sub = isqrt(dot(error, error))
    allowed_sub = 0 if flags & Button.EXACT.value else mover.tuning.tolerance_sub
    if error_sub <= allowed_sub // 2:
        set_lagged(state, actor, False)
        if error_sub == 0:
            pilots.excused[actor] = mover.bumped
        return Verdict.ACCEPTED.value
    excused = pilots.excused[actor] != 0 or flags & Button.BUMPED.value != 0
    pilots.excused[actor] = 0
    if excused or error_sub <= allowed_sub or _near_new_platform(state):
        place(state, actor, Cause.STOP)  # drift, or a change in flight: no violation
        return Verdict.ACCEPTED.value
    rule = Verdict.BLOCKED.value if mover.hit != 0 else Verdict.TOO_FAST.value
    if body.gates != 0 or body.beat < body.held_until:
        rule = Verdict.GATED.value
    reason = _refuse(state, actor, rule, (error_sub + SUB - 1) // SUB, allowed_sub // SUB)
    if state.limits.enforce == 0:
        _adopt(state, actor, claim)
    return reason


@kernel
def _coordinate(value: int) -> int:
    return clamp(value, -_COORDINATE_SUB_MAX, _COORDINATE_SUB_MAX)


@kernel
def stick_part(value: int) -> int:
    return clamp(value, -STICK_FULL, STICK_FULL)


@kernel
def judge_input(state: State, actor: int, row: I64, at: int) -> int:
    """Run an INPUT command, and return the verdict."""
    pilots, packet = state.pilots, state.packet
    assert has_row(pilots.rows, actor), "no client steers this body"
    beat, flags, ack = clamp(row[at], 0, _BEAT_MAX), row[at + 3], row[at + 4] % CHANGE_NUMBERS
    claim = _coordinate(row[at + 5]), _coordinate(row[at + 6]), _coordinate(row[at + 7])
    packet.func, packet.x_cm, packet.y_cm = Func.WAIT, to_cm(claim[0]), to_cm(claim[1])
    latest = state.tracks.change_number[actor]
    if not acknowledge(state, actor, ack):
        if pilots.placing[actor] != 0:
            return Verdict.STALE.value
        return _refuse(state, actor, Verdict.BAD_ACK, ack, latest)
    if state.tracks.awaits_join[actor] != 0 and pilots.placing[actor] != 0:
        return Verdict.STALE.value  # it was meant for the body that a warp left behind
    unknown = (latest - ack) % CHANGE_NUMBERS
    verdict = _judge_stamp(state, actor, beat, unknown)
    if verdict != Verdict.ACCEPTED:
        return verdict
    coast(state, actor, beat - 1)
    apply_known_changes(state, actor, unknown, beat)
    jump = flags & Button.JUMP.value != 0
    run_beat(state, actor, stick_part(row[at + 1]), stick_part(row[at + 2]), jump)
    if pilots.placing[actor] != 0:
        return Verdict.ACCEPTED.value
    if unknown > (latest - pilots.known_number[actor]) % CHANGE_NUMBERS:
        set_lagged(state, actor, True)  # an overdue change, which may never have reached it
    return _judge_claim(state, actor, claim, flags)
