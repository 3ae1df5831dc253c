"""How game logic, recording and the viewer take part in a zone's ticks."""

import functools
import math
from typing import TYPE_CHECKING

from ..sim import Tick
from .players import Player

if TYPE_CHECKING:
    from .zone import Zone


class Plugin:
    """Override what you need. A plug-in changes the world only through ``zone.commands``.

    An exception from a hook is logged, and the tick goes on.
    """

    def attached(self, zone: "Zone") -> None:
        """It has been added to a zone."""

    def before_tick(self, zone: "Zone") -> None:
        """Commands added now are carried out in this tick, ahead of the clients' packets."""

    def after_tick(self, zone: "Zone", tick: Tick) -> None:
        """The world has stepped, and clients have yet to be told."""

    def idle_ticks(self, zone: "Zone") -> float:
        """How many of the coming ticks it can miss, in a zone in which nothing happens.

        It is asked again when they have passed, and after any tick that the zone takes. A class
        that overrides ``before_tick`` or ``after_tick``, and not this, misses none.
        """
        return math.inf

    def joined(self, player: Player) -> None:
        """A player's actor is in the world. Called before ``after_tick``; not for a reconnect."""

    def left(self, player: Player) -> None:
        """A player's actor has been removed. Called before ``after_tick``."""

    def message(self, player: Player, name: str, value: object) -> None:
        """A client has sent a game message. Called before ``before_tick``."""

    def blow_landed(self, player: Player, victim: int, skill: int) -> None:
        """A classic client says that its blow has landed on an actor. Called between ticks."""

    def allows_push(self, player: Player, victim: int) -> bool:
        """Whether a classic client's blow may push an actor. Called between ticks."""
        return True

    def closed(self, zone: "Zone") -> None:
        """The zone has taken its last step."""


class Reactive(Plugin):
    """A base for those whose tick hooks have no work in a tick with no player, command or event."""


_TICK_HOOKS = frozenset({"before_tick", "after_tick"})


@functools.cache
def _may_miss_ticks(kind: type) -> bool:
    """An answer that a class inherits says nothing of the hooks that it adds."""
    for base in kind.__mro__:
        if "idle_ticks" in vars(base) or Reactive in base.__bases__:
            return True
        if not _TICK_HOOKS.isdisjoint(vars(base)):
            return False
    return False


def idle_ticks_of(plugin: Plugin, zone: "Zone") -> float:
    patched = not _TICK_HOOKS.isdisjoint(getattr(plugin, "__dict__", ()))
    kind: type = type(plugin)
    return 0 if patched or not _may_miss_ticks(kind) else plugin.idle_ticks(zone)
