"""Reading a recording, whole or not, in memory that does not depend on its length.

Opening reads only the records' heads, to list the snapshots. Payloads are checked as they are read.
"""

import bisect
import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from ...errors import InputError
from ...limits import LimitError, within_memory
from ...maps import GameMap, load_packed_map
from ...sim import Rules
from .blocks import Block, Snapshot
from .codec import Predictor
from .framing import HEAD_BYTES, HEADER, MARKER, PAYLOAD, SIGNATURE, Head, RecordKind, parse_head
from .header import FORMAT_VERSION, READABLE_FORMATS, Header, parse_rules

_SEARCH_BYTES = 1 << 20
_SNAPSHOTS = (RecordKind.SNAPSHOT, RecordKind.RESTART)


class CutShortError(InputError):
    """A file ends before its header does, as when its writer has only just begun."""


@dataclass(frozen=True)
class Damage:
    """Bytes that are present but wrong. Nothing can be replayed from here to the next snapshot."""

    offset: int
    cause: str

    def __str__(self) -> str:
        return f"corrupt at byte {self.offset:,}: {self.cause}"


class Mark(NamedTuple):
    """Where a snapshot lies."""

    tick: int
    utc_ms: int
    offset: int


class Recording:
    """An open file. Raises InputError if it is no recording, or its header cannot be read.

    Attributes:
        raw_header: the header as plain values, readable whatever the format version.
        marks: the snapshots, in order.
        first_tick, first_utc_ms: of the opening snapshot. The recorded ticks follow it.
        last_tick, last_utc_ms: of the last whole record.
        complete: whether the writer closed the file.
        truncated: whether it was cut short or is still growing. A damaged end is neither.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.marks: list[Mark] = []
        self.last_tick = self.last_utc_ms = 0
        self.complete = self.truncated = False
        self._map_offset: int | None = None
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{self.path}: is not a file")
        self._file = self.path.open("rb", buffering=0)
        try:
            self.raw_header, self._body = self._read_header()
            self.first_tick, self.first_utc_ms = self.last_tick, self.last_utc_ms
            self._scanned = self._body
            self.refresh()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Close the file. A ``with`` block does this at its end."""
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: object, _traceback: object) -> None:
        self.close()
        if isinstance(error, MemoryError):
            with within_memory(self.path):
                raise error

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Put the file's name on any InputError raised within."""
        with within_memory(self.path):
            try:
                yield
            except InputError as error:
                raise type(error)(f"{self.path}: {error}") from None

    @property
    def size(self) -> int:
        """The file's length in bytes now, which grows while a server writes to it."""
        return os.fstat(self._file.fileno()).st_size

    @property
    def embeds_map(self) -> bool:
        return self._map_offset is not None

    @property
    def header(self) -> Header:
        """Raises InputError if the format version is unknown."""
        version = self.raw_header.get("format")
        with self.blamed():
            if version not in READABLE_FORMATS:
                raise InputError(
                    f"has format version {version}, and this Truestep reads {FORMAT_VERSION}"
                )
            try:
                return msgspec.convert(self.raw_header, Header)
            except msgspec.ValidationError as error:
                raise InputError(f"its header cannot be used: {error}") from None

    @property
    def rules(self) -> Rules:
        """Raises InputError if they come from a later Truestep."""
        settings = self.header.rules
        with self.blamed():
            return parse_rules(settings)

    def packed_map(self) -> bytes:
        """The embedded map; empty if there is none."""
        if self._map_offset is None:
            return b""
        head = parse_head(self._bytes(self._map_offset, HEAD_BYTES))
        try:
            assert head is not None
            return self._payload(self._map_offset, head)
        except LimitError:
            raise
        except ValueError:
            raise InputError("its embedded map is corrupt; give the map with --map") from None

    def load_map(self, folder: Path | None = None, assets: Sequence[Path] = ()) -> GameMap:
        """The map in ``folder``, or else the embedded one, or else the one that the header names.

        Raises InputError unless it is the map that was recorded on.
        """
        origin, _ = self.header.map, self.rules  # versions are refused before a map is loaded
        with self.blamed():
            if folder is None and self.embeds_map:
                game_map = load_packed_map(self.packed_map())
            else:
                game_map = origin.find(folder, assets)
        self.check_map(game_map)
        return game_map

    def check_map(self, game_map: GameMap) -> None:
        origin = self.header.map
        with self.blamed():
            origin.check(game_map)

    def refresh(self) -> None:
        """Take in the records that have been added since the file was opened."""
        self.truncated = not self.complete
        for offset, head in self._heads(self._scanned):
            self.truncated = head is not None and head.kind != RecordKind.END
            if head is None:
                continue
            if head.kind in _SNAPSHOTS:
                self.marks.append(Mark(head.tick, head.utc_ms, offset))
            elif head.kind == RecordKind.MAP:
                self._map_offset = offset
            self.complete = head.kind == RecordKind.END
            self.last_tick, self.last_utc_ms = head.tick, head.utc_ms
            self._scanned = offset + HEAD_BYTES + head.size

    def mark_before(self, tick: int) -> Mark | None:
        """The last snapshot at or before a tick."""
        after = bisect.bisect_right(self.marks, tick, key=lambda mark: mark.tick)
        return self.marks[after - 1] if after else None

    def tick_at(self, utc_ms: int) -> int:
        """The last tick taken by a time; before the file begins, its ``first_tick``."""
        tick_hz = self.rules.tick_hz
        earlier = [mark for mark in self.marks if mark.utc_ms <= utc_ms]
        if not earlier:
            return self.first_tick
        tick = earlier[-1].tick
        for _, head in self._heads(earlier[-1].offset):
            if head is not None and head.utc_ms > utc_ms:
                return max(tick, head.tick + (utc_ms - head.utc_ms) * tick_hz // 1000)
            tick = head.tick if head else tick
        return tick

    def records(self, start: Mark | None = None) -> "Cursor":
        """The snapshots, blocks and damage from a snapshot on; by default from the beginning."""
        _ = self.header  # an unknown format is refused, not reported as damage
        return Cursor(self, start.offset if start else self._body)

    def _bytes(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def _payload(self, offset: int, head: Head) -> bytes:
        PAYLOAD.check(f"a record of {head.size:,} bytes", head.size)
        payload = self._bytes(offset + HEAD_BYTES, head.size)
        if not head.matches(payload):
            raise ValueError("a record fails its checksum")
        return payload

    def _read_header(self) -> tuple[dict[str, Any], int]:
        start = len(SIGNATURE)
        opening = self._bytes(0, start + HEAD_BYTES)
        if not SIGNATURE.startswith(opening[:start]):
            raise InputError(f"{self.path}: is not a Truestep recording")
        head = parse_head(opening[start:])
        end = start + HEAD_BYTES + (head.size if head else 0)
        if self.size < end:
            cause = "cut short within its header" if opening else "empty"
            raise CutShortError(f"{self.path}: is {cause}")
        HEADER.check(f"{self.path}: its header", head.size if head else 0)
        with contextlib.suppress(ValueError, msgspec.DecodeError, RecursionError):
            if head is not None and head.kind == RecordKind.HEADER:
                self.last_tick, self.last_utc_ms = head.tick, head.utc_ms
                return msgspec.json.decode(self._payload(start, head), type=dict[str, Any]), end
        raise InputError(f"{self.path}: its header is corrupt")

    def _heads(self, offset: int) -> Iterator[tuple[int, Head | None]]:
        """Each whole record's offset and head, which is None where it is damaged."""
        size = self.size
        while offset + HEAD_BYTES <= size:
            head = parse_head(self._bytes(offset, HEAD_BYTES))
            if head is None:
                if self._is_zero_from(offset, size):
                    return
                yield offset, None
                offset = self._next_head(offset + 1, size)
            elif offset + HEAD_BYTES + head.size <= size:
                yield offset, head
                offset += HEAD_BYTES + head.size
            else:
                return

    def _is_zero_from(self, offset: int, size: int) -> bool:
        """A power cut can leave a file longer than what reached the disk; the rest is zeros."""
        pieces = (self._bytes(at, _SEARCH_BYTES) for at in range(offset, size, _SEARCH_BYTES))
        return not any(piece.strip(b"\0") for piece in pieces)

    def _next_head(self, offset: int, size: int) -> int:
        for start in range(offset, size, _SEARCH_BYTES):
            piece, at = self._bytes(start, _SEARCH_BYTES + HEAD_BYTES), -1
            while (at := piece.find(MARKER, at + 1)) >= 0:
                if parse_head(piece[at : at + HEAD_BYTES]):
                    return start + at
        return size


class Cursor:
    """A place in a recording. Iterating stops at the file's present end, and can go on later.

    A record that is past a limit raises LimitError, since its checksums rule out an accident.
    """

    def __init__(self, recording: Recording, offset: int) -> None:
        self._recording, self._offset = recording, offset
        self._predictor: Predictor | None = None
        self._tick: int | None = None
        self._damaged = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Snapshot | Block | Damage:
        for offset, head in self._recording._heads(self._offset):
            if head is not None:
                self._offset = offset + HEAD_BYTES + head.size
            try:
                with self._recording.blamed():
                    record = self._decode(offset, head)
            except LimitError:
                raise
            except ValueError as error:
                self._tick = self._predictor = None
                if not self._damaged:
                    self._damaged = True
                    return Damage(offset, str(error))
            else:
                if record is not None:
                    self._tick, self._damaged = record.tick, False
                    return record
        raise StopIteration

    def _decode(self, offset: int, head: Head | None) -> Snapshot | Block | None:
        if head is None:
            raise ValueError("a record's head fails its checksum")
        payload = self._recording._payload(offset, head)
        record: Snapshot | Block | None = None
        follows = head.tick
        if head.kind in _SNAPSHOTS:
            record, self._predictor = Snapshot.decode(head, payload), Predictor()
        elif head.kind == RecordKind.BLOCK:
            if self._predictor is None:
                raise ValueError("ticks come with no snapshot before them")
            record = Block.decode(head, payload, self._predictor)
            follows = record.follows
        if head.kind != RecordKind.RESTART and self._tick not in (None, follows):
            raise ValueError(f"a record that follows tick {follows} comes after tick {self._tick}")
        return record
