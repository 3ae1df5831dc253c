"""Accounts in the bucket, one key each, and the import of the nodes' own ``accounts.db`` files.

Nothing is cached, and a password is checked only against a record that has just been written back
at its revision. So neither an outage nor a stale server lets in what an operator has shut out.
"""

import asyncio
import base64
import contextlib
import functools
import hashlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ...errors import InputError
from ...maps.formats.text import shown
from ...server.auth.accounts import (
    Account,
    Accounts,
    Credential,
    Passwords,
    check_login,
    import_mark,
    is_login,
)
from ...server.auth.logins import CheckedLogins
from ...server.logs import log
from ...server.storage.database import is_blank
from ...server.transport.limits import Failures
from ..config import Config
from .bucket import Bucket
from .records import Kind, Record
from .store import Conflict, Unavailable

LOGIN_WAIT_S = 3
"""How long a login waits for NATS, and is then answered ``BUSY``."""
_WATCH_S = 0.25
_IMPORTS_AT_ONCE = 32
_PREFIX = "account"
_IN_USE_KEY = "accounts"

Result = TypeVar("Result")


class InUseRecord(Record, frozen=True, kw_only=True):
    in_use: bool = False
    """Permanent, and written before the first account, so that removing the last opens no door."""


class Password(msgspec.Struct, frozen=True):
    login: str
    """As the account spells it, which names its character."""
    hash: str
    created_utc_s: int


class AccountRecord(Record, frozen=True, kw_only=True):
    passwords: tuple[Password, ...] = ()
    """The oldest first. None if there is no such account, and several only after an import."""
    blocked: bool = False
    managed: bool = False
    """Whether its password was set, or it was removed, in the cluster. No import undoes that."""
    imported: tuple[str, ...] = ()
    """Digests of the rows that have been imported, each of which counts only once."""

    def credentials(self, typed: str = "") -> list[Credential]:
        """Those that spell the login as it was typed come first."""
        return [
            Credential(Account(each.login, self.blocked, each.created_utc_s), each.hash)
            for each in sorted(self.passwords, key=lambda each: each.login != typed)
        ]


def account_key(login: str) -> str:
    return f"{_PREFIX}." + base64.urlsafe_b64encode(login.lower().encode()).decode().rstrip("=")


def _digest(rows: Credential | Sequence[Credential]) -> str:
    return hashlib.sha256(msgspec.json.encode(rows)).hexdigest()[:32]


def with_row(record: AccountRecord, row: Credential) -> AccountRecord:
    """Import a row: a block anywhere is a block, and a password opens what it opened before."""
    if _digest(row) in record.imported:
        return record
    passwords = record.passwords
    added = Password(row.account.login, row.hash, row.account.created_utc_s)
    if not record.managed and added not in passwords:
        passwords = tuple(sorted((*passwords, added), key=lambda each: each.created_utc_s))
    blocked = record.blocked or row.account.blocked
    return replace(
        record, passwords=passwords, blocked=blocked, imported=(*record.imported, _digest(row))
    )


