"""Bots that speak the native protocol."""

import collections
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, cast

import numpy as np

from ....client.clock import stamps_apart
from ....kernel import U8
from ....protocol import ProtocolError, Seen, decode_server, encode, messages
from ....protocol.native.framing import PREFIX_BYTES, SERVER_FRAME_BYTES_MAX
from ....protocol.stamps import STAMPS
from ....sim import Cause, Kind
from ....sim.codes import ACTORS_MAX, COORDINATE_CM_MAX
from ..behaviours import Behaviour
from . import swarm
from .driver import Driver, Frames, Share
from .fast_path import MOVE_FRAME_BYTES_MAX, SOLID_X_SHIFT, SOLID_Y_SHIFT, skip_views, write_moves
from .watching import Watch

WATCHER_PING_MS = 1_000
QUIET_MS_MAX = 10_000
"""Any other bot pings only once it has sent nothing for this long."""


class NativeDriver(Driver):
    KERNELS: ClassVar[Sequence[Callable[..., Any]]] = (*swarm.KERNELS, skip_views, write_moves)
    SWARM = swarm.Swarm

    def __init__(self, share: Share) -> None:
        super().__init__(share)
        count = len(self.roles)
        self.swarm = self.SWARM(self.roles, share.site, share.scripts)
        self.watch = Watch(share, self.swarm, self.tally)
        self._partial = [b""] * count
        self._solids = np.zeros(ACTORS_MAX, np.int64)
        self._props_rows = np.zeros(1, np.int64)
        self._out = np.zeros(count * MOVE_FRAME_BYTES_MAX, np.uint8)
        self._ends = np.zeros(count, np.int64)
        self._downloads: dict[int, collections.deque[tuple[int, int]]] = {}
        self._pinged_ms = 0

    def offers(self, bot: int) -> list[str]:
        offers = [messages.OFFER_ACKS, messages.OFFER_PROPS]
        offers += [messages.OFFER_EXACT] * (self.roles[bot].behaviour != Behaviour.CLICK)
        return offers + [messages.OFFER_TERRAIN] * self.share.plan.terrain

    def open(self, bot: int, now_ms: int) -> bytes:
        role, share = self.roles[bot], self.share
        hello = messages.Hello(messages.PROTOCOL_VERSION, self.offers(bot), share.plan.token)
        return encode(hello) + encode(messages.Join(role.name, share.site.joined.zone, role.place))

    def closed(self, bot: int) -> None:
        super().closed(bot)
        self.swarm.stop(bot)
        self.watch.left(bot)
        self._partial[bot] = b""
        self._downloads.pop(bot, None)

    def is_eager(self, bot: int) -> bool:
        return super().is_eager(bot) or bot in self.watch.views or bot in self._downloads

    def due(self, now_ms: int) -> Frames:
        self.tally.counts["props_rows"] += int(self._props_rows[0])
        self._props_rows[0] = 0
        if self._solids[0]:
            self._learn_solids()
        senders, packets = self.swarm.play(now_ms)
        if not senders:
            return (), ()
        write_moves(packets, self._out, self._ends)
        ends = self._ends[: len(senders)].tolist()
        data = self._out[: ends[-1]].tobytes()
        self.tally.counts["packets"] += len(senders)
        return senders, [data[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def audit(self, now_ms: int) -> None:
        self.watch.audit(now_ms)

    def upkeep(self, now_ms: int) -> Frames:
        self.swarm.report(self.tally)
        quiet_ms = min(QUIET_MS_MAX, self.share.site.timeout_ms // 3)
        pinging = self.swarm.silent(now_ms - quiet_ms, now_ms)
        if now_ms - self._pinged_ms >= WATCHER_PING_MS:
            self._pinged_ms = now_ms
            pinging += self.watch.views
        return pinging, [encode(messages.Ping(now_ms % STAMPS))] * len(pinging)

    def _learn_solids(self) -> None:
        """Bots avoid every door and stone that any of them has seen, even once it is gone."""
        self._solids[0] = 0
        self.swarm.see_solids(
            Seen(
                0,
                kind=Kind.STONE,
                x=solid >> SOLID_X_SHIFT,
                y=solid % (1 << SOLID_X_SHIFT) >> SOLID_Y_SHIFT,
                radius_cm=solid % (1 << SOLID_Y_SHIFT),
            )
            for solid in self._solids[self._solids != 0].tolist()
        )

    def receive(self, bot: int, data: bytes, now_ms: int) -> bytes:
        data, at, answer = self._partial[bot] + data, 0, b""
        while True:
            buffer = cast(U8, data)  # any will do
            skipped = skip_views(buffer, at, self._solids, self._props_rows)
            if bot in self.watch.views:
                self._show(bot, data[at:skipped], now_ms)
            at = skipped
            if at + PREFIX_BYTES > len(data):
                break
            size = int.from_bytes(data[at : at + PREFIX_BYTES], "little")
            if size > SERVER_FRAME_BYTES_MAX:
                raise ProtocolError("oversized", f"a frame of {size} bytes")
            if (end := at + PREFIX_BYTES + size) > len(data):
                break
            answer += self.handle(bot, decode_server(data[at:end]), now_ms)
            at = end
        self._partial[bot] = data[at:]
        return answer

    def _show(self, bot: int, frames: bytes, now_ms: int) -> None:
        while frames:
            end = PREFIX_BYTES + int.from_bytes(frames[:PREFIX_BYTES], "little")
            self.handle(bot, decode_server(frames[:end]), now_ms)
            frames = frames[end:]

    def handle(self, bot: int, message: messages.ServerMessage | None, now_ms: int) -> bytes:
        """Act on a message, and give any answer."""
        match message:
            case messages.View() if bot in self.watch.views:
                self.watch.see(bot, message, now_ms)
            case messages.Props() if bot in self.watch.views:
                self.watch.see_props(bot, message)
            case messages.Change():
                return self._change(bot, message, now_ms)
            case messages.Joined():
                if message.zone != self.share.site.joined.zone:
                    raise ProtocolError("warped", f"it was sent to the zone {message.zone}")
                self.watch.joined(bot, message.actor)
            case messages.Pong():
                self.tally.times["ping_ms"][stamps_apart(now_ms, message.client_ms)] += 1
            case messages.ChunkOffer() | messages.ChunkPart() | messages.ChunkDrop():
                return self._download(bot, message)
            case messages.Bye():
                raise ProtocolError(message.reason, message.detail)
        return b""

    def _change(self, bot: int, change: messages.Change, now_ms: int) -> bytes:
        if max(abs(change.x), abs(change.y)) >= COORDINATE_CM_MAX:
            raise ProtocolError("malformed", "a change lies outside the zone")
        self.swarm.change(bot, change, now_ms)
        if change.cause == Cause.CORRECTION:
            self.note_correction(bot, change.reason)
        if bot not in self.playing and change.cause >= Cause.JOIN:
            self.playing.add(bot)
            self.swarm.start(bot, now_ms)
        self.tally.counts["packets"] += 1
        return encode(messages.Ack(change.number))

    def _download(
        self, bot: int, message: messages.ChunkOffer | messages.ChunkPart | messages.ChunkDrop
    ) -> bytes:
        """Ask for each offered chunk in turn, as a client with an empty cache does."""
        wanted = self._downloads.pop(bot, None) or collections.deque()
        chunk, offset = (message.column, message.row), 0
        under_way = wanted[0] if wanted else None
        if isinstance(message, messages.ChunkOffer):
            wanted.append(chunk)
        elif isinstance(message, messages.ChunkPart) and chunk == under_way:
            offset = (message.offset + len(message.data)) % max(1, message.total)
            if offset == 0:
                self.tally.counts["chunks"] += 1
                wanted.popleft()
        elif isinstance(message, messages.ChunkDrop) and chunk in wanted:
            wanted.remove(chunk)
        if not wanted:
            return b""
        self._downloads[bot] = wanted
        if offset or wanted[0] != under_way:
            return encode(messages.ChunkRequest(*wanted[0], offset))
        return b""
