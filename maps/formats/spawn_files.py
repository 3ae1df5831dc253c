"""Where monsters appear: regen.txt, npc.txt, boss.txt and stone.txt, and the two group files.

A record that cannot be used is reported with its line, and reading resumes on the next line, so
one typing mistake never shifts the words of the records that follow it.
"""

import enum
import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ...errors import InputError
from .text import Line, list_folder, nearest_file, read_lines, shown, to_integer

SPAWN_FILES = ("npc.txt", "stone.txt", "boss.txt", "regen.txt")
SPAWN_BYTES_MAX = 2 << 20
SPAWN_COUNT_MAX = 1_000
"""The most that one record may ask for."""
GROUP_MEMBERS_MAX = 256
PROBLEMS_MAX = 100
"""A file with more unusable records than this is not a spawn file, and is given up."""

_METRES_MAX = 1_000_000
_TIME = re.compile(r"(?:[0-9]{1,9}[hms])*[0-9]{0,9}")
_UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1}


class SpawnType(enum.Enum):
    """What a record's number names, or how it is placed, by the first letter of its type."""

    MOB = "m"
    GROUP = "g"
    GROUP_OF_GROUPS = "r"
    ANYWHERE = "s"
    EXCLUDED = "e"


@dataclass(frozen=True, slots=True)
class Spawn:
    """One record, in map-local centimetres. A ``respawn_s`` of 0 means "not when the map loads"."""

    type: SpawnType
    x: int
    y: int
    half_width: int = 0
    half_height: int = 0
    vnum: int = 0
    count: int = 1
    heading_degrees: int | None = None
    respawn_s: int = 60
    aggressive: bool = False
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)

    @property
    def is_fixed(self) -> bool:
        """Whether it names one point. Its vnum is then a mob's, whatever its type."""
        return self.type is not SpawnType.ANYWHERE and self.half_width == self.half_height == 0

    @property
    def where(self) -> str:
        return f"{self.file}, line {self.line}"


@dataclass(frozen=True)
class SpawnFiles:
    """All that a map folder says about monsters. A group lists its leader first."""

    spawns: tuple[Spawn, ...]
    groups: dict[int, tuple[int, ...]]
    group_choices: dict[int, tuple[int, ...]]
    problems: tuple[str, ...]
    table: Path | None = None
    """The nearest monster table, if there is one."""

    def line_ups(self, spawn: Spawn) -> list[tuple[int, ...]]:
        """The sets of mobs from which a record picks one; empty if its groups are unknown."""
        if spawn.is_fixed or spawn.type in (SpawnType.MOB, SpawnType.ANYWHERE):
            return [(spawn.vnum,)]
        is_group = spawn.type is SpawnType.GROUP
        choices = (spawn.vnum,) if is_group else self.group_choices.get(spawn.vnum, ())
        return [self.groups[group] for group in choices if group in self.groups]

    @functools.cached_property
    def numbers(self) -> dict[int, Spawn]:
        """Each mob that the records can spawn, with a record that can."""
        found: dict[int, Spawn] = {}
        alike = {(each.type, each.is_fixed, each.vnum): each for each in reversed(self.spawns)}
        for spawn in alike.values():
            for line_up in self.line_ups(spawn) if spawn.type is not SpawnType.EXCLUDED else ():
                for vnum in line_up:
                    found.setdefault(vnum, spawn)
        return found


def read_spawns(path: Path, problems: list[str]) -> list[Spawn]:
    """The records of one spawn file. A message for each unusable one is added to ``problems``."""
    lines = read_lines(path, ("//", "#"), SPAWN_BYTES_MAX)
    words = [(line.number, word) for line in lines for word in line.tokens]
    spawns = []
    at = failures = 0
    while at < len(words):
        line, kind = words[at]
        size = 6 if kind[:1].lower() == SpawnType.EXCLUDED.value else 11
        try:
            record = [word for _, word in words[at : at + size]]
            spawns.append(_parse_spawn(record, size, path, line))
            at += size
        except InputError as error:
            if (failures := failures + 1) > PROBLEMS_MAX:
                problems.append(f"{path}: given up after {PROBLEMS_MAX} unusable records")
                break
            problems.append(str(error))
            while at < len(words) and words[at][0] == line:
                at += 1
    return spawns


def _parse_spawn(words: list[str], size: int, path: Path, line: int) -> Spawn:
    where = f"{path}, line {line}"
    kind = words[0].lower()
    try:
        spawn_type = SpawnType(kind[:1])
    except ValueError:
        raise InputError(f"{where}: {shown(words[0])} is not m, g, r, s or e") from None
    if len(words) < size:
        raise InputError(f"{where}: the record has {len(words)} of its {size} words")
    x, y, width, height = (
        100 * to_integer(word, where, -_METRES_MAX, _METRES_MAX) for word in words[1:5]
    )
    to_integer(words[5], f"{where}, z section")
    if spawn_type is SpawnType.EXCLUDED:
        return Spawn(spawn_type, x, y, abs(width), abs(height), file=str(path), line=line)
    direction = to_integer(words[6], f"{where}, direction")
    return Spawn(
        spawn_type,
        x,
        y,
        abs(width),
        abs(height),
        heading_degrees=(direction - 1) * 45 % 360 if direction else None,
        respawn_s=_seconds(words[7], where),
        count=to_integer(words[9], f"{where}, count", 0, SPAWN_COUNT_MAX),
        vnum=to_integer(words[10], f"{where}, number", 0),
        aggressive=kind == "ga",
        file=str(path),
        line=line,
    )


