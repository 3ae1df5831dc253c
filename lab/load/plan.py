"""What a load run is asked to do."""

import functools
import importlib
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ...maps import CHUNK_CM
from ...protocol.classic import Dialect
from ...sim.rules import check_range
from .behaviours import Behaviour, Mix

if TYPE_CHECKING:
    from .bots.driver import Driver

BOTS_MAX = 100_000
PLACES = {"spread": 16 * CHUNK_CM, "town": 20_000, "spot": 700}
"""The side, in centimetres, of each placement's square around the spawn point."""
DRIVERS = {
    ("native", "classic"): "bots.native:NativeDriver",
    ("classic", "classic"): "bots.classic:ClassicDriver",
    ("native", "platformer"): "bots.platformers:PlatformerDriver",
    ("websocket", "classic"): "bots.native:NativeDriver",
    ("websocket", "platformer"): "bots.platformers:PlatformerDriver",
}
"""The module and class that play each wire and movement model."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Validated once, at construction. Each field is the option of that name."""

    host: str
    port: int
    """The native port, from which the terrain and the server's figures come."""
    bots: int
    """The honest ones. Cheaters come on top."""
    seconds: float
    """The measured period, which follows the joins and the warm-up."""
    place: str = "spread"
    cheaters: int = 0
    mix: Mix = ((Behaviour.WALK, 1),)
    replay: Path | None = None
    ramp_s: float = 0
    warmup_s: float = 1
    latency_ms: int = 0
    """Added to the round trip, half each way."""
    jitter_ms: int = 0
    watchers: int = 16
    terrain: bool = False
    """Whether each bot downloads the chunks that it is offered."""
    processes: int = 0
    """0 chooses by the number of bots and of cores."""
    seed: int = 1
    token: str = ""
    zone: str = ""
    wire: str = "native"
    model: str = "classic"
    tls: bool = False
    """Whether the native and WebSocket ports speak TLS. The classic wire never does."""
    ca: Path | None = None
    """PEM certificates to trust, in place of the system's."""
    bots_port: int = 0
    """Where the bots connect, if their wire has a port of its own."""
    dialect: Dialect | None = None
    """Of the classic wire, as the server gives it."""

    def __post_init__(self) -> None:
        check_range("the port", self.port, 1, 65_535)
        check_range("--bots", self.bots, 0, BOTS_MAX)
        check_range("--cheaters", self.cheaters, 0, 5_000)
        check_range("--bots plus --cheaters", self.everyone, 1, BOTS_MAX)
        check_range("--seconds", self.seconds, 0.1, 7 * 86_400)
        check_range("--ramp", self.ramp_s, 0, 86_400)
        check_range("--warmup", self.warmup_s, 0, 3_600)
        check_range("--latency", self.latency_ms, 0, 10_000)
        check_range("--jitter", self.jitter_ms, 0, 10_000)
        check_range("--watchers", self.watchers, 0, 1_000)
        check_range("--processes", self.processes, 0, 256)
        check_range("--seed", self.seed, 0, 2**32 - 1)
        if self.place not in PLACES:
            raise InputError(f"--place is {self.place!r}, but must be one of {', '.join(PLACES)}")
        if self.replay and self.model != "classic":
            raise InputError("--replay follows classic players, so it needs --model classic")
        if self.ca and not self.tls:
            raise InputError("--ca needs --tls")
        if (self.wire, self.model) not in DRIVERS:
            known = "; ".join(f"--wire {wire} --model {model}" for wire, model in DRIVERS)
            raise InputError(f"there are no {self.model} bots on a {self.wire} wire, only: {known}")

    @property
    def everyone(self) -> int:
        return self.bots + self.cheaters

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def tls_context(self) -> ssl.SSLContext | None:
        """Raises InputError if ``ca`` cannot be read."""
        return _trusting(self.ca) if self.tls else None

    def driver_class(self) -> "type[Driver]":
        module, name = DRIVERS[self.wire, self.model].split(":")
        found: type[Driver] = getattr(importlib.import_module(f".{module}", __package__), name)
        return found


@functools.cache
def _trusting(ca: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca)
    except ssl.SSLError:
        raise InputError(f"{ca}: not a PEM certificate") from None
    except OSError as error:
        raise InputError(f"{ca}: {error.strerror}") from None


def parse_address(text: str) -> tuple[str, int]:
    """Split ``HOST:PORT``. An IPv6 host is written in brackets."""
    host, _, port = text.strip().rpartition(":")
    if not (host and port.isascii() and port.isdigit() and len(port) <= 5):
        raise InputError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:13500")
    return host.strip("[]"), int(port)
