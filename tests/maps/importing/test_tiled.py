"""Tiled maps become maps."""

import gzip
import json
import zlib

import numpy as np
import pytest
import zstandard
from levels import TILESET, gids_of, imported, in_base64, reaches, tile_layer, write_tmx

from truestep.errors import InputError
from truestep.maps.importing import Level
from truestep.maps.importing.sources import LevelFiles

ROOM = ["#####", "#..~#", "#.#.#", "#... "]
GIDS = gids_of(ROOM)
FIELD = tile_layer("Ground", ["." * 10] * 10)
PACKERS = {"": bytes, "zlib": zlib.compress, "gzip": gzip.compress, "zstd": zstandard.compress}
JSON_TILES = [
    {"id": 1, "properties": [{"name": "collides", "type": "bool", "value": True}]},
    {"id": 2, "type": "Water"},
]
JSON_TILESET = {"name": "set", "tilewidth": 16, "tileheight": 16, "tiles": JSON_TILES}


def read(path, **flags):
    notes = []
    return LevelFiles(tiled=path, **flags).read(Level(), notes), notes


def drawn(path, **flags):
    level, _ = read(path, **flags)
    letters = np.where(level.blocked, "#", np.where(level.water, "~", "."))[:-1, :-1]
    return ["".join(row) for row in letters]


def write_json(path, layers, tileset=JSON_TILESET, **more):
    head = {"type": "map", "orientation": "orthogonal", "tilewidth": 16, "tileheight": 16}
    body = {"width": 5, "height": 4, "layers": layers, "tilesets": [{"firstgid": 1, **tileset}]}
    path.write_text(json.dumps(head | body | more))
    return path


def with_data(folder, data):
    return write_tmx(
        folder / "a.tmx", (5, 4), f'<layer name="L" width="5" height="4">{data}</layer>'
    )


def with_objects(folder, objects, layer="Things", **attributes):
    body = f'{FIELD}<objectgroup name="{layer}">{objects}</objectgroup>'
    return write_tmx(folder / "a.tmx", (10, 10), body, **attributes)


SHOWN = [row.replace(" ", "#") for row in ROOM]


@pytest.mark.parametrize("compression", PACKERS)
def test_each_compression_is_read_in_both_formats(tmp_path, compression):
    text = in_base64(PACKERS[compression](GIDS.tobytes()))
    data = f'<data encoding="base64" compression="{compression}">\n  {text}\n</data>'
    layer = {"type": "tilelayer", "width": 5, "height": 4, "data": text, "encoding": "base64"}
    assert drawn(with_data(tmp_path, data)) == SHOWN
    assert drawn(write_json(tmp_path / "a.tmj", [layer | {"compression": compression}])) == SHOWN


def test_plain_data_is_read_whatever_its_flips(tmp_path):
    tags = "".join(f'<tile gid="{gid}"/>' if gid else "<tile/>" for gid in GIDS.ravel())
    flipped = GIDS | 0xA000_0000
    layer = {"type": "tilelayer", "width": 5, "height": 4, "data": flipped.ravel().tolist()}
    assert drawn(with_data(tmp_path, f"<data>{tags}</data>")) == SHOWN
    assert drawn(write_tmx(tmp_path / "b.tmx", (5, 4), tile_layer("L", flipped))) == SHOWN
    assert drawn(write_json(tmp_path / "a.json", [layer])) == SHOWN


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    path = write_tmx(tmp_path / "A.TMX", (5, 4), tile_layer("L", ROOM))
    path.write_bytes(f"\n{path.read_text()}\n".replace("\n", "\r\n").encode(encoding))
    assert drawn(path) == SHOWN


def test_tilesets_may_be_files_of_either_format(tmp_path):
    (tmp_path / "sets").mkdir()
    (tmp_path / "sets/a.tsx").write_text(TILESET)
    (tmp_path / "sets/b.tsj").write_text(json.dumps(JSON_TILESET))
    tilesets = (
        '<tileset firstgid="1" source="sets/a.tsx"/><tileset firstgid="11" source="sets/b.tsj"/>'
    )
    mixed = GIDS + 10 * (GIDS > 0) * np.array([[0], [1], [0], [1]])
    assert drawn(write_tmx(tmp_path / "a.tmx", (5, 4), tile_layer("L", mixed), tilesets)) == SHOWN


def test_an_infinite_map_keeps_its_coordinates_or_is_shifted(tmp_path):
    def chunk(x, y):
        data = np.pad(GIDS, ((0, 12), (0, 11))).ravel().tolist()
        return {"x": x, "y": y, "width": 16, "height": 16, "data": data}

    layer = {"type": "tilelayer", "chunks": [chunk(-16, 16), chunk(0, 32)]}
    game_map, report = imported(
        tmp_path, tiled=write_json(tmp_path / "a.tmj", [layer], infinite=True)
    )
    assert report.shift_cm == (1600, 0, 0) and report.open_m2 == 16
    assert not game_map.blocked(150, 1750) and not game_map.blocked(1750, 3350)


