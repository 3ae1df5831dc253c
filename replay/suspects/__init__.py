"""Who cheats? Statistics over long spans, which read the simulation and correct nobody.

A ``Watch`` turns one zone's ticks into signs, and ``Suspects`` weighs them by the player's name.
"""

from .evidence import Finding, Moment
from .ranking import Suspect, Suspects
from .watch import Watch, compile_watch, read_recording

__all__ = ["Finding", "Moment", "Suspect", "Suspects", "Watch", "compile_watch", "read_recording"]
