"""The part of ``truestep check`` that reads a packet capture."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .common import stdout

if TYPE_CHECKING:
    from ..lab.check.capture import Capture, Note
    from ..maps import GameMap

NOTES_SHOWN_MAX = 40
SizesOption = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="For a capture: a TOML file with classic packet sizes."
    ),
]


def load_capture(path: Path, game_map: "GameMap", config: Path | None) -> "Capture":
    from ..lab.check.capture import read_capture
    from ..node import load_config

    return read_capture(path, game_map, load_config(config).classic if config else None)


def notes_as_json(notes: "list[Note]") -> list[dict[str, object]]:
    return [dataclasses.asdict(note) for note in notes]


def print_notes(notes: "list[Note]") -> None:
    if notes:
        stdout.print("\nNotes, which accuse nobody:")
    for note in notes[:NOTES_SHOWN_MAX]:
        times = f" ({note.count} times)" if note.count > 1 else ""
        who = f", {note.player}" if note.player else ""
        line = f"  frame {note.frame}{who}: {note.text}{times}"
        stdout.print(line, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if len(notes) > NOTES_SHOWN_MAX:
        stdout.print(f"  and {len(notes) - NOTES_SHOWN_MAX} more, which --json lists")
