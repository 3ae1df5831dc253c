"""How much searching a player's packets may cause, counted in nodes of about a microsecond each.

Each player has a ration for ordinary searches and one for appeals. Many players could still spend
theirs at once, so a tick has one too. Once that is gone the tick is crowded: only short searches
are made, and a packet that a longer one might explain is dropped instead of refused.
"""

from ...kernel import kernel
from ..state import State

SEARCH_CELLS_PER_S = 1_500
SEARCH_CELLS_BURST = 4_000
"""Past this ration a claim that needs a search is refused as blocked."""
APPEAL_CELLS_PER_S = 500
APPEAL_CELLS_BURST = 12_000
"""Past this ration an appeal that needs a search fails."""
TICK_CELLS_PER_MS = 400
"""A tick's ration, by the time since the one before: a stall leaves more packets to judge."""
CROWDED_CELLS_BURST = 100
"""Stands in for ``SEARCH_CELLS_BURST`` in a crowded tick. Most honest searches are shorter."""
_OBSTACLE_CELLS = 30
"""What it costs to look for free spots and lines of sight round a point, before any search."""


@kernel
def open_tick_ration(state: State, elapsed_ms: int) -> None:
    state.search.tick_cells_left = TICK_CELLS_PER_MS * elapsed_ms


@kernel
def is_crowded(state: State) -> bool:
    return state.search.tick_cells_left <= 0


@kernel
def refill_rations(state: State, actor: int, waited_ms: int) -> None:
    tracks = state.tracks
    repaid = waited_ms * SEARCH_CELLS_PER_S // 1000
    tracks.search_debt_cells[actor] = max(0, tracks.search_debt_cells[actor] - repaid)
    repaid = waited_ms * APPEAL_CELLS_PER_S // 1000
    tracks.appeal_debt_cells[actor] = max(0, tracks.appeal_debt_cells[actor] - repaid)


@kernel
def search_cells_left(state: State, actor: int) -> int:
    burst = CROWDED_CELLS_BURST if is_crowded(state) else SEARCH_CELLS_BURST
    return max(0, burst - int(state.tracks.search_debt_cells[actor]))


@kernel
def appeal_cells_left(state: State, actor: int) -> int:
    return 0 if is_crowded(state) else APPEAL_CELLS_BURST - state.tracks.appeal_debt_cells[actor]


@kernel
def may_study_obstacle(state: State, actor: int) -> bool:
    """Pay for a closer look at what is in a player's way. False if the tick has no time for it."""
    state.search.tick_cells_left -= _OBSTACLE_CELLS
    if not is_crowded(state):
        return True
    allowed = search_cells_left(state, actor) > 0
    state.tracks.search_debt_cells[actor] += _OBSTACLE_CELLS * allowed
    return allowed


@kernel
def may_try_another_point(state: State, actor: int) -> bool:
    """The same for each further point of one appeal, which the player's own ration pays for."""
    allowed = appeal_cells_left(state, actor) >= _OBSTACLE_CELLS
    state.tracks.appeal_debt_cells[actor] += _OBSTACLE_CELLS * allowed
    state.search.tick_cells_left -= _OBSTACLE_CELLS * allowed
    return allowed


@kernel
def pay_for_search(state: State, actor: int) -> None:
    state.tracks.search_debt_cells[actor] += state.search.cells_used
    state.search.tick_cells_left -= state.search.cells_used


@kernel
def pay_for_appeal(state: State, actor: int) -> None:
    state.tracks.appeal_debt_cells[actor] += state.search.cells_used
    state.search.tick_cells_left -= state.search.cells_used
