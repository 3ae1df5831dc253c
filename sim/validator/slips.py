"""Diagonal gaps: two free cells that touch at a corner, between two blocked ones.

The classic client tests only a step's end, so it can slip through one. A gap is *open* if its two
sides are connected anyway, and a player's track may then pass it. A *closed* gap stays a wall.
A gap is named by the centimetre at that corner on one of its sides.
"""

from ...kernel import kernel
from ...kernel.intmath import UNIT, length, mix32, scale
from ...maps.query.barriers import barrier_hit
from ...maps.query.blocking import cell_blocked, first_hit
from ...maps.terrain import Terrain, bucket_entries, record_at, slot_at
from ..collision.obstacles import spot_blocked, way_clear
from ..npc.routes import are_connected
from ..state import State
from . import tuning


@kernel
def may_slip(state: State, actor: int) -> bool:
    return bool(state.limits.differences.diagonal_slips != 0 and state.tracks.rows.live[actor] != 0)


@kernel
def other_side(state: State, x: int, y: int) -> tuple[int, int]:
    cell_cm = state.terrain.cell_cm
    return x + (1 if x % cell_cm else -1), y + (1 if y % cell_cm else -1)


@kernel
def _is_fenced(terrain: Terrain, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Whether a barrier of the first point's bucket lies between two points."""
    barriers = terrain.barriers
    first, end = bucket_entries(barriers, slot_at(terrain, x0, y0), x0, y0)
    for entry in range(first, end):
        if barrier_hit(barriers.words, record_at(barriers, entry), x0, y0, x1, y1)[0] < UNIT:
            return True
    return False


@kernel
def gap_at(state: State, actor: int, corner_x: int, corner_y: int) -> tuple[bool, int, int]:
    """The gap at a corner of the grid, if there is one that nothing but its cells shuts."""
    terrain, y = state.terrain, corner_y - 1
    left, right = cell_blocked(terrain, corner_x - 1, y), cell_blocked(terrain, corner_x, y)
    if left == right:
        return False, 0, 0
    x = corner_x if left else corner_x - 1
    far_x, far_y = other_side(state, x, y)
    if not cell_blocked(terrain, x, far_y) or spot_blocked(state, actor, far_x, far_y):
        return False, 0, 0
    fenced = _is_fenced(terrain, x, y, far_x, far_y) or _is_fenced(terrain, far_x, far_y, x, y)
    return not (fenced or spot_blocked(state, actor, x, y)), x, y


@kernel
def is_open(state: State, actor: int, x: int, y: int) -> bool:
    """A search meets one gap many times, so the answer is kept."""
    (far_x, far_y), known = other_side(state, x, y), state.search.known_gaps
    if far_y < y:
        x, y, far_x, far_y = far_x, far_y, x, y
    key, at = int(y) << 32 | int(x) << 1, mix32(mix32(x) + y) % len(known)
    if known[at] | 1 != key | 1:
        known[at] = key + are_connected(state, actor, x, y, far_x, far_y)
    return bool(known[at] & 1 != 0)


@kernel
def gap_on_way(
    state: State, actor: int, start: tuple[int, int], end: tuple[int, int]
) -> tuple[bool, int, int]:
    """The near side of an open gap, if that is all that bars a straight way."""
    if not may_slip(state, actor):
        return False, 0, 0
    (x0, y0), (x1, y1), cell_cm = start, end, state.terrain.cell_cm
    dx, dy, fraction = x1 - x0, y1 - y0, first_hit(state.terrain, x0, y0, x1, y1)[0]
    corner_x = (x0 + scale(dx, fraction, UNIT) + cell_cm // 2) // cell_cm * cell_cm
    corner_y = (y0 + scale(dy, fraction, UNIT) + cell_cm // 2) // cell_cm * cell_cm
    found, x, y = gap_at(state, actor, corner_x, corner_y)
    if not found or abs((x - x0) * dy - (y - y0) * dx) > tuning.SLIP_CM * length(dx, dy):
        return False, 0, 0
    far_x, far_y = other_side(state, x, y)
    if (far_x - x) * dx + (far_y - y) * dy < 0:
        x, y, far_x, far_y = far_x, far_y, x, y
    clear = way_clear(state, actor, x0, y0, x, y) and way_clear(state, actor, far_x, far_y, x1, y1)
    return clear and is_open(state, actor, x, y), x, y


@kernel
def way_open(state: State, actor: int, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Whether a way is clear, or would be but for an open gap."""
    if way_clear(state, actor, x0, y0, x1, y1):
        return True
    return gap_on_way(state, actor, (x0, y0), (x1, y1))[0]
