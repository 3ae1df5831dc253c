"""The bots' sockets: non-blocking, and never waited on.

Waiting on a socket would make a server on the same machine pay for each wake-up, and would let a
slow server hold up the schedule.
"""

import errno
import heapq
import itertools
import random
import selectors
import socket
from collections.abc import Callable

from ....protocol import ProtocolError
from ..plan import Plan
from .driver import Driver, Frames
from .wrapping import Nested, Tls, WebSocket, Wrapping

UNSENT_BYTES_MAX = 1 << 16
"""A bot with this much unsent, beyond the kernel's buffers, is lost as ``stalled``."""
READ_MS_MAX = 600
"""Every socket is read at least this often, which is inside the server's wait for an ack."""
_READ_MS_MIN = 100
_READS_PER_MS = 16
_READ_BYTES = 1 << 18
_CONNECTING = (0, errno.EINPROGRESS, errno.EWOULDBLOCK)

Delivery = Callable[[int, bytes, int], None]


class DelayQueue:
    """One direction of a slow network. As in TCP, nothing overtakes on one connection."""

    def __init__(self, delay_ms: int, jitter_ms: int, seed: int) -> None:
        self._delay_ms, self._jitter_ms, self._draw = delay_ms, jitter_ms, random.Random(seed)
        self._waiting: list[tuple[int, int, int, bytes]] = []
        self._latest_ms: dict[int, int] = {}
        self._order = itertools.count()

    def put(self, bot: int, data: bytes, now_ms: int) -> None:
        due_ms = now_ms + self._delay_ms + int(self._draw.random() * self._jitter_ms)
        due_ms = self._latest_ms[bot] = max(due_ms, self._latest_ms.get(bot, 0))
        heapq.heappush(self._waiting, (due_ms, next(self._order), bot, data))

    def deliver(self, delivery: Delivery, now_ms: int) -> None:
        while self._waiting and self._waiting[0][0] <= now_ms:
            _, _, bot, data = heapq.heappop(self._waiting)
            delivery(bot, data, now_ms)


