"""The invariants of platformer players, checked on every tick from outside the model."""

from typing import NamedTuple

import numpy as np

from ....kernel.intmath import SUB
from ....server import Zone
from ....sim import Tick
from ....sim.codes import CommandKind
from ....sim.platformer.body import Footing
from ....sim.platformer.timing import grace_beats, now_beat
from .monitor import Monitor

_SHOVES = (
    *(CommandKind.TELEPORT, CommandKind.KNOCK_BACK, CommandKind.LAUNCH),
    *(CommandKind.PLACE, CommandKind.RESUME),
)
_GROUND_SLACK_CM = 30  # heights are asked for at whole centimetres, which on a cliff is coarse


class _Reading(NamedTuple):
    serial: int
    now_ms: int
    beat: int
    feet: tuple[int, int, int]
    distance_sub: int
    pinned: bool
    """Gated, on firm ground, with nothing that could push it."""


class BodyMonitor(Monitor):
    """A body keeps to the clock and to open cells, above the terrain, and still while gated."""

    def __init__(self, zone: Zone, players_max: int) -> None:
        super().__init__(zone, players_max)
        self._map = zone.map
        self._readings: dict[int, _Reading] = {}
        self._ahead_cm: dict[str, float] = {}
        self._gains_cm: dict[str, float] = {}

    def gain_cm(self, name: str) -> float:
        """The most that it has outrun its legal speed over any span, slides and rides included."""
        return self._gains_cm.get(name, 0)

    def check_movement(self, tick: Tick) -> None:
        state = self._world.state
        shoved = {row[1] for row in tick.commands[:, :2].tolist() if row[0] in _SHOVES}
        now, grace, lead = now_beat(state), grace_beats(state), state.mover.tuning.lead_ticks
        for actor in np.flatnonzero(state.pilots.rows.live).tolist():
            reading = self._read(actor)
            if not -lead <= (behind := now - reading.beat) <= grace:
                self._fail(self._names[actor], f"has a body {behind} beats behind the clock")
            before, self._readings[actor] = self._readings.get(actor, reading), reading
            if before.serial == reading.serial:
                self._note_gain(actor, before, reading)
                if before.feet != reading.feet:
                    self._check_move(actor, before, reading, actor in shoved)

    def _read(self, actor: int) -> _Reading:
        state = self._world.state
        actors, bodies = state.actors, state.bodies
        firm = bodies.footing[actor] == Footing.GROUND.value and not bodies.unsettled[actor]
        return _Reading(
            int(actors.serial[actor]),
            state.totals.now_ms,
            int(bodies.beat[actor]),
            (int(actors.x_sub[actor]), int(actors.y_sub[actor]), int(actors.z_sub[actor])),
            int(state.tracks.distance_sub[actor]),
            bool(firm and actors.gates[actor] and state.platforms.rows.top == 0),
        )

    def _note_gain(self, actor: int, before: _Reading, after: _Reading) -> None:
        actors, name = self._world.state.actors, self._names[actor]
        speed_sub_s = 0 if actors.gates[actor] else int(actors.speed_sub_s[actor])
        legal_sub = speed_sub_s * (after.now_ms - before.now_ms) / 1000
        gained_cm = (after.distance_sub - before.distance_sub - legal_sub) / SUB
        ahead_cm = self._ahead_cm[name] = max(0, self._ahead_cm.get(name, 0) + gained_cm)
        self._gains_cm[name] = max(self.gain_cm(name), ahead_cm)

    def _check_move(self, actor: int, before: _Reading, after: _Reading, shoved: bool) -> None:
        name, (x, y, z) = self._names[actor], (part / SUB for part in after.feet)
        ground = self._map.height(x, y, terrain_only=True)
        if ground is None or self._map.blocked(x, y, grid_only=True):
            self._fail(name, "is inside a wall")
        elif z < ground - _GROUND_SLACK_CM:
            self._fail(name, "is under the terrain")
        elif not shoved and before.pinned and after.pinned:
            self._fail(name, "moved itself while gated")
        elif not shoved and before.beat == after.beat:
            self._fail(name, "moved although no beat was run")
