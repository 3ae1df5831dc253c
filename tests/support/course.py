"""A course for any client of the classic model: a real server behind a laggy proxy, whose game
says where to run and judges from its own side. sdk/vectors/README.md lists the game's messages.

As a script it draws legs at random for as long as it is told, and prints its report:

    python tests/support/course.py [MAP] --seconds 60 -- node client.js ws://127.0.0.1:{websocket}
"""

import argparse
import asyncio
import collections
import contextlib
import json
import math
import random
import sys
import tempfile
from pathlib import Path

from course_legs import LEGS, ZONES, rest
from laggy import LaggyProxy

from truestep.client import Key
from truestep.client.connection import prepare_client
from truestep.game import Attacked, Joined, Kind, Left, Message, Refused, Ticked, host_game
from truestep.lab.soak.places import Places
from truestep.node import Node, load_config

TRIES_MAX = 6
"""Of a leg that does not come off. It is then reported as missed."""
FAULTS_KEPT = 50
_TICK_S = 0.04


class Runner:
    """One player, through all of its warps."""

    def __init__(self, course, name):
        self.course, self.name, self.actor = course, name, None
        self.map, self.places, self.covered = course.map, course.places, course.covered
        self.dice = random.Random(f"{course.seed} {name}")
        self.ready, self.rested, self.attacks, self.leg = False, None, 0, ""
        self.script = None

    @property
    def at(self):
        return self.actor.x, self.actor.y

    @property
    def feet(self):
        return *self.at, self.actor.z

    def draw(self, kind):
        """A place of a kind. A near one saves waiting for terrain."""
        draws = self.dice.choice([1, 30]) if self.course.endless else 12
        places = (self.places.draw(self.dice, kind) for _ in range(draws))
        return min(places, key=lambda place: math.dist(place, self.at))

    def hold(self, degrees):
        key, camera = self.dice.choice([(Key.UP, degrees), (Key.DOWN, degrees + 180)])
        self.actor.send("keys", [int(key), camera % 360])

    def click(self, point):
        self.actor.send("click", list(point))

    def fault(self, what):
        self.course.faults.append(f"{self.name}, in {self.leg}: {what}")

    def run(self):
        course = self.course
        while leg := course.next_leg(self.dice):
            self.leg = leg
            came_off = yield from LEGS[leg](self)
            yield from rest(self)
            course.finish_leg(leg, came_off)
        self.actor.send("done")


