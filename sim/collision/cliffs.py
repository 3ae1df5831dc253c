"""Cliffs: where the ground rises or falls by over a metre within half a metre.

That is steeper than 63 degrees and higher than any stair. The ground is the highest floor, so a
bridge is level and its open side is a cliff. Actors may walk over one; a knock-back ends there.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB, clamp, length
from ...maps.query.ground import ground_z_sub
from ...maps.terrain import Terrain
from ..state import to_cm
from .sweep import Pair, resized

CLIFF_HEIGHT_CM = 100
CLIFF_RUN_CM = 50
CRACK_CM = 20
"""A narrower gap between floors is passed over."""
_SAMPLE_CM = 10


@kernel
def _ground_along(terrain: Terrain, start_sub: Pair, delta_sub: Pair, along_cm: int) -> int:
    dx, dy = resized(delta_sub, along_cm)
    return ground_z_sub(terrain, to_cm(start_sub[0] + dx), to_cm(start_sub[1] + dy))


@kernel
def _footing_along(terrain: Terrain, start_sub: Pair, delta_sub: Pair, along_cm: int) -> int:
    """The median of the ground here and to either side, which keeps an edge and drops a crack."""
    before = _ground_along(terrain, start_sub, delta_sub, along_cm - CRACK_CM)
    after = _ground_along(terrain, start_sub, delta_sub, along_cm + CRACK_CM)
    here = _ground_along(terrain, start_sub, delta_sub, along_cm)
    return clamp(here, min(before, after), max(before, after))


@kernel
def until_cliff(terrain: Terrain, start_sub: Pair, delta_sub: Pair) -> Pair:
    """The part of a displacement that comes before the first cliff."""
    whole_cm = length(delta_sub[0], delta_sub[1]) // SUB
    for reached_cm in range(0, whole_cm, _SAMPLE_CM):
        next_cm = min(reached_cm + _SAMPLE_CM, whole_cm)
        behind_z = _footing_along(terrain, start_sub, delta_sub, max(next_cm - CLIFF_RUN_CM, 0))
        ahead_z = _footing_along(terrain, start_sub, delta_sub, next_cm)
        if abs(ahead_z - behind_z) > CLIFF_HEIGHT_CM * SUB:
            return resized(delta_sub, reached_cm)
    return delta_sub
