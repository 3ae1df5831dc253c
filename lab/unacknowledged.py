"""Explaining the refusals that a missing acknowledgement is behind.

Their events read like those of too long a step or of lag, so only the state can tell them apart.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from ..sim import Refused, Trait, Verdict, World
from ..sim.changes import TAKEN_CM, Placement
from ..sim.platformer.views import has_body


class _Owed(NamedTuple):
    """What a client has yet to acknowledge."""

    latest: int
    placement: int | None
    lagged: bool


class Unacknowledged:
    """Make one just before a step, and ask it about that step's refusals just after."""

    def __init__(self, world: World) -> None:
        self._world, tracks = world, world.state.tracks
        rows = slice(tracks.rows.top)
        acks = np.asarray(tracks.traits)[rows] & Trait.ACKS != 0
        owing = np.flatnonzero(acks & (np.asarray(tracks.unacked)[rows] > 0))
        self._owed = {actor: self._owed_by(actor) for actor in owing.tolist()}

    def _owed_by(self, actor: int) -> _Owed:
        tracks = self._world.state.tracks
        pending = tracks.placement[actor] == Placement.PENDING
        placement = int(tracks.placed_number[actor]) if pending else None
        return _Owed(int(tracks.change_number[actor]), placement, bool(tracks.lagged[actor]))

    def explain(self, refusal: Refused) -> str:
        """As ``Refused.explain``, but with the number of the change that is at fault, if one is."""
        owed, state = self._owed.get(refusal.actor), self._world.state
        if owed is None or has_body(state, refusal.actor):
            return refusal.explain()
        counted = "" if refusal.is_violation else ", which is put down to lag"
        is_overdue = (refusal.rule, refusal.limit) == (Verdict.TOO_FAST, TAKEN_CM)
        if is_overdue and owed.placement is not None:
            return (
                f"had not acknowledged change {owed.placement}, a placement, in time,"
                f" and named a point {refusal.measured} cm from it{counted}"
            )
        if refusal.is_violation or owed.lagged or state.tracks.lagged[refusal.actor]:
            return refusal.explain()
        broken = dataclasses.replace(refusal, reason=refusal.rule).explain()
        return f"{broken}, with change {owed.latest} unacknowledged{counted}"
