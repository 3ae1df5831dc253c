"""What records hold: snapshots, and blocks of consecutive ticks."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
import xxhash

from ...kernel import I64
from ...sim import Tick, World
from ...sim.codes import COMMAND_WIDTH, EVENT_WIDTH
from ...sim.sleep import Clock
from .codec import Predictor
from .framing import Head, RecordKind, compress, decompress

SLEEP_TICKS_MAX = 1 << 24
"""Of one sleep in a block. A longer one counts as damage."""

_Count = Annotated[int, msgspec.Meta(ge=0)]
_Slept = Annotated[int, msgspec.Meta(ge=1, le=SLEEP_TICKS_MAX)]
_Milliseconds = Annotated[int, msgspec.Meta(ge=-(2**56), le=2**56)]


class Note(NamedTuple):
    """An annotation for people, made after ``tick``. The simulation never sees it."""

    tick: int
    kind: str
    value: Any


GAME_PART = "game"
Parts = dict[str, bytes]
"""What is saved beside a world, by name. Only ``logins`` looks inside one."""


class GameState(msgspec.Struct, frozen=True, array_like=True):
    """The saved parts that differ from the record before; in a snapshot, all of them."""

    changes: dict[str, bytes | None] | bytes | None = None
    """None for a part that has gone. Format 1 has the game's part alone, in place of the table."""
    known: bool = True
    """False if a part could not be had. The next state that is known then holds every part."""
    late: bool = False
    """Whether it was taken by a flush or the close, which may be long after the tick."""

    def _by_name(self) -> dict[str, bytes | None]:
        return self.changes if isinstance(self.changes, dict) else {GAME_PART: self.changes}

    def size(self) -> int:
        return sum(len(data or b"") for data in self._by_name().values())

    def after(self, parts: Parts | None) -> Parts | None:
        """All the parts, given those of the record before. None stands for unknown."""
        merged = {**(parts or {}), **self._by_name()}
        return {n: data for n, data in merged.items() if data is not None} if self.known else None


class Point(NamedTuple):
    """A place in a recording at which world and parts are known, and on disk."""

    path: Path
    size: int
    """Of the file up to here."""
    tick: int
    utc_ms: int
    digest: str


def digest_of(world_hash: int, parts: Parts) -> str:
    """Tells a state from any other of the same tick, such as another run's."""
    hashes = [(name, xxhash.xxh3_64_intdigest(data)) for name, data in sorted(parts.items())]
    return xxhash.xxh3_64_hexdigest(msgspec.msgpack.encode((world_hash, hashes)))


_NO_COMMANDS = np.zeros((0, COMMAND_WIDTH), np.int64)
_NO_VERDICTS = np.zeros(0, np.uint8)
_NO_EVENTS = np.zeros((0, EVENT_WIDTH), np.int64)


class RecordedTick(NamedTuple):
    """What went into one step, and what came of it on the server; or else a whole sleep."""

    number: int
    now_ms: int
    commands: I64
    verdicts: bytes
    hash: int | None
    """None within a sleep, where the server took none."""
    slept: int = 0
    """For a sleep, how many ticks it lasted. The other fields are of its last."""

    @classmethod
    def of_sleep(cls, last: int, now_ms: int, ticks: int, hash: int | None) -> "RecordedTick":
        return cls(last, now_ms, _NO_COMMANDS, b"", hash, ticks)

    @property
    def follows(self) -> int:
        """The tick before its first."""
        return self.number - (self.slept or 1)

    def replay(self, world: World) -> Tick:
        if not self.slept:
            return world.step(self.commands, self.now_ms)
        Clock(world).sleep(self.slept, self.now_ms)
        return Tick(world.tick, world.now_ms, _NO_COMMANDS, _NO_VERDICTS, _NO_EVENTS)

    def matches(self, world: World) -> bool:
        """Whether a world that has replayed it is the server's, as far as can be told."""
        return self.hash is None or self.hash == world.hash()

    def part(self, first: int, last: int, began_ms: int) -> "RecordedTick":
        """Those of its ticks that lie in a range, which must be some.

        A sleep's ticks are spread evenly from ``began_ms``, the time of the tick that it follows.
        """
        if not self.slept:
            return self
        first, last = max(first, self.follows + 1), min(last, self.number)
        now_ms = began_ms + (self.now_ms - began_ms) * (last - self.follows) // self.slept
        known_hash = self.hash if last == self.number else None
        return self.of_sleep(last, now_ms, last - first + 1, known_hash)


