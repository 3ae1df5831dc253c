"""What the server can do to an actor: spawn, remove, teleport, knock back, resync."""

from ..kernel import I64, kernel
from ..kernel.intmath import SUB
from ..maps.query.blocking import nearest_free
from .codes import NAME_BYTES_MAX, Cause, EventKind, Verdict
from .collision.cliffs import until_cliff
from .collision.obstacles import terrain_for
from .collision.solids import remove_solid
from .collision.spots import free_spot, out_of_gap, stand_off
from .collision.sweep import sweep
from .npc.brains import forget_brain
from .records import SPENT_MS_MAX, note_record
from .state import State, emit, mark_status, position_cm, to_sub
from .status.changes import announce_join, catch_up_track, place
from .status.chart import CHART_TICK_MASK
from .status.choices import choose
from .status.gates import BLOCKS_PUSH, Gate
from .status.updates import allow_for_slow, before_change, has_client, raise_gate
from .tables import close_row, open_row
from .validator.client import open_client, set_traits
from .validator.clock import forget_clock
from .validator.credit import earn, open_credit, spend_until
from .walking.classic import halt, put, stand_clear
from .walking.motion import DEFAULT_RUN_SUB_S, DEFAULT_WALK_SUB_S

Point = tuple[int, int]

LANDING_RADIUS_CM = 5_000
"""A spawn or teleport onto a blocked spot goes to the nearest free one within this, or fails."""
KNOCK_BACK_CM_MAX = 10_000
_SYNCING = int(Gate.SYNCING)


@kernel
def _landing(state: State, actor: int, point: Point, may_shift: bool) -> tuple[bool, int, int]:
    """The nearest free spot. Where there is no room beside a solid, it is inside."""
    terrain = terrain_for(state, actor)
    found, x_cm, y_cm = nearest_free(terrain, point[0], point[1], LANDING_RADIUS_CM)
    if found and may_shift:
        _, x_cm, y_cm = free_spot(state, actor, x_cm, y_cm, LANDING_RADIUS_CM)
        x_cm, y_cm = out_of_gap(state, actor, x_cm, y_cm)
    x_cm, y_cm = stand_off(state, actor, x_cm, y_cm)
    return found, x_cm, y_cm


@kernel
def spawn(state: State, actor: int, kind: int, point: Point, for_client: bool) -> bool:
    """A player that returns to a solid's place stays inside, so that logging in moves nobody."""
    actors = state.actors
    open_row(actors.rows, actor)
    actors.kind[actor] = kind
    found, x_cm, y_cm = _landing(state, actor, point, not for_client)
    if not found:
        close_row(actors.rows, actor)
        return False
    state.totals.spawned += 1
    actors.serial[actor] = state.totals.spawned
    actors.chart_tick[actor] = state.totals.tick & CHART_TICK_MASK
    actors.run_sub_s[actor], actors.walk_sub_s[actor] = DEFAULT_RUN_SUB_S, DEFAULT_WALK_SUB_S
    actors.speed_percent[actor], actors.speed_sub_s[actor] = 100, DEFAULT_RUN_SUB_S
    put(state, actor, to_sub(x_cm), to_sub(y_cm))
    state.marks.looks_tick[actor] = state.totals.tick
    emit(state, EventKind.SPAWNED, actor, x_cm, y_cm)
    return True


@kernel
def attach_client(state: State, actor: int, traits: int, debt_cm: int, last_number: int) -> None:
    """Give a new actor a track. A returning player brings the debt and the numbering it had."""
    open_client(state, actor, traits)
    open_credit(state, actor, debt_cm)
    announce_join(state, actor, last_number)


@kernel
def restore(state: State, actor: int, chosen: int, spent_ms: int) -> None:
    """Give a returning player the parts of its record that no other command can."""
    choose(state, actor, chosen)
    if spent_ms >= 0:
        spend_until(state, actor, state.totals.now_ms + min(spent_ms, SPENT_MS_MAX))


