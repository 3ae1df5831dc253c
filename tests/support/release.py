"""The first release, taken from git history and run with this environment's libraries.

As a script, it unpacks the release and has it compile its kernels, so that no test waits for that.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

COMMIT = "29d2d26"
ROOT = Path(__file__).parents[2]
FOLDER = ROOT / ".venv" / f"release-{COMMIT}" / "truestep"
ENVIRONMENT = {"PYTHONPATH": str(FOLDER.parent)}
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
DEMO_ON_ANY_PORTS = """
import importlib, truestep.cli
importlib.import_module("truestep.cli.demo")._port_if_free = lambda port: 0
truestep.cli.main()
"""
"""The release's demo would race any other for the default ports."""


def unpack():
    """Whether the release is in ``FOLDER``. It cannot be where git history lacks its commit."""
    if FOLDER.exists():
        return True
    if not shutil.which("git"):
        return False
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        return False
    FOLDER.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER.parent) as scratch:
        (tree := Path(scratch, "tree")).mkdir()
        subprocess.run(["tar", "-x", "-C", tree], input=archive.stdout, check=True)
        try:
            tree.rename(FOLDER)
        except OSError:  # another test worker may have been quicker
            assert FOLDER.exists()
    return True


def start(*arguments, **options):
    """A Python process in which `truestep` is the release."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | ENVIRONMENT, text=True, **PIPES, **options)


def finish(process, typed=None):
    """The output of a process, which must succeed."""
    with process:
        try:
            out, errors = process.communicate(typed, timeout=280)
        finally:
            process.kill()
    assert process.returncode == 0, out + errors
    return out


def truestep(*arguments, typed=None):
    return finish(start("-m", "truestep", *arguments), typed)


def truestep_json(*arguments):
    return json.loads(truestep(*arguments, "--json"))


if __name__ == "__main__":
    if not unpack():
        sys.exit(f"Git history lacks the first release, {COMMIT}. Try: git fetch --unshallow")
    finish(start("-c", DEMO_ON_ANY_PORTS, "demo", "--seconds", 1))
