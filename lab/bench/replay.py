"""What a recording costs: its size, recording it, verifying it, seeking in it and finding suspects.

The players are made up without sockets, but send what honest ones do: a MOVE every 300 ms or so,
with an exact position and an acknowledgement, over links that each have a delay and jitter.
"""

import collections
import concurrent.futures
import math
import multiprocessing
import random
import statistics
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from ...maps import GameMap
from ...replay import Recorder, Replayer, Span, verify
from ...replay.suspects import Suspects, compile_watch, read_recording
from ...replay.verification import compile_for_replay
from ...sim import Commands, Func, Kind, Move, Spawn, Trait, Verdict, World
from ...sim.codes import CommandKind
from .maps import process_memory_mb

_RUN_CM_S = 450
_REACH_CM = 300
_SEND_MS, _FRAME_MS = 300, 16
_TURN_TRIES = 8
_JOIN_CHANGE = 1
_SEEKS = 20
_FLUSH_TICKS = 250
"""Made-up ticks come faster than real ones, so the recorder is flushed this often."""


@dataclass
class _Walker:
    actor: int
    x: float
    y: float
    delay_ms: int
    sent_ms: int
    angle: float = 0


class SyntheticPlayers:
    """The commands of honest players who wander a world's map, with no client or socket."""

    def __init__(self, world: World, game_map: GameMap, players: int, seed: int = 0) -> None:
        self._world, self._map, self._random = world, game_map, random.Random(seed)
        self.pending = Commands()
        """The commands so far for the next tick."""
        self._due: dict[int, list[tuple[int, int, _Walker]]] = collections.defaultdict(list)
        traits = Trait.CLIENT | Trait.ACKS | Trait.EXACT
        for number in range(players):
            x, y = self._open_point()
            walker = _Walker(world.new_id(), x, y, self._random.randint(10, 120), 0)
            spawn = Spawn(kind=Kind.PLAYER, name=f"player{number}", traits=traits)
            self.pending.spawn(walker.actor, x, y, spawn)
            walker.sent_ms = world.now_ms + 100 + self._random.randrange(_SEND_MS)
            self._post(walker)

    def _open_point(self) -> tuple[int, int]:
        terrain, pick = self._map.terrain, self._random.randrange
        point = self._map.nearest_free(pick(terrain.width_cm), pick(terrain.height_cm))
        return point or self._map.spawn_cm

    def _post(self, walker: _Walker) -> None:
        jitter_ms = min(int(self._random.expovariate(1 / 10)), _SEND_MS // 2)
        arrival_ms = walker.sent_ms + walker.delay_ms + jitter_ms
        self._due[self._world.rules.ticks(arrival_ms)].append((arrival_ms, walker.actor, walker))

    def _steer(self, walker: _Walker) -> tuple[int, int]:
        """Keep straight on, veer as a camera does, or turn; always toward open ground."""
        rng, here = self._random, (int(walker.x), int(walker.y))
        choice = rng.random()
        walker.angle += (
            0 if choice < 0.5 else rng.uniform(-1, 1) * (0.1 if choice < 0.8 else math.pi)
        )
        for _ in range(_TURN_TRIES):
            goal = (
                int(walker.x + _REACH_CM * math.sin(walker.angle)),
                int(walker.y + _REACH_CM * math.cos(walker.angle)),
            )
            if self._map.can_walk(here, goal):
                return goal
            walker.angle = rng.uniform(0, math.tau)
        return here

    def _send(self, walker: _Walker) -> None:
        x, y = int(walker.x), int(walker.y)
        goal = self._steer(walker)
        func = Func.WAIT if goal == (x, y) else Func.MOVE
        rot = int(math.degrees(walker.angle) % 360 / 5) % 72
        self.pending.packet(
            walker.actor, Move(func, rot, *goal, walker.sent_ms, _JOIN_CHANGE, x, y)
        )
        pause_ms = _SEND_MS + self._random.randrange(_FRAME_MS)
        part = _RUN_CM_S * pause_ms / 1000 / _REACH_CM
        onward = x + 0.5 + (goal[0] - x) * part, y + 0.5 + (goal[1] - y) * part
        if self._map.can_walk((x, y), (int(onward[0]), int(onward[1]))):
            walker.x, walker.y = onward
        walker.sent_ms += pause_ms
        self._post(walker)

    def commands(self) -> Commands:
        """Those of the world's next tick."""
        for arrival_ms, _, walker in sorted(self._due.pop(self._world.tick + 1, ())):
            self.pending.arrival_ms = arrival_ms
            self._send(walker)
        return self.pending


@dataclass(frozen=True)
class ReplayCosts:
    """Times are CPU time, but for ``record_wait_worst_ms``."""

    players: int
    seconds: float
    packets: int
    refused: int
    bytes: int
    bytes_per_player_second: float
    record_median_us: float
    record_worst_ms: float
    """What ``Recorder.record`` adds to a tick. The worst is a tick with a snapshot."""
    record_wait_worst_ms: float
    """The same by the wall clock, so with any wait for the writing thread."""
    writer_percent: float
    """Of a core, for the writing thread, were the ticks taken in real time."""
    ok: bool
    speedup: float
    seek_worst_s: float
    """Opening the file included."""
    suspects: int
    suspects_s_per_hour: float
    """What ``replay suspects`` takes for an hour of this crowd."""
    memory_tenth_mb: float | None
    memory_whole_mb: float | None
    """A fresh process's peak after verifying the first tenth of the file, and then all of it."""


@dataclass
class _Recorded:
    packets: int = 0
    refused: int = 0
    call_seconds: list[float] = field(default_factory=list)
    wait_worst_s: float = 0
    writer_seconds: float = 0


def _other_threads_seconds() -> float:
    return time.process_time() - time.thread_time()


def _record(path: Path, game_map: GameMap, players: int, ticks: int) -> _Recorded:
    world, result, others_before = World(game_map), _Recorded(), _other_threads_seconds()
    crowd = SyntheticPlayers(world, game_map, players)
    with Recorder(path, world, game_map) as recorder:
        for number in range(1, ticks + 1):
            tick = world.step(crowd.commands())
            began, began_cpu = time.perf_counter(), time.thread_time()
            recorder.record(tick)
            result.call_seconds.append(time.thread_time() - began_cpu)
            result.wait_worst_s = max(result.wait_worst_s, time.perf_counter() - began)
            result.packets += int((tick.commands[:, 0] == CommandKind.PACKET).sum())
            result.refused += int((tick.verdicts >= Verdict.TOO_FAST).sum())
            if number % _FLUSH_TICKS == _FLUSH_TICKS // 2:
                recorder.flush()
    if recorder.error:
        raise OSError(recorder.error)
    result.writer_seconds = _other_threads_seconds() - others_before
    return result


def _verify(path: Path, ticks: int) -> tuple[bool, float, float | None, float | None]:
    """For a fresh process. Returns the outcome, its CPU seconds, and the two peaks of memory."""
    with Replayer(path) as replayer:
        game_map = replayer.game_map
    verify(path, game_map, span=Span(0, ticks // 10))
    tenth_mb, began = process_memory_mb("VmHWM"), time.process_time()
    ok = verify(path, game_map).ok
    return ok, time.process_time() - began, tenth_mb, process_memory_mb("VmHWM")


def _worst_seek(path: Path, game_map: GameMap) -> float:
    """The tick before a snapshot is the furthest from one."""
    with Replayer(path, game_map) as replayer:
        targets = [mark.tick - 1 for mark in replayer.recording.marks[1:]]
    worst = 0.0
    for target in targets[:: -max(1, len(targets) // _SEEKS)]:
        began = time.process_time()
        with Replayer(path, game_map) as replayer:
            replayer.seek(target)
        worst = max(worst, time.process_time() - began)
    return worst


def _find_suspects(path: Path, game_map: GameMap) -> tuple[int, float]:
    """How many there are, and the CPU seconds that it took."""
    compile_watch()
    found, began = Suspects(), time.process_time()
    with Replayer(path, game_map) as replayer:
        read_recording(found, replayer)
    return len(found.ranked()), time.process_time() - began


def measure_replay(
    game_map: GameMap, players: int, seconds: float, keep: Path | None = None
) -> ReplayCosts:
    """Record a crowd, in ``keep`` or else a temporary file, and measure the recording."""
    compile_for_replay()
    ticks = World(game_map).rules.ticks(seconds * 1000)
    with tempfile.TemporaryDirectory(prefix="truestep-bench-") as folder:
        path = keep or Path(folder) / "crowd.tsr"
        recorded = _record(path, game_map, players, ticks)
        context = multiprocessing.get_context("spawn")
        with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
            ok, verify_seconds, *peaks_mb = pool.submit(_verify, path, ticks).result()
        size = path.stat().st_size
        suspects, suspects_seconds = _find_suspects(path, game_map)
        return ReplayCosts(
            players=players,
            seconds=seconds,
            packets=recorded.packets,
            refused=recorded.refused,
            bytes=size,
            bytes_per_player_second=size / players / seconds,
            record_median_us=statistics.median(recorded.call_seconds) * 1e6,
            record_worst_ms=max(recorded.call_seconds) * 1e3,
            record_wait_worst_ms=recorded.wait_worst_s * 1e3,
            writer_percent=recorded.writer_seconds / seconds * 100,
            ok=ok,
            speedup=seconds / verify_seconds,
            seek_worst_s=_worst_seek(path, game_map),
            suspects=suspects,
            suspects_s_per_hour=suspects_seconds * 3600 / seconds,
            memory_tenth_mb=peaks_mb[0],
            memory_whole_mb=peaks_mb[1],
        )
