"""What stands before every players' port: the limits on sockets, and TLS."""

import logging
import ssl
import sys
from collections.abc import Iterable
from pathlib import Path

from ...errors import InputError
from ...maps.formats.text import read_bytes
from ...server.logs import log
from ...server.transport.limits import SocketLimits
from ...server.transport.listening import Listener
from ..config import TlsConfig
from ..feature import Feature, Metric

_TLS_LISTENERS = ("native", "websocket")
"""The classic client cannot speak it."""
_SPARE_HANDLES = 128
"""Kept back from players, for databases and operators; and two more for each zone's recording."""
_PEM_BYTES_MAX = 1 << 20


def _load_certificate(context: ssl.SSLContext, config: TlsConfig) -> None:
    assert config.certificate
    for path in filter(None, (config.certificate, config.key)):
        read_bytes(Path(path), _PEM_BYTES_MAX)  # OpenSSL would not say which file is missing
    try:
        context.load_cert_chain(config.certificate, config.key, password="")
    except ssl.SSLError:
        files = " and ".join(filter(None, (config.certificate, config.key)))
        raise InputError(f"{files}: not a PEM certificate with its unencrypted key") from None


def _handles_max() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return sys.maxsize if soft == resource.RLIM_INFINITY else soft


class Guards(Feature):
    tls: ssl.SSLContext | None = None

    async def setup(self) -> None:
        config, limits = self.node.config, self.node.config.limits
        room = max(1, _handles_max() - _SPARE_HANDLES - 2 * len(config.zones))
        if room < limits.connections_max // 2:
            log(logging.WARNING, "few_file_handles", connections_max=room)
        self.sockets = SocketLimits(
            min(limits.connections_max, room),
            limits.per_address_max,
            limits.exempt,
            self.node.server.clock,
        )
        if config.tls.certificate:
            self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            _load_certificate(self.tls, config.tls)

    def listener_opened(self, name: str, listener: Listener) -> None:
        listener.admits = self.sockets.admits
        listener.handshake_s = self.node.server.settings.handshake_ms / 1000
        listener.tls = self.tls if name in _TLS_LISTENERS else None

    def reload(self) -> None:
        if self.tls is not None:
            # A load that fails half way would leave the live context with no key.
            for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.tls):
                _load_certificate(context, self.node.config.tls)

    def metrics(self) -> Iterable[Metric]:
        refused = self.sockets.refused
        yield Metric("sockets_refused_total", "Sockets closed unread.", refused, "limit")
        yield Metric("sockets_max", "The limit on players' sockets.", self.sockets.total_max)
