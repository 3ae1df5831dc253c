"""Brains: monsters that wander, actors that follow another, and guards.

Brains think five times a second, and only near a player: elsewhere their state stands still.
A brain only ever sets a destination. The sweep does the moving, and gates apply as to any actor.
"""

import numpy as np

from ...kernel import kernel
from ...kernel.intmath import TURN, toward
from ..codes import Kind, Temper, Verdict
from ..collision.obstacles import way_clear
from ..sights import can_follow
from ..state import State, Watch, position_cm
from ..tables import close_row, has_row, open_row
from ..walking.classic import set_goal
from .chasing import claim_place, close_in, hold_place, start_chase
from .following import has_target, keep_up
from .guarding import index_prey, keep_guard
from .places import forget_claims
from .routes import is_walking
from .thinking import (
    DISTANCE,
    HEADING,
    PAUSE,
    THINKS_PER_S,
    WHETHER,
    choose,
    drop_if_idle,
    pause,
    rest,
    travel_ms,
)

WANDER_ODDS = 7
WANDER_CM = (300, 700)
CALM_PAUSE_MS = (3_000, 5_000)
AGGRESSIVE_PAUSE_MS = (1_000, 3_000)

_SECTOR_CM = 3_200
_SECTOR_REACH = 2  # so a player wakes all within 6,400 cm, and none beyond 9,600 along an axis
_SECTORS = 128  # a side; the map is wrapped onto them, which at worst wakes a far monster


def make_watch() -> Watch:
    cells = _SECTORS * _SECTORS
    return Watch(occupied=np.zeros(cells, np.int32), watched=np.zeros(cells, np.int32))


@kernel
def set_temper(state: State, actor: int, temper: int) -> int:
    if not Temper.STILL <= temper <= Temper.AGGRESSIVE:
        return Verdict.IGNORED
    open_row(state.brains.rows, actor)
    state.brains.temper[actor] = temper
    drop_if_idle(state, actor)
    return Verdict.ACCEPTED


@kernel
def forget_brain(state: State, actor: int) -> None:
    close_row(state.brains.rows, actor)
    close_row(state.routes.rows, actor)
    close_row(state.chases.rows, actor)
    close_row(state.guards.rows, actor)


@kernel
def _wander(state: State, actor: int) -> None:
    aggressive = state.brains.temper[actor] == Temper.AGGRESSIVE
    shortest_ms, longest_ms = AGGRESSIVE_PAUSE_MS if aggressive else CALM_PAUSE_MS
    pause_ms = choose(state, actor, PAUSE, shortest_ms, longest_ms)
    if choose(state, actor, WHETHER, 1, WANDER_ODDS) == 1:
        heading = choose(state, actor, HEADING, 0, 359) * TURN // 360
        distance_cm = choose(state, actor, DISTANCE, WANDER_CM[0], WANDER_CM[1])
        x, y = position_cm(state, actor)
        to_x, to_y = toward(x, y, heading, distance_cm)
        if way_clear(state, actor, x, y, to_x, to_y):
            set_goal(state, actor, to_x, to_y)
            rest(state, actor, travel_ms(state, actor, distance_cm))
            return
    pause(state, actor, pause_ms)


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
def _follows_player(state: State, actor: int) -> bool:
    target = state.brains.target[actor]
    return bool(has_row(state.actors.rows, target) and state.actors.kind[target] == Kind.PLAYER)


@kernel
def _is_awake(state: State, actor: int) -> bool:
    """Near a player, or following one however far it has gone."""
    x, y = position_cm(state, actor)
    if state.watch.watched[_sector(x // _SECTOR_CM, y // _SECTOR_CM)] == state.watch.round:
        return True
    return _follows_player(state, actor)


@kernel
def _keep_guards(state: State) -> None:
    """A guard that is chasing stays awake, so that it goes home when its player has left."""
    guards = state.guards
    index_prey(state)
    for actor in range(guards.rows.top):
        if guards.rows.live[actor] == 0 or state.actors.gates[actor] != 0:
            continue
        if guards.is_chasing[actor] != 0 or _is_awake(state, actor):
            keep_guard(state, actor)


@kernel
def _has_turn(state: State, actor: int, phase: int) -> bool:
    """Players' chasers are spread over the ticks of a round, with each player's in one tick."""
    if state.actors.gates[actor] != 0:
        return False
    target = state.brains.target[actor]
    if state.actors.kind[target] == Kind.PLAYER and state.chases.has_place[actor] != 0:
        is_due = target % (state.limits.tick_hz // THINKS_PER_S) == phase
    else:
        is_due = phase == 0 and _is_awake(state, actor)
    return is_due and has_target(state, actor) and can_follow(state, actor, target)


@kernel
def _claim_for_others(state: State, phase: int, count: int) -> None:
    """For the followers that are awake, other than the first ``count`` in ``crowd.turns``."""
    turns, next_turn = state.crowd.turns, 0
    forget_claims(state)
    for actor in range(state.brains.rows.top):
        if next_turn < count and turns[next_turn] == actor:
            next_turn += 1
        elif state.brains.target[actor] != 0 and (
            _is_awake(state, actor) if phase == 0 else _follows_player(state, actor)
        ):
            claim_place(state, actor)


@kernel
def _steer_chasers(state: State, phase: int) -> None:
    turns, count = state.crowd.turns, 0
    for actor in range(state.chases.rows.top):
        if state.chases.rows.live[actor] != 0 and _has_turn(state, actor, phase):
            turns[count], count = actor, count + 1
    if count > 0:
        _claim_for_others(state, phase, count)
    for at in range(count):
        hold_place(state, turns[at])
    for at in range(count):
        if state.chases.rows.live[turns[at]] != 0:
            close_in(state, turns[at])


@kernel
def _think_for(state: State, actor: int) -> None:
    brains = state.brains
    if is_walking(state, actor):
        return
    has_routes = state.limits.differences.routes
    if brains.target[actor] != 0 and (
        start_chase(state, actor) if has_routes else keep_up(state, actor)
    ):
        return
    idle = state.actors.has_goal[actor] == 0 and state.totals.tick >= brains.think_tick[actor]
    if idle and brains.temper[actor] != Temper.STILL:
        _wander(state, actor)


@kernel
def _think_round(state: State) -> None:
    actors, brains = state.actors, state.brains
    anybody = _watch_around_players(state)
    if state.guards.rows.top != 0:
        _keep_guards(state)
    for actor in range(brains.rows.top if anybody else 0):
        if brains.rows.live[actor] != 0 and actors.gates[actor] == 0 and _is_awake(state, actor):
            _think_for(state, actor)


@kernel
def think(state: State) -> None:
    """Let the brains that are awake choose where to go, if this tick is one of their rounds."""
    if state.brains.rows.top + state.guards.rows.top == 0:
        return
    phase = state.totals.tick % (state.limits.tick_hz // THINKS_PER_S)
    if phase == 0:
        _think_round(state)
    if state.chases.rows.top != 0:
        _steer_chasers(state, phase)
