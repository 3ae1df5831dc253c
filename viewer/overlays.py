"""What a game adds to a world, as the page takes it: routes, areas and properties."""

import contextlib
import itertools
import json
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ..errors import InputError
from ..maps import GameMap, Place
from ..server.replication.properties import Properties
from ..sim import World
from ..sim.npc.tables import ROUTE_POINTS_MAX, Purpose
from ..sim.tables import Rows

if TYPE_CHECKING:
    from ..game import Area, Game

ROUTES_MAX = 300
AREAS_MAX = 1_000
_VALUE_CHARACTERS_MAX = 200
_PURPOSES = {Purpose.WALK: "walking", Purpose.CHASE: "chasing", Purpose.HOME: "going home"}


def is_in(rows: Rows, actor: int) -> bool:
    return 0 < actor < rows.top and bool(rows.live[actor])


def route_of(world: World, actor: int) -> tuple[str, list[tuple[int, int]]]:
    """Its purpose in words, and the corners that are left. It has none while it is planned."""
    routes, first = world.state.routes, actor * ROUTE_POINTS_MAX
    left = slice(first + int(routes.leg[actor]), first + int(routes.size[actor]))
    xs, ys = np.asarray(routes.x_cm)[left].tolist(), np.asarray(routes.y_cm)[left].tolist()
    return _PURPOSES[Purpose(routes.purpose[actor])], list(zip(xs, ys, strict=True))


def routes_in(world: World, chosen: int) -> dict[int, list[tuple[int, int]]]:
    """By actor. The chosen one's is never left out."""
    rows = world.state.routes.rows
    actors = np.flatnonzero(rows.live[: rows.top])[:ROUTES_MAX].tolist()
    return {a: route_of(world, a)[1] for a in (*actors, chosen) if is_in(rows, a)}


def _place_row(place: Place) -> dict[str, Any]:
    name = f"{place.name} → {place.zone or place.to}" if place.kind == "warp" else place.name
    return {"name": name, "bounds": place.bounds, "round": bool(place.radius_cm)}


def _area_row(area: "Area") -> dict[str, Any]:
    from ..game import Circle

    shape, around = area.shape, area.around.id if area.around else 0
    if isinstance(shape, Circle):
        reach = shape.radius_cm
        bounds = shape.x - reach, shape.y - reach, shape.x + reach, shape.y + reach
    else:
        bounds = shape.x0, shape.y0, shape.x1, shape.y1
    return {
        "name": area.name,
        "bounds": [float(cm) for cm in bounds],
        "round": isinstance(shape, Circle),
        "around": around,
        "inside": len(area.actors),
    }


def areas_of(game_map: GameMap, game: "Game | None" = None) -> list[dict[str, Any]]:
    """A game's areas, which include its map's, or else the map's alone; and the map's warps."""
    kinds, places = ("area", "warp") if game is None else ("warp",), []
    with contextlib.suppress(InputError):  # a recording replays without that file
        places = [place for place in game_map.places.values() if place.kind in kinds]
    areas = () if game is None else game.areas.values()
    rows = itertools.chain(map(_place_row, places), map(_area_row, areas))
    return list(itertools.islice(rows, AREAS_MAX))


def _in_words(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= _VALUE_CHARACTERS_MAX else f"{text[:_VALUE_CHARACTERS_MAX]}…"


def properties_of(properties: Properties, holder: int) -> dict[str, str]:
    """One holder's, in order of name, as they are sent to clients."""
    entries, found = properties.entries, {}
    data = np.asarray(entries.data)
    entry = int(properties.newest[holder]) if holder < len(properties.newest) else 0
    while entry:
        start = int(entries.start[entry])
        middle = start + int(entries.name_bytes[entry])
        if value := data[middle : middle + int(entries.value_bytes[entry])].tobytes():
            name = msgspec.msgpack.decode(data[start:middle].tobytes())
            found[name] = _in_words(msgspec.msgpack.decode(value))
        entry = int(entries.older[entry])
    return dict(sorted(found.items()))
