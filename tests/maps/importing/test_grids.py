"""Height images, masks and arrays become maps."""

import numpy as np
import pytest
from levels import imported
from PIL import Image

from truestep.errors import InputError
from truestep.maps import load_map
from truestep.maps.importing import Level, Place, write_level

FLAT = np.zeros((11, 11))


def image(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


def test_pixels_lie_where_the_contract_says(tmp_path):
    rows, columns = np.mgrid[:21, :31]
    files = {
        "heights": image(tmp_path / "h.png", (1_000 * columns + 100 * rows).astype(np.uint16)),
        "blocked": image(tmp_path / "b.png", (columns == 20) & (rows < 10)),
        "water": image(tmp_path / "w.png", columns < 3),
    }
    game_map, report = imported(tmp_path, cm_per_pixel=200, height_cm=6_553.5, **files)
    assert game_map.height(1000, 600) == pytest.approx(530, abs=0.1) and not report.warnings
    assert [game_map.blocked(x, 500) for x in (3850, 3950, 4050, 4150)] == [
        False,
        True,
        True,
        False,
    ]
    assert game_map.water_depth(100, 500) > 0 and game_map.water_depth(900, 500) == 0


def test_lost_detail_is_reported(tmp_path):
    spike = np.zeros((41, 41), np.uint8)
    spike[5, 5] = 255
    heights = image(tmp_path / "h.png", spike)
    _, report = imported(tmp_path, heights=heights, cm_per_pixel=50, height_cm=300)
    assert "8 bits" in report.warnings[0] and "off by 300 cm at 250, 250" in report.warnings[1]


def test_a_mask_of_zeros_and_ones_is_reported(tmp_path):
    blocked = image(tmp_path / "b.png", np.eye(11, dtype=np.uint8))
    _, report = imported(tmp_path, blocked=blocked, cm_per_pixel=100)
    assert "b.png marks nothing" in report.warnings[0]


def test_arrays_walls_and_places(tmp_path):
    places = [Place("home", 200, 200, "spawn")]
    level = Level(heights_cm=FLAT - 150, walls=[[(500, 0), (500, 600)]], places=places)
    report = write_level(tmp_path / "map", level)
    game_map = load_map(report.folder)
    assert report.shift_cm == (0, 0, 200) and game_map.height(*game_map.spawn_cm) == 50
    assert [game_map.can_walk((200, y), (800, y)) for y in (300, 800)] == [False, True]


def test_the_default_spawn_is_not_shut_in_by_walls(tmp_path):
    pen = [(420, 420), (680, 420), (680, 680), (420, 680)]
    level = Level(heights_cm=FLAT, walls=[pen, [pen[-1], pen[0]]])
    assert not all(420 < at < 680 for at in write_level(tmp_path / "map", level).spawn_cm)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "needs heights, a mask or triangles"),
        ({"heights_cm": FLAT + np.nan}, "not finite"),
        ({"heights_cm": FLAT, "blocked": FLAT[1:]}, "one shape"),
        ({"blocked": FLAT + 1}, "no open ground"),
        ({"heights_cm": FLAT, "cm_per_sample": 50_000}, "check cm_per_sample"),
        ({"heights_cm": FLAT, "places": [Place("far", 9_000, 0, "spawn")]}, "'far'.*no open"),
    ],
)
def test_a_wrong_level_leaves_nothing(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        write_level(tmp_path / "map", Level(**fields))
    assert not list(tmp_path.iterdir())
