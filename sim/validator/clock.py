"""A client's clock, as its time stamps show it.

Only differences between stamps are read, so a clock's offset and the wrap of its 32 bits do not
matter. ``lateness`` is how much later than its quickest packet a client's latest one arrived: lag
raises it, and only a clock that runs fast can take it below zero. Stamps earn no credit, so they
decide what a refusal is called, never how far a player can go.
"""

from ...kernel import kernel
from ...kernel.intmath import clamp
from ..state import State
from . import tuning

_STAMPS = 1 << 32


@kernel
def window_ms(state: State) -> int:
    """The lag window, widened by the server's own recent stall."""
    return state.limits.lag_window_ms + state.totals.stall_ms


@kernel
def set_lagged(state: State, actor: int, lagged: bool) -> None:
    state.tracks.lagged[actor] = lagged


@kernel
def forget_lag(state: State, actor: int) -> None:
    state.tracks.lagged[actor], state.tracks.catch_up_ms[actor] = 0, 0


@kernel
def forget_gain(state: State, actor: int) -> None:
    """Take a fast clock's present reading as its baseline, so that one gain is refused once."""
    state.tracks.lateness_us[actor] = 0
    forget_lag(state, actor)


@kernel
def _stamp_advance_ms(state: State, actor: int, waited_ms: int) -> int:
    """How far the stamp has moved on. A clock that was set, not run, counts as keeping time."""
    tracks = state.tracks
    advance = (state.packet.stamp_ms - tracks.stamp_ms[actor]) % _STAMPS
    explicable = waited_ms + max(0, tracks.lateness_us[actor] // 1000) + tuning.GAIN_MS_MAX
    return advance if advance <= explicable else waited_ms


@kernel
def _note_lag(state: State, actor: int, waited_ms: int, gained_ms: int) -> None:
    """Notice a packet that is very late, or a run of packets that makes up for lost time."""
    tracks = state.tracks
    window = state.limits.lag_window_ms
    notable_ms = window * 3 // 4
    catch_up = tracks.catch_up_ms[actor] + max(0, gained_ms) - waited_ms // tuning.CATCH_UP_DECAY
    if gained_ms < 0:
        catch_up = window if -gained_ms > notable_ms else catch_up + gained_ms
    tracks.catch_up_ms[actor] = clamp(catch_up, 0, window)
    if catch_up > notable_ms and not runs_fast(state, actor):
        tracks.lagged[actor] = 1
    # A new clock's first gains may be the end of a stall, unless it goes on gaining.
    new = state.packet.arrival_ms - tracks.clock_since_ms[actor] <= 2 * tuning.BASELINE_MS
    if new and ahead_ms(state, actor) > tuning.FAST_MS_MIN:
        forget_lag(state, actor)


@kernel
def forget_clock(state: State, actor: int) -> None:
    """A new connection has a clock of its own."""
    state.tracks.has_stamp[actor], state.tracks.clock_since_ms[actor] = 0, state.totals.now_ms


@kernel
def predates_connection(state: State, actor: int) -> bool:
    """Whether the packet came on the connection that has just been replaced."""
    tracks = state.tracks
    return (
        tracks.has_stamp[actor] == 0 and 0 < state.packet.arrival_ms <= tracks.clock_since_ms[actor]
    )


@kernel
def read_stamp(state: State, actor: int) -> int:
    """Take in the packet's stamp. Returns the client's time since its previous packet, in ms."""
    tracks, packet = state.tracks, state.packet
    if tracks.has_stamp[actor] == 0:
        tracks.has_stamp[actor], tracks.stamp_ms[actor] = 1, packet.stamp_ms
        tracks.arrival_ms[actor] = tracks.clock_since_ms[actor] = packet.arrival_ms
        tracks.lateness_us[actor] = state.totals.stall_ms * 1000  # it may have waited unread
    waited_ms = max(0, packet.arrival_ms - tracks.arrival_ms[actor])
    elapsed_ms = _stamp_advance_ms(state, actor, waited_ms)
    tracks.stamp_ms[actor] = packet.stamp_ms
    tracks.arrival_ms[actor] += waited_ms

    drift_us = waited_ms * tuning.DRIFT_US_PER_MS
    lateness_us = tracks.lateness_us[actor] + (waited_ms - elapsed_ms) * 1000
    lateness_us -= clamp(lateness_us, -drift_us, drift_us)
    least_us = min(0, tracks.lateness_us[actor]) - tuning.GAIN_RATE_MAX * waited_ms * 1000
    lateness_us = max(lateness_us, least_us)
    if packet.arrival_ms - tracks.clock_since_ms[actor] <= tuning.BASELINE_MS:
        lateness_us = max(0, lateness_us)
    tracks.lateness_us[actor] = min(lateness_us, tuning.LATENESS_MS_MAX * 1000)
    _note_lag(state, actor, waited_ms, elapsed_ms - waited_ms)
    return elapsed_ms


@kernel
def ahead_ms(state: State, actor: int) -> int:
    """How much the client's clock has gained on the server's."""
    return max(0, -state.tracks.lateness_us[actor] // 1000)


@kernel
def ahead_ms_max(state: State) -> int:
    """The baseline may have been a window late, so only a larger gain proves a fast clock."""
    return max(window_ms(state), 2 * tuning.BASELINE_MS) + tuning.FAST_MS_MIN


@kernel
def runs_fast(state: State, actor: int) -> bool:
    return ahead_ms(state, actor) > state.limits.lag_window_ms // 2 + tuning.FAST_MS_MIN


@kernel
def packet_age_ms(state: State) -> int:
    """How long ago the packet was sent, if its stamp is on the server's clock; capped."""
    age_ms = (state.packet.arrival_ms - state.packet.stamp_ms) % _STAMPS
    return min(age_ms, tuning.CARRY_MS_MAX) if age_ms <= state.limits.lag_window_ms else 0
