"""Recording a world as it runs.

The tick's thread only hashes and copies. Encoding, compression, writing and syncing happen on a
thread of their own, behind a bounded queue. Once a recorder exists, no failure of it stops play.
"""

import collections
import logging
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import msgspec

from ..errors import InputError
from ..maps import GameMap
from ..sim import Tick, World
from .format.blocks import Block, GameState, Note, RecordedTick, Snapshot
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

_log = logging.getLogger(__name__)


def _utc_ms() -> int:
    return time.time_ns() // 1_000_000


class Recorder:
    """Records a world from its present state on. Call ``record`` after every step.

    ``path`` is a new file, or a folder: one that exists, or a string that ends in a slash. Raises
    InputError or OSError if the recording cannot be begun.

    ``game_state`` gives the game's own state. It is called inside ``record``, every ``BLOCK_MS``,
    and the result is written, if it has changed, in the same record as the ticks that it belongs
    to. ``utc_ms`` is the clock for times of day.
    """

    def __init__(
        self,
        path: str | Path,
        world: World,
        game_map: GameMap,
        *,
        zone: str = "main",
        settings: RecordSettings | None = None,
        game_state: Callable[[], bytes | None] | None = None,
        utc_ms: Callable[[], int] = _utc_ms,
    ) -> None:
        settings = settings or RecordSettings()
        if not zone:
            raise InputError("a recorded zone needs a name")
        self.error: str | None = None
        """Why ticks are being lost at present; None while all is well."""
        self.lost_notes = 0
        self._world, self._game_state, self._utc_ms = world, game_state, utc_ms
        self._block_ticks = max(1, BLOCK_MS * world.rules.tick_hz // 1000)
        self._snapshot_ticks = world.rules.ticks(settings.snapshot_seconds * 1000)
        self._ticks: list[RecordedTick] = []
        self._notes: list[Note] = []
        self._game = GameState()
        self._tick = self._snapshot_tick = self._written_tick = world.tick
        self._lost_ticks = 0
        self._closed = False
        self._queue: collections.deque[Snapshot | Block] = collections.deque()
        self._queued_bytes = 0
        self._changed = threading.Condition()
        compile_encoder()
        self._ask_game()
        self._writer = self._open(
            path, Header.describe(zone, world.rules, game_map), game_map, settings
        )
        self._thread = threading.Thread(target=self._run, name=f"recorder-{zone}", daemon=True)
        self._thread.start()

    def _open(
        self, path: str | Path, header: Header, game_map: GameMap, settings: RecordSettings
    ) -> FileWriter | FolderWriter:
        packed_map = game_map.pack() if settings.embed_map else b""
        if os.path.isdir(path) or str(path).endswith(("/", os.sep)):
            Path(path).mkdir(parents=True, exist_ok=True)
            return FolderWriter(Path(path), header, packed_map, self._snapshot(), settings)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return FileWriter(Path(path), header, packed_map, self._snapshot())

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
        ticks = self._ticks
        ticks.append(RecordedTick(tick.number, tick.now_ms, commands, verdicts, self._world.hash()))
        if tick.number - self._snapshot_tick >= self._snapshot_ticks:
            self._end_block()
            self._submit(self._snapshot())
        elif len(ticks) >= self._block_ticks or tick.now_ms - ticks[0].now_ms >= BLOCK_MS:
            self._end_block()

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
            if self._snapshot_tick != self._tick == self._world.tick:
                self._submit(self._snapshot())
            self._closed = True
            self._changed.notify_all()
        self._thread.join(WAIT_SECONDS_MAX)
        if self._thread.is_alive():
            self._fail(f"the disk has not answered for {WAIT_SECONDS_MAX} s")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _ask_game(self, late: bool = False) -> GameState | None:
        """The game's state, if it has changed since it was last asked for."""
        if self._game_state is None:
            return None
        try:
            data = self._game_state()
            game = GameState(None if data is None else bytes(data), late=late)
        except Exception:
            if self._game.known:
                _log.exception("the game did not give its state; recovery stops before this tick")
            game = GameState(known=False)
        changed, self._game = game != self._game, game
        return game if changed else None

    def _snapshot(self) -> Snapshot:
        world = self._world
        self._snapshot_tick = world.tick
        return Snapshot(world.tick, self._utc_ms(), world.snapshot(), world.hash(), self._game)

    def _end_block(self, late: bool = False) -> None:
        game = self._ask_game(late) if self._tick == self._world.tick else GameState(known=False)
        if self._ticks or self._notes or game:
            self._submit(Block(self._tick, self._utc_ms(), self._ticks, self._notes, game))
            self._ticks, self._notes = [], []

    def _submit(self, record: Snapshot | Block) -> None:
        with self._changed:
            if self._queued_bytes > QUEUE_BYTES_MAX:
                self._fail("the disk is too slow")
                return
            self._queue.append(record)
            self._queued_bytes += record.size()
            self._changed.notify_all()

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
                record = self._queue[0]
            self._attempt(self._write, record)
            with self._changed:
                self._queued_bytes -= self._queue.popleft().size()
                self._changed.notify_all()
        self._attempt(self._writer.close)

    def _attempt(self, action: Callable[..., None], *arguments: object) -> None:
        try:
            action(*arguments)
        except Exception as error:  # whatever it is, this thread must go on draining the queue
            self._fail(getattr(error, "strerror", None) or repr(error))

    def _write(self, record: Snapshot | Block) -> None:
        writer, alone = self._writer, len(self._queue) == 1
        if isinstance(writer, FolderWriter):
            written = writer.add(record, last=self._closed and alone)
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
        if alone:
            writer.sync()
        if self.error and isinstance(record, Snapshot):
            _log.warning("recording to %s goes on from tick %d", self.path, record.tick)
            self.error = None
