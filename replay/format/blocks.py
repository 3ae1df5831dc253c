"""What records hold: snapshots, and blocks of consecutive ticks."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from ...kernel import I64
from ...sim.codes import COMMAND_WIDTH
from .codec import Predictor
from .framing import Head, RecordKind, compress, decompress

_Count = Annotated[int, msgspec.Meta(ge=0)]
_Milliseconds = Annotated[int, msgspec.Meta(ge=-(2**56), le=2**56)]


class Note(NamedTuple):
    """An annotation for people, made after ``tick``. The simulation never sees it."""

    tick: int
    kind: str
    value: Any


class GameState(msgspec.Struct, frozen=True, array_like=True):
    """The game's own opaque state. ``known`` is false if the game failed to give it."""

    data: bytes | None = None
    known: bool = True
    late: bool = False
    """Whether it was taken between ticks, by a flush or the close, rather than with a tick."""


class RecordedTick(NamedTuple):
    """What went into one step, and what came of it on the server."""

    number: int
    now_ms: int
    commands: I64
    verdicts: bytes
    hash: int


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
        return len(self.state) + len(self.game.data or b"")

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
    hashes: list[int]
    verdicts: bytes
    commands: bytes
    notes: list[Note]
    game: GameState | None


@dataclass(frozen=True)
class Block:
    """Consecutive ticks, the last of which is ``tick``. It may hold notes alone."""

    tick: int
    utc_ms: int
    ticks: Sequence[RecordedTick]
    notes: Sequence[Note] = ()
    game: GameState | None = None
    """The game's state after the last tick, if it differs from the record before."""

    @property
    def follows(self) -> int:
        """The tick before the first."""
        return self.tick - len(self.ticks)

    def utc_ms_of(self, tick: RecordedTick) -> int:
        return self.utc_ms - (self.ticks[-1].now_ms - tick.now_ms)

    def size(self) -> int:
        game_bytes = len(self.game.data or b"") if self.game else 0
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
        )
        return compress(msgspec.msgpack.encode(stored))

    @classmethod
    def decode(cls, head: Head, payload: bytes, predictor: Predictor) -> "Block":
        stored: _StoredBlock = _unpack(payload, _StoredBlock)
        if sum(stored.counts) != len(stored.verdicts):
            raise ValueError("its commands and verdicts differ in number")
        rows = predictor.decode(stored.commands, len(stored.verdicts))
        ticks = list(_split(stored, rows, head.tick - len(stored.counts)))
        return cls(head.tick, head.utc_ms, ticks, stored.notes, stored.game)


_TICK_OVERHEAD_BYTES = 400


def _split(stored: _StoredBlock, rows: I64, number: int) -> Iterator[RecordedTick]:
    now_ms = start = 0
    for elapsed_ms, count, digest in zip(
        stored.elapsed_ms, stored.counts, stored.hashes, strict=True
    ):
        number, now_ms, end = number + 1, now_ms + elapsed_ms, start + count
        yield RecordedTick(number, now_ms, rows[start:end], stored.verdicts[start:end], digest)
        start = end


def _unpack(payload: bytes, shape: Any) -> Any:
    try:
        return msgspec.msgpack.decode(decompress(payload), type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None
