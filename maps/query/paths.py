"""The path finder: A* over cell centres, then the route pulled straight.

Every leg of a path passes ``segment_clear``. A search keeps its nodes in pages of 32 by 32 cells,
handed out as it spreads, so its cost follows the ground that it covers and not the map's size. It
uses integers only and breaks ties in a fixed order.
"""

from enum import IntEnum

import numpy as np

from ...kernel import I32, I64, U8, Struct, kernel
from ...kernel.heap import heap_pop, heap_push
from ..terrain import MARK_BARRIER, MARK_BLOCKED, Terrain, marks_at
from .blocking import point_blocked, segment_clear

SEARCH_CELLS_MAX = 1_000_000
"""The most cells that one search may expand."""
PAGES_MAX = 4096
OPEN_MAX = 1 << 19
WAYPOINTS_MAX = 8192
CLEARANCE_CM = 30
"""A straightened leg keeps this far to each side free, so that a walker need not be exact."""

_PAGE_BITS = 5
_PAGE_SIDE = 1 << _PAGE_BITS
_PAGE_CELLS = _PAGE_SIDE**2
_NODE_BITS = 22
_LEG_CELLS_MAX = 96  # straightening is quadratic in this
_STRAIGHT, _DIAGONAL = 10, 14
_ESTIMATE_EIGHTHS = 9  # weighted A*: routes at most an eighth longer, found much sooner
_SHORT_SEARCH_CELLS = 2_000
_UNSEEN, _CLOSED = 1 << 30, -1
_NO_NODE = -1
_FROM_START = 4  # steps are numbered 3 * (dy + 1) + dx + 1, so this one goes nowhere


class Outcome(IntEnum):
    FOUND = 0
    UNREACHABLE = 1
    GAVE_UP = 2  # one of the limits was reached


class Search(Struct):
    """Room for one search at a time. After one that is ``FOUND``, ``waypoints`` holds
    ``waypoint_count`` pairs of x and y, from the goal back to the start's successor."""

    start_x: int = 0
    start_y: int = 0
    goal_x: int = 0
    goal_y: int = 0
    full: int = 0
    page_count: int = 0
    open_count: int = 0
    waypoint_count: int = 0
    directory_columns: int
    directory: I32  # for each square of the map, its page plus one
    page_squares: I32
    costs: I32
    arrivals: U8  # the step by which each node was reached
    open: I64  # a binary heap of estimate << _NODE_BITS | node
    waypoints: I64


def new_search(terrain: Terrain) -> Search:
    """Memory is reserved here, and only becomes resident as searches touch it."""
    square_cm = terrain.cell_cm * _PAGE_SIDE
    columns, rows = terrain.width_cm // square_cm, terrain.height_cm // square_cm
    pages = min(columns * rows, PAGES_MAX)
    return Search(
        directory_columns=columns,
        directory=np.zeros(columns * rows, np.int32),
        page_squares=np.empty(pages, np.int32),
        costs=np.empty(pages * _PAGE_CELLS, np.int32),
        arrivals=np.empty(pages * _PAGE_CELLS, np.uint8),
        open=np.empty(OPEN_MAX, np.int64),
        waypoints=np.empty(2 * WAYPOINTS_MAX, np.int64),
    )


@kernel
def _node_at(search: Search, column: int, row: int) -> int:
    square = (row >> _PAGE_BITS) * search.directory_columns + (column >> _PAGE_BITS)
    if search.directory[square] == 0:
        page = search.page_count
        if page == len(search.page_squares):
            return _NO_NODE
        for node in range(page * _PAGE_CELLS, (page + 1) * _PAGE_CELLS):
            search.costs[node] = _UNSEEN
        search.page_squares[page] = square
        search.page_count = search.directory[square] = page + 1
    within = row % _PAGE_SIDE * _PAGE_SIDE + column % _PAGE_SIDE
    return int(search.directory[square] - 1) * _PAGE_CELLS + within


