"""Filling a tree of ``msgspec.Struct`` from a TOML file, then the environment, then flags.

The structs are the schema, and msgspec checks types, ranges and choices. This module merges the
sources and words the errors. Each names the key and where its value came from, and none repeats
free text, which may be a secret.
"""

import contextlib
import difflib
import itertools
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from configparser import ConfigParser
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import inspect

from ..errors import InputError
from ..maps.formats.text import decode, read_bytes, shown

PathText = Annotated[str, msgspec.Meta(extra={"path": True})]
"""A path. In a file, it is relative to that file's folder."""

FILE_BYTES_MAX = 1 << 20
ENVIRONMENT_PREFIX = "TRUESTEP_"
_TYPO_SIMILARITY = 0.85
_READERS: dict[type, Callable[[str], object]] = {
    # msgspec's own lax mode would refuse "yes", "On", "+5" and "1_000".
    inspect.BoolType: lambda text: ConfigParser.BOOLEAN_STATES[text.strip().lower()],
    inspect.LiteralType: lambda text: text.strip().lower(),
    inspect.IntType: int,
    inspect.FloatType: float,
}

Root = TypeVar("Root", bound=msgspec.Struct)
Key = tuple[str | int, ...]
Schema = dict[str, "Schema"] | list["Schema"] | inspect.Type | type[Path]
"""In the shape of the values: a dict for a table, and a list of one item for an array."""


def _schema_of(kind: inspect.Type) -> Schema:
    match kind:
        case inspect.Metadata(extra={"path": True}):
            return Path
        case inspect.Metadata(type=inner) | inspect.UnionType(types=[inner, *_]):
            return _schema_of(inner)
        case inspect.StructType():
            return {field.encode_name: _schema_of(field.type) for field in kind.fields}
        case inspect.CollectionType():
            return [_schema_of(kind.item_type)]
    return kind


def _leaves(schema: Schema, key: Key = ()) -> Iterator[tuple[Key, Schema]]:
    """Every key that holds a value. In an array of tables, those of the first table."""
    match schema:
        case [dict() as table]:
            yield from _leaves(table, (*key, 0))
        case dict():
            for name, inner in schema.items():
                yield from _leaves(inner, (*key, name))
        case _:
            yield key, schema


def _dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")


def _from_text(text: str, schema: Schema) -> object:
    """A value given as text. What cannot be read stays text, for msgspec to refuse."""
    if isinstance(schema, list):
        return [_from_text(part.strip(), schema[0]) for part in text.split(",") if part.strip()]
    with contextlib.suppress(KeyError, ValueError):
        return _READERS[type(schema)](text)
    return text


def _read_toml(path: Path) -> dict[str, Any]:
    text = re.sub(r"\r+\n?", "\n", decode(read_bytes(path, FILE_BYTES_MAX)))
    text = text.replace("\ufeff", "").rstrip("\x1a")
    try:
        with contextlib.suppress(ValueError):
            return tomllib.loads(text)
        return tomllib.loads(text.replace("\xa0", " "))  # as pasted from a web page
    except (ValueError, RecursionError) as error:
        hint = "; write a path with backslashes in 'single quotes'" if "\\" in text else ""
        raise InputError(f"{path}: not valid TOML: {error}{hint}") from None


def _closest(word: str, known: Iterable[str], similarity: float) -> str | None:
    return next(iter(difflib.get_close_matches(word, list(known), 1, similarity)), None)


def _meant_variable(word: str, known: Collection[str], sections: Iterable[str]) -> str | None:
    """What an unknown variable was meant to be, all without the prefix. None if it is not ours."""
    section = next((f"{each}_" for each in sections if f"{word}_".startswith(f"{each}_")), "")
    in_section = [each for each in known if each.startswith(section)]
    key = word.removeprefix(section)
    in_other_sections = [each for each in known if f"_{each}".endswith((f"_{key}", f"_{key}S"))]
    return (
        _closest(word, in_section, _TYPO_SIMILARITY)
        or min(in_other_sections, key=len, default=None)
        or (_closest(word, in_section, 0) if section else None)
    )


def key_and_cause(error: msgspec.ValidationError) -> tuple[str, str]:
    """The dotted key that was refused, and the cause in plain words."""
    cause, _, where = str(error).partition(" - at `$")
    cause = f"{cause[0].lower()}{cause[1:]}".replace("`", "").replace(" | null", "")
    return where.strip("`."), cause


