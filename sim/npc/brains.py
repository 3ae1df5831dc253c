"""Brains: monsters that wander, and actors that follow another.

Brains think five times a second, and only near a player: elsewhere their state stands still.
A random choice is a hash of the seed, the actor's serial and the tick: no generator is shared.
A brain only ever sets a destination. The sweep does the moving, and gates apply as to any actor.
"""

import numpy as np

from ...kernel import kernel
from ...kernel.intmath import TURN, heading_of, length, mix32, toward
from ..codes import FOLLOW_CM_MAX, Kind, Temper, Verdict
from ..collision.obstacles import way_clear
from ..state import State, Watch, position_cm
from ..tables import close_row, has_row, open_row
from ..validator.search import CELLS_MAX, find_way
from ..walking.classic import halt, set_goal

THINKS_PER_S = 5
WANDER_ODDS = 7
WANDER_CM = (300, 700)
CALM_PAUSE_MS = (3_000, 5_000)
AGGRESSIVE_PAUSE_MS = (1_000, 3_000)
REST_MS = (1_000, 3_000)
SEARCHES_PER_ROUND_MAX = 4
"""Path searches in one round. Further followers head straight on, and try again later."""

_SECTOR_CM = 3_200
_SECTOR_REACH = 2  # so a player wakes all within 6,400 cm, and none beyond 9,600 along an axis
_SECTORS = 128  # a side; the map is wrapped onto them, which at worst wakes a far monster
_SEARCH_STEP_CM = 100
_RETRY_MS = 2_000
_FANNING = TURN // 8  # followers come to rest within this angle of their line of approach

# Each random choice within one round hashes a different number.
_PAUSE, _WHETHER, _HEADING, _DISTANCE = range(4)


def make_watch() -> Watch:
    cells = _SECTORS * _SECTORS
    return Watch(occupied=np.zeros(cells, np.int32), watched=np.zeros(cells, np.int32))


@kernel
def _random(state: State, actor: int, use: int, low: int, high: int) -> int:
    """A number from ``low`` to ``high``, both included."""
    own = mix32(mix32(state.limits.seed + use * 0x9E3779B9) + state.actors.serial[actor])
    return low + mix32(own + mix32(state.totals.tick)) % (high - low + 1)


@kernel
def _pause(state: State, actor: int, duration_ms: int) -> None:
    state.brains.think_tick[actor] = state.totals.tick + duration_ms * state.limits.tick_hz // 1000


