"""Making a world's ``Router`` and ``Crowd``."""

import functools
from collections.abc import Callable
from typing import Any

from ...kernel.jit import JIT_IS_ON
from ...maps.game_map import GameMap, graphs_of
from ...maps.navigation.building import make_graph
from ...maps.navigation.graph import Graph
from ...maps.navigation.workspace import DISCS_MAX, make_workspace, untouched_columns
from ...maps.terrain import Terrain
from ..codes import ACTORS_MAX
from ..state import State
from .guarding import SEEN_PLAYERS_MAX, SIGHT_SECTORS
from .places import CLAIMS_MAX, FLOOD_SIDE
from .tables import Crowd, Router


def make_crowd() -> Crowd:
    sizes = {"discs": 3 * DISCS_MAX, "turns": ACTORS_MAX}
    sizes |= dict.fromkeys(("claim_round", "claim_key"), CLAIMS_MAX)
    sizes |= dict.fromkeys(("flooded", "flood_queue"), FLOOD_SIDE**2)
    sizes |= dict.fromkeys(("sector_round", "first_player"), SIGHT_SECTORS**2)
    sizes |= dict.fromkeys(("player", "next_player"), SEEN_PLAYERS_MAX + 1)
    return Crowd(**untouched_columns(Crowd, sizes.__getitem__))


def bare_router(terrain: Terrain, monster_terrain: Terrain) -> Router:
    """With no nodes, for ground that is not a whole map. It finds little but straight routes."""
    return _router(make_graph(terrain, {}), make_graph(monster_terrain, {}))


def load_router(state: State, game_map: GameMap) -> None:
    """Give a world its map's graphs, so that no tick has to build them."""
    if JIT_IS_ON:
        state.router = _router(*graphs_of(game_map))
    else:
        vars(state)["router"] = _OnFirstUse(lambda: _router(*graphs_of(game_map)))


def _router(players: Graph, monsters: Graph) -> Router:
    return Router(players=players, monsters=monsters, space=make_workspace(players, monsters))


class _OnFirstUse:
    """The interpreter takes minutes to build a graph, which most worlds would never use."""

    def __init__(self, make: Callable[[], Router]) -> None:
        self._made = functools.cache(make)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._made(), name)
