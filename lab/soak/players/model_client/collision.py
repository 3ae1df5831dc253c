"""The model client's own collision with terrain and stones, in floating point.

It reads the map's cells and outlines, and shares no geometry with the server's sweep. As in the
classic client, a step is sampled every 10 cm and at its end, so it can clip a cell's corner or
slip between two that touch; a blocked sample cancels the whole step; and scenery deflects a round
body by a few centimetres.
"""

import math

from .....kernel import I32, kernel
from .....maps.terrain import (
    BUCKET_CM,
    MARK_BLOCKED,
    NO_SLOT,
    Terrain,
    bucket_entries,
    marks_at,
    record_at,
    slot_at,
)
from .state import STONES_MAX, ModelCrowd

SAMPLE_CM = 10.0
_DEFLECTION_CM_MAX = 5.0
_ROUNDING_CM = 1e-6


@kernel
def in_blocked_cell(terrain: Terrain, x: float, y: float) -> bool:
    return marks_at(terrain, math.floor(x), math.floor(y)) & MARK_BLOCKED != 0


@kernel
def _from_outline(words: I32, at: int, x: float, y: float) -> tuple[float, float, bool]:
    """The way from an outline's nearest point to a point, and whether the outline encloses it."""
    best_x, best_y, enclosed = 1e9, 1e9, words[at] > 2
    start = at + 2 * words[at] - 1
    for end in range(at + 1, at + 2 * words[at], 2):
        edge_x, edge_y = words[end] - words[start], words[end + 1] - words[start + 1]
        dx, dy = x - words[start], y - words[start + 1]
        enclosed = enclosed and edge_x * dy > edge_y * dx
        part = (dx * edge_x + dy * edge_y) / max(1, edge_x * edge_x + edge_y * edge_y)
        part = min(1.0, max(0.0, part))
        dx, dy = dx - part * edge_x, dy - part * edge_y
        if dx * dx + dy * dy < best_x * best_x + best_y * best_y:
            best_x, best_y = dx, dy
        start = end
    return best_x, best_y, enclosed


