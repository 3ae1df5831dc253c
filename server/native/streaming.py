"""Streaming terrain to clients as they move.

The server offers chunks by digest, nearest first, and a client asks for those it lacks, one part
at a time. A client therefore never has more than one part ahead of its movement messages, however
slow its link, and a tick sends no more than a fixed number of parts to all clients together.
"""

import collections
import functools
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import xxhash

from ...kernel import I32, I64, kernel
from ...kernel.compiler import prepare
from ...kernel.intmath import SUB_BITS
from ...maps import CHUNK_CM, GameMap
from ...protocol.messages import ChunkDrop, ChunkOffer, ChunkPart, ChunkRequest
from ...protocol.native.framing import encode
from ...sim import World
from ...sim.state import State, position_cm

MARGIN_CM = 4_000
"""A chunk is offered once it is within the view distance and this."""
HYSTERESIS_CM = 6_400
"""It is dropped only when it is this much farther again."""
PART_BYTES = 8_192
PARTS_PER_TICK = 128
REVIEWS_PER_TICK = 256
"""Clients whose chunks are reconsidered in one tick. The rest wait their turn."""
CHUNKS_CACHED_MAX = 512
_STEP_BITS = 11
"""A client's chunks are reconsidered each time it crosses a line of a 2,048 cm grid."""
_COMPRESSIONS_PER_TICK = 1

Chunk = tuple[int, int]


class ChunkLibrary:
    """A map's chunks as they go on the wire, compressed once for all clients and zones."""

    def __init__(self, game_map: GameMap) -> None:
        self._map = game_map
        self._parts: collections.OrderedDict[Chunk, list[bytes]] = collections.OrderedDict()
        self.offer = functools.cache(self._offer)

    def _offer(self, chunk: Chunk) -> bytes | None:
        blob = self._map.chunk_blob(*chunk)
        return None if blob is None else encode(ChunkOffer(*chunk, xxhash.xxh3_128_digest(blob)))

    def is_ready(self, chunk: Chunk) -> bool:
        return chunk in self._parts

    def parts(self, chunk: Chunk) -> list[bytes]:
        """The frames of an offered chunk."""
        if chunk not in self._parts:
            data = zlib.compress(self._map.chunk_blob(*chunk) or b"", 4)
            self._parts[chunk] = [
                encode(ChunkPart(*chunk, offset, len(data), data[offset : offset + PART_BYTES]))
                for offset in range(0, len(data), PART_BYTES)
            ]
            if len(self._parts) > CHUNKS_CACHED_MAX:
                self._parts.popitem(last=False)
        self._parts.move_to_end(chunk)
        return self._parts[chunk]


@dataclass(slots=True)
class _Subscriber:
    send: Callable[[bytes], None]
    offered: set[Chunk] = field(default_factory=set)


def _gap_squared(chunk: Chunk, x: int, y: int) -> int:
    """From a point to the nearest point of a chunk."""
    dx = max(chunk[0] * CHUNK_CM - x, x - (chunk[0] + 1) * CHUNK_CM, 0)
    dy = max(chunk[1] * CHUNK_CM - y, y - (chunk[1] + 1) * CHUNK_CM, 0)
    return dx * dx + dy * dy


@kernel
def _step_of(state: State, actor: int) -> int:
    x, y = position_cm(state, actor)
    return (x >> _STEP_BITS << 16) + (y >> _STEP_BITS) + 1


@kernel
def _find_movers(state: State, reviewed_step: I64, movers: I32) -> int:
    """List those who have crossed a line, and count them as reviewed. Returns their number."""
    count, top = 0, min(state.actors.rows.top, len(reviewed_step))
    first = state.totals.tick * len(movers) % max(1, top)  # so that none waits for ever
    for turn in range(first, first + top):
        actor = turn if turn < top else turn - top
        if reviewed_step[actor] == 0 or state.actors.rows.live[actor] == 0:
            continue
        step = _step_of(state, actor)
        if step != reviewed_step[actor] and count < len(movers):
            reviewed_step[actor], movers[count] = step, actor
            count += 1
    return count


class Streamer:
    """One zone's subscribers."""

    def __init__(self, world: World, library: ChunkLibrary, view_cm: int) -> None:
        prepare(_find_movers)
        self._world = world
        self._library = library
        self._load_cm = view_cm + MARGIN_CM
        self._subscribers: dict[int, _Subscriber] = {}
        self._requests: dict[int, ChunkRequest] = {}
        self._reviewed_step = np.zeros(0, np.int64)  # by actor: 0 unsubscribed, -1 never reviewed
        self._movers = np.zeros(REVIEWS_PER_TICK, np.int32)
        self.parts_per_tick = PARTS_PER_TICK
        self.sent_bytes = 0

    def subscribe(self, actor: int, send: Callable[[bytes], None]) -> None:
        if actor >= len(self._reviewed_step):
            self._reviewed_step = np.pad(self._reviewed_step, (0, actor + 1))
        self.unsubscribe(actor)
        self._subscribers[actor] = _Subscriber(send)
        self._reviewed_step[actor] = -1

    def unsubscribe(self, actor: int) -> None:
        if self._subscribers.pop(actor, None):
            self._requests.pop(actor, None)
            self._reviewed_step[actor] = 0

    def request(self, actor: int, request: ChunkRequest) -> None:
        """Queue a client's one outstanding request; a second replaces the first."""
        if actor in self._subscribers:
            self._requests[actor] = request

    def send(self) -> None:
        """After a tick: make and withdraw offers, and answer requests in turn."""
        if self._subscribers:
            self._review_movers()
        if self._requests:
            self._answer_requests()

    def _review_movers(self) -> None:
        state = self._world.state
        if count := _find_movers(state, self._reviewed_step, self._movers):
            for actor in self._movers[:count].tolist():
                x, y = state.actors.x_sub.item(actor), state.actors.y_sub.item(actor)
                self._review(self._subscribers[actor], x >> SUB_BITS, y >> SUB_BITS)

    def _review(self, subscriber: _Subscriber, x: int, y: int) -> None:
        reach, offered = self._load_cm, subscriber.offered
        for chunk in sorted(offered):
            if _gap_squared(chunk, x, y) > (reach + HYSTERESIS_CM) ** 2:
                offered.remove(chunk)
                subscriber.send(encode(ChunkDrop(*chunk)))
        columns = range((x - reach) // CHUNK_CM, (x + reach) // CHUNK_CM + 1)
        rows = range((y - reach) // CHUNK_CM, (y + reach) // CHUNK_CM + 1)
        new = [(column, row) for column in columns for row in rows if (column, row) not in offered]
        for gap, chunk in sorted((_gap_squared(chunk, x, y), chunk) for chunk in new):
            if gap <= reach * reach and (offer := self._library.offer(chunk)):
                offered.add(chunk)
                subscriber.send(offer)

    def _answer_requests(self) -> None:
        compressions = 0
        for actor in list(self._requests)[: self.parts_per_tick]:
            request, subscriber = self._requests[actor], self._subscribers[actor]
            chunk = request.column, request.row
            # A request can cross the drop of its chunk, which is then the answer.
            if chunk in subscriber.offered:
                compressions += not self._library.is_ready(chunk)
                if compressions > _COMPRESSIONS_PER_TICK and not self._library.is_ready(chunk):
                    continue
                parts = self._library.parts(chunk)
                part = parts[min(request.offset // PART_BYTES, len(parts) - 1)]
                self.sent_bytes += len(part)
                subscriber.send(part)
            del self._requests[actor]
