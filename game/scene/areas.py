"""A game's named areas. ``sim.triggers`` works out who is inside; Python sees only the changes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from ...errors import InputError
from ...machines.spec import choices
from ...maps import GameMap
from ...sim import Kind, Tick, World
from ...sim.codes import COORDINATE_CM_MAX
from ...sim.triggers import NOBODY, Passage, Region, Triggers
from .actors import Actor
from .roster import Roster
from .space import kinds_mask, whole_cm

AREAS_MAX = 65_536
_ANY_HEIGHT = (-COORDINATE_CM_MAX, COORDINATE_CM_MAX)


@dataclass(frozen=True)
class Circle:
    """The points within `radius_cm` of x, y, at heights from ``z[0]`` to ``z[1]``."""

    x: float
    y: float
    radius_cm: float
    z: tuple[float, float] = _ANY_HEIGHT
    """The lowest and highest height inside it, in centimetres. By default any height is."""

    def _region(self) -> Region:
        x, y = whole_cm("x", self.x), whole_cm("y", self.y)
        radius = whole_cm("radius_cm", self.radius_cm)
        if radius < 1:
            raise InputError(f"radius_cm is {self.radius_cm}, but must be at least 1")
        return Region.circle(x, y, radius)


@dataclass(frozen=True)
class Box:
    """The rectangle with two opposite corners, edges included, at heights within `z`."""

    x0: float
    y0: float
    x1: float
    y1: float
    z: tuple[float, float] = _ANY_HEIGHT
    """The lowest and highest height inside it, in centimetres. By default any height is."""

    def _region(self) -> Region:
        (left, right), (top, bottom) = _span("x", self.x0, self.x1), _span("y", self.y0, self.y1)
        return Region(left, top, right, bottom)


_SHAPES: dict[str, type[Circle | Box]] = {"Circle": Circle, "Box": Box}


def _describe(shape: Circle | Box) -> list[Any]:
    """An instance of a subclass comes back as the shape that it extends."""
    kind = Circle if isinstance(shape, Circle) else Box
    return [kind.__name__, *(getattr(shape, each.name) for each in fields(kind))]


def _span(name: str, one: float, other: float) -> list[int]:
    return sorted((whole_cm(name, one), whole_cm(name, other)))


@dataclass(frozen=True, eq=False)
class Area:
    """A named trigger, from ``game.areas.add``."""

    name: str
    shape: Circle | Box
    kinds: tuple[Kind, ...]
    around: Actor | None
    _region: Region = field(repr=False)
    _members: dict[Actor, None] = field(default_factory=dict, repr=False)

    @property
    def actors(self) -> list[Actor]:
        """Who is inside, in the order in which they came."""
        return list(self._members)

    def __contains__(self, actor: Actor) -> bool:
        return actor in self._members


class Crossing(NamedTuple):
    actor: Actor
    area: Area
    entered: bool
    """False for an exit."""


class Areas(Mapping[str, Area]):
    """A game's areas, by name."""

    def __init__(self, world: World, roster: Roster) -> None:
        self._triggers, self._roster = Triggers(world), roster
        self._by_name: dict[str, Area] = {}
        self._following: dict[Actor, list[Area]] = {}
        self._watched: list[Area] | None = None
        """The areas in the triggers' order; None when one has been added or removed since."""

    def __getitem__(self, name: str) -> Area:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def add(
        self, name: str, shape: Circle | Box, *kinds: Kind, around: Actor | None = None
    ) -> Area:
        """Watch a shape for actors of some kinds, by default players, from the next tick on.

        With `around`, x and y are relative to that actor, and the area goes when it does.
        """
        if not isinstance(name, str) or not isinstance(shape, Circle | Box):
            raise InputError(f"an area takes a name and a Circle or a Box, not {name!r}, {shape!r}")
        if name in self._by_name:
            raise InputError(f"there is already an area {name!r}")
        if len(self) >= AREAS_MAX:
            raise InputError(f"a game holds at most {AREAS_MAX} areas")
        if around and not around.exists:
            raise InputError(f"the area {name!r} cannot follow {around!r}")
        kinds = tuple(map(Kind, kinds)) or (Kind.PLAYER,)
        region, (low_z, high_z) = shape._region(), _span("z", *shape.z)
        mask, origin = kinds_mask(kinds), around.id if around else NOBODY
        region = region._replace(low_z=low_z, high_z=high_z, kinds_mask=mask, around=origin)
        area = Area(name, shape, kinds, around, region)
        self._triggers.track(mask)
        if around:
            self._following.setdefault(around, []).append(area)
        self._by_name[name], self._watched = area, None
        return area

    def remove(self, name: str) -> None:
        """Stop watching an area. Those inside get no `Exited`."""
        if name not in self._by_name:
            raise InputError(f"there is no area {name!r}. {choices(name, self._by_name)}")
        area, self._watched = self._by_name.pop(name), None
        area._members.clear()
        if area.around:
            self._following[area.around].remove(area)

    def _add_places(self, ground: object) -> None:
        """Add a map's own areas, but for any whose name the game has taken."""
        for place in ground.places.values() if isinstance(ground, GameMap) else ():
            if place.kind == "area" and place.name not in self:
                radius = place.radius_cm
                shape = Circle(place.x, place.y, radius) if radius else Box(*place.bounds)
                self.add(place.name, shape)

    @property
    def _have_changed(self) -> bool:
        return self._watched is None and bool(self._by_name)

    def _release(self, actor: Actor) -> None:
        for area in list(self._following.get(actor, ())):
            self.remove(area.name)
        self._following.pop(actor, None)

    def _update(self, tick: Tick) -> list[Crossing]:
        """Bring every area's members up to date, and say what changed: exits before entries."""
        if not self._by_name:
            self._triggers.pause()
            return []
        if self._watched is None:
            self._watched = areas = list(self._by_name.values())
            members = [[actor.id for actor in area._members] for area in areas]
            self._triggers.watch([area._region for area in areas], members)
        crossings = []
        for passage, index, actor_id in self._triggers.passages(tick):
            area = self._watched[index]
            gone = self._roster.departed.get(actor_id) if passage == Passage.EXIT else None
            actor = gone or self._roster.find(actor_id)
            assert actor, "every member has a handle, which the roster keeps when it is removed"
            if passage != Passage.EXIT:
                area._members[actor] = None
                crossings.append(Crossing(actor, area, entered=True))
            if passage != Passage.ENTRY:
                del area._members[actor]
                crossings.append(Crossing(actor, area, entered=False))
        return crossings

    def _save(self) -> list[dict[str, Any]]:
        return [
            {
                "name": area.name,
                "shape": _describe(area.shape),
                "kinds": list(map(int, area.kinds)),
                "around": area.around,
                "members": [actor.id for actor in area._members],
            }
            for area in self._by_name.values()
        ]

    def _load(self, saved: list[dict[str, Any]]) -> None:
        for row in saved:
            shape = _SHAPES[row["shape"][0]](*row["shape"][1:])
            area = self.add(row["name"], shape, *row["kinds"], around=row["around"])
            area._members.update(
                (self._roster.known[actor_id], None) for actor_id in row["members"]
            )
