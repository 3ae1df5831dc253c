"""Sync-position reports: an attacker's client says where its blows have pushed its victims.

A report is only a request. One that passes these rules becomes an ordinary knock-back, which is
swept and recorded; any other is dropped with no violation, since lag explains most.
"""

import collections
import math
from dataclasses import dataclass

from ...protocol.classic.players import SLIDE_MS
from ...sim import ActorView, Kind
from ...sim.status.gates import BLOCKS_ACT
from ..players import Player
from .settings import ClassicSettings

ENTRIES_MAX = 16
"""Of one report; the rest are not read."""
REACH_CM = 250
"""How near a player must be to take a victim."""
KEPT_REACH_CM = 1_000
"""How near it must be to a victim that it has pushed already."""
OWNED_MS = 3_000
"""For this long after a push, nobody else may push the same victim."""
INTERVAL_MS_MIN = 50
DISPLACEMENT_CM_MAX = 2_500
_DISPLACEMENT_CM_MIN = 2


@dataclass(slots=True)
class _Ownership:
    owner: Player
    pushed_ms: int
    spare_cm: float


class Pushes:
    """One zone's victims of the last few seconds."""

    def __init__(self, settings: ClassicSettings) -> None:
        self._settings = settings
        self._owners: collections.OrderedDict[int, _Ownership] = collections.OrderedDict()

    def request(self, player: Player, actor: int, x: int, y: int) -> bool:
        """Push an actor toward a map-local point in the next tick, if the player may."""
        zone, world = player.zone, player.zone.world
        self._release_before(world.now_ms - OWNED_MS)
        if actor == player.actor or actor not in world or player.actor not in world:
            return False
        attacker, victim = world.actor(player.actor), world.actor(actor)
        spare_cm = self._spare_cm(player, attacker, victim)
        wanted_cm = math.dist((victim.x, victim.y), (x, y))
        push_cm = min(wanted_cm, spare_cm)
        if push_cm < _DISPLACEMENT_CM_MIN or wanted_cm > DISPLACEMENT_CM_MAX:
            return False
        dx, dy = (int(span * push_cm / wanted_cm) for span in (x - victim.x, y - victim.y))
        zone.commands.knock_back(actor, dx, dy, zone.rules.ticks(SLIDE_MS))
        self._owners[victim.serial] = _Ownership(player, world.now_ms, spare_cm - push_cm)
        self._owners.move_to_end(victim.serial)
        return True

    def _release_before(self, time_ms: int) -> None:
        while self._owners and next(iter(self._owners.values())).pushed_ms < time_ms:
            self._owners.popitem(last=False)

    def _spare_cm(self, player: Player, attacker: ActorView, victim: ActorView) -> float:
        """How far this attacker may push this victim now."""
        if any(BLOCKS_ACT >> gate & 1 for gate in attacker.gates) or not self._can_be_pushed(
            victim
        ):
            return 0
        most_cm = self._settings.push_cm_s
        apart_cm = math.dist((attacker.x, attacker.y), (victim.x, victim.y))
        if (owned := self._owners.get(victim.serial)) is None:
            return most_cm if apart_cm <= REACH_CM else 0
        waited_ms = player.zone.world.now_ms - owned.pushed_ms
        if owned.owner is not player or waited_ms < INTERVAL_MS_MIN or apart_cm > KEPT_REACH_CM:
            return 0
        return min(most_cm, owned.spare_cm + most_cm * waited_ms / 1000)

    def _can_be_pushed(self, victim: ActorView) -> bool:
        if victim.kind == Kind.PLAYER:
            return self._settings.pushes == "all"
        moves = victim.kind == Kind.MONSTER and victim.gait.run.speed_cm_s > 0
        return moves and self._settings.pushes != "none"
