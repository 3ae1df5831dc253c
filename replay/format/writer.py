"""Putting records on disk: one file, or a folder's rotating files.

A file always ends on a whole record unless the process dies in mid-write. After a failed write the
file is cut back, and blocks are dropped until a snapshot gets through and marks the gap.
"""

import contextlib
import errno
import itertools
import math
import os
import time
from pathlib import Path

import msgspec

from ...errors import InputError
from ...sim.rules import check_range
from .blocks import Block, Snapshot
from .codec import Predictor
from .framing import SIGNATURE, RecordKind, frame
from .header import Header
from .segments import next_segment, number_of, prune

_MEGABYTE = 1_000_000


class RecordSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a recording is kept. Rotation and retention apply to a folder, zone by zone."""

    embed_map: bool = False
    """Put the map's files in each recording, so that it replays anywhere."""
    snapshot_seconds: float = 10
    """Between snapshots. A seek simulates at most this much."""
    rotate_minutes: float = 60
    """How much play one file holds before the next begins."""
    rotate_mb: float = 256
    """A new file begins at the first snapshot past either of these."""
    keep_mb: float = 10_000
    """How much of the disk one zone's files may take."""
    keep_hours: float = 0
    """The oldest files are deleted past either of these; 0 is no limit. Two always stay."""

    def __post_init__(self) -> None:
        check_range("snapshot_seconds", self.snapshot_seconds, 0.1, 600)
        check_range("rotate_minutes", self.rotate_minutes, 0.001, 1_000_000)
        check_range("rotate_mb", self.rotate_mb, 0.001, 1_000_000)
        check_range("keep_mb", self.keep_mb, 0, 10**9)
        check_range("keep_hours", self.keep_hours, 0, 1_000_000)


def sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # not every platform can open a folder
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


class FileWriter:
    """One new recording, begun with its header and first snapshot or not at all."""

    def __init__(self, path: Path, header: Header, packed_map: bytes, first: Snapshot) -> None:
        self.path, self.header = path, header
        self.first_tick = self.tick = first.tick
        self.size = 0
        self._utc_ms = first.utc_ms
        self._predictor: Predictor | None = None
        self.new_entries = [path]
        """Their folders are synced with the first ``sync``, which no tick waits for."""
        try:
            self._file = path.open("xb", buffering=0)
        except FileExistsError:
            raise InputError(
                f"{path}: exists already, and a recording is never overwritten;"
                " choose another name, or a folder"
            ) from None
        try:
            self._write(SIGNATURE + self._frame(RecordKind.HEADER, msgspec.json.encode(header)))
            if packed_map:
                self._write(self._frame(RecordKind.MAP, packed_map))
            self.add(first)
        except BaseException:
            self._file.close()
            path.unlink(missing_ok=True)
            raise

    def _frame(self, kind: RecordKind, payload: bytes = b"") -> bytes:
        return frame(kind, self.tick, self._utc_ms, payload)

    def _check_whole(self) -> os.stat_result:
        """A write would fill the gap with zeros, and so hide it."""
        status = os.fstat(self._file.fileno())
        if status.st_size < self.size:
            raise OSError(errno.EIO, "the file has been cut short", str(self.path))
        return status

    def _write(self, data: bytes) -> None:
        self._check_whole()
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self._file.seek(self.size)
            self._file.truncate()
            error.filename = str(self.path)
            raise
        self.size += len(data)

    def add(self, record: Snapshot | Block) -> bool:
        """Append a record. Returns false, writing nothing, for a block that follows lost ticks."""
        predictor, self._predictor = self._predictor, None  # unusable unless the write succeeds
        if isinstance(record, Snapshot):
            follows = record.tick == self.tick and not record.after_gap
            kind = RecordKind.SNAPSHOT if follows else RecordKind.RESTART
            payload, predictor = record.encode(), Predictor()
        elif predictor is not None and record.follows == self.tick:
            kind, payload = RecordKind.BLOCK, record.encode(predictor)
        else:
            return False
        self._write(frame(kind, record.tick, record.utc_ms, payload))
        self.tick, self._utc_ms, self._predictor = record.tick, record.utc_ms, predictor
        return True

    def sync(self) -> None:
        os.fsync(self._file.fileno())
        while self.new_entries:
            sync_folder(self.new_entries.pop().parent)
        if not self._check_whole().st_nlink:
            raise OSError(errno.ENOENT, "the file has been deleted")

    def is_in_place(self) -> bool:
        """Whether its path still leads to the file that is being written, and to all of it."""
        try:
            return os.path.samestat(self._check_whole(), self.path.stat())
        except OSError:
            return False

    def close(self) -> None:
        """Mark the file as complete."""
        with self._file:
            self._write(self._frame(RecordKind.END))
            self.sync()


