"""Root motion: a speed is the distance that one loop of an animation covers, over its duration."""

from dataclasses import dataclass

from ...errors import InputError
from ...kernel.intmath import SUB

SPEED_CM_S_MAX = 20_000
SPEED_PERCENT_MAX = 1_000


@dataclass(frozen=True)
class Motion:
    """One loop of a run or a walk."""

    distance_cm: float
    duration_s: float = 1.0
    """How long the loop takes at a speed of 100%."""

    def __post_init__(self) -> None:
        if not (self.duration_s > 0 and 0 <= self.speed_cm_s <= SPEED_CM_S_MAX):
            raise InputError(
                f"a motion of {self.distance_cm} cm in {self.duration_s} s"
                f" is outside 0 to {SPEED_CM_S_MAX} cm/s"
            )

    @property
    def speed_cm_s(self) -> float:
        """The speed at 100%."""
        return self.distance_cm / self.duration_s

    @property
    def speed_sub_s(self) -> int:
        """The speed as the simulation holds it, in 256ths of a centimetre a second."""
        return round(self.speed_cm_s * SUB)


@dataclass(frozen=True)
class Gait:
    """How fast an actor runs and walks at a speed of 100%."""

    run: Motion
    walk: Motion


GAITS = {
    "warrior": Gait(Motion(300, 2 / 3), Motion(176.86, 0.8)),
    "assassin": Gait(Motion(270, 0.6), Motion(147.65, 1.0)),
    "sura": Gait(Motion(300, 2 / 3), Motion(183.16, 0.8)),
    "shaman": Gait(Motion(300, 2 / 3), Motion(155.74, 1.0)),
    "rider": Gait(Motion(554.04, 7 / 15), Motion(333)),
}
"""The run and walk of each of the four classes, and of a rider, by name."""
"""The four classes on foot, and any of them mounted. A new actor has the warrior's."""

DEFAULT_RUN_SUB_S = GAITS["warrior"].run.speed_sub_s
DEFAULT_WALK_SUB_S = GAITS["warrior"].walk.speed_sub_s
