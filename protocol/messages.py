"""The native protocol's messages.

On the wire each is a msgpack array: its tag, then its fields in order. Trailing fields that have
defaults may be left out, and a reader skips trailing fields that it does not know, which is how
the protocol grows without a new version. Coordinates are map-local centimetres.
"""

from typing import Annotated, Any

import msgspec

from ..sim import PlatformerRules

PROTOCOL_VERSION = 1
"""The native protocol's version, which a client names in its hello."""

OFFER_ACKS = "acks"
"""The client acknowledges numbered changes."""
OFFER_EXACT = "exact"
"""Its MOVE packets carry its exact position."""
OFFER_TERRAIN = "terrain"
"""It wants to be offered terrain chunks."""
OFFER_PLATFORMER = "platformer"
"""With ``acks``: it can send the platformer model's inputs, should it be given that model."""
OFFER_WANTS_PLATFORMER = "wants-platformer"
"""It asks for that model, which the server's settings or the load-test right may allow."""
OFFER_RULES_2 = "rules-2"
"""With ``platformer``: it predicts rules version 2 as well as 1, as Joined says."""
OFFER_CHECKSUMS = "checksums"
"""With ``acks`` and ``exact``: it reports checksums of its predicted state."""
OFFER_PROPS = "props"
"""It wants the game's properties."""
RIGHT_LOAD_TEST = "load-test"
"""It may choose where it spawns, and ask for the server's figures."""

Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31 - 1)]
Uint32 = Annotated[int, msgspec.Meta(ge=0, le=2**32 - 1)]
Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
Word = Annotated[str, msgspec.Meta(max_length=64)]


class Message(msgspec.Struct, array_like=True, omit_defaults=True):
    """The base of all messages."""


class Hello(Message, tag=0):
    version: int
    offers: list[Word] = []
    token: str = ""


class Move(Message, tag=1):
    """FUNC_WAIT, FUNC_MOVE, or an attack or skill. The server reads it in compiled code."""

    func: int
    arg: int
    rot: int
    x: Int32
    y: Int32
    time_ms: Uint32
    ack: int | None = None
    exact_x: Int32 | None = None
    exact_y: Int32 | None = None


class Ack(Message, tag=2):
    number: int


class Join(Message, tag=3):
    name: str
    zone: Word = ""
    place: tuple[Int32, Int32] | None = None
    """Where to spawn, which needs the load-test right."""


class Leave(Message, tag=4):
    pass


class Ping(Message, tag=5):
    client_ms: Uint32
    round_trip_ms: Uint32 | None = None
    """Of the ping before it, as the client measured that."""


class ChunkRequest(Message, tag=6):
    column: Int32
    row: Int32
    offset: Uint32 = 0


class StatsRequest(Message, tag=7):
    """Needs the load-test right."""

    reset: bool = False
    """Start a new measuring period once these figures are sent."""


class GameMessage(Message, tag=8):
    """The game's own message, in either direction."""

    name: Word
    value: Any = None
    actor: int | None = None
    """From the server: the actor whose broadcast this is, which is in view or the client's own."""


class Checksum(Message, tag=9):
    """Of the fields in ``native.checksums``, as the client has them."""

    value: Uint32
    ack: Uint32
    """The latest change that it has taken."""
    moment: Int64 | None = None
    """The stamp of its latest Move, or the beat of its latest Input; None before the first."""
    placed: bool = False
    """Whether a change has placed it since that Move."""


class PredictedState(Message, tag=10):
    """The answer to Desync: the integers behind that checksum."""

    words: Annotated[list[Int64], msgspec.Meta(max_length=64)]


class Input(Message, tag=16):
    """One beat of a platformer's, as ``sim.Input``. The server reads it in compiled code."""

    beat: int
    stick_x: int
    stick_y: int
    flags: int
    ack: int
    x_sub: int
    y_sub: int
    z_sub: int


class Welcome(Message, tag=64):
    version: int
    server: str
    rights: list[str]
    timeout_ms: int
    """A client that sends nothing for this long is dropped."""


class Joined(Message, tag=65):
    """The client is in a zone, and must forget the actors and terrain of any earlier one."""

    actor: int
    name: str
    zone: str
    map_name: str
    columns: int
    rows: int
    cell_cm: int
    base_x: int
    base_y: int
    tick_hz: int
    view_cm: int
    time_ms: int
    rules_version: Annotated[int, msgspec.Meta(ge=1)] = 1
    """The zone's. A client predicts this version, or the latest that it offered if that is less."""


class Change(Message, tag=66):
    """A numbered change to the client's own actor."""

    number: int
    cause: int
    x: int
    y: int
    speed_sub_s: int
    gates: int
    reason: int = 0
    measured: int = 0
    limit: int = 0
    body: list[int] | None = None
    """All of a platformer actor's state; None for a classic one."""


class View(Message, tag=67):
    """What changed among the actors in view, as the records of ``native.view_records``."""

    time_ms: int
    records: bytes


class Pong(Message, tag=68):
    client_ms: int
    received_ms: int
    sent_ms: int


class ChunkOffer(Message, tag=69):
    column: int
    row: int
    digest: bytes
    """Names the chunk's content, so that a client that has it need not ask."""


class ChunkPart(Message, tag=70):
    """A piece of a chunk's zlib stream."""

    column: int
    row: int
    offset: int
    total: int
    data: bytes


class ChunkDrop(Message, tag=71):
    column: int
    row: int


class Stats(Message, tag=72):
    figures: dict[str, Any]


class Bye(Message, tag=73):
    """The last message of a connection."""

    reason: str
    detail: str = ""


class Pace(Message, tag=74):
    """The server is overloaded and its ticks run late, or they are on time again."""

    late: bool
    tick_hz: int
    """The rate that it manages."""


class Desync(Message, tag=76):
    """A checksum did not match. The server asks for the state, and a placement follows."""

    checksum: int


class Props(Message, tag=77):
    """Changes to the game's properties, for a client that offers ``props``. It follows the View."""

    rows: list[tuple[int | None, dict[str, Any]]]
    """An actor's id, or None for the zone, and new values by name. None removes a name."""


class Physics(Message, tag=80):
    """Follows Joined, for a client that offers ``platformer``."""

    time_ms: int
    """The server's clock, not wrapped to 32 bits."""
    rules: PlatformerRules


class Platforms(Message, tag=81):
    """Platforms that are new, or are to go. Each row replaces any earlier one with its id."""

    rows: list[list[int]]


class Redirect(Message, tag=75):
    """Join again at another node. A Bye follows, with the reason ``redirected``."""

    host: str
    port: int
    zone: str
    """Where the character is."""
    ticket: str = ""
    """If given, the token to show there, within a minute."""
    ports: dict[str, int] = {}
    """Of that node's other wires, such as ``websocket``."""


ClientMessage = (
    Hello
    | Move
    | Input
    | Ack
    | Join
    | Leave
    | Ping
    | ChunkRequest
    | StatsRequest
    | GameMessage
    | Checksum
    | PredictedState
)
ServerMessage = (
    Welcome
    | Joined
    | Change
    | View
    | Pong
    | ChunkOffer
    | ChunkPart
    | ChunkDrop
    | Stats
    | Bye
    | Redirect
    | Pace
    | Desync
    | Props
    | Physics
    | Platforms
    | GameMessage
)
