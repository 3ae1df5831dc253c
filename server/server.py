"""The server without its sockets: its zones, its connections and its tick.

Time comes from ``clock`` and bytes from ``Connection.receive``, so the same code runs under
asyncio and on a simulated network.
"""

import collections
import importlib
import logging
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, Self

from ..errors import InputError
from ..kernel.compiler import prepare
from ..maps import GameMap
from ..protocol.messages import RIGHT_LOAD_TEST
from ..protocol.native.batch import read_frames
from ..sim import Rules, World
from ..sim.platformer.platforms import platform_at
from ..sim.platformer.timing import now_beat
from ..sim.records import note_record
from ..sim.world import compile_kernels
from .connection import Connection
from .interzone.instances import INSTANCE_PART, Instances, is_instance, template_of
from .interzone.post import POST_PART, Post
from .logs import log
from .loop.memory import resident_bytes
from .loop.overload import LEVELS, Governor
from .loop.timing import TickTimes
from .native.connection import NativeConnection
from .native.streaming import ChunkLibrary
from .native.views import write_frames
from .players import GUEST, Destination, Player
from .policy import Scores
from .replication.interest import compile_interest
from .roster import Doorman, Peers, Roster
from .settings import Settings
from .storage.characters import CharacterStore, MemoryStore
from .totals import ZoneTotals
from .transport.interface import Transport
from .zone import Zone

_SWEEP_MS = 1_000
"""Silent connections are looked for this often..."""
_SWEPT_PER_TICK = 256
"""...among so many in each tick, in case thousands have fallen silent together."""
_IMPORTED_LATE = ("numpy.ma", "numba.core.typing.bufproto")
"""By numba, when it first meets an array or a buffer, which would be in a tick."""
_SUSPECTS_MAX = 10_000
_NOTICES_PER_TICK = 128
"""Telling everyone at once that ticks are late would make them later still."""


class Identity(NamedTuple):
    name: str | None
    """The character that a token names; None lets the client choose."""
    rights: frozenset[str]

    @classmethod
    def of_guest(cls, name: str) -> Self:
        """For a client that has proved nothing, and is lent a name."""
        return cls(name, frozenset({GUEST}))

    @property
    def guest(self) -> bool:
        return GUEST in self.rights


def open_door(_token: str, _address: str) -> Identity:
    """Anyone may play under any name, and load-test. For loopback only."""
    return Identity(None, frozenset({RIGHT_LOAD_TEST}))


def anonymous_door(_token: str, _address: str) -> Identity:
    """Anyone may play under any name, with no further right."""
    return Identity(None, frozenset())


def _monotonic_clock() -> Callable[[], int]:
    now_ns, start_ns = time.monotonic_ns, time.monotonic_ns()
    return lambda: (now_ns() - start_ns) // 1_000_000


