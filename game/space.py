"""The index of actors by place. It is built on demand, and for the kinds asked about only."""

import math

import numpy as np

from ..errors import InputError
from ..kernel.compiler import prepare
from ..kernel.intmath import SUB_BITS
from ..maps.query.queries import compile_queries
from ..sim import Kind, World
from ..sim.codes import COORDINATE_CM_MAX
from . import grid

_CELL_BITS_MIN = 9


def whole_cm(name: str, value: float) -> int:
    """A length or coordinate, rounded down and kept within what the kernels compute exactly."""
    try:
        return max(-COORDINATE_CM_MAX, min(math.floor(value), COORDINATE_CM_MAX))
    except (OverflowError, TypeError, ValueError):
        raise InputError(f"{name} must be a finite number, not {value!r}") from None


def kinds_mask(kinds: tuple[Kind, ...]) -> int:
    """A bit for each of some kinds of actor; for all of them if none is given."""
    return sum({1 << Kind(kind) for kind in kinds or Kind})


class Space:
    def __init__(self, world: World) -> None:
        prepare(grid.fill_grid, grid.find_near, grid.remember_positions, grid.watch_areas)
        compile_queries()
        self._world = world
        self._filled_tick, self._filled_kinds = -1, 0
        terrain = world.state.terrain
        cell_cm = max(terrain.width_cm, terrain.height_cm) // grid.GRID_SIDE
        columns = {name: np.zeros(0, dtype) for name, dtype in grid.Grid.column_dtypes().items()}
        columns["first"] = np.zeros(grid.GRID_SIDE**2, np.int32)
        self._grid = grid.Grid(cell_bits=max(_CELL_BITS_MIN, cell_cm.bit_length()), **columns)  # type: ignore[arg-type]

    def current(self, kinds: int) -> grid.Grid:
        """The grid as of the latest tick, holding at least the kinds of actor in a mask."""
        if self._filled_tick != self._world.tick:
            self._filled_tick, self._filled_kinds = self._world.tick, 0
        if kinds & ~self._filled_kinds:
            self._filled_kinds |= kinds
            if (more := len(self._world.state.actors.rows.live) - len(self._grid.mark)) > 0:
                for name in self._grid.column_dtypes().keys() - {"first"}:
                    setattr(self._grid, name, np.pad(getattr(self._grid, name), (0, more)))
            grid.fill_grid(self._world.state, self._grid, self._filled_kinds)
        return self._grid

    def near(self, x: float, y: float, radius_cm: float, kinds: tuple[Kind, ...]) -> list[int]:
        """Ids, nearest first, and in ascending order where distances are equal."""
        x, y, radius = whole_cm("x", x), whole_cm("y", y), whole_cm("radius_cm", radius_cm)
        if radius < 0:
            return []
        state, mask = self._world.state, kinds_mask(kinds)
        cells = self.current(mask)
        found = cells.found[: grid.find_near(state, cells, x, y, radius, mask)]
        dx = (state.actors.x_sub[found].astype(np.int64) >> SUB_BITS) - x
        dy = (state.actors.y_sub[found].astype(np.int64) >> SUB_BITS) - y
        ids: list[int] = found[np.lexsort((found, dx * dx + dy * dy))].tolist()
        return ids
