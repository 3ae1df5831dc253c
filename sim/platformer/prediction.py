"""A client's side of the model: predict each beat, and on a placement rewind and replay.

It owns no socket and no clock. The caller says which beat it is, and sends the inputs.
"""

from collections import deque
from collections.abc import Iterable, Sequence

from ...kernel.intmath import SUB
from ...maps.terrain import Terrain
from ..rules import Rules
from .body import DISCS_MAX, BodyView, Button, Footing, Input, make_mover
from .physics import step_body
from .platforms import Platforms
from .settings import STICK_FULL
from .views import BODY_FIELDS, describe_body

HISTORY_S = 30
"""Inputs are kept this long for replay, and no more time than this is made up for at once."""

_AT_REST = (0, 0, False)
_JUMP, _BUMPED, _EXACT = int(Button.JUMP), int(Button.BUMPED), int(Button.EXACT)


class Predictor:
    """One body, stepped by the server's own kernel."""

    def __init__(self, terrain: Terrain, rules: Rules) -> None:
        self.terrain = terrain
        self.platforms = Platforms.allocate()
        self.ack = 0
        """The number of the last change that it has taken."""
        self._mover = make_mover(rules.platformer, rules.tick_hz, rules.version)
        self.body = self._mover.body
        self._bumped = 0
        self._history: deque[Input] = deque(maxlen=HISTORY_S * rules.tick_hz)
        self._beats_max = HISTORY_S * rules.tick_hz

    @property
    def position(self) -> tuple[float, float, float]:
        """Of the feet, in centimetres."""
        return self.body.x_sub / SUB, self.body.y_sub / SUB, self.body.z_sub / SUB

    def view(self) -> BodyView:
        return describe_body(self.body.integers())

    def set_discs(self, discs: Iterable[tuple[int, int, int]]) -> None:
        """The doors and stones around, as x, y and radius. The nearest ``DISCS_MAX`` count."""
        x, y, _ = self.position
        nearest = sorted(discs, key=lambda d: max(abs(d[0] - x), abs(d[1] - y)) - d[2])[:DISCS_MAX]
        self._mover.disc_count = len(nearest)
        self._mover.discs[: 3 * len(nearest)] = [value for disc in nearest for value in disc]

    def advance(self, beat: int, stick: tuple[float, float], jump: bool = False) -> list[Input]:
        """Step up to a beat with a stick, whose parts run from -1 to 1. Returns what to send.

        A jump is pressed on the first of those beats. One on which the body stood still with the
        stick let go gives no input, since that is what the server assumes.
        """
        body, inputs = self.body, []
        stick_x, stick_y = (round(max(-1.0, min(part, 1.0)) * STICK_FULL) for part in stick)
        body.beat = max(body.beat, beat - self._beats_max)
        while body.beat < beat:
            before = self._outline()
            self._step(stick_x, stick_y, jump)
            after = self._outline()
            if (stick_x, stick_y, jump) != _AT_REST or after != before or any(after[3:]):
                flags = _EXACT | jump * _JUMP | self._bumped * _BUMPED
                self._bumped = 0
                inputs.append(Input(body.beat, stick_x, stick_y, flags, self.ack, *after[:3]))
            jump = False
        self._history.extend(inputs)
        return inputs

    def rest_until(self, beat: int) -> None:
        """Step up to a beat with the stick let go, as the server does when it is sent nothing."""
        body = self.body
        body.beat = max(body.beat, beat - self._beats_max)
        while body.beat < beat:
            self._step(*_AT_REST)

    def take_change(self, number: int, speed_sub_s: int, gates: int, words: Sequence[int]) -> None:
        """A change of speed or gates: it holds from the next input on."""
        self.ack = number
        self.body.speed_sub_s, self.body.gates = speed_sub_s, gates
        self.body.held_until = words[BODY_FIELDS.index("held_until")]

    def take_placement(
        self, number: int, words: Sequence[int], discs: Iterable[tuple[int, int, int]] = ()
    ) -> None:
        """Rewind to the server's state, and replay the inputs that it has yet to run."""
        body, present = self.body, self.body.beat
        self.ack = number
        for name, value in zip(BODY_FIELDS, words, strict=False):
            setattr(body, name, value)
        self.set_discs(discs)
        body.beat = max(body.beat, present - self._beats_max)
        while self._history and self._history[0].beat <= body.beat:
            self._history.popleft()
        sent = {item.beat: item for item in self._history}
        while body.beat < present:
            if item := sent.get(body.beat + 1):
                self._step(item.stick_x, item.stick_y, bool(item.flags & Button.JUMP))
            else:
                self._step(*_AT_REST)

    def _step(self, stick_x: int, stick_y: int, jump: bool) -> None:
        step_body(self._mover, self.terrain, self.platforms, stick_x, stick_y, jump)
        self._bumped |= self._mover.bumped

    def _outline(self) -> tuple[int, int, int, int, int, bool]:
        """The position, and then what is zero for a body that stands still."""
        body = self.body
        busy = body.vx_sub_s | body.vy_sub_s, body.stick_x | body.stick_y
        return body.x_sub, body.y_sub, body.z_sub, *busy, body.footing != Footing.GROUND
