"""Fault injection: faults of the network and the machines, and the game's changes to players.

Each fault stays within the lag window, which bounds the round trip, unless it says otherwise.
"""

import collections
import math
from collections.abc import Callable, Sequence

from ...sim import GAITS, Gate, Kind, Spawn
from .places import Places
from .players.bots import Bot, ModelBot
from .rig import Rig, Script

_FAULT_EVERY_MS = 12_000
_CHANGE_EVERY_MS = 9_000
_HITCH_EVERY_MS = 90_000
_STONE_LIFE_MS = 20_000
_OVERLAP_SHARE = 0.35
"""How often a change is followed by another while it is still in flight."""


class FaultInjector:
    """Makes scripts, and counts what they did. They all end once ``stopped`` is set."""

    def __init__(self, rig: Rig, places: Places) -> None:
        self.stopped = False
        self.counts: collections.Counter[str] = collections.Counter()
        self._rig, self._places, self._dice = rig, places, rig.dice

    def _pause_ms(self, mean_ms: float) -> float:
        return self._dice.expovariate(1 / mean_ms)

    def _next_tick(self) -> Script:
        tick = self._rig.world.tick
        while self._rig.world.tick == tick:
            yield 1

    def start_shared_faults(self, bots: Sequence[Bot], stones: int) -> None:
        """Start what affects everyone: server stalls, and up to this many stones at a time."""
        self._rig.start(self.hitches())
        for row in range(stones):
            self._rig.start(self.stones(row, bots))

    def hitches(self) -> Script:
        yield self._pause_ms(_HITCH_EVERY_MS / 3)
        while not self.stopped:
            duration_ms = self._dice.choice((100, 300, 1_000, 3_000, 5_000))
            self._rig.stall_server(duration_ms, catch_up=self._dice.random() < 0.5)
            self.counts["server hitches"] += 1
            yield duration_ms + self._pause_ms(_HITCH_EVERY_MS)

    def stones(self, row: int, bots: Sequence[Bot]) -> Script:
        """One stone after another, each by some player or right on top of it."""
        rig, stones = self._rig, self._rig.crowd.stones
        yield self._pause_ms(_STONE_LIFE_MS)
        while not self.stopped:
            x, y = (at + self._dice.gauss(0, 300) for at in self._dice.choice(bots).position)
            actor, radius_cm = rig.world.new_id(), self._dice.choice((60, 150, 400))
            rig.commands.spawn(actor, x, y, Spawn(kind=Kind.STONE, radius_cm=radius_cm))
            yield from self._next_tick()
            if actor not in rig.world:  # there was no free spot
                continue
            stone = rig.world.actor(actor)
            stones.x[row], stones.y[row] = stone.x + 0.5, stone.y + 0.5
            stones.radius_cm[row] = radius_cm
            for bot in bots:
                bot.learn_of_stone(row)
            self.counts["stones"] += 1
            yield self._dice.uniform(0, 2 * _STONE_LIFE_MS)
            rig.commands.remove(actor)
            yield from self._next_tick()
            stones.radius_cm[row] = 0

    def faults(self, bot: Bot, *, reconnects: bool = True) -> Script:
        """One fault at a time, so that together they stay within the window too."""
        faults: list[Callable[[Bot], Script]] = [*[self._stall] * 24, *[self._freeze] * 4]
        faults += [self._set_clock, *[self._reconnect, self._go_half_open] * reconnects]
        while True:
            yield bot.route.round_trip_ms_max + self._pause_ms(_FAULT_EVERY_MS)
            if self.stopped:
                return
            if bot.playing:
                yield from self._dice.choice(faults)(bot)

    def _stall(self, bot: Bot) -> Script:
        longest_ms = max(0, self._rig.world.rules.lag_window_ms - bot.route.round_trip_ms_max)
        duration_ms = self._dice.choice((longest_ms, self._dice.randint(0, longest_ms)))
        up, down = self._dice.choice(((True, True), (True, False), (False, True)))
        bot.stall(duration_ms, up=up, down=down)
        self.counts["stalls"] += 1
        yield duration_ms

    def _freeze(self, bot: Bot) -> Script:
        duration_ms = self._dice.choice((100, 500, 2_000, 8_000))
        bot.freeze(duration_ms, loses_time=self._dice.random() < 0.5)
        self.counts["frozen clients"] += 1
        yield duration_ms

    def _set_clock(self, bot: Bot) -> Script:
        """Some clients set their clocks now and then. The others drift for as long as they play."""
        if isinstance(bot, ModelBot) and bot.profile.clock_offset_ms == 0:
            bot.set_clock(self._dice.randint(-bot.route.down_ms, bot.route.up_ms))
            self.counts["clocks set"] += 1
        yield 0

    def _reconnect(self, bot: Bot) -> Script:
        bot.hang_up()
        self.counts["reconnects"] += 1
        # Its own close must not overtake the new login and be taken for a second player.
        yield self._dice.choice((0, 100, 3_000))
        bot.connect()

    def _go_half_open(self, bot: Bot) -> Script:
        """Both streams die unnoticed. The old socket is closed late, or left to time out."""
        old = bot.socket
        old.up.dead = old.down.dead = True
        self.counts["half-open sockets"] += 1
        yield self._dice.choice((1_000, 1_000, 4_000, 4_000, 10_000, 50_000 * (not self.stopped)))
        bot.connect()
        yield 2 * bot.route.round_trip_ms_max + self._dice.randint(100, 2_000)
        old.connection.drop("closed")

    def long_stalls(self, bot: Bot) -> Script:
        """Stalls beyond the window, which may cost one resync each and never a violation."""
        window_ms = self._rig.world.rules.lag_window_ms
        while True:
            yield 10_000 + self._pause_ms(30_000)
            if self.stopped:
                return
            duration_ms = window_ms + self._dice.choice((500, 2_000, 8_000, 28_000))
            bot.stall(duration_ms, down=self._dice.random() < 0.5)
            self.counts["stalls beyond the window"] += 1
            yield duration_ms

    def changes(self, bot: Bot, *, rider: bool = False, homebound: bool = False) -> Script:
        """The game's changes. A rider is mostly mounted; a homebound player is not teleported."""
        changes = [self._set_speed] * 5 + [self._gate] * 4 + [self._knock_back] * 3
        changes += [self._grant_leap] + [self._teleport] * (0 if homebound else 2)
        while not self.stopped:
            if bot.actor and self._dice.random() < 0.12:
                self._set_gait(bot, mounted=self._dice.random() < (0.9 if rider else 0.05))
            elif bot.actor:
                self._dice.choice(changes)(bot)
            overlaps = self._dice.random() < _OVERLAP_SHARE
            yield self._pause_ms(300 if overlaps else _CHANGE_EVERY_MS)

    def _set_speed(self, bot: Bot) -> None:
        percent = self._dice.choice((30, 50, 70, 100, 100, 100, 100, 130, 160, 200))
        self._rig.commands.set_speed(bot.actor, percent)
        self.counts["speed changes"] += 1

    def _set_gait(self, bot: Bot, *, mounted: bool) -> None:
        walking = self._dice.random() < 0.1
        self._rig.commands.set_gait(bot.actor, GAITS["rider" if mounted else "warrior"])
        self._rig.commands.set_walking(bot.actor, walking)
        bot.mount(mounted=mounted, walking=walking)
        self.counts["mounts and dismounts"] += 1

    def _gate(self, bot: Bot) -> None:
        ticks = self._rig.world.rules.ticks(self._dice.choice((40, 200, 600, 1_000, 2_000, 4_000)))
        self._rig.commands.apply_gate(bot.actor, self._dice.choice(list(Gate)), ticks)
        self.counts["gates"] += 1

    def _knock_back(self, bot: Bot) -> None:
        heading, reach_cm = (
            self._dice.uniform(0, math.tau),
            self._dice.choice((50, 200, 400, 1_000)),
        )
        ticks = self._rig.world.rules.ticks(self._dice.choice((0, 300, 1_000)))
        push = reach_cm * math.sin(heading), reach_cm * math.cos(heading)
        self._rig.commands.knock_back(bot.actor, *push, ticks)
        self.counts["knock-backs"] += 1

    def _teleport(self, bot: Bot) -> None:
        x, y = self._places.draw(self._dice)
        if self._dice.random() < 0.3 and bot.actor in self._rig.world:
            shown = bot.on_server  # a short one is the hardest to tell from a walk
            x, y = (at + self._dice.randint(-1_000, 1_000) for at in (shown.x, shown.y))
        self._rig.commands.teleport(bot.actor, x, y)
        self.counts["teleports"] += 1

    def _grant_leap(self, bot: Bot) -> None:
        """A jump skill: the game grants the distance, and then tells the client to jump."""
        player = self._rig.server.players[bot.name]
        if (
            isinstance(bot, ModelBot)
            and player.link is not None
            and bot.get("frame_at_ms") < self._rig.now_ms + 40
        ):
            self._rig.commands.grant(bot.actor, 800, 500)
            player.link.send_game_message("leap", 800)
            self.counts["jump skills"] += 1
