"""The server without its sockets: zones, connections, and one actor for each identity.

Time comes from ``clock`` and bytes from ``Connection.receive``, so the same code runs under
asyncio and on a simulated network.
"""

import collections
import functools
import importlib
import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ..errors import InputError
from ..kernel.compiler import prepare
from ..maps import GameMap
from ..protocol.messages import RIGHT_LOAD_TEST
from ..protocol.native.batch import read_frames
from ..sim import Rules, World
from ..sim.commands import encode_name
from ..sim.platformer.platforms import platform_at
from ..sim.platformer.timing import now_beat
from ..sim.world import compile_kernels
from .connection import Connection, Transport
from .logs import log
from .loop.memory import resident_bytes
from .loop.overload import LEVELS, Governor
from .loop.timing import TickTimes
from .native.connection import NativeConnection
from .native.streaming import ChunkLibrary
from .peers import Peers
from .players import Player
from .replication.sight import write_frames
from .scores import Scores
from .settings import Settings
from .storage.characters import Character, CharacterStore, MemoryStore, Unavailable
from .zone import Zone

_SWEEP_MS = 1_000
"""Silent connections are looked for this often."""
_IMPORTED_LATE = ("numpy.ma", "numba.core.typing.bufproto")
"""By numba, when it first meets an array or a buffer, which would be in a tick."""
_SUSPECTS_MAX = 10_000
_NOTICES_PER_TICK = 128
"""Telling everyone at once that ticks are late would make them later still."""