@kernel
def remove(state: State, actor: int) -> None:
    x_cm, y_cm = position_cm(state, actor)
    at = emit(state, EventKind.REMOVED, actor, x_cm, y_cm)
    if has_client(state, actor):
        earn(state, actor, state.totals.now_ms)
        note_record(state, actor)
        state.events[at] = state.records.debt_cm[actor]
    remove_solid(state, actor)
    forget_brain(state, actor)
    close_row(state.exemptions.rows, actor)
    close_row(state.bodies.rows, actor)
    close_row(state.pilots.rows, actor)
    close_row(state.tracks.rows, actor)
    close_row(state.names.rows, actor)
    close_row(state.looks.rows, actor)
    close_row(state.sights.rows, actor)
    close_row(state.actors.rows, actor)


@kernel
def set_name(state: State, actor: int, words: I64, first: int) -> None:
    """Take a name from little-endian words of a command."""
    open_row(state.names.rows, actor)
    for at in range(NAME_BYTES_MAX):
        state.names.text[actor * NAME_BYTES_MAX + at] = words[first + at // 8] >> at % 8 * 8 & 255
    state.marks.looks_tick[actor] = state.totals.tick


@kernel
def set_race(state: State, actor: int, race: int) -> None:
    state.actors.race[actor] = race
    state.marks.looks_tick[actor] = state.totals.tick


@kernel
def stop_at_position(state: State, actor: int) -> None:
    """Before the server moves an actor: stop it, and have a player pay for the way so far."""
    halt(state, actor)
    if has_client(state, actor):
        earn(state, actor, state.totals.now_ms)
        catch_up_track(state, actor)


@kernel
def resync(state: State, actor: int, cause: int) -> None:
    """Stop a player and tell its client where it is. This is no correction."""
    stop_at_position(state, actor)
    stand_clear(state, actor)
    place(state, actor, cause)


@kernel
def resume(state: State, actor: int, traits: int) -> None:
    """Hand a player to a new connection, with its gates and no fresh credit."""
    resync(state, actor, Cause.JOIN)
    set_traits(state, actor, traits)
    forget_clock(state, actor)


@kernel
def teleport(state: State, actor: int, x_cm: int, y_cm: int) -> int:
    found, x_cm, y_cm = _landing(state, actor, (x_cm, y_cm), True)
    if not found:
        return Verdict.IGNORED
    stop_at_position(state, actor)
    put(state, actor, to_sub(x_cm), to_sub(y_cm))
    mark_status(state, actor)
    if has_client(state, actor):
        place(state, actor, Cause.TELEPORT)
    return Verdict.ACCEPTED


@kernel
def knock_back(state: State, actor: int, dx_cm: int, dy_cm: int, syncing_ticks: int) -> int:
    """Sweep an actor at once, in a straight line, and gate it while its client slides there."""
    actors = state.actors
    if actors.gates[actor] & BLOCKS_PUSH != 0 or max(abs(dx_cm), abs(dy_cm)) > KNOCK_BACK_CM_MAX:
        return Verdict.IGNORED
    before_sub_s = before_change(state, actor)
    stop_at_position(state, actor)
    start = (actors.x_sub[actor], actors.y_sub[actor])
    x_sub, y_sub, _ = sweep(state, actor, start, (dx_cm * SUB, dy_cm * SUB), 0)
    if state.limits.differences.cliffs_stop_pushes:
        delta = until_cliff(terrain_for(state, actor), start, (x_sub - start[0], y_sub - start[1]))
        x_sub, y_sub, _ = sweep(state, actor, start, delta, 0)
    put(state, actor, x_sub, y_sub)
    stand_clear(state, actor)
    if syncing_ticks > 0:
        raise_gate(state, actor, _SYNCING, syncing_ticks)
    mark_status(state, actor)
    if has_client(state, actor):
        place(state, actor, Cause.PUSH)
        allow_for_slow(state, actor, before_sub_s)
    return Verdict.ACCEPTED
