"""What the command makes is served, walked on by both models, and replayed."""

import json
import math
import sys

import pytest
from commandline import truestep, truestep_json
from levels import box, imported, ramp, tile_layer, write_gltf, write_tmx

from truestep.errors import InputError
from truestep.game import Entered
from truestep.replay import verify

YARD = [
    box("Ground", [15, 0.5, 10], [30, 1, 20]),
    box("Wall", [22, 2.5, 4], [0.3, 3, 6]),
    ramp("Up", (4, 1, 10), (10, 4, 10), 3),
    box("Deck", [14, 3.9, 10], [8, 0.2, 3]),
    {"name": "Spawn", "translation": [2, 1, 10]},
    {"name": "area_deck", "translation": [16, 4, 10]},
    {"name": "warp_to_warp_back", "translation": [2, 1, 17]},
    {"name": "warp_back", "translation": [27, 1, 17], "extras": {"to": "warp_to_warp_back"}},
    {"name": "portal", "translation": [27, 1, 10], "extras": {"zone": "cave", "to": "mouth"}},
]
CAVE = tile_layer("Ground", ["........", "...#....", "...#....", "...#...."]) + (
    '<objectgroup><object id="1" name="mouth" x="24" y="40"/>'
    '<object id="2" name="exit" x="96" y="32" width="32" height="32">'
    '<properties><property name="zone" value="yard"/></properties></object></objectgroup>'
)


@pytest.fixture(scope="module")
def zones(tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels")
    mesh = write_gltf(folder / "yard.glb", YARD)
    report = truestep_json("map", "import", folder / "yard", "--mesh", mesh)
    assert report["spawn_cm"] == [200, 1000] and len(report["places"]) == 5
    _, cave = imported(folder, tiled=write_tmx(folder / "cave.tmx", (8, 4), CAVE))
    return {"yard": folder / "yard", "cave": cave.folder}


def announce(game):
    @game.on(Entered)
    def entered(event):
        event.actor.send("entered", event.area.name)


def assert_replays(play):
    play.restart()
    recordings = list(play._stage.data.rglob("*.tsr"))
    assert recordings and all(verify(path).ok for path in recordings)


def test_classic_players_meet_areas_and_warps(playtest, zones):
    play = playtest(announce, zones=zones)
    ann = play.join("Ann", lag_ms=100)
    ann.walk_to((1600, 1000))
    assert ann.wait_for("entered") == "area_deck" and ann.actor.z == 400
    ann.walk_to((200, 1700))
    play.run(seconds=1)  # it arrives inside the warp that leads back
    assert math.dist(ann.position, (2700, 1700)) < 100
    ann.walk_to((2700, 1000))
    assert (ann.zone, ann.position) == ("cave", (150, 250))
    ann.walk_to((700, 300))
    assert (ann.zone, ann.position, ann.corrections) == ("yard", (200, 1000), 0)
    assert_replays(play)


def test_platformers_go_over_and_under_a_bridge(playtest, zones):
    play = playtest(announce, zones=zones, flags={"server.player_model": "choice"})

    def run(name, start, stick):
        player = play.join(name, at=start, platformer=True)
        player.session.player.steer(*stick)
        play.run(seconds=2.5)
        assert player.corrections == 0
        return player.actor

    over, under = run("Over", (200, 1000), (1, 0)), run("Under", (1400, 500), (0, 1))
    assert (over.z, under.z) == (400, 100) and over.x > 1600 and under.y > 1400
    assert 2100 < run("Stopped", (1900, 400), (1, 0)).x < 2185
    assert_replays(play)


def test_the_command_refuses_a_wrong_file_with_one_line(tmp_path):
    (tmp_path / "a.tmx").write_text(json.dumps([1]))
    result = truestep("map", "import", tmp_path / "map", "--tiled", tmp_path / "a.tmx")
    assert result.returncode == 2 and "a.tmx: is not Tiled's" in result.stderr
    assert not (tmp_path / "map").exists()


@pytest.mark.parametrize(
    ("flag", "library", "reader"), [("mesh", "scipy", "gltf"), ("tiled", "shapely", "reading")]
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, flag, library, reader):
    monkeypatch.delitem(sys.modules, f"truestep.maps.importing.{flag}.{reader}", raising=False)
    for name in [library, *(name for name in sys.modules if name.startswith(f"{library}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(InputError, match=rf"--{flag} needs {library}, .*\[levels\]"):
        imported(tmp_path, **{flag: tmp_path / "level"})
