"""How near a rewind comes to the picture that an attacker had when it pressed the key.

Players on our client library and monsters run, turn and stop in one arena. Each player notes where
it draws the others as it attacks, and a game notes where the server takes them to be. These rounds
are played apart from the others, which therefore pay nothing for them.
"""

import collections
import math
from dataclasses import dataclass, field

from ...client import Login, Platformer, Session, Walker
from ...game import Actor, Attacked, Game, Joined, Kind, Message, Model, host_game
from ...maps import GameMap, load_map
from ...protocol import messages
from ...sim import Func, Tick
from .checks.monitor import Monitor
from .findings import Spread
from .network import Route
from .places import Places, Point
from .rig import Rig, Script, Socket
from .rounds import HOUR_MS
from .runner import Soak

ROUTES = tuple(
    Route(ping_ms // 2, ping_ms // 2, jitter_ms)
    for ping_ms, jitter_ms in ((30, 0), (80, 0), (150, 0), (150, 30), (300, 0), (300, 30))
)
TARGET_CM = 30
"""The most that a rewound position may be out, at the 95th percentile."""
CLIENTS = ("exact", "exact", "inexact", "no acks", "platformer")
_MONSTERS = 4
_ARENA_CM = 1_500
_FRAME_MS = 1000 / 60
_ROUND_MS_MIN = 5_000
_STOP_SHARE = 0.25

Picture = dict[int, tuple[float, float]]


@dataclass
class Misses:
    """On one route: how far the server had each target from where its attacker drew it."""

    route: Route
    rewound: Spread = field(default_factory=Spread)
    present: Spread = field(default_factory=Spread)

    @property
    def is_fair(self) -> bool:
        return bool(self.rewound.counts) and self.rewound.percentile_cm(95) <= TARGET_CM


class _ViewMonitor(Monitor):
    def check_movement(self, tick: Tick) -> None:
        """Each movement model has checks of its own, and here both are in one zone."""


class _Fighter:
    """It draws 60 frames a second, and attacks by packet and by game message in turn."""

    def __init__(self, rig: Rig, name: str, client: str, place: Point, route: Route) -> None:
        self.pictures: dict[int, Picture] = {}
        """By the number of an attack."""
        self.player = Platformer() if client == "platformer" else Walker(exact=client == "exact")
        login = Login(place=place, ground=rig.map, acks=client != "no acks")
        self._session = Session(name, self.player, login)
        self._rig, self._attacks = rig, 0
        self._unread: collections.deque[tuple[int, bytes]] = collections.deque()
        self._socket = Socket(rig, route, lambda data: self._unread.append((rig.down.now_ms, data)))
        rig.start(self._frames())

    def _frames(self) -> Script:
        rig, session = self._rig, self._session
        frame_ms = attack_ms = rig.now_ms + rig.dice.uniform(0, _FRAME_MS)
        while True:
            while frame_ms <= rig.now_ms:
                while self._unread and self._unread[0][0] <= frame_ms:
                    session.receive(self._unread.popleft()[1], frame_ms)
                if session.ready and frame_ms >= attack_ms:
                    self._attack(session.clock.now_ms(frame_ms))
                    attack_ms = frame_ms + rig.dice.uniform(300, 1_500)
                session.update(frame_ms)
                self._socket.up.write(int(frame_ms), session.take_output())
                frame_ms += _FRAME_MS
            yield 1

    def _attack(self, server_ms: float) -> None:
        number = self._attacks = (self._attacks + 1) % 256
        others = self._session.others.values()
        self.pictures[number] = {seen.id: seen.position_at(server_ms) for seen in others}
        if number % 2:
            self.player.act(Func.ATTACK, number)
        else:
            self._session.send(messages.GameMessage("skill", number))

    def go(self, goal: Point | None) -> None:
        self.player.stop()
        if goal is not None and self._session.ready:
            if isinstance(self.player, Platformer):
                self.player.steer_toward(*goal)
            else:
                self.player.click(*goal)


class _Arena:
    def __init__(self, game_map: GameMap, places: Places, seed: int, misses: Misses) -> None:
        self.misses, route = misses, misses.route
        self.rig = rig = Rig(game_map, f"{seed} {route}", monitor=_ViewMonitor)
        self.game = host_game(rig.server, rig.zone, self._setup)
        self._centre = centre = places.draw(rig.dice, "open")
        self._fighters = {
            f"{client} {number}": _Fighter(rig, f"{client} {number}", client, centre, route)
            for number, client in enumerate(CLIENTS)
        }
        for fighter in self._fighters.values():
            rig.start(self._run_about(fighter))
        for _ in range(_MONSTERS):
            rig.start(self._run_about(self.game.spawn(*centre, kind=Kind.MONSTER)))

    def _setup(self, game: Game) -> None:
        game.on(Joined)(self._choose_model)
        game.on(Attacked)(lambda event: self._measure(event.actor, event.arg))
        game.on(Message)(lambda event: self._measure(event.actor, event.data))

    def _choose_model(self, event: Joined) -> None:
        if isinstance(self._fighters[event.actor.name].player, Platformer):
            event.actor.set_model(Model.PLATFORMER)

    def _run_about(self, runner: _Fighter | Actor) -> Script:
        dice = self.rig.dice
        while True:
            x, y = (at + dice.randint(-_ARENA_CM, _ARENA_CM) for at in self._centre)
            goal = None if dice.random() < _STOP_SHARE else (x, y)
            if isinstance(runner, _Fighter):
                runner.go(goal)
            elif goal:
                runner.move_to(*goal)
            else:
                runner.stop()
            yield dice.uniform(300, 2_000)

    def _measure(self, attacker: Actor, number: int) -> None:
        for actor_id, drawn in self._fighters[attacker.name].pictures.pop(number).items():
            target = self.game.actor(actor_id)
            assert target is not None
            self.misses.rewound.add(math.dist(drawn, target.position_seen_by(attacker)))
            self.misses.present.add(math.dist(drawn, target.position))


def measure_hits(soak: Soak) -> list[Misses]:
    """Share a soak's hours among a round for each map and route."""
    found = [Misses(route) for route in ROUTES]
    round_ms = soak.player_hours * HOUR_MS / (len(soak.maps) * len(found) * len(CLIENTS))
    for folder in soak.maps:
        game_map = load_map(folder, assets=soak.assets if folder else ())
        places = Places(game_map)
        for misses in found:
            arena = _Arena(game_map, places, soak.seed, misses)
            arena.rig.run(max(_ROUND_MS_MIN, round_ms))
            assert not arena.game.errors, "a handler failed, as the log shows"
    return found
