"""`truestep bench monsters`."""

import dataclasses

from ..common import AssetsOption, JsonOption, MapOption, compile_progress, print_json
from ..map.group import ServerOption


def monsters(
    folder: MapOption = None,
    assets: AssetsOption = None,
    server: ServerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure what a map's monsters cost a tick, asleep and awake."""
    from ...lab.bench.monsters import measure_monsters
    from ...maps import load_map

    with compile_progress(), load_map(folder, assets=assets or (), server=server) as game_map:
        costs = measure_monsters(game_map)
    if as_json:
        print_json(dataclasses.asdict(costs))
        return
    print(f"{costs.name} with {costs.actors:,} actors, in microseconds of CPU time a tick")
    print(
        f"bare map {costs.empty_us:.1f}, asleep {costs.asleep_us:.1f}, awake {costs.awake_us:.1f}"
    )