@kernel
def _travel_ms(state: State, actor: int, distance_cm: int) -> int:
    return int(distance_cm * 256_000 // max(state.actors.speed_sub_s[actor], 256))


@kernel
def _drop_if_idle(state: State, actor: int) -> None:
    if state.brains.temper[actor] == Temper.STILL and state.brains.target[actor] == 0:
        close_row(state.brains.rows, actor)


@kernel
def set_temper(state: State, actor: int, temper: int) -> int:
    if not Temper.STILL <= temper <= Temper.AGGRESSIVE:
        return Verdict.IGNORED
    open_row(state.brains.rows, actor)
    state.brains.temper[actor] = temper
    _drop_if_idle(state, actor)
    return Verdict.ACCEPTED


@kernel
def follow(state: State, actor: int, target: int, far_cm: int, near_cm: int) -> int:
    """Start to follow a target or, if it is 0, stop."""
    brains = state.brains
    known = target != actor and has_row(state.actors.rows, target)
    if target != 0 and not (known and 0 <= near_cm <= far_cm <= FOLLOW_CM_MAX):
        return Verdict.IGNORED
    open_row(brains.rows, actor)
    if brains.closing_in[actor] != 0:
        halt(state, actor)
    brains.target[actor], brains.target_serial[actor] = target, state.actors.serial[target]
    brains.far_cm[actor], brains.near_cm[actor] = (far_cm, near_cm) if known else (0, 0)
    brains.closing_in[actor], brains.think_tick[actor] = 0, 0
    _drop_if_idle(state, actor)
    return Verdict.ACCEPTED


@kernel
def _wander(state: State, actor: int) -> None:
    aggressive = state.brains.temper[actor] == Temper.AGGRESSIVE
    shortest_ms, longest_ms = AGGRESSIVE_PAUSE_MS if aggressive else CALM_PAUSE_MS
    pause_ms = _random(state, actor, _PAUSE, shortest_ms, longest_ms)
    if _random(state, actor, _WHETHER, 1, WANDER_ODDS) == 1:
        heading = _random(state, actor, _HEADING, 0, 359) * TURN // 360
        distance_cm = _random(state, actor, _DISTANCE, WANDER_CM[0], WANDER_CM[1])
        x, y = position_cm(state, actor)
        to_x, to_y = toward(x, y, heading, distance_cm)
        if way_clear(state, actor, x, y, to_x, to_y):
            set_goal(state, actor, to_x, to_y)
            pause_ms = _random(state, actor, _PAUSE, REST_MS[0], REST_MS[1])
            pause_ms += _travel_ms(state, actor, distance_cm)
    _pause(state, actor, pause_ms)


@kernel
def _place_beside(state: State, actor: int, target: int) -> tuple[int, int]:
    """Where a follower aims: on its own side of the target, and within sight of it."""
    x, y = position_cm(state, actor)
    target_x, target_y = position_cm(state, target)
    # The choice is by serial alone, so that a follower does not zigzag from round to round.
    own, near_cm = mix32(state.actors.serial[actor]), state.brains.near_cm[actor]
    distance_cm = near_cm * 3 // 8 + own % (near_cm * 5 // 8 + 1)
    heading = heading_of(x - target_x, y - target_y) + (own >> 16) % (2 * _FANNING) - _FANNING
    to_x, to_y = toward(target_x, target_y, heading, distance_cm)
    if way_clear(state, actor, target_x, target_y, to_x, to_y):
        return to_x, to_y
    return target_x, target_y


@kernel
def _head_for(state: State, actor: int, to_x: int, to_y: int) -> None:
    """Go straight for a point or, if something is in the way, for the first corner of a path."""
    search = state.search
    x, y = position_cm(state, actor)
    if state.watch.searches < SEARCHES_PER_ROUND_MAX and not way_clear(
        state, actor, x, y, to_x, to_y
    ):
        state.watch.searches += 1
        search.start_x_cm, search.start_y_cm = x, y
        search.goal_x_cm, search.goal_y_cm = to_x, to_y
        search.length_cm_max, search.cells_max = 1 << 30, CELLS_MAX
        find_way(state, actor, _SEARCH_STEP_CM)
        if search.path_size < 2:
            _pause(state, actor, _RETRY_MS)
            return
        to_x, to_y = search.path_x_cm[1], search.path_y_cm[1]
        _pause(state, actor, min(_travel_ms(state, actor, length(to_x - x, to_y - y)), _RETRY_MS))
    actors = state.actors
    if actors.has_goal[actor] == 0 or (actors.goal_x_cm[actor], actors.goal_y_cm[actor]) != (
        to_x,
        to_y,
    ):
        set_goal(state, actor, to_x, to_y)


@kernel
def _keep_up(state: State, actor: int) -> bool:
    """One round for a follower. Returns whether it is busy following."""
    brains, target = state.brains, state.brains.target[actor]
    if (
        not has_row(state.actors.rows, target)
        or state.actors.serial[target] != brains.target_serial[actor]
    ):
        follow(state, actor, 0, 0, 0)
        return True
    x, y = position_cm(state, actor)
    target_x, target_y = position_cm(state, target)
    apart_cm = length(target_x - x, target_y - y)
    if brains.closing_in[actor] == 0 and apart_cm > brains.far_cm[actor]:
        brains.closing_in[actor], brains.think_tick[actor] = 1, 0
    if brains.closing_in[actor] == 0:
        return False
    if apart_cm <= brains.near_cm[actor]:
        brains.closing_in[actor] = 0
        _pause(state, actor, _random(state, actor, _PAUSE, REST_MS[0], REST_MS[1]))
    elif state.totals.tick >= brains.think_tick[actor]:
        to_x, to_y = _place_beside(state, actor, target)
        _head_for(state, actor, to_x, to_y)
    return True


@kernel
def _sector(column: int, row: int) -> int:
    return row % _SECTORS * _SECTORS + column % _SECTORS


@kernel
def _watch_around_players(state: State) -> bool:
    """Mark the sectors near players with this round's number. False if there is no player."""
    actors, watch = state.actors, state.watch
    watch.round, watch.searches = watch.round + 1, 0
    anybody = False
    for actor in range(actors.rows.top):
        if actors.kind[actor] != Kind.PLAYER or actors.rows.live[actor] == 0:
            continue
        anybody = True
        x, y = position_cm(state, actor)
        column, row = x // _SECTOR_CM, y // _SECTOR_CM
        if watch.occupied[_sector(column, row)] != watch.round:
            watch.occupied[_sector(column, row)] = watch.round
            for near_row in range(row - _SECTOR_REACH, row + _SECTOR_REACH + 1):
                for near_column in range(column - _SECTOR_REACH, column + _SECTOR_REACH + 1):
                    watch.watched[_sector(near_column, near_row)] = watch.round
    return anybody


@kernel
def _is_awake(state: State, actor: int) -> bool:
    """Near a player, or following one however far it has gone."""
    x, y = position_cm(state, actor)
    if state.watch.watched[_sector(x // _SECTOR_CM, y // _SECTOR_CM)] == state.watch.round:
        return True
    target = state.brains.target[actor]
    return bool(has_row(state.actors.rows, target) and state.actors.kind[target] == Kind.PLAYER)


@kernel
def think(state: State) -> None:
    """Let the brains that are awake choose where to go, if this tick is one of their rounds."""
    actors, brains = state.actors, state.brains
    if brains.rows.top == 0 or state.totals.tick % (state.limits.tick_hz // THINKS_PER_S) != 0:
        return
    if not _watch_around_players(state):
        return
    for actor in range(brains.rows.top):
        if brains.rows.live[actor] == 0 or actors.gates[actor] != 0 or not _is_awake(state, actor):
            continue
        if brains.target[actor] != 0 and _keep_up(state, actor):
            continue
        idle = actors.has_goal[actor] == 0 and state.totals.tick >= brains.think_tick[actor]
        if idle and brains.temper[actor] != Temper.STILL:
            _wander(state, actor)
