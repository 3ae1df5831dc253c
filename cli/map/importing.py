"""``truestep map import``."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common import JsonOption, compile_progress, print_json
from .output import say, warn

if TYPE_CHECKING:
    from ...maps.importing import Report

_PLACES_SHOWN = 20


def _option(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=text)


def import_level(  # noqa: PLR0913
    folder: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    *,
    heights: Annotated[Path | None, _option("IMAGE", "The ground, from black up to white.")] = None,
    cm_per_pixel: Annotated[float | None, _option("N", "The spacing of an image's pixels.")] = None,
    height_cm: Annotated[float | None, _option("N", "The height of white.")] = None,
    blocked: Annotated[Path | None, _option("IMAGE", "A mask in which white blocks.")] = None,
    water: Annotated[Path | None, _option("IMAGE", "A mask in which white is water.")] = None,
    water_cm: Annotated[
        float | None, _option("N", "The water's level. With no mask, all that is lower floods.")
    ] = None,
    mesh: Annotated[Path | None, _option("FILE", "A glTF scene: .glb or .gltf.")] = None,
    mesh_scale: Annotated[float, _option("N", "Metres to one of the scene's units.")] = 1,
    slope: Annotated[
        float | None,
        _option("DEGREES", "Steeper ground blocks. By default 50 for --mesh, none for --heights."),
    ] = None,
    clearance_cm: Annotated[float, _option("N", "The headroom that a walker needs.")] = 180,
    rails: Annotated[
        bool, typer.Option(help="Fence a scene's drops and slopes, for the classic model.")
    ] = True,
    tiled: Annotated[Path | None, _option("FILE", "A Tiled map: .tmx or .tmj.")] = None,
    cm_per_tile: Annotated[float | None, _option("N", "A tile's side; by default 100.")] = None,
    solid: Annotated[
        list[str] | None,
        _option("NAME", "A Tiled layer, class or terrain that blocks."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Make a map from a height image, a glTF scene or a Tiled map."""
    import msgspec

    from ...maps.formats.writers import check_new_folder
    from ...maps.importing import Level, write_level
    from ...maps.importing.sources import LevelFiles

    check_new_folder(folder)
    files = LevelFiles(
        heights=heights,
        blocked=blocked,
        water=water,
        cm_per_pixel=cm_per_pixel,
        height_cm=height_cm,
        mesh=mesh,
        mesh_scale=mesh_scale,
        tiled=tiled,
        cm_per_tile=cm_per_tile,
        solid=tuple(solid or ()),
    )
    settings = Level(water_cm=water_cm, slope_degrees=slope, clearance_cm=clearance_cm, rails=rails)
    notes: list[str] = []
    level = files.read(settings, notes)
    with compile_progress():
        report = write_level(folder, level)
    report = dataclasses.replace(report, warnings=[*notes, *report.warnings])
    warn(report.warnings)
    if as_json:
        places = [msgspec.structs.asdict(place) for place in report.places]
        print_json(msgspec.to_builtins(report, enc_hook=str) | {"places": places})
    else:
        _describe(report)


def _describe(report: "Report") -> None:
    say(f"{report.folder}: {report.columns} by {report.rows} chunks", "bold")
    say(f"  open      {report.open_m2:,} square metres")
    say(f"  objects   {report.floors:,} floor triangles and {report.shapes:,} shapes")
    if any(report.shift_cm):
        say("  shifted   by {}, {} and {} cm in x, y and height".format(*report.shift_cm))
    say("  players   appear at {}, {}".format(*report.spawn_cm))
    for place in report.places[:_PLACES_SHOWN]:
        end = " ".join(filter(None, (place.zone, place.to)))
        say(f"  {place.kind:<9} {place.name} at {place.x}, {place.y}{end and f', to {end}'}")
    if len(report.places) > _PLACES_SHOWN:
        say(f"  ... and {len(report.places) - _PLACES_SHOWN:,} more in places.json", "dim")
    say(f"  preview   {report.preview}")
