"""Filling a tree of ``msgspec.Struct`` from a TOML file, then the environment, then flags.

It knows no particular key: the structs are the schema. Every error names the key and where its
value came from, and none repeats a value of text, which may be a secret.
"""

import difflib
import itertools
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import inspect

from ..errors import InputError
from ..maps.formats.text import decode, read_bytes, shown

PathText = Annotated[str, msgspec.Meta(extra={"path": True})]
"""A path. In a file, it is relative to that file's folder."""
Port = Annotated[int, msgspec.Meta(ge=0, le=65_535)]

FILE_BYTES_MAX = 1 << 20
ENVIRONMENT_PREFIX = "TRUESTEP_"
_TYPO_SIMILARITY = 0.85
"""A variable outside every section is someone else's, unless it is this like one of ours or
names one of our keys."""
_TRUTHS = {"true": True, "yes": True, "on": True, "1": True}
_TRUTHS |= {"false": False, "no": False, "off": False, "0": False}

Root = TypeVar("Root", bound=msgspec.Struct)
Key = tuple[str | int, ...]


def _plain(kind: inspect.Type) -> inspect.Type:
    """A type without its metadata, or the possibility of None."""
    if isinstance(kind, inspect.Metadata):
        return _plain(kind.type)
    if isinstance(kind, inspect.UnionType):
        return _plain(kind.types[0])
    return kind


def _is_path(kind: inspect.Type) -> bool:
    if isinstance(kind, inspect.UnionType):
        return any(map(_is_path, kind.types))
    return isinstance(kind, inspect.Metadata) and "path" in (kind.extra or {})


def _item_type(kind: inspect.Type) -> inspect.Type | None:
    plain = _plain(kind)
    return plain.item_type if isinstance(plain, inspect.CollectionType) else None


def _fields(kind: inspect.Type) -> dict[str, inspect.Type]:
    plain = _plain(kind)
    fields = plain.fields if isinstance(plain, inspect.StructType) else ()
    return {field.encode_name: field.type for field in fields}


def _leaves(kind: inspect.Type, key: Key = ()) -> Iterator[tuple[Key, inspect.Type]]:
    """Every key that holds a value. The first table stands for an array of tables."""
    item = _item_type(kind)
    if item is not None and _fields(item):
        yield from _leaves(item, (*key, 0))
    elif fields := _fields(kind):
        for name, field in fields.items():
            yield from _leaves(field, (*key, name))
    else:
        yield key, kind


def dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")


def _variable(key: Key) -> str:
    return ENVIRONMENT_PREFIX + "_".join(part for part in key if isinstance(part, str)).upper()


def _closest(word: str, known: Iterable[str], similarity: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(word, list(known), 1, similarity)), None)


def _meant_variable(name: str, keys: list[Key], others: Collection[str]) -> str | None:
    """What an unknown variable was meant to be, or None if it seems to be someone else's."""
    variables = {_variable(key): key for key in keys}
    word = name.removeprefix(ENVIRONMENT_PREFIX)
    words = [variable.removeprefix(ENVIRONMENT_PREFIX) for variable in (*variables, *others)]
    sections = {_variable(key[:1]) + "_" for key in keys if len(key) > 1}
    section = next((each for each in sections if f"{name}_".startswith(each)), None)
    bare = name.removeprefix(section) if section else word
    # A key with its section left out, or under another one.
    homes = [each for each in words if f"_{each}".endswith((f"_{bare}", f"_{bare}S"))]
    fellows = [
        each for each in words if section and (ENVIRONMENT_PREFIX + each).startswith(section)
    ]
    near = (
        _closest(word, fellows if section else words, _TYPO_SIMILARITY)
        or min(homes, key=len, default=None)
        or _closest(word, fellows, 0)
    )
    return near and ENVIRONMENT_PREFIX + near


def _from_text(text: str, kind: inspect.Type) -> object:
    """A value given as text. What cannot be read stays text, for validation to refuse."""
    plain, item = _plain(kind), _item_type(kind)
    if item is not None:
        return [_from_text(part.strip(), item) for part in text.split(",") if part.strip()]
    if isinstance(plain, inspect.BoolType):
        return _TRUTHS.get(text.strip().lower(), text)
    if isinstance(plain, inspect.LiteralType):
        return text.strip().lower()
    try:
        if isinstance(plain, inspect.IntType):
            return int(text)
        return float(text) if isinstance(plain, inspect.FloatType) else text
    except ValueError:
        return text


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError:  # text pasted from a web page may have no-break spaces between its words
        return tomllib.loads(text.replace("\xa0", " "))


def complaint_of(error: msgspec.ValidationError) -> tuple[str, str]:
    """The dotted key that was refused, and the cause in plain words."""
    cause, _, where = str(error).partition(" - at `$")
    cause = f"{cause[0].lower()}{cause[1:]}".replace("`", "").replace(" | null", "")
    return where.strip("`."), cause


