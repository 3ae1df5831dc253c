"""The monster table: what each number in a spawn file stands for.

Spawn files give only numbers, so the rest comes from a server's mob_proto.txt or from a CSV file.
Whatever that leaves out has a default, by the file in which the number appears.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import InputError
from ...maps.formats.mob_files import MOBS_MAX, Mob, Warp, is_mob_table, read_mobs, speeds_of
from ...maps.formats.motions import MotionSpeeds, read_speeds
from ...maps.formats.tables import Row, read_table
from ...maps.formats.text import find_file, nearest_file
from ...maps.oddities import Oddities
from ..codes import NAME_BYTES_MAX, Kind
from ..collision.solids import SOLID_RADIUS_CM_MAX
from ..walking.motion import SPEED_CM_S_MAX, Gait, Motion

DEFAULT_RUN_CM_S = 300
"""What the original server assumes of a monster with no motion file."""
DEFAULT_RADIUS_CM = {Kind.MONSTER: 50, Kind.NPC: 50, Kind.STONE: 100, Kind.DOOR: 200}
MOVE_SPEED_PERCENT_MAX = 250
"""The original server takes a higher MOVE_SPEED as this."""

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
    speed_percent: int = 100
    aggressive: bool = False
    row: Row | None = field(default=None, compare=False)
    """All of its columns."""

    @property
    def gait(self) -> Gait:
        run = DEFAULT_RUN_CM_S if self.run_cm_s is None else self.run_cm_s
        return Gait(Motion(run), Motion(self.walk_cm_s or run / 2))


_UNLISTED = Species()


@dataclass(frozen=True)
class MonsterTable:
    """Species by number. A number that is not listed has all the defaults."""

    species: Mapping[int, Species] = field(default_factory=dict)
    warps: Mapping[int, Warp | None] = field(default_factory=dict)
    """Each warp NPC, with None for one whose name gives no point."""
    warnings: tuple[str, ...] = ()
    """One line for each kind of oddity that reading tolerated."""

    def of(self, vnum: int) -> Species:
        return self.species.get(vnum, _UNLISTED)

    @classmethod
    def read(
        cls,
        path: Path,
        *,
        names: Path | None = None,
        encoding: str | None = None,
        motions: Path | None = None,
    ) -> "MonsterTable":
        """Read a mob_proto.txt or a CSV file. Raises InputError for a bad cell of the second.

        The options are for the first, as in ``read_mobs``. ``motions`` is by default the nearest
        ``data/monster``.
        """
        if is_mob_table(path):
            oddities = Oddities()
            mobs = read_mobs(path, oddities, names, encoding)
            motions = motions or nearest_file(path.parent, "data/monster")
            speeds = speeds_of(mobs.values(), motions, oddities)
            described = {vnum: _of_mob(mob, speeds.get(mob.folder)) for vnum, mob in mobs.items()}
            warps = {vnum: mob.warp for vnum, mob in mobs.items() if mob.is_warp}
            return cls(described, warps, tuple(oddities.summary()))
        species: dict[int, Species] = {}
        for row in read_table(path, ["vnum"], _COLUMNS, MOBS_MAX):
            vnum = row.integer("vnum", low=0, high=2**31 - 1)
            one = _species(row, path.parent)
            if species.setdefault(vnum, one) != one:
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
    return Species(_actor_name(row.text("name")), kind, run, walk, radius, row=row)


def _of_mob(mob: Mob, speeds: MotionSpeeds | None) -> Species:
    """Any type but a monster, a stone or a door is an NPC, which neither wanders nor blocks."""
    percent = min(max(mob.move_speed_percent, 0), MOVE_SPEED_PERCENT_MAX)
    exact_percent = 10_000 / (200 - percent if percent < 100 else 10_000 // percent)
    # Clients play the animation at the whole percentage, and the gait makes up the fraction.
    whole_percent = round(exact_percent)
    run = (speeds and speeds.run) or DEFAULT_RUN_CM_S
    run_cm_s, walk_cm_s = (
        min(cm_s * exact_percent / whole_percent, SPEED_CM_S_MAX)
        for cm_s in (run, (speeds and speeds.walk) or run / 2)
    )
    return Species(
        _actor_name(mob.name),
        _KINDS.get(mob.type.lower(), Kind.NPC),
        run_cm_s if mob.moves else 0,
        walk_cm_s if mob.moves else None,
        speed_percent=whole_percent if mob.moves else 100,
        aggressive="AGGR" in mob.flags,
        row=mob.row,
    )


def _actor_name(text: str) -> str:
    letters = unicodedata.normalize("NFC", text)  # a Mac saves accents apart
    words = "".join(letter if letter.isprintable() else " " for letter in letters).split()
    return " ".join(words).encode()[:NAME_BYTES_MAX].decode(errors="ignore")


def _motion_speeds(row: Row, folder: Path) -> tuple[float | None, float | None]:
    """A motion folder is a path from the table, or a name under ``data/monster`` beside it."""
    name = row.text("motion")
    try:
        found = find_file(folder, name) or find_file(folder, f"data/monster/{name}")
        speeds = read_speeds(found or folder / name.replace("\\", "/"))
    except (InputError, ValueError) as error:
        raise row.error("motion", f"cannot be used: {error}") from None
    return speeds.run, speeds.walk
