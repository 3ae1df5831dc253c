"""Who can see whom, at any distance: an actor may be hidden, and is in some of 63 layers.

Guards and followers go by this, and views start from it. Doors and stones are seen by all, since a
client that did not know of one would be corrected for walking through it.
"""

from ..kernel import kernel
from .codes import FIRST_LAYER, Kind, Verdict
from .state import Sights, State
from .tables import close_row, has_row, open_row


@kernel
def is_seen_by_all(kind: int) -> bool:
    return kind == Kind.STONE or kind == Kind.DOOR


@kernel
def sight_of(sights: Sights, actor: int) -> tuple[int, int]:
    """1 if an actor is hidden, and a bit for each of its layers. Any id may be asked about."""
    if not has_row(sights.rows, actor):
        return 0, FIRST_LAYER
    return int(sights.hidden[actor] != 0), int(sights.layers[actor])


@kernel
def put_sight(sights: Sights, actor: int, hidden: int, layers: int) -> None:
    if hidden == 0 and layers == FIRST_LAYER:
        close_row(sights.rows, actor)
    else:
        open_row(sights.rows, actor)
        sights.hidden[actor], sights.layers[actor] = hidden != 0, layers


@kernel
def set_sight(state: State, actor: int, hidden: int, layers: int) -> int:
    if layers < 0 or is_seen_by_all(state.actors.kind[actor]):
        return Verdict.IGNORED
    put_sight(state.sights, actor, hidden, layers)
    return Verdict.ACCEPTED


@kernel
def _shares_layer(state: State, sights: Sights, viewer: int, actor: int) -> bool:
    shared = sight_of(sights, viewer)[1] & sight_of(sights, actor)[1]
    return shared != 0 or is_seen_by_all(state.actors.kind[actor])


@kernel
def can_see(state: State, sights: Sights, viewer: int, actor: int) -> bool:
    return sight_of(sights, actor)[0] == 0 and _shares_layer(state, sights, viewer, actor)


@kernel
def can_follow(state: State, follower: int, target: int) -> bool:
    """Only a hidden follower keeps up with a hidden target, which any other would give away."""
    sights = state.sights
    is_discreet = sight_of(sights, follower)[0] >= sight_of(sights, target)[0]
    return is_discreet and _shares_layer(state, sights, follower, target)
