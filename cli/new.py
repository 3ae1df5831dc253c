"""``truestep new``: write a project that runs as it is.

A project is ``templates/common``, its client's template, and a copy of that client's library.
"""

import json
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Annotated, Literal

import typer

from .common import JsonOption, compile_progress, print_json

_PACKAGE = Path(__file__).parents[1]
_TEMPLATES = _PACKAGE / "cli/templates"
_CM_PER_PIXEL, _HEIGHT_CM, _WATER_CM = 100, 1_200, 250
_REBUILD = (
    "rm -r map && truestep map import map --heights level/heights.png --blocked level/blocked.png"
    f" --cm-per-pixel {_CM_PER_PIXEL} --height-cm {_HEIGHT_CM} --water-cm {_WATER_CM}"
)
_PLAYERS = "Ann", "Bo"
_CLASS = re.compile(r"^(@abstract\s+)?class_name (\w+)\s+extends (\w+)", re.MULTILINE)


@dataclass(frozen=True)
class _Client:
    library: str
    """Within the package."""
    copied_to: str
    listeners: str
    note: str
    play: str
    """The command that joins as a player."""


_CLIENTS = {
    "web": _Client(
        library="viewer/page/truestep-client.js",
        copied_to="client/truestep-client.js",
        listeners='websocket.port = 13501\nsite.port = 13502\nsite.folder = "client"',
        note="The page, which the server hosts. It needs no build: edit it and reload."
        " `truestep-client.js` is Truestep's library.",
        play='{python} -m webbrowser -n "http://127.0.0.1:13502/?name={name}"',
    ),
    "godot": _Client(
        library="sdk/godot/addons/truestep",
        copied_to="client/addons/truestep",
        listeners="# websocket.port = 13501  # for a web export",
        note="A Godot 4.6 project, with Truestep's add-on in `addons/`. In a fresh clone, open it"
        " in the editor once before you run it.",
        play="godot --path {client} -- {name}",
    ),
}


def new(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    client: Annotated[
        Literal["web", "godot"], typer.Option(help="A web page, or a Godot 4 project.")
    ] = "web",
    as_json: JsonOption = False,
) -> None:
    """Start a game: settings, rules with tests, a level and a client."""
    from ..maps.formats.writers import new_folder

    with new_folder(folder) as scratch, compile_progress():
        _write_project(scratch, folder.resolve().name, client)
    commands = _commands(_CLIENTS[client], folder)
    if as_json:
        print_json({"folder": str(folder), "client": client, "commands": commands})
        return
    print(f"Wrote {folder}. For two players who see each other, run each in a terminal of its own:")
    print("", *(f"  {command}" for command in commands), "", sep="\n")
    print(f"{folder / 'README.md'} says what to change next.")


def _commands(client: _Client, folder: Path) -> list[str]:
    python = "python" if sys.platform == "win32" else "python3"
    values = {"python": python, "client": shlex.quote(str(folder / "client"))}
    serve = f"truestep serve --config {shlex.quote(str(folder / 'server.toml'))}"
    return [serve, *(client.play.format(name=name, **values) for name in _PLAYERS)]


def _write_project(folder: Path, name: str, kind: str) -> None:
    client = _CLIENTS[kind]
    _copy(_TEMPLATES / "common", folder)
    _copy(_TEMPLATES / kind, folder)
    _copy(_PACKAGE / client.library, folder / client.copied_to)
    (folder / "gitignore").rename(folder / ".gitignore")  # packaging leaves hidden files out
    values = {
        "name": name,
        "commands": "\n".join(_commands(client, Path())),
        "listeners": client.listeners,
        "client_note": client.note,
        "rebuild": _REBUILD,
    }
    for path in (folder / "README.md", folder / "server.toml"):
        text = Template(path.read_text("utf-8")).substitute(values)
        path.write_text(text, "utf-8", errors="replace")
    _import_level(folder)
    if kind == "godot":
        _list_classes(folder / "client")


def _copy(source: Path, target: Path) -> None:
    """Contents alone, since an installed package may be read-only."""
    if source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    elif source.name != "__pycache__":
        for path in source.iterdir():
            _copy(path, target / path.name)


def _import_level(folder: Path) -> None:
    from ..maps.importing import Level, write_level
    from ..maps.importing.sources import LevelFiles

    files = LevelFiles(
        heights=folder / "level/heights.png",
        blocked=folder / "level/blocked.png",
        cm_per_pixel=_CM_PER_PIXEL,
        height_cm=_HEIGHT_CM,
    )
    write_level(folder / "map", files.read(Level(water_cm=_WATER_CM), []))


def _list_classes(project: Path) -> None:
    """Godot runs no project until its editor has listed the classes, so write that list for it."""
    classes = []
    for path in sorted(project.rglob("*.gd")):
        script = path.read_text("utf-8")
        if found := _CLASS.search(script):
            classes.append(
                {"class": found[2], "base": found[3], "language": "GDScript", "icon": ""}
                | {"path": f"res://{path.relative_to(project).as_posix()}"}
                | {"is_tool": script.startswith("@tool"), "is_abstract": bool(found[1])}
            )
    (project / ".godot").mkdir()
    cache = project / ".godot/global_script_class_cache.cfg"
    cache.write_text(f"list={json.dumps(classes)}\n", "utf-8")
