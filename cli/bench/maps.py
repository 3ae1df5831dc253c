"""`truestep bench maps`."""

import dataclasses

from ..common import AssetsOption, JsonOption, MapOption, compile_progress, print_json, stderr


def maps(
    folder: MapOption = None, assets: AssetsOption = None, as_json: JsonOption = False
) -> None:
    """Measure what a map costs to load, with and without the cache, and to query."""
    from ...lab.bench.maps import measure_map

    stderr.print("Loading the map in fresh processes. This can take a minute.")
    with compile_progress():
        costs = measure_map(folder, assets or ())
    if as_json:
        print_json(dataclasses.asdict(costs))
        return
    print(f"{costs.name}, in CPU time")
    for chunks, load in ((costs.chunks, costs.load), (10 * costs.chunks, costs.larger)):
        if load:
            memory = "" if load.memory_mb is None else f", {load.memory_mb:.0f} MB at most"
            print(
                f"{chunks:,} chunks: {load.cold_s:.3f} s cold, {load.cached_s:.3f} s cached{memory}"
            )
    print(f"ground height: {costs.ground_ns:.1f} ns; one step's collision: {costs.step_ns:.1f} ns")
    print(
        f"path from the spawn to anywhere: {costs.path_median_ms:.1f} ms median, "
        f"{costs.path_worst_ms:.1f} ms at worst"
    )
