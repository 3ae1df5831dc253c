"""``truestep bench kernel``."""

from typing import Annotated, Literal

import typer

from ..common import AssetsOption, JsonOption, MapOption, compile_progress, print_json, stdout


def kernel(
    map_folder: MapOption = None,
    assets: AssetsOption = None,
    actors: Annotated[int, typer.Option(min=1, max=1_000_000)] = 100_000,
    ticks: Annotated[int, typer.Option(min=1, max=100_000)] = 200,
    model: Annotated[Literal["classic", "platformer"], typer.Option()] = "classic",
    as_json: JsonOption = False,
) -> None:
    """Time the step and the hash with every actor moving."""
    from ...lab.bench.kernel import bench_step
    from ...maps import load_map
    from ...sim import Model

    with compile_progress():
        game_map = load_map(map_folder, assets=assets or ())
        figures = bench_step(game_map, Model[model.upper()], actors, ticks)
    if as_json:
        print_json(figures)
    else:
        stdout.print(
            "{ns_per_actor_tick} ns per actor per tick with {actors:,} actors"
            " (step {step_ns}, hash {hash_ns})".format(**figures)
        )
