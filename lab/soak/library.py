"""A player on our own client library, which shares the server's step."""

import math

from ...client.keyboard import Key
from ...client.session import Login, Session
from ...client.walker import Walker
from ...sim import Func
from .network import Route
from .places import Point
from .rig import Rig, Script
from .sessions import SessionBot

_KEYS = (Key.UP, Key.UP | Key.LEFT, Key.UP | Key.RIGHT, Key.LEFT, Key.RIGHT, Key.DOWN)


class LibraryBot(SessionBot[Walker]):
    """Plays with keys, clicks, paths and attacks, on a clock that runs at ``clock_rate``."""

    def __init__(
        self, rig: Rig, name: str, place: Point, route: Route, *, exact: bool, clock_rate: float = 1
    ) -> None:
        self._exact = exact
        super().__init__(rig, name, place, route, clock_rate)
        rig.start(self._whims())

    def _new_session(self, login: Login) -> Session[Walker]:
        return Session(self.name, Walker(exact=self._exact), login)

    def run(self, heading_degrees: float) -> None:
        self.session.player.camera_degrees = heading_degrees
        self.session.player.press(Key.UP)

    def _whims(self) -> Script:
        dice = self.rig.dice
        while not self.resting:
            if self.playing:
                self._act(self.session.player, dice.random())
            yield 4_000 * dice.uniform(0.15, 1) ** 2

    def _act(self, walker: Walker, luck: float) -> None:
        dice = self.rig.dice
        heading, reach_cm = dice.uniform(0, math.tau), 40 * 100 ** dice.random()
        x, y = walker.position
        target = x + reach_cm * math.sin(heading), y + reach_cm * math.cos(heading)
        walker.stop()
        if luck < 0.4:
            walker.camera_degrees = math.degrees(heading)
            walker.press(dice.choice(_KEYS))
        elif luck < 0.7:
            walker.click(*target)
        elif luck < 0.8:
            walker.walk_to(*target)
        elif luck < 0.9:
            walker.act(Func.ATTACK)
