"""The table of differences, shown on planted entries, since the real ones may be few."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from grids import map_from_rows

from truestep import versions
from truestep.kernel import kernel
from truestep.maps import game_map, load_packed_map
from truestep.maps.compile import compiler
from truestep.sim import Rules, World

ROOT = Path(__file__).parents[2]


class PlantedInMaps(versions.MapDifferences):
    blocks_everything: int = versions.RULES_VERSION + 2


class Planted(PlantedInMaps):
    doubles: int = versions.RULES_VERSION + 1


@kernel
def doubled(differences: Planted, value: int) -> int:
    return 2 * value if differences.doubles else value


def test_a_difference_holds_from_its_version_on():
    latest = versions.RULES_VERSION
    assert [doubled(Planted.under(latest + ahead), 5) for ahead in range(3)] == [5, 10, 10]
    assert [Planted.under(latest + ahead).blocks_everything for ahead in range(3)] == [0, 0, 1]


@pytest.fixture
def later_map(tmp_path, monkeypatch):
    """An open map, as a later compiler that blocks every cell would load it."""
    put_chunk = compiler._Compilation._put_chunk

    def put_or_leave_out(compilation, *chunk):
        if not compilation._differences.blocks_everything:
            put_chunk(compilation, *chunk)

    monkeypatch.setenv("TRUESTEP_MAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(game_map, "MapDifferences", PlantedInMaps)
    monkeypatch.setattr(compiler._Compilation, "_put_chunk", put_or_leave_out)
    return map_from_rows(tmp_path, [" "]).for_rules(versions.RULES_VERSION + 2)


def test_a_world_stands_on_the_map_as_its_own_version_compiles_it(later_map):
    earlier = World(later_map, Rules()).ground
    assert later_map.blocked(25, 25) and not earlier.blocked(25, 25)
    assert earlier.digest == later_map.digest and earlier.terrain_key != later_map.terrain_key
    assert earlier.client_folder == later_map.client_folder
    assert load_packed_map(later_map.pack()).terrain_key == earlier.terrain_key


def test_versions_that_compile_alike_share_one_map(later_map):
    latest = versions.RULES_VERSION
    assert later_map.for_rules(latest + 1) is later_map.for_rules(latest)
    assert later_map.for_rules(latest + 3) is later_map


def test_no_simulation_code_compares_a_version_number():
    comparison = re.compile(r"(limits|rules)\.version\s*(<|>|==|!=)")
    assert comparison.search("if state.limits.version < 2:")
    sources = [path for package in ("sim", "maps") for path in (ROOT / package).rglob("*.py")]
    assert [path for path in sources if comparison.search(path.read_text())] == []


def test_with_the_jit_off_a_recording_verifies_without_numba():
    script = (
        "import sys; sys.modules['numba'] = sys.modules['llvmlite'] = None\n"
        "from truestep.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "replay", "verify", ROOT / "tests/golden/rules-1.tsr"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True)
    assert done.returncode == 0, done.stderr
