"""What the names, classes and properties of a Tiled map say that its parts are."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pytiled_parser import Tileset

from ....errors import InputError
from ..naming import is_on, lookup, words_of

_SOLID = {"collision", "collider", "solid", "wall", "blocked", "obstacle"}
_FILLERS = {"layer", "level", "map", "object", "tile"}
_NAMES_SHOWN = 12


class Role(NamedTuple):
    """``is_solid`` is None where nothing tells."""

    is_solid: bool | None = None
    is_water: bool = False
    is_bridge: bool = False


class Roles:
    """``solid`` has the names that the user has given to block."""

    def __init__(self, solid: Sequence[str], tilesets: Sequence[Tileset]) -> None:
        self._solid = {name.casefold(): name for name in solid}
        self._seen: dict[str, str] = {}
        self._tilesets = tilesets
        for tileset in tilesets:
            self.see(tile.class_ or "" for tile in (tileset.tiles or {}).values())
            self.see(one.name for each in tileset.wang_sets or () for one in each.wang_colors)
            self.see([tileset.name])

    def see(self, labels: Iterable[str]) -> None:
        self._seen |= {label.casefold(): label for label in labels if label}

    def of(self, labels: Sequence[str], properties: Mapping[str, Any]) -> Role:
        self.see(labels)
        words = [{word.removesuffix("s") for word in words_of(one)} - _FILLERS for one in labels]
        said = lookup(properties, "collides", "collision", "collidable", "solid", "blocked")
        is_solid = None if said is None else is_on(said)
        if (walkable := lookup(properties, "walkable", "passable")) is not None:
            is_solid = is_solid or not is_on(walkable)
        if is_solid is None and any(some and some <= _SOLID for some in words):
            is_solid = True
        return Role(
            any(label.casefold() in self._solid for label in labels) or is_solid,
            {"water"} in words or is_on(lookup(properties, "water")),
            {"bridge"} in words or is_on(lookup(properties, "bridge")),
        )

    def of_tile(self, tileset_number: int, number: int) -> Role:
        """A tile is of each terrain that has half of its corners and edges, or more."""
        tileset = self._tilesets[tileset_number]
        tile = (tileset.tiles or {}).get(number)
        labels = [tileset.name, (tile and tile.class_) or ""]
        properties = dict(tileset.properties or {})
        for terrains in tileset.wang_sets or ():
            if painted := terrains.wang_tiles.get(number):
                counts = Counter(filter(None, painted.wang_id))
                for colour, count in counts.items():
                    if 2 * count >= counts.total():
                        labels.append(terrains.wang_colors[colour - 1].name)
                        properties |= terrains.wang_colors[colour - 1].properties or {}
        return self.of(labels, properties | ((tile and tile.properties) or {}))

    def names(self) -> str:
        """Some of the names that ``--solid`` could take."""
        names = [repr(name) for name in self._seen.values()]
        return ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")

    def check_all_were_found(self) -> None:
        for key, name in self._solid.items():
            if key not in self._seen:
                raise InputError(f"has nothing named {name!r} for --solid; it has {self.names()}")
