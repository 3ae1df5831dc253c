"""A whole server's folder: finding its index, maps, groups, monster table and dungeon files.

Servers lay these out in different ways, so they are searched for, in any letter case. Where there
are several of a kind, one is chosen by a stated rule and the others are reported.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .formats.assets import check_asset_tree
from .formats.atlas import ListedMap, MapList, name_parts, read_index
from .formats.mob_files import Warp
from .formats.text import list_folder
from .game_map import GameMap
from .oddities import Oddities
from .sources import find_sources

SEARCH_DEPTH = 5
"""How many folders deep a server's files, and a client's maps, are looked for."""
SEARCH_FOLDERS_MAX = 50_000
"""A tree with more folders than this within that depth is refused."""

_ZONE_NAME_CHARACTERS_MAX = 36  # which leaves room for a map's number after it
_MAP_MARKS = frozenset({"setting.txt", "mapproperty.txt", "server_attr"})
_NOT_SEARCHED = frozenset({"monster", "quest", "log", "ymir work", "property"})


Parts = tuple[str, ...]
"""The lower-cased folders of a relative path."""


class WorldMap(NamedTuple):
    """A line of the index. ``server`` is None where the map is absent."""

    name: str
    """Its zone's: the folder's name, and then its number if an earlier line has that name."""
    number: int
    server: Path | None
    client: Path | None


@dataclass(frozen=True)
class WorldFiles:
    """What ``find_world`` found. None is "not there"."""

    index: Path
    maps: tuple[WorldMap, ...]
    table: Path | None
    motions: Path | None
    dungeons: Path | None
    assets: tuple[Path, ...]
    oddities: Oddities

    def require(self, listed: WorldMap) -> Path:
        """A map's server folder. Raises InputError if it is absent."""
        if listed.server is None:
            raise InputError(f"{self.index}: there is no folder for map {listed.number}")
        return listed.server

    def load(self, listed: WorldMap, *, keep_going: bool = False) -> GameMap:
        """One of the maps. Raises InputError if it is absent or cannot be read."""
        server = self.require(listed)
        if listed.client is None:
            sources = find_sources(server, (), None)
        else:
            sources = find_sources(listed.client, self.assets, server)
        return GameMap(listed.name, sources, keep_going)


def find_world(
    folder: Path,
    client_maps: Path | None = None,
    assets: Sequence[Path] = (),
    index: Path | None = None,
) -> WorldFiles:
    """Search a server's folder. Raises InputError if it has no index that lists a map."""
    for tree in assets:
        check_asset_tree(tree)
    oddities, found = Oddities(), defaultdict[str, list[Path]](list)
    for _, entries in _walk(folder):
        for name, path in entries.items():
            found[name].append(path)
    indexes = [index] if index else [path for path in found["index"] if _is_index(path)]
    index, listed = _choose_index(folder, indexes, oddities)
    if assets and client_maps is None:
        oddities.note("an assets folder is not used without clients' maps")
    return WorldFiles(
        index,
        tuple(_world_maps(index, listed, client_maps)),
        _choose_table(found["mob_proto.txt"], oddities),
        _data_folder(found["monster"]),
        _data_folder(found["dungeon"]),
        tuple(assets),
        oddities,
    )


def why_unfit(game_map: GameMap) -> str | None:
    """Why a map that has loaded is left out of its world, if it is."""
    if game_map.damage:
        return game_map.damage[0]
    if game_map.blocked(*game_map.spawn_cm):
        return "it has no free ground, so nobody could enter it; is its server_attr missing?"
    return None


class Landing(NamedTuple):
    """Where a warp ends. ``map`` is None if none holds its point; ``place``, if none is free."""

    map: GameMap | None
    place: tuple[int, int] | None


def landing_of(warp: Warp, origin: GameMap, maps: Iterable[GameMap]) -> Landing:
    """The free point nearest to a warp's, on the first map that holds it."""
    for game_map in maps if warp.is_global else [origin]:
        x, y = game_map.to_local(warp.x, warp.y) if warp.is_global else (warp.x, warp.y)
        if 0 <= x < game_map.terrain.width_cm and 0 <= y < game_map.terrain.height_cm:
            return Landing(game_map, game_map.nearest_free(x, y))
    return Landing(None, None)


def _walk(root: Path) -> Iterator[tuple[Path, dict[str, Path]]]:
    """Each folder once, with its entries, the shallowest first. It stops at a map's folder."""
    if not root.is_dir():
        raise InputError(f"{root}: {'not a' if root.exists() else 'no such'} folder")
    level, seen = [root], {root.resolve()}
    for _ in range(SEARCH_DEPTH + 1):
        below = []
        for folder in level:
            entries = list_folder(folder) if os.access(folder, os.R_OK | os.X_OK) else {}
            yield folder, entries
            if folder is not root and entries.keys() & _MAP_MARKS:
                continue
            for name, path in entries.items():
                wanted = name not in _NOT_SEARCHED and not name.startswith(".")
                if wanted and os.path.isdir(path) and (real := path.resolve()) not in seen:
                    seen.add(real)
                    below.append(path)
            if len(seen) > SEARCH_FOLDERS_MAX:
                raise InputError(f"{root}: more than the limit of {SEARCH_FOLDERS_MAX:,} folders")
        level = below


