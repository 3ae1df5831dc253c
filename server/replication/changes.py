"""When each actor last changed in a way that those who see it must be told of."""

from ...kernel import I64, U16, kernel, unchecked_kernel
from ...sim.state import State, position_cm, to_cm
from ...sim.tables import Table

REGION_BITS = 16
"""An actor that crosses into another cube of 65,536 cm has its status sent again, so that a wire
may leave the upper bits of a position out of other updates."""


class Changes(Table):
    """By actor id. A row is live if its actor was in the world after the latest tick."""

    any_tick: I64
    """The latest tick on which anything about it changed, its removal included."""
    status_tick: I64
    region: I64
    goal_tick: I64
    goal: I64
    fight_tick: I64
    fight: U16


@unchecked_kernel
def _note_goal(state: State, changes: Changes, actor: int) -> None:
    actors = state.actors
    goal = (actors.goal_x_cm[actor] << 32) + 2 * actors.goal_y_cm[actor] + actors.has_goal[actor]
    if goal != changes.goal[actor]:
        changes.goal[actor], changes.goal_tick[actor] = goal, state.totals.tick


@unchecked_kernel
def is_restated(state: State, actor: int) -> bool:
    """Whether this tick changed more than its motion, as a gate or a teleport does."""
    marks, tick = state.marks, state.totals.tick
    return bool(marks.status_tick[actor] == tick or marks.looks_tick[actor] == tick)


@unchecked_kernel
def _note_actor(state: State, changes: Changes, actor: int) -> None:
    tick = state.totals.tick
    (x, y), z = position_cm(state, actor), to_cm(state.actors.z_sub[actor])
    region = x >> REGION_BITS | y >> REGION_BITS << 16 | z >> REGION_BITS << 32
    if is_restated(state, actor) or region != changes.region[actor]:
        changes.region[actor] = region
        changes.status_tick[actor] = changes.any_tick[actor] = tick
    elif state.marks.motion_tick[actor] == tick or changes.fight_tick[actor] == tick:
        changes.any_tick[actor] = tick


@kernel
def note_changes(state: State, changes: Changes) -> None:
    """Call it once after every tick."""
    rows = state.actors.rows
    for actor in range(max(rows.top, changes.rows.top)):
        if rows.live[actor] != 0:
            _note_goal(state, changes, actor)
            _note_actor(state, changes, actor)
        elif changes.rows.live[actor] != 0:
            changes.any_tick[actor] = changes.status_tick[actor] = state.totals.tick
        changes.rows.live[actor] = rows.live[actor]
    changes.rows.top = rows.top
