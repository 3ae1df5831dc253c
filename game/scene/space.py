"""Finding actors near a point. The grid is filled on demand, with the kinds asked about only."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...kernel.compiler import prepare
from ...kernel.intmath import SUB_BITS
from ...sim import Kind, World
from ...sim.codes import COORDINATE_CM_MAX
from ...sim.nearby import fill_grid, find_in_circle, sort_into_cells
from ...sim.triggers import coarse_grid


def whole_cm(name: str, value: float) -> int:
    """A length or coordinate, rounded down and kept within what the kernels compute exactly."""
    try:
        return max(-COORDINATE_CM_MAX, min(math.floor(value), COORDINATE_CM_MAX))
    except (OverflowError, TypeError, ValueError):
        raise InputError(f"{name} must be a finite number, not {value!r}") from None


def kinds_mask(kinds: tuple[Kind, ...]) -> int:
    """A bit for each of some kinds of actor; for all of them if none is given."""
    return sum({1 << Kind(kind) for kind in kinds or Kind})


def of_kinds(world: World, ids: NDArray[Any], mask: int) -> NDArray[Any]:
    """The ids whose actors are of a kind in the mask."""
    return ids.compress(mask >> world.state.actors.kind[ids].astype(np.int64) & 1)


class Space:
    def __init__(self, world: World) -> None:
        prepare(sort_into_cells, find_in_circle)
        self._world = world
        self._grid = coarse_grid(world.state)
        self._filled_tick, self._filled_kinds = -1, 0

    def near(self, x: float, y: float, radius_cm: float, kinds: tuple[Kind, ...]) -> list[int]:
        """Ids, nearest first, and in ascending order where distances are equal."""
        x, y, radius = whole_cm("x", x), whole_cm("y", y), whole_cm("radius_cm", radius_cm)
        if radius < 0:
            return []
        actors, mask = self._world.state.actors, kinds_mask(kinds)
        self._fill(mask)
        found = self._grid.found[: find_in_circle(self._grid, x, y, radius)]
        if mask != self._filled_kinds:
            found = of_kinds(self._world, found, mask)
        dx = (actors.x_sub[found].astype(np.int64) >> SUB_BITS) - x
        dy = (actors.y_sub[found].astype(np.int64) >> SUB_BITS) - y
        ids: list[int] = found[np.lexsort((found, dx * dx + dy * dy))].tolist()
        return ids

    def _fill(self, kinds: int) -> None:
        if self._filled_tick != self._world.tick:
            self._filled_tick, self._filled_kinds = self._world.tick, 0
        if kinds & ~self._filled_kinds:
            self._filled_kinds |= kinds
            fill_grid(self._world.state, self._grid, self._filled_kinds)
