"""What stands before every port: the limits on sockets, the trusted proxies, and TLS."""

import logging
import ssl
import sys
from collections.abc import Iterable
from pathlib import Path

from ...errors import InputError
from ...maps.formats.text import read_bytes
from ...server.logs import log
from ...server.transport.limits import Networks, SocketLimits
from ...server.transport.listening import Entry, Listener
from ..config import TlsConfig
from ..feature import Feature, Metric

_TLS_LISTENERS = ("native", "websocket")
"""The classic client cannot speak it."""
_SPARE_HANDLES = 64
"""Kept back from players, besides the operators' sockets and two for each zone's recording."""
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
        pages = config.http, config.viewer, config.site
        operators_ports = sum(section.port is not None for section in pages)
        kept = operators_ports * limits.operator_sockets_max + 2 * len(config.zones)
        if config.record_path:  # each instance has a file open
            kept += min(sum(each.open_max for each in config.instances), _handles_max() // 4)
        room = max(1, _handles_max() - _SPARE_HANDLES - kept)
        if room < limits.connections_max // 2:
            log(logging.WARNING, "few_file_handles", connections_max=room)
        self._limits: list[SocketLimits] = []
        self.sockets = self._add_limits(min(limits.connections_max, room), limits.per_address_max)
        if config.tls.certificate:
            self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            _load_certificate(self.tls, config.tls)

    def listener_opened(self, name: str, listener: Listener) -> None:
        proxy_protocol = name.removesuffix("_auth") in self.node.config.proxy.protocol
        listener.entry = self._entry(self.sockets, name in _TLS_LISTENERS, proxy_protocol)

    def operators_entry(self, *, tls: bool) -> Entry:
        """For the operators' listener, the viewer or the site, each with limits of its own."""
        total_max = self.node.config.limits.operator_sockets_max
        return self._entry(self._add_limits(total_max, total_max // 2), tls, proxy_protocol=False)

    def _entry(self, limits: SocketLimits, tls: bool, proxy_protocol: bool) -> Entry:
        return Entry(
            tls=self.tls if tls else None,
            handshake_s=self.node.server.settings.handshake_ms / 1000,
            limits=limits,
            proxies=Networks(self.node.config.proxy.trusted),
            proxy_protocol=proxy_protocol,
        )

    def _add_limits(self, total_max: int, per_address_max: int) -> SocketLimits:
        config = self.node.config
        exempt = config.limits.exempt + config.proxy.trusted
        limits = SocketLimits(total_max, per_address_max, exempt, self.node.server.clock)
        self._limits.append(limits)
        return limits

    def reload(self) -> None:
        if self.tls is not None:
            # A load that fails half way would leave the live context with no key.
            for context in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), self.tls):
                _load_certificate(context, self.node.config.tls)

    def metrics(self) -> Iterable[Metric]:
        refused = {
            limit: sum(each.refused[limit] for each in self._limits)
            for limit in self.sockets.refused
        }
        yield Metric("sockets_refused_total", "Sockets closed unread.", refused, "limit")
        yield Metric("sockets_max", "The limit on players' sockets.", self.sockets.total_max)
