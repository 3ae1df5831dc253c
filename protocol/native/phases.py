"""The phases of a native connection, and which messages each one admits."""

from ...machines import Spec, State
from ..messages import (
    Ack,
    Checksum,
    ChunkRequest,
    GameMessage,
    Hello,
    Input,
    Join,
    Leave,
    Move,
    Ping,
    PredictedState,
    StatsRequest,
)

CONNECTION = Spec(
    "connection",
    {
        "greeting": State(on={"hello": "lobby"}),
        "lobby": State(on={"join": "joining"}),
        "joining": State(on={"entered": "playing"}),
        # A warp takes the player out of one zone a tick before the next takes it in.
        "playing": State(on={"left": "joining"}),
        "closed": State(),
    },
    on={"close": "closed"},
    history_limit=0,
)

_ALWAYS = (Ping, Leave, StatsRequest)
_IN_WORLD = (Move, Input, Ack, ChunkRequest, GameMessage, Checksum, PredictedState)
ADMITTED: dict[str, tuple[type, ...]] = {
    "greeting": (Hello,),
    "lobby": (Join, *_ALWAYS),
    "joining": (*_ALWAYS, *_IN_WORLD),
    "playing": (*_ALWAYS, *_IN_WORLD),
    "closed": (),
}
"""While joining, messages about the world are left over from the last zone, and are skipped."""
