"""A running server as the page's source.

Apart from its ``RefusalLog``, a zone has a plug-in only for as long as a page looks at it, which
keeps it awake. Frames are made between ticks.
"""

import time
from typing import Any

from ..maps import GameMap
from ..server import Plugin, Server, Zone
from ..server.players import Player
from ..server.plugin import Reactive
from ..sim import Gate, Tick
from .census import Census
from .feed import Feed, Request, describe_scene
from .witness import Witness, refusals_of

SLEEP_MESSAGE = "demo.sleep"
SLEEP_MS = 3_000
LOG_ENTRIES_MAX = 40
"""As many as the page lists. The one that has gone longest without a repeat makes room."""
_WORK_TICKS_MAX = 50
"""A frame gives the worst time among the ticks since the last, or among this many."""


class DemoTricks(Plugin):
    """Lets a player put itself to sleep."""

    def message(self, player: Player, name: str, value: object) -> None:
        if name == SLEEP_MESSAGE:
            zone = player.zone
            zone.commands.apply_gate(player.actor, Gate.SLEEP, zone.rules.ticks(SLEEP_MS))


class RefusalLog(Reactive):
    """Remembers refusals for pages that open later.

    One player's like refusals are one entry, so a busy cheater cannot push out another's only one.
    """

    def __init__(self) -> None:
        self.entries: dict[tuple[int, str, str], dict[str, Any]] = {}
        """Oldest first: the latest of each, with a ``count``."""

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        for refusal in refusals_of(zone.world, tick):
            key = refusal["actor"], refusal["name"], refusal["reason"]
            count = self.entries.pop(key, {"count": 0})["count"] + 1
            self.entries[key] = refusal | {"count": count}
            if len(self.entries) > LOG_ENTRIES_MAX:
                del self.entries[next(iter(self.entries))]


class _Watching(Plugin):
    def __init__(self, witness: Witness) -> None:
        self._witness = witness

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._witness.note(zone.world, tick)


class Live:
    """``play`` tells the page how to join as a player; None if it cannot."""

    def __init__(self, server: Server, play: dict[str, Any] | None = None) -> None:
        self.server = server
        self.play = play

    def open_feed(self) -> Feed:
        return _LiveFeed(self)

    def find_map(self, digest: str) -> GameMap | None:
        maps = (zone.map for zone in self.server.zones.values())
        return next((game_map for game_map in maps if game_map.digest == digest), None)


def _logged(zone: Zone) -> list[dict[str, Any]]:
    logs = (plugin for plugin in zone.plugins if isinstance(plugin, RefusalLog))
    return [entry for log in logs for entry in log.entries.values()]


class _LiveFeed(Feed):
    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live
        self._zone: Zone | None = None
        self._plugin = _Watching(self.witness)
        self._tick = 0

    def answer(self, request: Request) -> dict[str, Any]:
        zones = self._live.server.zones
        zone = zones.get(request.zone) or next(iter(zones.values()), None)
        if zone is None:
            self.close()
            return {"idle": "This server has no zone open."}
        new = {} if zone is self._zone else {"scene": self._enter(zone), "refusals": _logged(zone)}
        if request.actor != self.witness.actor:
            self.witness.choose(request.actor)
        return {
            **self.frame(zone.world),
            **new,
            "zones": list(zones),
            "play": self._live.play,
            "utc_ms": time.time() * 1000,
            "load": [self._load(zone)],
        }

    def _enter(self, zone: Zone) -> dict[str, Any]:
        self.close()
        self.witness, self.census = Witness(), Census()
        self._zone, self._plugin, self._tick = zone, _Watching(self.witness), zone.world.tick
        zone.add_plugin(self._plugin)
        return describe_scene(zone.name, zone.map, zone.world)

    def _load(self, zone: Zone) -> dict[str, Any]:
        """Tick times are the whole server's; the running totals are the zone's."""
        ticks, self._tick = zone.world.tick - self._tick, zone.world.tick
        work_ms = self._live.server.times.latest_work_ms(min(ticks, _WORK_TICKS_MAX))
        return {
            "now_ms": zone.world.now_ms,
            "tick_ms": max(work_ms, default=0),
            "players": len(zone.players),
            "packets": zone.counts["packets"],
            "sent_bytes": zone.interest.sent_bytes + zone.streamer.sent_bytes,
        }

    def close(self) -> None:
        if self._zone is not None:
            self._zone.plugins.remove(self._plugin)
            self._zone = None
