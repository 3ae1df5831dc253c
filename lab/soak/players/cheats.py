"""The cheats. Each script plays one, or with ``cheating`` off the honest play most like it."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from ....protocol import messages
from ....sim import Func, Gate
from ..network import Route
from ..places import Places, Way
from ..rig import Rig, Script
from .bots import Bot, Manner, ModelBot, Profile
from .model_client.state import Habit

TRIAL_MS = 150_000
"""How long each cheat is given."""
SLIGHT_SPEED = "speed x1.05 classic"
"""The cheat that the validator seldom flags, and that the long-span statistics must name."""
RUNWAY_CM = 12_000
WALL_CM = 1_400
_RUN_CM_S = 450
CHEAT_ROUTE = Route(40, 40, 5)


class AnyCheat(Protocol):
    """A cheat of any movement model."""

    def enter(self, rig: Rig, places: Places) -> Iterator[tuple[Bot, Bot]]:
        """Add each cheating bot and its honest neighbour, and start their scripts."""


def _runway(rig: Rig, places: Places) -> Way | None:
    return places.wide_runway(rig.dice, RUNWAY_CM)


def _wall(rig: Rig, places: Places) -> Way | None:
    return places.through_wall(rig.dice, WALL_CM)


def _gap(rig: Rig, places: Places) -> Way | None:
    return places.diagonal_gap(rig.dice)


@dataclass(frozen=True)
class Cheat:
    """It is tried with classic packets and with exact ones, on a way that the map may not have."""

    name: str
    script: Callable[[ModelBot, Way, bool], Script]
    find_way: Callable[[Rig, Places], Way | None] = _runway
    needs_acks: bool = False

    def enter(self, rig: Rig, places: Places) -> Iterator[tuple[ModelBot, ModelBot]]:
        way = self.find_way(rig, places)
        for exact in (False, True) if way else ():
            assert way is not None
            manner = Manner.ACKS if self.needs_acks else rig.dice.choice(list(Manner))
            profile = Profile(manner=manner, exact=exact, route=CHEAT_ROUTE)
            name = f"{self.name} {'exact' if exact else 'classic'}"
            pair = (
                ModelBot(rig, name, way[0], profile),
                ModelBot(rig, f"no {name}", way[0], profile),
            )
            for bot in pair:
                rig.start(self.script(bot, way, bot is pair[0]), after_ms=1_000)
            yield pair


def _heading_degrees(way: Way) -> float:
    return math.degrees(math.atan2(way[1][0] - way[0][0], way[1][1] - way[0][1]))


def _face(bot: ModelBot, way: Way) -> None:
    bot.set(heading=math.radians(_heading_degrees(way)))


def _speed(factor: float, bot: ModelBot, way: Way, cheating: bool) -> Script:
    bot.set(camera=math.radians(_heading_degrees(way)), habit=Habit.TIRELESS)
    bot.set(extra_speed=(factor - 1) * cheating)
    yield 0


def _fast_clock(rate: float, bot: ModelBot, way: Way, cheating: bool) -> Script:
    bot.set(clock_rate=rate if cheating else 1.0002)
    yield from _speed(1, bot, way, cheating)


def _hops(bot: ModelBot, way: Way, cheating: bool) -> Script:
    """Many WAITs, each a short way from the last."""
    _face(bot, way)
    for _ in range(60):
        bot.leap(180 if cheating else _RUN_CM_S * 0.12)
        yield 120


def _jump(bot: ModelBot, way: Way, cheating: bool) -> Script:
    """The neighbour's jump is a skill, whose distance the game has granted."""
    _face(bot, way)
    if not cheating:
        bot.rig.commands.grant(bot.actor, 3_000)
    yield 200
    bot.leap(3_000)


def _banked_dash(bot: ModelBot, way: Way, cheating: bool) -> Script:
    yield TRIAL_MS - 20_000
    bot.set(extra_speed=5 * cheating)
    bot.click(*way[1])


def _back_dated_burst(bot: ModelBot, way: Way, cheating: bool) -> Script:
    """Hold the clock back, then spend ever more of the lost time at once, for the worst gain."""
    bot.leap(0)
    for burst_ms in range(1_500, 7_500, 350):
        if bot.corrections and bot.profile.exact:
            return
        if cheating:
            bot.freeze(burst_ms, loses_time=True)
        yield burst_ms + 100
        bot.click(*max(way, key=lambda end: math.dist(end, bot.position)))
        if cheating:
            bot.set(frame_at_ms=bot.get("frame_at_ms") - burst_ms)
        else:
            bot.stall(bot.rig.world.rules.lag_window_ms - CHEAT_ROUTE.round_trip_ms_max)
        yield 2_000
        bot.let_go()
        yield 500


def _ghost(bot: ModelBot, way: Way, cheating: bool) -> Script:
    bot.set(ghost=cheating)
    bot.click(*way[1])
    yield 0


def _silent_ghost(bot: ModelBot, way: Way, cheating: bool) -> Script:
    """Through a wall and on, with MOVEs alone."""
    bot.set(ghost=cheating, withholds_waits=cheating)
    bot.run(_heading_degrees(way))
    yield 8_000
    bot.let_go()


def _silent_speed(bot: ModelBot, way: Way, cheating: bool) -> Script:
    bot.set(withholds_waits=cheating)
    yield from _speed(1.5, bot, way, cheating)