class SharedAccounts:
    """Like ``Accounts``. Also raises InputError if NATS leaves a step undone for ``wait_s``."""

    def __init__(self, bucket: Bucket, wait_s: float) -> None:
        self._bucket = bucket
        self._wait_s = wait_s
        self._passwords = Passwords()

    async def add(self, login: str, password: str) -> None:
        check_login(login)
        first = Password(login, self._passwords.hash(password), int(time.time()))

        def added(record: AccountRecord) -> AccountRecord:
            if record.passwords and record.passwords != (first,):
                raise InputError(f"the cluster has the account {login!r} already")
            return replace(record, passwords=(first,), blocked=False, managed=True)

        await self._mark_in_use()
        await self._change(account_key(login), AccountRecord, added)

    async def set_password(self, login: str, password: str) -> None:
        hashed = self._passwords.hash(password)

        def changed(record: AccountRecord) -> AccountRecord:
            account = record.credentials(login)[0].account
            only = Password(account.login, hashed, account.created_utc_s)
            return replace(record, passwords=(only,), managed=True)

        await self._change_existing(login, changed)

    async def set_blocked(self, login: str, blocked: bool) -> None:
        await self._change_existing(login, lambda record: replace(record, blocked=blocked))

    async def remove(self, login: str) -> None:
        await self._change_existing(login, lambda found: replace(found, passwords=(), managed=True))

    async def all(self) -> list[Account]:
        """One for each spelling of a login, since each has its own character."""
        await self._patiently(self._bucket.reach_quorum)
        accounts: dict[str, Account] = {}
        revision = 0
        while True:
            read = functools.partial(self._bucket.read_next, _PREFIX, AccountRecord, revision)
            record, revision = await self._patiently(read)
            if not revision:
                return sorted(accounts.values(), key=lambda account: account.login.lower())
            for account, _ in reversed(record.credentials() if record else []):
                accounts[account.login] = account

    async def credentials_of(self, login: str) -> list[Credential]:
        """A key that is missing is not written, or anyone could fill the bucket with logins."""

        async def attempt() -> list[Credential]:
            record, revision = await self._bucket.read_latest(account_key(login), AccountRecord)
            if record is None:
                return []
            await self._bucket.write(account_key(login), record, revision)
            return record.credentials(login)

        return await self._patiently(attempt) if is_login(login) else []

    async def in_use(self) -> bool:
        """Whether the cluster has ever had an account. The answer is written, to be sure of it."""
        return (await self._change(_IN_USE_KEY, InUseRecord, lambda record: record)).in_use

    async def until_in_use(self) -> None:
        """Unlike the other methods, it outlasts any outage."""
        while True:
            with contextlib.suppress(Unavailable):
                record, _ = await self._bucket.read(_IN_USE_KEY, InUseRecord)
                if record and record.in_use:
                    return
            await asyncio.sleep(_WATCH_S)

    async def import_file(self, accounts: Accounts) -> None:
        """Import all of a file, which stays as it is."""
        rows = accounts.credentials()
        key = f"accounts_file.{_digest(rows)}"
        await self._mark_in_use()
        done, _ = await self._patiently(lambda: self._bucket.read(key, Record))
        if not done:
            for at in range(0, len(rows), _IMPORTS_AT_ONCE):
                await asyncio.gather(*map(self.import_row, rows[at : at + _IMPORTS_AT_ONCE]))
            await self._change(key, Record, lambda record: record)
            log(logging.INFO, "accounts_imported", path=str(accounts.path), count=len(rows))
        with contextlib.suppress(OSError):  # it serves only for a warning
            import_mark(accounts.path).touch()

    async def import_row(self, row: Credential) -> None:
        key = account_key(row.account.login)
        record, _ = await self._patiently(lambda: self._bucket.read(key, AccountRecord))
        if record and _digest(row) in record.imported:
            return
        record = await self._change(key, AccountRecord, lambda found: with_row(found, row))
        if record.managed or len(record.passwords) > 1:
            kept = "the cluster's" if record.managed else "every password"
            log(logging.WARNING, "account_conflict", login=row.account.login, kept=kept)

    async def _mark_in_use(self) -> None:
        await self._change(_IN_USE_KEY, InUseRecord, lambda record: replace(record, in_use=True))

    async def _change_existing(
        self, login: str, change: Callable[[AccountRecord], AccountRecord]
    ) -> None:
        def unless_removed(record: AccountRecord) -> AccountRecord:
            return change(record) if record.passwords else record

        if not await self.credentials_of(login):
            raise InputError(f"the cluster has no account {shown(login)}")
        await self._change(account_key(login), AccountRecord, unless_removed)

    async def _change(self, key: str, kind: type[Kind], change: Callable[[Kind], Kind]) -> Kind:
        """``change`` must bear repeating, since a write may succeed and its answer be lost."""

        async def attempt() -> Kind:
            found, revision = await self._bucket.read(key, kind)
            record = change(found or kind())
            await self._bucket.write(key, record, revision)
            return record

        return await self._patiently(attempt)

    async def _patiently(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        async with _patience(self._wait_s):
            while True:
                with contextlib.suppress(Conflict, Unavailable):
                    return await attempt()
                await self._bucket.pause()


@contextlib.asynccontextmanager
async def _patience(wait_s: float) -> AsyncIterator[None]:
    """A time-out that raises InputError."""
    try:
        async with asyncio.timeout(wait_s):
            yield
    except TimeoutError:
        raise InputError(f"NATS has not answered about accounts for {wait_s:g} s") from None


class SharedLogins(CheckedLogins):
    """``own`` is this node's file, whose later rows are imported as their players log in."""

    def __init__(self, shared: SharedAccounts, own: Accounts | None, failures: Failures) -> None:
        super().__init__(failures)
        self._shared = shared
        self.in_use = False
        """Whether the cluster had ever had an account when this node started."""
        self._own = own
        self._passwords = Passwords()
        self._asking = asyncio.Lock()  # logins to one account would refuse each other's writes

    async def until_in_use(self) -> None:
        await self._shared.until_in_use()

    async def _find(self, login: str, password: str) -> Account | None:
        rows = await self._on_worker(self._own.credentials_of, login) if self._own else []
        async with _patience(LOGIN_WAIT_S), self._asking:
            for row in rows:
                await self._shared.import_row(row)
            credentials = await self._shared.credentials_of(login)
        return await self._on_worker(self._passwords.match, credentials, password)


@contextlib.asynccontextmanager
async def shared_accounts(
    config: Config, *, create: bool = True
) -> AsyncIterator[tuple[SharedAccounts, Accounts | None]]:
    """The cluster's accounts, and this node's file if it has one, which is imported first.

    It has a connection of its own, so that no lease's renewal queues behind logins.
    Raises InputError.
    """
    path = config.accounts_path
    async with contextlib.AsyncExitStack() as exits:
        own = None
        if path is not None and not is_blank(path):
            own = exits.enter_context(contextlib.closing(Accounts(path)))
        bucket = Bucket(config.cluster).opened(create=create or own is not None)
        shared = SharedAccounts(await exits.enter_async_context(bucket), config.cluster.connect_s)
        if own:
            await shared.import_file(own)
        yield shared, own


@contextlib.asynccontextmanager
async def shared_logins(config: Config, failures: Failures) -> AsyncIterator[SharedLogins]:
    """Raises InputError, as when NATS cannot say whether there are accounts."""
    async with shared_accounts(config) as (shared, own):
        with contextlib.closing(SharedLogins(shared, own, failures)) as logins:
            logins.in_use = await shared.in_use()
            yield logins
