"""One tick's broadcasts, and who hears each: those who know its actor, and that actor's client.

None is kept for a later tick, when other clients might know the actor. So under overload a viewer
with something to hear does not wait for its turn.
"""

from collections.abc import Sequence

import numpy as np

from ...kernel import I32, I64, U8, Struct, kernel, unchecked_kernel
from ...kernel.copying import copy_bytes
from .pacing import Readers
from .properties import zero_columns
from .visibility import Scene

HEARD_BYTES_MAX = 128 << 10
"""What one client is sent of a tick's broadcasts. It misses those that do not fit."""


class Broadcasts(Struct):
    """They are numbered from 1, in the order in which they were made."""

    count: int = 0
    data: U8
    end: I64
    earlier: I32
    """The same actor's broadcast before this one, or 0."""
    hearer: I32
    """Scratch space: the latest viewer that was found to hear it."""
    latest: I32
    """By actor id."""
    missed: int = 0
    """How often a client has missed one."""


def make_broadcasts() -> Broadcasts:
    return Broadcasts(**zero_columns(Broadcasts))


def put_broadcasts(
    broadcasts: Broadcasts, actors: Sequence[int], frames: Sequence[bytes], actors_max: int
) -> None:
    latest: dict[int, int] = {}
    earlier = [0]
    for number, actor in enumerate(actors, 1):
        earlier.append(latest.get(actor, 0))
        latest[actor] = number
    broadcasts.count, broadcasts.data = (
        len(actors),
        np.frombuffer(bytearray().join(frames), np.uint8),
    )
    broadcasts.end = np.cumsum([0, *map(len, frames)], dtype=np.int64)
    broadcasts.earlier = np.array(earlier, np.int32)
    broadcasts.hearer = np.zeros(len(earlier), np.int32)
    broadcasts.latest = np.zeros(actors_max, np.int32)
    broadcasts.latest[list(latest)] = list(latest.values())


@unchecked_kernel
def _mark_actor(broadcasts: Broadcasts, viewer: int, actor: int) -> int:
    number, count = broadcasts.latest[actor], 0
    while number != 0:
        broadcasts.hearer[number] = viewer
        number, count = broadcasts.earlier[number], count + 1
    return count


@unchecked_kernel
def _mark_heard(scene: Scene, broadcasts: Broadcasts, viewer: int) -> int:
    """Make a viewer the ``hearer`` of all that it hears. Returns their number."""
    first, count = scene.viewers.known_start[viewer], _mark_actor(broadcasts, viewer, viewer)
    for at in range(first, first + scene.viewers.known_count[viewer]):
        count += _mark_actor(broadcasts, viewer, scene.known[at])
    return count


@kernel
def hurry_hearers(scene: Scene, readers: Readers, broadcasts: Broadcasts, tick: int) -> None:
    """Give a turn in this tick to each viewer that knows an actor with a broadcast."""
    for viewer in range(len(readers.rows.live)):
        if readers.rows.live[viewer] != 0 and _mark_heard(scene, broadcasts, viewer) != 0:
            scene.viewers.near_change_tick[viewer] = tick
    for number in range(len(broadcasts.hearer)):  # the turn may change whom it knows
        broadcasts.hearer[number] = 0


@kernel
def copy_heard(scene: Scene, broadcasts: Broadcasts, viewer: int, out: U8, at: int) -> int:
    """Write what a viewer hears, in order, where there is room for HEARD_BYTES_MAX."""
    left = _mark_heard(scene, broadcasts, viewer) if broadcasts.count != 0 else 0
    number, limit = 0, at + HEARD_BYTES_MAX
    while left > 0:
        number += 1
        if broadcasts.hearer[number] == viewer:
            start, left = broadcasts.end[number - 1], left - 1
            size = broadcasts.end[number] - start
            if at + size <= limit:
                at = copy_bytes(broadcasts.data, start, size, out, at)
            else:
                broadcasts.missed += 1
    return at
