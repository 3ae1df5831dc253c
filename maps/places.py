"""A map's named points, areas and warps, which its folder keeps in ``places.json``.

They are no part of the map's digest: they move nobody, but through commands that are recorded.
"""

import math
from pathlib import Path
from typing import Any, Literal

import msgspec

from ..errors import InputError
from .formats.text import decode, find_file, read_bytes
from .terrain import CHUNK_CM, CHUNKS_PER_SIDE_MAX

PLACES_FILE = "places.json"
PLACES_VERSION = 1
PLACES_MAX = 10_000
PLACES_BYTES_MAX = 8 << 20
_REACH_CM_MAX = CHUNKS_PER_SIDE_MAX * CHUNK_CM


class Place(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A named point, area or warp, in map-local centimetres.

    An area or a warp is a circle if it has ``radius_cm``, and otherwise a box of ``size_cm``,
    centred on x, y. A warp leads to the place named ``to``, in ``zone`` if that is another.
    With a ``zone`` and no ``to`` it leads to that zone's spawn.
    """

    name: str
    """What games and warps find it by."""
    x: float
    """The first coordinate of its middle."""
    y: float
    """The second coordinate of its middle."""
    kind: Literal["point", "spawn", "area", "warp"] = "point"
    """What a server makes of it. A ``point`` is only there for the game to find."""
    radius_cm: float = 0
    """Above 0, it makes an area or a warp a circle."""
    size_cm: tuple[float, float] = (0, 0)
    z: float | None = None
    """Its height, if the level gave one."""
    to: str | None = None
    """The name of the place that a warp leads to."""
    zone: str | None = None
    """The zone that a warp leads to, if that is another."""
    properties: dict[str, Any] = {}
    """Whatever else the level's author gave it."""

    def __post_init__(self) -> None:
        numbers = (self.x, self.y, self.z or 0, self.radius_cm, *self.size_cm)
        if not all(math.isfinite(number) and abs(number) <= _REACH_CM_MAX for number in numbers):
            raise InputError(f"the place {self.name!r} lies beyond {_REACH_CM_MAX:,} cm")
        if self.kind not in ("point", "spawn", "area", "warp"):
            raise InputError(f"the place {self.name!r} is no point, spawn, area or warp")
        if self.kind in ("area", "warp") and self.radius_cm < 1 and min(self.size_cm) < 1:
            raise InputError(f"the {self.kind} {self.name!r} needs a radius_cm or a size_cm")
        if self.kind == "warp" and not (self.to or self.zone):
            raise InputError(f"the warp {self.name!r} needs a place to go to, or a zone")

    @property
    def position(self) -> tuple[int, int]:
        """x and y in whole centimetres."""
        return round(self.x), round(self.y)

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The left, top, right and bottom of the box around it."""
        across, down = (self.radius_cm or side / 2 for side in self.size_cm)
        x, y = self.x, self.y
        return round(x - across), round(y - down), round(x + across), round(y + down)


class PlacesFile(msgspec.Struct, forbid_unknown_fields=True):
    version: int = PLACES_VERSION
    places: list[Place] = []
    islands: list[tuple[int, int]] = []
    """A point in each area that is known to be cut off, which ``map check`` then accepts."""

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


class _Versioned(msgspec.Struct):
    version: int = PLACES_VERSION


def read_places(folder: Path | None) -> PlacesFile:
    """A folder's places; none if it has no such file. Raises InputError for a damaged one."""
    path = folder and find_file(folder, PLACES_FILE)
    if not path:
        return PlacesFile()
    text = decode(read_bytes(path, PLACES_BYTES_MAX)).lstrip("\ufeff")
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).version) != PLACES_VERSION:
            raise InputError(f"has version {version}, and this release reads {PLACES_VERSION}")
        found = msgspec.json.decode(text, type=PlacesFile)
        check_places(found.places)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
    return found


def check_places(places: list[Place]) -> None:
    """Refuse too many places, two of one name, and a warp to a place that is not there."""
    if len(places) > PLACES_MAX:
        raise InputError(f"{len(places):,} places are over the limit of {PLACES_MAX:,}")
    names: set[str] = set()
    for place in places:
        if place.name in names:
            raise InputError(f"two places are named {place.name!r}")
        names.add(place.name)
    for place in places:
        if place.kind == "warp" and not place.zone and place.to not in names:
            raise InputError(f"the warp {place.name!r} leads to {place.to!r}, which is no place")
