"""Verifying a recording while its server is still writing it."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ...errors import InputError
from ...maps import GameMap
from ..format.reader import CutShortError, Recording
from ..format.segments import list_segments, list_zones, segment_after
from ..verification import Verification, Verifier, compile_for_replay
from .spans import check_zone

POLL_SECONDS = 0.1


class _Patience:
    """Sleeps between polls of a file, until it has been idle for too long."""

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self.renew()

    def renew(self) -> None:
        self._deadline = time.monotonic() + self._idle_seconds

    def wait(self) -> bool:
        if time.monotonic() >= self._deadline:
            return False
        time.sleep(POLL_SECONDS)
        return True


def _newest(folder: Path, zone: str | None) -> Path:
    if zone is None and len(zones := list_zones(folder)) > 1:
        raise InputError(f"{folder}: holds the zones {', '.join(zones)}; choose one with --zone")
    if not (files := list_segments(folder, zone)):
        raise CutShortError(f"{folder}: holds no recording{f' of the zone {zone}' if zone else ''}")
    return files[-1]


def _open_when_ready(path: Path, zone: str | None, patience: _Patience) -> Recording:
    """A server that is only starting may not have written its header and first snapshot yet."""
    while True:
        try:
            recording = Recording(_newest(path, zone) if path.is_dir() else path)
        except (CutShortError, FileNotFoundError):
            if not patience.wait():
                raise
        else:
            if recording.marks or not patience.wait():
                return recording
            recording.close()


def follow(
    path: Path,
    load_map: Callable[[Recording], GameMap] = Recording.load_map,
    *,
    zone: str | None = None,
    idle_seconds: float = 60,
) -> Iterator[Verification]:
    """Verify a file, or a folder's newest and those that come after it, as they grow.

    Yields a file's result, always the same object, whenever it changes: so at once on a desync,
    and again when the next snapshot has named the fields. Ends at a fault, when the server closes
    the recording, or once nothing has been written for ``idle_seconds``.
    """
    compile_for_replay()
    patience = _Patience(idle_seconds)
    upcoming: Path | None = path
    while upcoming is not None:
        with _open_when_ready(upcoming, zone, patience) as recording:
            check_zone(recording.path, zone)
            verifier = Verifier(recording, load_map(recording))
            yield from _follow_file(recording, verifier, patience, in_folder=path.is_dir())
            going_on = verifier.result.ok and path.is_dir()
            upcoming = segment_after(recording.path) if going_on else None


def _is_abandoned(path: Path) -> bool:
    """Whether a folder's file will get no more records, although it may lack its end mark.

    A rotation begins the next file before it gives this one its last snapshot, and writes no tick
    there until it has. So the next file proves nothing while it holds only its opening.
    """
    if (following := segment_after(path)) is None:
        return False
    if segment_after(following) is not None:
        return True
    try:
        with Recording(following) as recording:
            return not recording.header.part or recording.last_tick > recording.first_tick
    except (CutShortError, FileNotFoundError):
        return False
    except InputError:  # it is reported when its turn comes
        return True


def _follow_file(
    recording: Recording, verifier: Verifier, patience: _Patience, in_folder: bool
) -> Iterator[Verification]:
    size = -1
    while True:
        # Asked before reading, so that nothing written in between is missed.
        abandoned = in_folder and _is_abandoned(recording.path)
        if recording.size != size:
            size = recording.size
            recording.refresh()
            verifier.advance()
            patience.renew()
            yield verifier.result
        if verifier.finished or recording.complete or abandoned:
            return
        if not patience.wait() and recording.size == size:
            return
