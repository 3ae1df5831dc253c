"""The simulation: ``World.step(commands) -> Tick``, deterministic and in integers."""

from ..versions import RULES_VERSION
from .codes import Cause, Func, Kind, Temper, Trait, Verdict
from .commands import Commands, Move, Spawn
from .events import (
    Aggroed,
    Arrived,
    Changed,
    Event,
    Fought,
    Leashed,
    NoWay,
    Refused,
    Removed,
    Spawned,
    Tick,
)
from .platformer.body import BodyView, Button, Input, Model, MovementState, Surface
from .platformer.platforms import Platform, PlatformView
from .platformer.settings import Material, PlatformerRules
from .rules import FightMotion, Rules
from .status.chart import ACTOR_CHART
from .status.gates import Gate
from .views import ActorView, TrackView
from .walking.motion import GAITS, Gait, Motion
from .world import World

__all__ = [
    "ACTOR_CHART",
    "GAITS",
    "RULES_VERSION",
    "ActorView",
    "Aggroed",
    "Arrived",
    "BodyView",
    "Button",
    "Cause",
    "Changed",
    "Commands",
    "Event",
    "FightMotion",
    "Fought",
    "Func",
    "Gait",
    "Gate",
    "Input",
    "Kind",
    "Leashed",
    "Material",
    "Model",
    "Motion",
    "Move",
    "MovementState",
    "NoWay",
    "Platform",
    "PlatformView",
    "PlatformerRules",
    "Refused",
    "Removed",
    "Rules",
    "Spawn",
    "Spawned",
    "Surface",
    "Temper",
    "Tick",
    "TrackView",
    "Trait",
    "Verdict",
    "World",
]
