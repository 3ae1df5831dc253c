"""The test kit: a game on the real server, with real clients, and no sockets or sleeps.

Under pytest, the fixture ``playtest`` starts a ``Playtest`` and stops it.
"""

from .playtest import Playtest
from .puppet import Puppet

__all__ = ["Playtest", "Puppet"]