class Server:
    """Add zones, then call ``tick`` at their rate; ``serve`` does that under asyncio."""

    def __init__(
        self, settings: Settings | None = None, *, clock: Callable[[], int] | None = None
    ) -> None:
        compile_kernels()
        compile_interest()
        prepare(read_frames, write_frames, now_beat, platform_at, note_record)
        for module in _IMPORTED_LATE:
            importlib.import_module(module)
        self.settings = settings or Settings()
        self.clock = clock or _monotonic_clock()
        """Monotonic milliseconds."""
        self.identify: Callable[[str, str], Identity] = anonymous_door
        """Takes a hello's token and the client's address. Raises ProtocolError to refuse."""
        self.characters: CharacterStore = MemoryStore()
        self.peers: Peers | None = None
        """The rest of the cluster, if there is one."""
        self.zones: dict[str, Zone] = {}
        self.expected_zones: Collection[str] = ()
        """Zones that a game may name, though the server has yet to add them, or has closed them."""
        self.instances = Instances(self)
        self.post = Post()
        self.doormen: dict[str, Doorman] = {}
        """By zone: what may refuse a login, or start a new character elsewhere."""
        self.totals = ZoneTotals(self.zones)
        self._roster = Roster(self)
        self.join, self.admit = self._roster.join, self._roster.admit
        self.screen, self.check_choice = self._roster.screen, self._roster.check_choice
        self.players = self._roster.players
        """By name."""
        self.connections: dict[Connection, None] = {}
        """In the order in which they opened."""
        self.unflushed: list[Connection] = []
        self.times = TickTimes()
        self.governor = Governor(self.settings.batch_ticks_max)
        self.facts: dict[str, Any] = {}
        """What other listeners add to ``figures``."""
        self.drops: collections.Counter[str] = collections.Counter()
        """Ended connections, by reason."""
        self._scores = Scores(self.clock, self.settings.score_half_life_s)
        self._libraries: dict[str, ChunkLibrary] = {}
        self._level, self._late = LEVELS[0], False
        self._untold: list[Connection] = []
        self._unswept: list[Connection] = []
        self._ticked_ms = self._swept_ms = self._stalled_ms = self.clock()

    def add_zone(self, name: str, source: GameMap | World, rules: Rules | None = None) -> Zone:
        """Open a zone on a map, or go on with a restored world. The first is the default zone."""
        world = source if isinstance(source, World) else World(source, rules)
        if name in self.zones:
            raise InputError(f"there is already a zone named {name!r}")
        if self.zones and world.rules.tick_hz != self.tick_hz:
            raise InputError(f"zone {name!r} must tick at {self.tick_hz} Hz like the others")
        game_map = world.ground
        assert isinstance(game_map, GameMap)
        if game_map.terrain_key not in self._libraries:
            self._libraries[game_map.terrain_key] = ChunkLibrary(game_map)
        zone = Zone(name, world, self.settings, self._libraries[game_map.terrain_key], self._scores)
        if world.tick:
            zone.offset_ms = world.now_ms - self.clock()
        _ = game_map.height(*game_map.spawn_cm), game_map.nearest_free(0, 0)  # loads their kernels
        zone.shed(self._level)
        self.zones[name] = zone
        if is_instance(name) and template_of(name) in self.instances.templates:
            self.instances.attach(zone)
        return zone

    def has_zone(self, name: str) -> bool:
        """Whether a zone or an instance exists, here or on another node."""
        if name in self.zones or name in self.instances.charters or name in self.expected_zones:
            return True
        return bool(self.peers and self.peers.has_zone(name))

    def restore_parts(self, zone: Zone, parts: Mapping[str, bytes | None]) -> None:
        """Give a restored zone its unsent messages and, if it is an instance, its members.

        ``parts`` is what its ``saved_parts`` gave. Call it before the zone gets its game. Raises
        InputError if a part cannot be read.
        """
        if saved := parts.get(POST_PART):
            self.post.restore(zone.name, saved)
        if saved := parts.get(INSTANCE_PART):
            self.instances.restore(zone.name, saved)

    def adopt_players(
        self,
        zone: Zone,
        saved: bytes | None = None,
        *,
        outdated: Collection[str] = (),
        tick_hz: int | None = None,
    ) -> None:
        """Take on the players of a restored world, given its saved part ``players``.

        They have no connection, and are saved as they leave in the first tick. A login before then
        takes the player over. One that is in another zone already, or is named as ``outdated``, is
        removed and not saved. ``tick_hz`` is the rate that the world was saved under. Raises
        InputError if the part cannot be read.
        """
        self._roster.adopt(zone, saved, outdated, tick_hz or zone.rules.tick_hz)

    def remove_zone(self, name: str, reason: str = "shutdown") -> None:
        """Drop a zone's players, save them, and free all that belonged to it."""
        zone = self.zones[name]
        for player in list(zone.players.values()):
            if player.link is not None:
                player.leave_reason = "shutdown"
                player.link.drop(reason)
        del self.zones[name]
        while zone.players:
            zone.tick(self.clock())
        self.totals.keep(zone)
        zone.close()
        self.post.forget(name)
        self.doormen.pop(name, None)
        self.instances.detach(name)
        if all(other.map.terrain_key != zone.map.terrain_key for other in self.zones.values()):
            del self._libraries[zone.map.terrain_key]

    @property
    def tick_hz(self) -> int:
        """Ticks a second, which is the same in all of its zones."""
        if self.zones:
            return next(iter(self.zones.values())).rules.tick_hz
        return (self.peers.rules if self.peers else Rules()).tick_hz

    def connect(self, transport: Transport, address: str = "") -> Connection:
        """Accept a native client. Give its bytes to the result's ``receive``."""
        return NativeConnection(self, transport, address)

    def warp(self, player: Player, zone: str, place: tuple[int, int] | None = None) -> None:
        """Move a player to another zone with its speed and gates; by default to the spawn point.

        Raises InputError, and leaves the player where it is, if that zone is unknown or full,
        or is an instance that is not open to it.
        """
        self._roster.warp(player, zone, place)

    def send_out(self, player: Player, destination: Destination) -> None:
        """A warp that cannot fail: if its zone is full, the player is saved there and dropped."""
        self._roster.send_out(player, destination)

    def leave(self, player: Player) -> None:
        """Log a player out, as if its client had hung up, but leave the connection open."""
        self._roster.leave(player, "left")

    def disconnected(self, connection: Connection, reason: str) -> None:
        """Called by a connection as it ends."""
        del self.connections[connection]
        if connection.has_socket:
            self.drops[reason] += 1
        if connection.player is not None:
            self._roster.leave(connection.player, reason)

    def tick(self) -> None:
        """Step every zone that is awake, and give each client at most one write."""
        now_ms = self.clock()
        if self.peers:
            self.peers.before_tick()
        elif self.post.sending:
            self.post.deliver()
        self.instances.tend()
        self._drop_silent(now_ms)
        self._follow_governor()
        awake = []
        for zone in list(self.zones.values()):
            if not zone.try_to_sleep(now_ms):
                zone.tick(now_ms)
                awake.append(zone)
        for zone in awake:
            zone.send()
        while self.unflushed:
            self.unflushed.pop().flush()

    def _follow_governor(self) -> None:
        governor = self.governor
        if governor.level != self._level:
            self._level = governor.level
            log(logging.WARNING, "overload", state=self._level.name, load=round(governor.load, 2))
            for zone in self.zones.values():
                zone.shed(self._level)
        if governor.late != self._late:
            self._late, self._untold = governor.late, list(self.connections)
        for _ in range(min(len(self._untold), _NOTICES_PER_TICK)):
            if (connection := self._untold.pop()).player is not None:
                tick_hz = round(self.tick_hz / governor.pace) if self._late else self.tick_hz
                connection.tell_pace(self._late, tick_hz)

    def _drop_silent(self, now_ms: int) -> None:
        if now_ms - self._ticked_ms > _SWEEP_MS:
            self._stalled_ms, self._unswept = now_ms, []  # their packets may be waiting unread
        self._ticked_ms = now_ms
        if not self._unswept:
            if now_ms - max(self._swept_ms, self._stalled_ms) < _SWEEP_MS:
                return
            self._swept_ms, self._unswept = now_ms, list(reversed(self.connections))
        settings = self.settings
        heard_by, greeted_by = now_ms - settings.timeout_ms, now_ms - settings.handshake_ms
        for _ in range(min(len(self._unswept), _SWEPT_PER_TICK)):
            if (connection := self._unswept.pop()).closed:
                continue
            if not connection.heard_since(heard_by):
                connection.drop("timeout", f"nothing was heard for {settings.timeout_ms} ms")
            elif (
                connection.player is None
                and connection.opened_ms < greeted_by
                and not connection.greeted
            ):
                connection.drop("timeout", f"the handshake took over {settings.handshake_ms} ms")

    def figures(self, *, reset: bool = False) -> dict[str, Any]:
        """Tick figures since the last reset, running totals, and who has been refused."""
        totals = self.totals.in_all()
        figures: dict[str, Any] = self.times.figures() | self.facts
        figures |= {
            "players": len(self.players),
            "overload": self._level.name,
            "memory_bytes": resident_bytes(),
            "cpu_s": time.process_time(),
            "tick_thread_cpu_s": time.thread_time(),
            "time_ms": self.clock(),
            "counts": dict(totals.counts),
            "drops": dict(self.drops),
            "view_bytes": totals.view_bytes,
            "view_frames": totals.view_frames,
            "chunk_bytes": totals.chunk_bytes,
            "refused": self._refused_players(),
        }
        if reset:
            self.times.reset()
        return figures

    def _refused_players(self) -> dict[str, tuple[int, int]]:
        """The corrections and violations of each player that has any, by name."""
        found = {}
        for zone in self.zones.values():
            tracks = zone.world.state.tracks
            for actor in (
                (tracks.corrections | tracks.violations).nonzero()[0][:_SUSPECTS_MAX].tolist()
            ):
                counts = int(tracks.corrections[actor]), int(tracks.violations[actor])
                player = zone.players.get(actor)
                found[player.name if player else zone.world.name(actor)] = counts
        return found

    def close(self) -> None:
        """Tell every client, save every character, and close every zone."""
        for connection in list(self.connections):
            if connection.player is not None:
                connection.player.leave_reason = "shutdown"
            connection.drop("shutdown")
        self.expected_zones = {*self.expected_zones, *self.zones}  # what is sent to them is saved
        while self.zones:  # a game may open an instance as its players leave
            self.remove_zone(next(iter(self.zones)))
