"""Where followers stand: each in a 50 cm cell of its own, and none on its target.

Cells are claimed afresh in each tick that needs them, first by those who already have one. A
newcomer looks on a ring round the target, starting from its own side. Where the ring is full or
walled in, it takes the free cell that is fewest steps from the target, and so joins a queue.
"""

from ...kernel import kernel
from ...kernel.intmath import TURN, heading_of, length, mix32, toward
from ...maps.query.blocking import nearest_free
from ..collision.obstacles import spot_blocked, terrain_for, way_clear
from ..state import State, position_cm

PLACE_CM = 50
"""The side of a cell, and the least distance from the target."""
CLAIMS_MAX = 1 << 15
"""With nearly this many followers awake, some claims are forgotten, and cells are shared."""
FLOOD_SIDE = 65
FLOOD_CELLS_MAX = 1_024
TICK_FLOOD_CELLS_MAX = 2_048
"""A follower that finds no place within these limits tries again in the next round."""

Point = tuple[int, int]

_SNAP_CM = 36  # the farthest that a point is from the centre of its cell
_RING_TRIES = 12
_FANNING = TURN // 8  # the first try is within this angle of the line of approach
_PROBES_MAX = 8
_FOOTING_CM = 500


@kernel
def _entry(state: State, key: int) -> int:
    """Where a key is in the hash table of claims, or where it would go."""
    crowd, at = state.crowd, mix32(key + (key >> 32) * 0x9E3779B9 % (1 << 32)) % CLAIMS_MAX
    for _ in range(_PROBES_MAX):
        if crowd.claim_round[at] != state.crowd.round or crowd.claim_key[at] == key:
            break
        at = (at + 1) % CLAIMS_MAX
    return at


@kernel
def _has_key(state: State, key: int) -> bool:
    crowd, at = state.crowd, _entry(state, key)
    return bool(crowd.claim_round[at] == state.crowd.round and crowd.claim_key[at] == key)


@kernel
def _put_key(state: State, key: int) -> None:
    at = _entry(state, key)
    state.crowd.claim_round[at], state.crowd.claim_key[at] = state.crowd.round, key


