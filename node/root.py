"""The composition root: a server, its zones, its features and its tick loop, started and stopped.

Whatever stage a start fails at, all that came before it is undone.
"""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from typing import Any, Self, TypeVar

from ..errors import InputError
from ..limits import within_memory
from ..maps import GameMap, load_map
from ..maps.demo import generated_world
from ..maps.store import release_pages
from ..server import Server, Zone
from ..server.auth.logins import Logins
from ..server.interzone.instances import is_instance
from ..server.logs import log
from ..server.loop.memory import trim_heap
from ..server.service import Service
from ..server.storage.characters import MemoryStore
from ..server.transport.listening import Listener, MakeProtocol
from ..sim import World
from .config import Config, ZoneConfig
from .feature import Feature, Opening
from .features import features_for
from .features.recording import Recordings
from .features.recovery import Recovery
from .losses import Losses

Kind = TypeVar("Kind", bound=Feature)

_START_TICKS = 25
"""By then the monsters have been spawned, and that has been recorded."""


class Node:
    """``async with Node(config).running() as node`` serves for as long as the block runs."""

    def __init__(
        self,
        config: Config,
        extra: Sequence[type[Feature]] = (),
        *,
        clock: Callable[[], int] | None = None,
    ) -> None:
        """``extra`` are features of your own, which come just before the recording."""
        self.config = config
        self.server = Server(config.settings_in_force, clock=clock)
        self.losses = Losses(self.server.clock)
        """Where any feature reports what it could not save."""
        self.logins = Logins()
        """Checks a classic client's login and password, once the features are set up."""
        self.addresses: dict[str, tuple[str, int]] = {}
        """The host and port of each listener: ``native``, ``websocket``, ``http`` and so on."""
        self.zones_at_start: Sequence[ZoneConfig] = config.zones
        """A feature that places zones itself empties this in ``setup``."""
        self.between_ticks: list[Callable[[], None]] = []
        """Called after each of the server's ticks, when every zone has taken its step."""
        self.exits = contextlib.AsyncExitStack()
        """Unwound once the players are saved and the zones are closed."""
        self.ready = False
        """Whether it takes players."""
        self._maps: dict[tuple[object, ...], GameMap] = {}
        self._service = Service(self.server, config.host)
        self.features = [kind(self) for kind in self._feature_kinds(extra)]

    def _feature_kinds(self, extra: Sequence[type[Feature]]) -> list[type[Feature]]:
        return features_for(self.config, extra)

    @property
    def clustered(self) -> bool:
        """Whether it shares its zones with other processes."""
        return bool(self.config.cluster.urls)

    @property
    def port(self) -> int:
        """Of the native protocol over TCP."""
        return self.addresses["native"][1]

    def find(self, kind: type[Kind]) -> Kind | None:
        """A feature, if it is on."""
        return next((feature for feature in self.features if isinstance(feature, kind)), None)

    def note(self, zone: Zone, kind: str, value: object) -> None:
        """Annotate a zone's recording, if it has one, with plain data."""
        if (recordings := self.find(Recordings)) and zone.name in recordings.recorders:
            recordings.recorders[zone.name].note(kind, value)

    def reload(self) -> None:
        """Read the keys and the certificate again; where that fails, keep the old ones."""
        failed = False
        for feature in self.features:
            try:
                feature.reload()
            except InputError as error:
                failed = True
                log(logging.ERROR, "reload_failed", cause=str(error))
        if not failed:
            log(logging.INFO, "reloaded")

    def map_of(self, zone: ZoneConfig) -> GameMap:
        """A zone's map, loaded once for all the zones that share it."""
        key = zone.map, zone.generate, zone.assets, zone.server
        if key not in self._maps:
            made = zone.generate
            folder = generated_world(made.seed, made.size) if made else zone.map
            self._maps[key] = game_map = load_map(folder, assets=zone.assets, server=zone.server)
            for warning in game_map.warnings:
                log(logging.WARNING, "map_warning", map=game_map.name, warning=str(warning))
        return self._maps[key]

    def open_zone(self, config: ZoneConfig) -> Zone:
        """Open a zone with all that the features add to it. ``server.remove_zone`` closes it."""
        game_map = self.map_of(config)
        opening = Opening(config, game_map, World(game_map, self.config.rules_in_force))
        for feature in self.features:
            feature.prepare_zone(opening)
        zone = self.server.add_zone(config.full_name, opening.world)
        zone.slept_since_saved = opening.slept_ticks
        try:
            with within_memory(f"the saved state of the zone {zone.name}"):
                for feature in self.features:
                    feature.zone_opened(zone, opening)
        except BaseException:
            self._discard(zone)
            raise
        return zone

    def open_instance(self, name: str) -> Zone:
        """As ``open_zone``, from the template that an instance's name begins with."""
        return self.open_zone(self.config.instance_config(name))

    def _discard(self, zone: Zone) -> None:
        """A zone that is half open may lack its game, so nothing is saved from it."""
        characters, self.server.characters = self.server.characters, MemoryStore()
        try:
            self.server.remove_zone(zone.name)
        finally:
            self.server.characters = characters

    async def listen(self, name: str, protocol: MakeProtocol, port: int) -> None:
        """Open a port for players. ``stream_protocol`` makes a ``protocol`` for any TCP wire."""
        self._opened(name, await self._service.listen(protocol, port))

    def _opened(self, name: str, listener: Listener) -> None:
        for feature in self.features:
            feature.listener_opened(name, listener)
        self.addresses[name] = self.config.host, listener.port

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run a task until the node stops. If it raises, the node stops with that error."""
        self._service.spawn(work)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """Start; then, when the block ends, tell the clients, save, and close the recordings.

        Raises InputError at the end if anything was lost, or is still not saved.
        """
        async with self.exits, self._service.running():
            try:
                await self._start()
                yield self
            finally:
                self._service.begin_stop()
                was_ready, self.ready = self.ready, False
                for feature in reversed(self.features if was_ready else []):
                    await feature.stopping()
        self.losses.check()

    async def _start(self) -> None:
        for feature in self.features:
            await feature.setup()
        self._opened("native", await self._service.listen_native(self.config.port))
        for feature in self.features:
            await feature.open_ports()
        for zone in self.zones_at_start:
            self.map_of(zone)
        if recovery := self.find(Recovery):
            recovery.restore_instances()  # first, so that the other zones' games find them
        for zone in self.zones_at_start:
            self.open_zone(zone)
        zones = self.server.zones
        zones |= {name: zones.pop(name) for name in list(zones) if is_instance(name)}  # to the end
        for feature in self.features:
            await feature.start()
        self._service.start(self.between_ticks)
        self.spawn(self._tidy_after_start())
        self.ready = True

    async def _tidy_after_start(self) -> None:
        """Spawning reads all over each map, and its commands take more room than any tick's."""
        for _ in range(_START_TICKS):
            await asyncio.sleep(1 / self.server.tick_hz)
        release_pages()
        trim_heap()
