"""The generated world's models: their collision shapes, their floors and the cells they block."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from ..formats import writers
from ..formats.writers import CYLINDER, PLANE, SPHERE, ModelShape, Vector

# Quaternions that stand a plane upright, with its width along x or along y.
_ALONG_X = (0.7071067811865476, 0.0, 0.0, 0.7071067811865476)
_ALONG_Y = (0.5, 0.5, 0.5, 0.5)

BRIDGE_HALF_LENGTH_CM = 2_400
BRIDGE_HALF_WIDTH_CM = 400
_BRIDGE_RISE_CM = 280


@dataclass(frozen=True)
class Model:
    """A model blocks the cells under a rectangle of ``half_size``, or a disc of ``radius``."""

    property_id: int
    name: str
    shapes: tuple[ModelShape, ...] = ()
    floor: tuple[Vector, ...] = ()
    half_size: tuple[int, int] = (0, 0)
    radius: int = 0
    is_tree: bool = False

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Its property file and its ``.mdatr``, named from the root of an assets tree."""
        stem = f"ymir work/zone/demo/{self.name}"
        kind, suffix, model = ("Tree", "prt", "spt") if self.is_tree else ("Building", "prb", "gr2")
        described = writers.property_file(self.property_id, self.name, f"d:/{stem}.{model}", kind)
        yield f"property/demo/{self.name}.{suffix}", described
        if not self.is_tree:
            yield f"{stem}.mdatr", writers.mdatr_file(self.shapes, self.floor)


def _block(property_id: int, name: str, half_x: int, half_y: int, height: int) -> Model:
    shapes = []
    for side in (-1, 1):
        shapes += [
            ModelShape(PLANE, (0, side * half_y, height / 2), (2 * half_x, height), _ALONG_X),
            ModelShape(PLANE, (side * half_x, 0, height / 2), (2 * half_y, height), _ALONG_Y),
        ]
    return Model(property_id, name, tuple(shapes), half_size=(half_x, half_y))


def _column(property_id: int, name: str, radius: int, height: int) -> Model:
    shape = ModelShape(CYLINDER, (0, 0, 0), (radius, height))
    return Model(property_id, name, (shape,), radius=radius)


def _strip(profile: list[tuple[int, int]], half_width: int) -> tuple[Vector, ...]:
    """A floor along x, through the given x and z."""
    vertices: list[Vector] = []
    for (x0, z0), (x1, z1) in itertools.pairwise(profile):
        near, far = (x0, -half_width, z0), (x1, half_width, z1)
        vertices += [near, (x1, -half_width, z1), far, near, far, (x0, half_width, z0)]
    return tuple(vertices)


def _bridge() -> Model:
    half = BRIDGE_HALF_LENGTH_CM
    arch = [(x, _BRIDGE_RISE_CM * (half**2 - x**2) // half**2) for x in range(-half, half + 1, 400)]
    railings = tuple(
        ModelShape(
            PLANE,
            ((x0 + x1) / 2, side * BRIDGE_HALF_WIDTH_CM, (z0 + z1) / 2 + 40),
            (x1 - x0, 240),
            _ALONG_X,
        )
        for (x0, z0), (x1, z1) in itertools.pairwise(arch)
        for side in (-1, 1)
    )
    return Model(3_000_000_001, "bridge", railings, _strip(arch, BRIDGE_HALF_WIDTH_CM))


BRIDGE = _bridge()
STAGE = Model(1_002, "stage", floor=_strip([(-900, 0), (-400, 120), (400, 120), (900, 0)], 400))
WALL = _block(1_003, "town_wall", 1_000, 100, 700)
GARDEN_WALL = _block(1_004, "garden_wall", 800, 50, 220)
TOWER = _column(1_005, "tower", 350, 1_200)
WELL = _column(1_006, "well", 180, 150)
HALL = _block(1_007, "hall", 1_000, 600, 900)
HOUSES = (
    _block(1_008, "cottage", 400, 300, 450),
    _block(1_009, "house", 600, 400, 600),
    _block(1_010, "longhouse", 800, 400, 550),
)
STALL = _block(1_011, "stall", 200, 100, 260)
BOULDER = Model(1_012, "boulder", (ModelShape(SPHERE, (0, 0, 60), (170,)),), radius=170)
# The fence blocks no cell: like many real props, it stops actors by its shape alone.
FENCE = Model(1_013, "fence", (ModelShape(PLANE, (0, 0, 50), (400, 300), _ALONG_X),))
TREE = Model(1_014, "pine", radius=60, is_tree=True)

MODELS = (BRIDGE, STAGE, WALL, GARDEN_WALL, TOWER, WELL, HALL, *HOUSES, STALL, BOULDER, FENCE, TREE)
