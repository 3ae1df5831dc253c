"""The platformer model in the soak: its crowd and its cheats.

Honest players are the library's ``Platformer``. Some pose as another engine, whose predictions are
a little off. A cheater is the same client with its inputs edited on their way out.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ....client import Frame, Login, Platformer, Session
from ....kernel.intmath import SUB
from ....protocol import messages
from ....sim import Button, Func, Gate, Platform
from ....sim.platformer.platforms import PLATFORMS_MAX
from ....sim.platformer.views import BODY_FIELDS
from ..faults import FaultInjector
from ..network import Route
from ..places import Places, Point, Way
from ..rig import Rig, Script
from .bots import Bot
from .cheats import CHEAT_ROUTE, RUNWAY_CM, WALL_CM
from .honest import DRIFT_MAX
from .library import SessionBot

Edit = Callable[[messages.Input], Sequence[messages.Input]]

_FOREIGN_EVERY = 4


class _Player(Platformer):
    """The library's, with hooks that edit the changes it receives and the inputs it sends."""

    def __init__(self, bot: "PlatformerBot") -> None:
        super().__init__()
        self._bot = bot

    def change(self, change: messages.Change) -> None:
        if (heard := self._bot.edit_change(change)) is not None:
            super().change(heard)

    def advance(self, frame: Frame) -> list[messages.Message]:
        sent: list[messages.Message] = []
        for message in super().advance(frame):
            sent += self._bot.edit(message) if isinstance(message, messages.Input) else [message]
        return sent


class PlatformerBot(SessionBot[Platformer]):
    """Stands until it is steered. Its own clock runs at ``clock_rate``."""

    def __init__(
        self, rig: Rig, name: str, place: Point, route: Route, clock_rate: float = 1
    ) -> None:
        self.edit: Edit = lambda item: [item]
        self.edit_change: Callable[[messages.Change], messages.Change | None] = lambda change: (
            change
        )
        super().__init__(rig, name, place, route, clock_rate)

    def _new_session(self, login: Login) -> Session[Platformer]:
        self.player: Platformer = _Player(self)
        return Session(self.name, self.player, login)

    def run(self, heading_degrees: float, strength: float = 1) -> None:
        heading = math.radians(heading_degrees)
        self.player.steer(strength * math.sin(heading), strength * math.cos(heading))


def _play_at_random(bot: PlatformerBot) -> Script:
    dice = bot.rig.dice
    while not bot.resting:
        if (roll := dice.random()) < 0.5:
            bot.run(dice.uniform(0, 360), dice.choice((1, 1, 1, dice.random(), 0)))
        elif roll < 0.95:
            bot.player.jump()
        else:
            bot.player.act(Func.ATTACK)
        yield 2_000 * dice.uniform(0.1, 1) ** 2


def _platform_changes(bot: PlatformerBot, injector: FaultInjector, number: int) -> Script:
    """What a game does only to platformers: launches, drops, and platforms that come and go."""
    rig, dice = bot.rig, bot.rig.dice
    while True:
        yield dice.expovariate(1 / 15_000)
        if injector.stopped:
            return
        if bot.actor not in rig.world:
            continue
        shown, roll = bot.on_server, dice.random()
        if roll < 0.3:
            across = dice.randint(-900, 900), dice.randint(-900, 900)
            rig.commands.launch(bot.actor, *across, dice.randint(0, 1_500))
            injector.counts["launches"] += 1
        elif rig.world.state.platforms.rows.live[number]:
            rig.commands.remove_platform(number, dice.choice((-1, 0)))
        else:
            route = dice.randint(-900, 900), dice.randint(-900, 900), dice.randint(-300, 300)
            at = shown.x, shown.y, shown.z + dice.randint(30, 300)
            platform = Platform(at=at, size=(2_000, 2_000, 60), route=route, grip_percent=40)
            rig.commands.add_platform(number, platform, dice.choice((-1, 0)))
            rig.commands.place(bot.actor, shown.x, shown.y, at[2] + 400)
            injector.counts["platforms"] += 1


def _platform_removal(rig: Rig, injector: FaultInjector, number: int) -> Script:
    """As soon as faults stop, since nobody comes to rest on a platform that moves."""
    while not injector.stopped:
        yield 1_000
    rig.commands.remove_platform(number)


def _moved(item: messages.Input, dx_sub: float, dy_sub: float, dz_sub: float = 0) -> messages.Input:
    x, y, z = item.x_sub + int(dx_sub), item.y_sub + int(dy_sub), item.z_sub + int(dz_sub)
    return messages.Input(item.beat, item.stick_x, item.stick_y, item.flags, item.ack, x, y, z)


def _from_another_engine(bot: PlatformerBot, item: messages.Input) -> list[messages.Input]:
    off_sub = bot.rig.dice.uniform(-1, 1) * bot.rig.world.rules.platformer.tolerance_cm * SUB / 3.3
    head = item.beat, item.stick_x, item.stick_y, item.flags & ~Button.EXACT, item.ack
    return [_moved(messages.Input(*head, item.x_sub, item.y_sub, item.z_sub), *[off_sub] * 3)]


def _add_bot(rig: Rig, places: Places, name: str) -> PlatformerBot:
    rate = 1 + rig.dice.uniform(-1, 1) * DRIFT_MAX
    bot = PlatformerBot(rig, name, places.draw(rig.dice), Route.draw(rig.dice), rate)
    rig.start(_play_at_random(bot))
    return bot


