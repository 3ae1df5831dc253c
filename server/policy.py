"""What is done about refusals: a log line for each, a score for violations, and a kick."""

import collections
import logging
from collections.abc import Callable

from ..sim import Refused
from .logs import log
from .players import Player
from .settings import Settings

LOG_LINES_PER_TICK = 20
"""A zone logs no more refusals in one tick. The recording and the events hold them all."""
SCORES_MAX = 100_000
"""Past this many names, the one whose latest violation is the oldest is forgotten."""


class Scores:
    """One server's, in memory. A score belongs to a name, and so outlasts its connections."""

    def __init__(
        self, clock: Callable[[], int], half_life_s: float, scores_max: int = SCORES_MAX
    ) -> None:
        self._clock = clock
        self._half_life_ms = half_life_s * 1000
        self._scores_max = scores_max
        self._latest: collections.OrderedDict[str, tuple[float, int]] = collections.OrderedDict()
        """Each name's score just after its latest violation, and the time of that."""

    def of(self, name: str) -> float:
        """The score now."""
        if name not in self._latest:
            return 0
        score, scored_at_ms = self._latest[name]
        return float(score * 0.5 ** ((self._clock() - scored_at_ms) / self._half_life_ms))

    def add_violation(self, name: str) -> float:
        """Returns the new score."""
        score = self.of(name) + 1
        self._latest[name] = score, self._clock()
        self._latest.move_to_end(name)
        if len(self._latest) > self._scores_max:
            self._latest.popitem(last=False)
        return score


def log_refusal(player: Player, refusal: Refused) -> None:
    log(
        logging.WARNING if refusal.is_violation else logging.INFO,
        "refused",
        zone=player.zone.name,
        tick=player.zone.world.tick,
        player=player.name,
        reason=refusal.reason.name.lower(),
        measured=refusal.measured,
        limit=refusal.limit,
        unit=refusal.unit,
        claim=(refusal.x, refusal.y),
        track=(refusal.track_x, refusal.track_y),
        score=round(player.score, 2),
    )


def score_refusal(player: Player, refusal: Refused, settings: Settings) -> None:
    """Add a violation to the player's score, and kick it at the limit. Lag scores nothing."""
    if not refusal.is_violation:
        return
    score = player.zone.scores.add_violation(player.name)
    if 0 < settings.kick_score <= score and player.link:
        player.link.drop("kicked", refusal.explain())
