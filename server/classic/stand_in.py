"""What holds a warped player while its classic client hangs up, dials again and logs in."""

from ...sim import Changed
from ..connection import Connection
from .host import TALK

RETURN_MS = 10_000
"""A client that has not chosen its character by then has logged out."""


class _NoTransport:
    def write(self, data: bytes) -> None:
        pass

    def close(self) -> None:
        pass


class StandIn(Connection):
    """A connection with no client. The next login takes its player over."""

    has_socket = False

    def __init__(self, former: Connection) -> None:
        super().__init__(former.server, _NoTransport(), former.address)
        self.traits, self.rights, self.missed = former.traits, former.rights, former.missed

    @property
    def greeted(self) -> bool:
        return True

    def heard_since(self, time_ms: int) -> bool:
        return self.server.clock() < self.opened_ms + RETURN_MS

    def changed(self, change: Changed) -> None:
        """The new connection is told where the player is."""

    def send_game_message(self, name: str, value: object) -> None:
        if name == TALK:
            self._miss(name, value)

    def drop(self, reason: str, detail: str = "") -> None:
        """Whether the client returns or not, all that happened is that it hung up."""
        super().drop("closed" if reason in ("replaced", "timeout") else reason, detail)
