"""What the game has chosen for an actor: a gait, a model, or neither.

A login can change a player's model, since not every client can steer a platformer. A gait that the
game chose then holds under the new model, so logging in with another client sheds no slow.
"""

from ...kernel import kernel
from ..codes import Chosen
from ..state import State
from ..tables import has_row
from ..walking.motion import DEFAULT_RUN_SUB_S, DEFAULT_WALK_SUB_S

_GAIT = int(Chosen.GAIT)
_ALL = int(sum(Chosen))


@kernel
def usual_gait(state: State, platformer: bool) -> tuple[int, int]:
    """A model's own speeds for running and walking."""
    if platformer:
        return state.mover.tuning.speed_sub_s, state.mover.tuning.speed_sub_s // 2
    return DEFAULT_RUN_SUB_S, DEFAULT_WALK_SUB_S


@kernel
def choices(state: State, actor: int) -> int:
    """Its ``Chosen`` bits. A gait that is not its model's own was chosen, whatever the bit says.

    So a world that was saved under rules without the bits loses no gait.
    """
    actors = state.actors
    run_sub_s, walk_sub_s = usual_gait(state, has_row(state.bodies.rows, actor))
    unusual = actors.run_sub_s[actor] != run_sub_s or actors.walk_sub_s[actor] != walk_sub_s
    return int(actors.chosen[actor] | (_GAIT if unusual else 0))


@kernel
def choose(state: State, actor: int, chosen: int) -> None:
    if state.limits.differences.lasting_choices:
        state.actors.chosen[actor] = chosen & _ALL


@kernel
def note_gait(state: State, actor: int) -> None:
    """After the game has set a gait. Giving the model's own takes the choice back."""
    choose(state, actor, state.actors.chosen[actor] & ~_GAIT)
    choose(state, actor, choices(state, actor))
