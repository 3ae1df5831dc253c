"""Speeds from motion files: ``.msa``, and the ``motlist.txt`` that names a monster's."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ..oddities import Oddities
from .text import find_file, list_folder, read_lines, shown, to_float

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


def read_speeds(folder: Path, on_fault: Callable[[str], object] | None = None) -> MotionSpeeds:
    """The speeds in a monster's folder (by ``motlist.txt``) or in a player class's.

    Raises InputError if the folder has neither, or a motion file is damaged or absent. With
    ``on_fault``, such a file is reported to it instead, and the other motion still counts.
    """
    listing = find_file(folder, "motlist.txt")
    listed = read_motion_list(listing) if listing else {}

    def file_of(motion: str) -> Path | None:
        if name := listed.get(("general", motion)):
            if path := find_file(folder, name):
                return path
            raise InputError(f"{listing}: names {name!r}, which is not there")
        return find_file(folder, f"{motion}.msa") or find_file(folder, f"general/{motion}.msa")

    def speed_of(motion: str) -> float | None:
        try:
            speed = read_motion(path).speed_cm_per_s if (path := file_of(motion)) else 0
        except InputError as error:
            if on_fault is None:
                raise
            on_fault(str(error))
            return None
        return speed if speed > 0 else None

    if not listing and not (file_of("run") or file_of("walk")):
        raise InputError(f"{folder}: holds no motlist.txt, run.msa or walk.msa")
    return MotionSpeeds(speed_of("run"), speed_of("walk"))


def read_monster_speeds(
    motions: Path | None, names: Iterable[str], oddities: Oddities
) -> dict[str, MotionSpeeds]:
    """By name, the speeds in some folders under ``data/monster``. What is wrong is only noted."""
    folders = list_folder(motions) if motions else {}
    on_fault = functools.partial(oddities.note, "an unusable motion gives the default speed")
    speeds = {}
    for name in dict.fromkeys(filter(None, names)):
        try:
            if folder := folders.get(name.lower()) or (motions and find_file(motions, name)):
                speeds[name] = read_speeds(folder, on_fault)
            else:
                oddities.note("a missing folder of motions gives the default speed", shown(name))
        except InputError as error:
            on_fault(str(error))
    return speeds
