"""What the first release shows people, run under this checkout."""

import asyncio
import re
import subprocess
import sys

import pytest
import release

from truestep.maps import load_map
from truestep.server import Server, serve

_IMPORT = re.compile(
    r"\bfrom truestep[\w.]* import (?:\([^)]*\)|\w+(?:, \w+)*)|\bimport truestep[\w.]*"
)
SHOWN = "README.md", "docs/*.md", "examples/*.py", "docker/*", "benchmarks/**/*.py"


def programs(*pages):
    text = "".join((release.FOLDER / "docs" / f"{page}.md").read_text("utf-8") for page in pages)
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert blocks
    return "\n".join(blocks)


def test_every_import_that_it_shows_works():
    files = [file for pattern in SHOWN for file in release.FOLDER.glob(pattern)]
    lines = {line for file in files for line in _IMPORT.findall(file.read_text("utf-8"))}
    assert len(lines) > 25
    # Locust patches the standard library, so it gets a process of its own, and comes first there.
    program = "\n".join(["import locust", *sorted(lines)])
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "pages",
    [
        "game-api",
        "state-machines",
        "operations",
        "platformer",
        "movement",
        "recordings replay",
        "map-queries",
        "map-chunks",
        "classic-wire",
    ],
)
def test_the_programs_of_its_manual_run(pages, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    exec(programs(*pages.split()), {})
    assert "Traceback" not in caplog.text


async def test_the_client_of_its_manual_walks_there_and_back():
    exec(programs("client"), example := {"__name__": "example"})
    server = Server()
    server.add_zone("main", load_map())
    async with serve(server, port=0) as port:
        assert await asyncio.wait_for(example["main"](port), 60)


def test_its_examples_pass_its_own_tests_of_them():
    """The release's tests and their helpers are used, but `truestep` is this checkout."""
    tests = release.FOLDER / "tests/game/test_examples.py"
    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", "-pno:cacheprovider", tests]
    result = subprocess.run(command, cwd=release.ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