class Sockets:
    def __init__(self, driver: Driver) -> None:
        self._driver, self._counts = driver, driver.tally.counts
        plan, count = driver.share.plan, len(driver.roles)
        port = plan.bots_port or plan.port
        self._family, *_, self._address = _reachable(plan.host, port)
        self.open: dict[int, socket.socket] = {}
        self._wrappings: dict[int, Wrapping] = {}
        self.turned_away: set[int] = set()
        """Bots that an overloaded server has told to try again later."""
        self._unsent: dict[int, bytes] = {}
        self._eager: set[int] = set()
        self._selector = selectors.DefaultSelector()
        self._buffer = memoryview(bytearray(_READ_BYTES))
        self._round_ms = max(_READ_MS_MIN, min(count // _READS_PER_MS, READ_MS_MAX))
        self._reads: int | None = None
        self._lagging = bool(plan.latency_ms or plan.jitter_ms)
        self._up = DelayQueue(plan.latency_ms // 2, plan.jitter_ms, plan.seed)
        self._down = DelayQueue((plan.latency_ms + 1) // 2, plan.jitter_ms, plan.seed + 1)

    def connect(self, bot: int, now_ms: int) -> None:
        self.turned_away.discard(bot)
        try:
            link = self.open[bot] = socket.socket(self._family)
            link.setblocking(False)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if (status := link.connect_ex(self._address)) not in _CONNECTING:
                raise OSError(status, "")
        except OSError as error:
            self.lose(bot, _reason(error))
            return
        self._review(bot)
        if wrapping := _wrapping_for(self._driver.share.plan):
            self._wrappings[bot] = wrapping
        if greeting := self._driver.open(bot, now_ms):
            self.send(([bot], [greeting]), now_ms)

    def close(self, bot: int) -> None:
        if (link := self.open.pop(bot, None)) is None:
            return
        if bot in self._eager:
            self._eager.remove(bot)
            self._selector.unregister(link)
        self._unsent.pop(bot, None)
        self._wrappings.pop(bot, None)
        link.close()
        self._driver.closed(bot)

    def lose(self, bot: int, reason: str) -> None:
        if reason == "busy":
            self.turned_away.add(bot)
            self._counts["turned_away"] += 1
        elif not (reason == "kicked" and self._driver.roles[bot].cheats):
            self._driver.tally.lost[reason] += 1
        self.close(bot)

    def send(self, frames: Frames, now_ms: int) -> None:
        write = self._up.put if self._lagging else self._write
        for bot, frame in zip(*frames, strict=True):
            wrapping = self._wrappings.get(bot)
            write(bot, wrapping.wrap(frame) if wrapping else frame, now_ms)

    def _write(self, bot: int, data: bytes, _now_ms: int) -> None:
        if bot in self._unsent:
            data = self._unsent.pop(bot) + data
        try:
            sent = self.open[bot].send(data)
        except KeyError:
            return  # it was lost while this was on its way
        except OSError as error:
            if error.errno not in (errno.EWOULDBLOCK, errno.ENOTCONN):
                self._read(bot, _now_ms)  # the server may have said why
                if bot in self.open:
                    self.lose(bot, _reason(error))
                return
            sent = 0
        if sent < len(data):
            self._unsent[bot] = data[sent:]
            if len(data) - sent > UNSENT_BYTES_MAX:
                self.lose(bot, "stalled")

    def serve(self, now_ms: int) -> None:
        """Read the eager sockets, and those of the others whose turn it is."""
        for bot in list(self._unsent):
            self._write(bot, b"", now_ms)
        for key, _ in self._selector.select(0) if self._eager else ():
            self._read(key.data, now_ms)
        count = len(self._driver.roles)
        reads = now_ms * count // self._round_ms
        for turn in range(max(reads - count, self._reads or reads), reads):
            self._read(turn % count, now_ms)
        self._reads = reads
        if self._lagging:
            self._up.deliver(self._write, now_ms)
            self._down.deliver(self._take, now_ms)

    def _read(self, bot: int, now_ms: int) -> None:
        try:
            size = self.open[bot].recv_into(self._buffer)
        except (KeyError, BlockingIOError):
            return
        except OSError as error:
            if error.errno != errno.ENOTCONN:
                self.lose(bot, _reason(error))
            return
        self._counts["bytes"] += size
        (self._down.put if self._lagging else self._take)(bot, bytes(self._buffer[:size]), now_ms)

    def _take(self, bot: int, data: bytes, now_ms: int) -> None:
        if bot not in self.open:
            return
        wrapping = self._wrappings.get(bot)
        try:
            if not data:
                raise ProtocolError("closed", "")
            data = wrapping.unwrap(data) if wrapping else data
            answer = data and self._driver.receive(bot, data, now_ms)
        except ProtocolError as error:
            self.lose(bot, error.reason)
            return
        if answer or bot in self._eager:
            self._review(bot)
            if answer or (wrapping and wrapping.has_output):
                self.send(([bot], [answer]), now_ms)

    def _review(self, bot: int) -> None:
        eager = self._driver.is_eager(bot)
        if eager and bot not in self._eager:
            self._eager.add(bot)
            self._selector.register(self.open[bot], selectors.EVENT_READ, bot)
        elif not eager and bot in self._eager:
            self._eager.remove(bot)
            self._selector.unregister(self.open[bot])


def _wrapping_for(plan: Plan) -> Wrapping | None:
    context = plan.tls_context() if plan.wire != "classic" else None
    tls = Tls(context, plan.host) if context else None
    if plan.wire != "websocket":
        return tls
    return Nested(WebSocket(plan.address), tls) if tls else WebSocket(plan.address)


def _reason(error: OSError) -> str:
    if isinstance(error, ConnectionResetError | BrokenPipeError):
        return "closed"
    return errno.errorcode.get(error.errno or 0, "error").lower()


def _reachable(host: str, port: int) -> tuple[int, tuple[str, int]]:
    """The family and address that answer, of those that a name such as localhost has."""
    with socket.create_connection((host, port), timeout=30) as probe:
        return probe.family, probe.getpeername()
