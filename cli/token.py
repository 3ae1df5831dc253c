"""``truestep token``: what a game's login service does, for trying a server out."""

import os
import secrets
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .common import JsonOption, print_json, stderr
from .serve import ConfigOption

LIFETIME_S_MAX = 366 * 86_400


def token(
    name: Annotated[str | None, typer.Argument(help="The character that it names.")] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A shared secret, or a PEM private key.")
    ] = None,
    config: ConfigOption = None,
    seconds: Annotated[
        int, typer.Option(min=1, max=LIFETIME_S_MAX, help="How long it is good for.")
    ] = 3_600,
    load_test: Annotated[
        bool, typer.Option("--load-test", help="Grant the load-test right; NAME may be left out.")
    ] = False,
    new_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a new shared secret to this file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Print a signed, expiring token for a native client."""
    from ..node import load_config
    from ..node.features.sign_in import tokens_of
    from ..protocol.messages import RIGHT_LOAD_TEST
    from ..server.auth.tokens import ANY_NAME

    if new_key:
        _write_secret(new_key)
        if name is None and not load_test:
            return
    if name is None and not load_test:
        raise InputError("give the NAME of a character, or --load-test")
    key = key or new_key
    flags = {"auth.keys": [str(key)], "auth.secret": ""} if key else {}
    tokens = tokens_of(load_config(config, flags).auth)
    if tokens is None:
        raise InputError("give --key, or a configuration with auth.keys; --new-key makes a key")
    rights = [RIGHT_LOAD_TEST] if load_test else []
    minted = tokens.mint(ANY_NAME if name is None else name, seconds, rights)
    if as_json:
        print_json({"token": minted, "name": name, "rights": rights, "seconds": seconds})
    else:
        print(minted)


def _write_secret(path: Path) -> None:
    try:
        with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            print(secrets.token_hex(32), file=file)
    except FileExistsError:
        raise InputError(f"{path}: exists already, and a key is never overwritten") from None
    stderr.print(f"Wrote a shared secret to {path}", soft_wrap=True)