def add_platformer(rig: Rig, places: Places, injector: FaultInjector, number: int) -> Bot:
    foreign = number % _FOREIGN_EVERY == 1
    bot = _add_bot(rig, places, f"platformer-{'foreign' if foreign else 'exact'}-{number}")
    if foreign:
        bot.edit = functools.partial(_from_another_engine, bot)
    rig.start(injector.faults(bot))
    rig.start(injector.changes(bot))
    platform = 1 + number % (PLATFORMS_MAX - 1)
    rig.start(_platform_changes(bot, injector, platform))
    rig.start(_platform_removal(rig, injector, platform))
    return bot


def add_lagging_platformer(rig: Rig, places: Places, injector: FaultInjector, number: int) -> Bot:
    bot = _add_bot(rig, places, f"laggard-platformer-{number}")
    rig.start(injector.long_stalls(bot))
    return bot


@dataclass(frozen=True)
class PlatformerCheat:
    """A cheat. Both bots run to and fro along a way, and the script has one of them cheat."""

    name: str
    script: Callable[[PlatformerBot, bool], Script]
    at_wall: bool = False

    def enter(self, rig: Rig, places: Places) -> Iterator[tuple[Bot, Bot]]:
        wall = places.through_wall(rig.dice, WALL_CM) if self.at_wall else None
        if way := wall if self.at_wall else places.runway(rig.dice, RUNWAY_CM):
            cheater = PlatformerBot(rig, self.name, way[0], CHEAT_ROUTE)
            neighbour = PlatformerBot(rig, f"no {self.name}", way[0], CHEAT_ROUTE)
            for bot in (cheater, neighbour):
                rig.start(_shuttle(bot, way), after_ms=1_000)
                rig.start(self.script(bot, bot is cheater), after_ms=2_000)
            yield cheater, neighbour


def _shuttle(bot: PlatformerBot, way: Way) -> Script:
    near, far = way
    while True:
        if math.dist(bot.position, far) < 400:
            near, far = far, near
        bot.player.steer_toward(*far)
        yield 200


def _claim_ahead(ahead_cm: float, up_cm: float, bot: PlatformerBot, cheating: bool) -> Script:
    def edit(item: messages.Input) -> list[messages.Input]:
        share = ahead_cm * SUB / 1_000
        return [_moved(item, item.stick_x * share, item.stick_y * share, up_cm * SUB)]

    if cheating:
        bot.edit = edit
    yield 0


def _renumber(rate: float, bot: PlatformerBot, cheating: bool) -> Script:
    """Send more inputs than there have been beats, under beats that have yet to come."""
    sent, first = 0, 0

    def edit(item: messages.Input) -> Iterator[messages.Input]:
        nonlocal sent, first
        first = first or item.beat
        while sent <= (item.beat - first) * rate:
            rest = item.stick_x, item.stick_y, item.flags, item.ack
            yield messages.Input(first + sent, *rest, item.x_sub, item.y_sub, item.z_sub)
            sent += 1

    if cheating:
        bot.edit = lambda item: list(edit(item))
    yield 0


def _repeat(bot: PlatformerBot, cheating: bool) -> Script:
    bot.edit = lambda item: [item] * (1 + cheating)
    yield 0


def _bank_time(bot: PlatformerBot, cheating: bool) -> Script:
    """Hold inputs for the whole window, and send them with those of the future."""
    for _ in range(10):
        bot.stall(bot.rig.world.rules.lag_window_ms - CHEAT_ROUTE.round_trip_ms_max, down=False)
        yield from _renumber(1.5, bot, cheating)
        yield 6_000


def _forget(change: messages.Change, field: str, value: int) -> messages.Change:
    """A change as a client hears it that keeps its own speed or gates."""
    body = list(change.body or ())
    body[BODY_FIELDS.index(field)] = value
    status = {"speed_sub_s": change.speed_sub_s, "gates": change.gates, field: value}
    return messages.Change(change.number, change.cause, change.x, change.y, **status, body=body)


def _ignore_gate(gate: Gate, bot: PlatformerBot, cheating: bool) -> Script:
    if cheating:
        bot.edit_change = lambda change: _forget(change, "gates", 0)
    bot.rig.commands.apply_gate(bot.actor, gate, bot.rig.world.rules.ticks(8_000))
    yield 0


def _ignore_slow(bot: PlatformerBot, cheating: bool) -> Script:
    if cheating:
        bot.edit_change = lambda change: _forget(change, "speed_sub_s", 800 * SUB)
    bot.rig.commands.set_speed(bot.actor, 50)
    yield 0


def _hear_nothing(bot: PlatformerBot, cheating: bool) -> Script:
    """Its inputs never acknowledge a slow, nor the knock-back that follows."""
    if cheating:
        bot.edit_change = lambda _change: None
    bot.rig.commands.set_speed(bot.actor, 30)
    yield 5_000
    bot.rig.commands.knock_back(bot.actor, 300, 300)


PLATFORMER_CHEATS = (
    PlatformerCheat("claims 5% more speed", functools.partial(_claim_ahead, 1.6, 0)),
    PlatformerCheat("claims a teleport", functools.partial(_claim_ahead, 3_000, 0)),
    PlatformerCheat("claims to fly", functools.partial(_claim_ahead, 0, 300)),
    PlatformerCheat("claims to pass a wall", functools.partial(_claim_ahead, 300, 0), at_wall=True),
    *(PlatformerCheat(f"inputs x{rate}", functools.partial(_renumber, rate)) for rate in (1.05, 2)),
    PlatformerCheat("repeats inputs", _repeat),
    PlatformerCheat("banks time", _bank_time),
    *(
        PlatformerCheat(f"ignores {g.name.lower()}", functools.partial(_ignore_gate, g))
        for g in Gate
    ),
    PlatformerCheat("ignores slow", _ignore_slow),
    PlatformerCheat("hears no change", _hear_nothing),
)
