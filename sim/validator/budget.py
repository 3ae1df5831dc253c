"""How much searching a player's packets may cause.

Each player has a budget for ordinary searches and one for appeals. Many players could still spend
theirs at once, so a tick has one too. Once that is gone the tick is *crowded*: only short searches
are made, and a packet that may need a longer one waits.
"""

from ...kernel import kernel
from ..state import State
from . import tuning


@kernel
def open_tick_budget(state: State, elapsed_ms: int) -> None:
    state.search.tick_nodes_left = tuning.TICK_NODES_PER_MS * elapsed_ms


@kernel
def tick_is_spent(state: State) -> bool:
    return state.search.tick_nodes_left <= 0


@kernel
def begin_packet(state: State, crowded: bool) -> None:
    state.search.crowded = crowded


@kernel
def is_crowded(state: State) -> bool:
    """Where packets wait, one that was begun in time is searched for to the end."""
    if state.limits.differences.packets_wait:
        return state.search.crowded != 0
    return tick_is_spent(state)


@kernel
def refill_budgets(state: State, actor: int, waited_ms: int) -> None:
    tracks = state.tracks
    repaid = waited_ms * tuning.SEARCH_NODES_PER_S // 1000
    tracks.search_debt_nodes[actor] = max(0, tracks.search_debt_nodes[actor] - repaid)
    repaid = waited_ms * tuning.APPEAL_NODES_PER_S // 1000
    tracks.appeal_debt_nodes[actor] = max(0, tracks.appeal_debt_nodes[actor] - repaid)


@kernel
def search_nodes_left(state: State, actor: int) -> int:
    burst = tuning.CROWDED_NODES_BURST if is_crowded(state) else tuning.SEARCH_NODES_BURST
    return max(0, burst - int(state.tracks.search_debt_nodes[actor]))


@kernel
def appeal_nodes_left(state: State, actor: int) -> int:
    left = tuning.APPEAL_NODES_BURST - int(state.tracks.appeal_debt_nodes[actor])
    return 0 if is_crowded(state) else left


@kernel
def pay_for_obstacle(state: State, actor: int) -> bool:
    """Pay for a closer look at what is in a player's way. False if the tick has no time for it."""
    state.search.tick_nodes_left -= tuning.OBSTACLE_NODES
    if not is_crowded(state):
        return True
    allowed = search_nodes_left(state, actor) > 0
    state.tracks.search_debt_nodes[actor] += tuning.OBSTACLE_NODES * allowed
    return allowed


@kernel
def pay_for_another_point(state: State, actor: int) -> bool:
    """The same for each further point of one appeal, which the player's own budget pays for."""
    allowed = appeal_nodes_left(state, actor) >= tuning.OBSTACLE_NODES
    state.tracks.appeal_debt_nodes[actor] += tuning.OBSTACLE_NODES * allowed
    state.search.tick_nodes_left -= tuning.OBSTACLE_NODES * allowed
    return allowed


@kernel
def pay_for_regions(state: State, actor: int) -> None:
    """For asking whether two points are connected. Half of a player's budget is spared."""
    state.search.tick_nodes_left -= tuning.REGIONS_NODES
    if state.tracks.search_debt_nodes[actor] < tuning.SEARCH_NODES_BURST // 2:
        state.tracks.search_debt_nodes[actor] += tuning.REGIONS_NODES


@kernel
def pay_for_search(state: State, actor: int) -> None:
    state.tracks.search_debt_nodes[actor] += state.search.nodes_used
    state.search.tick_nodes_left -= state.search.nodes_used


@kernel
def pay_for_appeal(state: State, actor: int) -> None:
    state.tracks.appeal_debt_nodes[actor] += state.search.nodes_used
    state.search.tick_nodes_left -= state.search.nodes_used
