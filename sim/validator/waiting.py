"""Packets that wait for a tick with time to search.

A packet that waits changes nothing, and is left out of its tick's commands. It is given again to
the next tick, with its own arrival time. So the queue is no part of the state, and a recording
holds each packet once, in the tick that judged it.
"""

import numpy as np

from ...kernel import I64, U8, kernel
from ..codes import COMMAND_WIDTH
from ..state import State
from . import tuning
from .budget import begin_packet, tick_is_spent
from .client import claimed_point, is_hint
from .track import track_sees

WAITS = 255
"""In place of a verdict. It never leaves ``World.step``."""


@kernel
def is_obstructed(state: State, actor: int) -> bool:
    """Whether it may take a search to judge the packet."""
    if is_hint(state) and state.tracks.off_course[actor] != 0:
        return True
    x_cm, y_cm = claimed_point(state)
    return not track_sees(state, actor, x_cm, y_cm)


@kernel
def is_waiting(state: State, actor: int) -> bool:
    """Whether one of a player's packets waits, so that all that it sent later must."""
    return bool(state.marks.waiting_tick[actor] == state.totals.tick)


@kernel
def must_wait(state: State, actor: int) -> bool:
    """Have ``state.packet`` wait, or else settle how much searching it gets."""
    crowded = state.limits.differences.packets_wait != 0 and tick_is_spent(state)
    waited_ms = state.totals.now_ms - state.totals.stall_ms - state.packet.arrival_ms
    if crowded and waited_ms < tuning.WAIT_MS_MAX and is_obstructed(state, actor):
        if state.limits.defers != 0:
            state.marks.waiting_tick[actor] = state.totals.tick
            return True
        crowded = False
    begin_packet(state, crowded)
    return False


class Queue:
    """One world's waiting commands."""

    def __init__(self) -> None:
        self.rows: I64 = np.zeros((0, COMMAND_WIDTH), np.int64)

    def ahead_of(self, rows: I64) -> I64:
        """A tick's commands, after those that wait."""
        return np.concatenate([self.rows, rows]) if len(self.rows) else rows

    def keep(self, state: State, rows: I64, verdicts: U8) -> tuple[I64, U8]:
        """Keep the commands that wait, and return the others with their verdicts.

        Players who have searched least go first, so that a mob mostly delays its own members.
        """
        if state.waiting_count == 0 and len(self.rows) == 0:
            return rows, verdicts
        waits = verdicts == WAITS
        tracks, actors = state.tracks, rows[waits, 1]
        debts = tracks.search_debt_nodes[actors] + tracks.appeal_debt_nodes[actors]
        self.rows = rows[waits][np.argsort(debts // tuning.RANK_NODES, kind="stable")]
        return rows[~waits], verdicts[~waits]
