"""Numbered changes in flight, and the clock that inputs are stamped with.

Each input names the last change that its client knew, and is run with the speed and gates as of
that change, so both sides compute the same step. A placement needs no waiting: it applies at once,
and the client replays its later inputs from the new state, just as the server runs them.
"""

from ...kernel import kernel
from ...kernel.intmath import clamp
from ..codes import CHANGE_NUMBERS, Cause
from ..state import State
from ..tables import has_row
from ..validator.clock import window_ms
from .tables import PENDING_CHANGES_MAX


@kernel
def beat_at(state: State, time_ms: int) -> int:
    """The server's clock, counted in ticks. Unlike the tick, it does not stop in a stall."""
    return (time_ms * state.limits.tick_hz + 500) // 1000


@kernel
def now_beat(state: State) -> int:
    return beat_at(state, state.totals.now_ms)


@kernel
def spent_until_ms(state: State, actor: int) -> int:
    """The time that a body has used up: the latest at which a new body would start on its beat."""
    return int(((state.bodies.beat[actor] + 2) * 1000 - 501) // state.limits.tick_hz)


@kernel
def first_beat(state: State, spent_ms: int) -> int:
    """The beat that a new body starts on, if its player has used up the time until then."""
    now = now_beat(state)
    return clamp(beat_at(state, spent_ms) - 1, now - 1, now + state.mover.tuning.lead_ticks)


@kernel
def grace_beats(state: State) -> int:
    """How far behind the clock a client's inputs, or its knowledge, may be."""
    return beat_at(state, window_ms(state)) + state.mover.tuning.lead_ticks


@kernel
def note_change(state: State, actor: int, cause: int) -> int:
    """Remember the change that has just been numbered. Returns the cause to announce it with."""
    actors, bodies, pilots = state.actors, state.bodies, state.pilots
    if not has_row(pilots.rows, actor):
        return cause
    number, beat = state.tracks.change_number[actor], now_beat(state)
    if pilots.was_gated[actor] != 0 and actors.gates[actor] == 0:
        bodies.held_until[actor] = beat
    pilots.was_gated[actor] = actors.gates[actor] != 0
    pending = (number - pilots.known_number[actor]) % CHANGE_NUMBERS
    if cause < Cause.JOIN and pending <= PENDING_CHANGES_MAX:
        at = actor * PENDING_CHANGES_MAX + number % PENDING_CHANGES_MAX
        pilots.pending_beat[at], pilots.pending_gates[at] = beat, actors.gates[actor]
        pilots.pending_speed_sub_s[at] = actors.speed_sub_s[actor]
        return cause
    bodies.speed_sub_s[actor], bodies.gates[actor] = actors.speed_sub_s[actor], actors.gates[actor]
    pilots.known_number[actor] = pilots.placed_number[actor] = number
    pilots.placing[actor], pilots.placed_beat[actor] = 1, beat
    return cause if cause >= Cause.JOIN else Cause.STOP.value


@kernel
def apply_known_changes(state: State, actor: int, unknown: int, beat: int) -> None:
    """Before a beat is run: apply all changes but the latest ``unknown``, and any overdue."""
    bodies, pilots = state.bodies, state.pilots
    latest = state.tracks.change_number[actor]
    while pilots.known_number[actor] != latest:
        number = (pilots.known_number[actor] + 1) % CHANGE_NUMBERS
        at = actor * PENDING_CHANGES_MAX + number % PENDING_CHANGES_MAX
        known = (latest - number) % CHANGE_NUMBERS >= unknown
        if not known and beat <= pilots.pending_beat[at] + grace_beats(state):
            break
        pilots.known_number[actor] = number
        bodies.speed_sub_s[actor] = pilots.pending_speed_sub_s[at]
        bodies.gates[actor] = pilots.pending_gates[at]
    if pilots.placing[actor] != 0:
        known = (latest - pilots.placed_number[actor]) % CHANGE_NUMBERS >= unknown
        if known or beat > pilots.placed_beat[actor] + grace_beats(state):
            pilots.placing[actor] = 0
