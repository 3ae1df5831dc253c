"""A listening port that looks at each socket before spending anything on a handshake or TLS."""

import asyncio
import contextlib
import ipaddress
import logging
import socket
import ssl
from collections.abc import Callable
from typing import Self

from ...errors import InputError
from ..logs import log

MakeProtocol = Callable[[], asyncio.BaseProtocol]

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


class Listener:
    """Made by ``open``. Connections wait in the kernel until ``accept_forever`` runs."""

    def __init__(self, listening: socket.socket, protocol: MakeProtocol) -> None:
        self._socket = listening
        self._protocol = protocol
        self._handshakes: set[asyncio.Task[None]] = set()
        self.port: int = listening.getsockname()[1]
        self.tls: ssl.SSLContext | None = None
        self.handshake_s = 10.0
        """How long TLS may take."""
        self.admits: Callable[[socket.socket, str], bool] = lambda _socket, _address: True
        """A socket that it refuses is closed unread."""
        self.adopt: Callable[[socket.socket, str], None] | None = None
        """If set, it takes the sockets that need no TLS, in place of the event loop."""
        self.refusing = False

    @classmethod
    async def open(cls, host: str, port: int, protocol: MakeProtocol) -> Self:
        """Raises InputError if the port cannot be had. ``::`` takes both IPv6 and IPv4."""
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
                self._take(*await loop.sock_accept(self._socket))
                for _ in range(_ACCEPTS_PER_TURN):
                    self._take(*self._socket.accept())
            except (BlockingIOError, ConnectionError):
                pass
            except OSError as error:
                log(logging.ERROR, "accept_failed", port=self.port, cause=error.strerror)
                await asyncio.sleep(_RETRY_S)
            await asyncio.sleep(0)

    def _take(self, client: socket.socket, peer: tuple[str, int]) -> None:
        if self.refusing or not self.admits(client, peer[0]):
            client.close()
            return
        if self.adopt and not self.tls:
            self.adopt(client, peer[0])
            return
        task = asyncio.create_task(self._connect(client))
        self._handshakes.add(task)
        task.add_done_callback(self._handshakes.discard)

    async def _connect(self, client: socket.socket) -> None:
        try:
            client.setblocking(False)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await asyncio.get_running_loop().connect_accepted_socket(
                self._protocol,
                client,
                ssl=self.tls,
                ssl_handshake_timeout=self.handshake_s if self.tls else None,
                ssl_shutdown_timeout=_TLS_SHUTDOWN_S if self.tls else None,
            )
        except OSError as error:
            log(logging.DEBUG, "handshake_failed", port=self.port, cause=str(error))
            with contextlib.suppress(OSError):
                client.close()

    def close(self) -> None:
        self._socket.close()
        for task in self._handshakes:
            task.cancel()
