"""Which files make a map, and their digest.

A map's sources are files under standard names that say nothing of where they were found:
``client/setting.txt``, ``client/002003/height.raw``, ``server/server_attr``, ``models/ID.mdatr``.
The compiled map is a function of these alone, so their digest identifies it.
"""

import contextlib
import os
import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xxhash

from ..errors import InputError
from ..kernel.cache import source_digest
from .formats.assets import AssetIndex
from .formats.client_files import GRID_BYTES_MAX, chunk_folders, chunk_name, read_parent_name
from .formats.object_files import MODEL_BYTES_MAX, read_placements
from .formats.server_files import SERVER_ATTR_BYTES_MAX
from .formats.text import TEXT_BYTES_MAX, decode, find_file, list_folder, read_bytes, shown
from .oddities import Oddities
from .store import Store, cached

PARENTS_MAX = 8
"""A longer chain of ``ParentMapName`` is refused, and so is a circle."""
SOURCE_HEADER = struct.Struct("<HI")
"""In the stream that is digested and packed: the sizes of a name and of the content after it."""
SOURCE_NAME = re.compile(
    r"client/setting\.txt|client/[0-9]{6}/(?:height\.raw|attr\.atr|water\.wtr|areadata\.txt)"
    r"|server/(?:setting\.txt|town\.txt|server_attr)|models/[0-9]{1,10}\.mdatr"
)

_PARENT_SEARCH_LEVELS = 3
_SERVER_FILES = ("setting.txt", "town.txt", "server_attr")
_LINE_END = re.compile(r"\r+\n?")
_asset_indexes = ContextVar[dict[tuple[Path, ...], AssetIndex]]("asset_indexes")


@dataclass
class Sources:
    """A map's files by standard name, their folders, and what was odd in finding them."""

    files: dict[str, Path] = field(default_factory=dict)
    client_folder: Path | None = None
    server_folder: Path | None = None
    asset_folders: tuple[Path, ...] = ()
    oddities: Oddities = field(default_factory=Oddities)

    def stream(self) -> Iterator[bytes]:
        """Every source in order of name. Text is given as UTF-8 with plain line ends."""
        for name, path in sorted(self.files.items()):
            data = read_bytes(path, size_limit(name))
            if name.endswith(".txt"):
                data = _LINE_END.sub("\n", decode(data)).lstrip("\ufeff").encode()
            yield SOURCE_HEADER.pack(len(name), len(data)) + name.encode() + data

    def digest(self) -> str:
        state = xxhash.xxh3_128()
        for source in self.stream():
            state.update(source)
        return state.hexdigest()

    def require_digest(self, digest: str) -> None:
        """Refuse files that have changed, or what was made of them would be cached wrongly."""
        if self.digest() != digest:
            folder = self.client_folder or self.server_folder
            raise InputError(f"{folder}: the map's files changed while they were being read")

    def add_optional(self, name: str, path: Path) -> bool:
        """Add a file that the map can do without, unless it is too large or not a file at all."""
        if path.is_file() and os.access(path, os.R_OK) and path.stat().st_size <= size_limit(name):
            self.files[name] = path
            return True
        self.oddities.note("a file that is too large or cannot be read is ignored", str(path))
        return False


def size_limit(name: str) -> int:
    """The most bytes that a source of this name may have."""
    limits = {"txt": TEXT_BYTES_MAX, "mdatr": MODEL_BYTES_MAX, "": SERVER_ATTR_BYTES_MAX}
    return limits.get(name.partition(".")[2], GRID_BYTES_MAX)


@contextlib.contextmanager
def assets_listed_once() -> Iterator[None]:
    """Maps that are loaded inside this block list their asset trees once between them."""
    token = _asset_indexes.set({})
    try:
        yield
    finally:
        _asset_indexes.reset(token)


def find_sources(folder: Path, assets: Sequence[Path], server: Path | None) -> Sources:
    """List the sources of a client or server folder, and of a server folder to go with it."""
    sources = Sources()
    folder = _map_folder(folder)
    files = list_folder(folder)
    if "server_attr" in files and not _has_heights(folder):
        if server is not None:
            raise InputError(f"{folder}: is a server folder, so it cannot take another")
        server = folder
    else:
        sources.client_folder = _follow_parents(folder, sources.oddities)
        areas = _add_client(sources, sources.client_folder, assets)
        if trees := sources.asset_folders:
            indexes = _asset_indexes.get({})
            if trees not in indexes:
                indexes[trees] = AssetIndex(trees, sources.oddities)
            _add_objects(sources, areas, indexes[trees].noting_in(sources.oddities))
        if server is None:
            server = _own_server_side(sources, files)
    if server is not None:
        sources.server_folder = _map_folder(server, folder.resolve().name)
        files = list_folder(sources.server_folder)
        sources.files |= {f"server/{name}": files[name] for name in _SERVER_FILES if name in files}
    return sources


def _is_map(folder: Path) -> bool:
    names = list_folder(folder).keys() & {"setting.txt", "mapproperty.txt", "server_attr"}
    return bool(names or chunk_folders(folder))


def _has_heights(folder: Path) -> bool:
    """A server's folder may keep chunk folders too, with the cells that server_attr was made of."""
    return any("height.raw" in list_folder(chunk) for chunk in chunk_folders(folder).values())


