"""The server: zones, connections and the tick loop."""

from .monsters import Monsters
from .players import Player
from .plugin import Plugin
from .recording import Recording
from .server import Server
from .service import serve
from .settings import Settings
from .zone import Zone

__all__ = ["Monsters", "Player", "Plugin", "Recording", "Server", "Settings", "Zone", "serve"]
