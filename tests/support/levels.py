"""Small glTF and Tiled files, and ways to look at the maps that are made of them."""

import base64
import json
import math
import struct

import numpy as np

from truestep.maps import load_map
from truestep.maps.importing import Level, write_level
from truestep.maps.importing.sources import LevelFiles
from truestep.maps.tools.checks import check_map

_CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
CUBE = _CORNERS[[corner for a, b, c, d in _SIDES for corner in (a, b, c, a, c, d)]]


def imported(folder, settings=None, **files):
    """The map and the report, as the command makes them. The map must pass its check."""
    notes = []
    level = LevelFiles(**files).read(Level(**(settings or {})), notes)
    report = write_level(folder / "map", level)
    report.warnings[:0] = notes
    game_map = load_map(report.folder)
    assert check_map(report.folder) == []
    return game_map, report


def reaches(game_map, start, goal):
    path = game_map.find_path(start, goal)
    return bool(path) and math.dist(path[-1], goal) < 1


def flood(game_map, step_cm):
    """Each point that straight steps reach from the spawn, and the greatest rise in one step."""
    heights, waiting = {game_map.spawn_cm: game_map.height(*game_map.spawn_cm)}, [game_map.spawn_cm]
    rise_cm = 0
    while waiting:
        x, y = here = waiting.pop()
        for there in (x + step_cm, y), (x - step_cm, y), (x, y + step_cm), (x, y - step_cm):
            if game_map.can_walk(here, there):
                if there not in heights:
                    heights[there] = game_map.height(*there)
                    waiting.append(there)
                rise_cm = max(rise_cm, abs(heights[there] - heights[here]))
    return heights, rise_cm


def box(name, middle, size, **more):
    """A node that shows the one mesh, a cube of 1 m."""
    return {"name": name, "mesh": 0, "translation": middle, "scale": size, **more}


def ramp(name, low, high, width):
    """A slab whose top runs along x between two points."""
    (run, rise, _), middle = np.subtract(high, low), np.add(low, high) / 2 - (0, 0.01, 0)
    half = math.atan2(rise, run) / 2
    size, turn = [math.hypot(run, rise), 0.02, width], [0, 0, math.sin(half), math.cos(half)]
    return box(name, middle.tolist(), size, rotation=turn)


def write_gltf(path, nodes, vectors=(), **more):
    """``vectors`` become accessor 1. A .gltf holds its buffer, unless ``buffers`` is given."""
    points = np.concatenate([CUBE, np.reshape(vectors, (-1, 3))])
    data, children = (
        points.astype("<f4").tobytes(),
        {c for n in nodes for c in n.get("children", ())},
    )
    accessor = {"bufferView": 0, "componentType": 5126, "type": "VEC3"}
    root = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [at for at in range(len(nodes)) if at not in children]}],
        "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [
            accessor | {"count": len(CUBE)},
            accessor | {"count": len(vectors), "byteOffset": 12 * len(CUBE)},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "buffers": [{"byteLength": len(data)}],
    }
    if path.suffix == ".gltf":
        root["buffers"][0]["uri"] = f"data:application/gltf-buffer;base64,{in_base64(data)}"
        path.write_text(json.dumps(root | more))
        return path
    text = json.dumps(root | more).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(data), b"BIN") + data
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
    return path


def in_base64(data):
    return base64.b64encode(data).decode()


def gids_of(picture):
    """Rows of a space for no tile, ``.`` for tile 1, ``#`` for 2, ``~`` for 3 and ``/`` for 4."""
    return np.array([[" .#~/".index(letter) for letter in row] for row in picture], "<u4")


def tile_layer(name, gids, attributes=""):
    gids = gids_of(gids) if isinstance(gids, list) else gids
    return (
        f'<layer name="{name}" width="{gids.shape[1]}" height="{len(gids)}" {attributes}>'
        f'<data encoding="csv">\n{",".join(map(str, gids.ravel()))}\n</data></layer>'
    )


TILESET = """<tileset firstgid="1" name="set" tilewidth="16" tileheight="16">
 <image source="absent.png" width="64" height="16"/>
 <tile id="1"><properties><property name="collides" type="bool" value="true"/></properties></tile>
 <tile id="2" type="Water"/>
 <tile id="3"><objectgroup><object id="1" x="0" y="0" width="4" height="8"/></objectgroup></tile>
</tileset>"""


def write_tmx(path, size, body, tileset=TILESET, **attributes):
    """Tile 2 collides, 3 is water, and 4 has a shape of 4 by 8 pixels at its top left."""
    usual = {"orientation": "orthogonal", "tilewidth": 16, "tileheight": 16}
    fields = usual | {"width": size[0], "height": size[1]} | attributes
    head = " ".join(f'{key}="{value}"' for key, value in fields.items())
    path.write_text(
        f'<?xml version="1.0" encoding="UTF-8"?>\n<map {head}>\n{tileset}\n{body}\n</map>'
    )
    return path
