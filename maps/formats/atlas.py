"""Lists of maps: the server's ``index`` and the client's ``atlasinfo.txt``.

A line that cannot be used, or that names an absent map, is reported with its number and never
stops the others from loading. An atlas may list one map at several places; in an index, the first
of a repeated number counts.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ..terrain import CHUNK_CM, CHUNKS_PER_SIDE_MAX
from .server_files import Point
from .text import find_file, read_lines, shown, to_integer

LIST_BYTES_MAX = 1 << 18


@dataclass(frozen=True)
class ListedMap:
    """One line of a list. ``folder`` is None where the map is absent.

    An index gives ``number``; an atlas gives ``base`` (global cm) and ``size`` (chunks).
    """

    name: str
    line: int
    folder: Path | None
    number: int | None = None
    """The map's number, in an index."""
    base: Point | None = None
    """Its corner in global centimetres, in an atlas."""
    size: Point | None = None
    """Its width and height in chunks, in an atlas."""


@dataclass(frozen=True)
class MapList:
    """The maps of one file, in its order, and a message for each line that was not usable."""

    maps: tuple[ListedMap, ...]
    problems: tuple[str, ...]

    def named(self, name: str) -> ListedMap | None:
        """The map of that name, in any case; failing that, the first with that last part."""
        exact = (entry for entry in self.maps if name_parts(entry.name) == name_parts(name))
        return next(exact, None) or next(iter(self.places(name)), None)

    def places(self, name: str) -> list[ListedMap]:
        """Every line for a folder of that name, under whatever prefix."""
        return [entry for entry in self.maps if name_parts(entry.name)[-1] == name_parts(name)[-1]]

    def locate(self, global_x: int, global_y: int) -> tuple[ListedMap, int, int] | None:
        """The first map that holds a global point, and the point in its local centimetres."""
        for entry in self.maps:
            if entry.base and entry.size:
                x, y = global_x - entry.base[0], global_y - entry.base[1]
                if 0 <= x < entry.size[0] * CHUNK_CM and 0 <= y < entry.size[1] * CHUNK_CM:
                    return entry, x, y
        return None


def read_map_list(file: str | Path) -> MapList:
    """Read an ``index`` or an ``atlasinfo.txt``. Raises InputError if the file is neither."""
    path = Path(file)
    listed = max(read_atlas(path), read_index(path), key=lambda found: len(found.maps))
    if all(entry.name.isdigit() and not entry.folder for entry in listed.maps):
        cause = f" ({listed.problems[0]})" if listed.problems else ""
        raise InputError(f"{path}: not a map folder, an atlasinfo.txt or an index of maps{cause}")
    return listed


def read_index(path: Path) -> MapList:
    """Read a server's ``index``: a number and a folder on each line."""

    def parse(tokens: list[str], line: int, where: str) -> ListedMap:
        if len(tokens) < 2:
            raise InputError(f"{where}: needs a map number and a folder")
        number = to_integer(tokens[0], where, 0)
        return ListedMap(tokens[1], line, _find_map(path.parent, tokens[1]), number)

    return _read_list(path, parse)


def read_atlas(path: Path) -> MapList:
    """Read ``atlasinfo.txt``: a folder, its base x and y, and its columns and rows on each line."""

    def parse(tokens: list[str], line: int, where: str) -> ListedMap:
        if len(tokens) < 5:
            raise InputError(f"{where}: needs a folder, base x, base y, columns and rows")
        x, y = (to_integer(token, where) for token in tokens[1:3])
        columns, rows = (to_integer(token, where, 1, CHUNKS_PER_SIDE_MAX) for token in tokens[3:5])
        folder = _find_map(path.parent, tokens[0])
        return ListedMap(tokens[0], line, folder, base=(x, y), size=(columns, rows))

    return _read_list(path, parse)


def _read_list(path: Path, parse: Callable[[list[str], int, str], ListedMap]) -> MapList:
    maps: dict[object, ListedMap] = {}
    problems = []
    for line, tokens in read_lines(path, ("//", "#"), LIST_BYTES_MAX):
        where = f"{path}, line {line}"
        try:
            entry = parse(tokens, line, where)
        except InputError as error:
            problems.append(str(error))
            continue
        key = (name_parts(entry.name), entry.base) if entry.number is None else entry.number
        first = maps.setdefault(key, entry)
        if first is entry and entry.folder is None:
            problems.append(f"{where}: there is no folder for the map {shown(entry.name)}")
        elif (name_parts(first.name), first.size) != (name_parts(entry.name), entry.size):
            problems.append(f"{where}: contradicts line {first.line}, which counts")
    return MapList(tuple(maps.values()), tuple(problems))


def name_parts(name: str) -> tuple[str, ...]:
    """The lower-cased folders of a listed name, which may have either slash."""
    return tuple(name.lower().replace("\\", "/").strip("/").split("/"))


def _find_map(root: Path, name: str) -> Path | None:
    """Packed clients put maps under a prefix such as ``season1/``; unpacked ones may not."""
    for relative in dict.fromkeys(("/".join(name_parts(name)), name_parts(name)[-1])):
        for parent in ("", "maps/", "map/"):
            found = find_file(root, parent + relative)
            if found and found.is_dir():
                return found
    return None