def test_groups_hand_down_their_names_and_offsets(tmp_path):
    walls = tile_layer("Trees", [".  ", "   ", "   "], 'offsetx="16" visible="0"')
    body = (
        f'{tile_layer("Ground", ["..."] * 3)}<group name="Collisions" offsety="32">{walls}</group>'
    )
    assert drawn(write_tmx(tmp_path / "a.tmx", (3, 3), body)) == ["...", "...", ".#."]


def test_a_map_of_walls_alone_is_open_between_them(tmp_path):
    path = write_tmx(tmp_path / "a.tmx", (3, 2), tile_layer("Walls", [". .", "  ."]))
    assert drawn(path) == ["#.#", "..#"]


def test_solid_names_a_terrain_and_a_bridge_crosses_it(tmp_path):
    colours = "".join(
        f'<wangcolor name="{name}" color="#000000" tile="0" probability="1"/>'
        for name in ("A", "Lava")
    )
    tiles = '<wangtile tileid="0" wangid="0,1,0,1,0,2,0,1"/>'
    tiles += '<wangtile tileid="3" wangid="0,2,0,2,0,2,0,1"/>'
    tileset = (
        '<tileset firstgid="1" name="set" tilewidth="16" tileheight="16"><wangsets>'
        f'<wangset name="W" type="corner" tile="0">{colours}{tiles}</wangset></wangsets></tileset>'
    )
    body = tile_layer("Ground", ["./.", "./."]) + tile_layer("Bridge", ["   ", " . "])
    path = write_tmx(tmp_path / "a.tmx", (3, 2), body, tileset)
    assert drawn(path, solid=("lava",)) == [".#.", "..."]
    assert "--solid takes 'A', 'Lava'" in read(path)[1][0]
    with pytest.raises(InputError, match=r"nothing named 'Lave'.*'Lava'"):
        read(path, solid=("Lave",))


@pytest.mark.parametrize(
    ("flips", "box"),
    [
        (0, [100, 100, 125, 150]),
        (0x8000_0000, [175, 100, 200, 150]),
        (0x4000_0000, [100, 150, 125, 200]),
        (0xA000_0000, [150, 100, 200, 125]),  # a quarter turn clockwise
    ],
)
def test_a_tile_s_shape_is_flipped_with_it(tmp_path, flips, box):
    gids = gids_of(["...", "./.", "..."])
    gids[1, 1] |= flips
    (wall,) = read(write_tmx(tmp_path / "a.tmx", (3, 3), tile_layer("L", gids)))[0].walls
    assert [*wall.min(0), *wall.max(0)] == box


def test_tiles_of_any_size_keep_their_edges(tmp_path):
    picture = [row for row in ["......", "......", "###.##", "......"] for _ in range(2)]
    path = write_tmx(tmp_path / "a.tmx", (6, 8), tile_layer("L", picture))
    game_map, _ = imported(tmp_path, tiled=path, cm_per_tile=70)
    ways = [game_map.can_walk((x, 100), (x, 500)) for x in (200, 220, 270, 290)]
    assert ways == [False, True, True, False] and not game_map.can_walk((400, 100), (430, 100))


@pytest.mark.parametrize(
    ("attributes", "at_px", "middle_cm"),
    [
        ({"orientation": "isometric", "tilewidth": 32}, (56, 24), (700, 300)),
        (
            {"orientation": "staggered", "tilewidth": 32, "staggerindex": "odd"},
            (128, 16),
            (1131, 283),
        ),
        (
            {"orientation": "hexagonal", "hexsidelength": 8, "staggerindex": "even"},
            (56, 20),
            (700, 250),
        ),
        (
            {"orientation": "hexagonal", "hexsidelength": 8, "staggeraxis": "x"},
            (44, 32),
            (550, 400),
        ),
    ],
)
def test_tiles_and_objects_meet_in_each_orientation(tmp_path, attributes, at_px, middle_cm):
    gids = np.ones((8, 8), "<u4")
    gids[1, 3] = 2
    mark = '<object id="1" name="mark" x="{}" y="{}"><point/></object>'.format(*at_px)
    body = f"{tile_layer('L', gids)}<objectgroup>{mark}</objectgroup>"
    path = write_tmx(tmp_path / "a.tmx", (8, 8), body, **attributes)
    game_map, _ = imported(tmp_path, tiled=path, cm_per_tile=200)
    x, y = game_map.places["mark"].position
    assert (x, y) == middle_cm and not reaches(game_map, game_map.spawn_cm, (x, y))
    assert reaches(game_map, game_map.spawn_cm, (x + 200, y))


