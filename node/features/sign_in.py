"""Who may play: tokens for native clients, accounts for classic ones, and the anonymous rule.

With keys or accounts, an anonymous client gets a guest's name, so it cannot take a character.
"""

import logging
import os
import secrets
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ...errors import InputError
from ...protocol.messages import RIGHT_LOAD_TEST
from ...protocol.native.framing import ProtocolError
from ...server.auth.logins import AccountLogins, AnonymousLogins
from ...server.logs import log
from ...server.server import Identity, anonymous_door, open_door
from ...server.service import is_loopback
from ...server.storage.database import is_blank
from ...server.transport.limits import Failures, source_of
from ..config import AuthConfig
from ..feature import Feature, Metric
from .guards import Guards

if TYPE_CHECKING:
    from ...server.auth.tokens import Tokens
    from ..cluster.accounts import SharedLogins


def tokens_of(config: AuthConfig) -> "Tokens | None":
    """What checks and mints tokens under a configuration, if it has any key."""
    if not (config.keys or config.secret):
        return None
    from ...server.auth.tokens import Tokens, parse_key, read_key

    keys = [parse_key(config.secret, "auth.secret")] if config.secret else []
    return Tokens([*keys, *map(read_key, config.keys)], config.audience, config.issuer)


class SignIn(Feature):
    async def setup(self) -> None:
        node, config = self.node, self.node.config
        self._failures = Failures(config.limits.failed_logins_per_minute, node.server.clock)
        self._tokens = tokens_of(config.auth)
        guards = node.find(Guards)
        assert guards is not None
        self._sockets = guards.sockets
        loopback = is_loopback(config.host)
        local = loopback and not config.proxy.trusted  # a proxy brings strangers to loopback
        self._door: Callable[[str, str], Identity] | None = None
        """While anyone may play."""
        node.server.identify = self._identify
        shared = await self._open_shared_accounts() if config.cluster.urls else None
        if (shared.in_use if shared else self._open_accounts()) or self._tokens:
            if not (loopback or config.proxy.trusted or config.tls.certificate) and self._tokens:
                log(logging.WARNING, "no_tls", detail="tokens will cross the network in clear")
        elif config.auth.anonymous or (local and config.auth.anonymous is None):
            self._door = open_door if local else anonymous_door
            if local:
                self._sockets.trust_all()
            node.logins = anonymous = AnonymousLogins()
            if shared:
                node.spawn(self._shut_door_at_first_account(anonymous, shared))
        else:
            where = "through a proxy" if loopback and config.proxy.trusted else f"on {config.host}"
            raise InputError(
                f"nobody could sign in {where}: give a key (--key, auth.keys) or accounts"
                " (auth.accounts), or let anyone play under any name with --anonymous"
            )

    def _open_accounts(self) -> bool:
        config = self.node.config
        path = config.accounts_path
        if path is None:
            return False
        if config.auth.accounts and not path.exists():
            raise InputError(f"{path}: no such file; `truestep account add` makes it")
        # A file that was asked for by name, or whose accounts were all removed, opens no door.
        if is_blank(path) and not config.auth.accounts:
            return False
        from ...server.auth.accounts import Accounts

        self.node.logins = logins = AccountLogins(Accounts(path), self._failures)
        self.node.exits.callback(logins.close)
        return True

    async def _open_shared_accounts(self) -> "SharedLogins":
        from ..cluster.accounts import shared_logins

        node, config = self.node, self.node.config
        logins = await node.exits.enter_async_context(shared_logins(config, self._failures))
        if config.auth.accounts and not logins.in_use:
            if not os.path.exists(config.auth.accounts):
                raise InputError(
                    f"{config.auth.accounts}: no such file, and the cluster has no accounts;"
                    " `truestep account add` makes one"
                )
            logins.in_use = True  # a file that was asked for by name opens no door
        node.logins = logins
        return logins

    async def _shut_door_at_first_account(
        self, anonymous: AnonymousLogins, shared: "SharedLogins"
    ) -> None:
        await shared.until_in_use()
        self._door, anonymous.successor = None, shared
        self._sockets.trust_all(False)
        log(logging.INFO, "accounts_in_use")

    def _identify(self, token: str, address: str) -> Identity:
        if self._door:
            return self._door(token, address)
        if not token and self.node.config.auth.anonymous:
            return Identity.of_guest(f"guest-{secrets.token_hex(6)}")
        if self._tokens is None:
            raise ProtocolError("unauthorized", "this server has no key to check tokens with")
        if not token:
            raise ProtocolError("unauthorized", "this server needs a token")
        from ...server.auth.tokens import UntimelyTokenError

        source = source_of(address)
        if self._failures.locked(source):
            raise ProtocolError("unauthorized", "too many failed logins; try again in a minute")
        try:
            identity = self._tokens.identify(token)
        except ProtocolError as error:
            if not isinstance(error, UntimelyTokenError):
                self._failures.add(source)
            raise
        if RIGHT_LOAD_TEST in identity.rights:
            self._sockets.trust(address)
        return identity

    def reload(self) -> None:
        self._tokens = tokens_of(self.node.config.auth)

    def metrics(self) -> Iterable[Metric]:
        yield Metric("failed_logins_total", "Bad tokens and passwords.", self._failures.total)
