"""What the ``replay`` commands share: their options, and finding files, ticks and maps."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import InputError
from ..common import check_replaceable

if TYPE_CHECKING:
    from ...maps import GameMap
    from ...replay import Recording, Replayer, Span
    from ...replay.format.reader import Damage

FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A recording.")]
FilesArgument = Annotated[
    Path, typer.Argument(metavar="FILE", help="A recording, a folder of them, or a data folder.")
]
RecordedMapOption = Annotated[
    Path | None,
    typer.Option("--map", metavar="MAP", help="The map's folder, if it is not where it was."),
]
_WHEN = "a tick, or a time such as 21:14, 21:14:05Z or 2030-05-01T21:14."
FromOption = Annotated[str | None, typer.Option("--from", metavar="WHEN", help=f"Begin at {_WHEN}")]
ToOption = Annotated[str | None, typer.Option("--to", metavar="WHEN", help=f"End at {_WHEN}")]
ZoneOption = Annotated[str | None, typer.Option(help="Of a folder's zones, take only this one.")]
PLAYER_HELP = "A player's name, or an actor's id after a #."


class Maps:
    """Loads each map once, however many files were recorded on it."""

    def __init__(self, folder: Path | None, assets: list[Path] | None) -> None:
        self._folder, self._assets = folder, assets or ()
        self._loaded: dict[str, GameMap] = {}

    def load(self, recording: "Recording") -> "GameMap":
        digest = recording.header.map.digest
        if digest not in self._loaded:
            self._loaded[digest] = recording.load_map(self._folder, self._assets)
        return self._loaded[digest]

    def of(self, path: Path) -> "GameMap":
        from ...replay import Recording

        with Recording(path) as recording:
            return self.load(recording)

    def replayer(self, path: Path) -> "Replayer":
        from ...replay import Replayer

        return Replayer(path, self.of(path))

    def each(
        self, chosen: "list[tuple[Path, Span]]", quiet: bool = False
    ) -> "Iterator[tuple[Replayer, Span]]":
        """A replayer for each file in turn. Warns of what it skips, unless ``quiet``."""
        for file, span in chosen:
            if not file.exists():  # a running server deletes its oldest
                if not quiet:
                    warn(f"{file} has been deleted meanwhile, so it is passed over")
                continue
            with self.replayer(file) as replayer:
                yield replayer, span
            if not quiet:
                warn_of_damage(file, replayer.damage)


def player_meant(maps: Maps, chosen: "list[tuple[Path, Span]]", typed: str) -> str | None:
    """A name that nobody logged in with may stand for the one player that was shown under it."""
    from ...replay.replayer import players_meant

    meant = players_meant(maps.each(chosen, quiet=True), typed)
    if len(meant) > 1:
        raise InputError(f"{typed!r} was shown for several players; choose one of {meant}")
    return meant[0] if meant else None


def warn(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def warn_of_damage(file: Path, damage: "Damage | None") -> None:
    if damage:
        warn(f"{file} is {damage}. Some ticks are left out.")


def recordings_of(path: Path) -> Path:
    """A server's data folder stands for the recordings in it."""
    from ...replay.format.segments import SUFFIX

    within = path / "recordings"
    return within if within.is_dir() and not any(path.glob(f"*{SUFFIX}")) else path


def choose(
    path: Path,
    zone: str | None,
    first: str | None = None,
    last: str | None = None,
    *,
    strict: bool = False,
) -> "list[tuple[Path, Span]]":
    """The files and ticks that the options name. ``strict`` refuses a corrupt header."""
    from ...replay.tools.spans import recordings_at, select

    files = recordings_at(recordings_of(path), zone, warn, strict=strict)
    return select(files, first, last, warn)


def choose_one(
    path: Path, zone: str | None, first: str | None, last: str | None
) -> "tuple[Path, Span]":
    chosen = choose(path, zone, first, last)
    if len(chosen) > 1:
        raise InputError(
            f"{path}: {len(chosen)} recordings match, from {chosen[0][0].name} to"
            f" {chosen[-1][0].name}; name one, or narrow --zone, --from and --to"
        )
    return chosen[0]


@contextlib.contextmanager
def new_file(path: Path, replacing: bytes | None = None) -> Iterator[None]:
    """Refuse to write over a file, unless it begins with ``replacing``; leave no half of one."""
    check_replaceable(path, replacing)
    try:
        yield
    except BaseException:
        if path.is_file() and not path.is_symlink():
            path.unlink()
        raise
