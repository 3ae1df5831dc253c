"""`truestep bench replay`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from ..common import (
    EXIT_FINDING,
    AssetsOption,
    JsonOption,
    MapOption,
    compile_progress,
    print_json,
    stderr,
)


def replay(
    folder: MapOption = None,
    assets: AssetsOption = None,
    players: Annotated[int, typer.Option(min=1, max=100_000)] = 1_000,
    seconds: Annotated[int, typer.Option(min=1, max=86_400, help="Of play.")] = 600,
    keep: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Keep the recording here.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure a recording's size, and the cost of writing, verifying and seeking in it."""
    from ...lab.bench.replay import measure_replay
    from ...maps import load_map

    stderr.print(f"Recording {seconds:,} s of {players:,} made-up players. This can take a minute.")
    with compile_progress():
        costs = measure_replay(load_map(folder, assets=assets or ()), players, seconds, keep)
    if as_json:
        print_json(dataclasses.asdict(costs))
    else:
        print(f"{costs.packets:,} packets, {costs.refused:,} of them refused")
        print(f"size: {costs.bytes:,} bytes, {costs.bytes_per_player_second:.1f} per player-second")
        print(
            f"recording adds to a tick: {costs.record_median_us:.0f} µs median,"
            f" {costs.record_worst_ms:.1f} ms at worst, in CPU time;"
            f" {costs.record_wait_worst_ms:.1f} ms at worst by the clock"
        )
        print(f"writing thread: {costs.writer_percent:.2f}% of a core")
        outcome = "ok" if costs.ok else "FAILED"
        print(f"verification: {outcome}, {costs.speedup:.0f} times real time, in CPU time")
        print(f"opening and seeking: {costs.seek_worst_s:.3f} s at worst, in CPU time")
        if costs.memory_whole_mb is not None:
            print(
                f"peak memory: {costs.memory_tenth_mb:.0f} MB for a tenth of the file,"
                f" {costs.memory_whole_mb:.0f} MB for all of it"
            )
    if not costs.ok:
        raise typer.Exit(EXIT_FINDING)
