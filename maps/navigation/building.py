"""From a terrain to its graph: nodes, then links, regions and landmarks.

A node is linked to the nearest node that it sees in each of 16 directions (a Yao graph). That keeps
links few, and routes over them within a few percent of the shortest.
"""

import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...kernel import I32, I64, kernel
from ...kernel.cache import source_digest
from ...kernel.heap import heap_pop, heap_push
from ...kernel.intmath import length
from ..store import Array, Store, cached
from ..terrain import Terrain
from .graph import LANDMARKS, NEAR_NODES_MAX, Graph, has_margins, list_near, sees
from .nodes import place_nodes

LINKED_NODES_MAX = 1 << 21
"""A terrain with more nodes gets no links. The largest real maps have a fiftieth of this."""
LINK_TESTS_MAX = 1_024
"""A node looks for links among this many of its nearest neighbours."""

_DIRECTIONS = 16
_NO_NODE = -1
_FAR_CM = (1 << 31) - 1
_NODE_BITS = 32
_NODE_MASK = (1 << _NODE_BITS) - 1


def make_graph(terrain: Terrain, columns: Mapping[str, Array]) -> Graph:
    """A graph over some of its columns. The others are empty."""
    empty = {name: np.empty(0, dtype) for name, dtype in Graph.column_dtypes().items()}
    return Graph(terrain=terrain, **(empty | dict(columns)))


def unlinked_graph(terrain: Terrain) -> Graph:
    """Nodes alone, which are quick to place, for a terrain that changes."""
    return make_graph(terrain, place_nodes(terrain))


def load_graph(terrain: Terrain, terrain_key: str) -> Graph:
    """A terrain's whole graph, mapped from the map cache, and built if it is not there."""
    key = f"{terrain_key}-graph{terrain.cell_cm}-{source_digest(Path(__file__))}-{sys.byteorder}"
    return make_graph(terrain, cached(key, lambda store: _build(terrain, store)).arrays)


def release_graph(graph: Graph) -> None:
    """Let go of the arrays of a graph whose terrain has been released."""
    for name, dtype in Graph.column_dtypes().items():
        setattr(graph, name, np.empty(0, dtype))


def _build(terrain: Terrain, store: Store) -> None:
    columns = place_nodes(terrain)
    if len(columns["x_cm"]) <= LINKED_NODES_MAX:
        columns |= _links(make_graph(terrain, columns))
        columns["region"] = _regions(make_graph(terrain, columns))
        columns["landmark_cm"] = _landmarks(make_graph(terrain, columns))
    for name, column in columns.items():
        store.add(name, Graph.column_dtypes()[name], [column])


@kernel
def _direction(dx: int, dy: int) -> int:
    """Which of 16 equal cones holds a vector. Four of them are centred on the axes."""
    across, down = abs(dx), abs(dy)
    turn = (
        int(1000 * down > 199 * across)
        + int(1000 * down > 668 * across)
        + int(668 * down > 1000 * across)
        + int(199 * down > 1000 * across)
    )
    turn = _DIRECTIONS // 2 - turn if dx < 0 else turn
    return (-turn if dy < 0 else turn) % _DIRECTIONS


@kernel
def _choose_links(graph: Graph, chosen: I32, near: I32, heap: I64) -> None:
    """For each node and direction, the nearest node that it sees."""
    for node in range(len(graph.x_cm)):
        x, y = graph.x_cm[node], graph.y_cm[node]
        count = list_near(graph, x, y, near)
        for at in range(count):
            squared = (graph.x_cm[near[at]] - x) ** 2 + (graph.y_cm[near[at]] - y) ** 2
            heap_push(heap, at, squared << _NODE_BITS | near[at])
        for at in range(min(count, LINK_TESTS_MAX)):
            other = heap_pop(heap, count - at) & _NODE_MASK
            to_x, to_y = graph.x_cm[other], graph.y_cm[other]
            place = node * _DIRECTIONS + _direction(to_x - x, to_y - y)
            if (to_x, to_y) == (x, y) or chosen[place] != _NO_NODE:
                continue
            is_known = chosen[other * _DIRECTIONS + _direction(x - to_x, y - to_y)] == node
            if is_known or (sees(graph, x, y, to_x, to_y) and has_margins(graph, x, y, to_x, to_y)):
                chosen[place] = other


