"""What a server's classic connections share: settings, login keys and a hook in each zone."""

import contextlib

from ...kernel.compiler import prepare, preparing_together
from ...maps.query.blocking import segment_clear
from ...protocol import ProtocolError
from ...protocol.classic.xtea import run_cipher
from ..auth.logins import AnonymousLogins, Logins
from ..players import GUEST
from ..server import Server
from ..zone import Zone
from .encoder import compile_encoder
from .host import ZoneHost
from .inlet import compile_inlet
from .keys import Keys
from .settings import ClassicSettings


class Gateway:
    """Listen with ``accept_game`` and ``accept_auth`` for it, and then set ``port``."""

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
        with preparing_together():
            compile_encoder()
            compile_inlet()
            prepare(segment_clear)
            if self.settings.cipher == "xtea":
                prepare(run_cipher)
        for zone in server.zones.values():
            self.host_of(zone)

    def host_of(self, zone: Zone) -> ZoneHost:
        return zone.plugin_of(ZoneHost, lambda: ZoneHost(zone, self.settings))

    def rights_of(self, address: str) -> frozenset[str]:
        """On an open server, those of a native client that has no token. An account has none."""
        if isinstance(self.logins, AnonymousLogins):
            with contextlib.suppress(ProtocolError):
                return self.server.identify("", address).rights - {GUEST}
        return frozenset()
