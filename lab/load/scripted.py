"""Bots that play one game, by a script of that game's own, on the client library."""

import asyncio
import contextlib
import runpy
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from ...client import ChunkCache, Client, Login, Walker, connect
from ...errors import InputError
from ...game.loading import line_of

SCRIPTED_MAX = 200
"""They share the server's process."""

Play = Callable[[Client[Walker], int], Awaitable[None]]


@dataclass
class ScriptedBots:
    """The script defines ``async def play(client, number)``, which is cancelled at the end."""

    path: Path
    count: int
    connected: int = 0
    corrections: int = 0
    failures: dict[str, None] = field(default_factory=dict)
    """Each different one, in order."""

    def __post_init__(self) -> None:
        """Raises InputError if the script cannot be run. It may import the modules beside it."""
        if not 0 <= self.count <= SCRIPTED_MAX:
            raise InputError(f"--scripted is {self.count}, but must be from 0 to {SCRIPTED_MAX}")
        if not self.path.is_file():
            raise InputError(f"{self.path}: there is no such file")
        sys.path.append(str(self.path.resolve().parent))
        try:
            names = runpy.run_path(str(self.path.resolve()))
        except Exception as error:
            raise InputError(self._describe(error)) from error
        if not callable(names.get("play")):
            raise InputError(f"{self.path}: it must define async def play(client, number)")
        self._play: Play = names["play"]
        self._chunks = ChunkCache()

    def _describe(self, error: Exception) -> str:
        return f"{line_of(self.path, error) or self.path}: {type(error).__name__}: {error}"

    @contextlib.asynccontextmanager
    async def playing(self, host: str, port: int) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(self._run(host, port, n)) for n in range(self.count)]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _run(self, host: str, port: int, number: int) -> None:
        login = Login(cache=self._chunks)
        try:
            async with connect(host, port, f"hero-{number + 1}", Walker(), login) as client:
                self.connected += 1
                try:
                    await self._play(client, number)
                finally:
                    self.corrections += client.session.corrections
        except Exception as error:
            self.failures[self._describe(error)] = None

    def figures(self) -> dict[str, int]:
        """They are honest, so any correction is a false one."""
        counts = self.count, self.connected, self.corrections
        return dict(zip(("bots", "connected", "false_corrections"), counts, strict=True))

    def findings(self) -> list[str]:
        """What went wrong."""
        corrected = [f"{self.corrections} false corrections"] * bool(self.corrections)
        return [*self.failures, *corrected]
