"""How far the server has an honest player from where its client is, which no refusal shows.

A stun or a push places a client by the server's position, and so pulls it back by whatever that
was out. Observers are shown the same position. Only model clients are measured.
"""

import math
from collections.abc import Sequence

from ....server import Plugin, Zone
from ....sim import Cause, Changed, Tick
from ....sim.codes import CHANGE_NUMBERS, CommandKind, EventKind
from ....sim.state import to_cm
from ..findings import Spread
from ..players.bots import Bot, ModelBot
from ..rig import Rig, Script

SAMPLE_EVERY_MS = 1_000
Spot = tuple[float, float]


class Deviations(Plugin):
    """Measures some players of a rig from now on."""

    def __init__(self, rig: Rig, bots: Sequence[Bot]) -> None:
        self.placements = Spread()
        """From each stop, push and correction to where its client should have been put."""
        self.sightings = Spread()
        """From a player's position to its client's, once a second."""
        self._rig = rig
        self._bots = {bot.name: bot for bot in bots if isinstance(bot, ModelBot)}
        self._latest: dict[str, Changed] = {}
        """Each player's latest placement, until its client has taken it."""
        self._before_sub = self._positions_sub()
        rig.zone.add_plugin(self)
        rig.start(self._watch(), SAMPLE_EVERY_MS)

    def _positions_sub(self) -> tuple[list[int], list[int]]:
        actors = self._rig.world.state.actors
        return actors.x_sub.tolist(), actors.y_sub.tolist()

    def _in_flight(self, bot: ModelBot) -> Changed | None:
        placement = self._latest.get(bot.name)
        if bot.get("slide_left_ms"):
            return placement
        if placement and (bot.get("ack") - placement.number) % CHANGE_NUMBERS < CHANGE_NUMBERS / 2:
            del self._latest[bot.name]
            return None
        return placement

    def _watch(self) -> Script:
        """A client that has yet to take a placement is not where it should be, so is left out."""
        while True:
            xs, ys = self._positions_sub()
            for bot in self._bots.values():
                actor = bot.actor
                if _is_connected(bot) and not self._in_flight(bot) and actor in self._rig.world:
                    shown = to_cm(xs[actor]) + 0.5, to_cm(ys[actor]) + 0.5
                    self.sightings.add(math.dist(shown, bot.position))
            yield SAMPLE_EVERY_MS

    def before_tick(self, zone: Zone) -> None:
        if len(zone.commands):
            self._before_sub = self._positions_sub()

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        for event in tick.events_of(EventKind.CHANGED):
            assert isinstance(event, Changed)
            bot = self._bots.get(zone.world.name(event.actor)) if event.places else None
            if bot is None or (event.cause == Cause.STOP and not bot.get("takes_stops")):
                continue
            if event.cause not in (Cause.JOIN, Cause.TELEPORT) and _is_connected(bot):
                due = self._due(bot, event, tick)
                self.placements.add(math.dist(due, (event.x + 0.5, event.y + 0.5)))
            self._latest[bot.name] = event

    def _due(self, bot: ModelBot, placement: Changed, tick: Tick) -> Spot:
        """Where the client is, or is about to be put, and as much of a push as walls allowed."""
        earlier, actor = self._in_flight(bot), placement.actor
        x, y = (earlier.x + 0.5, earlier.y + 0.5) if earlier else bot.position
        if placement.cause != Cause.PUSH:
            return x, y
        start = complex(*(to_cm(values[actor]) for values in self._before_sub))
        if earlier in tick.events:
            start = complex(x, y)
        moved = complex(placement.x, placement.y) - start
        rows = tick.commands
        rows = rows[(rows[:, 0] == CommandKind.KNOCK_BACK) & (rows[:, 1] == actor)]
        pushes = [complex(dx, dy) for dx, dy in rows[:, 3:5].tolist() if dx or dy]
        parts = (push * min(max((moved / push).real, 0), 1) for push in pushes)
        part = min(parts, key=lambda part: abs(part - moved), default=0j)
        return x + part.real, y + part.imag


def _is_connected(bot: ModelBot) -> bool:
    return bot.playing and not bot.socket.up.dead