@kernel
def _cell_of(search: Search, node: int) -> tuple[int, int]:
    top, left = divmod(search.page_squares[node // _PAGE_CELLS], search.directory_columns)
    return left * _PAGE_SIDE + node % _PAGE_SIDE, top * _PAGE_SIDE + node // _PAGE_SIDE % _PAGE_SIDE


@kernel
def _offer(search: Search, column: int, row: int, cost: int, step: int, estimate: int) -> None:
    """Open a cell, if this way to it is the cheapest so far."""
    node, heap, at = _node_at(search, column, row), search.open, search.open_count
    if node == _NO_NODE or at == len(heap):
        search.full = 1
    elif cost < search.costs[node]:
        search.costs[node], search.arrivals[node] = cost, step
        heap_push(heap, at, (cost + estimate) << _NODE_BITS | node)
        search.open_count = at + 1


@kernel
def _estimate(across: int, down: int) -> int:
    cost = _STRAIGHT * max(abs(across), abs(down))
    cost += (_DIAGONAL - _STRAIGHT) * min(abs(across), abs(down))
    return cost * _ESTIMATE_EIGHTHS >> 3


@kernel
def _expand(terrain: Terrain, search: Search, column: int, row: int, cost: int) -> None:
    """Offer the neighbours that can be walked to. No diagonal step cuts a blocked corner."""
    cell_cm = terrain.cell_cm
    x, y = column * cell_cm + cell_cm // 2, row * cell_cm + cell_cm // 2
    across, down = search.goal_x // cell_cm - column, search.goal_y // cell_cm - row
    around = 0  # the marks of the nine cells, four bits each
    for step in range(9):
        marks = marks_at(terrain, x + (step % 3 - 1) * cell_cm, y + (step // 3 - 1) * cell_cm)
        around |= marks << 4 * step
    for step in range(9):
        dx, dy = step % 3 - 1, step // 3 - 1
        marks = around >> 4 * step | around >> 4 * (step - dx) | around >> 4 * (step - 3 * dy)
        marks |= around >> 4 * _FROM_START
        if step == _FROM_START or marks & MARK_BLOCKED:
            continue
        if marks & MARK_BARRIER and not segment_clear(
            terrain, x, y, x + dx * cell_cm, y + dy * cell_cm
        ):
            continue
        further = cost + (_DIAGONAL if dx and dy else _STRAIGHT)
        _offer(search, column + dx, row + dy, further, step, _estimate(across - dx, down - dy))


@kernel
def _begin(terrain: Terrain, search: Search) -> None:
    """Forget the last search, and open the cell centres that the start can walk to."""
    for page in range(search.page_count):
        search.directory[search.page_squares[page]] = 0
    search.page_count = search.open_count = search.full = 0
    cell_cm, x0, y0 = terrain.cell_cm, search.start_x, search.start_y
    for step in range(9):
        column, row = x0 // cell_cm + step % 3 - 1, y0 // cell_cm + step // 3 - 1
        x, y = column * cell_cm + cell_cm // 2, row * cell_cm + cell_cm // 2
        if segment_clear(terrain, x0, y0, x, y):
            cost = (abs(x - x0) + abs(y - y0)) * _STRAIGHT // cell_cm
            estimate = _estimate(search.goal_x // cell_cm - column, search.goal_y // cell_cm - row)
            _offer(search, column, row, cost, _FROM_START, estimate)


@kernel
def _has_clearance(terrain: Terrain, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Whether a segment is clear, and so are two beside it."""
    aside_x, aside_y = (0, CLEARANCE_CM) if abs(x1 - x0) > abs(y1 - y0) else (CLEARANCE_CM, 0)
    for side in range(-1, 2):
        dx, dy = side * aside_x, side * aside_y
        if not segment_clear(terrain, x0 + dx, y0 + dy, x1 + dx, y1 + dy):
            return False
    return True


@kernel
def _add_waypoint(search: Search, x: int, y: int) -> None:
    if search.waypoint_count == WAYPOINTS_MAX:
        search.full = 1
        return
    search.waypoints[2 * search.waypoint_count] = x
    search.waypoints[2 * search.waypoint_count + 1] = y
    search.waypoint_count += 1


@kernel
def _straighten(terrain: Terrain, search: Search, column: int, row: int) -> None:
    """Follow the arrivals back from a cell by the goal, keeping only the corners."""
    cell_cm = terrain.cell_cm
    corner_x, corner_y = search.goal_x, search.goal_y
    x, y = column * cell_cm + cell_cm // 2, row * cell_cm + cell_cm // 2
    leg_cells, step = 0, 0
    while step != _FROM_START:
        step = search.arrivals[_node_at(search, column, row)]
        column, row = column - (step % 3 - 1), row - (step // 3 - 1)
        next_x, next_y = column * cell_cm + cell_cm // 2, row * cell_cm + cell_cm // 2
        if step == _FROM_START:
            next_x, next_y = search.start_x, search.start_y
        leg_cells += 1
        if leg_cells > _LEG_CELLS_MAX or not _has_clearance(
            terrain, next_x, next_y, corner_x, corner_y
        ):
            if (x, y) != (corner_x, corner_y):
                _add_waypoint(search, x, y)
            corner_x, corner_y, leg_cells = x, y, 0
        x, y = next_x, next_y


@kernel
def _search_once(
    terrain: Terrain, search: Search, x0: int, y0: int, x1: int, y1: int, cells_max: int
) -> int:
    search.start_x, search.start_y, search.goal_x, search.goal_y = x0, y0, x1, y1
    search.waypoint_count = 0
    if point_blocked(terrain, x1, y1):
        return Outcome.UNREACHABLE.value
    _add_waypoint(search, x1, y1)
    if _has_clearance(terrain, x0, y0, x1, y1):
        return Outcome.FOUND.value
    _begin(terrain, search)
    cell_cm, cells_left = terrain.cell_cm, min(cells_max, SEARCH_CELLS_MAX)
    goal_column, goal_row = x1 // cell_cm, y1 // cell_cm
    while search.open_count > 0 and cells_left > 0 and not search.full:
        node = heap_pop(search.open, search.open_count) & ((1 << _NODE_BITS) - 1)
        search.open_count -= 1
        cost = search.costs[node]
        if cost == _CLOSED:
            continue
        search.costs[node], cells_left = _CLOSED, cells_left - 1
        column, row = _cell_of(search, node)
        x, y = column * cell_cm + cell_cm // 2, row * cell_cm + cell_cm // 2
        beside_goal = abs(column - goal_column) <= 1 and abs(row - goal_row) <= 1
        if beside_goal and segment_clear(terrain, x, y, x1, y1):
            _straighten(terrain, search, column, row)
            return Outcome.GAVE_UP.value if search.full else Outcome.FOUND.value
        _expand(terrain, search, column, row, cost)
    if segment_clear(terrain, x0, y0, x1, y1):  # through a gap too narrow for the cell centres
        return Outcome.FOUND.value
    exhausted = search.open_count == 0 and not search.full
    return Outcome.UNREACHABLE.value if exhausted else Outcome.GAVE_UP.value


@kernel
def find_path(
    terrain: Terrain, search: Search, x0: int, y0: int, x1: int, y1: int, cells_max: int
) -> int:
    """Search for a path, expanding at most about ``cells_max`` cells, and give the ``Outcome``.

    A long search is preceded by a short one from the goal: if that is shut in, as in a building,
    there is no need to try the whole map.
    """
    outcome = _search_once(terrain, search, x0, y0, x1, y1, min(cells_max, _SHORT_SEARCH_CELLS))
    if outcome != Outcome.GAVE_UP.value or cells_max <= _SHORT_SEARCH_CELLS:
        return outcome
    if not point_blocked(terrain, x0, y0):  # the way out of a solid cannot be walked in reverse
        outcome = _search_once(terrain, search, x1, y1, x0, y0, _SHORT_SEARCH_CELLS)
        if outcome == Outcome.UNREACHABLE.value:
            return outcome
    return _search_once(terrain, search, x0, y0, x1, y1, cells_max)
