"""When a zone's checkpoints are taken, and what follows once each is stored.

One is in flight at a time, and it carries every departure so far, so a slow store means fewer
checkpoints and never a queue. Only the copy of the zone is made on the server's thread.
"""

import asyncio
import contextlib
import random
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from ...errors import InputError
from ...server import Plugin, Zone
from ...server.storage.characters import Character
from ..losses import Losses
from .checkpoints import Checkpoint, CheckpointWriter
from .ledger import Ledger
from .store import Conflict

COPYING_SHARE_MAX = 0.1
"""Of the server's time, the most that copying one zone may take. Departures wait for the rest."""
OVERDUE_S = 3
"""A checkpoint that takes longer to store is reported as failing."""
FAILED_RETRY_S = 1
WAITING_PERIOD_S = 60
"""A zone that only sleeps is not copied again, unless it has timers: then its clock is worth it."""
_WHAT = "checkpoint"


class _Taken(NamedTuple):
    checkpoint: Checkpoint
    copies: dict[str, Character]
    at_s: float


class Keeper(Plugin):
    """Keeps one opening of one zone. Add it to the zone, and run ``run`` until it returns."""

    def __init__(
        self, zone: Zone, writer: CheckpointWriter, ledger: Ledger, losses: Losses
    ) -> None:
        self.zone = zone
        self.failing = False
        self.sealed = False
        """Whether its last checkpoint has been taken, if not yet stored."""
        self.stored_s = time.monotonic()
        """When the latest stored checkpoint was taken, or was last found to be up to date."""
        self.stored_bytes = 0
        self.before_storing: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0)
        """Writes whatever a checkpoint must not get ahead of."""
        self.on_stored: Callable[[dict[str, bytes]], None] = lambda parts: None
        self._writer = writer
        self._ledger = ledger
        self._losses = losses
        self._due = asyncio.Event()
        self._final: _Taken | None = None
        self._cause = ""
        self._uncopied: list[int] = []
        self._stored_revision: int | None = None
        self._written_s = self.stored_s

    def ask(self) -> None:
        """Take a checkpoint as soon as may be."""
        self._due.set()

    def closed(self, zone: Zone) -> None:
        self.seal()

    def seal(self) -> None:
        """Take the last checkpoint now. Nothing that the zone does afterwards is kept."""
        if not self.sealed:
            self.sealed = True
            self._final = self._take(copying=False)
            self._ledger.forget(self.zone.name)
            self.ask()

    async def run(self, period_s: float) -> None:
        """Returns once the last checkpoint is stored, or its loss has been reported."""
        try:
            await self._keep(period_s)
            if not (self._final and await self._store(self._final)):
                self._lose(self._cause)
        except Conflict:
            self._lose("another node has taken the zone")
        except asyncio.CancelledError:
            self._lose(self._no_answer("before this node stopped"))
            raise

    async def _keep(self, period_s: float) -> None:
        # Zones that opened together should not all be copied between the same two ticks.
        periodic_s = time.monotonic() + period_s * random.uniform(0.5, 1)
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(periodic_s - time.monotonic()):
                    await self._due.wait()
            if self.sealed:
                return
            asked, revision = self._due.is_set(), self.zone.sleep_revision()
            self._due.clear()
            began_s, cpu_s = time.monotonic(), time.thread_time()
            if periodic := began_s >= periodic_s:
                periodic_s = began_s + period_s
            if not asked and self._is_stored(revision):
                self.stored_s = began_s
                continue
            taken = self._take(copying=periodic)
            next_s = began_s + (time.thread_time() - cpu_s) / COPYING_SHARE_MAX
            if taken and await self._store(taken):
                self._stored_revision, self._written_s = revision, began_s
            else:
                self._stored_revision = None
                periodic_s = min(periodic_s, time.monotonic() + FAILED_RETRY_S)
            await asyncio.sleep(next_s - time.monotonic())

    def _is_stored(self, revision: int | None) -> bool:
        clock_is_due = (
            self.zone.is_waiting and time.monotonic() > self._written_s + WAITING_PERIOD_S
        )
        return revision is not None and revision == self._stored_revision and not clock_is_due

    def _take(self, *, copying: bool) -> _Taken | None:
        zone = self.zone
        try:
            checkpoint = Checkpoint.of(zone, self._ledger.stays(zone.name), final=self.sealed)
            return _Taken(checkpoint, self._next_copies() if copying else {}, time.monotonic())
        except Exception as error:  # a saved part may be anyone's code
            self._fail(f"the zone could not be copied: {error!r}")
            return None

    def _next_copies(self) -> dict[str, Character]:
        zone, turn = self.zone, self._uncopied or list(self.zone.players)
        count = self._writer.store.copies_per_checkpoint
        self._uncopied = turn[count:]
        players = [zone.players.get(actor) for actor in turn[:count]]
        return {
            player.name: zone.character_of(player)
            for player in players
            if player and player.actor in zone.world and not player.character.guest
        }

    async def _store(self, taken: _Taken) -> bool:
        """Raises Conflict."""
        overdue = asyncio.get_running_loop().call_later(
            OVERDUE_S, lambda: self._fail(self._no_answer(f"within {OVERDUE_S} s"))
        )
        try:
            packed = await asyncio.to_thread(taken.checkpoint.pack)
            await self.before_storing()
            await self._writer.write(packed)
        except (ValueError, InputError) as error:
            self._fail(str(error))
            return False
        finally:
            overdue.cancel()
        self.failing, self.stored_s, self.stored_bytes = False, taken.at_s, len(packed)
        self._losses.mended(_WHAT, self.zone.name)
        self._ledger.release(self.zone.name, taken.checkpoint.stays)
        self.on_stored(taken.checkpoint.parts)
        for stay in taken.checkpoint.stays if taken.copies else ():
            if stay.left is None and stay.name in taken.copies:
                self._ledger.copy(stay, taken.copies[stay.name])
        return True

    def _no_answer(self, when: str) -> str:
        writer = self._writer
        return f"{writer.store.name} did not store it {when} ({writer.trouble or 'no answer'})"

    def _fail(self, cause: str) -> None:
        self.failing, self._cause = True, cause
        self._losses.failing(_WHAT, cause, self.zone.name)

    def _lose(self, cause: str) -> None:
        age_s = time.monotonic() - self.stored_s
        self._losses.lost(_WHAT, f"up to {age_s:.1f} s of play is undone: {cause}", self.zone.name)
