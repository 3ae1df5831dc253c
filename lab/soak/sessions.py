"""A player whose client is a ``Session`` of our own library, under either movement model."""

import abc
from typing import Generic, TypeVar

from ...client import Login, Platformer, Session, Walker
from .bots import Bot
from .network import Route
from .places import Point
from .rig import Rig, Script, Socket

Player = TypeVar("Player", Walker, Platformer)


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
