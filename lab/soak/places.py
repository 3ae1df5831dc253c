"""Where on a map things are hard: beside walls and scenery, on bridges, at diagonal gaps."""

import itertools
import math
import random
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...maps import GameMap
from ...maps.compile.layout import slot_grid
from ...maps.terrain import CHUNK_CM, MARK_BARRIER, MARK_BLOCKED, MARK_FLOOR, NO_SLOT

Point = tuple[int, int]
Way = tuple[Point, Point]

_TRIES_MAX = 400
"""Of any search for a place. It then settles for the best so far, or finds none."""
_KEPT_PER_CHUNK_MAX = 20_000
_BODY_CM = 50
"""More than the radius of any simulated client."""
_DETOUR_CM_MIN = 4_000
"""A wall counts as one if the way round it is longer than any allowance at running speed."""


class Places:
    """Draws places of each kind. Where a map has none of a kind, any open ground serves."""

    def __init__(self, game_map: GameMap) -> None:
        self._map = game_map
        found: dict[str, list[NDArray[np.int64]]] = {}
        for corner, marks in self._chunks():
            for kind, mask in _kinds_of_cell(marks).items():
                cells = np.argwhere(mask)[:, ::-1] * game_map.terrain.cell_cm + corner
                found.setdefault(kind, []).append(cells[:: len(cells) // _KEPT_PER_CHUNK_MAX + 1])
        self._cells = {kind: np.concatenate(parts) for kind, parts in found.items()}
        if not len(self._cells.get("open", ())):
            raise InputError(f"{game_map.name} has no open ground to play on")

    def _chunks(self) -> Iterator[tuple[Point, NDArray[np.uint8]]]:
        terrain = self._map.terrain
        for index, slot in enumerate(terrain.slots.tolist()):
            if slot != NO_SLOT:
                row, column = divmod(index, terrain.columns)
                marks = slot_grid(terrain, "marks", slot).reshape(1 << terrain.cell_bits, -1)
                yield (column * CHUNK_CM, row * CHUNK_CM), marks

    def draw(self, dice: random.Random, kind: str = "") -> Point:
        """A free point that is ``open``, by a ``wall``, by ``scenery`` or on a ``floor``."""
        kind = kind or dice.choice(("open", "wall", "scenery", "scenery", "floor"))
        cell_cm = self._map.terrain.cell_cm
        for _ in range(_TRIES_MAX):
            cells = self._cells[kind] if len(self._cells[kind]) else self._cells["open"]
            x, y = cells[dice.randrange(len(cells))].tolist()
            point = x + dice.randrange(cell_cm), y + dice.randrange(cell_cm)
            if not self._map.blocked(*point):
                return point
        return self._map.spawn_cm

    def _reach(self, start: Point, heading: float, length_cm: int) -> Point:
        """The farthest whole metre along a heading that can be walked to in a straight line."""
        end = start
        for reach_cm in range(100, length_cm + 1, 100):
            point = _ahead(start, heading, reach_cm)
            if not self._map.can_walk(end, point):
                break
            end = point
        return end

    def runway(self, dice: random.Random, length_cm: int, kind: str = "open") -> Way:
        """A straight, free way through a kind of place: as long as asked, or the longest found."""
        ways = []
        for _ in range(_TRIES_MAX // 10):
            middle, heading = self.draw(dice, kind), dice.uniform(0, math.tau)
            near = self._reach(middle, heading + math.pi, length_cm // 2)
            ways.append((near, self._reach(middle, heading, length_cm // 2)))
            if math.dist(*ways[-1]) > length_cm - 150:
                break
        return max(ways, key=lambda way: math.dist(*way))

    def wide_runway(self, dice: random.Random, length_cm: int) -> Way:
        """A runway with room on both sides, so that no client's round body is stuck on it."""
        for _ in range(_TRIES_MAX // 10):
            near, far = way = self.runway(dice, length_cm)
            across = math.atan2(far[0] - near[0], far[1] - near[1]) + math.pi / 2
            sides = ([_ahead(end, across, cm) for end in way] for cm in (-_BODY_CM, _BODY_CM))
            if all(not self._map.blocked(*a) and self._map.can_walk(a, b) for a, b in sides):
                break
        return way

    def _is_barred(self, way: Way) -> bool:
        if self._map.blocked(*way[0]):
            return False
        if (
            self._map.blocked(*way[1])
            or (path := self._map.find_path(*way, cells_max=4_000)) is None
        ):
            return True
        return (
            sum(itertools.starmap(math.dist, itertools.pairwise([way[0], *path]))) > _DETOUR_CM_MIN
        )

    def through_wall(self, dice: random.Random, length_cm: int) -> Way | None:
        """A way that is barred within two metres, with no short way round to any point beyond."""
        for _ in range(_TRIES_MAX):
            start, heading = self.draw(dice, "wall"), dice.uniform(0, math.tau)
            beyond = [_ahead(start, heading, cm) for cm in range(length_cm, 199, -200)]
            if all(self._is_barred((start, point)) for point in beyond):
                return start, beyond[0]
        return None

    def across_gap(self, dice: random.Random) -> Way | None:
        """Two free cells that touch at a corner only, wherever they lead."""
        return next(self._gaps(dice), None)

    def _gaps(self, dice: random.Random) -> Iterator[Way]:
        cells, cell_cm = self._cells["gap"].tolist(), self._map.terrain.cell_cm
        for x, y in dice.sample(cells, min(len(cells), _TRIES_MAX)):
            near = x + cell_cm // 2, y + cell_cm // 2
            way = near, (near[0] + cell_cm, near[1] + cell_cm)
            if not any(self._map.blocked(*end) for end in way):
                yield way

    def diagonal_gap(self, dice: random.Random) -> Way | None:
        """Two free cells that touch at a corner only, with no short way round."""
        return next(filter(self._is_barred, self._gaps(dice)), None)


def _ahead(start: Point, heading: float, distance_cm: float) -> Point:
    return (
        round(start[0] + distance_cm * math.sin(heading)),
        round(start[1] + distance_cm * math.cos(heading)),
    )


def _kinds_of_cell(marks: NDArray[np.uint8]) -> dict[str, NDArray[np.bool_]]:
    blocked = np.pad(marks & MARK_BLOCKED != 0, 1)
    free, east, south = ~blocked[1:-1, 1:-1], blocked[1:-1, 2:], blocked[2:, 1:-1]
    return {
        "open": free,
        "wall": free & (east | south | blocked[1:-1, :-2] | blocked[:-2, 1:-1]),
        "scenery": free & (marks & MARK_BARRIER != 0),
        "floor": free & (marks & MARK_FLOOR != 0),
        "gap": free & east & south & ~blocked[2:, 2:],
    }
