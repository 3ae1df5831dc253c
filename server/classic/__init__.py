"""The classic Metin2 wire as a second way into a server. It knows no socket or event loop."""

from .connection import accept_auth, accept_game
from .gateway import Gateway
from .settings import ClassicSettings

__all__ = ["ClassicSettings", "Gateway", "accept_auth", "accept_game"]
