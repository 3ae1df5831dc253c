"""Players on our own client library, which shares the server's step."""

import abc
import math
from typing import Generic, TypeVar

from ....client import Login, Platformer, Session, Walker
from ....client.keyboard import Key
from ....sim import Func
from ..network import Route
from ..places import Point
from ..rig import Rig, Script, Socket
from .bots import Bot

Player = TypeVar("Player", Walker, Platformer)
_KEYS = (Key.UP, Key.UP | Key.LEFT, Key.UP | Key.RIGHT, Key.LEFT, Key.RIGHT, Key.DOWN)


class SessionBot(Bot, Generic[Player]):
    """Connects at once, and runs a frame on every tick. Its own clock runs at ``clock_rate``."""

    session: Session[Player]

    def __init__(self, rig: Rig, name: str, place: Point, route: Route, clock_rate: float) -> None:
        super().__init__(rig, name, route)
        self.clock_rate = clock_rate
        self.resting = False
        self._frozen_until_ms = 0
        self._unread: list[bytes] = []
        self.connect(place)
        rig.start(self._frames())

    @abc.abstractmethod
    def _new_session(self, login: Login) -> Session[Player]:
        """Called for each connection, the first time from ``__init__``."""

    @property
    def position(self) -> tuple[float, float]:
        x, y = self.session.player.position
        return x + 0.5, y + 0.5

    @property
    def playing(self) -> bool:
        return self.session.ready

    def connect(self, place: Point | None = None) -> None:
        def receive(data: bytes) -> None:
            if self.socket is socket:
                self._unread.append(data)

        self.session = self._new_session(Login(place=place, ground=self.rig.map))
        self._unread.clear()
        socket: Socket = Socket(self.rig, self.route, receive)
        self.socket = socket

    def freeze(self, duration_ms: int, *, loses_time: bool) -> None:
        self._frozen_until_ms = self.rig.now_ms + duration_ms

    def rest(self) -> None:
        self.resting = True
        self.session.player.stop()

    def _frames(self) -> Script:
        while True:
            if self.rig.now_ms >= self._frozen_until_ms:
                self._frame()
            yield 1

    def _frame(self) -> None:
        local_ms = self.rig.now_ms * self.clock_rate
        if data := b"".join(self._unread):
            self._unread.clear()
            self.session.receive(data, local_ms)
        self.session.update(local_ms)
        self.socket.up.write(self.rig.now_ms, self.session.take_output())


class LibraryBot(SessionBot[Walker]):
    """Plays with keys, clicks, paths and attacks, on a clock that runs at ``clock_rate``."""

    def __init__(
        self, rig: Rig, name: str, place: Point, route: Route, *, exact: bool, clock_rate: float = 1
    ) -> None:
        self._exact = exact
        super().__init__(rig, name, place, route, clock_rate)
        rig.start(self._play_at_random())

    def _new_session(self, login: Login) -> Session[Walker]:
        return Session(self.name, Walker(exact=self._exact), login)

    def run(self, heading_degrees: float) -> None:
        self.session.player.camera_degrees = heading_degrees
        self.session.player.press(Key.UP)

    def _play_at_random(self) -> Script:
        dice = self.rig.dice
        while not self.resting:
            if self.playing:
                self._act(self.session.player, dice.random())
            yield 4_000 * dice.uniform(0.15, 1) ** 2

    def _act(self, walker: Walker, roll: float) -> None:
        dice = self.rig.dice
        heading, reach_cm = dice.uniform(0, math.tau), 40 * 100 ** dice.random()
        x, y = walker.position
        target = x + reach_cm * math.sin(heading), y + reach_cm * math.cos(heading)
        walker.stop()
        if roll < 0.4:
            walker.camera_degrees = math.degrees(heading)
            walker.press(dice.choice(_KEYS))
        elif roll < 0.7:
            walker.click(*target)
        elif roll < 0.8:
            walker.walk_to(*target)
        elif roll < 0.9:
            walker.act(Func.ATTACK)
