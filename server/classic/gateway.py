"""What a server's classic connections share: settings, login keys and a hook in each zone."""

import contextlib

from ...kernel.compiler import prepare
from ...maps.query.blocking import segment_clear
from ...protocol import ProtocolError
from ...protocol.classic.xtea import run_cipher
from ...sim import Tick
from ..auth.logins import AnonymousLogins, Logins
from ..connection import Connection, Transport
from ..players import Player
from ..plugin import Plugin
from ..server import Server
from ..zone import Zone
from .connection import ClassicConnection
from .keys import Keys
from .pushes import Pushes
from .settings import ClassicSettings
from .sightings import Sightings
from .talk import TALK, Talk


class ZoneHost(Plugin):
    """Gives a zone's classic connections their turn in each tick, and passes on talk."""

    def __init__(self, zone: Zone, settings: ClassicSettings) -> None:
        self.connections: dict[ClassicConnection, None] = {}
        self.pushes = Pushes(settings)
        self.sightings = Sightings(zone, settings)
        self._talk = Talk()

    def message(self, player: Player, name: str, value: object) -> None:
        if name == TALK and isinstance(value, str):
            self._talk.say(player, value)

    def left(self, player: Player) -> None:
        self._talk.forget(player)

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self.sightings.start_tick()
        for connection in list(self.connections):
            connection.take_turn()


class Gateway:
    """Give ``accept_game`` and ``accept_auth`` to two listeners, and then set ``port``."""

    def __init__(
        self, server: Server, settings: ClassicSettings | None = None, logins: Logins | None = None
    ) -> None:
        """By default any login and password will do."""
        self.server = server
        self.settings = settings or ClassicSettings()
        self.logins = logins or AnonymousLogins()
        self.port = self.settings.port or 0
        """The game port."""
        self.native_port = 0
        """What ``truestep load`` is told when it asks on the game port."""
        self.keys = Keys()
        prepare(segment_clear)
        if self.settings.cipher == "xtea":
            prepare(run_cipher)
        for zone in server.zones.values():
            self.host_of(zone)

    def accept_game(self, transport: Transport, address: str = "") -> Connection:
        return ClassicConnection(self, transport, address, "game_port")

    def accept_auth(self, transport: Transport, address: str = "") -> Connection:
        return ClassicConnection(self, transport, address, "auth_port")

    def host_of(self, zone: Zone) -> ZoneHost:
        return zone.plugin_of(ZoneHost, lambda: ZoneHost(zone, self.settings))

    def rights_of(self, address: str) -> frozenset[str]:
        """On an open server, those of a native client that has no token. An account has none."""
        if isinstance(self.logins, AnonymousLogins):
            with contextlib.suppress(ProtocolError):
                return self.server.identify("", address).rights
        return frozenset()
