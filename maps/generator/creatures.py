"""The generated world's spawn files, groups and monster table."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..formats import writers
from ..formats.spawn_files import Spawn, SpawnType
from .landscape import Landscape
from .scenery import paddock_gate

_TABLE = """\
vnum,name,type,speed,motion,radius
101,Marsh Hound,monster,,motions/hound,50
102,Hill Boar,monster,300,,60
103,Pine Bear,monster,380,,90
191,Old Tusker,monster,340,,140
8001,Fallen Star,stone,,,200
9001,Smith,npc,,,50
9002,Grocer,npc,,,50
9003,Herald,npc,,,50
11000,Gate Guard,npc,,,50
13000,Paddock Gate,door,,,200
"""
_GROUPS = {1: (101, 101, 101), 2: (102, 102), 3: (103, 101, 101), 4: (191, 102, 102, 102)}
_GROUP_CHOICES = {1: (1, 2), 2: (1, 2, 3)}
_DENS_PER_CHUNK = 8
_TRIES_PER_DEN = 20
_DEN_HALF_CM = 800


def creature_files(land: Landscape, free: NDArray[np.bool_]) -> Iterator[tuple[str, bytes]]:
    """The spawn files and monster table. ``free`` has one value for each square metre."""
    sites = _sites(land, free)
    lairs, stones = sites[0::30], sites[1::12]
    packs = [site for index, site in enumerate(sites) if index % 30 != 0 and index % 12 != 1]
    for name, spawn_type, places, numbers in (
        ("regen.txt", SpawnType.GROUP_OF_GROUPS, packs, (1, 2)),
        ("boss.txt", SpawnType.GROUP, lairs, (4,)),
        ("stone.txt", SpawnType.MOB, stones, (8001,)),
    ):
        spawns = [
            Spawn(spawn_type, x, y, _DEN_HALF_CM, _DEN_HALF_CM, numbers[index % len(numbers)])
            for index, (x, y) in enumerate(places)
        ]
        yield name, writers.spawn_file(spawns)
    yield "npc.txt", writers.spawn_file(_townsfolk(land))
    yield "group.txt", writers.group_file(_GROUPS)
    yield "group_group.txt", writers.group_choices_file(_GROUP_CHOICES)
    yield "monsters.csv", _TABLE.encode()
    yield "motions/hound/motlist.txt", b"GENERAL WALK 02.msa 100\r\nGENERAL RUN 03.msa 100\r\n"
    yield "motions/hound/02.msa", writers.motion_file(1.0, 110)
    yield "motions/hound/03.msa", writers.motion_file(0.5, 210)


def _townsfolk(land: Landscape) -> Iterator[Spawn]:
    town_x, town_y = land.town
    inside = land.town_half_cm - 700
    for vnum, x, y, heading in (
        (9001, -1_900, 2_100, 180),
        (9002, 2_100, 1_900, 270),
        (9003, 1_900, -1_700, 0),
        (11000, 500, -inside, 180),
        (11000, -500, inside, 0),
        (11000, inside, 500, 90),
        (11000, -inside, -500, 270),
    ):
        yield Spawn(SpawnType.MOB, town_x + x, town_y + y, vnum=vnum, heading_degrees=heading)
    yield Spawn(SpawnType.MOB, *paddock_gate(land), vnum=13000, heading_degrees=180)


def _sites(land: Landscape, free: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Open places away from the town. Where ground is scarce there are fewer."""
    dice = land.dice("dens")
    wanted = _DENS_PER_CHUNK * land.columns * land.rows
    reach = _DEN_HALF_CM // 100
    sites = []
    for _ in range(wanted * _TRIES_PER_DEN):
        row, column = (dice.between(reach, side - reach - 1) for side in free.shape)
        x, y = 100 * column, 100 * row
        from_town = max(abs(x - land.town[0]), abs(y - land.town[1]))
        around = free[row - reach : row + reach + 1, column - reach : column + reach + 1]
        if from_town > land.town_half_cm + 3_500 and around.all():
            sites.append((x, y))
    return sites[:wanted]
