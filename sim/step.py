"""One tick: time passes, gates end, commands apply in order, brains think, and actors move."""

from ..kernel import I64, U8, kernel
from ..kernel.intmath import mix32
from .codes import Verdict
from .collision.solids import index_solids, settle_solids
from .dispatch import apply_command
from .npc.brains import think
from .npc.routes import plan_routes
from .platformer.driving import is_platformer, step_platformer
from .platformer.orders import forget_platforms
from .state import State
from .status.chart import drive_chart, observe_classic
from .status.updates import count_down_gates, release_player
from .validator.budget import open_tick_budget
from .validator.waiting import WAITS
from .walking.classic import plan_classic, prefetch_step, step_classic

STALL_MS_MAX = 60_000
"""The most that a stall of the server can widen the lag window by."""
_LOOK_AHEAD = 6


@kernel
def _pass_time(state: State, now_ms: int) -> None:
    """Packets wait unread while the server stalls, so its stall widens the lag window."""
    totals = state.totals
    tick_ms = 1000 // state.limits.tick_hz
    now_ms = max(now_ms, totals.now_ms)
    overrun_ms = min(now_ms - totals.now_ms - tick_ms, STALL_MS_MAX) if totals.tick > 0 else 0
    if now_ms > totals.stall_until_ms:
        totals.stall_ms = 0
    if overrun_ms > max(tick_ms, totals.stall_ms // 2):
        totals.stall_ms = max(totals.stall_ms, overrun_ms)
        totals.stall_until_ms = now_ms + state.limits.lag_window_ms + state.limits.ack_deadline_ms
    open_tick_budget(state, tick_ms + max(0, overrun_ms))
    totals.tick += 1
    totals.now_ms = now_ms
    totals.spawned_before_tick = totals.spawned


@kernel
def _end_gates(state: State) -> None:
    gates = state.actors.gates
    for actor in range(state.actors.rows.top):
        if gates[actor] != 0:
            count_down_gates(state, actor)


@kernel
def _apply_commands(state: State, commands: I64, verdicts: U8) -> None:
    totals, state.waiting_count = state.totals, 0
    for index in range(len(verdicts)):
        verdict = apply_command(state, commands, index)
        verdicts[index] = verdict
        if verdict == WAITS:
            state.waiting_count += 1
        elif verdict != Verdict.ACCEPTED:
            totals.verdict_digest = mix32(totals.verdict_digest + state.packet.index * 16 + verdict)


@kernel
def _move_actors(state: State) -> None:
    top = state.actors.rows.top
    following = plan_classic(state, 0)
    for actor in range(top):
        # The next actor's square root and divisions then run beside this one's sweep.
        stride, following = following, plan_classic(state, min(actor + 1, top - 1))
        if actor + _LOOK_AHEAD < top:
            prefetch_step(state, actor + _LOOK_AHEAD)
        if is_platformer(state, actor):
            step_platformer(state, actor)
        else:
            release_player(state, actor)
            step_classic(state, actor, stride)
            drive_chart(state, actor, observe_classic(state, actor))
    forget_platforms(state)


@kernel
def step(state: State, commands: I64, verdicts: U8, now_ms: int) -> None:
    """Advance one tick, filling ``verdicts`` (one per command) and ``state.events``."""
    state.event_count = 0
    if state.solid_index.stale != 0:  # after a restore
        index_solids(state)
    _pass_time(state, now_ms)
    _end_gates(state)
    _apply_commands(state, commands, verdicts)
    settle_solids(state)
    think(state)
    plan_routes(state)
    _move_actors(state)
