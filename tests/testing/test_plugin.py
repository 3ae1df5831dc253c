"""The fixture arrives with the installed package, and harms no project that does not use it."""

import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
TESTS = """
import sys

def test_nothing_heavy_is_loaded(request):
    assert request.config.pluginmanager.has_plugin("truestep.pytest_plugin")
    assert not {"numpy", "truestep.testing"} & set(sys.modules)

def test_no_kernel_is_rewritten_but_this_test_is(playtest):
    assert "@pytest_ar" not in vars(sys.modules["truestep.kernel.heap"])
    assert "@pytest_ar" in globals()
"""


def test_the_entry_point_of_an_installed_wheel_gives_the_fixture(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["pytest11"].items()
    (metadata := tmp_path / "truestep-0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: truestep\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(f"[pytest11]\n{name} = {module}\n")
    (metadata / "RECORD").write_text("truestep/__init__.py,,\n")
    (tmp_path / "test_it.py").write_text(TESTS)
    (tmp_path / "truestep").symlink_to(ROOT)
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "test_it.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "2 passed" in ran.stdout and "warning" not in ran.stdout, ran.stdout + ran.stderr
