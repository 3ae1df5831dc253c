"""Exempting a player from a solid that began to block while the player's position was unsure.

Its client may have been inside the solid, or past it, although its track was not. The exemption
lasts until a claim shows where the client is, the track has left the solid behind, or time is up.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB, toward
from ...maps.query.blocking import segment_clear
from ..codes import DESTINATION_CM_MAX, Cause, Func, Trait
from ..collision.obstacles import terrain_for
from ..collision.solids import covers, is_exempt, must_be_known, next_covering
from ..state import State
from ..tables import close_row, has_row, open_row
from . import tuning
from .client import has_trait, is_guessed, is_hint
from .speeds import unreported_sub
from .tables import EXEMPTIONS_MAX


@kernel
def _run_on_cm(state: State, actor: int) -> int:
    """A WAIT at a wall need not end a run, which may go on for a send interval with no packet."""
    tracks = state.tracks
    if state.limits.differences.held_up_clients == 0 or tracks.named_func[actor] != Func.WAIT:
        return 0
    x, y = tracks.x_cm[actor], tracks.y_cm[actor]
    ahead_x, ahead_y = toward(x, y, tracks.named_heading[actor], tuning.WALL_AHEAD_CM)
    if segment_clear(terrain_for(state, actor), x, y, ahead_x, ahead_y):
        return 0
    return unreported_sub(state, actor) // SUB


@kernel
def _may_be_short(state: State, actor: int) -> bool:
    """A client that slides to a placement may be held up on the way, and then reports nothing."""
    unsure = state.tracks.placement_unsure[actor] != 0
    return bool(unsure and state.limits.differences.held_up_clients != 0)


@kernel
def _unsure_cm(state: State, actor: int) -> int:
    """How far from its track a client may have been since its previous packet."""
    tracks = state.tracks
    unsure_cm = tracks.trail_sub[actor] // SUB + tuning.GUESS_ERROR_CM * is_guessed(state, actor)
    unsure_cm += _run_on_cm(state, actor) + DESTINATION_CM_MAX * _may_be_short(state, actor)
    return int(min(unsure_cm, 2 * DESTINATION_CM_MAX))


@kernel
def _has_left(state: State, actor: int, solid: int) -> bool:
    """The sender of a hint may be held up anywhere within a destination of it."""
    tracks = state.tracks
    hint_x, hint_y = tracks.named_x_cm[actor], tracks.named_y_cm[actor]
    if is_guessed(state, actor) and covers(state, solid, hint_x, hint_y, DESTINATION_CM_MAX):
        return False
    near = covers(state, solid, tracks.x_cm[actor], tracks.y_cm[actor], _unsure_cm(state, actor))
    return not near and tracks.placement_unsure[actor] == 0


@kernel
def _exempt(state: State, actor: int, solid: int) -> None:
    exemptions = state.exemptions
    if not has_row(exemptions.rows, actor):
        open_row(exemptions.rows, actor)
    for at in range(actor * EXEMPTIONS_MAX, (actor + 1) * EXEMPTIONS_MAX):
        if exemptions.solid[at] == 0:
            exemptions.solid[at] = solid
            exemptions.until_ms[actor] = state.totals.now_ms + tuning.EXEMPTION_MS_MAX
            return


@kernel
def _age_exemptions(state: State, actor: int, to_ms: int, held_up: bool) -> None:
    """Time since the latest packet or placement does not count while a client may be held up."""
    exemptions, tracks = state.exemptions, state.tracks
    waits = held_up and state.limits.differences.held_up_clients != 0
    if waits and has_row(exemptions.rows, actor):
        from_ms = max(tracks.arrival_ms[actor], tracks.placed_at_ms[actor])
        exemptions.until_ms[actor] += max(0, to_ms - from_ms)
    if state.totals.now_ms > exemptions.until_ms[actor]:
        close_row(exemptions.rows, actor)


@kernel
def _begin_exemptions(state: State, actor: int) -> None:
    tracks, now_ms = state.tracks, state.totals.now_ms
    x, y, unsure_cm = tracks.x_cm[actor], tracks.y_cm[actor], _unsure_cm(state, actor)
    solid, heard_ms = 0, max(tracks.arrival_ms[actor], now_ms - tuning.EXEMPTION_MS_MAX)
    for _ in range(tuning.EXEMPTION_SOLIDS_MAX):
        solid = next_covering(state, solid, x, y, unsure_cm)
        if solid == 0:
            break
        # A guess could take a track out of a solid for good while its client stays in.
        inside = covers(state, solid, x, y, 0)
        new = not must_be_known(state, solid, heard_ms)
        if (inside or new) and not is_exempt(state, solid, actor):
            _exempt(state, actor, solid)


@kernel
def update_exemptions(state: State, actor: int) -> None:
    """Begin and end exemptions, by the state that the previous packet left."""
    tracks, packet = state.tracks, state.packet
    repeats = packet.x_cm == tracks.named_x_cm[actor] and packet.y_cm == tracks.named_y_cm[actor]
    held_up = (repeats and is_hint(state)) or _may_be_short(state, actor)
    _age_exemptions(state, actor, packet.arrival_ms, held_up)
    if state.solid_index.size == 0:
        return
    exempt = state.exemptions.solid
    for at in range(actor * EXEMPTIONS_MAX, (actor + 1) * EXEMPTIONS_MAX):
        if exempt[at] != 0 and _has_left(state, actor, exempt[at]):
            exempt[at] = 0
    _begin_exemptions(state, actor)


@kernel
def exempt_before_placement(state: State, actor: int, cause: int) -> None:
    """A push may leave its client behind, in a solid that it takes the track out of."""
    if state.limits.differences.held_up_clients == 0 or has_trait(state, actor, Trait.ACKS):
        return
    _age_exemptions(state, actor, state.totals.now_ms, _may_be_short(state, actor))
    if cause == Cause.PUSH:
        _begin_exemptions(state, actor)


@kernel
def end_exemptions(state: State, actor: int) -> None:
    """After a claim, if it has shown that the client is at its track."""
    if state.tracks.trail_sub[actor] == 0 and state.tracks.placement_unsure[actor] == 0:
        close_row(state.exemptions.rows, actor)
