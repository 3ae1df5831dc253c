"""``truestep bench instances``."""

import dataclasses
from typing import Annotated

import typer

from ..common import AssetsOption, JsonOption, MapOption, compile_progress, print_json, stdout
from ..running import run
from .drills import KeepOption

_REPORT = """\
opening: {open_ms:.1f} ms ({open_cpu_ms:.1f} ms of CPU), and {open_p99_ms:.1f} ms at p99
{instances} instances with {players} players, {memory_mb_each:.2f} MB each: \
{tick_hz:g} ticks a second, {ticks_skipped} skipped, overload {overload}
a tick: {work_mean_ms:.1f} ms, and {work_p99_ms:.1f} ms at p99; \
{tick_cpu_ms:.1f} ms of CPU on the server's thread, {process_cpu_ms:.1f} ms in all
{packets} packets, {refusals} refused"""


def instances(
    map_folder: MapOption = None,
    assets: AssetsOption = None,
    count: Annotated[int, typer.Option(min=1, max=10_000, help="Of four players each.")] = 500,
    seconds: Annotated[float, typer.Option(min=0.1, max=86_400)] = 20,
    monsters: Annotated[bool, typer.Option(help="Give each the whole map's monsters.")] = False,
    keep: KeepOption = None,
    as_json: JsonOption = False,
) -> None:
    """Time the opening of instances, and the tick while they are played in."""
    from ...lab.bench.instances import measure_instances
    from ...lab.drills.harness import drill_folder
    from ...node import ZoneConfig

    folder, trees = str(map_folder) if map_folder else None, tuple(map(str, assets or ()))
    ground = ZoneConfig(map=folder, assets=trees, monsters=monsters)
    with drill_folder(keep) as scratch, compile_progress():
        costs = run(measure_instances(ground, count, seconds, scratch / "data"))
    if as_json:
        print_json(dataclasses.asdict(costs))
    else:
        stdout.print(_REPORT.format(**dataclasses.asdict(costs)), soft_wrap=True)
