"""Reading one tick for signs. It writes nothing of the world's."""

from ...kernel import I64, U8, kernel
from ...kernel.intmath import TURN, clamp
from ...sim.codes import (
    COMMAND_WIDTH,
    COORDINATE_CM_MAX,
    EVENT_WIDTH,
    CommandKind,
    EventKind,
    Func,
    Verdict,
)
from ...sim.commands import ARGUMENTS
from ...sim.state import State
from ...sim.tables import close_row, has_row, open_row
from ..tools.roster import FIRST_ARGUMENT
from .legs import LegKind, begin_leg, forget_way, measure_leg
from .signs import look_for_dash, look_for_lean, time_clock, time_lap
from .state import Lookout, Said, Sign, emit

_ACTOR, _ARRIVAL = 1, 2
_FUNC, _ROT, _X, _STAMP, _EXACT_X = (
    FIRST_ARGUMENT + ARGUMENTS[CommandKind.PACKET].index(name)
    for name in ("func", "rot", "x", "time_ms", "exact_x")
)
_GRANT_MS = FIRST_ARGUMENT + ARGUMENTS[CommandKind.GRANT].index("duration_ms")
_GRANT_MS_MAX = 600_000
_SETTLE_MS = 2_000  # on top of the time that the validator gives a change to reach its client
_STAMPS = 1 << 32
_ROT_STEPS = 72


@kernel
def _unsettle(lookout: Lookout, state: State, actor: int, duration_ms: int) -> None:
    """Measure no leg while the client may have another speed or place than the server's."""
    followed, limits = lookout.followed, state.limits
    reach_ms = limits.lag_window_ms + limits.ack_deadline_ms + state.totals.stall_ms
    until_ms = state.totals.now_ms + duration_ms + reach_ms + _SETTLE_MS
    open_row(followed.rows, actor)
    forget_way(lookout, actor)
    followed.unsettled_until_ms[actor] = max(followed.unsettled_until_ms[actor], until_ms)


@kernel
def _take_times(lookout: Lookout, arrival_ms: int, stamp_ms: int) -> None:
    followed, report = lookout.followed, lookout.report
    actor, known = report.actor, followed.arrival_ms[report.actor] != 0
    advance_ms = (stamp_ms % _STAMPS - followed.stamp_ms[actor] + _STAMPS // 2) % _STAMPS
    report.elapsed_ms = advance_ms - _STAMPS // 2
    report.waited_ms = arrival_ms - followed.arrival_ms[actor] if known else 0
    followed.stamp_ms[actor] += report.elapsed_ms
    followed.arrival_ms[actor] = arrival_ms


@kernel
def _take_point(lookout: Lookout, row: I64, at: int) -> None:
    report = lookout.report
    report.func = row[at + _FUNC]
    exact = report.func == Func.MOVE and row[at + _EXACT_X] >= 0 and row[at + _EXACT_X + 1] >= 0
    report.said = (
        Said.RUNS if exact else Said.HEADS_FOR if report.func == Func.MOVE else Said.STANDS
    )
    point = at + (_EXACT_X if exact else _X)
    report.x_cm = clamp(row[point], -COORDINATE_CM_MAX, COORDINATE_CM_MAX)
    report.y_cm = clamp(row[point + 1], -COORDINATE_CM_MAX, COORDINATE_CM_MAX)
    report.heading = (2 * (row[at + _ROT] % _ROT_STEPS) + 1) * TURN // (2 * _ROT_STEPS)


@kernel
def _measure(lookout: Lookout, state: State, accepted: bool) -> None:
    followed, report = lookout.followed, lookout.report
    actor = report.actor
    report.speed_sub_s = state.actors.speed_sub_s[actor]
    settled = followed.arrival_ms[actor] > followed.unsettled_until_ms[actor]
    counts = accepted and settled and state.actors.gates[actor] == 0
    time_clock(lookout)
    if counts:
        measure_leg(lookout)
    else:
        lookout.leg.kind = LegKind.NONE
    time_lap(lookout)
    look_for_dash(lookout)
    if accepted:
        look_for_lean(lookout, state)
    begin_leg(lookout)
    if not counts or report.func > Func.MOVE:  # a fight motion carries its player
        forget_way(lookout, actor)
    if accepted and report.func >= Func.SKILL:  # and a skill may go on doing so while it steers
        _unsettle(lookout, state, actor, 0)


@kernel
def _read_changes(lookout: Lookout, state: State, events: I64) -> None:
    for at in range(0, len(events), EVENT_WIDTH):
        if events[at] == EventKind.CHANGED:
            _unsettle(lookout, state, events[at + _ACTOR], 0)


@kernel
def _forget_client(lookout: Lookout, state: State, actor: int) -> None:
    close_row(lookout.followed.rows, actor)
    _unsettle(lookout, state, actor, 0)


@kernel
def _read_command(lookout: Lookout, state: State, commands: I64, index: int, verdict: int) -> None:
    at = index * COMMAND_WIDTH
    kind, actor = commands[at], commands[at + _ACTOR]
    lookout.report.actor = actor
    if kind == CommandKind.PACKET and has_row(state.tracks.rows, actor):
        open_row(lookout.followed.rows, actor)
        _take_times(lookout, commands[at + _ARRIVAL], commands[at + _STAMP])
        _take_point(lookout, commands, at)
        _measure(lookout, state, verdict == Verdict.ACCEPTED)
    elif kind == CommandKind.GRANT:
        _unsettle(lookout, state, actor, clamp(commands[at + _GRANT_MS], 0, _GRANT_MS_MAX))
    if kind == CommandKind.SPAWN or kind == CommandKind.RESUME:
        _forget_client(lookout, state, actor)
    if kind == CommandKind.SPAWN or kind == CommandKind.NAME:
        emit(lookout, Sign.IDENTITY, index, 0, 0)


@kernel
def read_tick(lookout: Lookout, state: State, commands: I64, verdicts: U8, events: I64) -> int:
    """Fill ``lookout.signs`` from a tick that the world has just taken, and return their count."""
    lookout.sign_count = 0
    _read_changes(lookout, state, events)
    for index in range(len(verdicts)):
        if verdicts[index] != Verdict.IGNORED:
            _read_command(lookout, state, commands, index, verdicts[index])
    for index in range(len(events) // EVENT_WIDTH):
        if events[index * EVENT_WIDTH] == EventKind.REFUSED:
            lookout.report.actor = events[index * EVENT_WIDTH + _ACTOR]
            emit(lookout, Sign.REFUSAL, index, 0, 0)
    return lookout.sign_count
