"""How a model client collides with the stones that it has been told of."""

import math

from ....kernel import kernel
from .collision import walk
from .state import STONES_MAX, Crowd

_ROUNDING_CM = 1e-6


@kernel
def _stone_in_way(crowd: Crowd, who: int, to_x: float, to_y: float) -> int:
    """A stone that a client knows of and would run into, or -1. It may back out of one."""
    clients, stones = crowd.clients, crowd.stones
    x, y = clients.x[who], clients.y[who]
    dx, dy = to_x - x, to_y - y
    for stone in range(STONES_MAX):
        away_x, away_y = stones.x[stone] - x, stones.y[stone] - y
        toward = away_x * dx + away_y * dy
        known = clients.stone_news_ms[who * STONES_MAX + stone] <= clients.frame_at_ms[who]
        if known and stones.radius_cm[stone] > 0 and toward > _ROUNDING_CM:
            part = min(1.0, toward / (dx * dx + dy * dy))
            gap_squared = (away_x - part * dx) ** 2 + (away_y - part * dy) ** 2
            if gap_squared < (stones.radius_cm[stone] + clients.radius_cm[who]) ** 2:
                return stone
    return -1


@kernel
def walk_among_stones(crowd: Crowd, who: int, dx: float, dy: float) -> tuple[float, float]:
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
