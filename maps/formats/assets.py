"""Finding an object's geometry in asset trees: property id, then model path, then .mdatr file.

Nothing here depends on the order in which a file system lists a folder, or on letter case. Of
several trees the first wins; within one, the file whose path sorts last, as in the client.
"""

import copy
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ...errors import InputError
from ..oddities import Oddities
from .text import decode, parse_entries, tokenise

TREE_ENTRIES_MAX = 2_000_000
"""An asset tree with more files and folders than this is refused."""
PROPERTY_BYTES_MAX = 1 << 14
"""Only this much of a property file is read. Real ones hold a few hundred bytes."""

_PROPERTY_SUFFIXES = (".prb", ".prd", ".prt", ".pre", ".pra")
_PROPERTY_HEAD = re.compile(r"\s*YPRT\s+([0-9]{1,10})(?!\S)", re.IGNORECASE)
_MODEL_KEYS = {"building": "buildingfile", "dungeonblock": "dungeonblockfile"}
_PATH_ENCODINGS = ("cp949", "cp1250", "cp1252", "gbk")


@dataclass(frozen=True)
class Property:
    """What an id stands for. ``model`` is the path of its 3D model, and empty if it has none."""

    path: Path
    model: str


def check_asset_tree(tree: Path) -> None:
    if not tree.is_dir():
        raise InputError(f"{tree}: no such asset folder")


class AssetIndex:
    """The property and .mdatr files of some trees, listed once."""

    def __init__(self, trees: Sequence[Path], oddities: Oddities) -> None:
        self._oddities = oddities
        # For each id, its files and their text in each tree that has it, weakest first.
        self._properties: dict[int, dict[int, list[tuple[str, str]]]] = {}
        # For each file name, its files with the parts of their paths, weakest first.
        self._models: dict[str, list[tuple[list[str], str]]] = {}
        for rank, tree in reversed(list(enumerate(trees))):
            check_asset_tree(tree)
            for path in sorted(_asset_files(tree), key=lambda path: (path.lower(), path)):
                if path.lower().endswith(".mdatr"):
                    parts = _parts(path)
                    self._models.setdefault(parts[-1], []).append((parts, path))
                else:
                    self._add_property(rank, path)

    def noting_in(self, oddities: Oddities) -> Self:
        """The same index for another map, which has oddities of its own."""
        shared = copy.copy(self)
        shared._oddities = oddities
        return shared

    def _add_property(self, rank: int, path: str) -> None:
        try:
            handle = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            try:
                text = decode(os.read(handle, PROPERTY_BYTES_MAX))
            finally:
                os.close(handle)
        except OSError:
            text = ""
        if head := _PROPERTY_HEAD.match(text):
            self._properties.setdefault(int(head[1]), {}).setdefault(rank, []).append((path, text))
        else:
            self._oddities.note("a property file that is empty or damaged is ignored", path)

    def find_property(self, property_id: int) -> Property | None:
        trees = self._properties.get(property_id)
        if not trees:
            return None
        found = [Property(Path(path), _model_path(text)) for path, text in trees[min(trees)]]
        if len({tuple(_parts(item.model)) for item in found}) > 1:
            self._oddities.note(
                "property files with one id name different models, and the last by path is used",
                str(found[-1].path),
            )
        return found[-1]

    def find_geometry(self, model: str) -> Path | None:
        """The .mdatr file whose path ends with the model's, less its drive.

        A tree may also have been cut below ``ymir work``, so that folder's name is not required.
        """
        wanted = os.path.splitext(model.rpartition(":")[2])[0] + ".mdatr"
        for parts in map(_parts, _spellings(wanted)):
            for ending in (parts, parts[1:]) if parts[0] == "ymir work" else (parts,):
                for found, path in reversed(self._models.get(parts[-1], [])):
                    if found[-len(ending) :] == ending:
                        return Path(path)
        return None


def _asset_files(tree: Path) -> Iterator[str]:
    """Every property and .mdatr file under a folder. Links are followed, each folder once."""
    waiting, seen, entries = [os.path.abspath(tree)], set(), 0
    while waiting:
        folder = waiting.pop()
        try:
            status = os.stat(folder)
            if status.st_ino and (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as listing:
                found = list(listing)
            waiting += sorted(entry.path for entry in found if entry.is_dir())
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}") from None
        entries += len(found)
        if entries > TREE_ENTRIES_MAX:
            raise InputError(f"{tree}: more than the limit of {TREE_ENTRIES_MAX:,} files")
        for entry in found:
            if entry.name.lower().endswith((*_PROPERTY_SUFFIXES, ".mdatr")) and entry.is_file():
                yield entry.path


def _model_path(text: str) -> str:
    entries = parse_entries(tokenise(text))
    kind = "".join(entries.get("propertytype", [])[:1]).lower()
    return " ".join(entries.get(_MODEL_KEYS[kind], [])) if kind in _MODEL_KEYS else ""


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").lower().split("/") if part]


def _spellings(path: str) -> Iterator[str]:
    """A path as it was read, then as an unpacker may have turned its code page into file names."""
    yield path
    if not path.isascii() and max(path) <= "\xff":
        for encoding in ("utf-8", *_PATH_ENCODINGS):
            yield path.encode("latin-1").decode(encoding, "surrogateescape")