class Layers(Generic[Root]):
    """Add sources from the lowest priority to the highest, then ``build``.

    ``versions`` gives the highest readable value of each dotted key that holds a format's version.
    """

    def __init__(self, root: type[Root], versions: Mapping[str, int]) -> None:
        self._root, self._versions = root, versions
        self._schema = _schema_of(inspect.type_info(root))
        self._leaves = dict(_leaves(self._schema))
        self._keys = {_dotted(key).replace("[0]", ""): key for key in self._leaves}
        self._values: dict[str, Any] = {}
        self._sources: dict[str, str] = {}
        self._file: Path | None = None

    def add_file(self, path: Path) -> None:
        self._file = path
        document = _read_toml(path)
        try:
            self._values = self._normalised(document, self._schema, (), path.parent)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def _normalised(self, value: Any, schema: Schema, key: Key, folder: Path) -> Any:
        """A file's value, with its keys in their usual spelling and its paths from ``folder``."""
        if isinstance(schema, dict) and isinstance(value, dict):
            return {
                name: self._normalised(inner, schema[name], (*key, name), folder)
                for name, inner in self._checked_table(value, schema, key).items()
            }
        if isinstance(schema, list):
            items = enumerate(value if isinstance(value, list) else [value])
            return [self._normalised(item, schema[0], (*key, at), folder) for at, item in items]
        if schema is Path and isinstance(value, str) and value:
            if "\0" in value:
                raise InputError(f"{_dotted(key)} is not a possible path")
            return os.path.join(folder, os.path.expanduser(value))
        return _from_text(value, schema) if isinstance(value, str) else value

    def _checked_table(self, written: dict[str, Any], known: Collection[str], key: Key) -> Any:
        table: dict[str, Any] = {}
        for spelling, value in written.items():
            name = spelling.lower().replace("-", "_")
            full_name = _dotted((*key, name))
            if name in table:
                raise InputError(f"{full_name} is given twice")
            latest = self._versions.get(full_name)
            if latest is not None and isinstance(value, int) and value > latest:
                raise InputError(f"{full_name} is {value}, but this Truestep reads {latest}")
            table[name] = value
        for name in table:  # after the version, since a later one may have new keys
            if name not in known:
                full_name = shown(_dotted((*key, name)))
                raise InputError(f"unknown key {full_name}; {self._advice(key, name, known)}")
        return table

    def _advice(self, table: Key, name: str, known: Collection[str]) -> str:
        anywhere = {str(key[-1]): key for key in reversed(self._leaves)}
        near = _closest(name, known, _TYPO_SIMILARITY if name in anywhere else 0.6)
        if near := near or next((key for key in known if key.startswith(name)), None):
            return f"did you mean {_dotted((*table, near))}?"
        if near := _closest(name, anywhere, 0.75):
            return f"did you mean {_dotted(anywhere[near])}?"
        return f"the keys there are {', '.join(known)}"

    def add_environment(self, environment: Mapping[str, str], others: Collection[str]) -> None:
        """``TRUESTEP_SECTION_KEY`` sets ``section.key``. An empty variable counts as unset.

        ``others``, given without the prefix, are variables of ours that set no key.
        """
        known = {name.replace(".", "_").upper(): key for name, key in self._keys.items()}
        sections = {str(key[0]).upper() for key in self._leaves if len(key) > 1}
        for name, text in sorted(environment.items()):
            word = name.removeprefix(ENVIRONMENT_PREFIX)
            if word == name or not text or word in others:
                continue
            if key := known.get(word):
                self._set(key, _from_text(text, self._leaves[key]), name)
            elif meant := _meant_variable(word, [*known, *others], sections):
                meant = ENVIRONMENT_PREFIX + meant
                raise InputError(f"unknown variable {name}; did you mean {meant}?")

    def add_flags(self, flags: Mapping[str, object]) -> None:
        """Values by dotted key, such as ``server.view_cm``. None is a flag that was not given."""
        for name, value in flags.items():
            if value is not None:
                self._set(self._keys[name], value, "the command line")

    def _set(self, key: Key, value: object, source: str) -> None:
        holder: Any = self._values
        for part, following in itertools.pairwise(key):
            if isinstance(part, int):
                holder[:] = holder or [{}]
                holder = holder[part]
            else:
                holder = holder.setdefault(part, [] if isinstance(following, int) else {})
            if not isinstance(holder, list if isinstance(following, int) else dict):
                raise InputError(f"{self._file}: {key[0]} must be a table")
        holder[key[-1]] = value
        self._sources[_dotted(key)] = source

    def build(self) -> Root:
        try:
            return msgspec.convert(self._values, self._root)
        except msgspec.ValidationError as error:
            raise InputError(self._explain(error)) from None

    def _explain(self, error: msgspec.ValidationError) -> str:
        key, cause = key_and_cause(error)
        first_word = str(error).split(" ", 1)[0]
        if first_word.islower():  # a struct's own check, which begins with the field's name
            key, text = f"{key}.{first_word}".lstrip("."), f"{key}.{cause}".lstrip(".")
        else:
            text = f"{key}: {cause}"
            if isinstance(leaf := self._leaves.get(self._keys.get(key, ())), inspect.LiteralType):
                text += f"; the choices are {', '.join(map(str, leaf.values))}"
        source = self._sources.get(key) or self._sources.get(key.rpartition("[")[0]) or self._file
        return f"{source}: {text}" if source else text