def _ignore_gate(gate: Gate, bot: ModelBot, way: Way, cheating: bool) -> Script:
    bot.set(ignored_gates=cheating << gate)
    bot.run(_heading_degrees(way))
    yield 1_000
    bot.rig.commands.apply_gate(bot.actor, gate, bot.rig.world.rules.ticks(8_000))
    yield 10_000
    bot.let_go()


def _ignore_slow(bot: ModelBot, way: Way, cheating: bool) -> Script:
    bot.set(ignores_slows=cheating)
    bot.run(_heading_degrees(way))
    yield 1_000
    bot.rig.commands.set_speed(bot.actor, 50)
    yield 20_000
    bot.let_go()


def _withhold_acks(bot: ModelBot, way: Way, cheating: bool) -> Script:
    """The neighbour's acknowledgement is as late as the window lets it be."""
    bot.set(withholds_acks=cheating)
    yield 0
    if not cheating:
        bot.stall(1_000 + bot.rig.world.rules.lag_window_ms - 200, up=False)
    yield from _ignore_slow(bot, way, cheating)


def _ignore_knock_backs(bot: ModelBot, way: Way, cheating: bool) -> Script:
    bot.set(ignores_pushes=cheating)
    bot.run(_heading_degrees(way))
    heading = math.radians(_heading_degrees(way))
    yield 4_000
    for _ in range(4):
        bot.rig.commands.knock_back(
            bot.actor, -1_000 * math.sin(heading), -1_000 * math.cos(heading)
        )
        yield 4_000
    bot.let_go()


def _lag_switch(bot: ModelBot, way: Way, cheating: bool) -> Script:
    """Hold the upstream, run fast meanwhile, and let the packets arrive together."""
    yield from _speed(1, bot, way, cheating)
    for _ in range(20):
        bot.stall(1_800, down=False)
        bot.set(extra_speed=cheating)
        yield 1_800
        bot.set(extra_speed=0)
        yield 1_000


def _shed_gate(bot: ModelBot, way: Way, cheating: bool) -> Script:
    bot.set(ignored_gates=cheating << Gate.SLEEP)
    bot.rig.commands.apply_gate(bot.actor, Gate.SLEEP, bot.rig.world.rules.ticks(15_000))
    for away_ms in (0, 1_000):
        yield 500
        bot.hang_up()
        yield away_ms
        bot.connect()
        yield 500
        bot.run(_heading_degrees(way))
        yield 5_000
    bot.let_go()


def _rejoin(bot: ModelBot) -> Script:
    bot.hang_up()
    yield 200
    bot.connect()
    while not bot.playing:
        yield 0


def _renew_allowance(bot: ModelBot, way: Way, cheating: bool) -> Script:
    """Spend what a new player starts with, and come back for more."""
    _face(bot, way)
    for _ in range(12):
        bot.leap((180 if bot.profile.exact else 1_100) if cheating else 50)
        yield 120
        yield from _rejoin(bot)


def _renew_by_offers(bot: ModelBot, way: Way, cheating: bool) -> Script:
    """Between two visits, come as the other kind of client, whose allowance is another."""
    own = bot.profile
    _face(bot, way)
    for _ in range(12):
        bot.leap((350 if own.exact else 1_100) if cheating else 50)
        yield 120
        for profile in (replace(own, exact=not own.exact), own):
            bot.profile = profile
            yield from _rejoin(bot)


def _spam_attacks(bot: ModelBot, way: Way, cheating: bool) -> Script:
    _face(bot, way)
    for _ in range(30):
        bot.strike(200 if cheating else 600, 250)
        yield 240 if cheating else 640


def _costly_claims(bot: ModelBot, way: Way, cheating: bool) -> Script:
    """Name a point behind a wall on every tick, so that each packet asks for the longest search."""
    if not cheating:
        bot.set(habit=Habit.HUGGER)
        return
    x, y = ((3 * near + far) // 4 for near, far in zip(*way, strict=True))
    for _ in range(500):
        stamp_ms = int(bot.get("game_ms") + bot.get("stamp_offset_ms")) % 2**32
        bot.send(messages.Move(Func.WAIT, 0, 0, x, y, stamp_ms, int(bot.get("ack"))))
        yield 0


CHEATS = (
    *(Cheat(f"speed x{factor}", functools.partial(_speed, factor)) for factor in (1.05, 1.2, 2, 5)),
    *(Cheat(f"clock x{rate}", functools.partial(_fast_clock, rate)) for rate in (1.05, 1.1, 2)),
    Cheat("hops", _hops),
    Cheat("jump", _jump),
    Cheat("banked idle time", _banked_dash),
    Cheat("back-dated burst", _back_dated_burst),
    Cheat("wall", _ghost, _wall),
    Cheat("wall without WAIT", _silent_ghost, _wall),
    Cheat("diagonal gap", _ghost, _gap),
    Cheat("speed without WAIT", _silent_speed),
    *(Cheat(f"ignores {g.name.lower()}", functools.partial(_ignore_gate, g)) for g in Gate),
    Cheat("ignores slow", _ignore_slow),
    Cheat("ignores knock-backs", _ignore_knock_backs),
    Cheat("withholds acks", _withhold_acks, needs_acks=True),
    Cheat("lag switch", _lag_switch),
    Cheat("sheds gate", _shed_gate),
    Cheat("renews allowance", _renew_allowance),
    Cheat("renews by offers", _renew_by_offers),
    Cheat("attack spam", _spam_attacks),
    Cheat("costly claims", _costly_claims, _wall, needs_acks=True),
)
