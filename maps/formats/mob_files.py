"""A server's own monster table: mob_proto.txt, and the names in mob_names.txt.

A row that cannot be used is reported with its line and left out. Of a repeated number, the first
row counts.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..oddities import Oddities
from .motions import MotionSpeeds, read_monster_speeds
from .tables import Row, header_of, ragged_rows
from .text import TEXT_BYTES_MAX, decode_as, list_folder, read_bytes, read_cells, to_integer

MOBS_MAX = 100_000
TABLE_BYTES_MAX = 32 << 20
TABLE_CODE_PAGE = "cp949"
"""Of the names in mob_proto.txt itself, which are usually Korean."""
NAMES_CODE_PAGE = "utf-8"
"""Of mob_names.txt, until a setting gives the locale's own."""
WARP_REACH_CM = 300

_VNUM_MAX = 2**31 - 1
_OWN_COLUMNS = {"ai_flag", "aiflags", "battle_type", "battletype"}
_CSV_COLUMNS = {"speed", "motion", "radius"}
_WARP_NAME = re.compile(r"\S.*?\s+([+-]?[0-9]{1,7})\s+([+-]?[0-9]{1,7})(?:\s[^0-9]*)?")
_WARP_NAME_CHARACTERS_MAX = 200


class Warp(NamedTuple):
    """Where a warp NPC sends players, in centimetres."""

    x: int
    y: int
    is_global: bool
    """A WARP's point is global. A GOTO's is local to the map that it stands on."""
    empire: int

    def takes(self, empire: int) -> bool:
        """Whether it acts on a player of an empire, where 0 is none."""
        return not (empire and self.empire) or empire == self.empire


@dataclass(frozen=True)
class Mob:
    """The columns of one row that bear on movement. ``type`` and ``flags`` are in capitals."""

    name: str
    type: str
    flags: frozenset[str]
    empire: int
    folder: str
    move_speed_percent: int
    row: Row = field(compare=False)

    @property
    def moves(self) -> bool:
        return "NOMOVE" not in self.flags

    @property
    def is_warp(self) -> bool:
        return self.type in ("WARP", "GOTO")

    @property
    def warp(self) -> Warp | None:
        """None unless it is a warp NPC whose name is a word and two numbers of metres."""
        match = self.is_warp and _WARP_NAME.fullmatch(self.name[:_WARP_NAME_CHARACTERS_MAX])
        if not match:
            return None
        return Warp(100 * int(match[1]), 100 * int(match[2]), self.type == "WARP", self.empire)


def is_mob_table(path: Path) -> bool:
    """Whether a table has a server's own columns, and none of those of a monsters.csv."""
    if not path.is_file() or path.stat().st_size > TABLE_BYTES_MAX:
        return False
    try:
        columns = set(header_of(path, _table_text(path, TABLE_CODE_PAGE), ["vnum"]))
    except InputError:
        return path.name.lower() == "mob_proto.txt"
    return bool(columns & _OWN_COLUMNS) and not columns & _CSV_COLUMNS


def read_mobs(
    path: Path, oddities: Oddities, names: Path | None = None, encoding: str | None = None
) -> dict[int, Mob]:
    """A mob_proto.txt by number. Raises InputError for an unreadable file, or one with no header.

    ``names`` is by default the mob_names.txt beside it. ``encoding`` is the code page of that
    file or, where there is none, of the table.
    """
    names = names or _names_beside(path, oddities)
    named = _read_names(names, encoding or NAMES_CODE_PAGE, oddities) if names else {}
    text = _table_text(path, TABLE_CODE_PAGE if names else encoding or TABLE_CODE_PAGE)
    mobs: dict[int, Mob] = {}
    for row in _rows(path, text, oddities):
        try:
            vnum = row.integer("vnum", low=0, high=_VNUM_MAX)
            mob = _mob(row, named.get(vnum))
            if mobs.setdefault(vnum, mob) != mob:
                raise row.error("vnum", "was described differently on an earlier line")
        except InputError as error:
            oddities.note("an unusable row of the monster table is left out", str(error))
    if garbled := [vnum for vnum, mob in mobs.items() if "\ufffd" in mob.name]:
        oddities.note(
            "a name has bytes that do not fit its code page, which --encoding sets",
            f"number {garbled[0]} in {names if garbled[0] in named else path}",
            len(garbled),
        )
    return mobs


def speeds_of(
    mobs: Iterable[Mob], motions: Path | None, oddities: Oddities
) -> dict[str, MotionSpeeds]:
    """By folder, the speeds of the mobs that move. ``motions`` is a server's ``data/monster``."""
    return read_monster_speeds(motions, (mob.folder for mob in mobs if mob.moves), oddities)


def _table_text(path: Path, code_page: str) -> str:
    return decode_as(read_bytes(path, TABLE_BYTES_MAX), code_page)


def _rows(path: Path, text: str, oddities: Oddities) -> Iterator[Row]:
    if not text.strip():
        return
    for count, row in enumerate(ragged_rows(path, text, ["vnum", "type"])):
        if count == MOBS_MAX:
            raise InputError(f"{path}: more than the limit of {MOBS_MAX:,} rows")
        if row.has_spare_cells:
            oddities.note("a cell past the table's last column is not used", row.where)
        yield row


def _column(row: Row, *spellings: str) -> str:
    """Tools that unpack a table write ``MoveSpeed`` for ``MOVE_SPEED``."""
    return next(filter(row.has, spellings), spellings[0])


def _mob(row: Row, name: str | None) -> Mob:
    if not row.text("type")[:1].isalpha():
        raise row.error("type", "is not a word such as MONSTER, NPC or STONE")
    flags = row.text(_column(row, "ai_flag", "aiflags")).upper()
    return Mob(
        name=name or row.text("name"),
        type=row.text("type").upper(),
        flags=frozenset(re.findall(r"\w+", flags)),
        empire=row.integer("empire", 0, low=0, high=255),
        folder=row.text("folder"),
        move_speed_percent=row.integer(_column(row, "move_speed", "movespeed"), 100),
        row=row,
    )


def _names_beside(table: Path, oddities: Oddities) -> Path | None:
    files = list_folder(table.parent)
    others = [path.name for name, path in files.items() if re.match(r"mob_names.+\.txt", name)]
    if others and "mob_names.txt" not in files:
        oddities.note(
            "with no mob_names.txt, a file of names is not used unless world.names gives it",
            ", ".join(others),
        )
    return files.get("mob_names.txt")


def _read_names(path: Path, code_page: str, oddities: Oddities) -> dict[int, str]:
    """A number and a name on each line, after a header that may say anything."""
    names: dict[int, str] = {}
    for index, (line, cells) in enumerate(read_cells(path, code_page, TEXT_BYTES_MAX)):
        try:
            vnum = to_integer(cells[0], f"{path}, line {line}", 0, _VNUM_MAX)
            names.setdefault(vnum, next(filter(None, cells[1:]), ""))
        except InputError as error:
            if index:
                oddities.note("an unusable line of the names is left out", str(error))
    if not any(names.values()):
        oddities.note("the names are missing, so the table's own are used", str(path))
    return names
