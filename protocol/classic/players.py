"""How an unmodified client moves its own player: its speeds, and the slide of a sync position."""

import functools

from ...sim import GAITS

RACES = 8
SLIDE_MS = 1_000
"""A sync position slides its actor for this long, and blocks its input meanwhile."""
FALL_CM = 150
"""A longer slide also knocks the actor over."""
CLASSES = ("warrior", "assassin", "sura", "shaman")
"""In order of race, once for each sex."""


@functools.lru_cache(maxsize=4 * RACES)
def base_speed_cm_s(race: int, walking: bool, mounted: bool = False) -> float:
    """The speed of a race's animation, or of a rider's, which the wire's percentage multiplies."""
    gait = GAITS["rider" if mounted else CLASSES[race % len(CLASSES)]]
    return (gait.walk if walking else gait.run).speed_cm_s
