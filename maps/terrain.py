"""A compiled map as kernels see it, and how a point finds its place in the arrays.

Coordinates are map-local whole centimetres. Each chunk that is present has a *slot*, and owns that
slot's stretch of every array. A chunk is complete in itself: an object that reaches into several
is stored in each. So a query depends on no chunk but the ones it touches, and where a chunk is
absent, or outside the map, it finds no height and a blocked cell.
"""

from ..kernel import I32, I64, U8, U16, Struct, inlined_kernel, kernel

CHUNK_CM = 25_600
"""The length of a chunk's side. A map is a grid of chunks."""
CHUNKS_PER_SIDE_MAX = 256
CLIENT_CELL_CM = 100
SERVER_CELL_CM = 50
NO_SLOT = -1

TILE_CM = 200
"""The side of a height or water cell."""
TILES = CHUNK_CM // TILE_CM
VERTICES = TILES + 1
HEIGHT_SCALE_BITS = 24
WATER_LAYERS = 256
NO_WATER = 255

ATTR_BLOCKED = 0x01
ATTR_WATER = 0x02
ATTR_SAFE = 0x04

# A cell's marks are derived from its attribute and from the objects that touch it, so that one
# byte tells a walker whether there is anything more to look at.
MARK_BLOCKED = 1
MARK_BARRIER = 2
MARK_FLOOR = 4

BUCKET_CM = 400
BUCKETS = CHUNK_CM // BUCKET_CM

FLOOR_WORDS = 9
"""A floor is a triangle: three times x, y, z in 256ths of a centimetre."""
FLOOR_GRAIN_BITS = 4
"""Floors' corners are multiples of 16 such units, which keeps their products within 64 bits."""

SHAPE_WORDS = 13
"""A shape is its kind, its centre and three half axes, in 256ths of a centimetre."""
SHAPE_PLANE = 0  # a rectangle: the third half axis is zero
SHAPE_SPHERE = 1  # the half axes lie along x, y and z
SHAPE_CYLINDER = 2  # the same, and it stands upright
SHAPE_BOX = 3

BARRIER_CORNERS_MAX = 32
"""A barrier is what a shape is to a walker: a count of corners, then x, y in cm for each.

Two corners make a wall. More make a convex solid, whose inside lies to the positive side of
each edge.
"""

OBJECT_SPAN_MAX_CM = 100_000
"""No floor, shape or barrier is wider or taller than this. The kernels' products rely on it."""


class Layer(Struct):
    """Records of one kind, indexed by the square buckets that they touch.

    A slot's block in ``words`` holds the start of each bucket's entries, then the entries, then the
    records. Offsets are relative, so a block means the same wherever it lies.
    """

    blocks: I64
    words: I32


class Terrain(Struct):
    """Heights, cells, water and objects. Kernels only read it."""

    width_cm: int
    height_cm: int
    columns: int
    cell_cm: int
    cell_bits: int  # a chunk has 2**cell_bits cells a side
    height_scale: int  # centimetres per raw unit, with HEIGHT_SCALE_BITS binary places
    slots: I32
    heights: U16
    attributes: U8
    marks: U8
    water_layers: U8
    water_levels: I32
    floors: Layer
    shapes: Layer
    barriers: Layer


@kernel
def unsigned(coordinate: int) -> int:
    """Leaves a coordinate on a map as it is, and takes a negative one beyond any map.

    The compiler can divide the result by a constant in far fewer instructions.
    """
    return coordinate & 0xFFFFFFFF


@inlined_kernel
def slot_at(terrain: Terrain, x: int, y: int) -> int:
    """The slot of the chunk that holds a point, or ``NO_SLOT``."""
    if x < 0 or y < 0 or x >= terrain.width_cm or y >= terrain.height_cm:
        return NO_SLOT
    return int(terrain.slots[unsigned(y) // CHUNK_CM * terrain.columns + unsigned(x) // CHUNK_CM])


@inlined_kernel
def cell_index(terrain: Terrain, slot: int, x: int, y: int) -> int:
    """Where a point's cell lies in ``attributes`` and ``marks``."""
    bits, x, y = terrain.cell_bits, unsigned(x), unsigned(y)
    column = ((x // SERVER_CELL_CM) & 511) >> (9 - bits)  # a shift spares a variable division
    row = ((y // SERVER_CELL_CM) & 511) >> (9 - bits)
    return (((slot << bits) | row) << bits) | column


@inlined_kernel
def marks_at(terrain: Terrain, x: int, y: int) -> int:
    """The ``MARK_`` bits of a point's cell. Unknown terrain is blocked."""
    slot = slot_at(terrain, x, y)
    if slot == NO_SLOT:
        return MARK_BLOCKED
    return int(terrain.marks[cell_index(terrain, slot, x, y)])


@kernel
def bucket_entries(layer: Layer, slot: int, x: int, y: int) -> tuple[int, int]:
    """The range of entries for the bucket that holds a point; see ``record_at``."""
    block = layer.blocks[slot]
    bucket = block + y // BUCKET_CM % BUCKETS * BUCKETS + x // BUCKET_CM % BUCKETS
    return block + layer.words[bucket], block + layer.words[bucket + 1]


@kernel
def record_at(layer: Layer, entry: int) -> int:
    """Where in ``layer.words`` the record of a bucket's entry begins."""
    return entry + int(layer.words[entry])
