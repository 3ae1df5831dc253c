"""Accounts for classic logins: Argon2id hashes in SQLite. Every method blocks."""

import contextlib
import re
import secrets
import sqlite3
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from ...errors import InputError
from ...maps.formats.text import shown
from ..storage.database import Schema, blamed, open_database

PASSWORD_CHARACTERS = range(6, 17)
"""The classic login packet holds 16 characters."""
_LOGIN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,23}")
"""A login is also its character's name, of which the classic wire holds 24 bytes."""

SCHEMA = Schema(
    "accounts",
    int.from_bytes(b"TSac"),
    [
        """CREATE TABLE accounts (
            login TEXT PRIMARY KEY COLLATE NOCASE, hash TEXT NOT NULL,
            blocked INTEGER NOT NULL DEFAULT 0, created_utc_s INTEGER NOT NULL
        )"""
    ],
)


def is_login(text: str) -> bool:
    return _LOGIN.fullmatch(text) is not None


def check_login(login: str) -> None:
    if not is_login(login):
        raise InputError(f"the login {shown(login)} must be 1 to 24 of A-Z a-z 0-9 _ . -")


def check_password(password: str) -> None:
    typable = password.isascii() and password.isprintable()
    if len(password) not in PASSWORD_CHARACTERS or not typable:
        low, high = PASSWORD_CHARACTERS[0], PASSWORD_CHARACTERS[-1]
        raise InputError(f"a password must be {low} to {high} printable ASCII characters")


def import_mark(path: Path) -> Path:
    """An empty file that says that a cluster has imported the accounts beside it."""
    return path.with_name(f"{path.name}.imported")


class Account(NamedTuple):
    login: str
    blocked: bool
    created_utc_s: int


class Credential(NamedTuple):
    """An account, and the hash of a password that opens it."""

    account: Account
    hash: str


class Passwords:
    def __init__(self) -> None:
        # OWASP's recommended minimum. One lane, so that a check takes one core at most.
        self._hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)

    def hash(self, password: str) -> str:
        check_password(password)
        return self._hasher.hash(password)

    def match(self, credentials: Sequence[Credential], password: str) -> Account | None:
        """The account of the first that the password opens. None takes as long as one."""
        decoy = [(None, self._decoy)]
        for account, hashed in credentials or decoy:
            with contextlib.suppress(VerificationError, InvalidHashError):
                self._hasher.verify(hashed, password.encode(errors="replace"))
                return account
        return None

    @cached_property
    def _decoy(self) -> str:
        return self._hasher.hash(secrets.token_bytes())


class Accounts:
    """Logins match in any letter case. A server sees another process's changes at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = open_database(path, SCHEMA)
        self._passwords = Passwords()

    def add(self, login: str, password: str) -> None:
        check_login(login)
        row = login, self._passwords.hash(password), int(time.time())
        with blamed(self.path), self._database:
            try:
                self._database.execute("INSERT INTO accounts VALUES (?, ?, 0, ?)", row)
            except sqlite3.IntegrityError:
                raise InputError(f"{self.path}: the account {login!r} exists already") from None

    def set_password(self, login: str, password: str) -> None:
        self._change("UPDATE accounts SET hash = ?", login, self._passwords.hash(password))

    def set_blocked(self, login: str, blocked: bool) -> None:
        self._change("UPDATE accounts SET blocked = ?", login, blocked)

    def remove(self, login: str) -> None:
        self._change("DELETE FROM accounts", login)

    def all(self) -> list[Account]:
        return [credential.account for credential in self.credentials()]

    def credentials(self) -> list[Credential]:
        return self._select("ORDER BY login")

    def credentials_of(self, login: str) -> list[Credential]:
        """One, or none."""
        return self._select("WHERE login = ?", login) if is_login(login) else []

    def check(self, login: str, password: str) -> Account | None:
        """The account, if this is its password. An unknown login takes as long to refuse."""
        return self._passwords.match(self.credentials_of(login), password)

    def close(self) -> None:
        self._database.close()

    def _select(self, clause: str, *values: str) -> list[Credential]:
        query = f"SELECT login, blocked, created_utc_s, hash FROM accounts {clause}"
        with blamed(self.path):
            rows = self._database.execute(query, values).fetchall()
        return [
            Credential(Account(login, bool(blocked), created), hashed)
            for login, blocked, created, hashed in rows
        ]

    def _change(self, statement: str, login: str, *values: object) -> None:
        with blamed(self.path), self._database:
            changing = f"{statement} WHERE login = ?", (*values, login)
            if not (is_login(login) and self._database.execute(*changing).rowcount):
                raise InputError(f"{self.path}: there is no account {shown(login)}")
