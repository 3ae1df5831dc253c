"""What a body would touch at a point: the floor under its feet, and whatever is in its capsule.

The feet are a point that a downward trace stands on the ground. The capsule begins a step above
them, so it passes over kerbs, stairs and walkable slopes, and meets everything else.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB, SUB_BITS, clamp, isqrt
from ...maps.query.ground import NO_HEIGHT, attribute_at
from ...maps.terrain import MARK_BLOCKED, NO_SLOT, TILES, VERTICES, Terrain, marks_at, slot_at
from .body import PIECE_WORDS, Footing, Mover, Surface
from .scenery import (
    DISC_OWNER,
    GRIP,
    HIGH,
    LOW,
    NO_PIECE,
    OWNER,
    RAW_TO_SUB,
    RISE,
    TILE_SUB,
    away_from_core,
    top_at,
)
from .vectors import ONE, ONE_BITS, Vector, dot, unit


@kernel
def _set_normal(mover: Mover, normal: Vector) -> None:
    mover.normal_x, mover.normal_y, mover.normal_z = normal


@kernel
def terrain_under(terrain: Terrain, x: int, y: int) -> Vector:
    """The terrain's rise per tile along x and along y, and its height; all 0 where unknown."""
    slot = slot_at(terrain, x >> SUB_BITS, y >> SUB_BITS)
    if slot == NO_SLOT:
        return 0, 0, 0
    heights, factor = terrain.heights, terrain.height_scale
    at = (slot * VERTICES + y // TILE_SUB % TILES) * VERTICES + x // TILE_SUB % TILES
    x, y = x % TILE_SUB, y % TILE_SUB
    near = heights[at] * factor >> RAW_TO_SUB
    far = heights[at + VERTICES + 1] * factor >> RAW_TO_SUB
    side = heights[at + (VERTICES if x <= y else 1)] * factor >> RAW_TO_SUB
    rise_x = far - side if x <= y else side - near
    rise_y = far - near - rise_x
    return rise_x, rise_y, near + (x * rise_x + y * rise_y) // TILE_SUB


@kernel
def _is_leaving(mover: Mover, at: int) -> bool:
    """Whether the body is drawing away from a lift. That has made all of its move for the tick
    before the body begins its own, so the two may seem to touch."""
    body, rise = mover.body, mover.pieces[at + RISE]
    return bool(rise != 0 and body.footing != Footing.GROUND and body.vz_sub_s > rise)


@kernel
def can_land(mover: Mover) -> bool:
    """Whether the floor that was last traced is not being left behind."""
    at = mover.floor_piece
    return mover.body.vz_sub_s <= 0 or (at != NO_PIECE and mover.pieces[at + RISE] != 0)


@kernel
def _trace_pieces(mover: Mover, x: int, y: int, knee_z: int) -> None:
    tuning, pieces = mover.tuning, mover.pieces
    for at in range(0, mover.piece_count * PIECE_WORDS, PIECE_WORDS):
        if _is_leaving(mover, at) or not (
            pieces[at + LOW] <= x <= pieces[at + HIGH]
            and pieces[at + LOW + 1] <= y <= pieces[at + HIGH + 1]
        ):
            continue
        z, normal = top_at(pieces, at, x, y)
        if z != NO_HEIGHT and mover.floor_z <= z <= knee_z and normal[2] >= tuning.steep_z:
            mover.floor_z, mover.floor_piece = z, at
            mover.floor_walkable = normal[2] >= tuning.walkable_z
            _set_normal(mover, normal)


@kernel
def trace_floor(mover: Mover, terrain: Terrain, x: int, y: int) -> None:
    """Find the highest surface at a point that is below the body's knees, or else the terrain.

    The mover's normal is that surface's if it is too steep to walk on.
    """
    rise_x, rise_y, mover.floor_z = terrain_under(terrain, x, y)
    rise_max = mover.tuning.walkable_slope * TILE_SUB >> ONE_BITS
    mover.floor_piece = NO_PIECE
    mover.floor_walkable = rise_x * rise_x + rise_y * rise_y <= rise_max * rise_max
    if mover.floor_walkable == 0:
        _set_normal(mover, unit((-rise_x, -rise_y, TILE_SUB)))
    if mover.piece_count > 0:
        _trace_pieces(mover, x, y, mover.body.z_sub + mover.tuning.legs_sub)


@kernel
def stand(mover: Mover, terrain: Terrain) -> None:
    """Put the body's weight on the floor that was last traced."""
    body, at = mover.body, mover.floor_piece
    body.footing, body.surface = Footing.GROUND.value, Surface.WALKABLE.value
    body.vz_sub_s, body.drift_x_sub_s, body.drift_y_sub_s = 0, 0, 0
    if at == NO_PIECE:
        attribute = attribute_at(terrain, body.x_sub >> SUB_BITS, body.y_sub >> SUB_BITS)
        body.platform, body.grip = 0, mover.tuning.grips[attribute & 255]
    else:
        body.platform, body.grip = max(mover.pieces[at + OWNER], 0), mover.pieces[at + GRIP]


@kernel
def _overlap(mover: Mover, at: int, feet: Vector) -> tuple[int, Vector]:
    """How deep a piece is in the capsule, and the way out, of any length."""
    tuning, pieces = mover.tuning, mover.pieces
    radius = tuning.radius_sub
    x, y, z = feet
    if (
        pieces[at + HIGH + 2] <= z + tuning.legs_sub
        or pieces[at + LOW + 2] >= z + tuning.height_sub
        or not pieces[at + LOW] - radius < x < pieces[at + HIGH] + radius
        or not pieces[at + LOW + 1] - radius < y < pieces[at + HIGH + 1] + radius
    ):
        return 0, feet
    low = x, y, z + tuning.legs_sub + radius
    away = away_from_core(pieces, at, low, z + tuning.height_sub - radius)
    return radius - isqrt(dot(away, away)), away


@kernel
def capsule_depth(mover: Mover, feet: Vector) -> int:
    """How deep the deepest piece is in the capsule, or 0. The mover's normal points out of it."""
    if mover.crowded != 0:
        _set_normal(mover, (0, 0, ONE))
        return mover.tuning.radius_sub
    deepest, way_out = 0, (0, 0, 0)
    anchor = mover.anchor_x, mover.anchor_y, mover.anchor_z
    for at in range(0, mover.piece_count * PIECE_WORDS, PIECE_WORDS):
        depth, away = _overlap(mover, at, feet)
        if depth > deepest and (mover.body.unsettled == 0 or _overlap(mover, at, anchor)[0] <= 0):
            deepest, way_out = depth, away
            mover.bumped |= mover.pieces[at + OWNER] == DISC_OWNER
    if deepest > 0:
        _set_normal(mover, unit(way_out))
    return deepest


@kernel
def obstruction(mover: Mover, feet: Vector) -> int:
    """After ``trace_floor``: how deep the feet are in a steep floor, or else ``capsule_depth``."""
    if mover.floor_walkable == 0 and feet[2] < mover.floor_z:
        return ((mover.floor_z - feet[2]) * mover.normal_z >> ONE_BITS) + 1
    return capsule_depth(mover, feet) if mover.piece_count > 0 else 0


@kernel
def is_closed(mover: Mover, terrain: Terrain, x: int, y: int) -> bool:
    """Whether the grid keeps a body off a point, whatever its height."""
    if mover.tuning.geometry_only != 0:
        return slot_at(terrain, x >> SUB_BITS, y >> SUB_BITS) == NO_SLOT
    return marks_at(terrain, x >> SUB_BITS, y >> SUB_BITS) & MARK_BLOCKED != 0


@kernel
def _cell_edge(terrain: Terrain, inside: int, outside: int) -> int:
    """The middle of the last centimetre of a point's cell, toward a point beyond; never back."""
    cell = terrain.cell_cm * SUB
    start = inside - inside % cell
    if outside > inside:
        return max(inside, start + cell - SUB // 2)
    return min(inside, start + SUB // 2)


@kernel
def fence(mover: Mover, terrain: Terrain, x: int, y: int, reach: int) -> tuple[int, int]:
    """As far toward a point as the grid and a reach allow, taking x first and then y.

    One axis at a time slides along a blocked cell, and cannot pass between two at a corner.
    """
    body = mover.body
    x = clamp(x, body.x_sub - reach, body.x_sub + reach)
    y = clamp(y, body.y_sub - reach, body.y_sub + reach)
    if is_closed(mover, terrain, x, body.y_sub):
        x = _cell_edge(terrain, body.x_sub, x) if x != body.x_sub else x
        body.vx_sub_s, body.drift_x_sub_s, mover.hit = 0, 0, 1
    if is_closed(mover, terrain, x, y):
        y = _cell_edge(terrain, body.y_sub, y) if y != body.y_sub else y
        body.vy_sub_s, body.drift_y_sub_s, mover.hit = 0, 0, 1
    return x, y
