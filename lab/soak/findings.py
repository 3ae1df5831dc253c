"""What a soak found, and keeping the recording of a round that failed."""

import collections
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError


@dataclass(frozen=True)
class Trial:
    """One try of one cheat."""

    cheat: str
    caught: bool
    gain_cm: float
    """The most that it was ahead of its legal speed, over any span."""
    named: bool = False
    """Whether the long-span statistics named it, whatever the validator did."""


@dataclass(frozen=True)
class Failure:
    round: int
    map_name: str
    what: str
    recording: str


@dataclass
class Spread:
    """Distances, counted by the whole centimetre."""

    counts: collections.Counter[int] = field(default_factory=collections.Counter)

    def add(self, distance_cm: float) -> None:
        self.counts[round(distance_cm)] += 1

    def percentile_cm(self, percent: float) -> int:
        """The least distance that so many of them do not exceed; 0 if there are none."""
        left = self.counts.total() * percent / 100
        for distance_cm, count in sorted(self.counts.items()):
            left -= count
            if left <= 0:
                return distance_cm
        return 0


@dataclass
class Findings:
    """The findings of rounds add up to those of the whole."""

    player_hours: float = 0
    """Played by honest clients whose lag stayed within the window."""
    longest_round_hours: float = 0
    false_corrections: int = 0
    honest_named: int = 0
    """By the long-span statistics, whatever their lag."""
    lag_resyncs: int = 0
    """Of honest clients whose lag went beyond it."""
    slip_corrections: int = 0
    """Of honest clients that had slipped through a diagonal gap to closed ground."""
    placements: Spread = field(default_factory=Spread)
    sightings: Spread = field(default_factory=Spread)
    """As ``Deviations`` measures them."""
    trials: list[Trial] = field(default_factory=list)
    counts: collections.Counter[str] = field(default_factory=collections.Counter)
    """Of packets, ticks, and each kind of fault and change."""
    failures: list[Failure] = field(default_factory=list)
    cpu_s: float = 0

    def add(self, other: "Findings") -> None:
        self.player_hours += other.player_hours
        self.longest_round_hours = max(self.longest_round_hours, other.longest_round_hours)
        self.false_corrections += other.false_corrections
        self.honest_named += other.honest_named
        self.lag_resyncs += other.lag_resyncs
        self.slip_corrections += other.slip_corrections
        self.placements.counts += other.placements.counts
        self.sightings.counts += other.sightings.counts
        self.trials += other.trials
        self.counts += other.counts
        self.failures += other.failures
        self.cpu_s += other.cpu_s

    @property
    def cheats_caught(self) -> int:
        return sum(trial.caught for trial in self.trials)

    @property
    def worst_gain_cm(self) -> float:
        return max((trial.gain_cm for trial in self.trials), default=0)

    def trials_by_cheat(self) -> dict[str, list[Trial]]:
        found = collections.defaultdict(list)
        for trial in self.trials:
            found[trial.cheat].append(trial)
        return dict(found)


class Kept(NamedTuple):
    path: str
    """Empty if the file could be kept nowhere."""
    trouble: str = ""
    """Why it is not in the folder that was asked for."""


def check_keepable(folder: Path) -> None:
    """Raises InputError unless files can be put in a folder, which is not made yet."""
    nearest = next(path for path in (folder, *folder.parents) if _is_there(path))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        cause = "cannot be written to" if os.path.isdir(nearest) else "is not a folder"
        raise InputError(f"recordings cannot be kept in {folder}: {nearest} {cause}") from error


def _is_there(path: Path) -> bool:
    return path == path.parent or os.path.lexists(path)


def keep(path: Path, folder: Path) -> Kept:
    """Move a file to a folder or, failing that, to a new temporary one. Never raises."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return Kept(str(shutil.move(path, folder / path.name)))
    except OSError as error:
        trouble = f"could not be kept in {folder}: {error.strerror or error}"
    try:
        return Kept(str(shutil.move(path, tempfile.mkdtemp(prefix="truestep-kept-"))), trouble)
    except OSError:
        return Kept("", trouble)
