"""Bringing a zone back after a crash, from its last snapshot and the ticks that follow.

The game's state is written in the same record as the ticks that it belongs to, and recovery ends
on a record. World and game are therefore always of one moment, whatever was cut off or damaged.
"""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..maps import GameMap
from ..sim import Rules, Tick, World
from .format.blocks import Block, Snapshot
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


@dataclass(frozen=True)
class _Point:
    """The end of a record at which the world is proven and the game's state is known."""

    tick: int
    utc_ms: int
    state: bytes
    game_state: bytes | None
    last_tick: Tick | None


def _last_point(recording: Recording, mark: Mark, world: World) -> _Point | None:
    """The furthest that one snapshot and its blocks lead."""
    records = recording.records(mark)
    snapshot = next(records)
    if not isinstance(snapshot, Snapshot):
        return None
    if restored(recording, snapshot, world).hash() != snapshot.hash:
        return None
    game, point = snapshot.game, None
    if game.known:
        point = _Point(snapshot.tick, snapshot.utc_ms, snapshot.state, game.data, None)
    for block in records:
        if not isinstance(block, Block):
            break
        tick = None
        for recorded in block.ticks:
            tick = world.step(recorded.commands, recorded.now_ms)
            if world.hash() != recorded.hash:
                _log.warning("%s: tick %d does not replay", recording.path, recorded.number)
                return point
        game = block.game or game
        if game.known:
            unheard = None if game.late else tick
            point = _Point(block.tick, block.utc_ms, world.snapshot(), game.data, unheard)
    return point


def _recover_file(recording: Recording, game_map: GameMap) -> list[_Point]:
    """The best point of a file and, if that is a bare snapshot, the one before it."""
    world = World(game_map, recording.rules)
    recording.check_map(game_map)
    points: list[_Point] = []
    for mark in reversed(recording.marks):
        if point := _last_point(recording, mark, world):
            points.append(point)
            if point.tick != mark.tick or len(points) == 2:
                break
    return points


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
        except InputError as error:
            _log.warning("recovery passes over %s", error)
            damaged |= not isinstance(error, CutShortError)
            continue
        with recording:
            points = _recover_file(recording, game_map)
            damaged |= bool(recording.marks) or not recording.truncated
            for point in points:
                if best is not None:
                    return _with_last_tick(best, point)
                world = World(game_map, rules or recording.rules)
                world.restore(point.state)
                clean = recording.complete and point.tick == recording.last_tick
                best = Recovered(
                    world, point.game_state, point.last_tick, path, point.utc_ms, clean
                )
            # Only a file that continues another can have its first tick's events in that one.
            if best and (best.last_tick or best.world.tick > recording.first_tick):
                return best
            if best and recording.header.part == 0:
                return best
    if best is None and damaged:
        raise InputError(f"{folder}: no recording of the zone {zone} holds a usable snapshot")
    return best


def _with_last_tick(best: Recovered, earlier: _Point) -> Recovered:
    """A snapshot's own tick is the end of the blocks before it, unless those were lost."""
    same = (earlier.tick, earlier.game_state) == (best.world.tick, best.game_state)
    return replace(best, last_tick=earlier.last_tick) if same else best
