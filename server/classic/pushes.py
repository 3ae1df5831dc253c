"""Hits, the ownership that they earn, and the pushes that an owner's client then reports.

A stock client's blow pushes only a victim that it has been told it owns. Its report of where the
victim landed is a request. One that passes these rules becomes an ordinary knock-back, which is
swept and recorded; any other is dropped with no violation, since lag explains most.
"""

import collections
import math
from dataclasses import dataclass

from ...protocol.classic.players import SLIDE_MS
from ...sim import ActorView, Kind
from ...sim.status.gates import BLOCKS_ACT, BLOCKS_PUSH
from ..logs import logger
from ..players import Player
from .settings import ClassicSettings

ENTRIES_MAX = 16
"""Of one report; the rest are not read."""
REACH_CM = 250
"""How near a player must be to take a victim."""
KEPT_REACH_CM = 1_000
"""How near it must be to a victim that it owns."""
OWNED_MS = 3_000
"""For this long after a hit or a push, nobody else may push the same victim."""
INTERVAL_MS_MIN = 50
DISPLACEMENT_CM_MAX = 2_500
_DISPLACEMENT_CM_MIN = 2


@dataclass(slots=True)
class _Ownership:
    owner: Player
    renewed_ms: int
    pushed_ms: int
    spare_cm: float


def _apart_cm(one: ActorView, other: ActorView) -> float:
    return math.dist((one.x, one.y), (other.x, other.y))


def _has_gate(actor: ActorView, mask: int) -> bool:
    return any(mask >> gate & 1 for gate in actor.gates)


def _ask_plugins(hook: str, player: Player, *arguments: int) -> bool:
    """False as soon as one plug-in answers so. One that fails has no say."""
    for plugin in player.zone.plugins:
        try:
            if getattr(plugin, hook)(player, *arguments) is False:
                return False
        except Exception:
            logger.exception(
                "%s.%s failed in zone %s", type(plugin).__name__, hook, player.zone.name
            )
    return True


class Pushes:
    """One zone's victims of the last few seconds."""

    def __init__(self, settings: ClassicSettings) -> None:
        self.news: dict[int, int] = {}
        """By victim: the owner, or 0, that clients are to be told of after the coming tick."""
        self._settings = settings
        self._owners: collections.OrderedDict[int, _Ownership] = collections.OrderedDict()

    def hit(self, player: Player, actor: int, skill: int) -> None:
        """Tell the game of a blow, and give its victim to the attacker if it may be pushed."""
        if (pair := self._fighters(player, actor)) is None:
            return
        attacker, victim = pair
        if _apart_cm(attacker, victim) > player.zone.settings.view_cm:
            return
        _ask_plugins("blow_landed", player, actor, skill)
        if (owned := self._claim(player, attacker, victim)) is not None:
            self._keep(victim, owned)
            self.news[actor] = player.actor

    def request(self, player: Player, actor: int, x: int, y: int) -> bool:
        """Push an actor toward a map-local point in the next tick, if the player may."""
        zone, pair = player.zone, self._fighters(player, actor)
        if pair is None or (owned := self._claim(player, *pair)) is None:
            return False
        victim, most_cm = pair[1], self._settings.push_cm_s
        waited_ms = zone.world.now_ms - owned.pushed_ms
        spare_cm = min(most_cm, owned.spare_cm + most_cm * waited_ms / 1000)
        wanted_cm = math.dist((victim.x, victim.y), (x, y))
        push_cm = min(wanted_cm, spare_cm) if waited_ms >= INTERVAL_MS_MIN else 0
        if push_cm < _DISPLACEMENT_CM_MIN or wanted_cm > DISPLACEMENT_CM_MAX:
            return False
        dx, dy = (int(span * push_cm / wanted_cm) for span in (x - victim.x, y - victim.y))
        zone.commands.knock_back(actor, dx, dy, zone.rules.ticks(SLIDE_MS))
        owned.pushed_ms, owned.spare_cm = zone.world.now_ms, spare_cm - push_cm
        self._keep(victim, owned)
        return True

    def _fighters(self, player: Player, actor: int) -> tuple[ActorView, ActorView] | None:
        """The attacker and its victim, if the first is free to act, and may see the second."""
        world = player.zone.world
        if actor == player.actor or actor not in world or player.actor not in world:
            return None
        if not player.zone.interest.sight.allows(player.actor, actor):
            return None
        attacker = world.actor(player.actor)
        return None if _has_gate(attacker, BLOCKS_ACT) else (attacker, world.actor(actor))

    def _claim(self, player: Player, attacker: ActorView, victim: ActorView) -> _Ownership | None:
        """The ownership under which a player may push a victim now. It is not yet kept."""
        now_ms = player.zone.world.now_ms
        while self._owners and next(iter(self._owners.values())).renewed_ms < now_ms - OWNED_MS:
            self._owners.popitem(last=False)
        owned = self._owners.get(victim.serial)
        in_reach = _apart_cm(attacker, victim) <= (KEPT_REACH_CM if owned else REACH_CM)
        if (owned and owned.owner is not player) or not (in_reach and self._can_be_pushed(victim)):
            return None
        if not _ask_plugins("allows_push", player, victim.id):
            if owned:  # or every client would go on showing pushes that do not happen
                self.news[victim.id] = 0
            return None
        return owned or _Ownership(player, now_ms, now_ms - OWNED_MS, 0)

    def _keep(self, victim: ActorView, owned: _Ownership) -> None:
        owned.renewed_ms = owned.owner.zone.world.now_ms
        self._owners[victim.serial] = owned
        self._owners.move_to_end(victim.serial)

    def _can_be_pushed(self, victim: ActorView) -> bool:
        if _has_gate(victim, BLOCKS_PUSH):
            return False
        if victim.kind == Kind.PLAYER:
            return self._settings.pushes == "all"
        moves = victim.kind == Kind.MONSTER and victim.gait.run.speed_cm_s > 0
        return moves and self._settings.pushes != "none"
