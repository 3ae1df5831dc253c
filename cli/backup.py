"""``truestep backup``."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from .account import DataOption
from .common import JsonOption, print_json
from .serve import ConfigOption


def backup(
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder.")],
    data: DataOption = None,
    config: ConfigOption = None,
    key: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="A key from outside the data folder; repeatable."),
    ] = None,
    history: Annotated[
        bool, typer.Option(help="Also copy the earlier recordings, which a restore does not need.")
    ] = True,
    as_json: JsonOption = False,
) -> None:
    """Copy a data folder as it was at one moment. It is safe beside a running server."""
    from ..node import load_config
    from ..node.backup import back_up

    made = back_up(load_config(config, {"data": data, "auth.keys": key or None}), target, history)
    if as_json:
        print_json(dataclasses.asdict(made))
        return
    print(f"Moment: {made.moment or 'none is saved'}")
    print(f"Characters: {made.characters}")
    print(f"Accounts: {'copied' if made.accounts else 'none'}")
    for zone, tick in made.zones.items():
        print(f"Zone {zone}: {'no moment is saved' if tick is None else f'tick {tick}'}")
    print(f"Other files: {', '.join(made.other_files) or 'none'}")
    print(f"To restore, serve with --data {target}")
