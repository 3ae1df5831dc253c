"""What a client can do, and what its packets say."""

from ...kernel import kernel
from ..codes import ABSENT, CHANGE_NUMBERS, Func, Trait
from ..state import State, position_cm
from ..tables import open_row


@kernel
def has_trait(state: State, actor: int, trait: int) -> bool:
    return bool(state.tracks.traits[actor] & trait != 0)


@kernel
def is_acked(state: State, actor: int, number: int) -> bool:
    tracks = state.tracks
    return bool((tracks.change_number[actor] - number) % CHANGE_NUMBERS >= tracks.unacked[actor])


@kernel
def claimed_point(state: State) -> tuple[int, int]:
    """Where the packet says that its player is or, in a classic MOVE, is going."""
    packet = state.packet
    if packet.func == Func.MOVE and packet.exact_x_cm != ABSENT:
        return packet.exact_x_cm, packet.exact_y_cm
    return packet.x_cm, packet.y_cm


@kernel
def is_hint(state: State) -> bool:
    return state.packet.func == Func.MOVE and state.packet.exact_x_cm == ABSENT


@kernel
def is_guessed(state: State, actor: int) -> bool:
    """Whether the previous packet was a hint."""
    return state.tracks.named_func[actor] == Func.MOVE and not has_trait(state, actor, Trait.EXACT)


@kernel
def set_traits(state: State, actor: int, traits: int) -> None:
    state.tracks.traits[actor] = traits | Trait.CLIENT.value


@kernel
def open_client(state: State, actor: int, traits: int) -> None:
    open_row(state.tracks.rows, actor)
    set_traits(state, actor, traits)
    state.tracks.named_x_cm[actor], state.tracks.named_y_cm[actor] = position_cm(state, actor)


@kernel
def remember_packet(state: State, actor: int) -> None:
    tracks, packet = state.tracks, state.packet
    tracks.named_x_cm[actor], tracks.named_y_cm[actor] = claimed_point(state)
    if packet.func == Func.MOVE:
        tracks.aim_x_cm[actor], tracks.aim_y_cm[actor] = packet.x_cm, packet.y_cm
    tracks.named_heading[actor], tracks.named_func[actor] = packet.heading, packet.func