@dataclass(frozen=True)
class Snapshot:
    """The whole state after a tick."""

    tick: int
    utc_ms: int
    state: bytes
    hash: int
    game: GameState
    after_gap: bool = False
    """Whether ticks are missing between the record before and this one."""

    def size(self) -> int:
        return len(self.state) + self.game.size()

    def encode(self) -> bytes:
        return compress(msgspec.msgpack.encode((self.state, self.hash, self.game)))

    @classmethod
    def decode(cls, head: Head, payload: bytes) -> "Snapshot":
        fields = _unpack(payload, tuple[bytes, int, GameState])
        state, state_hash, game = fields
        return cls(head.tick, head.utc_ms, state, state_hash, game, head.kind == RecordKind.RESTART)


class _StoredBlock(msgspec.Struct, array_like=True):
    elapsed_ms: list[_Milliseconds]
    """The first tick's time, then each tick's since the one before."""
    counts: list[_Count]
    hashes: list[int | None]
    verdicts: bytes
    commands: bytes
    notes: list[Note]
    game: GameState | None
    slept: dict[int, _Slept] = {}
    """The length of each sleep, by its place in the lists above."""


@dataclass(frozen=True)
class Block:
    """Consecutive ticks, the last of which is ``tick``. It may hold notes alone."""

    tick: int
    utc_ms: int
    ticks: Sequence[RecordedTick]
    notes: Sequence[Note] = ()
    game: GameState | None = None
    """The saved parts after the last tick, if any differs from the record before."""

    @property
    def follows(self) -> int:
        """The tick before the first."""
        return self.ticks[0].follows if self.ticks else self.tick

    def utc_ms_of(self, tick: RecordedTick) -> int:
        return self.utc_ms - (self.ticks[-1].now_ms - tick.now_ms)

    def size(self) -> int:
        game_bytes = self.game.size() if self.game else 0
        return game_bytes + sum(tick.commands.nbytes + _TICK_OVERHEAD_BYTES for tick in self.ticks)

    def encode(self, predictor: Predictor) -> bytes:
        times = [0, *(tick.now_ms for tick in self.ticks)]
        # Joined as bytes, since numpy would give up the interpreter lock and wait for it each time.
        rows = np.frombuffer(b"".join(tick.commands.tobytes() for tick in self.ticks), np.int64)
        stored = _StoredBlock(
            elapsed_ms=[later - earlier for earlier, later in itertools.pairwise(times)],
            counts=[len(tick.commands) for tick in self.ticks],
            hashes=[tick.hash for tick in self.ticks],
            verdicts=b"".join(tick.verdicts for tick in self.ticks),
            commands=predictor.encode(rows.reshape(-1, COMMAND_WIDTH)),
            notes=list(self.notes),
            game=self.game,
            slept={at: tick.slept for at, tick in enumerate(self.ticks) if tick.slept},
        )
        return compress(msgspec.msgpack.encode(stored))

    @classmethod
    def decode(cls, head: Head, payload: bytes, predictor: Predictor) -> "Block":
        stored: _StoredBlock = _unpack(payload, _StoredBlock)
        if sum(stored.counts) != len(stored.verdicts):
            raise ValueError("its commands and verdicts differ in number")
        rows = predictor.decode(stored.commands, len(stored.verdicts))
        length = sum(stored.slept.get(at, 1) for at in range(len(stored.counts)))
        ticks = list(_split(stored, rows, head.tick - length))
        return cls(head.tick, head.utc_ms, ticks, stored.notes, stored.game)


_TICK_OVERHEAD_BYTES = 400


def _split(stored: _StoredBlock, rows: I64, number: int) -> Iterator[RecordedTick]:
    now_ms = start = 0
    columns = zip(stored.elapsed_ms, stored.counts, stored.hashes, strict=True)
    for at, (elapsed_ms, count, digest) in enumerate(columns):
        slept = stored.slept.get(at, 0)
        if count if slept else digest is None:
            raise ValueError("a sleep has commands, or a step has no hash")
        number, now_ms, end = number + (slept or 1), now_ms + elapsed_ms, start + count
        verdicts = stored.verdicts[start:end]
        yield RecordedTick(number, now_ms, rows[start:end], verdicts, digest, slept)
        start = end


def _unpack(payload: bytes, shape: Any) -> Any:
    try:
        return msgspec.msgpack.decode(decompress(payload), type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None
