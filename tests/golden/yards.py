"""The generated maps of the golden corpus, as folders. `record.py` packs them, once.

The yard lies where four chunks meet, one of which is missing. It has every kind of shape, ground
from flat to sheer, water, and slits and gutters of every width around those that get sealed.
"""

import math
import random
import shutil

import numpy as np
from grids import write_map
from scenes import ball, crate, deck, pillar, thing, wall, write_scene

from truestep.maps import load_map
from truestep.maps.formats import writers

WEST, NORTH = 22_000, 22_000
SIDE_CM = 6_000
_CELL = WEST // 100
_ROCK, _WATER, _OCCUPIED, _EDITOR_MARK = 1, 2, 0x80, 0xC0


def _slits():
    """Gaps of 0 to 26 cm: at a corner, in line, and beside a pillar."""
    for gap in range(27):
        x, y = WEST + 200 + gap % 9 * 620, NORTH + 200 + gap // 9 * 450
        yield thing(x, y, wall(200))
        yield thing(x + 60, y + 102 + gap, wall(200), roll=90)
        yield thing(x + 204 + gap, y, wall(200))
        yield thing(x + 250, y - 45 - gap, pillar(45))


def _gutters(cells):
    """Rails that pass a blocked cell, or end before it, 0 to 13 cm away."""
    for gap in range(14):
        column, row = _CELL + 2 + 4 * gap, _CELL + 17
        cells[row, column] = _ROCK
        x, y = 100 * column, 100 * row
        yield thing(x + 50, y - gap - 1, wall(300), roll=gap % 3 - 1 if gap > 6 else 0)
        yield thing(x + 50, y + 177 + gap, wall(150), roll=90)


def _clutter(dice):
    kinds = [
        [wall(700)],
        [pillar(130)],
        [ball(160, 70)],
        [crate(150, 60)],
        [pillar(25)],
        [wall(400, 0, 100)],
        [wall(500, 0, 400, lean_degrees=25)],
        [crate(120, 120, 0, 40)],
        [crate(200, 200, 190, 230)],
        [pillar(220, 0, 110)],
        [crate(90, 70, kind=writers.ALIGNED_BOX), pillar(3), ball(30, 400)],
    ]
    for n in range(55):
        x, y = WEST + 200 + dice.random() * 3_300, NORTH + 2_100 + dice.random() * 3_600
        floor = deck(700, 300, 10, 140 + 300 * (n % 2)) if n % 5 == 0 else ()
        tilt = {"pitch": 12 * (n % 7 == 0), "yaw": 8 * (n % 13 == 0)}
        yield thing(x, y, *kinds[n % len(kinds)], floor=floor, roll=dice.randrange(360), **tilt)
    yield thing(WEST + 4_600, NORTH + 2_400, floor=deck(900, 400, 230))
    for side in (-1, 1):  # a funnel, a corridor and a V-shaped cleft
        yield thing(WEST + 4_200, NORTH + 3_000 + side * 90, wall(600), roll=side * 15)
        yield thing(WEST + 5_200, NORTH + 3_000 + side * 18, wall(700))
        yield thing(WEST + 5_200, NORTH + 2_200 + side * 90, wall(500, 0, 400, side * 25))


def _heights(dice):
    heights = np.zeros((257, 257), np.uint16)
    first = WEST // 200
    for row in range(first + 20, first + 31):
        for column in range(first, first + 18):
            heights[row, column] = dice.randrange(60 if column > first + 6 else 700)
    return heights


def _server_cells(cells, dice):
    fine = np.kron(cells, np.ones((2, 2), np.uint8))
    for value in (_ROCK, _OCCUPIED, _EDITOR_MARK) * 40:
        fine[2 * _CELL + dice.randrange(120), 2 * _CELL + dice.randrange(120)] = value
    return fine


