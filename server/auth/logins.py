"""Checking a classic client's login and password, off the tick."""

import asyncio
import enum
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ..logs import log_sparingly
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
Result = TypeVar("Result")


class Logins:
    """Refuses everybody. Its subclasses let some in."""

    def check(self, login: str, password: str, address: str, done: Done) -> None:
        """Call ``done`` once, now or later, on the server's own thread. It never blocks."""
        done(Login(Outcome.WRONG))


class AnonymousLogins(Logins):
    """Any password will do, until it is given a ``successor``."""

    successor: Logins | None = None

    def check(self, login: str, password: str, address: str, done: Done) -> None:
        if self.successor:
            self.successor.check(login, password, address, done)
        else:
            done(Login(Outcome.ACCEPTED, login))


class CheckedLogins(Logins):
    """Lock-outs and a queue, in front of a subclass's accounts.

    One thread hashes, so that a rush of logins takes at most one core.
    """

    def __init__(self, failures: Failures) -> None:
        self._by_address = failures
        self._by_account = Failures(failures.per_minute * _ADDRESSES_PER_ACCOUNT, failures.clock)
        self._worker = ThreadPoolExecutor(1, "logins")
        self._waiting: dict[asyncio.Future[Account | None], str] = {}
        """Each check's source."""

    def check(self, login: str, password: str, address: str, done: Done) -> None:
        source, account = source_of(address), login.lower()
        if self._by_address.locked(source) or self._by_account.locked(account):
            self._refuse(Outcome.LOCKED_OUT, address, done)
            return
        waiting = self._waiting
        if (
            len(waiting) >= CHECKS_WAITING_MAX
            or list(waiting.values()).count(source) >= CHECKS_WAITING_PER_ADDRESS_MAX
        ):
            self._refuse(Outcome.BUSY, address, done)
            return

        def checked(checking: "asyncio.Future[Account | None]") -> None:
            del waiting[checking]
            if checking.cancelled():
                done(Login(Outcome.BUSY))
            elif error := checking.exception():
                log_sparingly(logging.ERROR, "accounts_failed", cause=str(error))
                done(Login(Outcome.BUSY))
            elif (found := checking.result()) is None:
                self._by_address.add(source)
                self._by_account.add(account)
                self._refuse(Outcome.WRONG, address, done)
            elif found.blocked:
                self._refuse(Outcome.BLOCKED, address, done)
            else:
                done(Login(Outcome.ACCEPTED, found.login))

        checking = asyncio.ensure_future(self._find(login, password))
        waiting[checking] = source
        checking.add_done_callback(checked)

    def _find(self, login: str, password: str) -> Awaitable["Account | None"]:
        """The account, if this is its password. If it raises, the login is answered ``BUSY``."""
        raise NotImplementedError

    def _on_worker(self, work: Callable[..., Result], *arguments: object) -> Awaitable[Result]:
        return asyncio.get_running_loop().run_in_executor(self._worker, work, *arguments)

    def _refuse(self, outcome: Outcome, address: str, done: Done) -> None:
        # Not the login: people type their password into that field.
        log_sparingly(logging.INFO, "login_refused", address=address, cause=outcome.value)
        done(Login(outcome))

    def close(self) -> None:
        for checking in self._waiting:
            checking.cancel()
        self._worker.shutdown(cancel_futures=True)


class AccountLogins(CheckedLogins):
    """Checks against one server's own file."""

    def __init__(self, accounts: "Accounts", failures: Failures) -> None:
        super().__init__(failures)
        self._accounts = accounts

    def _find(self, login: str, password: str) -> Awaitable["Account | None"]:
        return self._on_worker(self._accounts.check, login, password)

    def close(self) -> None:
        super().close()
        self._accounts.close()
