"""A client's own actor, moved by the server's own step in a small world of its own."""

from collections.abc import Iterable

import numpy as np

from ..kernel import kernel
from ..kernel.intmath import SUB, toward
from ..protocol import Seen
from ..protocol.messages import Joined
from ..sim import Gate, Kind, Rules, World
from ..sim.codes import EVENT_WIDTH
from ..sim.collision.obstacles import way_clear
from ..sim.collision.solids import SOLIDS_MAX, index_solids
from ..sim.state import Actors, Marks, Solids, State, position_cm, to_sub
from ..sim.walking.classic import set_goal, travel
from ..sim.world import Ground
from ..versions import RULES_VERSION
from .sending import Progress

SOLID_KINDS = (Kind.STONE, Kind.DOOR)
_SELF = 1
_BLOCKED_VALUE = 4
"""The index of an ARRIVED event's flag for an actor that a wall stopped."""


@kernel
def point_ahead(state: State, actor: int, heading: int, distance_cm: int) -> tuple[int, int]:
    x_cm, y_cm = position_cm(state, actor)
    return toward(x_cm, y_cm, heading, distance_cm)


@kernel
def in_straight_reach(state: State, actor: int, from_x_cm: int, from_y_cm: int) -> bool:
    x_cm, y_cm = position_cm(state, actor)
    return way_clear(state, actor, from_x_cm, from_y_cm, x_cm, y_cm)


@kernel
def stride(state: State, actor: int, step_sub: int) -> int:
    """One frame toward the actor's goal. Returns its ``Progress``."""
    state.event_count = 0
    travel(state, actor, step_sub)
    if state.event_count == 0:
        return Progress.MOVING
    return Progress.BLOCKED if state.events[_BLOCKED_VALUE] != 0 else Progress.ARRIVED


@kernel
def stride_to(state: State, actor: int, x_cm: int, y_cm: int, step_sub: int) -> int:
    set_goal(state, actor, x_cm, y_cm)
    return stride(state, actor, step_sub)


def predicted_version(joined: Joined) -> int:
    """The rules version by which the server expects this client to move."""
    return min(joined.rules_version, RULES_VERSION)


def private_world(ground: Ground, actors: int, rules_version: int) -> World:
    """A world that is never stepped, with room for ``stride`` to move ids below ``actors``."""
    world = World(ground, Rules(version=rules_version))
    world.state.actors, world.state.marks = Actors.allocate(actors), Marks.allocate(actors)
    world.state.events = np.zeros(EVENT_WIDTH, np.int64)
    return world


def set_solids(state: State, in_view: Iterable[Seen]) -> None:
    """Make the living doors and stones among some actors the only solids of a private world."""
    standing = [s for s in in_view if s.kind in SOLID_KINDS and not s.gates >> Gate.DEAD & 1]
    del standing[SOLIDS_MAX:]
    solids = state.solids = Solids.allocate(len(standing) + 1)
    solids.rows.top = len(standing) + 1
    for row, seen in enumerate(standing, 1):
        solids.rows.live[row], solids.radius_cm[row] = 1, seen.radius_cm
        solids.x_cm[row], solids.y_cm[row] = seen.x, seen.y
    index_solids(state)


class Body:
    """A position that only the sweep, or the server, can change."""

    def __init__(self, ground: Ground, rules_version: int = RULES_VERSION) -> None:
        self.state = private_world(ground, _SELF + 1, rules_version).state

    @property
    def position(self) -> tuple[int, int]:
        actors = self.state.actors
        return int(actors.x_sub[_SELF]) // SUB, int(actors.y_sub[_SELF]) // SUB

    @property
    def heading(self) -> int:
        """The way to the latest goal, as a binary angle."""
        return int(self.state.actors.heading[_SELF])

    def put(self, x_cm: int, y_cm: int) -> None:
        self.state.actors.x_sub[_SELF], self.state.actors.y_sub[_SELF] = to_sub(x_cm), to_sub(y_cm)

    def ahead(self, heading: int, distance_cm: int) -> tuple[int, int]:
        return point_ahead(self.state, _SELF, heading, distance_cm)

    def in_straight_reach(self, from_cm: tuple[int, int]) -> bool:
        return in_straight_reach(self.state, _SELF, *from_cm)

    def stride(self, goal_cm: tuple[int, int], step_sub: int) -> Progress:
        return Progress(stride_to(self.state, _SELF, *goal_cm, step_sub))
