"""Where a client goes when a connection ends: after a redirect, to another node, or nowhere.

Like the session, it has no I/O and no clock.
"""

import random
from typing import Any, NamedTuple

from .session import Session

SILENCE_MS_MAX = 45_000
"""A server that says nothing for this long, although it is pinged, is given up as ``timeout``."""
RECONNECT_SILENCE_MS = 5_000
"""The same, for a client that reconnects."""
GREETING_MS_MAX = 2_000
"""When there are other nodes to ask, one gets this long to accept, and as long to answer."""
REDIRECT_MS_MAX = 30_000
"""How long a client that does not reconnect tries to reach the node that it was sent to."""
RETRY_MS = 250
"""Between attempts, on average. It is varied, so that a dead node's clients do not come at once."""
PROMPT_REDIRECTS_MAX = 4
"""This many redirects in a row are followed at once; later ones wait ``RETRY_MS``."""
NODES_MAX = 64
_RETRIED_REASONS = frozenset({"closed", "timeout", "shutdown", "unavailable", "busy"})


class Attempt(NamedTuple):
    host: str
    port: int
    delay_ms: float


class Route:
    """Ask ``next_attempt`` when a connection ends or cannot be made. Once another is open, call
    ``Session.rejoin``. ``wire`` is the key of ``Redirect.ports`` to use, if not plain TCP."""

    def __init__(self, session: Session[Any], host: str, port: int, wire: str = "") -> None:
        self._session = session
        self._wire = wire
        self.node = host, port
        """Of the present connection, or of the next."""
        self._nodes = list(dict.fromkeys([self.node, *session.login.nodes]))
        self._joined = session.joined
        self._since_ms: float | None = None
        self._redirects = 0

    @property
    def silence_ms_max(self) -> int:
        """How long to wait for any data on the present connection."""
        session = self._session
        if not session.login.reconnect_s:
            return SILENCE_MS_MAX
        return RECONNECT_SILENCE_MS if session.welcome else GREETING_MS_MAX

    def next_attempt(self, reason: str, now_ms: float) -> Attempt | None:
        """None if the session is over. ``reason`` is the Bye's, or ``closed`` or ``timeout``."""
        session = self._session
        if self._since_ms is None or session.joined is not self._joined:  # joined in between
            self._joined, self._since_ms, self._redirects = session.joined, now_ms, 0
        redirect, session.redirect = session.redirect, None
        self._redirects += redirect is not None
        patience_ms = max(session.login.reconnect_s * 1000, REDIRECT_MS_MAX * bool(self._redirects))
        if now_ms - self._since_ms >= patience_ms:
            return None
        delay_ms = RETRY_MS * random.uniform(0.5, 1.5)
        if redirect is not None:
            port = redirect.ports.get(self._wire) if self._wire else redirect.port
            if port is None:
                return None
            self._go_to((redirect.host, port))
            return Attempt(*self.node, delay_ms * (self._redirects > PROMPT_REDIRECTS_MAX))
        ticket_expired = reason == "unauthorized" and session.discard_ticket()
        if reason not in _RETRIED_REASONS and not ticket_expired:
            return None
        known = self._nodes.index(self.node) if self.node in self._nodes else -1
        self._go_to(self._nodes[(known + 1) % len(self._nodes)])
        return Attempt(*self.node, delay_ms)

    def _go_to(self, node: tuple[str, int]) -> None:
        self.node = node
        if node not in self._nodes and len(self._nodes) < NODES_MAX:
            self._nodes.append(node)
