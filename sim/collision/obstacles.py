"""What stands in an actor's way. Every sweep and search asks here, in whole centimetres."""

from ...kernel import inlined_kernel, kernel
from ...kernel.intmath import UNIT, scale
from ...maps.query.blocking import first_hit, point_blocked, segment_clear
from ...maps.terrain import Terrain
from ..codes import Kind
from ..state import State
from .solids import first_solid, solid_at, solid_normal


@kernel
def terrain_for(state: State, actor: int) -> Terrain:
    """Players are judged on the grid that their client collides with; others use the server's."""
    return state.terrain if state.actors.kind[actor] == Kind.PLAYER else state.monster_terrain


@inlined_kernel
def way_clear(state: State, actor: int, x0: int, y0: int, x1: int, y1: int) -> bool:
    if not segment_clear(terrain_for(state, actor), x0, y0, x1, y1):
        return False
    return state.solid_index.size == 0 or first_solid(state, actor, x0, y0, x1, y1)[0] == UNIT


@kernel
def first_obstacle(
    state: State, actor: int, x0: int, y0: int, x1: int, y1: int
) -> tuple[int, int, int]:
    """The fraction of the way that is clear, and the obstacle's normal; 1.0 is ``UNIT``."""
    hit = first_hit(terrain_for(state, actor), x0, y0, x1, y1)
    fraction, solid = first_solid(state, actor, x0, y0, x1, y1)
    if fraction >= hit[0]:
        return hit
    x, y = x0 + scale(x1 - x0, fraction, UNIT), y0 + scale(y1 - y0, fraction, UNIT)
    normal_x, normal_y = solid_normal(state, solid, x, y)
    return fraction, normal_x, normal_y


@kernel
def spot_blocked(state: State, actor: int, x: int, y: int) -> bool:
    return point_blocked(terrain_for(state, actor), x, y) or solid_at(state, actor, x, y) != 0
