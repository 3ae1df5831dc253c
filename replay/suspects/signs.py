"""The four measurements: laps, a clock's gain, positions in walls, and dashes after silences."""

from ...kernel import kernel
from ...kernel.intmath import SUB, TURN, clamp, length, toward
from ...maps.query.blocking import point_blocked
from ...maps.terrain import Terrain
from ...sim.codes import DESTINATION_CM_MAX
from ...sim.state import State
from .legs import SILENCE_MS, LegKind, has_moved
from .state import Lookout, Report, Said, Sign, emit, legal_sub

_LAP_MS = 5_000
_RUNNING_PERCENT_MIN, _RUNNING_PERCENT_MAX = 90, 160  # a leg outside these is a turn or a jump
_FRAME_MS = 35  # a run's first and last stamps may leave out one frame
_DOUBT_MS_MAX = 100  # a leg may look slow, and the next one fast, by a stamp this late
_CLOCK_WINDOW_MS = 10_000
_WALL_DEPTH_CM = 5  # rounding puts a client no deeper in a wall
_PROBE_STEP_CM = 25
_LEAD_CM_MAX = DESTINATION_CM_MAX + 100  # and the open ground behind a runner who meets a wall
_FAR_CLICK_CM_MIN = DESTINATION_CM_MAX - 100
_HEADING_ERROR = TURN // 144  # half of a packet's five degrees
_DASH_MS = 1_000
_DASH_CM_MIN, _DASH_TRAVEL_MS_MIN = 200, 300


@kernel
def _add_to_lap(lookout: Lookout, gain_sub: int) -> None:
    followed, actor, elapsed_ms = lookout.followed, lookout.report.actor, lookout.leg.elapsed_ms
    followed.lap_ms[actor] += elapsed_ms
    followed.lap_gain_sub[actor] += gain_sub
    followed.lap_legal_sub[actor] += legal_sub(lookout.report, elapsed_ms)
    if followed.lap_ms[actor] >= _LAP_MS:
        gain_cm, legal_cm = (
            followed.lap_gain_sub[actor] // SUB,
            followed.lap_legal_sub[actor] // SUB,
        )
        emit(lookout, Sign.LAP, gain_cm, legal_cm, followed.lap_ms[actor])
        followed.lap_ms[actor], followed.lap_gain_sub[actor] = 0, 0
        followed.lap_legal_sub[actor] = 0


@kernel
def time_lap(lookout: Lookout) -> None:
    """Add up the legs that were run at about full speed. The errors of adjoining ones cancel."""
    followed, report, leg = lookout.followed, lookout.report, lookout.leg
    actor, legal = report.actor, legal_sub(report, leg.elapsed_ms)
    doubt_ms, followed.doubt_ms[actor] = followed.doubt_ms[actor], _FRAME_MS
    if leg.kind == LegKind.NONE or leg.kind == LegKind.LEAP or legal == 0:
        return
    percent, gain_sub = 100 * leg.distance_sub // legal, leg.distance_sub - legal
    if not _RUNNING_PERCENT_MIN <= percent <= _RUNNING_PERCENT_MAX:
        if followed.said[actor] == Said.RUNS and report.said == Said.RUNS:
            lost_ms = -gain_sub * 1000 // report.speed_sub_s
            followed.doubt_ms[actor] = clamp(lost_ms, _FRAME_MS, _DOUBT_MS_MAX)
    elif leg.kind == LegKind.STEADY:
        _add_to_lap(lookout, gain_sub)
    else:
        _add_to_lap(lookout, gain_sub - legal_sub(report, doubt_ms) - SUB * (doubt_ms > 0))
        followed.doubt_ms[actor] = 0 if report.said == Said.RUNS else _FRAME_MS


