"""``truestep bench kills``, ``gold`` and ``churn``."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common import EXIT_FINDING, JsonOption, print_json, stderr, stdout
from ..running import run

if TYPE_CHECKING:
    from ...lab.drills.churn import ChurnReport
    from ...lab.drills.gold import GoldReport
    from ...lab.drills.kills import KillReport
    from ...lab.drills.server import DrillServer

KeepOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Leave the server's data and log in this new folder."),
]


@contextlib.contextmanager
def _server(keep: Path | None) -> Iterator["DrillServer"]:
    from ...lab.drills import game
    from ...lab.drills.harness import drill_folder
    from ...lab.drills.server import DrillServer

    with drill_folder(keep) as folder:
        yield DrillServer(folder, Path(game.__file__))


def _conclude(report: "KillReport | GoldReport | ChurnReport", as_json: bool) -> None:
    figures = dataclasses.asdict(report)
    if as_json:
        print_json({"ok": not report.failures, **figures})
    else:
        for name, value in figures.items():
            shown = round(value, 2) if isinstance(value, float) else value
            stdout.print(
                f"{name.replace('_', ' ')}: {'none' if shown == [] else shown}", soft_wrap=True
            )
    if report.failures:
        raise typer.Exit(EXIT_FINDING)


def kills(
    count: Annotated[int, typer.Option("--kills", min=1, max=10_000)] = 20,
    players: Annotated[int, typer.Option(min=3, max=60)] = 6,
    seed: int = 0,
    keep: KeepOption = None,
    as_json: JsonOption = False,
) -> None:
    """Kill a server of its own with SIGKILL again and again, and check each recovery."""
    from ...lab.drills.kills import run_kills

    def progress(report: "KillReport") -> None:
        stderr.print(f"kill {report.kills} of {count}")

    with _server(keep) as server:
        _conclude(run(run_kills(server, count, players, seed, progress)), as_json)


def gold(
    count: Annotated[int, typer.Option("--kills", min=1, max=10_000)] = 100,
    players: Annotated[int, typer.Option(min=2, max=60)] = 40,
    workers: Annotated[
        int, typer.Option(min=1, max=16, help="Serve with so many, and kill one of them too.")
    ] = 1,
    seed: int = 0,
    keep: KeepOption = None,
    as_json: JsonOption = False,
) -> None:
    """Kill a server of its own while players trade, log out and warp; count the gold each time."""
    from ...lab.drills.gold import GoldReport, gold_server, run_gold
    from ...lab.drills.harness import drill_folder

    def progress(report: GoldReport) -> None:
        stderr.print(f"kill {report.kills} of {count}")

    with drill_folder(keep) as folder:
        _conclude(
            run(run_gold(gold_server(folder, workers=workers), count, players, seed, progress)),
            as_json,
        )


def churn(
    seconds: Annotated[float, typer.Option(min=2, max=7 * 86_400)] = 1_800,
    clients: Annotated[int, typer.Option(min=4, max=5_000, help="About how many at once.")] = 200,
    seed: int = 0,
    keep: KeepOption = None,
    as_json: JsonOption = False,
) -> None:
    """Send a server of its own joins, leaves, stalled readers and garbage; watch for leaks."""
    from ...lab.drills.churn import Reading, run_churn

    def show(reading: Reading) -> None:
        stderr.print("{:6} s  {:7.1f} MB  {:5} handles  {:5} connections".format(*reading))

    with _server(keep) as server:
        _conclude(run(run_churn(server, seconds, clients, seed, show)), as_json)