def _is_index(path: Path) -> bool:
    return path.is_file() and path.absolute().parent.name.lower() in ("map", "maps")


def _data_folder(paths: list[Path]) -> Path | None:
    return next((path for path in paths if path.parent.name.lower() == "data"), None)


def _choose_index(folder: Path, paths: list[Path], oddities: Oddities) -> tuple[Path, MapList]:
    """The one with the most maps present."""
    if not paths:
        raise InputError(
            f"{folder}: not a server's folder: it has no list of maps,"
            " such as locale/NAME/map/index or data/map/index"
        )
    lists = {path: read_index(path) for path in paths}
    chosen = max(paths, key=lambda path: sum(bool(entry.folder) for entry in lists[path].maps))
    listed = lists[chosen]
    if not any(entry.folder for entry in listed.maps):
        cause = f" ({listed.problems[0]})" if listed.problems else ""
        raise InputError(f"{chosen}: lists no map that is there{cause}")
    for path in paths:
        if path != chosen:
            oddities.note(f"an index besides {chosen} is not used; see world.index", str(path))
    absent = {f"{chosen}, line {entry.line}" for entry in listed.maps if not entry.folder}
    for problem in listed.problems:
        if problem.partition(": there is no folder")[0] not in absent:  # ``require`` reports those
            oddities.note("an unusable line of the index is left out", problem)
    return chosen, listed


def _choose_table(paths: list[Path], oddities: Oddities) -> Path | None:
    """The shallowest that holds anything, with one in ``conf`` ahead of all others."""
    tables = {path.resolve(): path for path in paths if path.is_file() and path.stat().st_size}
    if not tables:
        return None
    chosen, *others = sorted(tables.values(), key=lambda path: path.parent.name.lower() != "conf")
    for path in others:
        oddities.note(f"a table besides {chosen} is not used; see --monster-table", str(path))
    return chosen


def _world_maps(index: Path, listed: MapList, client_maps: Path | None) -> Iterator[WorldMap]:
    clients = _client_folders(client_maps) if client_maps else {}
    namesakes = defaultdict[str, set[Parts]](set)
    for parts in (name_parts(entry.name) for entry in listed.maps):
        namesakes[parts[-1]].add(parts)
    taken: set[str] = set()
    for entry in listed.maps:
        assert entry.number is not None
        parts = name_parts(entry.name)
        # A prefix may be left out of a folder's path, unless it is all that tells two maps apart.
        rivals = namesakes[parts[-1]] - {parts}
        server = entry.folder
        if server and rivals and not _ends_with(name_parts(str(server)), parts):
            server = None
        client = _client_folder(clients.get(parts[-1], {}), parts, rivals)
        yield WorldMap(_zone_name(entry, taken), entry.number, server, client)
    if client_maps and not clients.keys() & namesakes.keys():
        raise InputError(f"{client_maps}: holds no client's folder for any map of {index}")


def _zone_name(entry: ListedMap, taken: set[str]) -> str:
    folder = re.split(r"[\\/]", entry.name.rstrip("\\/"))[-1]
    name = re.sub(r"[^\w-]|^-", "_", folder)[:_ZONE_NAME_CHARACTERS_MAX] or "map"
    choices = (name, f"{name}_{entry.number}", f"line-{entry.line}-{entry.number}")
    name = next((each for each in choices if each.lower() not in taken), choices[-1])
    taken.add(name.lower())
    return name


def _client_folders(root: Path) -> dict[str, dict[Parts, Path]]:
    """Map folders by their names, and then by their paths from ``root``, the shallowest first."""
    found = defaultdict[str, dict[Parts, Path]](dict)
    for folder, entries in _walk(root):
        if entries.keys() & _MAP_MARKS:
            parts = name_parts(str(folder.relative_to(root)))
            found[folder.resolve().name.lower()][parts] = folder
    return found


def _client_folder(folders: dict[Parts, Path], parts: Parts, rivals: set[Parts]) -> Path | None:
    """``rivals`` are the index's other paths with the same last part."""
    closer = [rival for rival in rivals if len(rival) > len(parts)]
    for path, folder in folders.items():
        if _ends_with(path, parts) and not any(_ends_with(path, rival) for rival in closer):
            return folder
    return None if rivals else next(iter(folders.values()), None)


def _ends_with(path: Parts, ending: Parts) -> bool:
    return path[-len(ending) :] == ending
