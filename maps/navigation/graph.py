"""The navigation graph as kernels see it, and the tests that its builder and its search share.

A shortest route bends only at the corners of obstacles, so a node stands just off each corner.
More nodes on the borders of 16 m sectors carry routes over open ground and along corridors. A link
is a straight leg that can be walked both ways.
"""

from ...kernel import I32, U8, U16, Struct, inlined_kernel, kernel
from ..query.blocking import segment_clear, to_border
from ..terrain import (
    CHUNK_CM,
    MARK_BARRIER,
    MARK_BLOCKED,
    NO_SLOT,
    Terrain,
    marks_at,
    slot_at,
    unsigned,
)

SECTOR_CM = 1_600
SECTORS = CHUNK_CM // SECTOR_CM
SECTOR_NODES_MAX = 2_048
"""Further corners in one sector get no node. Cells alone cannot have so many."""
REACH_CM = 2_560
"""The longest link. It spans a sector's diagonal, and gives open ground 16 directions."""
NEAR_NODES_MAX = 25 * SECTOR_NODES_MAX
CORNER_GAP_CM = 5
"""How far a node stands from the sides that meet at its corner."""
MARGIN_CM = 2
"""A link keeps this much free to each side, since a walker's steps round to centimetres."""
LANDMARKS = 8

_NO_SECTOR = -1


class Graph(Struct):
    """Nodes are numbered by sector, and sectors by their chunk's slot. Kernels only read it."""

    terrain: Terrain
    is_open: U8
    """For each sector, whether it has no blocked cell and no barrier."""
    first_node: I32
    x_cm: I32
    y_cm: I32

    # The rest is empty in a graph without links, where a search has to test each leg itself.
    first_link: I32
    links: I32
    link_cm: U16
    region: I32
    """Nodes that links join share a region. Larger regions have lower numbers."""
    landmark_cm: I32
    """For each node, the length of its route to each of its region's landmarks."""


@kernel
def has_links(graph: Graph) -> bool:
    return len(graph.first_link) > 0


@inlined_kernel
def _sector_at(graph: Graph, x: int, y: int) -> int:
    slot = slot_at(graph.terrain, x, y)
    if slot == NO_SLOT or len(graph.is_open) == 0:
        return _NO_SECTOR
    column, row = unsigned(x) // SECTOR_CM % SECTORS, unsigned(y) // SECTOR_CM % SECTORS
    return (slot * SECTORS + row) * SECTORS + column


@kernel
def _is_open_box(graph: Graph, left: int, top: int, right: int, bottom: int) -> bool:
    for y in range(top - top % SECTOR_CM, bottom + 1, SECTOR_CM):
        for x in range(left - left % SECTOR_CM, right + 1, SECTOR_CM):
            sector = _sector_at(graph, x, y)
            if sector == _NO_SECTOR or graph.is_open[sector] == 0:
                return False
    return True


@kernel
def _marks_along(terrain: Terrain, x0: int, y0: int, x1: int, y1: int) -> int:
    """The marks of a segment's cells, as far as the first blocked one.

    Where it runs exactly through a corner, it gives ``MARK_BARRIER`` to call for the full test.
    """
    cell_cm, span_x, span_y = terrain.cell_cm, 2 * abs(x1 - x0), 2 * abs(y1 - y0)
    step_x, step_y = (cell_cm if x1 > x0 else -cell_cm), (cell_cm if y1 > y0 else -cell_cm)
    x_sooner_by = (
        to_border(y0, y1 - y0, cell_cm) * span_x - to_border(x0, x1 - x0, cell_cm) * span_y
    )
    x, y, marks = x0, y0, marks_at(terrain, x0, y0)
    for _ in range(abs(x1 // cell_cm - x0 // cell_cm) + abs(y1 // cell_cm - y0 // cell_cm)):
        if marks & MARK_BLOCKED != 0:
            break
        if x_sooner_by == 0:
            return MARK_BARRIER
        across = int(x_sooner_by > 0)  # no branch: the order of the steps is as good as random
        x, y = x + across * step_x, y + (1 - across) * step_y
        x_sooner_by += 2 * cell_cm * (span_x - across * (span_x + span_y))
        marks |= marks_at(terrain, x, y)
    return marks


@kernel
def sees(graph: Graph, x0: int, y0: int, x1: int, y1: int) -> bool:
    """``segment_clear``, at less cost over open ground and among mere cells."""
    if _is_open_box(graph, min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)):
        return True
    marks = _marks_along(graph.terrain, x0, y0, x1, y1)
    if marks & MARK_BLOCKED != 0:
        return False
    return marks & MARK_BARRIER == 0 or segment_clear(graph.terrain, x0, y0, x1, y1)


@kernel
def has_margins(graph: Graph, x0: int, y0: int, x1: int, y1: int) -> bool:
    """Whether the lines to either side of a leg are clear."""
    dx, dy = (0, MARGIN_CM) if abs(x1 - x0) > abs(y1 - y0) else (MARGIN_CM, 0)
    return sees(graph, x0 + dx, y0 + dy, x1 + dx, y1 + dy) and sees(
        graph, x0 - dx, y0 - dy, x1 - dx, y1 - dy
    )


@kernel
def list_near(graph: Graph, x: int, y: int, near: I32) -> int:
    """Fill ``near`` with the nodes within ``REACH_CM`` of a point, and count them."""
    left, top, count = x - REACH_CM, y - REACH_CM, 0
    for sector_y in range(top - top % SECTOR_CM, y + REACH_CM + 1, SECTOR_CM):
        for sector_x in range(left - left % SECTOR_CM, x + REACH_CM + 1, SECTOR_CM):
            sector = _sector_at(graph, sector_x, sector_y)
            if sector == _NO_SECTOR:
                continue
            for node in range(graph.first_node[sector], graph.first_node[sector + 1]):
                if (graph.x_cm[node] - x) ** 2 + (graph.y_cm[node] - y) ** 2 <= REACH_CM**2:
                    near[count] = node
                    count += 1
    return count
