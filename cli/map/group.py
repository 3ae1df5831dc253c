"""``truestep map``: the commands for map makers."""

import dataclasses
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...errors import InputError
from ..common import (
    EXIT_FINDING,
    AssetsOption,
    JsonOption,
    compile_progress,
    print_json,
)
from .importing import import_level
from .output import say, warn

if TYPE_CHECKING:
    from ...maps import GameMap
    from ...maps.tools.checks import Finding
    from ...maps.tools.render import Region
    from ...maps.tools.summary import MapSummary

POINTS_MAX = 1_000_000

_COLUMNS = ("x", "y", "terrain", "height", "attr", "blocked", "water", "in_shape")

app = typer.Typer(help="Look into maps, check them, and make them.", no_args_is_help=True)

MapArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="MAP", help="A client's or a server's map folder; by default the demo world."
    ),
]
ServerOption = Annotated[
    Path | None,
    typer.Option("--server", metavar="DIR", help="A server's map folder to combine with MAP."),
]


_EXAMPLES_SHOWN = 5
_KEY = (
    "green free, sand safe zone, grey blocked, blue water (pale where it can be walked), "
    "tan floors, dark red shapes;\n"
    "spawns: white players, orange monsters, red bosses, violet stones, yellow NPCs"
)


@app.command()
def probe(
    points: Annotated[
        Path,
        typer.Option(metavar="FILE.csv", help="A table with the columns x and y, in centimetres."),
    ],
    folder: MapArgument = None,
    assets: AssetsOption = None,
    server: ServerOption = None,
    in_global: Annotated[
        bool, typer.Option("--global", help="The points are global rather than map-local.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Print the heights, attribute and water at each of some points."""
    from ...maps import load_map
    from ...maps.formats.tables import read_table

    rows = read_table(points, ("x", "y"), rows_max=POINTS_MAX)
    wanted = [(_plain(row.number("x")), _plain(row.number("y"))) for row in rows]
    with compile_progress(), load_map(folder, assets=assets or (), server=server) as world:
        warnings = world.warnings
        left, top = world.base_cm if in_global else (0, 0)
        found = [{"x": x, "y": y} | _probe(world, x - left, y - top) for x, y in wanted]
    warn(warnings)
    if as_json:
        print_json(found)
        return
    print(" ".join(f"{name:>10}" for name in _COLUMNS))
    for point in found:
        print(" ".join(f"{_shown(point[name]):>10}" for name in _COLUMNS))


def _plain(number: float) -> float:
    return int(number) if number.is_integer() else number


def _probe(world: "GameMap", x: float, y: float) -> dict[str, Any]:
    return {
        "terrain": world.height(x, y, terrain_only=True),
        "height": world.height(x, y),
        "attr": world.attribute(x, y),
        "blocked": world.blocked(x, y, grid_only=True),
        "water": world.water_height(x, y),
        "in_shape": world.inside_shape(x, y),
    }


def _shown(value: float | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.2f}"
    return "-" if value is None else str(value)


@app.command()
def info(
    folder: MapArgument = None,
    assets: AssetsOption = None,
    server: ServerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Describe a map, or list the maps of an atlasinfo.txt or a server's index."""
    from ...maps import load_map
    from ...maps.tools.summary import summarise

    if folder and folder.is_file():
        _list_maps(folder, as_json)
        return
    with compile_progress(), load_map(folder, assets=assets or (), server=server) as game_map:
        summary = summarise(game_map)
    warn(summary.warnings)
    if as_json:
        print_json(dataclasses.asdict(summary))
        return
    say(summary.name, "bold")
    for label, value in _described(summary).items():
        if value:
            say(f"  {label:<9} {value}")


def _described(summary: "MapSummary") -> dict[str, str | None]:
    low, high = summary.height_range_cm or (0, 0)
    records = ", ".join(f"{count:,} in {file}" for file, count in summary.spawn_records.items())
    described = {
        "client": summary.client_folder,
        "server": summary.server_folder,
        "size": f"{summary.columns} by {summary.rows} chunks, {summary.chunks} present; "
        f"{summary.columns * 256:,} by {summary.rows * 256:,} m",
        "base": "{}, {}".format(*summary.base_cm),
        "heights": f"{low:,.0f} to {high:,.0f} cm" if high > low else "flat",
        "cells": f"{summary.cell_cm} cm; {summary.blocked_percent}% blocked, "
        f"{summary.water_percent}% water, {summary.safe_percent}% safe",
        "water at": ", ".join(f"{level:g} cm" for level in summary.water_levels_cm),
        "objects": f"{summary.objects:,}, with {summary.floor_triangles:,} floor triangles "
        f"and {summary.shapes:,} shapes"
        if summary.objects
        else "none loaded",
        "players": "appear at {}, {}".format(*summary.spawn_cm),
        "spawns": records,
        "digest": summary.digest,
    }
    if not summary.chunks:
        described |= {"heights": None, "cells": "none, so all of it is blocked", "players": None}
    return described


def _list_maps(path: Path, as_json: bool) -> None:
    from ...maps import read_map_list

    listed = read_map_list(path)
    warn(listed.problems)
    if as_json:
        maps = [
            dataclasses.asdict(entry) | {"folder": entry.folder and str(entry.folder)}
            for entry in listed.maps
        ]
        print_json({"maps": maps, "warnings": listed.problems})
        return
    for entry in listed.maps:
        place = (
            "base {}, {}  {} by {}".format(*entry.base, *entry.size)
            if entry.base and entry.size
            else entry.number
        )
        say(f"{entry.name:<42} {place!s:<32} {entry.folder or 'absent'}")


@app.command()
def check(  # noqa: PLR0913
    folder: MapArgument = None,
    assets: AssetsOption = None,
    server: ServerOption = None,
    *,
    world: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A whole server's folder, instead of MAP.")
    ] = None,
    client_maps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Clients' folders for its maps.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="CODEPAGE", help="Of its monsters' names.")
    ] = None,
    index: Annotated[Path | None, typer.Option(metavar="FILE", help="Its list of maps.")] = None,
    monster_table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its mob_proto.txt.")
    ] = None,
    names: Annotated[Path | None, typer.Option(metavar="FILE", help="Its mob_names.txt.")] = None,
    in_full: Annotated[
        bool, typer.Option("--all", help="Show up to 200 examples of each finding.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Look for faults in a map or a server's folder. The exit status is 1 if there are any."""
    from ...maps.demo import demo_world
    from ...maps.formats.text import check_code_page
    from ...maps.tools.checks import check_map
    from ...maps.tools.world_checks import TableOptions, check_world
    from ...maps.world import find_world

    table = TableOptions(monster_table, names, encoding)
    if world and (folder or server):
        raise InputError("--world checks every map of a server, so it takes no MAP or --server")
    if not world and any((client_maps, index, *table)):
        raise InputError(
            "--client-maps, --encoding, --index, --monster-table and --names need --world"
        )
    if encoding is not None:
        check_code_page(encoding)
    with compile_progress():
        if world:
            findings = check_world(find_world(world, client_maps, assets or (), index), table)
        else:
            findings = check_map(folder or demo_world(), assets or (), server)
    _report(findings, in_full, as_json)


def _report(findings: "list[Finding]", in_full: bool, as_json: bool) -> None:
    faults = sum(finding.is_fault for finding in findings)
    if as_json:
        print_json({"ok": not faults, "findings": list(map(dataclasses.asdict, findings))})
    else:
        for finding in findings:
            count = f" ({finding.count:,})" if finding.count > 1 else ""
            say(f"{finding.code}: {finding.message}{count}", "red" if finding.is_fault else "dim")
            shown = finding.examples if in_full else finding.examples[:_EXAMPLES_SHOWN]
            for example in shown:
                say(f"    {example}")
            if len(shown) < len(finding.examples):
                say("    ... --all shows more", "dim")
        say(f"{faults} kind{'s' * (faults > 1)} of fault." if faults else "No faults.", "bold")
    if faults:
        raise typer.Exit(EXIT_FINDING)


def _parse_region(text: str) -> "Region":
    from ...maps.formats.text import to_float
    from ...maps.tools.render import Region

    edges = re.split(r"[,;\s]+", text.strip())
    if len(edges) != 4:
        raise InputError("--region: give four numbers, as in 20000,30000,45000,50000")
    return Region(*(to_float(edge, "--region") for edge in edges))


@app.command()
def render(  # noqa: PLR0913
    folder: MapArgument = None,
    *,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "--out", "-o", metavar="FILE.png", help="By default the map's name."
        ),
    ] = None,
    assets: AssetsOption = None,
    server: ServerOption = None,
    region: Annotated[
        str | None,
        typer.Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="A part of the map, in centimetres."),
    ] = None,
    pixels: Annotated[int, typer.Option(min=1, help="The picture's longer side.")] = 1_536,
    scale: Annotated[
        float | None,
        typer.Option(metavar="CM", help="Centimetres to a pixel, instead of --pixels."),
    ] = None,
    spawns: Annotated[bool, typer.Option(help="Mark where players and monsters appear.")] = True,
    grid: Annotated[bool, typer.Option("--grid", help="Outline and name the chunks.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Draw a map from above, as a PNG file."""
    from ...maps import load_map
    from ...maps.tools.render import View, render_map, whole_map

    if output and output.suffix.lower() != ".png":
        raise InputError(f"{output}: the picture's name must end in .png")
    with (
        compile_progress(),
        load_map(folder, assets=assets or (), server=server, keep_going=True) as game_map,
    ):
        area = _parse_region(region) if region else whole_map(game_map.terrain)
        view = View.of(area, scale, pixels)
        picture = render_map(game_map, view, spawns=spawns, grid=grid)
        warn([*game_map.damage, *game_map.warnings])
    output = output or Path(f"{game_map.name}.png")
    picture.save(output, "PNG")
    if as_json:
        print_json({"file": str(output)} | dataclasses.asdict(view))
    else:
        width, height = view.size
        say(f"{output}: {width} by {height} pixels, {view.cm_per_pixel:.4g} cm each")
        say(_KEY, "dim")


@app.command()
def generate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    seed: Annotated[int, typer.Option(help="The same seed and size give the same files.")] = 1,
    size: Annotated[
        str, typer.Option(metavar="COLUMNSxROWS", help="In chunks of 256 m, 1 to 24 a side.")
    ] = "3x3",
    as_json: JsonOption = False,
) -> None:
    """Write a world with hills, a river, a town and monsters, in Metin2's own formats."""
    from ...maps.generator import generate_world

    sides = re.fullmatch(r"\s*([0-9]{1,9})(?:\s*[xX\u00d7*, ]\s*([0-9]{1,9}))?\s*", size)
    if not sides:
        raise InputError(f"--size: {size!r} is not columns and rows, such as 4x5")
    columns, rows = int(sides[1]), int(sides[2] or sides[1])
    generate_world(folder, seed, (columns, rows))
    if as_json:
        print_json({"folder": str(folder), "seed": seed, "columns": columns, "rows": rows})
    else:
        say(f"{folder}: {columns} by {rows} chunks from seed {seed}")


app.command("import")(import_level)
