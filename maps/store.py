"""The disk cache of compiled maps: one memory-mapped file of named arrays for each.

A file is written under a private name and renamed when whole, and never changed afterwards, so any
number of processes may build and share it. It ends with a table of its arrays and a checksum of
everything. A damaged or unwritable cache costs a compilation, never a wrong answer or a failure.
"""

import contextlib
import json
import mmap
import os
import re
import struct
import tempfile
import time
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..kernel.cache import cache_folder

CACHE_BYTES_MAX = 2 << 30
CACHE_FILES_MAX = 1_000
"""Beyond either of these, the maps used longest ago are deleted. The newest always stays."""

_ABANDONED_AFTER_SECONDS = 24 * 3600
_OWN_NAME = re.compile(r"[0-9a-f]{32}-.*\.(?:map|partial)")  # nothing else is ever deleted
_BLOCK_BYTES = 1 << 20
_ALIGNMENT = 64
_TRAILER = struct.Struct("<QQ")  # the size of the table; the checksum of all before the trailer

Array = NDArray[Any]
_mapped = weakref.WeakSet[mmap.mmap]()


@dataclass
class Store:
    """Named flat arrays and JSON facts. This one keeps them in memory."""

    arrays: dict[str, Array] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    def add(self, name: str, dtype: str, pieces: Iterable[Array]) -> Array:
        """Join pieces into a writable array."""
        flat = [np.asarray(piece, dtype).ravel() for piece in pieces]
        self.arrays[name] = np.concatenate([np.empty(0, dtype), *flat])
        return self.arrays[name]

    def zeros(self, name: str, dtype: str, count: int) -> Array:
        block = np.zeros(min(count, _BLOCK_BYTES), dtype)
        return self.add(name, dtype, (block[: count - at] for at in range(0, count, _BLOCK_BYTES)))


class _FileStore(Store):
    """A store that grows at the end of a file, so that a map need not fit in memory to be built.

    Every byte is written before it is mapped: a full disk is then an error, not a bus fault.
    """

    def __init__(self, file: BinaryIO) -> None:
        super().__init__()
        self._file = file
        self._table: dict[str, tuple[str, int, int]] = {}

    def add(self, name: str, dtype: str, pieces: Iterable[Array]) -> Array:
        self._file.write(bytes(_ALIGNMENT - self._file.tell() % _ALIGNMENT))
        offset = self._file.tell()
        for piece in pieces:
            self._file.write(np.asarray(piece, dtype).tobytes())
        self._file.flush()
        count = (self._file.tell() - offset) // np.dtype(dtype).itemsize
        self._table[name] = dtype, count, offset
        # From the array's own page on, or each would take the address space of all before it.
        start = (offset - 1) // mmap.ALLOCATIONGRANULARITY * mmap.ALLOCATIONGRANULARITY
        memory = mmap.mmap(self._file.fileno(), 0, offset=start)
        self.arrays[name] = np.frombuffer(memory, dtype, count, offset - start)
        return self.arrays[name]

    def finish(self, key: str) -> None:
        self.arrays.clear()
        table = json.dumps({"key": key, "arrays": self._table, "facts": self.facts}).encode()
        self._file.write(table)
        size = self._file.tell()
        self._file.write(_TRAILER.pack(len(table), _checksum(self._file, size)))
        self._file.flush()


def maps_folder() -> Path:
    """``TRUESTEP_MAP_CACHE``, or else a folder beside the compiled kernels."""
    return Path(os.environ.get("TRUESTEP_MAP_CACHE") or cache_folder() / "maps")


def cached(key: str, build: Callable[[Store], None]) -> Store:
    """The store kept under a key, read-only; ``build`` fills it if there is no sound one."""
    path = maps_folder() / f"{key}.map"
    with contextlib.suppress(OSError, ValueError), path.open("rb") as file:
        store = _read(file, key)
        with contextlib.suppress(OSError):
            os.utime(path)
        return store
    with contextlib.suppress(OSError):
        return _write(path, key, build)
    store = Store()
    build(store)
    return store


def release_pages() -> None:
    """Leave the pages that have been read to the system's cache, from which they come back."""
    if hasattr(mmap, "MADV_DONTNEED"):
        for memory in list(_mapped):
            memory.madvise(mmap.MADV_DONTNEED)


def _checksum(file: BinaryIO, size: int) -> int:
    """Read, rather than mapped, so that checking a large map leaves none of it resident."""
    state = xxhash.xxh3_64()
    file.seek(0)
    for at in range(0, size, _BLOCK_BYTES):
        state.update(file.read(min(_BLOCK_BYTES, size - at)))
    return state.intdigest()


def _read(file: BinaryIO, key: str) -> Store:
    size = file.seek(-_TRAILER.size, os.SEEK_END)
    table_size, checksum = _TRAILER.unpack(file.read(_TRAILER.size))
    if table_size > size or _checksum(file, size) != checksum:
        raise ValueError("damaged")
    memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    table = json.loads(memory[size - table_size : size])
    if table["key"] != key:
        raise ValueError("another map's file")
    _mapped.add(memory)
    arrays = {name: np.frombuffer(memory, *place) for name, place in table["arrays"].items()}
    return Store(arrays, table["facts"])


def _write(path: Path, key: str, build: Callable[[Store], None]) -> Store:
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, partial = tempfile.mkstemp(".partial", f"{key}.", dir=path.parent)
    try:
        with open(handle, "w+b") as file:
            growing = _FileStore(file)
            build(growing)
            growing.finish(key)
        os.chmod(partial, 0o644)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)
    _prune(path)
    with path.open("rb") as finished:
        return _read(finished, key)


def _prune(newest: Path) -> None:
    """Deleting a file does not disturb a process that has it mapped."""
    files = []
    for path in newest.parent.iterdir():
        with contextlib.suppress(OSError):
            status = path.stat()
            if not _OWN_NAME.fullmatch(path.name):
                continue
            if path.suffix == ".map":
                files.append((status.st_mtime, status.st_size, path))
            elif (
                path.suffix == ".partial"
                and time.time() - status.st_mtime > _ABANDONED_AFTER_SECONDS
            ):
                path.unlink()
    total = 0
    for count, (_, size, path) in enumerate(sorted(files, reverse=True), 1):
        total += size
        if (total > CACHE_BYTES_MAX or count > CACHE_FILES_MAX) and path != newest:
            with contextlib.suppress(OSError):
                path.unlink()
