"""``truestep soak``: play honest clients and cheats against the server on a simulated network."""

import dataclasses
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from ..errors import InputError
from .common import (
    EXIT_FINDING,
    AssetsOption,
    JsonOption,
    compile_progress,
    print_json,
    stderr,
    stdout,
)
from .soak_hits import report_hits

if TYPE_CHECKING:
    from ..lab.soak.findings import Findings, Spread
    from ..lab.soak.rounds import Round
    from ..lab.soak.runner import Soak

DEMO = "demo"
"""As a map, the demo world, unless there is a folder of this name."""


def soak(  # noqa: PLR0913
    seed: Annotated[int, typer.Option(help="Everything that happens is drawn from it.")] = 0,
    player_hours: Annotated[float, typer.Option(help="Of honest play, over all the maps.")] = 10,
    maps: Annotated[
        list[Path] | None,
        typer.Option("--map", metavar="MAP", help=f"A map folder, or {DEMO}; repeatable."),
    ] = None,
    assets: AssetsOption = None,
    model: Annotated[str, typer.Option(help="The movement model.")] = "classic",
    processes: Annotated[
        int | None, typer.Option(min=1, max=256, help="By default one for each core.")
    ] = None,
    only_round: Annotated[
        int | None, typer.Option("--round", help="Play only this round, to repeat a failure.")
    ] = None,
    keep_in: Annotated[
        Path, typer.Option(metavar="DIR", help="Where a failed round leaves its recording.")
    ] = Path(),
    hits: Annotated[
        bool, typer.Option("--hits", help="Instead, measure how fair rewound hits are.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Prove fairness on a simulated network. Exits with 1 on any failure."""
    from ..kernel.pool import usable_cores
    from ..lab.soak.runner import Soak

    folders = [None if str(path) == DEMO and not path.is_dir() else path for path in maps or []]
    plan = Soak(
        seed=seed,
        player_hours=player_hours,
        maps=tuple(folders) or (None,),
        assets=tuple(assets or ()),
        model=model,
        keep_in=keep_in,
    )
    plan.check_folders()
    if hits:
        report_hits(plan, as_json=as_json)
        return
    rounds = plan.rounds()
    if only_round is not None:
        if not 1 <= only_round <= len(rounds):
            raise InputError(f"--round is {only_round}, but this soak has 1 to {len(rounds)}")
        rounds = [rounds[only_round - 1]]
    findings = _play(plan, rounds, processes or usable_cores())
    if as_json:
        print_json(_summary(seed, findings))
    else:
        _print_findings(seed, findings)
    if findings.failures:
        raise typer.Exit(EXIT_FINDING)


def hours_column(total: float) -> TextColumn:
    """The hours played and asked for, rounded alike to three figures of the total."""
    decimals = max(0, 2 - math.floor(math.log10(total))) if total else 0
    return TextColumn(f"{{task.completed:,.{decimals}f}}/{{task.total:,.{decimals}f}}")


def _play(plan: "Soak", rounds: "list[Round]", processes: int) -> "Findings":
    from ..lab.soak.findings import Findings
    from ..lab.soak.rig import compile_rig
    from ..lab.soak.runner import play_rounds

    with compile_progress():
        compile_rig()
    asked = sum(each.player_hours for each in rounds)
    columns = "player-hours", BarColumn(), hours_column(asked), TimeRemainingColumn()
    total = Findings()
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task("", total=asked)
        for found in play_rounds(plan, rounds, processes, lambda hours: bar.advance(task, hours)):
            total.add(found)
            _print_failures(plan.seed, found)
    return total


def _print_failures(seed: int, found: "Findings") -> None:
    for failure in found.failures:
        where = f"seed {seed}, round {failure.round}, {failure.map_name}"
        stderr.print(f"FAILED ({where}): {failure.what}", soft_wrap=True)
    for failure in found.failures[:1]:
        again = f"Add --round {failure.round} to this command to play it again."
        stderr.print(f"Its recording is {failure.recording or 'lost'}. {again}", soft_wrap=True)


def _cheats(findings: "Findings") -> dict[str, dict[str, int]]:
    return {
        cheat: {
            "tried": len(trials),
            "caught": sum(trial.caught for trial in trials),
            "worst_gain_cm": round(max(trial.gain_cm for trial in trials)),
            "named": sum(trial.named for trial in trials),
        }
        for cheat, trials in findings.trials_by_cheat().items()
    }


def _slight_speed(findings: "Findings") -> dict[str, float | None]:
    from ..lab.soak.players.cheats import SLIGHT_SPEED

    named = [trial.named for trial in findings.trials if trial.cheat == SLIGHT_SPEED]
    share = round(sum(named) / len(named), 3) if named else None
    return {"tried": len(named), "named": sum(named), "share": share}


def _spread(spread: "Spread") -> dict[str, int]:
    return {
        "count": spread.counts.total(),
        "median_cm": spread.percentile_cm(50),
        "p99_cm": spread.percentile_cm(99),
        "worst_cm": spread.percentile_cm(100),
    }


def _summary(seed: int, findings: "Findings") -> dict[str, object]:
    return {
        "player_hours": round(findings.player_hours, 3),
        "false_corrections": findings.false_corrections,
        "cheats_tried": len(findings.trials),
        "cheats_caught": findings.cheats_caught,
        "worst_gain_cm": round(findings.worst_gain_cm),
        "ok": not findings.failures,
        "seed": seed,
        "honest_named": findings.honest_named,
        "slight_speed": _slight_speed(findings),
        "lag_resyncs": findings.lag_resyncs,
        "slip_corrections": findings.slip_corrections,
        "placement_error": _spread(findings.placements),
        "observed_error": _spread(findings.sightings),
        "longest_round_hours": round(findings.longest_round_hours, 2),
        "cpu_s": round(findings.cpu_s, 1),
        "counts": dict(findings.counts),
        "cheats": _cheats(findings),
        "failures": [dataclasses.asdict(failure) for failure in findings.failures],
    }


def _print_deviations(findings: "Findings") -> None:
    titles = "honest players", "count", "median cm", "p99 cm", "worst cm"
    table = Table(*titles, box=None, pad_edge=False)
    spreads = {"placement error": findings.placements, "observed error": findings.sightings}
    for name, spread in spreads.items():
        if spread.counts:
            table.add_row(name, *(f"{figure:,}" for figure in _spread(spread).values()))
    if table.row_count:
        stdout.print(table, "")


def _print_findings(seed: int, findings: "Findings") -> None:
    cheats = Table("cheat", "tried", "caught", "worst gain cm", "named", box=None, pad_edge=False)
    for cheat, figures in _cheats(findings).items():
        cheats.add_row(cheat, *map(str, figures.values()))
    if cheats.row_count:
        stdout.print(cheats, "")
    _print_deviations(findings)
    stdout.print("; ".join(f"{what}: {count:,}" for what, count in findings.counts.most_common()))
    wrong = findings.false_corrections
    stdout.print(
        f"\nSeed {seed}: {findings.player_hours:,.1f} player-hours"
        f" in {findings.cpu_s:,.0f} s of CPU, {wrong} false correction{'s' * (wrong != 1)}."
    )
    if findings.slip_corrections:
        stdout.print(f"Corrections after a slip to closed ground: {findings.slip_corrections:,}.")
    stdout.print(
        f"{findings.cheats_caught} of {len(findings.trials)} cheats caught;"
        f" none gained more than {findings.worst_gain_cm:,.0f} cm."
    )
    stdout.print(
        f"The long-span statistics named {sum(trial.named for trial in findings.trials)} of the"
        f" cheats and {findings.honest_named} of the honest players."
    )
    stdout.print("FAILED" if findings.failures else "Every invariant held.")
