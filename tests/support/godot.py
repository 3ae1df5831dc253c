"""Headless Godot, on a fresh import of the add-on."""

import asyncio
import contextlib
import functools
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WAIT_S = 60


def godot_program():
    unpacked = ROOT / "build/godot/godot"
    path = os.environ.get("TRUESTEP_GODOT") or shutil.which(unpacked) or shutil.which("godot")
    if not path:
        pytest.skip("Godot 4 is not in TRUESTEP_GODOT or on the PATH; .ci/get-godot fetches it")
    return path


def complaints(output):
    """Godot's errors and warnings, each with the line that says where."""
    return re.findall(r"^.*(?:ERROR|WARNING).*\n?.*", output, re.MULTILINE)


@functools.cache
def _imported():
    """A copy of the project in a home of its own, and the command that runs it."""
    program, home = godot_program(), tempfile.TemporaryDirectory()
    project = Path(home.name, "project")
    shutil.copytree(ROOT / "sdk/godot", project, ignore=shutil.ignore_patterns(".godot"))
    folders = (f"XDG_{kind}_HOME={home.name}" for kind in ("DATA", "CONFIG", "CACHE"))
    command = ["env", *folders, program, "--headless", "--path", str(project)]
    done = subprocess.run([*command, "--import"], capture_output=True, text=True, check=True)
    assert complaints(done.stderr) == []
    return home, command


def godot_command(script, *arguments):
    """Runs a script of the project, with GDScript's warnings on."""
    flags = "--debug", "--ignore-error-breaks", "--script", script
    return [*_imported()[1], *flags, "--", *map(str, arguments)]


class Puppet:
    """A running Godot that evaluates expressions over its script, sdk/godot/tests/puppet.gd."""

    def __init__(self, line, log):
        self._line, self._log = line, log

    def ask(self, expression, **values):
        """The expression's value, as JSON carries it. It may use the values by name."""
        self._line.write(json.dumps([expression, values]).encode() + b"\n")
        self._line.flush()
        failed, answer = json.loads(self._line.readline())
        assert not failed, f"{expression}: {answer}"
        return answer

    async def __call__(self, expression, **values):
        """`ask`, while the event loop runs on."""
        return await asyncio.to_thread(self.ask, expression, **values)

    async def until(self, condition, **values):
        """Wait for an expression, or a Python function, to give something true."""
        async with asyncio.timeout(WAIT_S):
            while True:
                value = condition() if callable(condition) else await self(condition, **values)
                if value:
                    return value
                await asyncio.sleep(0.02)

    def take_complaints(self):
        """Those since the last call."""
        self.ask("0")
        return complaints(self._log.read())


@contextlib.contextmanager
def puppet(script="tests/puppet.gd"):
    with socket.create_server(("127.0.0.1", 0)) as server, tempfile.NamedTemporaryFile("a") as log:
        command = godot_command(script, server.getsockname()[1])
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            server.settimeout(WAIT_S)
            with server.accept()[0] as link, link.makefile("rwb") as line, open(log.name) as text:
                link.settimeout(WAIT_S)
                yield Puppet(line, text)
        except TimeoutError as error:
            error.add_note(Path(log.name).read_text())
            raise
        finally:
            process.kill()
            process.wait()
