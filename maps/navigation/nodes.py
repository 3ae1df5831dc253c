"""Where a graph's nodes stand: on sectors' borders, and off the corners of cells and barriers."""

import numpy as np

from ...kernel import I32, U8, Struct, kernel
from ...kernel.intmath import UNIT, length, scale
from ..query.blocking import cell_blocked, cell_has_shapes, point_blocked, segment_clear
from ..store import Array
from ..terrain import (
    BUCKET_CM,
    CHUNK_CM,
    MARK_BARRIER,
    MARK_BLOCKED,
    NO_SLOT,
    Terrain,
    bucket_entries,
    cell_index,
    record_at,
    slot_at,
)
from .graph import CORNER_GAP_CM, SECTOR_CM, SECTOR_NODES_MAX, SECTORS

_BORDER_STEP_CM = 10  # where a barrier may cross a border, the border is tested this often
_SAME_NODE_CM = 1


class _Placing(Struct):
    """One chunk's nodes so far, and the sector that is being filled."""

    terrain: Terrain
    left: int = 0
    top: int = 0
    sector_start: int = 0
    count: int = 0
    x_cm: I32
    y_cm: I32
    sector_nodes: I32
    is_open: U8


@kernel
def _add(placing: _Placing, x: int, y: int) -> None:
    has_room = placing.count - placing.sector_start < SECTOR_NODES_MAX
    if has_room and not point_blocked(placing.terrain, x, y):
        placing.x_cm[placing.count], placing.y_cm[placing.count] = x, y
        placing.count += 1


@kernel
def _stretch_end(placing: _Placing, start: int, along_x: int, along_y: int) -> int:
    """How far along a border a stretch runs that can be crossed, and that no barrier divides."""
    terrain, at = placing.terrain, start
    last_x, last_y = placing.left + at * along_x, placing.top + at * along_y
    while at < SECTOR_CM:
        x, y = placing.left + at * along_x, placing.top + at * along_y
        if point_blocked(terrain, x, y) or cell_blocked(terrain, x - along_y, y - along_x):
            break
        if not segment_clear(terrain, last_x, last_y, x, y):
            break
        last_x, last_y = x, y
        if cell_has_shapes(terrain, x, y):
            at += _BORDER_STEP_CM
        else:
            at += terrain.cell_cm - at % terrain.cell_cm
    return at


@kernel
def _add_border(placing: _Placing, along_x: int, along_y: int) -> None:
    """A node in the middle of each such stretch of the sector's top or left border."""
    start = 0
    while start < SECTOR_CM:
        end = _stretch_end(placing, start, along_x, along_y)
        if end > start:
            middle = (start + end - _BORDER_STEP_CM) // 2
            _add(placing, placing.left + middle * along_x, placing.top + middle * along_y)
        start = max(end, start + _BORDER_STEP_CM)


@kernel
def _add_cell_corners(placing: _Placing, left: int, top: int) -> None:
    """A node in each corner of a free cell that touches the outer corner of a blocked one."""
    terrain, cell_cm = placing.terrain, placing.terrain.cell_cm
    if cell_blocked(terrain, left, top):
        return
    for dy in (-cell_cm, cell_cm):
        for dx in (-cell_cm, cell_cm):
            if cell_blocked(terrain, left + dx, top + dy) and not (
                cell_blocked(terrain, left + dx, top) or cell_blocked(terrain, left, top + dy)
            ):
                x = left + (CORNER_GAP_CM if dx < 0 else cell_cm - 1 - CORNER_GAP_CM)
                _add(placing, x, top + (CORNER_GAP_CM if dy < 0 else cell_cm - 1 - CORNER_GAP_CM))


@kernel
def _add_off_corner(placing: _Placing, words: I32, corner: int, way_x: int, way_y: int) -> None:
    """A node ``CORNER_GAP_CM`` times a vector from a corner, if that is new and in the sector."""
    x = words[corner] + way_x * CORNER_GAP_CM // UNIT
    y = words[corner + 1] + way_y * CORNER_GAP_CM // UNIT
    if not (0 <= x - placing.left < SECTOR_CM and 0 <= y - placing.top < SECTOR_CM):
        return
    for node in range(placing.sector_start, placing.count):
        if max(abs(placing.x_cm[node] - x), abs(placing.y_cm[node] - y)) <= _SAME_NODE_CM:
            return
    _add(placing, x, y)


@kernel
def _direction(words: I32, start: int, end: int) -> tuple[int, int]:
    dx, dy = (words[end] - words[start]) << 8, (words[end + 1] - words[start + 1]) << 8
    size = max(length(dx, dy), 1)
    return scale(dx, UNIT, size), scale(dy, UNIT, size)


