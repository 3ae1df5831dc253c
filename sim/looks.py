"""What the game shows of an actor that has no bearing on movement: its look, and its attacks."""

from typing import NamedTuple

from ..kernel import kernel
from .codes import EventKind, Func, Verdict
from .state import LOOK_PARTS, State, emit, mark_status, position_cm
from .status.gates import BLOCKS_ACT
from .tables import open_row
from .validator.fights import is_known_func

LOOK_NUMBER_MAX = 2**31 - 1


class Look(NamedTuple):
    """The game's own numbers for what an actor wears and rides. 0 is nothing."""

    armour: int = 0
    weapon: int = 0
    head: int = 0
    hair: int = 0
    mount: int = 0


PLAIN = Look()


def look_of(state: State, actor: int) -> Look:
    if not state.looks.rows.live[actor]:
        return PLAIN
    return Look._make(state.looks.parts[actor * LOOK_PARTS : (actor + 1) * LOOK_PARTS].tolist())


@kernel
def set_look(state: State, actor: int, part: int, number: int) -> int:
    """``part`` is an index into ``Look``."""
    if not (0 <= part < LOOK_PARTS and 0 <= number <= LOOK_NUMBER_MAX):
        return Verdict.IGNORED
    open_row(state.looks.rows, actor)
    state.looks.parts[actor * LOOK_PARTS + part] = number
    mark_status(state, actor)
    return Verdict.ACCEPTED


@kernel
def act(state: State, actor: int, func: int, arg: int) -> int:
    """Show an attack, skill or emote of an actor that has no client. It does not stop the actor."""
    if func <= Func.MOVE or not is_known_func(func) or state.actors.gates[actor] & BLOCKS_ACT != 0:
        return Verdict.IGNORED
    x_cm, y_cm = position_cm(state, actor)
    events, at = state.events, emit(state, EventKind.FOUGHT, actor, x_cm, y_cm)
    events[at], events[at + 1], events[at + 2] = func, arg & 255, state.actors.heading[actor]
    return Verdict.ACCEPTED
