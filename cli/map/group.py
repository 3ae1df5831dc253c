"""`truestep map`: the group of commands for map makers, and `map probe`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..common import AssetsOption, JsonOption, compile_progress, print_json, stderr

if TYPE_CHECKING:
    from ...maps import GameMap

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


def printable(text: str) -> str:
    """Text that may quote a file, whose control characters must not reach the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        stderr.print(f"warning: {printable(warning)}", soft_wrap=True)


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