def _map_folder(folder: Path, name: str = "") -> Path:
    """The folder itself, or else the map inside it that has the name, or is the only one."""
    if not folder.is_dir():
        raise InputError(f"{folder}: {'not a' if folder.exists() else 'no such'} map folder")
    if _is_map(folder):
        return folder
    inside = [path for path in list_folder(folder).values() if _is_map(path)]
    inside = [path for path in inside if path.name.lower() == name.lower()] or inside
    if len(inside) > 1:
        raise InputError(f"{folder}: holds {len(inside)} maps; name one, such as {inside[0]}")
    if not inside:
        raise InputError(f"{folder}: not a map: no setting.txt, server_attr or chunk folders")
    return inside[0]


def _follow_parents(folder: Path, oddities: Oddities) -> Path:
    for _ in range(PARENTS_MAX + 1):
        path = find_file(folder, "mapproperty.txt")
        try:
            name = read_parent_name(path) if path else None
        except InputError as error:
            oddities.note("an unusable file is ignored", str(error))
            return folder
        if name is None:
            return folder
        parent = _find_parent(folder, name)
        if parent is None:
            problem = f"{path}: ParentMapName {shown(name)} is not beside this map"
            if not chunk_folders(folder):
                raise InputError(problem)
            oddities.note("a map whose parent is missing uses its own chunks", problem)
        if parent is None or parent.samefile(folder):
            return folder
        folder = parent
    raise InputError(f"{path}: ParentMapName leads in a circle, or past {PARENTS_MAX} maps")


def _find_parent(folder: Path, name: str) -> Path | None:
    """A parent is named from the client's root, with or without a prefix such as ``season1/``."""
    for above in folder.resolve().parents[:_PARENT_SEARCH_LEVELS]:
        for relative in (name, re.split(r"[\\/]", name.rstrip("\\/"))[-1]):
            found = find_file(above, relative)
            if found and _is_map(found):
                return found
    return None


def _own_server_side(sources: Sources, files: dict[str, Path]) -> Path | None:
    """A client folder may carry its server side in a folder ``server``, or just a Town.txt."""
    if "server" in files and _is_map(files["server"]):
        return files["server"]
    if "town.txt" in files:
        sources.add_optional("server/town.txt", files["town.txt"])
    if "server_attr" in files:
        sources.oddities.note(
            "a server_attr among a client's files is not used; name a server folder to combine one"
        )
    return None


def _add_client(sources: Sources, folder: Path, assets: Sequence[Path]) -> dict[str, Path]:
    """Add a client's grids. Returns the files that place objects."""
    listed = list_folder(folder)
    if "setting.txt" in listed:
        sources.files["client/setting.txt"] = listed["setting.txt"]
    own_trees = [listed["assets"]] if "assets" in listed and listed["assets"].is_dir() else []
    sources.asset_folders = (*assets, *own_trees)
    areas = {}
    for position, path in chunk_folders(folder).items():
        files, prefix = list_folder(path), f"client/{chunk_name(*position)}/"
        for name in files.keys() & {"height.raw", "attr.atr"}:
            sources.files[prefix + name] = files[name]
        if "water.wtr" in files:
            sources.add_optional(prefix + "water.wtr", files["water.wtr"])
        if "areadata.txt" in files:
            areas[prefix + "areadata.txt"] = files["areadata.txt"]
    return areas


def _add_objects(sources: Sources, areas: dict[str, Path], index: AssetIndex) -> None:
    """Add the files that place objects, and the geometry of each kind of object that they place."""
    oddities = sources.oddities
    readable = {name: path for name, path in areas.items() if sources.add_optional(name, path)}
    census = _census(Sources(readable, sources.client_folder))
    for name in census["damaged"]:
        del sources.files[name]
    oddities.merge(census["oddities"])
    for property_id, count, first_file in census["placed"]:
        found = index.find_property(property_id)
        if found is None:
            example = f"{property_id} in {first_file}"
            oddities.note("an object with an unknown property id is left out", example, count)
        elif found.model and (geometry := index.find_geometry(found.model)):
            sources.add_optional(f"models/{property_id}.mdatr", geometry)
        elif found.model:
            oddities.note(
                "a building with no .mdatr has no floors or shapes", ascii(found.model), count
            )


def _census(areas: Sources) -> dict[str, Any]:
    """How often each id is placed, and where first. Cached: parsing takes most of a load."""
    digest = areas.digest()

    def count(store: Store) -> None:
        oddities, placed, damaged = Oddities(), Counter[int](), []
        first_files: dict[int, str] = {}
        for name, path in areas.files.items():
            short_name = name.removeprefix("client/")
            try:
                ids = [item.property_id for item in read_placements(path, oddities, short_name)]
                placed.update(ids)
                first_files = dict.fromkeys(ids, short_name) | first_files
            except InputError as error:
                problem = str(error).replace(str(path), short_name)
                oddities.note("a damaged areadata.txt places no objects", problem)
                damaged.append(name)
        areas.require_digest(digest)
        store.facts |= {
            "placed": [(key, placed[key], first_files[key]) for key in sorted(placed)],
            "damaged": damaged,
            "oddities": oddities.listing(),
        }

    return cached(f"{digest}-{source_digest(Path(__file__))}", count).facts
