"""Attack, combo and skill motions: how long each locks its actor and how far it carries it.

A motion's displacement is added to the player's pace and slack, never to its credit, so no run of
attacks can outrun the legal speed. Game logic grants the distance of a skill that is meant to.
"""

import numpy as np

from ...kernel import I32, kernel
from ..codes import EventKind, Func
from ..rules import FightMotion
from ..state import State, emit, position_cm
from . import tuning
from .credit import allow_lunge

_COMBOS = 256
"""The tables hold a row for each func, and from here one for each combo motion."""


def motion_tables(motions: tuple[FightMotion, ...]) -> tuple[I32, I32]:
    """The lock times and displacements of all motions."""
    lock_ms = np.full(2 * _COMBOS, tuning.DEFAULT_LOCK_MS, np.int32)
    displacement_cm = np.full(2 * _COMBOS, tuning.DEFAULT_ATTACK_CM, np.int32)
    displacement_cm[Func.SKILL : _COMBOS] = tuning.DEFAULT_SKILL_CM
    for motion in motions:
        rows: int | slice = motion.func
        if motion.func == Func.COMBO:
            rows = slice(_COMBOS, None) if motion.arg is None else _COMBOS + motion.arg
        lock_ms[rows], displacement_cm[rows] = motion.lock_ms, motion.displacement_cm
    return lock_ms, displacement_cm


@kernel
def is_known_func(func: int) -> bool:
    return 0 <= func <= Func.EMOTION or Func.SKILL <= func < 256


@kernel
def allow_for_motion(state: State, actor: int) -> None:
    """The packet's motion locks its actor, and carries it to where only the next packet says."""
    packet, limits = state.packet, state.limits
    row = _COMBOS + packet.arg if packet.func == Func.COMBO else packet.func
    allow_lunge(state, actor, limits.lock_ms[row], limits.displacement_cm[row])


@kernel
def start_fight_motion(state: State, actor: int) -> None:
    """Begin the packet's motion, and pass it to the game with the position as validated."""
    packet, events = state.packet, state.events
    allow_for_motion(state, actor)
    x_cm, y_cm = position_cm(state, actor)
    at = emit(state, EventKind.FOUGHT, actor, x_cm, y_cm)
    events[at], events[at + 1] = packet.func, packet.arg
    events[at + 2] = state.actors.heading[actor]
