"""The names that players logged in with. A world holds only the names that its game shows.

A server saves its players beside each snapshot, and this reads no more of them than their names.
"""

from collections.abc import Mapping

import msgspec

from .blocks import GameState, Snapshot

PLAYERS_PART = "players"


class _Login(msgspec.Struct):
    actor: int
    name: str


class _Logins(msgspec.Struct, kw_only=True):
    version: int = 1
    residents: list[_Login]


def logins_in(snapshot: Snapshot) -> dict[int, str]:
    """By actor. Empty if they were not saved, or cannot be read."""
    parts = snapshot.game.changes
    saved = parts.get(PLAYERS_PART) if isinstance(parts, dict) else None
    try:
        logins = msgspec.msgpack.decode(saved or b"", type=_Logins)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return {}
    return {login.actor: login.name for login in logins.residents}


def only_logins(logins: Mapping[int, str]) -> GameState:
    """For the snapshot of an export, which has nothing private and cannot be recovered from."""
    saved = _Logins(residents=[_Login(*login) for login in logins.items()])
    return GameState({PLAYERS_PART: msgspec.msgpack.encode(saved)} if logins else None, known=False)
