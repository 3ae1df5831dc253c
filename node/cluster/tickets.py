"""A pass for a player who is sent on in the middle of play, whose own token may have expired."""

import time

from ...protocol import ProtocolError
from ...server.server import Identity

TICKET_PREFIX = "ticket:"
TICKET_S = 60
"""By the nodes' wall clocks, which must agree to well within this."""
_ALGORITHM = "HS256"


def issue_ticket(key: bytes, name: str, rights: frozenset[str]) -> str:
    import jwt  # here, since every node imports this module

    claims = {"sub": name, "rights": sorted(rights), "exp": int(time.time()) + TICKET_S}
    return TICKET_PREFIX + jwt.encode(claims, key, _ALGORITHM)


def read_ticket(key: bytes, ticket: str) -> Identity:
    """Raises ProtocolError."""
    import jwt

    if not key:
        raise ProtocolError("unavailable", "this node has yet to join its cluster")
    try:
        claims = jwt.decode(
            ticket.removeprefix(TICKET_PREFIX), key, [_ALGORITHM], {"require": ["sub", "exp"]}
        )
    except jwt.InvalidTokenError:
        raise ProtocolError("unauthorized", "the ticket has expired, or is not ours") from None
    return Identity(claims["sub"], frozenset(claims["rights"]))
