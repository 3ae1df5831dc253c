"""The production server and its clients in one process, on a virtual clock and one seed."""

import collections
import heapq
import itertools
import random
from collections.abc import Callable, Iterator
from typing import Protocol

from ...kernel.compiler import prepare
from ...maps import GameMap
from ...protocol import FrameSplitter, decode_server, encode, messages
from ...protocol.native.framing import PREFIX_BYTES, SERVER_FRAME_BYTES_MAX
from ...replay.suspects import compile_watch
from ...server import Plugin, Server
from ...server.server import open_door
from ...sim import Rules, Trait
from ...sim.codes import ABSENT
from ...sim.world import compile_kernels
from .checks.audit import check_movement, check_views
from .checks.monitor import Monitor
from .network import Route, Stream, Traffic
from .players.model_client.frames import obey, play, take_change
from .players.model_client.state import ACK_ONLY, SENT_WIDTH, make_crowd

Script = Iterator[float]
"""Something that happens over time. It yields how many ms to wait before it goes on."""

_VIEW_TAG = messages.View.__struct_config__.tag
_JOINED_TAG = messages.Joined.__struct_config__.tag
_TAG_AT = PREFIX_BYTES + 1


def compile_rig() -> None:
    """Compile what a rig runs, or load it from the cache."""
    compile_kernels()
    compile_watch()
    prepare(play, take_change, obey, check_movement, check_views)


class Sender(Protocol):
    """The owner of a row of the crowd."""

    def send_at(self, sent_ms: int, data: bytes) -> None: ...


class Socket:
    """One connection, with both of its streams. To the server it is a ``Transport``."""

    def __init__(self, rig: "Rig", route: Route, receive: Callable[[bytes], None]) -> None:
        self.up = Stream(rig.up, route.up_ms, route.jitter_ms, self._reach_server)
        self.down = Stream(rig.down, route.down_ms, route.jitter_ms, receive)
        self.carries_views = True
        """The monitor reads every View, so a client that would not need not be sent them."""
        self.takes_stops = True
        self.connection = rig.server.connect(self, "127.0.0.1")
        self._rig, self._viewer = rig, 0
        self._frames, self._sources = rig.monitor.frames, rig.monitor.frame_sources

    def _reach_server(self, data: bytes) -> None:
        if not data:
            self.connection.drop("closed")
            return
        self.connection.receive(data)
        if not self.takes_stops:  # no hello can say so, since only a trace's clients are like this
            self.connection.traits &= ~Trait.OBEYS

    def write(self, data: bytes) -> None:
        size = len(data)
        if data[_TAG_AT] == _VIEW_TAG and size == data[0] + (data[1] << 8) + PREFIX_BYTES:
            self._frames.append(data)
            self._sources += self._viewer, size
            if self.carries_views:
                self.down.write(self._rig.now_ms, data)
            return
        for frame in FrameSplitter(SERVER_FRAME_BYTES_MAX).feed(data):
            if frame[_TAG_AT] == _VIEW_TAG:
                self._frames.append(frame)
                self._sources += self._viewer, len(frame)
            elif frame[_TAG_AT] == _JOINED_TAG:
                joined = decode_server(frame)
                assert isinstance(joined, messages.Joined)
                self._viewer = joined.actor
                self._rig.monitor.start_view(joined.actor)
        self.down.write(self._rig.now_ms, data)

    def close(self) -> None:
        self._rig.monitor.end_view(self._viewer)
        self.down.close(self._rig.now_ms)


class Rig:
    """Add clients and scripts, then ``run``. Any broken invariant raises ``BrokenInvariant``."""

    def __init__(
        self,
        game_map: GameMap,
        seed: int | str = 0,
        *,
        players_max: int = 8,
        rules: Rules | None = None,
        start_ms: int = 1_000,
        monitor: type[Monitor] = Monitor,
    ) -> None:
        self.dice = random.Random(seed)
        self.up, self.down = Traffic(self.dice), Traffic(self.dice)
        self.now_ms = self.up.now_ms = self.down.now_ms = start_ms
        self.server = Server(clock=lambda: self.up.now_ms)
        self.server.identify = open_door
        self.zone = self.server.add_zone("main", game_map, rules)
        self.map, self.world, self.commands = game_map, self.zone.world, self.zone.commands
        self.monitor = monitor(self.zone, players_max)
        self.watch(self.monitor)
        self.crowd = make_crowd(game_map.terrain, players_max)
        self.counts: collections.Counter[str] = collections.Counter()
        """Of what scripts have done, for the findings."""
        self.senders: list[Sender] = []
        self.tick_ms = 1000 // self.world.rules.tick_hz
        self._agenda: list[tuple[float, int, Script]] = []
        self._order = itertools.count()
        self._stalled_until_ms = self._owed_ticks = 0
        self._catches_up = False

    def watch(self, plugin: Plugin) -> None:
        """Add a plug-in to the main zone, for as long as the rig runs."""
        self.zone.add_plugin(plugin)

    def start(self, script: Script, after_ms: float = 0) -> None:
        heapq.heappush(self._agenda, (self.now_ms + after_ms, next(self._order), script))

    def stall_server(self, duration_ms: int, *, catch_up: bool) -> None:
        """The server reads nothing and takes no tick. Then it makes the ticks up, or drops them."""
        self._stalled_until_ms, self._catches_up = self.now_ms + duration_ms, catch_up

    def run(self, duration_ms: float) -> None:
        end_ms = self.now_ms + duration_ms
        while self.now_ms < end_ms:
            self.now_ms += self.tick_ms
            self._run_clients()
            if self.now_ms < self._stalled_until_ms:
                self._owed_ticks += 1
            else:
                self._run_server()

    def _run_clients(self) -> None:
        self.down.deliver(self.now_ms)
        play(self.crowd, 0, len(self.senders), self.now_ms)
        self.collect()
        agenda = self._agenda
        while agenda and agenda[0][0] <= self.now_ms:
            script = heapq.heappop(agenda)[2]
            if (pause_ms := next(script, None)) is not None:
                self.start(script, max(1, pause_ms))

    def collect(self) -> None:
        """Put what the model clients have sent on the wire."""
        crowd, senders = self.crowd, self.senders
        if not (count := crowd.sent_count):
            return
        crowd.sent_count = 0
        rows = crowd.sent[: count * SENT_WIDTH].reshape(-1, SENT_WIDTH).tolist()
        for who, sent_ms, func, rot, x, y, stamp_ms, ack, exact_x, exact_y in rows:
            message: messages.Message
            if func == ACK_ONLY:
                message = messages.Ack(ack)
            else:
                extras = (None if ack == ABSENT else ack, exact_x, exact_y)
                message = messages.Move(
                    func, 0, rot, x, y, stamp_ms, *extras[: 1 if exact_x == ABSENT else 3]
                )
            senders[who].send_at(sent_ms, encode(message))

    def _run_server(self) -> None:
        owed, self._owed_ticks = self._owed_ticks, 0
        if owed:
            self.up.now_ms = self.now_ms
            if self.dice.random() < 0.5:  # its timer may fire before it has read its sockets
                self._tick()
        self.up.deliver(self.now_ms)
        for _ in range(1 + owed * self._catches_up):
            self._tick()

    def _tick(self) -> None:
        self.server.tick()
        self.monitor.check()
