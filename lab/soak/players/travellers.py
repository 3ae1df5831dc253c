"""Transitions in the soak: players who log out, log in twice, warp and change model at random.

Their server has two zones on one map, keeps characters in their stored form, and is now and then
restarted or killed. A game slows, gates and launches them meanwhile. The honest ones play on the
client library. The cheater reads the server's own state, and spends all that it may at once.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from ....client import Login, Platformer, Session, Walker
from ....kernel.intmath import SUB
from ....protocol import encode, messages
from ....protocol.stamps import STAMPS
from ....server import Player, Plugin, Server, Zone
from ....server.storage.characters import Character, MemoryStore
from ....sim import Func, Gait, Gate, Model, Motion, Tick, World
from ....sim.platformer.settings import STICK_FULL
from ....sim.platformer.timing import beat_at
from ..faults import FaultInjector
from ..network import Route
from ..places import Places, Point, Way
from ..rig import Rig, Script, Socket
from .bots import Bot
from .cheats import CHEAT_ROUTE, RUNWAY_CM
from .library import SessionBot

_ZONES = ("main", "other")
_OTHER_CLOCK_MS = 12_345
_RESTARTS_APART_MS = 10_000
_TURN_CM = 2_500
"""A traveller turns this far from the end of its way, which no burst can then overshoot."""
_OVERCLAIM_CM = 40


class _StoredForm(MemoryStore):
    def save(self, character: Character) -> None:
        super().save(msgspec.json.decode(msgspec.json.encode(character), type=Character))


class _Relay(Plugin):
    """Shows each tick to a plug-in that outlives the zone."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin

    def joined(self, player: Player) -> None:
        self._plugin.joined(player)

    def before_tick(self, zone: Zone) -> None:
        self._plugin.before_tick(zone)

    def after_tick(self, zone: Zone, tick: Tick) -> None:
        self._plugin.after_tick(zone, tick)


