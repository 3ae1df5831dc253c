"""The phases of a classic connection, and which packets each one acts on.

Any other packet of a known size is skipped: real clients send a few across a change of phase.
"""

from ...machines import Spec, State
from . import packets

CONNECTION = Spec(
    "classic connection",
    {
        "handshake": State(on={"auth_port": "auth", "game_port": "login"}),
        "auth": State(on={"login": "checking"}),
        "login": State(on={"login": "checking", "marks": "aside"}),
        "checking": State(on={"keyed": "aside", "listed": "select"}),
        "aside": State(),  # has had all that it will get, and may stay open
        "select": State(on={"select": "joining"}),
        "joining": State(on={"placed": "loading"}),
        "loading": State(on={"enter": "game", "left": "warping"}),
        "game": State(on={"left": "warping", "choose_again": "select"}),
        "warping": State(),
        "parting": State(),  # has been told why it should hang up, or where to call next
    },
    on={"part": "parting"},
    history_limit=0,
)

ACTED_ON: dict[str, tuple[type[packets.Packet], ...]] = {
    "handshake": (packets.Handshake, packets.StatusQuery),
    "auth": (packets.AuthLogin, packets.StatusQuery),
    "login": (packets.KeyLogin, packets.PasswordLogin, packets.StatusQuery, packets.MarkLogin),
    "select": (packets.Select,),
    "loading": (packets.EnterGame,),
    "game": (
        *(packets.Move, packets.Hit, packets.SyncReport, packets.Say),
        *(packets.TimeSync, packets.Pong),
    ),
}
