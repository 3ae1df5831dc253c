"""The client library.

``connect`` gives an asyncio ``Client``. Under it is a ``Session``, which has no I/O and no clock.
Either takes a ``Predictor`` that moves the player: ``Walker`` for the classic model, or
``Platformer``.
"""

from .connection import Client, Disconnected, connect
from .keyboard import Key
from .platformer import Platformer
from .predictor import Frame, Predictor
from .session import Login, PropsChanged, Ready, Session, Sighting
from .terrain import ChunkCache
from .walker import Walker

__all__ = [
    "ChunkCache",
    "Client",
    "Disconnected",
    "Frame",
    "Key",
    "Login",
    "Platformer",
    "Predictor",
    "PropsChanged",
    "Ready",
    "Session",
    "Sighting",
    "Walker",
    "connect",
]
