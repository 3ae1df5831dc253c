"""Recording a world as it runs.

The tick's thread only hashes and copies. Encoding, compression, writing and syncing happen on a
thread of their own, behind a bounded queue. Once a recorder exists, no failure of it stops play.
"""

import collections
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from ..errors import InputError
from ..maps import GameMap
from ..sim import Tick, World
from .format.blocks import (
    GAME_PART,
    Block,
    GameState,
    Note,
    Parts,
    Point,
    RecordedTick,
    Snapshot,
    digest_of,
)
from .format.codec import compile_encoder
from .format.header import Header
from .format.writer import FileWriter, FolderWriter, RecordSettings

BLOCK_MS = 400
"""Ticks go to disk this often, which with the write itself bounds what a crash loses."""
QUEUE_BYTES_MAX = 256 << 20
"""Past this the disk is too slow: ticks are dropped, until the next snapshot that fits."""
NOTES_PER_BLOCK_MAX = 10_000
NOTE_BYTES_MAX = 4_096
"""Notes past either limit are dropped, and counted in ``lost_notes``."""
WAIT_SECONDS_MAX = 30
"""How long ``flush`` and ``close`` wait for a disk that hangs, before they report it."""
SLEEP_BLOCK_MS = 30_000
"""A sleep is written in pieces this long, which shows a follower that the server is alive."""
RETRY_MS = 1_000
"""While points cannot be made, a snapshot is tried this often."""

_log = logging.getLogger(__name__)


def _utc_ms() -> int:
    return time.time_ns() // 1_000_000


class _Wanted(NamedTuple):
    """A place in the queue, at which to sync and to make a point."""

    answer: "Future[Point]"
    tick: int
    utc_ms: int
    hash: int
    parts: Parts

    def size(self) -> int:
        return sum(map(len, self.parts.values()))


