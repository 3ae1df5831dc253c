"""``truestep bench workers``."""

import dataclasses
from typing import Annotated

import typer

from ..common import JsonOption, print_json, stdout
from ..running import run
from .drills import KeepOption


def workers(
    count: Annotated[int, typer.Option("--workers", min=2, max=32)] = 2,
    zones: Annotated[int, typer.Option(min=1, max=64, help="Each has its own load tool.")] = 2,
    players: Annotated[int, typer.Option(min=1, max=100_000, help="In all.")] = 2_000,
    seconds: Annotated[float, typer.Option(min=1, max=3_600)] = 10,
    keep: KeepOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give the CPU time of each process and thread under one load, without workers and with."""
    from ...lab.bench.workers import Plan, measure_workers
    from ...lab.drills.harness import drill_folder

    with drill_folder(keep) as folder:
        trials = run(measure_workers(Plan(count, zones, players, seconds), folder))
    if as_json:
        print_json({"trials": [dataclasses.asdict(trial) for trial in trials]})
        return
    for trial in trials:
        stdout.print(
            f"--workers {trial.workers}: {trial.total:.1%} of a core in all, and "
            f"{trial.busiest_thread:.1%} on the busiest thread, at {trial.tick_hz:.1f} Hz",
            soft_wrap=True,
        )
        for each in trial.processes:
            others = ", ".join(f"{share:.1%}" for share in each.other_threads) or "none"
            stdout.print(
                f"  {each.name}, {each.players} players: {each.total:.1%}; "
                f"main thread {each.main_thread:.1%}; others {others}",
                soft_wrap=True,
            )
