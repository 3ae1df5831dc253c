"""The shortest way between two points, found with no part of the navigation package.

It is A* over every pair of corners that see each other, with no clearance and no limit on a leg.
That is exact to the centimetre, and slow.
"""

import math

import numpy as np

from truestep.kernel import F64, I64, kernel
from truestep.maps.compile.layout import blocked_cells
from truestep.maps.compile.object_index import records_of, split_barriers
from truestep.maps.query.blocking import point_blocked, segment_clear
from truestep.maps.terrain import CHUNK_CM, Terrain


def free_cells(terrain):
    rows, columns = range(terrain.height_cm // CHUNK_CM), range(terrain.columns)
    return ~np.block([[blocked_cells(terrain, x, y) for x in columns] for y in rows])


def corners_of(terrain):
    """Rows of x, y, and for a cell's corner the sign of the slopes that run into the cell."""
    free, cell_cm, found = np.pad(free_cells(terrain), 1), terrain.cell_cm, set()
    for dx, dy in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        beside = np.roll(free, -dx, 1) & np.roll(free, -dy, 0) & ~np.roll(free, (-dy, -dx), (0, 1))
        for row, column in (np.argwhere(free & beside) - 1).tolist():
            x, y = (column + (dx > 0)) * cell_cm - (dx > 0), (row + (dy > 0)) * cell_cm - (dy > 0)
            found.add((x, y, dx * dy))
    for slot in range(len(terrain.barriers.blocks)):
        for outline in split_barriers(records_of(terrain.barriers, slot)):
            for x, y in zip(outline[::2], outline[1::2], strict=True):
                around = ((x + dx, y + dy, 0) for dx in (-2, 1) for dy in (-2, 1))
                found.update(point for point in around if not point_blocked(terrain, *point[:2]))
    return np.array(sorted(found), np.int64).reshape(-1, 3)


@kernel
def _search(terrain: Terrain, points: I64, costs: F64, left: F64, bound_cm: float) -> float:
    """The start is the first point and the goal the second. A closed point has no ``left``."""
    while True:
        best, least = -1, bound_cm
        for at in range(len(costs)):
            if left[at] >= 0 and costs[at] + left[at] < least:
                best, least = at, costs[at] + left[at]
        if best == 1 or best < 0:
            return costs[1]
        x, y, left[best] = points[3 * best], points[3 * best + 1], -1.0
        for at in range(len(costs)):
            dx, dy = points[3 * at] - x, points[3 * at + 1] - y
            if left[at] < 0 or dx * dy * points[3 * at + 2] > 0 < min(abs(dx), abs(dy)) - 1:
                continue  # a taut line only grazes a corner
            cost = costs[best] + math.sqrt(dx * dx + dy * dy)
            is_better = cost < costs[at] and cost + left[at] < bound_cm
            if is_better and segment_clear(terrain, x, y, x + dx, y + dy):
                costs[at] = cost


def shortest_cm(terrain, corners, start, goal, bound_cm=1e12):
    """The length of the shortest way, or infinity if there is none under the bound."""
    points = np.vstack([(*start, 0), (*goal, 0), corners])
    so_far, left = (np.hypot(*(points[:, :2] - end).T) for end in (start, goal))
    useful = np.append([True, True], (so_far + left)[2:] < bound_cm)
    costs = np.append(0.0, np.full(useful.sum() - 1, math.inf))
    return _search(terrain, points[useful].ravel(), costs, left[useful], float(bound_cm))
