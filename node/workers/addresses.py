"""Where workers listen, and the host by which a client is sent to one."""

import logging
from collections.abc import Sequence
from pathlib import Path

from cryptography import x509
from msgspec.structs import replace

from ...errors import InputError
from ...server.connection import Connection
from ...server.logs import log_sparingly
from ...server.service import is_loopback
from ...server.transport.limits import parse_address
from ..config import Config
from ..features.cluster import is_wildcard

WIRES = ("native", "websocket", "classic", "classic_auth")
"""Each worker has a port for each of these that the front has, in this order."""
PORTS_AFTER = 100
"""By default the workers' ports begin this far after the native port."""
_PORT_MAX = 65_535


def first_port(config: Config) -> int:
    """0 stands for any free ports, which will do where no firewall or proxy must know them."""
    if config.workers.first_port is not None:
        return config.workers.first_port
    is_private = is_loopback(config.host) and not (config.proxy.trusted or config.workers.advertise)
    return 0 if is_private or not config.port else config.port + PORTS_AFTER


def for_worker(config: Config, number: int, wires: Sequence[str]) -> Config:
    """The settings with the ports of one worker, counting from 1. Raises InputError."""
    first = first_port(config)
    if first + config.workers.count * len(wires) - 1 > _PORT_MAX:
        raise InputError(f"the workers' ports would pass {_PORT_MAX}; lower workers.first_port")
    ports = {
        wire: first and first + (number - 1) * len(wires) + index
        for index, wire in enumerate(wires)
    }
    classic = replace(
        config.classic,
        port=ports.get("classic"),
        auth_port=ports.get("classic_auth"),
        public_port=None,
    )
    websocket = replace(config.websocket, port=ports.get("websocket"))
    return replace(config, port=ports["native"], websocket=websocket, classic=classic)


def _certified_host(certificate: str, listening: str) -> str:
    """A client checks a worker's certificate against the host that it was sent to."""
    try:
        extensions = x509.load_pem_x509_certificates(Path(certificate).read_bytes())[0].extensions
        names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (ValueError, x509.ExtensionNotFound):
        names = x509.SubjectAlternativeName([])
    hosts = [name for name in names.get_values_for_type(x509.DNSName) if "*" not in name]
    hosts += map(str, names.get_values_for_type(x509.IPAddress))
    if not hosts:
        raise InputError(
            f"{certificate}: names no single host, so workers.advertise must give the one"
            " that players dial"
        )
    return listening if listening in hosts else hosts[0]


def named_host(config: Config) -> str:
    """The host for native clients; empty if each is sent to the one that it reached."""
    if config.workers.advertise:
        return config.workers.advertise
    if config.proxy.trusted:
        raise InputError("behind a proxy, workers.advertise must give the host that players dial")
    if config.tls.certificate:
        return _certified_host(config.tls.certificate, config.host)
    return "" if is_wildcard(config.host) else config.host


def host_for(link: Connection, config: Config) -> str:
    """``config.cluster.advertise`` holds what ``named_host`` gave."""
    if link.is_classic:  # it speaks no TLS, and takes only an IPv4 address
        named = config.classic.public_address or config.workers.advertise
    else:
        named = config.cluster.advertise.strip("[]")
    if named:
        return named
    reached = parse_address(getattr(link.transport, "local_address", "") or "127.0.0.1")
    if not reached.is_global and parse_address(link.address).is_global:
        detail = "the server seems to be behind NAT, where workers.advertise must be set"
        log_sparingly(logging.WARNING, "private_redirect", host=str(reached), detail=detail)
    return str(reached)
