"""Speeds from motion files: ``.msa``, and the ``motlist.txt`` that names a monster's."""

from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from .text import find_file, read_lines, to_float

MOTION_BYTES_MAX = 1 << 20
SPEED_CM_PER_S_MAX = 100_000


@dataclass(frozen=True)
class Motion:
    """One loop of an animation: how long it takes and how far forward it carries the actor."""

    duration_s: float
    distance_cm: float

    @property
    def speed_cm_per_s(self) -> float:
        return self.distance_cm / self.duration_s


@dataclass(frozen=True)
class MotionSpeeds:
    """Centimetres a second, or None where there is no such motion or it stays on the spot."""

    run: float | None
    walk: float | None


def read_motion(path: Path) -> Motion:
    """Read an ``.msa`` file. Raises InputError without a positive ``MotionDuration``."""
    entries: dict[str, list[str]] = {}
    depth = 0
    for _, (key, *values) in read_lines(path, bytes_max=MOTION_BYTES_MAX):
        if not depth:  # blocks hold events and effects, with keys of the same names
            entries.setdefault(key.lower(), values)
        depth = max(0, depth + [key, *values].count("{") - [key, *values].count("}"))
    if not entries.get("motionduration"):
        raise InputError(f"{path}: has no MotionDuration")
    duration_s = to_float(entries["motionduration"][0], f"{path}: MotionDuration")
    if duration_s <= 0:
        raise InputError(f"{path}: MotionDuration must be above 0")
    accumulation = entries.get("accumulation", ["0", "0"])
    if len(accumulation) < 2:
        raise InputError(f"{path}: Accumulation needs x, y and z")
    motion = Motion(duration_s, -to_float(accumulation[1], f"{path}: Accumulation"))
    if abs(motion.speed_cm_per_s) > SPEED_CM_PER_S_MAX:
        raise InputError(f"{path}: its speed is over the limit of {SPEED_CM_PER_S_MAX:,} cm/s")
    return motion


def read_motion_list(path: Path) -> dict[tuple[str, str], str]:
    """The first file that ``motlist.txt`` gives for each lower-cased mode and motion."""
    files: dict[tuple[str, str], str] = {}
    for _, tokens in read_lines(path, ("//",), MOTION_BYTES_MAX):
        if len(tokens) >= 3:
            files.setdefault((tokens[0].lower(), tokens[1].lower()), tokens[2])
    return files


def read_speeds(folder: Path) -> MotionSpeeds:
    """The speeds in a monster's folder (by ``motlist.txt``) or in a player class's.

    Raises InputError if the folder has neither, or a motion file is damaged or absent.
    """
    listing = find_file(folder, "motlist.txt")
    listed = read_motion_list(listing) if listing else {}

    def file_of(motion: str) -> Path | None:
        if name := listed.get(("general", motion)):
            if path := find_file(folder, name):
                return path
            raise InputError(f"{listing}: names {name!r}, which is not there")
        return find_file(folder, f"{motion}.msa") or find_file(folder, f"general/{motion}.msa")

    files = file_of("run"), file_of("walk")
    if not listing and not any(files):
        raise InputError(f"{folder}: holds no motlist.txt, run.msa or walk.msa")
    run, walk = (read_motion(path).speed_cm_per_s if path else 0 for path in files)
    return MotionSpeeds(run if run > 0 else None, walk if walk > 0 else None)
