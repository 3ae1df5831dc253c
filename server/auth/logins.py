"""Checking a classic client's login and password, off the tick."""

import asyncio
import enum
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from ..logs import log, log_sparingly
from ..transport.limits import Failures, source_of

if TYPE_CHECKING:
    from .accounts import Account, Accounts

CHECKS_WAITING_MAX = 256
CHECKS_WAITING_PER_ADDRESS_MAX = 8
"""Past either, a login is answered ``BUSY``."""
_ADDRESSES_PER_ACCOUNT = 5
"""An account locks after this many addresses' worth of failures, so that one cannot lock it."""


class Outcome(enum.Enum):
    ACCEPTED = "accepted"
    WRONG = "wrong"
    """The login or the password; which of them is not told."""
    BLOCKED = "blocked"
    LOCKED_OUT = "locked_out"
    BUSY = "busy"


class Login(NamedTuple):
    outcome: Outcome
    name: str = ""
    """If accepted, the login as the account spells it, which names its character."""


Done = Callable[[Login], None]


class Logins:
    """Refuses everybody. Its subclasses let some in."""

    def check(self, login: str, password: str, address: str, done: Done) -> None:
        """Call ``done`` once, now or later, on the server's own thread. It never blocks."""
        done(Login(Outcome.WRONG))


class AnonymousLogins(Logins):
    """Any password will do."""

    def check(self, login: str, password: str, address: str, done: Done) -> None:
        done(Login(Outcome.ACCEPTED, login))


class AccountLogins(Logins):
    """One thread hashes, so that a rush of logins takes at most one core."""

    def __init__(self, accounts: "Accounts", failures: Failures) -> None:
        self._accounts = accounts
        self._by_address = failures
        self._by_account = Failures(failures.per_minute * _ADDRESSES_PER_ACCOUNT, failures.clock)
        self._worker = ThreadPoolExecutor(1, "logins")
        self._waiting: list[str] = []

    def check(self, login: str, password: str, address: str, done: Done) -> None:
        source, account = source_of(address), login.lower()
        if self._by_address.locked(source) or self._by_account.locked(account):
            self._refuse(Outcome.LOCKED_OUT, address, done)
            return
        waiting = self._waiting
        if (
            len(waiting) >= CHECKS_WAITING_MAX
            or waiting.count(source) >= CHECKS_WAITING_PER_ADDRESS_MAX
        ):
            self._refuse(Outcome.BUSY, address, done)
            return

        def checked(checking: "asyncio.Future[Account | None]") -> None:
            waiting.remove(source)
            if checking.cancelled():
                done(Login(Outcome.BUSY))
            elif error := checking.exception():
                log(logging.ERROR, "accounts_failed", cause=str(error))
                done(Login(Outcome.BUSY))
            elif (found := checking.result()) is None:
                self._by_address.add(source)
                self._by_account.add(account)
                self._refuse(Outcome.WRONG, address, done)
            elif found.blocked:
                self._refuse(Outcome.BLOCKED, address, done)
            else:
                done(Login(Outcome.ACCEPTED, found.login))

        waiting.append(source)
        asyncio.get_running_loop().run_in_executor(
            self._worker, self._accounts.check, login, password
        ).add_done_callback(checked)

    def _refuse(self, outcome: Outcome, address: str, done: Done) -> None:
        # Not the login: people type their password into that field.
        log_sparingly(logging.INFO, "login_refused", address=address, cause=outcome.value)
        done(Login(outcome))

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        self._accounts.close()
