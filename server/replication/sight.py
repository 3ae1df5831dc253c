"""Whom each viewer may see, at any distance: the world's ``sights``, and a game's exceptions.

Views go by a copy of the world's table. A game writes to it as it gives the command, which the
world takes only in its next tick, so nothing is sent about an actor in between.
"""

from collections.abc import Iterable

import numpy as np

from ...kernel import I32, I64, U8, Struct, kernel, unchecked_kernel
from ...kernel.compiler import prepare
from ...sim import World
from ...sim.codes import ACTORS_MAX, FIRST_LAYER
from ...sim.sights import can_see, put_sight, sight_of
from ...sim.state import Sights, State


class Allowed(Struct):
    sights: Sights
    exceptions: I64
    """In ascending order: twice the `_pair` of a viewer and an actor, plus 1 if it is shown."""
    changed: U8
    """By actor id: since the latest views, whom it may see or be seen by has changed."""
    has_changes: int = 0


@kernel
def _pair(viewer: int, actor: int) -> int:
    return viewer * ACTORS_MAX + actor


@unchecked_kernel
def _bisect(exceptions: I64, pair: int, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) // 2
        if exceptions[middle] < 2 * pair:
            low = middle + 1
        else:
            high = middle
    return low


@unchecked_kernel
def _decide(state: State, allowed: Allowed, viewer: int, actor: int, span: tuple[int, int]) -> bool:
    """``span`` is a part of the exceptions that holds all of this viewer's."""
    at = _bisect(allowed.exceptions, _pair(viewer, actor), span[0], span[1])
    if at < span[1] and allowed.exceptions[at] >> 1 == _pair(viewer, actor):
        return bool(allowed.exceptions[at] & 1 != 0)
    return viewer == actor or can_see(state, allowed.sights, viewer, actor)


@kernel
def may_see(state: State, allowed: Allowed, viewer: int, actor: int) -> bool:
    return _decide(state, allowed, viewer, actor, (0, len(allowed.exceptions)))


@unchecked_kernel
def keep_allowed(state: State, allowed: Allowed, viewer: int, actors: I32, count: int) -> int:
    """Cut the first ``count`` of a list down to those that a viewer may see. Returns how many."""
    size, kept = len(allowed.exceptions), 0
    if size == 0 and allowed.sights.rows.top == 0:
        return count
    first = _bisect(allowed.exceptions, _pair(viewer, 0), 0, size)
    span = first, _bisect(allowed.exceptions, _pair(viewer + 1, 0), first, size)
    sees_usual = span[0] == span[1] and sight_of(allowed.sights, viewer)[1] & FIRST_LAYER != 0
    top, has_sight = allowed.sights.rows.top, allowed.sights.rows.live
    for index in range(count):
        actor = actors[kept] = actors[index]
        is_usual = actor >= top or has_sight[actor] == 0
        kept += (sees_usual and is_usual) or _decide(state, allowed, viewer, actor, span)
    return kept


@kernel
def _change(allowed: Allowed, actor: int, hidden: int, layers: int) -> None:
    if sight_of(allowed.sights, actor) != (hidden, layers):
        put_sight(allowed.sights, actor, hidden, layers)
        allowed.changed[actor] = allowed.has_changes = 1


@kernel
def _copy(state: State, allowed: Allowed) -> None:
    for actor in range(max(state.sights.rows.top, allowed.sights.rows.top)):
        hidden, layers = sight_of(state.sights, actor)
        _change(allowed, actor, hidden, layers)


def compile_sight() -> None:
    prepare(may_see, can_see, sight_of, _change, _copy)


class Sight:
    def __init__(self, world: World) -> None:
        self._world = world
        self.allowed = Allowed(
            sights=Sights.allocate(1),
            exceptions=np.zeros(0, np.int64),
            changed=np.zeros(1, np.uint8),
        )
        self.copied_tick = -1

    def make_room(self, actor: int = 0) -> None:
        """For an id, and for all that the world has room for."""
        allowed = self.allowed
        capacity = max(len(self._world.state.actors.rows.live), 1 << actor.bit_length())
        if (more := capacity - len(allowed.changed)) > 0:
            allowed.sights = allowed.sights.grown(capacity)
            allowed.changed = np.pad(allowed.changed, (0, more))

    def catch_up(self) -> None:
        """Copy the world's table, unless that has been done since its latest step."""
        state = self._world.state
        if self.copied_tick != state.totals.tick:
            self.copied_tick = state.totals.tick
            if state.sights.rows.top or self.allowed.sights.rows.top:
                self.make_room()
                _copy(state, self.allowed)

    def of(self, actor: int) -> tuple[int, int]:
        """1 if it is hidden, and a bit for each of its layers."""
        self.catch_up()
        return sight_of(self.allowed.sights, actor)

    def foresee(self, actor: int, hidden: int, layers: int) -> None:
        """Go by a command that the world's next step will carry out."""
        self.catch_up()
        self.make_room(actor)
        _change(self.allowed, actor, hidden, layers)

    def set_exceptions(self, exceptions: Iterable[tuple[int, int, bool]]) -> None:
        """Replace them all. Each is a viewer, another actor, and whether that is shown or not."""
        viewers, actors, shown = np.array(list(exceptions), np.int64).reshape(-1, 3).T
        codes, allowed = np.sort(2 * (viewers * ACTORS_MAX + actors) + shown), self.allowed
        concerned = np.setxor1d(codes, allowed.exceptions, assume_unique=True) // (2 * ACTORS_MAX)
        if len(concerned):
            self.make_room(int(concerned.max()))
            np.put(allowed.changed, concerned, 1)
            allowed.exceptions, allowed.has_changes = codes, 1

    def allows_by_rule(self, viewer: int, actor: int) -> bool:
        """As `allows`, if there were no exceptions."""
        return bool(can_see(self._world.state, self.allowed.sights, viewer, actor))

    def allows(self, viewer: int, actor: int) -> bool:
        """Whether one actor of the world may be told of another."""
        return bool(may_see(self._world.state, self.allowed, viewer, actor))
