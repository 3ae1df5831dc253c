"""The web client's package, built with the tools that `npm install` puts in sdk/web."""

import asyncio
import contextlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "sdk/web"
BUNDLE = ROOT / "viewer/page/truestep-client.js"
WAIT_S = 30


def run(*command, **options):
    options = {"capture_output": True, "text": True, "cwd": PACKAGE} | options
    result = subprocess.run([*map(str, command)], **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def need_tools():
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("Node is not on the PATH")
    if not (PACKAGE / "node_modules").exists():
        pytest.skip("`npm install` has not been run in sdk/web")


def build(folder):
    """A folder with the programs of sdk/web/test, which can import the package's dependencies."""
    need_tools()
    run("npm", "run", "build-tests", "--", f"--outdir={folder}")
    (folder / "node_modules").symlink_to(PACKAGE / "node_modules")
    (folder / "package.json").write_text('{"type": "module"}')
    return folder


class Remote:
    """A Node process in which the package's exports are globals."""

    def __init__(self, process):
        self.process = process

    async def __call__(self, script):
        """The value of a script's last statement, awaited. An exception gives its text."""
        self.process.stdin.write(json.dumps(script).encode() + b"\n")
        answer = json.loads(await asyncio.wait_for(self.process.stdout.readline(), WAIT_S))
        return answer.get("error", answer.get("value"))

    async def until(self, script):
        async with asyncio.timeout(WAIT_S):
            while not (value := await self(script)):
                await asyncio.sleep(0.02)
        assert not isinstance(value, str), value
        return value

    async def join(self, url, options="", name="ada"):
        """Connect the global `c`, whose events are kept in `heard`. Gives None, or the error."""
        return await self(f"""
            globalThis.c = new Client("{url}", {{ name: "{name}", {options} }});
            globalThis.heard = {{}};
            for (const name of "joined change enter leave fight props message chunk chunkGone reconnecting closed".split(" ")) {{
                const kept = (heard[name] = []);
                c.on(name, (...values) => kept.push(values));
            }}
            c.connect()""")  # noqa: E501


@contextlib.asynccontextmanager
async def remote(built):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "limit": 1 << 22}
    process = await asyncio.create_subprocess_exec("node", built / "remote.js", **pipes)
    try:
        yield Remote(process)
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
