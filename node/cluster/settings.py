"""The ``[cluster]`` section of a node's settings."""

import re
from typing import Literal
from urllib.parse import unquote, urlsplit

import msgspec

from ...errors import InputError
from ...sim.rules import check_range

LEASE_S = 6
REPLICATED_LEASE_S = 15
"""Its holder uses 12 s of it, and NATS takes up to 9 s to replace a stream's leader."""
ROUNDS_PER_LEASE = 12
_PORT_MAX = 65_535
_BARE_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")


def split_address(text: str) -> tuple[str, int | None]:
    """``HOST``, ``HOST:PORT`` or ``[IPV6]:PORT``. Raises ValueError."""
    parts = urlsplit(f"//{text}")
    if not parts.hostname or parts.netloc != text or re.search(r"[@\s]", text) or parts.port == 0:
        raise ValueError(text)
    return parts.hostname, parts.port


def _is_nats_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("nats", "tls") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def without_secrets(urls: tuple[str, ...]) -> str:
    """Only the hosts and ports, even if a password holds a slash that should have been encoded."""
    return ", ".join(url.partition("://")[2].rpartition("@")[2].partition("/")[0] for url in urls)


def _percent_decoded(text: str) -> str:
    """Text that cannot be the result of percent-encoding stays as it is."""
    try:
        return text if _BARE_PERCENT.search(text) else unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text


def credentials_in(urls: tuple[str, ...]) -> list[dict[str, str]]:
    """Options of nats-py to try in turn: the credentials percent-decoded, and then as written.

    Such options hold for every server. With none, nats-py sends each what its own URL has.
    """
    given = {(url.username, url.password) for url in map(urlsplit, urls) if url.username}
    if len(given) != 1:
        return [{}]
    ((user, password),) = given
    written = {"token": user} if password is None else {"user": user, "password": password}
    decoded = {option: _percent_decoded(text) for option, text in written.items()}
    return [{}] if decoded == written else [decoded, written]


class ClusterConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    urls: tuple[str, ...] = ()
    """NATS servers, such as ``nats://user:password@host:4222``. Any turns the cluster on."""
    bucket: str = "truestep"
    """The nodes that share a bucket are one world."""
    replicas: int = 1
    """How many NATS servers keep the bucket, if this node is the one to create it."""
    advertise: str = ""
    """``HOST`` or ``HOST:PORT``, as players reach this node; by default where it listens."""
    advertise_websocket_port: int | None = None
    """Likewise for WebSocket. The classic wire's game port has ``classic.public_port``."""
    advertise_classic_auth_port: int | None = None
    zones: tuple[str, ...] = ()
    """The zones that this node may run; by default all."""
    rebalance: Literal["never", "empty", "always"] = "empty"
    """Which of its zones this node gives to one that runs fewer."""
    lease_s: float | None = None
    """A node that has not renewed its lease for this long is replaced; see ``lease_for``."""
    checkpoint_s: float = 5
    """How often a zone is saved with its players, if no departure asks for it sooner."""
    connect_s: float = 30
    """How long a starting node waits for NATS."""

    def __post_init__(self) -> None:
        if not all(map(_is_nats_url, self.urls)):
            raise InputError("urls must each be nats://HOST:PORT or tls://HOST:PORT")
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.bucket):
            raise InputError("bucket must be 1 to 64 letters, digits, underscores and hyphens")
        try:
            split_address(self.advertise or "unset")
        except ValueError:
            raise InputError("advertise must be HOST or HOST:PORT") from None
        for name in ("advertise_websocket_port", "advertise_classic_auth_port"):
            if (port := getattr(self, name)) is not None:
                check_range(name, port, 1, _PORT_MAX)
        check_range("replicas", self.replicas, 1, 5)
        check_range("lease_s", self.lease_for(self.replicas), 1, 600)
        check_range("checkpoint_s", self.checkpoint_s, 0.1, 3_600)
        check_range("connect_s", self.connect_s, 0.1, 3_600)

    def lease_for(self, replicas: int) -> float:
        """``lease_s``, or the default for a bucket that has so many replicas."""
        if self.lease_s is not None:
            return self.lease_s
        return REPLICATED_LEASE_S if replicas > 1 else LEASE_S

    @property
    def round_s(self) -> float:
        """How often a node renews its lease and looks at the others'."""
        return (self.lease_s or LEASE_S) / ROUNDS_PER_LEASE
