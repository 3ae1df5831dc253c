"""``truestep bench world``."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from ..common import JsonOption, print_json, stderr, stdout
from ..running import run
from .drills import KeepOption

_REPORT = """\
{zones} zones
ready in {ready_s:.1f} s ({ready_cpu_s:.1f} s of CPU); \
resumed in {resumed_ready_s:.1f} s ({resumed_ready_cpu_s:.1f} s of CPU)
idle: {idle_core_percent:.1f}% of a core, {memory_mb:.0f} MB, \
{recordings_mb_per_day:.0f} MB of recordings a day
waking {zones_woken} zones: the longest tick took {waking_work_max_ms:.1f} ms, \
and {waking_ticks_skipped} were skipped"""


def world(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="As for serve --world.")],
    channels: Annotated[int, typer.Option(min=1, max=999)] = 1,
    seconds: Annotated[float, typer.Option(min=1, max=86_400, help="How long it idles.")] = 60,
    keep: KeepOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure what a whole world costs to start, to leave empty and to wake."""
    from ...lab.bench.world import measure_world
    from ...lab.drills.harness import drill_folder

    with drill_folder(keep) as scratch:
        costs = run(measure_world(folder, channels, seconds, scratch, stderr.print))
    if as_json:
        print_json(dataclasses.asdict(costs))
    else:
        stdout.print(_REPORT.format(**dataclasses.asdict(costs)), soft_wrap=True)
