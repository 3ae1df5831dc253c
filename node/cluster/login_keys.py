"""Taking a classic client's login key along to the node that it is sent to.

The client cannot carry a ticket, so its key waits for it in the bucket, one for each login.
"""

import asyncio
import contextlib
import socket
import time
from collections.abc import Callable, Coroutine
from typing import Any

from ...errors import InputError
from ...server.classic.keys import Ticket
from .gateway import TICKET_S
from .records import Record, login_key
from .store import Conflict, Store, Unavailable

Spawn = Callable[[Coroutine[Any, Any, None]], None]


class LoginKeyRecord(Record, frozen=True, kw_only=True):
    key: int
    login: str
    address: str
    until_s: float


class BucketKeys:
    """A ``SharedKeys``. Each connection asks at most once, so the limit on sockets bounds it."""

    def __init__(self, bucket: Store, spawn: Spawn) -> None:
        self._bucket, self._spawn = bucket, spawn

    def send_ahead(self, ticket: Ticket | None, host: str, done: Callable[[bytes], None]) -> None:
        self._spawn(self._send_ahead(ticket, host, done))

    def fetch(self, login: str, done: Callable[[Ticket | None], None]) -> None:
        self._spawn(self._fetch(login, done))

    async def _send_ahead(
        self, ticket: Ticket | None, host: str, done: Callable[[bytes], None]
    ) -> None:
        address = b""
        with contextlib.suppress(InputError, OSError, UnicodeError):
            if ticket is not None:
                name, until_s = login_key(ticket.login), time.time() + TICKET_S
                record = LoginKeyRecord(
                    key=ticket.key, login=ticket.login, address=ticket.address, until_s=until_s
                )
                async with asyncio.timeout(self._bucket.take_over_s):
                    await self._put(name, record)
            places = await asyncio.get_running_loop().getaddrinfo(host, None, family=socket.AF_INET)
            address = socket.inet_aton(str(places[0][4][0]))
        done(address)

    async def _put(self, name: str, record: LoginKeyRecord) -> None:
        while True:
            with contextlib.suppress(Unavailable, Conflict):
                found = await self._bucket.read(name, LoginKeyRecord)
                await self._bucket.write(name, record, found.revision)
                return
            await self._bucket.pause()

    async def _fetch(self, login: str, done: Callable[[Ticket | None], None]) -> None:
        ticket = None
        with contextlib.suppress(Unavailable, InputError):
            record = (await self._bucket.read_latest(login_key(login), LoginKeyRecord)).record
            if record is not None and time.time() < record.until_s:
                ticket = Ticket(record.key, record.login, record.address)
        done(ticket)
