"""``truestep account``: the logins of classic clients. It is safe beside a running server."""

import contextlib
import datetime
import getpass
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from .common import JsonOption, print_json, stdout
from .serve import ConfigOption

if TYPE_CHECKING:
    from ..server.auth.accounts import Accounts

app = typer.Typer(no_args_is_help=True, help="Manage the accounts of classic clients.")

DataOption = Annotated[
    str | None, typer.Option("--data", metavar="DIR", help="The server's data folder.")
]
_PASSWORD_LINE_BYTES_MAX = 256


def _open(
    config: Path | None, data: str | None, *, create: bool = False
) -> "contextlib.closing[Accounts]":
    from ..node import load_config
    from ..server.auth.accounts import Accounts, is_set_up

    path = load_config(config, {"data": data}).accounts_path
    if path is None:
        raise InputError("give --data, or a configuration with data or auth.accounts")
    if not (create or is_set_up(path)):
        raise InputError(f"{path}: there are no accounts yet; `truestep account add` makes one")
    return contextlib.closing(Accounts(path))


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
    with _open(config, data, create=True) as accounts:
        accounts.add(login, password)
    stdout.print(f"Added {login}")


@app.command()
def password(login: str, data: DataOption = None, config: ConfigOption = None) -> None:
    """Change an account's password."""
    with _open(config, data) as accounts:
        accounts.set_password(login, _ask_password())
    stdout.print(f"Changed the password of {login}")


@app.command()
def block(login: str, data: DataOption = None, config: ConfigOption = None) -> None:
    """Refuse an account's logins from now on."""
    with _open(config, data) as accounts:
        accounts.set_blocked(login, True)
    stdout.print(f"Blocked {login}")


@app.command()
def unblock(login: str, data: DataOption = None, config: ConfigOption = None) -> None:
    """Let a blocked account in again."""
    with _open(config, data) as accounts:
        accounts.set_blocked(login, False)
    stdout.print(f"Unblocked {login}")


@app.command()
def remove(login: str, data: DataOption = None, config: ConfigOption = None) -> None:
    """Delete an account. Its character is kept."""
    with _open(config, data) as accounts:
        accounts.remove(login)
    stdout.print(f"Removed {login}")


@app.command("list")
def list_accounts(
    data: DataOption = None, config: ConfigOption = None, as_json: JsonOption = False
) -> None:
    """List the accounts."""
    with _open(config, data) as accounts:
        found = accounts.all()
    if as_json:
        print_json([account._asdict() for account in found])
        return
    for login, blocked, created_utc_s in found:
        day = datetime.datetime.fromtimestamp(created_utc_s, datetime.UTC).date()
        print(f"{login:24}  {day}{'  blocked' if blocked else ''}")