class TravelRig(Rig):
    """``server``, ``zone`` and ``commands`` are replaced at each restart. The worlds are kept."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._watchers: list[Plugin] = []
        super().__init__(*arguments, **options)
        self.server.characters = _StoredForm()
        other = World(self.map, self.world.rules)
        other.step(now_ms=_OTHER_CLOCK_MS)
        self.server.add_zone(_ZONES[1], other).add_plugin(_Relay(self.monitor))
        self._started_ms = self.now_ms

    def watch(self, plugin: Plugin) -> None:
        plugin.attached(self.zone)
        self._watchers.append(plugin)
        self.zone.add_plugin(_Relay(plugin))

    def restart(self) -> None:
        """Go on in a new server from what the old one leaves: snapshots, saved parts, the store.

        The old one crashes and stops cleanly by turns.
        """
        if self.now_ms < self._started_ms + _RESTARTS_APART_MS:
            return
        crash = self.counts["crashes"] == self.counts["restarts"]
        self.counts["crashes" if crash else "restarts"] += 1
        old, zones, self._started_ms = self.server, list(self.server.zones.values()), self.now_ms
        if not crash:
            old.close()
        saved = [(zone, zone.world.snapshot(), zone.saved_parts["players"]()) for zone in zones]
        for connection in list(old.connections):
            connection.drop("closed")
        server = self.server = Server(old.settings, clock=old.clock)
        server.identify, server.characters = old.identify, old.characters
        for before, snapshot, players in saved:
            before.world.restore(snapshot)
            zone = server.add_zone(before.name, before.world)
            zone.counts = before.counts
            server.adopt_players(zone, players)
            for plugin in self._watchers if zone.name == _ZONES[0] else [self.monitor]:
                zone.add_plugin(_Relay(plugin))
        self.zone = server.zones[_ZONES[0]]
        self.commands = self.zone.commands


class _Course:
    """To and fro along a way."""

    def __init__(self, way: Way) -> None:
        self.way = way
        self._near, self._far = way
        self._turn_cm = min(_TURN_CM, math.dist(*way) / 4)

    def aim(self, position: tuple[float, float]) -> Point:
        if math.dist(position, self._far) < self._turn_cm:
            self._near, self._far = self._far, self._near
        return self._far


def _in_world(bot: Bot) -> Player | None:
    player = bot.rig.server.players.get(bot.name)
    return player if player and player.actor in player.zone.world else None


class Traveller(SessionBot[Any]):
    """An honest player, who may have another kind of client at each login."""

    def __init__(self, rig: Rig, name: str, way: Way, route: Route) -> None:
        self.course = _Course(way)
        super().__init__(rig, name, way[0], route, 1)
        rig.start(self._shuttle())

    def _new_session(self, login: Login) -> Session[Any]:
        dice = self.rig.dice
        if dice.random() < 0.5:
            return Session(self.name, Platformer(ask=dice.random() < 0.8), login)
        login = Login(place=login.place, ground=login.ground, acks=dice.random() < 0.7)
        return Session(self.name, Walker(exact=dice.random() < 0.5), login)

    def _head_for(self, x: float, y: float) -> None:
        player = self.session.player
        if isinstance(player, Platformer) and player.model == Model.PLATFORMER:
            player.steer_toward(x, y)
        else:
            getattr(player, "walker", player).click(x, y)

    def run(self, heading_degrees: float) -> None:
        (x, y), heading = self.position, math.radians(heading_degrees)
        self._head_for(x + 500 * math.sin(heading), y + 500 * math.cos(heading))

    def _shuttle(self) -> Script:
        while not self.resting:
            if self.playing:
                self._head_for(*self.course.aim(self.position))
            yield 200


class Smuggler(Bot):
    """Takes every centimetre as soon as it can, or holds its inputs back to hang in the air."""

    resting = False

    def __init__(self, rig: Rig, name: str, way: Way, pilot_share: float) -> None:
        super().__init__(rig, name, Route())
        self._pilot_share = pilot_share
        self.course = _Course(way)
        self.connect(way[0])
        rig.start(self._spend())

    @property
    def position(self) -> tuple[float, float]:
        player = _in_world(self)
        view = player and player.zone.world.actor(player.actor)
        return (view.x, view.y) if view else self.course.way[0]

    @property
    def playing(self) -> bool:
        return self.socket.connection.player is not None and _in_world(self) is not None

    def connect(self, place: Point | None = None) -> None:
        dice, offers = self.rig.dice, [messages.OFFER_ACKS]
        if dice.random() < self._pilot_share:
            offers += [messages.OFFER_PLATFORMER, messages.OFFER_WANTS_PLATFORMER]
        offers += [messages.OFFER_EXACT] * (dice.random() < 0.3)
        self._hears_changes, self._ack = dice.random() < 0.5, -1
        self.socket = Socket(self.rig, self.route, lambda _data: None)
        self._send(messages.Hello(messages.PROTOCOL_VERSION, offers))
        self._send(messages.Join(self.name, "", place))

    def freeze(self, duration_ms: int, *, loses_time: bool) -> None:
        self.stall(duration_ms)

    def run(self, heading_degrees: float) -> None:
        self.resting = False

    def rest(self) -> None:
        self.resting = True

    def _send(self, message: messages.Message) -> None:
        self.socket.up.write(self.rig.now_ms, encode(message))

    def _spend(self) -> Script:
        while True:
            if self.playing and not self.resting and (player := _in_world(self)):
                view = player.zone.world.actor(player.actor)
                assert view.track
                if self._hears_changes or self._ack < 0 or view.body is None:
                    self._ack = view.track.change_number
                if view.body is None:
                    self._claim(player, (view.track.x, view.track.y), view.track.credit_cm)
                elif view.z < (self.rig.map.height(view.x, view.y) or 0) + 100:
                    self._run_beats(player, (view.x, view.y), view.body.beat)
            yield 1

    def _way_ahead(self, at: Point) -> tuple[float, float, float]:
        """A unit vector, and how far it can be followed."""
        aim = self.course.aim(at)
        left_cm = max(1, math.dist(at, aim))
        return (aim[0] - at[0]) / left_cm, (aim[1] - at[1]) / left_cm, left_cm

    def _claim(self, player: Player, track: Point, credit_cm: float) -> None:
        dx, dy, left_cm = self._way_ahead(track)
        granted_cm = int(player.zone.world.state.tracks.grant_sub[player.actor]) / SUB
        reach_cm = min(left_cm, credit_cm + granted_cm + _OVERCLAIM_CM)
        x, y = round(track[0] + dx * reach_cm), round(track[1] + dy * reach_cm)
        stamp_ms = (self.rig.now_ms + player.zone.offset_ms) % STAMPS
        self._send(messages.Move(Func.WAIT, 0, 0, x, y, stamp_ms, self._ack))

    def _run_beats(self, player: Player, at: Point, last_beat: int) -> None:
        state, (dx, dy, _) = player.zone.world.state, self._way_ahead(at)
        now = beat_at(state, self.rig.now_ms + player.zone.offset_ms)
        stick = int(dx * STICK_FULL), int(dy * STICK_FULL)
        for beat in range(last_beat + 1, now + state.mover.tuning.lead_ticks + 1):
            self._send(messages.Input(beat, *stick, 0, self._ack, 0, 0, 0))


AnyTraveller = Traveller | Smuggler


def _log_out(bot: AnyTraveller, player: Player) -> Script:
    bot.hang_up()
    yield bot.rig.dice.choice((0, 80, 160, 300, 1_500))
    bot.connect()


def _log_in_twice(bot: AnyTraveller, player: Player) -> Script:
    bot.connect()
    yield 0


def _warp(bot: AnyTraveller, player: Player) -> Script:
    bot.rig.server.warp(player, bot.rig.dice.choice(_ZONES), bot.rig.dice.choice(bot.course.way))
    yield 0


def _change_model(bot: AnyTraveller, player: Player) -> Script:
    player.zone.commands.set_model(player.actor, bot.rig.dice.choice(list(Model)))
    yield 0


def _restart(bot: AnyTraveller, player: Player) -> Script:
    assert isinstance(bot.rig, TravelRig)
    bot.rig.restart()
    yield 0


_TRANSITIONS: dict[str, tuple[Callable[[AnyTraveller, Player], Script], int]] = {
    "logouts": (_log_out, 10),
    "second logins": (_log_in_twice, 10),
    "warps": (_warp, 3),
    "changes of model": (_change_model, 2),
    "": (_restart, 1),  # the rig counts those that it carries out
}


def _travel(bot: AnyTraveller, pauses_ms: Sequence[int]) -> Script:
    """One random transition after another. At rest it stays logged in, in the main zone."""
    rig, weights = bot.rig, [weight for _, weight in _TRANSITIONS.values()]
    while True:
        yield rig.dice.choice(pauses_ms)
        if bot.socket.connection.closed:
            bot.connect()
        elif not bot.playing or (player := _in_world(bot)) is None:
            continue
        elif not bot.resting:
            (name,) = rig.dice.choices(list(_TRANSITIONS), weights)
            rig.counts.update([name] if name else [])
            yield from _TRANSITIONS[name][0](bot, player)
        elif player.zone is not rig.zone:
            rig.server.warp(player, rig.zone.name, bot.course.way[0])


def _give_order(player: Player, rig: Rig, *, changes_speed: bool) -> None:
    commands, actor, dice = player.zone.commands, player.actor, rig.dice
    gate = dice.choice([gate for gate in Gate if gate != Gate.DEAD])
    gait = Gait(Motion(dice.choice((100, 300, 600))), Motion(50))
    orders: list[Callable[[], None]] = [
        functools.partial(commands.apply_gate, actor, gate, dice.randint(1, 100)),
        functools.partial(commands.launch, actor, 0, 0, 1_500),
        functools.partial(commands.set_race, actor, dice.randrange(8)),
        functools.partial(commands.grant, actor, 500),
    ]
    if changes_speed:
        orders += [
            functools.partial(commands.set_speed, actor, dice.choice((30, 70, 100, 100))),
            functools.partial(commands.set_gait, actor, gait),
        ]
    dice.choice(orders)()


def _be_ordered(bot: AnyTraveller, *, changes_speed: bool) -> Script:
    while not bot.resting:
        if player := _in_world(bot):
            _give_order(player, bot.rig, changes_speed=changes_speed)
        yield bot.rig.dice.expovariate(1 / 5_000)


def add_traveller(rig: Rig, places: Places, injector: FaultInjector, number: int) -> Bot:
    way = places.wide_runway(rig.dice, RUNWAY_CM)
    bot = Traveller(rig, f"traveller-{number}", way, Route.draw(rig.dice))
    rig.start(_travel(bot, (200, 1_000, 3_000)))
    rig.start(_be_ordered(bot, changes_speed=True))
    rig.start(injector.faults(bot, reconnects=False))
    return bot


@dataclass(frozen=True)
class TravelCheat:
    """Both bots go through random transitions, at the same pace."""

    name: str
    pauses_ms: tuple[int, ...]
    changes_speed: bool = False
    pilot_share: float = 0.6
    """Of the cheater's logins, those with a platformer's client. Any other ends a flight."""

    def enter(self, rig: Rig, places: Places) -> Iterator[tuple[Bot, Bot]]:
        way = places.wide_runway(rig.dice, RUNWAY_CM)
        cheater = Smuggler(rig, self.name, way, self.pilot_share)
        pair = cheater, Traveller(rig, f"no {self.name}", way, CHEAT_ROUTE)
        for bot in pair:
            rig.start(_travel(bot, self.pauses_ms), after_ms=1_000)
            rig.start(_be_ordered(bot, changes_speed=self.changes_speed), after_ms=1_000)
        yield pair


TRAVEL_CHEATS = (
    TravelCheat("transitions", (40, 400, 2_000)),
    TravelCheat("slow transitions", (40, 40, 6_000)),
    TravelCheat("quick transitions", (40, 80, 200)),
    TravelCheat("transitions in the air", (1_500,), pilot_share=1),
    TravelCheat("transitions while slowed", (40, 400, 2_000), changes_speed=True),
)