class Layers(Generic[Root]):
    """Add sources from the weakest to the strongest, then ``build``.

    ``versions`` gives the latest known of each dotted key that holds a format's version.
    """

    def __init__(self, root: type[Root], versions: Mapping[str, int]) -> None:
        self._root = root
        self._versions = versions
        self._type = inspect.type_info(root)
        self._values: dict[str, Any] = {}
        self._sources: dict[str, str] = {}
        self._file: Path | None = None

    def add_file(self, path: Path) -> None:
        text = re.sub(r"\r+\n?", "\n", decode(read_bytes(path, FILE_BYTES_MAX)))
        try:
            document = _parse(text.replace("\ufeff", "").rstrip("\x1a"))
        except (ValueError, RecursionError) as error:
            hint = "; write a path with backslashes in 'single quotes'" if "\\" in text else ""
            raise InputError(f"{path}: not valid TOML: {error}{hint}") from None
        self._file = path
        self._values = self._checked(document, self._type, ())

    def _checked(self, value: Any, kind: inspect.Type, key: Key) -> Any:
        """A file's value with its keys known and in lower case, and its paths made whole."""
        assert self._file is not None
        fields, item = _fields(kind), _item_type(kind)
        if fields and isinstance(value, dict):
            self._check_version(value, key)
            table = {}
            for written, inner in value.items():
                name = written.lower().replace("-", "_")
                if name not in fields:
                    raise InputError(f"{self._file}: {self._unknown(key, name, fields)}")
                if name in table:
                    raise InputError(f"{self._file}: {dotted((*key, name))} is given twice")
                table[name] = self._checked(inner, fields[name], (*key, name))
            return table
        if item is not None:
            values = value if isinstance(value, list) else [value]
            return [self._checked(inner, item, (*key, at)) for at, inner in enumerate(values)]
        if _is_path(kind) and isinstance(value, str) and value:
            if "\0" in value:
                raise InputError(f"{self._file}: {dotted(key)} is not a possible path")
            return os.path.join(self._file.parent, os.path.expanduser(value))
        return _from_text(value, kind) if isinstance(value, str) else value

    def _check_version(self, table: dict[str, Any], key: Key) -> None:
        """A later version may have keys that are unknown here, so it is blamed before they are."""
        for written, value in table.items():
            name = dotted((*key, written.lower()))
            latest = self._versions.get(name)
            if latest is not None and isinstance(value, int) and value > latest:
                raise InputError(
                    f"{self._file}: {name} is {value}, but this Truestep reads {latest}"
                )

    def _unknown(self, table: Key, name: str, known: Iterable[str]) -> str:
        message = f"unknown key {shown(dotted((*table, name)))}"
        homes = {str(key[-1]): key for key, _ in reversed(list(_leaves(self._type)))}
        near = _closest(name, known, _TYPO_SIMILARITY if name in homes else 0.6)
        if near := near or next((key for key in known if key.startswith(name)), None):
            return f"{message}; did you mean {dotted((*table, near))}?"
        if near := _closest(name, homes, 0.75):
            return f"{message}; did you mean {dotted(homes[near])}?"
        return f"{message}; the keys there are {', '.join(known)}"

    def add_environment(self, environment: Mapping[str, str], others: Collection[str]) -> None:
        """``TRUESTEP_SECTION_KEY`` sets ``section.key``. An empty variable counts as unset.

        ``others`` have the prefix too, but are no keys.
        """
        known = {_variable(key): (key, kind) for key, kind in _leaves(self._type)}
        keys = [key for key, _ in known.values()]
        for name, text in sorted(environment.items()):
            if not name.startswith(ENVIRONMENT_PREFIX) or not text or name in others:
                continue
            if name in known:
                key, kind = known[name]
                self.set(key, _from_text(text, kind), name)
            elif meant := _meant_variable(name, keys, others):
                raise InputError(f"unknown variable {name}; did you mean {meant}?")

    def add_flags(self, flags: Mapping[str, object]) -> None:
        """Values by dotted key, such as ``server.view_cm``. None is a flag that was not given."""
        known = {dotted(key).replace("[0]", ""): key for key, _ in _leaves(self._type)}
        for name, value in flags.items():
            if value is not None:
                self.set(known[name], value, "the command line")

    def set(self, key: Key, value: object, source: str) -> None:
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
        self._sources[dotted(key)] = source

    def build(self) -> Root:
        try:
            return msgspec.convert(self._values, self._root)
        except msgspec.ValidationError as error:
            raise InputError(self._explain(error)) from None

    def _explain(self, error: msgspec.ValidationError) -> str:
        key, cause = complaint_of(error)
        first_word = str(error).split(" ", 1)[0]
        if first_word.islower():  # a struct's own check, which begins with the field's name
            key, text = f"{key}.{first_word}".lstrip("."), f"{key}.{cause}".lstrip(".")
        else:
            text = f"{key}: {cause}{self._choices(key)}"
        source = self._sources.get(key) or self._sources.get(key.rpartition("[")[0]) or self._file
        return f"{source}: {text}" if source else text

    def _choices(self, name: str) -> str:
        for key, kind in _leaves(self._type):
            if dotted(key) == name and isinstance(plain := _plain(kind), inspect.LiteralType):
                return f"; the choices are {', '.join(map(str, plain.values))}"
        return ""
