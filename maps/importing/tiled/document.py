"""Tiled's files, in XML or JSON: a map's layers, with its tilesets and templates resolved.

pytiled-parser reads tilesets, objects and properties. Files and tile data are read here, since the
library would unpack them without a limit, and refuses maps that earlier versions of Tiled saved.
"""

import base64
import io
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import zstandard
from numpy.typing import NDArray
from pytiled_parser import Tileset
from pytiled_parser.parsers.json import properties as json_properties
from pytiled_parser.parsers.json import tiled_object as json_object
from pytiled_parser.parsers.json import tileset as json_tileset
from pytiled_parser.parsers.tmx import properties as tmx_properties
from pytiled_parser.parsers.tmx import tiled_object as tmx_object
from pytiled_parser.parsers.tmx import tileset as tmx_tileset
from pytiled_parser.tiled_object import Rectangle, TiledObject

from ....errors import InputError
from ....limits import Limit
from ...formats.text import decode, read_bytes
from ..level import SAMPLES, blaming_file
from ..naming import is_on

FILE_BYTES_MAX = 64 << 20
"""Of a map, with its tilesets and templates."""
TILES = Limit(64_000_000, "tiles in all layers", 20)
OBJECTS_MAX = 100_000
GID_MASK = (1 << 28) - 1
"""The bits above these say how a tile is flipped."""

Raw = Any
"""An XML element or a JSON object. Both have ``get``, and Tiled gives them the same keys."""

_LAYER_TAGS = ("layer", "objectgroup", "imagelayer", "group")
_DEFAULTS: dict[str, dict[str, Any]] = {
    "tileset": {"name": "", "tilecount": 0, "columns": 0, "spacing": 0, "margin": 0},
    "image": {"source": "", "width": 0, "height": 0},
    "object": {"id": 0, "x": 0, "y": 0, "width": 0, "height": 0, "rotation": 0, "name": ""}
    | {"visible": 1},
}


class TileRef(NamedTuple):
    """A tile, by its tileset's number in ``Document.tilesets``, with the bits of its flips."""

    tileset: int
    id: int
    flips: int


class Patch(NamedTuple):
    """A layer's tiles, or one chunk of them, from a column and a row on."""

    corner: tuple[int, int]
    gids: NDArray[np.uint32]


@dataclass
class Layer:
    """``labels`` are its class and name, then its groups'. It has their properties and offsets."""

    labels: tuple[str, ...] = ()
    properties: dict[str, Any] = field(default_factory=dict)
    offset_px: tuple[float, float] = (0, 0)
    is_image: bool = False
    patches: list[Patch] = field(default_factory=list)
    objects: list[tuple[TiledObject, TileRef | None]] = field(default_factory=list)


class Document:
    """A property that names an object has the value ``#`` and its id."""

    def __init__(self, path: Path) -> None:
        self._path, self._bytes_left = path, FILE_BYTES_MAX
        self._tiles = self._objects = 0
        self._files: dict[Path, Raw] = {}
        self._numbers: dict[int, int] = {}
        self.tilesets: list[Tileset] = []
        self.root = self._load(path)
        if self.root.get("orientation") is None:
            raise InputError("is not a Tiled map, since it has no orientation")
        self.is_infinite = is_on(self.root.get("infinite"))
        self._first_gids = self._tilesets_of(path, _children(self.root, "tileset", "tilesets"))

    def layers(self) -> list[Layer]:
        """From the bottom up, hidden ones too."""
        return list(self._layers_in(self.root, Layer()))

    def tile(self, gid: int) -> TileRef:
        return _tile_among(self._first_gids, gid)

    def _load(self, path: Path) -> Raw:
        if path not in self._files:
            data = read_bytes(path, self._bytes_left)
            self._bytes_left -= len(data)
            with blaming_file(path):
                self._files[path] = _parsed(decode(data).strip("\ufeff\0\x1a \t\r\n"))
        return self._files[path]

    def _tilesets_of(self, path: Path, entries: list[Raw]) -> dict[int, int]:
        """The number of the tileset that begins at each gid of a file."""
        numbers = {}
        for entry in entries:
            source = _beside(path, entry.get("source")) if entry.get("source") else None
            raw = self._load(source) if source else entry
            if id(raw) not in self._numbers:
                self._numbers[id(raw)] = len(self.tilesets)
                with blaming_file(source or path):
                    whole, folder = _with_defaults(raw, "tileset"), (source or path).parent
                    parse = json_tileset.parse if isinstance(raw, dict) else tmx_tileset.parse
                    self.tilesets.append(parse(whole, 1, "utf-8", folder))
            numbers[int(entry.get("firstgid"))] = self._numbers[id(raw)]
        return numbers

    def _layers_in(self, group: Raw, outer: Layer) -> Iterator[Layer]:
        is_json = isinstance(group, dict)
        for raw in group.get("layers", ()) if is_json else group:
            if not is_json and raw.tag not in _LAYER_TAGS:
                continue
            x, y = outer.offset_px
            layer = Layer(
                (*filter(None, (raw.get("class"), raw.get("name"))), *outer.labels),
                outer.properties | _properties(raw),
                (x + float(raw.get("offsetx", 0)), y + float(raw.get("offsety", 0))),
                _kind(raw) == "imagelayer",
            )
            if _kind(raw) == "group":
                yield from self._layers_in(raw, layer)
                continue
            if _kind(raw) in ("layer", "tilelayer"):
                layer.patches = list(self._patches(raw))
            layer.objects = [self._object(one) for one in _children(raw, "object", "objects")]
            yield layer

    def _patches(self, layer: Raw) -> Iterator[Patch]:
        data = layer if isinstance(layer, dict) else layer.find("data")
        if data is None:
            return
        chunks, name = _children(data, "chunk", "chunks"), f"the layer {layer.get('name', '')!r}"
        if not chunks and self.is_infinite:
            return
        for part in chunks or [layer]:
            width, height = int(part.get("width")), int(part.get("height"))
            SAMPLES.check(f"{name}, of {width:,} by {height:,} tiles", abs(width * height))
            self._tiles += abs(width * height)
            TILES.check(name, self._tiles)
            try:
                gids = _gids(part if chunks else data, data, abs(width * height))
            except (ValueError, OverflowError, zlib.error, zstandard.ZstdError) as error:
                raise InputError(f"{name} has data that cannot be read: {error}") from None
            if len(gids) != width * height:
                raise InputError(f"{name} does not hold {width:,} by {height:,} tiles")
            corner = int(part.get("x", 0)), int(part.get("y", 0))
            yield Patch(corner, gids.reshape(height, width))

    def _object(self, raw: Raw) -> tuple[TiledObject, TileRef | None]:
        self._objects += 1
        if self._objects > OBJECTS_MAX:
            raise InputError(f"has more than the limit of {OBJECTS_MAX:,} objects")
        own = _own_object(raw)
        tile = self.tile(int(raw.get("gid"))) if raw.get("gid") else None
        if not raw.get("template"):
            return own, tile
        path = _beside(self._path, raw.get("template"))
        template = self._load(path)
        with blaming_file(path):
            model = _children(template, "object", "object")[0]
            first_gids = self._tilesets_of(path, _children(template, "tileset", "tileset"))
            if model.get("gid") and not tile:
                tile = _tile_among(first_gids, int(model.get("gid")))
            base = _own_object(model)
        merged = base if type(own) is Rectangle else own
        merged.id, merged.coordinates = own.id, own.coordinates
        merged.class_, merged.properties = (
            own.class_ or base.class_,
            base.properties | own.properties,
        )
        for name, key in (("name", "name"), ("size", "width"), ("rotation", "rotation")):
            setattr(merged, name, getattr(base if raw.get(key) is None else own, name))
        return merged, tile


