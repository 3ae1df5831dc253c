"""Maps with objects on them, written as real files.

A model's y axis points against the map's, as in the game.
"""

import math

import numpy as np
from grids import write_map

from truestep.maps import load_map
from truestep.maps.formats import writers
from truestep.maps.formats.writers import (
    CYLINDER,
    ORIENTED_BOX,
    PLANE,
    SPHERE,
    ModelShape,
    Placement,
)


def wall(length, low=0, high=300, lean_degrees=0):
    """A plane along the model's x axis, centred on its origin."""
    half_turn = math.radians(90 - lean_degrees) / 2
    quaternion = (math.sin(half_turn), 0, 0, math.cos(half_turn))
    return ModelShape(PLANE, (0, 0, (low + high) / 2), (length, high - low), quaternion)


def pillar(radius, low=0, high=300):
    return ModelShape(CYLINDER, (0, 0, low), (radius, high - low))


def ball(radius, z):
    return ModelShape(SPHERE, (0, 0, z), (radius,))


def crate(half_x, half_y, low=0, high=300, kind=ORIENTED_BOX):
    return ModelShape(kind, (0, 0, (low + high) / 2), (half_x, half_y, (high - low) / 2))


def deck(length, width, z, far_z=None):
    """Two floor triangles, centred on the origin, that rise to `far_z` along the x axis."""
    x, y, far_z = length / 2, width / 2, z if far_z is None else far_z
    a, b, c, d = (-x, -y, z), (x, -y, far_z), (x, y, far_z), (-x, y, z)
    return [a, b, c, a, d, c]  # one of each winding


def thing(x, y, *shapes, floor=(), z=0, **angles):
    """An object for `write_scene`. Angles are `roll`, `yaw` and `pitch`."""
    return (shapes, floor), dict(x=x, y=y, z=z, **angles)


def write_scene(tmp_path, things, columns=1, rows=1, **grids):
    """A client folder that carries its own assets. Thing N has the property id 100 + N."""
    folder = write_map(tmp_path, columns, rows, **grids)
    files, areas = {}, {}
    for number, (model, place) in enumerate(things, 100):
        name = f"ymir work/zone/thing{number}"
        files[f"assets/{name}.mdatr"] = writers.mdatr_file(*model)
        files[f"assets/property/{number}.prb"] = writers.property_file(number, "", f"d:/{name}.gr2")
        chunk = f"{int(place['x']) // 25600:03}{int(place['y']) // 25600:03}"
        areas.setdefault(chunk, []).append(Placement(number, **place))
    files |= {f"{chunk}/areadata.txt": writers.area_data_file(areas[chunk]) for chunk in areas}
    writers.write_files(folder, files.items())
    return folder


def scene(tmp_path, *things, columns=1, rows=1, **grids):
    return load_map(write_scene(tmp_path, things, columns, rows, **grids))


def write_cluttered_scene(tmp_path):
    """Four chunks of rough ground, with every kind of object scattered where they meet."""

    def noise(index, size):  # plain arithmetic, since a test pins this scene's hash
        return (index * index * 2654435761 + index * 40503) // 4096 % size

    kinds = [
        [wall(900)],
        [pillar(130)],
        [ball(160, 70)],
        [crate(150, 60)],
        [pillar(25)],
        [wall(400, 0, 100)],
    ]
    things = [
        thing(
            23600 + noise(7 * n + 1, 4000) + 0.25,
            23600 + noise(7 * n + 2, 4000) + 0.5,
            *kinds[n % 6],
            floor=deck(700, 300, 10, 140) if n % 5 == 0 else (),
            roll=noise(7 * n + 3, 360),
            pitch=12 * (n % 7 == 0),
            yaw=8 * (n % 11 == 0),
        )
        for n in range(48)
    ]
    cells = noise(np.arange(512 * 512).reshape(512, 512), 29) == 0
    heights = noise(np.arange(257 * 257).reshape(257, 257), 90)
    return write_scene(tmp_path, things, 2, 2, cells=cells, heights=heights)
