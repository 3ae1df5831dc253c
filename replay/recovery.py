"""Bringing a zone back after a crash, from its last snapshot and the ticks that follow.

The saved parts are written in the same record as the ticks that they belong to, and recovery ends
on a record. World and parts are therefore always of one moment, whatever was cut off or damaged.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..limits import LimitError
from ..maps import GameMap
from ..sim import Rules, Tick, World
from ..sim.sleep import Clock
from .format.blocks import GAME_PART, Block, Parts, Point, Snapshot, digest_of
from .format.reader import CutShortError, Mark, Recording
from .format.segments import list_segments
from .replayer import restored

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recovered:
    """A zone as it was when ``Recorder.record`` took its last tick that reached the disk.

    Run the world's clock on from ``world.now_ms``. Its players are still in it, with no client.
    """

    world: World
    game_state: bytes | None
    last_tick: Tick | None
    """That tick, for a game that saves its state before it hears of a tick's events. None if the
    state was saved later than that, or the tick itself is not in the folder."""
    path: Path
    utc_ms: int
    clean: bool
    """Whether the recording had been closed there, so that nothing was lost."""
    parts: dict[str, bytes] = field(default_factory=dict)
    """Every saved part by name, ``game`` among them."""
    point: Point | None = None
    """Where this state lies, for ``recover_point``. Its size is that of the whole file."""
    slept: int = 0
    """How many ticks the world has slept since the parts were saved."""


class _Stop(NamedTuple):
    """The end of a record at which the world is proven and the parts are known."""

    tick: int
    utc_ms: int
    parts: Parts
    last_tick: Tick | None
    hash: int
    state: bytes = b""

    @property
    def digest(self) -> str:
        return digest_of(self.hash, self.parts)


def _stops(recording: Recording, mark: Mark, world: World) -> Iterator[_Stop]:
    """Take the world through one snapshot and its blocks."""
    records = recording.records(mark)
    snapshot = next(records)
    if not isinstance(snapshot, Snapshot):
        return
    if restored(recording, snapshot, world).hash() != snapshot.hash:
        return
    parts, late = snapshot.game.after(None), snapshot.game.late
    if parts is not None:
        yield _Stop(snapshot.tick, snapshot.utc_ms, parts, None, snapshot.hash)
    for block in records:
        if not isinstance(block, Block):
            return
        tick = None
        for recorded in block.ticks:
            tick = recorded.replay(world)
            if not recorded.matches(world):
                _log.warning("%s: tick %d does not replay", recording.path, recorded.number)
                return
        if block.game:
            parts, late = block.game.after(parts), block.game.late
        if parts is not None:
            yield _Stop(block.tick, block.utc_ms, parts, None if late else tick, world.hash())


def _recover_file(recording: Recording, game_map: GameMap) -> list[_Stop]:
    """The best stop of a file and, if that is a bare snapshot, the one before it."""
    world = World(game_map, recording.rules)
    recording.check_map(game_map)
    stops: list[_Stop] = []
    for mark in reversed(recording.marks):
        last = None
        for stop in _stops(recording, mark, world):
            last = stop._replace(state=world.snapshot())
        if last:
            stops.append(last)
            if last.tick != mark.tick or len(stops) == 2:
                break
    return stops


def _recovered(
    recording: Recording, stop: _Stop, game_map: GameMap, rules: Rules | None
) -> Recovered:
    world = World(game_map, rules or recording.rules)
    world.restore(stop.state)
    clean = recording.complete and stop.tick == recording.last_tick
    game_state = stop.parts.get(GAME_PART)
    point = Point(recording.path, recording.size, stop.tick, stop.utc_ms, stop.digest)
    return Recovered(
        world, game_state, stop.last_tick, point.path, stop.utc_ms, clean, stop.parts, point
    )


def recover_point(point: Point, game_map: GameMap, rules: Rules | None = None) -> Recovered | None:
    """A zone exactly as it was at a point, whatever follows; None if the file does not lead there.

    The digest names a state in the file. If the point's tick is later, the zone has slept since.
    Raises InputError for another map or a later version.
    """
    try:
        recording = Recording(point.path)
    except LimitError:
        raise
    except (InputError, FileNotFoundError):
        return None
    with recording:
        world = World(game_map, recording.rules)
        recording.check_map(game_map)
        for mark in reversed([mark for mark in recording.marks if mark.tick <= point.tick]):
            for stop in _stops(recording, mark, world):
                if stop.tick > point.tick:
                    break
                if stop.digest == point.digest:
                    stop = stop._replace(state=world.snapshot())
                    return _slept_on(_recovered(recording, stop, game_map, rules), point, recording)
            if mark.tick < point.tick:
                break
    return None


def _slept_on(found: Recovered, point: Point, recording: Recording) -> Recovered:
    world, ticks = found.world, point.tick - found.world.tick
    if not ticks:
        return found
    Clock(world).sleep(ticks, world.now_ms + ticks * 1000 // recording.rules.tick_hz)
    return replace(found, last_tick=None, utc_ms=point.utc_ms, point=point, slept=ticks)


def recover(
    folder: str | Path, zone: str, game_map: GameMap, rules: Rules | None = None
) -> Recovered | None:
    """A zone's latest sound state in a folder of recordings; None if it has never been recorded.

    The tail is replayed under the recorded rules; the world given back runs under ``rules``, by
    default the same. Raises InputError for another map or a later version, and if there are files
    but none is usable: starting afresh would then lose something, which is the operator's call.
    """
    files = list_segments(Path(folder), zone) if Path(folder).is_dir() else []
    best: Recovered | None = None
    damaged = False
    for path in reversed(files):
        try:
            recording = Recording(path)
        except LimitError:
            raise
        except InputError as error:
            _log.warning("recovery passes over %s", error)
            damaged |= not isinstance(error, CutShortError)
            continue
        with recording:
            stops = _recover_file(recording, game_map)
            damaged |= bool(recording.marks) or not recording.truncated
            for stop in stops:
                if best is not None:
                    return _with_last_tick(best, stop)
                best = _recovered(recording, stop, game_map, rules)
            # Only a file that continues another can have its first tick's events in that one.
            if best and (best.last_tick or best.world.tick > recording.first_tick):
                return best
            if best and recording.header.part == 0:
                return best
    if best is None and damaged:
        raise InputError(f"{folder}: no recording of the zone {zone} holds a usable snapshot")
    return best


def _with_last_tick(best: Recovered, earlier: _Stop) -> Recovered:
    """A snapshot's own tick is the end of the blocks before it, unless those were lost."""
    same = (earlier.tick, earlier.parts) == (best.world.tick, best.parts)
    return replace(best, last_tick=earlier.last_tick) if same else best
