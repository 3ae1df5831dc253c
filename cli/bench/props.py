"""``truestep bench props``."""

import dataclasses
from typing import Annotated

import typer

from ..common import EXIT_FINDING, JsonOption, compile_progress, print_json, stdout
from ..load import PlaceOption
from ..running import run

_REPORT = """\
{players:,} players, each changing a property twice a second
without: {cpu_percent_without:.1f}% of a core, {bytes_per_client_s_without:.0f} bytes a second \
to each client
with:    {cpu_percent_with:.1f}% of a core, {bytes_per_client_s_with:.0f} bytes and \
{props_per_client_s:.1f} changes a second to each client
extra CPU time: {extra_percent:.1f}%, the median of {extra_percent_by_pair}"""


def props(
    players: Annotated[int, typer.Option(min=1, max=16_000)] = 2_000,
    place: PlaceOption = "spread",
    pairs: Annotated[int, typer.Option(min=1, max=100, help="Of runs, without and with.")] = 3,
    seconds: Annotated[float, typer.Option(min=1, help="Measured in each run.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """Measure the CPU time that replicated properties add to a server."""
    from ...lab.bench.capacity import Case, open_bench
    from ...lab.bench.props import measure_props
    from ...lab.load.runner import prepare_load
    from ..load_text import load_progress

    case = Case(place=place.lower(), seconds=seconds)
    with compile_progress():
        prepare_load(case.plan(1, players))
    with open_bench(case) as bench, load_progress(f"{players:,} players: ") as observer:
        costs = run(measure_props(bench, players, pairs, observer))
    if as_json:
        print_json(dataclasses.asdict(costs))
    else:
        lines = [_REPORT.format(**dataclasses.asdict(costs)), *costs.findings]
        stdout.print("\n".join(lines), soft_wrap=True, markup=False)
    if costs.findings:
        raise typer.Exit(EXIT_FINDING)
