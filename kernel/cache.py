"""The disk cache of compiled kernels.

numba keys its cache by the defining file's time stamp, and so misses an edit to a callee in
another file. A stale kernel is a silent desync, so this cache is keyed by a digest of the kernel
and of all that it calls. A damaged or unwritable cache costs a compilation, never a failure.
"""

import contextlib
import functools
import os
import re
import tempfile
from pathlib import Path

import platformdirs
import xxhash

_CHECKSUM_BYTES = 8
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _chosen_folder() -> Path:
    return Path(os.environ.get("TRUESTEP_CACHE") or platformdirs.user_cache_dir("truestep"))


@functools.cache
def cache_folder() -> Path:
    """Where compiled kernels and maps are kept: ``TRUESTEP_CACHE``, or the user's cache folder.

    Where that cannot be written, a private temporary folder serves for this process.
    """
    folder = _chosen_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return Path(tempfile.mkdtemp(prefix="truestep-"))
    return folder if os.access(folder, os.W_OK) else Path(tempfile.mkdtemp(prefix="truestep-"))


@functools.cache
def _read_module(path: Path) -> tuple[bytes, tuple[Path, ...]]:
    """The digest of a source file, and the files that it imports by relative name."""
    source = path.read_bytes()
    imported: list[Path] = []
    for dots, module, names in _RELATIVE_IMPORT.findall(source.decode()):
        base = path.parents[len(dots) - 1].joinpath(*module.split("."))
        if base.is_dir():
            imported.append(base / "__init__.py")
            imported += [base / f"{name}.py" for name in re.findall(r"\w+", names)]
        else:
            imported.append(base.with_suffix(".py"))
    return xxhash.xxh3_64_digest(source), tuple(file for file in imported if file.is_file())


@functools.cache
def source_digest(path: Path) -> str:
    """A digest of a module and of all that it imports by relative name, to key its results."""
    digests: dict[Path, bytes] = {}
    waiting = [path]
    while waiting:
        file = waiting.pop()
        if file not in digests:
            digests[file], imported = _read_module(file)
            waiting += imported
    return xxhash.xxh3_64_hexdigest(b"".join(sorted(digests.values())))


def _paths(name: str) -> list[Path]:
    # They differ where the chosen one is read-only, as in a container, and may be filled already.
    return [top / "kernels" / name for top in dict.fromkeys((cache_folder(), _chosen_folder()))]


def holds(name: str) -> bool:
    """Whether anything is stored under a name. It may yet prove damaged."""
    return any(map(os.path.exists, _paths(name)))


def load(name: str) -> bytes | None:
    """The bytes stored under a name, if they are there and whole."""
    for path in _paths(name):
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if xxhash.xxh3_64_digest(content) == checksum:
                return content
    return None


def store(name: str, content: bytes) -> None:
    """Store bytes atomically, so that processes may share the cache."""
    path = cache_folder() / "kernels" / name
    partial = path.with_name(f"{name}.{os.getpid()}.partial")
    with contextlib.suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        partial.write_bytes(xxhash.xxh3_64_digest(content) + content)
        partial.replace(path)