def test_objects_block_by_their_outlines(tmp_path):
    objects = """
        <object id="1" x="32" y="16" width="48" height="8" rotation="90"/>
        <object id="2" x="96" y="16" width="48" height="48"><ellipse/></object>
        <object id="3" x="16" y="96"><polyline points="0,0 32,0"/></object>
        <object id="4" x="80" y="96"><polygon points="0,0 48,48 48,0 0,48"/></object>
        <object id="5" gid="4" x="16" y="144" width="32" height="32"/>"""
    game_map, _ = imported(tmp_path, tiled=with_objects(tmp_path, objects, "Collision"))
    assert game_map.blocked(175, 350) and not game_map.blocked(350, 125)
    assert game_map.blocked(750, 250) and game_map.can_walk((550, 110), (620, 110))
    assert not game_map.can_walk((200, 550), (200, 650))
    assert not game_map.can_walk((450, 750), (550, 750))
    assert game_map.blocked(125, 750) and not game_map.blocked(200, 850)


def test_objects_give_places(tmp_path):
    objects = """
        <object id="1" name="goblin" type="spawn" x="128" y="128"/>
        <object id="2" name="Player" class="Spawn" x="32" y="48"><point/></object>
        <object id="3" name="well" x="64" y="64" width="32" height="32"><ellipse/>
         <properties><property name="tint" type="color" value=""/>
          <property name="depth" type="int" value="3"/></properties></object>
        <object id="4" name="door" x="0" y="0" width="16" height="32">
         <properties><property name="target" type="object" value="5"/></properties></object>
        <object id="5" x="144" y="16"><point/></object>
        <object id="6" type="Warp" x="0" y="144" width="16" height="16">
         <properties><property name="map" type="file" value="../cave.tmx"/></properties></object>
        <object id="7" name="field" x="96" y="96"><polygon points="0,0 32,0 0,32"/></object>"""
    game_map, report = imported(tmp_path, tiled=with_objects(tmp_path, objects))
    places = game_map.places
    assert game_map.spawn_cm == (200, 300)
    assert (places["well"].radius_cm, places["well"].properties) == (100, {"tint": "", "depth": 3})
    assert places["door"].bounds == (0, 0, 100, 200)
    assert places[places["door"].to].position == (900, 100) and places["Warp"].zone == "cave"
    assert any("'field' is not kept" in line for line in report.warnings)


def test_a_template_gives_what_its_object_does_not(tmp_path):
    (tmp_path / "set.tsx").write_text(TILESET)
    (tmp_path / "shop.tx").write_text(
        '<template><object name="shop" type="area" width="16" height="16"/></template>'
    )
    post = {"tileset": {"firstgid": 7, "source": "set.tsx"}, "object": {"gid": 10}}
    (tmp_path / "post.tj").write_text(json.dumps(post))
    objects = """
        <object id="1" template="shop.tx" x="16" y="16"/>
        <object id="2" template="shop.tx" name="inn" x="64" y="16" width="32" height="16"/>
        <object id="3" template="post.tj" x="16" y="64"/>"""
    level, _ = read(with_objects(tmp_path, objects))
    sizes = {place.name: place.size_cm for place in level.places}
    assert sizes == {"shop": (100, 100), "inn": (200, 100)}
    assert level.walls[0].max(0).tolist() == [125, 350]


def packed(data):
    text = in_base64(zlib.compress(data))
    data = f'<data encoding="base64" compression="zlib">{text}</data>'
    return f'<layer width="5" height="4">{data}</layer>'


@pytest.mark.parametrize(
    ("size", "body", "more", "cause"),
    [
        ((5, 4), "<layer", {}, "is not Tiled's XML or JSON"),
        ((5, 4), packed(bytes(1 << 20)), {}, "does not hold 5 by 4 tiles"),
        ((5, 4), packed(b"").replace("eJ", "AA"), {}, "cannot be read"),
        ((5, 4), '<layer width="99999" height="99999"><data/></layer>', {}, "over the limit"),
        ((5_000, 4), "", {}, "check --cm-per-tile"),
        ((5, 4), "", {"orientation": "round"}, "'round', which is unknown"),
        ((5, 4), "", {"tilewidth": 0}, "tiles of 0 by 16"),
        ((5, 4), "", {"tileset": '<tileset firstgid="1" source="gone.tsx"/>'}, "gone.tsx: No such"),
        ((5, 4), tile_layer("L", ROOM), {"tileset": ""}, "in none of its tilesets"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_wrong_map_is_refused_by_name(tmp_path, size, body, more, cause):
    with pytest.raises(InputError, match=rf"a\.tmx: .*{cause}"):
        read(write_tmx(tmp_path / "a.tmx", size, body, **more))


@pytest.mark.parametrize(
    ("name", "solid", "size", "spawn_cm"),
    [
        ("desert.tmx", "Brick", (40, 40), None),
        ("isometric_grass_and_water.tmx", "Water", (25, 25), None),
        ("orthogonal-outside.tmx", "Fixture", (45, 31), (1200, 1000)),
        ("rpg/island.tmx", "Over", (58, 47), (5000, 2900)),
    ],
)
def test_real_maps(tmp_path, samples, name, solid, size, spawn_cm):
    game_map, report = imported(tmp_path, tiled=samples / "levels" / name, solid=(solid,))
    assert size[0] * size[1] / 3 < report.open_m2 < size[0] * size[1]
    assert spawn_cm in (None, game_map.spawn_cm) and game_map.blocked(size[0] * 100, 500)
