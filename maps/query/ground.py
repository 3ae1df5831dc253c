"""Kernels for what lies at a point: terrain height, floors, attributes and water.

Heights are taken at the whole coordinates themselves, as in the original client, and come in
256ths of a centimetre. There is one ground level per point: the highest.
"""

from ...kernel import I32, I64, inlined_kernel, kernel
from ...kernel.intmath import SUB_BITS
from ...kernel.intrinsics import prefetch
from ..terrain import (
    FLOOR_GRAIN_BITS,
    HEIGHT_SCALE_BITS,
    MARK_FLOOR,
    NO_SLOT,
    NO_WATER,
    TILE_CM,
    TILES,
    VERTICES,
    WATER_LAYERS,
    Terrain,
    bucket_entries,
    cell_index,
    record_at,
    slot_at,
    unsigned,
)

NO_HEIGHT = -(1 << 62)
"""Below every real height: there is no floor, or no water, at the point."""
NO_ATTRIBUTE = -1
NO_FLOOR = -1

_SCALE_TO_SUB = HEIGHT_SCALE_BITS - SUB_BITS
_WEIGHT_BITS = 20


@kernel
def _first_corner(slot: int, x: int, y: int) -> int:
    x, y = unsigned(x), unsigned(y)
    return (slot * VERTICES + y // TILE_CM % TILES) * VERTICES + x // TILE_CM % TILES


@inlined_kernel
def prefetch_ground(terrain: Terrain, x: int, y: int) -> None:
    """Start fetching from memory what a step from a point will read."""
    slot = slot_at(terrain, x, y)
    if slot != NO_SLOT:
        corner = _first_corner(slot, x, y)
        prefetch(terrain.heights, corner)
        prefetch(terrain.heights, corner + VERTICES)
        prefetch(terrain.marks, cell_index(terrain, slot, x, y))


@inlined_kernel
def terrain_triangle(terrain: Terrain, slot: int, x: int, y: int) -> tuple[int, int, int]:
    """The triangle under a point, in raw units: its tile's first corner, and the rise per tile
    along x and along y. The diagonal runs from that corner to the opposite one."""
    heights, x, y = terrain.heights, unsigned(x), unsigned(y)
    at = _first_corner(slot, x, y)
    near, far = heights[at], heights[at + VERTICES + 1]
    below_diagonal = x % TILE_CM <= y % TILE_CM
    side = heights[at + (VERTICES if below_diagonal else 1)]
    rise_x = far - side if below_diagonal else side - near
    return near, rise_x, far - near - rise_x


@inlined_kernel
def terrain_z_in_slot(terrain: Terrain, slot: int, x: int, y: int) -> int:
    x, y = unsigned(x), unsigned(y)
    corner, rise_x, rise_y = terrain_triangle(terrain, slot, x, y)
    raw_times_tile = corner * TILE_CM + x % TILE_CM * rise_x + y % TILE_CM * rise_y
    return (raw_times_tile * terrain.height_scale >> _SCALE_TO_SUB) // TILE_CM


@kernel
def terrain_z_sub(terrain: Terrain, x: int, y: int) -> int:
    """The height of the bare terrain; 0 where it is unknown."""
    slot = slot_at(terrain, x, y)
    return 0 if slot == NO_SLOT else terrain_z_in_slot(terrain, slot, x, y)


@kernel
def floor_z_sub(words: I32, at: int, x: int, y: int) -> int:
    """The height of one floor triangle over a point, edges included, or ``NO_HEIGHT``."""
    px = ((x << SUB_BITS) - words[at]) >> FLOOR_GRAIN_BITS
    py = ((y << SUB_BITS) - words[at + 1]) >> FLOOR_GRAIN_BITS
    ax = (words[at + 3] - words[at]) >> FLOOR_GRAIN_BITS
    ay = (words[at + 4] - words[at + 1]) >> FLOOR_GRAIN_BITS
    bx = (words[at + 6] - words[at]) >> FLOOR_GRAIN_BITS
    by = (words[at + 7] - words[at + 1]) >> FLOOR_GRAIN_BITS
    area, toward_a, toward_b = ax * by - ay * bx, px * by - py * bx, ax * py - ay * px
    if area < 0:
        area, toward_a, toward_b = -area, -toward_a, -toward_b
    if area == 0 or toward_a < 0 or toward_b < 0 or toward_a + toward_b > area:
        return NO_HEIGHT
    rise = (toward_a << _WEIGHT_BITS) // area * (words[at + 5] - words[at + 2])
    rise += (toward_b << _WEIGHT_BITS) // area * (words[at + 8] - words[at + 2])
    return int(words[at + 2] + ((rise + (1 << (_WEIGHT_BITS - 1))) >> _WEIGHT_BITS))


@kernel
def highest_floor(terrain: Terrain, slot: int, x: int, y: int) -> tuple[int, int]:
    """The height and the record of the highest floor at a point, or ``NO_HEIGHT, NO_FLOOR``."""
    top, top_record = NO_HEIGHT, NO_FLOOR
    first, end = bucket_entries(terrain.floors, slot, x, y)
    for entry in range(first, end):
        record = record_at(terrain.floors, entry)
        z = floor_z_sub(terrain.floors.words, record, x, y)
        if z > top:
            top, top_record = z, record
    return top, top_record


@inlined_kernel
def ground_z_sub(terrain: Terrain, x: int, y: int) -> int:
    """The height at which a walker stands: the higher of terrain and floors; 0 where unknown."""
    slot = slot_at(terrain, x, y)
    if slot == NO_SLOT:
        return 0
    z = terrain_z_in_slot(terrain, slot, x, y)
    if terrain.marks[cell_index(terrain, slot, x, y)] & MARK_FLOOR:
        return max(z, highest_floor(terrain, slot, x, y)[0])
    return z


@kernel
def ground_heights_sub(terrain: Terrain, xs: I64, ys: I64, heights: I64) -> None:
    """``ground_z_sub`` for many points."""
    for point in range(len(heights)):
        heights[point] = ground_z_sub(terrain, xs[point], ys[point])


@kernel
def attribute_at(terrain: Terrain, x: int, y: int) -> int:
    """The attribute byte of a point's cell, or ``NO_ATTRIBUTE``."""
    slot = slot_at(terrain, x, y)
    if slot == NO_SLOT:
        return NO_ATTRIBUTE
    return int(terrain.attributes[cell_index(terrain, slot, x, y)])


@kernel
def water_z_sub(terrain: Terrain, x: int, y: int) -> int:
    """The height of the water layer at a point, even if under the ground, or ``NO_HEIGHT``."""
    slot = slot_at(terrain, x, y)
    if slot == NO_SLOT:
        return NO_HEIGHT
    tile = (slot * TILES + y // TILE_CM % TILES) * TILES + x // TILE_CM % TILES
    layer = terrain.water_layers[tile]
    if layer == NO_WATER:
        return NO_HEIGHT
    level = terrain.water_levels[slot * WATER_LAYERS + layer]
    return int(level * terrain.height_scale >> _SCALE_TO_SUB)
