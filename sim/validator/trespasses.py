"""Excusing a player from a solid that came to hold while the player's position was unsure.

Its client may have been inside the solid, or past it, although its track was not. The excuse lasts
until a claim shows where the client is, the track has left the solid behind, or time is up.
"""

from ...kernel import kernel
from ...kernel.intmath import SUB
from ..codes import DESTINATION_CM_MAX
from ..collision.solids import covers, is_excused, must_be_known, next_covering
from ..state import TRESPASSES_MAX, State
from ..tables import close_row, has_row, open_row
from .track import is_guessed

_GUESS_ERROR_CM = 300
EXCUSE_MS_MAX = 20_000
"""How long an excuse lasts, and how old a solid may be to give one, unless the track is in it."""
_NEARBY_MAX = 16
"""Further solids near one track are overlooked."""


@kernel
def _unsure_cm(state: State, actor: int) -> int:
    """How far from its track a client may have been since its previous packet."""
    tracks = state.tracks
    unsure_cm = tracks.trail_sub[actor] // SUB + _GUESS_ERROR_CM * is_guessed(state, actor)
    return int(min(unsure_cm, 2 * DESTINATION_CM_MAX))


@kernel
def _has_left(state: State, actor: int, solid: int) -> bool:
    """The sender of a hint may be held up anywhere within a destination of it."""
    tracks = state.tracks
    hint_x, hint_y = tracks.named_x_cm[actor], tracks.named_y_cm[actor]
    if is_guessed(state, actor) and covers(state, solid, hint_x, hint_y, DESTINATION_CM_MAX):
        return False
    near = covers(state, solid, tracks.x_cm[actor], tracks.y_cm[actor], _unsure_cm(state, actor))
    return not near and tracks.doubted[actor] == 0


@kernel
def _excuse(state: State, actor: int, solid: int) -> None:
    trespasses = state.trespasses
    if not has_row(trespasses.rows, actor):
        open_row(trespasses.rows, actor)
    for at in range(actor * TRESPASSES_MAX, (actor + 1) * TRESPASSES_MAX):
        if trespasses.solid[at] == 0:
            trespasses.solid[at] = solid
            trespasses.until_ms[actor] = state.totals.now_ms + EXCUSE_MS_MAX
            return


@kernel
def note_trespasses(state: State, actor: int) -> None:
    """Call it before anything of a packet has been taken in."""
    now_ms = state.totals.now_ms
    if now_ms > state.trespasses.until_ms[actor]:
        close_row(state.trespasses.rows, actor)
    if state.solid_index.size == 0:
        return
    tracks, excused = state.tracks, state.trespasses.solid
    x, y, unsure_cm = tracks.x_cm[actor], tracks.y_cm[actor], _unsure_cm(state, actor)
    for at in range(actor * TRESPASSES_MAX, (actor + 1) * TRESPASSES_MAX):
        if excused[at] != 0 and _has_left(state, actor, excused[at]):
            excused[at] = 0
    solid = 0
    for _ in range(_NEARBY_MAX):
        solid = next_covering(state, solid, x, y, unsure_cm)
        if solid == 0:
            break
        # A guess could take a track out of a solid for good while its client stays in.
        inside = covers(state, solid, x, y, 0)
        new = not must_be_known(state, solid, max(tracks.arrival_ms[actor], now_ms - EXCUSE_MS_MAX))
        if (inside or new) and not is_excused(state, solid, actor):
            _excuse(state, actor, solid)


@kernel
def end_trespasses(state: State, actor: int) -> None:
    """After a claim, if it has shown that the client is at its track."""
    if state.tracks.trail_sub[actor] == 0 and state.tracks.doubted[actor] == 0:
        close_row(state.trespasses.rows, actor)