def _seconds(word: str, where: str) -> int:
    if not _TIME.fullmatch(word.lower()):
        raise InputError(f"{where}: {shown(word)} is not a time such as 90s or 1h30m")
    parts = re.findall(r"([0-9]+)([hms])", word.lower())
    return sum(int(amount) * _UNIT_SECONDS[unit] for amount, unit in parts)


def _blocks(path: Path) -> Iterator[tuple[int, dict[str, Line]]]:
    """Each ``Group`` block: its first line's number and its lines by lower-cased key."""
    start, block = 0, dict[str, Line]()
    for line in read_lines(path, ("//",), SPAWN_BYTES_MAX):
        key = line.tokens[0].lower()
        if key in ("group", "}"):
            if start:
                yield start, block
            start, block = line.number if key == "group" else 0, {}
        else:
            block.setdefault(key, line)
    if start:
        yield start, block


def _read_numbered(path: Path, has_leader: bool, problems: list[str]) -> dict[int, tuple[int, ...]]:
    """Either group file. The first of a repeated number counts, and weights play no part."""

    def value(line: Line, named: bool) -> int:
        where = f"{path}, line {line.number}"
        words = line.tokens[1:]
        if named:  # a name with blanks is not always quoted, and sometimes it is left out
            words = [word for word in words[1:] if word.isdecimal()] or words[-1:]
        return to_integer(words[0] if words else "", where, 0)

    entries: dict[int, tuple[int, ...]] = {}
    for start, block in _blocks(path):
        members = [block["leader"]] if has_leader and "leader" in block else []
        for number in range(1, GROUP_MEMBERS_MAX):
            if str(number) not in block:
                break
            members.append(block[str(number)])
        try:
            if "vnum" not in block or not members:
                raise InputError(f"{path}, line {start}: a group needs a Vnum and a member")
            numbers = tuple(value(line, has_leader) for line in members)
            entries.setdefault(value(block["vnum"], False), numbers)
        except InputError as error:
            problems.append(str(error))
    return entries


class MapFolders(Protocol):
    """Where a loaded map came from."""

    client_folder: Path | None
    server_folder: Path | None


def spawn_folder_of(game_map: MapFolders) -> Path | None:
    """A map's server folder or, if it has none, its client folder."""
    return game_map.server_folder or game_map.client_folder


class SpawnReader:
    """Reads spawn and group files, each once. A file that cannot be read is among the problems.

    A map's group files are the nearest, in its folder or up to three above, or else the nearest
    to ``maps``, the folder that holds all of a server's maps.
    """

    def __init__(self, maps: Path | None = None) -> None:
        self._maps = maps
        self._folders: dict[Path | None, SpawnFiles] = {}
        self._groups: dict[Path, tuple[dict[int, tuple[int, ...]], list[str]]] = {}

    def of_folder(self, folder: Path | None) -> SpawnFiles:
        """All of a map folder's spawn files."""
        if folder not in self._folders:
            files = list_folder(folder) if folder else {}
            paths = [files[name] for name in SPAWN_FILES if name in files]
            self._folders[folder] = self.read(paths, folder)
        return self._folders[folder]

    def read(self, paths: Iterable[Path], folder: Path | None) -> SpawnFiles:
        """Any spawn files, with the groups of the map in ``folder``."""
        problems: list[str] = []
        spawns: list[Spawn] = []
        for path in paths:
            try:
                spawns += read_spawns(path, problems)
            except InputError as error:
                problems.append(str(error))
        grouped = any(each.type in (SpawnType.GROUP, SpawnType.GROUP_OF_GROUPS) for each in spawns)
        groups = self._numbered(folder, "group.txt", problems) if grouped else {}
        choices = self._numbered(folder, "group_group.txt", problems) if grouped else {}
        table = nearest_file(folder, "monsters.csv") if spawns and folder else None
        return SpawnFiles(tuple(spawns), groups, choices, tuple(problems), table)

    def _numbered(
        self, folder: Path | None, name: str, problems: list[str]
    ) -> dict[int, tuple[int, ...]]:
        nearest = (nearest_file(start, name) for start in (folder, self._maps) if start)
        path = next(filter(None, nearest), None)
        if path is None:
            return {}
        if path not in self._groups:
            found: list[str] = []
            try:
                self._groups[path] = _read_numbered(path, name == "group.txt", found), found
            except InputError as error:
                self._groups[path] = {}, [str(error)]
        problems += self._groups[path][1]
        return self._groups[path][0]


def read_spawn_files(folder: Path) -> SpawnFiles:
    """The spawn files of one map folder."""
    return SpawnReader().of_folder(folder)


def spawn_files_of(game_map: MapFolders) -> SpawnFiles:
    """The spawn files of one loaded map."""
    return SpawnReader().of_folder(spawn_folder_of(game_map))