@kernel
def _measure_links(graph: Graph) -> None:
    for node in range(len(graph.x_cm)):
        for link in range(graph.first_link[node], graph.first_link[node + 1]):
            other = graph.links[link]
            dx, dy = graph.x_cm[other] - graph.x_cm[node], graph.y_cm[other] - graph.y_cm[node]
            graph.link_cm[link] = length(dx, dy) + 1  # rounded up, so that no detour is free


def _links(graph: Graph) -> dict[str, Array]:
    nodes = len(graph.x_cm)
    chosen = np.full(nodes * _DIRECTIONS, _NO_NODE, np.int32)
    _choose_links(graph, chosen, np.empty(NEAR_NODES_MAX, np.int32), np.empty(NEAR_NODES_MAX, "i8"))
    places = np.flatnonzero(chosen != _NO_NODE)
    ours, theirs = places // _DIRECTIONS, chosen[places].astype(np.int64)
    pairs = np.sort(np.append(ours << _NODE_BITS | theirs, theirs << _NODE_BITS | ours))
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    columns: dict[str, Array] = {
        "first_link": np.searchsorted(pairs >> _NODE_BITS, np.arange(nodes + 1)).astype(np.int32),
        "links": (pairs & _NODE_MASK).astype(np.int32),
        "link_cm": np.empty(len(pairs), np.uint16),
    }
    _measure_links(make_graph(graph.terrain, columns | {"x_cm": graph.x_cm, "y_cm": graph.y_cm}))
    return columns


@kernel
def _label(graph: Graph, labels: I32, stack: I32) -> None:
    """Give each node the number of the first node that it is joined to."""
    for first in range(len(labels)):
        if labels[first] != _NO_NODE:
            continue
        labels[first], stack[0], size = first, first, 1
        while size > 0:
            size -= 1
            node = stack[size]
            for link in range(graph.first_link[node], graph.first_link[node + 1]):
                if labels[graph.links[link]] == _NO_NODE:
                    labels[graph.links[link]], stack[size] = first, graph.links[link]
                    size += 1


def _regions(graph: Graph) -> Array:
    labels = np.full(len(graph.x_cm), _NO_NODE, np.int32)
    _label(graph, labels, np.empty_like(labels))
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    return np.argsort(by_size).astype(np.int32)[labels]


@kernel
def _spread(graph: Graph, sources: I64, distance_cm: I32, heap: I64) -> None:
    """Dijkstra's search, for each node's distance from the nearest source."""
    size = len(sources)
    for at in range(size):
        distance_cm[sources[at]] = 0
        heap_push(heap, at, sources[at])
    while size > 0:
        entry = heap_pop(heap, size)
        size -= 1
        node, cost = entry & _NODE_MASK, entry >> _NODE_BITS
        if cost > distance_cm[node]:
            continue
        for link in range(graph.first_link[node], graph.first_link[node + 1]):
            other, further = graph.links[link], cost + graph.link_cm[link]
            if further < distance_cm[other]:
                distance_cm[other] = further
                heap_push(heap, size, further << _NODE_BITS | other)
                size += 1


def _landmarks(graph: Graph) -> Array:
    """In every region at once, each landmark is the node farthest from those before it."""
    region, nodes = np.asarray(graph.region), np.arange(len(graph.region))
    heap = np.empty(len(graph.links) + len(nodes), np.int64)

    def from_farthest(distance_cm: Array) -> Array:
        farthest = np.zeros(region.max(initial=-1) + 1, np.int64)
        np.maximum.at(farthest, region, distance_cm.astype(np.int64) << _NODE_BITS | nodes)
        found = np.full(len(nodes), _FAR_CM, np.int32)
        _spread(graph, farthest & _NODE_MASK, found, heap)
        return found

    found = [from_farthest(from_farthest(np.zeros_like(nodes)))]
    while len(found) < LANDMARKS:
        found.append(from_farthest(np.min(found, axis=0)))
    return np.stack(found, axis=1).ravel()
