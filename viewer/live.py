"""A running server as the page's source.

Apart from those of ``Live.watch``, a zone has a plug-in only for as long as a page looks at it,
which keeps it awake. Frames and lists are made between ticks.
"""

import itertools
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..kernel.intmath import SUB_BITS
from ..maps import GameMap
from ..replay.suspects import Suspects, Watch
from ..server import Plugin, Server, Zone
from ..server.connection import Connection
from ..server.players import Player
from ..server.plugin import Reactive
from ..server.replication.properties import ZONE, holder_of
from ..sim import Gate, Tick
from .feed import Feed, Request, describe_scene
from .lists import Row, Topic, best_matches, suspect_rows
from .overlays import areas_of, properties_of
from .people import People
from .witness import Witness, refusals_of

if TYPE_CHECKING:
    from ..game import Game

SLEEP_MESSAGE = "demo.sleep"
SLEEP_MS = 3_000
LOG_ENTRIES_MAX = 40
"""As many as the page lists. The one that has gone longest without a repeat makes room."""
_WORK_TICKS_MAX = 50
"""A frame gives the worst time among the ticks since the last, or among this many."""
_AREAS_MS = 500
"""A page is told of a game's areas this often."""
_DOTS_MAX = 50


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

    def __init__(self, people: People) -> None:
        self._people = people
        self.entries: dict[tuple[int | str, str], dict[str, Any]] = {}
        """Oldest first: the latest of each, with a ``count``."""

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        for refusal in refusals_of(self._people, tick):
            key = refusal["name"] or refusal["actor"], refusal["reason"]
            count = self.entries.pop(key, {"count": 0})["count"] + 1
            self.entries[key] = refusal | {"count": count}
            if len(self.entries) > LOG_ENTRIES_MAX:
                del self.entries[next(iter(self.entries))]


