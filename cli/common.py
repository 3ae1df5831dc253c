"""What the commands share: options, consoles and exit statuses."""

import contextlib
import functools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from ..errors import InputError

EXIT_FINDING = 1
EXIT_BAD_INPUT = 2
_PROGRESS_LINE_S = 5

# Markup is off so that players' names and file names print as they are.
stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
MapOption = Annotated[
    Path | None,
    typer.Option("--map", metavar="MAP", help="A map folder; by default the demo world."),
]
AssetsOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--assets",
        metavar="DIR",
        help="A tree to search for property and .mdatr files; repeatable.",
    ),
]


def check_replaceable(path: Path, opening: bytes | None) -> None:
    """Refuse to write over a file that holds anything, unless it begins with ``opening``."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if opening is None or file.read(len(opening)) != opening:
                raise InputError(f"{path}: exists already; delete it or choose another name")


def print_json(value: object) -> None:
    print(json.dumps(value))


@functools.cache
def _announce_compiling() -> None:
    """Once, although a command may compile in several stages."""
    stderr.print("Compiling kernels. This happens once, and takes under a minute.")


@contextlib.contextmanager
def compile_progress() -> Iterator[None]:
    """If kernels have to be compiled, use every core, and show progress on standard error.

    A terminal gets a bar, and a log gets a line every few seconds.
    """
    from ..kernel.compiler import compiling_on_all_cores

    columns = SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    progress = Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal)
    task = progress.add_task("", start=False)
    lines = 0

    def count(done: int, total: int) -> None:
        nonlocal lines
        if not progress.tasks[0].started:
            _announce_compiling()
            progress.start_task(task)
            progress.start()
        progress.update(task, completed=done, total=total)
        due = (progress.tasks[0].elapsed or 0) // _PROGRESS_LINE_S
        if due > lines and not stderr.is_terminal:
            lines = int(due)
            stderr.print(f"Compiling kernels: {done} of {total} parts")

    try:
        with compiling_on_all_cores(count):
            yield
    finally:
        if progress.live.is_started:
            progress.stop()
