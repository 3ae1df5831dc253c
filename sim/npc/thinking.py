"""What every kind of brain uses: random choices and pauses.

A random choice is a hash of the seed, the actor's serial and the tick: no generator is shared.
"""

from ...kernel import kernel
from ...kernel.intmath import mix32
from ..codes import Temper
from ..state import State
from ..tables import close_row

THINKS_PER_S = 5
REST_MS = (1_000, 3_000)

# Each random choice within one round hashes a different number.
PAUSE, WHETHER, HEADING, DISTANCE = range(4)


@kernel
def choose(state: State, actor: int, use: int, low: int, high: int) -> int:
    """A number from ``low`` to ``high``, both included."""
    own = mix32(mix32(state.limits.seed + use * 0x9E3779B9) + state.actors.serial[actor])
    return low + mix32(own + mix32(state.totals.tick)) % (high - low + 1)


@kernel
def pause(state: State, actor: int, duration_ms: int) -> None:
    state.brains.think_tick[actor] = state.totals.tick + duration_ms * state.limits.tick_hz // 1000


@kernel
def travel_ms(state: State, actor: int, distance_cm: int) -> int:
    return int(distance_cm * 256_000 // max(state.actors.speed_sub_s[actor], 256))


@kernel
def drop_if_idle(state: State, actor: int) -> None:
    if state.brains.temper[actor] == Temper.STILL and state.brains.target[actor] == 0:
        close_row(state.brains.rows, actor)


@kernel
def rest(state: State, actor: int, after_ms: int) -> None:
    pause(state, actor, after_ms + choose(state, actor, PAUSE, REST_MS[0], REST_MS[1]))