class Course:
    """The legs are shared out among all who join, so more players finish sooner."""

    def __init__(self, game_map, seed, legs, endless):
        self.map, self.places, self.seed, self.endless = game_map, Places(game_map), seed, endless
        self.ports = {}
        """The proxy's: `native` and `websocket`."""
        self.proxy = LaggyProxy(seed)
        self.covered = collections.Counter()
        self.faults = collections.deque(maxlen=FAULTS_KEPT)
        self.excused = collections.deque(maxlen=FAULTS_KEPT)
        """The refusals that are put down to a starved machine."""
        self.refusals = self.starved_refusals = self.ticks = self._player_ticks = 0
        self.games = []
        self._legs, self._waiting = list(legs), collections.deque(legs)
        self._tries = collections.Counter()
        self._runners = {}

    @property
    def finished(self):
        """Whether players have run, and none does any more."""
        return self._player_ticks > 0 and not any(one.script for one in self._runners.values())

    def report(self):
        """A client has passed if `missed` and `faults` are empty."""
        errors = [f"the course raised in {game.zone}" for game in self.games if game.errors]
        return {
            "player_hours": round(self._player_ticks * _TICK_S / 3600, 4),
            "refusals": self.refusals,
            "starved_refusals": self.starved_refusals,
            "stalls": self.proxy.stalls,
            "covered": dict(sorted(self.covered.items())),
            "missed": [leg for leg in self._legs if not self.covered[leg]],
            "faults": [*self.faults, *errors],
            "excused": list(self.excused),
        }

    def next_leg(self, dice):
        if self._waiting:
            return self._waiting.popleft()
        return dice.choice(self._legs + ["wander"] * 4) if self.endless else None

    def finish_leg(self, leg, came_off):
        self.covered[leg] += bool(came_off)
        self._tries[leg] += 1
        if not self.covered[leg] and self._tries[leg] < TRIES_MAX:
            self._waiting.append(leg)

    def end(self):
        """Each player is told `done` after its present leg."""
        self.endless = False
        self._waiting.clear()

    def setup(self, game):
        game.on(Joined)(self._joined)
        game.on(Left)(self._left)
        game.on(Message)(self._heard)
        game.on(Refused)(self._refused)
        game.on(Attacked, Kind.PLAYER)(self._attacked)
        if not self.games:
            game.on(Ticked)(self._tick)
        self.games.append(game)

    def _joined(self, event):
        name = event.actor.name
        self._runners[name] = self._runners.get(name) or Runner(self, name)
        self._runners[name].actor = event.actor

    def _left(self, event):
        runner = self._runners[event.actor.name]
        if event.reason != "warp" and runner.script:
            runner.fault(f"left early: {event.reason}")
            runner.script = None

    def _heard(self, event):
        runner = self._runners[event.actor.name]
        if event.topic == "ready":
            runner.ready, runner.script = True, runner.script or runner.run()
        elif event.topic == "rested":
            runner.rested = event.data

    def _refused(self, event):
        if self.proxy.starved and not event.verdict.is_violation:
            self.starved_refusals += 1
            self.excused.append(f"{event.actor.name}: {event.verdict.explain()}")
            return
        self.refusals += 1
        self._runners[event.actor.name].fault(event.verdict.explain())

    def _attacked(self, event):
        self._runners[event.actor.name].attacks += 1

    def _tick(self, _event):
        self.ticks += 1
        for runner in self._runners.values():
            if runner.script:
                self._player_ticks += 1
                if next(runner.script, runner) is runner:
                    runner.script = None


@contextlib.asynccontextmanager
async def course(
    map_folder=None, assets=(), *, seed=1, legs=tuple(LEGS), endless=False, settings=()
):
    """Gives a `Course` that is being served, by default on the demo world. `settings` are
    further keys of the configuration."""
    place = f"map = {json.dumps(str(Path(map_folder).resolve()))}\n" if map_folder else ""
    place += f"assets = {json.dumps([str(Path(tree).resolve()) for tree in assets])}\n"
    zones = (f'[[zones]]\nname = "{name}"\nmonsters = false\n{place}' for name in ZONES)
    flags = {"port": 0, "websocket.port": 0, **dict(settings)}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "course.toml").write_text("".join(zones))
        config = load_config(Path(folder, "course.toml"), flags, {})
    prepare_client()
    async with Node(config).running() as node:
        served = Course(node.server.zones[ZONES[0]].map, seed, legs, endless)
        for name in ZONES:
            host_game(node.server, node.server.zones[name], served.setup)
        ports = {name: port for name, (_, port) in node.addresses.items()}
        async with served.proxy.before(ports) as served.ports:
            yield served


async def run_client(served, *command):
    """Run a program until it exits, and give its status. `{native}` and `{websocket}` in its
    arguments become the ports."""
    process = await asyncio.create_subprocess_exec(
        *(str(word).format_map(served.ports) for word in command), stdout=sys.__stderr__
    )
    try:
        return await process.wait()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


async def _main(words):
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("map", nargs="?")
    parser.add_argument("--assets", action="append", default=[])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    if "--" not in words[:-1]:
        parser.error("give the client's command after --")
    asked, command = parser.parse_args(words[: words.index("--")]), words[words.index("--") + 1 :]
    async with course(asked.map, asked.assets, seed=asked.seed, endless=True) as served:
        asyncio.get_running_loop().call_later(asked.seconds, served.end)
        status = await run_client(served, *command)
        print(json.dumps(report := served.report(), indent=1))
    return bool(status or report["faults"])


if __name__ == "__main__":
    sys.exit(asyncio.run(_main(sys.argv[1:])))
