"""The ``truestep bench`` commands that each time one part: step, maps, monsters, game, replay."""

import dataclasses
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..common import (
    EXIT_FINDING,
    AssetsOption,
    JsonOption,
    MapOption,
    compile_progress,
    print_json,
    stderr,
    stdout,
)
from ..map.group import ServerOption


def kernel(
    map_folder: MapOption = None,
    assets: AssetsOption = None,
    actors: Annotated[int, typer.Option(min=1, max=1_000_000)] = 100_000,
    ticks: Annotated[int, typer.Option(min=1, max=100_000)] = 200,
    model: Annotated[Literal["classic", "platformer"], typer.Option()] = "classic",
    as_json: JsonOption = False,
) -> None:
    """Time the step and the hash with every actor moving."""
    from ...lab.bench.tick import bench_step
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


def monsters(
    folder: MapOption = None,
    assets: AssetsOption = None,
    server: ServerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure what a map's monsters cost a tick, asleep and awake."""
    from ...lab.bench.tick import measure_monsters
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


def navigation(
    folder: MapOption = None,
    assets: AssetsOption = None,
    server: ServerOption = None,
    players: Annotated[int, typer.Option(min=1, max=10_000)] = 200,
    chasers: Annotated[int, typer.Option("--monsters", min=1, max=100_000)] = 2_000,
    ticks: Annotated[int, typer.Option(min=1, max=100_000)] = 1_500,
    as_json: JsonOption = False,
) -> None:
    """Measure routes across a map, and a tick in which monsters chase running players."""
    from ...lab.bench.navigation import measure_navigation
    from ...maps import load_map

    with compile_progress(), load_map(folder, assets=assets or (), server=server) as game_map:
        costs = measure_navigation(game_map, players, chasers, ticks)
    if as_json:
        print_json(dataclasses.asdict(costs))
        return
    routes, chase = costs.routes, costs.chase
    print(
        f"{costs.name}, with {costs.nodes:,} nodes, in CPU time\n"
        f"a route across, of typically {routes.median_m:,.0f} m:"
        f" {routes.median_ms:.2f} ms median, {routes.p99_ms:.2f} ms at p99\n"
        f"a tick of {chasers:,} monsters chasing {players:,} players:"
        f" {chase.mean_ms:.2f} ms mean, {chase.p99_ms:.2f} ms at p99\n"
        f"moving: {chase.players_moving:.0%} of players, {chase.monsters_moving:.0%} of monsters;"
        f" {chase.monsters_on_routes:.0%} are on routes, {chase.monsters_waiting:.1%} wait for one;"
        f" no way {chase.no_way:,} times"
    )


def game(
    folder: MapOption = None,
    assets: AssetsOption = None,
    actors: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many run.")] = 100_000,
    as_json: JsonOption = False,
) -> None:
    """Measure what the actors' chart, area triggers and state machines add to a tick."""
    from ...lab.bench.tick import AREAS, MACHINES, measure_game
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
        print(
            f"finding suspects: {costs.suspects_s_per_hour:.0f} s for each hour, in CPU time;"
            f" {costs.suspects:,} named"
        )
        if costs.memory_whole_mb is not None:
            print(
                f"peak memory: {costs.memory_tenth_mb:.0f} MB for a tenth of the file,"
                f" {costs.memory_whole_mb:.0f} MB for all of it"
            )
    if not costs.ok:
        raise typer.Exit(EXIT_FINDING)
