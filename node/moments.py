"""Moments: how one server saves, so that a crash brings everything back from the same instant.

Between two ticks, every zone ends a block of its recording. Once all of those are on disk, one
transaction writes each zone's point and the characters who had left by then. Recovery takes each
zone to that point and no further, so no zone is ahead of another, and no character of any zone.

A zone that has only slept since its committed point keeps it, and has just its tick moved on.
"""

import asyncio
import logging
import sqlite3
import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import InputError
from ..replay import Recorder
from ..replay.format.blocks import Point
from ..replay.format.segments import number_of
from ..replay.recorder import BLOCK_MS
from ..server import Zone
from ..server.logs import log
from ..server.storage.folder import MADE_AGAIN, Folder
from ..server.storage.sqlite import Saved, SqliteStore, ZoneRow
from .losses import Losses

UNCOMMITTED_MAX = 25
"""With this many moments taken and none committed, the disk counts as hung."""
IDLE_MOMENT_MS = 5_000
"""While every zone sleeps, their clocks are saved this often."""
_FAILURES = (InputError, OSError, sqlite3.Error)


class _Ending(NamedTuple):
    """One zone's share of a moment."""

    recorder: Recorder
    point: "Future[Point]"
    players: int
    revision: int | None = None
    """The zone's ``sleep_revision``."""

    def row(self) -> ZoneRow:
        """Raises InputError unless the point is on disk."""
        if not self.point.done():
            raise InputError(f"{self.recorder.path}: the disk has not answered")
        return ZoneRow(self.point.result(), players=self.players)


class _Moment(NamedTuple):
    zones: dict[str, _Ending]
    characters: list[Saved]
    sleepers: dict[str, int]
    """The tick of each other zone."""
    utc_ms: int
    ended: frozenset[str] = frozenset()
    """The zones whose rows are to go."""


@dataclass
class _Followed:
    zone: Zone
    recorder: Recorder
    first_tick: int
    committed: int | None = None
    """The ``sleep_revision`` of its row's point."""

    @property
    def has_ticked(self) -> bool:
        """Until then its world holds whoever recovery left out, so the earlier row must stand."""
        return self.zone.world.tick > self.first_tick

    def end(self) -> _Ending | None:
        """None if its row's point will do."""
        zone, revision = self.zone, self.zone.sleep_revision()
        if revision is not None and revision == self.committed and not self.recorder.error:
            return None
        return _Ending(self.recorder, self.recorder.make_point(), len(zone.players), revision)


