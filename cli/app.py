"""The list of commands, and the one place where a user's mistake becomes a message."""

import io
import sys
from typing import Annotated

import typer

from .. import __version__
from ..errors import InputError
from . import account, admin, backup, check, cluster, demo, load, new, serve, soak, token
from .bench import group as bench
from .common import EXIT_BAD_INPUT
from .map import group as map_commands
from .replay import group as replay

app = typer.Typer(
    name="truestep",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

app.command()(demo.demo)
app.command()(new.new)
app.command()(serve.serve)
app.command()(load.load)
app.command()(check.check)
app.command()(soak.soak)
app.add_typer(map_commands.app, name="map")
app.add_typer(replay.app, name="replay")
app.command()(token.token)
app.add_typer(account.app, name="account")
app.add_typer(admin.app, name="admin")
app.command()(backup.backup)
app.add_typer(cluster.app, name="cluster")
app.add_typer(bench.app, name="bench")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"truestep {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """A deterministic, authoritative movement server for Metin2-style worlds."""


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may not hold every player's name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="truestep")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> None:
    print(f"truestep: {message}", file=sys.stderr)
    sys.exit(EXIT_BAD_INPUT)
