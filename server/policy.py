"""What the operator does about refusals: a log line for each, and a kick past a score."""

import logging

from ..sim import Refused
from .logs import log
from .players import Player
from .settings import Settings

LOG_LINES_PER_TICK = 20
"""A zone logs no more refusals in one tick. The recording and the events hold them all."""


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
