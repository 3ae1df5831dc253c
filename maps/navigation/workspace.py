"""The room that one search at a time works in, and the discs that it must go round."""

import itertools
import mmap
from collections.abc import Callable
from typing import Any

import numpy as np

from ...kernel import I32, I64, Struct, kernel
from ...kernel.intmath import TURN, isqrt, toward
from .graph import CORNER_GAP_CM, LANDMARKS, MARGIN_CM, NEAR_NODES_MAX, Graph, sees

DISCS_MAX = 128
RING_NODES = 16
"""A search puts this many nodes of its own round each disc."""

# A search numbers its own nodes after the graph's: the start, the goal, and then the rings.
START, GOAL, FIRST_RING = 0, 1, 2
_OWN_NODES = FIRST_RING + DISCS_MAX * RING_NODES
_RING_SLACK = 50  # a ring is one part in this wider than its disc, so that its chords pass it


class Workspace(Struct):
    """After a search has found a route, ``path_size`` points hold it, from the start to the goal.

    Nothing but the discs carries over from one search to the next.
    """

    visit: int = 0
    region: int = 0
    heap_size: int = 0
    is_full: int = 0
    nodes_used: int = 0
    legs_tested: int = 0
    """With ``nodes_used``, what searches have cost since the caller set both to 0."""
    disc_count: int = 0
    path_size: int = 0

    visited: I64
    """``visit`` for an open node, and one more for a closed one."""
    cost_cm: I64
    parent: I32
    sees_goal: I64
    region_sees_goal: I64
    """Both hold ``visit`` where true."""
    goal_landmark_cm: I64
    heap: I64
    near: I32
    by_goal: I32
    own_x_cm: I32
    own_y_cm: I32
    disc_x_cm: I32
    disc_y_cm: I32
    disc_radius_cm: I32
    path_x_cm: I32
    path_y_cm: I32


def make_workspace(*graphs: Graph) -> Workspace:
    """Room for a search on any of the graphs."""
    nodes = max(len(graph.x_cm) for graph in graphs) + _OWN_NODES
    sizes = {"goal_landmark_cm": LANDMARKS, "heap": 16 * nodes}
    sizes |= dict.fromkeys(("near", "by_goal"), min(nodes, NEAR_NODES_MAX) + _OWN_NODES)
    sizes |= dict.fromkeys(("own_x_cm", "own_y_cm"), _OWN_NODES)
    sizes |= dict.fromkeys(("disc_x_cm", "disc_y_cm", "disc_radius_cm"), DISCS_MAX)
    return Workspace(**untouched_columns(Workspace, lambda name: sizes.get(name, nodes)))


def untouched_columns(kind: type[Struct], size_of: Callable[[str], int]) -> dict[str, Any]:
    """A struct's columns as zeros from the system, which cost no memory until they are written."""
    dtypes = kind.column_dtypes()
    starts = [0, *itertools.accumulate(8 * size_of(name) for name in dtypes)]
    pages = mmap.mmap(-1, starts[-1], access=mmap.ACCESS_COPY)
    return {
        name: np.frombuffer(pages, dtype, size_of(name), start)
        for (name, dtype), start in zip(dtypes.items(), starts, strict=False)
    }


@kernel
def add_disc(space: Workspace, x: int, y: int, radius_cm: int) -> bool:
    """Have searches go round a disc. False if it is known already, or there is no room."""
    disc = space.disc_count
    for at in range(disc):
        if (space.disc_x_cm[at], space.disc_y_cm[at], space.disc_radius_cm[at]) == (
            x,
            y,
            radius_cm,
        ):
            return False
    if disc == DISCS_MAX:
        return False
    space.disc_x_cm[disc], space.disc_y_cm[disc], space.disc_radius_cm[disc] = x, y, radius_cm
    space.disc_count += 1
    ring_cm = radius_cm + radius_cm // _RING_SLACK + CORNER_GAP_CM + MARGIN_CM
    for step in range(RING_NODES):
        own = FIRST_RING + disc * RING_NODES + step
        space.own_x_cm[own], space.own_y_cm[own] = toward(x, y, step * TURN // RING_NODES, ring_cm)
    return True


@kernel
def _enters_disc(x: int, y: int, radius_cm: int, dx: int, dy: int) -> bool:
    """Whether a leg from the origin enters a disc, or passes within a centimetre of it."""
    toward_disc, squared = x * dx + y * dy, dx * dx + dy * dy
    if toward_disc <= 0:
        return False
    if toward_disc >= squared:
        return (x - dx) ** 2 + (y - dy) ** 2 < radius_cm**2
    return abs(x * dy - y * dx) < (radius_cm + 1) * (isqrt(squared) + 1)


@kernel
def misses_discs(space: Workspace, x0: int, y0: int, x1: int, y1: int) -> bool:
    for disc in range(space.disc_count):
        x, y = space.disc_x_cm[disc] - x0, space.disc_y_cm[disc] - y0
        if _enters_disc(x, y, space.disc_radius_cm[disc], x1 - x0, y1 - y0):
            return False
    return True


@kernel
def leg_clear(graph: Graph, space: Workspace, x0: int, y0: int, x1: int, y1: int) -> bool:
    space.legs_tested += 1
    return misses_discs(space, x0, y0, x1, y1) and sees(graph, x0, y0, x1, y1)
