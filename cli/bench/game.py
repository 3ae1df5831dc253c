"""`truestep bench game`."""

import dataclasses
from typing import Annotated

import typer

from ..common import AssetsOption, JsonOption, MapOption, compile_progress, print_json


def game(
    folder: MapOption = None,
    assets: AssetsOption = None,
    actors: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many run.")] = 100_000,
    as_json: JsonOption = False,
) -> None:
    """Measure what the actors' chart, area triggers and state machines add to a tick."""
    from ...lab.bench.game import AREAS, MACHINES, measure_game
    from ...maps import load_map

    with compile_progress():
        costs = measure_game(load_map(folder, assets=assets or ()), actors)
    if as_json:
        print_json(dataclasses.asdict(costs))
        return
    print(
        f"{costs.actors:,} actors, in CPU time\n"
        f"the actors' chart: {costs.chart_ns_per_actor:.1f} ns an actor a tick\n"
        f"a game with no handlers: {costs.empty_game_us:.0f} µs a tick\n"
        f"{AREAS} areas: {costs.areas_us:.0f} µs a tick,"
        f" with {costs.entries_per_tick:.0f} entries\n"
        f"a neighbour query: {costs.near_us:.0f} µs\n"
        f"a machine: {costs.machine_create_us:.1f} µs to create,"
        f" {costs.machine_update_us:.1f} µs to update\n"
        f"saving those areas, their visitors and {MACHINES:,} machines: {costs.save_ms:.1f} ms"
    )