class FolderWriter:
    """One zone's files in a folder. Each begins with the snapshot on which the last one ends.

    If a file is taken away, the next snapshot begins another, and makes the folder if need be.
    """

    def __init__(
        self,
        folder: Path,
        header: Header,
        packed_map: bytes,
        first: Snapshot,
        settings: RecordSettings,
    ) -> None:
        self._folder, self._packed_map, self._settings = folder, packed_map, settings
        self._rotate_ticks = settings.rotate_minutes * 60 * header.rules["tick_hz"]
        self._number = 0
        self._begin(header, first)
        self._opening_bytes = self._file.size
        self._usable = self._number if first.game.known else 0
        """The number of the last file from which the zone could be recovered."""
        self._home_since = 0
        """The number of the first file written after one was taken away."""
        self._pruned_for: tuple[int, float] | None = None

    @property
    def path(self) -> Path:
        return self._file.path

    @property
    def size(self) -> int:
        return self._file.size

    def _begin(self, header: Header, first: Snapshot) -> None:
        upward = self._folder, *self._folder.parents
        made = list(itertools.takewhile(lambda folder: not folder.exists(), upward))
        self._folder.mkdir(parents=True, exist_ok=True)
        path = next_segment(self._folder, header.zone, self._number)
        self._file = FileWriter(path, header, self._packed_map, first)
        self._file.new_entries += made
        self._number = number_of(path)

    def prune(self, keep_from: float) -> None:
        """Apply retention, if a file has been begun or set free since the last time."""
        settings, keep_from = self._settings, min(keep_from, self._usable)
        if self._pruned_for == (self._number, keep_from):
            return
        if keep_from < self._home_since or not self._file.is_in_place():
            return  # another folder may have been put here, with files that it needs
        self._pruned_for = self._number, keep_from
        keep_bytes = settings.keep_mb * _MEGABYTE or math.inf
        oldest_time = time.time() - settings.keep_hours * 3600 if settings.keep_hours else 0
        prune(self._folder, self._file.header.zone, keep_bytes, oldest_time, keep_from)

    def _is_full(self, tick: int) -> bool:
        return (
            tick - self._file.first_tick >= self._rotate_ticks
            or self._file.size - self._opening_bytes >= self._settings.rotate_mb * _MEGABYTE
        )

    def add(self, record: Snapshot | Block, *, last: bool = False) -> bool:
        if isinstance(record, Snapshot) and (
            (self._is_full(record.tick) and not last) or not self._file.is_in_place()
        ):
            self._rotate(record)
        elif not self._file.add(record):
            return False
        if record.game is not None and record.game.known:
            self._usable = self._number
        return True

    def _rotate(self, snapshot: Snapshot) -> None:
        old, in_place = self._file, self._file.is_in_place()
        # The new file exists before the old one ends, so that a follower always finds it.
        self._begin(msgspec.structs.replace(old.header, part=old.header.part + 1), snapshot)
        if in_place:
            with contextlib.closing(old):
                old.add(snapshot)
        else:
            self._home_since = self._number
            with contextlib.suppress(OSError):
                old.close()

    def sync(self) -> None:
        self._file.sync()
        if not self._file.is_in_place():
            raise OSError(errno.ENOENT, "the file has been moved or replaced")

    def close(self) -> None:
        self._file.close()
