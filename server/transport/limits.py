"""Limits on open sockets, by address and in total, and on failed logins."""

import collections
import ipaddress
import logging
import socket
from collections.abc import Callable, Iterable

from ..logs import log_sparingly

SOURCES_MAX = 100_000
"""Past this many remembered addresses or accounts, the oldest is forgotten."""
TRUST_MS = 600_000
"""How long an address is free of its limit after showing the load-test right."""
_SWEPT_SOCKETS_PER_MS = 80
"""A full table is searched for closed sockets no faster than this: 20,000 in 250 ms."""
_MINUTE_MS = 60_000


def parse_address(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Without a scope, and as IPv4 if it stands for that. Raises ValueError."""
    parsed = ipaddress.ip_address(address.partition("%")[0])
    return getattr(parsed, "ipv4_mapped", None) or parsed


class Networks:
    """A list of addresses and networks, for ``address in networks``."""

    def __init__(self, networks: Iterable[str] = ()) -> None:
        self._networks = [ipaddress.ip_network(network, strict=False) for network in networks]

    def __contains__(self, address: str) -> bool:
        return any(parse_address(address) in network for network in self._networks)


def source_of(address: str) -> str:
    """What counts as one address: for IPv6 its /64, since one subscriber has all of that."""
    if ":" not in address:
        return address
    parsed = parse_address(address)
    return str(parsed if parsed.version == 4 else ipaddress.ip_network((parsed, 64), strict=False))


def _remember(times: collections.OrderedDict[str, float], key: str, time_ms: float) -> None:
    times[key] = time_ms
    times.move_to_end(key)
    if len(times) > SOURCES_MAX:
        times.popitem(last=False)


class Failures:
    """Each key may fail ``per_minute`` times at once, and earns that many back a minute."""

    def __init__(self, per_minute: int, clock: Callable[[], int]) -> None:
        self.per_minute, self.clock = per_minute, clock
        self.total = 0
        self._cost_ms = _MINUTE_MS / per_minute
        self._forgiven_ms: collections.OrderedDict[str, float] = collections.OrderedDict()

    def locked(self, key: str) -> bool:
        owed_ms = self._forgiven_ms.get(key, 0) - self.clock()
        return owed_ms > _MINUTE_MS - self._cost_ms + 0.5

    def add(self, key: str) -> None:
        self.total += 1
        since_ms = max(self._forgiven_ms.get(key, 0), self.clock())
        _remember(self._forgiven_ms, key, since_ms + self._cost_ms)


class SocketLimits:
    """Counts the sockets that it has admitted, at any stage of any wire, until they are closed."""

    def __init__(
        self, total_max: int, per_address_max: int, exempt: Iterable[str], clock: Callable[[], int]
    ) -> None:
        self.total_max = total_max
        self.refused = {"total": 0, "address": 0}
        self._per_address_max = self._untrusted_max = per_address_max
        self._exempt = Networks(exempt)
        self._clock = clock
        self._sockets: dict[str, list[socket.socket]] = {}
        self.count = self._count_when_swept = 0
        self._sweep_ms = total_max // _SWEPT_SOCKETS_PER_MS
        self._swept_ms = -self._sweep_ms
        self._trusted_ms: collections.OrderedDict[str, float] = collections.OrderedDict()

    def trust(self, address: str) -> None:
        _remember(self._trusted_ms, source_of(address), self._clock() + TRUST_MS)

    def trust_all(self, trusted: bool = True) -> None:
        self._per_address_max = self.total_max if trusted else self._untrusted_max

    def admits(self, client: socket.socket, address: str) -> bool:
        full, grown = self.count >= self.total_max, self.count > 2 * self._count_when_swept + 64
        if grown or (full and self._clock() - self._swept_ms >= self._sweep_ms):
            self._sweep()
        if self.count >= self.total_max:
            return self._refuse("total", address)
        return self._add(client, address)

    def readmits(self, client: socket.socket, proxy: str, address: str) -> bool:
        """Count a socket that was admitted as a proxy's against its client instead."""
        self._sockets[source_of(proxy)].remove(client)
        self.count -= 1
        return self._add(client, address)

    def _add(self, client: socket.socket, address: str) -> bool:
        source = source_of(address)
        if self._is_crowded(source) and not self._is_free(source, address):
            self._forget_closed(source)
            if self._is_crowded(source):
                return self._refuse("address", address)
        self._sockets.setdefault(source, []).append(client)
        self.count += 1
        return True

    def _is_crowded(self, source: str) -> bool:
        return len(self._sockets.get(source, ())) >= self._per_address_max

    def _is_free(self, source: str, address: str) -> bool:
        trusted = self._trusted_ms.get(source, 0) > self._clock()
        return trusted or address in self._exempt

    def _refuse(self, limit: str, address: str) -> bool:
        self.refused[limit] += 1
        log_sparingly(logging.WARNING, "socket_refused", address=address, limit=limit)
        return False

    def _sweep(self) -> None:
        for source in list(self._sockets):
            self._forget_closed(source)
        self._swept_ms, self._count_when_swept = self._clock(), self.count

    def _forget_closed(self, source: str) -> None:
        known = self._sockets.pop(source)
        if still_open := [each for each in known if each.fileno() >= 0]:
            self._sockets[source] = still_open
        self.count -= len(known) - len(still_open)
