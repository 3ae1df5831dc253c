"""A wheel and a git URL both install, hold everything, and run away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import mypy.main
import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = [path.parent.name for path in ROOT.glob("*/__init__.py")]
FOLDERS = [*PACKAGES, "sdk/godot/addons"]
PIP = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, so that nothing left over from an earlier build can stand in for a missing file."""
    folder = tmp_path_factory.mktemp("source")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in (
        *ROOT.glob("*.py"),
        ROOT / "py.typed",
        ROOT / "pyproject.toml",
        ROOT / "README.md",
    ):
        shutil.copy(path, folder)
    return folder


def assert_it_runs(site):
    options = {"cwd": site.parent, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = run(sys.executable, "-c", "import truestep; print(truestep.__file__)", **options)
    assert Path(where.strip()).is_relative_to(site)
    measured = run(site / "bin/truestep", "bench", "kernel", "--actors", 10, "--json", **options)
    assert "ns_per_actor_tick" in measured


def assert_it_starts_projects(site):
    options = {"cwd": site.parent, "env": os.environ | {"PYTHONPATH": str(site)}}
    for client, library in (("godot", "addons/truestep/world.tscn"), ("web", "truestep-client.js")):
        run(site / "bin/truestep", "new", client, "--client", client, **options)
        assert (site.parent / client / "client" / library).is_file()
    options["cwd"] = site.parent / "web"
    assert "4 passed" in run(sys.executable, "-m", "pytest", **options)


def test_the_wheel_holds_every_file_and_runs(source, tmp_path):
    files = [path for name in FOLDERS for path in (source / name).rglob("*") if path.is_file()]
    files += [*source.glob("*.py"), source / "py.typed"]
    run(*PIP, "wheel", *OFFLINE, "-w", tmp_path, shutil.copytree(source, tmp_path / "copy"))
    (wheel,) = tmp_path.glob("*.whl")
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert held == {f"truestep/{path.relative_to(source).as_posix()}" for path in files}
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", tmp_path / "site", wheel)
    assert_it_runs(tmp_path / "site")
    assert_it_starts_projects(tmp_path / "site")


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_git_url_installs_and_runs(source, tmp_path):
    copy = shutil.copytree(source, tmp_path / "copy")
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *arguments)
    url = f"git+{copy.as_uri()}"
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", tmp_path / "site", url)
    assert_it_runs(tmp_path / "site")


def test_mypy_is_given_the_whole_source(monkeypatch):
    monkeypatch.chdir(ROOT)
    sources, _ = mypy.main.process_options([])
    assert {"truestep.sim.step", "truestep.cli.app"} <= {source.module for source in sources}


def test_every_library_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lists = project["dependencies"], *project["optional-dependencies"].values()
    declared = {re.match(r"[\w-]+", line)[0] for lines in lists for line in lines}
    declared |= {"cryptography", "gevent", "llvmlite"}  # with pyjwt, locust and numba
    texts = (path.read_text() for name in PACKAGES for path in (ROOT / name).rglob("*.py"))
    statement = re.compile(
        r"^ *(?:import|from(?= \S+ import )) (\w+)(?=[\w.]*( import | as |$))", re.M
    )
    imported = {found[1] for text in texts for found in statement.finditer(text)}
    owners = packages_distributions()
    assert not [
        module
        for module in imported - sys.stdlib_module_names - {"truestep"}
        if not declared & {name.lower().replace("_", "-") for name in owners.get(module, [module])}
    ]