class Moments:
    """Call ``take_if_due`` after each of the server's ticks, while ``commit_forever`` runs."""

    def __init__(self, folder: Folder, store: SqliteStore, losses: Losses) -> None:
        self._folder, self._store, self._losses = folder, store, losses
        self._open: dict[str, _Followed] = {}
        self._closed: dict[str, _Ending] = {}
        """Zones whose last point has yet to be committed."""
        self._ended: set[str] = set()
        self._latest = _Moment({}, [], {}, 0)
        self._taken = asyncio.Event()
        self._due_ms = self._idle_due_ms = self._uncommitted = 0
        self._failed = False

    @property
    def is_committing(self) -> bool:
        """Whether a moment has been taken that is neither committed nor known to have failed."""
        return self._uncommitted > 0 and not self._failed

    def follow(self, zone: Zone, recorder: Recorder, *, at_once: bool = False) -> None:
        """``at_once`` is for a new instance, which belongs in the same moment as its opening."""
        self._open[zone.name] = _Followed(zone, recorder, -1 if at_once else zone.world.tick)

    def zone_ended(self, name: str) -> None:
        """A closed zone is not to come back. Its row goes with the next moment."""
        self._closed.pop(name, None)
        self._ended.add(name)

    def zone_closed(self, zone: Zone, recorder: Recorder) -> None:
        """``recorder`` is closed, and holds the zone's last state if anything does."""
        if self._open.pop(zone.name).has_ticked:
            self._closed[zone.name] = _Ending(recorder, recorder.make_point(), len(zone.players))

    def row_of(self, zone: str) -> ZoneRow | None:
        """Where a zone that is not open left off. Raises InputError if that was never written."""
        return self._closed[zone].row() if zone in self._closed else self._store.zones.get(zone)

    def take_if_due(self, now_ms: int) -> None:
        if now_ms < self._due_ms:
            return
        self._due_ms = max(self._due_ms + BLOCK_MS, now_ms + BLOCK_MS // 2)
        moment = self._take()
        has_news = moment.zones or moment.characters or moment.ended
        if not (has_news or self._failed or now_ms >= self._idle_due_ms):
            return
        self._latest, self._idle_due_ms = moment, now_ms + IDLE_MOMENT_MS
        self._taken.set()
        self._uncommitted += 1
        if self._uncommitted > UNCOMMITTED_MAX and not self._failed:
            self._fail("the disk does not answer")

    def _take(self) -> _Moment:
        shares = {name: each.end() for name, each in self._open.items() if each.has_ticked}
        ended = {name: ending for name, ending in shares.items() if ending}
        sleepers = {name: self._open[name].zone.world.tick for name in shares if name not in ended}
        self._closed = {name: end for name, end in self._closed.items() if name not in ended}
        unsaved, utc_ms = list(self._store.unsaved.values()), time.time_ns() // 1_000_000
        return _Moment(self._closed | ended, unsaved, sleepers, utc_ms, frozenset(self._ended))

    async def commit_forever(self) -> None:
        """A moment holds all that is unsaved, so any that pass during a commit can be skipped."""
        while await self._taken.wait():
            self._taken.clear()
            moment = self._latest
            # The last first, so that most are done unawaited: each wait costs a wake of the loop.
            for ending in reversed(moment.zones.values()):
                if not ending.point.done():
                    await asyncio.gather(asyncio.wrap_future(ending.point), return_exceptions=True)
            writing = self._store.worker.submit(self._write, moment)
            await asyncio.gather(asyncio.wrap_future(writing), return_exceptions=True)
            self._conclude(moment, writing)

    def commit_last(self) -> None:
        """Once every zone is closed. It waits for the disk."""
        moment = self._take()
        self._conclude(moment, self._store.worker.submit(self._write, moment))

    def _write(self, moment: _Moment) -> None:
        """On the store's thread. The folder is looked after even if a zone's point has failed."""
        self._store.keep_in(self._folder)
        rows = {name: ending.row() for name, ending in moment.zones.items()}
        clocks = [(tick, moment.utc_ms, name) for name, tick in moment.sleepers.items()]
        self._store.write(moment.characters, rows, clocks=clocks, ended=moment.ended)

    def _conclude(self, moment: _Moment, writing: "Future[None]") -> None:
        try:
            writing.result()
        except _FAILURES as error:
            self._fail(str(error))
        else:
            self._committed(moment)
        if self._folder.take_notice():
            self._losses.lost("data folder", MADE_AGAIN, str(self._folder.path))
            self._distrust_points()

    def _committed(self, moment: _Moment) -> None:
        self._store.forget(moment.characters)
        self._ended -= moment.ended
        for name, ending in moment.zones.items():
            ending.recorder.keep_from = number_of(ending.point.result().path)
            if self._closed.get(name) is ending:
                del self._closed[name]
            elif (followed := self._open.get(name)) and followed.recorder is ending.recorder:
                followed.committed = ending.revision
        if self._failed:
            log(logging.WARNING, "saving_again", file=self._store.path)
        self._failed, self._uncommitted = False, 0
        self._losses.mended("play")

    def _fail(self, cause: str) -> None:
        if not self._failed:
            log(logging.ERROR, "save_failed", file=self._store.path, cause=cause)
        self._failed = True
        self._losses.failing("play", cause)
        for followed in self._open.values():  # the folder may by now be somebody else's
            followed.recorder.keep_from = 0
        self._distrust_points()

    def _distrust_points(self) -> None:
        """A sleeping zone's file may have gone, which its next point will show."""
        for followed in self._open.values():
            followed.committed = None
