"""The monster table: what each number in a spawn file stands for.

Spawn files give only numbers, so the operator supplies the rest as a CSV file. Whatever it leaves
out has a default, by the file in which the number appears.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import InputError
from ...maps.formats.motions import read_speeds
from ...maps.formats.tables import Row, read_table
from ...maps.formats.text import find_file
from ..codes import NAME_BYTES_MAX, Kind
from ..collision.solids import SOLID_RADIUS_CM_MAX
from ..walking.motion import SPEED_CM_S_MAX, Gait, Motion

SPECIES_MAX = 100_000
DEFAULT_RUN_CM_S = 300
"""What the original server assumes of a monster with no motion file."""
DEFAULT_RADIUS_CM = {Kind.MONSTER: 50, Kind.NPC: 50, Kind.STONE: 100, Kind.DOOR: 200}

_COLUMNS = ("name", "type", "speed", "motion", "radius")
_KINDS = {kind.name.lower(): kind for kind in DEFAULT_RADIUS_CM}


@dataclass(frozen=True)
class Species:
    """One row of the table. None stands for the default."""

    name: str = ""
    kind: Kind | None = None
    run_cm_s: float | None = None
    walk_cm_s: float | None = None
    radius_cm: int | None = None

    @property
    def gait(self) -> Gait:
        run = DEFAULT_RUN_CM_S if self.run_cm_s is None else self.run_cm_s
        return Gait(Motion(run), Motion(self.walk_cm_s or run / 2))


@dataclass(frozen=True)
class MonsterTable:
    """Species by number. A number that is not listed has all the defaults."""

    species: Mapping[int, Species] = field(default_factory=dict)

    def of(self, vnum: int) -> Species:
        return self.species.get(vnum, Species())

    @classmethod
    def read(cls, path: Path) -> "MonsterTable":
        """Read a CSV file. Raises InputError, naming the line and the column, for a bad cell."""
        species: dict[int, Species] = {}
        for row in read_table(path, ["vnum"], _COLUMNS, SPECIES_MAX):
            vnum = row.integer("vnum", low=0, high=2**31 - 1)
            described = _species(row, path.parent)
            if species.setdefault(vnum, described) != described:
                raise row.error("vnum", "was described differently on an earlier line")
        return cls(species)


def _species(row: Row, folder: Path) -> Species:
    kind = _KINDS.get(row.text("type").lower())
    if kind is None and row.has("type"):
        raise row.error("type", f"is not one of {', '.join(_KINDS)}")
    run, walk = _motion_speeds(row, folder) if row.has("motion") else (None, None)
    if row.has("speed"):
        run = row.number("speed")
    if not all(0 <= (speed or 0) <= SPEED_CM_S_MAX for speed in (run, walk)):
        column = "speed" if row.has("speed") else "motion"
        raise row.error(column, f"gives a speed outside 0 to {SPEED_CM_S_MAX} cm/s")
    radius = row.integer("radius", low=0, high=SOLID_RADIUS_CM_MAX) if row.has("radius") else None
    letters = unicodedata.normalize("NFC", row.text("name"))  # a Mac saves accents apart
    words = "".join(letter if letter.isprintable() else " " for letter in letters).split()
    name = " ".join(words).encode()[:NAME_BYTES_MAX].decode(errors="ignore")
    return Species(name, kind, run, walk, radius)


def _motion_speeds(row: Row, folder: Path) -> tuple[float | None, float | None]:
    """A motion folder is a path from the table, or a name under ``data/monster`` beside it."""
    name = row.text("motion")
    try:
        found = find_file(folder, name) or find_file(folder, f"data/monster/{name}")
        speeds = read_speeds(found or folder / name.replace("\\", "/"))
    except (InputError, ValueError) as error:
        raise row.error("motion", f"cannot be used: {error}") from None
    return speeds.run, speeds.walk