@kernel
def _cell_key(x: int, y: int) -> int:
    return (y // PLACE_CM << 32) + x // PLACE_CM


@kernel
def forget_claims(state: State) -> None:
    state.crowd.round += 1
    state.crowd.flood_cells_left = TICK_FLOOD_CELLS_MAX


@kernel
def claim(state: State, x: int, y: int) -> None:
    _put_key(state, _cell_key(x, y))


@kernel
def _is_crowded(state: State, x: int, y: int, reach_cm: int) -> bool:
    for near_y in range(y - reach_cm, y + reach_cm + 1, PLACE_CM):
        for near_x in range(x - reach_cm, x + reach_cm + 1, PLACE_CM):
            if _has_key(state, _cell_key(near_x, near_y)):
                return True
    return False


@kernel
def _centre(x: int, y: int) -> Point:
    return x - x % PLACE_CM + PLACE_CM // 2, y - y % PLACE_CM + PLACE_CM // 2


@kernel
def place_of(state: State, actor: int) -> Point:
    chases = state.chases
    x = chases.target_x_cm[actor] + chases.offset_x_cm[actor]
    return _centre(x, chases.target_y_cm[actor] + chases.offset_y_cm[actor])


@kernel
def reach_cm(state: State, actor: int) -> int:
    """How near a follower tries to come. Nearer than two cells, there may be no place at all."""
    return int(max(state.brains.near_cm[actor], 2 * PLACE_CM))


@kernel
def footing(state: State, actor: int, target: Point) -> Point:
    """The target's point, or one near it: a player can stand where the monsters' grid blocks."""
    _, x, y = nearest_free(terrain_for(state, actor), target[0], target[1], _FOOTING_CM)
    return x, y


@kernel
def _is_vacant(state: State, actor: int, target: Point, x: int, y: int) -> bool:
    if length(x - target[0], y - target[1]) < PLACE_CM or _has_key(state, _cell_key(x, y)):
        return False
    return not spot_blocked(state, actor, x, y)


@kernel
def _take(state: State, actor: int, target: Point, x: int, y: int) -> None:
    chases = state.chases
    chases.target_x_cm[actor], chases.target_y_cm[actor] = target
    chases.offset_x_cm[actor], chases.offset_y_cm[actor] = x - target[0], y - target[1]
    chases.has_place[actor] = 1
    claim(state, x, y)


@kernel
def keep_place(state: State, actor: int, target: Point) -> None:
    """Move a follower's place along with its target, and claim it or else give it up."""
    chases = state.chases
    has_moved = (chases.target_x_cm[actor], chases.target_y_cm[actor]) != target
    chases.target_x_cm[actor], chases.target_y_cm[actor] = target
    x, y = place_of(state, actor)
    holds = _is_vacant(state, actor, target, x, y)
    if holds and has_moved:
        from_x, from_y = footing(state, actor, target)
        holds = way_clear(state, actor, from_x, from_y, x, y)
    chases.has_place[actor] = holds
    if holds:
        claim(state, x, y)


@kernel
def _try_ring(state: State, actor: int, target: Point, room_cm: int) -> bool:
    """Look to each side in turn for a place in sight of the target, with no other within a gap."""
    (own_x, own_y), (from_x, from_y) = position_cm(state, actor), footing(state, actor, target)
    own, most_cm = mix32(state.actors.serial[actor] + room_cm), reach_cm(state, actor)
    least_cm = max(most_cm * 3 // 8, PLACE_CM) + _SNAP_CM
    first = heading_of(own_x - target[0], own_y - target[1]) + own % (2 * _FANNING) - _FANNING
    for tried in range(_RING_TRIES):
        turns = (tried + 1) // 2 * (1 if tried % 2 else -1)
        ring_cm = least_cm + mix32(own + tried) % max(1, most_cm - _SNAP_CM - least_cm)
        ring_x, ring_y = toward(target[0], target[1], first + turns * TURN // _RING_TRIES, ring_cm)
        x, y = _centre(ring_x, ring_y)
        if length(x - target[0], y - target[1]) > most_cm or _is_crowded(state, x, y, room_cm):
            continue
        if _is_vacant(state, actor, target, x, y) and way_clear(state, actor, from_x, from_y, x, y):
            _take(state, actor, target, ring_x, ring_y)
            return True
    return False


@kernel
def _flood_point(origin: Point, cell: int) -> Point:
    row, column = divmod(cell, FLOOD_SIDE)
    dx, dy = column - FLOOD_SIDE // 2, row - FLOOD_SIDE // 2
    if dx == 0 and dy == 0:
        return origin
    return _centre(origin[0] + dx * PLACE_CM, origin[1] + dy * PLACE_CM)


@kernel
def _flood(state: State, actor: int, target: Point) -> bool:
    """Search outward from the target, a cell at a time, for the first that is vacant."""
    crowd, origin, size = state.crowd, footing(state, actor, target), 1
    crowd.flood += 1
    crowd.flood_queue[0] = FLOOD_SIDE * FLOOD_SIDE // 2
    crowd.flooded[crowd.flood_queue[0]] = crowd.flood
    for at in range(FLOOD_CELLS_MAX):
        if at == size:
            break
        cell, crowd.flood_cells_left = crowd.flood_queue[at], crowd.flood_cells_left - 1
        (x, y), (row, column) = _flood_point(origin, cell), divmod(cell, FLOOD_SIDE)
        if at > 0 and _is_vacant(state, actor, target, x, y):
            _take(state, actor, target, x, y)
            return True
        if min(row, column) == 0 or max(row, column) == FLOOD_SIDE - 1:
            continue
        for beside in (cell - 1, cell + 1, cell - FLOOD_SIDE, cell + FLOOD_SIDE):
            to_x, to_y = _flood_point(origin, beside)
            if crowd.flooded[beside] != crowd.flood and way_clear(state, actor, x, y, to_x, to_y):
                crowd.flooded[beside], crowd.flood_queue[size] = crowd.flood, beside
                size += 1
    return False


@kernel
def find_place(state: State, actor: int, target: Point) -> bool:
    """Give a follower a place by its target, if one can be found in this tick."""
    if _try_ring(state, actor, target, PLACE_CM) or _try_ring(state, actor, target, 0):
        return True
    is_full = -state.brains.target[actor]  # a key that spares the target's other followers a flood
    if state.crowd.flood_cells_left <= 0 or _has_key(state, is_full):
        return False
    if _flood(state, actor, target):
        return True
    _put_key(state, is_full)
    return False
