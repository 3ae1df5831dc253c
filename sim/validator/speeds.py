"""A player's legal speed, and the base and allowance that follow from it.

After a slow or a gate, the old speed stays legal until the client can have received the change.
"""

from ...kernel import I64, kernel
from ...kernel.intmath import SUB
from ..codes import Trait
from ..state import State
from . import tuning
from .client import has_trait, is_acked
from .clock import window_ms
from .tables import SLOWS_MAX

_EARN_MS_MAX = 1 << 24  # keeps the products in _travel_sub within 64 bits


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
def unreported_sub(state: State, actor: int) -> int:
    """How far a client can run in one send interval."""
    return peak_speed_sub_s(state, actor) * tuning.MOVE_INTERVAL_MS_MAX // 1000


@kernel
def base_sub(state: State, actor: int) -> int:
    speed = peak_speed_sub_s(state, actor)
    if has_trait(state, actor, Trait.EXACT):
        return max(tuning.EXACT_BASE_CM * SUB, speed * tuning.EXACT_BASE_MS // 1000)
    return max(tuning.CLASSIC_BASE_CM * SUB, speed * tuning.CLASSIC_BASE_MS // 1000)


@kernel
def allowance_sub(state: State, actor: int) -> int:
    """The most credit that can be held. The other half of the base is only ever tolerated."""
    return base_sub(state, actor) // 2 + peak_speed_sub_s(state, actor) * window_ms(state) // 1000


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
def legal_travel_sub(state: State, actor: int, to_ms: int) -> tuple[int, int]:
    """The distance that earns credit, and the longer one that an honest client may have run."""
    earned = _travel_sub(state, actor, to_ms, state.tracks.slow_until_ms)
    return earned, _travel_sub(state, actor, to_ms, state.tracks.slow_excused_ms)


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
def note_slow(state: State, actor: int, from_sub_s: int, grace_ms: int, excuse_ms: int) -> None:
    """Until the latest change is acknowledged, an old speed earns credit, and later slack."""
    tracks = state.tracks
    assert tracks.earned_until_ms[actor] >= state.totals.now_ms, "earn before a change of speed"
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
def end_acked_graces(state: State, actor: int) -> None:
    tracks = state.tracks
    for at in range(actor * SLOWS_MAX, actor * SLOWS_MAX + tracks.slows[actor]):
        if is_acked(state, actor, tracks.slow_number[at]):
            now_ms = tracks.earned_until_ms[actor]
            tracks.slow_until_ms[at] = min(tracks.slow_until_ms[at], now_ms)
            tracks.slow_excused_ms[at] = min(tracks.slow_excused_ms[at], now_ms)


@kernel
def forget_slows(state: State, actor: int, before_ms: int) -> None:
    tracks = state.tracks
    while tracks.slows[actor] > 0 and tracks.slow_until_ms[actor * SLOWS_MAX] < before_ms:
        _drop_slow(state, actor, 0)
