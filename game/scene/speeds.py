"""Effects on actors' speeds. An actor moves at its base speed times each of its effects.

The world holds only the product. Only an actor with an effect is known here: for any other, a
speed command goes through untouched.
"""

import heapq
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...errors import InputError
from ...sim import Commands, World
from ...sim.codes import CommandKind
from ...sim.walking.motion import SPEED_PERCENT_MAX
from .actors import Actor, SpeedEffect

EFFECTS_MAX = 64
"""On one actor."""
_PERCENT_COLUMN = 3
_STALE_ENTRIES_MIN = 64


@dataclass(slots=True)
class _Speed:
    base_percent: int | None = None
    """None until the next tick's commands have been read, since one of them may set it."""
    effects: dict[str, tuple[int, int | None]] = field(default_factory=dict)
    """By name: the percentage, and the last tick that it holds for."""

    def percent(self) -> int:
        assert self.base_percent is not None
        product = math.prod(percent for percent, _ in self.effects.values()) * self.base_percent
        return min(product // int(100 ** len(self.effects)), SPEED_PERCENT_MAX)


class Speeds:
    def __init__(self, world: World) -> None:
        self._world = world
        self.speeds: dict[Actor, _Speed] = {}
        self._changed: dict[Actor, None] = {}
        self._ends: list[tuple[int, int, Actor]] = []
        """A heap of ticks at which an effect may end, each with its actor's key and handle."""

    def add(self, actor: Actor, name: str, percent: int, ticks: int | None) -> None:
        effects = self.speeds.setdefault(actor, _Speed()).effects
        if name not in effects and len(effects) >= EFFECTS_MAX:
            raise InputError(f"an actor has at most {EFFECTS_MAX} speed effects")
        end = None if ticks is None else self._world.tick + ticks
        effects[name], self._changed[actor] = (percent, end), None
        if end is not None:
            heapq.heappush(self._ends, (end, actor._key, actor))
        if len(self._ends) > EFFECTS_MAX * len(self.speeds) + _STALE_ENTRIES_MIN:
            self._ends = sorted(
                (end, each._key, each)
                for each, speed in self.speeds.items()
                for _, end in speed.effects.values()
                if end is not None
            )

    def clear(self, actor: Actor, name: str) -> None:
        if actor in self.speeds and name in self.speeds[actor].effects:
            del self.speeds[actor].effects[name]
            self._changed[actor] = None

    def effects_of(self, actor: Actor) -> dict[str, SpeedEffect]:
        effects = self.speeds[actor].effects if actor in self.speeds else {}
        now = self._world.tick - (not actor.exists)  # it did not move in the tick that removed it
        return {
            name: SpeedEffect(percent, None if end is None else end - now)
            for name, (percent, end) in effects.items()
        }

    def settle(self, commands: Commands) -> None:
        """Turn the coming tick's speed commands, whoever gave them, into changes of base speed."""
        if not self.speeds:
            return
        rows = commands.take().copy()
        found = np.flatnonzero(rows[:, 0] == CommandKind.SET_SPEED).tolist()
        by_id = {actor.id: actor for actor in self.speeds} if found else {}
        first, later = dict[Actor, int](), list[int]()
        for index in found:
            if actor := by_id.get(int(rows[index, 1])):
                percent = int(rows[index, _PERCENT_COLUMN])
                self.speeds[actor].base_percent = min(max(percent, 0), SPEED_PERCENT_MAX)
                self._changed[actor] = None
                if first.setdefault(actor, index) != index:
                    later.append(index)
        # The first stays in its place, since a returning player's body takes the speed of then.
        for actor, index in first.items():
            rows[index, _PERCENT_COLUMN] = self.speeds[actor].percent()
        commands.extend(np.delete(rows, later, axis=0) if later else rows)
        for actor in self._changed:
            speed = self.speeds[actor]
            present = actor._read("speed_percent") if actor._present else 100
            if speed.base_percent is None:
                speed.base_percent = present
            if actor not in first and speed.percent() != present:
                commands.set_speed(actor.id, speed.percent())

    def is_due(self, tick: int) -> bool:
        """Whether a speed is to change by a tick."""
        return bool(self._changed or (self._ends and self._ends[0][0] <= tick))

    def update(self) -> None:
        """After a tick: forget those who are back at their base speed, and end what is due."""
        if not (self._changed or self._ends):
            return
        changed, self._changed = self._changed, {}
        for actor in changed:
            if actor.exists and not self.speeds[actor].effects:
                del self.speeds[actor]
        while self._ends and self._ends[0][0] <= self._world.tick:
            actor = heapq.heappop(self._ends)[-1]
            for name, effect in self.effects_of(actor).items():
                if effect.ticks_left is not None and effect.ticks_left <= 0:
                    self.clear(actor, name)

    def release(self, actor: Actor) -> None:
        self.speeds.pop(actor, None)
        self._changed.pop(actor, None)

    def save(self, actor: Actor) -> dict[str, Any] | None:
        if actor not in self.speeds:
            return None
        effects = {name: effect._asdict() for name, effect in self.effects_of(actor).items()}
        return {"base_percent": self.speeds[actor].base_percent, "effects": effects}

    def load(self, actor: Actor, saved: dict[str, Any]) -> None:
        self.speeds[actor], self._changed[actor] = _Speed(saved["base_percent"]), None
        for name, effect in saved["effects"].items():
            self.add(actor, name, effect["percent"], effect["ticks_left"])
