"""The tutorial's steps, and the client author's, are taken from their pages and carried out."""

import asyncio
import contextlib
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from nodes import Served, ask, eventually, invoke

from truestep.client import Walker, connect
from truestep.sim import Func, Gate

DOCS = Path(__file__).parents[2] / "docs"
FREE_PORTS = {"TRUESTEP_SITE_PORT": "0", "TRUESTEP_WEBSOCKET_PORT": "0"}
WAIT_S = 120


def blocks(page, after):
    text = (DOCS / page).read_text("utf-8")
    return re.findall(r"```(\w+)\n(.*?)```", text[text.index(after) :], re.DOTALL)


class Reader:
    """Does as a page says. A block of Python names its file, and may continue it."""

    def __init__(self, monkeypatch):
        self.change_folder = monkeypatch.chdir
        self.server, self.running, self.printed = None, contextlib.ExitStack(), ""

    def follow(self, language, text):
        if language == "python":
            self.write(text)
        else:
            for line in text.splitlines():
                self.run(*shlex.split(line))

    def write(self, text):
        name, continued = re.match(r"\s*# ([\w.]+)(, continued)?\n", text).groups()
        if not continued:
            if name == "game.py":
                self.stop()
            Path(name).write_text(text.replace("13500", str(self.server.port)), "utf-8")
            return
        reloads = self.server.log.count("game_reload")
        Path(name).write_text(f"{Path(name).read_text('utf-8')}\n{text}", "utf-8")
        eventually(lambda: self.server.log.count("game_reload") > reloads)
        assert "game_reload_failed" not in self.server.log

    def run(self, program, *arguments):
        if program == "cd":
            self.change_folder(*arguments)
        elif (program, *arguments[:1]) == ("truestep", "serve"):
            arguments = [re.sub(r"^135\d\d$", "0", word) for word in arguments[1:]]
            ports = FREE_PORTS if "--config" in arguments else {}
            self.server = self.running.enter_context(Served(*arguments, environment=ports))
        elif program == "truestep":
            self.printed += invoke(*arguments)
        else:
            command = [sys.executable, *{"python": [], "pytest": ["-m", "pytest"]}[program]]
            done = subprocess.run([*command, *arguments], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            self.printed += done.stdout

    def stop(self):
        assert self.server.stop() == 0 and "Traceback" not in self.server.log


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reader = Reader(monkeypatch)
    with reader.running:
        yield reader


async def fight(port, name):
    """Stands by the ogre until it has hurt somebody, and then strikes until it is dead."""
    async with asyncio.timeout(WAIT_S), connect("127.0.0.1", port, name, Walker()) as client:
        await client.until(lambda: len(client.others) == 2)
        ogre, friend = sorted(client.others.values(), key=lambda other: other.name != "Ogre")
        client.player.walk_to(ogre.x, ogre.y)
        await client.until(lambda: min(client.props["hp"], friend.props["hp"]) < 100)
        while not ogre.gates >> Gate.DEAD & 1:
            client.player.act(Func.ATTACK)
            await asyncio.sleep(0.1)
            client.player.walk_to(*map(round, ogre.position_at(client.server_ms)))
            await asyncio.sleep(0.1)
        return friend.name


async def both_fight(port):
    return await asyncio.gather(fight(port, "Ann"), fight(port, "Bo"))


def test_the_tutorial_ends_with_two_players_who_beat_the_ogre(reader):
    *steps, replaying = blocks("tutorial.md", after="## 2.")
    for step in steps:
        reader.follow(*step)
    assert "1 passed" in reader.printed
    assert ask(reader.server.ports["site"], "/?name=Ann")[0] == 200
    assert asyncio.run(both_fight(reader.server.port)) == ["Bo", "Ann"]
    reader.follow(*replaying)
    reader.stop()


def test_the_guides_client_runs_with_no_refusal_and_needs_no_advice(reader):
    for step in blocks("guides/client-author.md", after="## Or speak"):
        reader.follow(*step)
    reader.stop()
    found = json.loads(invoke("check", "recordings", "--json"))
    assert found["players"]["Ann"]["distance_cm"] > 1_000
    assert (found["refusals"], found["advice"]) == ([], [])
