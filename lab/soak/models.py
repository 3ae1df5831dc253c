"""The movement models that can be soaked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ...sim import Rules
from .body_monitor import BodyMonitor
from .bots import Bot
from .cheats import CHEATS, Contest
from .faults import Weather
from .honest import add_laggard, add_player
from .model_client.state import STONES_MAX
from .monitor import Monitor
from .places import Places
from .platformers import TRICKS, add_lagging_platformer, add_platformer
from .rig import Rig

AddPlayer = Callable[[Rig, Places, Weather, int], Bot]
"""Adds the crowd's player of a number, and starts the weather that it plays in."""


@dataclass(frozen=True, kw_only=True)
class Model:
    """Who plays in a movement model's rounds, and what is checked there."""

    add_player: AddPlayer
    add_laggard: AddPlayer | None = None
    """For a player with stalls beyond the window, who may be resynced but never blamed."""
    cheats: Sequence[Contest] = ()
    stones: int = 0
    """How many stand at one time, at the most."""
    players: int = 100
    """In a full round."""
    rules: Rules = field(default_factory=Rules)
    monitor: type[Monitor] = Monitor
    """A subclass may replace ``check_movement``."""


MODELS = {
    "classic": Model(
        add_player=add_player, add_laggard=add_laggard, cheats=CHEATS, stones=STONES_MAX
    ),
    "platformer": Model(
        add_player=add_platformer,
        add_laggard=add_lagging_platformer,
        cheats=TRICKS,
        players=30,
        monitor=BodyMonitor,
    ),
}
