"""Time in a playtest: each tick runs the clients, the network and the server, in that order."""

import asyncio
import math
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from ..client import ChunkCache
from ..errors import InputError
from ..game import Game
from ..game.core import Setup
from ..node import Config
from ..server.server import Identity, anonymous_door, open_door
from .failures import Failures, games_of
from .hosting import SteppedNode
from .wire import Network

PLACING_TOKEN = "place"
"""It gives the right to choose a place. Other players have no more rights than in production."""

Result = TypeVar("Result")


class Cast(Protocol):
    """A client, as the stage sees it."""

    def _frame(self) -> None: ...

    def _lose_server(self) -> None: ...


def _identify(token: str, address: str) -> Identity:
    return (open_door if token == PLACING_TOKEN else anonymous_door)(token, address)


def _check_no_loop_runs() -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise InputError(
        "a playtest runs its own event loop, so write the test with def, not async def"
    )


class Stage:
    """The server's runs, one after another, on one network and one clock."""

    node: SteppedNode

    def __init__(self, config: Config, code: Setup | str | Path | None) -> None:
        _check_no_loop_runs()
        self.network, self.chunks = Network(), ChunkCache()
        self.cast: list[Cast] = []
        self.config, self.code = config, code or config.game
        """``code`` is the game, as a function or a file."""
        self._failures = Failures()
        self._scratch = tempfile.TemporaryDirectory(prefix="truestep-playtest-")
        self._ticks = self._crashes = 0
        self._is_up = False

    @property
    def data(self) -> Path:
        return Path(self._scratch.name, f"data-{self._crashes}")

    @property
    def tick_hz(self) -> int:
        return self.config.rules.tick_hz

    def start(self) -> None:
        __tracebackhide__ = True
        code, setup = self.code, self.code if callable(self.code) else None
        config = msgspec.structs.replace(self.config, data=str(self.data), game=code and str(code))
        self.node = node = SteppedNode(config, setup, self.network.server_ms, self._pass_tick)
        node.loop.set_exception_handler(self._failures.hear_loop)
        with self._failures.raised(node):
            node.start()
            node.server.identify, self._is_up = _identify, True
            self._pass_tick()

    def stop(self) -> None:
        __tracebackhide__ = True
        if self._is_up:
            self._is_up = False
            with self._failures.raised(self.node):
                self.node.stop()
            self.network.down.deliver(self.network.server_ms())
            self._lose_clients()

    def crash(self) -> None:
        self._check_is_up()
        self._lose_clients()
        abandoned, self._is_up = self.data, False
        self._crashes += 1
        self.node.crash(self.data)
        shutil.rmtree(abandoned)

    def close(self) -> None:
        __tracebackhide__ = True
        with self._scratch:
            self.stop()

    def _lose_clients(self) -> None:
        for client in self.cast:
            client._lose_server()

    def _check_is_up(self) -> None:
        if not self._is_up:
            raise InputError("the playtest's server has stopped")

    def game(self, zone: str) -> Game:
        __tracebackhide__ = True
        if not self.code:
            raise InputError("this playtest has no game")
        if zone not in (games := games_of(self.node)):
            raise AssertionError(f"no zone {zone!r} is open; there are {', '.join(games)}")
        return games[zone]

    def ticks(self, seconds: float) -> int:
        if not 0 <= seconds < math.inf:
            raise InputError(f"a time is a number of seconds from 0, not {seconds!r}")
        return self.config.rules.ticks(round(seconds * 1000, 6))

    def tick(self, ticks: int = 1) -> None:
        __tracebackhide__ = True
        self._check_is_up()
        for _ in range(ticks):
            with self._failures.raised(self.node):
                self._pass_tick()

    def until(
        self, condition: Callable[[], Result | None], seconds: float, failure: Callable[[], str]
    ) -> Result:
        """The condition's first true value. ``failure`` says what was awaited."""
        __tracebackhide__ = True
        ticks_left = self.ticks(seconds)
        while not (result := condition()):
            if not ticks_left:
                raise AssertionError(f"after {seconds:g} s, {failure()}")
            ticks_left -= 1
            self.tick()
        return result

    def _pass_tick(self) -> None:
        self._ticks += 1
        network, now_ms = self.network, self._ticks * 1000 // self.tick_hz
        network.down.deliver(now_ms)
        for client in self.cast:
            client._frame()
        self.node.loop.call_soon(network.up.deliver, now_ms)
        self.node.tick()
        network.down.deliver(now_ms)
