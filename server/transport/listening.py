"""A listening port that looks at each socket before spending anything on a handshake or TLS."""

import asyncio
import contextlib
import ipaddress
import logging
import socket
import ssl
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

from ...errors import InputError
from ..logs import log, log_sparingly
from .limits import Networks, SocketLimits
from .proxies import ProxyHeaderError, forwarded_client, read_proxy_header

_PORT_MAX = 65_535
_BACKLOG = 4_096
_ACCEPTS_PER_TURN = 64
"""Then the tick and the other sockets have their turn."""
_RETRY_S = 0.5
"""After a failure to accept, which nearly always means that file handles have run out."""
_TLS_SHUTDOWN_S = 2


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True, slots=True)
class Entry:
    """What a port asks of a new socket. By default nothing."""

    tls: ssl.SSLContext | None = None
    handshake_s: float = 10.0
    """How long each of a PROXY header and TLS may take."""
    limits: SocketLimits | None = None
    """A socket that they refuse is closed unread."""
    proxies: Networks = field(default_factory=Networks)
    """Those that are believed about a client's address."""
    proxy_protocol: bool = False
    """Whether they must begin with a PROXY header. It is never guessed: a client could send one."""


@dataclass(slots=True)
class Peer:
    """The client at the far end of an accepted socket, beyond any proxies."""

    socket: socket.socket
    entry: Entry
    address: str
    local_address: str = ""
    """The address that it dialled: the server's own, or a proxy's if that has said so."""

    def move_to(self, address: str) -> bool:
        """Take a proxy's word for the address. Returns whether the limits admit it."""
        proxy, self.address = self.address, address
        limits = self.entry.limits
        return address == proxy or not limits or limits.readmits(self.socket, proxy, address)

    def follow(self, forwarded_for: Iterable[str]) -> bool:
        """The same, for the X-Forwarded-For headers of a request that keeps the socket."""
        return self.move_to(forwarded_client(self.address, forwarded_for, self.entry.proxies))


MakeProtocol = Callable[[Peer], asyncio.BaseProtocol]


class Listener:
    """Made by ``open``. Connections wait in the kernel until ``accept_forever`` runs."""

    def __init__(self, listening: socket.socket, protocol: MakeProtocol) -> None:
        self._socket = listening
        self._protocol = protocol
        self._handshakes: set[asyncio.Task[None]] = set()
        self.port: int = listening.getsockname()[1]
        self.entry = Entry()
        self.adopt: Callable[[Peer], object] | None = None
        """If set, it takes the sockets that need no TLS, in place of the event loop."""
        self.adopt_with_tls: Callable[[Peer], Awaitable[None]] | None = None
        """The same for the others. It shakes hands, and raises OSError if that fails."""
        self.refusing = False

    @classmethod
    async def open(cls, host: str, port: int, protocol: MakeProtocol) -> Self:
        """Raises InputError if the port cannot be had. ``::`` takes both IPv6 and IPv4."""
        if not 0 <= port <= _PORT_MAX:  # getaddrinfo would wrap it round
            raise InputError(f"cannot listen on {host}:{port}: a port is from 0 to {_PORT_MAX}")
        try:
            found = await asyncio.get_running_loop().getaddrinfo(
                host or "0.0.0.0", port, type=socket.SOCK_STREAM
            )
            family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
            listening = socket.create_server(
                address, family=family, backlog=_BACKLOG, dualstack_ipv6=host == "::"
            )
        except (OSError, ValueError) as error:
            cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
            raise InputError(f"cannot listen on {host}:{port}: {cause}") from None
        listening.setblocking(False)
        return cls(listening, protocol)

    async def accept_forever(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                self.take(*await loop.sock_accept(self._socket))
                for _ in range(_ACCEPTS_PER_TURN):
                    self.take(*self._socket.accept())
            except (BlockingIOError, ConnectionError):
                pass
            except OSError as error:
                log(logging.ERROR, "accept_failed", port=self.port, cause=error.strerror)
                await asyncio.sleep(_RETRY_S)
            await asyncio.sleep(0)

    def take(self, client: socket.socket, remote: tuple[str, int]) -> None:
        """Serve an accepted socket, from which nothing has been read."""
        entry, address = self.entry, remote[0]
        if self.refusing or (entry.limits and not entry.limits.admits(client, address)):
            client.close()
            return
        proxied = entry.proxy_protocol and address in entry.proxies
        peer = Peer(client, entry, address, client.getsockname()[0])
        if self.adopt and not (entry.tls or proxied):
            self.adopt(peer)
            return
        task = asyncio.create_task(self._shake_hands(peer, proxied))
        self._handshakes.add(task)
        task.add_done_callback(self._handshakes.discard)

    async def _shake_hands(self, peer: Peer, proxied: bool) -> None:
        try:
            peer.socket.setblocking(False)
            if not proxied or await self._hear_proxy(peer):
                await self._connect(peer)
        except OSError as error:
            log(logging.DEBUG, "handshake_failed", port=self.port, cause=str(error))
            with contextlib.suppress(OSError):
                peer.socket.close()

    async def _hear_proxy(self, peer: Peer) -> bool:
        """Returns whether the client that the proxy names may come in, and closes it if not."""
        admitted = False
        try:
            route = await read_proxy_header(peer.socket, self.entry.handshake_s)
            source, peer.local_address = route or (peer.address, peer.local_address)
            admitted = not self.refusing and peer.move_to(source)
        except ProxyHeaderError as error:
            fields = {"address": peer.address, "port": self.port, "cause": str(error)}
            log_sparingly(logging.WARNING, "proxy_refused", **fields)
        finally:
            if not admitted:
                peer.socket.close()
        return admitted

    async def _connect(self, peer: Peer) -> None:
        tls = self.entry.tls
        if self.adopt and not tls:
            self.adopt(peer)
            return
        peer.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.adopt_with_tls:
            await self.adopt_with_tls(peer)
            return
        await asyncio.get_running_loop().connect_accepted_socket(
            lambda: self._protocol(peer),
            peer.socket,
            ssl=tls,
            ssl_handshake_timeout=self.entry.handshake_s if tls else None,
            ssl_shutdown_timeout=_TLS_SHUTDOWN_S if tls else None,
        )

    def close(self) -> None:
        self._socket.close()
        for task in self._handshakes:
            task.cancel()