def _write_yard(scratch):
    dice, cells = random.Random(1), np.zeros((512, 512), np.uint8)
    around = cells[_CELL - 1 : _CELL + 61, _CELL - 1 : _CELL + 61]
    around[:, 0] = around[:, -1] = around[0] = around[-1] = _ROCK
    around[30:36, 8:20] = _WATER
    for _ in range(70):
        around[dice.randrange(21, 61), dice.randrange(1, 61)] = _ROCK
    things = [*_slits(), *_gutters(cells), *_clutter(dice)]
    folder = write_scene(scratch, things, 2, 2, cells=cells, heights=_heights(dice))
    shutil.rmtree(folder / "001001")
    pond = np.full((128, 128), writers.NO_WATER)
    pond[124:128, 113:120], pond[0, :2] = 0, (1, 2)
    files = {
        "000000/water.wtr": writers.water_file(pond, [160, -1]),
        "Town.txt": writers.town_file([(WEST + 200, NORTH + 1_700)] * 2 + [(30_000, 26_000)] * 2),
    }
    writers.write_files(folder, files.items())
    return folder, writers.server_attr_file(_server_cells(cells, dice))


def _write_ruin(scratch):
    """All that a map may have wrong and still load."""
    things = [
        thing(900, 900, wall(300)),
        thing(1_500, 900, pillar(-50), wall(200_000), crate(2, 80)),
        thing(2_100, 900, floor=deck(400, 400, math.inf)),
        thing(2_700, 900, crate(100, 100, kind=writers.BOX), ball(90, 60)),
    ]
    cells = np.zeros((256, 256), np.uint8)
    cells[100:160, 100:160], cells[129:131, 129:131] = _ROCK, 0
    folder = write_scene(scratch, things, 4, 1, cells=cells)
    shutil.copytree(folder / "001000", folder / "001001")
    for name in ("000000/water.wtr", "003000/attr.atr"):
        (folder / name).unlink()
    files = {
        "001000/water.wtr": b"damaged",
        "002000/height.raw": writers.height_file(np.full((131, 131), 50)),
        "assets/ymir work/zone/thing100.mdatr": b"AttributeData\0\1",
        "Town.txt": writers.town_file([(11_500, 13_000), *[(13_000, 13_500)] * 3]),
    }
    writers.write_files(folder, files.items())
    return folder


def _write_rock(scratch):
    """One free cell."""
    cells = np.full((256, 256), _ROCK, np.uint8)
    cells[40, 70] = 0
    return write_map(scratch, cells=cells)


def _write_slopes(scratch):
    """Planes at every lean, and no Town.txt: the spawn has to keep clear of rocks."""
    things = [thing(900 + 500 * n, 900, wall(300, -100, 400, 2 * n)) for n in range(40)]
    things += [thing(900 + 500 * n, 2_000, pillar(n), ball(n + 1, 200)) for n in range(1, 8)]
    cells = np.zeros((256, 256), np.uint8)
    cells[126:131, 125:130] = _ROCK
    return write_scene(scratch, things, cells=cells)


def _write_border(scratch):
    """Walls of one face and of two, with gaps of 0 to 26 cm, where two chunks' files meet."""
    things = [
        thing(x, 1_000 + 500 * gap + face, wall(400))
        for gap in range(27)
        for x in (25_394, 25_798 + gap)
        for face in (0, 6)[: 1 + gap % 2]
    ]
    return write_scene(scratch, things, 2, 1)


def make_maps(scratch):
    """Each map by its name, loaded."""
    yard, server_attr = _write_yard(scratch)
    server = scratch / "server" / "server-grid"
    setting = writers.setting_file(2, 2)
    writers.write_files(server, [("server_attr", server_attr), ("Setting.txt", setting)])
    folders = {"yard": yard, "ruin": _write_ruin(scratch), "rock": _write_rock(scratch)}
    folders["slopes"] = _write_slopes(scratch)
    folders["border"] = _write_border(scratch)
    named = {name: folder.rename(scratch / name) for name, folder in folders.items()}
    return {
        **{name: load_map(folder) for name, folder in named.items()},
        "both-grids": load_map(named["yard"], server=server),
        "server-grid": load_map(server),
    }
