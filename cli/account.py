"""``truestep account``: the logins of classic clients. It is safe beside a running server."""

import contextlib
import datetime
import getpass
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .common import JsonOption, print_json, stderr, stdout
from .running import run
from .serve import ConfigOption

if TYPE_CHECKING:
    from ..node import Config
    from ..node.cluster.accounts import SharedAccounts
    from ..server.auth.accounts import Accounts

app = typer.Typer(no_args_is_help=True, help="Manage the accounts of classic clients.")

DataOption = Annotated[
    str | None, typer.Option("--data", metavar="DIR", help="The server's data folder.")
]
_PASSWORD_LINE_BYTES_MAX = 256
_NATS_WAIT_S = 15
"""Longer than an election."""


def _use(
    config: "Config", action: Callable[["Accounts | SharedAccounts"], Any], *, create: bool = False
) -> Any:
    """Do something with the cluster's accounts if one is configured, and else with the file's."""
    from ..server.auth.accounts import Accounts, import_mark
    from ..server.storage.database import is_blank

    if config.cluster.urls:
        return run(_use_shared(config, action, create))
    path = config.accounts_path
    if path is None:
        raise InputError("give --data, or a configuration with data, auth.accounts or a cluster")
    if is_blank(path) and not create:
        raise InputError(f"{path}: there are no accounts yet; `truestep account add` makes one")
    if import_mark(path).exists():
        stderr.print(
            f"{path}: a cluster has imported this file. To change the cluster's accounts, give its"
            " settings with --config or TRUESTEP_CLUSTER_URLS."
        )
    with contextlib.closing(Accounts(path)) as accounts:
        return action(accounts)


async def _use_shared(
    config: "Config", action: Callable[["SharedAccounts"], Any], create: bool
) -> Any:
    from msgspec.structs import replace

    from ..node.cluster.accounts import shared_accounts

    wait_s = min(config.cluster.connect_s, _NATS_WAIT_S)
    config = replace(config, cluster=replace(config.cluster, connect_s=wait_s))
    async with shared_accounts(config, create=create) as (accounts, _):
        return await action(accounts)


def _load(config: Path | None, data: str | None) -> "Config":
    from ..node import load_config

    return load_config(config, {"data": data})


def _ask_password() -> str:
    """Never from an argument, which other users and the shell's history would see."""
    if not sys.stdin.isatty():
        line = sys.stdin.buffer.readline(_PASSWORD_LINE_BYTES_MAX)
        return line.decode("utf-8-sig", "replace").rstrip("\r\n")
    password = getpass.getpass("Password: ")
    if getpass.getpass("Again: ") != password:
        raise InputError("the two passwords differ")
    return password


@app.command()
def add(login: str, data: DataOption = None, config: ConfigOption = None) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    from ..server.auth.accounts import check_login, check_password

    check_login(login)
    check_password(password := _ask_password())
    _use(_load(config, data), lambda accounts: accounts.add(login, password), create=True)
    stdout.print(f"Added {login}")


@app.command()
def password(login: str, data: DataOption = None, config: ConfigOption = None) -> None:
    """Change an account's password."""
    settings, new = _load(config, data), _ask_password()
    _use(settings, lambda accounts: accounts.set_password(login, new))
    stdout.print(f"Changed the password of {login}")


@app.command()
def block(login: str, data: DataOption = None, config: ConfigOption = None) -> None:
    """Refuse an account's logins from now on."""
    _use(_load(config, data), lambda accounts: accounts.set_blocked(login, True))
    stdout.print(f"Blocked {login}")


@app.command()
def unblock(login: str, data: DataOption = None, config: ConfigOption = None) -> None:
    """Let a blocked account in again."""
    _use(_load(config, data), lambda accounts: accounts.set_blocked(login, False))
    stdout.print(f"Unblocked {login}")


@app.command()
def remove(login: str, data: DataOption = None, config: ConfigOption = None) -> None:
    """Delete an account. Its character is kept."""
    _use(_load(config, data), lambda accounts: accounts.remove(login))
    stdout.print(f"Removed {login}")


@app.command("list")
def list_accounts(
    data: DataOption = None, config: ConfigOption = None, as_json: JsonOption = False
) -> None:
    """List the accounts."""
    found = _use(_load(config, data), lambda accounts: accounts.all())
    if as_json:
        print_json([account._asdict() for account in found])
        return
    for login, blocked, created_utc_s in found:
        day = datetime.datetime.fromtimestamp(created_utc_s, datetime.UTC).date()
        print(f"{login:24}  {day}{'  blocked' if blocked else ''}")
