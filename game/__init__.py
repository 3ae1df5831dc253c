"""The game API: rules on top of a world, with or without a server.

A game is a function ``setup(game)`` that registers handlers. All that it does to the world goes
in as commands, so a recording replays without it.
"""

from ..sim import Gate, Kind, Model, Platform, Temper
from .code.loading import load_setup
from .code.reloading import reload_games
from .core import Game
from .events import (
    Aggroed,
    Arrived,
    Attacked,
    Closing,
    Entered,
    Exited,
    Hit,
    InstanceClosed,
    Joined,
    Joining,
    Leashed,
    Left,
    Message,
    NoWay,
    Pushing,
    Refused,
    Removed,
    Restored,
    Sighted,
    Spawned,
    Started,
    StateChanged,
    Ticked,
    Unsighted,
    ZoneMessage,
)
from .hosting import host_game
from .instances import Instance
from .saving.formats import character_json
from .scene.actors import Actor, SpeedEffect
from .scene.areas import Area, Box, Circle
from .scene.props import Props
from .schedule.timers import Timer
from .vision.rewind import Aim
from .work import Outcome

__all__ = [
    "Actor",
    "Aggroed",
    "Aim",
    "Area",
    "Arrived",
    "Attacked",
    "Box",
    "Circle",
    "Closing",
    "Entered",
    "Exited",
    "Game",
    "Gate",
    "Hit",
    "Instance",
    "InstanceClosed",
    "Joined",
    "Joining",
    "Kind",
    "Leashed",
    "Left",
    "Message",
    "Model",
    "NoWay",
    "Outcome",
    "Platform",
    "Props",
    "Pushing",
    "Refused",
    "Removed",
    "Restored",
    "Sighted",
    "Spawned",
    "SpeedEffect",
    "Started",
    "StateChanged",
    "Temper",
    "Ticked",
    "Timer",
    "Unsighted",
    "ZoneMessage",
    "character_json",
    "host_game",
    "load_setup",
    "reload_games",
]
