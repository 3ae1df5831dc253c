"""A grid of actors, for finding those near a point. Views and games each keep one.

It only reads the world, and is not part of its state. Actors are found row by row of cells, and by
id within a cell, so the order depends on nothing but the state and the size of a cell.
"""

import numpy as np

from ..kernel import I32, Struct, kernel, unchecked_kernel
from ..kernel.columns import untouched
from .codes import COORDINATE_CM_MAX
from .state import State, position_cm

ALL_KINDS = -1


class Grid(Struct):
    """Cell ``c`` holds the entries from ``cell_start[c]`` to ``cell_start[c + 1]``.

    Its cells cover only the box that holds its actors, so an empty stretch of map costs nothing.
    """

    cell_cm: int
    left_cm: int = 0
    top_cm: int = 0
    columns: int = 0
    rows: int = 0
    cell_start: I32
    actor: I32
    x_cm: I32
    y_cm: I32
    found: I32
    """The actors that the latest search found."""
    examined: int = 0
    """Entries that ``find_in_circle`` has looked at since the grid was filled."""


def make_grid(state: State, cell_cm: int) -> Grid:
    columns, rows = -(-state.terrain.width_cm // cell_cm), -(-state.terrain.height_cm // cell_cm)
    arrays = {name: np.zeros(0, np.int32) for name in Grid.column_dtypes()}
    arrays["cell_start"] = untouched(columns * rows + 2, np.int32)
    return Grid(cell_cm=cell_cm, **arrays)  # type: ignore[arg-type]


def fit_grid(grid: Grid, capacity: int) -> None:
    """Make room for the actors whose ids are below a capacity."""
    if len(grid.found) <= capacity:
        grid.actor, grid.x_cm, grid.y_cm, grid.found = np.zeros((4, capacity + 1), np.int32)


def fill_grid(state: State, grid: Grid, kinds_mask: int = ALL_KINDS) -> None:
    """Index the actors where they stand now. ``kinds_mask`` has a bit for each ``Kind``."""
    fit_grid(grid, len(state.actors.rows.live))
    sort_into_cells(state, grid, kinds_mask)


@kernel
def is_of_kinds(state: State, actor: int, kinds_mask: int) -> bool:
    actors = state.actors
    return bool(kinds_mask >> actors.kind[actor] & 1 != 0 and actors.rows.live[actor] != 0)


@kernel
def _cover_actors(state: State, grid: Grid, kinds_mask: int) -> None:
    left, top, right, bottom = COORDINATE_CM_MAX, COORDINATE_CM_MAX, -1, -1
    for actor in range(state.actors.rows.top):
        if is_of_kinds(state, actor, kinds_mask):
            x, y = position_cm(state, actor)
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    cell_cm = grid.cell_cm
    grid.left_cm, grid.top_cm = left - left % cell_cm, top - top % cell_cm
    grid.columns = max(0, (right - grid.left_cm) // cell_cm + 1)
    grid.rows = max(0, (bottom - grid.top_cm) // cell_cm + 1)


@kernel
def _cell_of(grid: Grid, x_cm: int, y_cm: int) -> int:
    row, column = (y_cm - grid.top_cm) // grid.cell_cm, (x_cm - grid.left_cm) // grid.cell_cm
    return row * grid.columns + column


@kernel
def sort_into_cells(state: State, grid: Grid, kinds_mask: int) -> None:
    """A counting sort. Meanwhile ``grid.found`` holds each actor's cell."""
    _cover_actors(state, grid, kinds_mask)
    starts, cells, grid.examined = grid.cell_start, grid.found, 0
    for cell in range(grid.columns * grid.rows + 2):
        starts[cell] = 0
    for actor in range(state.actors.rows.top):
        if is_of_kinds(state, actor, kinds_mask):
            x, y = position_cm(state, actor)
            cell = cells[actor] = _cell_of(grid, x, y)
            starts[cell + 2] += 1
    for cell in range(2, grid.columns * grid.rows + 2):
        starts[cell] += starts[cell - 1]
    for actor in range(state.actors.rows.top):
        if is_of_kinds(state, actor, kinds_mask):
            at = starts[cells[actor] + 1]
            starts[cells[actor] + 1] = at + 1
            grid.actor[at] = actor
            grid.x_cm[at], grid.y_cm[at] = position_cm(state, actor)


@unchecked_kernel
def _span(low_cm: int, high_cm: int, cell_cm: int, cells: int) -> tuple[int, int]:
    """The first cell that a stretch touches, and one past the last. Both are within 0 to cells."""
    return min(cells, max(0, low_cm) // cell_cm), max(0, min(cells, high_cm // cell_cm + 1))


@unchecked_kernel
def find_in_circle(grid: Grid, x: int, y: int, radius_cm: int) -> int:
    """List in ``grid.found`` the actors within a distance of a point. Returns their number."""
    across, down, cell_cm = x - grid.left_cm, y - grid.top_cm, grid.cell_cm
    first_column, end_column = _span(across - radius_cm, across + radius_cm, cell_cm, grid.columns)
    first_row, end_row = _span(down - radius_cm, down + radius_cm, cell_cm, grid.rows)
    found, count = grid.found, 0
    for row in range(first_row, end_row):
        start = grid.cell_start[row * grid.columns + first_column]
        end = grid.cell_start[row * grid.columns + end_column]
        grid.examined += end - start
        for at in range(start, end):
            dx, dy = grid.x_cm[at] - x, grid.y_cm[at] - y
            found[count] = grid.actor[at]  # kept only if it counts: a branch would be mispredicted
            count += dx * dx + dy * dy <= radius_cm * radius_cm
    return count


@kernel
def find_in_box(grid: Grid, box: tuple[int, int, int, int]) -> int:
    """Likewise for a box: left, top, right and bottom, with its edges."""
    left, top, right, bottom = box
    x, y = grid.left_cm, grid.top_cm
    first_column, end_column = _span(left - x, right - x, grid.cell_cm, grid.columns)
    first_row, end_row = _span(top - y, bottom - y, grid.cell_cm, grid.rows)
    count = 0
    for row in range(first_row, end_row):
        first = row * grid.columns
        for at in range(grid.cell_start[first + first_column], grid.cell_start[first + end_column]):
            if left <= grid.x_cm[at] <= right and top <= grid.y_cm[at] <= bottom:
                grid.found[count] = grid.actor[at]
                count += 1
    return count
