"""What a node's or an object's name and properties say that it is."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any, Literal

import msgspec

from ...errors import InputError
from ..places import PLACES_MAX, Place

Kind = Literal["point", "spawn", "area", "warp"]

RADIUS_CM_DEFAULT = 100
"""Of an area or a warp that was drawn as a point."""

_FIRST_WORDS: dict[str, Kind] = {
    **dict.fromkeys(("area", "trigger"), "area"),
    **dict.fromkeys(("warp", "portal", "teleport", "teleporter"), "warp"),
    "point": "point",
}
_WAYS_OUT = ("door", "exit")
"""Warps, if they say where they lead."""
_SPAWN_WORDS = {"spawn", "start", "starting", "spawnpoint", "playerstart", "playerspawn"}
_FILLERS = {"player", "point", "position", "info", "default"}
_TO_IN_NAME = re.compile(r"(?:[ _.:-]to[ _.:-]|To(?=[A-Z]))(.+)")


def words_of(name: str) -> list[str]:
    """``PlayerSpawn.001`` gives player and spawn."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def lookup(properties: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of some properties that is there, in any letter case."""
    lowered = {key.lower(): value for key, value in properties.items()}
    return next((lowered[key] for key in keys if lowered.get(key) not in (None, "")), None)


def is_on(value: object) -> bool:
    return str(value).lower() not in ("none", "false", "0", "0.0", "no")


def kind_of(labels: Iterable[str], properties: Mapping[str, Any]) -> Kind | None:
    """By the property ``kind``, or else by the first class or name that tells."""
    for label in (str(lookup(properties, "kind", "type") or ""), *labels):
        words = [word.removesuffix("s") for word in words_of(label)]
        if (rest := set(words) - _FILLERS) and rest <= _SPAWN_WORDS:
            return "spawn"
        if words and words[0] in _WAYS_OUT and any(warp_end(label, properties)):
            return "warp"
        if words and words[0] in _FIRST_WORDS:
            return _FIRST_WORDS[words[0]]
    return None


def warp_end(name: str, properties: Mapping[str, Any]) -> tuple[str | None, str | None]:
    """The place and the zone to which a warp leads, as far as they are given."""
    in_name = _TO_IN_NAME.search(name)
    to = lookup(properties, "to", "target", "destination") or (in_name and in_name[1])
    zone = lookup(properties, "zone") or PurePath(str(lookup(properties, "map") or "")).stem
    return str(to) if to else None, str(zone) if zone else None


class Places:
    """Collects a file's places. Each gets a name of its own, and each warp a place that exists."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._found: dict[str, tuple[Place, Kind]] = {}
        self._repeats: dict[str, int] = {}
        self._aliases: dict[str, str] = {}

    def add(self, outline: Place, kind: Kind, alias: str = "") -> None:
        """Take a point that has its size and properties, as a place of a kind."""
        if len(self._found) >= PLACES_MAX:
            raise InputError(f"has more than the limit of {PLACES_MAX:,} named places")
        name = first = outline.name or kind
        while name in self._found:
            self._repeats[first] = self._repeats.get(first, 1) + 1
            name = f"{first}.{self._repeats[first]}"
        self._found[name] = outline, kind
        if alias:
            self._aliases[alias] = name

    def finish(self) -> list[Place]:
        if self._repeats:
            name = next(iter(self._repeats))
            self._notes.append(f"places that share a name are numbered, as in '{name}.2'")
        # "warp_to_cave" may mean "Cave", or "point_cave".
        aliases = {name.lower(): name for name in self._found} | self._aliases
        for name, (_, kind) in self._found.items():
            if kind != "warp":
                aliases.setdefault(re.split(r"[ _:-]", name, maxsplit=1)[-1].lower(), name)
        places = [self._place(name, *found, aliases) for name, found in self._found.items()]
        # The first spawn is the map's, and others may be meant for monsters.
        return sorted(
            places, key=lambda one: one.kind != "spawn" or "player" not in words_of(one.name)
        )

    def _place(self, name: str, outline: Place, kind: Kind, aliases: dict[str, str]) -> Place:
        to, zone = warp_end(outline.name, outline.properties) if kind == "warp" else (None, None)
        if kind == "warp" and not zone and to not in self._found:
            wanted, to = to, aliases.get((to or "").lower())
            if to is None:
                why = f"there is no place {wanted!r}" if wanted else "it has no property 'to'"
                self._notes.append(f"the warp {name!r} is only an area, since {why}")
                kind = "area"
        radius_cm, size_cm = outline.radius_cm, outline.size_cm
        if kind in ("area", "warp") and radius_cm < 1 and min(size_cm) < 1:
            radius_cm, size_cm = RADIUS_CM_DEFAULT, (0, 0)
        fields = {"name": name, "kind": kind, "radius_cm": radius_cm, "size_cm": size_cm}
        return msgspec.structs.replace(outline, **fields, to=to, zone=zone)
