"""All of a world's actors as columns for the page, at no Python cost for each actor."""

from typing import Any

import numpy as np

from ..kernel.intmath import SUB_BITS
from ..sim import World
from ..sim.codes import NAME_BYTES_MAX

_CORRECTED, _VIOLATED = 1, 2
_NAME_WORDS = NAME_BYTES_MAX // 8


class Census:
    """One page's picture of one world. A name is sent only when the page does not have it."""

    def __init__(self) -> None:
        self._names = np.zeros((0, _NAME_WORDS), np.uint64)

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
        }
        return {name: column.tobytes() for name, column in columns.items()} | self._renamed(world)

    def _renamed(self, world: World) -> dict[str, bytes]:
        names = np.asarray(world.state.names.text).view(np.uint64).reshape(-1, _NAME_WORDS)
        names = names[: world.state.actors.rows.top]
        if len(names) > len(self._names):
            self._names = np.pad(self._names, ((0, len(names) - len(self._names)), (0, 0)))
        changed = np.unique(np.flatnonzero(names != self._names[: len(names)]) // _NAME_WORDS)
        self._names[changed] = names[changed]
        return {"named": changed.astype("<u4").tobytes(), "names": names[changed].tobytes()}