@kernel
def _from_scenery(terrain: Terrain, x: float, y: float, reach: float) -> tuple[float, float, bool]:
    """As ``_from_outline``, for all the outlines within reach."""
    best_x, best_y, enclosed = 1e9, 1e9, False
    words = terrain.barriers.words
    for row in range(int(y - reach) // BUCKET_CM, int(y + reach) // BUCKET_CM + 1):
        for column in range(int(x - reach) // BUCKET_CM, int(x + reach) // BUCKET_CM + 1):
            slot = slot_at(terrain, column * BUCKET_CM, row * BUCKET_CM)
            if slot == NO_SLOT:
                continue
            first, end = bucket_entries(terrain.barriers, slot, column * BUCKET_CM, row * BUCKET_CM)
            for entry in range(first, end):
                dx, dy, inside = _from_outline(words, record_at(terrain.barriers, entry), x, y)
                enclosed = enclosed or inside
                if dx * dx + dy * dy < best_x * best_x + best_y * best_y:
                    best_x, best_y = dx, dy
    return best_x, best_y, enclosed


@kernel
def in_wall(terrain: Terrain, x: float, y: float) -> bool:
    return in_blocked_cell(terrain, x, y) or _from_scenery(terrain, x, y, 0.0)[2]


@kernel
def count_slips(terrain: Terrain, x: float, y: float, to_x: float, to_y: float) -> int:
    """How often a step that was taken has passed between two blocked cells that touch."""
    samples, slips = math.ceil(math.sqrt((to_x - x) ** 2 + (to_y - y) ** 2) / SAMPLE_CM), 0
    dx, dy = to_x - x, to_y - y
    for left in range(samples - 1, -1, -1):
        next_x, next_y = to_x - dx * left / samples, to_y - dy * left / samples
        if not in_blocked_cell(terrain, next_x, next_y):  # the step's own samples lay elsewhere
            slips += in_blocked_cell(terrain, x, next_y) and in_blocked_cell(terrain, next_x, y)
            x, y = next_x, next_y
    return slips


@kernel
def _deflect(
    terrain: Terrain, x: float, y: float, dx: float, dy: float, radius: float
) -> tuple[float, float]:
    """Where scenery lets a short step end. A body that already overlaps it may back away."""
    to_x, to_y = x + dx, y + dy
    away_x, away_y, enclosed = _from_scenery(terrain, to_x, to_y, radius)
    if away_x * away_x + away_y * away_y >= radius * radius and not enclosed:
        return to_x, to_y
    gap = math.hypot(away_x, away_y)
    was_x, was_y, _ = _from_scenery(terrain, x, y, radius)
    keep = min(radius, math.hypot(was_x, was_y))
    if enclosed or keep - gap > _DEFLECTION_CM_MAX or gap < _ROUNDING_CM:
        return x, y
    if gap < keep:
        to_x, to_y = to_x + away_x / gap * (keep - gap), to_y + away_y / gap * (keep - gap)
    away_x, away_y, enclosed = _from_scenery(terrain, to_x, to_y, radius)
    gap, step = math.hypot(away_x, away_y), math.hypot(to_x - x, to_y - y)
    if enclosed or gap < keep - _ROUNDING_CM or step > math.hypot(dx, dy) + _ROUNDING_CM:
        return x, y
    return to_x, to_y


@kernel
def _clearance(terrain: Terrain, x: float, y: float, reach: float) -> float:
    away_x, away_y, _ = _from_scenery(terrain, x, y, reach)
    return min(reach, math.sqrt(away_x * away_x + away_y * away_y))


@kernel
def walk(
    terrain: Terrain, x: float, y: float, dx: float, dy: float, radius: float
) -> tuple[float, float]:
    """Where one frame's step ends. The radius must be more than ``SAMPLE_CM``."""
    whole = math.sqrt(dx * dx + dy * dy)
    to_x, to_y, left = x, y, whole
    while left > _ROUNDING_CM:
        # Only a body that the server has put against a thin wall could step right through it.
        part = min(left, SAMPLE_CM, max(0.01, 0.9 * _clearance(terrain, to_x, to_y, radius)))
        next_x, next_y = _deflect(terrain, to_x, to_y, dx * part / whole, dy * part / whole, radius)
        if (next_x == to_x and next_y == to_y) or in_blocked_cell(terrain, next_x, next_y):
            return x, y
        to_x, to_y, left = next_x, next_y, left - part
    return to_x, to_y


@kernel
def _stone_in_way(crowd: ModelCrowd, who: int, to_x: float, to_y: float) -> int:
    """A stone that a client knows of and would run into, or -1. It may back out of one."""
    clients, stones = crowd.clients, crowd.stones
    x, y = clients.x[who], clients.y[who]
    dx, dy = to_x - x, to_y - y
    for stone in range(STONES_MAX):
        away_x, away_y = stones.x[stone] - x, stones.y[stone] - y
        toward = away_x * dx + away_y * dy
        known = clients.stone_known_at_ms[who * STONES_MAX + stone] <= clients.frame_at_ms[who]
        if known and stones.radius_cm[stone] > 0 and toward > _ROUNDING_CM:
            part = min(1.0, toward / (dx * dx + dy * dy))
            gap_squared = (away_x - part * dx) ** 2 + (away_y - part * dy) ** 2
            if gap_squared < (stones.radius_cm[stone] + clients.radius_cm[who]) ** 2:
                return stone
    return -1


@kernel
def walk_among_stones(crowd: ModelCrowd, who: int, dx: float, dy: float) -> tuple[float, float]:
    """Where a client's step ends. A stone turns it along its rim, or else cancels it."""
    clients, stones = crowd.clients, crowd.stones
    x, y, radius_cm = clients.x[who], clients.y[who], clients.radius_cm[who]
    to_x, to_y = walk(crowd.terrain, x, y, dx, dy, radius_cm)
    stone = _stone_in_way(crowd, who, to_x, to_y)
    if stone < 0:
        return to_x, to_y
    rim = math.atan2(stones.y[stone] - y, x - stones.x[stone])
    along_cm = dx * math.sin(rim) + dy * math.cos(rim)
    dx, dy = along_cm * math.sin(rim), along_cm * math.cos(rim)
    to_x, to_y = walk(crowd.terrain, x, y, dx, dy, radius_cm)
    return (to_x, to_y) if _stone_in_way(crowd, who, to_x, to_y) < 0 else (x, y)
