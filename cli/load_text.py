"""How a load run looks in a terminal, and writing its page."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Table

from ..errors import InputError
from ..lab.load.report.figures import Report
from ..lab.load.report.page import render_page
from ..lab.load.report.summary import (
    PERCENTILE_COLUMNS,
    bottleneck_warning,
    headline,
    number,
    percentile_rows,
    summary_rows,
)
from ..lab.load.runner import Observer, Status
from .common import check_replaceable, stderr, stdout


def live_figures(status: Status) -> str:
    if not (point := status.point):
        return ""
    return (
        f"{point['playing']:,} bots, {number(point['tick_hz'])} Hz,"
        f" relay p99 {number(point['relay_p99_ms'])} ms"
    )


@contextlib.contextmanager
def load_progress(label: str = "") -> Iterator[Observer]:
    """A bar on standard error, if that is a terminal."""
    columns = TextColumn("{task.description}"), BarColumn(24), TextColumn("{task.fields[figures]}")
    with Progress(
        *columns,
        console=stderr,
        transient=True,
        refresh_per_second=4,
        disable=not stderr.is_terminal,
    ) as progress:
        task = progress.add_task(f"{label}fetching terrain", total=None, figures="")

        def show(status: Status) -> None:
            phase, figures = f"{label}{status.phase.name.lower():9}", live_figures(status)
            progress.update(
                task, description=phase, total=1, completed=status.done, figures=figures
            )

        yield show


def print_summary(rows: list[tuple[str, str]]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    for row in rows:
        table.add_row(*row)
    stdout.print(table)


def print_findings(found: list[str]) -> None:
    for finding in found:
        stdout.print(f"FAILED: {finding}", style="bold red")


def print_report(report: Report) -> None:
    stdout.print(headline(report), style="bold", end="\n\n")
    print_summary(summary_rows(report))
    table = Table("ms", box=None, pad_edge=False, header_style="dim")
    for column in PERCENTILE_COLUMNS:
        table.add_column(column, justify="right")
    for row in percentile_rows(report):
        table.add_row(*row)
    stdout.print("", table, "")
    if warning := bottleneck_warning(report):
        stdout.print(warning, style="yellow")
    print_findings(report["findings"])
    if report["ok"]:
        stdout.print("Passed.", style="green")


def check_writable(path: Path | None) -> None:
    """Refuse a page's path now, rather than after the run."""
    if path is not None and (path.is_dir() or not os.access(path.parent, os.W_OK)):
        raise InputError(f"{path}: a page cannot be written there")
    if path is not None:
        check_replaceable(path, b"<!doctype html>")


def write_page(path: Path | None, report: Report) -> None:
    if path is not None:
        path.write_text(render_page(report), encoding="utf-8")
        stderr.print(f"Wrote {path}", soft_wrap=True)