def _parsed(text: str) -> Raw:
    try:
        if not text.startswith("<"):
            return dict(json.loads(text, object_hook=_plain_property))
        root = ElementTree.fromstring(text)
    except (ValueError, TypeError, ElementTree.ParseError) as error:
        raise InputError(f"is not Tiled's XML or JSON: {error}") from None
    for element in root.iter("property"):
        _plain_property(element.attrib)
    for element in root.iter("image"):
        element.attrib = _with_defaults(element, "image").attrib
    for sets in root.iter("wangsets"):  # those of Tiled before 1.5 have no type, and no names
        sets[:] = [one for one in sets if one.get("type")]
    return root


def _plain_property(fields: dict[str, Any]) -> dict[str, Any]:
    """Colours, files and references stay text, as a map's places keep them."""
    if "value" in fields and fields.setdefault("type", "string") in ("color", "file", "object"):
        if fields["type"] == "object":
            fields["value"] = f"#{fields['value']}" if int(fields["value"]) else ""
        fields["type"] = "string"
    return fields


def _beside(path: Path, relative: str) -> Path:
    return path.parent / relative.replace("\\", "/")


def _kind(raw: Raw) -> str | None:
    return raw.get("type") if isinstance(raw, dict) else str(raw.tag)


def _children(raw: Raw, tag: str, key: str) -> list[Raw]:
    found = raw.get(key, []) if isinstance(raw, dict) else raw.findall(tag)
    return found if isinstance(found, list) else [found]


def _with_defaults(raw: Raw, tag: str) -> Raw:
    """A copy with all that the library asks for, and no template for it to open."""
    fields = _DEFAULTS[tag] | (raw if isinstance(raw, dict) else raw.attrib)
    fields.pop("template", None)
    if isinstance(raw, dict):
        return fields
    copy = ElementTree.Element(tag, {key: str(value) for key, value in fields.items()})
    copy.extend(raw)
    return copy


def _properties(raw: Raw) -> dict[str, Any]:
    if isinstance(raw, dict):
        return dict(json_properties.parse(raw.get("properties", [])))
    found = raw.find("properties")
    return {} if found is None else dict(tmx_properties.parse(found))


def _own_object(raw: Raw) -> TiledObject:
    parse = json_object.parse if isinstance(raw, dict) else tmx_object.parse
    return parse(_with_defaults(raw, "object"), "utf-8")


def _tile_among(first_gids: dict[int, int], gid: int) -> TileRef:
    first = max((first for first in first_gids if first <= gid & GID_MASK), default=None)
    if first is None:
        raise InputError(f"uses the tile {gid & GID_MASK}, which is in none of its tilesets")
    return TileRef(first_gids[first], (gid & GID_MASK) - first, gid & ~GID_MASK)


def _gids(holder: Raw, coding: Raw, count: int) -> NDArray[np.uint32]:
    """Never unpacks more than one tile past ``count``."""
    content = holder.get("data", []) if isinstance(holder, dict) else holder.text or ""
    if coding.get("encoding") == "base64":
        data, compression = base64.b64decode(content), coding.get("compression")
        if compression in ("zlib", "gzip"):
            data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, 4 * count + 4)
        elif compression == "zstd":
            data = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data)).read(4 * count + 4)
        elif compression:
            raise ValueError(f"the compression {compression!r} is not zlib, gzip or zstd")
        return np.frombuffer(data, "<u4", len(data) // 4)
    if isinstance(content, str):
        in_tags = (tile.get("gid", 0) for tile in holder.iter("tile"))
        content = content.replace(",", " ").split() or list(in_tags)
    return np.array(content, np.uint32)
