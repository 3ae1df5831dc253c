"""From a chain of nodes to a route: drop the points that are not needed, and widen the turns."""

from ...kernel import kernel
from ...kernel.intmath import UNIT, length, scale
from .graph import Graph, has_margins
from .workspace import Workspace, leg_clear

CLEARANCE_CM = 30
"""A turn is moved up to this far out from its corner, so that a walker need not be exact."""

_SKIP_MAX = 32
_WIDENING_SHARE = 128  # a wider turn may add one part in this to the length of its two legs


@kernel
def _sees(graph: Graph, space: Workspace, first: int, second: int) -> bool:
    xs, ys = space.path_x_cm, space.path_y_cm
    return leg_clear(graph, space, xs[first], ys[first], xs[second], ys[second])


@kernel
def _has_margins(graph: Graph, space: Workspace, first: int, second: int) -> bool:
    xs, ys = space.path_x_cm, space.path_y_cm
    space.legs_tested += 2
    return has_margins(graph, xs[first], ys[first], xs[second], ys[second])


@kernel
def _farthest_seen(graph: Graph, space: Workspace, at: int) -> int:
    """A later point that a leg with margins reaches, found by doubling and then by halving."""
    seen, hidden = at + 1, min(space.path_size, at + _SKIP_MAX + 1)
    while seen + 1 < hidden:
        tried = min(2 * seen - at, (seen + hidden) // 2)
        if _sees(graph, space, at, tried):
            seen = tried
        else:
            hidden = tried
    if seen > at + 1 and _has_margins(graph, space, at, seen):
        return seen
    for nearer in range(seen - 1, at + 1, -1):
        if _has_margins(graph, space, at, nearer) and _sees(graph, space, at, nearer):
            return nearer
    return at + 1


@kernel
def _skip_points(graph: Graph, space: Workspace) -> None:
    xs, ys = space.path_x_cm, space.path_y_cm
    kept = at = 0
    while at < space.path_size - 1:
        at = _farthest_seen(graph, space, at)
        if (xs[at], ys[at]) != (xs[kept], ys[kept]):  # either end may stand on a node
            kept += 1
            xs[kept], ys[kept] = xs[at], ys[at]
    space.path_size = kept + 1


@kernel
def _widen_turn(graph: Graph, space: Workspace, at: int) -> None:
    xs, ys = space.path_x_cm, space.path_y_cm
    x, y = xs[at], ys[at]
    before_cm = length(x - xs[at - 1], y - ys[at - 1]) + 1
    after_cm = length(x - xs[at + 1], y - ys[at + 1]) + 1
    out_x = scale(x - xs[at - 1], UNIT, before_cm) + scale(x - xs[at + 1], UNIT, after_cm)
    out_y = scale(y - ys[at - 1], UNIT, before_cm) + scale(y - ys[at + 1], UNIT, after_cm)
    sharpness = length(out_x, out_y) + 1  # what each centimetre outward adds to the route
    affordable_cm = (before_cm + after_cm) * UNIT // (_WIDENING_SHARE * sharpness)
    out_cm = min(CLEARANCE_CM, affordable_cm, min(before_cm, after_cm) // 8)
    xs[at], ys[at] = x + scale(out_x, out_cm, sharpness), y + scale(out_y, out_cm, sharpness)
    for leg in range(at - 1, at + 1):
        if (xs[at], ys[at]) != (x, y) and not (
            _sees(graph, space, leg, leg + 1) and _has_margins(graph, space, leg, leg + 1)
        ):
            xs[at], ys[at] = x, y


@kernel
def straighten(graph: Graph, space: Workspace) -> None:
    """Shorten the workspace's path, keeping its ends and every leg clear."""
    _skip_points(graph, space)
    for at in range(1, space.path_size - 1):
        _widen_turn(graph, space, at)
