"""The same drill on one server's workers. The plan's nodes are those, and its lease ``hung_s``."""

import asyncio
import contextlib
import os
import signal
from pathlib import Path

from ....server.storage.characters import Character
from ....server.storage.database import open_existing
from ....server.storage.folder import CHARACTERS_FILE
from ....server.storage.sqlite import read_character_row
from .running import BRIEF_LEASES, LONG_LEASES, Drill, Fault, Plan

HUNG_S = 10
_SIGNALS = {Fault.KILL: signal.SIGKILL, Fault.STOP: signal.SIGTERM}


class WorkersDrill(Drill):
    def __init__(self, plan: Plan, folder: Path) -> None:
        super().__init__(plan, folder)
        del self.nodes[1:]  # the front starts the others

    @property
    def faults(self) -> list[Fault]:
        return [Fault.KILL, Fault.PAUSE, Fault.STALL, Fault.PAUSE_FRONT, Fault.STOP, Fault.BLACKOUT]

    async def _open_store(self, exits: contextlib.AsyncExitStack) -> list[str]:
        lines = ["data = 'data'", "[workers]", f"count = {self.plan.nodes}", "move_above = 0"]
        return [*lines, f"hung_s = {self.plan.lease_s}"]

    async def _read_character(self, name: str) -> Character | None:
        with contextlib.closing(open_existing(self._folder / "data" / CHARACTERS_FILE)) as database:
            return read_character_row(database, name)

    def _hosts(self) -> list[int]:
        """The workers' processes that have told a resident that it is there."""
        return sorted({resident.process for resident in self.residents})

    def _spread_evenly(self) -> bool:
        """Zones go by their load, so it is enough that each worker has one."""
        return len(self._hosts()) == self.plan.nodes

    async def _harm_store(self, fault: Fault) -> None:
        (front,) = self.nodes
        front.send(signal.SIGSTOP)
        await asyncio.sleep(self.plan.lease_s * LONG_LEASES)
        front.send(signal.SIGCONT)

    async def _harm_node(self, fault: Fault) -> None:
        pid = self._random.choice(self._hosts())
        os.kill(pid, _SIGNALS.get(fault, signal.SIGSTOP))
        if fault is Fault.STALL:
            await asyncio.sleep(self.plan.lease_s * BRIEF_LEASES)
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        else:  # the front kills one that stays paused
            await self._playing.until("a take-over", lambda: pid not in self._hosts())
