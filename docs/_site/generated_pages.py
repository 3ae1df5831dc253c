"""Writes the pages that come from the code: one for each public package, and one of commands.

They go to ``reference/generated``, which git ignores. ``tests/project/surface.txt`` says what is
public.
"""

import enum
import importlib
import inspect
import shutil
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main
from plain_markdown import toctree
from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer

from truestep.cli.app import app as command_line

_DOCS = Path(__file__).parents[1]
_FOLDER = _DOCS / "reference/generated"
_PARENT_PAGE = "reference/api"


def _surface() -> dict[str, list[str]]:
    """Each public name, with its arguments."""
    lines = (_DOCS.parent / "tests/project/surface.txt").read_text("utf-8").splitlines()
    entries = (line.partition(":") for line in lines if not line.startswith("$"))
    return {name: arguments.split() for name, _, arguments in entries}


def _packages(surface: dict[str, list[str]]) -> list[str]:
    return sorted({name.rpartition(".")[0] for name in surface} - surface.keys())


def _class_options(name: str, kind: type, surface: dict[str, list[str]]) -> list[str]:
    if isinstance(kind, enum.EnumType):
        return [":members:", ":undoc-members:"]
    listed = [key.rpartition(".")[2] for key in surface if key.rpartition(".")[0] == name]
    fields = [field for field in surface[name] if field in getattr(kind, "__annotations__", ())]
    members = ", ".join(dict.fromkeys(fields + listed))
    return [f":members: {members}", ":inherited-members:"] if members else []


def _is_public_class_of(module: Any, item: Any) -> bool:
    return inspect.isclass(item) and item.__module__ == module.__name__ and item.__name__[0] != "_"


def _entry(name: str, value: Any, surface: dict[str, list[str]]) -> str:
    short = name.rpartition(".")[2]
    if inspect.isclass(value):
        # With no public arguments, a program is handed it, and its constructor is internal.
        head = f".. autoclass:: {name}{'' if surface[name] else '()'}"
        return "\n   ".join([head, *_class_options(name, value, surface)])
    if inspect.ismodule(value):
        classes = [key for key, item in vars(value).items() if _is_public_class_of(value, item)]
        return f".. automodule:: {value.__name__}\n   :members: {', '.join(classes)}"
    if callable(value):
        return f".. autofunction:: {name}"
    return f".. data:: {short}\n\n{textwrap.indent(_constants_docstring(short, value), '   ')}"


def _constants_docstring(short: str, value: Any) -> str:
    """An import leaves it behind, so it is sought in the modules that have the constant."""
    ours = {key: module for key, module in sys.modules.items() if key.startswith("truestep")}
    holders = (key for key, module in ours.items() if vars(module).get(short) is value)
    found = (ModuleAnalyzer.for_module(key).find_attr_docs().get(("", short)) for key in holders)
    return "\n".join(next(filter(None, found)))


def package_page(package: str, surface: dict[str, list[str]], homes: dict[int, str]) -> str:
    """``homes`` gathers where each class is described, since some are in two packages."""
    module = importlib.import_module(package)
    parts = [f"{package}\n{'=' * len(package)}", f".. automodule:: {package}"]
    for short in sorted(module.__all__, key=str.lower):
        name, value = f"{package}.{short}", getattr(module, short)
        if name not in surface:
            continue
        home = homes.setdefault(id(value), name) if inspect.isclass(value) else name
        alias = f".. class:: {short}\n\n   The same as :class:`{home}`."
        parts += [f".. currentmodule:: {package}"]
        parts += [_entry(name, value, surface) if home == name else alias]
    return "\n\n".join(parts) + "\n"


def _option_row(option: Any) -> str:
    name = ", ".join(option.opts + option.secondary_opts)
    if not name.startswith("-"):
        name = option.metavar or name.upper()
    plain = isinstance(option.default, str | int | float) and not isinstance(option.default, bool)
    meaning = (getattr(option, "help", None) or "").replace("|", r"\|").replace("<", r"\<")
    return f"| `{name}` | {option.default if plain else ''} | {meaning} |"


def command_sections(command: Any, words: list[str]) -> Iterator[str]:
    for word, child in getattr(command, "commands", {}).items():
        if child.hidden:
            continue
        yield f"{'#' * (len(words) + 1)} {' '.join([*words, word])}\n\n{child.help or ''}\n"
        shown = [option for option in child.params if not getattr(option, "hidden", False)]
        if shown:
            yield "\n".join(["| | Default | Meaning |", "|---|---|---|", *map(_option_row, shown)])
        yield from command_sections(child, [*words, word])


def _write_pages(_app: Sphinx) -> None:
    shutil.rmtree(_FOLDER, ignore_errors=True)
    _FOLDER.mkdir()
    surface, homes = _surface(), {}
    for package in _packages(surface):
        (_FOLDER / f"{package}.rst").write_text(package_page(package, surface, homes), "utf-8")
    sections = command_sections(typer.main.get_command(command_line), ["truestep"])
    (_FOLDER / "commands.md").write_text("\n\n".join(["# Commands", *sections]), "utf-8")


def _list_pages(_app: Sphinx, name: str, source: list[str]) -> None:
    if name == _PARENT_PAGE:
        pages = [f"generated/{page}" for page in ("commands", *_packages(_surface()))]
        source[0] += toctree(pages, "maxdepth: 1")


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", _write_pages)
    app.connect("source-read", _list_pages)
