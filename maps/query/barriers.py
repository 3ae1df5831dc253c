"""Exact tests of a point or a segment against one barrier.

A walker's point stands for the centre of its centimetre square and a barrier's corners lie on whole
centimetres, so this module works in half centimetres, where both are integers. A point exactly on a
wall counts as being on its negative side, and a point on a solid's edge as being outside.
"""

from ...kernel import I32, kernel
from ...kernel.intmath import UNIT


@kernel
def _side_of_edge(words: I32, start: int, end: int, x: int, y: int) -> int:
    """Positive on one side of the edge between two corners, in proportion to the distance."""
    edge_x, edge_y = words[end] - words[start], words[end + 1] - words[start + 1]
    across_x, across_y = 2 * (x - words[start]) + 1, 2 * (y - words[start + 1]) + 1
    return int(edge_x * across_y - edge_y * across_x)


@kernel
def barrier_contains(words: I32, at: int, x: int, y: int) -> bool:
    """Whether a point is inside a barrier. A wall has no inside."""
    start = at + 2 * words[at] - 1
    for end in range(at + 1, at + 2 * words[at], 2):
        if _side_of_edge(words, start, end, x, y) <= 0:
            return False
        start = end
    return True


@kernel
def _corner_spread(words: I32, at: int, x0: int, y0: int, x1: int, y1: int) -> tuple[int, int]:
    """How far the corners reach to either side of a segment's line: the least and the most."""
    least, most = 1 << 62, -(1 << 62)
    for corner in range(at + 1, at + 2 * words[at], 2):
        side = (x1 - x0) * (2 * (words[corner + 1] - y0) - 1)
        side -= (y1 - y0) * (2 * (words[corner] - x0) - 1)
        least, most = min(least, side), max(most, side)
    return least, most


@kernel
def _wall_hit(words: I32, at: int, x0: int, y0: int, x1: int, y1: int) -> tuple[int, int, int]:
    before = _side_of_edge(words, at + 1, at + 3, x0, y0)
    after = _side_of_edge(words, at + 1, at + 3, x1, y1)
    if (before > 0) == (after > 0):
        return UNIT, 0, 0
    least, most = _corner_spread(words, at, x0, y0, x1, y1)
    if least > 0 or most < 0:  # a wall's ends belong to it, so that joined walls leave no gap
        return UNIT, 0, 0
    facing = 1 if before > 0 else -1
    fraction = min(abs(before) * UNIT // abs(after - before), UNIT - 1)
    return (
        fraction,
        facing * (words[at + 2] - words[at + 4]),
        facing * (words[at + 3] - words[at + 1]),
    )


@kernel
def _solid_hit(words: I32, at: int, x0: int, y0: int, x1: int, y1: int) -> tuple[int, int, int]:
    fraction, normal_x, normal_y = -1, 0, 0
    start = at + 2 * words[at] - 1
    for end in range(at + 1, at + 2 * words[at], 2):
        before = _side_of_edge(words, start, end, x0, y0)
        if before <= 0:
            after = _side_of_edge(words, start, end, x1, y1)
            if after <= 0:
                return UNIT, 0, 0
            crossing = -before * UNIT // (after - before)
            if crossing > fraction:  # the last edge to be crossed is the way in
                fraction = crossing
                normal_x, normal_y = words[end + 1] - words[start + 1], words[start] - words[end]
        start = end
    if fraction < 0:  # it began inside, and may always leave
        return UNIT, 0, 0
    least, most = _corner_spread(words, at, x0, y0, x1, y1)
    if least >= 0 or most <= 0:
        return UNIT, 0, 0
    return fraction, normal_x, normal_y


@kernel
def barrier_hit(words: I32, at: int, x0: int, y0: int, x1: int, y1: int) -> tuple[int, int, int]:
    """The fraction of a segment before it meets a barrier, or ``UNIT``; and a normal that faces
    the mover and has the length of the edge met."""
    if words[at] == 2:
        return _wall_hit(words, at, x0, y0, x1, y1)
    return _solid_hit(words, at, x0, y0, x1, y1)