@kernel
def time_clock(lookout: Lookout) -> None:
    """Compare the quickest packets of two windows. Lag only ever makes a clock look slow."""
    followed, actor = lookout.followed, lookout.report.actor
    now_ms = followed.arrival_ms[actor]
    offset_ms, opens = followed.stamp_ms[actor] - now_ms, now_ms >= followed.window_until_ms[actor]
    if opens:
        if followed.earlier_at_ms[actor] != 0:
            gain_ms = followed.best_offset_ms[actor] - followed.earlier_offset_ms[actor]
            span_ms = followed.best_at_ms[actor] - followed.earlier_at_ms[actor]
            emit(lookout, Sign.CLOCK, gain_ms, span_ms, span_ms)
        followed.earlier_offset_ms[actor] = followed.best_offset_ms[actor]
        followed.earlier_at_ms[actor] = followed.best_at_ms[actor]
        followed.window_until_ms[actor] = now_ms + _CLOCK_WINDOW_MS
    if opens or offset_ms >= followed.best_offset_ms[actor]:
        followed.best_offset_ms[actor], followed.best_at_ms[actor] = offset_ms, now_ms


@kernel
def _deep_in_wall(terrain: Terrain, x_cm: int, y_cm: int) -> bool:
    if not point_blocked(terrain, x_cm, y_cm):
        return False
    for dx in (-_WALL_DEPTH_CM, _WALL_DEPTH_CM):
        for dy in (-_WALL_DEPTH_CM, _WALL_DEPTH_CM):
            if not point_blocked(terrain, x_cm + dx, y_cm + dy):
                return False
    return True


@kernel
def _runs_in_wall(report: Report, terrain: Terrain) -> bool:
    """Whether every place from which a runner could have named its destination is in a wall.

    One that slides along a wall aims into it, by as much as its rounded heading can hide.
    """
    for back_cm in range(0, _LEAD_CM_MAX + 1, _PROBE_STEP_CM):
        for aside in (-_HEADING_ERROR, 0, _HEADING_ERROR):
            behind = (report.heading + TURN // 2 + aside) % TURN
            x_cm, y_cm = toward(report.x_cm, report.y_cm, behind, back_cm)
            if not _deep_in_wall(terrain, x_cm, y_cm):
                return False
    return True


@kernel
def _is_far_click(report: Report, state: State) -> bool:
    """Its runner keeps the heading of the click while it slides, so that says nothing of where."""
    x_cm, y_cm = state.tracks.x_cm[report.actor], state.tracks.y_cm[report.actor]
    return length(report.x_cm - x_cm, report.y_cm - y_cm) >= _FAR_CLICK_CM_MIN


@kernel
def look_for_lean(lookout: Lookout, state: State) -> None:
    report, terrain = lookout.report, state.terrain
    if report.said == Said.HEADS_FOR:
        straight = report.heading == lookout.followed.heading[report.actor]
        steers = lookout.leg.kind == LegKind.STEADY and straight
        leans = steers and not _is_far_click(report, state) and _runs_in_wall(report, terrain)
    else:
        leans = has_moved(lookout) and _deep_in_wall(terrain, report.x_cm, report.y_cm)
    if leans:
        emit(lookout, Sign.LEAN, 1, 1, 0)


@kernel
def look_for_dash(lookout: Lookout) -> None:
    """An honest stall ends in a burst too, but one whose stamps account for its distance."""
    followed, report, leg = lookout.followed, lookout.report, lookout.leg
    actor = report.actor
    if report.waited_ms >= SILENCE_MS:
        followed.silence_ms[actor], followed.dash_gain_sub[actor] = report.waited_ms, 0
        followed.dash_until_ms[actor] = followed.arrival_ms[actor] + _DASH_MS
    if leg.kind == LegKind.NONE or followed.arrival_ms[actor] > followed.dash_until_ms[actor]:
        return
    gain_sub = leg.distance_sub - legal_sub(report, max(leg.elapsed_ms, leg.waited_ms))
    followed.dash_gain_sub[actor] = total_sub = max(0, followed.dash_gain_sub[actor] + gain_sub)
    if total_sub >= max(_DASH_CM_MIN * SUB, legal_sub(report, _DASH_TRAVEL_MS_MIN)):
        emit(lookout, Sign.DASH, total_sub // SUB, 1, followed.silence_ms[actor])
        followed.dash_until_ms[actor] = 0
