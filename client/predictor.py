"""What a session asks of the part that moves its own actor, whatever the movement model."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from ..maps.query.queries import Queries
from ..protocol import Seen
from ..protocol.messages import Change, Joined, Message


class Frame(NamedTuple):
    """A stretch of time to move through."""

    elapsed_ms: int
    stamp_ms: int
    """The server's clock at its end, not wrapped to 32 bits."""
    ack: int | None
    """The latest change, for a packet's ``ack``; None if the client does not acknowledge."""
    local_ms: float = 0
    """The client's own clock at its end."""


class Predictor(Protocol):
    """``Walker`` is the one for the classic model."""

    @property
    def offers(self) -> Sequence[str]:
        """What to offer at hello, besides acknowledgements and terrain."""

    @property
    def position(self) -> tuple[int, int]:
        """The predicted position, in whole centimetres."""

    def enter(self, joined: Joined, ground: Queries) -> None:
        """A zone has begun to load. Forget the last one."""

    def begin(self) -> None:
        """Loading is over, and frames will follow. Forget all input given so far."""

    def change(self, change: Change) -> None:
        """Take in a numbered change. The session acknowledges it."""

    def see_solids(self, in_view: Iterable[Seen]) -> None:
        """A door or a stone has come, gone or changed."""

    def advance(self, frame: Frame) -> Sequence[Message]:
        """Move through a frame, and return what to send."""