@kernel
def _add_barrier_corners(placing: _Placing, words: I32, record: int) -> None:
    """One node off a blunt corner, and two off a sharp one, such as a wall's end."""
    corners = words[record]
    for index in range(corners):
        corner = record + 1 + 2 * index
        in_x, in_y = _direction(words, record + 1 + 2 * ((index - 1) % corners), corner)
        out_x, out_y = _direction(words, corner, record + 1 + 2 * ((index + 1) % corners))
        cosine = (in_x * out_x + in_y * out_y) // UNIT
        if cosine > -UNIT // 4:
            way_x = scale(in_y + out_y, UNIT, UNIT + cosine)
            _add_off_corner(
                placing, words, corner, way_x, scale(-in_x - out_x, UNIT, UNIT + cosine)
            )
        else:
            _add_off_corner(placing, words, corner, in_x + in_y, in_y - in_x)
            _add_off_corner(placing, words, corner, out_y - out_x, -out_x - out_y)


@kernel
def _add_barriers(placing: _Placing) -> None:
    """A barrier just outside the sector can have a node inside it."""
    barriers, left, top = placing.terrain.barriers, placing.left, placing.top
    for y in range(top - BUCKET_CM, top + SECTOR_CM + 1, BUCKET_CM):
        for x in range(left - BUCKET_CM, left + SECTOR_CM + 1, BUCKET_CM):
            slot = slot_at(placing.terrain, x, y)
            first, end = (0, 0) if slot == NO_SLOT else bucket_entries(barriers, slot, x, y)
            for entry in range(first, end):
                if placing.count - placing.sector_start < SECTOR_NODES_MAX:
                    _add_barrier_corners(placing, barriers.words, record_at(barriers, entry))


@kernel
def _sector_marks(terrain: Terrain, left: int, top: int) -> tuple[int, int]:
    """The marks that some of a sector's cells have, and those that all have."""
    slot, marks, some, every = slot_at(terrain, left, top), terrain.marks, 0, 255
    for y in range(top, top + SECTOR_CM, terrain.cell_cm):
        first = cell_index(terrain, slot, left, y)
        for cell in range(first, first + SECTOR_CM // terrain.cell_cm):
            some, every = some | marks[cell], every & marks[cell]
    return some, every


@kernel
def _fill_sector(placing: _Placing, has_blocked_cells: bool) -> None:
    _add_border(placing, 1, 0)
    _add_border(placing, 0, 1)
    cell_cm = placing.terrain.cell_cm
    last = SECTOR_CM - cell_cm
    for y in range(0, SECTOR_CM, cell_cm):
        whole_row = has_blocked_cells or y == 0 or y == last
        for x in range(0, SECTOR_CM, cell_cm if whole_row else last):
            _add_cell_corners(placing, placing.left + x, placing.top + y)
    _add_barriers(placing)


@kernel
def place_in_chunk(placing: _Placing, left: int, top: int) -> None:
    placing.count = 0
    for sector in range(SECTORS * SECTORS):
        placing.left = left + sector % SECTORS * SECTOR_CM
        placing.top = top + sector // SECTORS * SECTOR_CM
        placing.sector_start = placing.count
        some, every = _sector_marks(placing.terrain, placing.left, placing.top)
        if every & MARK_BLOCKED == 0:
            _fill_sector(placing, some & MARK_BLOCKED != 0)
        placing.is_open[sector] = some & (MARK_BLOCKED | MARK_BARRIER) == 0
        placing.sector_nodes[sector] = placing.count - placing.sector_start


def place_nodes(terrain: Terrain) -> dict[str, Array]:
    """The columns of a ``Graph`` that describe its sectors and nodes."""
    slots = np.asarray(terrain.slots)
    shape = int(slots.max(initial=NO_SLOT)) + 1, SECTORS * SECTORS
    counts, is_open = np.zeros(shape, np.int32), np.zeros(shape, np.uint8)
    room = np.empty((2, shape[1] * SECTOR_NODES_MAX), np.int32)
    points = [room[:, :0]]
    for chunk in np.argsort(slots)[np.count_nonzero(slots == NO_SLOT) :].tolist():
        slot, (row, column) = slots[chunk], divmod(chunk, terrain.columns)
        placing = _Placing(
            terrain=terrain,
            x_cm=room[0],
            y_cm=room[1],
            sector_nodes=counts[slot],
            is_open=is_open[slot],
        )
        place_in_chunk(placing, column * CHUNK_CM, row * CHUNK_CM)
        points.append(room[:, : placing.count].copy())
    x_cm, y_cm = np.concatenate(points, axis=1)
    first_node = np.append(0, counts.cumsum()).astype(np.int32)
    return {"is_open": is_open.ravel(), "first_node": first_node, "x_cm": x_cm, "y_cm": y_cm}