class Identity(NamedTuple):
    name: str | None
    """The character that a token names; None lets the client choose."""
    rights: frozenset[str]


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
        prepare(read_frames, write_frames, now_beat, platform_at)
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
        self.players: dict[str, Player] = {}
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
        self._warping: dict[str, Connection | None] = {}
        self._libraries: dict[str, ChunkLibrary] = {}
        self._level, self._late = LEVELS[0], False
        self._untold: list[Connection] = []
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
        if game_map.digest not in self._libraries:
            self._libraries[game_map.digest] = ChunkLibrary(game_map)
        zone = Zone(name, world, self.settings, self._libraries[game_map.digest], self._scores)
        if world.tick:
            zone.offset_ms = world.now_ms - self.clock()
        _ = game_map.height(*game_map.spawn_cm), game_map.nearest_free(0, 0)  # loads their kernels
        zone.shed(self._level)
        self.zones[name] = zone
        return zone

    def remove_zone(self, name: str, reason: str = "shutdown") -> None:
        """Drop a zone's players, save them, and free all that belonged to it."""
        zone = self.zones[name]
        for player in list(zone.players.values()):
            if player.link is not None:
                player.link.drop(reason)
        del self.zones[name]
        while zone.players:
            zone.tick(self.clock())
        zone.close()
        if all(other.map.digest != zone.map.digest for other in self.zones.values()):
            del self._libraries[zone.map.digest]

    @property
    def tick_hz(self) -> int:
        usual = self.peers.rules if self.peers else Rules()
        return next((zone.rules for zone in self.zones.values()), usual).tick_hz

    def _check_zone(self, name: str) -> None:
        if name not in self.zones and not (self.peers and self.peers.has_zone(name)):
            raise InputError(f"there is no zone named {name!r}")

    def _is_full(self, zone: Zone) -> bool:
        return len(zone.players) >= self.settings.players_max

    def connect(self, transport: Transport, address: str = "") -> Connection:
        """Accept a native client. Give its bytes to the result's ``receive``."""
        return NativeConnection(self, transport, address)

    def join(
        self, link: Connection, name: str, zone: str = "", place: tuple[int, int] | None = None
    ) -> None:
        """Put a connection in the world as a character. A second login replaces the first.

        ``zone`` and ``place`` are for a new character; with a place they move an old one too.
        """
        if not encode_name(name).strip():
            raise InputError("a player needs a name")
        if zone:
            self._check_zone(zone)
        if name in self.players:
            self._take_over(link, self.players[name], place)
        elif self.governor.level.refuses_joins:
            link.drop("busy", "the server is overloaded; try again later")
        elif self.peers:
            self.peers.join(link, name, zone, place)
        else:
            self.characters.load(name, functools.partial(self._loaded, link, name, zone, place))

    def _take_over(self, link: Connection, player: Player, place: tuple[int, int] | None) -> None:
        if player.link is not None:
            player.link.drop("replaced", "this character has logged in again")
        player.left_because = ""
        if player.name in self._warping:  # the new connection arrives in the old one's stead
            if (warping := self._warping[player.name]) is not None:
                warping.drop("replaced", "this character has logged in again")
            self._warping[player.name] = link
            return
        player.zone.resume(player, link)
        if place is not None:
            player.zone.commands.teleport(player.actor, *place)

    def _loaded(
        self,
        link: Connection,
        name: str,
        zone: str,
        place: tuple[int, int] | None,
        saved: Character | Unavailable | None,
    ) -> None:
        if link.closed:
            return
        if name in self.players:  # another login got in while this one was loading
            self._take_over(link, self.players[name], place)
            return
        if isinstance(saved, Unavailable):
            link.drop("busy", saved.detail)
            return
        character = saved or Character(name=name, zone=zone)
        if place is not None:
            character = character.moved(zone, place)
        self.admit(link, character)

    def admit(self, link: Connection, character: Character) -> None:
        """Bring a character that is not in play into its zone."""
        if self.peers and character.zone not in self.zones:
            self.peers.hand_off(link, character.name)
            return
        zone = self.zones.get(character.zone) or next(iter(self.zones.values()), None)
        if zone is None or self._is_full(zone):
            link.drop("full", "the zone has no room for another player")
            return
        zone_is_gone = character.zone not in ("", zone.name)
        character = character.moved(zone.name, None if zone_is_gone else character.place)
        self.players[character.name] = zone.admit(link, character)

    def warp(self, player: Player, zone: str, place: tuple[int, int] | None = None) -> None:
        """Move a player to another zone with its speed and gates; by default to the spawn point.

        Raises InputError, and leaves the player where it is, if that zone is unknown or full.
        """
        self._check_zone(zone)
        if zone != player.zone.name and zone in self.zones and self._is_full(self.zones[zone]):
            raise InputError(f"the zone {zone} has no room for another player")
        if self.players.get(player.name) is not player or player.name in self._warping:
            return
        if not (player.link is None or isinstance(player.link, Connection)):
            return

        def arrive(character: Character) -> None:
            moved = character.moved(zone, place)
            self._save(moved)
            link = self._warping.pop(moved.name, None)
            if link is not None and not link.closed:
                self.admit(link, moved)

        self._warping[player.name] = player.link
        player.zone.release(player, arrive)

    def _save(self, character: Character) -> None:
        del self.players[character.name]
        self.characters.save(character)

    def disconnected(self, connection: Connection, reason: str) -> None:
        """Called by a connection as it ends."""
        del self.connections[connection]
        self.drops[reason] += 1
        if connection.player is not None:
            connection.player.left_because = reason
            connection.player.zone.release(connection.player, self._save)

    def tick(self) -> None:
        """Step every zone once, and give each client at most one write."""
        now_ms = self.clock()
        if self.peers:
            self.peers.before_tick()
        self._drop_silent(now_ms)
        self._follow_governor()
        zones = list(self.zones.values())
        for zone in zones:
            zone.tick(now_ms)
        for zone in zones:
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
            self._stalled_ms = now_ms  # their packets may be waiting unread
        self._ticked_ms = now_ms
        if now_ms - max(self._swept_ms, self._stalled_ms) < _SWEEP_MS:
            return
        self._swept_ms = now_ms
        settings = self.settings
        heard_by, greeted_by = now_ms - settings.timeout_ms, now_ms - settings.handshake_ms
        for connection in list(self.connections):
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
        zones = self.zones.values()
        figures: dict[str, Any] = self.times.figures() | self.facts
        figures |= {
            "players": len(self.players),
            "overload": self._level.name,
            "memory_bytes": resident_bytes(),
            "cpu_s": time.process_time(),
            "time_ms": self.clock(),
            "counts": dict(sum((zone.counts for zone in zones), collections.Counter())),
            "drops": dict(self.drops),
            "view_bytes": sum(zone.interest.sent_bytes for zone in zones),
            "view_frames": sum(zone.interest.sent_frames for zone in zones),
            "chunk_bytes": sum(zone.streamer.sent_bytes for zone in zones),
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
                found[zone.world.name(actor)] = counts
        return found

    def close(self) -> None:
        """Tell every client, save every character, and close every zone."""
        for connection in list(self.connections):
            connection.drop("shutdown")
        for name in list(self.zones):
            self.remove_zone(name)
