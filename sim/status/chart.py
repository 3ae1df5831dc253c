"""The actors' own chart: what each is doing, as a state machine stepped from a table.

A movement model calls ``drive_chart`` once a tick for each of its actors, with what it observed.
The chart follows movement and never steers it. The numbers of its leaves are hashed and saved, so
a new one goes at the end; ``ground.idle`` is 0, which keeps an unused row all zeros.
"""

import enum

import numpy as np

from ...kernel import inlined_kernel, kernel
from ...machines import Spec, compile_table
from ..state import State
from .gates import GATE_COUNT, Gate


class Observed(enum.IntEnum):
    """What a movement model saw an actor do in one tick: the chart's events, gates aside."""

    STAND = 0
    WALK = 1
    RUN = 2
    SLIDE = 3
    """Down a slope too steep to stand on."""
    RISE = 4
    FALL = 5


_GATES = [gate.name.lower() for gate in Gate]

ACTOR_CHART = Spec(
    "actor",
    {
        "ground": {"states": {"idle": {}, "walk": {}, "run": {}, "slide": {}}},
        "air": {"states": {"up": {}, "down": {}}},
        "gated": {"states": {name: {} for name in _GATES}},
    },
    on={
        "stand": "ground.idle",
        "walk": "ground.walk",
        "run": "ground.run",
        "slide": "ground.slide",
        "rise": "air.up",
        "fall": "air.down",
        **{name: f"gated.{name}" for name in _GATES},
    },
)
"""The states that every actor is in: on the ground, in the air, or under a gate."""
"""The chart that every actor is in. Of several gates, it shows the first in ``Gate``."""

CHART = compile_table(ACTOR_CHART, [seen.name.lower() for seen in Observed] + _GATES)
CHART_TICK_MASK = 0xFFFFFFFF

_TARGETS = np.array(CHART.targets, np.int8)
_EVENT_COUNT = len(CHART.events)
_FIRST_GATE_EVENT = len(Observed)


@kernel
def _gate_event(gates: int) -> int:
    gate = 0
    while gate < GATE_COUNT - 1 and gates >> gate & 1 == 0:
        gate += 1
    return _FIRST_GATE_EVENT + gate


@inlined_kernel
def drive_chart(state: State, actor: int, observed: int) -> None:
    """Step an actor's chart with an ``Observed``, or with its gate if it has one."""
    actors = state.actors
    gates, leaf = actors.gates[actor], actors.chart[actor]
    target = int(_TARGETS[leaf * _EVENT_COUNT + (_gate_event(gates) if gates else observed)])
    if target >= 0 and target != leaf:  # observed every tick, so staying must not restart it
        actors.chart[actor] = target
        actors.chart_tick[actor] = state.totals.tick & CHART_TICK_MASK


@kernel
def observe_classic(state: State, actor: int) -> int:
    """What a classic actor is doing once its step is over."""
    actors = state.actors
    if actors.has_goal[actor] == 0 or actors.speed_sub_s[actor] == 0:
        return Observed.STAND.value
    return Observed.WALK.value if actors.walking[actor] != 0 else Observed.RUN.value
