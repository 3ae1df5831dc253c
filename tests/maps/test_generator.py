import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from truestep.errors import InputError
from truestep.maps import demo, load_map
from truestep.maps.generator import DEFAULT_SEED, DEFAULT_SIZE, generate_world, world_files
from truestep.maps.generator.landscape import Landscape
from truestep.maps.query.blocking import segment_clear
from truestep.maps.tools.checks import check_map


def test_the_demo_worlds_files_are_pinned():
    observed = demo.content_digest(world_files(DEFAULT_SEED, DEFAULT_SIZE))
    assert observed == demo.DEMO_CONTENT_DIGEST, "recordings of the demo world would be refused"


def test_another_seed_gives_another_world():
    first, second = (dict(world_files(seed, (1, 1))) for seed in (1, 2))
    assert first["000000/height.raw"] != second["000000/height.raw"]


@pytest.mark.parametrize(
    ("seed", "size"), [(1, (3, 3)), (18, (1, 1)), (2, (2, 2)), (3, (1, 3)), (2**70, (3, 1))]
)
def test_a_generated_world_has_no_faults_and_every_bridge_can_be_crossed(tmp_path, seed, size):
    generate_world(tmp_path / "world", seed, size)
    assert check_map(tmp_path / "world") == []
    world = load_map(tmp_path / "world")
    assert world.warnings == ()
    for x, y in Landscape(seed, *size).bridges():
        assert segment_clear(world.terrain, x - 2_600, y, x + 2_600, y)
        assert world.height(x, y) > world.water_height(x, y) > world.height(x, y, terrain_only=True)
        assert not segment_clear(world.terrain, x - 2_300, y, x - 2_300, y + 600), "a railing"


def test_the_demo_town_has_four_gates_in_a_wall_200_metres_across():
    world = load_map()
    x, y = world.spawn_cm
    for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        assert segment_clear(world.terrain, x, y, x + 11_500 * dx, y + 11_500 * dy)
        assert world.blocked(x + 10_550 * dx + 5_000 * dy, y + 10_550 * dy + 5_000 * dx)


def test_generating_never_overwrites_and_refuses_a_size_past_the_limit(tmp_path):
    (tmp_path / "mine.txt").write_text("work")
    with pytest.raises(InputError, match="already there"):
        generate_world(tmp_path)
    with pytest.raises(InputError, match="1 to 24 chunks"):
        generate_world(tmp_path / "new", size=(25, 1))
    with pytest.raises(InputError, match="new: cannot be written"):
        generate_world(tmp_path / "mine.txt" / "new", size=(1, 1))
    assert os.listdir(tmp_path) == ["mine.txt"]


def test_processes_share_one_demo_world_and_mend_it_when_a_file_is_lost(tmp_path):
    def ask(_=None):
        script = "from truestep.maps.demo import demo_world; print(demo_world())"
        environment = os.environ | {"TRUESTEP_CACHE": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)

    with ThreadPoolExecutor() as pool:
        (answer,) = set(pool.map(ask, range(2)))
    folder = Path(answer.strip())
    (folder / "001001" / "attr.atr").unlink()
    assert ask() == answer
    assert (folder / "001001" / "attr.atr").exists()
    assert os.listdir(folder.parent) == ["demo"]
