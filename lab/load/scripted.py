"""Bots that play one game, by a script of that game's own, on the client library.

They have a process to themselves, so that their work does not count as the server's.
"""

import asyncio
import contextlib
import multiprocessing
import runpy
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path

from ...client import ChunkCache, Client, Login, Walker, connect
from ...errors import InputError
from ...game.code.loading import line_of
from ...sim.rules import check_range
from .team import start_ignoring_ctrl_c

SCRIPTED_MAX = 200
_ANSWER_S_MAX = 60
"""For their process to have joined, and to have left. Silence is a finding."""

Play = Callable[[Client[Walker], int], Awaitable[None]]


@dataclass
class _Tally:
    connected: int = 0
    corrections: int = 0
    failures: set[str] = field(default_factory=set)


def _describe(script: Path, error: Exception) -> str:
    return f"{line_of(script, error) or script}: {type(error).__name__}: {error}"


def _load(script: Path) -> Play:
    if not script.is_file():
        raise InputError(f"{script}: there is no such file")
    sys.path.append(str(script.resolve().parent))
    try:
        play: Play | None = runpy.run_path(str(script.resolve())).get("play")
    except Exception as error:
        raise InputError(_describe(script, error)) from error
    if not callable(play):
        raise InputError(f"{script}: it must define async def play(client, number)")
    return play


class ScriptedBots:
    """The script defines ``async def play(client, number)``, which is cancelled at the end."""

    def __init__(self, script: Path, count: int) -> None:
        """Raises InputError if the script cannot be run. It may import the modules beside it."""
        check_range("--scripted", count, 0, SCRIPTED_MAX)
        _load(script)
        self.script, self.count = script, count
        self._tally = _Tally()

    @contextlib.asynccontextmanager
    async def playing(self, host: str, port: int) -> AsyncIterator[None]:
        """They have joined when the block begins, and have left when it has ended."""
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_work, args=(self, (host, port), theirs), daemon=True)
        start_ignoring_ctrl_c(process)
        theirs.close()
        try:
            await asyncio.to_thread(self._hear, ours)
            yield
            with contextlib.suppress(OSError):
                ours.send("stop")
            await asyncio.to_thread(self._hear, ours)
        finally:
            process.kill()
            process.join()
            ours.close()

    def _hear(self, pipe: Connection) -> None:
        with contextlib.suppress(EOFError, OSError):
            if pipe.poll(_ANSWER_S_MAX):
                self._tally = pipe.recv()
                return
        self._tally.failures.add("their process has exited, or does not answer")

    def figures(self) -> dict[str, int]:
        """They are honest, so any correction is a false one."""
        tally = self._tally
        return {
            "bots": self.count,
            "connected": tally.connected,
            "false_corrections": tally.corrections,
        }

    def findings(self) -> list[str]:
        """What went wrong."""
        count = self._tally.corrections
        return sorted(self._tally.failures) + [f"{count} false corrections"] * bool(count)


def _work(bots: ScriptedBots, address: tuple[str, int], pipe: Connection) -> None:
    """Their process. It ends when the other end of the pipe says so, or closes."""
    with contextlib.suppress(EOFError, OSError):
        asyncio.run(_play_all(bots, address, pipe))


async def _play_all(bots: ScriptedBots, address: tuple[str, int], pipe: Connection) -> None:
    play, tally, login = _load(bots.script), _Tally(), Login(cache=ChunkCache())

    @contextlib.contextmanager
    def noting_failure() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            tally.failures.add(_describe(bots.script, error))

    async def run(number: int, tried: asyncio.Event) -> None:
        with noting_failure():
            async with connect(*address, f"hero-{number + 1}", Walker(), login) as client:
                tally.connected += 1
                tried.set()
                try:
                    with noting_failure():  # at once, since the leaving may be cancelled
                        await play(client, number)
                finally:
                    tally.corrections += client.session.corrections
        tried.set()

    tries = [asyncio.Event() for _ in range(bots.count)]
    tasks = [asyncio.create_task(run(*each)) for each in enumerate(tries)]
    for tried in tries:
        await tried.wait()
    pipe.send(tally)
    await asyncio.to_thread(pipe.recv)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    pipe.send(tally)
