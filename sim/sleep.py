"""Letting time pass in a world in which nothing else would.

In a still world, a step with no commands changes only the clock. ``Clock`` moves that alone,
by any number of ticks at once. Whatever the step does unbidden must be named in ``is_still``.
"""

import math

import numpy as np

from ..kernel.intmath import SUB_BITS
from .codes import Kind
from .platformer.platforms import FOR_EVER
from .state import State
from .status.chart import CHART_TICK_MASK
from .status.gates import GATE_COUNT
from .world import World


def _is_stranded(state: State, actor: int) -> bool:
    """It has a destination but no speed, and its route has nothing left to plan or to note."""
    actors, routes = state.actors, state.routes
    if actors.speed_sub_s[actor] != 0 or not actors.has_goal[actor]:
        return False
    dx = int(actors.goal_x_cm[actor]) - (int(actors.x_sub[actor]) >> SUB_BITS)
    dy = int(actors.goal_y_cm[actor]) - (int(actors.y_sub[actor]) >> SUB_BITS)
    left_cm = math.isqrt(dx * dx + dy * dy) + 1  # no kernel, which a tick would have to compile
    is_settled = routes.queue[actor] == 0 and routes.leg_left_cm[actor] == left_cm
    return bool(is_settled or not routes.rows.live[actor])


def is_still(world: World) -> bool:
    """Ask after a step that had no commands and no events.

    Brains think only near a player, and a platform's place follows from the clock.
    """
    state = world.state
    actors, platforms, top = state.actors, state.platforms, state.actors.rows.top
    live, free = actors.rows.live[:top] != 0, actors.gates[:top] == 0
    under_way = actors.has_goal[:top] | state.routes.rows.live[:top]
    movers = np.flatnonzero((under_way != 0) & free & live)
    busy = (
        (actors.kind[:top] == Kind.PLAYER)
        | (state.bodies.rows.live[:top] != 0)
        | ((state.guards.is_chasing[:top] != 0) & free)
        | (actors.chart_tick[:top] == world.tick & CHART_TICK_MASK)
    )
    return not (
        np.any(busy & live)
        or np.any(actors.gate_ticks[: top * GATE_COUNT] > 0)
        or np.any((platforms.rows.live != 0) & (platforms.until_beat != FOR_EVER))
        or state.searches.rows.top
        or len(world.waiting)
        or not all(_is_stranded(state, int(actor)) for actor in movers)
    )


class Clock:
    """A still world's time. A server moves hundreds of these in each tick."""

    __slots__ = ("_now_ms", "_tick")

    def __init__(self, world: World) -> None:
        self._tick, self._now_ms = map(world.state.totals.view_of, ("tick", "now_ms"))

    def sleep(self, ticks: int, now_ms: int) -> None:
        """Take the world through some ticks, of which the last is at ``now_ms``."""
        self._tick[0] += ticks
        if now_ms > self._now_ms[0]:
            self._now_ms[0] = now_ms
