"""What stands where: the walled town, its paddock, the bridges, and the woods."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from . import models
from .landscape import BANK_CM, Landscape
from .models import Model
from .noise import ONE, noise

GATE_HALF_CM = 600
_LOT_CM = 2_400
_FIRST_LOT_CM = 2_000
_TREE_SPACING_CM = 700


class Prop(NamedTuple):
    """A model at a map-local point, turned by ``roll`` degrees: a multiple of 15."""

    model: Model
    x: int
    y: int
    roll: int = 0


def paddock_gate(land: Landscape) -> tuple[int, int]:
    """The gap in the paddock's fence, which lies against the outside of the north wall."""
    return land.town[0] - 2_600, land.town[1] - land.town_half_cm - 1_300


def built_props(land: Landscape) -> list[Prop]:
    """The town, its paddock and the bridges."""
    town_x, town_y = land.town
    around_town = (*_walls(land.town_half_cm), *_square(), *_houses(land))
    props = [prop._replace(x=town_x + prop.x, y=town_y + prop.y) for prop in around_town]
    gate_x, gate_y = paddock_gate(land)
    for side in (-1, 1):
        props += [Prop(models.FENCE, gate_x + side * along, gate_y) for along in (400, 800)]
        props += [
            Prop(models.FENCE, gate_x + side * 1_000, gate_y + y, 90) for y in (200, 600, 1000)
        ]
    return props + [Prop(models.BRIDGE, x, y) for x, y in land.bridges()]


def _walls(half: int) -> Iterator[Prop]:
    length = 2 * models.WALL.half_size[0]
    for side in (-half, half):
        for sign in (-1, 1):
            for along in range(GATE_HALF_CM + length // 2, half, length):
                yield Prop(models.WALL, sign * along, side)
                yield Prop(models.WALL, side, sign * along, 90)
            yield Prop(models.TOWER, sign * half, side)
            yield Prop(models.TOWER, sign * (GATE_HALF_CM + 300), side)
            yield Prop(models.TOWER, side, sign * (GATE_HALF_CM + 300))


def _square() -> Iterator[Prop]:
    yield Prop(models.WELL, -1_500, -1_500)
    yield Prop(models.STAGE, 1_900, -1_700)
    for along in (1_200, 1_900, 2_600):
        yield Prop(models.STALL, -along, 2_400)
        yield Prop(models.STALL, 2_400, along, 90)


def _houses(land: Landscape) -> Iterator[Prop]:
    """One building to a lot. The lots leave two main streets, and the square where they cross."""
    dice = land.dice("houses")
    if land.is_narrow:  # no room for lots: cottages line the wall
        for sign in (-1, 1):
            for along in (-3_000, -1_700, 1_700, 3_000):
                yield Prop(models.HOUSES[0], along, sign * 3_800)
                yield Prop(models.HOUSES[0], sign * 3_800, along * 4 // 500 * 100, 90)
    outward = range(_FIRST_LOT_CM, land.town_half_cm - 1_200, _LOT_CM)
    places = sorted(sign * along for along in outward for sign in (-1, 1))
    for y in places:
        for x in places:
            if max(abs(x), abs(y)) == _FIRST_LOT_CM:
                continue
            use, facing = dice.between(0, 9), 0 if abs(y) > abs(x) else 90
            if use == 0:
                yield Prop(models.HALL, x, y, facing)
            elif use <= 2:
                yield Prop(models.GARDEN_WALL, x, y - 750)
                yield Prop(models.GARDEN_WALL, x - 750, y, 90)
                yield Prop(models.TREE, x + 50, y + 50)
            else:
                roll = facing + dice.pick((0, 0, 0, 0, 0, 15, 165, 30))
                shift_x, shift_y = (100 * dice.between(-1, 1) for _ in range(2))
                yield Prop(dice.pick(models.HOUSES), x + shift_x, y + shift_y, roll)


def wild_props(land: Landscape) -> list[Prop]:
    """Trees in woods and the odd boulder, clear of the town, the water and the mountains."""
    dice = land.dice("woods")
    width, height = land.size
    places = [
        (x + 100 * dice.between(0, 4) + 50, y + 100 * dice.between(0, 4) + 50, dice.between(0, ONE))
        for y in range(0, height - _TREE_SPACING_CM, _TREE_SPACING_CM)
        for x in range(0, width - _TREE_SPACING_CM, _TREE_SPACING_CM)
    ]
    x, y, chance = np.array(places, np.int64).T
    ground, rock = land.sample(x, y)
    from_town = np.maximum(abs(x - land.town[0]), abs(y - land.town[1]))
    clear = (ground > BANK_CM + 20) & (rock < -300) & (from_town > land.town_half_cm + 2_000)
    for _, bridge_y in land.bridges():
        clear &= abs(y - bridge_y) > 700
    clear &= abs(x - land.town[0]) > 700
    wooded = chance < 4 * noise(land.dice("canopy"), x, y, 14_000, 2) - ONE // 3
    return [
        Prop(models.TREE if wooded[at] else models.BOULDER, int(x[at]), int(y[at]))
        for at in np.flatnonzero(clear & (wooded | (chance > ONE - 30)))
    ]
