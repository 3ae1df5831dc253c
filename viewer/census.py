"""All of a world's actors as columns for the page, at no Python cost for each actor."""

from typing import Any

import numpy as np

from ..kernel.intmath import SUB_BITS
from ..sim import World
from .people import NAME_WORDS, name_words

_CORRECTED, _VIOLATED = 1, 2
_HIDDEN, _IN_OTHER_LAYERS = 1, 2


def _unseen(world: World) -> np.ndarray:
    """By id: why others may not see an actor, if there is a reason."""
    sights, unseen = world.state.sights, np.zeros(world.state.actors.rows.top, "u1")
    ids = np.flatnonzero(sights.rows.live[: min(sights.rows.top, len(unseen))])
    unseen[ids] = np.where(np.asarray(sights.hidden)[ids], _HIDDEN, _IN_OTHER_LAYERS)
    return unseen


class Census:
    """One page's picture of one world. A name is sent only when the page does not have it."""

    def __init__(self) -> None:
        self._names = np.zeros((0, NAME_WORDS), np.uint64)

    def take(self, world: World) -> dict[str, Any]:
        """Little-endian columns, in ascending order of id."""
        actors, tracks = world.state.actors, world.state.tracks
        ids = np.flatnonzero(actors.rows.live[: actors.rows.top])

        def of(column: Any) -> Any:
            return np.asarray(column)[ids]

        flags = _CORRECTED * (of(tracks.corrections) > 0) + _VIOLATED * (of(tracks.violations) > 0)
        columns = {
            "id": ids.astype("<u4"),
            "x": (of(actors.x_sub) >> SUB_BITS).astype("<i4"),
            "y": (of(actors.y_sub) >> SUB_BITS).astype("<i4"),
            "heading": (of(actors.heading) >> 8).astype("u1"),
            "kind": of(actors.kind),
            "gates": of(actors.gates).astype("<u2"),
            "radius": of(actors.radius_cm).astype("<u2"),
            "blame": flags.astype("u1"),
            "unseen": _unseen(world)[ids],
        }
        return {name: column.tobytes() for name, column in columns.items()} | self._renamed(world)

    def _renamed(self, world: World) -> dict[str, bytes]:
        names = name_words(world)
        if len(names) > len(self._names):
            self._names = np.pad(self._names, ((0, len(names) - len(self._names)), (0, 0)))
        changed = np.unique(np.flatnonzero(names != self._names[: len(names)]) // NAME_WORDS)
        self._names[changed] = names[changed]
        return {"named": changed.astype("<u4").tobytes(), "names": names[changed].tobytes()}