class Recorder:
    """Records a world from its present state on. Call ``record`` after every step.

    ``path`` is a new file, or a folder: one that exists, or a string that ends in a slash. Raises
    InputError or OSError if the recording cannot be begun.

    ``parts`` give, by name, what belongs with the world; ``game_state`` is the part ``game``. They
    are called inside ``record``, every ``BLOCK_MS``, and each that has changed is written in the
    same record as the ticks that it belongs to. ``utc_ms`` is the clock for times of day.

    With ``by_points`` the caller ends the blocks, by ``make_point``, and moves ``keep_from`` on.
    """

    def __init__(  # noqa: PLR0913
        self,
        path: str | Path,
        world: World,
        game_map: GameMap,
        *,
        zone: str = "main",
        settings: RecordSettings | None = None,
        game_state: Callable[[], bytes | None] | None = None,
        utc_ms: Callable[[], int] = _utc_ms,
        parts: Mapping[str, Callable[[], bytes | None]] | None = None,
        by_points: bool = False,
    ) -> None:
        settings = settings or RecordSettings()
        if not zone:
            raise InputError("a recorded zone needs a name")
        self.error: str | None = None
        """Why ticks are being lost at present; None while all is well."""
        self.parts_error: str | None = None
        """Why a saved part could not be had, the last time that they were asked for."""
        self.lost_notes = 0
        self.keep_from: float = 0 if by_points else math.inf
        """Retention spares the file with this number, and all later ones."""
        self.is_asleep: Callable[[], bool] = lambda: False
        """Whether the world has only slept since its last step. See ``record_sleep``."""
        self._world, self._utc_ms, self._by_points = world, utc_ms, by_points
        self._savers = {} if parts is None else parts
        self._game_saver = {GAME_PART: game_state} if game_state else {}
        self._block_ticks = max(1, BLOCK_MS * world.rules.tick_hz // 1000)
        self._snapshot_ticks = world.rules.ticks(settings.snapshot_seconds * 1000)
        rotate_ticks = world.rules.ticks(settings.rotate_minutes * 60_000)
        self._snapshot_age_max = max(self._snapshot_ticks, rotate_ticks)
        self._ticks: list[RecordedTick] = []
        self._notes: list[Note] = []
        self._parts: Parts | None = {}
        """As last asked for; None if they could not be had."""
        self._late = False
        self._tick = self._snapshot_tick = self._written_tick = world.tick
        self._lost_ticks = self._hash = self._steps = 0
        """``_steps`` is how many a seek would take from the last snapshot. A sleep is one."""
        self._block_tick = world.tick
        self._retry = self._dropping = False
        self._last_point: Future[Point] | None = None
        """Set once it is closed."""
        self._queue: collections.deque[Snapshot | Block | _Wanted] = collections.deque()
        self._queued_bytes = 0
        self._changed = threading.Condition()
        compile_encoder()
        self._ask_parts(late=False)
        self._writer = self._open(
            path, Header.describe(zone, world.rules, game_map), game_map, settings
        )
        self._attempt(self._prune)
        self._thread = threading.Thread(target=self._run, name=f"recorder-{zone}", daemon=True)
        self._thread.start()

    def _open(
        self, path: str | Path, header: Header, game_map: GameMap, settings: RecordSettings
    ) -> FileWriter | FolderWriter:
        packed_map = game_map.pack() if settings.embed_map else b""
        if os.path.isdir(path) or str(path).endswith(("/", os.sep)):
            return FolderWriter(Path(path), header, packed_map, self._snapshot(), settings)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return FileWriter(Path(path), header, packed_map, self._snapshot())

    @property
    def _closed(self) -> bool:
        return self._last_point is not None

    @property
    def path(self) -> Path:
        """The file being written."""
        return self._writer.path

    @property
    def lost_ticks(self) -> int:
        """How many ticks are missing from the gaps that have ended."""
        return self._lost_ticks

    def record(self, tick: Tick) -> None:
        """Take the tick that the world has just made, before anything else changes the world."""
        if self._closed:
            return
        if tick.number != self._tick + 1:
            raise ValueError(f"tick {tick.number} does not follow tick {self._tick}")
        self._tick = tick.number
        commands, verdicts = tick.commands.copy(), tick.verdicts.tobytes()
        ticks, self._hash = self._ticks, self._world.hash()
        ticks.append(RecordedTick(tick.number, tick.now_ms, commands, verdicts, self._hash))
        self._steps += 1
        if self._retry or self._is_snapshot_due:
            self._end_block()
            self._submit(self._snapshot())
        elif not self._by_points and (
            len(ticks) >= self._block_ticks or tick.now_ms - ticks[0].now_ms >= BLOCK_MS
        ):
            self._end_block()

    def record_sleep(self) -> None:
        """Take the ticks that the world has slept. Call it before the step that follows them."""
        world = self._world
        if self.is_asleep() and world.tick > self._tick:
            self._hash, ticks = world.hash(), world.tick - self._tick
            self._ticks.append(RecordedTick.of_sleep(world.tick, world.now_ms, ticks, self._hash))
            self._tick, self._steps = world.tick, self._steps + 1

    def tend_sleep(self) -> bool:
        """Call it every ``BLOCK_MS`` or so while the world sleeps. Returns whether it wrote."""
        if self._ticks and not self._by_points:
            self._end_block()
        elif self._world.tick - self._block_tick >= self._world.rules.ticks(SLEEP_BLOCK_MS):
            self.record_sleep()
            self._parts = None  # they may be large, and recovery has an earlier copy
            self._submit_block(GameState(known=False))
        else:
            return False
        return True

    @property
    def needs_step(self) -> bool:
        """Whether a sleeping world should wake, so that a snapshot can be taken."""
        return bool(self.error or self.parts_error) or self._is_snapshot_due

    @property
    def _is_snapshot_due(self) -> bool:
        """By steps, so that sleep costs none; but files are rotated on time all the same."""
        age_ticks = self._world.tick - self._snapshot_tick
        return self._steps >= self._snapshot_ticks or age_ticks >= self._snapshot_age_max

    def make_point(self) -> "Future[Point]":
        """Between ticks, end the block. The answer comes once all up to here is on disk.

        It is an InputError if the zone could not be recovered to here. Once the recorder is
        closed, this gives the point at which it ends.
        """
        if self._last_point is not None:
            return self._last_point
        retry_ticks = self._world.rules.ticks(RETRY_MS)
        self._retry = bool(self.error) and self._tick - self._snapshot_tick >= retry_ticks
        with self._changed:  # queued as one, so that they share a sync
            self._end_block()
            return self._want_point()

    def _want_point(self) -> "Future[Point]":
        answer: Future[Point] = Future()
        answer.set_running_or_notify_cancel()
        if self._parts is None:
            answer.set_exception(InputError(self.parts_error))
        elif not self._submit(_Wanted(answer, self._tick, self._utc_ms(), self._hash, self._parts)):
            answer.set_exception(InputError(self.error))
        return answer

    def note(self, kind: str, value: object) -> None:
        """Annotate the latest tick with plain data, such as why a client was dropped.

        A mapping with an ``actor`` or a ``name`` shows in that player's explanation.
        """
        encoded = msgspec.msgpack.encode(value, enc_hook=str)
        if len(self._notes) < NOTES_PER_BLOCK_MAX and len(encoded) <= NOTE_BYTES_MAX:
            self._notes.append(Note(self._tick, kind, msgspec.Raw(encoded)))
        else:
            self.lost_notes += 1

    def flush(self) -> None:
        """Wait until every tick so far is written. Never call this from a live tick."""
        self._end_block(late=True)
        with self._changed:
            if not self._changed.wait_for(lambda: not self._queue, WAIT_SECONDS_MAX):
                self._fail(f"the disk has not answered for {WAIT_SECONDS_MAX} s")

    def close(self) -> None:
        """Write what is left and a last snapshot, and mark the file as complete."""
        if self._closed:
            return
        self._end_block(late=True)
        with self._changed:
            if (self.error or self._snapshot_tick != self._tick) and self._tick == self._world.tick:
                self._submit(self._snapshot())
            self._last_point = self._want_point()
            self._changed.notify_all()
        self._thread.join(WAIT_SECONDS_MAX)
        if self._thread.is_alive():
            self._fail(f"the disk has not answered for {WAIT_SECONDS_MAX} s")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _gather_parts(self) -> Parts | None:
        if self._tick != self._world.tick:
            self.parts_error = f"the world has gone on past tick {self._tick} unrecorded"
            return None
        parts = {}
        for name, save in {**self._savers, **self._game_saver}.items():
            try:
                if (data := save()) is not None:
                    parts[name] = bytes(data)
            except Exception as error:
                if self.parts_error is None:
                    _log.exception("the %s gave no state; recovery stops before this tick", name)
                self.parts_error = f"the saved part {name!r} raised {error!r}"
                return None
        self.parts_error = None
        return parts

    def _ask_parts(self, late: bool) -> GameState | None:
        """What has changed since they were last asked for, if anything has."""
        before, parts = self._parts, self._gather_parts()
        was_late, self._parts, self._late = self._late, parts, late and bool(parts)
        if parts is None:
            return None if before is None else GameState(known=False)
        if parts == before and self._late == was_late:
            return None
        before = before or {}
        changes = {n: parts.get(n) for n in before | parts if parts.get(n) != before.get(n)}
        return GameState(changes, late=self._late)

    def _snapshot(self) -> Snapshot:
        world, parts = self._world, self._parts
        self._snapshot_tick, self._hash, self._retry = world.tick, world.hash(), False
        self._steps = 0
        game = GameState({**(parts or {})}, known=parts is not None, late=self._late)
        return Snapshot(world.tick, self._utc_ms(), world.snapshot(), self._hash, game)

    def _end_block(self, late: bool = False) -> None:
        self.record_sleep()
        self._submit_block(self._ask_parts(late))

    def _submit_block(self, game: GameState | None) -> None:
        self._block_tick = self._tick
        if self._ticks or self._notes or game:
            self._submit(Block(self._tick, self._utc_ms(), self._ticks, self._notes, game))
            self._ticks, self._notes = [], []

    def _submit(self, item: Snapshot | Block | _Wanted) -> bool:
        """Once one item is dropped, so is all up to a snapshot, since each builds on the last."""
        with self._changed:
            full = self._queued_bytes > QUEUE_BYTES_MAX
            self._dropping = full or (self._dropping and not isinstance(item, Snapshot))
            if self._dropping:
                self._fail("the disk is too slow")
                return False
            self._queue.append(item)
            self._queued_bytes += item.size()
            self._changed.notify_all()
            return True

    def _fail(self, cause: str) -> None:
        if self.error is None:
            _log.error("recording to %s is interrupted, and play goes on: %s", self.path, cause)
        self.error = f"{self.path}: {cause}"

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closed)
                if not self._queue:
                    break
                item = self._queue[0]
            if isinstance(item, _Wanted):
                self._answer(item)
            else:
                self._attempt(self._write, item)
            self._attempt(self._prune)
            with self._changed:
                self._queued_bytes -= self._queue.popleft().size()
                self._changed.notify_all()
        self._attempt(self._writer.close)

    def _attempt(self, action: Callable[..., None], *arguments: object) -> None:
        try:
            action(*arguments)
        except Exception as error:  # whatever it is, this thread must go on draining the queue
            self._fail(getattr(error, "strerror", None) or repr(error))

    def _prune(self) -> None:
        if isinstance(self._writer, FolderWriter) and not self.error:
            self._writer.prune(self.keep_from)

    def _answer(self, wanted: _Wanted) -> None:
        writer = self._writer
        self._attempt(writer.sync)
        if error := self.error:
            wanted.answer.set_exception(InputError(error))
        else:
            digest = digest_of(wanted.hash, wanted.parts)
            point = Point(writer.path, writer.size, wanted.tick, wanted.utc_ms, digest)
            wanted.answer.set_result(point)

    def _write(self, record: Snapshot | Block) -> None:
        writer, waiting = self._writer, len(self._queue) - 1
        if isinstance(writer, FolderWriter):
            written = writer.add(record, last=self._closed and waiting <= 1)
        else:
            written = writer.add(record)
        if not written:
            self._fail(
                self.error.removeprefix(f"{self.path}: ") if self.error else "ticks were lost"
            )
            return
        if isinstance(record, Snapshot):
            self._lost_ticks += record.tick - self._written_tick
        self._written_tick = record.tick
        mends = self.error and isinstance(record, Snapshot)
        if mends or not waiting:
            writer.sync()
        if mends:
            _log.warning("recording to %s goes on from tick %d", self.path, record.tick)
            self.error = None
