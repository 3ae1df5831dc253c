"""What has been released stays. Run this file as a script to add what is new to the list."""

import enum
import importlib
import inspect
import re
from pathlib import Path

import typer.main

from truestep.cli.app import app

LIST = Path(__file__).with_name("surface.txt")
DOCS = Path(__file__).parents[2] / "docs"
PACKAGES = (
    "client",
    "game",
    "machines",
    "maps",
    "maps.importing",
    "node",
    "protocol",
    "replay",
    "server",
    "sim",
    "testing",
)
INTERNAL = {
    "Feature.metrics",
    "Server.join",
    "Zone.close",
    "Zone.release",
    "Zone.send",
    "Zone.tick",
}
"""Members whose names the docs use for something else, which does not make them public."""
MADE_BY_THE_SERVER = {"truestep.node.Opening", "truestep.server.Player", "truestep.server.Zone"}
"""A program is handed these, so their constructors are internal."""


def arguments(value):
    try:
        names = inspect.signature(value).parameters
    except (TypeError, ValueError):
        return []
    return [name for name in names if name != "self" and not name.startswith("_")]


def members(name, kind, documented):
    for member in dir(kind):
        if f"{kind.__name__}.{member}" in INTERNAL:
            continue
        owner = next((base for base in kind.__mro__ if member in vars(base)), object)
        if member[0] != "_" and owner.__module__.startswith("truestep") and documented(member):
            yield f"{name}.{member}", arguments(getattr(kind, member))


def names(documented):
    for package in ("truestep", *(f"truestep.{name}" for name in PACKAGES)):
        module = importlib.import_module(package)
        for short in module.__all__:
            name, value = f"{package}.{short}", getattr(module, short)
            if isinstance(value, enum.EnumType):
                yield name, [f"{key}={item.value}" for key, item in value.__members__.items()]
                continue
            yield name, [] if name in MADE_BY_THE_SERVER else arguments(value)
            if isinstance(value, type):
                yield from members(name, value, documented)


def commands(command, name):
    yield name, [flag for item in command.params for flag in item.opts if flag.startswith("-")]
    for word, child in getattr(command, "commands", {}).items():
        yield from commands(child, f"{name} {word}")


def surface(documented=lambda member: True):
    """Each name or command, with its arguments, values or flags."""
    return dict([*names(documented), *commands(typer.main.get_command(app), "$ truestep")])


def released():
    lines = (line.partition(":") for line in LIST.read_text().splitlines())
    return {name: words.split() for name, _, words in lines}


def lost(before, now):
    """Names that have gone, and arguments that have gone or have changed places."""

    def kept(name):
        if name.startswith("$") or "=" in "".join(before[name]):
            return set(before[name]) <= set(now[name])
        return [word for word in now[name] if word in before[name]] == before[name]

    return [name for name in before if name not in now or not kept(name)]


def test_nothing_that_was_released_has_gone():
    assert len(released()) > 100
    assert lost(released(), surface()) == []


def test_a_loss_is_noticed():
    before = {"gone": [], "f": ["a", "b"], "g": ["a"], "$ run": ["--x"], "E": ["A=1"]}
    now = {"f": ["b", "a"], "g": ["a", "new"], "$ run": ["--y"], "E": ["A=2"]}
    assert lost(before, now) == ["gone", "f", "$ run", "E"]


if __name__ == "__main__":
    code = " ".join(re.findall(r"`+([^`]+)`+", "".join(map(Path.read_text, DOCS.rglob("*.md")))))
    listed = (released() if LIST.exists() else {}) | surface(
        set(re.findall(r"\w+", code)).__contains__
    )
    LIST.write_text(
        "".join(f"{name}: {' '.join(listed[name])}".strip() + "\n" for name in sorted(listed))
    )