class _Suspecting(Reactive):
    def __init__(self, watch: Watch, recording: Callable[[], Path | None]) -> None:
        self._watch, self._recording = watch, recording

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        if zone.world.state.tracks.rows.top:
            self._watch.file = self._recording()
            self._watch.see(tick, time.time_ns() // 1_000_000)


class _Watching(Plugin):
    def __init__(self, witness: Witness) -> None:
        self._witness = witness

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._witness.note(tick)


class _Logins(People):
    """A player goes by its login, which stays the same in every zone whatever a game calls it."""

    def __init__(self, server: Server, zone: Zone) -> None:
        super().__init__(zone.world)
        self._server, self._zone = server, zone

    def name_of(self, actor: int) -> str:
        player = self._zone.players.get(actor)
        return player.name if player else super().name_of(actor)

    def actor_named(self, player: str) -> int:
        if (login := self._server.players.get(player)) is None:
            return super().actor_named(player)
        is_here = self._zone.players.get(login.actor) is login and login.actor in self.world
        return login.actor if is_here else 0


class Live:
    """``play`` tells the page how to join as a player; None if it cannot."""

    def __init__(self, server: Server, play: dict[str, Any] | None = None) -> None:
        self.server = server
        self.play = play
        self.game_in: Callable[[str], Game | None] = lambda _zone: None
        self._suspects = Suspects()

    def watch(self, zone: Zone, recording: Callable[[], Path | None] = lambda: None) -> None:
        """Keep its refusals and suspects from now on. ``recording`` gives its present file."""
        people = _Logins(self.server, zone)
        watch = Watch(self._suspects, zone.world, zone.name, login_of=people.name_of)
        zone.add_plugin(RefusalLog(people))
        zone.add_plugin(_Suspecting(watch, recording))

    async def listing(self, topic: Topic, text: str) -> Row:
        return {"rows": self.rows(topic, text)}

    def rows(self, topic: Topic, text: str) -> list[Row]:
        players = self.server.players
        if topic == "players":
            return [{"name": n, "zone": players[n].zone.name} for n in best_matches(players, text)]
        if topic == "suspects":
            return suspect_rows(self._suspects)
        return [self.zone_row(zone) | {"dots": _dots(zone)} for zone in self.server.zones.values()]

    def zone_row(self, zone: Zone) -> Row:
        counts, instance = zone.counts, None
        if charter := self.server.instances.charters.get(zone.name):
            members, closing = sorted(charter.members), charter.closing
            instance = {"opened_by": charter.opened_by, "members": members, "closing": closing}
        return {
            "name": zone.name,
            "chunks": (zone.map.columns, zone.map.rows),
            "players": len(zone.players),
            "actors": int(np.count_nonzero(zone.world.state.actors.rows.live)),
            "asleep": zone.asleep,
            "violations": counts.total() - counts["packets"] - counts["lag"],
            "lag": counts["lag"],
            "instance": instance,
        }

    def open_feed(self) -> Feed:
        return _LiveFeed(self)

    def find_map(self, digest: str) -> GameMap | None:
        maps = (zone.map for zone in self.server.zones.values())
        return next((game_map for game_map in maps if game_map.digest == digest), None)


def _dots(zone: Zone) -> list[tuple[int, int]]:
    """Where some of its players are."""
    actors = zone.world.state.actors
    ids = (actor for actor in itertools.islice(zone.players, _DOTS_MAX) if actor in zone.world)
    return [(int(actors.x_sub[a]) >> SUB_BITS, int(actors.y_sub[a]) >> SUB_BITS) for a in ids]


def _ping(player: Player | None) -> dict[str, str]:
    """Its connection knows this even while it stands still."""
    link = player.link if player else None
    trips_ms = link.round_trips if isinstance(link, Connection) else ()
    return {"Ping": f"{trips_ms[-1]} ms round trip"} if trips_ms else {}


def _properties(zone: Zone, holder: int) -> dict[str, str]:
    return properties_of(zone.board.pacing.properties, holder)


def _logged(zone: Zone) -> list[dict[str, Any]]:
    logs = (plugin for plugin in zone.plugins if isinstance(plugin, RefusalLog))
    return [entry for log in logs for entry in log.entries.values()]


class _LiveFeed(Feed):
    def __init__(self, live: Live) -> None:
        self._live = live
        self._zone: Zone | None = None
        self._tick = self._areas_due_ms = 0

    def answer(self, request: Request) -> dict[str, Any]:
        zones = self._live.server.zones
        zone = zones.get(request.zone) or next(iter(zones.values()), None)
        if zone is None:
            self.close()
            return {"idle": "This server has no zone open."}
        new = {} if zone is self._zone else {"scene": self._enter(zone), "refusals": _logged(zone)}
        if self.witness.would_change_for(request.choice):
            self.witness.choose(self.witness.people.pinned(request.choice))
        frame = self.frame(zone.world)
        if rows := frame["inspected"] and frame["inspected"]["sections"].get("Validator"):
            rows |= _ping(zone.players.get(self.witness.actor))
        return {
            **frame,
            **new,
            **self._of_the_game(zone),
            "about": self._live.zone_row(zone),
            "play": self._live.play,
            "utc_ms": time.time() * 1000,
            "load": [self._load(zone)],
        }

    def _of_the_game(self, zone: Zone) -> dict[str, Any]:
        holders = {"Properties": ZONE}
        if actor := self.witness.actor:
            holders["Properties"] = holder_of(actor, private=False)
            holders["Own properties"] = holder_of(actor, private=True)
        found = {title: _properties(zone, holder) for title, holder in holders.items()}
        parts: dict[str, Any] = {"properties": {t: list(p.items()) for t, p in found.items() if p}}
        if zone.world.now_ms >= self._areas_due_ms:
            self._areas_due_ms = zone.world.now_ms + _AREAS_MS
            parts["areas"] = areas_of(zone.map, self._live.game_in(zone.name))
        return parts

    def _enter(self, zone: Zone) -> dict[str, Any]:
        self.close()
        self.begin(_Logins(self._live.server, zone))
        self._zone, self._plugin = zone, _Watching(self.witness)
        self._tick, self._areas_due_ms = zone.world.tick, zone.world.now_ms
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
