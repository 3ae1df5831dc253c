"""Generated worlds that are kept in the cache folder. The demo world is the default one."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import xxhash

from ..errors import InputError
from ..kernel.cache import cache_folder
from .generator import DEFAULT_SEED, DEFAULT_SIZE, generate_world

DEMO_CONTENT_DIGEST = "bef5b3b5da303f94"
"""Recordings of the demo world verify only while its files stay exactly these."""
_SEEDED_NAME = re.compile(r"seed(-?[0-9]{1,20})-([0-9]{1,2})x([0-9]{1,2})")


def content_digest(files: Iterable[tuple[str, bytes]]) -> str:
    """A digest of relative file names and their contents, in any order."""
    digest = xxhash.xxh3_64()
    for name, content in sorted(files):
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()


def _is_intact(folder: Path) -> bool:
    paths = (path for path in folder.rglob("*") if path.is_file())
    files = ((path.relative_to(folder).as_posix(), path.read_bytes()) for path in paths)
    try:
        return content_digest(files) == DEMO_CONTENT_DIGEST
    except OSError:
        return False


def demo_world() -> Path:
    """The demo world's folder, generated on first use and again if its files have been changed.

    Any number of processes may call this at once.
    """
    folder = cache_folder() / "worlds" / DEMO_CONTENT_DIGEST / "demo"
    if folder.exists():
        if _is_intact(folder):
            return folder
        discarded = folder.with_name(f"damaged-{os.getpid()}")
        with contextlib.suppress(FileNotFoundError):  # another process has moved it already
            folder.rename(discarded)
        shutil.rmtree(discarded, ignore_errors=True)
    try:
        generate_world(folder)
    except InputError:
        if not _is_intact(folder):  # as it is if another process finished first
            raise
    return folder


def generated_world(seed: int, size: tuple[int, int]) -> Path:
    """The folder of any seed's world, which is generated on first use."""
    if (seed, size) == (DEFAULT_SEED, DEFAULT_SIZE):
        return demo_world()
    folder = cache_folder() / "worlds" / DEMO_CONTENT_DIGEST / f"seed{seed}-{size[0]}x{size[1]}"
    try:
        generate_world(folder, seed, size)
    except InputError:
        if not (folder / "setting.txt").exists():  # as it does if it was generated before
            raise
    return folder


def generated_world_named(name: str) -> Path:
    """The folder of the generated world whose map has this name; by default the demo world."""
    if not (match := _SEEDED_NAME.fullmatch(name)):
        return demo_world()
    seed, columns, rows = map(int, match.groups())
    return generated_world(seed, (columns, rows))
