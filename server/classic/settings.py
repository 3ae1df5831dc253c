"""The settings of the classic listeners."""

import ipaddress
from typing import Literal

from ...errors import InputError
from ...protocol.classic import Dialect
from ...sim.rules import check_range

PORT_MAX = 65_535


class ClassicSettings(Dialect, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A dialect, and how the server treats those who speak it. Validated at construction."""

    port: int | None = None
    """The game port, or 0 for any free one. Without it the classic wire is off."""
    auth_port: int | None = None
    """By default the game port plus one."""
    public_address: str = ""
    """The IPv4 address that clients are told to dial; by default the one that they reached."""
    public_port: int | None = None
    """The game port that clients are told to dial, where a router changes it."""
    empire: int = 2
    packets_per_s: int = 180
    """The most that one client is sent in any second of play."""
    lobby_s: int = 600
    """How long a client may say nothing while it chooses its character or loads the map."""
    resync_s: int = 60
    """How often a playing client's clock is set again. 0 is never."""
    pushes: Literal["all", "monsters", "none"] = "all"
    """Whom a client's blows may push."""
    push_cm_s: int = 400
    """How far reports may push one actor in a second. A longer push is cut short."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("port", self.port or 0, 0, PORT_MAX - (self.auth_port is None))
        check_range("auth_port", self.auth_port or 0, 0, PORT_MAX)
        check_range("public_port", 1 if self.public_port is None else self.public_port, 1, PORT_MAX)
        if self.auth_port is not None and self.port is None:
            raise InputError("auth_port is set, but the game port is not")
        if self.port and self.port == self.auth_port:
            raise InputError(f"port and auth_port are both {self.port}, but must differ")
        check_range("empire", self.empire, 1, 3)
        check_range("packets_per_s", self.packets_per_s, 40, 100_000)
        check_range("lobby_s", self.lobby_s, 1, 86_400)
        check_range("resync_s", self.resync_s, 0, 86_400)
        check_range("push_cm_s", self.push_cm_s, 1, 2_500)
        try:
            ipaddress.IPv4Address(self.public_address or "0.0.0.0")
        except ValueError:
            raise InputError(
                f"public_address is {self.public_address!r}, but the classic wire can carry only"
                " an IPv4 address such as 192.0.2.7"
            ) from None
